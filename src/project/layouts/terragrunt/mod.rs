//! Terragrunt as a layout: a run for each unit, whether it is on disk or a stack generates it.
//!
//! ```text
//! live/dev/terragrunt.hcl           a run of its `source`, with its `inputs`
//! live/prod/terragrunt.stack.hcl    a run for each `unit` block
//! units/app/terragrunt.hcl          no run of its own, since it is the source of such a block
//! root.hcl                          no run: units include it
//! ```

mod claims;
mod find;
mod gaps;
mod runner;

use super::forgotten::{Forgotten, forgotten_by_one};
use super::hidden_declarations::HiddenDeclarations;
use super::{Certainty, Dependencies, Layout, Names, Run, Runs, UncheckedKind};
use crate::base::source::Text;
use crate::base::words;
use crate::base::world::paths::{self, folder_of};
use crate::plan::config::{Loader, NOT_PINNED};
use crate::project::discovery::Inventory;
use crate::project::terragrunt::{self, STACK_FILE, Stack, Unit, UnitAddress};
use find::FoundUnit;
use runner::{OwnFilesRunner, UnitRunner};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Terragrunt;

impl Layout for Terragrunt {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        if inventory.files.units.is_empty() {
            return;
        }
        let loader = inventory.loader;
        loader.expect_variants();
        let all = find::units_and_stacks(inventory);
        for file in &all.failed {
            found.leave_out(
                UncheckedKind::InternalError,
                file,
                "tfguard itself failed on it",
            );
        }
        for (file, stack) in &all.stacks {
            add_stack(file, stack, found);
        }
        claims::add(&all, inventory, found);

        let declared_by_any = declared_by_any(&all.units, inventory);
        let mut forgotten = forgotten(&all.units, inventory);
        for found_unit in &all.units {
            let unit = &found_unit.unit;
            if let Some(reason) = gaps::reason(found_unit, loader) {
                let entry = found.leave_out(UncheckedKind::Unit, &unit.address.file, reason);
                entry.dependencies = dependencies_of(found_unit, loader);
            }
            let mut run = match gaps::module_of(unit, loader.world()) {
                Ok(module) => {
                    if found_unit.may_be_template.is_none() {
                        found.covered.insert(module.to_owned());
                    }
                    module_run(
                        unit,
                        module,
                        UnitRunner::new(unit, declared_by_any.clone()),
                        loader,
                    )
                }
                Err(_) if runner::problems(unit, loader).is_empty() => continue,
                Err(_) => {
                    let runner = OwnFilesRunner::Unit(unit.address.clone());
                    Run {
                        defined_in: Some(defining_file(&unit.address).to_owned()),
                        ..Run::new(unit.folder.clone(), runner, "a Terragrunt unit's own files")
                    }
                }
            };
            if let Some(name) = &found_unit.name_in_stack {
                run.reason = format!("the stack's unit `{name}`");
            }
            if let Some(why) = found_unit.may_be_template {
                run.certainty = Certainty::Guess(why);
                run.adjust_with(runner::OnlyWarnings(why));
            }
            if let Some(forgotten) = forgotten.remove(&*unit.address.file) {
                run.adjust_with(forgotten);
            }
            run.dependencies = dependencies_of(found_unit, loader);
            found.claimed.extend(run.files.iter().cloned());
            found.runs.push(run);
        }
    }

    fn run_in(
        &self,
        folder: &Path,
        name: Option<&str>,
        loader: &Loader,
    ) -> Option<Result<Run, String>> {
        let world = loader.world();
        let stack_file = world.absolute(&folder.join(STACK_FILE));
        let address = match name {
            _ if world.is_file(&stack_file) => unit_of_stack(stack_file, name, loader),
            Some(_) => return None,
            None => Ok(UnitAddress::in_folder(&loader.sources, folder)?),
        };
        Some(address.and_then(|address| {
            let unit = Unit::read(&loader.sources, &address);
            let name = world.name_of(&address.file);
            let module = gaps::module_at_hand(&unit, world)
                .map_err(|why| format!("`{name}` cannot be evaluated: {why}"))?;
            let runner = UnitRunner::new(&unit, Names::default()).with_environment();
            Ok(module_run(&unit, module, runner, loader))
        }))
    }
}

fn unit_of_stack(
    stack_file: PathBuf,
    name: Option<&str>,
    loader: &Loader,
) -> Result<UnitAddress, String> {
    let stack = Stack::read(&loader.sources, &stack_file);
    let names = stack.units.values().map(|unit| unit.name.as_str());
    let Some(name) = name else {
        let folder = paths::display(&loader.world().relative(folder_of(&stack_file)));
        let choices = words::choices("", "unit", names)
            .map(|it| format!("; {it}"))
            .unwrap_or_default();
        return Err(format!(
            "`{folder}` is a stack; choose a unit with `--target {folder}:UNIT`{choices}"
        ));
    };
    let named = stack.units.iter().find(|(_, unit)| unit.name == name);
    let (file, _) = named.ok_or_else(|| words::unknown("unit", name, names))?;
    Ok(UnitAddress {
        file: file.clone(),
        stack: Some(stack_file),
    })
}

fn defining_file(address: &UnitAddress) -> &Path {
    address.stack.as_ref().unwrap_or(&address.file)
}

fn module_run(unit: &Arc<Unit>, module: &Path, runner: UnitRunner, loader: &Loader) -> Run {
    let mut run = Run::new(module.to_owned(), runner.clone(), "a Terragrunt unit");
    run.files = gaps::variable_files(unit, loader)
        .into_iter()
        .flatten()
        .collect();
    run.defined_in = Some(defining_file(&unit.address).to_owned());
    run.unread_code = gaps::replaced_by_opaque_text(unit, module, loader.world());
    run.adjust_with(HiddenDeclarations {
        may_be_any: unit.may_declare_more(),
        ..HiddenDeclarations::default()
    });
    run.adjust_with(runner);
    if let Some(why) = unit.doubt {
        run.adjust_with(runner::OnlyWarnings(why));
    }
    if let Some(why) = unit
        .source
        .doubt()
        .or(unit.is_unpinned.then_some(NOT_PINNED))
    {
        run.certainty = Certainty::Guess(why);
    }
    run
}

/// Lists the blocks that could not be expanded, and adds a run that reports the stack's own mistakes.
fn add_stack(file: &Path, stack: &Stack, found: &mut Runs) {
    let dependencies = Dependencies {
        files: Arc::new(stack.reads.files.clone()),
        remote_modules: stack.remote_modules.clone(),
        ..Dependencies::default()
    };
    for reason in &stack.left_out {
        found
            .leave_out(UncheckedKind::Unit, file, reason)
            .dependencies = dependencies.clone();
    }
    if !runner::stack_problems(stack).is_empty() {
        let runner = OwnFilesRunner::Stack(file.to_owned());
        let folder = folder_of(file);
        found.runs.push(Run {
            defined_in: Some(file.to_owned()),
            dependencies,
            ..Run::new(folder.to_owned(), runner, "a Terragrunt stack's own files")
        });
    }
}

fn dependencies_of(found: &FoundUnit, loader: &Loader) -> Dependencies {
    let unit = &found.unit;
    let mut files = unit.reads.files.clone();
    files.extend(found.stack_files.iter().cloned());
    files.extend(unit.dependency_files());
    // The files in the unit's folder are copied to its module.
    let own_folder = folder_of(&unit.written_file).to_owned();
    // A module that exists is the run's own.
    let deleted = (unit.source.module()).filter(|module| loader.world().was_removed(module));
    let mut modules = terragrunt::dependency_modules(unit, loader);
    modules.extend(deleted.map(Path::to_owned));
    Dependencies {
        files: Arc::new(files),
        folders: unit
            .reads
            .listed_folders
            .iter()
            .cloned()
            .chain([own_folder])
            .collect(),
        modules,
        remote_modules: unit
            .remote_module
            .iter()
            .chain(found.stack_sources.iter())
            .cloned()
            .collect(),
    }
}

/// The variables of all units' modules.
fn declared_by_any(units: &[FoundUnit], inventory: &Inventory<'_>) -> Names {
    let folders: BTreeSet<&Path> = units
        .iter()
        .filter_map(|it| it.unit.source.module())
        .collect();
    let mut names = foldhash::HashSet::default();
    for folder in folders {
        let module = inventory
            .loader
            .module(&inventory.world().relative(folder), inventory.flavor);
        names.extend(module.variables.names().map(Text::from));
    }
    Arc::new(names)
}

/// The units of one module are its environments, and one of them may lack an input that all others have. A stack's units
/// are left out: they share one unit file, so they set the same names.
fn forgotten(units: &[FoundUnit], inventory: &Inventory<'_>) -> BTreeMap<PathBuf, Forgotten> {
    let mut by_module: BTreeMap<&Path, Vec<(&Path, Vec<&Text>)>> = BTreeMap::new();
    for found in units
        .iter()
        .filter(|it| it.name_in_stack.is_none() && it.may_be_template.is_none())
    {
        let unit = &found.unit;
        if let Ok(module) = gaps::module_of(unit, inventory.world()) {
            let names = unit.inputs.known.keys().collect();
            by_module
                .entry(module)
                .or_default()
                .push((&unit.address.file, names));
        }
    }
    let mut all = BTreeMap::new();
    for (module, environments) in by_module {
        let module = inventory
            .loader
            .module(&inventory.world().relative(module), inventory.flavor);
        let found = forgotten_by_one(&module, &environments).into_iter();
        all.extend(found.map(|forgotten| (forgotten.file.clone(), forgotten)));
    }
    all
}
