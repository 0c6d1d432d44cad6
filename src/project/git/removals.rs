//! A world that knows which files and modules a change deletes.

use super::{Git, Ignored};
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::{is_configuration, is_module};
use foldhash::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// All paths are absolute.
pub struct AfterRemovals {
    /// The files are already gone from it.
    base: Arc<dyn World>,
    /// The files, links and submodules.
    entries: HashSet<PathBuf>,
    /// The folders that lose their last configuration file.
    modules: HashSet<PathBuf>,
}

impl AfterRemovals {
    pub fn new(base: Arc<dyn World>, changed: &[PathBuf], git: &Git) -> Self {
        let absent = changed.iter().filter(|path| !base.has_entry(path));
        let mut absent: HashSet<PathBuf> = absent.map(|path| base.absolute(path)).collect();
        if !absent.is_empty() {
            // What lies outside a sparse checkout is absent too, and so is what has moved into a submodule that is not
            // checked out.
            let index = git.index().unwrap_or_default().into_iter();
            let elsewhere = index.filter(|entry| entry.is_unwatched || entry.is_submodule);
            let elsewhere: HashSet<PathBuf> = elsewhere.map(|entry| entry.path).collect();
            absent.retain(|path| !path.ancestors().any(|it| elsewhere.contains(it)));
        }
        // What is deleted and also ignored is probably generated from now on, as a file or as a folder.
        let mut ignored = Ignored::new(&*base);
        let is_generated = |path: &PathBuf| {
            ignored.has(path, false) || path.ancestors().any(|it| ignored.has(it, true))
        };
        // Most `.gitignore` files list overrides, and one of those makes no module.
        let generated: Vec<PathBuf> = absent.extract_if(is_generated).collect();
        let generated = generated
            .iter()
            .filter(|it| !name_of(it).contains("override."));
        let mut modules = &modules_of(absent.iter()) - &modules_of(generated);
        modules.retain(|folder| !is_module(&*base, folder));
        AfterRemovals {
            base,
            entries: absent,
            modules,
        }
    }
}

fn modules_of<'f>(files: impl Iterator<Item = &'f PathBuf>) -> HashSet<PathBuf> {
    let code = files.filter(|file| is_configuration(name_of(file)));
    code.map(|file| folder_of(file).to_owned()).collect()
}

impl World for AfterRemovals {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn was_removed(&self, path: &Path) -> bool {
        let is_listed = |path: PathBuf| {
            self.modules.contains(&path) || path.ancestors().any(|it| self.entries.contains(it))
        };
        !self.entries.is_empty()
            && (is_listed(self.base.absolute(path))
                || self.base.end_of_links(path).is_some_and(is_listed))
    }
}
