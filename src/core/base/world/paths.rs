//! Path arithmetic, and the spellings that reports and engines use. Nothing here looks at the disk.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and resolves `..` by the text alone. The current folder is the empty path.
pub fn clean(path: &Path) -> PathBuf {
    if is_clean(path) {
        return path.to_owned();
    }
    let mut cleaned = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => match cleaned.components().next_back() {
                Some(Component::RootDir) => {}
                Some(Component::Normal(_)) => drop(cleaned.pop()),
                _ => cleaned.push(component),
            },
            _ => cleaned.push(component),
        }
    }
    cleaned
}

/// A quick test, which most paths pass. It may say no of one that is clean.
fn is_clean(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut names = (bytes.strip_prefix(b"/").unwrap_or(bytes)).split(|&byte| byte == b'/');
    cfg!(unix) && names.all(|name| !matches!(name, b"" | b"." | b".."))
}

pub fn or_dot(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

/// The cleaned path with forward slashes, as reports and `path.module` spell it.
pub fn display(path: &Path) -> String {
    or_dot(&clean(path))
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The way from the folder `base` to `path`. Both are absolute, or both start at one folder.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let (path, base) = (clean(path), clean(base));
    let (mut down, mut up) = (path.components().peekable(), base.components().peekable());
    while down.next_if(|next| Some(next) == up.peek()).is_some() {
        up.next();
    }
    let mut way = PathBuf::with_capacity(path.as_os_str().len());
    way.extend(up.map(|_| Component::ParentDir).chain(down));
    way
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

pub fn name_of(file: &Path) -> &str {
    file.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn display_cleans_by_text() {
        for (path, shown) in [
            ("./a/../b/./c", "b/c"),
            ("a/..", "."),
            ("../../a", "../../a"),
            ("/../a", "/a"),
            ("//a//b/", "/a/b"),
            ("a/.b/c..", "a/.b/c.."),
            ("/", "/"),
        ] {
            assert_eq!(display(Path::new(path)), shown);
        }
    }

    #[test]
    fn relative_climbs_out_of_the_base() {
        assert_eq!(
            relative(Path::new("/a/b/c"), Path::new("/a/d")),
            Path::new("../b/c")
        );
    }
}
