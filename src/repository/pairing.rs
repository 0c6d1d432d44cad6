//! The module that each variable file belongs to.

use crate::config::{Loader, Module, is_module};
use crate::flavor::Flavor;
use crate::inputs::{is_automatic, read_variable_file};
use crate::source::{Sources, Text};
use crate::world::paths::{folder_of, name_of};
use crate::{parallel, words};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A variable file, its module, and the names that it sets.
pub struct Pairing {
    pub file: PathBuf,
    pub module: Option<PathBuf>,
    pub names: Vec<Text>,
}

impl Pairing {
    /// Whether the engine loads it for its module unasked.
    pub fn is_automatic(&self) -> bool {
        is_automatic(name_of(&self.file)) && self.module.as_deref() == Some(folder_of(&self.file))
    }
}

/// A file belongs to the nearest module at or above it that declares what it sets.
pub fn pair(files: &BTreeSet<PathBuf>, loader: &Loader, flavor: Flavor) -> Vec<Pairing> {
    let world = loader.world();
    let top = world.absolute(&world.repository_root().unwrap_or_else(|| "../..".into()));
    parallel::map(
        &files.iter().collect::<Vec<_>>(),
        "reading variable file",
        |file| {
            // Most of these files are no part of the run.
            let read =
                read_variable_file(file, flavor, &Sources::new(loader.sources.world().clone()))
                    .ok();
            let assignments = read.iter().flat_map(|read| &read.parsed.body.attributes);
            let names: Vec<Text> = assignments.map(|set| set.name.text.clone()).collect();

            let own = world.absolute(folder_of(file));
            let is_in_reach = |folder: &&Path| {
                *folder == own || folder.starts_with(&top) || !own.starts_with(&top)
            };
            let mut folders = own
                .ancestors()
                .take_while(is_in_reach)
                .map(|folder| world.relative(folder));
            let module = folders.find(|folder| {
                is_module(world, folder)
                    && fits(
                        file,
                        &names,
                        &loader.module(folder, flavor),
                        folder == folder_of(file),
                    )
            });
            Pairing {
                file: file.to_path_buf(),
                module,
                names,
            }
        },
    )
}

/// From beside the module, some of the names must be its own. From afar, half.
fn fits(file: &Path, names: &[Text], module: &Module, is_beside: bool) -> bool {
    let sample = &names[..names.len().min(100)];
    let declared = sample
        .iter()
        .filter(|name| module.variables.has(name))
        .count();
    let is_meant = |name: &Text| {
        module.variables.has(name) || words::nearest(name, module.variables.names()).is_some()
    };
    declared * 2 >= sample.len()
        || sample.iter().all(is_meant)
        || (is_beside && (is_automatic(name_of(file)) || sample.iter().any(is_meant)))
}
