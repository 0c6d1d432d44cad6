//! `tfguard infer`.

use crate::support::{Project, REAL_ENGINES, assert_snapshot};

const MODULE: &str = r#"# Networks, by name.
variable "networks" {
  description = <<-EOT
    Keeps its heredoc.
  EOT
  type = any # and its comment
}

variable "replicas" { default = 2 }
variable "stage" {}
variable "origins" {
  default = []
}

variable "policy" { type = any }
variable "feature" { type = any }
variable "release" { type = any }

module "disk" {
  source = "./disk"
  spec   = var.disk
}
variable "disk" {
  nullable = false
}

output "hosts" {
  value = {
    for name, network in var.networks :
    name => "${cidrhost(network.cidr, try(network.offset, 1))} ${upper(lookup(network, "zone", "a"))}"
  }
}
output "capacity" { value = var.replicas * module.disk.size }
output "label" { value = "${var.stage}:${join(",", var.origins)}" }
output "policy" { value = jsonencode(var.policy) }
output "feature" { value = can(var.feature.beta) }
output "release" { value = var.release == "1" }
"#;
const CHILD: &str = "variable \"spec\" { type = object({ size = number, kind = optional(string, \"ssd\") }) }\noutput \"size\" { value = var.spec.size }\n";
const VALUES: &str = r#"
networks = { edge = { cidr = "10.0.0.0/24", offset = 5 }, core = { cidr = "10.1.0.0/24", zone = "b", note = "x" } }
stage    = "dev"
policy   = { allow = ["read"], version = 1 }
feature  = { alpha = true }
release  = "1"
disk     = { size = 10 }
"#;

fn project() -> Project {
    Project::new(&[
        ("main.tf", MODULE),
        ("disk/main.tf", CHILD),
        ("terraform.tfvars", VALUES),
        ("envs/prod.tfvars", "release = 1\norigins = [\"a\"]\n"),
    ])
}

#[test]
fn proposes_safe_types_and_says_why_others_stay_any() {
    let project = project();
    assert_snapshot(
        "tests/snapshots/infer.txt",
        &project.run("infer").exits(0).text(),
    );
    assert_eq!(project.read("main.tf"), MODULE);
}

#[test]
fn write_changes_only_types_and_keeps_line_endings() {
    let project = project();
    project.write("main.tf", &MODULE.replace('\n', "\r\n"));
    project
        .run("infer --write")
        .exits(0)
        .says("wrote a type for 5 of 8");
    let written = project.read("main.tf");
    assert!(
        written.contains("<<-EOT\r\n    Keeps its heredoc.\r\n  EOT\r\n")
            && written.contains("})) # and its comment\r\n"),
        "{written}"
    );
    assert_eq!(
        written.matches('\n').count(),
        written.matches("\r\n").count()
    );
    project.run("infer").says("found a type for 0 of 3");
    project.run("check").exits(0);
}

#[test]
fn a_diff_shows_no_secret() {
    let module = "variable \"key\" {\n  sensitive = true\n  default   = \"fern-quarry\"\n}\n";
    Project::new(&[("main.tf", module)])
        .run("infer")
        .says("+  type      = string")
        .lacks("fern-quarry");
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_engines_outputs_are_the_same_after_write() {
    for engine in REAL_ENGINES {
        let project = project();
        project.run_with(engine, "get").exits(0);
        let outputs = || {
            ["", "-var-file=envs/prod.tfvars"].map(|flag| {
                project
                    .run_with(engine, &format!("plan -out=saved {flag}"))
                    .exits(0);
                project.run_with(engine, "show -json saved").json()["planned_values"]["outputs"]
                    .clone()
            })
        };
        let before = outputs();
        project.run("infer --write").says("wrote a type for 5");
        assert!(before[0]["hosts"]["value"].is_object());
        assert_eq!(outputs(), before);
    }
}
