//! Groups a module's variable files into the sets that are passed together.
//!
//! | Files | Sets |
//! | --- | --- |
//! | `dev.tfvars` and `prod.tfvars` | two, of one file each |
//! | `prod/dns.tfvars` and `prod/network.tfvars`, which set different names | one, of both |
//! | `common.tfvars`, `dev.tfvars` and `prod.tfvars` | two, each starting with `common.tfvars` |
//!
//! The files that always go together form a layer. A layer goes under another if the words in its path are a subset of
//! the other's.

use crate::base::source::Text;
use crate::base::world::paths::folder_of;
use crate::project::discovery::{FoundModule, FoundVariableFile, naming};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A label with more words than this is not searched for the layers under it.
const MAX_WORDS: usize = 6;
/// At most this many layers with one label are tried.
const MAX_LAYERS: usize = 8;

/// The words that tell one environment from another.
type Label = Vec<String>;

/// Files that always go together.
struct Layer<'a> {
    files: Vec<&'a FoundVariableFile>,
    label: Label,
    names: foldhash::HashSet<&'a Text>,
    /// Its name says that others build on it, so they may set the same names again.
    is_shared: bool,
    may_be_environment: bool,
    /// An example, or a test's file, goes with nothing else.
    stands_alone: bool,
    /// How many folders it has in common with the module.
    nearness: usize,
}

/// Each set of files, in the order in which they are passed.
pub fn of<'a>(
    module: &FoundModule,
    files: &[&'a FoundVariableFile],
) -> Vec<Vec<&'a FoundVariableFile>> {
    let mut by_folder: BTreeMap<&Path, Vec<&FoundVariableFile>> = BTreeMap::new();
    for file in files {
        let folder = by_folder.entry(folder_of(&file.path));
        folder.or_default().push(file);
    }
    let in_folders = by_folder.values();
    let mut layers: Vec<Layer> = in_folders.flat_map(|files| layers(module, files)).collect();
    // From the most general to the most particular.
    layers.sort_by_key(|layer| (layer.label.len(), !layer.is_shared, layer.nearness));

    let mut by_label: foldhash::HashMap<&Label, Vec<usize>> = Default::default();
    let mut is_under_another = vec![false; layers.len()];
    let mut stacks = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        let mut stack = Vec::new();
        if !layer.stands_alone {
            stack = under(layer, &layers, &by_label);
            by_label.entry(&layer.label).or_default().push(index);
        }
        for &lower in &stack {
            is_under_another[lower] = true;
        }
        stack.push(index);
        stacks.push(stack);
    }
    let tops = stacks.iter().zip(is_under_another);
    let files_of = |stack: &Vec<usize>| {
        let files = stack.iter().flat_map(|&layer| &layers[layer].files);
        files.copied().collect()
    };
    tops.filter(|(_, is_under)| !is_under)
        .map(|(stack, _)| files_of(stack))
        .collect()
}

/// The earlier layers that `top` builds on, the lowest first.
fn under(
    top: &Layer,
    layers: &[Layer],
    by_label: &foldhash::HashMap<&Label, Vec<usize>>,
) -> Vec<usize> {
    let mut candidates = Vec::new();
    for label in parts_of(&top.label) {
        let with_label = by_label.get(&label).into_iter().flatten();
        candidates.extend(with_label.take(MAX_LAYERS).copied());
    }
    candidates.sort_unstable();
    let mut chosen: Vec<usize> = Vec::new();
    for &index in candidates.iter().rev() {
        let lower = &layers[index];
        let is_apart = |other: &Layer| lower.names.is_disjoint(&other.names);
        let fits = is_apart(top) && chosen.iter().all(|&other| is_apart(&layers[other]));
        // An environment may itself be called `shared`. It then sets nothing that the others do not.
        let is_peer = lower.may_be_environment && lower.names.is_subset(&top.names);
        if (lower.is_shared && !is_peer) || fits {
            chosen.push(index);
        }
    }
    chosen.reverse();
    chosen
}

/// Every subset of a label's words.
fn parts_of(label: &Label) -> Vec<Label> {
    if label.len() > MAX_WORDS {
        return vec![Label::new(), label.clone()];
    }
    let mut parts = vec![Label::new()];
    for word in label {
        let with_word = |part: &Label| [part.as_slice(), std::slice::from_ref(word)].concat();
        parts.extend(parts.iter().map(with_word).collect::<Vec<_>>());
    }
    parts
}

/// The layers in one folder.
fn layers<'a>(module: &FoundModule, files: &[&'a FoundVariableFile]) -> Vec<Layer<'a>> {
    let mut setters: foldhash::HashMap<&Text, usize> = Default::default();
    for file in files.iter().filter(|file| !says_shared(file)) {
        for name in &file.names {
            *setters.entry(name).or_default() += 1;
        }
    }
    let is_alternative = |file: &FoundVariableFile| {
        let label = label(module, &[file.stem_words().to_vec()]);
        label.iter().any(|word| naming::is_alternative(word))
    };
    let has_alternatives = files.iter().any(|file| is_alternative(file));
    let is_part = |file: &FoundVariableFile| {
        // An empty file among environments is one more of them.
        let is_choice = is_alternative(file) || (file.names.is_empty() && has_alternatives);
        !(is_choice || says_shared(file) || stands_alone(module, file))
            && file.names.iter().all(|name| setters[name] == 1)
    };
    let (mut parts, mut others): (Vec<_>, Vec<_>) = files.iter().partition(|file| is_part(file));
    if parts.len() == 1 {
        others.append(&mut parts);
    }
    let mut layers = Vec::new();
    for file in others {
        let is_lone_part = files.len() > 1 && is_part(file);
        layers.push(layer(module, vec![file], !is_lone_part));
    }
    if !parts.is_empty() {
        layers.push(layer(module, parts, false));
    }
    layers
}

fn layer<'a>(
    module: &FoundModule,
    files: Vec<&'a FoundVariableFile>,
    uses_stem: bool,
) -> Layer<'a> {
    let first = files[0];
    let names = own_names(module, first);
    let names = &names[..names.len() - usize::from(!uses_stem)];
    Layer {
        label: label(module, names),
        names: files.iter().flat_map(|file| &file.names).collect(),
        is_shared: files.len() == 1 && first.is_named_as_shared(),
        may_be_environment: (names.iter().flatten())
            .any(|word| word == "shared" || word == "global"),
        stands_alone: stands_alone(module, first),
        nearness: naming::shared_depth(&first.path, &module.folder),
        files,
    }
}

/// The words that identify an environment: `eu` and `prod` in `envs/shop-eu-prod.tfvars`, for the module `shop`.
fn label(module: &FoundModule, names: &[Vec<String>]) -> Label {
    let mut label = BTreeSet::new();
    for name in names {
        let mut words = name.clone();
        for own in module.path_words.iter().filter(|own| !own.is_empty()) {
            if let Some(start) = words.windows(own.len()).position(|run| run == own) {
                words.drain(start..start + own.len());
            }
        }
        words.retain(|word| !naming::is_generic(word) && !naming::is_shared(word));
        label.extend(words.into_iter().map(naming::usual_spelling));
    }
    label.into_iter().collect()
}

/// The names on a file's path below the folder that it has in common with the module.
fn own_names<'a>(module: &FoundModule, file: &'a FoundVariableFile) -> &'a [Vec<String>] {
    let own = file.path.iter().count() - naming::shared_depth(&file.path, &module.folder);
    &file.path_words[file.path_words.len().saturating_sub(own)..]
}

fn says_shared(file: &FoundVariableFile) -> bool {
    file.stem_words().iter().any(|word| naming::is_shared(word))
}

pub fn stands_alone(module: &FoundModule, file: &FoundVariableFile) -> bool {
    let mut words = own_names(module, file).iter().flatten();
    words.any(|word| naming::is_example(word) || naming::is_for_tests(word))
}
