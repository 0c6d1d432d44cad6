//! Turns the paths given to `check` into jobs.

use super::discovery::{self, Found};
use super::pairing::{self, Pairing};
use crate::config::{Loader, is_module};
use crate::flavor::Flavor;
use crate::inputs::{self, Flag};
use crate::preflight::{Job, Knowledge, unexcluded_files};
use crate::settings::{self, Settings, SettingsCache, Target};
use crate::world::World;
use crate::world::paths::{self, folder_of};
use anyhow::bail;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub enum Task {
    Module(Job),
    /// A variable file that belongs to no module.
    LoneFile(PathBuf, Arc<Settings>),
}

impl Task {
    pub fn settings(&self) -> &Settings {
        match self {
            Task::Module(job) => &job.settings,
            Task::LoneFile(_, settings) => settings,
        }
    }
}

/// A module with its automatic files and these flags, when more inputs may come. `all_files` are the module's own.
pub fn partial_job(
    world: &dyn World,
    module: &Path,
    flags: &[Flag],
    all_files: &[&Pairing],
    is_called: bool,
    settings: Arc<Settings>,
) -> Job {
    let others = all_files.iter().filter(|other| !other.is_automatic());
    let knowledge = Knowledge::Partial {
        set_by_other_files: Arc::new(
            others
                .flat_map(|other| other.names.iter().cloned())
                .collect(),
        ),
        is_library: is_called && all_files.is_empty(),
    };
    Job::portable(world, module, flags, knowledge, settings)
}

/// What to check, each with the settings that apply to it.
pub struct Planner<'a> {
    pub loader: &'a Loader,
    pub settings: SettingsCache,
    pub flavor: Flavor,
    pub tasks: Vec<Task>,
}

impl Planner<'_> {
    fn add_complete(
        &mut self,
        module: &Path,
        flags: &[Flag],
        target: Option<&Target>,
    ) -> anyhow::Result<()> {
        let settings = self.settings.of(self.loader.world(), module)?;
        let elsewhere = target
            .map(|target| target.elsewhere.clone())
            .unwrap_or_default();
        let world = self.loader.world();
        let files = unexcluded_files(world, module, &settings);
        let mut job = Job::of_plan(
            world,
            module,
            flags,
            files,
            Knowledge::Complete { elsewhere },
            settings,
        );
        job.workspace = target
            .and_then(|target| target.workspace.clone())
            .or(job.workspace);
        self.tasks.push(Task::Module(job));
        Ok(())
    }

    /// A folder that is a module stands for itself; any other, for the root modules below it.
    pub fn plan_complete(
        &mut self,
        named: &[PathBuf],
        start: &Path,
        flags: &[Flag],
    ) -> anyhow::Result<Vec<String>> {
        let world = self.loader.world();
        let (mut exact, mut below) = (Found::default(), Found::default());
        for path in named {
            match (world.is_folder(path), is_module(world, path)) {
                (true, true) => drop(exact.modules.insert(path.clone())),
                (true, false) => below.walk(world, path, &mut self.settings)?,
                (false, _) => exact.add_file(world, path, &mut self.settings)?,
            }
        }
        exact.modules.extend(discovery::roots_above(
            &below.modules,
            &discovery::callers(&below.modules, self.loader, self.flavor),
        ));
        let mut runs: BTreeSet<(PathBuf, Option<PathBuf>)> = exact
            .modules
            .into_iter()
            .map(|module| (module, None))
            .collect();
        for pairing in pairing::pair(&exact.variable_files, self.loader, self.flavor) {
            match &pairing.module {
                Some(module) => drop(runs.insert((
                    module.clone(),
                    Some(pairing.file.clone()).filter(|_| !pairing.is_automatic()),
                ))),
                None => self.add_parse(pairing.file)?,
            }
        }
        for (module, file) in runs {
            // The engine would look for a file in the module, but a shell completes it from here.
            let in_module = |flag: &Flag| match flag {
                Flag::File(path) if module != start && world.is_file(&start.join(path)) => {
                    Flag::File(inputs::as_argument(world, &start.join(path), &module))
                }
                _ => flag.clone(),
            };
            let own = file.map(|file| Flag::File(inputs::as_argument(world, &file, &module)));
            self.add_complete(
                &module,
                &own.into_iter()
                    .chain(flags.iter().map(in_module))
                    .collect::<Vec<_>>(),
                None,
            )?;
        }
        Ok(below.problems)
    }

    fn add_parse(&mut self, file: PathBuf) -> anyhow::Result<()> {
        let settings = self.settings.of(self.loader.world(), folder_of(&file))?;
        self.tasks.push(Task::LoneFile(file, settings));
        Ok(())
    }

    pub fn plan_partial(&mut self, named: &[PathBuf]) -> anyhow::Result<Vec<String>> {
        let world = self.loader.world();
        let (mut chosen, mut changed, mut around) =
            (Found::default(), Found::default(), Found::default());
        for path in named {
            match world.is_folder(path) {
                true => chosen.walk(world, path, &mut self.settings)?,
                false => changed.add_file(world, path, &mut self.settings)?,
            }
        }
        if !changed.modules.is_empty() || !changed.variable_files.is_empty() {
            around.walk(
                world,
                &world.repository_root().unwrap_or_default(),
                &mut self.settings,
            )?;

            let nearest =
                |paths: BTreeSet<PathBuf>| paths.iter().map(|path| world.relative(path)).collect();
            (around.modules, around.variable_files) =
                (nearest(around.modules), nearest(around.variable_files));
        }
        if changed.modules.is_empty() {
            around.modules.clear();
        }
        around.modules.extend(chosen.modules.iter().cloned());
        let callers = discovery::callers(&around.modules, self.loader, self.flavor);
        chosen
            .modules
            .extend(discovery::roots_above(&changed.modules, &callers));
        chosen.modules.append(&mut changed.modules);
        chosen.variable_files.append(&mut changed.variable_files);
        around
            .variable_files
            .extend(chosen.variable_files.iter().cloned());

        let files = pairing::pair(&around.variable_files, self.loader, self.flavor);
        let is_chosen = |pairing: &&Pairing| chosen.variable_files.contains(&pairing.file);
        // An automatic file is part of every run of its module.
        let mut whole = chosen.modules.clone();
        whole.extend(
            files
                .iter()
                .filter(is_chosen)
                .filter(|file| file.is_automatic())
                .filter_map(|file| file.module.clone()),
        );
        let all_settings = self.settings.all();
        let targets: Vec<&Target> = all_settings
            .iter()
            .flat_map(|settings| &settings.targets)
            .collect();
        self.plan_targets(&targets, &whole, &chosen.variable_files)?;

        let files_of = |module: &PathBuf| {
            files
                .iter()
                .filter(|file| file.module.as_ref() == Some(module))
                .collect::<Vec<_>>()
        };
        let alone = whole
            .iter()
            .filter(|module| targets.iter().all(|target| target.module != **module))
            .map(|module| (module, None));
        let mut runs: Vec<(&PathBuf, Option<&Path>)> = alone.collect();
        for pairing in files.iter().filter(|file| {
            !file.is_automatic()
                && targets
                    .iter()
                    .all(|target| !target.var_files.contains(&file.file))
        }) {
            match &pairing.module {
                Some(module) if is_chosen(&pairing) || whole.contains(module) => {
                    runs.push((module, Some(&pairing.file)))
                }
                None if is_chosen(&pairing) => self.add_parse(pairing.file.clone())?,
                _ => {}
            }
        }
        for (module, file) in runs {
            let settings = self.settings.of(self.loader.world(), module)?;
            let flag = file.map(|file| Flag::File(inputs::as_argument(world, file, module)));
            let is_called = callers.contains_key(module);
            self.tasks.push(Task::Module(partial_job(
                world,
                module,
                flag.as_slice(),
                &files_of(module),
                is_called,
                settings,
            )));
        }
        Ok(chosen.problems)
    }

    fn plan_targets(
        &mut self,
        targets: &[&Target],
        modules: &BTreeSet<PathBuf>,
        files: &BTreeSet<PathBuf>,
    ) -> anyhow::Result<()> {
        let world = self.loader.world();
        for target in targets {
            if !is_module(world, &target.module) {
                bail!(
                    "{}: the target `{}` is not a module",
                    settings::FILE_NAME,
                    paths::display(&target.module)
                );
            }
            if modules.contains(&target.module)
                || target.var_files.iter().any(|file| files.contains(file))
            {
                let flags: Vec<Flag> = target
                    .var_files
                    .iter()
                    .map(|file| Flag::File(inputs::as_argument(world, file, &target.module)))
                    .collect();
                self.add_complete(&target.module, &flags, Some(target))?;
            }
        }
        Ok(())
    }
}
