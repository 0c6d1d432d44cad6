//! What the server reads from the disk, and how it notices changes there with a client that watches no files.

use super::client::Editor;
use crate::support::{BAD_SIZE, NEEDS_NUMBER};

#[test]
fn a_changed_a_new_and_a_deleted_file_are_noticed() {
    let mut editor = Editor::new(&[NEEDS_NUMBER, BAD_SIZE]);
    editor.open("main.tf");
    editor.sees(BAD_SIZE.0, &["wrong-type"]);
    // It keeps its length.
    editor.project.write(BAD_SIZE.0, "size = \"12345\"\n");
    editor.sees(BAD_SIZE.0, &[]);
    editor.project.write("envs/prod.tfvars", BAD_SIZE.1);
    editor.sees("envs/prod.tfvars", &["wrong-type"]);
    std::fs::remove_dir_all(editor.project.path("envs")).unwrap();
    editor.sees("envs/prod.tfvars", &[]);
}

#[test]
fn new_settings_and_ignore_rules_in_a_subfolder_are_noticed() {
    let values = "apps/shop/prod.tfvars";
    for (name, text) in [
        ("apps/shop/.tfguard.toml", "exclude = [\"prod.tfvars\"]\n"),
        ("apps/.gitignore", "prod.tfvars\n"),
    ] {
        let mut editor = Editor::new(&[
            (".git/HEAD", ""),
            ("apps/shop/main.tf", NEEDS_NUMBER.1),
            (values, BAD_SIZE.1),
        ]);
        editor.open("apps/shop/main.tf");
        editor.sees(values, &["wrong-type"]);
        editor.project.write(name, text);
        editor.sees(values, &[]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn opening_a_file_and_typing_read_nothing_again() {
    use crate::support::Project;
    use std::time::SystemTime;

    let module = format!("{}{}", NEEDS_NUMBER.1, "# A long comment.\n".repeat(5000));
    let project = Project::new(&[
        ("m0/terraform.tfvars", "size = 1\n"),
        ("m1/terraform.tfvars", "size = 1\n"),
    ]);
    for index in 0..5 {
        let name = format!("m{index}/main.tf");
        project.write(&name, &module);
        // The server reads a file again for as long as a further write might not change its time.
        let file = std::fs::File::options()
            .write(true)
            .open(project.path(&name));
        file.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let mut editor = Editor::with(project, serde_json::json!({}));
    editor.ask("hover", "m0/terraform.tfvars", "si|ze = 1\n");
    let before = editor.bytes_read();
    assert!(before > 5 * module.len());

    editor.set("pipeline.yml", "stages: [build]\n");
    editor.set("m1/terraform.tfvars", BAD_SIZE.1);
    editor.sees("m1/terraform.tfvars", &["wrong-type"]);
    editor.set("m1/new.tfvars", "size = []\n");
    editor.sees("m1/new.tfvars", &["wrong-type"]);
    assert!(editor.bytes_read() - before < module.len());
}
