//! References to a variable across files, and renaming it in all of them.

use super::client::{Editor, bytes_of};
use serde_json::Value;

type Files<'a> = &'a [(&'a str, &'a str)];

const REFUSED: i32 = -32803;

/// Each `@` stands for the name that is renamed, and `size` for another thing of the same name.
fn editor(files: &[(&str, &str)]) -> Editor {
    let texts: Vec<String> = files
        .iter()
        .map(|(_, text)| text.replace('@', "size"))
        .collect();
    let names = files.iter().map(|(name, _)| *name);
    Editor::new(
        &names
            .zip(texts.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    )
}

/// Renames at the first `@` of a file.
fn rename(editor: &mut Editor, (name, text): (&str, &str), new_name: &str) -> Result<Value, i32> {
    let marked = text.replacen('@', "s|ize", 1).replace('@', "size");
    editor.try_ask("rename", name, &marked, new_name)
}

/// From any of the files, a rename changes just the places of the `@`s.
#[track_caller]
fn assert_renamed_from_anywhere(files: &[(&str, &str)]) {
    let mut editor = editor(files);
    for start in files.iter().filter(|(_, text)| text.contains('@')) {
        let edit = rename(&mut editor, *start, "capacity")
            .unwrap_or_else(|_| panic!("{:#}", editor.heard.last().unwrap()));
        for (name, template) in files {
            let mut text = template.replace('@', "size");
            let edits = edit["changes"][editor.uri(name)].as_array();
            for edit in edits.into_iter().flatten().rev() {
                text.replace_range(
                    bytes_of(&text, &edit["range"]),
                    edit["newText"].as_str().unwrap(),
                );
            }
            assert_eq!(text, template.replace('@', "capacity"), "from {}", start.0);
        }
    }
}

#[test]
fn a_root_variable_is_renamed_in_its_module_its_variable_files_and_its_tests() {
    assert_renamed_from_anywhere(&[
        (
            "main.tf",
            "variable \"@\" {}\nlocals { size = \"🚀 ${var.@}\" } # size\noutput \"o\" { value = var[\"@\"] }\n",
        ),
        (
            "o_override.tf",
            "output \"o\" { value = [var.@, local.size] }\n",
        ),
        ("dev.tfvars", "@ = { size = 1 }\r\n"),
        ("prod.tfvars.json", "{\"@\": 2}"),
        (
            "tests/a.tftest.hcl",
            "variables {\n  @ = 1\n}\nrun \"r\" {\n  assert {\n    condition = var.@ == 1\n    error_message = \"size\"\n  }\n}\n",
        ),
    ]);
}

#[test]
fn a_childs_variable_is_renamed_in_every_call_and_unit() {
    let call = "module \"m\" {\n  source = \"../m\"\n  @ = var.size\n}\nvariable \"size\" { default = 1 }\n";
    assert_renamed_from_anywhere(&[
        (
            "m/main.tf",
            "variable \"@\" {}\noutput \"size\" { value = var.@ }\n",
        ),
        ("a/main.tf", call),
        ("b/main.tf", call),
        (
            "live/terragrunt.hcl",
            "terraform { source = \"../m\" }\ninputs = {\n  @ = 1\n}\n",
        ),
    ]);
}

#[test]
fn two_roots_that_one_line_sets_are_renamed_together() {
    let module = "variable \"@\" {}\nvariable \"region\" {}\n";
    assert_renamed_from_anywhere(&[
        ("a/main.tf", module),
        ("b/main.tf", module),
        ("envs/common.tfvars", "@ = 1\nregion = \"north\"\n"),
    ]);
}

#[test]
fn a_local_is_renamed_in_its_module() {
    assert_renamed_from_anywhere(&[
        (
            "main.tf",
            "locals {\n  @ = var.size\n}\nvariable \"size\" { default = 1 }\n",
        ),
        ("more.tf", "output \"o\" { value = local.@ }\n"),
    ]);
}

#[test]
fn a_rename_that_could_change_a_plan_is_refused() {
    let module = (
        "m/main.tf",
        "variable \"@\" {}\nvariable \"tier\" { default = 1 }\n",
    );
    let from_data = "terraform { source = \"../m\" }\ninputs = yamldecode(file(\"env.yaml\"))\n";
    let reads_input = "terraform { source = \"../m\" }\ninputs = { size = 1, tier = try(include.root.inputs.size, 1) }\n";
    let target = "[[target]]\nmodule = \"m\"\nelsewhere = [\"size\"]\n";
    let cases: [(Files<'_>, &str, &str); 8] = [
        (
            &[("live/terragrunt.hcl", reads_input)],
            "capacity",
            "by name",
        ),
        (&[], "tier", "in use"),
        (&[], "count", "not a valid name"),
        (&[], "provider", "not a valid name"),
        (&[], "a b", "not a valid name"),
        (
            &[("m/dev.tfvars", "size = [\n")],
            "capacity",
            "syntax error",
        ),
        (&[(".tfguard.toml", target)], "capacity", "`elsewhere`"),
        (
            &[
                ("live/terragrunt.hcl", from_data),
                ("live/env.yaml", "size: 1\n"),
            ],
            "capacity",
            "live/env.yaml:1",
        ),
    ];
    for (others, new_name, reason) in cases {
        let mut editor = editor(&[others, &[module]].concat());
        assert_eq!(
            rename(&mut editor, module, new_name),
            Err(REFUSED),
            "{reason}"
        );
        let answer = editor.heard.last().unwrap().to_string();
        assert!(answer.contains(reason), "{answer}");
    }
}

#[test]
fn references_include_every_file_that_sets_the_variable() {
    let mut editor = editor(&[
        ("main.tf", "variable \"@\" {}\n"),
        ("dev.tfvars", "@ = 1\n"),
        ("prod.tfvars", "@ = 2\n"),
    ]);
    let found = editor.ask("references", "dev.tfvars", "si|ze = 1\n");
    let found: Vec<String> = found
        .as_array()
        .unwrap()
        .iter()
        .map(|at| editor.quote(at))
        .collect();
    assert_eq!(found, ["dev.tfvars: size", "prod.tfvars: size"]);
    let name = editor.ask("prepareRename", "main.tf", "variable \"si|ze\" {}\n");
    assert_eq!(bytes_of("variable \"size\" {}\n", &name), 10..14);
    assert!(
        editor
            .ask("prepareRename", "dev.tfvars", "size = { a|b = 1 }\n")
            .is_null()
    );
}

#[test]
fn a_providers_argument_and_a_test_helpers_variable_keep_their_names() {
    let test = "run \"a\" {\n  variables {\n    @ = 1\n  }\n}\n\
                run \"b\" {\n  module {\n    source = \"./tests/setup\"\n  }\n  variables {\n    size = 2\n  }\n}\n";
    assert_renamed_from_anywhere(&[
        (
            "main.tf",
            "variable \"@\" {}\nresource \"x_y\" \"a\" {\n  variables {\n    size = var.@\n  }\n}\n",
        ),
        ("tests/setup/main.tf", "variable \"size\" {}\n"),
        ("tests/a.tftest.hcl", test),
    ]);
}

#[test]
fn a_file_that_only_the_other_engine_reads_is_renamed_too() {
    let (native, other) = (
        ("main.tofu", "variable \"@\" {}\n"),
        "variable \"@\" {}\noutput \"o\" { value = var.@ }\n",
    );
    let mut editor = editor(&[native, ("main.tf", other)]);
    let edit = rename(&mut editor, native, "capacity").unwrap();
    assert_eq!(
        edit["changes"][editor.uri("main.tf")]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_variable_file_that_git_ignores_must_be_opened_first() {
    let module = ("main.tf", "variable \"@\" { default = 1 }\n");
    let ignored = ("local.tfvars", "@ = 2\n");
    let mut editor = editor(&[module, ignored, (".gitignore", "local.tfvars\n")]);
    assert!(rename(&mut editor, module, "capacity").is_err());
    assert!(
        editor
            .heard
            .last()
            .unwrap()
            .to_string()
            .contains("local.tfvars sets it")
    );
    let edit = rename(&mut editor, ignored, "capacity").unwrap();
    assert_eq!(edit["changes"].as_object().unwrap().len(), 2);
}

#[test]
fn a_file_of_the_other_engine_that_would_break_refuses_the_rename() {
    let native = ("main.tofu", "variable \"@\" {}\n");
    let others = [
        ("main.tf", "variable \"@\" {}\nvariable \"capacity\" {}\n"),
        ("main.tf", "locals {\n = \nvariable \"@\" {}\n"),
    ];
    for other in others {
        let mut editor = editor(&[native, other]);
        assert!(
            rename(&mut editor, native, "capacity").is_err(),
            "{other:?}"
        );
    }
}
