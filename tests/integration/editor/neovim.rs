//! Real Neovim, set up as the manual says. `neovim.lua` does the typing.

use crate::support::{Project, Run, repository};

const MODULE: &str = r#"
variable "teams" {
  type = map(object({ icon = string, members = list(string), on_call = optional(bool) }))
}
"#;

#[test]
#[ignore = "needs nvim"]
fn a_mistake_is_typed_seen_fixed_and_an_attribute_completed() {
    let manual = std::fs::read_to_string(repository("docs/editor.md")).unwrap();
    let (_, setup) = manual.split_once("```lua\n").unwrap();
    let (setup, _) = setup.split_once("```").unwrap();
    for encoding in ["utf-8", "utf-16"] {
        for ending in ["\n", "\r\n"] {
            let values = ["teams = {", "}", ""].join(ending);
            let project = Project::new(&[
                ("main.tf", MODULE),
                ("prod.tfvars", &values),
                ("init.lua", setup),
            ]);
            let mut nvim = project.real("nvim");
            nvim.args(["--headless", "-u", "init.lua", "-i", "NONE", "-l"])
                .arg(repository("tests/integration/editor/neovim.lua"))
                .arg(encoding);
            Run::of(&mut nvim).exits(0);

            let team = r#"  a = { icon = "🚀", members = ["ada"], on_call = true }"#;
            let expected = ["teams = {", team, "}", ""].join(ending);
            assert_eq!(project.read("prod.tfvars"), expected);
        }
    }
}
