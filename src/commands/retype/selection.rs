//! The modules and variables that the arguments of `infer` name.

use super::callers::resolved;
use crate::base::source::Text;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, Links, Visit, World};
use crate::lang::value::print;
use crate::plan::config::{is_configuration, is_module};
use anyhow::bail;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Selection {
    /// Each module's folder, and the names of its chosen files. `None` is all of them.
    pub modules: BTreeMap<PathBuf, Option<Vec<String>>>,
    /// With none, every variable is chosen.
    pub names: Vec<Text>,
}

impl Selection {
    /// Paths start at `folder`, which is also the module if no path is given.
    pub fn read(
        world: &dyn World,
        folder: &Path,
        arguments: &[PathBuf],
    ) -> anyhow::Result<Selection> {
        let mut selection = Selection::default();
        for argument in arguments {
            let path = folder.join(argument);
            let word = argument.to_string_lossy();
            let name = word.strip_prefix("var.").unwrap_or(&word);
            if world.is_folder(&path) {
                selection.add_folder(world, &path)?;
            } else if world.is_file(&path) && is_configuration(name_of(&path)) {
                let module = resolved(world, folder_of(&path));
                let chosen = selection.modules.entry(module).or_insert(Some(Vec::new()));
                if let Some(files) = chosen {
                    files.push(name_of(&path).to_owned());
                }
            } else if print::is_identifier(name) {
                selection.names.push(name.into());
            } else {
                bail!("`{word}` is not a folder, a `.tf` file or the name of a variable");
            }
        }
        if selection.modules.is_empty() {
            if !is_module(world, folder) {
                let folder = paths::display(folder);
                bail!("there is no `.tf` file in `{folder}`; run this in a module, or name one");
            }
            selection.modules.insert(resolved(world, folder), None);
        }
        Ok(selection)
    }

    /// A module stands for itself, and any other folder for the modules below it.
    fn add_folder(&mut self, world: &dyn World, folder: &Path) -> anyhow::Result<()> {
        let mut modules = Vec::new();
        if is_module(world, folder) {
            modules.push(resolved(world, folder));
        } else {
            world.walk(folder, Links::Keep, |entry| {
                if entry.kind != EntryKind::Folder || name_of(entry.path).starts_with('.') {
                    return Visit::Skip;
                }
                if is_module(world, entry.path) {
                    modules.push(resolved(world, entry.path));
                }
                Visit::Enter
            });
        }
        if modules.is_empty() {
            bail!(
                "there is no `.tf` file in or below `{}`",
                paths::display(folder)
            );
        }
        self.modules
            .extend(modules.into_iter().map(|module| (module, None)));
        Ok(())
    }

    pub fn has(&self, module: &Path, file: &str, variable: &Text) -> bool {
        let has_file =
            |files: &Vec<String>| files.iter().any(|name| name == name_of(Path::new(file)));
        let files = self.modules.get(module);
        files.is_some_and(|files| files.as_ref().is_none_or(has_file))
            && (self.names.is_empty() || self.names.contains(variable))
    }
}
