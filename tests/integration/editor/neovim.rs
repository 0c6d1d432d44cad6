//! Real Neovim, set up as the manual says. The Lua files beside this one do the typing.

use crate::support::{Project, Run, repository};

const MODULE: &str = r#"
variable "teams" {
  type = map(object({ icon = string, members = list(string), on_call = optional(bool) }))
}
"#;

#[track_caller]
fn drive(project: &Project, script: &str, encoding: &str) {
    let manual = std::fs::read_to_string(repository("docs/editor.md")).unwrap();
    let (_, setup) = manual.split_once("```lua\n").unwrap();
    let (setup, _) = setup.split_once("```").unwrap();
    project.write("init.lua", setup);
    let mut nvim = project.real("nvim");
    nvim.args(["--headless", "-u", "init.lua", "-i", "NONE", "-l"])
        .arg(repository("tests/integration/editor").join(script))
        .arg(encoding);
    Run::of(&mut nvim).exits(0);
}

#[test]
#[ignore = "needs nvim"]
fn a_mistake_is_typed_seen_fixed_and_an_attribute_completed() {
    for encoding in ["utf-8", "utf-16"] {
        for ending in ["\n", "\r\n"] {
            let values = ["teams = {", "}", ""].join(ending);
            let project = Project::new(&[("main.tf", MODULE), ("prod.tfvars", &values)]);
            drive(&project, "neovim.lua", encoding);

            let team = r#"  a = { icon = "🚀", members = ["ada"], on_call = true }"#;
            let expected = ["teams = {", team, "}", ""].join(ending);
            assert_eq!(project.read("prod.tfvars"), expected);
        }
    }
}

#[test]
#[ignore = "needs nvim"]
fn a_module_block_is_completed_explained_and_renamed_and_a_change_on_disk_is_seen() {
    let root = "variable \"tier\" { type = string }\nmodule \"app\" {\n  source = \"./app\"\n  pool = { size = 3 }\n}\n";
    let child = "variable \"pool\" { type = object({ size = number, spot = optional(bool) }) }\n\
                 output \"size\" { value = var.pool.size }\n";
    let project = Project::new(&[
        (".tfguard.toml", ""),
        ("main.tofu", root),
        ("app/main.tf", child),
        ("sizes.csv", "name,size\n"),
        ("terraform.tfvars", "tier = \"small\"\n"),
    ]);
    drive(&project, "neovim_module.lua", "");
    let completed = root.replace(
        "pool = { size = 3 }",
        "machines = { size = 3, spot = true }",
    );
    assert_eq!(project.read("main.tofu"), completed);
    assert_eq!(
        project.read("app/main.tf"),
        child.replace("pool", "machines")
    );
}
