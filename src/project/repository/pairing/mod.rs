//! The modules that a variable file is for, by its path and by the names that it sets.
//!
//! The rules are tried from the surest down. A file that none of them fits is left unchecked.

mod by_names;
mod paths;

use super::modules::{Member, ModuleId, Modules};
use super::naming;
use super::variable_files::VariableFile;
use crate::base::source::Text;
use crate::base::words;
use crate::base::world::paths::folder_of;
use crate::plan::inputs::is_automatic;
use paths::{is_named_by_environment, likeness, may_pair, phrases, shared_names};
use std::collections::BTreeMap;

/// So many of a file's names decide where it belongs.
const MAX_NAMES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The engine loads it unasked.
    Automatic,
    Inside,
    NamedAfter,
    /// It lies by declarations that the module links to.
    Linked,
    NamedAsShared,
    /// Nothing but the names that it sets.
    Declared,
    /// The same, and some of those names are strange to the module. Such a pair proves nothing.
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
    /// Those that are declared, or nearly so.
    meant: usize,
}

impl Fit {
    fn of(file: &VariableFile, module: &Member) -> Fit {
        let variables = &module.config.variables;
        let names = sample(file);
        let strangers = names.iter().filter(|name| !variables.has(name));
        let strangers: Vec<&Text> = strangers.collect();
        let is_slip = |name: &&&Text| words::nearest(name, variables.names()).is_some();
        let declared = names.len() - strangers.len();
        Fit {
            names: names.len(),
            declared,
            meant: declared + strangers.iter().filter(is_slip).count(),
        }
    }

    fn is_whole(self) -> bool {
        self.meant == self.names
    }

    fn is_enough(self) -> bool {
        self.is_whole() || self.declared * 2 >= self.names
    }
}

fn sample(file: &VariableFile) -> &[Text] {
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
            let is_telling = |name: &Vec<String>| !name.iter().all(|word| naming::is_generic(word));
            if let Some(position) = module.path_words.iter().rposition(is_telling) {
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

    pub fn pair(&self, file: &VariableFile) -> Option<Pairing> {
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
        let (named, is_spoken_for) = self.named_after(file);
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
        if is_spoken_for || file.names.is_empty() {
            return None;
        }
        self.linked(file).or_else(|| self.by_names(file))
    }

    fn fits(&self, file: &VariableFile, fit: Fit) -> bool {
        // A backend's options have names that modules like too.
        fit.is_enough() && (fit.declared == fit.names || !file.configures_a_backend())
    }

    /// The nearest module at or above the file that fits it. In the file's own folder, one name is enough.
    fn inside(&self, file: &VariableFile) -> Option<(ModuleId, Fit)> {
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

    /// The modules that the file's path names best and that fit it. Also whether it plainly names any,
    /// fitting or not.
    fn named_after(&self, file: &VariableFile) -> (Vec<(ModuleId, Fit)>, bool) {
        let mut scores: BTreeMap<ModuleId, (usize, bool)> = BTreeMap::new();
        let names = file.path_words.iter().enumerate().rev();
        for ((position, name), path) in names.zip(file.path.ancestors()) {
            // A folder with modules of its own is named for those.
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
                    // A folder that holds both names neither.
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
        let is_spoken_for = best
            .iter()
            .any(|&(id, _, is_plain)| is_plain && !self.modules.is_called(id));
        let fitting = best.into_iter().filter_map(|(id, is_exact, _)| {
            let fit = Fit::of(file, &self.modules[id]);
            let is_sure = is_exact && !self.modules.is_called(id);
            let fits = self.fits(file, fit) && (is_sure || fit.is_whole());
            fits.then_some((fit.declared, (id, fit)))
        });
        (with_highest_key(fitting), is_spoken_for)
    }

    /// The modules that link to the declarations at or above the file.
    fn linked(&self, file: &VariableFile) -> Option<Pairing> {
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
