//! Looks a remote module up in the cache that `tfguard fetch` fills. Nothing here downloads.

use super::RemoteModule;
use crate::base::world::machine::{Download, DownloadCache};
use crate::base::world::{EntryKind, World};
use std::fmt;
use std::path::{Path, PathBuf};

/// The note on a finding that depends on a copy of a range or a branch.
pub const NOT_PINNED: &str = "this depends on a version that is not pinned and may have changed, so it is only a warning; `--fetch` checks the current one";

/// Ends the reason for whatever is unchecked only because it has not been fetched.
pub const RUN_FETCH: &str = "run `tfguard fetch";

/// A module in the cache. The paths are absolute, with links resolved.
pub struct FetchedModule {
    pub folder: PathBuf,
    pub package_folder: PathBuf,
    /// Whether `init` would install the same now: the source is pinned, or this command has just looked it up.
    pub is_current: bool,
}

/// It displays as the rest of a sentence that starts with the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotFetched {
    Missing,
    /// Its download failed in this command, or would not be tried, for this reason.
    Failed(String),
}

impl fmt::Display for NotFetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NotFetched::Missing => write!(f, "has not been fetched; {RUN_FETCH}`"),
            NotFetched::Failed(reason) => write!(f, "could not be fetched: {reason}"),
        }
    }
}

/// The cache's entry for a module's or a provider's key, and whether it is current.
///
/// In a command that fetches, an old copy of a range is not used, not even if the new download fails.
pub fn find_download(world: &dyn World, key: &str) -> Result<(Download, bool), NotFetched> {
    let found = DownloadCache::of_user(world).and_then(|cache| cache.find(key));
    match (found, world.fetch_results().map(|all| all.get(key))) {
        (Some(download), _) if download.is_pinned => Ok((download, true)),
        (Some(download), Some(Some(Ok(())))) => Ok((download, true)),
        (Some(download), None) => Ok((download, false)),
        (_, Some(Some(Err(reason)))) => Err(NotFetched::Failed(reason.clone())),
        _ => Err(NotFetched::Missing),
    }
}

impl RemoteModule {
    pub fn find(&self, world: &dyn World) -> Result<FetchedModule, NotFetched> {
        if let Some(hazard) = self.hazard() {
            return Err(NotFetched::Failed(hazard.to_owned()));
        }
        let (download, is_current) = find_download(world, &self.package.key())?;
        let package_folder = world.real_path(&download.folder);
        let package_folder = package_folder.ok_or(NotFetched::Missing)?;
        let folder = expand(
            world,
            &package_folder.join(&download.subfolder),
            &self.subfolder,
        );
        let folder = folder.filter(|folder| folder.starts_with(&package_folder));
        let no_folder = || format!("the package has no folder `{}`", self.subfolder);
        Ok(FetchedModule {
            folder: folder.ok_or_else(|| NotFetched::Failed(no_folder()))?,
            package_folder,
            is_current,
        })
    }
}

/// The one folder that a subfolder names. It may be a pattern, as in `archive.zip//*`.
fn expand(world: &dyn World, top: &Path, subfolder: &str) -> Option<PathBuf> {
    let mut matches = vec![top.to_owned()];
    for name in subfolder.split_terminator('/') {
        if !name.contains(['*', '[']) {
            matches.iter_mut().for_each(|folder| folder.push(name));
            continue;
        }
        let pattern = globset::Glob::new(name).ok()?.compile_matcher();
        let inside = |folder: &PathBuf| -> Vec<PathBuf> {
            let entries = world.list(folder).unwrap_or_default().into_iter();
            let fitting =
                entries.filter(|it| it.kind == EntryKind::Folder && pattern.is_match(&it.name));
            fitting.map(|entry| folder.join(entry.name)).collect()
        };
        matches = matches.iter().flat_map(inside).collect();
    }
    matches.retain(|folder| world.is_folder(folder));
    match &matches[..] {
        [only] => world.real_path(only),
        _ => None,
    }
}
