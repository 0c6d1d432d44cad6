//! A message names the real cause, and its help can be followed blindly.

use crate::support::{NEEDS_NUMBER, Project, Run};

fn refused(files: &[(&str, &str)]) -> Run {
    Project::new(files).run("plan -input=false").exits(1)
}

#[test]
fn an_encrypted_file_is_called_that_and_is_not_quoted() {
    let sops = r#"{"size": "ENC[AES256_GCM,data:elm,iv:x]", "sops": {"version": "3"}}"#;
    for (name, text, program) in [
        ("terraform.tfvars", "\0GITCRYPT\0elm", "git-crypt"),
        (
            "terraform.tfvars",
            "$ANSIBLE_VAULT;1.1\nelm",
            "Ansible Vault",
        ),
        ("terraform.tfvars.json", sops, "sops"),
    ] {
        refused(&[NEEDS_NUMBER, (name, text)])
            .says(&format!("encrypted with {program}"))
            .lacks("elm");
    }
}

#[test]
fn an_invisible_character_in_a_value_is_named() {
    refused(&[NEEDS_NUMBER, ("terraform.tfvars", "size = \"1\u{200b}\"")]).says("zero-width space");
    let marked = ("terraform.tfvars.json", "\u{feff}{\"size\": 1}");
    refused(&[NEEDS_NUMBER, marked]).says("byte order mark");
}

#[test]
fn a_spreadsheet_s_csv_fails_with_its_cause() {
    let reader = "output \"o\" { value = [for row in csvdecode(file(\"u.csv\")) : row.name] }";
    for (text, cause) in [
        ("\u{feff}name,age\r\nann,1\r\n", "byte order mark"),
        ("name;age\r\nann;1\r\n", "semicolons"),
    ] {
        refused(&[("main.tf", reader), ("u.csv", text)])
            .says("u.csv:1:1")
            .says(cause);
    }
}

#[test]
fn a_run_for_one_environment_is_not_told_to_add_another_s_file() {
    let project = Project::new(&[
        NEEDS_NUMBER,
        ("zone.tf", "variable \"zone\" {}"),
        ("dev.tfvars", "size = 1\nzone = \"a\"\n"),
        ("prod.tfvars", "zone = \"b\"\n"),
    ]);
    project
        .run("plan -input=false -var-file=prod.tfvars")
        .exits(1)
        .lacks("-var-file=dev.tfvars")
        .says("prod.tfvars");
}

#[test]
fn an_import_and_a_provider_function_have_their_arguments_evaluated() {
    let import = "resource \"a\" \"b\" {}\nimport {\n  to = a.b\n  id = lower(var.id)\n}\n";
    for user in [
        import,
        "locals { n = provider::acme::parse(lower(var.id)) }",
    ] {
        refused(&[
            ("main.tf", user),
            ("variables.tf", "variable \"id\" { type = any }"),
            ("terraform.tfvars", "id = [\"a\"]\n"),
        ])
        .says("--> terraform.tfvars:1:6");
    }
}
