variable "given" {
  type = map(string)
}

variable "settings" {
  type = map(string)
}

variable "interval" {
  type    = number
  default = 60
}

resource "azurerm_kubernetes_cluster_extension" "flux" {
  name                             = "flux"
  cluster_id                       = var.given.cluster
  extension_type                   = "microsoft.flux"
  configuration_settings           = var.settings
  configuration_protected_settings = { token = var.given.password }
}

resource "azurerm_kubernetes_flux_configuration" "this" {
  for_each   = toset(["https", "ssh", "s3"])
  name       = "from-${each.key}"
  cluster_id = var.given.cluster
  namespace  = "default"
  scope      = "namespace"

  dynamic "git_repository" {
    for_each = each.key == "s3" ? [] : [each.key == "https"]
    content {
      url                    = var.given[each.key]
      reference_type         = "branch"
      reference_value        = "main"
      https_user             = git_repository.value ? var.given.user : null
      https_key_base64       = git_repository.value ? base64encode(var.given.password) : null
      https_ca_cert_base64   = git_repository.value ? base64encode(var.given.ca) : null
      ssh_private_key_base64 = git_repository.value ? null : base64encode(var.given.key)
      ssh_known_hosts_base64 = git_repository.value ? null : base64encode(var.given.known_hosts)
    }
  }

  dynamic "bucket" {
    for_each = each.key == "s3" ? [true] : []
    content {
      url               = var.given.s3
      bucket_name       = var.given.bucket
      tls_enabled       = false
      access_key        = var.given.user
      secret_key_base64 = base64encode(var.given.password)
    }
  }

  kustomizations {
    name                       = "all"
    garbage_collection_enabled = true
    sync_interval_in_seconds   = var.interval
  }
}
