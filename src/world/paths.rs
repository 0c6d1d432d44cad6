//! Path arithmetic, and the spellings that reports and engines use.

use std::path::{Component, Path, PathBuf};

/// Removes `.` and resolves `..` by the text alone. The current folder is the empty path.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(component),
        }
    }
    cleaned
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

/// The path as a report names it: from the folder in which tfguard was started.
pub fn from_start(path: &Path) -> String {
    let start = path
        .is_absolute()
        .then(std::env::current_dir)
        .and_then(Result::ok);
    start.map_or_else(|| display(path), |start| display(&relative(path, &start)))
}

/// The absolute path that the engine will see for a folder. Where links allow several, Go prefers that in `PWD`.
pub fn as_the_shell_has_it(folder: &Path) -> Option<PathBuf> {
    let real = std::fs::canonicalize(or_dot(folder))
        .ok()
        .filter(|_| cfg!(unix))?;
    let is_same = |spelt: &PathBuf| {
        spelt.is_absolute() && std::fs::canonicalize(spelt).is_ok_and(|other| other == real)
    };
    Some(
        std::env::var_os("PWD")
            .map(PathBuf::from)
            .filter(is_same)
            .unwrap_or(real),
    )
}

/// The top of the git repository around the current folder, as a path from there.
pub fn repository_root() -> Option<PathBuf> {
    let start = std::env::current_dir().ok()?;
    start
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(|root| relative(root, &start))
}

/// The way from the absolute folder `base` to the absolute `path`.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let (path, base) = (clean(path), clean(base));
    let shared = path
        .components()
        .zip(base.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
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
