//! Finds the modules that may read the paths in focus, from their [`Outline`]s alone.
//!
//! | Call in `apps/shop` | Reads `data/teams.yaml` |
//! | --- | --- |
//! | `file("../../data/teams.yaml")` | by name |
//! | `file("../../data/${name}.yaml")` | possibly |
//! | `file("sites/${name}.yaml")` | only if `../data` is written somewhere, so that `name` may climb there |

use super::file_reads::{PathPattern, is_data_file, known_folder, matching_files};
use super::focus::Focus;
use super::outline::Outline;
use super::{FileRole, FoundFiles};
use crate::base::parallel;
use crate::base::world::paths::{folder_of, name_of};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The modules that may read one of the paths with a function such as `file`, in their own code or in a child's.
#[derive(Default)]
pub struct Readers {
    pub of_paths: HashSet<PathBuf>,
    /// Those among them whose code spells out such a path.
    pub by_name: HashSet<PathBuf>,
    /// Those that may read any file at all. A unit or a test can give them any path.
    pub of_anything: HashSet<PathBuf>,
}

impl Focus<'_> {
    pub fn readers(&self, files: &FoundFiles) -> Readers {
        let is_data = |path: &&PathBuf| {
            FileRole::of(path) != Some(FileRole::Configuration) && !self.world.is_folder(path)
        };
        let data_files: Vec<&PathBuf> = self.paths.iter().filter(is_data).collect();
        if data_files.is_empty() && self.replaced_trees.is_empty() {
            return Readers::default();
        }
        let search = ReaderSearch {
            focus: self,
            files,
            variable_files: OnceLock::new(),
            data_files: data_files.into_iter().map(PathBuf::as_path).collect(),
        };
        let roots: Vec<&PathBuf> = files.configuration.keys().collect();
        let verdicts = parallel::map(&roots, "searching module", |root| {
            let tree = self.tree_of(root);
            tree.iter()
                .any(|(_, it)| !it.reads.is_empty())
                .then(|| search.reading(root, &tree))
        });
        let mut readers = Readers::default();
        for (root, verdict) in roots.into_iter().zip(verdicts) {
            readers.of_anything.extend(verdict.map(|_| root.clone()));
            readers
                .of_paths
                .extend((verdict > Some(Reading::No)).then(|| root.clone()));
            readers
                .by_name
                .extend((verdict == Some(Reading::ByName)).then(|| root.clone()));
        }
        readers
    }
}

/// Whether a module reads one of the paths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reading {
    No,
    Possibly,
    ByName,
}

struct ReaderSearch<'s> {
    focus: &'s Focus<'s>,
    files: &'s FoundFiles,
    data_files: HashSet<&'s Path>,
    variable_files: OnceLock<VariableFiles<'s>>,
}

/// The repository's variable files, by the modules that they may be passed to.
#[derive(Default)]
struct VariableFiles<'s> {
    /// Those that only the module in their own folder loads.
    automatic: HashMap<&'s Path, Vec<&'s PathBuf>>,
    /// What all the others hold. Any module may be given them.
    of_the_others: Outline,
}

type Tree<'t> = [(&'t Path, &'t Outline)];

impl<'s> ReaderSearch<'s> {
    fn reading(&self, root: &Path, tree: &Tree<'_>) -> Reading {
        let world = self.focus.world;
        // Calls in a template count too. There, `path.module` is only a name that the caller may pass.
        let mut in_templates = Outline::default();
        for (folder, outline) in tree {
            let files = outline
                .templates
                .iter()
                .flat_map(|it| matching_files(&it.locate(folder, root), world));
            files.for_each(|file| in_templates.add_reads(&world.read(&file).unwrap_or_default()));
        }
        let outlines = tree.iter().copied().chain([(root, &in_templates)]);
        let reads: Vec<(&Path, &PathPattern)> = outlines
            .flat_map(|(folder, it)| it.reads.iter().map(move |read| (folder, read)))
            .collect();
        let climbs = std::cell::LazyCell::new(|| self.climbs_of(root, tree));
        let may_read = |&(folder, pattern): &(&Path, &PathPattern)| {
            let located = pattern.locate(folder, root);
            let trees = &self.focus.replaced_trees;
            if pattern.is_exact() {
                return self.data_files.contains(&*located)
                    || trees.iter().any(|tree| located.starts_with(tree));
            }
            let start = known_folder(&located);
            let fitting = self
                .data_files
                .iter()
                .copied()
                .filter(|file| name_of(file).ends_with(pattern.ending()));
            fitting
                .chain(trees.iter().map(PathBuf::as_path))
                .any(|path| {
                    path.starts_with(&start)
                        || start.starts_with(path)
                        || (pattern.starts_unknown()
                            && tree.iter().any(|(folder, _)| path.starts_with(folder)))
                        || climbs.iter().any(|climb| leads_to(climb, path))
                })
        };
        let (exact, open): (Vec<_>, Vec<_>) = reads
            .into_iter()
            .partition(|(_, pattern)| pattern.is_exact());
        if exact.iter().any(may_read) {
            Reading::ByName
        } else if open.iter().any(may_read) {
            Reading::Possibly
        } else {
            Reading::No
        }
    }

    /// The unknown part of a path can leave its folder only with a `..`, and that has to be written somewhere: in the code,
    /// in a variable file, or in a data file that the code reads.
    fn climbs_of(&self, root: &Path, tree: &Tree<'_>) -> HashSet<String> {
        let world = self.focus.world;
        let variable_files = self.variable_files();
        let own = variable_files.automatic.get(root).into_iter().flatten();
        let mut value_files: BTreeSet<PathBuf> = own.copied().cloned().collect();
        let mut all = Outline {
            climbs: variable_files.of_the_others.climbs.clone(),
            ..Outline::default()
        };
        let mut patterns = BTreeSet::new();
        for (folder, outline) in tree {
            all.climbs.extend(outline.climbs.iter().cloned());
            patterns.extend(outline.reads.iter().map(|it| it.locate(folder, root)));
        }
        let read = patterns.iter().flat_map(|it| matching_files(it, world));
        value_files.extend(read.filter(|file| is_data_file(file)));
        for file in value_files {
            all.add_climbs(&world.read(&file).unwrap_or_default());
        }
        all.climbs
    }

    fn variable_files(&self) -> &VariableFiles<'s> {
        self.variable_files.get_or_init(|| {
            let mut sorted = VariableFiles::default();
            for file in &self.files.variable_files {
                if self.focus.is_automatic(file) {
                    let beside = sorted.automatic.entry(folder_of(file));
                    beside.or_default().push(file);
                } else {
                    let text = self.focus.world.read(file).unwrap_or_default();
                    sorted.of_the_others.add_climbs(&text);
                }
            }
            sorted
        })
    }
}

/// Whether `../NAME` could be on the way to `path`. `NAME` may be only the start of a name, as in `"../site-${var.site}"`.
fn leads_to(name: &str, path: &Path) -> bool {
    path.iter()
        .any(|part| part.as_encoded_bytes().starts_with(name.as_bytes()))
}
