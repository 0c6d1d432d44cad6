//! The working tree as git records it: in the index, for the next commit, or in an earlier commit.
//!
//! Recorded content is laid over the files that differ from it, and untracked files are hidden. Ignored
//! files stay, since a commit is meant to be used with them.

use super::program::{Git, IndexEntry, Objects};
use crate::base::world::{
    EntryKind, FolderEntry, Layer, MAX_FILE_SIZE, MAX_LINKS, ReadError, World, paths,
};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct Recorded {
    base: Arc<dyn World>,
    git: Git,
    objects: Mutex<Option<Objects>>,
    /// The files, links and submodules that git records.
    tracked: foldhash::HashSet<PathBuf>,
    /// What must come from git: every link, and each file that may differ in the working tree.
    layer: Layer<Layered>,
    /// Most repositories have none, and then no part of a path need be looked up.
    has_links: bool,
    untracked: foldhash::HashSet<PathBuf>,
}

struct Layered {
    entry: IndexEntry,
    /// Kept once git has given it, since a comparison of revisions reads each changed file twice.
    content: OnceLock<Vec<u8>>,
    link_target: OnceLock<Option<PathBuf>>,
}

impl Layered {
    fn new(entry: IndexEntry) -> Layered {
        Layered {
            entry,
            content: OnceLock::new(),
            link_target: OnceLock::new(),
        }
    }
}

/// Only a filter could turn such a blob into its file, and that may need a key or the network.
fn needs_filter(content: &[u8]) -> bool {
    content.starts_with(b"\0GITCRYPT") || content.starts_with(b"version https://git-lfs")
}

fn layer_of(entries: impl IntoIterator<Item = IndexEntry>) -> Layer<Layered> {
    let mut layer = Layer::default();
    for entry in entries {
        layer.insert(entry.path.clone(), Layered::new(entry));
    }
    layer
}

impl Recorded {
    /// As the next commit will have it.
    pub fn staged(base: Arc<dyn World>, git: Git) -> anyhow::Result<Recorded> {
        let unstaged: foldhash::HashSet<PathBuf> = git.unstaged()?.into_iter().collect();
        let mut untracked: foldhash::HashSet<PathBuf> = git.announced()?.into_iter().collect();
        let mut index = git.index()?;
        index.retain(|entry| !untracked.contains(&entry.path));
        untracked.extend(git.untracked()?);
        let tracked = index.iter().map(|it| it.path.clone()).collect();
        index.retain(|entry| {
            !entry.is_submodule
                && (entry.is_link || entry.is_unwatched || unstaged.contains(&entry.path))
        });
        Ok(Recorded {
            has_links: index.iter().any(|it| it.is_link),
            untracked,
            base,
            git,
            objects: Mutex::new(None),
            tracked,
            layer: layer_of(index),
        })
    }

    /// As a commit has it. `entries` are all of that commit's, and `changed` has the paths in which `base` differs.
    pub fn at_commit(
        base: Arc<dyn World>,
        git: Git,
        entries: Vec<IndexEntry>,
        changed: &[PathBuf],
    ) -> Recorded {
        let tracked: foldhash::HashSet<PathBuf> =
            entries.iter().map(|it| it.path.clone()).collect();
        let changed: foldhash::HashSet<&PathBuf> = changed.iter().collect();
        let may_differ = |entry: &IndexEntry| {
            !entry.is_submodule && (entry.is_link || changed.contains(&entry.path))
        };
        let untracked = changed.iter().copied().filter(|it| !tracked.contains(*it));
        Recorded {
            has_links: entries.iter().any(|it| it.is_link),
            layer: layer_of(entries.into_iter().filter(may_differ)),
            untracked: untracked.cloned().collect(),
            base,
            git,
            objects: Mutex::new(None),
            tracked,
        }
    }

    /// Whether a path leads to a file that exists and is not part of the commit. A name that is not UTF-8 reaches here
    /// garbled and leads to no file, so its findings are kept.
    pub fn is_outside_commit(&self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|path| {
            let is_tracked = path.ancestors().any(|it| self.tracked.contains(it));
            !is_tracked && self.base.has_entry(&path)
        })
    }

    /// Reads at once those of the files that must come from git and are likely to be read. That saves a round trip for each.
    pub fn prefetch(&self, is_likely_read: impl Fn(&Path) -> bool) {
        let likely = self
            .layer
            .files()
            .filter(|it| is_likely_read(&it.entry.path));
        for batch in likely.collect::<Vec<_>>().chunks(Objects::MAX_REQUESTS) {
            // What fails here fails again when it is read, and is reported then.
            let _ = self.fetch(batch);
        }
    }

    /// Stores the content of each file. If several cannot be read, the error is the last one's.
    fn fetch(&self, files: &[&Layered]) -> Result<(), ReadError> {
        let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
        let objects = match &mut *objects {
            Some(running) => running,
            none => none.insert(self.git.objects().map_err(ReadError::Other)?),
        };
        let names = files.iter().map(|file| file.entry.object.as_str());
        objects.request(names).map_err(ReadError::Other)?;
        let mut outcome = Ok(());
        for file in files {
            match objects.next(MAX_FILE_SIZE) {
                Ok(Some(content)) if needs_filter(&content) => outcome = Err(ReadError::Stream),
                Ok(Some(content)) => _ = file.content.set(content),
                Ok(None) => outcome = Err(ReadError::TooLarge),
                Err(error) => outcome = Err(ReadError::Other(error)),
            }
        }
        outcome
    }

    fn content(&self, file: &Layered) -> Result<Vec<u8>, ReadError> {
        if file.content.get().is_none() {
            self.fetch(&[file])?;
        }
        file.content.get().cloned().ok_or(ReadError::Missing)
    }

    fn recorded_target(&self, path: &Path) -> Option<&Path> {
        if !self.has_links {
            return None;
        }
        let link = self.layer.get(path).filter(|it| it.entry.is_link)?;
        let read = || {
            let target = String::from_utf8(self.content(link).ok()?);
            target.ok().map(PathBuf::from)
        };
        link.link_target.get_or_init(read).as_deref()
    }

    /// The absolute path, with the recorded links followed.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let mut path = self.working_folder().join(path);
        'links: for _ in 0..MAX_LINKS {
            let mut resolved = PathBuf::new();
            let mut components = path.components();
            while let Some(component) = components.next() {
                if component == Component::ParentDir {
                    resolved.pop();
                    continue;
                }
                resolved.push(component);
                if let Some(target) = self.recorded_target(&resolved) {
                    let target = paths::folder_of(&resolved).join(target);
                    path = target.join(components.as_path());
                    continue 'links;
                }
            }
            return Ok(resolved);
        }
        Err(io::Error::other("too many levels of links"))
    }

    fn is_hidden(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.untracked.contains(path))
    }
}

impl World for Recorded {
    fn inner(&self) -> Option<&dyn World> {
        Some(&*self.base)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let path = self.resolve(path)?;
        match self.layer.get(&path) {
            Some(layered) => self.content(layered),
            None if self.kind(&path)? == EntryKind::Folder => Err(ReadError::Directory),
            None => self.base.read(&path),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        let path = self.resolve(path)?;
        if let Some(kind) = self.layer.kind(&path) {
            Ok(kind)
        } else if self.is_hidden(&path) {
            Err(io::ErrorKind::NotFound.into())
        } else {
            self.base.kind(&path)
        }
    }

    fn is_link(&self, path: &Path) -> bool {
        let (Ok(folder), Some(name)) = (self.resolve(paths::folder_of(path)), path.file_name())
        else {
            return false;
        };
        let path = folder.join(name);
        match self.layer.get(&path) {
            Some(layered) => layered.entry.is_link,
            None => !self.is_hidden(&path) && self.base.is_link(&path),
        }
    }

    fn link_target(&self, link: &Path) -> Option<PathBuf> {
        match self.layer.get(link) {
            Some(_) => self.recorded_target(link).map(Path::to_owned),
            None if self.is_hidden(link) => None,
            None => self.base.link_target(link),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let folder = self.resolve(folder)?;
        let mut listed = self.base.list(&folder);
        if let Ok(listed) = &mut listed {
            listed.retain(|entry| !self.is_hidden(&folder.join(&entry.name)));
        }
        let kind_of = |file: &Layered| match file.entry.is_link {
            true => EntryKind::Link,
            false => EntryKind::File,
        };
        self.layer.list_over(&folder, listed, kind_of)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let path = self.resolve(path).ok()?;
        if self.layer.kind(&path).is_some() {
            return Some(path);
        }
        self.kind(&path).ok()?;
        self.base.real_path(&path)
    }
}
