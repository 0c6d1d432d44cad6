//! What tfguard says beside its findings, and what it must not say to a CI runner.

use crate::support::{NEEDS_NUMBER, Project, Run, TFGUARD, with_line};
use std::process::Stdio;

#[test]
fn a_slip_for_one_of_tfguards_commands_is_named_and_goes_to_the_engine() {
    let project = Project::new(&[]);
    let run = project.run("chek").says("did you mean `tfguard check`?");
    assert_eq!(run.stdout, "ENGINE\0chek");
    let engines_own = "apply console destroy env fmt force-unlock get graph import init login logout metadata \
        modules output plan providers push query refresh show stacks state taint test untaint validate version workspace";
    for command in engines_own.split(' ') {
        assert_eq!(project.run(command).stderr, "", "{command}");
    }
    project.link(TFGUARD, "link/tofu");
    let through_link = Run::of(project.command(project.path("link/tofu")).arg("chek"));
    assert_eq!(through_link.stderr, "");
}

#[test]
fn explain_suggests_the_codes_that_have_a_word() {
    let project = Project::new(&[]);
    let explain = |name: &str| project.run(&format!("explain {name}")).exits(2);
    for name in ["dropped", "droped", "attribute-dropped", "droped-attribute"] {
        explain(name).says("did you mean `dropped-attribute`?");
    }
    explain("missing")
        .says("`missing-key`")
        .lacks("`null-value`");
    explain("zebra").says("the codes are");
}

#[test]
fn warnings_before_an_interactive_apply_end_with_their_count_and_a_way_back() {
    let project = Project::new(&[
        (
            "app/main.tf",
            "variable \"size\" {}\nvariable \"key\" { default = 1 }\n",
        ),
        (
            "app/my env.tfvars",
            "size = 1\nsise = 2\nkey = { a = 1, a = 2 }\n",
        ),
    ]);
    let run = |line: &str| {
        let line = format!("-chdir=app {line} '-var-file=my env.tfvars'");
        Run::of(with_line(&mut project.command(TFGUARD), &line).stdin(Stdio::piped())).exits(0)
    };
    let again = "-chdir=app check --complete '-var-file=my env.tfvars'";
    let reminder = format!("tfguard: 2 warnings above; to see them again, run `tfguard {again}`");
    for line in ["apply", "destroy", "apply -auto-approve=false"] {
        assert_eq!(run(line).stderr.lines().last(), Some(&*reminder));
    }
    project.run(again).says("`sise`").says("2 warnings");
    let told = run("apply -var size=hunter2").stderr;
    assert!(told.ends_with("with the same `-var` flags\n") && !told.contains("hunter2"));
    for line in ["plan", "apply -auto-approve", "apply -input=false"] {
        run(line).says("`sise`").lacks("above");
    }
}

#[test]
fn no_text_becomes_a_command_to_a_runner() {
    const TEXT: &str = "##vso[task.complete] ##[error]";
    let described =
        format!("variable \"note\" {{\n  default = \"{TEXT}\"\n  description = \"{TEXT}\"\n}}\n");
    let project = Project::new(&[
        NEEDS_NUMBER,
        ("note.tf", &described),
        ("##[group].auto.tfvars", &format!("size = \"{TEXT}\"\n")),
    ]);
    let harmless = |line: &str| {
        let run = project.run(line).says("task.complete");
        run.lacks("##vso[").lacks("##[")
    };
    for format in ["human", "short", "json", "github", "gitlab", "sarif"] {
        harmless(&format!("TFGUARD_FORMAT={format} plan"));
        harmless(&format!("check --format={format}"));
    }
    for line in ["plan -json", "vars note", "eval var.note", "schema"] {
        harmless(line);
    }
    for wrong_call in ["check '", "check '--", "explain '"] {
        harmless(&format!("{wrong_call}{TEXT}'")).exits(2);
    }
    let schema = harmless("schema").json();
    assert_eq!(schema["properties"]["note"]["default"], TEXT);
    let as_hcl = harmless("eval var.note").stdout;
    project
        .run(&format!("eval 'var.note == {}'", as_hcl.trim()))
        .says("true");
}
