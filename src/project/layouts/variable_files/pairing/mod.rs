//! The modules that a variable file is for, by its path and by the names that it sets.
//!
//! The rules are tried in the order of [`Evidence`]. A file that none of them fits is left unchecked.

mod by_names;
mod paths;

use crate::base::source::Text;
use crate::base::words;
use crate::base::world::paths::folder_of;
use crate::plan::inputs::is_automatic;
use crate::project::discovery::{FoundModule, FoundVariableFile, ModuleId, Modules, naming};
use paths::{is_named_by_environment, likeness, may_pair, phrases, shared_names};
use std::collections::BTreeMap;

/// Only this many of a file's names are compared with a module's.
const MAX_NAMES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The engine loads it automatically.
    Automatic,
    Inside,
    NamedAfter,
    /// It lies by declarations that the module links to.
    Linked,
    NamedAsShared,
    /// Only the names that it sets point at the module.
    Declared,
    /// The same, but the module does not declare some of them. Such a pair is a guess.
    MostlyDeclared,
}

impl Evidence {
    pub fn reason(self) -> &'static str {
        match self {
            Evidence::Automatic => "loaded automatically",
            Evidence::Inside => "inside the module",
            Evidence::NamedAfter => "named after the module",
            Evidence::Linked => "beside declarations that the module links to",
            Evidence::NamedAsShared => "named as shared",
            Evidence::MostlyDeclared => "a guess: sets mostly names that the module declares",
            Evidence::Declared => "sets names that the module declares",
        }
    }
}

pub struct Pairing {
    pub modules: Vec<ModuleId>,
    pub evidence: Evidence,
}

/// How many of a file's names a module declares.
#[derive(Clone, Copy)]
struct Fit {
    names: usize,
    declared: usize,
    /// Those that are declared, or are a typo of a declared name.
    meant: usize,
}

impl Fit {
    fn of(file: &FoundVariableFile, module: &FoundModule) -> Fit {
        let variables = &module.config.variables;
        let names = sample(file);
        let undeclared = names.iter().filter(|name| !variables.has(name));
        let undeclared: Vec<&Text> = undeclared.collect();
        let is_typo = |name: &&&Text| words::nearest(name, variables.names()).is_some();
        let declared = names.len() - undeclared.len();
        Fit {
            names: names.len(),
            declared,
            meant: declared + undeclared.iter().filter(is_typo).count(),
        }
    }

    fn is_whole(self) -> bool {
        self.meant == self.names
    }

    fn is_enough(self) -> bool {
        self.is_whole() || self.declared * 2 >= self.names
    }
}

fn sample(file: &FoundVariableFile) -> &[Text] {
    &file.names[..file.names.len().min(MAX_NAMES)]
}

pub struct Matcher<'a> {
    modules: &'a Modules,
    /// By the words of its name, with that name's position on its path.
    by_name: foldhash::HashMap<&'a [String], Vec<(ModuleId, usize)>>,
    /// The root modules that declare each variable.
    by_variable: foldhash::HashMap<&'a str, Vec<ModuleId>>,
}

impl<'a> Matcher<'a> {
    pub fn new(modules: &'a Modules) -> Self {
        let mut matcher = Matcher {
            modules,
            by_name: Default::default(),
            by_variable: Default::default(),
        };
        for id in modules.ids().filter(|&id| !modules[id].is_fragment) {
            let module = &modules[id];
            // The module in `services/shop/terraform` is called `shop`.
            let is_specific =
                |name: &Vec<String>| !name.iter().all(|word| naming::is_generic(word));
            if let Some(position) = module.path_words.iter().rposition(is_specific) {
                let named = matcher.by_name.entry(&module.path_words[position]);
                named.or_default().push((id, position));
            }
            if !modules.is_called(id) {
                for name in module.config.variables.names() {
                    matcher.by_variable.entry(name).or_default().push(id);
                }
            }
        }
        matcher
    }

    pub fn pair(&self, file: &FoundVariableFile) -> Option<Pairing> {
        let pairing = |modules: Vec<ModuleId>, evidence| Some(Pairing { modules, evidence });
        let beside = self.modules.at(folder_of(&file.path));
        if let Some(module) = beside.filter(|&id| !self.modules[id].is_fragment)
            && is_automatic(file.name())
        {
            return pairing(vec![module], Evidence::Automatic);
        }
        let inside = self.inside(file);
        if let Some((module, fit)) = inside
            && (fit.is_whole() || Some(module) == beside)
        {
            return pairing(vec![module], Evidence::Inside);
        }
        if file.is_example() {
            return inside.and_then(|(module, _)| pairing(vec![module], Evidence::Inside));
        }
        let (named, names_a_root) = self.named_after(file);
        let fits_better = |(_, fit): &(ModuleId, Fit)| {
            inside.is_none_or(|(_, inside_fit)| fit.declared > inside_fit.declared)
        };
        if named.iter().any(fits_better) {
            let named = named.into_iter().map(|(module, _)| module);
            return pairing(named.collect(), Evidence::NamedAfter);
        }
        if let Some((module, _)) = inside {
            return pairing(vec![module], Evidence::Inside);
        }
        if names_a_root || file.names.is_empty() {
            return None;
        }
        self.linked(file).or_else(|| self.by_names(file))
    }

    fn fits(&self, file: &FoundVariableFile, fit: Fit) -> bool {
        // A backend's options, such as `region` and `bucket`, are common names for variables too.
        fit.is_enough() && (fit.declared == fit.names || !file.configures_a_backend())
    }

    /// The nearest module at or above the file that fits it. In the file's own folder, one name is enough.
    fn inside(&self, file: &FoundVariableFile) -> Option<(ModuleId, Fit)> {
        let folder = folder_of(&file.path);
        self.modules.around(folder).find_map(|id| {
            let module = &self.modules[id];
            if module.is_fragment {
                return None;
            }
            let fit = Fit::of(file, module);
            let is_beside = module.folder == folder && !file.configures_a_backend();
            let fits = self.fits(file, fit) || (is_beside && fit.meant > 0);
            (fits || !module.config.is_whole).then_some((id, fit))
        })
    }

    /// The modules that the file's path names best and that fit it. The flag tells whether the path clearly names a root
    /// module, even one that does not fit.
    fn named_after(&self, file: &FoundVariableFile) -> (Vec<(ModuleId, Fit)>, bool) {
        let mut scores: BTreeMap<ModuleId, (usize, bool)> = BTreeMap::new();
        let names = file.path_words.iter().enumerate().rev();
        for ((position, name), path) in names.zip(file.path.ancestors()) {
            // If a folder has modules of its own, its name refers to those.
            if self.modules.below(path).next().is_some() {
                break;
            }
            let is_stem = position + 1 == file.path_words.len();
            for phrase in phrases(name) {
                if is_stem && phrase.iter().all(|word| naming::is_shared(word)) {
                    continue;
                }
                let is_neutral = |word: &String| {
                    phrase.contains(word)
                        || naming::is_generic(word)
                        || naming::is_alternative(word)
                };
                let is_exact = name.iter().all(is_neutral);
                for &(id, own_position) in self.by_name.get(phrase).into_iter().flatten() {
                    let module = &self.modules[id];
                    // In `shop/envs/prod.tfvars`, `shop` does not point at `shop/terraform`: it holds the module too.
                    let shared = shared_names(file, module);
                    if own_position >= shared && may_pair(file, module) {
                        let score = scores.entry(id).or_insert((likeness(file, module), false));
                        score.1 |= is_exact;
                    }
                }
            }
        }
        let rank = |id: ModuleId, score: usize| {
            let nearness = shared_names(file, &self.modules[id]);
            (!self.modules.is_called(id), score, nearness)
        };
        let ranked = scores.into_iter().map(|(id, (score, is_exact))| {
            let is_plain = is_exact && !is_named_by_environment(&self.modules[id]);
            ((is_plain, rank(id, score)), (id, is_exact, is_plain))
        });
        let best = with_highest_key(ranked);
        let names_a_root = best
            .iter()
            .any(|&(id, _, is_plain)| is_plain && !self.modules.is_called(id));
        let fitting = best.into_iter().filter_map(|(id, is_exact, _)| {
            let fit = Fit::of(file, &self.modules[id]);
            let is_sure = is_exact && !self.modules.is_called(id);
            let fits = self.fits(file, fit) && (is_sure || fit.is_whole());
            fits.then_some((fit.declared, (id, fit)))
        });
        (with_highest_key(fitting), names_a_root)
    }

    /// The modules that link to the declarations at or above the file.
    fn linked(&self, file: &FoundVariableFile) -> Option<Pairing> {
        let mut around = self.modules.around(folder_of(&file.path));
        let fragment = around.find(|&id| self.modules[id].is_fragment)?;
        let fragment = &self.modules[fragment];
        if !self.fits(file, Fit::of(file, fragment)) {
            return None;
        }
        let linkers = fragment.linked_into.iter().copied().filter(|&id| {
            let module = &self.modules[id];
            !module.is_fragment && may_pair(file, module) && self.fits(file, Fit::of(file, module))
        });
        let modules = self.most_alike(file, linkers);
        (!modules.is_empty()).then_some(Pairing {
            modules,
            evidence: Evidence::Linked,
        })
    }
}

fn with_highest_key<K: Ord + Copy, T>(items: impl Iterator<Item = (K, T)>) -> Vec<T> {
    let items: Vec<(K, T)> = items.collect();
    let highest = items.iter().map(|(key, _)| *key).max();
    let best = items.into_iter().filter(|(key, _)| Some(*key) == highest);
    best.map(|(_, item)| item).collect()
}
