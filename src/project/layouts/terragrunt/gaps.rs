//! Why a unit cannot be checked, or can be only in part.

use super::find::{FoundUnit, has_no_code};
use crate::base::world::World;
use crate::base::world::paths::{self, name_of};
use crate::lang::diagnostic::Diagnostic;
use crate::plan::config::{Loader, is_configuration};
use crate::project::terragrunt::{
    Contents, ExtraArgument, IfExists, JSON_UNIT_FILE, ModuleSource, Unit, WorkingCopy,
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const WRAPPER: &str = "the wrapper checks them when Terragrunt plans";

/// The module to check the unit with, or why there is none.
pub fn module_of<'a>(unit: &'a Unit, world: &dyn World) -> Result<&'a Path, String> {
    if unit.is_excluded {
        return Err("Terragrunt is told not to plan it; list it in `exclude`".into());
    }
    module_at_hand(unit, world)
}

pub fn module_at_hand<'a>(unit: &'a Unit, world: &dyn World) -> Result<&'a Path, String> {
    Err(match (&unit.source, unit.source.module()) {
        _ if name_of(&unit.address.file) == JSON_UNIT_FILE => "it is JSON, which is not read; list it in `exclude`",
        _ if has_no_code(unit, world) && !generates_code(unit) => "it has no `source` and no code, and no unit includes it; list it in `exclude`",
        (_, Some(module)) if world.is_folder(module) => return Ok(module),
        (_, Some(_)) => "its `source` names a folder that does not exist; correct the path",
        (ModuleSource::Elsewhere { not_fetched: Some(why), .. }, _) => return Err(format!("its `source` is {why}")),
        _ if !unit.is_whole => "it includes a file that cannot be read offline; the wrapper checks it when Terragrunt plans",
        _ => "its `source` has a part that cannot be known offline, such as a `get_env`; the wrapper checks it when Terragrunt plans",
    }
    .into())
}

pub fn generates_code(unit: &Unit) -> bool {
    let with_text = unit
        .generated
        .iter()
        .filter(|it| matches!(it.contents, Contents::Copy(_) | Contents::Text(_)));
    with_text
        .flat_map(|it| &it.path)
        .any(|path| is_configuration(name_of(path)))
}

/// The entry for the list of what is not checked. A unit on which Terragrunt surely fails has an error instead.
pub fn reason(found: &FoundUnit, loader: &Loader) -> Option<String> {
    let unit = &found.unit;
    let is_error = |problem: &Diagnostic| problem.is_refusal() && problem.doubt.is_none();
    if super::runner::problems(unit, loader).iter().any(is_error) {
        return None;
    }
    let world = loader.world();
    let module = match module_of(unit, world) {
        Ok(module) => module,
        Err(reason) => return Some(reason),
    };
    let is_opaque = |argument: &ExtraArgument| matches!(argument, ExtraArgument::Opaque);
    if let Some(absent) = variable_files(unit, loader)
        .into_iter()
        .find_map(Result::err)
    {
        let name = world.name_of(&absent);
        Some(format!(
            "`{name}` is not there, and may replace any of its inputs; {WRAPPER}"
        ))
    } else if unit.arguments.iter().any(is_opaque) || unit.generates_unknown_values() {
        Some(format!(
            "something that cannot be known offline may replace any of its inputs; {WRAPPER}"
        ))
    } else if let Some(file) = replaced_by_opaque_text(unit, module, world).first() {
        let name = world.name_of(file);
        Some(format!(
            "it generates `{name}` from text that cannot be known offline; the wrapper checks that when Terragrunt plans"
        ))
    } else if unit.inputs.is_open {
        Some(format!(
            "some of its inputs cannot be named offline; {WRAPPER}"
        ))
    } else if found.has_opaque_values {
        Some(format!("its `values` cannot be known offline; {WRAPPER}"))
    } else {
        None
    }
}

/// The variable files in `extra_arguments` that are on disk, and as errors those that are nowhere.
pub fn variable_files(unit: &Arc<Unit>, loader: &Loader) -> Vec<Result<PathBuf, PathBuf>> {
    let mut files = Vec::new();
    let copy = std::cell::LazyCell::new(|| WorkingCopy::new(unit, loader));
    for argument in &unit.arguments {
        if let ExtraArgument::File(path) = argument
            && let Some((copy, module)) = copy.as_ref().zip(unit.source.module())
        {
            let as_engine_sees_it = loader.world().relative(module).join(path);
            if (copy as &dyn World).is_file(&as_engine_sees_it) {
                files.extend(copy.on_disk(&as_engine_sees_it).map(Ok));
            } else {
                files.push(Err(paths::clean(&module.join(path))));
            }
        }
    }
    files
}

/// Those of the module's own files that are then left unread.
pub fn replaced_by_opaque_text(unit: &Unit, module: &Path, world: &dyn World) -> Vec<PathBuf> {
    let opaque = (unit.generated.iter())
        .filter(|it| it.contents == Contents::Opaque && it.if_exists != IfExists::Keep);
    let files = opaque.filter_map(|generated| Some(module.join(generated.path.as_ref()?)));
    files
        .filter(|file| is_configuration(name_of(file)) && world.is_file(file))
        .collect()
}
