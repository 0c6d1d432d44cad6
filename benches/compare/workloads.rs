//! The modules that the benchmark generates.

use std::fs;
use std::io::Result;
use std::path::Path;

const SERVICES: &str = r#"
variable "services" {
  type = map(object({
    cidr     = string
    replicas = optional(number, 1)
    public   = optional(bool, false)
    ports    = list(number)
    tags     = optional(map(string), {})
  }))
  validation {
    condition     = alltrue([for name, s in var.services : can(regex("^[a-z][a-z0-9-]{2,30}$", name))])
    error_message = "A name is lower case, and 3 to 31 characters long."
  }
  validation {
    condition     = alltrue([for s in var.services : can(cidrhost(s.cidr, 0))])
    error_message = "Each service needs a CIDR prefix."
  }
}

locals {
  listeners = flatten([
    for name, s in var.services : [for port in s.ports : { key = "${name}:${port}", public = s.public }]
  ])
}

output "listeners" { value = length(local.listeners) }
"#;

const CALLER: &str = r#"
variable "services" { type = any }

module "service" {
  source   = "./service"
  for_each = var.services
  services = { (each.key) = each.value }
}

output "listeners" { value = sum([for service in module.service : service.listeners]) }
"#;

fn values(count: usize, port: &str) -> String {
    let entry = |n: usize| {
        let cidr = format!("10.{}.{}.0/24", n / 256 % 256, n % 256);
        format!(
            "  service-{n} = {{\n    cidr  = \"{cidr}\"\n    ports = [80, {port}]\n    tags  = {{ team = \"t{n}\" }}\n  }}\n"
        )
    };
    format!(
        "services = {{\n{}}}\n",
        (0..count).map(entry).collect::<String>()
    )
}

fn module(folder: &Path, configuration: &str, values: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("main.tf"), configuration)?;
    fs::write(folder.join("terraform.tfvars"), values)
}

/// One `map(object)` variable with a regex and a CIDR validation, and a nested `for`.
pub fn entries(folder: &Path, count: usize) -> Result<()> {
    module(folder, SERVICES, &values(count, "443"))
}

/// The same, with a leaf of the wrong type in every entry.
pub fn bad_leaves(folder: &Path, count: usize) -> Result<()> {
    module(folder, SERVICES, &values(count, "\"https\""))
}

/// The same entries, each in a module instance of its own.
pub fn instances(folder: &Path, count: usize) -> Result<()> {
    module(&folder.join("service"), SERVICES, "")?;
    module(folder, CALLER, &values(count, "443"))
}
