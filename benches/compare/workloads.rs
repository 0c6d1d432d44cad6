//! The modules that the benchmark generates.

use anyhow::Result;
use std::fs;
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

const YAML_READER: &str = r#"
module "services" {
  source = "./service"
  services = {
    for name in fileset("data", "*.yaml") : trimsuffix(name, ".yaml") => yamldecode(file("data/${name}"))
  }
}
"#;

const UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../service" }
"#;

const NETWORK: &str = r#"
resource "aws_vpc" "v" { cidr_block = "10.0.0.0/16" }
resource "aws_vpc_dhcp_options" "d" { domain_name = "service.consul" }
resource "aws_subnet" "s" {
  count      = 60
  vpc_id     = aws_vpc.v.id
  cidr_block = cidrsubnet("10.0.0.0/16", 8, count.index)
}
"#;

const NAMES: &str = r#"
variable "pets" { type = number }
resource "random_pet" "name" {
  count  = var.pets
  prefix = "service-${count.index}"
}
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
    write(folder, "main.tf", configuration)?;
    write(folder, "terraform.tfvars", values)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    Ok(fs::write(folder.join(name), text)?)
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
    write(&folder.join("service"), "main.tf", SERVICES)?;
    module(folder, CALLER, &values(count, "443"))
}

/// One module, and a file of ten entries for each of its environments.
pub fn variable_files(folder: &Path, count: usize) -> Result<()> {
    write(folder, "main.tf", SERVICES)?;
    let environments = folder.join("environments");
    (0..count).try_for_each(|n| write(&environments, &format!("env{n}.tfvars"), &values(10, "443")))
}

/// A file for each entry.
pub fn yaml_files(folder: &Path, count: usize) -> Result<()> {
    write(&folder.join("service"), "main.tf", SERVICES)?;
    write(folder, "main.tf", YAML_READER)?;
    (0..count).try_for_each(|n| {
        let entry = format!("cidr: 10.0.0.0/24\nports: [80, 443]\ntags:\n  team: t{n}\n");
        write(&folder.join("data"), &format!("service-{n}.yaml"), &entry)
    })
}

/// Units that include one root, and give one module ten entries each.
pub fn terragrunt_units(folder: &Path, count: usize) -> Result<()> {
    write(&folder.join("service"), "main.tf", SERVICES)?;
    write(folder, "root.hcl", "inputs = { services = {} }\n")?;
    let unit = format!("{UNIT}inputs = {{\n{}}}\n", values(10, "443"));
    (0..count).try_for_each(|n| {
        write(
            &folder.join(format!("live/unit{n}")),
            "terragrunt.hcl",
            &unit,
        )
    })
}

/// Resources of the aws provider.
pub fn network(folder: &Path) -> Result<()> {
    write(folder, "main.tf", NETWORK)
}

/// Resources of the random provider, which starts too quickly to hide what each one costs. No two are alike.
pub fn resources(folder: &Path, count: usize) -> Result<()> {
    module(folder, NAMES, &format!("pets = {count}\n"))
}

const BY_WORKSPACE: &str = r#"
locals {
  account = jsondecode(file("${path.module}/accounts.json"))[terraform.workspace]
}
"#;

/// One module, and a YAML file for each of its workspaces.
pub fn workspaces(folder: &Path, count: usize) -> Result<()> {
    let reader = "module \"services\" {\n  source   = \"./service\"\n  services = yamldecode(file(\"sites/${terraform.workspace}.yaml\"))\n}\n";
    write(&folder.join("service"), "main.tf", SERVICES)?;
    write(folder, "main.tf", reader)?;
    let site = "web:\n  cidr: 10.0.0.0/24\n  ports: [80, 443]\n";
    (0..count).try_for_each(|n| write(&folder.join("sites"), &format!("site{n}.yaml"), site))
}

/// The same values in one YAML file, which a local holds whole.
pub fn workspaces_in_one_map(folder: &Path, count: usize) -> Result<()> {
    let reader = "locals { sites = yamldecode(file(\"sites.yaml\")) }\nmodule \"services\" {\n  source   = \"./service\"\n  services = local.sites[terraform.workspace]\n}\n";
    write(&folder.join("service"), "main.tf", SERVICES)?;
    write(folder, "main.tf", reader)?;
    let site = |n| format!("site{n}:\n  web:\n    cidr: 10.0.0.0/24\n    ports: [80, 443]\n");
    write(
        folder,
        "sites.yaml",
        &(0..count).map(site).collect::<String>(),
    )
}

/// Root modules of 50 resources in five files. Each has four workspaces, whose values are in a JSON file.
pub fn roots(folder: &Path, count: usize) -> Result<()> {
    write(&folder.join(".git"), "HEAD", "")?;
    let account =
        |name| format!("\"{name}\": {{\"cidr\": \"10.0.0.0/16\", \"zones\": [\"a\", \"b\"]}}");
    let accounts = format!(
        "{{{}}}",
        ["dev", "test", "staging", "prod"].map(account).join(", ")
    );
    let resource = |n: usize| {
        format!(
            "resource \"terraform_data\" \"r{n}\" {{\n  for_each = toset(local.account.zones)\n  input = {{\n    name = \"${{terraform.workspace}}-${{each.key}}\"\n    cidr = cidrsubnet(local.account.cidr, 8, {n})\n  }}\n}}\n"
        )
    };
    for root in (0..count).map(|n| folder.join(format!("apps/app{n}"))) {
        write(&root, "accounts.json", &accounts)?;
        write(&root, "locals.tf", BY_WORKSPACE)?;
        for part in 0..5 {
            let resources: String = (part * 10..part * 10 + 10).map(resource).collect();
            write(&root, &format!("part{part}.tf"), &resources)?;
        }
    }
    Ok(())
}
