//! Finds the providers that `init` installed, through the lock file.

use super::ProviderFailure;
use super::address::ProviderAddress;
use super::cache::ProviderCache;
use crate::base::source::{FileKind, Sources, Text};
use crate::base::world::World;
use crate::base::world::machine::{HashProgress, Package};
use crate::lang::syntax::{Block, Expr, ExprKind, parse_body};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// A provider at one version, with the hashes that its package may have: an entry of a lock file, or of the cache.
#[derive(Clone, Debug)]
pub struct LockedProvider {
    pub address: ProviderAddress,
    pub version: Text,
    pub(super) hashes: Vec<Text>,
    /// Where `init` puts the package, or a link to it in a plugin cache or a mirror.
    pub(super) folder: PathBuf,
    /// False if an earlier `fetch` chose the version from a range, so that `init` may now choose another.
    pub is_current: bool,
}

/// A package whose hash is in the lock file. Only such a package can be started.
pub struct VerifiedPackage {
    package: Package,
    program: PathBuf,
    pub hash: String,
}

/// The entries of a root module's lock file. A lock file that does not parse has none.
pub fn read_lock_file(sources: &Sources, root: &Path, data_folder: &Path) -> Vec<LockedProvider> {
    let Ok(file) = sources.open(FileKind::Configuration, &root.join(".terraform.lock.hcl")) else {
        return Vec::new();
    };
    let parsed = parse_body(&file);
    if parsed.error.is_some() {
        return Vec::new();
    }
    let packages = sources
        .world()
        .working_folder()
        .join(data_folder)
        .join("providers");
    let entries = parsed.body.blocks.iter();
    entries
        .filter(|block| block.kind.text == "provider")
        .filter_map(|block| LockedProvider::read(block, &packages))
        .collect()
}

impl LockedProvider {
    fn read(block: &Block, packages: &Path) -> Option<LockedProvider> {
        let address = ProviderAddress::parse(&block.labels.first()?.text)?;
        let version = block.body.get("version")?.as_text()?.clone();
        if !version.starts_with(|c: char| c.is_ascii_digit()) || version.contains(['/', '\\']) {
            return None;
        }
        let hashes = match block.body.get("hashes").map(|hashes| &hashes.kind) {
            Some(ExprKind::Tuple(items)) => {
                items.iter().filter_map(Expr::as_text).cloned().collect()
            }
            _ => Vec::new(),
        };
        let folder = packages
            .join(address.host.as_ref()?)
            .join(&address.namespace)
            .join(&address.name)
            .join(version.as_str())
            .join(platform());
        Some(LockedProvider {
            address,
            version,
            hashes,
            folder,
            is_current: true,
        })
    }

    pub fn is_installed(&self, world: &dyn World) -> bool {
        world.is_folder(&self.folder)
    }

    /// The `h1:` hashes: one for the unpacked package of each platform that has been locked.
    pub fn package_hashes(&self) -> impl Iterator<Item = &str> {
        let hashes = self.hashes.iter().map(Text::as_str);
        hashes.filter(|hash| hash.starts_with("h1:"))
    }

    /// Checks the package on disk against the lock file's hashes.
    pub fn verify(
        &self,
        cache: &ProviderCache,
        deadline: Instant,
    ) -> Result<VerifiedPackage, ProviderFailure> {
        let package = Package::look_at(&self.folder).map_err(|_| ProviderFailure::NotInstalled)?;
        let program = self
            .program_in(&package)
            .ok_or(ProviderFailure::NotInstalled)?;
        if self.package_hashes().next().is_none() {
            return Err(ProviderFailure::NotVerified);
        }
        let hash = hash_of(&package, cache, deadline).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => ProviderFailure::OutOfTime,
            _ => ProviderFailure::NotInstalled,
        })?;
        if !self.hashes.iter().any(|locked| *locked == *hash) {
            return Err(ProviderFailure::NotVerified);
        }
        Ok(VerifiedPackage {
            package,
            program,
            hash,
        })
    }

    /// The engines start the first file that has the provider's name, alone or before `_` or `.`.
    fn program_in(&self, package: &Package) -> Option<PathBuf> {
        let wanted = format!("terraform-provider-{}", self.address.name);
        let is_program = |name: &&str| match name.strip_prefix(&wanted) {
            Some(rest) => (rest.is_empty() || rest.starts_with(['_', '.'])) && !rest.contains('/'),
            None => false,
        };
        let name = package.file_names().find(is_program)?;
        Some(package.folder().join(name))
    }
}

/// The `h1:` hash of the package in a folder. It is remembered, so that no later run has to compute it.
pub fn package_hash(world: &dyn World, folder: &Path, deadline: Instant) -> io::Result<String> {
    hash_of(
        &Package::look_at(folder)?,
        &ProviderCache::of_user(world),
        deadline,
    )
}

/// Hashes a package at most once. Runs that start together wait for the first, and a run that is out of time saves
/// its progress for the next.
fn hash_of(package: &Package, cache: &ProviderCache, deadline: Instant) -> io::Result<String> {
    let Some(stamp) = package.stamp() else {
        return package.hash(&mut HashProgress::default(), deadline);
    };
    if let Some(hash) = cache.hash_of(&stamp) {
        return Ok(hash);
    }
    let _lock = cache.lock(&stamp, deadline)?;
    if let Some(hash) = cache.hash_of(&stamp) {
        return Ok(hash);
    }
    let mut progress = cache.hash_progress(&stamp).unwrap_or_default();
    let hashed = package.hash(&mut progress, deadline);
    if package.is_unchanged() {
        match &hashed {
            Ok(hash) => cache.remember_hash(&stamp, hash),
            Err(_) => cache.remember_hash_progress(&stamp, &progress),
        }
    }
    hashed
}

impl std::fmt::Display for LockedProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.address, self.version)
    }
}

impl VerifiedPackage {
    /// The program to start, if the package is still the one that was hashed.
    pub fn program(&self) -> Result<&Path, ProviderFailure> {
        if self.package.is_unchanged() {
            Ok(&self.program)
        } else {
            Err(ProviderFailure::NotVerified)
        }
    }
}

/// This machine, as Go names it.
pub fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{system}_{processor}")
}
