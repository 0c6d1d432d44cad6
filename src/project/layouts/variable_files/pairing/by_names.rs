//! The last resort: modules that nothing in a file's path points at, and that declare what it sets.

use super::paths::{likeness, may_pair};
use super::{Evidence, Fit, Matcher, Pairing, sample, with_highest_key};
use crate::base::source::Text;
use crate::base::world::paths::folder_of;
use crate::project::discovery::{FoundVariableFile, ModuleId, naming};
use std::collections::BTreeSet;

const MAX_NEIGHBOURS: usize = 32;

impl Matcher<'_> {
    /// Of several modules, those whose paths have most in common with the file's.
    pub(super) fn most_alike(
        &self,
        file: &FoundVariableFile,
        modules: impl Iterator<Item = ModuleId>,
    ) -> Vec<ModuleId> {
        let modules: Vec<ModuleId> = modules.collect();
        let key = |id: ModuleId| likeness(file, &self.modules[id]);
        let best = with_highest_key(modules.iter().map(|&id| (key(id), id)));
        // A module whose path names no environment is for all of them.
        let is_for_all =
            |id: &ModuleId| naming::environments(&self.modules[*id].path_words).is_empty();
        if best.iter().all(|id| !is_for_all(id)) {
            let for_all = modules.into_iter().filter(is_for_all);
            return best.into_iter().chain(for_all).collect();
        }
        best
    }

    /// The nearest root modules that between them declare what the file sets.
    pub(super) fn by_names(&self, file: &FoundVariableFile) -> Option<Pairing> {
        let mut candidates = self.candidates(file);
        candidates.retain(|&id| may_pair(file, &self.modules[id]));
        if candidates.is_empty() {
            return None;
        }
        for folder in folder_of(&file.path).ancestors() {
            let is_near = |&id: &ModuleId| self.modules[id].folder.starts_with(folder);
            let near = self.most_alike(file, candidates.iter().copied().filter(is_near));
            let mut roots = (self.modules.below(folder))
                .filter(|&id| !self.modules[id].is_fragment && !self.modules.is_called(id));
            let is_only_root = roots.nth(1).is_none();
            if let Some(pairing) = self.cover(file, &near, is_only_root) {
                return Some(pairing);
            }
            // A file inside one module is not for that module's neighbours.
            let own = self.modules.at(folder);
            if own.is_some_and(|id| !self.modules[id].is_fragment) {
                break;
            }
        }
        None
    }

    /// The root modules that declare some of the file's names, if that can be enough.
    fn candidates(&self, file: &FoundVariableFile) -> BTreeSet<ModuleId> {
        let names = sample(file);
        let declarers = names
            .iter()
            .filter_map(|name| self.by_variable.get(name.as_str()));
        let declared = declarers.clone().count();
        if declared * 2 < names.len() {
            return BTreeSet::new();
        }
        if file.is_named_as_shared() || (names.len() > 1 && declared * 4 >= names.len() * 3) {
            return declarers.flatten().copied().collect();
        }
        // It can only be for a close neighbour. Trying every module for every such file would not be linear.
        let folders = folder_of(&file.path).ancestors();
        let neighbours = folders.flat_map(|folder| self.modules.below(folder));
        let declares_some = |&id: &ModuleId| {
            let module = &self.modules[id];
            let is_root = !module.is_fragment && !self.modules.is_called(id);
            is_root && names.iter().any(|name| module.config.variables.has(name))
        };
        neighbours
            .take(MAX_NEIGHBOURS)
            .filter(declares_some)
            .collect()
    }

    fn cover(
        &self,
        file: &FoundVariableFile,
        near: &[ModuleId],
        is_only_root: bool,
    ) -> Option<Pairing> {
        let names = sample(file);
        let declared_by = |id: ModuleId| {
            let variables = &self.modules[id].config.variables;
            let declared = names.iter().filter(|name| variables.has(name));
            declared.collect::<BTreeSet<&Text>>()
        };
        let mut declarers: Vec<_> = near.iter().map(|&id| (id, declared_by(id))).collect();
        declarers.sort_by_key(|(_, declared)| std::cmp::Reverse(declared.len()));
        let most = declarers.first()?.1.len();
        let is_shared = file.is_named_as_shared();
        let mut covered = BTreeSet::new();
        let mut modules = Vec::new();
        for (id, declared) in declarers {
            if is_shared || declared.len() == most || !declared.is_subset(&covered) {
                modules.push(id);
                covered.extend(declared);
            }
        }
        let is_whole =
            covered.len() == names.len() || Fit::of(file, &self.modules[modules[0]]).is_whole();
        let is_half = covered.len() * 2 >= names.len();
        let evidence = if file.configures_a_backend() {
            Some(Evidence::Declared).filter(|_| most == names.len())
        } else if is_shared {
            Some(Evidence::NamedAsShared).filter(|_| is_half)
        } else if is_only_root && file.is_named_as_inputs() {
            Some(Evidence::Declared).filter(|_| is_half)
        } else if names.len() < 2 {
            None
        } else if is_whole {
            Some(Evidence::Declared)
        } else {
            Some(Evidence::MostlyDeclared).filter(|_| covered.len() * 4 >= names.len() * 3)
        };
        evidence.map(|evidence| Pairing { modules, evidence })
    }
}
