//! Gives a batch of random samples to tfguard and to the four engines, as one module with a file for each sample.

use crate::support::{Project, Run, assert_snapshot, repository};
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::Range;

/// Each flavor, with its oldest and its current version.
pub const ENGINES: [(&str, [&str; 2]); 2] = [
    ("tofu", ["tofu-1.9", "tofu-1.11"]),
    ("terraform", ["terraform-1.5", "terraform-1.15"]),
];

const HEADER: &str = "=== refused by:";

/// Positions in a batch.
pub type Refused = BTreeSet<usize>;

pub struct Batch {
    /// The files that all samples share.
    pub common: Vec<(String, String)>,
    pub samples: Vec<String>,
}

/// What each judge refuses. A judge is an engine's plan, such as `tofu-1.9`, or its apply, such as `tofu-1.11/apply`.
#[derive(Default)]
pub struct Verdicts(Vec<(String, Refused)>);

/// `SEEDS=10..20` tries other batches.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("SEEDS").map_or(usual, |seeds| {
        let (first, end) = seeds.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    })
}

impl Batch {
    pub fn project(&self) -> Project {
        let project = Project::new(&[]);
        for (name, text) in &self.common {
            project.write(name, text);
        }
        for (n, sample) in self.samples.iter().enumerate() {
            project.write(&format!("{n}.tf"), sample);
        }
        project
    }

    /// The samples that the wrapper blocks, and then those that get `fails-later`. `inspect` sees each run.
    pub fn blocked_and_warned(
        &self,
        flavor: &str,
        inspect: impl Fn(Run) -> Run,
    ) -> (Refused, Refused) {
        let project = self.project();
        let with = |field: &str, wanted: &str| {
            let run = project.run(&format!("TFGUARD_ENGINE={flavor} TFGUARD_FORMAT=json plan"));
            let run = inspect(run.lacks("internal-error"));
            let report: Value = serde_json::from_str(&run.stderr).unwrap_or_default();
            let diagnostics = report["diagnostics"].as_array().into_iter().flatten();
            diagnostics
                .filter(|it| it[field] == wanted)
                .cloned()
                .collect()
        };
        let blocked = take_out(&project, || with("severity", "error"));
        (blocked, take_out(&project, || with("code", "fails-later")))
    }

    /// Plans with each engine, and applies what is left with those in `applying`.
    pub fn ask_engines(&self, applying: &[&str]) -> Verdicts {
        let mut verdicts = Verdicts::default();
        for engine in ENGINES.into_iter().flat_map(|(_, versions)| versions) {
            let project = self.project();
            Run::of(project.real(engine).arg("get")).exits(0);
            let refused_by =
                |command: &[&str]| take_out(&project, || errors_of(&project, engine, command));
            verdicts.0.push((engine.to_owned(), refused_by(&["plan"])));
            if applying.contains(&engine) {
                verdicts.0.push((
                    format!("{engine}/apply"),
                    refused_by(&["apply", "-auto-approve"]),
                ));
            }
        }
        verdicts
    }

    pub fn texts<'p>(&self, positions: impl IntoIterator<Item = &'p usize>) -> String {
        positions
            .into_iter()
            .map(|&n| format!("{}\n", self.samples[n]))
            .collect()
    }

    /// Fails if an engine of this flavor accepts a sample that tfguard blocks.
    pub fn assert_no_false_block(
        &self,
        versions: [&str; 2],
        blocked: &Refused,
        verdicts: &Verdicts,
    ) {
        for engine in versions {
            let accepted = blocked - &verdicts.of(engine);
            assert!(
                accepted.is_empty(),
                "{engine} accepts:\n{}",
                self.texts(&accepted)
            );
        }
    }

    /// Writes each sample under a line that lists the judges that refuse it.
    pub fn record(&self, path: &str, verdicts: &Verdicts) {
        let mut text = String::new();
        for (n, sample) in self.samples.iter().enumerate() {
            let judges = verdicts
                .0
                .iter()
                .filter(|(_, refused)| refused.contains(&n));
            let names: String = judges.map(|(name, _)| format!(" {name}")).collect();
            text += &format!("{HEADER}{names}\n{sample}");
        }
        assert_snapshot(path, &text);
    }

    pub fn recorded(path: &str, common: Vec<(String, String)>) -> (Batch, Verdicts) {
        let recording = std::fs::read_to_string(repository(path)).unwrap();
        let (mut samples, mut verdicts) = (Vec::new(), Verdicts::default());
        for (n, entry) in recording.split(HEADER).skip(1).enumerate() {
            let (judges, sample) = entry.split_once('\n').unwrap();
            let refusal = |judge: &str| (judge.to_owned(), Refused::from([n]));
            verdicts.0.extend(judges.split_whitespace().map(refusal));
            samples.push(sample.to_owned());
        }
        (Batch { common, samples }, verdicts)
    }
}

impl Verdicts {
    pub fn of(&self, judge: &str) -> Refused {
        let own = self.0.iter().filter(|(name, _)| name == judge);
        own.flat_map(|(_, refused)| refused).copied().collect()
    }
}

fn errors_of(project: &Project, engine: &str, command: &[&str]) -> Vec<Value> {
    let run = Run::of(
        project
            .real(engine)
            .args(command)
            .args(["-json", "-lock=false"]),
    );
    let lines = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let diagnostics = lines.map(|mut line| line["diagnostic"].take());
    let errors: Vec<Value> = diagnostics.filter(|it| it["severity"] == "error").collect();
    assert_eq!(errors.is_empty(), run.status == 0, "{}", run.stderr);
    errors
}

/// One diagnostic can keep another from being reported, so this takes out each sample that `diagnostics` names,
/// until there are none.
fn take_out(project: &Project, diagnostics: impl Fn() -> Vec<Value>) -> Refused {
    let sample = Regex::new(r#"(?:"filename":"|module\.m)(\d+)(?:\.tf"|_)"#).unwrap();
    let mut refused = Refused::new();
    loop {
        let found = Value::from(diagnostics()).to_string();
        if found == "[]" {
            return refused;
        }
        let named = sample.captures_iter(&found);
        let named: Refused = named.map(|found| found[1].parse().unwrap()).collect();
        assert!(!named.is_empty(), "no sample is named in {found}");
        for n in named {
            std::fs::remove_file(project.path(&format!("{n}.tf"))).unwrap();
            refused.insert(n);
        }
    }
}

/// A module in the folder `name` that gives back its variable `x`, which has the type `ty`.
pub fn passing_module(name: &str, ty: &str) -> (String, String) {
    let text = format!("variable \"x\" {{ type = {ty} }}\noutput \"x\" {{ value = var.x }}\n");
    (format!("{name}/main.tf"), text)
}
