//! Seeded random edits of the tokens of expressions: tfguard must refuse just those that the engines refuse.

use crate::support::{Project, REAL_ENGINES, Run, assert_snapshot, repository};
use regex::Regex;
use std::collections::BTreeSet;

/// A line for each edit of the first batch: `refused` if both engines refuse it, or `allowed`, and then its text as
/// a JSON string.
const RECORDING: &str = "tests/conformance/recorded/malformed.edits";
const BATCH: usize = 1000;

const TOKENS: [&str; 44] = [
    "(", ")", "[", "]", "{", "}", ",", ".", "...", "?", ":", "::", "=", "=>", "==", "&&", "!", "-",
    "*", "/", "<", "for", "in", "if", "x", "null", "0", "1.5", "\"s\"", "\"", "${", "%{", "~", "$",
    "\\", "#", "[*]", ".*", "\n", "\r\n", "\r", "\u{a0}", "\u{200b}", "\u{200d}",
];

fn expressions() -> Vec<String> {
    let text = std::fs::read_to_string(repository("tests/fuzz/expressions.txt")).unwrap();
    text.trim().split("\n\n").map(str::to_owned).collect()
}

/// Inserts, deletes, replaces, repeats or swaps a token, or deletes a few in a row.
fn edit(tokens: &mut Vec<&str>, random: &mut fastrand::Rng) {
    let at = random.usize(..tokens.len());
    let other = TOKENS[random.usize(..TOKENS.len())];
    let after = (at + random.usize(1..4)).min(tokens.len() - 1);
    match random.u8(..7) {
        0 => tokens.insert(at, other),
        1 => drop(tokens.splice(at..at, [" ", other, " "])),
        2 => tokens[at] = "",
        3 => tokens[at] = other,
        4 => tokens.insert(at, tokens[at]),
        5 => tokens.swap(at, after),
        _ => tokens[at..after].fill(""),
    }
}

fn batch(seed: u64) -> Vec<String> {
    let token = Regex::new(r"(?s)\w+ *|\.\.\.|::|=>|[=!<>]=|&&|[$%]\{|. *").unwrap();
    let expressions = expressions();
    let mut random = fastrand::Rng::with_seed(seed);
    let edited = |expression: &String| {
        let mut tokens = token.find_iter(expression).map(|t| t.as_str()).collect();
        for _ in 0..random.u8(1..3) {
            edit(&mut tokens, &mut random);
        }
        tokens.concat()
    };
    expressions.iter().cycle().take(BATCH).map(edited).collect()
}

/// A module with a file for each expression, named by its position.
pub fn module(expressions: &[String]) -> Project {
    let project = Project::new(&[]);
    for (n, expression) in expressions.iter().enumerate() {
        let text = format!("locals {{\n  x{n} = {expression}\n}}\n");
        project.write(&format!("{n}.tf"), &text);
    }
    project
}

/// The positions of the files with a syntax error, and the summary of each.
pub fn syntax_errors(project: &Project) -> Vec<(usize, String)> {
    let report = project.run("check --format json").json();
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics
        .filter(|found| found["code"] == "syntax-error")
        .map(|found| {
            let file = found["range"]["filename"].as_str().unwrap();
            let position = file.split('.').next().unwrap().parse().unwrap();
            (position, found["summary"].as_str().unwrap().to_owned())
        })
        .collect()
}

/// The positions of the files that both engines refuse. `fmt` finds syntax errors and no others, and `validate`
/// also reads JSON.
pub fn refused_by_engines(project: &Project, command: &[&str]) -> BTreeSet<usize> {
    let place = Regex::new(r"(?m)^  on (\d+)\.tf\S* line").unwrap();
    let [first, second] = REAL_ENGINES.map(|engine| {
        let run = Run::of(project.real(engine).args(command).arg("-no-color"));
        place
            .captures_iter(&run.stderr)
            .map(|found| found[1].parse().unwrap())
            .collect::<BTreeSet<usize>>()
    });
    &first & &second
}

/// Compares tfguard with the engines on a batch, and returns how many refusals it left to them.
fn compare(edits: &[String], project: &Project, refused: &BTreeSet<usize>) -> usize {
    let errors = syntax_errors(project);
    let own: BTreeSet<usize> = errors.into_iter().map(|(n, _)| n).collect();
    let false_refusals: Vec<_> = own.difference(refused).map(|&n| &edits[n]).collect();
    assert!(false_refusals.is_empty(), "valid: {false_refusals:#?}");
    // A namespaced name with no call is left to the engine on purpose.
    let bare_namespace =
        Regex::new(r"::\s*[\w-]+\s*[^\w\s(:-]|::\s*[\w-]+(\s+[\w-]|\s*:[^:]|\s*\n|\s*$)").unwrap();
    let missed: Vec<_> = refused.difference(&own).map(|&n| &edits[n]).collect();
    let unexplained: Vec<_> = missed
        .iter()
        .filter(|text| !bare_namespace.is_match(text))
        .collect();
    assert!(unexplained.is_empty(), "missed: {unexplained:#?}");
    missed.len()
}

#[test]
fn random_edits_are_refused_as_recorded() {
    let recording = std::fs::read_to_string(repository(RECORDING)).unwrap();
    let lines: Vec<(&str, &str)> = recording
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .collect();
    assert_eq!(lines.len(), BATCH);
    let refused = (0..BATCH).filter(|&n| lines[n].0 == "refused").collect();
    let edits: Vec<String> = lines
        .iter()
        .map(|(_, text)| serde_json::from_str(text).unwrap())
        .collect();
    compare(&edits, &module(&edits), &refused);
}

#[test]
#[ignore = "needs tofu and terraform"]
fn random_edits_are_refused_as_the_engines_refuse_them() {
    for seed in 0..10 {
        let edits = batch(seed);
        let project = module(&edits);
        let refused = refused_by_engines(&project, &["fmt", "-write=false"]);
        if seed == 0 {
            let lines = edits.iter().enumerate().map(|(n, edit)| {
                let verdict = if refused.contains(&n) {
                    "refused"
                } else {
                    "allowed"
                };
                format!("{verdict} {}\n", serde_json::Value::from(edit.as_str()))
            });
            assert_snapshot(RECORDING, &lines.collect::<String>());
        }
        let left = compare(&edits, &project, &refused);
        println!(
            "seed {seed}: the engines refuse {} of {BATCH}, and tfguard all but {left}",
            refused.len()
        );
    }
}
