//! Variable files that nothing assigns to a module. They are paired with modules by their paths and the names they set.
//!
//! ```text
//! app/main.tf
//! envs/common.tfvars
//! envs/dev.tfvars         one run: `app` with common.tfvars, then dev.tfvars
//! envs/prod.tfvars        one run: `app` with common.tfvars, then prod.tfvars
//! ```
//!
//! [`pairing`] finds the modules for each file, and [`environments`] groups a module's files into runs. A module with no
//! file and no other run is run once without inputs.

mod environments;
mod pairing;
mod possible;
mod runner;

pub use possible::PossiblePairs;

use super::forgotten::forgotten_by_one;
use super::{Certainty, Layout, Names, Run, Runs, UncheckedKind};
use crate::base::parallel;
use crate::base::source::Text;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::{Module, Variable};
use crate::project::discovery::{
    FoundModule, FoundVariableFile, Inventory, ModuleId, Modules, Obstacle,
};
use pairing::{Evidence, Matcher, Pairing};
use runner::{PartialPlan, SharedFileDoubts};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

const GUESSED_PAIR: &str = "the file is only guessed to be for this module, so this is only a warning; a `[[target]]` makes it sure";
const NO_FILE_OF_ITS_OWN: &str = "the module has a file of its own for other environments and none for this one, so this is only a warning";

/// A variable file, as one module gets it.
struct Given<'a> {
    file: &'a FoundVariableFile,
    evidence: Evidence,
    /// What any of the modules that get the file declares, if there are several.
    declared_by_any: Option<Names>,
    /// The names that one of those modules declares without a validation.
    contested: Vec<Text>,
}

pub struct VariableFiles;

impl Layout for VariableFiles {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        let paired = PairedFiles::of(inventory, found);
        list_unlinked_siblings(&paired, inventory, found);
        for id in inventory.modules.ids() {
            let runs = match paired.given.get(&id) {
                Some(given) => runs_with(&inventory.modules[id], given),
                None => {
                    let has_values = paired.with_automatic_files.contains(&id);
                    Vec::from_iter(run_alone(id, has_values, &inventory.modules, found))
                }
            };
            for mut run in runs {
                run.adjust_with(found.hidden_declarations(&run.module));
                found.runs.push(run);
            }
        }
    }
}

#[derive(Default)]
struct PairedFiles<'a> {
    /// The files that are passed to each module by name.
    given: BTreeMap<ModuleId, Vec<Given<'a>>>,
    with_automatic_files: BTreeSet<ModuleId>,
    /// The files that lie beside shared declarations, each with the modules that link to those.
    linked: Vec<(&'a FoundVariableFile, Vec<ModuleId>)>,
}

impl<'a> PairedFiles<'a> {
    /// Pairs each file that no other layout has claimed, and lists those that fit no module.
    fn of(inventory: &'a Inventory<'_>, found: &mut Runs) -> PairedFiles<'a> {
        let (files, modules) = (&inventory.variable_files, &inventory.modules);
        let matcher = Matcher::new(modules);
        let pairings = parallel::map(files, "pairing variable file", |file| matcher.pair(file));
        let mut paired = PairedFiles::default();
        for (file, pairing) in files.iter().zip(pairings) {
            let is_read_through_link = inventory.variable_file_links.contains_key(&file.path);
            match (file.obstacle, pairing) {
                // The engine refuses such a link, but skips one called `terraform.tfvars`.
                (Some(Obstacle::LinkToNothing), _)
                    if name_of(&file.path).contains(".auto.")
                        && modules.at(folder_of(&file.path)).is_some()
                        && inventory.world().was_removed(&file.path) =>
                {
                    found.lone_files.push(file.path.clone());
                }
                (Some(obstacle), _) => {
                    found.leave_out(UncheckedKind::VariableFile, &file.path, obstacle.reason());
                }
                _ if found.claimed.contains(&file.path) => {}
                (_, Some(pairing)) if pairing.evidence == Evidence::Automatic => {
                    paired.with_automatic_files.extend(pairing.modules);
                }
                (_, Some(Pairing { evidence, .. }))
                    if is_read_through_link && evidence != Evidence::Inside => {}
                (_, Some(mut pairing)) => {
                    drop_doubtful(file, &mut pairing, inventory, found);
                    give(&mut paired.given, file, &pairing, modules);
                    if pairing.evidence == Evidence::Linked {
                        paired.linked.push((file, pairing.modules));
                    }
                }
                (_, None) if is_read_through_link => {}
                (_, None) => {
                    found.lone_files.push(file.path.clone());
                    let reason = why_unpaired(file, modules);
                    found.leave_out(UncheckedKind::VariableFile, &file.path, reason);
                }
            }
        }
        paired
    }

    fn has_files(&self, id: ModuleId) -> bool {
        self.given.contains_key(&id) || self.with_automatic_files.contains(&id)
    }
}

/// The run of a module that is passed no file, if it needs one. `has_values` tells whether it has automatic files.
fn run_alone(id: ModuleId, has_values: bool, modules: &Modules, found: &mut Runs) -> Option<Run> {
    let module = &modules[id];
    if found.covered.contains(&module.folder) {
        return None;
    }
    if modules.holds_snippets(id) {
        let reason = "its files use names that it does not declare, as parts of other modules do; list it in `exclude`";
        found.leave_out(UncheckedKind::Folder, &module.folder, reason);
        return None;
    }
    // Its callers or its units show which of the defaults stay in force.
    let is_for_others = modules.is_called(id) || found.completed.contains(&module.folder);
    let plan = PartialPlan {
        ignores_defaults: is_for_others && !has_values,
        ..PartialPlan::default()
    };
    let reason = if has_values {
        Evidence::Automatic.reason()
    } else {
        "no variable file is for it"
    };
    (!module.is_fragment).then(|| Run::new(module.folder.clone(), plan, reason))
}

fn why_unpaired(file: &FoundVariableFile, modules: &Modules) -> &'static str {
    if file.configures_a_backend() {
        "it sets a backend's options, not variables; list it in `exclude`"
    } else if file.is_example() {
        "it is an example that lies in no module; list it in `exclude`"
    } else if file.names.is_empty() && modules.around(folder_of(&file.path)).next().is_none() {
        "it sets nothing, and its path names no module; name its module in a `[[target]]`, or list it in `exclude`"
    } else {
        "no module fits its path and its names; name its module in a `[[target]]`, or list it in `exclude`"
    }
}

/// If only its names pair a file with several modules, and one's type refuses a value that another's accepts, the file
/// is not given to the one that refuses.
fn drop_doubtful(
    file: &FoundVariableFile,
    pairing: &mut Pairing,
    inventory: &Inventory<'_>,
    found: &mut Runs,
) {
    if pairing.evidence < Evidence::Declared || pairing.modules.len() < 2 {
        return;
    }
    let mut doubtful = BTreeMap::new();
    for (name, value) in file.values(&inventory.loader.sources, inventory.flavor) {
        let declarers = pairing.modules.iter().filter_map(|&id| {
            let variable = inventory.modules[id].config.variables.get(&name)?;
            Some((id, variable.constraint.accept(&value).is_ok()))
        });
        let (accepting, refusing): (Vec<_>, Vec<_>) = declarers.partition(|(_, accepts)| *accepts);
        if !accepting.is_empty() {
            doubtful.extend(refusing.into_iter().map(|(id, _)| (id, name.clone())));
        }
    }
    pairing.modules.retain(|id| !doubtful.contains_key(id));
    for (id, name) in doubtful {
        let module = inventory.world().name_of(&inventory.modules[id].folder);
        let reason = format!(
            "it may also be for `{module}`, whose `var.{name}` would refuse it; say which modules it is for in a `[[target]]`"
        );
        found.leave_out(UncheckedKind::VariableFile, &file.path, reason);
    }
}

/// A stack with declarations of its own is often given the same files as its siblings, which link to shared
/// declarations. Nothing proves that, so such a pair is listed as not checked.
fn list_unlinked_siblings(paired: &PairedFiles<'_>, inventory: &Inventory<'_>, found: &mut Runs) {
    let linked = &paired.linked;
    let modules = &inventory.modules;
    let parent = |id: ModuleId| folder_of(&modules[id].folder);
    let mut without_files: BTreeMap<&Path, Vec<&FoundModule>> = BTreeMap::new();
    for id in modules.ids().filter(|_| !linked.is_empty()) {
        let module = &modules[id];
        let is_accounted_for =
            paired.has_files(id) || modules.is_called(id) || found.covered.contains(&module.folder);
        if !is_accounted_for && !module.is_fragment {
            without_files.entry(parent(id)).or_default().push(module);
        }
    }
    let mut doubts = Vec::new();
    for (file, linkers) in linked {
        let parents: BTreeSet<&Path> = linkers.iter().map(|&id| parent(id)).collect();
        let siblings = parents.iter().filter_map(|it| without_files.get(it));
        for sibling in siblings.flatten() {
            let variables = &sibling.config.variables;
            let is_required = |name: &&Text| variables.get(name).is_some_and(Variable::is_required);
            if let Some(name) = file.names.iter().find(is_required) {
                doubts.push((&file.path, inventory.world().name_of(&sibling.folder), name));
            }
        }
    }
    for (file, module, name) in doubts {
        let reason = format!(
            "it may also be for `{module}`, which requires `var.{name}`; say which modules it is for in a `[[target]]`"
        );
        found.leave_out(UncheckedKind::VariableFile, file, reason);
    }
}

fn give<'a>(
    given: &mut BTreeMap<ModuleId, Vec<Given<'a>>>,
    file: &'a FoundVariableFile,
    pairing: &Pairing,
    modules: &Modules,
) {
    let declarations = |name: &'a Text| {
        let all = pairing.modules.iter();
        all.filter_map(move |&id| modules[id].config.variables.get(name))
    };
    let names_where = |test: fn(&Variable) -> bool| {
        let names = file.names.iter();
        names
            .filter(move |name| declarations(name).any(test))
            .cloned()
    };
    let is_shared = pairing.modules.len() > 1;
    // The siblings of modules that link to shared declarations may be given the file too.
    let linker = (pairing.modules.first()).filter(|_| pairing.evidence == Evidence::Linked);
    let siblings = linker
        .into_iter()
        .flat_map(|&id| modules.below(folder_of(&modules[id].folder)));
    let of_siblings = siblings.flat_map(|id| {
        let names = file.names.iter();
        names
            .filter(move |name| modules[id].config.variables.has(name))
            .cloned()
    });
    let declared_by_any =
        is_shared.then(|| Arc::new(names_where(|_| true).chain(of_siblings).collect()));
    let mut contested = Vec::new();
    if is_shared && pairing.evidence == Evidence::Declared {
        contested.extend(names_where(|variable| variable.validations.is_empty()));
    }
    for &id in &pairing.modules {
        given.entry(id).or_default().push(Given {
            file,
            evidence: pairing.evidence,
            declared_by_any: declared_by_any.clone(),
            contested: contested.clone(),
        });
    }
}

fn runs_with(module: &FoundModule, given: &[Given]) -> Vec<Run> {
    let by_path: foldhash::HashMap<&Path, &Given> = given
        .iter()
        .map(|given| (given.file.path.as_path(), given))
        .collect();
    let files: Vec<&FoundVariableFile> = given.iter().map(|given| given.file).collect();
    let names = files.iter().flat_map(|file| file.names.iter().cloned());
    let set_by_other_files: Names = Arc::new(names.collect());
    let sets = environments::of(module, &files);

    // If a module has files of its own for some environments, a set of only shared files may not be for it.
    let is_only_shared = |set: &[&FoundVariableFile]| {
        let is_shared =
            |file: &&FoundVariableFile| by_path[file.path.as_path()].declared_by_any.is_some();
        set.iter()
            .all(|file| file.is_named_as_shared() && is_shared(file))
    };
    let has_own_sets = !sets.iter().all(|set| is_only_shared(set));
    let is_doubtful = |set: &[&FoundVariableFile]| has_own_sets && is_only_shared(set);
    let real = sets.iter().filter(|set| !is_doubtful(set));
    let real = real.filter(|set| !environments::stands_alone(module, set[0]));
    let real: Vec<(&Path, Vec<&Text>)> = real
        .map(|set| {
            let names = set.iter().flat_map(|file| &file.names);
            (set[set.len() - 1].path.as_path(), names.collect())
        })
        .collect();
    let forgotten = forgotten_by_one(&module.config, &real).into_iter();
    let mut forgotten: BTreeMap<_, _> = forgotten.map(|it| (it.file.clone(), it)).collect();

    let run = |set: &Vec<&FoundVariableFile>| {
        let given: Vec<&Given> = set
            .iter()
            .map(|file| by_path[file.path.as_path()])
            .collect();
        let evidence: BTreeSet<Evidence> = given.iter().map(|given| given.evidence).collect();
        let reasons: Vec<&str> = evidence.into_iter().map(Evidence::reason).collect();
        let plan = PartialPlan {
            set_by_other_files: set_by_other_files.clone(),
            declared_elsewhere: given
                .iter()
                .filter_map(|it| it.declared_by_any.clone())
                .collect(),
            ignores_defaults: is_doubtful(set),
            may_be_alternatives: may_be_alternatives(&module.config, set),
        };
        let mut run = Run::new(module.folder.clone(), plan, reasons.join("; "));
        run.files = set.iter().map(|file| file.path.clone()).collect();
        let shared = given.iter().filter(|given| given.declared_by_any.is_some());
        let shared = shared.filter(|given| given.evidence != Evidence::NamedAfter);
        run.adjust_with(SharedFileDoubts {
            contested: given.iter().flat_map(|it| it.contested.clone()).collect(),
            environment_names: shared.flat_map(|it| it.file.environment_names()).collect(),
        });
        if is_doubtful(set) {
            run.certainty = Certainty::Guess(NO_FILE_OF_ITS_OWN);
        } else if given
            .iter()
            .any(|it| it.evidence == Evidence::MostlyDeclared)
        {
            run.certainty = Certainty::Guess(GUESSED_PAIR);
        }
        if let Some(forgotten) = run.files.last().and_then(|file| forgotten.remove(file)) {
            run.adjust_with(forgotten);
        }
        run
    };
    sets.iter().map(run).collect()
}

/// Files need each other if one is named as shared, or if they divide the required variables among them.
fn may_be_alternatives(module: &Module, set: &[&FoundVariableFile]) -> bool {
    let is_required = |name: &Text| {
        module
            .variables
            .get(name)
            .is_some_and(Variable::is_required)
    };
    set.len() > 1
        && !set
            .iter()
            .any(|file| file.is_named_as_shared() || file.names.iter().any(is_required))
}
