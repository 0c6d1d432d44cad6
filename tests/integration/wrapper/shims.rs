//! tfguard's link and a version manager's shim on one `PATH`: with scripts that act as shims, and with mise.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD, stand_in, with_line};
use std::process::Command;

/// Valid, with one warning, by which the checks can be counted.
const ODD: (&str, &str) = ("terraform.tfvars", "size = 1\nsise = 2\n");

fn checks(run: &Run) -> usize {
    run.text().matches("warning[undeclared-variable]").count()
}

/// Runs `tofu` with these folders of the project as `PATH`. A loop ends as a failure.
fn tofu(project: &Project, folders: &[&str], line: &str) -> Command {
    let folders = folders.iter().map(|folder| project.path(folder));
    let path = std::env::join_paths(folders.chain(["/usr/bin".into(), "/bin".into()])).unwrap();
    let mut command = project.command("timeout");
    command.env("PATH", path).args(["60", "tofu"]);
    with_line(&mut command, line);
    command
}

/// A shim that falls back on tfguard's link. It gives up after a few rounds, in case tfguard does not.
fn with_shim(start: &str) -> Project {
    let project = Project::new(&[NEEDS_NUMBER, ODD]);
    project.link(TFGUARD, "guarded/tofu");
    project.link(stand_in("tofu"), "real/tofu");
    let link = project.path("guarded/tofu");
    let body = format!(
        "echo >>rounds; [ $(wc -l <rounds) -lt 9 ] || exit 99\n{start} '{}' \"$@\"; exit",
        link.display()
    );
    project.script("shims/tofu", &body);
    project
}

#[test]
fn a_shim_that_leads_back_is_passed_over_and_the_run_is_checked_once() {
    for start in ["exec", "TF_VAR_other=1 exec", "command"] {
        for folders in [["guarded", "shims", "real"], ["shims", "guarded", "real"]] {
            let run = Run::of(&mut tofu(&with_shim(start), &folders, "plan")).exits(0);
            assert!(run.reached_engine() && checks(&run) == 1, "{}", run.text());
        }
    }
    let project = with_shim("exec");
    let by_path = "TFGUARD_ENGINE=shims/tofu version";
    assert!(Run::of(&mut tofu(&project, &["guarded", "real"], by_path)).reached_engine());
    Run::of(&mut tofu(&project, &["guarded", "shims"], "plan"))
        .exits(127)
        .says("shims/tofu` only leads back to tfguard");
}

#[test]
fn the_engine_behind_a_shim_gets_no_variable_of_tfguards() {
    let project = with_shim("exec");
    project.script("prints/tofu", "env");
    Run::of(&mut tofu(&project, &["guarded", "shims", "prints"], "plan"))
        .says("HOME=")
        .lacks("TFGUARD");
}

#[test]
fn a_shim_may_set_any_value_that_no_file_or_flag_sets() {
    let rule = "variable \"size\" {\n  type = number\n  default = 0\n  validation {\n    condition = var.size > 0\n    error_message = \"Too small.\"\n  }\n}\nvariable \"name\" {}\n";
    let project = Project::new(&[("main.tf", rule)]);
    project.link(stand_in("tofu"), "shims/tofu");
    project.install(stand_in("tofu"), "tools/mise");
    project.link(project.path("tools/mise"), "linked/tofu");
    project.script("script/tofu", "exec tools/mise \"$@\"");
    project.run("plan").exits(1);
    for folder in ["shims", "linked", "script"] {
        let run = |line: &str| project.run(&format!("TFGUARD_ENGINE={folder}/tofu {line}"));
        assert!(run("plan").lacks("size").reached_engine());
        assert!(run("TF_VAR_size=large plan").reached_engine());
        run("plan -var size=0").exits(1).says("Too small.");
    }
    project.write(BAD_SIZE.0, BAD_SIZE.1);
    project.run("TFGUARD_ENGINE=shims/tofu plan").exits(1);
}

/// A project in which mise has OpenTofu installed and has made its shim, but has not been told to use it.
fn with_mise(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    let real = |program: &str| {
        let found = Run::of(project.real("which").arg(program)).exits(0);
        std::fs::canonicalize(found.stdout.trim()).unwrap()
    };
    project.link(TFGUARD, "guarded/tofu");
    project.link(real("tofu"), "real/tofu");
    project.link(real("mise"), "tools/mise");
    project.link(real("terragrunt"), "tools/terragrunt");
    project.link(real("tofu"), "mise/installs/opentofu/1.11.5/tofu");
    let mut reshim = project.command(project.path("tools/mise"));
    Run::of(for_mise(&project, reshim.arg("reshim"))).exits(0);
    assert!(project.path("mise/shims/tofu").is_symlink());
    project
}

fn for_mise<'c>(project: &Project, command: &'c mut Command) -> &'c mut Command {
    command
        .env("MISE_DATA_DIR", project.path("mise"))
        .env("MISE_TRUSTED_CONFIG_PATHS", project.path(""))
        .env("MISE_OFFLINE", "1")
}

const WITH_MISE: [&str; 4] = ["guarded", "mise/shims", "real", "tools"];
const CHOSEN: &str = "[tools]\nopentofu = \"1.11.5\"\n";

#[test]
#[ignore = "needs mise, tofu and terragrunt"]
fn mise_reaches_the_engine_and_a_nested_run_is_guarded() {
    let nested = "variable \"size\" {}\nresource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" {\n    command = \"cd inner && tofu apply -auto-approve -no-color\"\n  }\n}\n";
    for settings in ["", CHOSEN] {
        let project = with_mise(&[
            ("mise.toml", settings),
            ("main.tf", nested),
            ODD,
            ("inner/main.tf", NEEDS_NUMBER.1),
            ("inner/terraform.tfvars", BAD_SIZE.1),
        ]);
        let mut apply = tofu(&project, &WITH_MISE, "apply -auto-approve -no-color");
        let run = Run::of(for_mise(&project, &mut apply)).exits(1);
        let run = run.says("(local-exec): error[wrong-type]");
        assert_eq!(checks(&run), 1, "{}", run.text());
    }
}

#[test]
#[ignore = "needs mise, tofu and terragrunt"]
fn values_from_mise_are_not_missed() {
    let output = "variable \"size\" {}\noutput \"size\" { value = \"is ${var.size}\" }\n";
    let settings = format!("{CHOSEN}[env]\nTF_VAR_size = \"7\"\n");
    let project = with_mise(&[("mise.toml", &settings), ("main.tf", output)]);
    let mut plan = tofu(&project, &WITH_MISE, "plan -input=false -no-color");
    Run::of(for_mise(&project, &mut plan)).exits(0).says("is 7");
}

#[test]
#[ignore = "needs mise, tofu and terragrunt"]
fn terragrunt_is_guarded_beside_mise() {
    let project = with_mise(&[("terragrunt.hcl", ""), NEEDS_NUMBER, ODD]);
    let plan = || {
        let folders = WITH_MISE.map(|folder| project.path(folder).display().to_string());
        let mut command = project.command("/usr/bin/timeout");
        command.env("PATH", format!("{}:/usr/bin:/bin", folders.join(":")));
        Run::of(for_mise(
            &project,
            command.args(["60", "terragrunt", "plan", "--no-color"]),
        ))
    };
    assert_eq!(checks(&plan().exits(0)), 1);
    project.write(BAD_SIZE.0, BAD_SIZE.1);
    plan().exits(1).says("error[wrong-type]");
}
