//! Secrets in the commands' own output. `src/analysis/redact/tests.rs` has the rules for reports.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;

const SECRET: &str = "PLANTED";

/// Root `a` marks `pin`. Root `b` gets it from the same file, and refuses it.
fn two_roots() -> Project {
    Project::new(&[
        (
            "a/main.tf",
            "variable \"pin\" { sensitive = true }\nvariable \"region\" {}\n",
        ),
        (
            "b/main.tf",
            "variable \"pin\" { type = list(string) }\nvariable \"region\" {}\n",
        ),
        (
            "envs/common.tfvars",
            "pin    = \"PLANTED\"\nregion = \"north\"\n",
        ),
    ])
}

#[test]
fn no_choice_of_runs_shows_what_another_run_marks() {
    let project = two_roots();
    let git = |line: &str| Run::of(project.command("git").args(line.split(' '))).exits(0);
    git("init -q");
    git("add .");
    git("-c user.name=t -c user.email=t@example.test commit -qm first");
    project.write("b/more.tf", "# changed\n");
    git("add .");
    for line in [
        "check",
        "check b",
        "check --since HEAD",
        "check --staged",
        "check b -var-file=envs/common.tfvars",
        "-chdir=b check",
        "-chdir=b plan -var-file=../envs/common.tfvars",
        "-chdir=b vars -var-file=../envs/common.tfvars",
        "-chdir=b eval -var-file=../envs/common.tfvars var.pin",
    ] {
        project.run(line).says("(sensitive)").lacks(SECRET);
    }
}

#[test]
fn no_command_prints_what_another_run_marks() {
    let project = two_roots();
    project.write(
        "b/main.tf",
        "variable \"pin\" {}\nvariable \"region\" {}\noutput \"o\" { value = var.pin }\n",
    );
    for command in [
        "vars",
        "vars pin",
        "eval var.pin",
        "eval '\"${var.region}${var.pin}\"'",
        "why output.o",
    ] {
        let line = format!("-chdir=b {command} -var-file=../envs/common.tfvars");
        project
            .run(&line)
            .exits(0)
            .says("(sensitive)")
            .lacks(SECRET);
    }
    project
        .run("-chdir=b eval var.region -var-file=../envs/common.tfvars")
        .says("north");
}

#[test]
fn a_value_that_is_asked_for_by_name_stays_hidden_if_another_run_marks_it() {
    let project = Project::new(&[
        (
            "a/main.tf",
            "variable \"password\" { sensitive = true }\nvariable \"token\" {}\n",
        ),
        (
            "b/main.tf",
            "variable \"password\" {}\nvariable \"token\" {}\n",
        ),
        (
            "envs/common.tfvars",
            "password = \"PLANTED\"\ntoken    = \"unmarked\"\n",
        ),
    ]);
    let run = |command| {
        project.run(&format!(
            "-chdir=b {command} -var-file=../envs/common.tfvars"
        ))
    };
    for command in [
        "vars password",
        "vars password --format json",
        "eval var.password",
        "eval '\"${var.token}${var.password}\"'",
    ] {
        run(command).exits(0).says("sensitive").lacks(SECRET);
    }
    for command in ["vars token", "eval var.token"] {
        run(command).exits(0).says("unmarked");
    }
}

#[test]
fn an_overridden_value_stays_hidden_if_another_run_marks_it() {
    let project = two_roots();
    project.write("b/main.tf", "variable \"pin\" {}\nvariable \"region\" {}\n");
    project
        .run("-chdir=b vars pin -var-file=../envs/common.tfvars -var pin=1")
        .exits(0)
        .says("common.tfvars:1: (sensitive)")
        .lacks(SECRET);
}

#[test]
fn a_linked_default_stays_hidden_if_another_root_marks_it() {
    let project = Project::new(&[
        (
            "shared/variables.tf",
            "variable \"pin\" { default = \"PLANTED\" }\n",
        ),
        ("a/main.tf", "locals { pin = sensitive(var.pin) }\n"),
        ("b/main.tf", "output \"o\" { value = var.pin }\n"),
    ]);
    for root in ["a", "b"] {
        project.link("../shared/variables.tf", &format!("{root}/variables.tf"));
    }
    for command in ["vars", "vars pin", "eval var.pin", "why output.o"] {
        let run = project.run(&format!("-chdir=b {command}"));
        run.exits(0).says("(sensitive)").lacks(SECRET);
    }
    project
        .run("-chdir=b schema")
        .says("writeOnly")
        .lacks(SECRET);
}

#[test]
fn text_that_terragrunt_makes_from_a_likely_secret_is_hidden() {
    let assignment = "password = \"PLANTED\"\n";
    for source in [
        "local.password",
        "read_terragrunt_config(\"env.hcl\").locals.password",
        "jsondecode(read_tfvars_file(\"shared.vars\")).password",
        "values.password",
    ] {
        let locals = format!("locals {{\n{assignment}}}\n");
        let unit = format!("{locals}inputs = {{ port = \"db-${{{source}}}\" }}\n");
        let project = Project::new(&[
            ("main.tf", "variable \"port\" { type = number }\n"),
            ("terragrunt.hcl", &unit),
            ("env.hcl", &locals),
            ("shared.vars", assignment),
            ("terragrunt.values.hcl", assignment),
        ]);
        project
            .run("check")
            .exits(1)
            .says("wrong-type")
            .lacks(SECRET);
    }
}

#[test]
fn the_password_of_another_unit_hides_no_unrelated_value() {
    let unit = |name| {
        format!(
            "terraform {{ source = \"../code\" }}\nlocals {{ all = read_terragrunt_config(\"../all.hcl\").locals }}\ninputs = {{ password = local.all.{name}.password, name = \"shop-${{local.all.zone}}\" }}\n"
        )
    };
    let project = Project::new(&[
        (
            "code/main.tf",
            "variable \"password\" { sensitive = true }\nvariable \"name\" {}\n",
        ),
        (
            "all.hcl",
            "locals {\nzone = \"north\"\na = { password = \"PLANTED\" }\nb = { password = \"other\" }\n}\n",
        ),
        ("a/terragrunt.hcl", &unit("a")),
        ("b/terragrunt.hcl", &unit("b")),
    ]);
    project.run("-chdir=b eval var.name").says("shop-north");
}

#[test]
fn a_diff_hides_what_a_run_that_was_not_chosen_marks() {
    let project = two_roots();
    project.write(
        "b/main.tf",
        "variable \"pin\" {}\nvariable \"region\" { type = list(string) }\n",
    );
    std::fs::remove_file(project.path("envs/common.tfvars")).unwrap();
    project.write(
        "envs/common.tfvars.json",
        r#"{"pin": "PLANTED", "region": "north"}"#,
    );
    let diff = project.run("check b --diff --unsafe-fixes");
    diff.says(r#"+{"pin": (sensitive), "region": ["north"]}"#)
        .lacks(SECRET);
}

#[test]
fn a_link_to_a_file_shares_its_secrets() {
    let project = two_roots();
    project.link("../envs/common.tfvars", "a/common.auto.tfvars");
    project.link("../envs/common.tfvars", "b/terraform.tfvars");
    for line in ["check", "check b", "-chdir=b plan"] {
        project.run(line).exits(1).says("(sensitive)").lacks(SECRET);
    }
}

#[test]
fn vars_hides_likely_secrets_unless_they_are_asked_for() {
    let module = r#"
        variable "db_password" {}
        variable "remote" {}
        variable "db" {}
        variable "pin" {}
        variable "api" { type = object({ token = optional(string, "PLANTED") }) }
        module "m" {
          source   = "./m"
          password = var.pin
        }
    "#;
    let values = "db_password = \"PLANTED\"\npin = \"PLANTED\"\ndb = { host = \"shown\", password = \"PLANTED\" }\n";
    let project = Project::new(&[
        ("main.tf", module),
        ("m/main.tf", "variable \"password\" {}\n"),
        ("terraform.tfvars", values),
    ]);
    let run = |line: &str| {
        let remote = format!("https://ghp_{SECRET}{}@git.example.test", "a".repeat(29));
        project
            .run(&format!("COLUMNS=200 TF_VAR_remote={remote} {line}"))
            .exits(0)
    };
    run("vars")
        .says("host = \"shown\", password = (sensitive)")
        .lacks(SECRET);
    run("vars --template").lacks(SECRET);
    let listed = run("vars --format json").lacks(SECRET).json();
    assert_eq!(listed["db_password"]["sensitive"], true);

    run("vars db_password").says(SECRET);
    let shown = run("vars --format json --show-sensitive").json();
    assert_eq!(shown["db_password"]["value"], SECRET);
}

/// A datagram socket keeps each write apart.
#[test]
fn a_report_reaches_standard_error_in_one_write() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    let (writer, reader) = UnixDatagram::pair().unwrap();
    let mut wrapper = project.command(TFGUARD);
    let mut child = wrapper
        .arg("plan")
        .stderr(OwnedFd::from(writer))
        .spawn()
        .unwrap();
    let mut first = [0; 4096];
    let length = reader.recv(&mut first).unwrap();
    drop(reader);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    let first = String::from_utf8_lossy(&first[..length]);
    assert!(
        first.starts_with("error") && first.contains("was not run"),
        "{first}"
    );
}

#[test]
#[ignore = "needs terragrunt and tofu"]
fn terragrunt_logs_each_line_of_a_report_whole() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE, ("terragrunt.hcl", "")]);
    let report = project.run_with("tofu", "plan").exits(1).stderr;
    let mut terragrunt = project.real("terragrunt");
    terragrunt.envs([("TG_TF_PATH", TFGUARD), ("TFGUARD_ENGINE", "tofu")]);
    let log = Run::of(terragrunt.args(["plan", "--no-color"]))
        .exits(1)
        .text();
    for line in report.lines().filter(|line| !line.is_empty()) {
        let is_logged = |logged: &str| logged.contains(" STDERR ") && logged.ends_with(line);
        assert!(log.lines().any(is_logged), "no {line:?} in:\n{log}");
    }
}
