//! `check --fix`, `--unsafe-fixes` and `--diff` on disk, and fixes in SARIF. The property test is in `src/commands/fix`.

use crate::support::{Project, REAL_ENGINES, Run};
use std::fs;
use std::os::unix::fs::PermissionsExt;

const MODULE: &str = r#"variable "zones" { type = list(string) }
variable "release" { type = string }
variable "net" { type = object({ address_range = string, id = number, text = string }) }
variable "tags" { type = map(string) }
output "zones" { value = var.zone }
"#;

const WRONG: &str = r#"zones   = "a"  # one
release = 1.10 # two
net = {
  id           = 1
  adress_range = "10.0.0.0/8"
  text         = <<END
x = 1
END
}
tags = {
  environment = "a"
  b           = "b"

  environment = "c"
}
"#;

const FIXED: &str = r#"zones   = ["a"] # one
release = 1.10  # two
net = {
  id            = 1
  address_range = "10.0.0.0/8"
  text          = <<END
x = 1
END
}
tags = {
  b = "b"

  environment = "c"
}
"#;

fn project() -> Project {
    Project::new(&[("main.tf", MODULE), ("terraform.tfvars", WRONG)])
}

#[test]
fn safe_fixes_are_applied_and_unsafe_ones_wait() {
    let project = project();
    project
        .run("check --fix")
        .exits(0)
        .says("applied 4 fixes to 2 files")
        .says("--unsafe-fixes");
    assert_eq!(project.read("terraform.tfvars"), FIXED);
    assert_eq!(
        project.read("main.tf"),
        MODULE.replace("var.zone }", "var.zones }")
    );
    project.run("check --fix").exits(0).lacks("applied");
    project.run("check --fix --unsafe-fixes --strict").exits(0);
    assert!(
        project
            .read("terraform.tfvars")
            .starts_with("zones   = [\"a\"]  # one\nrelease = \"1.10\" # two\n")
    );
    project.run("check --unsafe-fixes").exits(2);
}

#[test]
fn a_typo_in_the_code_is_not_copied_into_a_key_that_names_something() {
    let resource = "variable \"dbs\" {}\nresource \"a_b\" \"db\" { for_each = var.dbs }\n";
    let values = "dbs = { orders = 1, billing = 2 }\n";
    for (reference, said) in [
        ("a_b.db[\"ordrs\"]", "a new key would replace it"),
        ("var.dbs[\"ordrs\"]", "it would change `a_b.db`"),
    ] {
        let module = format!("{resource}output \"o\" {{ value = {reference} }}\n");
        let project = Project::new(&[("main.tf", &module), ("terraform.tfvars", values)]);
        project.run("check --fix").exits(1).says(said);
        assert_eq!(project.read("terraform.tfvars"), values);
    }
    let merged = "merge(var.dbs, { replica = var.dbs[\"ordrs\"] })";
    let call = "module \"m\" {\n source = \"./m\"\n dbs = var.dbs\n}\n";
    for (module, said) in [
        (
            resource.replace("= var.dbs", &format!("= {merged}")),
            "it may change `a_b.db`",
        ),
        (
            resource.replace("for_each = var.dbs", &format!("tags = {merged}")),
            "it may change `a_b.db`",
        ),
        (resource.to_owned() + call, "it would change `a_b.db`"),
    ] {
        let project = Project::new(&[
            ("main.tf", &module),
            (
                "m/main.tf",
                "variable \"dbs\" { type = object({ ordrs = number }) }",
            ),
            ("terraform.tfvars", values),
        ]);
        project.run("check --fix").exits(1).says(said);
        assert_eq!(project.read("terraform.tfvars"), values);
    }
    let module = "variable \"db\" {}\nresource \"a_b\" \"db\" { disk = { size = var.db.size } }\n";
    let project = Project::new(&[
        ("main.tf", module),
        ("terraform.tfvars", "db = { sise = 1 }"),
    ]);
    project.run("check --fix").exits(0);
    assert_eq!(project.read("terraform.tfvars"), "db = { size = 1 }");
}

#[test]
fn a_key_that_many_entries_spell_alike_is_respelt_only_when_asked() {
    let module = "variable \"all\" {}\nresource \"a_b\" \"c\" {\n for_each = var.all\n size = each.value.sizes\n}\n";
    let values = "all = { a = { size = 1 }, b = { size = 2 }, c = { size = 3 } }\n";
    let project = Project::new(&[("main.tf", module), ("terraform.tfvars", values)]);
    let run = project.run("check --fix").exits(1);
    run.says("the typo may be in the code");
    assert_eq!(project.read("terraform.tfvars"), values);
    project.run("check --fix --unsafe-fixes").exits(0);

    project.write("terraform.tfvars", &values.replacen("size", "sizes", 2));
    project.run("check --fix").exits(0).says("applied 1 fix");
}

#[test]
#[ignore = "needs tofu and terraform"]
fn what_was_clean_for_fmt_stays_clean_and_plans() {
    for engine in REAL_ENGINES {
        let project = project();
        for line in ["check", "check --fix", "check --fix --unsafe-fixes"] {
            project.run(line);
            Run::of(project.real(engine).args(["fmt", "-check"])).exits(0);
        }
        Run::of(project.real(engine).arg("plan")).exits(0);
    }
}

#[test]
fn line_ends_the_mode_a_byte_order_mark_and_a_link_are_kept() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::new(&[("main.tf", MODULE), ("values.txt", &saved(WRONG))]);
    project.link("values.txt", "terraform.tfvars");
    fs::set_permissions(
        project.path("values.txt"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    project.run("check --fix").exits(0);
    assert_eq!(project.read("values.txt"), saved(FIXED));
    assert!(project.path("terraform.tfvars").is_symlink());
    assert_eq!(
        project
            .path("values.txt")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_fix_that_brings_an_error_is_left_out_and_the_others_stay() {
    let module = r#"variable "names" { type = list(string) }
variable "zones" {
  type = list(string)
  validation {
    condition     = length(var.zones) > 1
    error_message = "Two are needed."
  }
}
"#;
    let project = Project::new(&[
        ("main.tf", module),
        ("terraform.tfvars", "names = \"n\"\nzones = \"z\"\n"),
    ]);
    project
        .run("check --fix")
        .exits(1)
        .says("withheld the fix for `wrong-type` at terraform.tfvars:2")
        .says("it would cause `validation-failed`");
    assert_eq!(
        project.read("terraform.tfvars"),
        "names = [\"n\"]\nzones = \"z\"\n"
    );
}

#[test]
#[ignore = "needs git"]
fn the_diff_applies() {
    let project = project();
    project.write("fixes.diff", &project.run("check --diff").exits(1).stdout);
    assert_eq!(project.read("terraform.tfvars"), WRONG);
    Run::of(
        project
            .real("git")
            .args(["apply", "--unidiff-zero", "fixes.diff"]),
    )
    .exits(0);
    assert_eq!(project.read("terraform.tfvars"), FIXED);
}

#[test]
fn the_diff_shows_no_secret() {
    let module = r#"variable "hosts" {
  type      = list(string)
  sensitive = true
}
variable "db" { type = object({ id = string, code = string, password = string }) }
variable "note" {}
locals {
  data = yamldecode(file("data.yaml"))
  code = sensitive(var.db.code)
}
output "name" { value = try(local.data.team.name, null) }
"#;
    let values = "note  = \"context\"\nhosts = \"hunter\"\ndb = {\n  id      = \"x\"\n  code    = \"7391\"\n  pasword = \"swordfish\"\n}\n";
    let data = "team: { nmae: search, owner: someone }\n";
    let project = Project::new(&[
        ("main.tf", module),
        ("terraform.tfvars", values),
        ("data.yaml", data),
    ]);
    let diff = project
        .run("check --diff --unsafe-fixes")
        .says("+  password = (sensitive)")
        .says("+  id       = \"x\"");
    diff.says("+++ b/data.yaml")
        .lacks("hunter")
        .lacks("7391")
        .lacks("swordfish")
        .lacks("context")
        .lacks("someone");
    assert_eq!(project.read("terraform.tfvars"), values);
}

#[test]
fn sarif_has_each_fix_with_columns_in_code_points() {
    let module = "variable \"a\" { type = object({ name = string, list = list(string) }) }\n";
    let values = "a = { name = \"👩\u{200d}💻\", list = \"x\" }\n";
    let project = Project::new(&[("main.tf", module), ("terraform.tfvars", values)]);
    let log = project.run("check --format sarif").exits(1).json();
    let change = &log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "terraform.tfvars");
    let mut line: Vec<char> = values.chars().collect();
    for replacement in change["replacements"].as_array().unwrap().iter().rev() {
        let column = |name: &str| replacement["deletedRegion"][name].as_u64().unwrap() as usize - 1;
        let text = replacement["insertedContent"]["text"].as_str().unwrap();
        line.splice(column("startColumn")..column("endColumn"), text.chars());
    }
    assert_eq!(String::from_iter(line), values.replace("\"x\"", "[\"x\"]"));
}

#[test]
fn each_sarif_result_is_in_a_real_file() {
    let project = Project::new(&[
        ("app/main.tf", "variable \"size\" { default = 1 }\n"),
        ("README", ""),
    ]);
    for flags in ["-var other=1", "-var-file=absent.tfvars", "-var size"] {
        let log = project
            .run(&format!("-chdir=app check --format sarif {flags}"))
            .exits(1)
            .json();
        let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "app/main.tf", "{flags}");
    }
}

#[test]
fn a_validation_offers_its_nearest_choice_unless_the_value_is_secret() {
    let module = r#"variable "tiers" {
  type = list(string)
  validation {
    condition     = alltrue([for tier in var.tiers : contains(["gold", "silver"], tier)])
    error_message = "No such tier."
  }
}
"#;
    let project = Project::new(&[
        ("main.tf", module),
        ("terraform.tfvars", "tiers = [\"Gold\"]\n"),
    ]);
    project.run("check --fix").exits(0);
    assert_eq!(project.read("terraform.tfvars"), "tiers = [\"gold\"]\n");
    project.write("terraform.tfvars", "tiers = [\"silvr\"]\n");
    project
        .run("check --fix")
        .exits(1)
        .says("write `\"silver\"`")
        .lacks("applied");
    project.write(
        "main.tf",
        &module.replace("  type", "  sensitive = true\n  type"),
    );
    project
        .run("check")
        .exits(1)
        .lacks("write `")
        .lacks("nearest");
}
