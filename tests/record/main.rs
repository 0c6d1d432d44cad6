//! Asks the four engines about each conformance case that is new or changed, and writes down what they did.
//!
//!     ENGINES=$(.ci/install-engines) cargo test --test record

#![allow(
    clippy::disallowed_methods,
    reason = "this sets up real files for the program"
)]

#[path = "../conformance/case.rs"]
mod case;
#[path = "../conformance/providers.rs"]
mod providers;

use case::{Case, ENGINES};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

/// The first group of each match of a pattern.
fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    regex::Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|captures| captures[1].to_owned())
        .collect()
}

fn ask(case: &Case, engine: &Path, is_current: bool) -> Value {
    let (folder, arguments) = (case.unpack(), case.arguments());
    providers::initialise(case, folder.path(), engine);
    let run = |arguments: &[String]| {
        let mut command = Command::new(engine);
        if case.has("providers") {
            // A plan configures its providers, which must find no network in which to look for credentials.
            command = Command::new("unshare");
            command.args(["--net", "--map-root-user"]).arg(engine);
        }
        case.run(command.args(arguments), folder.path(), &[])
    };
    let head: Vec<String> = arguments
        .iter()
        .take_while(|argument| argument.starts_with('-'))
        .cloned()
        .collect();
    let sources = found(
        r#"\bsource"?\s*[=:]\s*"([^"]*)""#,
        &case
            .files
            .iter()
            .map(|file| file.text.as_str())
            .collect::<String>(),
    );
    if !sources.is_empty()
        && sources.iter().all(|source| source.starts_with('.'))
        && !case
            .files
            .iter()
            .any(|file| file.name.ends_with("modules.json"))
    {
        run(&[&head[..], &["get".to_owned()]].concat());
    }
    let done = match case.all("terragrunt").first() {
        Some(unit) => {
            let mut command =
                Command::new(which::which("terragrunt").expect("terragrunt is on PATH"));
            command.args([
                "run",
                "--log-custom-format=%msg",
                "--non-interactive",
                "--working-dir",
                unit,
            ]);
            command
                .arg("--tf-path")
                .arg(engine)
                .arg("--")
                .args(&arguments);
            case.run(&mut command, folder.path(), &[])
        }
        None => run(&arguments),
    };
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(
        &[done.stdout, done.stderr].concat(),
    ))
    .to_string();
    let errors = found(
        r#"(?m)(?:^(?:│ )?|"@message":")Error: (.+?)(?:","@module.*)?$"#,
        &text,
    );
    let has_changes = done.status.code() == Some(2)
        && arguments
            .iter()
            .any(|argument| argument == "-detailed-exitcode");
    // An engine that prints an error has refused, whatever its exit status.
    if !errors.is_empty() || !(done.status.success() || has_changes) {
        return json!({ "ok": false, "errors": errors });
    }
    if case.has("check") {
        return json!({ "ok": true });
    }
    match values(case, folder.path(), run).filter(|_| is_current && !case.has("stdin")) {
        Some(values) => json!({ "ok": true, "values": values }),
        None => json!({ "ok": true }),
    }
}

/// The root variables' types and values, as JSON text in which numbers keep every digit.
fn values(
    case: &Case,
    folder: &Path,
    run: impl Fn(&[String]) -> std::process::Output,
) -> Option<String> {
    type Raw<'a> = BTreeMap<String, &'a RawValue>;
    fn open(raw: &RawValue) -> Option<Raw<'_>> {
        serde_json::from_str(raw.get()).ok()
    }
    let (head, flags) = case
        .variable_arguments()
        .filter(|_| !case.has("providers"))?;
    let root = head
        .first()
        .and_then(|flag| flag.strip_prefix("-chdir="))
        .map_or(String::new(), |root| format!("{root}/"));
    let own = case.files.iter().filter(|file| {
        file.name
            .strip_prefix(&root)
            .is_some_and(|name| name.ends_with(".tf") && !name.contains('/'))
    });
    let names = found(
        r#"(?m)^variable\s+"?([\w-]+)"#,
        &own.map(|file| file.text.as_str()).collect::<String>(),
    );
    let probes = names.iter().map(|name| {
        format!(
            "output \"probe_{name}\" {{\n value = {{ v = var.{name} }}\n sensitive = true\n}}\n"
        )
    });
    std::fs::write(
        folder.join(root).join("zz_probe.tf"),
        probes.collect::<String>(),
    )
    .ok()?;
    let command = |words: &[&str], flags: &[String]| {
        run(&[
            head.clone(),
            words.iter().map(|word| word.to_string()).collect(),
            flags.to_vec(),
        ]
        .concat())
    };
    command(&["plan", "-out=probe.plan"], &flags)
        .status
        .success()
        .then_some(())?;
    let shown = command(&["show", "-json", "probe.plan"], &[]).stdout;
    let outputs = open(
        open(
            serde_json::from_slice::<Raw<'_>>(&shown)
                .ok()?
                .get("planned_values")?,
        )?
        .get("outputs")?,
    )?;
    let entry = |name: &String| {
        let output = open(outputs.get(&format!("probe_{name}"))?)?;
        let ty: Value = serde_json::from_str(output.get("type")?.get()).ok()?;
        Some(format!(
            "{}: {{\"type\": {}, \"value\": {}}}",
            json!(name),
            ty[1]["v"],
            open(output.get("value")?)?.get("v")?
        ))
    };
    Some(format!(
        "{{{}}}",
        names
            .iter()
            .filter_map(entry)
            .collect::<Vec<_>>()
            .join(", ")
    ))
}

fn main() {
    let engines = std::env::var_os("ENGINES")
        .expect("ENGINES must name the folder that .ci/install-engines prints");
    for topic in case::topics() {
        let (old, cases) = (case::read_recording(&topic), case::read_cases(&topic));
        let is_recorded = |case: &Case| old[&case.name]["digest"] == case.digest();
        if cases.iter().all(is_recorded) {
            continue;
        }
        let row = |case: &Case| {
            let mut result = if is_recorded(case) {
                old[&case.name].clone()
            } else {
                json!({ "digest": case.digest() })
            };
            for (position, engine) in ENGINES.iter().enumerate().filter(|_| !is_recorded(case)) {
                result[engine] = if case.has("assume") {
                    json!({ "ok": true })
                } else {
                    ask(case, &Path::new(&engines).join(engine), position < 2)
                };
                println!(
                    "{topic}/{} [{engine}]: {}",
                    case.name,
                    result[engine].get("errors").unwrap_or(&json!("accepted"))
                );
            }
            format!("{}: {result}", json!(case.name))
        };
        let rows: Vec<String> = cases.iter().map(row).collect();
        std::fs::write(
            case::recording_path(&topic),
            format!("{{\n{}\n}}\n", rows.join(",\n")),
        )
        .unwrap();
    }
}
