//! Picks the runs that a call of `check` asks for, and makes their tasks.

use super::changes::Reach;
use super::run::{Run, RunKind};
use super::survey::Survey;
use super::task::{Task, TaskMaker};
use super::unchecked::Unchecked;
use super::watched::Watched;
use super::{complete, perform};
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::folder_of;
use crate::plan::config::Loader;
use crate::plan::inputs::Flag;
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
}

pub fn plan(loader: &Loader, choice: &Choice) -> anyhow::Result<Plan> {
    let world = loader.world();
    let absolute = |paths: &[PathBuf]| -> Vec<PathBuf> {
        paths.iter().map(|path| world.absolute(path)).collect()
    };
    match choice {
        Choice::Paths(paths) => {
            let paths = absolute(paths);
            plan_affected(loader, Survey::of(loader, &paths), &paths, |_| true)
        }
        Choice::Changed { files, within } => {
            let within = absolute(within);
            let is_within = |path: &Path| within.iter().any(|folder| path.starts_with(folder));
            let files = absolute(files);
            // A changed file counts even in a folder that the walk passes over, such as a hidden one.
            let present = files
                .iter()
                .filter(|file| is_within(file) && world.is_file(file));
            let named: Vec<PathBuf> = within.iter().chain(present).cloned().collect();
            plan_affected(loader, Survey::of(loader, &named), &files, is_within)
        }
        Choice::Complete {
            paths,
            start,
            flags,
        } => complete::plan(loader, &absolute(paths), start, flags),
    }
}

fn plan_affected(
    loader: &Loader,
    mut survey: Survey,
    changed: &[PathBuf],
    is_within: impl Fn(&Path) -> bool,
) -> anyhow::Result<Plan> {
    let world = loader.world();
    let is_concerned = |folder: &Path| {
        (changed.iter()).any(|path| path.starts_with(folder) || folder.starts_with(path))
    };
    let mut broken = survey.broken_settings.drain(..);
    if let Some((_, error)) = broken.find(|(folder, _)| is_concerned(folder)) {
        return Err(error);
    }
    drop(broken);

    let reach = Reach::of(changed, &survey, world);
    let mut runs = std::mem::take(&mut survey.runs);
    runs.retain(|run| {
        let mut paths = run.files.iter().chain(run.own_file()).chain([&run.module]);
        paths.any(|path| is_within(path))
    });
    let mut is_chosen: Vec<bool> = runs.iter().map(|run| reach.has_run(run, &survey)).collect();
    if reach.has_data_files {
        choose_readers(loader, &mut survey, &runs, &reach, &mut is_chosen);
    }
    let chosen = runs
        .iter()
        .zip(is_chosen)
        .filter(|(_, is_chosen)| *is_chosen);
    let mut tasks = survey.tasks(world, chosen.map(|(run, _)| run))?;

    for file in survey
        .lone_files
        .iter()
        .filter(|file| reach.has_path(file) && is_within(file))
    {
        let settings = survey.settings.of(world, folder_of(file))?;
        tasks.push(Task::lone_file(world.relative(file), settings));
    }
    let mut unchecked = BTreeSet::new();
    for left_out in &survey.left_out {
        let reads = survey.unit_reads.get(&left_out.path);
        let is_affected =
            reach.has_path(&left_out.path) || reads.is_some_and(|seen| reach.has_read(seen, false));
        if is_affected && is_within(&left_out.path) {
            unchecked.insert(left_out.as_unchecked(world));
        }
    }
    Ok(Plan { tasks, unchecked })
}

impl Survey {
    pub(super) fn tasks<'a>(
        &mut self,
        world: &dyn World,
        runs: impl Iterator<Item = &'a Run>,
    ) -> anyhow::Result<Vec<Task>> {
        let mut maker = TaskMaker {
            world,
            settings: &mut self.settings,
            obstacles: &self.obstacles,
            listings: Default::default(),
        };
        runs.map(|run| maker.task(run)).collect()
    }
}

/// Only evaluating a module tells which files it reads. So each that calls a file function is tried.
fn choose_readers(
    loader: &Loader,
    survey: &mut Survey,
    runs: &[Run],
    reach: &Reach,
    is_chosen: &mut [bool],
) {
    let readers = survey
        .modules
        .that_call(|function| function.starts_with("file") || function == "templatefile");
    let listers = survey.modules.that_call(|function| function == "fileset");
    // The runs of one module share a loader, so they are chosen together.
    let is_one_group = |a: &usize, b: &usize| {
        let is_unit = |run: &Run| matches!(run.kind, RunKind::Unit { .. });
        runs[*a].module == runs[*b].module && !is_unit(&runs[*a]) && !is_unit(&runs[*b])
    };
    let candidates =
        (0..runs.len()).filter(|&index| !is_chosen[index] && readers.contains(&runs[index].module));
    let candidates: Vec<usize> = candidates.collect();
    let mut groups = Vec::new();
    for group in candidates.chunk_by(is_one_group) {
        // A run whose settings are broken is left to a check that reaches it.
        let tasks = survey.tasks(loader.world(), group.iter().map(|&index| &runs[index]));
        groups.push((group, tasks.unwrap_or_default()));
    }
    let have_read = parallel::map(&groups, "following module", |(group, tasks)| {
        let watched = Arc::new(Watched::new(loader.sources.world().clone()));
        let loader = Loader::new(watched.clone());
        let lists_count = listers.contains(&runs[group[0]].module);
        tasks.iter().any(|task| {
            perform::perform(task, &loader);
            reach.has_read(&watched.take_seen(), lists_count)
        })
    });
    for ((group, _), has_read) in groups.iter().zip(have_read) {
        group.iter().for_each(|&index| is_chosen[index] = has_read);
    }
}
