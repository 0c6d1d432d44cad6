//! Takes stock of a repository: its modules, variable files, test files and Terragrunt files.
//!
//! ```text
//! app/main.tf              a root module, which calls ../modules/net
//! app/envs/prod.tfvars     a variable file that sets `size` and `zones`
//! modules/net/main.tf      a module that is called
//! ```
//!
//! Nothing here decides which files are run together. That is the job of [`super::layouts`].

pub mod file_reads;
mod files;
mod focus;
mod modules;
pub mod naming;
mod outline;
mod readers;
mod variable_files;

pub use files::{
    ATMOS_FILE, FileRole, FoundFiles, PROJECT_FILES, automatic_names, governs_its_folder,
    holds_relevant_files, matters_to_the_walk,
};
pub use focus::Folders;
pub use modules::{FoundModule, ModuleId, Modules};
pub use readers::Readers;
pub use variable_files::{FoundVariableFile, Obstacle};

use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::folder_of;
use crate::plan::config::Loader;
use crate::preflight::chosen_flavor;
use crate::preflight::settings::SettingsCache;
use focus::Focus;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// How much of a repository counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Breadth {
    /// What the repository is meant to run. `check` looks at this.
    #[default]
    Likely,
    /// All that an engine could be given: also hidden, ignored and excluded files, what links to folders lead to, and
    /// doubtful pairs of a variable file and a module. An edit must be safe for all of this.
    Possible,
}

/// What a repository holds. All paths are absolute.
pub struct Inventory<'a> {
    pub loader: &'a Loader,
    pub breadth: Breadth,
    /// The engine whose rules decide which files make up a module.
    pub flavor: Flavor,
    pub settings: SettingsCache,
    pub files: FoundFiles,
    pub modules: Modules,
    /// In the order of their paths.
    pub variable_files: Vec<FoundVariableFile>,
    /// For each file that variable files link to, those links.
    pub variable_file_links: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The modules that may read one of the paths in focus.
    pub readers: Readers,
}

impl<'a> Inventory<'a> {
    /// Looks through the repository around the working folder, and through any named path outside it.
    pub fn of(loader: &'a Loader, named: &[PathBuf], breadth: Breadth) -> Inventory<'a> {
        Inventory::with_focus(loader, named, breadth, None)
    }

    /// The same, for a check of only what some paths affect. It may leave out the modules that they cannot affect.
    pub fn with_focus(
        loader: &'a Loader,
        named: &[PathBuf],
        breadth: Breadth,
        focus: Option<(&[PathBuf], Folders)>,
    ) -> Inventory<'a> {
        let world = loader.world();
        let mut files = FoundFiles::around(named, breadth, world);
        let settings = SettingsCache::skipping(std::mem::take(&mut files.without_settings));
        files.retain(|path| {
            let own = settings.of(world, folder_of(path));
            breadth == Breadth::Possible || !own.is_ok_and(|own| own.excludes(path))
        });
        let here = settings.of(world, Path::new("")).unwrap_or_default();
        let flavor = chosen_flavor(world, &here).unwrap_or(Flavor::OpenTofu);
        if !files.units.is_empty() {
            loader.expect_variants();
        }
        let mut readers = Readers::default();
        if let Some((paths, folders)) =
            focus.filter(|(paths, _)| !paths.iter().any(|it| files.top.starts_with(it)))
        {
            // A unit's module is known only once the unit has been evaluated.
            let may_narrow = breadth == Breadth::Likely && files.units.is_empty();
            if may_narrow
                || paths
                    .iter()
                    .any(|path| FileRole::of(path) != Some(FileRole::Configuration))
            {
                let focus = Focus::on(paths, folders, &files, world);
                readers = focus.readers(&files);
                if may_narrow {
                    focus.narrow(&mut files, &readers, loader, flavor);
                }
            }
        }
        let paths: Vec<&PathBuf> = files.variable_files.iter().collect();
        let variable_files = parallel::map(&paths, "reading variable file", |path| {
            FoundVariableFile::read(path, &files.top, &loader.sources, flavor)
        });
        let mut variable_file_links: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for file in &variable_files {
            if let Some(target) = &file.link_target {
                let links = variable_file_links.entry(target.clone()).or_default();
                links.push(file.path.clone());
            }
        }
        Inventory {
            loader,
            breadth,
            flavor,
            settings,
            modules: Modules::load(&files, loader, flavor),
            files,
            variable_files,
            variable_file_links,
            readers,
        }
    }

    pub fn world(&self) -> &'a dyn World {
        self.loader.world()
    }

    /// Whether the settings keep a file from being checked.
    pub fn excludes(&self, path: &Path) -> bool {
        let own = self.settings.of(self.world(), folder_of(path));
        self.breadth == Breadth::Likely && own.is_ok_and(|own| own.excludes(path))
    }

    /// The folder of every module that can be run, in order, whether or not it is in focus.
    pub fn module_folders(&self) -> Vec<&Path> {
        let whole = self.modules.iter().filter(|module| !module.is_fragment);
        let all = whole
            .map(|module| &module.folder)
            .chain(&self.files.modules_out_of_focus);
        let mut folders: Vec<&Path> = all.map(PathBuf::as_path).collect();
        folders.sort_unstable();
        folders
    }

    /// Whether a variable file's text is not the values that the engine will get, as when it is encrypted.
    pub fn has_obstacle(&self, path: &Path) -> bool {
        match self.variable_file(path) {
            Some(file) => file.obstacle.is_some(),
            None => {
                FoundVariableFile::read(path, &self.files.top, &self.loader.sources, self.flavor)
                    .obstacle
                    .is_some()
            }
        }
    }

    pub fn variable_file(&self, path: &Path) -> Option<&FoundVariableFile> {
        let files = &self.variable_files;
        let position = files.binary_search_by(|file| file.path.as_path().cmp(path));
        Some(&files[position.ok()?])
    }
}
