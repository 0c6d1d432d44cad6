//! End to end, with the real `tofu` and `terraform` from `PATH`.

use crate::support::{Project, REAL_ENGINES, Run, TFGUARD};
use rexpect::session::{PtySession, spawn_command};

const SIZED: (&str, &str) = (
    "main.tf",
    "variable \"size\" { type = number }\noutput \"size\" { value = \"is ${var.size}\" }\n",
);

fn on_terminal(project: &Project, engine: &str, arguments: &[&str]) -> PtySession {
    let mut command = project.real(TFGUARD);
    command
        .env("TFGUARD_ENGINE", engine)
        .args(arguments)
        .stdin(std::process::Stdio::inherit());
    spawn_command(command, Some(60_000)).unwrap()
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_example_is_blocked_and_applies_once_mended() {
    for engine in REAL_ENGINES {
        let project = Project::example("teams");
        project.run_with(engine, "get").exits(0);
        project
            .run_with(engine, "apply -auto-approve -var-file=prod.tfvars")
            .exits(1)
            .says("prod.tfvars:6:15");
        project
            .run_with(
                engine,
                "TFGUARD_MODE=off plan -no-color -var-file=prod.tfvars",
            )
            .exits(1)
            .says("Error in function call");
        project.write(
            "prod.tfvars",
            &project.read("prod.tfvars").replace('4', "[\"u4\"]"),
        );
        project
            .run_with(engine, "apply -auto-approve -var-file=prod.tfvars")
            .exits(0);
        assert_eq!(
            project.run_with(engine, "output -json sizes").json(),
            serde_json::json!({ "billing": 2, "search": 1 })
        );
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn changes_present_is_passed_on_and_a_saved_plan_applies() {
    for engine in REAL_ENGINES {
        let project = Project::new(&[SIZED]);
        project
            .run_with(engine, "plan -detailed-exitcode -out=saved -var size=3")
            .exits(2);
        project
            .run_with(engine, "apply -no-color -input=false saved")
            .exits(0)
            .says("is 3");
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn a_process_substitution_arrives_intact() {
    for engine in REAL_ENGINES {
        let project = Project::new(&[SIZED]);
        let line = "tfguard plan -no-color -input=false -var-file=<(echo size = 5)";
        Run::of(
            project
                .real("bash")
                .env("TFGUARD_ENGINE", engine)
                .args(["-c", line]),
        )
        .exits(0)
        .says("is 5");
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn the_engine_asks_for_a_missing_value_on_a_terminal() {
    for engine in REAL_ENGINES {
        let project = Project::new(&[SIZED]);
        let mut terminal = on_terminal(&project, engine, &["plan", "-no-color"]);
        terminal.exp_string("Enter a value").unwrap();
        terminal.send_line("8").unwrap();
        assert!(terminal.exp_eof().unwrap().contains("is 8"));
    }
}

#[test]
#[ignore = "needs tofu and terraform"]
fn one_ctrl_c_reaches_the_engine_once() {
    let slow = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    command = \"echo $((6 * 7))nd; sleep 3\"\n  }\n}\n";
    for engine in REAL_ENGINES {
        let project = Project::new(&[("main.tf", slow)]);
        let mut terminal = on_terminal(&project, engine, &["apply", "-auto-approve", "-no-color"]);
        terminal.exp_string("42nd").unwrap();
        terminal.send_control('c').unwrap();
        let rest = terminal.exp_eof().unwrap();
        assert!(
            rest.matches("Interrupt received").count() == 1 && !rest.contains("Two interrupts"),
            "{rest}"
        );
    }
}
