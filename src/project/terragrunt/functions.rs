//! Those of Terragrunt's own functions that need nothing but the files at hand.
//!
//! The others, such as `get_env`, `run_cmd` and `sops_decrypt_file`, are unknown to the evaluator,
//! and therefore opaque.

use super::reader::Place;
use super::scope::FileScope;
use super::{JSON_UNIT_FILE, UNIT_FILE};
use crate::base::source::Span;
use crate::base::world::paths::{self, folder_of};
use crate::lang::value::{Origin, Rank, Role, Type, Value, json};
use std::path::{Path, PathBuf};

pub const NAMES: [&str; 17] = [
    "abspath",
    "find_in_parent_folders",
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
];

/// `None` where the result is opaque, or where Terragrunt would fail.
pub fn call(scope: &FileScope<'_>, name: &str, arguments: &[Value], at: Span) -> Option<Value> {
    let origin = Origin::new(at, Rank::Configuration).derived();
    match (name, arguments) {
        ("jsondecode", _) => decode_json(scope, arguments),
        ("mark_as_read", [file]) => Some(file.clone()),
        ("read_terragrunt_config", [path]) => read_config(scope, path.as_str()?, None),
        ("read_terragrunt_config", [path, default]) => {
            read_config(scope, path.as_str()?, Some(default))
        }
        ("read_tfvars_file", [path]) => read_variable_file(scope, path.as_str()?),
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
    let here = folder_of(&scope.place.subject);
    let parent = || included_folder(scope, arguments.first().copied());
    Some(match (function, arguments) {
        ("abspath", [path]) if Path::new(path).is_absolute() => PathBuf::from(path),
        ("find_in_parent_folders", []) => find_in_parent_folders(scope, "")?,
        ("find_in_parent_folders", [wanted]) => find_in_parent_folders(scope, wanted)?,
        ("get_terragrunt_dir", []) => here.to_owned(),
        ("get_original_terragrunt_dir", []) => folder_of(scope.reader.unit_file).to_owned(),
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
        _ if scope.place.is_included() => &scope.place.file,
        [] => &scope.place.file,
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
    let mut folders = folder_of(&scope.place.subject).ancestors();
    folders.find(|folder| scope.reader.world.has_entry(&folder.join(".git")))
}

fn unit_file_in(scope: &FileScope<'_>, folder: &Path) -> PathBuf {
    let json = folder.join(JSON_UNIT_FILE);
    if scope.reader.world.is_file(&json) {
        json
    } else {
        folder.join(UNIT_FILE)
    }
}

/// The search starts above the folder of the file on whose behalf it is made.
fn find_in_parent_folders(scope: &FileScope<'_>, wanted: &str) -> Option<PathBuf> {
    let candidate = |folder: &Path| match wanted {
        "" => unit_file_in(scope, folder),
        _ => paths::clean(&folder.join(wanted.trim_start_matches('/'))),
    };
    let folders = folder_of(&scope.place.subject).ancestors().skip(1);
    folders
        .map(candidate)
        .find(|path| scope.reader.world.kind(path).is_ok())
}

fn from_subject(scope: &FileScope<'_>, path: &str) -> PathBuf {
    paths::clean(&folder_of(&scope.place.subject).join(path))
}

fn read_config(scope: &FileScope<'_>, path: &str, default: Option<&Value>) -> Option<Value> {
    let mut file = from_subject(scope, path);
    if scope.reader.world.is_folder(&file) {
        file = unit_file_in(scope, &file);
    }
    match paths::name_of(&file) {
        _ if !scope.reader.world.is_file(&file) => default.cloned(),
        "terragrunt.stack.hcl" => None,
        "terragrunt.values.hcl" => scope.reader.assignments(&file),
        _ => Some(scope.reader.config(&Place::alone(&file)).as_value()),
    }
}

/// Terragrunt gives the file as JSON text. The values are kept for `jsondecode`, with their origins.
fn read_variable_file(scope: &FileScope<'_>, path: &str) -> Option<Value> {
    let file = from_subject(scope, path);
    let values = scope.reader.assignments(&file)?;
    let text = Value::string(json::encode(&values)?).at(values.origin);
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
    let built_in = crate::lang::functions::find("jsondecode")?;
    let decoded = built_in.call(&mut arguments.to_vec(), &scope.context.host);
    decoded.ok()
}
