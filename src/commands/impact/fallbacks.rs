//! Workspaces that a module does not name, and serves with a fallback.
//!
//! ```hcl
//! count = lookup({ prod = 3 }, terraform.workspace, 1)
//! ```
//!
//! Only `prod` is found, but the module works in any workspace. So an edit that removes `prod` changes that workspace,
//! and does not remove it. An edit of the `1` changes all the others, for which `default` stands.

use super::pairs::{RunPair, module_of};
use super::run::Analysis;
use super::{ImpactRequest, Revision, Revisions};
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

/// `task` in another workspace, if nothing fails there.
fn working_in(workspace: &str, task: &Task, loader: &Loader) -> Option<Task> {
    let task = task.in_workspace(workspace);
    let works = contained(|| {
        task.with_job(loader, |loader, job| {
            let prepared = Prepared::new(loader, job, task.rules());
            let evaluation = snapshot::evaluate(&prepared, Goal::Everything, Unset::HasItsDefault);
            evaluation.failures.mistakes.is_empty()
        })
    });
    works.ok().flatten()?.then_some(task)
}

/// Pairs each workspace that only one revision names with its fallback in the other. `others` are runs in no pair.
pub fn complete(pairs: &mut [RunPair], others: &Revisions<Vec<Task>>, request: &ImpactRequest<'_>) {
    for missing in [Revision::Before, Revision::After] {
        let paired = pairs.iter().filter_map(|it| it.tasks.get(missing).as_ref());
        let known = paired.chain(others.get(missing));
        let by_inputs: HashMap<Inputs<'_>, &Task> = known.map(|it| (inputs_of(it), it)).collect();
        let partners = parallel::map(pairs, "preparing run", |pair| {
            let task = pair.task();
            let is_alone = pair.tasks.get(missing).is_none() && task.has_guessed_workspace();
            let sibling = by_inputs.get(&inputs_of(task)).filter(|_| is_alone)?;
            working_in(task.workspace()?, sibling, request.loaders.get(missing))
        });
        for (pair, partner) in pairs.iter_mut().zip(partners) {
            let task = match missing {
                Revision::Before => &mut pair.tasks.before,
                Revision::After => &mut pair.tasks.after,
            };
            *task = task.take().or(partner);
        }
    }
}

/// A pair in the `default` workspace for each module that has guessed workspaces, and works in that one too.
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
        let tasks = Revisions {
            after: Some(working_in(DEFAULT, after, request.loaders.after)?),
            before: Some(working_in(DEFAULT, before, request.loaders.before)?),
        };
        Some(RunPair { tasks })
    });
    made.into_iter().flatten().collect()
}

/// Files that are passed by name belong to the workspace that they are named after.
fn has_own_files(task: &Task) -> bool {
    task.run.as_ref().is_some_and(|run| !run.files.is_empty())
}

/// Whether a run in `default` lists a block or an output that no other run of its module does. If not, it is left out,
/// since that workspace is seldom deployed.
pub fn adds_something(in_default: &Analysis, others: &[Analysis]) -> bool {
    fn listed(analysis: &Analysis) -> impl Iterator<Item = (Option<super::Action>, &str)> {
        let run = &analysis.impact;
        let changes = run.changes.iter().map(|it| (Some(it.action), &*it.block));
        let rest = run.unsure.iter().map(|it| &it.address).chain(&run.outputs);
        changes.chain(rest.map(|name| (None, name.split('[').next().unwrap_or(name))))
    }
    let of_module = others
        .iter()
        .filter(|it| it.impact.module == in_default.impact.module);
    let known: HashSet<_> = of_module.flat_map(listed).collect();
    listed(in_default).any(|it| !known.contains(&it))
}
