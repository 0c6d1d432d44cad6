//! The files in which tfguard remembers things between runs, and the programs that it may start.
//!
//! Neither has a meaning in an editor's buffers or a commit, so they are not behind [`super::World`].

#![allow(clippy::disallowed_methods, reason = "this is the way to the outside")]

mod downloads;
mod leftovers;
mod package;

pub use downloads::{Download, DownloadCache, FetchResults, fetched_name};
pub use leftovers::{ProcessGroup, TemporaryFolder};
pub use package::{HashProgress, Package};

use super::World;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Held by one process at a time, until it is dropped or the process ends.
#[derive(Default)]
pub struct CacheLock {
    _file: Option<fs::File>,
}

/// A folder of files that may vanish, or be cut short, at any time. A write that fails is not an error.
#[derive(Clone)]
pub struct CacheFolder(PathBuf);

impl CacheFolder {
    /// The folder `tfguard/NAME` in the user's cache, if the user has a cache.
    pub fn of_user(world: &dyn World, name: &str) -> Option<CacheFolder> {
        let usual = if cfg!(target_os = "macos") {
            "Library/Caches"
        } else {
            ".cache"
        };
        let chosen = world.setting("XDG_CACHE_HOME").map(PathBuf::from);
        // A relative path would lie in the repository, which must not say what has been verified.
        let base = [chosen, world.home().map(|home| home.join(usual))]
            .into_iter()
            .flatten()
            .find(|base| base.is_absolute())?;
        Some(CacheFolder(base.join("tfguard").join(name)))
    }

    /// Waits for the lock of this name, and fails if the deadline comes first. A lock only saves work, so where the
    /// folder cannot hold one, the caller goes on without it.
    pub fn lock(&self, name: &str, deadline: Instant) -> io::Result<CacheLock> {
        let mut options = fs::OpenOptions::new();
        options.create(true).append(true);
        let file = self.create().and_then(|()| options.open(self.0.join(name)));
        while let Ok(file) = &file
            && let Err(fs::TryLockError::WouldBlock) = file.try_lock()
        {
            if Instant::now() >= deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(CacheLock { _file: file.ok() })
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.0.join(name);
        path.is_file().then(|| fs::read(path).ok())?
    }

    /// Replaces a file in one step, so that a run beside this one reads the old or the new.
    pub fn replace(&self, name: &str, bytes: &[u8]) {
        let _ = self.create().and_then(|()| {
            let mut temporary = tempfile::NamedTempFile::new_in(&self.0)?;
            temporary.write_all(bytes)?;
            temporary.persist(self.0.join(name))?;
            Ok(())
        });
    }

    /// Adds to a file in one write, so that runs side by side keep each other's additions.
    pub fn append(&self, name: &str, bytes: &[u8]) {
        let _ = self.create().and_then(|()| {
            let mut options = fs::OpenOptions::new();
            let mut file = options.create(true).append(true).open(self.0.join(name))?;
            file.write_all(bytes)
        });
    }

    pub fn remove_older_than(&self, age: Duration) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            if written.is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn create(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0)
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Adds text to a file, and creates it if need be. `text` is given the size that the file has so far.
pub fn append(path: &Path, text: impl FnOnce(usize) -> String) -> io::Result<()> {
    let mut file = fs::File::options().append(true).create(true).open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    file.write_all(text(size).as_bytes())
}
