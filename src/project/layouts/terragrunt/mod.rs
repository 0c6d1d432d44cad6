//! The runs of a repository's Terragrunt units, and what the units mean for its modules.

mod runner;

use super::forgotten::{Forgotten, forgotten_by_one};
use super::hidden_declarations::HiddenDeclarations;
use super::{Certainty, Dependencies, Layout, Names, Run, Runs, UncheckedKind};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::{FileKind, Text};
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::lang::syntax;
use crate::plan::config::{Loader, is_configuration, is_module};
use crate::preflight::contained;
use crate::project::discovery::{Inventory, ModuleId, Watched, automatic_names};
use crate::project::terragrunt::{Argument, Code, Contents, STACK_FILE, UNIT_FILE, Unit};
use ecow::eco_format;
use runner::UnitRunner;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const ONLY_SOMETIMES_LOCAL: &str =
    "the unit may use a published version of this module instead, so this is only a warning";

pub struct Terragrunt;

impl Layout for Terragrunt {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        add_units(inventory, found);
    }
}

fn add_units(inventory: &Inventory<'_>, found: &mut Runs) {
    let (loader, flavor, files) = (inventory.loader, inventory.flavor, &inventory.files.units);
    let world = loader.world();
    let (stacks, files): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| name_of(file) == STACK_FILE);
    for stack in stacks {
        let reason =
            "it is a stack, which is not read; the wrapper checks its units when Terragrunt plans";
        found.leave_out(UncheckedKind::Unit, stack, reason);
    }
    let read = parallel::map(&files, "reading unit", |file| {
        let watched = Arc::new(Watched::new(loader.sources.world().clone()));
        let unit = contained(|| Unit::read(file, &loader.sources.with_world(watched.clone())));
        (unit.ok(), watched.take_accessed())
    });
    let all = read.iter().flat_map(|(unit, _)| unit);
    let included: BTreeSet<PathBuf> = all.flat_map(|unit| unit.includes.clone()).collect();

    found.generated_names = generated_names(read.iter().flat_map(|(unit, _)| unit), loader);

    let mut runnable: Vec<(&PathBuf, Unit, PathBuf)> = Vec::new();
    let mut endings = BTreeSet::new();
    let mut dependencies = BTreeMap::new();
    for (file, (unit, accessed)) in files.into_iter().zip(read) {
        let Some(unit) = unit else {
            found.leave_out(
                UncheckedKind::InternalError,
                file,
                "tfguard itself failed on it",
            );
            continue;
        };
        if included.contains(file) || is_only_settings(&unit, world) {
            continue;
        }
        let reads = Dependencies {
            files: Arc::new(accessed.files),
            ..Dependencies::default()
        };
        dependencies.insert(file, reads.clone());
        claim_files(found, &unit, world);
        if adds_declarations(&unit, world) {
            endings.extend(possible_modules(&unit).iter().cloned());
        }
        match module_of(file, &unit, world) {
            Ok(module) => runnable.push((file, unit, module)),
            Err(reason) => {
                found
                    .leave_out(UncheckedKind::Unit, file, reason)
                    .dependencies = reads
            }
        }
    }
    for id in inventory.modules.ids() {
        let folder = &inventory.modules[id].folder;
        if tails(folder).any(|tail| endings.contains(tail)) {
            found.completed.insert(folder.clone());
        }
    }

    let modules: BTreeSet<ModuleId> = (runnable.iter())
        .filter_map(|(_, _, module)| inventory.modules.at(module))
        .collect();
    let variables = modules
        .iter()
        .map(|&id| &inventory.modules[id].config.variables);
    let declared_by_any: Names = Arc::new(
        variables
            .flat_map(|all| all.names())
            .map(Text::from)
            .collect(),
    );
    let mut forgotten = forgotten(&runnable, loader, flavor);
    for (file, unit, module) in runnable {
        if let Some(reason) = unread_inputs(&unit, &module, world) {
            found
                .leave_out(UncheckedKind::Unit, file, reason)
                .dependencies = dependencies[file].clone();
        }
        let runner = UnitRunner {
            file: file.clone(),
            declared_by_any: declared_by_any.clone(),
        };
        let mut run = Run::new(module.clone(), runner.clone(), "a Terragrunt unit");
        run.files = variable_files(&unit, &module, world);
        run.files.retain(|file| world.is_file(file));
        run.defined_in = Some(file.clone());
        run.dependencies = dependencies[file].clone();
        // The files in the unit's folder are copied to its code.
        run.dependencies.folders.push(unit.folder.clone());
        run.adjust_with(HiddenDeclarations {
            may_be_any: unit.may_declare_more(),
            ..HiddenDeclarations::default()
        });
        run.adjust_with(runner);
        if let Some(forgotten) = forgotten.remove(file) {
            run.adjust_with(forgotten);
        }
        if matches!(unit.code, Code::LocalOrPublished(_)) {
            run.certainty = Certainty::Guess(ONLY_SOMETIMES_LOCAL);
        }
        if may_change_variable_files(file, &unit, world) {
            run.certainty = Certainty::Guess(
                "a hook or `exclude_from_copy` may change the variable files, so this is only a warning",
            );
        }
        found.claimed.extend(run.files.iter().cloned());
        found.covered.insert(module);
        found.runs.push(run);
    }
}

/// `var.NAME` and `local.NAME` for each declaration in a file that several units generate from one text.
fn generated_names<'a>(units: impl Iterator<Item = &'a Unit>, loader: &Loader) -> Names {
    let mut uses: foldhash::HashMap<&Contents, usize> = Default::default();
    for generated in units.flat_map(|unit| &unit.generated) {
        *uses.entry(&generated.contents).or_default() += 1;
    }
    let sources = loader.sources.scratch();
    let mut names = foldhash::HashSet::default();
    for (contents, _) in uses.into_iter().filter(|(_, count)| *count > 1) {
        let file = match contents {
            Contents::Copy(path) => sources.open(FileKind::Configuration, path).ok(),
            Contents::Text(text) => Some(sources.add(
                FileKind::Configuration,
                String::new(),
                text.as_bytes().into(),
            )),
            Contents::Opaque => None,
        };
        for block in file
            .iter()
            .flat_map(|file| syntax::parse_body(file).body.blocks.clone())
        {
            match (block.kind.text.as_str(), &block.labels[..]) {
                ("variable", [name]) => _ = names.insert(eco_format!("var.{}", name.text)),
                ("locals", []) => {
                    let locals = block.body.attributes.iter();
                    names.extend(locals.map(|local| eco_format!("local.{}", local.name.text)));
                }
                _ => {}
            }
        }
    }
    Arc::new(names)
}

/// The path, each shorter end of it, and the empty path.
fn tails(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |path| {
        let mut rest = path.components();
        rest.next().map(|_| rest.as_path())
    })
}

/// A `terragrunt.hcl` with no code to run is there to be included.
fn is_only_settings(unit: &Unit, world: &dyn World) -> bool {
    unit.code == Code::Local(unit.folder.clone())
        && !is_module(world, &unit.folder)
        && unit.includes.is_empty()
}

fn adds_declarations(unit: &Unit, world: &dyn World) -> bool {
    let mut generated = unit.generated.iter().flat_map(|generated| &generated.path);
    unit.may_declare_more()
        || generated.any(|path| is_configuration(name_of(path)))
        || (unit.code != Code::Local(unit.folder.clone()) && is_module(world, &unit.folder))
}

/// The ends of the paths of the modules that may be the unit's code.
fn possible_modules(unit: &Unit) -> &[PathBuf] {
    match &unit.code {
        Code::Local(folder) | Code::LocalOrPublished(folder) => std::slice::from_ref(folder),
        Code::Elsewhere { endings, .. } => endings,
    }
}

/// Marks what has a meaning only as a part of this unit.
fn claim_files(found: &mut Runs, unit: &Unit, world: &dyn World) {
    found.claimed.extend(unit.variable_files.iter().cloned());
    for generated in &unit.generated {
        if let Contents::Copy(file) = &generated.contents {
            found.completed.insert(folder_of(file).to_owned());
            found.claimed.insert(file.clone());
        }
    }
    // The files in the unit's folder are copied to its code.
    found.completed.insert(unit.folder.clone());
    if !matches!(
        unit.code,
        Code::Elsewhere {
            is_remote: false,
            ..
        }
    ) && !unit.is_excluded
    {
        found.covered.insert(unit.folder.clone());
        let names = automatic_names(world, &unit.folder).into_iter();
        found
            .claimed
            .extend(names.map(|name| unit.folder.join(name)));
    }
}

/// The module to check the unit with, or why there is none.
fn module_of(file: &Path, unit: &Unit, world: &dyn World) -> Result<PathBuf, &'static str> {
    match &unit.code {
        _ if name_of(file) != UNIT_FILE => {
            Err("it is JSON, which is not read; list it in `exclude`")
        }
        _ if !unit.syntax_errors.is_empty() => Ok(unit.folder.clone()),
        _ if unit.is_excluded => Err("Terragrunt is told not to plan it; list it in `exclude`"),
        Code::Local(folder) | Code::LocalOrPublished(folder) if world.is_folder(folder) => {
            Ok(folder.clone())
        }
        Code::Local(_) | Code::LocalOrPublished(_) => {
            Err("its `source` names a folder that does not exist; correct the path")
        }
        Code::Elsewhere {
            is_remote: true, ..
        } => Err("its `source` must be fetched; the wrapper checks it when Terragrunt plans"),
        Code::Elsewhere { .. } => Err(
            "its `source` or an `include` cannot be known offline; the wrapper checks it when Terragrunt plans",
        ),
    }
}

/// The files in `extra_arguments`. A relative path starts where the unit's and the module's files are merged.
fn variable_files(unit: &Unit, module: &Path, world: &dyn World) -> Vec<PathBuf> {
    let locate = |argument: &Argument| {
        let Argument::File(path) = argument else {
            return None;
        };
        let copied = paths::clean(&unit.folder.join(path));
        let is_copied = copied.starts_with(&unit.folder) && world.is_file(&copied);
        Some(if is_copied {
            copied
        } else {
            paths::clean(&module.join(path))
        })
    };
    unit.arguments.iter().filter_map(locate).collect()
}

fn unread_inputs(unit: &Unit, module: &Path, world: &dyn World) -> Option<String> {
    const WRAPPER: &str = "the wrapper checks them when Terragrunt plans";
    let files = variable_files(unit, module, world);
    let is_opaque = |argument: &Argument| matches!(argument, Argument::Opaque);
    if !unit.syntax_errors.is_empty() {
        None
    } else if let Some(absent) = files.iter().find(|file| !world.is_file(file)) {
        let name = world.name_of(absent);
        Some(format!(
            "`{name}` is not there, and may replace any of its inputs; {WRAPPER}"
        ))
    } else if unit.arguments.iter().any(is_opaque) || unit.generates_unknown_values() {
        Some(format!(
            "something that cannot be known offline may replace any of its inputs; {WRAPPER}"
        ))
    } else if let Some(name) = replaced_by_opaque_text(unit, module, world) {
        Some(format!(
            "it generates `{name}` from text that cannot be known offline; the wrapper checks that when Terragrunt plans"
        ))
    } else if unit.inputs.is_open {
        Some(format!(
            "some of its inputs cannot be named offline; {WRAPPER}"
        ))
    } else {
        None
    }
}

/// One of the module's own files, which is then left unread.
fn replaced_by_opaque_text(unit: &Unit, module: &Path, world: &dyn World) -> Option<String> {
    let opaque = unit
        .generated
        .iter()
        .filter(|it| it.contents == Contents::Opaque && !it.keeps_existing);
    let mut files = opaque.filter_map(|generated| Some(module.join(generated.path.as_ref()?)));
    let replaced = files.find(|file| is_configuration(name_of(file)) && world.is_file(file))?;
    Some(world.name_of(&replaced))
}

/// The units of one module are its environments.
fn forgotten(
    units: &[(&PathBuf, Unit, PathBuf)],
    loader: &Loader,
    flavor: Flavor,
) -> BTreeMap<PathBuf, Forgotten> {
    let mut by_module: BTreeMap<&Path, Vec<(&Path, Vec<&Text>)>> = BTreeMap::new();
    for (file, unit, module) in units {
        let names = unit.inputs.known.keys().collect();
        by_module.entry(module).or_default().push((file, names));
    }
    let mut all = BTreeMap::new();
    for (module, environments) in by_module {
        let module = loader.module(&loader.world().relative(module), flavor);
        let found = forgotten_by_one(&module, &environments).into_iter();
        all.extend(found.map(|forgotten| (forgotten.file.clone(), forgotten)));
    }
    all
}

/// Whether the unit names an automatic variable file, and has a hook or a setting that may write or drop one.
fn may_change_variable_files(file: &Path, unit: &Unit, world: &dyn World) -> bool {
    let files = unit.includes.iter().map(PathBuf::as_path).chain([file]);
    files.filter_map(|file| world.text(file)).any(|text| {
        let has = |words: [&str; 2]| words.iter().any(|word| text.contains(word));
        has(["before_hook", "exclude_from_copy"]) && has(["auto.tfvars", "terraform.tfvars"])
    })
}
