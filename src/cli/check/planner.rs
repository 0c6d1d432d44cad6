//! Turns the paths given to `check` into jobs.

use crate::check::{Job, Knowledge};
use crate::cli::Place;
use crate::cli::belonging::{self, Belonging};
use crate::cli::discovery::{self, Found};
use crate::cli::session::{excluded_files, is_module, partial_job, plan_job};
use crate::config::Loader;
use crate::functions::Flavor;
use crate::inputs::{self, Flag};
use crate::settings::{self, Settings, SettingsCache, Target};
use crate::source::paths::{self, folder_of};
use anyhow::bail;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub enum Task {
    Module(Job),
    /// A variable file that belongs to no module.
    Parse(PathBuf),
}

/// What to check, each with the settings that apply to it.
pub struct Planner<'a> {
    pub loader: &'a Loader,
    pub settings: SettingsCache,
    pub flavor: Flavor,
    pub tasks: Vec<(Task, Arc<Settings>)>,
}

impl Planner<'_> {
    fn add_complete(
        &mut self,
        module: &Path,
        flags: &[Flag],
        target: Option<&Target>,
    ) -> anyhow::Result<()> {
        let settings = self.settings.of(module)?;
        let elsewhere = target
            .map(|target| target.elsewhere.clone())
            .unwrap_or_default();
        let mut job = plan_job(module, flags, Knowledge::Complete { elsewhere }, &settings);
        job.workspace = target
            .and_then(|target| target.workspace.clone())
            .or(job.workspace);
        job.request.excluded = excluded_files(module, &settings);
        self.tasks.push((Task::Module(job), settings));
        Ok(())
    }

    /// A folder that is a module stands for itself; any other, for the root modules below it.
    pub fn plan_complete(
        &mut self,
        named: &[PathBuf],
        place: &Place,
    ) -> anyhow::Result<Vec<String>> {
        let (mut exact, mut below) = (Found::default(), Found::default());
        for path in named {
            match (paths::or_dot(path).is_dir(), is_module(path)) {
                (true, true) => drop(exact.modules.insert(path.clone())),
                (true, false) => below.walk(path, &mut self.settings)?,
                (false, _) => exact.add_file(path, &mut self.settings)?,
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
        for belonging in belonging::assign(&exact.variable_files, self.loader, self.flavor) {
            match &belonging.module {
                Some(module) => drop(runs.insert((
                    module.clone(),
                    Some(belonging.file.clone()).filter(|_| !belonging.is_automatic()),
                ))),
                None => self.add_parse(belonging.file)?,
            }
        }
        for (module, file) in runs {
            // The engine would look for a file in the module, but a shell completes it from here.
            let in_module = |flag: &Flag| match flag {
                Flag::File(path) if module != place.folder && place.folder.join(path).is_file() => {
                    Flag::File(inputs::as_argument(&place.folder.join(path), &module))
                }
                _ => flag.clone(),
            };
            let own = file.map(|file| Flag::File(inputs::as_argument(&file, &module)));
            self.add_complete(
                &module,
                &own.into_iter()
                    .chain(place.flags.iter().map(in_module))
                    .collect::<Vec<_>>(),
                None,
            )?;
        }
        Ok(below.problems)
    }

    fn add_parse(&mut self, file: PathBuf) -> anyhow::Result<()> {
        let settings = self.settings.of(folder_of(&file))?;
        self.tasks.push((Task::Parse(file), settings));
        Ok(())
    }

    pub fn plan_partial(&mut self, named: &[PathBuf]) -> anyhow::Result<Vec<String>> {
        let (mut chosen, mut changed, mut around) =
            (Found::default(), Found::default(), Found::default());
        for path in named {
            match paths::or_dot(path).is_dir() {
                true => chosen.walk(path, &mut self.settings)?,
                false => changed.add_file(path, &mut self.settings)?,
            }
        }
        if !changed.modules.is_empty() || !changed.variable_files.is_empty() {
            around.walk(
                &paths::repository_root().unwrap_or_default(),
                &mut self.settings,
            )?;
            let start = std::env::current_dir()?;
            let nearest = |paths: BTreeSet<PathBuf>| {
                paths
                    .iter()
                    .map(|path| paths::relative(&start.join(path), &start))
                    .collect()
            };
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

        let files = belonging::assign(&around.variable_files, self.loader, self.flavor);
        let is_chosen = |belonging: &&Belonging| chosen.variable_files.contains(&belonging.file);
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
        for belonging in files.iter().filter(|file| {
            !file.is_automatic()
                && targets
                    .iter()
                    .all(|target| !target.var_files.contains(&file.file))
        }) {
            match &belonging.module {
                Some(module) if is_chosen(&belonging) || whole.contains(module) => {
                    runs.push((module, Some(&belonging.file)))
                }
                None if is_chosen(&belonging) => self.add_parse(belonging.file.clone())?,
                _ => {}
            }
        }
        for (module, file) in runs {
            let settings = self.settings.of(module)?;
            self.tasks.push((
                Task::Module(partial_job(
                    module,
                    file,
                    &files_of(module),
                    callers.contains_key(module),
                    &settings,
                )),
                settings,
            ));
        }
        Ok(chosen.problems)
    }

    fn plan_targets(
        &mut self,
        targets: &[&Target],
        modules: &BTreeSet<PathBuf>,
        files: &BTreeSet<PathBuf>,
    ) -> anyhow::Result<()> {
        for target in targets {
            if !is_module(&target.module) {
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
                    .map(|file| Flag::File(inputs::as_argument(file, &target.module)))
                    .collect();
                self.add_complete(&target.module, &flags, Some(target))?;
            }
        }
        Ok(())
    }
}
