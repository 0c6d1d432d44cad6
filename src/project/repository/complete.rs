//! The runs for `--complete`, `-var` and `-var-file`, where the command line tells all the inputs.

use super::choice::Plan;
use super::discovery::FileKind;
use super::run::{Run, RunKind};
use super::survey::Survey;
use super::task::{Task, TaskMaker};
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::{Loader, is_module};
use crate::plan::inputs::{self, Flag, is_automatic};
use crate::preflight::settings::SettingsCache;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A folder that is a module stands for itself, and any other for the root modules below it.
pub fn plan(
    loader: &Loader,
    paths: &[PathBuf],
    start: &Path,
    flags: &[Flag],
) -> anyhow::Result<Plan> {
    let world = loader.world();
    let survey = std::cell::LazyCell::new(|| Survey::of(loader, paths));
    let mut settings = SettingsCache::default();
    let mut plan = Plan {
        tasks: Vec::new(),
        unchecked: BTreeSet::new(),
    };
    let mut chosen: BTreeSet<(PathBuf, Vec<PathBuf>)> = BTreeSet::new();
    for path in paths {
        let folder = folder_of(path);
        let is_automatic = is_automatic(name_of(path)) && is_module(world, folder);
        match FileKind::of(path) {
            _ if is_module(world, path) => _ = chosen.insert((path.clone(), Vec::new())),
            _ if world.is_folder(path) => {
                let modules = &survey.modules;
                let is_called_here = |folder: &Path| {
                    let mut callers = modules.callers_of(folder).iter();
                    callers.any(|&caller| modules[caller].folder.starts_with(path))
                };
                let below = modules.below(path).map(|id| &modules[id]);
                let roots =
                    below.filter(|module| !module.is_fragment && !is_called_here(&module.folder));
                chosen.extend(roots.map(|module| (module.folder.clone(), Vec::new())));
            }
            _ if settings.of(world, folder)?.excludes(path) => {}
            Some(FileKind::Variables) if !is_automatic => {
                let runs = survey
                    .runs
                    .iter()
                    .filter(|run| run.own_file().is_none() && run.files.contains(path));
                chosen.extend(runs.map(|run| (run.module.clone(), run.files.clone())));
                if survey.lone_files.contains(path) {
                    plan.tasks.push(Task::lone_file(
                        world.relative(path),
                        settings.of(world, folder)?,
                    ));
                }
                let left_out = survey
                    .left_out
                    .iter()
                    .filter(|left_out| left_out.path == *path);
                plan.unchecked
                    .extend(left_out.map(|left_out| left_out.as_unchecked(world)));
            }
            Some(FileKind::Variables | FileKind::Configuration) => {
                chosen.insert((folder.to_owned(), Vec::new()));
            }
            _ => {}
        }
    }
    let mut maker = TaskMaker {
        world,
        settings: &mut settings,
        obstacles: &Default::default(),
        listings: Default::default(),
    };
    for (module, files) in chosen {
        let flags = flags
            .iter()
            .map(|flag| for_module(flag, &module, start, world));
        let run = Run::new(
            module.clone(),
            RunKind::Named(flags.collect()),
            "the command line says so",
        );
        plan.tasks.push(maker.task(&Run { files, ..run })?);
    }
    Ok(plan)
}

/// The engine would look for a file in the module, but a shell completes it from where the command was typed.
fn for_module(flag: &Flag, module: &Path, start: &Path, world: &dyn World) -> Flag {
    match flag {
        Flag::File(path) if module != world.absolute(start) && world.is_file(&start.join(path)) => {
            Flag::File(inputs::as_argument(world, &start.join(path), module))
        }
        _ => flag.clone(),
    }
}
