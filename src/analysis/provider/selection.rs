//! Decides which providers a tree of modules uses, and which of them may be asked.

use super::ProviderFailure;
use super::address::ProviderAddress;
use super::installed::{LockedProvider, read_lock_file};
use super::remote::RemoteProvider;
use super::replaced::Replaced;
use super::requirements::Requirements;
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::source::{Sources, Span};
use crate::plan::config::{NotFetched, Resource, Tree, satisfies};
use std::path::Path;

/// Where a run's providers are to be found.
pub struct Installation<'a> {
    pub sources: &'a Sources,
    pub root: &'a Path,
    pub data_folder: &'a Path,
    /// `None` if either engine may have run `init`.
    pub flavor: Option<Flavor>,
    /// Whether a provider that `init` has not installed may come from the cache of `tfguard fetch`.
    pub uses_cache: bool,
}

#[derive(Default)]
pub struct Selection {
    pub providers: Table<LockedProvider>,
    /// By the header of each resource whose provider is among them.
    by_resource: foldhash::HashMap<Span, Id<LockedProvider>>,
    /// For each provider, the header of its first resource.
    first_uses: Table<LockedProvider, Span>,
    pub skipped: Vec<SkippedProvider>,
    /// What `tfguard fetch --providers` downloads for this tree.
    pub remote: Vec<RemoteProvider>,
}

/// A provider that was not asked, or not about everything.
#[derive(Clone)]
pub struct SkippedProvider {
    pub address: ProviderAddress,
    pub failure: ProviderFailure,
    /// The header of the first resource that uses it.
    pub used_at: Span,
}

impl Installation<'_> {
    pub fn lock_file(&self) -> Vec<LockedProvider> {
        read_lock_file(self.sources, self.root, self.data_folder)
    }

    /// The entry that an address means. A short address means the engine's own registry.
    fn entry<'l>(
        &self,
        lock_file: &'l [LockedProvider],
        address: &ProviderAddress,
    ) -> Option<&'l LockedProvider> {
        match self.flavor {
            Some(flavor) => entry_for(lock_file, address, [flavor]),
            None => entry_for(lock_file, address, Flavor::ALL),
        }
    }
}

fn entry_for<'l>(
    lock_file: &'l [LockedProvider],
    address: &ProviderAddress,
    flavors: impl IntoIterator<Item = Flavor>,
) -> Option<&'l LockedProvider> {
    let for_flavor = |flavor| {
        lock_file
            .iter()
            .find(|it| address.means(&it.address, flavor))
    };
    flavors.into_iter().find_map(for_flavor)
}

impl Selection {
    pub fn new(
        tree: &Tree,
        installation: &Installation,
        lock_file: &[LockedProvider],
    ) -> Selection {
        let world = &**installation.sources.world();
        let modules: Vec<_> = tree
            .modules()
            .map(|module| (module, Requirements::of(module)))
            .collect();
        let replaced = std::cell::LazyCell::new(|| Replaced::find(world));
        let constraints_on = |address: &ProviderAddress| {
            let wanted = address.without_default_host();
            let all = modules.iter().flat_map(|(_, it)| it.constraints());
            let own = all.filter(move |(other, _)| other.without_default_host() == wanted);
            own.map(|(_, constraint)| constraint.as_str())
        };
        let mut remote = Vec::new();
        let mut choose = |address: &ProviderAddress| {
            let entry = installation.entry(lock_file, address);
            let installed = entry.filter(|locked| locked.is_installed(world));
            // `fetch` keeps to a lock file even if the other engine wrote it.
            let entry = entry.or_else(|| entry_for(lock_file, address, Flavor::ALL));
            if cfg!(not(unix)) {
                return Err(ProviderFailure::Unsupported);
            }
            if installed.is_none() && !installation.uses_cache {
                return Err(ProviderFailure::NotInstalled);
            }
            if let Some(locked) = entry
                && constraints_on(address).any(|it| satisfies(&locked.version, it) != Some(true))
            {
                return Err(ProviderFailure::Stale);
            }
            if replaced.includes(address) {
                return Err(ProviderFailure::Replaced);
            }
            let wanted = match entry {
                Some(locked) => RemoteProvider::of_lock_entry(locked),
                None => RemoteProvider::of_constraints(address, constraints_on(address)),
            };
            remote.push(wanted.clone());
            match installed {
                Some(installed) => Ok(installed.clone()),
                None => wanted.find(world).map_err(|missing| match missing {
                    NotFetched::Missing => ProviderFailure::NotInstalled,
                    NotFetched::Failed(_) => ProviderFailure::NotFetched,
                }),
            }
        };

        let mut selection = Selection::default();
        let mut chosen = foldhash::HashMap::default();
        for (module, requirements) in &modules {
            for resource in module.resources.iter() {
                let address = requirements.provider_of(resource);
                let Some(address) = address.filter(|it| !it.is_built_in()) else {
                    continue;
                };
                let id = *chosen.entry(address).or_insert_with_key(|address| {
                    selection.add(address, choose(address), resource.header)
                });
                selection
                    .by_resource
                    .extend(id.map(|id| (resource.header, id)));
            }
        }
        Selection {
            remote,
            ..selection
        }
    }

    fn add(
        &mut self,
        address: &ProviderAddress,
        choice: Result<LockedProvider, ProviderFailure>,
        used_at: Span,
    ) -> Option<Id<LockedProvider>> {
        match choice {
            Ok(locked) => {
                let known = self
                    .providers
                    .with_ids()
                    .find(|(_, known)| known.address == locked.address);
                let known = known.map(|(id, _)| id);
                Some(known.unwrap_or_else(|| {
                    self.first_uses.push(used_at);
                    self.providers.push(locked)
                }))
            }
            Err(failure) => {
                self.skipped.push(SkippedProvider {
                    address: address.clone(),
                    failure,
                    used_at,
                });
                None
            }
        }
    }

    pub fn skipped_provider(
        &self,
        provider: Id<LockedProvider>,
        failure: ProviderFailure,
    ) -> SkippedProvider {
        SkippedProvider {
            address: self.providers[provider].address.clone(),
            failure,
            used_at: self.first_uses[provider],
        }
    }

    pub fn provider_of(&self, resource: &Resource) -> Option<Id<LockedProvider>> {
        self.by_resource.get(&resource.header).copied()
    }
}
