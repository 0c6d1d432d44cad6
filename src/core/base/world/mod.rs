//! The outside: files, the environment and the working folder.
//!
//! Everything else reaches them through [`World`], so that a run can as well be given an editor's unsaved
//! buffers, a commit's staged files or a test's strings. `clippy.toml` refuses any other way.

mod disk;
mod layer;
pub mod machine;
mod overlay;
pub mod paths;
mod walk;
mod watched;

pub use disk::{Disk, Stamp};
pub use layer::Layer;
pub use overlay::Overlay;
pub use walk::{Links, Visit, WalkEntry};
pub use watched::{Accessed, Watched};

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// No larger file is read.
pub const MAX_FILE_SIZE: usize = 32 << 20;

/// No more links than this are followed in a row, as on Linux.
pub const MAX_LINKS: usize = 40;

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// Only from [`World::list`], which does not follow links.
    Link,
    /// A pipe, a socket or a device.
    Stream,
}

/// One name in a folder.
#[derive(Clone, Debug)]
pub struct FolderEntry {
    pub name: OsString,
    pub kind: EntryKind,
}

#[derive(Debug)]
pub enum ReadError {
    Missing,
    Directory,
    /// A pipe or a device. It can be read only once, so it belongs to the engine.
    Stream,
    TooLarge,
    Other(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ReadError::Missing,
            _ => ReadError::Other(error),
        }
    }
}

/// Relative paths start at the working folder, which the empty path stands for.
///
/// Each method asks [`World::inner`] by default, so a world that wraps another defines only what it changes.
pub trait World: Send + Sync {
    /// The world that this one wraps. With none, the defaults describe an empty world.
    fn inner(&self) -> Option<&dyn World> {
        None
    }

    /// Reads a regular file. Anything else is not even opened, since a pipe's writer would see that.
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.inner().ok_or(ReadError::Missing)?.read(path)
    }

    /// What is at the end of any links.
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.inner().ok_or(io::ErrorKind::NotFound)?.kind(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.inner().is_some_and(|inner| inner.is_link(path))
    }

    /// The text of a link, by the link's absolute path.
    fn link_target(&self, link: &Path) -> Option<PathBuf> {
        self.inner()?.link_target(link)
    }

    /// The entries of a folder, in byte order.
    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.inner().ok_or(io::ErrorKind::NotFound)?.list(folder)
    }

    /// The absolute path with links resolved, if it exists.
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.inner()?.real_path(path)
    }

    /// What changes when the file or the folder at the end of any links does. `None` if there is none.
    fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.inner()?.stamp(path)
    }

    /// The absolute folder in which tfguard was started.
    fn working_folder(&self) -> &Path {
        self.inner().map_or(Path::new("/"), World::working_folder)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.inner()?.variable(name)
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        self.inner().map(World::variables).unwrap_or_default()
    }

    /// The name for reports of a file that really lies elsewhere, or nowhere.
    fn shown_as(&self, path: &Path) -> Option<String> {
        self.inner()?.shown_as(path)
    }

    /// Whether the change that is being checked deletes this file, or the module in this folder, so that nothing is going to create it.
    fn was_removed(&self, path: &Path) -> bool {
        self.inner().is_some_and(|inner| inner.was_removed(path))
    }

    /// What this command has fetched so far. `None` if it is not a command that fetches.
    fn fetch_results(&self) -> Option<&machine::FetchResults> {
        self.inner()?.fetch_results()
    }
}

impl dyn World + '_ {
    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(EntryKind::File))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(EntryKind::Folder))
    }

    /// Whether anything has this name, even a link to nothing.
    pub fn has_entry(&self, path: &Path) -> bool {
        self.kind(path).is_ok() || self.is_link(path)
    }

    /// Like [`World::real_path`], but also where nothing is at the end of the links. `None` if they go round in a circle.
    pub fn end_of_links(&self, path: &Path) -> Option<PathBuf> {
        let mut path = self.working_folder().join(path);
        for _ in 0..MAX_LINKS {
            let exists = |above| Some((self.real_path(above)?, path.strip_prefix(above).ok()?));
            let (real, missing) = path.ancestors().find_map(exists)?;
            let mut names = missing.components();
            let first = names.next().map(|name| real.join(name));
            let Some(target) = first.and_then(|first| self.link_target(&first)) else {
                return Some(paths::clean(&real.join(missing)));
            };
            path = real.join(target).components().chain(names).collect();
        }
        None
    }

    /// The text of a file, for files in which a stray byte does not matter.
    pub fn text(&self, path: &Path) -> Option<String> {
        let bytes = self.read(path).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The names in a folder that are not themselves folders, in byte order.
    pub fn file_names(&self, folder: &Path) -> Vec<String> {
        let entries = self.list(folder).unwrap_or_default().into_iter();
        entries
            .filter(|entry| entry.kind != EntryKind::Folder)
            .map(|entry| entry.name.to_string_lossy().into_owned())
            .collect()
    }

    /// An environment variable that is set, is text and is not empty.
    pub fn setting(&self, name: &str) -> Option<String> {
        let value = self.variable(name)?.into_string().ok()?;
        (!value.is_empty()).then_some(value)
    }

    /// The user's home folder, from the variable that the engines read.
    pub fn home(&self) -> Option<PathBuf> {
        let name = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        self.setting(name).map(PathBuf::from)
    }

    /// The absolute path, by its text alone.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        paths::clean(&self.working_folder().join(path))
    }

    /// The shortest way to a path from the working folder, by its text alone.
    pub fn relative(&self, path: &Path) -> PathBuf {
        paths::relative(&self.working_folder().join(path), self.working_folder())
    }

    /// The path as a report names it.
    pub fn name_of(&self, path: &Path) -> String {
        if let Some(name) = self.shown_as(path) {
            name
        } else if path.is_absolute() {
            paths::display(&self.relative(path))
        } else {
            paths::display(path)
        }
    }

    /// Whether `init` or `fetch` put the file of this name there: it lies in `.terraform`, among the modules of
    /// `TF_DATA_DIR`, or in the cache.
    pub fn is_installed(&self, name: &str) -> bool {
        let is_in_own_data_folder = |folder: String| {
            // A relative one starts at some root module.
            let folder = paths::clean(Path::new(&folder));
            let end: PathBuf = folder.iter().skip_while(|part| *part == "..").collect();
            let modules = end.join("modules");
            let file = self.absolute(Path::new(name));
            let is_of_init = |above: &Path| {
                above.ends_with(&modules) && self.is_file(&above.join("modules.json"))
            };
            end.file_name().is_some() && file.ancestors().any(is_of_init)
        };
        name.split('/').any(|folder| folder == ".terraform")
            || machine::fetched_name(name).is_some()
            || self
                .setting("TF_DATA_DIR")
                .is_some_and(is_in_own_data_folder)
    }

    /// The absolute path that the engine will see for a folder. Where links allow several, Go prefers
    /// the one in `PWD`.
    pub fn as_the_shell_has_it(&self, folder: &Path) -> Option<PathBuf> {
        let real = self.real_path(folder).filter(|_| cfg!(unix))?;
        let shell = self.variable("PWD").map(PathBuf::from);
        let is_same =
            |spelt: &PathBuf| spelt.is_absolute() && self.real_path(spelt).as_ref() == Some(&real);
        Some(shell.filter(is_same).unwrap_or(real))
    }

    /// The top of the git repository around the working folder, as a path from there.
    pub fn repository_root(&self) -> Option<PathBuf> {
        let mut folders = self.working_folder().ancestors();
        let root = folders.find(|folder| self.kind(&folder.join(".git")).is_ok())?;
        Some(self.relative(root))
    }
}
