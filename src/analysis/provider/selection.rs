//! Decides which providers a tree of modules uses, and which of them may be asked.

use super::ProviderFailure;
use super::address::ProviderAddress;
use super::installed::{LockedProvider, read_lock_file};
use super::replaced::Replaced;
use super::requirements::Requirements;
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::source::{Sources, Span};
use crate::lang::syntax::ExprKind;
use crate::plan::config::{Item, Node, Resource, Target, Tree, satisfies};
use std::path::Path;

/// Where a run's providers are to be found.
pub struct Installation<'a> {
    pub sources: &'a Sources,
    pub root: &'a Path,
    pub data_folder: &'a Path,
    /// `None` if either engine may have run `init`.
    pub flavor: Option<Flavor>,
}

#[derive(Default)]
pub struct Selection {
    pub providers: Table<LockedProvider>,
    /// By the header of each resource whose provider is among them.
    by_resource: foldhash::HashMap<Span, Id<LockedProvider>>,
    /// For each provider, the header of its first resource.
    first_uses: Table<LockedProvider, Span>,
    pub skipped: Vec<SkippedProvider>,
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
        let mut flavors = Flavor::ALL
            .into_iter()
            .filter(|flavor| self.flavor.is_none_or(|own| own == *flavor));
        flavors.find_map(|flavor| {
            lock_file
                .iter()
                .find(|locked| address.means(&locked.address, flavor))
        })
    }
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
        let is_stale = |locked: &LockedProvider| {
            let mut constraints = modules
                .iter()
                .flat_map(|(_, requirements)| requirements.constraints());
            constraints.any(|(address, constraint)| {
                let entry = installation.entry(lock_file, address);
                entry.is_some_and(|entry| entry.address == locked.address)
                    && satisfies(&locked.version, constraint) != Some(true)
            })
        };
        let choose = |address: &ProviderAddress| match installation.entry(lock_file, address) {
            _ if cfg!(not(unix)) => Err(ProviderFailure::Unsupported),
            None => Err(ProviderFailure::NotInstalled),
            Some(locked) if !locked.is_installed(world) => Err(ProviderFailure::NotInstalled),
            Some(locked) if is_stale(locked) => Err(ProviderFailure::Stale),
            Some(_) if replaced.includes(address) => Err(ProviderFailure::Replaced),
            Some(locked) => Ok(locked),
        };

        let mut selection = Selection::default();
        let mut chosen = foldhash::HashMap::default();
        for (module, requirements) in &modules {
            for resource in module.resources.iter() {
                let Some(address) = requirements.provider_of(resource) else {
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
        selection
    }

    fn add(
        &mut self,
        address: &ProviderAddress,
        choice: Result<&LockedProvider, ProviderFailure>,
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
                    self.providers.push(locked.clone())
                }))
            }
            Err(_) if address.is_built_in() => None,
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

/// Whether a plan may defer reading a data source, or opening an ephemeral resource, though all its arguments are
/// known. It does if something that the block depends on has a change to apply, which only the state can tell.
pub fn may_wait(tree: &Tree, node: Id<Node>, resource: &Resource) -> bool {
    let caller = |node: &Id<Node>| Some(tree.nodes[*node].caller?.0);
    let mut calls = std::iter::successors(Some(node), caller).filter_map(|node| tree.call_of(node));
    if resource.depends_on.is_some()
        || !resource.conditions.is_empty()
        || calls.any(|call| call.depends_on.is_some())
    {
        return true;
    }
    // A reference counts even in an arm that is not taken.
    let module = &tree.nodes[node].module;
    let Some(id) = module.resources.id(&resource.address) else {
        return true;
    };
    let mut names_a_resource = false;
    module.for_each_slot_of(Item::Resource(id), &mut |slot| {
        slot.expr.walk(&mut |part| {
            names_a_resource |= match &part.kind {
                ExprKind::Reference(root, steps) => {
                    matches!(module.resolve(root, steps).0, Target::Resource(_))
                }
                kind => matches!(kind, ExprKind::Unreadable | ExprKind::Past(_)),
            };
        });
    });
    names_a_resource
}
