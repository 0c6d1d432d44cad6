//! Stacks in `check`, `vars` and `eval`, and the wrapper under the real Terragrunt.

use crate::repositories::runs;
use crate::support::{NEEDS_NUMBER, Project, Run, TFGUARD};

const APP: &str = r#"terraform { source = "${dirname(find_in_parent_folders("root.hcl"))}/code" }
inputs = { size = values.size }
"#;

fn stack(size: &str) -> String {
    format!(
        "unit \"app\" {{\n source = \"../../units/app\"\n path = \"app\"\n values = {{ size = {size} }}\n}}\n"
    )
}

fn live() -> Project {
    Project::new(&[
        ("root.hcl", ""),
        ("code/main.tf", NEEDS_NUMBER.1),
        ("units/app/terragrunt.hcl", APP),
        ("live/dev/terragrunt.stack.hcl", &stack("1")),
        ("live/prod/terragrunt.stack.hcl", &stack("3")),
    ])
}

#[test]
fn a_named_file_checks_the_generated_units_that_depend_on_it() {
    let project = live();
    let [dev, prod] = ["dev", "prod"].map(|env| {
        format!(
            "code: live/{env}/.terragrunt-stack/app/terragrunt.hcl live/{env}/terragrunt.stack.hcl"
        )
    });
    for everything in ["", "units/app/terragrunt.hcl", "code/main.tf"] {
        assert_eq!(runs(&project, everything), [&*dev, &prod], "{everything}");
    }
    assert_eq!(runs(&project, "live/prod/terragrunt.stack.hcl"), [prod]);
    assert_eq!(runs(&project, "live/dev"), [dev]);
    project
        .run("check --fail-unchecked --strict")
        .exits(0)
        .says("2 Terragrunt units");
    assert!(!project.path("live/dev/.terragrunt-stack").exists());
}

#[test]
fn an_older_generation_on_disk_is_not_read() {
    let project = live();
    project.write(
        "live/dev/.terragrunt-stack/app/terragrunt.hcl",
        "inputs = {",
    );
    project.write(
        "live/dev/.terragrunt-stack/app/old.auto.tfvars",
        "size = \"old\"\n",
    );
    project.run("check --strict").exits(0);
}

#[test]
fn a_unit_that_no_stack_uses_is_not_blamed_for_its_values() {
    let project = live();
    let unused = format!("{APP}dependency \"db\" {{ config_path = \"../db\" }}\n");
    project.write("units/unused/terragrunt.hcl", &unused);
    project.run("check --strict").exits(0);
}

#[test]
fn an_autoinclude_outranks_the_unit() {
    let project = live();
    let patched = "unit \"app\" {\n source = \"../../units/app\"\n path = \"app\"\n autoinclude {\n  inputs = { size = unit.app.path }\n }\n}\n";
    project.write("live/dev/terragrunt.stack.hcl", patched);
    project
        .run("check --format short")
        .exits(1)
        .says("live/dev/terragrunt.stack.hcl:5:")
        .says("`var.size`");
}

#[test]
fn a_stack_that_generates_itself_is_listed_as_not_checked() {
    let endless = "stack \"again\" {\n source = \".\"\n path = \"again\"\n}\n";
    let project = Project::new(&[("terragrunt.stack.hcl", endless), NEEDS_NUMBER]);
    project
        .run("check --list")
        .says("it nests more than 16 stacks");
}

#[test]
fn vars_and_eval_work_in_the_folder_of_a_unit() {
    let project = live();
    project.write(
        "live/test/terragrunt.hcl",
        "terraform { source = \"../../code\" }\ninputs = { size = 7 }\n",
    );
    project
        .run("-chdir=live/test vars")
        .exits(0)
        .says("live/test/terragrunt.hcl:2");
    project
        .run("-chdir=live/test eval var.size+1")
        .exits(0)
        .says("8");
    project
        .run("-chdir=live/test eval var.size+1 -var=size=1")
        .exits(0)
        .says("2");
    project
        .run("eval var.size --target live/prod:app")
        .exits(0)
        .says("3");
    project
        .run("vars --target live/prod:db")
        .exits(2)
        .says("`app`");
}

#[test]
#[ignore = "needs terragrunt and tofu"]
fn under_terragrunt_the_wrapper_blames_the_users_files() {
    let project = live();
    let plan = |size_in_environment: Option<&str>| {
        let mut terragrunt = project.real("terragrunt");
        terragrunt.args([
            "run",
            "--all",
            "--non-interactive",
            "--working-dir",
            "live/prod",
            "--tf-path",
            TFGUARD,
            "plan",
        ]);
        terragrunt
            .env("PWD", project.path(""))
            .env("TFGUARD_ENGINE", "tofu");
        terragrunt.envs(size_in_environment.map(|size| ("TF_VAR_size", size)));
        Run::of(&mut terragrunt).exits(1)
    };
    plan(Some("few"))
        .says("<env TF_VAR_size>")
        .says("code/main.tf:1");
    project.write("live/prod/terragrunt.stack.hcl", &stack("\"many\""));
    plan(None)
        .says("live/prod/terragrunt.stack.hcl:4")
        .says("code/main.tf:1")
        .lacks("<env TF_VAR_size>");
}

#[test]
fn a_unit_can_read_a_stack_file() {
    let project = live();
    let read = "read_terragrunt_config(\"../prod/terragrunt.stack.hcl\").unit.app.values.size";
    project.write(
        "live/test/terragrunt.hcl",
        &APP.replace("values.size", read),
    );
    project
        .run("-chdir=live/test eval var.size")
        .exits(0)
        .says("3");
}

#[test]
fn a_stacks_values_replace_the_placeholder_file_of_a_units_source() {
    let unit = "inputs = jsondecode(read_tfvars_file(\"terragrunt.values.hcl\"))\n";
    let stack = |size| {
        format!(
            "unit \"a\" {{\n source = \"./units/app\"\n path = \"a\"\n values = {{ size = {size} }}\n}}\n"
        )
    };
    let project = Project::new(&[
        ("units/app/main.tf", "variable \"size\" { type = number }\n"),
        (
            "units/app/terragrunt.values.hcl",
            "size = \"placeholder\"\n",
        ),
        ("units/app/terragrunt.hcl", unit),
        ("terragrunt.stack.hcl", &stack("3")),
    ]);
    project.run("check").exits(0);
    project.write("terragrunt.stack.hcl", &stack("\"big\""));
    project
        .run("check")
        .exits(1)
        .says("terragrunt.stack.hcl:4:");
}
