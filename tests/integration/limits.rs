//! Input past each limit gets a warning that names it, under a memory cap, and the engine still runs.

use crate::support::{NEEDS_NUMBER, Project, Run, TFGUARD};

fn capped(project: &Project, command: &str) -> Run {
    let cap = if cfg!(target_os = "linux") {
        "ulimit -v 2000000;"
    } else {
        ""
    };
    Run::of(
        project
            .command("sh")
            .args(["-c", &format!("{cap} exec $0 {command}"), TFGUARD]),
    )
}

#[track_caller]
fn assert_past(limit: &str, files: &[(&str, &str)]) {
    assert!(
        capped(&Project::new(files), "plan")
            .says("warning[not-checked]")
            .says(limit)
            .reached_engine()
    );
}

fn output(expression: &str) -> String {
    format!("output \"o\" {{\n  value = {expression}\n}}\n")
}

fn locals(first: &str, count: usize, next: impl Fn(String) -> String) -> String {
    let lines: String = (0..count)
        .rev()
        .map(|n| format!("l{} = {}\n", n + 1, next(format!("local.l{n}"))))
        .collect();
    format!("locals {{\n{lines}l0 = {first}\n}}\n")
}

#[test]
fn nesting() {
    let brackets = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_past(
        "nesting limit",
        &[
            NEEDS_NUMBER,
            ("terraform.tfvars", &format!("size = {brackets}")),
        ],
    );
    assert_past(
        "nesting limit",
        &[
            NEEDS_NUMBER,
            (
                "terraform.tfvars.json",
                &format!("{{\"size\": {brackets}}}"),
            ),
        ],
    );
    assert_past("nesting limit", &[("main.tf", &output(&brackets))]);
    assert_past(
        "chained operators",
        &[("main.tf", &output(&("1 + ".repeat(1000) + "1")))],
    );
}

#[test]
fn numbers() {
    assert_past("exponent", &[("main.tf", &output("\"${1e999999999}\""))]);
    assert_past(
        "exponent",
        &[(
            "main.tf",
            &locals("3", 60, |last| format!("{last} * {last}")),
        )],
    );
}

#[test]
fn value_size() {
    assert_past(
        "value size",
        &[(
            "main.tf",
            &output("setproduct(range(1000), range(1000), range(1000))"),
        )],
    );
    assert_past(
        "value size",
        &[(
            "main.tf",
            &locals("\"ab\"", 60, |last| format!("\"${{{last}}}${{{last}}}\"")),
        )],
    );
    assert_past(
        "value size",
        &[(
            "main.tf",
            &locals("1", 60, |last| format!("[{last}, {last}]")),
        )],
    );
    let bomb: String = (0..40)
        .map(|n| format!("a{0}: &a{0} [*a{n}, *a{n}, *a{n}]\n", n + 1))
        .collect();
    assert_past(
        "value size",
        &[
            ("main.tf", &output("jsonencode(yamldecode(file(\"y\")))")),
            ("y", &format!("a0: &a0 x\n{bomb}")),
        ],
    );
}

#[test]
fn file_size() {
    assert_past(
        "file size",
        &[NEEDS_NUMBER, ("terraform.tfvars", &"#".repeat(33 << 20))],
    );
}

#[test]
fn evaluation_depth_and_steps() {
    assert_past(
        "depth limit",
        &[("main.tf", &locals("1", 50_000, |last| last))],
    );
    let itself = "templatefile(\"t\", {})";
    assert_past(
        "depth limit",
        &[
            ("main.tf", &output(itself)),
            ("t", &format!("${{{itself}}}")),
        ],
    );
    assert_past(
        "evaluation steps",
        &[(
            "main.tf",
            &output(
                "[for a in range(1000) : [for b in range(1000) : can(regex(\"x{${a}}${b}\", \"\"))]]",
            ),
        )],
    );
}

#[test]
fn instances_and_modules() {
    assert_past(
        "instances",
        &[("main.tf", "resource \"a\" \"b\" { count = 1e9 }")],
    );
    assert_past(
        "module depth",
        &[(
            "main.tf",
            "module \"a\" { source = \"./\" }\nmodule \"b\" { source = \"./\" }\n",
        )],
    );
}

#[test]
fn a_device_or_a_pipe_is_not_read() {
    let project = Project::new(&[(
        "main.tf",
        &output("[file(\"/dev/zero\"), filemd5(\"pipe\"), templatefile(\"pipe\", {})]"),
    )]);
    Run::of(project.command("mkfifo").args(["pipe", "pipe.auto.tfvars"])).exits(0);
    assert!(capped(&project, "plan").reached_engine());
}

#[test]
fn a_link_loop_ends_and_an_unreadable_file_is_named() {
    let project = Project::new(&[
        ("a/main.tf", &output("fileset(\".\", \"**\")")),
        ("b/main.tf", ""),
    ]);
    project.link("..", "a/up");
    project.link("loop.tf", "b/loop.tf");
    capped(&project, "check")
        .exits(0)
        .says("`b/loop.tf` cannot be read")
        .says("2 modules");
    assert!(capped(&project, "-chdir=a plan").reached_engine());
}

#[test]
fn thousands_of_bad_leaves_give_the_first_few_and_a_count() {
    let values = format!("sizes = [{}]", "\"x\",\n".repeat(5000));
    let project = Project::new(&[
        ("main.tf", "variable \"sizes\" { type = list(number) }"),
        ("terraform.tfvars", &values),
    ]);
    project
        .run("plan")
        .says("4990 more values alike are not shown")
        .says("10 errors");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (project, (reader, writer)) = (Project::new(&[]), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(
        Run::of(
            project
                .command(TFGUARD)
                .args(["explain", "--all"])
                .stdout(writer)
        )
        .exits(0)
        .stderr,
        ""
    );
}

/// 2,000 instances, each of which decodes a YAML file of 2,000 entries.
fn decoding_in_each_instance(text: &str) -> Run {
    let entry = |n| format!("e{n}:\n  name: n{n}\n  tags: [a, b]\n");
    let child = format!("variable \"i\" {{}}\nlocals {{ data = yamldecode({text}) }}\n");
    let root = "module \"m\" {\n  source = \"./m\"\n  count = 2000\n  i = count.index\n}\n";
    let project = Project::new(&[
        ("main.tf", root),
        ("m/main.tf", &child),
        ("data.yaml", &(0..2000).map(entry).collect::<String>()),
    ]);
    capped(&project, "plan")
}

#[test]
fn the_same_text_is_decoded_once() {
    let run = decoding_in_each_instance("file(\"data.yaml\")");
    assert!(run.lacks("not-checked").reached_engine());
}

#[test]
fn decoding_counts_against_the_budget() {
    let run = decoding_in_each_instance("\"${file(\"data.yaml\")}# ${var.i}\"");
    assert!(run.says("evaluation steps").reached_engine());
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_a_failure() {
    let project = Project::new(&[NEEDS_NUMBER]);
    for command in ["check", "check --format json", "vars", "schema"] {
        capped(&project, &format!("{command} >/dev/full")).exits(2);
    }
}

#[test]
fn yaml_merge_keys_count_against_the_budget() {
    let keys: String = (0..5000).map(|n| format!("  k{n}: v\n")).collect();
    let merges: String = (0..5000).map(|n| format!("e{n}:\n  <<: *base\n")).collect();
    let yaml = format!("base: &base\n{keys}{merges}");
    assert_past(
        "evaluation steps",
        &[
            ("main.tf", &output("length(yamldecode(file(\"y\")))")),
            ("y", &yaml),
        ],
    );
}

#[test]
fn a_data_file_with_too_many_cells_is_not_decoded() {
    let csv = "a,b\n".to_owned() + &",\n".repeat(2_100_000);
    assert_past(
        "value size",
        &[
            ("main.tf", &output("length(csvdecode(file(\"c\")))")),
            ("c", &csv),
        ],
    );
}

#[test]
fn matching_a_folder_counts_against_the_budget() {
    let calls =
        "[for a in range(1000) : [for b in range(1000) : fileset(\".\", \"**/${a}-${b}.yaml\")]]";
    assert_past("evaluation steps", &[("main.tf", &output(calls))]);
}
