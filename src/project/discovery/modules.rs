//! The modules of a repository: which call which, and which folders only hold files for others.

use super::FoundFiles;
use super::naming;
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of};
use crate::lang::diagnostic::Code;
use crate::plan::config::{Loader, Module, is_configuration, is_local_source};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(usize);

pub struct FoundModule {
    pub folder: PathBuf,
    /// Its path from the top, in words: `[["stacks"], ["web", "shop"]]` for `stacks/web-shop`.
    pub path_words: Vec<Vec<String>>,
    pub config: Arc<Module>,
    /// The modules that have a link to one of its files.
    pub linked_into: BTreeSet<ModuleId>,
    /// It holds parts of other modules, and is never run itself.
    pub is_fragment: bool,
    /// A name on its path from the top starts with a dot.
    is_hidden: bool,
}

pub struct Modules {
    /// In the order of their folders.
    all: Vec<FoundModule>,
    by_folder: foldhash::HashMap<PathBuf, ModuleId>,
    /// By the folder that is called, which may not exist. One that is called through a link is listed under both paths.
    callers: foldhash::HashMap<PathBuf, Vec<ModuleId>>,
    /// The modules that have each file as a link, by the file's real path.
    pub linkers: BTreeMap<PathBuf, BTreeSet<ModuleId>>,
}

impl std::ops::Index<ModuleId> for Modules {
    type Output = FoundModule;

    fn index(&self, id: ModuleId) -> &FoundModule {
        &self.all[id.0]
    }
}

impl Modules {
    pub fn load(found: &FoundFiles, loader: &Loader, flavor: Flavor) -> Modules {
        let world = loader.world();
        let folders: Vec<PathBuf> = found.modules().into_iter().collect();
        let all = parallel::map(&folders, "reading module", |folder| {
            let from_top = folder.strip_prefix(&found.top).unwrap_or(folder);
            FoundModule {
                folder: folder.to_path_buf(),
                path_words: naming::names(from_top),
                config: loader.module(&world.relative(folder), flavor),
                linked_into: BTreeSet::new(),
                is_fragment: false,
                is_hidden: (from_top.ancestors()).any(|it| paths::name_of(it).starts_with('.')),
            }
        });
        let ids = (0..).map(ModuleId);
        let mut modules = Modules {
            by_folder: folders.into_iter().zip(ids).collect(),
            all,
            callers: Default::default(),
            linkers: BTreeMap::new(),
        };
        modules.find_callers(loader, flavor);
        modules.find_links(found, world);
        for id in modules.ids() {
            modules.all[id.0].is_fragment = modules.is_fragment(id, loader, world);
        }
        modules
    }

    pub fn ids(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.all.len()).map(ModuleId)
    }

    pub fn iter(&self) -> impl Iterator<Item = &FoundModule> {
        self.all.iter()
    }

    pub fn called_folders(&self) -> impl Iterator<Item = &Path> {
        self.callers.keys().map(PathBuf::as_path)
    }

    pub fn at(&self, folder: &Path) -> Option<ModuleId> {
        self.by_folder.get(folder).copied()
    }

    /// The modules at or above a folder, the nearest first.
    pub fn around<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = ModuleId> + 'a {
        folder.ancestors().filter_map(|folder| self.at(folder))
    }

    /// The modules at or below a folder.
    pub fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = ModuleId> + 'a {
        let first = (self.all).partition_point(|module| module.folder.as_path() < folder);
        (first..self.all.len())
            .map(ModuleId)
            .take_while(move |&id| self[id].folder.starts_with(folder))
    }

    pub fn callers_of(&self, folder: &Path) -> &[ModuleId] {
        self.callers.get(folder).map_or(&[], Vec::as_slice)
    }

    pub fn is_called(&self, id: ModuleId) -> bool {
        !self.callers_of(&self[id].folder).is_empty()
    }

    /// Every module that calls one of these folders, directly or not.
    pub fn all_callers<'a>(
        &'a self,
        folders: impl IntoIterator<Item = &'a Path>,
    ) -> BTreeSet<ModuleId> {
        let mut pending: Vec<&Path> = folders.into_iter().collect();
        let mut reached = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            for &caller in self.callers_of(folder) {
                if reached.insert(caller) {
                    pending.push(&self[caller].folder);
                }
            }
        }
        reached
    }

    /// Whether a hidden folder, or one such as `fixtures`, holds pieces that Terragrunt or a script puts together.
    pub fn holds_snippets(&self, id: ModuleId) -> bool {
        let FoundModule {
            folder,
            config,
            is_hidden,
            ..
        } = &self[id];
        let is_named_so = ["fixtures", "snippets", "testdata"].contains(&paths::name_of(folder));
        let is_set_aside = if config.variables.len() == 0 {
            is_named_so || *is_hidden
        } else {
            *is_hidden && self.at(folder_of(folder)).is_some()
        };
        let mut problems = config.problems.iter();
        is_set_aside
            && !self.is_called(id)
            && problems.any(|problem| problem.code == Code::UNDECLARED_REFERENCE)
    }

    fn find_callers(&mut self, loader: &Loader, flavor: Flavor) {
        let world = loader.world();
        for id in self.ids() {
            let mut callees = BTreeSet::new();
            let mut pending = vec![(self[id].folder.clone(), self[id].config.clone())];
            while let Some((folder, config)) = pending.pop() {
                for written in local_callees(&folder, &config) {
                    let real = match self.at(&written) {
                        Some(_) => None,
                        None => {
                            (loader.real_path(&written)).or_else(|| world.end_of_links(&written))
                        }
                    };
                    // The way to a module may lead through one that is excluded or ignored.
                    if let Some(real) = real
                        && callees.insert(real.clone())
                        && self.at(&real).is_none()
                    {
                        let config = loader.module(&world.relative(&real), flavor);
                        pending.push((real, config));
                    }
                    callees.insert(written);
                }
            }
            for callee in callees {
                self.callers.entry(callee).or_default().push(id);
            }
        }
    }

    fn find_links(&mut self, found: &FoundFiles, world: &dyn World) {
        for link in found
            .links
            .iter()
            .filter(|it| is_configuration(paths::name_of(it)))
        {
            let (Some(linker), Some(target)) = (self.at(folder_of(link)), world.end_of_links(link))
            else {
                continue;
            };
            if let Some(owner) = self.at(folder_of(&target)).filter(|&owner| owner != linker) {
                self.all[owner.0].linked_into.insert(linker);
            }
            self.linkers.entry(target).or_default().insert(linker);
        }
    }

    /// A folder with linked files can still be a module of its own, as when `prod` links to `dev`.
    fn is_fragment(&self, id: ModuleId, loader: &Loader, world: &dyn World) -> bool {
        let FoundModule {
            config,
            linked_into,
            ..
        } = &self[id];
        if linked_into.is_empty() {
            return false;
        }
        let is_linked = |name: &str| self.linkers.contains_key(&world.absolute(Path::new(name)));
        let only_declares = config.resources.len() + config.calls.len() + config.outputs.len() == 0;
        let needs_its_linkers = config.problems.iter().any(|problem| {
            let file = loader.sources.file(problem.span());
            [Code::UNDECLARED_REFERENCE, Code::INVALID_DECLARATION].contains(&problem.code)
                && file.is_some_and(|file| is_linked(&file.name))
        });
        let has_values = || {
            let names = world.file_names(&self[id].folder);
            names
                .iter()
                .any(|name| crate::plan::inputs::is_variable_file(name))
        };
        let is_all_linked = config.files.iter().all(|file| is_linked(&file.name));
        needs_its_linkers || (is_all_linked && (only_declares || !has_values()))
    }
}

/// The folders that a module calls by path, as they are written.
fn local_callees<'a>(folder: &'a Path, module: &'a Module) -> impl Iterator<Item = PathBuf> + 'a {
    let sources = module
        .calls
        .iter()
        .filter_map(|call| call.source.as_deref());
    sources
        .filter(|source| is_local_source(source))
        .map(move |source| paths::clean(&folder.join(source.replace('\\', "/"))))
}
