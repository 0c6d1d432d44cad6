//! The scripts of `tfguard shell`, in the real shells, and Terragrunt through a link.

use crate::support::{NEEDS_NUMBER, Project, Run, TFGUARD};

fn assert_guards(shell: &str, flags: &[&str], set_up: &str, exit: &str) {
    let project = Project::new(&[NEEDS_NUMBER]);
    let run = |line: &str| {
        Run::of(
            project
                .real(shell)
                .args(flags)
                .arg(format!("{set_up}\n{line}\n{exit}")),
        )
    };
    for (engine, product) in [("tofu", "OpenTofu"), ("terraform", "Terraform")] {
        run(&format!("{engine} plan -var size=large"))
            .exits(1)
            .says(&format!("`{engine} plan` was not run"));
        run(&format!("{engine} plan -no-color -var size=1"))
            .exits(0)
            .says("No changes")
            .says(product);
        run(&format!("echo 1 | {engine} plan -no-color"))
            .exits(0)
            .says("No changes");
        run(&format!("{engine} --version"))
            .exits(0)
            .says(&format!("{product} v"));
        run(&format!("{engine} --help")).says(&format!("Usage: {engine}"));
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn bash() {
    assert_guards("bash", &["-c"], "eval \"$(tfguard shell bash)\"", "");
}

#[test]
#[ignore = "needs zsh, tofu and terraform"]
fn zsh() {
    assert_guards("zsh", &["-fc"], "eval \"$(tfguard shell zsh)\"", "");
    let completed =
        "autoload -U compinit; compinit -Du; eval \"$(tfguard shell zsh)\"; echo $_comps[tfguard]";
    Run::of(Project::new(&[]).real("zsh").args(["-fc", completed]))
        .exits(0)
        .says("_tfguard");
}

#[test]
#[ignore = "needs fish, tofu and terraform"]
fn fish() {
    assert_guards("fish", &["-Nc"], "tfguard shell fish | source", "");
    Run::of(Project::new(&[]).real("fish").args([
        "-Nc",
        "tfguard shell fish | source; complete -C 'tfguard che'",
    ]))
    .says("check");
}

#[test]
#[ignore = "needs pwsh, tofu and terraform"]
fn powershell() {
    assert_guards(
        "pwsh",
        &["-NoProfile", "-Command"],
        "tfguard shell powershell | Out-String | Invoke-Expression",
        "exit $LASTEXITCODE",
    );
}

#[test]
#[ignore = "needs tofu"]
fn the_engines_tab_completion_still_works() {
    let project = Project::new(&[(
        ".bashrc",
        "complete -C tofu tofu\neval \"$(tfguard shell bash)\"\nPS1='ready> '\n",
    )]);
    let mut command = project.real("bash");
    command
        .env("TERM", "xterm")
        .stdin(std::process::Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(60_000)).unwrap();
    terminal.exp_string("ready> ").unwrap();
    terminal.send_line("tofu versi\t").unwrap();
    terminal.exp_string("OpenTofu v").unwrap();
    terminal.send_line("exit").unwrap();
}

#[test]
fn a_bare_alias_works() {
    let script =
        format!("shopt -s expand_aliases\nalias tofu={TFGUARD}\ntofu plan -var size=large");
    Run::of(
        Project::new(&[NEEDS_NUMBER])
            .command("bash")
            .args(["-c", &script]),
    )
    .exits(1)
    .says("`tofu plan` was not run");
}

#[test]
#[ignore = "needs terragrunt and tofu"]
fn terragrunt_plans_through_a_link() {
    let project = Project::new(&[NEEDS_NUMBER]);
    project.link(TFGUARD, "bin/tofu");
    let plan = |size: &str| {
        project.write(
            "terragrunt.hcl",
            &format!("inputs = {{ size = {size}, unrelated = true }}\n"),
        );
        Run::of(
            project
                .real("terragrunt")
                .env("TG_TF_PATH", project.path("bin/tofu"))
                .args(["plan", "--no-color"]),
        )
    };
    plan("1").exits(0).says("No changes").lacks("warning[");
    plan("\"large\"").exits(1).says("terragrunt.hcl:1:19");
}
