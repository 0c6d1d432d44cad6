//! Hover in code: the value of a local, of `each` or of a child's variable in each environment.

use super::answers::hover;
use super::client::Editor;
use crate::support::Project;
use serde_json::json;

const ROOT: &str = r#"
variable "env" {}
variable "users" {}
locals {
  name = "app-${var.env}"
}
module "user" {
  for_each = var.users
  source   = "./user"
  settings = each.value
}
"#;

fn environments() -> Editor {
    let dev = "env = \"dev\"\nusers = { ann = { role = \"admin\", pin = \"PLANTED\" } }\n";
    let prod = "env = \"prod\"\nusers = { ann = { role = \"guest\", pin = 1 }, bob = { role = \"guest\", pin = 2 } }\n";
    Editor::new(&[
        ("main.tf", ROOT),
        ("user/main.tf", CHILD),
        ("dev.tfvars", dev),
        ("prod.tfvars", prod),
    ])
}

const CHILD: &str = "variable \"settings\" {}\nlocals { login = [var.settings.role, sensitive(var.settings.pin)] }\n";

#[test]
fn a_local_has_a_value_for_each_environment() {
    let text = hover(
        &mut environments(),
        "main.tf",
        &ROOT.replace("name =", "na|me ="),
    );
    assert_eq!(
        text,
        "\"app-dev\"  # dev.tfvars\n\"app-prod\"  # prod.tfvars"
    );
}

#[test]
fn each_value_and_a_childs_variable_hide_only_their_secret_parts() {
    let mut editor = environments();
    assert_eq!(
        hover(
            &mut editor,
            "main.tf",
            &ROOT.replace("each.value", "each.val|ue")
        ),
        "{ pin = (sensitive), role = \"admin\" }  # dev.tfvars, [\"ann\"]\n\
         { pin = (sensitive), role = \"guest\" }  # prod.tfvars, [\"ann\"]; prod.tfvars, [\"bob\"]"
    );
    let role = hover(
        &mut editor,
        "user/main.tf",
        &CHILD.replace(".role", ".ro|le"),
    );
    assert!(
        role.starts_with("\"admin\"  # dev.tfvars, module.user[\"ann\"]\n\"guest\"  # prod"),
        "{role}"
    );
    hover(
        &mut editor,
        "user/main.tf",
        &CHILD.replace("login", "log|in"),
    );
    assert!(!json!(editor.heard).to_string().contains("PLANTED"));
}

#[test]
fn a_module_with_many_callers_still_answers() {
    let module = "variable \"size\" { default = 1 }\noutput \"o\" { value = var.size }\n";
    let project = Project::new(&[("modules/net/main.tf", module)]);
    for index in 0..20 {
        let call = format!(
            "module \"net\" {{\n source = \"../../modules/net\"\n size = {}\n}}\n",
            7 + index % 2
        );
        project.write(&format!("envs/e{index:02}/main.tf"), &call);
    }
    let mut editor = Editor::with(project, json!({}));
    let marked = module.replacen("size", "si|ze", 1);
    let text = hover(&mut editor, "modules/net/main.tf", &marked);
    assert!(
        text.contains("7  # envs/e00, module.net; ") && text.contains("8  # envs/e01"),
        "{text}"
    );
    assert!(text.contains("# not evaluated: "), "{text}");
    let references = editor.ask("references", "modules/net/main.tf", &marked);
    assert_eq!(references.as_array().unwrap().len(), 21);
}

#[test]
fn what_another_root_marks_is_in_no_finding_and_no_hover() {
    let b = "variable \"pin\" {}\nvariable \"region\" {}\nlocals { id = \"${var.region}-${var.pin}\" }\n\
             output \"o\" { value = var.pin + 1 }\n";
    let mut editor = Editor::new(&[
        (
            "a/main.tf",
            "variable \"pin\" { sensitive = true }\nvariable \"region\" {}\n",
        ),
        ("b/main.tf", b),
        (
            "envs/common.tfvars",
            "region = \"north\"\npin = \"PLANTED\"\n",
        ),
    ]);
    editor.open("b/main.tf");
    editor.sees("envs/common.tfvars", &["wrong-operand"]);
    for word in ["pin", "id"] {
        hover(
            &mut editor,
            "b/main.tf",
            &b.replacen(word, &format!("|{word}"), 1),
        );
    }
    assert!(
        hover(
            &mut editor,
            "b/main.tf",
            &b.replacen("region", "|region", 1)
        )
        .starts_with("\"north\"")
    );
    editor.set(
        "envs/common.tfvars",
        "\n\nregion = \"north\"\npin = \"PLANTED too\"\n",
    );
    editor.verdict("envs/common.tfvars");
    assert!(!json!(editor.heard).to_string().contains("PLANTED"));
}

#[test]
fn one_callers_secret_leaves_the_values_of_another_in_sight() {
    let module = "variable \"name\" {}\nlocals { id = \"x-${var.name}\" }\noutput \"id\" { value = local.id }\n";
    let call =
        |name: &str| format!("module \"m\" {{\n source = \"../m\"\n name = \"{name}\"\n}}\n");
    let marking = call("PLANTED") + "locals { id = sensitive(module.m.id) }\n";
    let mut editor = Editor::new(&[
        ("m/main.tf", module),
        ("a/main.tf", &marking),
        ("b/main.tf", &call("web")),
    ]);
    let text = hover(&mut editor, "m/main.tf", &module.replacen("id", "|id", 1));
    assert!(
        text.contains("(sensitive)  # a, module.m\n\"x-web\"  # b"),
        "{text}"
    );
}

#[test]
fn a_mark_that_another_root_has_just_got_counts_at_once() {
    let module = "locals { pin = yamldecode(file(\"../d.yaml\")).pin }\n";
    let mut editor = Editor::new(&[
        ("a/main.tf", module),
        ("b/main.tf", module),
        ("d.yaml", "pin: PLANTED\n"),
    ]);
    let marked = module.replacen("pin", "|pin", 1);
    assert!(hover(&mut editor, "a/main.tf", &marked).contains("PLANTED"));
    editor.project.write(
        "b/main.tf",
        &module.replace("= y", "= sensitive(y").replace(" }", ") }"),
    );
    assert!(!hover(&mut editor, "a/main.tf", &marked).contains("PLANTED"));
}
