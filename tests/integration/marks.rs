//! Seeded random expressions over values with marks at random depths. Marks decide errors, so tfguard must block
//! only what the engines refuse; and no secret may lose its mark on the way.

mod expressions;

use crate::support::{Project, Run, assert_snapshot, repository};
use expressions::{CHILDREN, SECRET, Sample, VARIABLES};
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeSet;

/// Each sample of the first batch, under a line that lists the engines that refuse it.
const RECORDING: &str = "tests/conformance/recorded/marks.verdicts";
const HEADER: &str = "=== refused by:";
const BATCH: usize = 500;
const ENGINES: [(&str, &str); 4] = [
    ("tofu", "tofu-1.9"),
    ("tofu", "tofu-1.11"),
    ("terraform", "terraform-1.5"),
    ("terraform", "terraform-1.15"),
];

/// Positions in a batch.
type Refused = BTreeSet<usize>;

fn batch(seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..BATCH)
        .map(|n| Sample::new(&mut random, n).decided_by_marks())
        .collect()
}

/// A module with a file for each sample, named by its position.
fn module(variables: &str, samples: &[String]) -> Project {
    let project = Project::new(&[("variables.tf", variables)]);
    for (kind, ty) in CHILDREN {
        let text = format!("variable \"x\" {{ type = {ty} }}\noutput \"x\" {{ value = var.x }}\n");
        project.write(&format!("{kind}/main.tf"), &text);
    }
    for (n, sample) in samples.iter().enumerate() {
        project.write(&format!("{n}.tf"), sample);
    }
    project
}

/// One error can keep another from being reported, so this takes out each sample that `errors` names, until the
/// rest pass.
fn refused(project: &Project, errors: impl Fn() -> Vec<Value>) -> Refused {
    let sample = Regex::new(r#"(?:"filename":"|module\.m)(\d+)(?:\.tf"|_)"#).unwrap();
    let mut refused = Refused::new();
    loop {
        let errors = Value::from(errors()).to_string();
        if errors == "[]" {
            return refused;
        }
        let named = sample.captures_iter(&errors);
        let named: Refused = named.map(|found| found[1].parse().unwrap()).collect();
        assert!(!named.is_empty(), "no sample is named in {errors}");
        for n in named {
            std::fs::remove_file(project.path(&format!("{n}.tf"))).unwrap();
            refused.insert(n);
        }
    }
}

fn is_error(diagnostic: &Value) -> bool {
    diagnostic["severity"] == "error"
}

fn blocked(flavor: &str, samples: &[String]) -> Refused {
    let project = module(VARIABLES, samples);
    refused(&project, || {
        let run = project.run(&format!("TFGUARD_ENGINE={flavor} TFGUARD_FORMAT=json plan"));
        let run = run.lacks("internal-error").lacks(SECRET);
        if run.reached_engine() {
            return Vec::new();
        }
        let report: Value = serde_json::from_str(&run.stderr).unwrap();
        let diagnostics = report["diagnostics"].as_array().unwrap();
        diagnostics
            .iter()
            .filter(|d| is_error(d))
            .cloned()
            .collect()
    })
}

fn refused_by(engine: &str, samples: &[String]) -> Refused {
    let project = module(VARIABLES, samples);
    Run::of(project.real(engine).arg("get")).exits(0);
    refused(&project, || {
        let run = Run::of(project.real(engine).args(["plan", "-json", "-lock=false"]));
        let lines = run.stdout.lines();
        let lines = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        let diagnostics = lines.map(|mut line| line["diagnostic"].take());
        let errors: Vec<Value> = diagnostics.filter(is_error).collect();
        assert_eq!(errors.is_empty(), run.status == 0, "{}", run.stderr);
        errors
    })
}

/// Compares tfguard with each engine's verdicts on a batch, and returns the counts.
fn compare(samples: &[String], verdicts: &[Refused; 4]) -> String {
    let mut false_blocks = String::new();
    let mut counts = Vec::new();
    for (engines, verdicts) in ENGINES.chunks(2).zip(verdicts.chunks(2)) {
        let flavor = engines[0].0;
        let blocked = blocked(flavor, samples);
        for ((_, engine), refused) in engines.iter().zip(verdicts) {
            for &n in blocked.difference(refused) {
                false_blocks += &format!("{engine} accepts:\n{}", samples[n]);
            }
        }
        let certain = (&verdicts[0] & &verdicts[1]).len();
        let count = format!("{flavor} refuses {certain}, tfguard {}", blocked.len());
        assert!(blocked.len() * 2 > certain, "too little is caught: {count}");
        counts.push(count);
    }
    assert!(false_blocks.is_empty(), "{false_blocks}");
    counts.join("; ")
}

#[test]
fn random_marks_block_only_what_the_engines_are_recorded_to_refuse() {
    let recording = std::fs::read_to_string(repository(RECORDING)).unwrap();
    let entries = recording
        .split(HEADER)
        .skip(1)
        .map(|entry| entry.split_once('\n').unwrap());
    let (refusers, samples): (Vec<&str>, Vec<String>) = entries
        .map(|(engines, sample)| (engines, sample.to_owned()))
        .unzip();
    assert_eq!(samples.len(), BATCH);
    let verdicts = ENGINES.map(|(_, engine)| {
        let refuses = |n: &usize| refusers[*n].split(' ').any(|name| name == engine);
        (0..BATCH).filter(refuses).collect()
    });
    compare(&samples, &verdicts);
}

fn record(samples: &[String], verdicts: &[Refused; 4]) {
    let mut text = String::new();
    for (n, sample) in samples.iter().enumerate() {
        let refusers = ENGINES
            .iter()
            .zip(verdicts)
            .filter(|(_, refused)| refused.contains(&n));
        let names: String = refusers
            .map(|((_, engine), _)| format!(" {engine}"))
            .collect();
        text += &format!("{HEADER}{names}\n{sample}");
    }
    assert_snapshot(RECORDING, &text);
}

/// `SEEDS=10..20` tries other batches.
#[test]
#[ignore = "needs all four engines"]
fn random_marks_block_only_what_the_engines_refuse() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..3".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let samples = batch(seed);
        let verdicts = ENGINES.map(|(_, engine)| refused_by(engine, &samples));
        if seed == 0 {
            record(&samples, &verdicts);
        }
        println!("seed {seed}, of {BATCH}: {}", compare(&samples, &verdicts));
    }
}

#[test]
fn a_likely_secret_stays_hidden_through_random_expressions() {
    let mut random = fastrand::Rng::with_seed(0);
    // With no mark anywhere, only its name hides it.
    let marking = Regex::new(r"\bsensitive\(").unwrap();
    let samples: Vec<String> = (0..BATCH)
        .map(|n| Sample::new(&mut random, n).quoted_by_an_error())
        .map(|text| marking.replace_all(&text, "(").into_owned())
        .collect();
    let unmarked = VARIABLES.replace("sensitive = true", "");
    // The same text under plain names shows that these errors do quote their values.
    let renamed = |text: &String| text.replace("password", "nickname");
    let plain: Vec<String> = samples.iter().map(renamed).collect();
    module(&renamed(&unmarked), &plain).run("plan").says(SECRET);
    let run = module(&unmarked, &samples).run("plan").exits(1);
    run.lacks(SECRET);
}
