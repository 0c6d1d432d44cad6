//! Replays the conformance cases against what the engines did, and snapshots the messages for people.

use crate::case::{self, Case, ENGINES};
use crate::support::{Run, TFGUARD, assert_snapshot, stand_in};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

struct Replay<'a> {
    case: &'a Case,
    folder: &'a Path,
    engine: String,
    problems: Vec<String>,
}

/// `file` and `file:line` of each range.
fn places<'a>(ranges: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let both = |range: &Value| {
        range["filename"].as_str().map(|name| {
            [
                name.to_owned(),
                format!("{name}:{}", range["start"]["line"]),
            ]
        })
    };
    ranges.filter_map(both).flatten().collect()
}

/// JSON text without spaces or optional escapes, and with numbers as they were written.
fn canonical(raw: &RawValue) -> String {
    if let Ok(entries) = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) {
        format!(
            "{:?}",
            entries
                .into_iter()
                .map(|(key, value)| (key, canonical(value)))
                .collect::<Vec<_>>()
        )
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(raw.get()) {
        format!(
            "[{}]",
            items
                .into_iter()
                .map(canonical)
                .collect::<Vec<_>>()
                .join(",")
        )
    } else {
        serde_json::from_str::<String>(raw.get())
            .map_or(raw.get().to_owned(), |text| format!("{text:?}"))
    }
}

impl Replay<'_> {
    fn run(&self, arguments: &[String], format: &str) -> Run {
        let settings = [
            ("TFGUARD_ENGINE", self.engine.as_str()),
            ("TFGUARD_FORMAT", format),
        ];
        self.case
            .run(
                Command::new(TFGUARD).args(arguments),
                self.folder,
                &settings,
            )
            .into()
    }

    fn expect(&mut self, holds: bool, problem: impl Into<String>) {
        self.problems.extend((!holds).then(|| problem.into()));
    }

    fn judge(&mut self, recorded: &Value, is_current: bool) {
        let (case, is_valid) = (self.case, recorded["ok"] == true);
        let run = self.run(&case.arguments(), "json");
        let report: Value = if run.stderr.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&run.stderr).unwrap()
        };
        let of = |severity: &'static str| {
            report["diagnostics"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(move |found| found["severity"] == severity)
        };
        self.expect(
            run.status == i32::from(!run.reached_engine()),
            "wrong exit status",
        );
        self.expect(
            !run.reached_engine() || run.stdout.split('\0').skip(1).eq(case.arguments()),
            "changed the arguments",
        );
        self.expect(
            of("warning").all(|found| found["code"] != "internal-error"),
            "internal error",
        );
        self.expect(
            !is_valid || run.reached_engine(),
            format!("blocked valid input: {}", run.stderr),
        );
        if !is_current || (case.has("defer") && !is_valid) {
            return;
        }
        self.expect(
            is_valid || !run.reached_engine(),
            format!("missed {}", recorded["errors"]),
        );
        let primary = places(of("error").map(|found| &found["range"]));
        let related = places(
            of("error")
                .flat_map(|found| found["related"].as_array().unwrap())
                .map(|step| &step["range"]),
        );
        for (key, found) in [
            ("blame", primary.clone()),
            ("via", [primary, related].concat()),
        ]
        .into_iter()
        .filter(|_| !is_valid)
        {
            for wanted in case.all(key) {
                self.expect(
                    wanted
                        .split(" | ")
                        .any(|place| found.iter().any(|own| own == place)),
                    format!("no {key} at {wanted}"),
                );
            }
        }
        for code in case.all("warn").into_iter().filter(|_| is_valid) {
            self.expect(
                of("warning").any(|found| found["code"] == code),
                format!("no {code} warning"),
            );
        }
        self.expect(
            !is_valid || !case.has("quiet") || of("warning").count() == 0,
            format!("not quiet: {}", run.stderr),
        );
        self.judge_words(is_valid);
        if let Some(values) = recorded["values"].as_str() {
            self.judge_values(values);
        }
    }

    fn judge_words(&mut self, is_valid: bool) {
        let case = self.case;
        for text in case
            .all("says")
            .into_iter()
            .filter(|_| !is_valid || case.has("warn"))
        {
            let is_source = |line: &str| {
                line.trim_start()
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .starts_with(" |")
            };
            let message = self.run(&case.arguments(), "human").stderr;
            self.expect(
                message
                    .lines()
                    .any(|line| !is_source(line) && line.contains(text)),
                format!("does not say {text:?}"),
            );
        }
        for format in ["human", "short", "json", "github", "gitlab", "sarif"]
            .into_iter()
            .filter(|_| case.has("secret"))
        {
            let run = self.run(&case.arguments(), format);
            let shown = if run.reached_engine() {
                run.stderr
            } else {
                run.text()
            };
            self.expect(
                !case
                    .all("secret")
                    .iter()
                    .any(|secret| shown.contains(secret)),
                format!("printed a secret as {format}"),
            );
        }
    }

    fn judge_values(&mut self, recorded: &str) {
        type Variables<'a> = BTreeMap<String, BTreeMap<String, &'a RawValue>>;
        let (head, flags) = self.case.variable_arguments().unwrap();
        let run = self.run(
            &[
                head,
                ["vars", "--format=json", "--show-sensitive"]
                    .map(str::to_owned)
                    .to_vec(),
                flags,
            ]
            .concat(),
            "human",
        );
        let own: Variables<'_> = serde_json::from_str(&run.stdout).unwrap();
        for (name, wanted) in serde_json::from_str::<Variables<'_>>(recorded).unwrap() {
            for (field, wanted) in wanted {
                let found = own[&name].get(&field).map(|found| canonical(found));
                self.expect(
                    found == Some(canonical(wanted)),
                    format!("the {field} of var.{name} is {found:?}, not {wanted}"),
                );
            }
        }
    }
}

fn replay(topic: &str) -> Vec<String> {
    let (recording, mut problems, mut messages) =
        (case::read_recording(topic), Vec::new(), String::new());
    for case in case::read_cases(topic) {
        let (recorded, folder) = (&recording[&case.name], case.unpack());
        assert_eq!(
            recorded["digest"],
            case.digest(),
            "{topic}/{} is not recorded; see tests/conformance/README.md",
            case.name
        );
        for (position, engine) in ENGINES.iter().enumerate() {
            let mut replay = Replay {
                case: &case,
                folder: folder.path(),
                engine: stand_in(engine.split('-').next().unwrap()),
                problems: Vec::new(),
            };
            replay.judge(&recorded[engine], position < 2);
            let message = if position == 0 {
                replay.run(&case.arguments(), "human").stderr
            } else {
                String::new()
            };
            messages
                .extend((!message.is_empty()).then(|| format!("=== {}\n{message}\n", case.name)));
            problems.extend(
                replay
                    .problems
                    .iter()
                    .map(|problem| format!("{topic}/{} [{engine}]: {problem}", case.name)),
            );
        }
    }
    if problems.is_empty() {
        assert_snapshot(&format!("tests/snapshots/{topic}.txt"), &messages);
    }
    problems
}

#[test]
fn every_case_agrees_with_the_engines_and_with_its_snapshot() {
    let topics = case::topics();
    assert!(!topics.is_empty());
    let problems: Vec<String> = std::thread::scope(|scope| {
        let running: Vec<_> = topics
            .iter()
            .map(|topic| scope.spawn(|| replay(topic)))
            .collect();
        running
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
