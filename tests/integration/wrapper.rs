//! Finding the engine, becoming it, and the wrapper's modes.

mod shims;
mod words;

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD, stand_in};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

const VALID: [(&str, &str); 2] = [NEEDS_NUMBER, ("terraform.tfvars", "size = 1\n")];

#[test]
fn arguments_that_are_not_utf8_reach_the_engine() {
    let project = Project::new(&VALID);
    let output = project
        .command(TFGUARD)
        .arg("plan")
        .arg(OsStr::from_bytes(b"-out=caf\xe9"))
        .output()
        .unwrap();
    assert_eq!(
        (output.stdout.as_slice(), output.stderr.len()),
        (&b"ENGINE\0plan\0-out=caf\xe9"[..], 0)
    );
}

#[test]
fn the_engine_keeps_the_process_the_environment_and_the_exit_status() {
    let project = Project::new(&VALID);
    project.script("bin/tofu", "echo $$; env | sort; exit 7");
    let run = |program: &str| {
        let child = project
            .command(program)
            .env("TFGUARD_ENGINE", "bin/tofu")
            .arg("plan")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (id, run) = (
            child.id(),
            Run::from(child.wait_with_output().unwrap()).exits(7),
        );
        run.stdout
            .strip_prefix(&format!("{id}\n"))
            .expect("the same process")
            .to_owned()
    };
    assert_eq!(
        run(TFGUARD),
        run(project.path("bin/tofu").to_str().unwrap())
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_engine_keeps_the_signal_dispositions() {
    let project = Project::new(&VALID);
    project.script("bin/tofu", "exec grep -E '^Sig(Ign|Blk)' /proc/self/status");
    let masks = |traps: &str, program: &str| {
        Run::of(
            project
                .command("sh")
                .env("TFGUARD_ENGINE", "bin/tofu")
                .args(["-c", &format!("{traps} exec {program} plan")]),
        )
        .exits(0)
        .stdout
    };
    for traps in ["", "trap '' PIPE INT HUP;"] {
        assert_eq!(masks(traps, TFGUARD), masks(traps, "bin/tofu"));
    }
    assert_ne!(masks("", TFGUARD), masks("trap '' PIPE;", TFGUARD));
}

#[test]
fn tfguard_never_takes_itself_for_the_engine() {
    let project = Project::new(&VALID);
    project.link(TFGUARD, "link/tofu");
    project.install(TFGUARD, "copy/tofu");
    project.script("shim/tofu", &format!("exec \"{TFGUARD}\" \"$@\""));
    let impostors = ["link", "copy", "shim"]
        .map(|folder| project.path(folder).display().to_string())
        .join(":");
    for program in [
        TFGUARD.into(),
        project.path("link/tofu"),
        project.path("copy/tofu"),
        project.path("shim/tofu"),
    ] {
        let run = |path: String| Run::of(project.command(&program).env("PATH", path).arg("plan"));
        assert!(run(format!("{impostors}:{}", stand_in(""))).reached_engine());
        run(impostors.clone()).exits(127);
    }
}

#[test]
fn a_link_has_no_commands_of_its_own_and_wraps_the_engine_of_its_name() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    project.link(TFGUARD, "link/terraform");
    let run = |argument: &str| {
        Run::of(
            project
                .command(project.path("link/terraform"))
                .env("TFGUARD_ENGINE", "tofu")
                .arg(argument),
        )
    };
    assert!(run("check").reached_engine() && run("--version").reached_engine());
    run("plan").exits(1).says("`terraform plan` was not run");
}

#[test]
fn only_long_help_and_version_are_tfguards_own() {
    let project = Project::new(&[]);
    project
        .run("--version")
        .exits(0)
        .says(env!("CARGO_PKG_VERSION"));
    project.run("--help").exits(0).says("TFGUARD_ENGINE");
    for line in [
        "",
        "help",
        "-help",
        "version",
        "-version",
        "--help plan",
        "init --help",
    ] {
        assert!(project.run(line).reached_engine(), "{line}");
    }
    project.run("check --no-such-flag").exits(2);
}

#[test]
fn the_preflight_runs_without_an_engine() {
    Project::new(&[NEEDS_NUMBER, BAD_SIZE])
        .run("PATH=/nowhere plan")
        .exits(1)
        .says("wrong-type");
    Project::new(&VALID)
        .run("PATH=/nowhere plan")
        .exits(127)
        .says("install OpenTofu");
}

#[test]
fn modes_decide_what_blocks() {
    let (wrong, odd) = (
        Project::new(&[NEEDS_NUMBER, BAD_SIZE]),
        Project::new(&[NEEDS_NUMBER, ("terraform.tfvars", "size = 1\nsise = 2\n")]),
    );
    assert!(
        wrong
            .run("TFGUARD_MODE=warn plan")
            .says("wrong-type")
            .says("runs anyway")
            .reached_engine()
    );
    assert!(
        wrong
            .run("TFGUARD_MODE=off plan")
            .lacks("wrong-type")
            .reached_engine()
    );
    assert!(odd.run("plan").says("undeclared-variable").reached_engine());
    odd.run("TFGUARD_MODE=strict plan").exits(1);
    wrong
        .run("TFGUARD_MODE=wran plan")
        .exits(1)
        .says("did you mean `warn`?");
}

#[test]
fn an_engine_of_another_name_blocks_only_what_both_refuse() {
    let project = Project::new(&[
        ("a.tf", "variable \"size\" {}\n"),
        ("a.tofu", NEEDS_NUMBER.1),
        BAD_SIZE,
    ]);
    project.link(stand_in("tofu"), "bin/engine");
    project.run("TFGUARD_ENGINE=tofu plan").exits(1);
    assert!(
        project
            .run("TFGUARD_ENGINE=bin/engine plan")
            .says("warning[wrong-type]")
            .reached_engine()
    );
    project.write("a.tf", NEEDS_NUMBER.1);
    project.run("TFGUARD_ENGINE=bin/engine plan").exits(1);
}

#[test]
fn a_blocked_json_plan_writes_the_engines_lines() {
    let run = Project::new(&[NEEDS_NUMBER, BAD_SIZE])
        .run("plan -json")
        .exits(1);
    let lines: Vec<serde_json::Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        [&lines[0]["type"], &lines[1]["type"], &lines[1]["@level"]],
        ["version", "diagnostic", "error"]
    );
    assert_eq!(
        lines[1]["diagnostic"]["range"]["filename"],
        "terraform.tfvars"
    );
}

#[test]
fn a_pipe_is_left_for_the_engine() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    project.script("bin/tofu", "cat \"${2#-var-file=}\"");
    for line in [
        "$0 plan -var-file=<(echo size=1)",
        "echo size=1 | $0 plan -var-file=/dev/stdin",
    ] {
        let run = Run::of(
            project
                .command("bash")
                .env("TFGUARD_ENGINE", "bin/tofu")
                .args(["-c", line, TFGUARD]),
        )
        .exits(0);
        assert_eq!(run.text(), "size=1\n");
    }
}

#[test]
fn a_chosen_engine_is_never_ambiguous() {
    let project = Project::new(&[("main.tf", ""), (".terraform-version", "1.15.5")]);
    assert!(
        project
            .run("plan")
            .says("ambiguous-engine")
            .reached_engine()
    );
    project
        .run("TFGUARD_ENGINE=tofu plan")
        .lacks("ambiguous-engine");
}

#[test]
fn an_engine_under_the_others_name_blocks_only_what_both_refuse() {
    let loose = "variable \"size\" {}\n";
    let engines = [
        ("terraform", "tofu", [NEEDS_NUMBER.1, loose]),
        ("tofu", "terraform", [loose, NEEDS_NUMBER.1]),
    ];
    for (name, real, [tf, tofu]) in engines {
        let project = Project::new(&[("a.tf", tf), ("a.tofu", tofu), BAD_SIZE]);
        project.link(stand_in(real), &format!("link/{name}"));
        project.script(&format!("script/{name}"), &format!("exec {real} \"$@\""));
        let plan = |folder: &str| project.run(&format!("TFGUARD_ENGINE={folder}{name} plan"));
        plan("").exits(1);
        assert!(plan("link/").reached_engine() && plan("script/").reached_engine());
        project.write("a.tf", NEEDS_NUMBER.1);
        project.write("a.tofu", NEEDS_NUMBER.1);
        plan("link/").exits(1);
    }
}

#[test]
fn an_unknown_flag_never_blocks() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    for line in [
        "plan -lint",
        "plan -lint=all",
        "plan -lint all",
        "apply -lint all -auto-approve",
        "TF_CLI_ARGS_plan='-lint all' plan -destroy",
    ] {
        let run = project.run(line).says("warning[wrong-type]");
        assert!(run.says("does not know").reached_engine(), "{line}");
    }
    // The last word may be a saved plan, which has its own values.
    assert_eq!(project.run("apply -lint saved").exits(0).stderr, "");

    // It may change what is loaded, take the next flag for its value, or give values.
    project.write(BAD_SIZE.0, "size = [\n");
    project.run("plan").exits(1);
    for line in ["plan -lint=all", "plan -lint -var-file=absent"] {
        assert!(project.run(line).lacks("error[").reached_engine(), "{line}");
    }
    let unset = Project::new(&[NEEDS_NUMBER]);
    assert!(
        unset
            .run("TFGUARD_MODE=strict plan -values=x")
            .reached_engine()
    );
}
