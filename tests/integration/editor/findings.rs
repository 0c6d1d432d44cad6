//! What is marked, where, and when it goes.

use super::client::{Editor, bytes_of};
use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project};
use serde_json::{Value, json};

const TAKES_ANYTHING: &str = "variable \"size\" {}\n";

#[test]
fn the_findings_are_those_of_check_with_the_route() {
    let project = Project::example("teams");
    let report = project.run("check --format json").json();
    let expected = &report["diagnostics"][0];
    let mut editor = Editor::with(project, json!({}));
    editor.open("prod.tfvars");
    let found = editor.sees("prod.tfvars", &[expected["code"].as_str().unwrap()]);

    let summary = found[0]["message"].as_str().unwrap().lines().next();
    assert_eq!(summary, expected["summary"].as_str());
    let text = editor.project.read("prod.tfvars");
    assert_eq!(&text[bytes_of(&text, &found[0]["range"])], "4");
    let route = found[0]["relatedInformation"].as_array().unwrap().iter();
    let route: Vec<String> = route.map(|step| editor.quote(&step["location"])).collect();
    assert!(
        route.contains(&"main.tf: var.teams".to_owned()),
        "{route:?}"
    );

    editor.set("prod.tfvars", &text.replace('4', "[]"));
    editor.sees("prod.tfvars", &[]);
    editor.close("prod.tfvars");
    editor.open("main.tf");
    editor.sees("prod.tfvars", &[expected["code"].as_str().unwrap()]);
}

#[test]
fn an_unsaved_edit_to_a_module_marks_the_files_that_it_breaks() {
    let call = "variable \"size\" {}\nmodule \"m\" {\n source = \"./m\"\n size = var.size\n}\n";
    let mut editor = Editor::new(&[
        ("main.tf", call),
        ("m/main.tf", TAKES_ANYTHING),
        ("envs/pré prod.tfvars", "\u{feff}size = \"large\"\n"),
    ]);
    editor.open("m/main.tf");
    assert!(editor.verdict("m/main.tf").is_empty());
    editor.set("m/main.tf", NEEDS_NUMBER.1);
    let found = editor.sees("envs/pré prod.tfvars", &["wrong-type"]);
    assert_eq!(found[0]["range"]["start"]["character"], 7);
    editor.set("m/main.tf", TAKES_ANYTHING);
    editor.sees("envs/pré prod.tfvars", &[]);

    editor.set("m/main.tf", NEEDS_NUMBER.1);
    editor.sees("envs/pré prod.tfvars", &["wrong-type"]);
    editor.close("m/main.tf");
    editor.sees("envs/pré prod.tfvars", &[]);
}

#[test]
fn yaml_is_marked_from_its_own_buffer_and_from_the_module() {
    let module = "locals { app = yamldecode(file(\"${path.module}/app.yaml\")) }\n\
                  output \"size\" { value = local.app.size }\n";
    let mut editor = Editor::new(&[("main.tf", module), ("app.yaml", "# 🚀\nsize: large\n")]);
    editor.open("main.tf");
    assert!(editor.verdict("main.tf").is_empty());
    editor.set("main.tf", &module.replace(".size", ".size + 1"));
    let found = editor.sees("app.yaml", &["wrong-operand"]);
    assert_eq!(
        found[0]["range"]["start"],
        json!({ "line": 1, "character": 6 })
    );

    let reached = editor.ask("references", "app.yaml", "si|ze: 1\n");
    assert_eq!(editor.quote(&reached[0]), "main.tf: local.app.size + 1");
    editor.sees("app.yaml", &[]);
}

#[test]
fn a_terragrunt_unit_is_marked_completed_and_explained() {
    let unit = "terraform { source = \"../../module\" }\ninputs = {\n  size = \"large\"\n}\n";
    let name = "live/prod/terragrunt.hcl";
    let mut editor = Editor::new(&[("module/main.tf", TAKES_ANYTHING), (name, unit)]);
    editor.set("module/main.tf", NEEDS_NUMBER.1);
    editor.sees(name, &["wrong-type"]);

    let hover = editor.ask(
        "hover",
        name,
        &unit.replace("size = \"large\"", "s|ize = 2"),
    );
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(
        text.starts_with("2  # set in live/prod/terragrunt.hcl:3"),
        "{text}"
    );
    editor.sees(name, &[]);
    for half_written in ["si|", "si|\n}\n"] {
        let text = unit.replace("size = \"large\"\n}\n", half_written);
        assert_eq!(editor.ask("completion", name, &text)[0]["label"], "size");
        editor.close(name);
    }
}

#[test]
fn a_file_is_matched_anew_after_a_pause_and_keeps_its_module_while_half_written() {
    let unit = "inputs = { size = \"large\" }\nterraform { source = \"../loose\" }\n";
    let name = "live/terragrunt.hcl";
    let strict = ("strict/main.tf", NEEDS_NUMBER.1);
    let mut editor = Editor::new(&[("loose/main.tf", TAKES_ANYTHING), strict]);
    editor.set(name, unit);
    assert!(editor.verdict(name).is_empty());
    let unit = unit.replace("loose", "strict");
    editor.set(name, &unit);
    editor.sees(name, &["wrong-type"]);

    let half_written = unit.replace("size = \"large\"", "si|");
    editor.set(name, &half_written.replace('|', ""));
    // To open a new variable file is to survey the repository again.
    editor.set("new.tfvars", "");
    let items = editor.ask("completion", name, &half_written);
    assert_eq!(items[0]["detail"], "number, required");
}

#[test]
fn a_workspace_behind_a_link_keeps_its_spelling() {
    let project = Project::new(&[("real/main.tf", ""), ("real/a.tfvars", BAD_SIZE.1)]);
    project.link("real", "link");
    let root = format!("file://{}", project.path("link").display());
    let mut editor = Editor::with(project, json!({ "rootUri": root }));
    editor.set("link/main.tf", NEEDS_NUMBER.1);
    editor.sees("link/a.tfvars", &["wrong-type"]);
}

#[test]
fn a_new_file_is_checked_before_it_is_saved() {
    let mut editor = Editor::new(&[NEEDS_NUMBER]);
    editor.set("new/prod.tfvars", "");
    editor.verdict("new/prod.tfvars");
    editor.set("new/prod.tfvars", BAD_SIZE.1);
    editor.sees("new/prod.tfvars", &["wrong-type"]);
}

#[test]
fn changes_on_disk_are_followed() {
    let watching = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
    let params = json!({ "capabilities": { "workspace": watching } });
    let mut editor = Editor::with(Project::new(&[NEEDS_NUMBER]), params);
    editor.open("main.tf");
    editor.verdict("main.tf");
    let registers = |heard: &Value| heard["method"] == "client/registerCapability";
    assert!(editor.heard.iter().any(registers));

    for (text, codes) in [(BAD_SIZE.1, &["wrong-type"][..]), ("size = 1", &[])] {
        editor.project.write("prod.tfvars", text);
        let changes = json!([{ "uri": editor.uri("prod.tfvars"), "type": 2 }]);
        let params = json!({ "changes": changes });
        editor.notify("workspace/didChangeWatchedFiles", params);
        editor.sees("prod.tfvars", codes);
    }
}

#[test]
fn broken_settings_are_not_taken_for_a_clean_file() {
    let mut editor = Editor::new(&[NEEDS_NUMBER, BAD_SIZE, (".tfguard.toml", "exclude = 5")]);
    editor.open("terraform.tfvars");
    let found = editor.sees("terraform.tfvars", &["not-checked"]);
    assert!(found[0]["message"].to_string().contains(".tfguard.toml"));
    editor.set(".tfguard.toml", "version = 1");
    editor.sees("terraform.tfvars", &["wrong-type"]);
}

const VERSION: (&str, &str) = ("main.tf", "variable \"v\" { type = list(string) }\n");

/// Applies the code action at `|` whose title has these words.
fn act(editor: &mut Editor, name: &str, marked: &str, words: &str) -> Option<String> {
    let actions = editor.ask("codeAction", name, marked);
    let mut actions = actions.as_array().unwrap().iter();
    let action = actions.find(|action| action["title"].as_str().unwrap().contains(words))?;
    Some(editor.apply(name, &action["edit"]["changes"][editor.uri(name)]))
}

#[test]
fn a_fix_removes_its_finding() {
    let object = "variable \"o\" { type = object({ name = string }) }\n";
    for (marked, fixed) in [
        ("/* 🚀 */ v = \"|a\"\r\n", "/* 🚀 */ v = [\"a\"]\r\n"),
        ("v = [1.|10]", "v = [\"1.10\"]"),
        ("o = { na|em = \"a\" }", "o = { name = \"a\" }"),
    ] {
        let mut editor = Editor::new(&[VERSION, ("more.tf", object)]);
        let text = act(&mut editor, "a.tfvars", marked, "");
        assert_eq!(text.as_deref(), Some(fixed));
        assert!(editor.verdict("a.tfvars").is_empty());
    }
}

#[test]
fn the_ignore_comment_silences_a_warning_and_keeps_the_line_ending() {
    let mut editor = Editor::new(&[VERSION]);
    let text = act(&mut editor, "a.tfvars", "v = [\r\n  1.|10,\r\n]", "ignore");
    let expected = "v = [\r\n  # tfguard:ignore lossy-conversion\r\n  1.10,\r\n]";
    assert_eq!(text.as_deref(), Some(expected));
    assert!(editor.verdict("a.tfvars").is_empty());
    assert_eq!(act(&mut editor, "a.tfvars", "v = [[|]]", "ignore"), None);
}

#[test]
fn the_ignore_comment_goes_into_no_json_and_no_comment() {
    for (name, text) in [
        ("a.tfvars.json", "{\"v\": [1.|10]}"),
        ("a.tfvars", "/*\n*/ v = [1.|10]"),
    ] {
        let mut editor = Editor::new(&[VERSION]);
        assert_eq!(act(&mut editor, name, text, "ignore"), None);
        editor.sees(name, &["lossy-conversion"]);
    }
}
