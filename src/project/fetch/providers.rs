//! Downloads providers with the engine's `init`, which checks them against the lock file's hashes.
//!
//! Each gets a root module of its own, since one failure stops a whole `init`. None is started here.

use super::causes;
use super::downloader::{Downloader, Ending, Outcome, Status, each_in_turn};
use super::ranges::NewestVersions;
use crate::analysis::provider::{RemoteProvider, package_hash, platform};
use crate::base::world::machine::{Download, TemporaryFolder};
use crate::base::world::{World, paths};
use crate::lang::value::print::quoted;
use crate::plan::config::exact_version;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// Fetches the versions of one provider, one after the other, so that none is downloaded twice.
pub fn fetch_group(downloader: &Downloader<'_>, providers: &[&RemoteProvider]) -> Vec<Outcome> {
    let _lock = downloader.lock(&providers[0].version_key(""));
    let mut providers = providers.to_vec();
    providers.sort_by_key(|it| {
        (
            it.hashes.is_none(),
            NewestVersions::widest_first(&it.constraint),
        )
    });
    let mut newest = NewestVersions::default();
    let results = each_in_turn(&providers, |it| fetch_one(downloader, it, &mut newest));
    let outcome = |(provider, result): (&RemoteProvider, _)| Outcome {
        key: provider.key(),
        name: format!("provider {provider}"),
        result,
    };
    providers.into_iter().zip(results).map(outcome).collect()
}

fn fetch_one(
    downloader: &Downloader<'_>,
    provider: &RemoteProvider,
    newest: &mut NewestVersions,
) -> Result<Status, String> {
    if downloader.has_pinned(&provider.key()) {
        return Ok(Status::Cached);
    }
    let is_pinned = exact_version(&provider.constraint).is_some();
    let known = if is_pinned {
        cached_version(downloader, provider, &provider.constraint)
    } else {
        newest.answer_for(&provider.constraint)
    };
    let (download, status) = match known {
        Some(download) => (download, Status::Cached),
        None => install(downloader, provider)?,
    };
    newest.add(&provider.constraint, &download);
    downloader.record(&provider.key(), &download, is_pinned)?;
    Ok(status)
}

fn cached_version(
    downloader: &Downloader<'_>,
    provider: &RemoteProvider,
    version: &str,
) -> Option<Download> {
    let download = downloader.cache.find(&provider.version_key(version));
    download.filter(|download| provider.accepts(download))
}

fn install(
    downloader: &Downloader<'_>,
    provider: &RemoteProvider,
) -> Result<(Download, Status), String> {
    let (root, mut init) = init_command(downloader, provider)?;
    let staging_folder = || {
        downloader
            .cache
            .staging_folder()
            .map_err(causes::unwritable)
    };
    let (data_folder, plugin_cache) = (staging_folder()?, staging_folder()?);
    init.env("TF_DATA_DIR", data_folder.path());
    // The engine names the version that it chose before it downloads anything, and is stopped there if that version is
    // in the cache. It must not be stopped while it writes to the user's plugin cache, so it gets an empty one.
    let may_be_stopped = exact_version(&provider.constraint).is_none();
    let packages = if may_be_stopped {
        init.env("TF_PLUGIN_CACHE_DIR", plugin_cache.path());
        plugin_cache.path().to_owned()
    } else {
        data_folder.path().join("providers")
    };
    let ending = downloader.run(init, |line| {
        let version = chosen_version(line).filter(|_| may_be_stopped);
        let cached = version.and_then(|it| cached_version(downloader, provider, it));
        cached.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    })?;
    drop(root);
    match ending {
        Ending::Stopped(download) => Ok((download, Status::Cached)),
        Ending::Failed(errors) => Err(causes::likely_cause(&errors)),
        Ending::Succeeded => store(downloader, provider, &packages),
    }
}

/// A root module that only requires the provider, and the `init` for it.
///
/// A locked provider is required by its full address. With a short one, the engine would ignore hashes that were
/// recorded for the other engine's registry. The lock file stays writable, since OpenTofu adds an entry of its own
/// beside one for Terraform's registry, and fails if it cannot.
fn init_command(
    downloader: &Downloader<'_>,
    provider: &RemoteProvider,
) -> Result<(TemporaryFolder, Command), String> {
    let (source, version) = (
        quoted(&provider.address.in_full()),
        quoted(&provider.constraint),
    );
    let requirement = match provider.constraint.as_str() {
        "" => format!("source = {source}"),
        _ => format!("source = {source}, version = {version}"),
    };
    let root = downloader.root_module(&format!(
        "terraform {{\n  required_providers {{\n    p = {{ {requirement} }}\n  }}\n}}\n"
    ))?;
    if let Some(hashes) = &provider.hashes {
        let hashes: Vec<String> = hashes.iter().map(|hash| quoted(hash)).collect();
        let hashes = hashes.join(", ");
        let entry = format!(
            "provider {source} {{\n  version = {version}\n  constraints = {version}\n  hashes = [{hashes}]\n}}\n"
        );
        (root.write(".terraform.lock.hcl", &entry)).map_err(causes::unwritable)?;
    }
    let command = downloader.engine(&root, &["init", "-backend=false", "-input=false"]);
    Ok((root, command))
}

/// The version in `- Installing hashicorp/aws v6.46.0...`.
fn chosen_version(line: &str) -> Option<&str> {
    let what = line.strip_prefix("- Installing ")?;
    let version = what.split(' ').nth(1)?.strip_prefix('v')?;
    Some(version.trim_end_matches('.'))
}

/// Moves the installed package into the cache. It may be a link into a local mirror or the plugin cache.
fn store(
    downloader: &Downloader<'_>,
    provider: &RemoteProvider,
    packages: &Path,
) -> Result<(Download, Status), String> {
    let world = downloader.world;
    let not_installed = "the engine installed nothing; `dev_overrides` may replace it";
    let version_folder = version_folder(world, packages).ok_or(not_installed)?;
    let version = paths::name_of(&version_folder).to_owned();
    let staged = version_folder.join(platform());
    let hash_of =
        |folder: &Path| package_hash(world, folder, Instant::now() + downloader.time_limit);
    let hash = hash_of(&staged).map_err(|error| format!("its package cannot be read: {error}"))?;

    let name = format!(
        "provider {} {version}",
        provider.address.without_default_host()
    );
    let is_intact = |existing: &Path| hash_of(existing).is_ok_and(|other| other == hash);
    let folder = (downloader.cache).add_by_renaming(&staged, &name, &hash, is_intact);
    let download = Download {
        folder: folder.map_err(causes::unwritable)?,
        version: Some(version.clone()),
        hash: Some(hash),
        ..Download::default()
    };
    downloader.record(&provider.version_key(&version), &download, true)?;
    Ok((download, Status::Downloaded(name)))
}

/// `HOST/NAMESPACE/NAME/VERSION`, where each folder has one entry.
fn version_folder(world: &dyn World, packages: &Path) -> Option<PathBuf> {
    (0..4).try_fold(packages.to_owned(), |folder, _| {
        Some(folder.join(&world.list(&folder).ok()?.first()?.name))
    })
}
