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

/// The top-level modules, in the order of `lib.rs`.
fn layers() -> Vec<String> {
    let text = fs::read_to_string(repository("src/lib.rs")).unwrap();
    let declaration = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    declaration
        .captures_iter(&text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// The top-level modules that a file's code names. Its unit tests may use any.
fn used_by(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let path = Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let mut used = Vec::new();
    for found in path.captures_iter(code) {
        let names = found.get(1).or(found.get(2)).unwrap().as_str().split(',');
        used.extend(names.map(|name| name.trim().split("::").next().unwrap().to_owned()));
    }
    used
}

#[test]
fn a_folder_uses_only_those_above_it() {
    let layers = layers();
    assert!(layers.len() > 20);
    for (position, layer) in layers.iter().enumerate() {
        for file in files_in(&repository("src").join(layer))
            .iter()
            .filter(|file| file.extension().unwrap() == "rs")
        {
            let used = used_by(file);
            let below = used
                .iter()
                .find(|name| layers[position + 1..].contains(name));
            assert_eq!(
                below,
                None,
                "{} uses a module that lib.rs lists after `{layer}`",
                file.display()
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
    let mut rest = manual.split("## Layout").nth(1).unwrap();
    for layer in layers()
        .iter()
        .filter(|layer| !["fuzzing", "properties"].contains(&layer.as_str()))
    {
        let name = format!("`{layer}`");
        rest = rest
            .split_once(&name)
            .unwrap_or_else(|| panic!("{name} is missing, or out of order"))
            .1;
    }
}
