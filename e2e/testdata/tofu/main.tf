terraform {
  required_providers {
    null = { source = "registry.terraform.io/hashicorp/null" }
  }
}

variable "token" {
  type      = string
  sensitive = true
}

variable "extra" { default = "" }

resource "null_resource" "a" {
  provisioner "local-exec" {
    command     = "echo ${var.token} | wc -c > done.txt; ${var.extra}"
    environment = { DB_PASSWORD = "CANARY_PROVISIONER_ENV" }
  }
}
