//! Picks the runs that a call of `check` asks for, and makes their tasks.

use super::affected::Affected;
use super::readers::add_readers;
use super::{Survey, Task, complete};
use crate::base::world::paths::folder_of;
use crate::plan::config::{Loader, RemoteModule};
use crate::plan::inputs::Flag;
use crate::project::discovery::Breadth;
use crate::project::discovery::{Folders, Inventory};
use crate::project::layouts::{Run, Unchecked};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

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
            plan_affected(loader, &paths, &paths, Folders::Named, breadth, |_| true)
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
                loader,
                &named,
                &files,
                Folders::Replaced,
                breadth,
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

/// `named` are the paths to look through, and `changed` those whose effect is to be checked.
fn plan_affected(
    loader: &Loader,
    named: &[PathBuf],
    changed: &[PathBuf],
    folders: Folders,
    breadth: Breadth,
    is_within: impl Fn(&Path) -> bool,
) -> anyhow::Result<Plan> {
    let mut survey = Survey::of_inventory(Inventory::with_focus(
        loader,
        named,
        breadth,
        Some((changed, folders)),
    ));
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
    let readers = &survey.inventory.readers;
    let runs = survey.found.runs.iter().filter(is_candidate);
    let (chosen, others): (Vec<&Run>, Vec<&Run>) = runs
        .partition(|run| affected.has_run(run, loader) || readers.by_name.contains(&run.module));
    let (mut tasks, gaps) = survey.tasks_and_gaps(&chosen)?;
    let mut unchecked: BTreeSet<Unchecked> = gaps.iter().map(|it| it.as_unchecked(world)).collect();

    // A run that is not chosen may be the one that reads a data file.
    let partly_chosen: foldhash::HashSet<&Path> =
        others.iter().map(|run| run.module.as_path()).collect();
    for task in &mut tasks {
        task.lists_unread_data = task
            .run
            .as_ref()
            .is_some_and(|run| !partly_chosen.contains(&*run.module));
    }
    add_readers(&survey, &others, &affected, &mut tasks, &mut unchecked);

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
