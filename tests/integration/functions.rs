//! The expressions in `tests/conformance/expressions.txt`: their results, and the engines' lists of functions.

use crate::support::{Project, REAL_ENGINES, Run, assert_snapshot, repository};
use serde_json::Value;

fn expressions() -> Vec<String> {
    let text = std::fs::read_to_string(repository("tests/conformance/expressions.txt")).unwrap();
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

/// The expressions that tfguard leaves to the engine on purpose. No other may be opaque.
const LEFT_OPAQUE: [&str; 5] = [
    // The engines' YAML parser differs from libyaml on these.
    r#"yamldecode("a: \"\\'\"")"#,
    r#"yamldecode("a: [b]\n\ufeffc: 1")"#,
    r#"yamldecode("a: [b:, c]")"#,
    r#"yamldecode("a: [!b, c]")"#,
    // The last digit depends on the processor.
    "pow(1.5, 1.5)",
];

fn project() -> Project {
    let template = "%{ for name in names ~}\n${greeting}, ${name}!\n%{ endfor ~}\n";
    let locals = "locals {\n  template = \"Hello, $${name}\"\n}\n";
    Project::new(&[
        ("main.tf", locals),
        ("files/a.txt", "héllo\r\n"),
        ("files/deep/b.json", "{}"),
        ("files/.hidden", ""),
        ("t.tftpl", template),
    ])
}

fn with_input(project: &Project, command: &mut std::process::Command, input: &str) -> Run {
    project.write(".input", input);
    Run::of(command.stdin(std::fs::File::open(project.path(".input")).unwrap()))
}

/// One line of `eval --format json` for each expression.
fn results(project: &Project, engine: &str, wrap: impl Fn(&String) -> String) -> Vec<String> {
    let input: Vec<String> = expressions().iter().map(wrap).collect();
    let mut command = project.real("tfguard");
    command
        .env("TFGUARD_ENGINE", engine)
        .args(["eval", "--format=json", "--show-sensitive"]);
    let lines: Vec<String> = with_input(project, &mut command, &input.join("\n"))
        .stdout
        .lines()
        .map(str::to_owned)
        .collect();
    assert_eq!(lines.len(), input.len());
    lines
}

#[test]
fn results_stay_as_they_are() {
    let pairs = expressions()
        .into_iter()
        .zip(results(&project(), "tofu", String::clone));
    assert_snapshot(
        "tests/snapshots/expressions.txt",
        &pairs
            .map(|(expression, result)| format!("{expression}\n  {result}\n"))
            .collect::<String>(),
    );
}

fn is_of_the_other_engine(run: &Run) -> bool {
    // OpenTofu objects to the type in `convert(x, string)` before it looks for the function.
    ["Call to unknown function", "Invalid reference"]
        .iter()
        .any(|error| run.stderr.contains(error))
}

#[test]
#[ignore = "needs tofu and terraform"]
fn known_results_and_failures_are_the_engines() {
    let (project, mut problems) = (project(), Vec::new());
    let encoded = |expression: &String| format!("base64encode(jsonencode({expression}))");
    for engine in REAL_ENGINES {
        for (expression, own) in expressions().iter().zip(results(&project, engine, encoded)) {
            let own: Value = serde_json::from_str(&own).unwrap();
            let theirs = with_input(
                &project,
                project.real(engine).args(["console", "-no-color"]),
                &encoded(expression),
            );
            let agrees = match (own.get("value"), own.get("error")) {
                (Some(value), _) => theirs.stdout.trim().eq(&value.to_string()),
                (_, Some(_)) => theirs.status != 0,
                // A function of the other engine is unknown, and so opaque.
                _ => LEFT_OPAQUE.contains(&expression.as_str()) || is_of_the_other_engine(&theirs),
            };
            problems.extend(
                (!agrees).then(|| format!("{engine}: {expression}\n  {own}\n  {}", theirs.text())),
            );
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
#[ignore = "needs tofu and terraform"]
fn every_function_of_the_engines_is_implemented_or_documented_as_opaque() {
    let (project, manual) = (
        project(),
        std::fs::read_to_string(repository("docs/what-is-checked.md")).unwrap(),
    );
    let opaque = manual
        .split("\n\n")
        .find(|paragraph| paragraph.starts_with("Every built-in function"))
        .unwrap();
    for engine in REAL_ENGINES {
        let known: Vec<String> = expressions()
            .into_iter()
            .zip(results(&project, engine, String::clone))
            .filter(|(_, result)| result.contains("\"value\""))
            .map(|(expression, _)| expression)
            .collect();
        let listed = project
            .run_with(engine, "metadata functions -json")
            .exits(0)
            .json();
        let names = listed["function_signatures"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| !name.contains("::"));
        let is_shown = |name: &String| {
            regex::Regex::new(&format!(r"\b{name}\("))
                .is_ok_and(|call| known.iter().any(|text| call.is_match(text)))
        };
        let unaccounted: Vec<&String> = names
            .filter(|name| is_shown(name) == opaque.contains(&format!("`{name}`")))
            .collect();
        assert!(unaccounted.is_empty(), "{engine}: {unaccounted:?}");
    }
}
