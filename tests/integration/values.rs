//! `tfguard vars` and `tfguard eval`.

use crate::support::{Project, Run, TFGUARD, assert_snapshot};
use serde_json::json;

const MIXED: &str = r#"
variable "region" {
  description = "Where to run."
  type        = string
}
variable "pools" { type = map(object({ size = number, spot = optional(bool, false) })) }
variable "size" { type = number }
variable "zones" {
  type     = set(string)
  default  = ["a"]
  nullable = false
}
variable "ports" { type = set(number) }
variable "login" {
  type      = map(string)
  sensitive = true
}
locals {
  twice = [for port in var.ports : port * 2]
}
"#;
const VALUES: &str = "size = \"large\"\nzones = null\nports = [443, \"80\", 443]\nlogin = { ash-key = \"elm-value\" }\n";

fn mixed() -> Project {
    Project::new(&[("main.tf", MIXED), ("terraform.tfvars", VALUES)])
}

#[test]
fn the_table_the_stories_and_the_template_read_as_they_should() {
    let (example, mixed) = (Project::example("quiet-mistakes"), mixed());
    let runs = [
        (&example, "vars -var-file=prod.tfvars"),
        (
            &example,
            "TF_VAR_tags={a=1} vars service tags -var-file prod.tfvars",
        ),
        (&mixed, "vars"),
        (&mixed, "vars zones ports login"),
        (&mixed, "vars --template"),
        (&mixed, "eval local.twice"),
        (&example, "eval var.service"),
    ];
    let shown: String = runs
        .iter()
        .map(|(project, line)| format!("$ {line}\n{}\n", project.run(line).exits(0).stdout))
        .collect();
    assert_snapshot("tests/snapshots/vars.txt", &shown);
}

#[test]
fn the_table_fits_the_terminal() {
    let table = mixed().run("COLUMNS=50 vars").exits(0).stdout;
    assert!(
        table.lines().count() == 7 && table.lines().all(|line| line.chars().count() <= 50),
        "{table}"
    );
}

#[test]
fn secrets_need_asking_for() {
    let project = mixed();
    for line in [
        "vars",
        "vars login",
        "vars --format json",
        "eval var.login",
        "eval 'keys(var.login)'",
        "eval --format json '[var.login]'",
    ] {
        project
            .run(line)
            .exits(0)
            .lacks("ash-key")
            .lacks("elm-value");
        project
            .run(&format!("{line} --show-sensitive"))
            .says("ash-key");
    }
}

#[test]
fn json_tells_the_source_and_the_status() {
    let variables = mixed().run("vars --format json -var size=2").json();
    assert_eq!(
        variables["size"]["source"],
        json!({ "kind": "var", "filename": "<-var size>", "line": 1 })
    );
    assert_eq!(
        variables["size"]["overridden"][0]["filename"],
        "terraform.tfvars"
    );
    assert_eq!(
        [&variables["size"]["status"], &variables["region"]["status"]],
        ["set", "not set"]
    );
}

#[test]
fn an_uncommented_template_is_a_valid_variable_file() {
    let project = mixed();
    let template = project.run("vars --template").stdout;
    project.write(
        "filled.tfvars",
        &template
            .lines()
            .map(|line| line.trim_start_matches("# ").to_owned() + "\n")
            .collect::<String>(),
    );
    project
        .run("plan -var-file=filled.tfvars -var size=1")
        .exits(0);
}

#[test]
fn eval_answers_each_line_of_its_input() {
    let project = mixed();
    project.write("lines", "1 / 4\n\nvar.region\nvar.size\nvar.sise\n1 +\n");
    let run = Run::of(
        project
            .command(TFGUARD)
            .args(["eval", "--format=json"])
            .stdin(std::fs::File::open(project.path("lines")).unwrap()),
    );
    let lines: Vec<serde_json::Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        lines[..2],
        [
            json!({ "type": "number", "value": 0.25 }),
            json!({ "unknown": true })
        ]
    );
    assert!(
        run.status == 1
            && lines.len() == 5
            && lines[2..].iter().all(|line| line["error"].is_string()),
        "{}",
        run.stdout
    );
}

#[test]
fn eval_blames_the_supplied_value() {
    mixed()
        .run("eval 'cidrhost(\"10.0.0.0/24\", max(var.ports...))'")
        .exits(1)
        .says("terraform.tfvars:3:");
}

fn stacks() -> Project {
    let app = r#"
variable "size" { type = number }
variable "token" {}
module "pool" {
  source   = "../../pool"
  for_each = toset(["eu", "us"])
  name     = "${terraform.workspace}-${each.key}-${var.size}"
}
module "far" { source = "acme/far/aws" }
"#;
    let pool = "variable \"name\" {}\nlocals { loud = upper(var.name) }\n";
    let settings = r#"
[[target]]
module    = "stacks/*"
var_files = ["{module}/{env}.tfvars"]
workspace = "w-{env}"
elsewhere = ["token"]
"#;
    Project::new(&[
        (".tfguard.toml", settings),
        ("stacks/app/main.tf", app),
        ("stacks/app/dev.tfvars", "size = 1\n"),
        ("stacks/app/prod.tfvars", "size = 9\n"),
        ("pool/main.tf", pool),
    ])
}

#[test]
fn a_target_gives_the_module_its_files_and_its_workspace() {
    let project = stacks();
    let run = |line: &str| project.run(line);
    run("vars --target stacks/app:prod size")
        .exits(0)
        .says("stacks/app/prod.tfvars:1");
    run("eval --target stacks/app:dev [var.size,terraform.workspace]")
        .exits(0)
        .says("\"w-dev\"");
    run("-chdir=pool eval --target stacks/app:dev -var size=777 var.size").says("777");
    run("-chdir=stacks/app eval --target .:prod var.size*2").says("18");
    run("vars --target stacks/app:prod token")
        .exits(0)
        .says("(unknown)");
    run("eval --target stacks/app:prod -var token=41 var.token+1").says("42");

    run("vars --target stacks/app")
        .exits(2)
        .says("`stacks/app:dev` and `stacks/app:prod`");
    run("vars --target stacks/app:prd").exits(2).says("`prod`");
    run("vars --target pool").exits(2).says("no `[[target]]`");
}

#[test]
fn an_expression_is_evaluated_inside_a_child_instance() {
    let project = stacks();
    let inside = |address: &str, expression: &str| {
        project.run(&format!(
            "eval --target stacks/app:prod --module {address} {expression}"
        ))
    };
    inside("module.pool[\"us\"]", "local.loud")
        .exits(0)
        .says("\"W-PROD-US-9\"");
    inside("module.pool[eu]", "var.name").says("\"w-prod-eu-9\"");
    inside("module.pool[eu]", "var.size").exits(1);

    for (address, cause) in [
        ("module.pool", "add the key"),
        ("module.pool[asia]", "does not exist"),
        ("module.pol[eu]", "`pool`"),
        ("module.far", "not installed"),
        ("local.loud", "not the address"),
    ] {
        inside(address, "1").exits(2).says(cause);
    }
}
