//! Downloads modules with the engine's `get`.

use super::downloader::{Downloader, Ending, Outcome, Status, each_in_turn};
use super::ranges::NewestVersions;
use super::{causes, git};
use crate::base::world::machine::{Download, TemporaryFolder};
use crate::base::world::paths;
use crate::lang::value::print::quoted;
use crate::plan::config::ModulePackage;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// Where the engine puts the package of the call `m`.
const PACKAGE_FOLDER: &str = ".terraform/modules/m";

/// A package that the engine has downloaded. It is removed when this is dropped.
pub struct TemporaryPackage {
    root: TemporaryFolder,
    subfolder: String,
    version: Option<String>,
}

/// How a `get` that did not time out ended.
pub enum GetResult {
    Downloaded(TemporaryPackage),
    /// The registry chose a version that is in the cache.
    Cached(Download),
    /// With the engine's errors, which may hold credentials.
    Failed(String),
}

impl TemporaryPackage {
    pub fn folder(&self) -> PathBuf {
        self.root.path().join(PACKAGE_FOLDER)
    }

    /// Copies the files as they are now into the cache.
    pub fn store(
        &self,
        downloader: &Downloader<'_>,
        package: &ModulePackage,
    ) -> Result<(Download, Status), String> {
        // A registry may answer with a folder of this machine, which must not end up in a cache that CI saves.
        if downloader.world.is_link(&self.folder()) {
            return Err("it leads to a folder on this machine, which is not copied".to_owned());
        }
        let name = package.name(self.version.as_deref());
        let folder = downloader.cache.add_copy(&self.folder(), &name);
        let download = Download {
            folder: folder.map_err(causes::unwritable)?,
            subfolder: self.subfolder.clone(),
            version: self.version.clone(),
            ..Download::default()
        };
        Ok((download, Status::Downloaded(name)))
    }
}

/// Fetches packages that have one address: versions of a registry's module, or refs of a repository.
pub fn fetch_group(downloader: &Downloader<'_>, packages: &[&ModulePackage]) -> Vec<Outcome> {
    let _lock = downloader.lock(&at_version(packages[0], "").key());
    let (cached, mut wanted): (Vec<&ModulePackage>, Vec<_>) =
        (packages.iter()).partition(|package| downloader.has_pinned(&package.key()));
    let results = match packages[0] {
        ModulePackage::Git { url, .. } => git::fetch_refs(downloader, url, &wanted),
        _ => {
            wanted.sort_by_key(|package| NewestVersions::widest_first(constraint_of(package)));
            let mut newest = NewestVersions::default();
            each_in_turn(&wanted, |it| fetch_one(downloader, it, &mut newest))
        }
    };
    let cached = cached.into_iter().map(|it| (it, Ok(Status::Cached)));
    let outcome = |(package, result): (&ModulePackage, _)| Outcome {
        key: package.key(),
        name: package.name(None),
        result,
    };
    let all = wanted.into_iter().zip(results).chain(cached);
    all.map(outcome).collect()
}

fn fetch_one(
    downloader: &Downloader<'_>,
    package: &ModulePackage,
    newest: &mut NewestVersions,
) -> Result<Status, String> {
    let constraint = constraint_of(package);
    let find_version = |version: &str| downloader.cache.find(&at_version(package, version).key());
    let (download, status) = match newest.answer_for(constraint) {
        Some(download) => (download, Status::Cached),
        None => match get(downloader, package.address(), constraint, find_version)? {
            GetResult::Downloaded(files) => files.store(downloader, package)?,
            GetResult::Cached(download) => (download, Status::Cached),
            GetResult::Failed(errors) => return Err(causes::likely_cause(&errors)),
        },
    };
    if let Some(version) = &download.version {
        downloader.record(&at_version(package, version).key(), &download, true)?;
        newest.add(constraint, &download);
    }
    downloader.record(&package.key(), &download, package.looks_pinned())?;
    Ok(status)
}

/// Has the engine download one source.
///
/// Its exit status and its manifest say nothing here: it fails if the module has a required variable, though it has
/// the files. What counts is the line `- m in FOLDER`. The engine is stopped there, before it downloads the modules
/// that this one calls, since those may be in the cache.
pub fn get(
    downloader: &Downloader<'_>,
    source: &str,
    constraint: &str,
    find_version: impl Fn(&str) -> Option<Download>,
) -> Result<GetResult, String> {
    let mut arguments = format!("source = {}\n", quoted(source));
    if !constraint.is_empty() {
        arguments += &format!("version = {}\n", quoted(constraint));
    }
    let root = downloader.root_module(&format!("module \"m\" {{\n{arguments}}}\n"))?;
    let (mut version, mut cached) = (None, None);
    let ending = downloader.run(downloader.engine(&root, &["get"]), |line| {
        if let Some(chosen) = chosen_version(line) {
            version = Some(chosen.to_owned());
            cached = find_version(chosen);
        }
        match line.strip_prefix("- m in ") {
            _ if cached.is_some() => ControlFlow::Break(PathBuf::new()),
            Some(folder) => ControlFlow::Break(paths::clean(Path::new(folder))),
            None => ControlFlow::Continue(()),
        }
    })?;
    Ok(match (cached, ending) {
        (Some(download), _) => GetResult::Cached(download),
        (None, Ending::Stopped(folder)) => {
            let subfolder = folder.strip_prefix(PACKAGE_FOLDER);
            let subfolder = subfolder.or(Err("the engine put it outside its package"))?;
            GetResult::Downloaded(TemporaryPackage {
                root,
                subfolder: paths::display(subfolder),
                version,
            })
        }
        (None, Ending::Failed(errors)) => GetResult::Failed(errors),
        (None, Ending::Succeeded) => GetResult::Failed(String::new()),
    })
}

/// The version in `Downloading registry.opentofu.org/acme/vpc/aws 1.2.0 for m...`.
fn chosen_version(line: &str) -> Option<&str> {
    let what = line
        .strip_prefix("Downloading ")?
        .strip_suffix(" for m...")?;
    let (address, version) = what.split_once(' ')?;
    (!address.contains("://")).then_some(version)
}

fn constraint_of(package: &ModulePackage) -> &str {
    match package {
        ModulePackage::Registry { constraint, .. } => constraint,
        _ => "",
    }
}

/// The same module at another version, or the same repository at another ref.
fn at_version(package: &ModulePackage, version: &str) -> ModulePackage {
    let mut other = package.clone();
    if let ModulePackage::Registry {
        constraint: own, ..
    }
    | ModulePackage::Git { reference: own, .. } = &mut other
    {
        version.clone_into(own);
    }
    other
}
