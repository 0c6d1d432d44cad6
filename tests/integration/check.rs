//! `tfguard check` in a repository.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD};

const STAGE: &str = "variable \"stage\" { default = \"unset\" }\noutput \"o\" { value = { dev = 1, prod = 3 }[var.stage] }\n";

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write(".git/HEAD", "");
    project
}

#[test]
fn the_tree_is_checked_with_each_variable_file_and_obeys_gitignore() {
    let project = repository(&[
        ("app/main.tf", NEEDS_NUMBER.1),
        ("app/envs/dev.tfvars", "size = 1\n"),
        ("app/envs/prod.tfvars", BAD_SIZE.1),
        ("app/env/test/terraform.tfvars", "size = []\n"),
        ("build/main.tf", "broken {"),
        ("app/.terraform/modules/x/main.tf", "broken {"),
        (".gitignore", "build/\n"),
    ]);
    let run = project.run("check --format short").exits(1);
    let places: Vec<&str> = run
        .stdout
        .lines()
        .map(|line| line.split(": ").next().unwrap())
        .collect();
    assert_eq!(
        places,
        [
            "app/env/test/terraform.tfvars:1:8",
            "app/envs/prod.tfvars:1:8",
            "tfguard"
        ]
    );
    run.says("checked 1 module and 3 variable files: 2 errors");
    project
        .run("check app/envs/dev.tfvars")
        .exits(0)
        .says("1 module and 1 variable file");
    project
        .run("-chdir=app check envs/prod.tfvars")
        .exits(1)
        .says("app/envs/prod.tfvars:1:8");
}

#[test]
fn a_changed_module_checks_the_roots_that_call_it_and_nothing_else() {
    let project = repository(&[
        ("modules/disk/main.tf", NEEDS_NUMBER.1),
        (
            "modules/vm/main.tf",
            "variable \"v\" {}\nmodule \"disk\" {\n source = \"../disk\"\n size = var.v\n}\n",
        ),
        (
            "live/main.tf",
            "module \"vm\" {\n source = \"../modules/vm\"\n v = \"large\"\n}\n",
        ),
        ("other/main.tf", NEEDS_NUMBER.1),
        ("other/terraform.tfvars", BAD_SIZE.1),
    ]);
    project
        .run("check modules/disk/main.tf")
        .exits(1)
        .says("live/main.tf:3:6")
        .lacks("other/")
        .says("2 modules");
    Run::of(
        project
            .command(TFGUARD)
            .current_dir(project.path("modules/disk"))
            .args(["check", "main.tf"]),
    )
    .says("../../live/main.tf:3:6");
}

#[test]
fn a_file_of_no_module_is_only_parsed_and_never_quoted() {
    let project = repository(&[
        ("app/main.tf", NEEDS_NUMBER.1),
        ("app/backend.tfvars", "bucket = \"b\"\n"),
        ("loose/a.tfvars", BAD_SIZE.1),
    ]);
    project.run("check --strict").exits(0);
    project.write("loose/a.tfvars", "key = \"pine-harbour\n");
    project
        .run("check")
        .exits(1)
        .says("loose/a.tfvars:1:7")
        .lacks("pine-harbour");
}

#[test]
fn a_finding_in_an_automatic_file_is_given_once() {
    let module = format!("{}variable \"zone\" {{}}\n", NEEDS_NUMBER.1);
    let project = repository(&[
        ("main.tf", &module),
        BAD_SIZE,
        ("a.tfvars", "zone = 1\n"),
        ("b.tfvars", "zone = 2\n"),
    ]);
    project.run("check").exits(1).says(": 1 error\n");
}

#[test]
fn partial_inputs_make_defaults_and_placeholders_only_warnings() {
    let project = repository(&[("main.tf", STAGE)]);
    project.run("check").exits(0).says("warning[missing-key]");
    project.run("check --strict").exits(1);
    project.run("check --complete").exits(1);
    project.write("terraform.tfvars", "stage = \"CHANGE-ME\"\n");
    project.run("check").exits(1);
    project.write("prod.tfvars", "stage = \"prod\"\n");
    project.run("check --strict").exits(0);
    project.write("dev.tfvars", "");
    project.run("check").exits(0).says("warning[missing-key]");
    project.write("test.tfvars", "stage = \"test\"\n");
    project.run("check").exits(1).says("test.tfvars:1:9");
}

#[test]
fn the_defaults_of_a_called_module_are_judged_by_its_callers() {
    let project = repository(&[
        ("child/main.tf", STAGE),
        (
            "main.tf",
            "module \"c\" {\n source = \"./child\"\n stage = \"dev\"\n}\n",
        ),
    ]);
    project.run("check --strict").exits(0);
}

#[test]
fn partial_inputs_take_nothing_from_the_machine_or_from_being_the_root() {
    let module = r#"
variable "size" { type = number }
variable "key" {
  sensitive = true
  default   = "k"
}
output "key" { value = var.key }
output "rest" { value = [regex("prod", terraform.workspace), file("absent"), regex("nowhere", path.cwd), regex("up", path.root)] }
"#;
    let project = repository(&[("main.tf", module)]);
    project
        .run("TF_VAR_size=large TF_CLI_ARGS=-var=nope=1 check --strict")
        .exits(0);
    project
        .run("check --complete")
        .exits(1)
        .says("missing-value")
        .says("sensitive-output");
    project
        .run("TF_VAR_size=large check --complete")
        .says("<env TF_VAR_size>");
}

#[test]
fn variable_flags_make_the_inputs_complete() {
    let project = repository(&[
        ("app/main.tf", NEEDS_NUMBER.1),
        ("app/prod.tfvars", BAD_SIZE.1),
    ]);
    project.run("check app -var size=1").exits(0);
    for line in [
        "check app -var-file app/prod.tfvars",
        "check app --var-file=prod.tfvars",
        "-chdir=app check -var-file=prod.tfvars",
    ] {
        project.run(line).exits(1).says("app/prod.tfvars:1:8");
    }
}

#[test]
fn a_target_is_complete_apart_from_what_comes_from_elsewhere() {
    let module = format!("{}variable \"token\" {{}}\n", NEEDS_NUMBER.1);
    let project = repository(&[("app/main.tf", &module), ("envs/prod.tfvars", "size = 1\n")]);
    let target = "version = 1\n[[target]]\nmodule = \"app\"\nvar_files = [\"envs/prod.tfvars\"]\n";
    project.write(".tfguard.toml", target);
    project
        .run("check envs/prod.tfvars")
        .exits(1)
        .says("`var.token` is required");
    project.write(
        ".tfguard.toml",
        &format!("{target}elsewhere = [\"token\"]\n"),
    );
    project.run("check --strict").exits(0);
}

#[test]
fn finding_nothing_is_said_plainly_and_a_wrong_path_is_a_wrong_call() {
    let project = repository(&[("README.md", "")]);
    project.run("check").exits(0).says("found no module");
    project
        .run("check absent")
        .exits(2)
        .says("`absent` does not exist");
}

#[test]
fn chdir_after_a_command_is_told_where_it_goes() {
    Project::new(&[("app/main.tf", "")])
        .run("vars -chdir=app")
        .exits(2)
        .says("`-chdir=DIR` goes before the command");
}
