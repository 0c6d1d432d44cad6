//! Which runs a set of changed paths affects.
//!
//! A change to `modules/net/main.tf` affects that module, and each root module that calls it. A change to
//! `app/prod.tfvars` affects only the runs that pass that file.

use super::Survey;
use crate::base::world::Accessed;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::Loader;
use crate::plan::inputs::is_automatic;
use crate::project::discovery::{FileRole, Folders, Inventory, governs_its_folder};
use crate::project::layouts::{Dependencies, Run};
use foldhash::HashSet;
use std::path::{Path, PathBuf};

/// All paths are absolute.
#[derive(Default)]
pub struct Affected {
    files: HashSet<PathBuf>,
    /// The folders in which something was changed, added or deleted.
    folders: HashSet<PathBuf>,
    /// The modules all of whose runs are affected.
    modules: HashSet<PathBuf>,
    /// Those among them whose own files changed.
    changed_code: HashSet<PathBuf>,
    /// Everything below these is affected, because they or their settings changed.
    trees: HashSet<PathBuf>,
    /// The submodules and links to folders that changed, and the deleted paths that may have been such.
    replaced_trees: HashSet<PathBuf>,
    /// The folders from which a variable file was deleted. The files that remain may have built on it.
    folders_with_deletions: HashSet<PathBuf>,
    /// Some changed file may be read by a function such as `file`.
    pub has_data_files: bool,
}

fn is_below(path: &Path, folders: &HashSet<PathBuf>) -> bool {
    !folders.is_empty() && path.ancestors().any(|above| folders.contains(above))
}

impl Affected {
    pub fn by(changed: &[PathBuf], folders: Folders, survey: &Survey<'_>) -> Affected {
        let inventory = &survey.inventory;
        let mut affected = Affected::default();
        let mut changed_code = HashSet::default();
        for path in changed {
            let links = inventory
                .variable_file_links
                .get(path)
                .into_iter()
                .flatten();
            for path in [path].into_iter().chain(links) {
                affected.add(path, inventory, &mut changed_code);
            }
            if folders == Folders::Replaced
                && FileRole::of(path).is_none()
                && !inventory.world().is_file(path)
            {
                affected.replaced_trees.insert(path.clone());
                affected.trees.insert(path.clone());
                affected.has_data_files = true;
            }
        }
        affected.add_users_of_replaced_trees(inventory, &mut changed_code);

        let modules = &inventory.modules;
        for caller in modules.all_callers(changed_code.iter().map(PathBuf::as_path)) {
            let folder = &modules[caller].folder;
            // A module between the change and a root is checked through that root, unless it has inputs itself.
            if !modules.is_called(caller)
                || survey.found.of_module(folder).iter().any(Run::has_inputs)
            {
                affected.modules.insert(folder.clone());
            }
        }
        affected.modules.extend(changed_code.iter().cloned());
        affected.changed_code = changed_code;
        affected
    }

    fn add(&mut self, path: &Path, inventory: &Inventory<'_>, changed_code: &mut HashSet<PathBuf>) {
        let (world, modules) = (inventory.world(), &inventory.modules);
        let folder = folder_of(path);
        self.files.insert(path.to_owned());
        // If the folder was deleted too, the one above it has changed.
        for above in folder.ancestors() {
            if !self.folders.insert(above.to_owned()) || world.is_folder(above) {
                break;
            }
        }
        let linkers = modules.linkers.get(path).into_iter().flatten();
        changed_code.extend(linkers.map(|&id| modules[id].folder.clone()));
        match FileRole::of(path) {
            _ if world.is_folder(path) => _ = self.trees.insert(path.to_owned()),
            _ if governs_its_folder(path) => _ = self.trees.insert(folder.to_owned()),
            Some(FileRole::Configuration) => _ = changed_code.insert(folder.to_owned()),
            Some(FileRole::Variables)
                if is_automatic(name_of(path)) && modules.at(folder).is_some() =>
            {
                self.modules.insert(folder.to_owned());
            }
            Some(FileRole::Variables) if !world.has_entry(path) => {
                self.folders_with_deletions.insert(folder.to_owned());
                let owner = modules.around(folder).next();
                self.modules
                    .extend(owner.map(|id| modules[id].folder.clone()));
            }
            Some(_) => {}
            None => self.has_data_files = true,
        }
    }

    /// Adds the modules that are called in a replaced tree, and the links that lead into one.
    fn add_users_of_replaced_trees(
        &mut self,
        inventory: &Inventory<'_>,
        changed_code: &mut HashSet<PathBuf>,
    ) {
        let modules = &inventory.modules;
        let called = modules
            .called_folders()
            .filter(|folder| self.is_replaced(folder));
        changed_code.extend(called.map(Path::to_owned));
        for (_, linkers) in modules
            .linkers
            .iter()
            .filter(|(file, _)| self.is_replaced(file))
        {
            changed_code.extend(linkers.iter().map(|&id| modules[id].folder.clone()));
        }
        for (file, links) in &inventory.variable_file_links {
            if self.is_replaced(file) {
                links
                    .iter()
                    .for_each(|link| self.add(link, inventory, changed_code));
            }
        }
    }

    fn is_replaced(&self, path: &Path) -> bool {
        is_below(path, &self.replaced_trees)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter()
    }

    pub fn has_path(&self, path: &Path) -> bool {
        self.files.contains(path) || is_below(path, &self.trees)
    }

    pub fn has_run(&self, run: &Run, loader: &Loader) -> bool {
        let has_module = |module: &Path| self.modules.contains(module) || self.has_path(module);
        let has_file =
            |file: &Path| self.has_path(file) || is_below(file, &self.folders_with_deletions);
        // A run may name a path through a link to a folder, and git names the real one.
        let by_either_name = |path: &Path, test: &dyn Fn(&Path) -> bool| {
            test(path) || loader.real_path(path).is_some_and(|real| test(&real))
        };
        by_either_name(&run.module, &has_module)
            || run
                .defined_in
                .as_ref()
                .is_some_and(|file| self.has_path(file))
            || self.has_any_of(&run.dependencies)
            || run.files.iter().any(|file| by_either_name(file, &has_file))
    }

    pub fn has_any_of(&self, dependencies: &Dependencies) -> bool {
        self.has_any_file(&dependencies.files)
            || dependencies
                .folders
                .iter()
                .any(|it| self.folders.contains(it))
            || dependencies
                .modules
                .iter()
                .any(|it| self.modules.contains(it))
    }

    fn has_any_file(&self, files: &HashSet<PathBuf>) -> bool {
        files
            .iter()
            .any(|file| self.files.contains(file) || self.is_replaced(file))
    }

    pub fn has_code(&self) -> bool {
        !self.changed_code.is_empty()
    }

    /// Whether loading a tree of modules came to one whose code changed.
    pub fn has_loaded(&self, accessed: &Accessed) -> bool {
        !accessed.listed_folders.is_disjoint(&self.changed_code)
    }

    /// Whether an evaluation read a changed file, or listed a folder that changed.
    pub fn has_accessed(&self, accessed: &Accessed) -> bool {
        let has_folder =
            |folder: &PathBuf| self.folders.contains(folder) || self.is_replaced(folder);
        self.has_any_file(&accessed.files) || accessed.listed_folders.iter().any(has_folder)
    }
}
