//! The working tree as git records it: in the index, for the next commit, or in an earlier commit.
//!
//! Recorded content is laid over the files that differ from it, and untracked files are hidden. Ignored
//! files stay, since a commit is meant to be used with them.

use super::program::{Git, IndexEntry, Objects};
use crate::base::world::{EntryKind, FolderEntry, MAX_FILE_SIZE, ReadError, World, paths};
use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const MAX_LINKS: usize = 40;

pub struct Recorded {
    base: Arc<dyn World>,
    git: Git,
    objects: Mutex<Option<Objects>>,
    /// The files, links and submodules that git records.
    tracked: foldhash::HashSet<PathBuf>,
    /// What must come from git: every link, and each file that may differ in the working tree.
    layer: BTreeMap<PathBuf, Layered>,
    /// The links in `layer`. Most repositories have none, and every name of every path is looked up here.
    links: foldhash::HashSet<PathBuf>,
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

fn links_in(layer: &BTreeMap<PathBuf, Layered>) -> foldhash::HashSet<PathBuf> {
    let links = layer.iter().filter(|(_, it)| it.entry.is_link);
    links.map(|(path, _)| path.clone()).collect()
}

impl Recorded {
    /// As the next commit will have it.
    pub fn staged(base: Arc<dyn World>, git: Git) -> anyhow::Result<Recorded> {
        let unstaged: foldhash::HashSet<PathBuf> = git.unstaged()?.into_iter().collect();
        let mut tracked = foldhash::HashSet::default();
        let mut layer = BTreeMap::new();
        let mut untracked: foldhash::HashSet<PathBuf> = git.announced()?.into_iter().collect();
        let mut index = git.index()?;
        index.retain(|entry| !untracked.contains(&entry.path));
        untracked.extend(git.untracked()?);
        for entry in index {
            tracked.insert(entry.path.clone());
            let may_differ = entry.is_link || entry.is_unwatched || unstaged.contains(&entry.path);
            if may_differ && !entry.is_submodule {
                layer.insert(entry.path.clone(), Layered::new(entry));
            }
        }
        Ok(Recorded {
            links: links_in(&layer),
            untracked,
            base,
            git,
            objects: Mutex::new(None),
            tracked,
            layer,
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
        let layered = |entry: IndexEntry| (entry.path.clone(), Layered::new(entry));
        let untracked = changed.iter().copied().filter(|it| !tracked.contains(*it));
        let layer = entries
            .into_iter()
            .filter(may_differ)
            .map(layered)
            .collect();
        Recorded {
            links: links_in(&layer),
            layer,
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
            .values()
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

    fn link_target(&self, path: &Path) -> Option<&Path> {
        let link = self.layer.get(self.links.get(path)?)?;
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
                if let Some(target) = self.link_target(&resolved) {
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

    /// The layer's entries inside a folder, at any depth, as paths from it.
    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a Path, &'a IndexEntry)> {
        let from_folder = self.layer.range(folder.to_owned()..);
        from_folder.map_while(move |(path, layered)| {
            Some((path.strip_prefix(folder).ok()?, &layered.entry))
        })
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
        if self.layer.contains_key(&path) {
            Ok(EntryKind::File)
        } else if self.below(&path).next().is_some() {
            Ok(EntryKind::Folder)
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

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let folder = self.resolve(folder)?;
        let listed = match self.base.list(&folder) {
            Err(_) if self.below(&folder).next().is_some() => Vec::new(),
            listed => listed?,
        };
        let mut kinds = BTreeMap::new();
        for entry in listed {
            if !self.is_hidden(&folder.join(&entry.name)) {
                kinds.insert(entry.name, entry.kind);
            }
        }
        for (path, entry) in self.below(&folder) {
            let mut names = path.iter();
            let Some(name) = names.next() else { continue };
            let kind = match names.next() {
                Some(_) => EntryKind::Folder,
                None if entry.is_link => EntryKind::Link,
                None => EntryKind::File,
            };
            kinds.insert(name.to_owned(), kind);
        }
        let entries = kinds.into_iter();
        Ok(entries
            .map(|(name, kind)| FolderEntry { name, kind })
            .collect())
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        let path = self.resolve(path).ok()?;
        if self.below(&path).next().is_some() {
            return Some(path);
        }
        self.kind(&path).ok()?;
        self.base.real_path(&path)
    }
}
