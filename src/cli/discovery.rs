//! Finds the modules in a tree, and the module that each variable file belongs to.

use super::parallel;
use super::session::is_module;
use crate::check::{Job, Knowledge};
use crate::config::{Loader, is_configuration};
use crate::diagnostic::words;
use crate::functions::Flavor;
use crate::inputs::{self, Flag, Request, is_automatic, is_variable_file, read_variable_file};
use crate::settings::Settings;
use crate::source::{self, Sources, Text, paths};
use anyhow::anyhow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn name_of(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The settings of each folder, each file read once.
#[derive(Default)]
pub struct SettingsCache {
    by_folder: foldhash::HashMap<PathBuf, Arc<Settings>>,
    by_file: BTreeMap<Option<PathBuf>, Arc<Settings>>,
}

impl SettingsCache {
    pub fn of(&mut self, folder: &Path) -> anyhow::Result<Arc<Settings>> {
        if let Some(known) = self.by_folder.get(folder) {
            return Ok(known.clone());
        }
        let file = Settings::locate(folder);
        if !self.by_file.contains_key(&file) {
            let settings = file.as_deref().map(Settings::read).transpose().map_err(|broken| anyhow!(broken.message))?;
            self.by_file.insert(file.clone(), Arc::new(settings.unwrap_or_default()));
        }
        Ok(self.by_folder.entry(folder.to_owned()).or_insert(self.by_file[&file].clone()).clone())
    }

    pub fn all(&self) -> Vec<Arc<Settings>> {
        self.by_file.values().cloned().collect()
    }
}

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
        walk.hidden(false).ignore(false).git_global(false).require_git(paths::repository_root().is_some());
        for entry in walk.filter_entry(move |entry| !is_hidden_folder(entry)).build() {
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
        let (is_values, is_code) = (is_variable_file(name_of(file)), is_configuration(name_of(file)));
        if is_values || is_code {
            let file = paths::clean(file);
            if !settings.of(folder_of(&file))?.excludes(&file) {
                self.modules.extend(is_code.then(|| folder_of(&file).to_owned()));
                self.variable_files.extend(is_values.then_some(file));
            }
        }
        Ok(())
    }
}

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
    parallel::map(&files.iter().collect::<Vec<_>>(), "reading variable file", |file| {
        let read = read_variable_file(file, flavor, &Sources::default()).ok();
        let names: Vec<Text> =
            read.iter().flat_map(|read| &read.parsed.body.attributes).map(|set| set.name.text.clone()).collect();
        let own = paths::clean(&start.join(folder_of(file)));
        let folders =
            own.ancestors().take_while(|folder| *folder == own || folder.starts_with(&top) || !own.starts_with(&top));
        let module =
            folders.map(|folder| paths::relative(folder, &start)).filter(|folder| is_module(folder)).find(|folder| {
                let (module, is_beside) = (loader.module(folder, flavor), folder == folder_of(file));
                let sample = &names[..names.len().min(100)];
                let declared = sample.iter().filter(|name| module.variables.get(name).is_some()).count();
                let is_meant = |name: &Text| {
                    module.variables.get(name).is_some() || words::nearest(name, module.variables.names()).is_some()
                };
                declared * 2 >= sample.len()
                    || sample.iter().all(is_meant)
                    || (is_beside && (is_automatic(name_of(file)) || sample.iter().any(is_meant)))
            });
        Belonging { file: file.to_path_buf(), module, names }
    })
}

/// The automatic files in a module's folder that its settings exclude.
pub fn excluded_files(module: &Path, settings: &Settings) -> Vec<String> {
    let names = settings.has_exclusions().then(|| source::file_names(module).ok()).flatten();
    names.into_iter().flatten().filter(|name| is_automatic(name) && settings.excludes(&module.join(name))).collect()
}

/// A module with its automatic files and at most one other, and nothing from this machine.
pub fn partial_job(
    module: &Path,
    file: Option<&Path>,
    all_files: &[&Belonging],
    is_called: bool,
    settings: &Settings,
) -> Job {
    let flags = file.map(|file| Flag::File(inputs::as_argument(file, module))).into_iter().collect();
    let others = all_files.iter().filter(|other| !other.is_automatic()).flat_map(|other| other.names.iter().cloned());
    Job {
        request: Request {
            folder: module.to_owned(),
            environment: Vec::new(),
            flags,
            excluded: excluded_files(module, settings),
        },
        knowledge: Knowledge::Partial {
            set_by_other_files: others.collect(),
            is_library: is_called && all_files.is_empty(),
        },
        workspace: None,
        data_folder: None,
        partial_reach: None,
        reports_conversions: settings.reports_conversions(),
        ends_process: false,
    }
}

/// For each module that one of these calls by a local path, its callers.
pub fn callers<'a>(
    modules: &'a BTreeSet<PathBuf>,
    loader: &Loader,
    flavor: Flavor,
) -> BTreeMap<PathBuf, Vec<&'a PathBuf>> {
    let (modules, start) = (modules.iter().collect::<Vec<_>>(), std::env::current_dir().unwrap_or_default());
    let callees = parallel::map(&modules, "reading module", |folder| {
        let module = loader.module(folder, flavor);
        let sources =
            module.calls.iter().filter_map(|call| call.source.as_ref()).filter(|source| source.starts_with('.'));
        sources
            .map(|source| paths::relative(&start.join(folder).join(source.as_str()), &start))
            .collect::<BTreeSet<_>>()
    });
    let mut callers: BTreeMap<PathBuf, Vec<&PathBuf>> = BTreeMap::new();
    for (caller, callees) in modules.into_iter().zip(callees) {
        callees.into_iter().for_each(|callee| callers.entry(callee).or_default().push(caller));
    }
    callers
}

/// The modules that nothing calls, and that are or lead to one of `changed`.
pub fn roots_above(changed: &BTreeSet<PathBuf>, callers: &BTreeMap<PathBuf, Vec<&PathBuf>>) -> BTreeSet<PathBuf> {
    let (mut pending, mut reached, mut roots) = (changed.iter().collect::<Vec<_>>(), BTreeSet::new(), BTreeSet::new());
    while let Some(module) = pending.pop() {
        match callers.get(module) {
            Some(callers) => pending.extend(callers.iter().copied().filter(|caller| reached.insert(*caller))),
            None => drop(roots.insert(module.clone())),
        }
    }
    roots
}
