//! Finds the files of a tree that matter to `check`.

use super::git::Git;
use super::gitignore::Ignored;
use crate::base::world::paths::{folder_of, name_of};
use crate::base::world::{EntryKind, Links, Visit, World};
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_variable_file;
use crate::project::terragrunt::{JSON_UNIT_FILE, STACK_FILE, UNIT_FILE};
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Configuration,
    Variables,
    Unit,
    Test,
}

impl FileKind {
    pub fn of(path: &Path) -> Option<FileKind> {
        let name = name_of(path);
        let native_name = name.strip_suffix(".json").unwrap_or(name);
        if is_litter(name) {
            None
        } else if is_configuration(name) {
            Some(FileKind::Configuration)
        } else if is_variable_file(name) {
            Some(FileKind::Variables)
        } else if [UNIT_FILE, JSON_UNIT_FILE, STACK_FILE].contains(&name) {
            Some(FileKind::Unit)
        } else {
            let stem = native_name.strip_suffix(".hcl").unwrap_or(native_name);
            let is_test = stem.ends_with(".tftest") || stem.ends_with(".tofutest");
            (is_test && stem != name && !name.starts_with('.')).then_some(FileKind::Test)
        }
    }
}

/// The lock of an editor, or what macOS adds to an archive.
pub fn is_litter(name: &str) -> bool {
    name.starts_with(".#") || name.starts_with("._")
}

/// All paths are absolute.
#[derive(Default)]
pub struct Found {
    configuration: BTreeSet<PathBuf>,
    /// The configuration files that are links.
    pub links: BTreeSet<PathBuf>,
    pub variable_files: BTreeSet<PathBuf>,
    pub units: BTreeSet<PathBuf>,
    pub tests: BTreeSet<PathBuf>,
    pub unread_folders: Vec<(PathBuf, io::Error)>,
    /// The folders that were walked.
    walked: foldhash::HashSet<PathBuf>,
    /// Those in which only a module was looked for.
    probed: foldhash::HashSet<PathBuf>,
}

impl Found {
    /// Adds what is below a folder, apart from links to folders. What is hidden or ignored counts only if git tracks it.
    pub fn walk(&mut self, top: &Path, world: &dyn World) {
        if !self.walked.insert(top.to_owned()) {
            return;
        }
        let mut ignored = Ignored::new(world);
        let mut has_ignored = false;
        let mut hidden = Vec::new();
        let unread = world.walk(top, Links::Keep, |entry| {
            let is_folder = entry.kind == EntryKind::Folder;
            let matters = if is_folder {
                !belongs_to_a_tool(entry.path)
            } else {
                FileKind::of(entry.path).is_some()
            };
            if !matters {
                return Visit::Skip;
            }
            if ignored.has(entry.path, is_folder) {
                has_ignored = true;
            } else if !is_folder {
                self.add(entry.path.to_owned(), entry.kind == EntryKind::Link);
            } else if name_of(entry.path).starts_with('.') {
                hidden.push(entry.path.to_owned());
            } else if self.walked.insert(entry.path.to_owned()) {
                return Visit::Enter;
            }
            Visit::Skip
        });
        self.unread_folders.extend(unread);
        if has_ignored || !hidden.is_empty() {
            self.add_tracked(top, has_ignored, hidden, world);
        }
    }

    /// Forgets the files that fail a test.
    pub fn retain(&mut self, mut is_kept: impl FnMut(&Path) -> bool) {
        self.variable_files.retain(|file| is_kept(file));
        // A variable file that stays is checked against the module beside it.
        let with_values: BTreeSet<&Path> = self
            .variable_files
            .iter()
            .map(|file| folder_of(file))
            .collect();
        self.configuration
            .retain(|file| is_kept(file) || with_values.contains(folder_of(file)));
        self.units.retain(|file| is_kept(file));
        self.tests.retain(|file| is_kept(file));
        self.unread_folders.retain(|(folder, _)| is_kept(folder));
    }

    pub fn modules(&self) -> BTreeSet<PathBuf> {
        let files = self.configuration.iter();
        files.map(|file| folder_of(file).to_owned()).collect()
    }

    /// Adds what git tracks below `top` in spite of an ignore rule, or in hidden folders. Without git, nothing is added.
    fn add_tracked(
        &mut self,
        top: &Path,
        has_ignored: bool,
        mut hidden: Vec<PathBuf>,
        world: &dyn World,
    ) {
        let Some(git) = Git::around(world) else {
            return;
        };
        let mut tracked = Vec::new();
        if has_ignored {
            tracked.extend(git.tracked_though_ignored().unwrap_or_default());
        }
        // Most repositories have such as `.github`, for which git need not be started.
        hidden.retain(|folder| holds_what_matters(folder, world));
        if !hidden.is_empty() {
            let index = git.index().unwrap_or_default();
            let files = index.into_iter().map(|entry| entry.path);
            let hidden: BTreeSet<&Path> = hidden.iter().map(PathBuf::as_path).collect();
            tracked.extend(files.filter(|file| file.ancestors().any(|it| hidden.contains(it))));
        }
        for file in tracked {
            let mut folders = folder_of(&file).ancestors();
            if folders.find(|folder| *folder == top || belongs_to_a_tool(folder)) == Some(top) {
                self.add_file(&file, world);
            }
        }
    }

    pub fn add_file(&mut self, file: &Path, world: &dyn World) {
        if FileKind::of(file).is_some() && world.has_entry(file) {
            self.add(file.to_owned(), world.is_link(file));
        }
    }

    /// Adds the module in a folder that no walk has passed, and tells whether there is one.
    pub fn add_module(&mut self, folder: &Path, world: &dyn World) -> bool {
        if self.walked.contains(folder) || !self.probed.insert(folder.to_owned()) {
            return false;
        }
        let mut names = world.file_names(folder);
        names.retain(|name| is_configuration(name));
        for name in &names {
            self.add_file(&folder.join(name), world);
        }
        !names.is_empty()
    }

    fn add(&mut self, file: PathBuf, is_link: bool) {
        match FileKind::of(&file) {
            Some(FileKind::Configuration) => {
                if is_link {
                    self.links.insert(file.clone());
                }
                self.configuration.insert(file);
            }
            Some(FileKind::Variables) => _ = self.variable_files.insert(file),
            Some(FileKind::Unit) => _ = self.units.insert(file),
            Some(FileKind::Test) => _ = self.tests.insert(file),
            None => {}
        }
    }
}

/// git's own folder, and those that the engines and Terragrunt download into.
fn belongs_to_a_tool(folder: &Path) -> bool {
    let name = name_of(folder);
    name == ".git" || name.starts_with(".terraform") || name.starts_with(".terragrunt-")
}

fn holds_what_matters(folder: &Path, world: &dyn World) -> bool {
    let mut holds = false;
    world.walk(folder, Links::Keep, |entry| {
        let is_folder = entry.kind == EntryKind::Folder;
        holds |= !is_folder && FileKind::of(entry.path).is_some();
        if is_folder && !holds && !belongs_to_a_tool(entry.path) {
            Visit::Enter
        } else {
            Visit::Skip
        }
    });
    holds
}
