//! Syntax errors that tfguard proves itself. Their wording is snapshotted with `malformed.cases`.

mod edits;
mod invisible;

use crate::support::{Project, Run, repository};

#[test]
fn a_namespaced_name_with_no_call_is_left_to_the_engine() {
    let output = "output \"o\" { value = upper(symbols::names::prefix) }\n";
    let run = Project::new(&[("main.tf", output)]).run("plan");
    assert!(run.reached_engine(), "{}", run.text());
}

#[test]
fn a_mistake_is_found_past_the_limit_on_operators() {
    let output = format!(
        "output \"o\" {{ value = ({}1, 2) }}\n",
        "true ? 1 : ".repeat(50_000)
    );
    Project::new(&[("main.tf", &output)])
        .run("plan")
        .exits(1)
        .says("parentheses hold one value");
}

/// Cargo chooses the package, and then looks whether it would overwrite a program, before it builds anything.
#[test]
#[ignore = "needs git"]
fn cargo_install_from_git_chooses_tfguard_over_the_fuzz_package() {
    let project = Project::new(&[("root/bin/tfguard", "")]);
    let git = |arguments: &[&str]| {
        let mut command = project.real("git");
        command
            .env("GIT_DIR", project.path("copy.git"))
            .env("GIT_WORK_TREE", repository(""));
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        Run::of(command.args(arguments)).exits(0);
    };
    git(&["init"]);
    git(&["add", "--all"]);
    git(&["commit", "--message=copy"]);
    let source = format!("file://{}", project.path("copy.git").display());
    let mut cargo = project.real(env!("CARGO"));
    cargo.env("CARGO_HOME", project.path("cargo"));
    Run::of(cargo.args(["install", "--root=root", "--git", &source]))
        .says("binary `tfguard` already exists");
}

#[test]
fn a_template_file_is_plain_text_after_a_lone_carriage_return() {
    let output = "output \"o\" { value = templatefile(\"t.tftpl\", {}) }\n";
    let run = Project::new(&[("main.tf", output), ("t.tftpl", "a\rb ${ (")]).run("plan");
    assert!(run.reached_engine(), "{}", run.text());
}
