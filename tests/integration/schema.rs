//! `tfguard schema`, judged by a real validator.

use crate::support::{Project, schema_errors};
use serde_json::{Value, json};

const MODULE: &str = r#"
variable "stage" {
  description = "Where it runs."
  type        = string
  validation {
    condition     = contains(["dev", "prod"], var.stage)
    error_message = "No."
  }
}
variable "name" {
  type    = string
  default = null
  validation {
    condition     = var.name == null || (can(regex("^[a-z]+$", var.name)) && length(var.name) < 5)
    error_message = "No."
  }
}
variable "pools" {
  type    = map(object({ size = number, zones = optional(list(string), ["a"]) }))
  default = {}
  validation {
    condition     = alltrue([for pool in var.pools : pool.size > 0 && 9 >= pool.size && length(pool.zones) >= 1])
    error_message = "No."
  }
}
variable "pair" {
  type    = tuple([string, bool])
  default = ["a", true]
}
variable "token" {
  sensitive = true
  default   = "birch-lantern"
}
"#;

#[test]
fn the_schema_accepts_what_the_preflight_accepts() {
    let project = Project::new(&[("main.tf", MODULE)]);
    let schema = project.run("schema").exits(0).lacks("birch-lantern").json();
    assert_eq!(
        [
            &schema["properties"]["stage"]["description"],
            &schema["properties"]["pair"]["default"][0]
        ],
        ["Where it runs.", "a"]
    );
    let with = |name: &str, value: Value| json!({ "stage": "dev", name: value });
    let documents = [
        (json!({ "stage": "prod" }), true),
        (json!({}), false),
        (json!({ "stage": "test" }), false),
        (json!({ "stage": null }), false),
        (with("name", json!(null)), true),
        (with("name", json!("abcd")), true),
        (with("name", json!("abcde")), false),
        (with("name", json!("A")), false),
        (
            with("pools", json!({ "a": { "size": 9, "zones": null } })),
            true,
        ),
        (with("pools", json!({ "a": { "size": 0 } })), false),
        (with("pools", json!({ "a": { "size": 10 } })), false),
        (
            with("pools", json!({ "a": { "size": 1, "zones": [] } })),
            false,
        ),
        (
            with("pools", json!({ "a": { "size": 1, "zoens": ["a"] } })),
            false,
        ),
        (with("pools", json!({ "a": {} })), false),
        (with("pair", json!(["a"])), false),
        (with("token", json!([1])), true),
    ];
    for (document, is_valid) in documents {
        assert_eq!(
            schema_errors(&schema, &document).is_none(),
            is_valid,
            "the schema on {document}"
        );
        project.write("terraform.tfvars.json", &document.to_string());
        assert_eq!(
            project.run("TFGUARD_MODE=strict plan").reached_engine(),
            is_valid,
            "the pre-flight on {document}"
        );
    }
}
