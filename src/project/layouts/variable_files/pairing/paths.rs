//! What a variable file's path and a module's have in common.

use crate::project::discovery::{FoundModule, FoundVariableFile, naming};

/// The most words that a module's name is matched with.
const MAX_WORDS: usize = 8;

/// Each run of words in a name.
pub fn phrases(name: &[String]) -> impl Iterator<Item = &[String]> {
    (1..=name.len().min(MAX_WORDS)).flat_map(|length| name.windows(length))
}

/// How many leading folders the two paths share: one for `shop/envs/prod.tfvars` and `shop/app`.
pub fn shared_names(file: &FoundVariableFile, module: &FoundModule) -> usize {
    let folders = &file.path_words[..file.path_words.len().saturating_sub(1)];
    let pairs = folders.iter().zip(&module.path_words);
    pairs.take_while(|(a, b)| a == b).count()
}

pub fn is_named_by_environment(module: &FoundModule) -> bool {
    let name = module.path_words.last().map_or(&[][..], Vec::as_slice);
    name.iter()
        .all(|word| naming::is_alternative(word) || naming::is_shared(word))
}

/// A file for `prod` is not for the module in `dev`, and tests and examples keep to their own folders.
pub fn may_pair(file: &FoundVariableFile, module: &FoundModule) -> bool {
    let shared = shared_names(file, module);
    let (of_file, of_module) = (&file.path_words[shared..], &module.path_words[shared..]);
    let is_aside = |names: &[Vec<String>]| {
        let mut words = names.iter().flatten();
        words.any(|word| naming::is_example(word) || naming::is_for_tests(word))
    };
    let file_folders = &of_file[..of_file.len().saturating_sub(1)];
    if is_aside(file_folders) || is_aside(of_module) {
        return false;
    }
    let file_environments = naming::environments(of_file);
    let module_environments = naming::environments(of_module);
    file_environments.is_empty()
        || module_environments.is_empty()
        || !file_environments.is_disjoint(&module_environments)
}

/// How many specific words of the module's path also occur in the file's, after the folders that they share.
pub fn likeness(file: &FoundVariableFile, module: &FoundModule) -> usize {
    let shared = shared_names(file, module);
    let of_file = &file.path_words[shared..];
    let is_in_file = |name: &&Vec<String>| {
        let is_within = |other: &Vec<String>| other.windows(name.len()).any(|run| run == *name);
        !name
            .iter()
            .all(|word| naming::is_generic(word) || naming::is_shared(word))
            && of_file.iter().any(is_within)
    };
    let named = module.path_words[shared..].iter().filter(is_in_file);
    named.map(Vec::len).sum()
}
