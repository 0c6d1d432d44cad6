//! Pairs each affected run with the same run at the base. One that has no partner was added or removed.

use super::{ImpactRequest, Revisions, fallbacks};
use crate::plan::config::{Loader, is_module};
use crate::preflight::InputCompleteness;
use crate::project::discovery::{Breadth, FileRole};
use crate::project::repository::{self, Choice, Survey, Task};
use foldhash::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

/// At least one of the two is there.
pub struct RunPair {
    pub tasks: Revisions<Option<Task>>,
}

impl RunPair {
    /// The run as it is now or, if it was removed, as it was.
    pub fn task(&self) -> &Task {
        let task = self.tasks.after.as_ref().or(self.tasks.before.as_ref());
        task.expect("a pair has a run")
    }

    pub fn module(&self) -> &Path {
        module_of(self.task())
    }
}

pub fn module_of(task: &Task) -> &Path {
    task.module.as_deref().unwrap_or(Path::new(""))
}

/// Whether a run stands for something that is deployed. A test does not, nor does a child module by itself.
pub fn is_deployed(task: &Task) -> bool {
    let is_child = matches!(
        task.completeness(),
        None | Some(InputCompleteness::Partial {
            is_library: true,
            ..
        })
    );
    task.test_run.is_none() && !is_child
}

pub fn of(request: &ImpactRequest<'_>) -> anyhow::Result<Vec<RunPair>> {
    let loaders = request.loaders;
    let mut after: Vec<Task> = request
        .tasks
        .iter()
        .filter(|it| is_deployed(it))
        .cloned()
        .collect();
    let mut pairs = Vec::new();
    let mut before = match has_the_same_runs(request) {
        true => after.iter().map(Task::for_other_files).collect(),
        false => repository::plan(loaders.before, request.choice)?.tasks,
    };
    before.retain(|task| is_deployed(task) && loaders.before.world().is_folder(module_of(task)));
    pair_by(identity, &mut before, &mut after, &mut pairs);

    // A file that exists in only one revision may affect a run in only that one.
    let mut unaffected = Revisions {
        before: other_runs(loaders.before, request.choice, &after, &pairs, &before)?,
        after: other_runs(loaders.after, request.choice, &before, &pairs, &after)?,
    };
    pair_by(identity, &mut unaffected.before, &mut after, &mut pairs);
    pair_by(identity, &mut before, &mut unaffected.after, &mut pairs);

    // An environment stays the same if it gains or loses a file beside its own, or if its own file is renamed.
    let by_name = |task: &Task| (place(task), own_file(task).map(Path::to_owned));
    pair_by(by_name, &mut before, &mut after, &mut pairs);
    pair_by(by_name, &mut unaffected.before, &mut after, &mut pairs);
    pair_by(by_name, &mut before, &mut unaffected.after, &mut pairs);
    let by_content = |task: &Task| {
        let read =
            |file| (loaders.after.world().text(file)).or_else(|| loaders.before.world().text(file));
        (place(task), own_file(task).and_then(read))
    };
    pair_by(by_content, &mut before, &mut after, &mut pairs);
    // A module that gets its first file, or loses its last, is still the same run.
    let has_no_file = |task: &mut Task| own_file(task).is_none();
    let mut plain = Revisions {
        before: before.extract_if(.., has_no_file).collect(),
        after: after.extract_if(.., has_no_file).collect(),
    };
    pair_by(place, &mut plain.before, &mut after, &mut pairs);
    pair_by(place, &mut before, &mut plain.after, &mut pairs);

    // A module that gains its first caller, or loses its last, was never deployed by itself.
    let is_bare_after = |task: &mut Task| is_bare_module_in(loaders.after, task);
    unaffected
        .before
        .extend(plain.before.extract_if(.., is_bare_after));
    let is_bare_before = |task: &mut Task| is_bare_module_in(loaders.before, task);
    unaffected
        .after
        .extend(plain.after.extract_if(.., is_bare_before));

    let pair = |before, after| RunPair {
        tasks: Revisions { before, after },
    };
    pairs.extend(
        before
            .into_iter()
            .chain(plain.before)
            .map(|task| pair(Some(task), None)),
    );
    pairs.extend(
        after
            .into_iter()
            .chain(plain.after)
            .map(|task| pair(None, Some(task))),
    );
    fallbacks::complete(&mut pairs, &unaffected, request);
    pairs.sort_by_cached_key(|pair| identity(pair.task()));
    Ok(pairs)
}

/// Whether a run is no more than a folder of code, and the other revision has code in that folder too.
fn is_bare_module_in(other: &Loader, task: &Task) -> bool {
    task.inputs.is_empty()
        && task.workspace().is_none()
        && is_module(other.world(), module_of(task))
}

/// If the edit only changes the text of modules and variable files, the base needs no survey of its own.
fn has_the_same_runs(request: &ImpactRequest<'_>) -> bool {
    let is_only_edited = |path: &PathBuf| {
        let worlds = request.loaders.map(|loader| loader.world());
        matches!(
            FileRole::of(path),
            Some(FileRole::Configuration | FileRole::Variables)
        ) && worlds.before.is_file(path)
            && worlds.after.is_file(path)
    };
    // The code names the workspaces.
    request.changed.iter().all(is_only_edited)
        && request.tasks.iter().all(|it| it.workspace().is_none())
}

/// The module, the workspace, and the Terragrunt file if there is one.
type Place = (PathBuf, Option<String>, Option<PathBuf>);

fn place(task: &Task) -> Place {
    let unit = task.unit_file().map(Path::to_owned);
    // A unit stays the same when its `source` changes.
    let module = unit.clone().unwrap_or_else(|| module_of(task).to_owned());
    (module, task.workspace().map(str::to_owned), unit)
}

fn identity(task: &Task) -> (Place, Vec<PathBuf>) {
    (place(task), task.inputs.clone())
}

/// The strongest of the variable files that are passed by name. It tells an environment from the others.
fn own_file(task: &Task) -> Option<&Path> {
    let run = task.run.as_ref().filter(|run| run.defined_in.is_none())?;
    run.files.last().map(PathBuf::as_path)
}

/// Takes out of both lists the runs whose key is in each of them just once.
fn pair_by<K: Eq + Hash>(
    key: impl Fn(&Task) -> K,
    before: &mut Vec<Task>,
    after: &mut Vec<Task>,
    pairs: &mut Vec<RunPair>,
) {
    let mut groups: HashMap<K, [Vec<Task>; 2]> = HashMap::default();
    for (side, tasks) in [&mut *before, &mut *after].into_iter().enumerate() {
        for task in tasks.drain(..) {
            groups.entry(key(&task)).or_default()[side].push(task);
        }
    }
    for [mut old, mut new] in groups.into_values() {
        if old.len() == 1 && new.len() == 1 {
            let (before, after) = (old.pop(), new.pop());
            pairs.push(RunPair {
                tasks: Revisions { before, after },
            });
        }
        before.append(&mut old);
        after.append(&mut new);
    }
}

/// The runs that one revision has for the modules of the `unpaired` runs of the other, apart from those known already.
fn other_runs(
    loader: &Loader,
    choice: &Choice,
    unpaired: &[Task],
    pairs: &[RunPair],
    known: &[Task],
) -> anyhow::Result<Vec<Task>> {
    let Choice::Changed { within, .. } = choice else {
        return Ok(Vec::new());
    };
    if unpaired.is_empty() {
        return Ok(Vec::new());
    }
    let world = loader.world();
    let named: Vec<PathBuf> = within.iter().map(|path| world.absolute(path)).collect();
    let survey = Survey::of(loader, &named, Breadth::Likely);
    let modules: HashSet<PathBuf> = unpaired
        .iter()
        .map(|it| world.absolute(module_of(it)))
        .collect();
    let mut tasks = survey.tasks(
        survey
            .found
            .runs
            .iter()
            .filter(|it| modules.contains(&it.module)),
    )?;
    let paired = pairs
        .iter()
        .flat_map(|pair| pair.tasks.before.iter().chain(&pair.tasks.after));
    let known: HashSet<_> = paired.chain(known).map(identity).collect();
    tasks.retain(|task| is_deployed(task) && !known.contains(&identity(task)));
    Ok(tasks)
}
