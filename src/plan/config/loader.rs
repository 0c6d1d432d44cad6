//! Reads each module and builds each tree once, however many calls, jobs and threads ask for it.

use super::{Module, Tree, Unfollowed};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::Sources;
use crate::base::world::World;
use std::hash::Hash;
use std::path::{Path, PathBuf};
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

/// Owns all that one run has loaded. Nothing in it changes once it is loaded, so jobs can share it.
pub struct Loader {
    pub sources: Sources,
    modules: Cache<(PathBuf, Flavor), Arc<Module>>,
    trees: Cache<(PathBuf, Flavor, Option<PathBuf>, Unfollowed), Arc<Tree>>,
    real_paths: Cache<std::ffi::OsString, Option<PathBuf>>,
}

impl Loader {
    pub fn new(world: Arc<dyn World>) -> Loader {
        Loader {
            sources: Sources::new(world),
            modules: Cache::new(),
            trees: Cache::new(),
            real_paths: Cache::new(),
        }
    }

    pub fn world(&self) -> &dyn World {
        &**self.sources.world()
    }

    pub fn module(&self, folder: &Path, flavor: Flavor) -> Arc<Module> {
        // Without `.tofu` files, both engines read the same module.
        if let Some(module) = self
            .modules
            .cell((folder.to_owned(), Flavor::OpenTofu))
            .get()
            && !module.files.iter().any(|file| file.name.contains(".tofu"))
        {
            return module.clone();
        }
        let cell = self.modules.cell((folder.to_owned(), flavor));
        cell.get_or_init(|| Arc::new(Module::load(folder, flavor, &self.sources)))
            .clone()
    }

    /// Loads those of these modules that are new, side by side.
    pub(super) fn load_together(&self, mut folders: Vec<PathBuf>, flavor: Flavor) {
        let is_new = |folder: &PathBuf| {
            let cells = [Flavor::OpenTofu, flavor]
                .map(|flavor| self.modules.cell((folder.clone(), flavor)));
            cells.iter().all(|cell| cell.get().is_none())
        };
        folders.sort();
        folders.dedup();
        folders.retain(is_new);
        if folders.len() > 1 {
            parallel::for_each(&folders, |folder| drop(self.module(folder, flavor)));
        }
    }

    /// Without a data folder, only local modules are followed.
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
        cell.get_or_init(|| Arc::new(Tree::load(self, folder, flavor, data_folder, unfollowed)))
            .clone()
    }

    /// The absolute path, with links resolved.
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let cell = self.real_paths.cell(path.into());
        cell.get_or_init(|| self.world().real_path(path)).clone()
    }
}
