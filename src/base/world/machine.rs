//! The files in which tfguard remembers things between runs, and the programs that it may start.
//!
//! Neither has a meaning in an editor's buffers or a commit, so they are not behind [`super::World`].

#![allow(clippy::disallowed_methods, reason = "this is the way to the outside")]

use base64::Engine;
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

/// A provider's package is a program and perhaps a licence. A folder with more than this is something else.
const MAX_PACKAGE_FILES: usize = 10_000;

/// A folder of files that may vanish, or be cut short, at any time. A write that fails is not an error.
#[derive(Clone)]
pub struct CacheFolder(PathBuf);

impl CacheFolder {
    pub fn at(path: PathBuf) -> CacheFolder {
        CacheFolder(path)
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

/// A new folder that only this user can enter.
#[cfg(unix)]
pub fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::Builder::new()
        .prefix("tfguard")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent)?;
    Ok(folder.keep())
}

#[cfg(unix)]
pub fn remove_private_folder(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
}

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
    /// From when on another write would be sure to change the times.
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
    pub fn hash(&self, deadline: Instant) -> io::Result<String> {
        let mut listing = Sha256::new();
        for file in &self.files {
            let digest = hash_file(&self.folder.join(&file.name), deadline)?;
            listing.update(format!("{}  {}\n", hex(&digest), file.name));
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

/// A provider may be over a gigabyte, so one thread reads while this one hashes.
fn hash_file(path: &Path, deadline: Instant) -> io::Result<[u8; 32]> {
    const BUFFERS: usize = 4;
    const BUFFER_SIZE: usize = 512 << 10;
    let mut file = fs::File::open(path)?;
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
    let mut hasher = Sha256::new();
    while let Some(left) = deadline.checked_duration_since(Instant::now())
        && let Ok((buffer, length)) = filled.recv_timeout(left)
    {
        match length? {
            0 => return Ok(hasher.finalize().into()),
            length => hasher.update(&buffer[..length]),
        }
        let _ = send_empty.send(buffer);
    }
    Err(io::ErrorKind::TimedOut.into())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
