//! Evaluates one run in both revisions, and works out its changes and its warnings.

use super::causes::{CauseFinder, Explanation};
use super::changes::PlannedChanges;
use super::edited::EditedFiles;
use super::moves::Refactorings;
use super::pairs::RunPair;
use super::render::Renderer;
use super::warnings::{self, ComparedRun, RunWarnings};
use super::{ImpactRequest, Revisions, RunImpact, RunStatus, Unsure};
use crate::analysis::redact::{Exposure, Finding, Secrets, SharedSecrets};
use crate::analysis::trace::{Frames, memoized};
use crate::base::parallel;
use crate::base::source::Text;
use crate::base::world::paths;
use crate::commands::snapshot::{
    self, ArgumentTypes, InstanceKey, Snapshot, SnapshotComparison, Unset,
};
use crate::lang::value::Value;
use crate::plan::config::{Loader, Module};
use crate::plan::instances::{Each, Evaluation, Goal, Instance};
use crate::preflight::{Job, Prepared};
use crate::project::repository::Task;
use foldhash::HashMap;

pub struct Analysis {
    pub impact: RunImpact,
    pub warnings: RunWarnings,
    pub exposures: Revisions<Exposure>,
}

impl Analysis {
    fn new(pair: &RunPair) -> Analysis {
        let task = pair.task();
        let impact = RunImpact {
            module: paths::display(pair.module()),
            inputs: task.inputs.iter().map(|it| paths::display(it)).collect(),
            workspace: task.workspace().map(str::to_owned),
            has_guessed_workspace: task.has_guessed_workspace(),
            status: match &pair.tasks {
                Revisions { before: None, .. } => RunStatus::Added,
                Revisions { after: None, .. } => RunStatus::Removed,
                _ => RunStatus::Existing,
            },
            changes: Vec::new(),
            unsure: Vec::new(),
            outputs: Vec::new(),
        };
        Analysis {
            impact,
            warnings: RunWarnings::default(),
            exposures: pair.tasks.map(|_| Exposure::default()),
        }
    }

    fn unsure_of_everything(mut self, reason: &str) -> Analysis {
        self.impact
            .unsure
            .push(Unsure::of_whole_run(reason.to_owned()));
        self
    }

    pub fn of_failure(pair: &RunPair, findings: Vec<Finding>) -> Analysis {
        let mut analysis = Analysis::new(pair).unsure_of_everything("tfguard itself failed on it");
        analysis.warnings.findings = findings;
        let mut unknown = Exposure::default();
        unknown.may_mark_anything = true;
        analysis.set_exposures(
            pair,
            Revisions {
                before: unknown.clone(),
                after: unknown,
            },
        );
        analysis
    }

    /// Every analysis needs them, since other runs must hide what this one marks.
    fn set_exposures(&mut self, pair: &RunPair, exposures: Revisions<Exposure>) {
        let of = |task: &Option<Task>, mut exposure: Exposure| match task {
            Some(task) => {
                task.mark_inputs_if_unsure(&mut exposure);
                exposure
            }
            None => Exposure::default(),
        };
        self.exposures = Revisions {
            before: of(&pair.tasks.before, exposures.before),
            after: of(&pair.tasks.after, exposures.after),
        };
    }
}

/// `shared` has the secrets that other runs mark in this one's files, if it has turned out to show any.
pub fn analyse(
    pair: &RunPair,
    is_only_pair: bool,
    request: &ImpactRequest<'_>,
    edited: &EditedFiles<'_>,
    shared: Option<&Revisions<SharedSecrets>>,
) -> Analysis {
    // To apply the secrets of others, a run needs a loader that has read only its own files.
    let own_loaders = request
        .loaders
        .map(|it| shared.map(|_| it.with_world(it.sources.world().clone())));
    let loaders = own_loaders.zip(&request.loaders);
    let loaders = loaders.map(|(own, usual)| own.as_ref().unwrap_or(usual));
    // A run that is in only one revision stands in for its missing partner, whose snapshot is then left empty.
    let (old_task, old_loader) = match &pair.tasks.before {
        Some(task) => (task, loaders.before),
        None => (pair.task(), loaders.after),
    };
    let new_loader = pair
        .tasks
        .after
        .as_ref()
        .map_or(loaders.before, |_| loaders.after);
    let goals = pair.tasks.map(|task| {
        task.as_ref()
            .map_or(Goal::Variables(&[]), |_| Goal::Everything)
    });
    let analysis = old_task.with_job(old_loader, |old_loader, old_job| {
        pair.task().with_job(new_loader, |loader, job| {
            let (after, types) = prepare(loader, job, pair.task(), request);
            let evaluate_after = || snapshot::evaluate(&after, goals.after, Unset::HasItsDefault);
            let prepare_before = || prepare(old_loader, old_job, old_task, request).0;
            // Several runs keep the cores busy by themselves.
            let (evaluation, before) = match is_only_pair {
                true => parallel::join(evaluate_after, prepare_before),
                false => (evaluate_after(), prepare_before()),
            };
            // A value that fails a validation in both revisions must fail in both, or it would seem to change.
            let old_evaluation = match evaluation.failures.mistakes.is_empty() {
                true => snapshot::evaluate_deployed(&before, goals.before),
                false => snapshot::evaluate(&before, goals.before, Unset::HasItsDefault),
            };
            let evaluations = Revisions {
                before: old_evaluation,
                after: evaluation,
            };
            let prepared = Revisions {
                before: &before,
                after: &after,
            };
            let analysis = analyse_evaluated(
                pair,
                prepared,
                &evaluations,
                &types,
                request,
                edited,
                shared,
            );
            // The process is about to end, so freeing them would only take time.
            if is_only_pair {
                std::mem::forget(evaluations);
            }
            analysis
        })
    });
    analysis.flatten().unwrap_or_else(|| Analysis::new(pair))
}

/// Schemas matter only where values are listed.
fn prepare<'a>(
    loader: &'a Loader,
    job: &'a Job,
    task: &Task,
    request: &ImpactRequest<'_>,
) -> (Prepared<'a>, ArgumentTypes) {
    let mut prepared = Prepared::new(loader, job, task.rules());
    let types = request.lists_changes.then(|| prepared.use_cached_schemas());
    (prepared, types.unwrap_or_default())
}

fn analyse_evaluated(
    pair: &RunPair,
    prepared: Revisions<&Prepared<'_>>,
    evaluations: &Revisions<Evaluation<'_>>,
    types: &ArgumentTypes,
    request: &ImpactRequest<'_>,
    edited: &EditedFiles<'_>,
    shared: Option<&Revisions<SharedSecrets>>,
) -> Analysis {
    let mut analysis = Analysis::new(pair);
    let snapshot = |task: &Option<Task>, prepared, evaluation| match task {
        Some(_) => Snapshot::of(prepared, evaluation).converted(types),
        None => Snapshot::default(),
    };
    let snapshots = Revisions {
        before: snapshot(&pair.tasks.before, prepared.before, &evaluations.before),
        after: snapshot(&pair.tasks.after, prepared.after, &evaluations.after),
    };
    let not_compared = |reason| {
        let mut analysis = Analysis::new(pair).unsure_of_everything(reason);
        analysis.set_exposures(pair, evaluations.map(|it| Exposure::of(it, None)));
        analysis
    };
    if snapshots.before.is_incomplete {
        return not_compared("at the base, it does not parse or is past a limit");
    } else if snapshots.after.is_incomplete {
        return not_compared("it does not parse or is past a limit");
    } else if prepared.after.tree.calls_a_removed_module() {
        return not_compared("it calls a module that is deleted");
    }

    let status = analysis.impact.status;
    let refactorings = Refactorings::of(&prepared.after.tree, prepared.after.flavor);
    let moves = refactorings.moves(&snapshots.before);
    let comparison = SnapshotComparison::new(&snapshots.before, &snapshots.after, &edited.names)
        .with_moves(
            moves
                .iter()
                .map(|it| (it.from.clone(), it.to.clone()))
                .collect(),
        );
    if [prepared.before, prepared.after]
        .iter()
        .all(|it| only_declares(it.tree.root()))
        && status == RunStatus::Existing
        && comparison.first_changed_variable().is_some()
    {
        return not_compared(
            "its module has no resource or output, so the edited values may be passed to other modules",
        );
    }
    let planned = PlannedChanges::of(&comparison, &moves, &refactorings);

    let mut secrets = evaluations.map(Secrets::of);
    if let Some(shared) = shared {
        secrets.before = secrets.before.with_shared(&shared.before);
        secrets.after = secrets.after.with_shared(&shared.after);
    }
    let frames = evaluations.map(Frames::new);
    let finder = CauseFinder::new(frames.map(|it| it), secrets.map(|it| it), edited);
    let renderer = Renderer::new(secrets.map(|it| it), evaluations.map(|it| it), &snapshots);
    let explanations: Vec<Explanation> = match status {
        RunStatus::Existing => planned
            .changes
            .iter()
            .map(|it| finder.explain(it))
            .collect(),
        RunStatus::Added | RunStatus::Removed => Vec::new(),
    };

    if request.lists_changes {
        let places = explanations
            .iter()
            .map(|it| &it.places[..])
            .chain(std::iter::repeat(&[][..]));
        let impact = &mut analysis.impact;
        impact.changes = (planned.changes.iter().zip(places))
            .map(|(it, places)| renderer.change(it, places))
            .collect();
        impact.unsure = planned
            .unsure
            .iter()
            .map(|it| renderer.unsure(it))
            .collect();
        impact.unsure.dedup();
        impact.unsure.extend(unread_edit(pair.task(), request));
        impact.outputs = planned
            .outputs
            .iter()
            .map(|it| it.address.without_keys())
            .collect();
    }
    if status != RunStatus::Removed {
        let run = ComparedRun {
            task: pair.task(),
            is_new: status == RunStatus::Added,
            loader: request.loaders.after,
            prepared: prepared.after,
            types,
            snapshots: &comparison,
            refactorings: &refactorings,
            planned: &planned,
            explanations: &explanations,
            finder: &finder,
            renderer: &renderer,
        };
        analysis.warnings = warnings::of_run(&run, &secrets.after);
    }
    let shows_something = !analysis.impact.changes.is_empty()
        || !analysis.impact.unsure.is_empty()
        || !analysis.warnings.is_empty();
    let exposures = evaluations.zip(&secrets).map(|(evaluation, secrets)| {
        secrets.note_inputs_as_shown();
        Exposure::of(evaluation, shows_something.then_some(secrets))
    });
    analysis.set_exposures(pair, exposures);
    analysis
}

/// Whether it has only declarations, like a folder with the `variables.tf` that several Terragrunt units share.
fn only_declares(module: &Module) -> bool {
    module.resources.len() + module.calls.len() + module.outputs.len() == 0
}

/// An edit to a file of the module that the run's snapshots leave out.
fn unread_edit(task: &Task, request: &ImpactRequest<'_>) -> Option<Unsure> {
    let mut unread = task.run.iter().flat_map(|run| &run.unread_code);
    let name = request
        .loaders
        .after
        .world()
        .name_of(unread.find(|file| request.changed.contains(file))?);
    Some(Unsure::of_whole_run(format!(
        "`{name}` is edited, and Terragrunt replaces it with text that cannot be known offline"
    )))
}

/// A variable or a local of one module instance, in both revisions.
pub struct NamedValues<'e> {
    /// `var` or `local`.
    pub namespace: &'static str,
    pub name: &'e Text,
    /// The instance in the new revision.
    pub instance: &'e Instance,
    /// A variable that is new has its default as its old value. Anything else that is new has an opaque one.
    pub values: Revisions<Value>,
}

/// The variables and locals of each module instance that both revisions have, callers first.
pub fn paired_values<'e>(evaluations: Revisions<&'e Evaluation<'_>>) -> Vec<NamedValues<'e>> {
    let mut all = Vec::new();
    let mut pending = std::collections::VecDeque::from([evaluations.map(|it| it.root())]);
    while let Some(Revisions {
        before: old,
        after: new,
    }) = pending.pop_front()
    {
        let (old_module, module) = (
            evaluations.before.module(old),
            evaluations.after.module(new),
        );
        let mut add = |namespace, name, before: Option<Value>, after| {
            let before = before.unwrap_or(Value::OPAQUE);
            all.push(NamedValues {
                namespace,
                name,
                instance: new,
                values: Revisions { before, after },
            });
        };
        for (id, variable) in module.variables.with_ids() {
            let before = old_module
                .variables
                .id(&variable.name)
                .map(|id| memoized(&old.variables[id]));
            let default = variable
                .default
                .as_ref()
                .map(|(_, default)| default.clone().marked(variable.mark));
            add(
                "var",
                &variable.name,
                before.or(default),
                memoized(&new.variables[id]),
            );
        }
        for (id, local) in module.locals.with_ids() {
            let before = old_module
                .locals
                .id(&local.name)
                .map(|id| memoized(&old.locals[id]));
            add("local", &local.name, before, memoized(&new.locals[id]));
        }
        for (id, call) in module.calls.with_ids() {
            let old_call = old_module
                .calls
                .id(&call.name)
                .and_then(|id| old.calls[id].get());
            let Some((old_call, new_call)) = old_call.zip(new.calls[id].get()) else {
                continue;
            };
            let old_children: HashMap<InstanceKey, &Instance> = old_call
                .children
                .iter()
                .map(|it| (key_of(it), &**it))
                .collect();
            pending.extend(new_call.children.iter().filter_map(|after| {
                let before = *old_children.get(&key_of(after))?;
                Some(Revisions {
                    before,
                    after: &**after,
                })
            }));
        }
    }
    all
}

fn key_of(instance: &Instance) -> InstanceKey {
    match &instance.each {
        Each::None => InstanceKey::None,
        Each::Index(key) | Each::Entry(key, _) => InstanceKey::of(key),
    }
}
