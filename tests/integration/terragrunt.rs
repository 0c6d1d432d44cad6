//! Which Terragrunt units `check` picks and leaves out, and its inputs beside those of the real Terragrunt.
//!
//! Verdicts are in `tests/conformance/cases`, in `repositories.cases` and `terragrunt.cases`.

mod stacks;

use crate::repositories::runs;
use crate::support::{NEEDS_NUMBER, Project, Run};

const UNIT: &str =
    "include { path = find_in_parent_folders() }\nterraform { source = \"../../../code\" }\n";

fn live() -> Project {
    Project::new(&[
        ("code/main.tf", NEEDS_NUMBER.1),
        (
            "live/terragrunt.hcl",
            "inputs = yamldecode(file(find_in_parent_folders(\"env.yaml\")))\n",
        ),
        ("live/dev/env.yaml", "size: 1\n"),
        ("live/dev/app/terragrunt.hcl", UNIT),
        ("live/prod/env.yaml", "size: 3\n"),
        ("live/prod/app/terragrunt.hcl", UNIT),
    ])
}

#[test]
fn a_named_file_checks_the_units_that_read_it() {
    let project = live();
    let dev = "code: live/dev/app/terragrunt.hcl";
    let prod = "code: live/prod/app/terragrunt.hcl";
    for everything in ["", "live/terragrunt.hcl", "code/main.tf"] {
        assert_eq!(runs(&project, everything), [dev, prod], "{everything}");
    }
    assert_eq!(runs(&project, "live/prod/env.yaml"), [prod]);
    assert_eq!(runs(&project, "live/dev"), [dev]);
    project
        .run("check --fail-unchecked")
        .exits(0)
        .says("2 Terragrunt units: no problems\n");
}

#[test]
fn nothing_is_run_and_what_would_need_it_is_said_to_be_unchecked() {
    let project = live();
    project.write(
        "live/terragrunt.hcl",
        "inputs = jsondecode(run_cmd(\"touch\", \"${get_terragrunt_dir()}/ran\"))\n",
    );
    project.write(
        "live/remote/terragrunt.hcl",
        "terraform { source = \"tfr:///acme/net/none?version=1.0.0\" }\n",
    );
    project.write(
        "live/all/terragrunt.stack.hcl",
        "unit \"app\" {\n source = get_env(\"SOURCE\")\n path = \"app\"\n}\n",
    );
    project
        .run("check --list")
        .says("live/all/terragrunt.stack.hcl: its unit `app` has a `source` or a `path` that cannot be known")
        .says("live/dev/app/terragrunt.hcl: some of its inputs cannot be named offline")
        .says("live/remote/terragrunt.hcl: its `source` is ")
        .says("has not been fetched; run `tfguard fetch`");
    project
        .run("check --strict")
        .exits(0)
        .says("2 Terragrunt units checked only in part, and 2 Terragrunt units not checked");
    assert!(!project.path("live/dev/app/ran").exists());
}

#[test]
fn a_module_that_no_unit_runs_may_use_what_all_units_generate() {
    let project = live();
    let generate = "generate \"v\" {\n path = \"v.tf\"\n if_exists = \"overwrite\"\n contents = \"variable \\\"region\\\" {}\"\n}\n";
    project.write("live/terragrunt.hcl", generate);
    project.write(
        "retired/main.tf",
        "output \"o\" { value = [var.region, var.zone] }\n",
    );
    project
        .run("check")
        .exits(1)
        .says("`var.zone` is not declared")
        .says(": 1 error\n");
}

#[test]
fn a_file_that_opaque_text_replaces_is_said_to_be_unchecked() {
    let unit = "generate \"g\" {\n path = \"main.tf\"\n if_exists = \"overwrite\"\n contents = get_env(\"CODE\")\n}\n";
    let project = Project::new(&[NEEDS_NUMBER, ("terragrunt.hcl", unit)]);
    project
        .run("check --list")
        .says("it generates `main.tf` from text");
}

#[test]
fn a_secret_in_generated_text_stays_hidden() {
    let unit = r#"generate "values" {
  path      = "a.auto.tfvars"
  if_exists = "overwrite"
  contents  = "pin = \"pine-harbour\"\nsize = []"
}
"#;
    let module = format!(
        "{}variable \"pin\" {{ sensitive = true }}\n",
        NEEDS_NUMBER.1
    );
    let project = Project::new(&[("main.tf", &module), ("terragrunt.hcl", unit)]);
    project
        .run("check")
        .exits(1)
        .says("terragrunt.hcl:4:3")
        .lacks("pine-harbour");
}

/// Each is evaluated in the unit, in an included file and in a file that is read.
const PATH_FUNCTIONS: &str = r#"[
  get_terragrunt_dir(), get_original_terragrunt_dir(), get_parent_terragrunt_dir(),
  path_relative_to_include(), path_relative_from_include(),
  get_repo_root(), get_path_from_repo_root(), get_path_to_repo_root(),
  find_in_parent_folders("marker"), find_in_parent_folders("absent", "fallback"),
  read_terragrunt_config("absent.hcl", { a = 1 }), file("marker"),
  get_terraform_commands_that_need_vars(), get_terraform_commands_that_need_locking(),
  get_terraform_commands_that_need_input(), get_terraform_commands_that_need_parallelism(),
]"#;

#[test]
#[ignore = "needs terragrunt, tofu and git"]
fn inputs_are_those_that_terragrunt_renders() {
    let root = format!(
        "locals {{ env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\")) }}\n\
         inputs = {{\n in_include = {PATH_FUNCTIONS}\n in_read = local.env.locals.paths\n\
         merged = {{ list = [1], map = {{ a = 1, b = [1] }}, text = \"a\", gone = [1], kind = {{ a = 1 }} }}\n}}\n"
    );
    let unit = format!(
        "include \"root\" {{\n path = find_in_parent_folders(\"root.hcl\")\n merge_strategy = \"deep\"\n}}\n\
         inputs = {{\n in_unit = {PATH_FUNCTIONS}\n from_values = values.n\n\
         merged = {{ list = [2], map = {{ b = [2], c = 3 }}, text = \"\", gone = null, kind = \"text\" }}\n}}\n"
    );
    let project = Project::new(&[
        ("marker", "top"),
        ("live/marker", "live"),
        ("live/root.hcl", &root),
        ("live/prod/marker", "prod"),
        (
            "live/prod/env.hcl",
            &format!("locals {{\n paths = {PATH_FUNCTIONS}\n}}\n"),
        ),
        ("live/prod/app/marker", "app"),
        ("live/prod/app/terragrunt.hcl", &unit),
        ("live/prod/app/terragrunt.values.hcl", "n = 4\n"),
        ("live/prod/app/main.tf", ""),
    ]);
    Run::of(project.real("git").args(["init", "-q"])).exits(0);
    let mut terragrunt = project.real("terragrunt");
    terragrunt.current_dir(project.path("live/prod/app"));
    let rendered = Run::of(terragrunt.args(["render", "--json"]))
        .exits(0)
        .json();

    // Each rule holds only for Terragrunt's own value. A last one always fails, which shows that none is opaque.
    let mut module = String::new();
    let inputs = rendered["inputs"].as_object().unwrap();
    for (name, value) in inputs {
        let expected = serde_json::Value::from(value.to_string());
        module += &format!(
            "variable \"{name}\" {{\n type = any\n\
             validation {{\n condition = jsonencode(var.{name}) == {expected}\n error_message = \"Differs.\"\n}}\n\
             validation {{\n condition = jsonencode(var.{name}) != {expected}\n error_message = \"Agrees.\"\n}}\n}}\n"
        );
    }
    project.write("live/prod/app/main.tf", &module);
    let report = project.run("check --format short").lacks("Differs").text();
    assert_eq!(inputs.len(), 5);
    assert_eq!(report.matches("Agrees").count(), inputs.len(), "{report}");
}

#[test]
fn the_skip_of_a_root_file_is_not_inherited_and_an_exclude_block_is() {
    let project = live();
    let root = project.read("live/terragrunt.hcl");
    project.write("live/terragrunt.hcl", &format!("{root}skip = true\n"));
    project.write(
        "live/dev/app/terragrunt.hcl",
        &format!("{UNIT}skip = true\n"),
    );
    assert_eq!(runs(&project, ""), ["code: live/prod/app/terragrunt.hcl"]);
    let exclude = "exclude {\n  if = true\n  actions = [\"all\"]\n}\n";
    project.write("live/terragrunt.hcl", &format!("{root}{exclude}"));
    project
        .run("check --list")
        .says("live/prod/app/terragrunt.hcl: Terragrunt is told not to plan it");
}

#[test]
fn a_unit_that_another_includes_is_still_checked() {
    let project = Project::new(&[
        ("code/main.tf", NEEDS_NUMBER.1),
        (
            "prod/terragrunt.hcl",
            "terraform { source = \"../code\" }\ninputs = { size = \"three\" }\n",
        ),
        (
            "standby/terragrunt.hcl",
            "include { path = \"../prod/terragrunt.hcl\" }\ninputs = { size = 1 }\n",
        ),
    ]);
    project
        .run("check --format short")
        .exits(1)
        .says("prod/terragrunt.hcl:2:");

    project.write(
        "prod/terragrunt.hcl",
        "include { path = \"../standby/terragrunt.hcl\" }\n",
    );
    project
        .run("check")
        .exits(1)
        .says("this file is included, so it cannot include another");
}

#[test]
fn text_that_only_newer_versions_escape_is_a_warning() {
    let project = Project::new(&[
        ("main.tf", "variable \"policy\" { type = any }\n"),
        ("policy.json", r#"{"Resource": "home/${aws:username}"}"#),
        (
            "terragrunt.hcl",
            "inputs = { policy = file(\"policy.json\") }\n",
        ),
    ]);
    project
        .run("check")
        .exits(0)
        .says("Terragrunt escapes it from 1.1.4 on");
}

#[test]
fn a_change_to_a_module_checks_the_units_that_read_its_outputs() {
    let project = Project::new(&[
        ("net/main.tf", "output \"vpc_ids\" { value = 1 }\n"),
        ("net/terragrunt.hcl", ""),
        ("app/main.tf", NEEDS_NUMBER.1),
        (
            "app/terragrunt.hcl",
            "dependency \"net\" { config_path = \"../net\" }\ninputs = { size = dependency.net.outputs.vpc_id }\n",
        ),
    ]);
    project
        .run("check net/main.tf")
        .exits(0)
        .says("`dependency.net` has no output `vpc_id`");
}

#[test]
fn neither_a_root_file_beside_shared_code_nor_a_scaffold_is_a_unit() {
    let project = live();
    project.write("live/shared.tf", "variable \"region\" {}\n");
    project.write(
        "live/terragrunt.hcl",
        "generate \"v\" {\n path = \"v.tf\"\n if_exists = \"overwrite\"\n contents = file(\"shared.tf\")\n}\n",
    );
    project.write(
        "code/.boilerplate/terragrunt.hcl",
        "inputs = { {{ .Name }} }\n",
    );
    project
        .run("check --strict . code/.boilerplate")
        .exits(0)
        .says("2 Terragrunt units");
}

#[test]
fn a_missing_key_shows_no_value_and_no_other_key() {
    let unit = r#"
locals {
  seed  = "CANARY-1"
  users = { CANARY2 = 1 }
}
inputs = {
  a = "CANARY-3-${local.sead}"
  b = local.users[local.seed]
  c = local.users["carol"]
}
"#;
    let project = Project::new(&[("main.tf", ""), ("terragrunt.hcl", unit)]);
    project
        .run("check")
        .exits(1)
        .says("did you mean `seed`?")
        .says("`local.users` has no `carol`")
        .lacks("CANARY");
}

#[test]
fn a_dependency_that_may_be_there_later_is_no_error() {
    let depends_on = |path: &str| format!("dependency \"d\" {{ config_path = \"{path}\" }}\n");
    let for_a_stack = depends_on("../net") + "inputs = { size = try(values.size, 1) }\n";
    let project = Project::new(&[
        (".gitignore", "generated/\n"),
        ("a/main.tf", ""),
        ("a/terragrunt.hcl", &depends_on("../generated/net")),
        ("b/main.tf", NEEDS_NUMBER.1),
        ("b/terragrunt.hcl", &for_a_stack),
    ]);
    project
        .run("check")
        .exits(0)
        .says("a stack may generate it in another folder")
        .says("1 warning");
}

#[test]
fn a_unit_file_that_is_written_for_its_readers_is_checked_with_them() {
    let shared = "terraform { source = \"../a\" }\ninputs = { size = { a = 1 }[basename(get_original_terragrunt_dir())] }\n";
    let project = Project::new(&[
        ("shared/terragrunt.hcl", shared),
        ("a/main.tf", NEEDS_NUMBER.1),
        (
            "a/terragrunt.hcl",
            "inputs = read_terragrunt_config(\"../shared\").inputs\n",
        ),
    ]);
    project
        .run("check --strict")
        .exits(0)
        .says("1 Terragrunt unit");
}

#[test]
fn a_unit_file_without_code_that_nothing_uses_is_not_dropped() {
    let project = Project::new(&[("a/terragrunt.hcl", "inputs = { size = 1 }\n")]);
    project
        .run("check --list")
        .says("it has no `source` and no code");
    project.write("a/terragrunt.hcl", "terrafrom { source = \"../m\" }\n");
    project
        .run("check")
        .exits(1)
        .says("did you mean `terraform`?");
}

#[test]
fn an_absent_data_file_and_a_misspelt_function_are_warnings() {
    let unit =
        "inputs = { size = file(\"size.txt\"), name = get_evn(\"A\"), other = get_later() }\n";
    let project = Project::new(&[("main.tf", NEEDS_NUMBER.1), ("terragrunt.hcl", unit)]);
    project
        .run("check")
        .exits(0)
        .says("must read `size.txt`")
        .says("did you mean `get_env`?")
        .lacks("no function `get_later`");
}

#[test]
fn an_output_of_any_type_reaches_a_string_variable_as_json() {
    let project = Project::new(&[
        (
            "net/main.tf",
            "variable \"ids\" { type = list(string) }\noutput \"ids\" { value = var.ids }\n",
        ),
        ("net/terragrunt.hcl", "inputs = { ids = [] }\n"),
        (
            "app/main.tf",
            "variable \"ids\" { type = string }\noutput \"ids\" { value = jsondecode(var.ids) }\n",
        ),
        (
            "app/terragrunt.hcl",
            "dependency \"net\" { config_path = \"../net\" }\ninputs = { ids = dependency.net.outputs.ids }\n",
        ),
    ]);
    project.run("check --strict").exits(0);
}

#[test]
fn a_misspelt_input_of_a_file_that_is_read_is_blamed_and_fixed_there() {
    let project = Project::new(&[
        ("env.hcl", "inputs = { szie = 1 }\n"),
        ("app/main.tf", NEEDS_NUMBER.1),
        (
            "app/terragrunt.hcl",
            "locals { env = read_terragrunt_config(\"../env.hcl\") }\ninputs = { size = local.env.inputs.size }\n",
        ),
    ]);
    project.run("check").exits(1).says("--> env.hcl:1:1");
    project.run("check --fix --unsafe-fixes").exits(0);
    assert_eq!(project.read("env.hcl"), "inputs = { size = 1 }\n");
}

#[test]
fn code_that_a_unit_may_copy_is_no_module_of_its_own() {
    let unit = r#"terraform { source = "../net" }
generate "net" {
  path      = "net.tf"
  if_exists = "overwrite"
  contents  = get_env("STAGE", "") == "dev" ? file("../net/dev/net.tf") : file("../net/net.tf")
}
"#;
    let project = Project::new(&[
        ("live/terragrunt.hcl", unit),
        (
            "net/variables.tf",
            "variable \"name\" { default = \"a\" }\n",
        ),
        ("net/net.tf", "output \"o\" { value = var.name }\n"),
        (
            "net/dev/net.tf",
            "variable \"n\" { default = 1 }\noutput \"o\" { value = var.name }\n",
        ),
    ]);
    project.run("check").exits(0);
    project.write("live/terragrunt.hcl", "terraform { source = \"../net\" }\n");
    project
        .run("check")
        .exits(1)
        .says("`var.name` is not declared");
}
