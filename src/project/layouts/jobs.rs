//! How a run becomes the job that checks it.

use super::{Names, Run};
use crate::analysis::redact::Finding;
use crate::base::flavor::Flavor;
use crate::base::world::World;
use crate::plan::config::Loader;
use crate::plan::inputs::{self, AutomaticFiles, Collector, Flag, Request, ValueSource};
use crate::preflight::settings::Settings;
use crate::preflight::{InputCompleteness, Job, unexcluded_files};
use crate::project::discovery::{Breadth, Inventory, automatic_names};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Whatever starts the engine for a run: a pipeline that calls `plan`, Terragrunt, or the `test` command.
pub trait Runner: Send + Sync {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob;

    /// Whether the pipeline may select any workspace for a run that names none.
    fn may_use_any_workspace(&self) -> bool {
        false
    }

    /// A loader that shows the module as the engine will see it, if the runner changes its files first.
    fn working_copy(&self, _loader: &Loader, _job: &Job) -> Option<Loader> {
        None
    }

    fn own_findings(&self, _loader: &Loader, _settings: &Settings) -> OwnFindings {
        OwnFindings::default()
    }
}

/// What a [`Runner`] would object to before it starts the engine.
#[derive(Default)]
pub struct OwnFindings {
    pub findings: Vec<Finding>,
    /// There is no module to check.
    pub skips_job: bool,
}

/// What a [`Runner`] makes of a run.
pub struct RunJob {
    pub job: Job,
    /// The absolute paths of the files that give it values, from the weakest to the strongest.
    pub inputs: Vec<PathBuf>,
    /// The only engine that can perform the run, whatever the settings choose.
    pub flavor: Option<Flavor>,
    /// The name of a test's `run` block.
    pub test_run: Option<String>,
    /// A job for each variable file alone, if the files may not be meant for each other.
    pub alternatives: Vec<Job>,
}

impl RunJob {
    pub fn new(job: Job, inputs: Vec<PathBuf>) -> RunJob {
        RunJob {
            job,
            inputs,
            flavor: None,
            test_run: None,
            alternatives: Vec::new(),
        }
    }
}

/// The steps that runners share. It lists each module's folder once for all of its runs.
pub struct JobBuilder<'a> {
    pub world: &'a dyn World,
    /// Tells which variable files are encrypted or are templates. Without it, all are read.
    inventory: Option<&'a Inventory<'a>>,
}

/// A folder's listing, which all of its runs share.
#[derive(Clone)]
struct AutomaticNames(Vec<String>);

impl<'a> JobBuilder<'a> {
    pub fn new(world: &'a dyn World, inventory: Option<&'a Inventory<'a>>) -> Self {
        JobBuilder { world, inventory }
    }

    fn reads_excluded_files(&self) -> bool {
        self.inventory
            .is_some_and(|it| it.breadth == Breadth::Possible)
    }

    /// A `-var-file` for each of the run's files.
    pub fn file_flags(&self, run: &Run) -> Vec<Flag> {
        let real_path = |path: &Path| match self.inventory {
            Some(inventory) => inventory.loader.real_path(path),
            None => self.world.real_path(path),
        };
        let as_flag =
            |file: &PathBuf| Flag::File(inputs::as_argument_by(real_path, file, &run.module));
        run.files.iter().map(as_flag).collect()
    }

    /// A folder's automatic files as a source of values, and the paths of those that it will read.
    pub fn automatic_files(
        &self,
        folder: &Path,
        settings: &Settings,
    ) -> (AutomaticFiles, Vec<PathBuf>) {
        let reads_excluded = self.reads_excluded_files();
        let list = || AutomaticNames(automatic_names(self.world, folder));
        let AutomaticNames(names) = match self.inventory {
            Some(inventory) => inventory.loader.sources.once(folder, list),
            None => list(),
        };
        let mut files = AutomaticFiles {
            excluded: Vec::new(),
            listed: Some(names.clone()),
        };
        let mut read = Vec::new();
        for name in names.iter() {
            let path = folder.join(name);
            let has_obstacle = self.inventory.is_some_and(|it| it.has_obstacle(&path));
            if (settings.excludes(&path) && !reads_excluded) || has_obstacle {
                files.excluded.push(name.clone());
            } else {
                read.push(path);
            }
        }
        (files, read)
    }

    /// `plan` with the run's files and then `flags`, on this machine. Only the variables in `elsewhere` may be unset.
    pub fn complete(
        &self,
        run: &Run,
        flags: &[Flag],
        elsewhere: Vec<String>,
        settings: &Arc<Settings>,
    ) -> RunJob {
        let folder = self.world.relative(&run.module);
        let flags = [&self.file_flags(run), flags].concat();
        // An automatic file that is a link to nothing is an error here, as it is for the engine.
        let files = if self.reads_excluded_files() {
            self.automatic_files(&run.module, settings).0
        } else {
            unexcluded_files(self.world, &folder, settings)
        };
        let completeness = InputCompleteness::Complete { elsewhere };
        let job = Job::of_plan(
            self.world,
            &folder,
            &flags,
            files,
            completeness,
            settings.clone(),
        );
        let (_, mut inputs) = self.automatic_files(&run.module, settings);
        inputs.extend_from_slice(&run.files);
        RunJob::new(job, inputs)
    }

    /// A job to which a pipeline may add more inputs. It takes nothing from this machine but modules. Only those
    /// that are pinned lead to errors, so that every machine gives the same verdict.
    pub fn partial(
        &self,
        run: &Run,
        sources: Vec<Arc<dyn ValueSource>>,
        settings: &Arc<Settings>,
    ) -> Job {
        let folder = self.world.relative(&run.module);
        let completeness = InputCompleteness::Partial {
            set_by_other_files: Names::default(),
            is_library: false,
        };
        let data_folder = folder.join(".terraform");
        let mut job = Job::of_request(Request { folder, sources }, completeness, settings.clone());
        job.data_folder = Some(data_folder);
        job
    }
}

pub fn as_source(flag: &Flag) -> Arc<dyn ValueSource> {
    Arc::new(flag.clone())
}

/// Gives no values. It only says that other modules declare these names, so setting them is no mistake.
pub struct DeclaredElsewhere(pub Vec<Names>);

impl ValueSource for DeclaredElsewhere {
    fn collect(&self, collector: &mut Collector<'_>) {
        for names in &self.0 {
            collector.declared_elsewhere(names.clone());
        }
    }
}

/// A source that may set any variable.
pub struct UnknownValues;

impl ValueSource for UnknownValues {
    fn collect(&self, collector: &mut Collector<'_>) {
        collector.may_set_anything();
    }
}
