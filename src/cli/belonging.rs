//! The module that each variable file belongs to.

use super::parallel;
use super::session::is_module;
use crate::config::Loader;
use crate::diagnostic::words;
use crate::functions::Flavor;
use crate::inputs::{is_automatic, read_variable_file};
use crate::source::paths::{self, folder_of, name_of};
use crate::source::{Sources, Text};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// A variable file, and the names that it sets.
pub struct Belonging {
    pub file: PathBuf,
    pub module: Option<PathBuf>,
    pub names: Vec<Text>,
}

impl Belonging {
    /// Whether the engine loads it for its module unasked.
    pub fn is_automatic(&self) -> bool {
        is_automatic(name_of(&self.file)) && self.module.as_deref() == Some(folder_of(&self.file))
    }
}

/// A file belongs to the nearest module at or above it that declares what it sets: some of it, or from afar, half.
pub fn assign(files: &BTreeSet<PathBuf>, loader: &Loader, flavor: Flavor) -> Vec<Belonging> {
    let start = std::env::current_dir().unwrap_or_default();
    let top = paths::clean(&start.join(paths::repository_root().unwrap_or_else(|| "../..".into())));
    parallel::map(
        &files.iter().collect::<Vec<_>>(),
        "reading variable file",
        |file| {
            let read = read_variable_file(file, flavor, &Sources::default()).ok();
            let names: Vec<Text> = read
                .iter()
                .flat_map(|read| &read.parsed.body.attributes)
                .map(|set| set.name.text.clone())
                .collect();
            let own = paths::clean(&start.join(folder_of(file)));
            let folders = own.ancestors().take_while(|folder| {
                *folder == own || folder.starts_with(&top) || !own.starts_with(&top)
            });
            let module = folders
                .map(|folder| paths::relative(folder, &start))
                .filter(|folder| is_module(folder))
                .find(|folder| {
                    let (module, is_beside) =
                        (loader.module(folder, flavor), folder == folder_of(file));
                    let sample = &names[..names.len().min(100)];
                    let declared = sample
                        .iter()
                        .filter(|name| module.variables.get(name).is_some())
                        .count();
                    let is_meant = |name: &Text| {
                        module.variables.get(name).is_some()
                            || words::nearest(name, module.variables.names()).is_some()
                    };
                    declared * 2 >= sample.len()
                        || sample.iter().all(is_meant)
                        || (is_beside
                            && (is_automatic(name_of(file)) || sample.iter().any(is_meant)))
                });
            Belonging {
                file: file.to_path_buf(),
                module,
                names,
            }
        },
    )
}
