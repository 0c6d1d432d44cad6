//! Providers start only if the client asks for them.

use super::client::Editor;
use crate::providers::stand_in::Toy;
use crate::support::TFGUARD;
use serde_json::{Value, json};

const MODULE: &str = r#"
variable "colour" {}
variable "word" {}
resource "toy_box" "b" {
  colour = var.colour
  code   = var.word
}
"#;
const VALUES: &str = "colour = \"Blue\"\nword = \"hunter2\"\n";

fn editor(options: Value, settings: &str) -> Editor {
    let toy = Toy::new(MODULE);
    toy.project.write(".tfguard.toml", settings);
    let command = toy.prepare(TFGUARD);
    let mut editor = Editor::spawn_with(toy.project, command);
    let params = json!({ "rootUri": editor.uri(""), "initializationOptions": options });
    editor.request("initialize", params).unwrap();
    editor.set("terraform.tfvars", VALUES);
    editor
}

#[test]
fn no_provider_starts_unasked_or_against_the_settings() {
    for (options, settings) in [
        (Value::Null, ""),
        (json!({ "providers": "true" }), ""),
        (json!({ "providers": true }), "providers = false"),
    ] {
        let mut editor = editor(options, settings);
        assert!(editor.verdict("terraform.tfvars").is_empty());
        editor.ask("hover", "terraform.tfvars", &format!("|{VALUES}"));
        assert_eq!(editor.project.read("notes/starts"), "");
    }
}

#[test]
fn a_provider_that_is_asked_for_marks_values_and_hides_its_secrets() {
    let mut editor = editor(json!({ "providers": true }), "");
    editor.sees("terraform.tfvars", &["provider-refused"]);
    let marked = VALUES.replace("word", "|word");
    let hover = editor.ask("hover", "terraform.tfvars", &marked);
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(text.starts_with("(sensitive)"), "{text}");
}
