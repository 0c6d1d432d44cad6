//! Completion, hover, definitions and references.

use super::client::Editor;
use crate::support::Project;
use serde_json::{Value, json};

const ROOT: &str = r#"
variable "env" {
  description = "Where it runs. ![x](x.png)"
  type        = string
  default     = "dev"
  validation {
    condition     = contains(["dev", "prod"], var.env)
    error_message = "No."
  }
}
variable "nets" {
  type = map(object({
    cidr   = string
    public = optional(bool, false)
    rules  = optional(set(object({ port = number, kind = optional(string, "tcp") })), [])
  }))
  validation {
    condition = alltrue(flatten([
      for net in values(var.nets) : [for rule in net.rules : contains(local.kinds, rule.kind)]
    ]))
    error_message = "No."
  }
}
variable "teams" { default = {} }
variable "db" { default = null }
locals {
  kinds = ["tcp", "udp"]
  names = { for key, net in var.nets : key => "${var.env}-${net.cidr}" }
}
resource "terraform_data" "net" {
  for_each         = var.nets
  input            = local.names[each.key]
  triggers_replace = each.value.public
}
resource "terraform_data" "team" {
  for_each = var.teams
  input    = [each.value.owner.email, try(each.value.on_call, false) ? 1 : 0]
}
module "db" {
  source   = "./db"
  settings = var.db
}
module "far" {
  source = "example/far/aws"
  stage  = upper(var.env)
}
"#;

const CHILD: &str = r#"
variable "settings" {
  type = object({ tier = string, size = optional(number, 10) })
  validation {
    condition     = can(regex("^(small|large)$", var.settings.tier))
    error_message = "No."
  }
}
output "tier" { value = var.settings.tier }
"#;

fn editor() -> Editor {
    Editor::new(&[("main.tf", ROOT), ("db/main.tf", CHILD)])
}

pub fn labels(items: &Value) -> Vec<&str> {
    let items = items.as_array().unwrap().iter();
    items.map(|item| item["label"].as_str().unwrap()).collect()
}

pub fn hover(editor: &mut Editor, name: &str, marked: &str) -> String {
    let hover = editor.ask("hover", name, marked);
    let text = hover["contents"]["value"].as_str();
    text.unwrap_or_else(|| panic!("{marked}")).to_owned()
}

fn places(editor: &mut Editor, method: &str, marked: &str) -> Vec<String> {
    let found = editor.ask(method, "terraform.tfvars", marked);
    let found = found.as_array().unwrap().iter();
    found.map(|location| editor.quote(location)).collect()
}

#[test]
fn names_attributes_and_choices_are_completed_in_a_half_written_file() {
    let mut editor = editor();
    for (text, expected) in [
        ("|", &["nets", "env", "teams", "db"][..]),
        ("te|\nenv = \"dev\"", &["nets", "teams", "db"]),
        ("env = |", &["dev", "prod"]),
        ("env = \"p|", &["dev", "prod"]),
        ("nets = {\n a = {\n  cidr = \"🚀\", |", &["public", "rules"]),
        ("nets = { a = { public = | } }", &["true", "false"]),
        ("nets = { a = { rules = [{}, { | }] } }", &["port", "kind"]),
        ("nets = { a = { rules = [{ kind = \"|\"", &["tcp", "udp"]),
        ("nets = { a = { cidr = | } }", &[]),
        ("nets = { a = { nothing = { | } } }", &[]),
        ("# |", &[]),
        ("teams = { a = { | } }", &["owner", "on_call"]),
        ("teams = { a = { owner = { | } } }", &["email"]),
        ("db = { | }", &["tier", "size"]),
        ("db = { tier = | }", &["small", "large"]),
    ] {
        let items = editor.ask("completion", "envs/prod.tfvars", text);
        assert_eq!(labels(&items), expected, "{text}");
    }
}

#[test]
fn a_completion_writes_what_is_missing_and_no_more() {
    let mut editor = editor();
    for (name, text, expected) in [
        ("a.tfvars", "ne|", "nets = "),
        ("a.tfvars", "n|x = {}", "nets = {}"),
        ("a.tfvars", "env = |", "env = \"dev\""),
        ("a.tfvars", "env = \"d|x\"", "env = \"dev\""),
        ("a.tfvars", "env = \"d|", "env = \"dev\""),
        ("a.tfvars.json", "{|}", "{\"nets\": }"),
        ("a.tfvars.json", "{\"|\"}", "{\"nets\"}"),
        ("a.tfvars.json", "{\"db\": {\"t|", "{\"db\": {\"tier\": "),
    ] {
        let items = editor.ask("completion", name, text);
        assert_eq!(editor.apply(name, &json!([items[0]["textEdit"]])), expected);
    }
}

#[test]
fn hover_gives_the_final_value_its_source_and_then_the_declaration() {
    let mut editor = editor();
    editor.project.write("z.auto.tfvars", "\nenv = \"prod\"");
    assert_eq!(
        hover(&mut editor, "terraform.tfvars", "e|nv = \"dev\""),
        "\"prod\"  # set in z.auto.tfvars:2, which wins over terraform.tfvars:1\n\n\
         var.env: string\ndefault = \"dev\"\n\nWhere it runs. ![x](x.png)"
    );
    let nets = "nets = { a = { cidr = 1, rules = [{ port = 9 }, { po|rt = \"1\" }] } }";
    assert_eq!(
        hover(&mut editor, "terraform.tfvars", nets),
        "1  # set in terraform.tfvars:1\n\nvar.nets.a.rules[1].port: number\n# required"
    );
    let defaults = hover(
        &mut editor,
        "terraform.tfvars",
        "nets = { |a = { cidr = 1 } }",
    );
    assert!(defaults.contains("  public = false\n"), "{defaults}");
    let in_code = hover(
        &mut editor,
        "main.tf",
        &ROOT.replace("upper(var.e", "upper(var.e|"),
    );
    assert!(in_code.contains("z.auto.tfvars:2"), "{in_code}");
}

#[test]
fn a_description_stays_text_in_markdown() {
    let hovering = json!({ "hover": { "contentFormat": ["markdown"] } });
    let params = json!({ "capabilities": { "textDocument": hovering } });
    let mut editor = Editor::with(Project::new(&[("main.tf", ROOT)]), params);
    let text = hover(&mut editor, "terraform.tfvars", "e|nv = \"dev\"");
    assert!(
        text.starts_with("```hcl\n") && text.contains("!\\[x]"),
        "{text}"
    );
}

#[test]
fn a_definition_is_the_declaration_that_says_most() {
    let mut editor = editor();
    for (text, expected) in [
        ("n|ets = {}", "main.tf: variable \"nets\""),
        ("nets = { a = { pu|blic = 1", "main.tf: bool"),
        ("db = { si|ze = 1 }", "db/main.tf: number"),
        (
            "teams = { a = { ow|ner = 1 } }",
            "main.tf: variable \"teams\"",
        ),
    ] {
        assert_eq!(places(&mut editor, "definition", text), [expected]);
    }
}

#[test]
fn references_are_the_arguments_that_the_value_reaches() {
    let mut editor = editor();
    let values = "env = \"dev\"\nnets = { a = { cidr = \"c\", public = true } }\n\
                  db = { tier = \"small\", size = 1 }";
    let names = "main.tf: local.names[each.key]";
    for (word, expected) in [
        ("env", &[names, "main.tf: upper(var.env)"][..]),
        ("cidr", &["main.tf: var.nets", names]),
        (
            "public",
            &["main.tf: var.nets", "main.tf: each.value.public"],
        ),
        (
            "tier",
            &["db/main.tf: var.settings.tier", "main.tf: var.db"],
        ),
        ("size", &["main.tf: var.db"]),
    ] {
        let marked = values.replace(word, &format!("|{word}"));
        let mut found = places(&mut editor, "references", &marked);
        assert_eq!(found.pop(), Some(format!("terraform.tfvars: {word}")));
        // The others are the names in `var.env`.
        found.retain(|place| place != "main.tf: env");
        assert_eq!(found, expected, "{word}");
    }
}

#[test]
fn no_answer_shows_a_secret() {
    let module = r#"
        variable "marked" {
          type      = map(number)
          sensitive = true
          default   = { hunter2 = 1 }
        }
        variable "later" { default = "hunter2" }
        variable "db" { type = object({ name = string, password = optional(string, "hunter2") }) }
        variable "link" { type = string }
        variable "api_token" {
          validation {
            condition     = contains(["hunter2"], var.api_token)
            error_message = "No."
          }
        }
        output "later" {
          value     = sensitive("x${var.later}")
          sensitive = true
        }
    "#;
    let values = "marked = { hunter2 = 5 }\nlater = \"hunter2\"\napi_token = \"hunter2x\"\n\
                  db = { name = \"shown\", password = \"hunter2\" }\n\
                  link = \"postgres://me:hunter2@db/x\"\n";
    let mut editor = Editor::new(&[("main.tf", module)]);
    for values in [values.to_owned(), values.replace('5', "\"hunter2\"")] {
        for at in (0..values.len()).step_by(3) {
            let marked = format!("{}|{}", &values[..at], &values[at..]);
            for method in ["hover", "completion", "codeAction"] {
                editor.ask(method, "terraform.tfvars", &marked);
            }
        }
    }
    assert!(json!(editor.heard).to_string().contains("shown"));
    for heard in &editor.heard {
        assert!(!heard.to_string().contains("hunter2"), "{heard}");
    }
}
