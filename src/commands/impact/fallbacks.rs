//! Workspaces that a module does not name, and serves with a fallback.
//!
//! ```hcl
//! count = lookup({ prod = 3 }, terraform.workspace, 1)
//! ```
//!
//! Only `prod` is found, but the module works in any workspace. So an edit that removes `prod` changes that workspace,
//! and does not remove it. An edit of the `1` changes every other workspace, and `default` is compared in their place.

use super::pairs::{RunPair, module_of};
use super::run::Analysis;
use super::{ImpactRequest, Revision, Revisions, RunImpact};
use crate::base::parallel;
use crate::commands::snapshot::{self, Unset};
use crate::plan::config::Loader;
use crate::plan::instances::Goal;
use crate::preflight::{Prepared, contained};
use crate::project::repository::Task;
use foldhash::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The workspace that every backend has.
const DEFAULT: &str = "default";

/// A module and its files, which the runs of its workspaces have in common.
type Inputs<'t> = (&'t Path, &'t [PathBuf]);

fn inputs_of(task: &Task) -> Inputs<'_> {
    (module_of(task), &task.inputs)
}

/// Whether nothing fails in a task's workspace, and no file that is named after its `environment` is missing.
fn works(task: &Task, environment: &str, loader: &Loader) -> bool {
    // An absent file is opaque, and no failure. A deleted one fails unless it has a fallback.
    let is_missing = |file: &PathBuf| {
        let world = loader.world();
        world.name_of(file).contains(environment)
            && !world.has_entry(file)
            && !world.was_removed(file)
    };
    let verdict = contained(|| {
        task.with_job(loader, |loader, job| {
            let prepared = Prepared::new(loader, job, task.rules());
            let evaluation = snapshot::evaluate(&prepared, Goal::Everything, Unset::HasItsDefault);
            evaluation.failures.mistakes.is_empty()
                && !evaluation
                    .events
                    .expressions
                    .file_reads
                    .iter()
                    .any(is_missing)
        })
    });
    matches!(verdict, Ok(Some(true)))
}

/// Pairs each workspace that only one revision names with its fallback in the other. `others` are runs in no pair.
pub fn complete(pairs: &mut [RunPair], others: &Revisions<Vec<Task>>, request: &ImpactRequest<'_>) {
    for missing in [Revision::Before, Revision::After] {
        let paired = pairs.iter().filter_map(|it| it.tasks.get(missing).as_ref());
        let known = paired.chain(others.get(missing));
        let by_inputs: HashMap<Inputs<'_>, &Task> = known.map(|it| (inputs_of(it), it)).collect();
        let is_alone = |&at: &usize| {
            pairs[at].tasks.get(missing).is_none() && pairs[at].task().has_guessed_workspace()
        };
        let alone: Vec<usize> = (0..pairs.len()).filter(is_alone).collect();
        let partners = parallel::map(&alone, "preparing run", |&at| {
            let task = pairs[at].task();
            let partner = (by_inputs.get(&inputs_of(task))?).in_workspace(task.workspace()?);
            let environment = task.run.as_ref()?.names().next()?;
            works(&partner, environment, request.loaders.get(missing)).then_some(partner)
        });
        for (at, partner) in alone.into_iter().zip(partners) {
            match missing {
                Revision::Before => pairs[at].tasks.before = partner,
                Revision::After => pairs[at].tasks.after = partner,
            }
        }
    }
}

/// A pair in the `default` workspace for each module that has guessed workspaces, and worked in that one too at the base.
pub fn pairs_in_default(pairs: &[RunPair], request: &ImpactRequest<'_>) -> Vec<RunPair> {
    let in_default = pairs
        .iter()
        .filter(|it| it.task().workspace() == Some(DEFAULT));
    let mut seen: HashSet<Inputs<'_>> = in_default.map(|it| inputs_of(it.task())).collect();
    let one_of_each: Vec<(&Task, &Task)> = pairs
        .iter()
        .filter_map(|pair| pair.tasks.before.as_ref().zip(pair.tasks.after.as_ref()))
        .filter(|(_, after)| after.has_guessed_workspace() && !has_own_files(after))
        .filter(|(_, after)| seen.insert(inputs_of(after)))
        .collect();
    let made = parallel::map(&one_of_each, "preparing run", |(before, after)| {
        let before = before.in_workspace(DEFAULT);
        works(&before, DEFAULT, request.loaders.before).then(|| RunPair {
            tasks: Revisions {
                before: Some(before),
                after: Some(after.in_workspace(DEFAULT)),
            },
        })
    });
    made.into_iter().flatten().collect()
}

/// Files that are passed by name belong to the workspace that they are named after.
fn has_own_files(task: &Task) -> bool {
    task.run.as_ref().is_some_and(|run| !run.files.is_empty())
}

/// Whether a run in `default` lists something that no other run of its module does. If not, it is left out, since that
/// workspace is seldom deployed.
pub fn adds_something(in_default: &Analysis, others: &[Analysis]) -> bool {
    let of_module = others
        .iter()
        .filter(|it| it.impact.module == in_default.impact.module);
    let known: HashSet<String> = of_module.flat_map(|it| entries(&it.impact)).collect();
    entries(&in_default.impact)
        .iter()
        .any(|it| !known.contains(it))
}

/// A text for each change, argument and output that a run lists, without the name of its workspace.
fn entries(run: &RunImpact) -> Vec<String> {
    let mut all = Vec::new();
    for change in &run.changes {
        let instance = format!("{} {}", change.action as u8, change.address);
        let arguments = change.arguments.iter();
        all.extend(
            arguments.map(|it| format!("{instance} {} {} {}", it.path, it.before, it.after)),
        );
        all.push(instance);
    }
    all.extend(run.unsure.iter().map(|it| it.address.clone()));
    all.extend_from_slice(&run.outputs);
    match &run.workspace {
        Some(name) => all.iter().map(|text| text.replace(name, "")).collect(),
        None => all,
    }
}
