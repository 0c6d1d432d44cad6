//! The real outside: this machine's disk, and the environment of this process.

#![allow(clippy::disallowed_methods, reason = "this is the way to the outside")]

use super::{EntryKind, FolderEntry, MAX_FILE_SIZE, ReadError, World, paths};
use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use std::{env, fs};

#[derive(Default)]
pub struct Disk {
    working_folder: OnceLock<PathBuf>,
}

/// Tells one version of a file or a folder from the next, without reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    modified: Option<SystemTime>,
    length: u64,
    /// The inode, and when it last changed. Unlike the modification time, no program can set those back.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    /// Whether a further write could give the same stamp. Some file systems count time in steps of two seconds.
    pub fn is_recent(self) -> bool {
        let age = self.modified.and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age < Duration::from_secs(2))
    }
}

/// The allocator sets half a megabyte aside for each size in this range, so files of such lengths share a few sizes.
fn buffer_of(length: usize) -> Vec<u8> {
    let is_mid_sized = (8 << 10..64 << 10).contains(&length);
    let mut bytes = Vec::with_capacity(match is_mid_sized {
        true => length.next_power_of_two(),
        false => length,
    });
    bytes.resize(length, 0);
    bytes
}

fn kind_of(file_type: fs::FileType) -> EntryKind {
    if file_type.is_file() {
        EntryKind::File
    } else if file_type.is_dir() {
        EntryKind::Folder
    } else if file_type.is_symlink() {
        EntryKind::Link
    } else {
        EntryKind::Stream
    }
}

/// On macOS, reading a descriptor's name moves the offset that the engine would read from.
fn names_a_descriptor(path: &Path) -> bool {
    // Comparing the components of every path would be slow.
    path.to_str().is_some_and(|text| text.contains("/dev/"))
        && (path.starts_with("/dev/fd") || path.starts_with("/dev/stdin"))
}

impl World for Disk {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Err(ReadError::Directory);
        }
        if !metadata.is_file() || names_a_descriptor(path) {
            return Err(ReadError::Stream);
        }
        if metadata.len() > MAX_FILE_SIZE as u64 {
            return Err(ReadError::TooLarge);
        }
        // `fs::read` would ask for the length again, and read once more to find the end. If there is room for more than
        // that length and just that much comes, the end has been reached.
        let length = metadata.len() as usize;
        let mut file = fs::File::open(path)?;
        let mut bytes = buffer_of(length + 1);
        let count = file.read(&mut bytes).ok();
        bytes.truncate(count.unwrap_or(0));
        if count != Some(length) {
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        Ok(kind_of(fs::metadata(paths::or_dot(path))?.file_type()))
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn link_target(&self, link: &Path) -> Option<PathBuf> {
        fs::read_link(link).ok()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(paths::or_dot(folder))? {
            let entry = entry?;
            entries.push(FolderEntry {
                kind: kind_of(entry.file_type()?),
                name: entry.file_name(),
            });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        fs::canonicalize(paths::or_dot(path)).ok()
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = fs::metadata(paths::or_dot(path)).ok()?;
        Some(Stamp {
            modified: metadata.modified().ok(),
            length: metadata.len(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    fn working_folder(&self) -> &Path {
        self.working_folder
            .get_or_init(|| env::current_dir().unwrap_or_default())
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name)
    }

    fn variables(&self) -> Vec<(OsString, OsString)> {
        env::vars_os().collect()
    }
}

/// What has a meaning only on a real machine.
impl Disk {
    /// The first 4 KiB of a program, and its length.
    pub fn head_of(path: &Path) -> Option<(Vec<u8>, u64)> {
        const HEAD: usize = 4096;
        let file = fs::File::open(path).ok()?;
        let length = file.metadata().ok()?.len();
        let mut head = Vec::with_capacity(HEAD);
        file.take(HEAD as u64).read_to_end(&mut head).ok()?;
        Some((head, length))
    }

    /// The path of the program that is running.
    pub fn own_program() -> Option<PathBuf> {
        env::current_exe().ok()
    }

    #[cfg(unix)]
    pub fn input_is_null_device() -> bool {
        use std::os::fd::AsFd;
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let descriptor = io::stdin().as_fd().try_clone_to_owned();
        let Ok(input) = descriptor.and_then(|input| fs::File::from(input).metadata()) else {
            return false;
        };
        input.file_type().is_char_device()
            && fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == input.rdev())
    }

    #[cfg(not(unix))]
    pub fn input_is_null_device() -> bool {
        false
    }

    /// Gives a file this content, and creates it if need be.
    pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
        match fs::read(path) {
            Ok(old) => Disk::replace(path, &old, bytes),
            Err(_) => fs::write(path, bytes),
        }
    }

    /// Gives a file new content, unless it is read-only or no longer holds `old`.
    ///
    /// The file is written in place, so its owner, mode, hard links and extended attributes stay, and a signal can leave
    /// no temporary file. Shorter content is written with line breaks after it and then cut, so that the file is valid
    /// at each step.
    pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
        // The superuser could write to it all the same.
        if fs::metadata(path)?.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let mut file = fs::OpenOptions::new().read(true).write(true).open(path)?;
        let mut current = Vec::with_capacity(old.len());
        file.read_to_end(&mut current)?;
        if current != old {
            return Err(io::Error::other("it changed while tfguard was running"));
        }
        let mut overwrite = |bytes: &[u8]| {
            let mut padded = bytes.to_vec();
            padded.resize(bytes.len().max(old.len()), b'\n');
            file.rewind()?;
            file.write_all(&padded)
        };
        // If the disk is full, the old content still fits where it was.
        let written = overwrite(new).inspect_err(|_| drop(overwrite(old)));
        if written.is_err() || new.len() < old.len() {
            let length = written.as_ref().map_or(old.len(), |()| new.len());
            file.set_len(length as u64)?;
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_file_is_read_whole_whatever_length_it_states() {
        let path = Path::new("/proc/version");
        assert_eq!(fs::metadata(path).unwrap().len(), 0);
        assert_eq!(Disk::default().read(path).unwrap(), fs::read(path).unwrap());
    }

    #[test]
    #[cfg(unix)]
    fn a_descriptor_is_known_in_any_spelling() {
        for name in ["/dev/stdin", "//dev//stdin", "/dev/./fd/0"] {
            assert!(names_a_descriptor(Path::new(name)), "{name}");
        }
        assert!(!names_a_descriptor(Path::new("/envs/dev/fd/a.tfvars")));
    }
}
