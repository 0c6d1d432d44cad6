//! Those of Terragrunt's own functions that need nothing but the files at hand.
//!
//! The others, such as `get_env`, `run_cmd` and `sops_decrypt_file`, give an opaque value.

use super::reader::ConfigPath;
use super::scope::FileScope;
use super::unit::unit_file_in;
use super::{STACK_FILE, UNIT_FILE, VALUES_FILE, hooks, problems};
use crate::base::source::Span;
use crate::base::world::paths::{self, folder_of};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::syntax::Builtin;
use crate::lang::value::{Origin, Rank, Role, Type, Value, json};
use std::path::{Path, PathBuf};

pub const NAMES: [&str; 20] = [
    "abspath",
    "find_in_parent_folders",
    "get_env",
    "get_original_terragrunt_dir",
    "get_parent_terragrunt_dir",
    "get_path_from_repo_root",
    "get_path_to_repo_root",
    "get_repo_root",
    "get_terraform_commands_that_need_input",
    "get_terraform_commands_that_need_locking",
    "get_terraform_commands_that_need_parallelism",
    "get_terraform_commands_that_need_vars",
    "get_terragrunt_dir",
    "mark_as_read",
    "path_relative_from_include",
    "path_relative_to_include",
    "read_terragrunt_config",
    "read_tfvars_file",
    "run_cmd",
    "sops_decrypt_file",
];

/// The functions whose result changes when a file is used from another folder.
const DEPEND_ON_LOCATION: [&str; 9] = [
    "find_in_parent_folders",
    "get_original_terragrunt_dir",
    "get_path_from_repo_root",
    "get_path_to_repo_root",
    "get_terragrunt_dir",
    "path_relative_from_include",
    "path_relative_to_include",
    "read_terragrunt_config",
    "read_tfvars_file",
];

/// `None` where the result is opaque, or where Terragrunt would fail.
pub fn call(scope: &FileScope<'_>, name: &str, arguments: &[Value], at: Span) -> Option<Value> {
    let origin = Origin::new(at, Rank::Configuration).derived();
    let reader = scope.reader;
    if DEPEND_ON_LOCATION.contains(&name) {
        reader.uses_its_location.set(true);
    }
    match (name, arguments) {
        ("run_cmd", _) => {
            reader
                .effect
                .set(reader.effect.get().max(hooks::effect_of_run_cmd(arguments)));
            None
        }
        ("jsondecode", _) => decode_json(scope, arguments),
        ("mark_as_read", [file]) => Some(file.clone()),
        ("read_terragrunt_config", [path]) => read_config(scope, path.as_str()?, None, at),
        ("read_terragrunt_config", [path, default]) => {
            read_config(scope, path.as_str()?, Some(default), at)
        }
        ("read_tfvars_file", [path]) => read_variable_file(scope, path.as_str()?, at),
        ("find_in_parent_folders", [] | [_]) => {
            let wanted = arguments.first().map_or(Some(""), Value::as_str)?;
            let found = find_in_parent_folders(scope, wanted);
            if found.is_none() {
                let wanted = if wanted.is_empty() { UNIT_FILE } else { wanted };
                let start = scope.path.terragrunt_dir();
                scope.report_for_call(
                    at,
                    [problems::nothing_above(reader.world, start, wanted, at)],
                );
            }
            Some(path_value(&found?).at(origin))
        }
        ("find_in_parent_folders", [wanted, fallback]) => {
            let found = find_in_parent_folders(scope, wanted.as_str()?);
            Some(match found {
                Some(found) => path_value(&found).at(origin),
                None => Value::string(fallback.as_str()?).at(fallback.origin),
            })
        }
        (_, []) if name.starts_with("get_terraform_commands") => {
            let commands = commands(name).split(' ');
            let commands = commands.map(|command| Value::string(command).at(origin));
            Some(Value::list(Type::String, commands.collect()).at(origin))
        }
        _ => {
            let texts: Option<Vec<&str>> = arguments.iter().map(Value::as_str).collect();
            Some(path_value(&path(scope, name, &texts?)?).at(origin))
        }
    }
}

fn path_value(path: &Path) -> Value {
    Value::string(paths::display(path))
}

fn commands(function: &str) -> &'static str {
    match function.rsplit('_').next() {
        Some("vars") => "apply console destroy import plan push refresh",
        Some("locking") => "apply destroy import plan refresh taint untaint",
        Some("input") => "apply import init plan refresh",
        _ => "apply plan destroy",
    }
}

fn path(scope: &FileScope<'_>, function: &str, arguments: &[&str]) -> Option<PathBuf> {
    let here = scope.path.terragrunt_dir();
    let parent = || included_folder(scope, arguments.first().copied());
    Some(match (function, arguments) {
        ("abspath", [path]) if Path::new(path).is_absolute() => PathBuf::from(path),
        ("get_terragrunt_dir", []) => here.to_owned(),
        ("get_original_terragrunt_dir", []) => folder_of(scope.reader.top_file).to_owned(),
        ("get_parent_terragrunt_dir", _) => parent()?,
        ("path_relative_to_include", _) => paths::relative(here, &parent()?),
        ("path_relative_from_include", _) => paths::relative(&parent()?, here),
        ("get_repo_root", []) => repository_root(scope)?.to_owned(),
        ("get_path_from_repo_root", []) => paths::relative(here, repository_root(scope)?),
        ("get_path_to_repo_root", []) => paths::relative(repository_root(scope)?, here),
        _ => return None,
    })
}

/// The folder of the included file that a path function means.
fn included_folder(scope: &FileScope<'_>, name: Option<&str>) -> Option<PathBuf> {
    let file = match scope.includes() {
        _ if scope.path.included_by.is_some() => &scope.path.file,
        [] => &scope.path.file,
        [only] => only.file.as_ref()?,
        several => {
            let mut includes = several.iter();
            let named = includes.find(|include| Some(include.name.as_str()) == name)?;
            named.file.as_ref()?
        }
    };
    Some(folder_of(file).to_owned())
}

fn repository_root<'a>(scope: &FileScope<'a>) -> Option<&'a Path> {
    let mut folders = scope.path.terragrunt_dir().ancestors();
    folders.find(|folder| scope.reader.world.has_entry(&folder.join(".git")))
}

/// The search starts above the folder that `get_terragrunt_dir` gives. With no name, it looks for a unit file.
fn find_in_parent_folders(scope: &FileScope<'_>, wanted: &str) -> Option<PathBuf> {
    let world = scope.reader.world;
    let candidate = |folder: &Path| match wanted {
        "" => unit_file_in(world, folder),
        _ => paths::clean(&folder.join(wanted.trim_start_matches('/'))),
    };
    let folders = scope.path.terragrunt_dir().ancestors().skip(1);
    folders.map(candidate).find(|path| world.kind(path).is_ok())
}

fn from_terragrunt_dir(scope: &FileScope<'_>, path: &str) -> PathBuf {
    paths::clean(&scope.path.terragrunt_dir().join(path))
}

fn read_config(
    scope: &FileScope<'_>,
    path: &str,
    default: Option<&Value>,
    at: Span,
) -> Option<Value> {
    let reader = scope.reader;
    let mut file = from_terragrunt_dir(scope, path);
    if reader.world.is_folder(&file) {
        file = unit_file_in(reader.world, &file);
    }
    match (
        paths::name_of(&file),
        reader.tree.values.get(folder_of(&file)),
    ) {
        (VALUES_FILE, Some(values)) => Some(values.clone()),
        _ if !reader.world.is_file(&file) => {
            if default.is_none() {
                scope.report_for_call(at, [problems::missing_file(reader.world, &file, at)]);
            }
            default.cloned()
        }
        (STACK_FILE, _) => reader.stack_value(&file),
        (VALUES_FILE, None) => read_assignments(scope, &file, at),
        _ => {
            let config = reader.config(&ConfigPath::alone(&file));
            scope.report_for_call(at, config.problems.iter().cloned());
            let fails = |problem: &Diagnostic| problem.doubt.is_none();
            (!config.problems.iter().any(fails)).then(|| config.as_value())
        }
    }
}

fn read_assignments(scope: &FileScope<'_>, file: &Path, at: Span) -> Option<Value> {
    let world = scope.reader.world;
    if !world.has_entry(file) {
        scope.report_for_call(at, [problems::missing_file(world, file, at)]);
    }
    let read = scope.reader.assignments(file);
    read.map_err(|problem| scope.report_for_call(at, problem.map(|it| *it)))
        .ok()
}

/// Terragrunt gives the file as JSON text. The values are kept for `jsondecode`, with their origins.
fn read_variable_file(scope: &FileScope<'_>, path: &str, at: Span) -> Option<Value> {
    let file = from_terragrunt_dir(scope, path);
    // A stack writes its `values` over any such file that the unit's source has.
    let generated = scope.reader.tree.values.get(folder_of(&file));
    let values = match generated.filter(|_| paths::name_of(&file) == VALUES_FILE) {
        Some(values) => values.clone(),
        None => read_assignments(scope, &file, at)?,
    };
    let text = Value::string(json::encode(&values)?).at(values.origin);
    let file = scope.reader.tree.on_disk(&file, scope.reader.world);
    scope.reader.variable_files.borrow_mut().push(file);
    let mut file_values = scope.reader.file_values.borrow_mut();
    file_values.insert(values.origin.span, values);
    Some(text)
}

fn decode_json(scope: &FileScope<'_>, arguments: &[Value]) -> Option<Value> {
    if let [text] = arguments
        && text.origin.role == Role::Written
        && let Some(values) = scope.reader.file_values.borrow().get(&text.origin.span)
    {
        return Some(values.clone());
    }
    let built_in = crate::lang::functions::signature(Builtin::JsonDecode);
    let decoded = built_in.call(&mut arguments.to_vec(), &scope.context.host);
    decoded.ok()
}
