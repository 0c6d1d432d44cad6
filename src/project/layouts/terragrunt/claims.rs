//! What the units mean for the layouts that come later: which files are Terragrunt's, and which modules it completes.

use super::find::TerragruntFiles;
use super::gaps::generates_code;
use crate::base::source::FileKind;
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::syntax;
use crate::plan::config::{Loader, is_configuration, is_module};
use crate::project::discovery::{Inventory, automatic_names};
use crate::project::layouts::{Names, Runs};
use crate::project::terragrunt::{Contents, ModuleSource, Unit};
use ecow::eco_format;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn add(all: &TerragruntFiles, inventory: &Inventory<'_>, found: &mut Runs) {
    let world = inventory.world();
    let units = || all.units.iter().map(|found| &*found.unit);
    let templates = all.templates.iter().map(|unit| &**unit);
    found.generated_names = generated_names(units().chain(templates), inventory.loader);
    let mut endings: BTreeSet<&Path> = BTreeSet::new();
    for unit in units() {
        claim_files(unit, world, found);
        if adds_declarations(unit, world) {
            endings.extend(unit.source.endings().iter().map(PathBuf::as_path));
        }
    }
    for id in inventory.modules.ids() {
        let folder = &inventory.modules[id].folder;
        if tails(folder).any(|tail| endings.contains(tail)) {
            found.completed.insert(folder.clone());
        }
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
            Contents::Backend(_) | Contents::Removed | Contents::Opaque => None,
        };
        let Some(file) = file else { continue };
        for block in &syntax::parse_body(&file).body.blocks {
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

/// For `a/b`: `a/b`, `b` and the empty path.
fn tails(path: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(path), |path| {
        let mut rest = path.components();
        rest.next().map(|_| rest.as_path())
    })
}

fn adds_declarations(unit: &Unit, world: &dyn World) -> bool {
    let has_own_code = || is_module(world, folder_of(&unit.written_file));
    unit.may_declare_more()
        || generates_code(unit)
        || (!matches!(unit.source, ModuleSource::OwnFolder(_)) && has_own_code())
}

/// Marks the files that have a meaning only as a part of this unit.
fn claim_files(unit: &Unit, world: &dyn World, found: &mut Runs) {
    found.claimed.extend(unit.variable_files.iter().cloned());
    for generated in &unit.generated {
        if let Contents::Copy(file) = &generated.contents {
            found.completed.insert(folder_of(file).to_owned());
            found.claimed.insert(file.clone());
        }
    }
    // With `contents = local.is_dev ? file("dev/net.tf") : file("net.tf")`, either file may be copied.
    if unit
        .generated
        .iter()
        .any(|it| it.contents == Contents::Opaque)
    {
        let code = unit
            .reads
            .files
            .iter()
            .filter(|file| is_configuration(name_of(file)));
        let folders = code.map(|file| folder_of(file));
        found.completed.extend(
            folders
                .filter(|it| unit.source.module() != Some(it))
                .map(Path::to_owned),
        );
    }
    // The files in the unit's folder are copied to its module.
    let folder = folder_of(&unit.written_file);
    found.completed.insert(folder.to_owned());
    let may_be_own_folder = matches!(
        unit.source,
        ModuleSource::Elsewhere {
            is_remote: false,
            ..
        }
    );
    if !may_be_own_folder && !unit.is_excluded {
        found.covered.insert(folder.to_owned());
        let names = automatic_names(world, folder).into_iter();
        found.claimed.extend(names.map(|name| folder.join(name)));
    }
}
