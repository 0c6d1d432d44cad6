//! The formats for CI, the GitHub Action and the GitLab template.

use crate::support::{BAD_SIZE, NEEDS_NUMBER, Project, Run, TFGUARD, repository, schema_errors};
use serde_json::Value;
use std::process::Command;

/// Runs `check` from inside a repository, on two mistakes that read alike.
fn from_a_subfolder(format: &str) -> Run {
    let module = "variable \"v\" {}\noutput \"o\" { value = [for item in var.v : length(item)] }\n";
    let project = Project::new(&[
        (".git/HEAD", ""),
        ("a b/main.tf", module),
        ("a b/x,1.auto.tfvars", "v = [\n1,\n1,\n]\n"),
    ]);
    Run::of(
        project
            .command(TFGUARD)
            .current_dir(project.path("a b"))
            .args(["check", "--format", format]),
    )
    .exits(1)
}

#[test]
fn short_and_github_name_files_from_the_top_of_the_repository() {
    from_a_subfolder("short").says("a b/x,1.auto.tfvars:2:1: error[wrong-argument]: `var.v[0]`");
    from_a_subfolder("github")
        .says("::error file=a b/x%2C1.auto.tfvars,line=2,endLine=2,col=1,endColumn=2,title=")
        .says("fails here");
}

#[test]
fn users_text_cannot_start_a_workflow_command() {
    let module = "variable \"v\" {\n validation {\n condition = var.v == 1\n error_message = \"100%\\n::stop-commands::x\\r::a::\\n##[group]y\"\n }\n}\n";
    let project = Project::new(&[
        ("main.tf", module),
        (
            "x\n::warning::.auto.tfvars",
            "v = \"::add-mask::z ##[error]\"\n",
        ),
    ]);
    let text = project
        .run("GITHUB_ACTIONS=true check")
        .exits(1)
        .says("100%25")
        .lacks("##[")
        .text();
    assert_eq!(
        text.split(['\n', '\r'])
            .filter(|line| line.trim_start().starts_with("::"))
            .count(),
        1,
        "{text}"
    );
}

#[test]
fn gitlab_fingerprints_are_distinct_and_stable() {
    let issues = from_a_subfolder("gitlab").json();
    assert_eq!(
        issues[1]["location"],
        serde_json::json!({ "path": "a b/x,1.auto.tfvars", "lines": { "begin": 3 } })
    );
    assert_ne!(issues[0]["fingerprint"], issues[1]["fingerprint"]);
    assert_eq!(issues, from_a_subfolder("gitlab").json());
}

#[test]
#[ignore = "downloads the serde-sarif crate, which holds the SARIF schema"]
fn sarif_is_valid_and_holds_the_route() {
    let metadata =
        Run::of(Command::new(env!("CARGO")).args(["metadata", "--format-version=1", "--locked"]))
            .exits(0)
            .json();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "serde-sarif")
        .unwrap();
    let path = std::path::Path::new(package["manifest_path"].as_str().unwrap())
        .with_file_name("src/schema.json");
    let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut log = from_a_subfolder("sarif").json();
    assert_eq!(schema_errors(&schema, &log), None);
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20b/x%2C1.auto.tfvars"
    );
    assert_eq!(
        result["relatedLocations"][1]["message"]["text"],
        "fails here"
    );
    log["runs"][0]["results"][0]["level"] = "fatal".into();
    assert!(schema_errors(&schema, &log).is_some());
}

#[test]
fn the_actions_script_checks_or_links() {
    let project = Project::new(&[
        ("my app/main.tf", NEEDS_NUMBER.1),
        ("my app/terraform.tfvars", BAD_SIZE.1),
        ("$(touch x)/main.tf", ""),
    ]);
    let action = |inputs: &[(&str, &str)]| {
        let mut command = project.real("bash");
        command
            .env("RUNNER_TEMP", project.path("temp"))
            .env("GITHUB_PATH", project.path("paths"))
            .env("GITHUB_ACTIONS", "true");
        Run::of(
            command
                .envs(inputs.iter().copied())
                .arg(repository("packaging/github-action/run")),
        )
    };
    action(&[("INPUT_MODE", "check"), ("INPUT_PATHS", "my app\n")])
        .exits(1)
        .says("::error file=my app/terraform.tfvars");
    action(&[
        ("INPUT_MODE", "check"),
        ("INPUT_PATHS", "$(touch x)"),
        ("INPUT_STRICT", "true"),
    ])
    .exits(0);
    assert!(!project.path("x").exists());
    project
        .run("check --baseline 'old findings' --update-baseline")
        .exits(0);
    action(&[
        ("INPUT_BASELINE", "old findings"),
        ("INPUT_FAIL_UNCHECKED", "true"),
    ])
    .exits(0);
    action(&[("INPUT_STATISTICS", "true")])
        .exits(1)
        .says("1  error    wrong-type");
    action(&[("INPUT_SINCE", "main")])
        .exits(2)
        .says("no git repository");
    action(&[("INPUT_MODE", "link")]).exits(0);
    let link = format!("{}/tofu", project.read("paths").trim());
    Run::of(project.command(link).args(["-chdir=my app", "plan"]))
        .exits(1)
        .says("`tofu plan` was not run");
}

#[test]
fn the_gitlab_templates_scripts_check_and_link() {
    let template = std::fs::read_to_string(repository("packaging/gitlab-ci.yml")).unwrap();
    // Each script is one block scalar, indented by six spaces.
    let script = |block: &str| {
        block
            .lines()
            .skip(1)
            .map_while(|line| line.strip_prefix("      "))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let scripts: Vec<String> = template
        .split("- |")
        .skip(1)
        .map(script)
        .filter(|script| !script.is_empty())
        .collect();
    let [install, check, link] = &scripts[..] else {
        panic!("{scripts:?}")
    };
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    let job = |script: &str| {
        Run::of(
            project
                .real("sh")
                .env("TFGUARD_PATH", ".")
                .args(["-ec", &format!("{install}\n{script}")]),
        )
    };
    job(check).exits(1).says("terraform.tfvars:1:8");
    assert!(
        project
            .read("gl-code-quality-report.json")
            .contains("wrong-type")
    );
    job(&format!("TFGUARD_STATISTICS=true\n{check}"))
        .exits(1)
        .says("1  error    wrong-type");
    job(&format!("TFGUARD_SINCE=main\n{check}"))
        .exits(2)
        .says("no git repository");
    project
        .run("check --baseline 'old findings' --update-baseline")
        .exits(0);
    let with_baseline = format!("TFGUARD_BASELINE='old findings'\n{check}");
    job(&with_baseline).exits(0);
    assert_eq!(project.read("gl-code-quality-report.json").trim(), "[]");
    project.write("loose/a.tfvars", "other = 1\n");
    job(&format!("TFGUARD_FAIL_UNCHECKED=true\n{with_baseline}"))
        .exits(1)
        .says("1 variable file not checked");
    job(&format!("{link}\ntofu plan"))
        .exits(1)
        .says("`tofu plan` was not run");
}
