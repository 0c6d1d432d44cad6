use super::Limit;
use std::{fs, io, path::Path};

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

/// Reads a regular file. Anything else is not even opened, since opening a pipe is seen by its writer.
pub fn read(path: &Path) -> Result<Vec<u8>, ReadError> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(ReadError::Directory);
    }
    // On macOS, reading a descriptor's name moves the offset that the engine would read from.
    if !metadata.is_file() || path.starts_with("/dev/fd") || path.starts_with("/dev/stdin") {
        return Err(ReadError::Stream);
    }
    if metadata.len() > Limit::FileSize.max() as u64 {
        return Err(ReadError::TooLarge);
    }
    Ok(fs::read(path)?)
}

/// The names in a folder that are not themselves folders, in byte order.
pub fn file_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(super::paths::or_dot(folder))? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort_unstable();
    Ok(names)
}
