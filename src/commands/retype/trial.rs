//! Tries edits in memory, and compares the results of each known input before and after them.
//!
//! `infer` has already reasoned that nothing can change. This is a second opinion, from the evaluator.

use super::reach::{Member, Reach};
use super::supplies::{Supplies, ValueFile};
use super::{Edit, with_edits};
use crate::base::flavor::Flavor;
use crate::base::ids::Id;
use crate::base::parallel;
use crate::base::world::paths;
use crate::lang::diagnostic::Diagnostic;
use crate::lang::value::Value;
use crate::plan::config::Loader;
use crate::plan::inputs::{Flag, ValueSource, as_argument, automatic_rank};
use crate::plan::instances::{Goal, Setup, evaluate};
use crate::preflight::{Job, Prepared};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A root module, with one set of inputs that it is known to get.
pub struct KnownInput {
    /// For a message.
    name: String,
    job: Job,
    flavor: Flavor,
}

/// The module with the inputs at hand, with its automatic files alone, and with each other file.
pub fn known_inputs(
    loader: &Loader,
    reach: &Reach,
    supplies: &Supplies<'_>,
    id: Id<Member>,
    at_hand: Job,
) -> Vec<KnownInput> {
    let Member { folder, flavor, .. } = &reach.members[id];
    let source_of = |path: &Path| -> Arc<dyn ValueSource> {
        Arc::new(Flag::File(as_argument(loader.world(), path, folder)))
    };
    let files = supplies.files[id]
        .iter()
        .filter(|file| file.can_be_passed());
    let (mut automatic, named): (Vec<&ValueFile>, Vec<&ValueFile>) =
        files.partition(|file| file.is_automatic_in(folder));
    automatic.sort_by_key(|file| automatic_rank(paths::name_of(&file.path)));
    // They are named here, as listing the folder for each input would take quadratic time.
    let automatic: Vec<_> = automatic.iter().map(|file| source_of(&file.path)).collect();

    let mut inputs = Vec::new();
    for file in named {
        let mut job = at_hand.clone();
        job.request.sources = automatic.clone();
        job.request.sources.push(source_of(&file.path));
        inputs.push(KnownInput {
            name: paths::display(&file.path),
            job,
            flavor: *flavor,
        });
    }
    let name = format!("the inputs at hand in `{}`", paths::display(folder));
    inputs.push(KnownInput {
        name,
        job: at_hand,
        flavor: *flavor,
    });
    inputs
}

/// The inputs of one root that are evaluated: all, unless its tree is so large that this would take minutes.
pub fn affordable(
    inputs: Vec<KnownInput>,
    calls_in_tree: usize,
) -> impl Iterator<Item = KnownInput> {
    const MAX_CALLS: usize = 10_000;
    let stride = (inputs.len() * calls_in_tree).div_ceil(MAX_CALLS);
    // The last is the one with the inputs at hand.
    inputs.into_iter().rev().step_by(stride.max(1)).rev()
}

/// Takes out each edit that changes some result, and gives it with the name of that input.
pub fn remove_refuted<'i>(
    edits: &mut Vec<Edit>,
    original: &Loader,
    inputs: &'i [KnownInput],
) -> Vec<(Edit, &'i str)> {
    let mut removed = Vec::new();
    let mut suspects: Vec<&KnownInput> = inputs.iter().collect();
    let mut is_full_round = true;
    while !edits.is_empty() {
        let edited = with_edits(original, edits);
        let verdicts = parallel::map(&suspects, "verifying input", |input| {
            input.is_changed(original, &edited)
        });
        let changed = suspects
            .iter()
            .zip(verdicts)
            .filter(|(_, is_changed)| *is_changed);
        suspects = changed.map(|(input, _)| *input).collect();
        if let Some(input) = suspects.first() {
            let culprit = first_culprit(edits, original, input);
            removed.push((edits.remove(culprit), input.name.as_str()));
            is_full_round = false;
        } else if is_full_round {
            break;
        } else {
            suspects = inputs.iter().collect();
            is_full_round = true;
        }
    }
    removed
}

/// The position of an edit that changes the input's results when it is added to those before it.
fn first_culprit(edits: &[Edit], original: &Loader, input: &KnownInput) -> usize {
    let positions: Vec<usize> = (0..edits.len() - 1).collect();
    positions.partition_point(|&last| {
        !input.is_changed(original, &with_edits(original, &edits[..=last]))
    })
}

impl KnownInput {
    pub fn identity(&self) -> (PathBuf, String) {
        (self.job.request.folder.clone(), self.name.clone())
    }

    /// An input that fails already has no results to change.
    fn is_changed(&self, original: &Loader, edited: &Loader) -> bool {
        let Some(before) = self.results(original) else {
            return false;
        };
        self.results(edited).is_none_or(|after| {
            before.len() != after.len() || !before.iter().zip(&after).all(|(a, b)| are_alike(a, b))
        })
    }

    /// Everything that leaves the configuration under these inputs, or `None` if they have an error.
    fn results(&self, loader: &Loader) -> Option<Vec<Value>> {
        let prepared = Prepared::new(loader, &self.job, self.flavor);
        let setup = Setup {
            keeps_arguments: true,
            ..prepared.setup()
        };
        let evaluation = evaluate(setup, Goal::Everything, |_| false);
        let mut problems = prepared
            .inputs
            .problems
            .iter()
            .chain(&prepared.tree.root().problems);
        if problems.any(Diagnostic::is_refusal) || !evaluation.failures.mistakes.is_empty() {
            return None;
        }
        Some(evaluation.results())
    }
}

fn are_alike(a: &Value, b: &Value) -> bool {
    if !a.is_collection() || std::mem::discriminant(&a.kind) != std::mem::discriminant(&b.kind) {
        return a.same_content(b) || (!a.is_known() && !b.is_known());
    }
    let mut entries = a.entries().iter().zip(b.entries());
    a.child_count() == b.child_count()
        && entries.all(|(a, b)| a.key == b.key)
        && a.children().zip(b.children()).all(|(a, b)| are_alike(a, b))
}
