//! A provider as `tfguard fetch --providers` downloads it, and as it is found in the cache afterwards.

use super::address::ProviderAddress;
use super::installed::LockedProvider;
use crate::base::world::World;
use crate::base::world::machine::Download;
use crate::plan::config::{NotFetched, exact_version, find_download, satisfies};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RemoteProvider {
    pub address: ProviderAddress,
    /// The lock file's version, or else the constraints of all modules joined by commas. Empty for the newest.
    pub constraint: String,
    /// The lock file's hashes, sorted. `None` if the lock file does not have the provider.
    pub hashes: Option<Vec<String>>,
}

impl RemoteProvider {
    pub(super) fn of_lock_entry(locked: &LockedProvider) -> RemoteProvider {
        let mut hashes: Vec<String> = locked.hashes.iter().map(|it| it.to_string()).collect();
        hashes.sort();
        RemoteProvider {
            address: locked.address.clone(),
            constraint: locked.version.to_string(),
            hashes: Some(hashes),
        }
    }

    pub(super) fn of_constraints<'a>(
        address: &ProviderAddress,
        constraints: impl Iterator<Item = &'a str>,
    ) -> RemoteProvider {
        let parts = constraints.flat_map(|all| all.split(',')).map(str::trim);
        let mut parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
        parts.sort_unstable();
        parts.dedup();
        // Many modules each set a minimum, and only the highest matters.
        let all = parts.clone();
        parts.retain(|part| !all.iter().any(|other| is_higher_minimum(other, part)));
        // With one version pinned, the other constraints can only make `init` fail.
        let pinned = parts.iter().find_map(|part| exact_version(part));
        RemoteProvider {
            address: address.clone(),
            constraint: pinned.unwrap_or_else(|| parts.join(", ")),
            hashes: None,
        }
    }

    /// Names it in the cache.
    pub fn key(&self) -> String {
        let hashes = self.hashes.iter().flatten();
        hashes.fold(self.version_key(&self.constraint), |key, hash| {
            key + " " + hash
        })
    }

    /// The key of one version, whatever asked for it.
    pub fn version_key(&self, version: &str) -> String {
        format!("provider {} {version}", self.address.without_default_host())
    }

    /// Whether a package of the right version will do. The two public registries have different builds of one version,
    /// so a lock file accepts only a package whose hash it lists.
    pub fn accepts(&self, download: &Download) -> bool {
        let is_listed =
            |hashes: &Vec<String>| hashes.iter().any(|it| download.hash.as_ref() == Some(it));
        self.hashes.as_ref().is_none_or(is_listed)
    }

    pub(super) fn find(&self, world: &dyn World) -> Result<LockedProvider, NotFetched> {
        let (download, is_current) = find_download(world, &self.key()).or_else(|missing| {
            let any = find_download(world, &self.version_key(&self.constraint)).ok();
            any.filter(|(download, _)| self.accepts(download))
                .ok_or(missing)
        })?;
        Ok(LockedProvider {
            address: self.address.clone(),
            version: download.version.unwrap_or_default().into(),
            hashes: download.hash.into_iter().map(Into::into).collect(),
            folder: download.folder,
            is_current,
        })
    }
}

/// Whether both are of the form `>= VERSION`, and the first allows less.
fn is_higher_minimum(one: &str, other: &str) -> bool {
    let other_minimum = other.strip_prefix(">=").and_then(exact_version);
    one.starts_with(">=") && other_minimum.is_some_and(|it| satisfies(&it, one) == Some(false))
}

impl fmt::Display for RemoteProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!(
            "{} {}",
            self.address.without_default_host(),
            self.constraint
        );
        f.write_str(name.replace(char::is_control, " ").trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constraints_of_many_modules_become_one() {
        let address = ProviderAddress::parse("aws").unwrap();
        let joined =
            |all: &[&str]| RemoteProvider::of_constraints(&address, all.iter().copied()).constraint;
        assert_eq!(
            joined(&[">= 5.9, < 6", ">= 5.34", ">=4", "< 6"]),
            "< 6, >= 5.34"
        );
        assert_eq!(joined(&[">= 5.0", "= 5.2"]), "5.2.0");
    }
}
