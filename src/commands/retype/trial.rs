//! Compares what each known run would plan with and without the new types.
//!
//! `infer` has already reasoned that nothing can change. This is a second opinion, from the evaluator.

use crate::base::flavor::Flavor;
use crate::commands::edit::{Draft, Patch, Trial};
use crate::commands::snapshot::{self, Snapshot, SnapshotComparison, Unset};
use crate::lang::diagnostic::Diagnostic;
use crate::plan::config::Loader;
use crate::plan::instances::Goal;
use crate::preflight::{Job, Prepared};

/// A root module, with one set of inputs that it is known to get.
pub struct KnownRun {
    /// For a message.
    pub name: String,
    pub job: Job,
    pub flavor: Flavor,
}

/// The runs of one root that are evaluated: all, unless its tree is so large that this would take minutes.
pub fn affordable(runs: Vec<KnownRun>, calls_in_tree: usize) -> impl Iterator<Item = KnownRun> {
    const MAX_CALLS: usize = 10_000;
    let stride = (runs.len() * calls_in_tree).div_ceil(MAX_CALLS);
    // The last is the one with the command's own inputs, and is always taken.
    runs.into_iter().rev().step_by(stride.max(1)).rev()
}

/// For each patch, the name of a run whose results it would change, if there is one.
pub fn verdicts<'r>(
    draft: &Draft<'_>,
    patches: &[Patch],
    affected: &[Vec<usize>],
    runs: &'r [KnownRun],
) -> Vec<Result<(), &'r str>> {
    let trial = Trial {
        draft,
        patches,
        affected,
    };
    trial.run(|attempt| {
        let run = &runs[attempt.run];
        // A run that fails already has no results to change.
        let Some(before) = run.snapshot(draft.loader()) else {
            return Ok(());
        };
        let is_same = run.snapshot(attempt.loader).is_some_and(|after| {
            SnapshotComparison::new(&before, &after, &[])
                .first_changed_block()
                .is_none()
        });
        is_same.then_some(()).ok_or(run.name.as_str())
    })
}

impl KnownRun {
    /// `None` if the run has an error.
    fn snapshot(&self, loader: &Loader) -> Option<Snapshot> {
        let prepared = Prepared::new(loader, &self.job, self.flavor);
        let evaluation = snapshot::evaluate(&prepared, Goal::Everything, Unset::HasItsDefault);
        let mut problems = (prepared.inputs.problems.iter()).chain(&prepared.tree.root().problems);
        let fails =
            problems.any(Diagnostic::is_refusal) || !evaluation.failures.mistakes.is_empty();
        (!fails).then(|| Snapshot::of(&prepared, &evaluation))
    }
}
