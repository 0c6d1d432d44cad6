//! How messages reach a terminal. Their wording is snapshotted with the conformance cases.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD, repository};

#[test]
fn colour_needs_a_terminal_or_a_request() {
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    project.run("plan").lacks("\x1b");
    project.run("CLICOLOR_FORCE=1 plan").says("\x1b[");
    project.run("CLICOLOR_FORCE=1 plan -no-color").lacks("\x1b");
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut command = project.command(TFGUARD);
        command
            .arg("plan")
            .env("TERM", "xterm")
            .env("NO_COLOR", no_color);
        let shown = rexpect::session::spawn_command(command, Some(60_000))
            .unwrap()
            .exp_eof()
            .unwrap();
        assert_eq!(shown.contains("\x1b["), is_coloured, "{shown}");
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let project = Project::new(&[
        NEEDS_NUMBER,
        (
            "a\x1b[2J.auto.tfvars",
            "size = \"\x1b[2J\u{9b}\u{202e}\\u0007\" # \x07\n",
        ),
    ]);
    for format in ["human", "short", "json", "github", "gitlab", "sarif"] {
        let text = project
            .run(&format!("check --format {format}"))
            .exits(1)
            .text();
        assert!(
            !text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{text:?}"
        );
    }
}

#[test]
fn a_long_line_is_shown_as_a_window() {
    let values = format!(
        "sizes = [{}\"x\"{}]\n",
        "1, ".repeat(500),
        ", 2".repeat(500)
    );
    let run = Project::new(&[
        ("main.tf", "variable \"sizes\" { type = list(number) }"),
        ("terraform.tfvars", &values),
    ])
    .run("plan");
    let lines: Vec<&str> = run.stderr.lines().collect();
    assert!(
        lines[1].ends_with("terraform.tfvars:1:1510") && lines[3].chars().count() < 160,
        "{}",
        run.stderr
    );
    assert_eq!(
        lines[3].chars().position(|c| c == '"'),
        lines[4].chars().position(|c| c == '^')
    );
}

#[test]
fn a_long_route_stays_short() {
    let chain: String = (0..40)
        .map(|n| format!("  l{} = local.l{n}\n", n + 1))
        .collect();
    let configuration = format!(
        "variable \"v\" {{}}\nlocals {{\n  l0 = var.v\n{chain}}}\noutput \"o\" {{ value = length(local.l40) }}\n"
    );
    let run = Project::new(&[("main.tf", &configuration), ("terraform.tfvars", "v = 1\n")])
        .run("plan")
        .says("local.l0`")
        .says("33 more");
    assert!(run.stderr.lines().count() < 35, "{}", run.stderr);
}

#[test]
fn a_secret_in_a_configuration_file_that_does_not_parse_stays_hidden() {
    let project = Project::new(&[(
        "main.tf",
        "variable \"key\" {\n  default = \"maple-orbit\n  sensitive = true\n}\n",
    )]);
    project
        .run("plan")
        .exits(1)
        .says("main.tf:2:13")
        .lacks("maple-orbit");
}

#[test]
fn a_literal_that_a_child_calls_sensitive_stays_hidden() {
    let caller = "locals {\n  pin = \"maple-orbit\"\n}\nmodule \"m\" {\n  source = \"./m\"\n  pin = local.pin\n}\n";
    let project = Project::new(&[
        ("main.tf", caller),
        (
            "m/main.tf",
            "variable \"pin\" {\n  type = number\n  sensitive = true\n}\n",
        ),
    ]);
    project
        .run("plan")
        .exits(1)
        .says("main.tf:2:9")
        .lacks("maple-orbit");
    project.run("eval local.pin").lacks("maple-orbit");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let command = readme
        .lines()
        .find_map(|line| line.strip_prefix("$ cargo run -q -- "))
        .unwrap();
    let run = Run::of(
        Project::new(&[])
            .command(TFGUARD)
            .current_dir(repository(""))
            .env("PATH", "")
            .args(command.split(' ')),
    )
    .exits(1);
    assert!(readme.contains(&run.text()), "{}", run.text());
}

#[test]
fn a_secret_in_a_data_file_stays_hidden() {
    for (name, text) in [
        ("d.yaml", "- postgres://u:elm@h/db: 1"),
        ("d.yaml", "- {user: a, password:elm}"),
        ("d.yaml", "- DB_PASSWORD:elm"),
        ("prod.secrets.yaml", "- size: elm"),
        ("secrets/prod.yaml", "- size: elm"),
    ] {
        let reader = format!("locals {{ n = yamldecode(file(\"{name}\"))[0].size + 1 }}");
        let project = Project::new(&[("main.tf", &reader), (name, text)]);
        project.run("plan").exits(1).lacks("elm");
    }
    let reader = "locals {\n  token = file(\"d\")\n  n = jsondecode(local.token).size + 1\n}\n";
    let project = Project::new(&[("main.tf", reader), ("d", r#"{"size": "elm"}"#)]);
    project.run("plan").exits(1).lacks("elm");
}

#[test]
fn a_part_of_a_secret_in_a_terragrunt_file_stays_hidden() {
    let module = "variable \"pin\" { sensitive = true }\nvariable \"n\" { type = number }\n";
    for unit in [
        "locals { c = { a = \"elm\", b = \"many\" } }\ninputs = { pin = \"x${local.c.a}\", n = local.c.b }",
        "inputs = merge({ pin = \"elm\", n = \"many\" }, { pin = \"ash\" })",
    ] {
        let project = Project::new(&[("main.tf", module), ("terragrunt.hcl", unit)]);
        project.run("check").exits(1).says("\"many\"").lacks("elm");
    }
}
