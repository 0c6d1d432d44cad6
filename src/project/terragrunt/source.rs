//! Where a unit's code lies, by its `source`.

use super::config::Config;
use super::spelling::Spelling;
use crate::base::world::paths;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    /// A folder on this machine. Without a `source`, it is the unit's own.
    Local(PathBuf),
    /// Something opaque chooses between this folder and a published version of it.
    LocalOrPublished(PathBuf),
    /// The code is fetched, or its place is opaque. It may still be any module here whose path ends
    /// in one of these, and an empty one fits them all.
    Elsewhere {
        endings: Vec<PathBuf>,
        is_remote: bool,
    },
}

pub(super) fn locate(config: &Config, unit_file: &Path) -> Code {
    let unit_folder = paths::folder_of(unit_file);
    let Some(spellings) = &config.source else {
        return Code::Local(unit_folder.to_owned());
    };
    let mut folders = Vec::new();
    let mut endings = Vec::new();
    let mut is_remote = true;
    for spelling in spellings {
        match spelling.text() {
            Some(path) if !is_address(path) => {
                let path = path.strip_prefix("file://").unwrap_or(path);
                folders.push(paths::clean(&unit_folder.join(path)));
            }
            _ => {
                is_remote &= is_address(spelling.start());
                endings.push(ending(spelling));
            }
        }
    }
    folders.dedup();
    let is_published = |folder: &Path| is_remote && endings.iter().all(|end| folder.ends_with(end));
    match &folders[..] {
        [folder] if endings.is_empty() => Code::Local(folder.clone()),
        [folder] if is_published(folder) => Code::LocalOrPublished(folder.clone()),
        _ => Code::Elsewhere {
            is_remote: is_remote && folders.is_empty(),
            endings: [folders, endings].concat(),
        },
    }
}

/// Whether a source that starts like this is fetched. Anything else is a path.
fn is_address(source: &str) -> bool {
    if source.starts_with(['.', '/']) || source.starts_with("file://") {
        return false;
    }
    let first_name = source.split('/').next().unwrap_or_default();
    !Path::new(source).is_absolute() && first_name.contains([':', '.', '@'])
}

/// The last folders of a source, as far as they are known and lie within what is fetched.
fn ending(source: &Spelling) -> PathBuf {
    let source = source.before('?');
    let known = source.end();
    let known = known.split_once("://").map_or(known, |(_, rest)| rest);
    let names = match known.split_once("//") {
        Some((_, subfolder)) => subfolder,
        // The top of a repository is some module here only if it is this repository's top.
        None if source.text().is_some() => known.rsplit('/').next().unwrap_or_default(),
        // The first name may be the end of a longer one.
        None => known.split_once('/').map_or("", |(_, rest)| rest),
    };
    let names = names.split('/').filter(|name| !matches!(*name, "" | "."));
    let mut ending = PathBuf::new();
    for name in names {
        if name == ".." {
            ending.pop();
        } else {
            ending.push(name.trim_end_matches(".git"));
        }
    }
    ending
}
