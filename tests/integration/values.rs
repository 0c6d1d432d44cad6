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
        .run("eval 'keys(var.ports)'")
        .exits(1)
        .says("terraform.tfvars:3:9");
}
