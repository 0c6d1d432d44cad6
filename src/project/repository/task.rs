//! A chosen run, with its job and its settings.

use super::data_files::DataFiles;
use super::{Choice, plan};
use crate::analysis::provider::SharedSessions;
use crate::analysis::redact::{Exposure, Finding};
use crate::base::flavor::Flavor;
use crate::base::source::Sources;
use crate::base::words;
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of};
use crate::plan::config::Loader;
use crate::plan::engine::PartialReach;
use crate::preflight::settings::{FILE_NAME, IneffectiveSetting, Settings, SettingsCache};
use crate::preflight::{
    InputCompleteness, Job, allows_providers, check_lone_file, chosen_flavor, general_findings,
};
use crate::project::discovery::FileRole;
use crate::project::layouts::Certainty;
use crate::project::layouts::{self, JobBuilder, Run, Unchecked, UncheckedKind};
use anyhow::anyhow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Makes warnings of all that fails in the plan, and so may depend on the workspace.
pub(super) const GUESSED_WORKSPACE: PartialReach = PartialReach::OfPlan(
    "the workspace is a guess, so this is only a warning; a `[[target]]` makes it sure",
);

/// One thing to check. It holds paths and no text, so any loader can perform it.
#[derive(Clone)]
pub struct Task {
    /// From the working folder. `None` for a file that is checked alone, such as a variable file of no module.
    pub module: Option<PathBuf>,
    /// The files that give it values, from the working folder and from the weakest to the strongest.
    pub inputs: Vec<PathBuf>,
    pub settings: Arc<Settings>,
    /// The name of a test's `run` block.
    pub test_run: Option<String>,
    /// `None` for a file that is checked alone, such as a variable file of no module.
    pub run: Option<Arc<Run>>,
    pub(super) job: Option<Job>,
    pub(super) flavor: Option<Flavor>,
    /// A job for each variable file alone, if the files may not be meant for each other.
    pub(super) alternatives: Vec<Job>,
    /// Whether to list the data files that the module may read and no task does. It is set if all of its runs are checked.
    pub(super) lists_unread_data: bool,
    /// Whether to find out why each skipped block was skipped. That takes a trace, and only JSON shows the reason.
    pub explains_skipped_blocks: bool,
    /// What planning found out about data files, to be merged with what the tasks find.
    pub(super) data_files: DataFiles,
    /// If there are any, the task only warns of these.
    pub(super) ineffective_settings: Vec<IneffectiveSetting>,
}

impl Task {
    pub(super) fn of_run(
        run: &Run,
        settings: &SettingsCache,
        builder: &JobBuilder<'_>,
    ) -> anyhow::Result<Task> {
        let world = builder.world;
        let home = run.defined_in.as_deref().map_or(&*run.module, folder_of);
        let settings = settings.of(world, home)?;
        let mut made = run.runner.job(run, &settings, builder);
        made.job.siblings.clone_from(&run.siblings);
        if let Some(name) = &run.workspace {
            for job in made.alternatives.iter_mut().chain([&mut made.job]) {
                job.select_workspace(name);
                if run.certainty == Certainty::GuessedWorkspace {
                    job.partial_reach.get_or_insert(GUESSED_WORKSPACE);
                }
            }
        }
        Ok(Task {
            module: Some(world.relative(&run.module)),
            inputs: made
                .inputs
                .iter()
                .map(|input| world.relative(input))
                .collect(),
            flavor: made.flavor.or_else(|| chosen_flavor(world, &settings)),
            settings,
            test_run: made.test_run,
            run: Some(Arc::new(run.clone())),
            job: Some(made.job),
            alternatives: made.alternatives,
            ineffective_settings: Vec::new(),
            lists_unread_data: false,
            explains_skipped_blocks: false,
            data_files: DataFiles::default(),
        })
    }

    /// The task of the run that a layout has in a folder, or under a name there. No survey is needed for that.
    pub fn in_folder(
        folder: &Path,
        name: Option<&str>,
        loader: &Loader,
    ) -> Option<anyhow::Result<Task>> {
        let run = layouts::run_in(folder, name, loader)?.map_err(anyhow::Error::msg);
        let builder = JobBuilder::new(loader.world(), None);
        Some(run.and_then(|run| Task::of_run(&run, &SettingsCache::default(), &builder)))
    }

    /// The task of a module's run with this name, such as that of a workspace. `None` if none of its runs has a name.
    pub fn named(folder: &Path, name: &str, loader: &Loader) -> Option<anyhow::Result<Task>> {
        let mut tasks = plan(loader, &Choice::Paths(vec![folder.to_owned()]))
            .ok()?
            .tasks;
        let module = loader.world().absolute(folder);
        tasks.retain(|task| {
            task.test_run.is_none() && task.run.as_ref().is_some_and(|run| run.module == module)
        });
        let names: BTreeSet<&str> = tasks
            .iter()
            .filter_map(|task| task.run.as_ref()?.names().next())
            .collect();
        let has_name = |task: &&Task| {
            task.run
                .iter()
                .any(|run| run.names().any(|own| own == name))
        };
        match tasks.iter().filter(has_name).collect::<Vec<_>>()[..] {
            _ if names.is_empty() => None,
            [task] => Some(Ok(task.clone())),
            [] => Some(Err(anyhow!(words::unknown(
                "environment",
                name,
                names.iter().copied()
            )))),
            _ => Some(Err(anyhow!(
                "several runs are called `{name}`; choose one with `-var-file` and `TF_WORKSPACE`"
            ))),
        }
    }

    /// Like [`Task::with_job`], for a caller that keeps the two.
    pub fn into_job(self, loader: Loader) -> Option<(Loader, Job)> {
        let job = self.job?;
        Some((
            self.run?
                .runner
                .working_copy(&loader, &job)
                .unwrap_or(loader),
            job,
        ))
    }

    pub(super) fn lone_file(file: PathBuf, settings: Arc<Settings>) -> Task {
        Task {
            module: None,
            inputs: vec![file],
            settings,
            test_run: None,
            run: None,
            job: None,
            flavor: None,
            alternatives: Vec::new(),
            ineffective_settings: Vec::new(),
            lists_unread_data: false,
            explains_skipped_blocks: false,
            data_files: DataFiles::default(),
        }
    }

    /// A task for each settings file of these tasks that has settings with no effect. `found` adds those that only a
    /// survey shows.
    pub(super) fn of_settings(
        tasks: &[Task],
        found: &[(PathBuf, IneffectiveSetting)],
        world: &dyn World,
    ) -> Vec<Task> {
        let by_folder: BTreeMap<_, _> = tasks
            .iter()
            .map(|task| (&task.settings.folder, &task.settings))
            .collect();
        let of_file = |(folder, settings): (&PathBuf, &Arc<Settings>)| {
            let found = found
                .iter()
                .filter(|(own, _)| own == folder)
                .map(|(_, it)| it);
            Task {
                ineffective_settings: settings.ineffective.iter().chain(found).cloned().collect(),
                ..Task::lone_file(world.relative(&folder.join(FILE_NAME)), settings.clone())
            }
        };
        let all = by_folder.into_iter().map(of_file);
        all.filter(|task| !task.ineffective_settings.is_empty())
            .collect()
    }

    /// The findings of a task that has no module.
    pub(super) fn check_file_alone(&self, sources: &Sources) -> Vec<Finding> {
        if self.ineffective_settings.is_empty() {
            return check_lone_file(sources, &self.inputs[0], &self.settings);
        }
        let warnings = self
            .ineffective_settings
            .iter()
            .map(|it| it.warning(&self.settings, sources));
        general_findings(&warnings.collect::<Vec<_>>(), &self.settings, sources)
    }

    /// For a task that is both checked and compared with a base. The two then share what they can.
    pub fn share_work(&mut self) {
        if let Some(job) = &mut self.job {
            job.siblings.get_or_insert_default();
        }
    }

    /// A copy that shares no work with this one, for a loader of other files.
    pub fn for_other_files(&self) -> Task {
        let mut task = self.clone();
        if let Some(job) = &mut task.job {
            job.siblings = None;
        }
        task
    }

    /// The same task in another workspace, which is a guess.
    pub fn in_workspace(&self, name: &str) -> Task {
        let mut task = self.for_other_files();
        if let Some(run) = task.run.as_mut().map(Arc::make_mut) {
            (run.workspace, run.environment) = (Some(name.to_owned()), None);
            run.certainty = Certainty::GuessedWorkspace;
        }
        for job in task.job.iter_mut().chain(&mut task.alternatives) {
            job.select_workspace(name);
        }
        task
    }

    /// Whether its workspace was found in the code, and no file of the repository states it.
    pub fn has_guessed_workspace(&self) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| run.certainty == Certainty::GuessedWorkspace)
    }

    /// If the run could not tell which of its inputs are secret, all of them count as secret.
    pub fn mark_inputs_if_unsure(&self, exposure: &mut Exposure) {
        if exposure.may_mark_anything {
            for input in &self.inputs {
                exposure.mark_whole_file(paths::display(input));
            }
        }
    }

    /// A test may mock its providers, so they are not asked.
    pub fn may_ask_providers(&self) -> bool {
        self.test_run.is_none() && !self.settings.forbids_providers
    }

    /// Has the providers validate the resources too. With `shared`, they stay running for other tasks.
    pub fn ask_providers(&mut self, shared: Option<&Arc<SharedSessions>>) {
        let may_ask = self.may_ask_providers();
        for job in self.job.iter_mut().filter(|_| may_ask) {
            job.asks_providers = true;
            job.names_unasked_providers = true;
            job.shared_providers = shared.cloned();
        }
    }

    pub(super) fn shared_providers(&self) -> Option<&Arc<SharedSessions>> {
        self.job.as_ref()?.shared_providers.as_ref()
    }

    /// For `--providers`: an entry if the environment or the settings forbid asking them.
    pub fn forbidden_providers(&self, world: &dyn World) -> Option<Unchecked> {
        let switch = match allows_providers(world) {
            Ok(true) if !self.settings.forbids_providers => return None,
            Ok(true) => "`providers = false` in `.tfguard.toml`",
            _ => "`TFGUARD_PROVIDERS`",
        };
        Some(Unchecked {
            kind: UncheckedKind::Provider,
            filename: paths::display(self.module.as_ref()?),
            reason: format!("{switch} keeps its providers from being asked"),
        })
    }

    /// `None` for a lone file.
    pub fn completeness(&self) -> Option<&InputCompleteness> {
        self.job.as_ref().map(|job| &job.completeness)
    }

    /// The engine that was chosen for it, if one was.
    pub fn flavor(&self) -> Option<Flavor> {
        self.flavor
    }

    /// The engine whose rules evaluate it. Where none is chosen, OpenTofu's do.
    pub fn rules(&self) -> Flavor {
        self.flavor.unwrap_or(Flavor::OpenTofu)
    }

    /// The workspace that the repository names for it.
    pub fn workspace(&self) -> Option<&str> {
        self.run.as_ref()?.workspace.as_deref()
    }

    /// The absolute path of the Terragrunt file that it stands for.
    pub fn unit_file(&self) -> Option<&Path> {
        let file = self.run.as_ref()?.defined_in.as_deref();
        file.filter(|file| FileRole::of(file) == Some(FileRole::Unit))
    }

    /// Gives `work` the job, and the loader that sees the module as the engine will. `None` for a lone file.
    pub fn with_job<T>(&self, loader: &Loader, work: impl FnOnce(&Loader, &Job) -> T) -> Option<T> {
        let (run, job) = self.run.as_ref().zip(self.job.as_ref())?;
        let copy = run.runner.working_copy(loader, job);
        Some(work(copy.as_ref().unwrap_or(loader), job))
    }
}
