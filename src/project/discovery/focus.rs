//! Finds the modules that some paths can affect without parsing any, so that the others need never be parsed.
//!
//! | Path | Modules in focus |
//! | --- | --- |
//! | `apps/shop/` | those in it |
//! | `modules/net/main.tf` | `modules/net`, and all that call it |
//! | `data/teams.yaml` | those with a call such as `file("../../data/${name}.yaml")`, and all that call them |
//!
//! The focus may be too wide, but never too narrow. It works on [`Outline`]s.

use super::outline::Outline;
use super::{FileRole, FoundFiles, FoundVariableFile, Readers, governs_its_folder};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::config::{Loader, is_configuration};
use crate::plan::inputs::is_automatic;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What a folder among the paths stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folders {
    /// The user named it, to check what is in it.
    Named,
    /// git lists it as changed, so it is a submodule or a link. Whatever uses something in it is affected too.
    Replaced,
}

/// All paths are absolute.
pub struct Focus<'a> {
    pub(super) world: &'a dyn World,
    /// Each path under every name that links give it.
    pub(super) paths: Vec<PathBuf>,
    /// The same, and the folder of each that governs its folder. All that lies below one of these is in focus.
    tops: HashSet<PathBuf>,
    /// Those of `paths` that stand for all that is below them, and that others may call or read.
    pub(super) replaced_trees: Vec<PathBuf>,
    /// By folder. It includes the modules that are called though they are excluded or ignored.
    outlines: HashMap<PathBuf, Outline>,
    /// For each folder, the modules that call it or link to one of its files.
    users: HashMap<PathBuf, Vec<PathBuf>>,
}

impl<'a> Focus<'a> {
    pub fn on(
        paths: &[PathBuf],
        folders: Folders,
        files: &FoundFiles,
        world: &'a dyn World,
    ) -> Focus<'a> {
        let links: Vec<(&PathBuf, PathBuf)> = files
            .links
            .iter()
            .filter_map(|link| Some((link, world.end_of_links(link)?)))
            .collect();
        let mut paths = paths.to_vec();
        for path in paths.clone() {
            for (link, target) in &links {
                if let Ok(rest) = path.strip_prefix(target) {
                    paths.push(link.iter().chain(rest).collect());
                } else if folders == Folders::Replaced && target.starts_with(&path) {
                    paths.push(link.to_path_buf());
                }
            }
        }
        let is_tree = |path: &&PathBuf| {
            folders == Folders::Replaced && FileRole::of(path).is_none() && !world.is_file(path)
        };
        let governed = paths
            .iter()
            .filter(|it| governs_its_folder(it))
            .map(|it| folder_of(it).to_owned());
        let mut focus = Focus {
            world,
            tops: governed.chain(paths.iter().cloned()).collect(),
            replaced_trees: paths.iter().filter(is_tree).cloned().collect(),
            paths,
            outlines: HashMap::default(),
            users: HashMap::default(),
        };
        focus.search_modules(files);
        for (link, target) in links
            .iter()
            .filter(|(link, _)| is_configuration(name_of(link)))
        {
            let users = focus.users.entry(folder_of(target).to_owned()).or_default();
            users.push(folder_of(link).to_owned());
        }
        focus
    }

    fn search_modules(&mut self, files: &FoundFiles) {
        let world = self.world;
        let modules: Vec<_> = files.configuration.iter().collect();
        let outlines = parallel::map(&modules, "searching module", |(folder, files)| {
            outline_of(folder, files, world)
        });
        self.outlines.extend(
            modules
                .iter()
                .map(|(folder, _)| folder.to_path_buf())
                .zip(outlines),
        );
        let mut pending: Vec<PathBuf> = files.configuration.keys().cloned().collect();
        while let Some(folder) = pending.pop() {
            let mut callees = self.outlines[&folder].callees.clone();
            for written in callees
                .clone()
                .iter()
                .filter(|it| !files.configuration.contains_key(*it))
            {
                let Some(real) = world.real_path(written) else {
                    continue;
                };
                if !self.outlines.contains_key(&real) {
                    let names = world
                        .file_names(&real)
                        .into_iter()
                        .filter(|name| is_configuration(name));
                    let files: Vec<PathBuf> = names.map(|name| real.join(name)).collect();
                    self.outlines
                        .insert(real.clone(), outline_of(&real, &files, world));
                    pending.push(real.clone());
                }
                callees.push(real);
            }
            for callee in &callees {
                self.users
                    .entry(callee.clone())
                    .or_default()
                    .push(folder.clone());
            }
            self.outlines.entry(folder).or_default().callees = callees;
        }
    }

    /// A module and all that it calls, directly or not.
    pub(super) fn tree_of<'s>(&'s self, root: &'s Path) -> Vec<(&'s Path, &'s Outline)> {
        let (mut tree, mut pending, mut seen) = (Vec::new(), vec![root], HashSet::default());
        while let Some(folder) = pending.pop() {
            if let Some(outline) = self.outlines.get(folder).filter(|_| seen.insert(folder)) {
                pending.extend(outline.callees.iter().map(PathBuf::as_path));
                tree.push((folder, outline));
            }
        }
        tree
    }

    /// Drops the modules that the paths cannot affect, with their variable files and tests. It drops nothing if that could
    /// change how the rest is run.
    pub fn narrow(
        &self,
        files: &mut FoundFiles,
        readers: &Readers,
        loader: &Loader,
        flavor: Flavor,
    ) {
        let mut kept = self.affected_modules(readers);
        let tests = self.add_tested_modules(files, &mut kept);
        // A module is run in another way if something calls it. One caller is enough to show that.
        let is_found = |folder: &&PathBuf| files.configuration.contains_key(*folder);
        let callers = kept
            .iter()
            .filter_map(|folder| self.users.get(folder)?.iter().find(is_found).cloned());
        kept.extend(callers.collect::<Vec<_>>());
        if files
            .configuration
            .keys()
            .all(|folder| kept.contains(folder))
        {
            return;
        }

        let mut variable_files = BTreeSet::new();
        for path in &files.variable_files {
            let is_kept = self.is_at_a_path(path)
                || self.module_around(path).is_some_and(|it| kept.contains(it));
            if !self.is_automatic(path) {
                let file = FoundVariableFile::read(path, &files.top, &loader.sources, flavor);
                let may_take = |folder: &PathBuf| {
                    let outline = self.outlines.get(folder);
                    outline.is_some_and(|it| {
                        it.has_json
                            || file
                                .names
                                .iter()
                                .any(|name| it.variables.contains(name.as_str()))
                    })
                };
                // Pairing such a file means comparing it with every module.
                if !self.belongs_where_it_lies(&file) && (is_kept || kept.iter().any(may_take)) {
                    return;
                }
            }
            variable_files.extend(is_kept.then(|| path.clone()));
        }
        files.variable_files = variable_files;
        files.tests = tests;
        files.keep_modules(|folder| kept.contains(folder));
    }

    fn is_at_a_path(&self, file: &Path) -> bool {
        file.ancestors().any(|it| self.tops.contains(it))
    }

    fn module_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors()
            .find(|folder| self.outlines.contains_key(*folder))
    }

    /// Whether the engine loads the file automatically, in a module that holds no files for others.
    pub(super) fn is_automatic(&self, path: &Path) -> bool {
        let folder = folder_of(path);
        is_automatic(name_of(path))
            && self.outlines.contains_key(folder)
            && !self.is_linked_into_others(folder)
    }

    fn is_linked_into_others(&self, folder: &Path) -> bool {
        let mut users = self.users.get(folder).into_iter().flatten();
        users.any(|user| {
            self.outlines
                .get(user)
                .is_none_or(|it| !it.callees.iter().any(|callee| callee == folder))
        })
    }

    /// Whether the module around a file declares its names, so that pairing looks no further.
    fn belongs_where_it_lies(&self, file: &FoundVariableFile) -> bool {
        self.module_around(&file.path).is_some_and(|folder| {
            let variables = &self.outlines[folder].variables;
            !self.is_linked_into_others(folder)
                && file
                    .names
                    .iter()
                    .all(|name| variables.contains(name.as_str()))
        })
    }

    fn affected_modules(&self, readers: &Readers) -> HashSet<PathBuf> {
        let is_code = |path: &&PathBuf| FileRole::of(path) == Some(FileRole::Configuration);
        let mut pending: Vec<&Path> = self
            .paths
            .iter()
            .filter(is_code)
            .map(|path| folder_of(path))
            .collect();
        let is_replaced = |folder: &&PathBuf| {
            self.replaced_trees
                .iter()
                .any(|tree| folder.starts_with(tree))
        };
        pending.extend(self.users.keys().filter(is_replaced).map(PathBuf::as_path));
        let mut affected = HashSet::default();
        while let Some(folder) = pending.pop() {
            if affected.insert(folder.to_owned()) {
                pending.extend(
                    self.users
                        .get(folder)
                        .into_iter()
                        .flatten()
                        .map(PathBuf::as_path),
                );
            }
        }
        affected.extend(readers.of_paths.iter().cloned());
        affected.extend(
            self.outlines
                .keys()
                .filter(|folder| self.is_at_a_path(folder))
                .cloned(),
        );
        let around = self.paths.iter().flat_map(|path| path.ancestors());
        affected.extend(
            around
                .filter(|it| self.outlines.contains_key(*it))
                .map(Path::to_owned),
        );
        affected
    }

    /// A test may run a module other than its owner, and needs both. Returns the test files to keep.
    fn add_tested_modules(
        &self,
        files: &FoundFiles,
        kept: &mut HashSet<PathBuf>,
    ) -> BTreeSet<PathBuf> {
        let affected = kept.clone();
        let mut tests = BTreeSet::new();
        for file in &files.tests {
            // The owner is the module around the file, or around its `tests` folder.
            let mut needed: Vec<PathBuf> = Vec::new();
            let text = self.world.read(file).unwrap_or_default();
            let mut outline = Outline::default();
            for owner in [
                self.module_around(file),
                self.module_around(folder_of(folder_of(file))),
            ]
            .into_iter()
            .flatten()
            {
                outline.add_code(&text, false, owner);
                needed.push(owner.to_owned());
            }
            needed.append(&mut outline.callees);
            if self.is_at_a_path(file)
                || !outline.climbs.is_empty()
                || needed.iter().any(|it| affected.contains(it))
            {
                tests.insert(file.clone());
                kept.extend(needed);
            }
        }
        tests
    }
}

fn outline_of(folder: &Path, files: &[PathBuf], world: &dyn World) -> Outline {
    let mut outline = Outline::default();
    for file in files {
        outline.add_code(
            &world.read(file).unwrap_or_default(),
            name_of(file).ends_with(".json"),
            folder,
        );
    }
    outline
}
