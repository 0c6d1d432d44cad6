//! The runs for `--complete`, `-var` and `-var-file`, where the command line gives all the inputs.

use super::{Plan, Survey, Task};
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::{Loader, is_module};
use crate::plan::inputs::{self, Flag, is_automatic};
use crate::preflight::settings::{Settings, SettingsCache};
use crate::project::discovery::{Breadth, FileRole};
use crate::project::layouts::{JobBuilder, Run, RunJob, Runner};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder that is a module stands for itself, and any other for the root modules below it.
pub fn plan(
    loader: &Loader,
    paths: &[PathBuf],
    start: &Path,
    flags: &[Flag],
) -> anyhow::Result<Plan> {
    let world = loader.world();
    let survey = std::cell::LazyCell::new(|| Survey::of(loader, paths, Breadth::Likely));
    let settings = SettingsCache::default();
    let mut plan = Plan {
        tasks: Vec::new(),
        unchecked: BTreeSet::new(),
        remote_modules: Vec::new(),
    };
    let mut chosen: BTreeSet<(PathBuf, Vec<PathBuf>)> = BTreeSet::new();
    for path in paths {
        let folder = folder_of(path);
        let is_automatic = is_automatic(name_of(path)) && is_module(world, folder);
        match FileRole::of(path) {
            _ if is_module(world, path) => _ = chosen.insert((path.clone(), Vec::new())),
            _ if world.is_folder(path) => {
                let modules = &survey.inventory.modules;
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
            Some(FileRole::Variables) if !is_automatic => {
                let runs = survey
                    .found
                    .runs
                    .iter()
                    .filter(|run| run.defined_in.is_none() && run.files.contains(path));
                chosen.extend(runs.map(|run| (run.module.clone(), run.files.clone())));
                if survey.found.lone_files.contains(path) {
                    plan.tasks.push(Task::lone_file(
                        world.relative(path),
                        settings.of(world, folder)?,
                    ));
                }
                let left_out = survey
                    .found
                    .left_out
                    .iter()
                    .filter(|left_out| left_out.path == *path);
                plan.unchecked
                    .extend(left_out.map(|left_out| left_out.as_unchecked(world)));
            }
            Some(FileRole::Variables | FileRole::Configuration) => {
                chosen.insert((folder.to_owned(), Vec::new()));
            }
            _ => {}
        }
    }
    let builder = JobBuilder::new(world, None);
    for (module, files) in chosen {
        let flags = flags
            .iter()
            .map(|flag| for_module(flag, &module, start, world));
        let run = Run::new(
            module.clone(),
            CommandLine(flags.collect()),
            "the command line says so",
        );
        plan.tasks
            .push(Task::of_run(&Run { files, ..run }, &settings, &builder)?);
    }
    plan.tasks
        .extend(Task::of_settings(&plan.tasks, &[], world));
    Ok(plan)
}

/// The `-var` and `-var-file` flags, which come after the run's own files.
struct CommandLine(Vec<Flag>);

impl Runner for CommandLine {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let mut made = builder.complete(run, &self.0, Vec::new(), settings);
        for flag in &self.0 {
            if let Flag::File(path) = flag {
                let file = run.module.join(path);
                made.inputs
                    .extend(builder.world.is_file(&file).then_some(file));
            }
        }
        made
    }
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
