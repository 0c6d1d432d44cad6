//! Decides whether some fixes may stay, as far as one run can tell.

use super::readers::Readers;
use crate::analysis::redact::{Finding, Location};
use crate::base::source::{FileKind, Span};
use crate::base::words;
use crate::base::world::paths::{self, name_of};
use crate::commands::edit::{Attempt, Draft, Patch};
use crate::commands::snapshot::{self, Address, Relation, Snapshot, SnapshotComparison, Unset};
use crate::lang::diagnostic::Code;
use crate::plan::config::Loader;
use crate::plan::instances::Goal;
use crate::preflight::settings::Level;
use crate::preflight::{Prepared, contained};
use crate::project::repository::{self, Task};
use foldhash::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Why a fix is withheld. `run` describes a run, as in "`app` with `prod.tfvars`".
pub enum WhyWithheld {
    FindingStays,
    NewError {
        code: Code,
        run: String,
    },
    /// `what` is a variable or a block. If not `is_certain`, it is only not proved to stay.
    Changes {
        what: String,
        run: String,
        is_certain: bool,
    },
    NotEvaluated {
        run: String,
    },
    NoRun,
    NotUtf8,
}

impl WhyWithheld {
    /// Whether `--unsafe-fixes` would get past it.
    pub fn makes_it_unsafe(&self) -> bool {
        matches!(
            self,
            WhyWithheld::Changes { .. } | WhyWithheld::NotEvaluated { .. }
        )
    }
}

impl fmt::Display for WhyWithheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            WhyWithheld::FindingStays => write!(f, "the finding would remain"),
            WhyWithheld::NewError { code, run } => write!(f, "it would cause `{code}` in {run}"),
            WhyWithheld::Changes {
                what,
                run,
                is_certain,
            } => {
                let verb = if *is_certain { "would" } else { "may" };
                write!(f, "it {verb} change `{what}` in {run}")
            }
            WhyWithheld::NotEvaluated { run } => {
                write!(
                    f,
                    "{run} reads the file too, and cannot be evaluated to its end"
                )
            }
            WhyWithheld::NoRun => write!(f, "there is no run to try it on"),
            WhyWithheld::NotUtf8 => write!(f, "the file is not UTF-8"),
        }
    }
}

/// A finding, known by what stays the same when the text around it moves.
#[derive(PartialEq, Eq, Hash)]
struct FindingKey {
    code: Code,
    /// The real path, and the offset before any patch.
    place: Option<(PathBuf, usize)>,
}

/// The codes whose fix may give a key of the data the spelling that the code has.
const RESPELLS_A_KEY: [Code; 2] = [Code::MISSING_KEY, Code::MISSING_ATTRIBUTE];

/// What a fix must leave as it is.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    Everything,
    /// The root's variables may change.
    Blocks,
}

/// What is known of one run before any patch. Each part is computed when it is first needed.
#[derive(Default)]
struct RunBefore {
    findings: OnceLock<Vec<Finding>>,
    variables: OnceLock<Option<Snapshot>>,
    everything: OnceLock<Option<Snapshot>>,
}

pub struct Judge<'j> {
    loader: &'j Loader,
    readers: &'j Readers,
    /// For each patch, the finding that it must take away.
    findings: &'j [&'j Finding],
    patches: &'j [Patch],
    allows_unsafe: bool,
    runs_before: Vec<RunBefore>,
}

impl<'j> Judge<'j> {
    pub fn new(
        draft: &'j Draft<'_>,
        readers: &'j Readers,
        findings: &'j [&'j Finding],
        patches: &'j [Patch],
        allows_unsafe: bool,
    ) -> Self {
        Judge {
            loader: draft.loader(),
            readers,
            findings,
            patches,
            allows_unsafe,
            runs_before: (0..readers.run_count())
                .map(|_| RunBefore::default())
                .collect(),
        }
    }

    pub fn judge(&self, attempt: &Attempt<'_>) -> Result<(), WhyWithheld> {
        let task = self.readers.task(attempt.run);
        let before = (self.runs_before[attempt.run].findings)
            .get_or_init(|| repository::perform(task, self.loader).findings);
        let after = repository::perform(task, attempt.loader).findings;
        let old = |finding: &Finding| self.identity(finding, None);
        let new = |finding: &Finding| self.identity(finding, Some(attempt));

        let (old_counts, new_counts) = (
            counts(before.iter().map(old)),
            counts(after.iter().map(new)),
        );
        for &patch in attempt.patches {
            let identity = old(self.findings[patch]);
            if new_counts
                .get(&identity)
                .is_some_and(|now| Some(now) >= old_counts.get(&identity))
            {
                return Err(WhyWithheld::FindingStays);
            }
        }

        let is_failure = |it: &&Finding| it.is_error() || it.code == Code::INTERNAL_ERROR;
        let old_errors = counts(before.iter().filter(is_failure).map(old));
        let new_errors = counts(after.iter().filter(is_failure).map(new));
        for error in after.iter().filter(is_failure) {
            let identity = new(error);
            // In a run that fails anyway, an error elsewhere was only hidden by the one that is fixed.
            let is_ours = match error.location() {
                Some(at) => self.is_at_a_patch(at, attempt),
                None => error.code == Code::INTERNAL_ERROR,
            };
            let is_unrelated = !old_errors.is_empty() && !is_ours;
            if new_errors.get(&identity) > old_errors.get(&identity) && !is_unrelated {
                let (code, run) = (error.code, describe(task));
                return Err(WhyWithheld::NewError { code, run });
            }
        }

        // Where the engine is sure to refuse the very thing that is fixed, no plan with the old value exists.
        let proofs = counts(before.iter().filter(|it| is_proof(it, task)).map(old));
        let fixed = || attempt.patches.iter().map(|&patch| self.findings[patch]);
        if self.allows_unsafe {
            Ok(())
        } else if !fixed().all(|finding| proofs.contains_key(&old(finding))) {
            self.keeps_the_plan(attempt, Kept::Everything)
        } else if fixed().any(|finding| RESPELLS_A_KEY.contains(&finding.code)) {
            // The typo may be in the code, and the key that is respelt may then name something that is deployed.
            self.keeps_the_plan(attempt, Kept::Blocks)
        } else {
            Ok(())
        }
    }

    fn identity(&self, finding: &Finding, attempt: Option<&Attempt<'_>>) -> FindingKey {
        let place = finding.location().map(|at| {
            let name = Path::new(&at.name);
            let path = self.loader.real_path(name).unwrap_or(name.to_owned());
            let byte = attempt.map_or(at.start.byte, |it| it.original_offset(&path, at.start.byte));
            (path, byte)
        });
        FindingKey {
            code: finding.code,
            place,
        }
    }

    /// Whether a place after the patches is text that one of them wrote or enclosed.
    fn is_at_a_patch(&self, at: &Location, attempt: &Attempt<'_>) -> bool {
        let path = self
            .loader
            .real_path(Path::new(&at.name))
            .unwrap_or_default();
        let [start, end] = [at.start, at.end].map(|it| attempt.original_offset(&path, it.byte));
        let mut patches = attempt.patches.iter().map(|&patch| &self.patches[patch]);
        patches.any(|Patch { file, edits }| {
            file.path == path
                && edits.iter().any(|edit| edit.bytes.start <= end)
                && edits.iter().any(|edit| edit.bytes.end >= start)
        })
    }

    /// A repaired block in which a key that the patches wrote shows.
    fn shows_respelt_key<'s>(
        &self,
        attempt: &Attempt<'_>,
        comparison: &SnapshotComparison<'s>,
    ) -> Option<&'s Address> {
        let is_other = |span: Span| {
            let file = attempt.loader.sources.file(span);
            file.is_some_and(|file| {
                let location = Location::of(&file, span);
                file.kind == FileKind::Configuration && !self.is_at_a_patch(&location, attempt)
            })
        };
        let patches = attempt.patches.iter().map(|&patch| &self.patches[patch]);
        let mut edits = patches.flat_map(|it| &it.edits);
        edits.find_map(|edit| comparison.first_repair_with_key(&edit.text, &is_other))
    }

    /// The proof that a fix is safe: whatever the engine accepted in this run stays as it is.
    fn keeps_the_plan(&self, attempt: &Attempt<'_>, kept: Kept) -> Result<(), WhyWithheld> {
        let task = self.readers.task(attempt.run);
        let files = attempt
            .patches
            .iter()
            .map(|&patch| &self.patches[patch].file);
        let only_values_change = kept == Kept::Everything
            && files.clone().all(|file| {
                let mut readers = self.readers.of(&file.path);
                readers.any(|reader| reader.run == attempt.run && reader.takes_only_values)
            });
        let run_before = &self.runs_before[attempt.run];
        let before = match only_values_change {
            true => &run_before.variables,
            false => &run_before.everything,
        };
        let before = before.get_or_init(|| snapshot_of(task, self.loader, only_values_change));
        let after = snapshot_of(task, attempt.loader, only_values_change);
        let (Some(before), Some(after)) = (before, &after) else {
            let run = describe(task);
            return Err(WhyWithheld::NotEvaluated { run });
        };
        let names: Vec<String> = files
            .map(|it| name_of(Path::new(&it.name)).to_owned())
            .collect();
        let comparison = SnapshotComparison::new(before, after, &names);
        let variable = (comparison.first_changed_variable()).filter(|_| kept == Kept::Everything);
        let change =
            (variable.map(|(name, relation)| (format!("var.{name}"), relation))).or_else(|| {
                let (address, relation) = comparison.first_changed_block()?;
                Some((address.without_keys(), relation))
            });
        let change = change.or_else(|| {
            let respelt =
                (kept == Kept::Blocks).then(|| self.shows_respelt_key(attempt, &comparison));
            Some((respelt??.without_keys(), Relation::Unsure))
        });
        change.map_or(Ok(()), |(what, relation)| {
            Err(WhyWithheld::Changes {
                what,
                run: describe(task),
                is_certain: relation == Relation::Changed,
            })
        })
    }
}

fn counts(identities: impl Iterator<Item = FindingKey>) -> HashMap<FindingKey, usize> {
    let mut counts = HashMap::default();
    for identity in identities {
        *counts.entry(identity).or_default() += 1;
    }
    counts
}

/// An error proves that the engine refuses the run, unless the settings made it one.
fn is_proof(finding: &Finding, task: &Task) -> bool {
    let file = finding.location().filter(|at| at.is_on_disk);
    let level = task
        .settings
        .level(finding.code, file.map(|at| at.name.as_str()));
    finding.is_error() && level != Level::Error
}

/// `None` if the run cannot be evaluated to its end.
fn snapshot_of(task: &Task, loader: &Loader, only_variables: bool) -> Option<Snapshot> {
    let take = |loader: &Loader, job: &_| {
        let prepared = Prepared::new(loader, job, task.rules());
        let variables: Vec<_> = prepared.tree.root().variables.ids().collect();
        let evaluate = |goal| snapshot::evaluate(&prepared, goal, Unset::MayBeAnything);
        match only_variables {
            true => Snapshot::of_variables(&prepared, &evaluate(Goal::Variables(&variables))),
            false => Snapshot::of(&prepared, &evaluate(Goal::Everything)),
        }
    };
    // A variable file that belongs to no module has no plan to keep.
    let snapshot = contained(|| task.with_job(loader, take).unwrap_or_default());
    snapshot.ok().filter(|snapshot| !snapshot.is_incomplete)
}

/// Such as "`app` with `envs/prod.tfvars`".
fn describe(task: &Task) -> String {
    let module = paths::display(task.module.as_deref().unwrap_or(Path::new("")));
    match &task.inputs[..] {
        [] => format!("`{module}`"),
        inputs => {
            let inputs = words::list(inputs.iter().map(|input| paths::display(input)));
            format!("`{module}` with {inputs}")
        }
    }
}
