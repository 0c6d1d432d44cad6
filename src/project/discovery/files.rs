//! Finds the files of a tree that matter to `check`.

use super::Breadth;
use crate::base::world::paths::{folder_of, name_of};
use crate::base::world::{EntryKind, Links, Visit, World};
use crate::plan::config::{is_configuration, is_module};
use crate::plan::inputs::{automatic_rank, is_automatic, is_variable_file};
use crate::preflight::settings;
use crate::project::git::{Git, Ignored};
use crate::project::terragrunt::{JSON_UNIT_FILE, STACK_FILE, UNIT_FILE};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Outside a git repository, how far above a named path its module is looked for.
const MAX_LEVELS_UP: usize = 3;

pub const ATMOS_FILE: &str = "atmos.yaml";
const STACKS_ENDINGS: [&str; 3] = [".tfdeploy.hcl", ".tfcomponent.hcl", ".tfstack.hcl"];

/// What a file is, going by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    Configuration,
    Variables,
    Unit,
    Test,
    /// The settings of Atmos, or a file of Terraform Stacks.
    OtherTool,
}

impl FileRole {
    pub fn of(path: &Path) -> Option<FileRole> {
        FileRole::of_name(&path.file_name()?.to_string_lossy())
    }

    fn of_name(name: &str) -> Option<FileRole> {
        let native_name = name.strip_suffix(".json").unwrap_or(name);
        if is_litter(name) {
            None
        } else if is_configuration(name) {
            Some(FileRole::Configuration)
        } else if is_variable_file(name) {
            Some(FileRole::Variables)
        } else if [UNIT_FILE, JSON_UNIT_FILE, STACK_FILE].contains(&name) {
            Some(FileRole::Unit)
        } else if name == ATMOS_FILE || STACKS_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            Some(FileRole::OtherTool)
        } else {
            let stem = native_name.strip_suffix(".hcl").unwrap_or(native_name);
            let is_test = stem.ends_with(".tftest") || stem.ends_with(".tofutest");
            (is_test && stem != name && !name.starts_with('.')).then_some(FileRole::Test)
        }
    }
}

/// The files in which Atlantis and Digger list their projects.
pub const PROJECT_FILES: [&str; 3] = ["atlantis.yaml", "digger.yml", "digger.yaml"];

/// Whether a change to this file can change any run in its folder or below.
pub fn governs_its_folder(path: &Path) -> bool {
    name_of(path) == settings::FILE_NAME || PROJECT_FILES.contains(&name_of(path))
}

/// Whether a new file of this name, in a folder that was walked, can change what is found.
pub fn matters_to_the_walk(path: &Path) -> bool {
    FileRole::of(path).is_some()
        || name_of(path) == settings::FILE_NAME
        || Ignored::RULE_HOLDERS.contains(&name_of(path))
}

/// A folder's automatic variable files, in the order in which the engine loads them.
pub fn automatic_names(world: &dyn World, folder: &Path) -> Vec<String> {
    let mut names = world.file_names(folder);
    names.retain(|name| {
        is_automatic(name) && !is_litter(name) && world.kind(&folder.join(name)).is_ok()
    });
    names.sort_by_key(|name| automatic_rank(name));
    names
}

/// An editor's lock file, or a file that macOS adds to an archive.
fn is_litter(name: &str) -> bool {
    name.starts_with(".#") || name.starts_with("._")
}

/// All paths are absolute.
#[derive(Default)]
pub struct FoundFiles {
    /// The folder above everything that was found.
    pub top: PathBuf,
    breadth: Breadth,
    /// The configuration files, by their folder.
    pub(super) configuration: foldhash::HashMap<PathBuf, Vec<PathBuf>>,
    /// The folders of the modules that a check of a few paths has no need to read.
    pub(super) modules_out_of_focus: Vec<PathBuf>,
    /// Every link, whatever it leads to.
    pub links: BTreeSet<PathBuf>,
    pub variable_files: BTreeSet<PathBuf>,
    pub units: BTreeSet<PathBuf>,
    pub tests: BTreeSet<PathBuf>,
    pub of_other_tools: BTreeSet<PathBuf>,
    pub unread_folders: Vec<(PathBuf, io::Error)>,
    /// The folders that were walked.
    pub walked: foldhash::HashSet<PathBuf>,
    /// Some of them that hold no settings file, by their text.
    pub(super) without_settings: foldhash::HashSet<OsString>,
    /// The folders that were only checked for being a module.
    probed: foldhash::HashSet<PathBuf>,
}

impl FoundFiles {
    /// The files of the repository if a named path lies in it, and those at each named path.
    pub(super) fn around(named: &[PathBuf], breadth: Breadth, world: &dyn World) -> FoundFiles {
        let repository = world.repository_root().map(|root| world.absolute(&root));
        let start = repository.as_deref().unwrap_or(world.working_folder());
        let mut found = FoundFiles {
            top: start.to_owned(),
            breadth,
            ..FoundFiles::default()
        };
        if named.iter().any(|path| path.starts_with(start)) {
            found.walk(start, world);
        }
        for path in named {
            found.add_named(path, repository.as_deref(), world);
        }
        found
    }

    /// Adds a path even if it is hidden or ignored, together with the modules in the folders above it.
    fn add_named(&mut self, path: &Path, repository: Option<&Path>, world: &dyn World) {
        let mut folder = path;
        if world.is_folder(path) {
            self.walk(path, world);
        } else {
            folder = folder_of(path);
            self.add_file(path, world);
        }
        let levels = match repository.and_then(|root| folder.strip_prefix(root).ok()) {
            Some(inside) => inside.iter().count(),
            None => MAX_LEVELS_UP,
        };
        self.raise_top_to(path);
        if self.breadth == Breadth::Possible
            && !repository.is_some_and(|root| path.starts_with(root))
        {
            self.walk(&widest_around(folder, world), world);
        }
        for above in folder.ancestors().take(levels + 1) {
            if self.add_module(above, world) {
                self.raise_top_to(above);
            }
        }
    }

    fn raise_top_to(&mut self, path: &Path) {
        while !path.starts_with(&self.top) && self.top.pop() {}
    }

    /// Adds what is below a folder.
    fn walk(&mut self, top: &Path, world: &dyn World) {
        if !self.walked.insert(top.to_owned()) {
            return;
        }
        match self.breadth {
            Breadth::Likely => self.walk_visible(top, world),
            Breadth::Possible => self.walk_everything(top, world),
        }
    }

    fn walk_everything(&mut self, top: &Path, world: &dyn World) {
        let mut linked_folders = Vec::new();
        let unread = world.walk(top, Links::Keep, |entry| {
            match entry.kind {
                _ if belongs_to_a_tool(entry.path) || name_of(entry.path) == "node_modules" => {}
                EntryKind::Folder if self.walked.insert(entry.path.to_owned()) => {
                    return Visit::Enter;
                }
                EntryKind::Folder => {}
                EntryKind::Link if world.is_folder(entry.path) => {
                    linked_folders.extend(world.real_path(entry.path))
                }
                kind => self.add(entry.path.to_owned(), kind == EntryKind::Link),
            }
            Visit::Skip
        });
        self.unread_folders.extend(unread);
        // A link to a folder above would lead to the whole disk.
        for folder in linked_folders.iter().filter(|it| !top.starts_with(it)) {
            self.walk(folder, world);
        }
    }

    /// Skips links to folders. What is hidden or ignored counts only if git tracks it.
    fn walk_visible(&mut self, top: &Path, world: &dyn World) {
        let mut ignored = Ignored::new(world);
        let mut has_ignored = false;
        let mut hidden = Vec::new();
        let unread = world.walk(top, Links::Keep, |entry| {
            let name = entry.name.to_string_lossy();
            let is_folder = entry.kind == EntryKind::Folder;
            if entry.kind == EntryKind::Link {
                self.links.insert(entry.path.to_owned());
            }
            if name.eq_ignore_ascii_case(settings::FILE_NAME) {
                self.without_settings.remove(entry.folder.as_os_str());
            }
            let role = FileRole::of_name(&name).filter(|_| !is_folder);
            if role.is_none() && (!is_folder || belongs_to_a_tool(entry.path)) {
                return Visit::Skip;
            }
            if ignored.has_entry(entry) {
                has_ignored = true;
            } else if let Some(role) = role {
                self.add_as(role, entry.path.to_owned(), entry.folder);
            } else if name.starts_with('.') {
                hidden.push(entry.path.to_owned());
            } else if self.walked.insert(entry.path.to_owned()) {
                self.without_settings.insert(entry.path.into());
                return Visit::Enter;
            }
            Visit::Skip
        });
        for (folder, _) in &unread {
            self.without_settings.remove(folder.as_os_str());
        }
        self.unread_folders.extend(unread);
        if has_ignored || !hidden.is_empty() {
            self.add_tracked(top, has_ignored, hidden, world);
        }
    }

    /// Keeps only the files for which `is_kept` is true.
    pub(super) fn retain(&mut self, mut is_kept: impl FnMut(&Path) -> bool) {
        self.variable_files.retain(|file| is_kept(file));
        // A variable file that stays is checked against the module beside it.
        let with_values: BTreeSet<&Path> = self
            .variable_files
            .iter()
            .map(|file| folder_of(file))
            .collect();
        self.configuration.retain(|folder, files| {
            with_values.contains(&**folder) || files.iter().any(|file| is_kept(file))
        });
        self.units.retain(|file| is_kept(file));
        self.tests.retain(|file| is_kept(file));
        self.of_other_tools.retain(|file| is_kept(file));
        self.unread_folders.retain(|(folder, _)| is_kept(folder));
    }

    pub(super) fn modules(&self) -> BTreeSet<PathBuf> {
        self.configuration.keys().cloned().collect()
    }

    pub(super) fn keep_modules(&mut self, is_kept: impl Fn(&Path) -> bool) {
        let dropped = self.configuration.extract_if(|folder, _| !is_kept(folder));
        self.modules_out_of_focus = dropped.map(|(folder, _)| folder).collect();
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
        // Most hidden folders, such as `.github`, hold nothing relevant, so git need not be started for them.
        hidden.retain(|folder| holds_relevant_files(folder, world));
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

    fn add_file(&mut self, file: &Path, world: &dyn World) {
        if FileRole::of(file).is_some() && world.has_entry(file) {
            self.add(file.to_owned(), world.is_link(file));
        }
    }

    /// Adds the module in a folder that was not walked. Returns whether there is one.
    fn add_module(&mut self, folder: &Path, world: &dyn World) -> bool {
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
        if is_link {
            self.links.insert(file.clone());
        }
        if let Some(role) = FileRole::of(&file) {
            self.add_as(role, file.clone(), folder_of(&file));
        }
    }

    fn add_as(&mut self, role: FileRole, file: PathBuf, folder: &Path) {
        match role {
            FileRole::Configuration => {
                let beside = self.configuration.entry(folder.to_owned());
                beside.or_default().push(file);
            }
            FileRole::Variables => _ = self.variable_files.insert(file),
            FileRole::Unit => _ = self.units.insert(file),
            FileRole::Test => _ = self.tests.insert(file),
            FileRole::OtherTool => _ = self.of_other_tools.insert(file),
        }
    }
}

/// The git repository around a folder. Without one, the highest module up to two levels above, which may call it.
fn widest_around(folder: &Path, world: &dyn World) -> PathBuf {
    let repository = folder
        .ancestors()
        .find(|above| world.has_entry(&above.join(".git")));
    let highest_module = || {
        folder
            .ancestors()
            .take(3)
            .filter(|above| is_module(world, above))
            .last()
    };
    repository
        .or_else(highest_module)
        .unwrap_or(folder)
        .to_owned()
}

/// git's own folder, and those that the engines and Terragrunt download into.
fn belongs_to_a_tool(folder: &Path) -> bool {
    let name = name_of(folder);
    name == ".git" || name.starts_with(".terraform") || name.starts_with(".terragrunt-")
}

/// Whether any file below a folder has a [`FileRole`].
pub fn holds_relevant_files(folder: &Path, world: &dyn World) -> bool {
    let mut holds = false;
    world.walk(folder, Links::Keep, |entry| {
        let is_folder = entry.kind == EntryKind::Folder;
        holds |= !is_folder && FileRole::of(entry.path).is_some();
        if is_folder && !holds && !belongs_to_a_tool(entry.path) {
            Visit::Enter
        } else {
            Visit::Skip
        }
    });
    holds
}
