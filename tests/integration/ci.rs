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
    let action = |inputs: &[(&str, &str)]| action(&project, inputs);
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

/// The template's scripts: to install, to check, for `impact`, and to link.
fn gitlab_scripts() -> [String; 4] {
    let template = std::fs::read_to_string(repository("packaging/gitlab-ci.yml")).unwrap();
    // Each script is one block scalar, indented by six spaces.
    let script = |block: &str| {
        let lines = block.lines().skip(1);
        let lines: Vec<_> = lines
            .map_while(|line| line.strip_prefix("      "))
            .collect();
        lines.join("\n")
    };
    let scripts: Vec<String> = template.split("    - |").skip(1).map(script).collect();
    scripts.try_into().unwrap()
}

#[test]
fn the_gitlab_templates_scripts_check_and_link() {
    let [_, check, _, link] = &gitlab_scripts();
    let project = Project::new(&[NEEDS_NUMBER, BAD_SIZE]);
    let job = |script: &str| gitlab_job(&project, script, &[]);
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

fn action(project: &Project, inputs: &[(&str, &str)]) -> Run {
    let mut command = project.real("bash");
    command
        .env("RUNNER_TEMP", project.path(".temp"))
        .env("GITHUB_PATH", project.path("paths"))
        .env("GITHUB_STEP_SUMMARY", project.path("summary"))
        .env("GITHUB_ACTIONS", "true");
    Run::of(
        command
            .envs(inputs.iter().copied())
            .arg(repository("packaging/github-action/run")),
    )
}

fn gitlab_job(project: &Project, script: &str, variables: &[(&str, &str)]) -> Run {
    let [install, ..] = gitlab_scripts();
    let mut command = project.real("sh");
    command
        .env("CI_PROJECT_DIR", project.path(""))
        .env("TMPDIR", project.path(""));
    Run::of(
        command
            .envs(variables.iter().copied())
            .args(["-ec", &format!("{install}\n{script}")]),
    )
}

#[test]
#[ignore = "needs curl, tar and sha256sum"]
fn a_release_file_is_used_only_if_its_checksum_is_right() {
    let project = Project::new(&[]);
    project.script(
        "tfguard-1/bin/tfguard",
        "echo \"released: $* in $XDG_CACHE_HOME\"",
    );
    Run::of(
        project
            .real("tar")
            .args(["-czf", "release.tar.gz", "tfguard-1"]),
    )
    .exits(0);
    let sum = Run::of(project.real("sha256sum").arg("release.tar.gz")).text();
    let (right, wrong) = (&sum[..64], &"0".repeat(64));
    let url = &format!("file://{}", project.path("release.tar.gz").display());

    let with_sum = |sum| {
        let release = [("INPUT_RELEASE_URL", &**url), ("INPUT_RELEASE_SHA256", sum)];
        action(
            &project,
            &[
                &release[..],
                &[("INPUT_FETCH", "true"), ("INPUT_PROVIDERS", "true")],
            ]
            .concat(),
        )
    };
    with_sum("").exits(2).says("needs release-sha256");
    with_sum(wrong)
        .exits(2)
        .says("does not match")
        .lacks("released");
    with_sum(right)
        .exits(0)
        .says("released: check --fetch --providers --")
        .says(".temp/tfguard/cache");

    let [_, check, ..] = &gitlab_scripts();
    let with_sum = |sum| {
        let release = [
            ("TFGUARD_RELEASE_URL", &**url),
            ("TFGUARD_RELEASE_SHA256", sum),
        ];
        let options = [("TFGUARD_FETCH", "true"), ("TFGUARD_ASK_PROVIDERS", "true")];
        gitlab_job(&project, check, &[release, options].concat())
    };
    with_sum(wrong).exits(2).lacks("released");
    with_sum(right)
        .exits(0)
        .says("released: check --providers --fetch -- .")
        .says("/.tfguard-cache");
}

#[test]
fn the_action_builds_outside_the_users_repository() {
    let project = Project::new(&[("rust-toolchain.toml", "[toolchain]\nchannel = \"1.40\"\n")]);
    let runner = Project::new(&[]);
    runner.script(
        "bin/cargo",
        "echo \"cargo in $PWD, with [$RUSTUP_TOOLCHAIN]\"; exit 3",
    );
    let (path, temp) = (
        format!("{}:/usr/bin:/bin", runner.path("bin").display()),
        runner.path("temp"),
    );
    let environment = [
        ("PATH", &*path),
        ("RUNNER_TEMP", temp.to_str().unwrap()),
        ("RUSTUP_TOOLCHAIN", "1.40"),
    ];
    action(&project, &environment)
        .exits(3)
        .says("/temp/tfguard, with []");
}

#[test]
#[ignore = "needs git"]
fn impact_goes_to_the_job_summary_or_an_artifact() {
    let module = "resource \"terraform_data\" \"a\" { input = var.size }\n";
    let project = Project::new(&[
        NEEDS_NUMBER,
        ("a.tf", module),
        ("terraform.tfvars", "size = 1\n"),
    ]);
    let commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.test commit -qm base";
    Run::of(project.real("sh").args(["-c", commit])).exits(0);
    project.write("terraform.tfvars", "size = 2\n");

    action(&project, &[("INPUT_MODE", "impact")])
        .exits(2)
        .says("needs since");
    action(
        &project,
        &[("INPUT_MODE", "impact"), ("INPUT_SINCE", "HEAD")],
    )
    .exits(0);
    let [_, _, impact, _] = &gitlab_scripts();
    gitlab_job(
        &project,
        impact,
        &[("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD")],
    )
    .exits(0);
    for file in ["summary", "tfguard-impact.md"] {
        assert!(
            project
                .read(file)
                .replace('\\', "")
                .contains("terraform_data.a"),
            "{file}"
        );
    }
}

#[test]
fn the_job_summary_lists_every_finding_as_text() {
    let rule =
        "validation {\n condition = var.v0 == 1\n error_message = \"```\\n# <img src=x>\"\n}";
    let variables = (1..15).map(|n| format!("variable \"v{n}\" {{ type = number }}\n"));
    let module = format!(
        "variable \"v0\" {{\n{rule}\n}}\n{}",
        variables.collect::<String>()
    );
    let values: String = (0..15).map(|n| format!("v{n} = []\n")).collect();
    let project = Project::new(&[
        ("main.tf", &module),
        ("terraform.tfvars", &values),
        ("summary", "earlier\n"),
    ]);
    let check = "GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary check";
    project.run(check).exits(1).says("::notice title=tfguard::");
    let summary = project.read("summary");
    assert!(
        summary.starts_with("earlier\n\n### tfguard: 15 errors\n\n````text\n"),
        "{summary}"
    );
    assert_eq!(summary.matches("\nterraform.tfvars:").count(), 15);

    // With little room left in the step's megabyte, the list is cut short.
    project.write("summary", &"-".repeat((1 << 20) - 1500));
    project.run(check).exits(1);
    let summary = project.read("summary");
    assert!(summary.len() <= 1 << 20 && summary.ends_with("more findings.\n"));

    project.write("summary", "");
    project
        .run("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=summary plan")
        .exits(1);
    assert!(project.read("summary").contains("15 errors"));
}

#[test]
fn without_git_paths_start_at_the_checkout_that_ci_names() {
    let project = Project::new(&[
        ("app/main.tf", NEEDS_NUMBER.1),
        ("app/terraform.tfvars", BAD_SIZE.1),
    ]);
    for name in ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"] {
        let mut check = project.command(TFGUARD);
        check
            .current_dir(project.path("app"))
            .env(name, project.path(""));
        Run::of(check.args(["check", "--format=github"])).says("file=app/terraform.tfvars,");
    }
}

#[test]
fn sarif_has_what_github_asks_for_and_doubles_braces() {
    let module = "variable \"id\" {\n validation {\n condition = var.id == 1\n error_message = \"Match [0-9]{12}.\"\n }\n}\n";
    let project = Project::new(&[("main.tf", module), ("terraform.tfvars", "id = 2\n")]);
    let log = project.run("check --format sarif").json();
    let (rule, result) = (
        &log["runs"][0]["tool"]["driver"]["rules"][0],
        &log["runs"][0]["results"][0],
    );
    let description = rule["fullDescription"]["text"].as_str().unwrap();
    assert!(log["$schema"].is_string() && (1..=1024).contains(&description.len()));
    assert!(
        result["message"]["text"]
            .as_str()
            .unwrap()
            .contains("[0-9]{{12}}")
    );

    project.write("terraform.tfvars", "\n\nid = 2\n");
    let moved = project.run("check --format sarif").json();
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert_eq!(
        result["partialFingerprints"],
        moved["runs"][0]["results"][0]["partialFingerprints"]
    );
}
