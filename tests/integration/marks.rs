//! Seeded random expressions over values with marks at random depths. Marks decide errors, so tfguard must block
//! only what the engines refuse; and no secret may lose its mark on the way.

mod expressions;

use crate::batches::{Batch, ENGINES, Verdicts, passing_module, seeds};
use expressions::{CHILDREN, SECRET, Sample, VARIABLES};
use regex::Regex;

/// The first batch, with the engines' verdicts.
const RECORDING: &str = "tests/conformance/recorded/marks.verdicts";
const BATCH: usize = 500;

fn common_files(variables: &str) -> Vec<(String, String)> {
    let children = CHILDREN
        .into_iter()
        .map(|(kind, ty)| passing_module(&kind.to_string(), ty));
    children
        .chain([("variables.tf".to_owned(), variables.to_owned())])
        .collect()
}

/// Compares tfguard with each engine's verdicts on a batch, and returns the counts.
fn compare(batch: &Batch, verdicts: &Verdicts) -> String {
    let counts = ENGINES.map(|(flavor, [oldest, current])| {
        let (blocked, _) = batch.blocked_and_warned(flavor, |run| run.lacks(SECRET));
        batch.assert_no_false_block([oldest, current], &blocked, verdicts);
        let certain = (&verdicts.of(oldest) & &verdicts.of(current)).len();
        let count = format!("{flavor} refuses {certain}, tfguard {}", blocked.len());
        assert!(blocked.len() * 2 > certain, "too little is caught: {count}");
        count
    });
    counts.join("; ")
}

#[test]
fn random_marks_block_only_what_the_engines_are_recorded_to_refuse() {
    let (batch, verdicts) = Batch::recorded(RECORDING, common_files(VARIABLES));
    assert_eq!(batch.samples.len(), BATCH);
    compare(&batch, &verdicts);
}

#[test]
#[ignore = "needs all four engines"]
fn random_marks_block_only_what_the_engines_refuse() {
    for seed in seeds(0..3) {
        let mut random = fastrand::Rng::with_seed(seed);
        let samples = (0..BATCH).map(|n| Sample::new(&mut random, n).decided_by_marks());
        let batch = Batch {
            common: common_files(VARIABLES),
            samples: samples.collect(),
        };
        let verdicts = batch.ask_engines(&[]);
        if seed == 0 {
            batch.record(RECORDING, &verdicts);
        }
        println!("seed {seed}, of {BATCH}: {}", compare(&batch, &verdicts));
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
    let module = |variables: &str, samples| {
        Batch {
            common: common_files(variables),
            samples,
        }
        .project()
    };
    module(&renamed(&unmarked), plain).run("plan").says(SECRET);
    let run = module(&unmarked, samples).run("plan").exits(1);
    run.lacks(SECRET);
}
