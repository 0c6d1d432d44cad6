//! Tries edits in memory, and compares the results of each known input before and after them.

use super::{Edit, KnownInput, apply};
use crate::config::{Loader, Variable};
use crate::diagnostic::Diagnostic;
use crate::evaluation::{Goal, Setup, evaluate};
use crate::flavor::Flavor;
use crate::ids::Id;
use crate::parallel;
use crate::preflight::{Job, Prepared};
use crate::value::Value;
use crate::world::Overlay;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub struct Candidate {
    variable: Id<Variable>,
    pub edit: Edit,
    /// The configuration with this edit alone.
    alone: OnceLock<Loader>,
}

impl Candidate {
    pub fn new(variable: Id<Variable>, edit: Edit) -> Candidate {
        Candidate {
            variable,
            edit,
            alone: OnceLock::new(),
        }
    }
}

/// Takes out each candidate that changes some result, and gives its variable with the name of that input.
pub fn remove_refuted<'i>(
    candidates: &mut Vec<Candidate>,
    original: &Loader,
    inputs: &'i [KnownInput],
    flavor: Flavor,
) -> Vec<(Id<Variable>, &'i str)> {
    let mut removed = Vec::new();
    while !candidates.is_empty() {
        let before = removed.len();
        let together = edited(original, candidates.iter().map(|candidate| &candidate.edit));
        let verdicts = parallel::map(inputs, "verifying input", |input| {
            refuted(candidates, &together, original, &input.job, flavor)
        });
        for (input, refuted) in inputs.iter().zip(verdicts) {
            let taken =
                candidates.extract_if(.., |candidate| refuted.contains(&candidate.variable));
            removed.extend(taken.map(|candidate| (candidate.variable, input.name.as_str())));
        }
        if removed.len() == before {
            break;
        }
    }
    removed
}

fn edited<'a>(original: &Loader, edits: impl IntoIterator<Item = &'a Edit>) -> Loader {
    let mut world = Overlay::over(original.sources.world().clone());
    for (file, text) in apply(edits) {
        world.write(Path::new(&file.name), text.into_bytes());
    }
    Loader::new(Arc::new(world))
}

/// The candidates that change what one input gives: each that does so alone or, if none does, all of them.
fn refuted(
    candidates: &[Candidate],
    together: &Loader,
    original: &Loader,
    job: &Job,
    flavor: Flavor,
) -> Vec<Id<Variable>> {
    let Some(before) = results(original, job, flavor) else {
        return Vec::new();
    };
    let agrees = |loader: &Loader| {
        let after = results(loader, job, flavor);
        after.is_some_and(|after| {
            before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| are_alike(a, b))
        })
    };
    if agrees(together) {
        return Vec::new();
    }
    let fails_alone = |candidate: &&Candidate| {
        !agrees(
            candidate
                .alone
                .get_or_init(|| edited(original, [&candidate.edit])),
        )
    };
    let guilty: Vec<&Candidate> = candidates.iter().filter(fails_alone).collect();
    let guilty = if guilty.is_empty() {
        candidates.iter().collect()
    } else {
        guilty
    };
    guilty.iter().map(|candidate| candidate.variable).collect()
}

/// Everything that leaves the configuration under these inputs, or `None` if they have an error.
fn results(loader: &Loader, job: &Job, flavor: Flavor) -> Option<Vec<Value>> {
    let prepared = Prepared::new(loader, job, flavor);
    let evaluation = evaluate(
        Setup {
            keeps_arguments: true,
            ..prepared.setup()
        },
        Goal::Everything,
        |_| false,
    );
    let mut problems = prepared
        .inputs
        .problems
        .iter()
        .chain(&prepared.tree.root().problems);
    let has_failed =
        problems.any(Diagnostic::is_refusal) || !evaluation.failures.mistakes.is_empty();
    (!has_failed).then(|| evaluation.results())
}

fn are_alike(a: &Value, b: &Value) -> bool {
    if !a.is_collection() || std::mem::discriminant(&a.kind) != std::mem::discriminant(&b.kind) {
        return a.same_content(b) || (!a.is_known() && !b.is_known());
    }
    let keys = |value: &'_ Value| {
        value
            .entries()
            .iter()
            .map(|entry| entry.key.clone())
            .collect::<Vec<_>>()
    };
    keys(a) == keys(b)
        && a.child_count() == b.child_count()
        && a.children().zip(b.children()).all(|(a, b)| are_alike(a, b))
}
