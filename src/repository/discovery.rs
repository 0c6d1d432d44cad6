//! Finds the modules and variable files in a tree, and which modules call which.

use super::gitignore::Ignored;
use crate::config::{Loader, is_configuration};
use crate::flavor::Flavor;
use crate::inputs::is_variable_file;
use crate::parallel;
use crate::settings::SettingsCache;
use crate::world::paths::{self, folder_of, name_of};
use crate::world::{EntryKind, Links, Visit, World};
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
    pub fn walk(
        &mut self,
        world: &dyn World,
        top: &Path,
        settings: &mut SettingsCache,
    ) -> anyhow::Result<()> {
        let mut ignored = Ignored::new(world);
        let mut files = Vec::new();
        let unread = world.walk(top, Links::Keep, |entry| {
            let name = name_of(entry.path);
            if entry.kind == EntryKind::Folder {
                let is_left_out = name.starts_with('.') || ignored.has(entry.path, true);
                return if is_left_out {
                    Visit::Skip
                } else {
                    Visit::Enter
                };
            }
            if (is_variable_file(name) || is_configuration(name)) && !ignored.has(entry.path, false)
            {
                files.push(entry.path.to_owned());
            }
            Visit::Skip
        });
        self.problems.extend(
            unread
                .iter()
                .map(|(path, error)| format!("{}: {error}", paths::display(path))),
        );
        files
            .iter()
            .try_for_each(|file| self.add_file(world, file, settings))
    }

    pub fn add_file(
        &mut self,
        world: &dyn World,
        file: &Path,
        settings: &mut SettingsCache,
    ) -> anyhow::Result<()> {
        let (is_values, is_code) = (
            is_variable_file(name_of(file)),
            is_configuration(name_of(file)),
        );
        if is_values || is_code {
            let file = paths::clean(file);
            if !settings.of(world, folder_of(&file))?.excludes(&file) {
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
    let modules: Vec<&PathBuf> = modules.iter().collect();
    let callees = parallel::map(&modules, "reading module", |folder| {
        let module = loader.module(folder, flavor);
        let sources = module
            .calls
            .iter()
            .filter_map(|call| call.source.as_ref())
            .filter(|source| source.starts_with('.'));
        sources
            .map(|source| loader.world().relative(&folder.join(source.as_str())))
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
