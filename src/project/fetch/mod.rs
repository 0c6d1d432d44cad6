//! Downloads the remote modules and providers that a repository's runs use, into the user's cache.
//!
//! ```hcl
//! module "eks" {
//!   source  = "terraform-aws-modules/eks/aws"
//!   version = "~> 21.0"
//! }
//! ```
//!
//! tfguard has no registry client. It writes a root module with only this call into a temporary folder, has the engine
//! run `get` there, and copies the result into the cache. So credentials, mirrors and git settings work as they do for
//! `init`. The module that arrives may call others, so the runs are loaded again until nothing new is named.
//!
//! | file | job |
//! | --- | --- |
//! | `downloader` | Runs the engine or git with a time limit, and records results |
//! | `modules`, `git`, `providers` | One kind of source each |
//! | `ranges` | Saves looking up a range that an earlier answer settles |
//! | `causes` | Turns the engine's errors into one line |

mod causes;
mod downloader;
mod git;
mod modules;
mod providers;
mod ranges;

pub use downloader::{Outcome, Status};

use super::repository::{self, Choice, Plan, Task};
use crate::analysis::provider::RemoteProvider;
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::machine::{DownloadCache, FetchResults};
use crate::plan::config::{Loader, ModulePackage, NotFetched, RemoteModule};
use crate::plan::engine::EngineChoice;
use crate::preflight::Prepared;
use anyhow::{Context, bail};
use downloader::Downloader;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

/// Downloads mostly wait for the network, so this does not depend on the number of processors.
const DOWNLOADS_AT_ONCE: usize = 8;

pub struct Options {
    pub with_providers: bool,
    /// What the settings of the working folder say, for runs whose own settings name no engine.
    pub engine: Option<Flavor>,
    /// For each download.
    pub time_limit: Duration,
}

pub struct Fetched {
    /// The world that was given, which now also knows what is current and what failed.
    pub world: Arc<dyn World>,
    /// One for each distinct source.
    pub outcomes: Vec<Outcome>,
}

struct WithFetchResults {
    inner: Arc<dyn World>,
    results: FetchResults,
}

impl World for WithFetchResults {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.inner)
    }

    fn fetch_results(&self) -> Option<&FetchResults> {
        Some(&self.results)
    }
}

/// Fetches what the chosen runs use. A source that fails is an outcome, not an error.
pub fn fetch(
    world: &Arc<dyn World>,
    choice: &Choice,
    options: &Options,
) -> anyhow::Result<Fetched> {
    let cache = DownloadCache::of_user(&**world);
    let mut fetcher = Fetcher {
        world,
        engine: options.engine,
        time_limit: options.time_limit,
        cache: cache.context("there is no folder for the cache; set HOME or XDG_CACHE_HOME")?,
        results: world.fetch_results().cloned().unwrap_or_default(),
        outcomes: Vec::new(),
    };
    let mut loader = Loader::new(fetcher.world());
    let (tasks, modules) = loop {
        let plan = repository::plan(&loader, choice)?;
        let named_engine = plan.tasks.iter().find_map(|task| task.settings.engine);
        fetcher.engine = named_engine.or(fetcher.engine);
        let modules = remote_modules(&loader, &plan);
        if !fetcher.fetch_modules(&modules)? {
            break (plan.tasks, modules);
        }
        loader = loader.with_world(fetcher.world());
    };
    fetcher.report_unusable(&modules);
    if options.with_providers {
        fetcher.fetch_providers(remote_providers(&loader, &tasks))?;
    }
    fetcher.cache.remove_unused();
    Ok(Fetched {
        world: fetcher.world(),
        outcomes: fetcher.outcomes,
    })
}

fn remote_modules(loader: &Loader, plan: &Plan) -> BTreeSet<RemoteModule> {
    let of_task = |task: &Task| {
        task.with_job(loader, |loader, job| {
            job.tree(loader, task.rules()).remote_modules.clone()
        })
    };
    let called = parallel::map(&plan.tasks, "reading module", of_task);
    let runs = plan.tasks.iter().filter_map(|task| task.run.as_ref());
    let named = runs.flat_map(|run| &run.dependencies.remote_modules);
    let named = named.chain(&plan.remote_modules).cloned();
    called
        .into_iter()
        .flatten()
        .flatten()
        .chain(named)
        .collect()
}

fn remote_providers(loader: &Loader, tasks: &[Task]) -> BTreeSet<RemoteProvider> {
    let tasks: Vec<&Task> = tasks.iter().filter(|it| it.may_ask_providers()).collect();
    let of_task = |task: &&Task| {
        task.with_job(loader, |loader, job| {
            Prepared::new(loader, job, task.rules()).remote_providers(task.flavor())
        })
    };
    let each = parallel::map(&tasks, "reading module", of_task);
    each.into_iter().flatten().flatten().collect()
}

struct Fetcher<'a> {
    world: &'a Arc<dyn World>,
    engine: Option<Flavor>,
    time_limit: Duration,
    cache: DownloadCache,
    results: FetchResults,
    outcomes: Vec<Outcome>,
}

impl Fetcher<'_> {
    fn world(&self) -> Arc<dyn World> {
        Arc::new(WithFetchResults {
            inner: self.world.clone(),
            results: self.results.clone(),
        })
    }

    /// Returns whether anything was downloaded or looked up, so that more calls may now be followed.
    fn fetch_modules(&mut self, modules: &BTreeSet<RemoteModule>) -> anyhow::Result<bool> {
        let safe = modules.iter().filter(|module| module.hazard().is_none());
        let packages: BTreeMap<String, &ModulePackage> =
            safe.map(|it| (it.package.key(), &it.package)).collect();
        // The versions of one module, or the refs of one repository, are fetched together.
        let mut groups: BTreeMap<&str, Vec<&ModulePackage>> = BTreeMap::new();
        for (key, package) in packages {
            if self.needs_engine(key, || package.name(None)) {
                groups.entry(package.address()).or_default().push(package);
            }
        }
        let is_needed = !groups.is_empty();
        self.download(groups, modules::fetch_group)?;
        Ok(is_needed)
    }

    fn fetch_providers(&mut self, wanted: BTreeSet<RemoteProvider>) -> anyhow::Result<()> {
        let wanted: BTreeMap<String, &RemoteProvider> =
            wanted.iter().map(|it| (it.key(), it)).collect();
        let mut groups: BTreeMap<String, Vec<&RemoteProvider>> = BTreeMap::new();
        for (key, provider) in wanted {
            if self.needs_engine(key, || format!("provider {provider}")) {
                let address = provider.address.without_default_host();
                groups.entry(address).or_default().push(provider);
            }
        }
        self.download(groups, providers::fetch_group)
    }

    /// A source is looked up once in a command, and never if it is pinned and in the cache.
    fn needs_engine(&mut self, key: String, name: impl Fn() -> String) -> bool {
        if self.results.contains_key(&key) {
            return false;
        }
        let is_cached = self.cache.find(&key).is_some_and(|it| it.is_pinned);
        if is_cached {
            let (name, result) = (name(), Ok(Status::Cached));
            self.add(Outcome { key, name, result });
        }
        !is_cached
    }

    fn download<K, T: Sync>(
        &mut self,
        groups: BTreeMap<K, Vec<T>>,
        fetch_group: impl Fn(&Downloader<'_>, &[T]) -> Vec<Outcome> + Sync,
    ) -> anyhow::Result<()> {
        if groups.is_empty() {
            return Ok(());
        }
        let choice = EngineChoice::new(&**self.world, None, || self.engine);
        let Some(engine) = choice.find(&**self.world, &[]) else {
            bail!(
                "fetching needs an engine to download with, and none was found; install OpenTofu (https://opentofu.org) or Terraform, or set TFGUARD_ENGINE to its path"
            );
        };
        let downloader = Downloader {
            world: &**self.world,
            engine: &engine.path,
            cache: &self.cache,
            time_limit: self.time_limit,
        };
        let groups: Vec<Vec<T>> = groups.into_values().collect();
        let threads = groups.len().min(DOWNLOADS_AT_ONCE);
        let work = |group: &Vec<T>| fetch_group(&downloader, group);
        let outcomes = parallel::map_on(threads, &groups, "fetching source", work);
        outcomes.into_iter().flatten().for_each(|it| self.add(it));
        Ok(())
    }

    /// Adds a failure for each source that was refused, or whose package lacks the subfolder.
    fn report_unusable(&mut self, modules: &BTreeSet<RemoteModule>) {
        let world = self.world();
        for module in modules {
            let key = module.package.key();
            let is_reported = matches!(self.results.get(&key), Some(Err(_)));
            if !is_reported && let Err(NotFetched::Failed(reason)) = module.find(&*world) {
                let (name, result) = (module.to_string(), Err(reason));
                self.outcomes.push(Outcome { key, name, result });
            }
        }
    }

    fn add(&mut self, outcome: Outcome) {
        let result = outcome.result.clone().map(drop);
        self.results.insert(outcome.key.clone(), result);
        self.outcomes.push(outcome);
    }
}
