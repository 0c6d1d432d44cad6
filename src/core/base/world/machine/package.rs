//! The files of an installed provider, and their hash.

use super::hex;
use base64::Engine;
use sha2::digest::common::hazmat::{SerializableState, SerializedState};
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

/// A provider's package is a program and perhaps a licence. A folder with more than this is something else.
const MAX_PACKAGE_FILES: usize = 10_000;
const BUFFER_SIZE: usize = 512 << 10;

/// The files of an installed provider, as they were at one moment.
#[derive(PartialEq, Eq)]
pub struct Package {
    folder: PathBuf,
    /// In the byte order of their names.
    files: Vec<PackageFile>,
}

#[derive(PartialEq, Eq)]
struct PackageFile {
    /// From the package's folder, with forward slashes.
    name: String,
    /// The device, the inode, the size and the times.
    identity: String,
    /// After this moment, another write is sure to give the file a new time.
    settled_at: SystemTime,
}

impl Package {
    pub fn look_at(folder: &Path) -> io::Result<Package> {
        let mut package = Package {
            folder: fs::canonicalize(folder)?,
            files: Vec::new(),
        };
        package.add_files("")?;
        package.files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(package)
    }

    fn add_files(&mut self, prefix: &str) -> io::Result<()> {
        for entry in fs::read_dir(self.folder.join(prefix))? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                self.add_files(&format!("{name}/"))?;
                continue;
            }
            let metadata = fs::metadata(entry.path())?;
            if !metadata.is_file() || self.files.len() == MAX_PACKAGE_FILES {
                return Err(io::Error::other("this is not a provider's package"));
            }
            self.files.push(PackageFile::new(name, &metadata)?);
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    /// Text that changes whenever a file does. There is none while a file is so new that a second write could
    /// fall in the same tick of the file system's clock.
    pub fn stamp(&self) -> Option<String> {
        let now = SystemTime::now();
        let line = |file: &PackageFile| {
            (file.settled_at <= now).then(|| format!("{:?} {}\n", file.name, file.identity))
        };
        self.files.iter().map(line).collect()
    }

    pub fn is_unchanged(&self) -> bool {
        Package::look_at(&self.folder).is_ok_and(|now| now == *self)
    }

    /// Go's directory hash, which a lock file writes after `h1:`: the SHA-256 of what `sha256sum` prints.
    ///
    /// It starts from `progress`, and keeps that up to date, so that a call that times out can be continued.
    pub fn hash(&self, progress: &mut HashProgress, deadline: Instant) -> io::Result<String> {
        while let Some(file) = self.files.get(progress.digests.len()) {
            progress.finish_file(&self.folder.join(&file.name), deadline)?;
        }
        let mut listing = Sha256::new();
        for (file, digest) in self.files.iter().zip(&progress.digests) {
            listing.update(format!("{}  {}\n", hex(digest), file.name));
        }
        let encoded = base64::engine::general_purpose::STANDARD.encode(listing.finalize());
        Ok(format!("h1:{encoded}"))
    }
}

impl PackageFile {
    #[cfg(unix)]
    fn new(name: String, metadata: &fs::Metadata) -> io::Result<PackageFile> {
        use std::os::unix::fs::MetadataExt;
        // Unlike the time of the last write, the time of the last change cannot be set back.
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        let keeps_fractions = metadata.ctime_nsec() != 0;
        let tick = Duration::from_millis(if keeps_fractions { 20 } else { 2000 });
        let (device, inode, size) = (metadata.dev(), metadata.ino(), metadata.len());
        let written = metadata.modified()?;
        Ok(PackageFile {
            name,
            identity: format!("{device} {inode} {size} {written:?} {changed:?}"),
            settled_at: SystemTime::UNIX_EPOCH + changed + tick,
        })
    }

    #[cfg(not(unix))]
    fn new(_: String, _: &fs::Metadata) -> io::Result<PackageFile> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// How much of a package has been hashed.
#[derive(Default)]
pub struct HashProgress {
    /// Of the files that are done.
    digests: Vec<[u8; 32]>,
    /// How many bytes of the next file `hasher` has taken.
    offset: u64,
    hasher: Sha256,
}

impl HashProgress {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (offset, state) = (self.offset.to_le_bytes(), self.hasher.serialize());
        [&offset[..], &state[..], self.digests.as_flattened()].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<HashProgress> {
        let (offset, rest) = bytes.split_first_chunk()?;
        let (state, digests) = rest.split_at_checked(size_of::<SerializedState<Sha256>>())?;
        Some(HashProgress {
            digests: digests.as_chunks().0.to_vec(),
            offset: u64::from_le_bytes(*offset),
            hasher: Sha256::deserialize(state.try_into().ok()?).ok()?,
        })
    }

    /// Hashes the rest of a file. A provider may be over a gigabyte, so another thread reads while this one hashes.
    fn finish_file(&mut self, path: &Path, deadline: Instant) -> io::Result<()> {
        const BUFFERS: usize = 4;
        /// Even a call that starts late hashes one buffer, unless the disk hangs.
        const MIN_WAIT: Duration = Duration::from_millis(100);
        let mut file = fs::File::open(path)?;
        file.seek(io::SeekFrom::Start(self.offset))?;
        let (send_empty, empty) = mpsc::channel::<Vec<u8>>();
        let (send_filled, filled) = mpsc::channel();
        // It ends when either channel does.
        std::thread::Builder::new().spawn(move || {
            let fresh = std::iter::repeat_n(vec![0; BUFFER_SIZE], BUFFERS);
            fresh.chain(empty).try_for_each(|mut buffer| {
                let length = file.read(&mut buffer);
                send_filled.send((buffer, length)).ok()
            })
        })?;
        let time_left = || deadline.saturating_duration_since(Instant::now());
        while let Ok((buffer, length)) = filled.recv_timeout(time_left().max(MIN_WAIT)) {
            let length = length?;
            if length == 0 {
                self.digests.push(self.hasher.finalize_reset().into());
                self.offset = 0;
                return Ok(());
            }
            self.hasher.update(&buffer[..length]);
            self.offset += length as u64;
            if time_left().is_zero() {
                break;
            }
            let _ = send_empty.send(buffer);
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn hashing_that_keeps_running_out_of_time_still_reaches_the_same_hash() {
        let folder = tempfile::tempdir().unwrap();
        let program: Vec<u8> = (0..BUFFER_SIZE * 3 + 5).map(|n| (n % 251) as u8).collect();
        fs::write(folder.path().join("LICENSE"), "text").unwrap();
        fs::write(folder.path().join("program"), program).unwrap();
        let package = Package::look_at(folder.path()).unwrap();
        let later = Instant::now() + Duration::from_secs(600);
        let expected = package.hash(&mut HashProgress::default(), later).unwrap();

        let mut saved = HashProgress::default().to_bytes();
        let (timeouts, hash) = (0..100)
            .find_map(|timeouts| {
                let mut progress = HashProgress::from_bytes(&saved).unwrap();
                let hashed = package.hash(&mut progress, Instant::now());
                saved = progress.to_bytes();
                Some((timeouts, hashed.ok()?))
            })
            .unwrap();
        assert!(timeouts > 3);
        assert_eq!(hash, expected);
    }
}
