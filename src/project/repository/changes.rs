//! A set of changed files, and the runs that it affects.

use super::discovery::FileKind;
use super::git::Git;
use super::gitignore::Ignored;
use super::removals::AfterRemovals;
use super::run::{Run, RunKind};
use super::staged::Staged;
use super::survey::Survey;
use super::watched::Seen;
use crate::analysis::redact::Finding;
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::plan::inputs::is_automatic;
use crate::preflight::settings;
use anyhow::Context;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What git says has changed, and the world in which to check it.
pub struct Changes {
    /// Absolute. Some may no longer exist.
    pub paths: Vec<PathBuf>,
    pub world: Arc<dyn World>,
    staged: Option<Arc<Staged>>,
}

fn git(world: &dyn World) -> anyhow::Result<Git> {
    Git::around(world).context("this folder is in no git repository")
}

impl Changes {
    pub fn since(revision: &str, world: Arc<dyn World>) -> anyhow::Result<Changes> {
        Ok(Changes::new(git(&*world)?.changed_since(revision)?, world))
    }

    /// What the next commit changes, in the files as that commit has them.
    pub fn staged(world: Arc<dyn World>) -> anyhow::Result<Changes> {
        let git = git(&*world)?;
        let paths = git.staged()?;
        let staged = Arc::new(Staged::over(world, git)?);
        let changes = Changes::new(paths, staged.clone());
        Ok(Changes {
            staged: Some(staged),
            ..changes
        })
    }

    /// The files that pre-commit names, and those that the commit deletes, which it never names.
    pub fn with_deletions(
        mut named: Vec<PathBuf>,
        world: Arc<dyn World>,
    ) -> anyhow::Result<Changes> {
        let staged = git(&*world)?.staged()?;
        named.extend(staged.into_iter().filter(|path| !world.has_entry(path)));
        Ok(Changes::new(named, world))
    }

    fn new(paths: Vec<PathBuf>, world: Arc<dyn World>) -> Changes {
        // A file that is ignored from now on is probably generated from now on.
        let mut ignored = Ignored::new(&*world);
        let mut is_generated = |path: &Path| {
            ignored.has(path, false)
                || folder_of(path)
                    .ancestors()
                    .any(|folder| ignored.has(folder, true))
        };
        let removed = paths
            .iter()
            .filter(|path| !world.has_entry(path) && !is_generated(path));
        let removed = removed.cloned().collect();
        Changes {
            world: Arc::new(AfterRemovals {
                base: world,
                removed,
            }),
            paths,
            staged: None,
        }
    }

    /// A mistake in an ignored file is no reason to refuse a commit.
    pub fn concerns(&self, finding: &Finding) -> bool {
        let place = finding.location().filter(|at| at.is_on_disk);
        let place = self.staged.as_ref().zip(place);
        place.is_none_or(|(staged, at)| staged.is_tracked(Path::new(&at.name)))
    }
}

/// What some changed paths touch, as far as their names tell.
#[derive(Default)]
pub struct Reach {
    files: foldhash::HashSet<PathBuf>,
    /// The folders in which something was changed, added or deleted.
    folders: foldhash::HashSet<PathBuf>,
    /// The modules all of whose runs are affected.
    modules: foldhash::HashSet<PathBuf>,
    /// Everything below these is affected, as their settings or they themselves changed.
    trees: Vec<PathBuf>,
    /// Where a variable file was deleted, on which others may have built.
    thinned_folders: Vec<PathBuf>,
    /// Some changed file may be read by a function such as `file`.
    pub has_data_files: bool,
}

impl Reach {
    pub fn of(changed: &[PathBuf], survey: &Survey, world: &dyn World) -> Reach {
        let mut reach = Reach::default();
        let mut code = BTreeSet::new();
        for path in changed {
            let links = survey.value_links.get(path).into_iter().flatten();
            for path in [path].into_iter().chain(links) {
                reach.add(path, survey, world, &mut code);
            }
        }
        let modules = &survey.modules;
        for caller in modules.all_callers(code.iter().map(PathBuf::as_path)) {
            let folder = &modules[caller].folder;
            // A module between the change and a root is checked through that root, unless it has inputs itself.
            if !modules.is_called(caller) || survey.has_inputs(folder) {
                reach.modules.insert(folder.clone());
            }
        }
        reach.modules.extend(code);
        reach
    }

    fn add(
        &mut self,
        path: &Path,
        survey: &Survey,
        world: &dyn World,
        code: &mut BTreeSet<PathBuf>,
    ) {
        let folder = folder_of(path);
        self.files.insert(path.to_owned());
        for above in folder.ancestors() {
            if !self.folders.insert(above.to_owned()) || world.is_folder(above) {
                break;
            }
        }
        let linkers = survey.modules.linkers.get(path).into_iter().flatten();
        code.extend(linkers.map(|&id| survey.modules[id].folder.clone()));
        match FileKind::of(path) {
            _ if world.is_folder(path) => self.trees.push(path.to_owned()),
            _ if name_of(path) == settings::FILE_NAME => self.trees.push(folder.to_owned()),
            Some(FileKind::Configuration) => _ = code.insert(folder.to_owned()),
            Some(FileKind::Variables)
                if is_automatic(name_of(path)) && survey.modules.at(folder).is_some() =>
            {
                self.modules.insert(folder.to_owned());
            }
            Some(FileKind::Variables) if !world.has_entry(path) => {
                self.thinned_folders.push(folder.to_owned());
                let owner = survey.modules.around(folder).next();
                self.modules
                    .extend(owner.map(|id| survey.modules[id].folder.clone()));
            }
            Some(_) => {}
            None => self.has_data_files = true,
        }
    }

    pub fn has_path(&self, path: &Path) -> bool {
        self.files.contains(path) || self.trees.iter().any(|tree| path.starts_with(tree))
    }

    pub fn has_run(&self, run: &Run, survey: &Survey) -> bool {
        let has_file = |file: &PathBuf| {
            self.has_path(file)
                || self
                    .thinned_folders
                    .iter()
                    .any(|folder| file.starts_with(folder))
        };
        let by_kind = match &run.kind {
            RunKind::Unit { file, .. } => {
                self.folders.contains(folder_of(file))
                    || self.has_read(&survey.unit_reads[file], false)
            }
            RunKind::Test(test) => self.modules.contains(&test.owner),
            _ => false,
        };
        by_kind
            || self.modules.contains(&run.module)
            || self.has_path(&run.module)
            || run.own_file().is_some_and(|file| self.has_path(file))
            || run.files.iter().any(has_file)
    }

    /// Whether some changed file is among those that were seen.
    pub fn has_read(&self, seen: &Seen, lists_count: bool) -> bool {
        !seen.files.is_disjoint(&self.files)
            || (lists_count && !seen.listed_folders.is_disjoint(&self.folders))
    }
}
