//! The rules for the layout of `src/` that the compiler does not know.

use crate::support::repository;
use regex::Regex;
use std::fs;
use std::path::{Path, PathBuf};

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_in(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.with_extension(path.extension().unwrap_or("rs".as_ref()))],
    }
}

/// The modules that a file declares with this visibility, in order.
fn modules_in(file: &str, visibility: &str) -> Vec<String> {
    let text = fs::read_to_string(repository(file)).unwrap();
    let declaration = Regex::new(&format!(r"(?m)^{visibility}mod (\w+);")).unwrap();
    let names = declaration.captures_iter(&text);
    names.map(|found| found[1].to_owned()).collect()
}

/// The folder of each crate, the lower one first.
const CRATES: [&str; 2] = ["src/core", "src"];

/// The public modules of each layer, such as `lang::value`, each after all that it may use.
fn modules() -> Vec<String> {
    let mut modules = Vec::new();
    for (folder, visibility) in CRATES.into_iter().zip(["pub ", ""]) {
        let layers = modules_in(&format!("{folder}/lib.rs"), visibility);
        for layer in layers.into_iter().filter(|layer| layer != "properties") {
            let names = modules_in(&format!("{folder}/{layer}/mod.rs"), "pub ");
            modules.extend(names.iter().map(|name| format!("{layer}::{name}")));
            modules.push(layer);
        }
    }
    modules
}

/// The position of the module that a path such as `lang::value::Type` lies in.
fn position_of(path: &str, modules: &[String]) -> Option<usize> {
    let path = format!("{path}::");
    let holds_it = |module: &String| path.starts_with(&format!("{module}::"));
    modules.iter().position(holds_it)
}

/// The paths from `crate::` that a file's code names. Its unit tests may use any.
fn used_by(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let path = Regex::new(r"crate::(\w+)(?:::(\w+)|::\{([^;]*)\};)?").unwrap();
    let mut used = Vec::new();
    for found in path.captures_iter(code) {
        let names = found.get(2).or(found.get(3));
        let names = names.map_or("", |names| names.as_str()).split(',');
        used.extend(names.map(|name| format!("{}::{}", &found[1], name.trim())));
    }
    used.retain(|path| !path.ends_with("::"));
    used
}

#[test]
fn a_module_uses_only_those_above_it() {
    let modules = modules();
    for layer in ["base", "frontend"] {
        assert!(modules.iter().any(|module| module == layer));
    }
    for file in files_in(&repository("src")) {
        let inside = |folder| file.strip_prefix(repository(folder)).ok();
        let own = CRATES
            .into_iter()
            .find_map(inside)
            .unwrap()
            .to_str()
            .unwrap();
        let Some(own) = own
            .strip_suffix(".rs")
            .filter(|own| !own.ends_with("/tests"))
        else {
            continue;
        };
        let Some(position) = position_of(&own.replace('/', "::"), &modules) else {
            continue;
        };
        for used in used_by(&file) {
            assert!(
                position_of(&used, &modules).is_none_or(|other| other <= position),
                "{own}.rs uses `{used}`, which is declared after it"
            );
        }
    }
}

#[test]
fn each_file_opens_with_its_job() {
    for file in files_in(&repository("src"))
        .iter()
        .filter(|file| file.extension().unwrap() == "rs")
    {
        assert!(
            fs::read_to_string(file).unwrap().starts_with("//! "),
            "{}",
            file.display()
        );
    }
}

#[test]
fn the_manual_lists_the_folders_in_their_order() {
    let manual = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let mut rest = manual.split("## Layers").nth(1).unwrap();
    for module in modules().iter().filter_map(|path| path.split_once("::")) {
        let name = format!("`{}`", module.1);
        rest = rest
            .split_once(&name)
            .unwrap_or_else(|| panic!("{name} is missing, or out of order"))
            .1;
    }
}
