run "create" {
  variables {
    node_count = 2
  }

  assert {
    condition     = azurerm_kubernetes_cluster.this.node_resource_group == "MC_basic-rg_basic-aks_westeurope"
    error_message = "The node resource group does not have its default name."
  }
}
