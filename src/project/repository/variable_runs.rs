//! The runs of each module with the variable files that are paired with it, or with none.

use super::caveats::Forgotten;
use super::environments;
use super::modules::{Member, ModuleId, Modules};
use super::pairing::{Evidence, Matcher, Pairing};
use super::run::{Names, Paired, Run, RunKind};
use super::survey::Survey;
use super::unchecked::UncheckedKind;
use super::variable_files::VariableFile;
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::Text;
use crate::base::world::paths::folder_of;
use crate::lang::value::Mark;
use crate::lang::value::likely::is_secret_name;
use crate::plan::config::{Loader, Module, Variable};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

const GUESSED_PAIR: &str = "the file is only guessed to be for this module, so this is only a warning; a `[[target]]` makes it sure";
const NO_FILE_OF_ITS_OWN: &str = "the module has a file of its own for other environments and none for this one, so this is only a warning";

/// A variable file, as one module gets it.
struct Given<'a> {
    file: &'a VariableFile,
    evidence: Evidence,
    /// What any of the modules that get the file declares, if there are several.
    declared_by_any: Option<Names>,
    contested: Vec<Text>,
}

pub fn add(survey: &mut Survey, files: &[VariableFile], loader: &Loader, flavor: Flavor) {
    let matcher = Matcher::new(&survey.modules);
    let pairings = parallel::map(files, "pairing variable file", |file| matcher.pair(file));
    drop(matcher);
    let mut given: BTreeMap<ModuleId, Vec<Given>> = BTreeMap::new();
    let mut has_automatic_files = BTreeSet::new();
    let mut linked = Vec::new();
    for (file, pairing) in files.iter().zip(pairings) {
        let is_read_through_link = survey.value_links.contains_key(&file.path);
        match (file.obstacle, pairing) {
            (Some(obstacle), _) => {
                survey.leave_out(UncheckedKind::VariableFile, &file.path, obstacle.reason());
            }
            _ if survey.claimed.contains(&file.path) => {}
            (_, Some(pairing)) if pairing.evidence == Evidence::Automatic => {
                has_automatic_files.extend(pairing.modules);
            }
            (_, Some(Pairing { evidence, .. }))
                if is_read_through_link && evidence != Evidence::Inside => {}
            (_, Some(mut pairing)) => {
                drop_doubtful(survey, file, &mut pairing, loader, flavor);
                give(&mut given, file, &pairing, &survey.modules);
                if pairing.evidence == Evidence::Linked {
                    linked.push((file, pairing.modules));
                }
            }
            (_, None) if is_read_through_link => {}
            (_, None) => {
                survey.lone_files.push(file.path.clone());
                let reason = why_unpaired(file, &survey.modules);
                survey.leave_out(UncheckedKind::VariableFile, &file.path, reason);
            }
        }
    }
    let has_files = |id| given.contains_key(&id) || has_automatic_files.contains(&id);
    name_unlinked_siblings(survey, &linked, has_files, loader);
    for id in survey.modules.ids() {
        let module = &survey.modules[id];
        if let Some(given) = given.get(&id) {
            survey.runs.extend(runs_with(module, given));
        } else if survey.covered.contains(&module.folder) {
            continue;
        } else if survey.modules.holds_snippets(id) {
            let reason = "its files use names that it does not declare, as parts of other modules do; list it in `exclude`";
            survey.leave_out(UncheckedKind::Folder, &module.folder.clone(), reason);
        } else if !module.is_fragment {
            // Callers or units show which of the defaults stay in force.
            let is_for_others =
                survey.modules.is_called(id) || survey.completed.contains(&module.folder);
            let has_values = has_automatic_files.contains(&id);
            let paired = Paired {
                ignores_defaults: is_for_others && !has_values,
                ..Paired::default()
            };
            let reason = if has_values {
                Evidence::Automatic.reason()
            } else {
                "no variable file is for it"
            };
            survey.runs.push(Run::new(
                module.folder.clone(),
                RunKind::Paired(paired),
                reason,
            ));
        }
    }
}

fn why_unpaired(file: &VariableFile, modules: &Modules) -> &'static str {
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

/// Where only its names speak for several modules, a file is not for one whose type refuses what another's takes.
fn drop_doubtful(
    survey: &mut Survey,
    file: &VariableFile,
    pairing: &mut Pairing,
    loader: &Loader,
    flavor: Flavor,
) {
    if pairing.evidence < Evidence::Declared || pairing.modules.len() < 2 {
        return;
    }
    let mut doubtful = BTreeMap::new();
    for (name, value) in file.values(&loader.sources, flavor) {
        let declarers = pairing.modules.iter().filter_map(|&id| {
            let variable = survey.modules[id].config.variables.get(&name)?;
            Some((id, variable.constraint.accept(&value).is_ok()))
        });
        let (accepting, refusing): (Vec<_>, Vec<_>) = declarers.partition(|(_, accepts)| *accepts);
        if !accepting.is_empty() {
            doubtful.extend(refusing.into_iter().map(|(id, _)| (id, name.clone())));
        }
    }
    pairing.modules.retain(|id| !doubtful.contains_key(id));
    for (id, name) in doubtful {
        let module = loader.world().name_of(&survey.modules[id].folder);
        let reason = format!(
            "it may also be for `{module}`, whose `var.{name}` would refuse it; say which modules it is for in a `[[target]]`"
        );
        survey.leave_out(UncheckedKind::VariableFile, &file.path, reason);
    }
}

/// A stack with declarations of its own is often given the same files as the stacks beside it, which link to shared ones.
fn name_unlinked_siblings(
    survey: &mut Survey,
    linked: &[(&VariableFile, Vec<ModuleId>)],
    has_files: impl Fn(ModuleId) -> bool,
    loader: &Loader,
) {
    let modules = &survey.modules;
    let parent = |id: ModuleId| folder_of(&modules[id].folder);
    let mut without_files: BTreeMap<&Path, Vec<&Member>> = BTreeMap::new();
    for id in modules.ids().filter(|_| !linked.is_empty()) {
        let module = &modules[id];
        let is_spoken_for =
            has_files(id) || modules.is_called(id) || survey.covered.contains(&module.folder);
        if !is_spoken_for && !module.is_fragment {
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
                doubts.push((&file.path, loader.world().name_of(&sibling.folder), name));
            }
        }
    }
    for (file, module, name) in doubts {
        let reason = format!(
            "it may also be for `{module}`, which requires `var.{name}`; say which modules it is for in a `[[target]]`"
        );
        survey.leave_out(UncheckedKind::VariableFile, file, reason);
    }
}

fn give<'a>(
    given: &mut BTreeMap<ModuleId, Vec<Given<'a>>>,
    file: &'a VariableFile,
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
    let declared_by_any = is_shared.then(|| Arc::new(names_where(|_| true).collect()));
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

fn runs_with(module: &Member, given: &[Given]) -> Vec<Run> {
    let by_path: foldhash::HashMap<&Path, &Given> = given
        .iter()
        .map(|given| (given.file.path.as_path(), given))
        .collect();
    let files: Vec<&VariableFile> = given.iter().map(|given| given.file).collect();
    let names = files.iter().flat_map(|file| file.names.iter().cloned());
    let set_by_other_files: Names = Arc::new(names.collect());
    let sets = environments::of(module, &files);

    // Shared files alone are no environment of a module that has files of its own for others.
    let is_only_shared = |set: &[&VariableFile]| {
        let is_shared =
            |file: &&VariableFile| by_path[file.path.as_path()].declared_by_any.is_some();
        set.iter()
            .all(|file| file.is_named_as_shared() && is_shared(file))
    };
    let has_own_sets = !sets.iter().all(|set| is_only_shared(set));
    let is_doubtful = |set: &[&VariableFile]| has_own_sets && is_only_shared(set);
    let real = sets.iter().filter(|set| !is_doubtful(set));
    let real = real.filter(|set| !environments::stands_alone(module, set[0]));
    let real: Vec<(&Path, Vec<&Text>)> = real
        .map(|set| {
            let names = set.iter().flat_map(|file| &file.names);
            (set[set.len() - 1].path.as_path(), names.collect())
        })
        .collect();
    let forgotten = forgotten_by_one(&module.config, &real)
        .into_iter()
        .flatten();
    let mut forgotten: BTreeMap<_, _> = forgotten.map(|it| (it.file.clone(), it)).collect();

    let run = |set: &Vec<&VariableFile>| {
        let given: Vec<&Given> = set
            .iter()
            .map(|file| by_path[file.path.as_path()])
            .collect();
        let evidence: BTreeSet<Evidence> = given.iter().map(|given| given.evidence).collect();
        let reasons: Vec<&str> = evidence.into_iter().map(Evidence::reason).collect();
        let paired = Paired {
            set_by_other_files: set_by_other_files.clone(),
            declared_elsewhere: given
                .iter()
                .filter_map(|it| it.declared_by_any.clone())
                .collect(),
            ignores_defaults: is_doubtful(set),
            may_be_alternatives: may_be_alternatives(&module.config, set),
        };
        let mut run = Run::new(
            module.folder.clone(),
            RunKind::Paired(paired),
            reasons.join("; "),
        );
        run.files = set.iter().map(|file| file.path.clone()).collect();
        run.caveats.contested = given.iter().flat_map(|it| it.contested.clone()).collect();
        let shared = given.iter().filter(|given| given.declared_by_any.is_some());
        let shared = shared.filter(|given| given.evidence != Evidence::NamedAfter);
        run.caveats.environment_names = shared
            .flat_map(|given| given.file.environment_names())
            .collect();
        if is_doubtful(set) {
            run.caveats.doubt = Some(NO_FILE_OF_ITS_OWN);
        } else if given
            .iter()
            .any(|given| given.evidence == Evidence::MostlyDeclared)
        {
            run.caveats.doubt = Some(GUESSED_PAIR);
        }
        run.caveats.forgotten = run.files.last().and_then(|file| forgotten.remove(file));
        run
    };
    sets.iter().map(run).collect()
}

/// Files need each other if one is named as shared, or if they divide the required variables among them.
fn may_be_alternatives(module: &Module, set: &[&VariableFile]) -> bool {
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

/// For each environment, given as a file and the names that it sets, the required variables that it alone lacks.
pub fn forgotten_by_one(
    module: &Module,
    environments: &[(&Path, Vec<&Text>)],
) -> Vec<Option<Forgotten>> {
    if environments.len() < 2 {
        return Vec::new();
    }
    let sets: Vec<foldhash::HashSet<&Text>> = (environments.iter())
        .map(|(_, names)| names.iter().copied().collect())
        .collect();
    // A secret often comes from a file in one environment, and from the pipeline in another.
    let required = module.variables.iter().filter(|variable| {
        variable.is_required() && variable.mark == Mark::Plain && !is_secret_name(&variable.name)
    });
    let mut lacking = vec![Vec::new(); sets.len()];
    let mut usual = 0;
    for variable in required {
        let mut without = (0..sets.len()).filter(|&index| !sets[index].contains(&variable.name));
        match (without.next(), without.next()) {
            (Some(only), None) => lacking[only].push(variable.name.clone()),
            (None, _) => {}
            _ => continue,
        }
        usual += 1;
    }
    let forgotten = |(index, names): (usize, Vec<Text>)| {
        // What lacks most of them is an addition to an environment, not one itself.
        let is_environment = names.len() == 1 || names.len() * 2 <= usual;
        (!names.is_empty() && is_environment).then(|| Forgotten {
            names,
            file: environments[index].0.to_owned(),
            other_file: environments[usize::from(index == 0)].0.to_owned(),
        })
    };
    lacking.into_iter().enumerate().map(forgotten).collect()
}
