//! The cache of modules and providers that `tfguard fetch` fills, and that other commands read.
//!
//! ```text
//! tfguard/downloads-1/
//!   index/HASH.json               for each source, which package it led to
//!   .terraform-fetched/ID/NAME/   the packages; ID is a hash of the content, and NAME is the short name, escaped
//!   staging/                      downloads in progress
//! ```
//!
//! A package is renamed into place once it is whole, and never changes afterwards. Its index entry is written last.
//! So a reader needs no lock, and an interrupted download leaves nothing that is trusted.

mod store;

use super::{CacheFolder, hex};
use crate::base::world::World;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

/// It starts like `.terraform`, so that a cache inside a repository, as in GitLab CI, is not searched for modules.
const PACKAGES: &str = ".terraform-fetched";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// For each key that this command has looked up, whether that worked, or else why not.
pub type FetchResults = BTreeMap<String, Result<(), String>>;

/// An entry of the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Download {
    /// The package. It is absolute here, and relative in the index, so that the cache can be moved.
    pub folder: PathBuf,
    /// The module's folder in the package, where a registry answers with one.
    pub subfolder: String,
    /// The version that a registry gave.
    pub version: Option<String>,
    /// Whether the key always leads to this package.
    pub is_pinned: bool,
    /// A provider's `h1:` hash.
    pub hash: Option<String>,
    /// How many files the package had when it was recorded. With fewer, it has been deleted or restored in part.
    pub file_count: usize,
}

pub struct DownloadCache {
    root: PathBuf,
    index: CacheFolder,
}

impl DownloadCache {
    pub fn of_user(world: &dyn World) -> Option<DownloadCache> {
        let CacheFolder(root) = CacheFolder::of_user(world, "downloads-1")?;
        let index = CacheFolder(root.join("index"));
        Some(DownloadCache { root, index })
    }

    /// The entry for a key, if its package is still whole. This counts as a use.
    pub fn find(&self, key: &str) -> Option<Download> {
        let name = format!("{}.json", digest(key));
        let download = self.read_entry(&name)?;
        let entry = self.index.0.join(name);
        if is_older_than(&entry, DAY) {
            touch(&entry);
        }
        is_whole(&download).then_some(download)
    }

    fn read_entry(&self, name: &str) -> Option<Download> {
        let mut download: Download = serde_json::from_slice(&self.index.read(name)?).ok()?;
        let is_name = |part| matches!(part, Component::Normal(_));
        let is_package = download.folder.components().map(is_name).eq([true, true]);
        download.folder = self.root.join(PACKAGES).join(&download.folder);
        is_package.then_some(download)
    }
}

/// The name for reports of a file or a folder in the cache, such as `acme/vpc/aws 1.2.0: main.tf`. `None` for any
/// other path. The path has forward slashes.
pub fn fetched_name(path: &str) -> Option<String> {
    // This is asked of every file, and `contains` is much quicker to start than a search for the place.
    let path = Some(path).filter(|path| path.contains(PACKAGES))?;
    let (_, rest) = path.split_once(PACKAGES)?;
    let mut parts = rest.strip_prefix('/')?.splitn(3, '/').skip(1);
    let package = percent_decode_str(parts.next()?).decode_utf8_lossy();
    Some(match parts.next() {
        Some(file) => format!("{package}: {file}"),
        None => package.into_owned(),
    })
}

/// A large repository looks one package up thousands of times, so a count that was right is trusted for a while.
fn is_whole(download: &Download) -> bool {
    const TRUSTED_FOR: Duration = Duration::from_secs(10);
    static COUNTED_AT: Mutex<BTreeMap<PathBuf, Instant>> = Mutex::new(BTreeMap::new());
    let counted_at = || COUNTED_AT.lock().unwrap_or_else(PoisonError::into_inner);
    let last = counted_at().get(&download.folder).copied();
    if last.is_some_and(|time| time.elapsed() < TRUSTED_FOR) {
        return true;
    }
    let is_whole = count_files(&download.folder).is_ok_and(|count| count >= download.file_count);
    if is_whole {
        counted_at().insert(download.folder.clone(), Instant::now());
    }
    is_whole
}

fn count_files(folder: &Path) -> io::Result<usize> {
    let count = |entry: io::Result<fs::DirEntry>| match entry? {
        entry if entry.file_type()?.is_dir() => count_files(&entry.path()),
        _ => Ok(1),
    };
    fs::read_dir(folder)?.map(count).sum()
}

fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..16])
}

fn is_older_than(path: &Path, age: Duration) -> bool {
    let written = fs::symlink_metadata(path).and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
}

fn touch(path: &Path) {
    let _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}
