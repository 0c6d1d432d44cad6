//! `coverage` in the report of `check`.

use crate::support::Project;
use serde_json::Value;

const ROOT: &str = r#"terraform {
  backend "local" {}
}
variable "nat" { default = false }
data "cloud_subnets" "all" {}
resource "cloud_net" "main" { zones = 2 }
resource "cloud_nat" "nat" { count = var.nat ? 1 : 0 }
resource "cloud_zone" "zone" { count = cloud_net.main.zones }
locals { ids = toset(data.cloud_subnets.all.ids) }
resource "cloud_route" "route" { for_each = local.ids }
module "app" {
  source = "./app"
  count  = length(cloud_zone.zone["0"].hosts)
}
"#;

fn project(more: &[(&str, &str)]) -> Project {
    let project = Project::new(&[
        ("main.tf", ROOT),
        ("app/main.tf", "resource \"cloud_host\" \"host\" {}\n"),
    ]);
    for (name, text) in more {
        project.write(name, text);
    }
    project
}

fn skipped(coverage: &Value) -> Vec<String> {
    let line = |block: &Value| {
        let range = &block["range"];
        format!(
            "{}:{}: {}",
            range["filename"].as_str().unwrap(),
            range["start"]["line"],
            block["reason"].as_str().unwrap()
        )
    };
    coverage["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_skipped_block_names_what_it_needs_and_a_switched_off_one_is_not_skipped() {
    let project = project(&[]);
    let coverage = &project
        .run("check --complete --format json")
        .exits(0)
        .json()["coverage"];
    assert_eq!(
        (&coverage["blocks"], &coverage["evaluated"]),
        (&6.into(), &3.into())
    );
    assert_eq!(
        skipped(coverage),
        [
            "app/main.tf:1: the `count` of `module.app` needs `cloud_zone.zone[...].hosts`",
            "main.tf:10: its `for_each` needs `data.cloud_subnets.all.ids`",
        ]
    );
    project
        .run("check --complete --fail-unchecked")
        .exits(0)
        .says("evaluated 3 of 6 blocks, and skipped 2");
}

#[test]
fn a_block_is_evaluated_if_any_run_evaluates_it() {
    let project = project(&[
        ("dev.tfvars", "nat = false\n"),
        ("prod.tfvars", "nat = true\n"),
    ]);
    let coverage = &project.run("check --format json").exits(0).json()["coverage"];
    assert!(!skipped(coverage).concat().contains("main.tf:7"));
    // The library `app` is also checked alone.
    assert_eq!(
        (&coverage["blocks"], &coverage["evaluated"]),
        (&6.into(), &5.into())
    );
}

#[test]
fn an_unset_variable_is_named() {
    let module = "variable \"names\" {}\nresource \"cloud_user\" \"u\" { for_each = var.names }\n";
    let report = Project::new(&[("main.tf", module)])
        .run("check --format json")
        .json();
    assert_eq!(
        skipped(&report["coverage"]),
        ["main.tf:2: its `for_each` needs `var.names`, which is not set"]
    );
}

#[test]
fn the_closing_line_has_no_counts_when_nothing_is_skipped() {
    let project = Project::new(&[("main.tf", "resource \"cloud_net\" \"main\" { count = 0 }\n")]);
    project
        .run("check")
        .exits(0)
        .says("no problems")
        .lacks("evaluated");
}
