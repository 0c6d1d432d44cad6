//! The work of `tfguard impact`: what an edit does to each run, found by evaluating two revisions.
//!
//! ```hcl
//! names = ["api", "web", "jobs"]    ->    names = ["api", "jobs"]
//! ```
//!
//! With `count = length(var.names)`, this deletes the instance `[2]`, updates `[1]` from `"web"` to `"jobs"`, and gets the
//! warning `shifted-instances`.
//!
//! | Step | File |
//! | --- | --- |
//! | Pair each run with the same run at the base | `pairs`, `fallbacks` |
//! | Evaluate both, and compare their snapshots | `run`, `moves`, `changes` |
//! | Find the edited line behind each change | `causes`, `edited` |
//! | Warn of what was probably not meant | `warnings` |
//! | Turn the result into text that holds no secret of either revision | `render` |

mod causes;
mod changes;
mod edited;
mod fallbacks;
mod moves;
mod pairs;
mod render;
mod run;
mod warnings;

use crate::analysis::redact::{Finding, Location, SharedSecrets};
use crate::base::parallel;
use crate::plan::config::Loader;
use crate::preflight::{contained, general_findings};
use crate::project::repository::{Choice, OtherRuns, Task, shown_from_outside};
use edited::EditedFiles;
use pairs::RunPair;
use run::Analysis;
use serde::Serialize;
use std::path::PathBuf;

/// Something that exists once for the base, and once for the files as they are now.
#[derive(Clone, Copy)]
pub struct Revisions<T> {
    pub before: T,
    pub after: T,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Revision {
    Before,
    After,
}

impl<T> Revisions<T> {
    fn get(&self, revision: Revision) -> &T {
        match revision {
            Revision::Before => &self.before,
            Revision::After => &self.after,
        }
    }

    fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Revisions<U> {
        Revisions {
            before: convert(&self.before),
            after: convert(&self.after),
        }
    }

    fn zip<'a, 'b, U>(&'a self, other: &'b Revisions<U>) -> Revisions<(&'a T, &'b U)> {
        Revisions {
            before: (&self.before, &other.before),
            after: (&self.after, &other.after),
        }
    }
}

pub struct ImpactRequest<'a> {
    pub loaders: Revisions<&'a Loader>,
    /// The runs that `choice` picks in the files as they are now.
    pub tasks: &'a [Task],
    pub choice: &'a Choice,
    /// The absolute paths that differ from the base.
    pub changed: &'a [PathBuf],
    /// `check` wants only the warnings.
    pub lists_changes: bool,
}

#[derive(Default)]
pub struct Impact {
    pub runs: Vec<RunImpact>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Existing,
    Added,
    Removed,
}

pub struct RunImpact {
    pub module: String,
    pub inputs: Vec<String>,
    pub workspace: Option<String>,
    pub has_guessed_workspace: bool,
    pub status: RunStatus,
    /// Deletions come first.
    pub changes: Vec<InstanceChange>,
    pub unsure: Vec<Unsure>,
    /// The root outputs that change, or may.
    pub outputs: Vec<String>,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Delete,
    Forget,
    Update,
    Create,
    Move,
}

pub struct InstanceChange {
    pub address: String,
    /// The address without its keys.
    pub block: String,
    pub action: Action,
    pub previous_address: Option<String>,
    pub arguments: Vec<ArgumentChange>,
    pub causes: Vec<EditCause>,
    /// It is deleted although it has `prevent_destroy`.
    pub is_protected: bool,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct ArgumentChange {
    /// The argument's name.
    #[serde(skip)]
    pub name: String,
    /// Such as `tags.team`.
    pub path: String,
    pub before: String,
    pub after: String,
    /// Such as "in part", where the two are only the known parts of an opaque value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// An edited input or expression that leads to a change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct EditCause {
    /// Such as `var.pools["a"].size`.
    pub path: String,
    pub location: Location,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Unsure {
    /// `*` stands for the whole run.
    pub address: String,
    pub reason: String,
    /// It is listed only because it reads an attribute of something else that may change.
    #[serde(skip)]
    pub is_knock_on: bool,
}

impl Unsure {
    fn of_whole_run(reason: String) -> Unsure {
        Unsure {
            address: "*".to_owned(),
            reason,
            is_knock_on: false,
        }
    }
}

pub fn compare(request: &ImpactRequest<'_>) -> anyhow::Result<Impact> {
    let mut pairs = pairs::of(request)?;
    let found = pairs.len();
    if request.lists_changes {
        pairs.extend(fallbacks::pairs_in_default(&pairs, request));
    }
    let is_only_pair = pairs.len() == 1;
    let edited = EditedFiles::new(request.loaders, request.changed);
    let analyse = |pair: &RunPair, shared: Option<&Revisions<SharedSecrets>>| {
        contained(|| run::analyse(pair, is_only_pair, request, &edited, shared)).unwrap_or_else(
            |bug| {
                let sources = &request.loaders.after.sources;
                Analysis::of_failure(
                    pair,
                    general_findings(&[*bug], &pair.task().settings, sources),
                )
            },
        )
    };
    let mut analyses = parallel::map(&pairs, "comparing", |pair| analyse(pair, None));

    let shared = shared_secrets(request, &pairs, &analyses);
    let shows_a_secret = |analysis: &Analysis| {
        let Revisions { before, after } = shared.zip(&analysis.exposures);
        [before, after]
            .iter()
            .any(|(shared, own)| shared.are_shown_by(own))
    };
    let leaking: Vec<usize> = (0..pairs.len())
        .filter(|&it| shows_a_secret(&analyses[it]))
        .collect();
    let again = parallel::map(&leaking, "comparing again", |&it| {
        analyse(&pairs[it], Some(&shared))
    });
    for (position, analysis) in leaking.into_iter().zip(again) {
        analyses[position] = analysis;
    }

    let in_default = pairs
        .split_off(found)
        .into_iter()
        .zip(analyses.split_off(found));
    for (pair, analysis) in in_default {
        if fallbacks::adds_something(&analysis, &analyses) {
            pairs.push(pair);
            analyses.push(analysis);
        }
    }

    let findings = warnings::across_runs(request, &pairs, &mut analyses);
    let runs = analyses
        .into_iter()
        .map(|analysis| analysis.impact)
        .collect();
    Ok(Impact { runs, findings })
}

/// What any run marks as secret in the files of those runs that show something.
fn shared_secrets(
    request: &ImpactRequest<'_>,
    pairs: &[RunPair],
    analyses: &[Analysis],
) -> Revisions<SharedSecrets> {
    let of = |revision: Revision| {
        let loader = *request.loaders.get(revision);
        let tasks = pairs
            .iter()
            .filter_map(|pair| pair.tasks.get(revision).clone());
        let own = analyses
            .iter()
            .map(|analysis| analysis.exposures.get(revision));
        let outside = (pairs.iter().zip(own.clone()))
            .flat_map(|(pair, exposure)| shown_from_outside(loader, exposure, pair.module()));
        let others = OtherRuns::MayExist.exposures(loader, outside, &tasks.collect::<Vec<_>>());
        SharedSecrets::of(own.chain(&others), loader.sources.world().clone())
    };
    Revisions {
        before: of(Revision::Before),
        after: of(Revision::After),
    }
}
