//! Completion, hover and definitions wherever inputs are written: `module` blocks, data files, tests and stacks.

use super::answers::{hover, labels};
use super::client::Editor;
use serde_json::json;

const APP: (&str, &str) = (
    "app/main.tf",
    r#"
variable "pool" {
  description = "The machines."
  type        = object({ size = number, spot = optional(bool), tier = optional(string, "small") })
  validation {
    condition     = contains(["small", "no"], var.pool.tier)
    error_message = "No."
  }
}
variable "extra" { default = null }
output "owner" { value = try(var.extra.owner, null) }
"#,
);

#[track_caller]
fn assert_completions(editor: &mut Editor, name: &str, around: &str, cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        let text = around.replace('@', text);
        let items = editor.ask("completion", name, &text);
        assert_eq!(labels(&items), *expected, "{text}");
    }
}

/// `marked` has the cursor on a `size` whose value is 2.
#[track_caller]
fn assert_size_is_explained(editor: &mut Editor, name: &str, marked: &str) {
    let text = hover(editor, name, marked);
    assert!(
        text.starts_with("2  # ") && text.contains("var.pool.size: number"),
        "{text}"
    );
    let definition = editor.ask("definition", name, marked);
    assert_eq!(editor.quote(&definition[0]), "app/main.tf: number");
}

#[test]
fn in_a_module_block() {
    let mut editor = Editor::new(&[APP, ("main.tf", "")]);
    let call = "locals { n = 2 }\nmodule \"app\" {\n  source = \"./app\"\n  @\n}\n";
    let cases: &[(&str, &[&str])] = &[
        ("|", &["pool", "extra"]),
        ("extra = 1\n  po|", &["pool"]),
        ("pool = {\n size = local.n\n |\n}", &["spot", "tier"]),
        ("pool = { spot = |", &["true", "false"]),
        ("pool = merge(local.x, { tier = \"|\" })", &["small", "no"]),
        ("extra = { | }", &["owner"]),
        ("providers = { | }", &[]),
    ];
    assert_completions(&mut editor, "main.tf", call, cases);
    assert_size_is_explained(
        &mut editor,
        "main.tf",
        &call.replace('@', "pool = { si|ze = local.n }"),
    );

    let half_written = call.replace('@', "po|ol = {");
    assert!(hover(&mut editor, "main.tf", &half_written).contains("The machines."));
    let definition = editor.ask("definition", "main.tf", &half_written);
    assert_eq!(
        editor.quote(&definition[0]),
        "app/main.tf: variable \"pool\""
    );
}

#[test]
fn in_the_block_of_an_installed_module() {
    let source = "registry.example.test/acme/app/none";
    let modules = json!({ "Modules": [
        { "Key": "app", "Source": source, "Version": "1.2.0", "Dir": ".terraform/modules/app" },
    ] });
    let mut editor = Editor::new(&[
        ("main.tf", ""),
        (".terraform/modules/app/main.tf", APP.1),
        (".terraform/modules/modules.json", &modules.to_string()),
    ]);
    let call =
        format!("module \"app\" {{\n  source = \"{source}\"\n  version = \"~> 1.0\"\n  @\n}}\n");
    assert_completions(
        &mut editor,
        "main.tf",
        &call,
        &[("pool = { size = 1, |", &["spot", "tier"])],
    );
    let text = hover(
        &mut editor,
        "main.tf",
        &call.replace('@', "po|ol = { size = 1 }"),
    );
    assert!(text.contains("The machines."), "{text}");
}

fn reader_of(function: &str, file: &str) -> String {
    format!(
        "locals {{ data = {function}(file(\"${{path.module}}/{file}\")) }}\n\
         module \"app\" {{\n  for_each = local.data.apps\n  source = \"./app\"\n  pool = each.value.pool\n}}\n\
         output \"notes\" {{ value = [for app in local.data.apps : try(app.note, \"\")] }}\n"
    )
}

#[test]
fn in_a_yaml_file() {
    let around = "apps:\n  web:\n    @\n";
    let whole = around.replace('@', "pool: { size: 1 }");
    let module = reader_of("yamldecode", "apps.yaml");
    let mut editor = Editor::new(&[APP, ("main.tf", &module), ("apps.yaml", &whole)]);
    let cases: &[(&str, &[&str])] = &[
        ("|", &["pool", "note"]),
        ("pool:\n      size: 1\n    no|", &["note"]),
        ("pool:\n      spot: true\n      |", &["size", "tier"]),
        ("pool:\n      tier: |", &["small", "no"]),
        ("# |", &[]),
    ];
    assert_completions(&mut editor, "apps.yaml", around, cases);
    let items = editor.ask(
        "completion",
        "apps.yaml",
        &around.replace('@', "pool:\n      tier: |"),
    );
    assert_eq!(items[0]["textEdit"]["newText"], "small");
    assert_eq!(items[1]["textEdit"]["newText"], "\"no\"");
    assert_size_is_explained(
        &mut editor,
        "apps.yaml",
        &around.replace('@', "pool:\n      si|ze: 2"),
    );

    let note = around.replace('@', "pool: { size: 1 }\n    no|te: hello");
    assert_eq!(hover(&mut editor, "apps.yaml", &note), "\"hello\"");
    let definition = editor.ask("definition", "apps.yaml", &note);
    assert_eq!(editor.quote(&definition[0]), "main.tf: note");
}

#[test]
fn in_a_json_file() {
    let around = r#"{"apps": {"web": {"pool": {@}}}}"#;
    let module = reader_of("jsondecode", "apps.json");
    let whole = around.replace('@', r#""size": 1"#);
    let mut editor = Editor::new(&[APP, ("main.tf", &module), ("apps.json", &whole)]);
    let cases: &[(&str, &[&str])] = &[
        ("|", &["size", "spot", "tier"]),
        ("\"size\": 1\n\"s|\"\n\"tier\": \"no\"", &["spot"]),
        ("\"spot\": |", &["true", "false"]),
    ];
    assert_completions(&mut editor, "apps.json", around, cases);
    assert_size_is_explained(
        &mut editor,
        "apps.json",
        &around.replace('@', r#""si|ze": 2"#),
    );
}

#[test]
fn in_a_data_file_that_gives_a_unit_its_inputs() {
    let unit = "terraform { source = \"../app\" }\ninputs = yamldecode(file(\"env.yaml\"))\n";
    let mut editor = Editor::new(&[
        APP,
        ("live/terragrunt.hcl", unit),
        ("live/env.yaml", "pool: { size: 1 }\n"),
    ]);
    let cases: &[(&str, &[&str])] = &[
        ("extra: 1\n|", &["pool"]),
        ("pool:\n  size: 1\n  |", &["spot", "tier"]),
    ];
    assert_completions(&mut editor, "live/env.yaml", "@\n", cases);
    assert_size_is_explained(&mut editor, "live/env.yaml", "pool:\n  si|ze: 2\n");
}

#[test]
fn in_the_variables_of_a_test() {
    let mut editor = Editor::new(&[APP]);
    let name = "app/tests/main.tftest.hcl";
    let first = "run \"first\" {\n  variables {\n    pool = { size = 1 }\n  }\n}\n";
    for around in [
        "variables {\n  @\n}\nrun \"r\" {}\n",
        &format!("{first}run \"r\" {{\n  variables {{\n    @\n  }}\n}}\n"),
    ] {
        let cases: &[(&str, &[&str])] = &[
            ("|", &["pool", "extra"]),
            ("pool = { size = 1, |", &["spot", "tier"]),
        ];
        assert_completions(&mut editor, name, around, cases);
        assert_size_is_explained(
            &mut editor,
            name,
            &around.replace('@', "pool = { si|ze = 2 }"),
        );
        editor.close(name);
    }
}

#[test]
fn in_the_values_of_a_stack() {
    let unit = "terraform { source = \"${get_repo_root()}/app\" }\n\
                inputs = {\n  pool = values.machines\n  extra = try(values.note, null)\n}\n";
    let other = "unit \"db\" {\n  source = \"../units/db\"\n  path = \"db\"\n  values = { engine = 1 }\n}\n";
    let around = format!(
        "{other}unit \"app\" {{\n  source = \"../units/app\"\n  path = \"app\"\n  values = {{\n    @\n  }}\n}}\n"
    );
    let name = "live/terragrunt.stack.hcl";
    let mut editor = Editor::new(&[
        APP,
        (".git/HEAD", ""),
        ("units/app/terragrunt.hcl", unit),
        (
            "units/db/terragrunt.hcl",
            "inputs = { engine = values.engine }\n",
        ),
        ("units/db/main.tf", "variable \"engine\" {}\n"),
        (name, &around.replace('@', "machines = { size = 1 }")),
    ]);
    editor.open(name);
    assert!(editor.verdict(name).is_empty());
    let cases: &[(&str, &[&str])] = &[
        ("|", &["machines", "note"]),
        ("machines = { size = 1 }\n    no|", &["note"]),
        ("machines = { size = 1, | }", &["spot", "tier"]),
        ("machines = { size = 1, tier = \"|\" }", &["small", "no"]),
    ];
    assert_completions(&mut editor, name, &around, cases);
    assert_size_is_explained(
        &mut editor,
        name,
        &around.replace('@', "machines = { si|ze = 2 }"),
    );
    editor.set(name, &around.replace('@', "machines = { size = [] }"));
    editor.sees(name, &["wrong-type"]);
}

#[test]
fn a_key_whose_value_alone_is_passed_on_has_that_variables_declaration() {
    let module = "module \"app\" {\n  source = \"./app\"\n  pool = { size = yamldecode(file(\"a.yaml\")).nodes }\n}\n";
    let mut editor = Editor::new(&[APP, ("main.tf", module), ("a.yaml", "nodes: 2\n")]);
    assert_size_is_explained(&mut editor, "a.yaml", "no|des: 2\n");
}
