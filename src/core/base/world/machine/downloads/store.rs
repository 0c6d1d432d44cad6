//! Writes the cache of downloads: adds packages and index entries, and removes those that are no longer used.

use super::{DAY, Download, DownloadCache, PACKAGES, count_files, digest, is_older_than, touch};
use crate::base::world::machine::{CacheFolder, CacheLock, TemporaryFolder, hex};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const KEPT_FOR: Duration = DAY.saturating_mul(90);
/// What is escaped where a package's short name becomes the name of its folder.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// File systems allow 255 bytes.
const MAX_FOLDER_NAME: usize = 240;
/// These hold a repository's address, with any password in it.
const VERSION_CONTROL: [&str; 2] = [".git", ".hg"];

impl DownloadCache {
    /// Keeps other processes from downloading the same thing at the same time. That would be safe but wasteful, so
    /// after the deadline the caller goes on without the lock.
    pub fn lock(&self, key: &str, deadline: Instant) -> CacheLock {
        let locks = CacheFolder(self.root.join("locks"));
        locks.lock(&digest(key), deadline).unwrap_or_default()
    }

    /// A folder on the cache's own file system, from which a package can be renamed into place.
    pub fn staging_folder(&self) -> io::Result<TemporaryFolder> {
        let staging = CacheFolder(self.root.join("staging"));
        staging.create()?;
        TemporaryFolder::new_in(&staging.0)
    }

    /// Copies a module's package into the cache, and returns its folder there.
    pub fn add_copy(&self, from: &Path, name: &str) -> io::Result<PathBuf> {
        let staging = self.staging_folder()?;
        let copy = staging.path().join("copy");
        let top = fs::canonicalize(from)?;
        copy_folder(&top, &copy, &top)?;
        let content = content_hash(&copy)?;
        let is_intact = |existing: &Path| content_hash(existing).is_ok_and(|it| it == content);
        self.add_by_renaming(&copy, name, &content, is_intact)
    }

    /// Moves a package from a staging folder into place, unless an intact one with the same content is there.
    pub fn add_by_renaming(
        &self,
        staged: &Path,
        name: &str,
        content_hash: &str,
        is_intact: impl Fn(&Path) -> bool,
    ) -> io::Result<PathBuf> {
        let id = digest(&format!("{name}\n{content_hash}"));
        let parent = CacheFolder(self.root.join(PACKAGES).join(id));
        let folder = parent.0.join(folder_name(name));
        parent.create()?;
        touch(&parent.0);
        if !is_intact(&folder) {
            self.discard(&folder);
            // It fails if another process has just put the same package there.
            if let Err(error) = fs::rename(staged, &folder)
                && !is_intact(&folder)
            {
                return Err(error);
            }
        }
        Ok(folder)
    }

    /// Makes a key lead to a package that has been added.
    pub fn record(&self, key: &str, download: &Download) -> io::Result<()> {
        let folder = download.folder.strip_prefix(self.root.join(PACKAGES));
        let entry = Download {
            folder: folder.map_err(io::Error::other)?.to_owned(),
            file_count: count_files(&download.folder)?,
            ..download.clone()
        };
        self.index.create()?;
        let mut temporary = tempfile::NamedTempFile::new_in(&self.index.0)?;
        temporary.write_all(&serde_json::to_vec(&entry)?)?;
        temporary.persist(self.index.0.join(format!("{}.json", digest(key))))?;
        Ok(())
    }

    /// Removes the entries that have not been used for 90 days, the packages that no entry leads to, and what killed
    /// processes left. Anything from the last day stays, since another process may be using it.
    pub fn remove_unused(&self) {
        self.index.remove_older_than(KEPT_FOR);
        CacheFolder(self.root.join("locks")).remove_older_than(KEPT_FOR);
        let used: foldhash::HashSet<PathBuf> = entries_of(&self.index.0)
            .filter_map(|entry| self.read_entry(entry.file_name()?.to_str()?))
            .filter_map(|download| Some(download.folder.parent()?.to_owned()))
            .collect();
        let packages = entries_of(&self.root.join(PACKAGES));
        let unused = packages.filter(|package| !used.contains(package));
        for folder in unused.chain(entries_of(&self.root.join("staging"))) {
            if is_older_than(&folder, DAY) {
                self.discard(&folder);
            }
        }
    }

    /// Removes a folder in one step, so that nobody finds half of it.
    fn discard(&self, folder: &Path) {
        if fs::symlink_metadata(folder).is_ok()
            && let Ok(bin) = self.staging_folder()
        {
            let _ = fs::rename(folder, bin.path().join("discarded"));
        }
    }
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The escaped name. One that is too long loses its start, since the version is at its end.
fn folder_name(name: &str) -> String {
    let ends = name.char_indices().map(|(start, _)| &name[start..]);
    let mut escaped = ends.map(|end| utf8_percent_encode(end, ESCAPED).to_string());
    let fitting = escaped.find(|end| end.len() <= MAX_FOLDER_NAME);
    fitting.unwrap_or_else(|| "package".to_owned())
}

fn copy_folder(from: &Path, to: &Path, top: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if VERSION_CONTROL.iter().any(|skipped| name == *skipped) {
            continue;
        }
        if kind.is_dir() {
            copy_folder(&entry.path(), &to.join(name), top)?;
        } else if kind.is_symlink() {
            copy_link(&entry.path(), &to.join(name), top)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}

/// A link that leads out of the package is copied as a link to nothing, so that reading it is reported.
#[cfg(unix)]
fn copy_link(link: &Path, to: &Path, top: &Path) -> io::Result<()> {
    use crate::base::world::paths;
    let target = match fs::canonicalize(link) {
        Ok(real) if real.starts_with(top) => paths::relative(&real, paths::folder_of(link)),
        _ => PathBuf::from(".git/outside-the-package"),
    };
    std::os::unix::fs::symlink(paths::or_dot(&target), to)
}

/// Making a link takes a privilege on Windows, so the file is copied.
#[cfg(not(unix))]
fn copy_link(link: &Path, to: &Path, top: &Path) -> io::Result<()> {
    match fs::canonicalize(link) {
        Ok(real) if real.starts_with(top) && real.is_file() => fs::copy(real, to).map(drop),
        _ => Ok(()),
    }
}

/// A hash of the names and the content of everything in a folder.
fn content_hash(folder: &Path) -> io::Result<String> {
    let mut entries: Vec<fs::DirEntry> = fs::read_dir(folder)?.collect::<io::Result<_>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut listing = Sha256::new();
    for entry in entries {
        let (path, kind) = (entry.path(), entry.file_type()?);
        let content = if kind.is_dir() {
            content_hash(&path)? + "/"
        } else if kind.is_symlink() {
            format!("{:?}", fs::read_link(&path)?)
        } else {
            file_hash(&path)?
        };
        listing.update(format!("{:?} {content}\n", entry.file_name()));
    }
    Ok(hex(&listing.finalize()))
}

fn file_hash(path: &Path) -> io::Result<String> {
    use std::io::BufRead;
    let mut file = io::BufReader::new(fs::File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex(&hasher.finalize()))
}
