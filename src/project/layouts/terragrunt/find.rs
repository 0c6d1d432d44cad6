//! Tells the units that Terragrunt runs from the files that are only there to be included, linked to or copied.

use crate::base::parallel;
use crate::base::source::File;
use crate::base::world::World;
use crate::base::world::paths::name_of;
use crate::plan::config::{RemoteModule, is_module};
use crate::preflight::contained;
use crate::project::discovery::Inventory;
use crate::project::terragrunt::{ModuleSource, STACK_FILE, Stack, UNIT_FILE, Unit, UnitAddress};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const LACKS_VALUES: &str =
    "this reads `values`, and no stack here gives it any, so this is only a warning";
const IS_SHARED: &str = "other units include this file or link to it, and it may not be run where it lies, so this is only a warning";

#[derive(Default)]
pub struct TerragruntFiles {
    pub units: Vec<FoundUnit>,
    /// The units that are not run where they lie.
    pub templates: Vec<Arc<Unit>>,
    /// The stacks that no other stack generates.
    pub stacks: BTreeMap<PathBuf, Arc<Stack>>,
    /// The files on which tfguard itself failed.
    pub failed: Vec<PathBuf>,
}

pub struct FoundUnit {
    pub unit: Arc<Unit>,
    pub name_in_stack: Option<String>,
    /// Not even the names of the `values` that its stack gives it are known.
    pub has_opaque_values: bool,
    /// The files that its stack read.
    pub stack_files: Arc<Vec<PathBuf>>,
    /// The remote sources of the blocks that lead to it.
    pub stack_sources: Vec<RemoteModule>,
    /// Why Terragrunt may never run it in this folder.
    pub may_be_template: Option<&'static str>,
}

pub fn units_and_stacks(inventory: &Inventory<'_>) -> TerragruntFiles {
    let sources = &inventory.loader.sources;
    // `terragrunt scaffold` takes its Go templates from such a folder.
    let is_scaffold = |file: &Path| file.iter().any(|name| name == ".boilerplate");
    let (stack_files, unit_files): (Vec<_>, Vec<_>) = (inventory.files.units.iter())
        .filter(|file| !is_scaffold(file))
        .partition(|file| name_of(file) == STACK_FILE);
    let mut found = TerragruntFiles::default();

    let stacks = parallel::map(&stack_files, "reading stack", |file| {
        contained(|| Stack::read(sources, file)).ok()
    });
    // What a stack copies or overwrites is checked as that stack generates it.
    let mut replaced: BTreeSet<&Path> = BTreeSet::new();
    for stack in stacks.iter().flatten() {
        let paths = stack
            .templates
            .iter()
            .chain(stack.units.keys())
            .chain(&stack.nested_stacks);
        replaced.extend(paths.map(PathBuf::as_path));
    }
    let mut addresses: Vec<UnitAddress> = Vec::new();
    for (file, stack) in stack_files.into_iter().zip(&stacks) {
        let Some(stack) = stack else {
            found.failed.push(file.clone());
            continue;
        };
        if !replaced.contains(file.as_path()) {
            addresses.extend(stack.units.keys().map(|unit| UnitAddress {
                file: unit.clone(),
                stack: Some(file.clone()),
            }));
            found.stacks.insert(file.clone(), stack.clone());
        }
    }
    let on_disk = unit_files
        .into_iter()
        .filter(|file| !replaced.contains(file.as_path()));
    addresses.extend(on_disk.map(|file| UnitAddress::on_disk(file)));

    let read = parallel::map(&addresses, "reading unit", |address| {
        contained(|| Unit::read(sources, address)).ok()
    });
    let failed = addresses
        .iter()
        .zip(&read)
        .filter(|(_, unit)| unit.is_none());
    found
        .failed
        .extend(failed.map(|(address, _)| address.file.clone()));
    let units: Vec<Arc<Unit>> = read.into_iter().flatten().collect();
    found.sort_units(units, inventory.world());
    found
}

impl TerragruntFiles {
    fn sort_units(&mut self, units: Vec<Arc<Unit>>, world: &dyn World) {
        let sharing = Sharing::of(&units, world);
        // Each unit reads its own unit file, so a change to one need not affect the stack's other units.
        let files_read = |stack: &Stack| {
            let files = stack.reads.files.iter();
            Arc::new(
                files
                    .filter(|it| name_of(it) != UNIT_FILE && !world.is_folder(it))
                    .cloned()
                    .collect(),
            )
        };
        let stack_files: BTreeMap<&PathBuf, Arc<Vec<PathBuf>>> = self
            .stacks
            .iter()
            .map(|(file, stack)| (file, files_read(stack)))
            .collect();
        for unit in units {
            let address = &unit.address;
            let stack = address.stack.as_ref().map(|file| &self.stacks[file]);
            let in_stack = stack.and_then(|stack| stack.units.get(&address.file));
            let is_shared = sharing.is_shared(&unit, world);
            let is_only_settings = has_no_code(&unit, world) && sharing.serves_others(&unit, world);
            if is_only_settings || (is_shared && sharing.is_template(&unit, world)) {
                self.templates.push(unit);
                continue;
            }
            let may_be_template = if unit.lacks_values || stack.is_some_and(|it| it.lacks_values) {
                Some(LACKS_VALUES)
            } else {
                (is_shared && unit.uses_its_location).then_some(IS_SHARED)
            };
            self.units.push(FoundUnit {
                name_in_stack: in_stack.map(|it| it.name.clone()),
                has_opaque_values: in_stack.is_some_and(|it| it.has_opaque_values),
                stack_files: address
                    .stack
                    .as_ref()
                    .map(|file| stack_files[file].clone())
                    .unwrap_or_default(),
                stack_sources: in_stack
                    .map(|it| it.remote_modules.clone())
                    .unwrap_or_default(),
                may_be_template,
                unit,
            });
        }
    }
}

/// No code lies beside it, and neither a `source` nor an included file brings any.
pub fn has_no_code(unit: &Unit, world: &dyn World) -> bool {
    matches!(&unit.source, ModuleSource::OwnFolder(package) if !is_module(world, &package.module))
        && unit.includes.is_empty()
        && unit.address.stack.is_none()
}

/// The unit files that other units use.
#[derive(Default)]
struct Sharing {
    /// Each included file, and whether a unit below its folder includes it.
    included: BTreeMap<PathBuf, bool>,
    /// The real paths of the files that unit files link to.
    link_targets: BTreeSet<PathBuf>,
    /// The unit files that another unit reads.
    read: BTreeSet<PathBuf>,
    /// The folders above the units' own.
    folders_above: BTreeSet<PathBuf>,
}

impl Sharing {
    fn of(units: &[Arc<Unit>], world: &dyn World) -> Sharing {
        let mut sharing = Sharing::default();
        for unit in units {
            for file in unit.includes.iter().filter(|it| **it != unit.address.file) {
                let is_above = file.parent().is_some_and(|it| unit.folder.starts_with(it));
                *sharing.included.entry(file.clone()).or_default() |= is_above;
            }
            let read = unit
                .reads
                .files
                .iter()
                .filter(|it| name_of(it) == UNIT_FILE && **it != unit.address.file);
            sharing.read.extend(read.cloned());
            sharing
                .folders_above
                .extend(unit.folder.ancestors().skip(1).map(Path::to_owned));
            if world.is_link(&unit.written_file) {
                sharing
                    .link_targets
                    .extend(world.real_path(&unit.written_file));
            }
        }
        sharing
    }

    fn is_shared(&self, unit: &Unit, world: &dyn World) -> bool {
        let file = &unit.address.file;
        let is_link_target = || {
            !world.is_link(file)
                && world
                    .real_path(file)
                    .is_some_and(|it| self.link_targets.contains(&it))
        };
        let is_written_for_its_readers = || {
            let asks_for_reader = |file: &Arc<File>| file.mentions("get_original_terragrunt_dir");
            unit.includes.is_empty() && unit.files.iter().any(asks_for_reader)
        };
        self.included.contains_key(file)
            || (!self.link_targets.is_empty() && is_link_target())
            || (self.read.contains(file) && is_written_for_its_readers())
    }

    fn serves_others(&self, unit: &Unit, world: &dyn World) -> bool {
        self.is_shared(unit, world)
            || self.read.contains(&unit.address.file)
            || self.folders_above.contains(&unit.folder)
    }

    /// Whether a shared file is surely not run where it lies: it cannot be, or it is the root file of the units below it.
    fn is_template(&self, unit: &Unit, world: &dyn World) -> bool {
        let is_root_file = self.included.get(&unit.address.file) == Some(&true);
        let fails_here = unit.uses_its_location && !unit.problems.is_empty();
        match unit.source.module() {
            // Code beside a root file is often there to be generated into the units, as a shared `variables.tf` is.
            _ if is_module(world, &unit.folder) => {
                is_root_file && (unit.uses_its_location || !unit.generated.is_empty())
            }
            Some(module) if !is_module(world, module) => {
                unit.problems.is_empty() || unit.uses_its_location
            }
            Some(_) => fails_here || (is_root_file && unit.uses_its_location),
            None => fails_here || is_root_file,
        }
    }
}
