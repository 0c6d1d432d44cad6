//! Reads each module and builds each tree once, however many calls, jobs and threads ask for it.

use super::files::Replacements;
use super::{Module, Tree};
use crate::functions::Flavor;
use crate::source::{Sources, paths};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

struct Cache<K, V>(Mutex<foldhash::HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    /// The lock is not held while the value is computed, so other keys can go on.
    fn cell(&self, key: K) -> Arc<OnceLock<V>> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone()
    }
}

#[derive(Default)]
pub struct Loader {
    pub sources: Sources,
    replaced: Replacements,
    modules: Cache<(PathBuf, Flavor), Arc<Module>>,
    trees: Cache<(PathBuf, Flavor, Option<PathBuf>), Arc<Tree>>,
    real_paths: Cache<std::ffi::OsString, Option<PathBuf>>,
}

impl Loader {
    /// A loader for which the named files have other text than on disk.
    pub fn replacing(replaced: impl IntoIterator<Item = (String, String)>) -> Loader {
        Loader {
            replaced: replaced.into_iter().collect(),
            ..Loader::default()
        }
    }

    pub fn module(&self, folder: &Path, flavor: Flavor) -> Arc<Module> {
        // Without `.tofu` files, both engines read the same module.
        let is_shared =
            |module: &&Arc<Module>| !module.files.iter().any(|file| file.name.contains(".tofu"));
        let shared = self
            .modules
            .cell((folder.to_owned(), Flavor::OpenTofu))
            .get()
            .filter(is_shared)
            .cloned();
        let load = || Arc::new(Module::load(folder, flavor, &self.sources, &self.replaced));
        shared.unwrap_or_else(|| {
            self.modules
                .cell((folder.to_owned(), flavor))
                .get_or_init(load)
                .clone()
        })
    }

    /// Without a data folder, only local modules are followed.
    pub fn tree(&self, folder: &Path, flavor: Flavor, data_folder: Option<&Path>) -> Arc<Tree> {
        let cell = self
            .trees
            .cell((folder.to_owned(), flavor, data_folder.map(Path::to_owned)));
        cell.get_or_init(|| Arc::new(Tree::load(self, folder, flavor, data_folder)))
            .clone()
    }

    /// The absolute path, with links resolved.
    pub(super) fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.real_paths
            .cell(path.into())
            .get_or_init(|| std::fs::canonicalize(paths::or_dot(path)).ok())
            .clone()
    }
}
