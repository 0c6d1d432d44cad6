//! Picks the runs that a call of `check` asks for, and makes their tasks.

use super::affected::{Affected, Folders};
use super::{Survey, Task, complete, perform};
use crate::base::parallel;
use crate::base::world::Watched;
use crate::base::world::paths::folder_of;
use crate::plan::config::{Loader, RemoteModule};
use crate::plan::inputs::Flag;
use crate::project::discovery::Breadth;
use crate::project::layouts::{Run, Unchecked};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub enum Choice {
    /// All that is in these folders, and all that these files affect. The files need not exist.
    Paths(Vec<PathBuf>),
    /// What the changed files affect, as far as it lies within some folders.
    Changed {
        files: Vec<PathBuf>,
        within: Vec<PathBuf>,
    },
    /// The modules that the paths stand for, with complete inputs. The flags were given in the folder `start`.
    Complete {
        paths: Vec<PathBuf>,
        start: PathBuf,
        flags: Vec<Flag>,
    },
}

pub struct Plan {
    pub tasks: Vec<Task>,
    /// What is known to stay unchecked before any task is performed.
    pub unchecked: BTreeSet<Unchecked>,
    /// The remote modules that those unchecked entries name.
    pub remote_modules: Vec<RemoteModule>,
}

pub fn plan(loader: &Loader, choice: &Choice) -> anyhow::Result<Plan> {
    plan_with(loader, choice, Breadth::Likely)
}

pub fn plan_with(loader: &Loader, choice: &Choice, breadth: Breadth) -> anyhow::Result<Plan> {
    let world = loader.world();
    let absolute = |paths: &[PathBuf]| -> Vec<PathBuf> {
        paths.iter().map(|path| world.absolute(path)).collect()
    };
    match choice {
        Choice::Paths(paths) => {
            let paths = absolute(paths);
            plan_affected(
                Survey::of(loader, &paths, breadth),
                &paths,
                Folders::Named,
                |_| true,
            )
        }
        Choice::Changed { files, within } => {
            let within = absolute(within);
            let is_within = |path: &Path| within.iter().any(|folder| path.starts_with(folder));
            let files = absolute(files);
            // A changed file counts even in a folder that the walk skips, such as a hidden one.
            let present = files
                .iter()
                .filter(|file| is_within(file) && world.is_file(file));
            let named: Vec<PathBuf> = within.iter().chain(present).cloned().collect();
            plan_affected(
                Survey::of(loader, &named, breadth),
                &files,
                Folders::Replaced,
                is_within,
            )
        }
        Choice::Complete {
            paths,
            start,
            flags,
        } => complete::plan(loader, &absolute(paths), start, flags),
    }
}

fn plan_affected(
    mut survey: Survey<'_>,
    changed: &[PathBuf],
    folders: Folders,
    is_within: impl Fn(&Path) -> bool,
) -> anyhow::Result<Plan> {
    let loader = survey.inventory.loader;
    let world = loader.world();
    for (folder, error) in std::mem::take(&mut survey.found.broken_settings) {
        if (changed.iter()).any(|path| path.starts_with(&folder) || folder.starts_with(path)) {
            return Err(error);
        }
    }

    let affected = Affected::by(changed, folders, &survey);
    let is_candidate = |run: &&Run| {
        let mut paths = run.files.iter().chain(&run.defined_in).chain([&run.module]);
        paths.any(|path| is_within(path))
    };
    let runs: Vec<&Run> = survey.found.runs.iter().filter(is_candidate).collect();
    let mut is_chosen: Vec<bool> = runs
        .iter()
        .map(|run| affected.has_run(run, loader))
        .collect();
    if affected.has_data_files {
        choose_readers(&survey, &runs, &affected, &mut is_chosen);
    }
    let chosen = runs
        .iter()
        .zip(is_chosen)
        .filter(|(_, is_chosen)| *is_chosen);
    let mut tasks = survey.tasks(chosen.map(|(run, _)| *run))?;

    for file in &survey.found.lone_files {
        if affected.has_path(file) && is_within(file) {
            let settings = survey.inventory.settings.of(world, folder_of(file))?;
            tasks.push(Task::lone_file(world.relative(file), settings));
        }
    }
    tasks.extend(Task::of_settings(
        &tasks,
        &survey.found.ineffective_settings,
        world,
    ));
    let mut unchecked = BTreeSet::new();
    let mut remote_modules = Vec::new();
    for left_out in &survey.found.left_out {
        let is_affected =
            affected.has_path(&left_out.path) || affected.has_any_of(&left_out.dependencies);
        if is_affected && is_within(&left_out.path) {
            unchecked.insert(left_out.as_unchecked(world));
            remote_modules.extend_from_slice(&left_out.dependencies.remote_modules);
        }
    }
    Ok(Plan {
        tasks,
        unchecked,
        remote_modules,
    })
}

/// Only evaluating a module tells which files it reads. So each that calls a file function is tried.
fn choose_readers(survey: &Survey<'_>, runs: &[&Run], affected: &Affected, is_chosen: &mut [bool]) {
    let (loader, modules) = (survey.inventory.loader, &survey.inventory.modules);
    let readers =
        modules.that_call(|function| function.starts_with("file") || function == "templatefile");
    let listers = modules.that_call(|function| function == "fileset");
    let candidates =
        (0..runs.len()).filter(|&index| !is_chosen[index] && readers.contains(&runs[index].module));
    let candidates: Vec<usize> = candidates.collect();
    let have_read = parallel::map(&candidates, "following module", |&index| {
        let watched = Arc::new(Watched::new(loader.sources.world().clone()));
        let loader = loader.with_world(watched.clone());
        // A run whose settings are broken is left to a check that reaches it.
        for task in survey.tasks([runs[index]].into_iter()).unwrap_or_default() {
            perform::perform(&task, &loader);
        }
        affected.has_accessed(
            &watched.take_accessed(),
            listers.contains(&runs[index].module),
        )
    });
    for (index, has_read) in candidates.into_iter().zip(have_read) {
        is_chosen[index] = has_read;
    }
}
