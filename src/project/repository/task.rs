//! Turns a run into the job that checks it, and performs that.

use super::caveats::{CaveatAdjuster, RunCaveats};
use super::run::{Names, Paired, Run, RunKind, Test};
use super::survey::automatic_names;
use super::test_files::TestValues;
use super::variable_files::Obstacle;
use crate::base::flavor::Flavor;

use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::Loader;
use crate::plan::engine::PartialReach;
use crate::plan::inputs::{self, AutomaticFiles, Collector, Flag, Request, ValueSource};
use crate::preflight::settings::{Settings, SettingsCache};
use crate::preflight::{InputCompleteness, Job, chosen_flavor};
use crate::project::terragrunt::{Delivery, Unit, WorkingCopy};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One thing to check. It holds paths and no text, so any loader can perform it.
#[derive(Clone)]
pub struct Task {
    /// From the working folder. `None` for a variable file that is only parsed.
    pub module: Option<PathBuf>,
    /// The files that give it values, from the working folder and from the weakest to the strongest.
    pub inputs: Vec<PathBuf>,
    pub reason: String,
    pub settings: Arc<Settings>,
    /// The name of a test's `run` block.
    pub test_run: Option<String>,
    pub(super) job: Option<Job>,
    pub(super) flavor: Option<Flavor>,
    pub(super) caveats: RunCaveats,
    /// A job for each of the files alone, if they may not be meant for each other.
    pub(super) alternatives: Vec<Job>,
}

impl Task {
    pub(super) fn lone_file(file: PathBuf, settings: Arc<Settings>) -> Task {
        Task {
            module: None,
            inputs: vec![file],
            reason: String::new(),
            settings,
            test_run: None,
            job: None,
            flavor: None,
            caveats: RunCaveats::default(),
            alternatives: Vec::new(),
        }
    }

    /// Has the installed providers validate the resources too.
    pub fn ask_providers(&mut self) {
        // A test may mock them, and Terragrunt installs them in its cache.
        let may_ask = self.test_run.is_none() && !self.settings.forbids_providers;
        if let Some(job) = self.job.as_mut().filter(|_| may_ask) {
            job.asks_providers = true;
            job.names_unasked_providers = true;
        }
    }

    /// The engine whose rules evaluate it. Where none is chosen, OpenTofu's do.
    pub fn rules(&self) -> Flavor {
        self.flavor.unwrap_or(Flavor::OpenTofu)
    }

    /// The Terragrunt file that it stands for.
    pub fn unit_file(&self) -> Option<&Path> {
        self.caveats.unit_file.as_deref()
    }

    /// Gives `work` the job, and the loader that sees the module as the engine will. `None` for a lone file.
    pub fn with_job<T>(&self, loader: &Loader, work: impl FnOnce(&Loader, &Job) -> T) -> Option<T> {
        let job = self.job.as_ref()?;
        let Some(unit_file) = self.unit_file() else {
            return Some(work(loader, job));
        };
        let world = loader.sources.world();
        let unit = Unit::read(unit_file, &loader.sources.scratch());
        let copy = WorkingCopy::new(&unit, &world.absolute(&job.request.folder), world.clone());
        Some(if copy.is_plain() {
            work(loader, job)
        } else {
            work(&loader.with_world(Arc::new(copy)), job)
        })
    }
}

/// Makes tasks, and lists each module's folder only once for them all.
pub struct TaskMaker<'a> {
    pub world: &'a dyn World,
    pub settings: &'a mut SettingsCache,
    pub obstacles: &'a foldhash::HashMap<PathBuf, Obstacle>,
    pub listings: foldhash::HashMap<PathBuf, Vec<String>>,
}

impl TaskMaker<'_> {
    pub fn task(&mut self, run: &Run) -> anyhow::Result<Task> {
        let world = self.world;
        let folder = world.relative(&run.module);
        let home = run
            .own_file()
            .map_or(run.module.as_path(), |file| folder_of(file));
        let settings = self.settings.of(world, home)?;
        let as_flag = |file: &PathBuf| Flag::File(inputs::as_argument(world, file, &run.module));
        let flags: Vec<Flag> = run.files.iter().map(as_flag).collect();
        let (automatic_files, mut inputs) = self.automatic_files(&run.module, &settings);
        let mut flavor = chosen_flavor(world, &settings);
        let mut alternatives = Vec::new();
        let complete = |flags: &[Flag], elsewhere| {
            let completeness = InputCompleteness::Complete { elsewhere };
            // With complete inputs, a link to nothing is the error that it is for the engine.
            let files = crate::preflight::unexcluded_files(world, &folder, &settings);
            Job::of_plan(world, &folder, flags, files, completeness, settings.clone())
        };
        let partial = |sources, paired: &Paired| partial_job(&folder, sources, paired, &settings);

        let job = match &run.kind {
            RunKind::Paired(paired) => {
                let with = |flags: &[Flag]| {
                    let mut sources: Vec<Arc<dyn ValueSource>> = vec![
                        Arc::new(DeclaredElsewhere(paired.declared_elsewhere.clone())),
                        Arc::new(automatic_files.clone()),
                    ];
                    sources.extend(flags.iter().map(as_source));
                    partial(sources, paired)
                };
                if paired.may_be_alternatives {
                    alternatives.extend(flags.chunks(1).map(with));
                }
                with(&flags)
            }
            RunKind::Target(target) => {
                let job = complete(&flags, target.elsewhere.clone());
                let workspace = target.workspace.clone().or_else(|| job.workspace.clone());
                Job { workspace, ..job }
            }
            RunKind::Named(more) => complete(&[&flags[..], more].concat(), Vec::new()),
            RunKind::Unit {
                file,
                declared_by_any,
            } => {
                let (own, own_inputs) = self.automatic_files(folder_of(file), &settings);
                inputs.retain(|input| !own_inputs.iter().any(|own| name_of(own) == name_of(input)));
                inputs.splice(..0, [file.clone()]);
                inputs.extend(own_inputs);
                let delivery = Delivery {
                    unit_file: file.clone(),
                    excluded: [automatic_files.excluded, own.excluded].concat(),
                    declared_by_any: declared_by_any.clone(),
                };
                // Terragrunt installs modules in its cache.
                let job = partial(vec![Arc::new(delivery)], &Paired::default());
                Job {
                    data_folder: None,
                    ..job
                }
            }
            RunKind::Test(test) => {
                let (owners, owners_inputs) = self.automatic_files(&test.owner, &settings);
                inputs = owners_inputs;
                flavor = test_flavor(&test.file, world).or(flavor);
                let mut job = partial(
                    self.test_sources(run, test, owners, &flags),
                    &Paired::default(),
                );
                job.unfollowed.overridden.clone_from(&test.run.overridden);
                job.partial_reach = test.run.is_targeted.then_some(TARGETED);
                job
            }
        };
        inputs.extend(run.files.iter().cloned());
        let mut test_run = None;
        match &run.kind {
            RunKind::Test(test) => {
                inputs.push(test.file.clone());
                test_run = Some(test.run.name.to_string());
            }
            RunKind::Named(more) => inputs.extend(more.iter().filter_map(|flag| match flag {
                Flag::File(path) => Some(run.module.join(path)).filter(|path| world.is_file(path)),
                Flag::Var(_) => None,
            })),
            _ => {}
        }
        Ok(Task {
            module: Some(folder.clone()),
            inputs: inputs.iter().map(|input| world.relative(input)).collect(),
            reason: run.reason.clone(),
            settings: settings.clone(),
            test_run,
            job: Some(job),
            flavor,
            caveats: run.caveats.clone(),
            alternatives,
        })
    }

    /// A folder's automatic files as a source, and the paths of those that it will read.
    fn automatic_files(
        &mut self,
        folder: &Path,
        settings: &Settings,
    ) -> (AutomaticFiles, Vec<PathBuf>) {
        let listing = self.listings.entry(folder.to_owned());
        let names = listing.or_insert_with(|| automatic_names(self.world, folder));
        let mut files = AutomaticFiles {
            excluded: Vec::new(),
            listed: Some(names.clone()),
        };
        let mut read = Vec::new();
        for name in names.iter() {
            let path = folder.join(name);
            if settings.excludes(&path) || self.obstacles.contains_key(&path) {
                files.excluded.push(name.clone());
            } else {
                read.push(path);
            }
        }
        (files, read)
    }

    /// A test gets the automatic files of the folder in which `test` is run, whichever module it tests.
    fn test_sources(
        &mut self,
        run: &Run,
        test: &Test,
        owners: AutomaticFiles,
        flags: &[Flag],
    ) -> Vec<Arc<dyn ValueSource>> {
        let mut sources: Vec<Arc<dyn ValueSource>> = Vec::new();
        let has_files = owners
            .listed
            .as_ref()
            .is_some_and(|names| !names.is_empty());
        // OpenTofu gives the files in `tests` to a test beside the module too, and Terraform does not.
        let is_disputed = folder_of(&test.file) == test.owner
            && !automatic_names(self.world, &test.owner.join("tests")).is_empty();
        if is_disputed || (run.module != test.owner && (has_files || !flags.is_empty())) {
            sources.push(Arc::new(Unknown));
        } else {
            sources.push(Arc::new(owners));
            sources.extend(flags.iter().map(as_source));
        }
        sources.push(Arc::new(TestValues {
            file: test.file.clone(),
            run: test.position,
        }));
        sources
    }
}

const TARGETED: PartialReach = PartialReach::OfPlan(
    "the run's `plan_options` may keep the plan from this, so it is only a warning",
);

fn as_source(flag: &Flag) -> Arc<dyn ValueSource> {
    Arc::new(flag.clone())
}

/// The only engine that reads a test file, if only one does.
fn test_flavor(file: &Path, world: &dyn World) -> Option<Flavor> {
    let name = name_of(file);
    let Some(stem) = name.strip_suffix(".tftest.hcl") else {
        return Some(Flavor::OpenTofu);
    };
    let is_replaced = world.is_file(&file.with_file_name(format!("{stem}.tofutest.hcl")));
    is_replaced.then_some(Flavor::Terraform)
}

/// A job that takes nothing from this machine but what is pinned, so that every machine gives the same answer.
fn partial_job(
    folder: &Path,
    sources: Vec<Arc<dyn ValueSource>>,
    paired: &Paired,
    settings: &Arc<Settings>,
) -> Job {
    let completeness = InputCompleteness::Partial {
        set_by_other_files: paired.set_by_other_files.clone(),
        is_library: paired.ignores_defaults,
    };
    let request = Request {
        folder: folder.to_owned(),
        sources,
    };
    let mut job = Job::of_request(request, completeness, settings.clone());
    job.data_folder = Some(folder.join(".terraform"));
    job.unfollowed.unpinned = true;
    job
}

impl CaveatAdjuster {
    /// The job, with a adjuster whose notes can be read afterwards.
    pub fn attach(caveats: &RunCaveats, job: &Job) -> (Job, Arc<CaveatAdjuster>) {
        let adjusting = Arc::new(CaveatAdjuster {
            caveats: caveats.clone(),
            past_limits: Default::default(),
        });
        let adjuster = Some(adjusting.clone() as _);
        (
            Job {
                adjuster,
                ..job.clone()
            },
            adjusting,
        )
    }
}

struct DeclaredElsewhere(Vec<Names>);

impl ValueSource for DeclaredElsewhere {
    fn offer(&self, collector: &mut Collector<'_>) {
        for names in &self.0 {
            collector.declared_elsewhere(names.clone());
        }
    }
}

/// A source that may set anything.
struct Unknown;

impl ValueSource for Unknown {
    fn offer(&self, collector: &mut Collector<'_>) {
        collector.may_set_anything();
    }
}
