//! Finds the modules and variable files in a tree, and which modules call which.

use super::parallel;
use crate::config::{Loader, is_configuration};
use crate::functions::Flavor;
use crate::inputs::is_variable_file;
use crate::settings::SettingsCache;
use crate::source::paths::{self, folder_of, name_of};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Paths are from the folder in which tfguard was started.
#[derive(Default)]
pub struct Found {
    pub modules: BTreeSet<PathBuf>,
    pub variable_files: BTreeSet<PathBuf>,
    /// Folders that could not be read.
    pub problems: Vec<String>,
}

impl Found {
    /// Adds what is below a folder. Links to folders, hidden folders and what git ignores are left out.
    pub fn walk(&mut self, top: &Path, settings: &mut SettingsCache) -> anyhow::Result<()> {
        let is_hidden_folder = |entry: &ignore::DirEntry| {
            entry.depth() > 0
                && entry.file_name().as_encoded_bytes().starts_with(b".")
                && entry.file_type().is_some_and(|kind| kind.is_dir())
        };
        let mut walk = ignore::WalkBuilder::new(paths::or_dot(top));
        walk.hidden(false)
            .ignore(false)
            .git_global(false)
            .require_git(paths::repository_root().is_some());
        for entry in walk
            .filter_entry(move |entry| !is_hidden_folder(entry))
            .build()
        {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                    self.add_file(entry.path(), settings)?
                }
                Ok(_) => {}
                Err(error) => self.problems.push(error.to_string()),
            }
        }
        Ok(())
    }

    pub fn add_file(&mut self, file: &Path, settings: &mut SettingsCache) -> anyhow::Result<()> {
        let (is_values, is_code) = (
            is_variable_file(name_of(file)),
            is_configuration(name_of(file)),
        );
        if is_values || is_code {
            let file = paths::clean(file);
            if !settings.of(folder_of(&file))?.excludes(&file) {
                self.modules
                    .extend(is_code.then(|| folder_of(&file).to_owned()));
                self.variable_files.extend(is_values.then_some(file));
            }
        }
        Ok(())
    }
}

/// For each module that one of these calls by a local path, its callers.
pub fn callers<'a>(
    modules: &'a BTreeSet<PathBuf>,
    loader: &Loader,
    flavor: Flavor,
) -> BTreeMap<PathBuf, Vec<&'a PathBuf>> {
    let (modules, start) = (
        modules.iter().collect::<Vec<_>>(),
        std::env::current_dir().unwrap_or_default(),
    );
    let callees = parallel::map(&modules, "reading module", |folder| {
        let module = loader.module(folder, flavor);
        let sources = module
            .calls
            .iter()
            .filter_map(|call| call.source.as_ref())
            .filter(|source| source.starts_with('.'));
        sources
            .map(|source| paths::relative(&start.join(folder).join(source.as_str()), &start))
            .collect::<BTreeSet<_>>()
    });
    let mut callers: BTreeMap<PathBuf, Vec<&PathBuf>> = BTreeMap::new();
    for (caller, callees) in modules.into_iter().zip(callees) {
        callees
            .into_iter()
            .for_each(|callee| callers.entry(callee).or_default().push(caller));
    }
    callers
}

/// The modules that nothing calls, and that are or lead to one of `changed`.
pub fn roots_above(
    changed: &BTreeSet<PathBuf>,
    callers: &BTreeMap<PathBuf, Vec<&PathBuf>>,
) -> BTreeSet<PathBuf> {
    let (mut pending, mut reached, mut roots) = (
        changed.iter().collect::<Vec<_>>(),
        BTreeSet::new(),
        BTreeSet::new(),
    );
    while let Some(module) = pending.pop() {
        match callers.get(module) {
            Some(callers) => pending.extend(
                callers
                    .iter()
                    .copied()
                    .filter(|caller| reached.insert(*caller)),
            ),
            None => drop(roots.insert(module.clone())),
        }
    }
    roots
}
