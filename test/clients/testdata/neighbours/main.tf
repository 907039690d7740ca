resource "azurerm_resource_group" "this" {
  name     = "neighbours"
  location = "West Europe"
}

locals {
  group    = azurerm_resource_group.this.name
  location = azurerm_resource_group.this.location
}

resource "azurerm_container_registry" "this" {
  name                = "neighbours"
  resource_group_name = local.group
  location            = local.location
  sku                 = "Basic"
  admin_enabled       = true
}

resource "azurerm_public_ip" "this" {
  name                = "ingress"
  resource_group_name = local.group
  location            = local.location
  allocation_method   = "Static"
}

resource "azurerm_route_table" "this" {
  name                = "routes"
  resource_group_name = local.group
  location            = local.location
}

resource "azurerm_route" "default" {
  name                   = "default"
  resource_group_name    = local.group
  route_table_name       = azurerm_route_table.this.name
  address_prefix         = "0.0.0.0/0"
  next_hop_type          = "VirtualAppliance"
  next_hop_in_ip_address = "10.1.0.4"
}

resource "azurerm_network_security_group" "this" {
  name                = "nodes"
  resource_group_name = local.group
  location            = local.location

  security_rule {
    name                       = "https"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_port_range          = "*"
    destination_port_range     = "443"
    source_address_prefix      = "*"
    destination_address_prefix = "*"
  }
}

resource "azurerm_virtual_network" "this" {
  name                = "network"
  resource_group_name = local.group
  location            = local.location
  address_space       = ["10.1.0.0/16"]
}

resource "azurerm_subnet" "nodes" {
  name                 = "nodes"
  resource_group_name  = local.group
  virtual_network_name = azurerm_virtual_network.this.name
  address_prefixes     = ["10.1.0.0/24"]
}

resource "azurerm_subnet_route_table_association" "nodes" {
  subnet_id      = azurerm_subnet.nodes.id
  route_table_id = azurerm_route_table.this.id
}

resource "azurerm_subnet_network_security_group_association" "nodes" {
  subnet_id                 = azurerm_subnet.nodes.id
  network_security_group_id = azurerm_network_security_group.this.id
}

resource "azurerm_user_assigned_identity" "app" {
  name                = "app"
  resource_group_name = local.group
  location            = local.location
}

resource "azurerm_federated_identity_credential" "app" {
  name                      = "app"
  user_assigned_identity_id = azurerm_user_assigned_identity.app.id
  issuer                    = "https://issuer.example/"
  subject                   = "system:serviceaccount:default:app"
  audience                  = ["api://AzureADTokenExchange"]
}

output "address" {
  value = azurerm_public_ip.this.ip_address
}

output "login_server" {
  value = azurerm_container_registry.this.login_server
}
