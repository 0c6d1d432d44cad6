//! A seeded property test of `--fix`, in memory: two modules that read one variable file, with typos in it.

use super::{FixRequest, fix};
use crate::base::flavor::Flavor;
use crate::base::world::{Overlay, World};
use crate::lang::value::print::{Printer, aligned};
use crate::plan::config::Loader;
use crate::plan::inputs::Flag;
use crate::preflight::{InputCompleteness, Job, Prepared, preflight};
use crate::project::repository::{self, Choice};
use fastrand::Rng;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MODULES: [&str; 2] = ["a", "b"];
const SETTINGS: &str = r#"version = 1
[[target]]
module = "a"
var_files = ["shared.tfvars"]
[[target]]
module = "b"
var_files = ["shared.tfvars"]
"#;

/// A variable, the ways in which a module may declare it, and the ways in which the file may set it. The first
/// of those is right.
type Choices = (
    &'static str,
    &'static [&'static str],
    &'static [(&'static str, &'static str)],
);

#[rustfmt::skip]
const VARIABLES: [Choices; 6] = [
    ("region", &["type = string", "default = \"r0\""], &[("region", "\"r1\""), ("regoin", "\"r1\""), ("Region", "\"r2\"")]),
    ("zones", &["type = list(string)", "type = set(string)", "type = any"], &[("zones", "[\"z\"]"), ("zones", "\"z\""), ("zone", "\"z\"")]),
    ("ports", &["type = list(number)"], &[("ports", "[1]"), ("ports", "80"), ("ports", "\"http\"")]),
    ("release", &["type = string", "type = number"], &[("release", "\"1.10\""), ("release", "1.10")]),
    ("tags", &["type = map(string)"], &[("tags", "{}"), ("tags", "{ a = 1, a = 2 }"), ("tags", "{\n  a = 1\n  b = 2\n  a = 1\n}")]),
    ("net",
     &["type = object({ cidr = string, label = optional(string) })", "type = object({ cidr = optional(string, \"d\") })", "type = any"],
     &[("net", "{ cidr = \"c\" }"), ("net", "{ cird = \"c\" }"), ("net", "{ cidr = \"c\", lable = \"l\" }")]),
];

fn project(rng: &mut Rng) -> Arc<dyn World> {
    let mut world = Overlay::empty();
    world.write(Path::new(".tfguard.toml"), SETTINGS.as_bytes());
    for module in MODULES {
        let mut code = String::new();
        for (name, declarations, _) in VARIABLES {
            let declaration = declarations[rng.usize(..declarations.len())];
            let reference = if rng.usize(..40) == 0 {
                format!("{name}s")
            } else {
                name.to_owned()
            };
            code += &format!(
                "variable \"{name}\" {{ {declaration} }}\noutput \"{name}\" {{ value = var.{reference} }}\n"
            );
        }
        world.write(&Path::new(module).join("main.tf"), code.into_bytes());
    }
    let row = |(_, _, settings): Choices| {
        let (name, value) = settings[if rng.usize(..3) == 0 {
            rng.usize(..settings.len())
        } else {
            0
        }];
        (name.to_owned(), value.to_owned())
    };
    let values = aligned(&VARIABLES.map(row), 0);
    let values = if rng.bool() {
        values.replace('\n', "\r\n")
    } else {
        values
    };
    world.write(Path::new("shared.tfvars"), values.into_bytes());
    Arc::new(world)
}

/// The world after `check --fix` on one folder, and each changed file's text before and after.
fn fixed(
    world: &Arc<dyn World>,
    path: &str,
    allows_unsafe: bool,
) -> (Arc<dyn World>, Vec<[String; 2]>) {
    let loader = Loader::new(world.clone());
    let choice = Choice::Paths(vec![PathBuf::from(path)]);
    let tasks = repository::plan(&loader, &choice).unwrap().tasks;
    let request = FixRequest {
        tasks: &tasks,
        findings: &repository::check(&loader, &tasks, 1, repository::OtherRuns::MayExist).findings,
        hide: &|_| {},
        allows_unsafe,
    };
    let draft = fix(&loader, &request).draft;
    let files = draft.changed_files().into_iter();
    let texts = files.map(|file| [file.before.text.clone(), file.after.clone()]);
    (draft.loader().sources.world().clone(), texts.collect())
}

/// The errors of a module's plan, and its outputs. It shares nothing with the trial but the evaluator.
fn plan(world: &Arc<dyn World>, module: &str) -> (Vec<String>, Vec<String>) {
    let loader = Loader::new(world.clone());
    let flags = [Flag::File("../shared.tfvars".into())];
    let completeness = InputCompleteness::Complete {
        elsewhere: Vec::new(),
    };
    let job = Job::portable(
        &**world,
        Path::new(module),
        &flags,
        completeness,
        Arc::default(),
    );
    let findings = preflight(&loader, &job, Some(Flavor::OpenTofu)).findings;
    let errors = findings.iter().filter(|finding| finding.is_error());
    let prepared = Prepared::new(&loader, &job, Flavor::OpenTofu);
    let results = prepared.check(true).evaluation.results();
    (
        errors.map(|error| error.summary.clone()).collect(),
        results
            .iter()
            .map(|value| Printer::default().block(value, 0))
            .collect(),
    )
}

/// Whether an error is about a value that went unchecked before, because the file misspelt its variable's name.
fn was_hidden(error: &str, errors_before: &[String]) -> bool {
    VARIABLES.iter().any(|(name, ..)| {
        let unset = format!("`var.{name}` is required, and nothing sets it");
        error.contains(&format!("`var.{name}")) && errors_before.contains(&unset)
    })
}

#[test]
fn a_fix_brings_no_error_keeps_a_working_plan_and_is_final() {
    let (mut fixed_plans, mut working_plans_edited, mut changed_by_unsafe) = (0, 0, 0);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let world = project(rng);
        let path = if rng.bool() { "a" } else { "" };
        let allows_unsafe = seed % 3 == 0;
        let (after, changes) = fixed(&world, path, allows_unsafe);
        for module in MODULES {
            let (errors_before, values_before) = plan(&world, module);
            let (errors_after, values_after) = plan(&after, module);
            for error in &errors_after {
                assert!(
                    errors_before.contains(error) || was_hidden(error, &errors_before),
                    "seed {seed}: {error} is not among {errors_before:?}"
                );
            }
            if errors_before.is_empty() && !allows_unsafe {
                assert_eq!(values_before, values_after, "seed {seed}");
                working_plans_edited += usize::from(!changes.is_empty());
            }
            fixed_plans += usize::from(!errors_before.is_empty() && errors_after.is_empty());
            changed_by_unsafe +=
                usize::from(errors_before.is_empty() && values_before != values_after);
        }
        for [old, new] in &changes {
            let has_bare_line_end = new.replace("\r\n", "").contains('\n');
            assert_eq!(has_bare_line_end, !old.contains('\r'), "seed {seed}");
        }
        assert_eq!(fixed(&after, path, allows_unsafe).1.len(), 0, "seed {seed}");
    }
    let counts = [fixed_plans, working_plans_edited, changed_by_unsafe];
    assert!(
        counts.iter().all(|count| *count >= 10),
        "too few cases of some kind: {counts:?}"
    );
}
