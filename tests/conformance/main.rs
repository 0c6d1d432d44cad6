//! Replays the conformance cases against what the engines did, and snapshots the messages for people.

#![allow(
    clippy::disallowed_methods,
    reason = "this sets up real files for the program"
)]

mod case;
mod providers;
#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../integration/support.rs"]
mod support;

use case::{Case, ENGINES};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use support::{Run, TFGUARD, assert_snapshot, repository, stand_in};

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

    /// Runs the case's own command.
    fn guard(&self, format: &str) -> Run {
        self.run(&self.case.own_arguments(), format)
    }

    /// `check` reports on standard output, and the wrapper on standard error.
    fn report<'r>(&self, run: &'r Run) -> &'r str {
        if self.case.has("check") {
            &run.stdout
        } else {
            &run.stderr
        }
    }

    fn message(&self) -> String {
        self.report(&self.guard("human")).to_owned()
    }

    fn expect(&mut self, holds: bool, problem: impl Into<String>) {
        self.problems.extend((!holds).then(|| problem.into()));
    }

    fn judge(&mut self, recorded: &Value, is_current: bool) {
        let (case, is_valid) = (self.case, recorded["ok"] == true);
        let run = self.guard("json");
        let passes = if case.has("check") {
            run.status == 0
        } else {
            run.reached_engine()
        };
        let text = self.report(&run);
        let report: Value = if text.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(text).unwrap()
        };
        let of = |severity: &'static str| {
            report["diagnostics"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(move |found| found["severity"] == severity)
        };
        self.expect(run.status == i32::from(!passes), "wrong exit status");
        self.expect(
            !run.reached_engine() || run.stdout.split('\0').skip(1).eq(case.arguments()),
            "changed the arguments",
        );
        self.expect(
            of("warning").all(|found| found["code"] != "internal-error"),
            "internal error",
        );
        self.expect(!is_valid || passes, format!("blocked valid input: {text}"));
        if !is_current {
            return;
        }
        self.judge_any_severity(&report["diagnostics"]);
        if (case.has("defer") || case.has("marks")) && !is_valid {
            return;
        }
        self.expect(
            is_valid || !passes,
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
        for wanted in case.all("warn").into_iter().filter(|_| is_valid) {
            let (code, place) = wanted.split_once(' ').unwrap_or((wanted, ""));
            let is_at_place = |found: &Value| {
                place.is_empty()
                    || places([&found["range"]].into_iter())
                        .iter()
                        .any(|own| own == place)
            };
            let is_given = of("warning").any(|found| found["code"] == code && is_at_place(found));
            self.expect(is_given, format!("no warning {wanted}"));
        }
        self.expect(
            !is_valid || !case.has("quiet") || of("warning").count() == 0,
            format!("not quiet: {text}"),
        );
        self.judge_words(is_valid);
        if let Some(values) = recorded["values"].as_str().filter(|_| !case.has("check")) {
            self.judge_values(values);
        }
    }

    /// The headers that hold for errors and warnings alike: `marks`, `not-via` and `never`.
    fn judge_any_severity(&mut self, diagnostics: &Value) {
        let case = self.case;
        let all = || diagnostics.as_array().into_iter().flatten();
        let marked = places(all().map(|found| &found["range"]));
        for wanted in case.all("marks") {
            let is_marked = |place: &str| marked.iter().any(|own| own == place);
            let holds = wanted.split(" | ").any(is_marked);
            self.expect(holds, format!("nothing marks {wanted}"));
        }
        let steps = all().flat_map(|found| found["related"].as_array().unwrap());
        let steps = places(steps.map(|step| &step["range"]));
        for wrong in case.all("not-via") {
            let holds = !steps.iter().any(|own| own == wrong);
            self.expect(holds, format!("the route has {wrong}"));
        }
        let text = diagnostics.to_string();
        for advice in case.all("never") {
            self.expect(!text.contains(advice), format!("says {advice:?}"));
        }
    }

    fn judge_words(&mut self, is_valid: bool) {
        let case = self.case;
        for text in case.all("shows") {
            let message = self.message();
            self.expect(message.contains(text), format!("does not show {text:?}"));
        }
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
            let message = self.message();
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
            let run = self.guard(format);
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

/// Judges a case under each engine's name, and gives its message for people.
fn replay(case: &Case, recorded: &Value) -> Result<String, Failed> {
    if recorded["digest"] != case.digest() {
        return Err("it is not recorded; see tests/conformance/README.md".into());
    }
    let folder = case.unpack();
    let mut problems = Vec::new();
    let mut message = String::new();
    for (position, engine) in ENGINES.iter().enumerate() {
        providers::initialise(case, folder.path(), engine.split('-').next().unwrap());
        let mut replay = Replay {
            case,
            folder: folder.path(),
            engine: stand_in(engine.split('-').next().unwrap()),
            problems: Vec::new(),
        };
        replay.judge(&recorded[engine], position < 2);
        if position == 0 {
            message = replay.message();
        }
        problems.extend(
            replay
                .problems
                .iter()
                .map(|problem| format!("[{engine}] {problem}")),
        );
    }
    if problems.is_empty() {
        Ok(message)
    } else {
        Err(problems.join("\n").into())
    }
}

/// The messages of one topic's cases, as its snapshot file has them.
struct Snapshots {
    path: String,
    cases: Vec<String>,
    messages: Mutex<BTreeMap<String, String>>,
}

impl Snapshots {
    fn read(topic: &str, cases: &[Case]) -> Snapshots {
        let path = format!("tests/snapshots/{topic}.txt");
        let text = format!(
            "\n{}",
            std::fs::read_to_string(repository(&path)).unwrap_or_default()
        );
        let entries = text
            .split("\n=== ")
            .filter_map(|entry| entry.split_once('\n'));
        let messages =
            entries.map(|(name, message)| (name.to_owned(), message.trim_end().to_owned()));
        let cases = cases.iter().map(|case| case.name.clone()).collect();
        Snapshots {
            path,
            cases,
            messages: Mutex::new(messages.collect()),
        }
    }

    fn compare(&self, case: &str, message: &str) -> Result<(), Failed> {
        let mut messages = self.messages.lock().unwrap();
        let expected = messages
            .insert(case.to_owned(), message.trim_end().to_owned())
            .unwrap_or_default();
        if expected == message.trim_end() {
            return Ok(());
        }
        if std::env::var_os("UPDATE_SNAPSHOTS").is_none() {
            let diff = similar::TextDiff::from_lines(expected.as_str(), message.trim_end())
                .unified_diff()
                .to_string();
            return Err(format!(
                "its message differs; if that is intended, run with UPDATE_SNAPSHOTS=1\n{diff}"
            )
            .into());
        }
        let entry = |name: &String| {
            let message = messages.get(name).filter(|message| !message.is_empty())?;
            Some(format!("=== {name}\n{message}\n\n"))
        };
        assert_snapshot(
            &self.path,
            &self.cases.iter().filter_map(entry).collect::<String>(),
        );
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for topic in case::topics() {
        let recording = case::read_recording(&topic);
        let cases = case::read_cases(&topic);
        let snapshots = Arc::new(Snapshots::read(&topic, &cases));
        for case in cases {
            let needs_programs = case.has("providers");
            let recorded = recording[&case.name].clone();
            let snapshots = snapshots.clone();
            let name = format!("{topic}::{}", case.name);
            let trial = Trial::test(name, move || {
                snapshots.compare(&case.name, &replay(&case, &recorded)?)
            });
            trials.push(trial.with_ignored_flag(needs_programs));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
