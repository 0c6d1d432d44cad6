//! Reads each module and builds each tree once, however many calls, jobs and threads ask for it.

use super::{Module, Tree, Unfollowed, files};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::{FileId, Sources};
use crate::base::world::World;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

struct Cache<K, V>(Mutex<foldhash::HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V> Cache<K, V> {
    fn new() -> Self {
        Cache(Mutex::default())
    }

    /// The lock is not held while the value is computed, so other keys can go on.
    fn cell(&self, key: K) -> Arc<OnceLock<V>> {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cells.entry(key).or_default().clone()
    }
}

/// What the loaders of several worlds have in common.
struct Shared {
    /// A module depends on nothing but its files, so the same files give the same module.
    modules: Cache<Vec<FileId>, Arc<Module>>,
    expects_variants: AtomicBool,
}

/// Owns all that one run has loaded. Nothing in it changes once it is loaded, so jobs can share it.
pub struct Loader {
    pub sources: Sources,
    shared: Arc<Shared>,
    modules: Cache<(PathBuf, Flavor), Arc<Module>>,
    trees: Cache<(PathBuf, Flavor, Option<PathBuf>, Unfollowed), Arc<Tree>>,
    real_paths: Cache<std::ffi::OsString, Option<PathBuf>>,
}

impl Loader {
    pub fn new(world: Arc<dyn World>) -> Loader {
        let shared = Shared {
            modules: Cache::new(),
            expects_variants: AtomicBool::new(false),
        };
        Loader::of(Sources::new(world), Arc::new(shared))
    }

    /// A loader for another world, such as this one after an edit. It reads every file anew, but parses only those that
    /// differ, and loads only their modules.
    pub fn with_world(&self, world: Arc<dyn World>) -> Loader {
        Loader::of(self.sources.with_world(world), self.shared.clone())
    }

    fn of(sources: Sources, shared: Arc<Shared>) -> Loader {
        Loader {
            sources,
            shared,
            modules: Cache::new(),
            trees: Cache::new(),
            real_paths: Cache::new(),
        }
    }

    pub fn world(&self) -> &dyn World {
        &**self.sources.world()
    }

    /// Says that modules may be loaded again with a file added or changed, as Terragrunt's units and an editor's buffers
    /// do. From now on the syntax of each file is kept, at the price of a copy.
    pub fn expect_variants(&self) {
        self.shared.expects_variants.store(true, Relaxed);
    }

    /// Frees the cached modules and files that no loader holds any more.
    pub fn forget_unused(&self) {
        let mut modules = self
            .shared
            .modules
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        modules.retain(|_, cell| {
            cell.get()
                .is_none_or(|module| Arc::strong_count(module) > 1)
        });
        self.sources.forget_unused();
    }

    pub fn module(&self, folder: &Path, flavor: Flavor) -> Arc<Module> {
        let cell = self.modules.cell((folder.to_owned(), flavor));
        cell.get_or_init(|| self.load(folder, flavor)).clone()
    }

    fn load(&self, folder: &Path, flavor: Flavor) -> Arc<Module> {
        let opened = files::open(folder, flavor, &self.sources);
        let keeps_syntax = opened.differs_by_engine || self.shared.expects_variants.load(Relaxed);
        let ids = opened.files.iter().map(|file| file.id).collect();
        let is_readable = opened.problems.is_empty();
        let load = || {
            Arc::new(Module::load(
                files::read(opened, keeps_syntax),
                &self.sources,
            ))
        };
        if is_readable {
            self.shared.modules.cell(ids).get_or_init(load).clone()
        } else {
            load()
        }
    }

    /// Loads those of these modules that are new side by side, if they are enough to pay for a thread and its heap.
    pub(super) fn load_together(&self, mut folders: Vec<PathBuf>, flavor: Flavor) {
        const MANY_MODULES: usize = 4;
        let is_new = |folder: &PathBuf| {
            let cells = [Flavor::OpenTofu, flavor]
                .map(|flavor| self.modules.cell((folder.clone(), flavor)));
            cells.iter().all(|cell| cell.get().is_none())
        };
        folders.sort();
        folders.dedup();
        folders.retain(is_new);
        if folders.len() >= MANY_MODULES {
            parallel::for_each(&folders, |folder| drop(self.module(folder, flavor)));
        }
    }

    /// Without a data folder, nothing that `init` installed is followed.
    pub fn tree(
        &self,
        folder: &Path,
        flavor: Flavor,
        data_folder: Option<&Path>,
        unfollowed: &Unfollowed,
    ) -> Arc<Tree> {
        let cell = self.trees.cell((
            folder.to_owned(),
            flavor,
            data_folder.map(Path::to_owned),
            unfollowed.clone(),
        ));
        cell.get_or_init(|| {
            Arc::new(Tree::load(
                self,
                folder,
                flavor,
                data_folder,
                unfollowed,
                None,
            ))
        })
        .clone()
    }

    /// The absolute path, with links resolved.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let cell = self.real_paths.cell(path.into());
        cell.get_or_init(|| self.world().real_path(path)).clone()
    }
}
