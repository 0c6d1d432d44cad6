//! Looks through a repository, and finds every run that it implies.

use super::discovery::{Found, is_litter};
use super::modules::Modules;
use super::run::{Run, RunKind, Test};
use super::test_files::{self, TestRun};
use super::unchecked::{Unchecked, UncheckedKind};
use super::variable_files::{Obstacle, VariableFile};
use super::watched::Seen;
use super::{units, variable_runs};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::plan::config::{Loader, is_local_source};
use crate::plan::inputs::{automatic_rank, is_automatic};
use crate::preflight::chosen_flavor;
use crate::preflight::settings::{Settings, SettingsCache};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Outside a git repository, how far above a named path its module is looked for.
const MAX_LEVELS_UP: usize = 3;

/// All paths are absolute.
pub struct Survey {
    pub modules: Modules,
    pub settings: SettingsCache,
    pub runs: Vec<Run>,
    /// The variable files that are in no run. They are only parsed.
    pub lone_files: Vec<PathBuf>,
    pub left_out: Vec<LeftOut>,
    /// What is wrong with a settings file, by its folder. It matters only to a check that reaches there.
    pub broken_settings: Vec<(PathBuf, anyhow::Error)>,
    /// What each Terragrunt unit reads or looks for.
    pub unit_reads: foldhash::HashMap<PathBuf, Seen>,
    pub obstacles: foldhash::HashMap<PathBuf, Obstacle>,
    /// The variable files that are links, by their real paths.
    pub value_links: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The modules for which a target or a unit stands.
    pub(super) covered: foldhash::HashSet<PathBuf>,
    /// The variable files that a target, a unit or a test names.
    pub(super) claimed: foldhash::HashSet<PathBuf>,
    /// The modules to which Terragrunt adds declarations, or may.
    pub(super) completed: foldhash::HashSet<PathBuf>,
}

pub struct LeftOut {
    pub kind: UncheckedKind,
    pub path: PathBuf,
    pub reason: String,
}

impl LeftOut {
    pub fn as_unchecked(&self, world: &dyn World) -> Unchecked {
        Unchecked {
            kind: self.kind,
            filename: world.name_of(&self.path),
            reason: self.reason.clone(),
        }
    }
}

impl Survey {
    /// Surveys the repository around the working folder, and whatever else the named paths hold.
    pub fn of(loader: &Loader, named: &[PathBuf]) -> Survey {
        let world = loader.world();
        let (top, mut found) = find(world, named);
        let mut settings = SettingsCache::default();
        found.retain(|path| {
            let own = settings.of(world, folder_of(path));
            !own.is_ok_and(|own| own.excludes(path))
        });
        let here = settings.of(world, Path::new("")).unwrap_or_default();
        let flavor = chosen_flavor(world, &here).unwrap_or(Flavor::OpenTofu);
        if !found.units.is_empty() {
            loader.expect_variants();
        }
        let paths: Vec<&PathBuf> = found.variable_files.iter().collect();
        let files = parallel::map(&paths, "reading variable file", |path| {
            VariableFile::read(path, &top, &loader.sources, flavor)
        });

        let mut survey = Survey {
            modules: Modules::load(&found, &top, loader, flavor),
            settings,
            runs: Vec::new(),
            lone_files: Vec::new(),
            left_out: Vec::new(),
            broken_settings: Vec::new(),
            unit_reads: Default::default(),
            obstacles: Default::default(),
            value_links: BTreeMap::new(),
            covered: Default::default(),
            claimed: Default::default(),
            completed: Default::default(),
        };
        for (folder, error) in &found.unread_folders {
            let reason = format!("it cannot be read: {error}");
            survey.leave_out(UncheckedKind::Folder, folder, reason);
        }
        for file in &files {
            survey.note_variable_file(file);
        }
        let mut passed_over = Vec::new();
        for own in survey.settings.all() {
            passed_over.extend(survey.add_targets(&own, world));
        }
        let generated = units::add(&mut survey, &found.units, loader, flavor);
        survey.note_passed_over(&passed_over, &files, world);
        for file in &found.tests {
            survey.add_tests(file, loader);
        }
        variable_runs::add(&mut survey, &files, loader, flavor);
        for run in &mut survey.runs {
            let is_direct = matches!(run.kind, RunKind::Paired(_) | RunKind::Test(_));
            run.caveats.may_declare_more |= is_direct && survey.completed.contains(&run.module);
            if is_direct {
                run.caveats.generated_elsewhere = generated.clone();
            }
        }
        survey.runs.sort_by(|a, b| a.module.cmp(&b.module));
        survey
    }

    /// Whether any run gives the module values of its own.
    pub fn has_inputs(&self, module: &Path) -> bool {
        let first = self
            .runs
            .partition_point(|run| run.module.as_path() < module);
        let mut own = self.runs[first..]
            .iter()
            .take_while(|run| run.module == module);
        own.any(|run| !run.files.is_empty() || run.own_file().is_some())
    }

    pub(super) fn leave_out(
        &mut self,
        kind: UncheckedKind,
        path: &Path,
        reason: impl Into<String>,
    ) {
        self.left_out.push(LeftOut {
            kind,
            path: path.to_owned(),
            reason: reason.into(),
        });
    }

    fn note_variable_file(&mut self, file: &VariableFile) {
        if let Some(obstacle) = file.obstacle {
            self.obstacles.insert(file.path.clone(), obstacle);
        }
        if let Some(target) = &file.link_target {
            let links = self.value_links.entry(target.clone()).or_default();
            links.push(file.path.clone());
        }
    }

    /// Returns what the targets pass over: see `Expansion`.
    fn add_targets(
        &mut self,
        settings: &Arc<Settings>,
        world: &dyn World,
    ) -> Vec<(PathBuf, PathBuf)> {
        let mut passed_over = Vec::new();
        let whole = self.modules.ids().map(|id| &self.modules[id]);
        let whole = whole.filter(|module| !module.is_fragment);
        let folders: Vec<&Path> = whole.map(|module| module.folder.as_path()).collect();
        for pattern in &settings.targets {
            let expansion = pattern.expand(&folders, world).unwrap_or_else(|error| {
                self.broken_settings.push((settings.folder.clone(), error));
                Default::default()
            });
            passed_over.extend(expansion.passed_over);
            for target in expansion.targets {
                self.covered.insert(target.module.clone());
                self.claimed.extend(target.var_files.iter().cloned());
                self.runs.push(Run {
                    files: target.var_files.clone(),
                    ..Run::new(
                        target.module.clone(),
                        RunKind::Target(target),
                        "a `[[target]]` says so",
                    )
                });
            }
        }
        passed_over
    }

    /// A file that a target names is paired with nothing else, so no run tries it on a module that is passed over.
    fn note_passed_over(
        &mut self,
        pairs: &[(PathBuf, PathBuf)],
        files: &[VariableFile],
        world: &dyn World,
    ) {
        let files: foldhash::HashMap<_, _> = files.iter().map(|file| (&file.path, file)).collect();
        for (folder, path) in pairs {
            let (Some(id), Some(file)) = (self.modules.at(folder), files.get(path)) else {
                continue;
            };
            let variables = &self.modules[id].config.variables;
            if self.claimed.contains(path)
                && !self.covered.contains(folder)
                && !self.modules.is_called(id)
                && file.names.iter().any(|name| variables.get(name).is_some())
            {
                let module = world.name_of(folder);
                let reason = format!(
                    "its `[[target]]` finds no `{{env}}` for `{module}`, so it is not tried there; add that module's file, or give it a `[[target]]` of its own"
                );
                self.leave_out(UncheckedKind::VariableFile, path, reason);
            }
        }
    }

    fn add_tests(&mut self, file: &Path, loader: &Loader) {
        let world = loader.world();
        let mut folder = folder_of(file);
        if name_of(folder) == "tests" && self.modules.at(folder_of(folder)).is_some() {
            folder = folder_of(folder);
        }
        let Some(owner) = self.modules.around(folder).next() else {
            let reason = "it lies in no module; list it in `exclude`";
            return self.leave_out(UncheckedKind::TestFile, file, reason);
        };
        let owner = self.modules[owner].folder.clone();
        let scratch = loader.sources.scratch();
        let runs = test_files::runs(file, &scratch).filter(|_| name_of(file).ends_with(".hcl"));
        let Some(runs) = runs else {
            let reason = "it is JSON, or cannot be read; list it in `exclude`";
            return self.leave_out(UncheckedKind::TestFile, file, reason);
        };
        // The engine loads the automatic files in the tests' folder too.
        let mut files = Vec::new();
        if folder_of(file) != owner {
            files = automatic_names(world, folder_of(file));
        }
        let files: Vec<PathBuf> = files.iter().map(|name| file.with_file_name(name)).collect();
        for (position, run) in runs.into_iter().enumerate() {
            let Some(module) = self.module_under_test(&run, &owner) else {
                let name = &run.name;
                let reason = format!("the module of the run `{name}` is not in the repository");
                self.leave_out(UncheckedKind::TestFile, file, reason);
                continue;
            };
            self.claimed.extend(files.iter().cloned());
            let reason = format!("the test's run `{}`", run.name);
            let expected_failures = run.expected_failures.clone();
            let test = Test {
                file: file.to_owned(),
                owner: owner.clone(),
                position,
                run,
            };
            let mut run = Run::new(module, RunKind::Test(test), reason);
            run.files.clone_from(&files);
            run.caveats.expected_failures = expected_failures;
            self.runs.push(run);
        }
    }

    fn module_under_test(&self, run: &TestRun, owner: &Path) -> Option<PathBuf> {
        let Some(source) = &run.source else {
            return Some(owner.to_owned());
        };
        let folder = paths::clean(&owner.join(source.as_str()));
        (is_local_source(source) && self.modules.at(&folder).is_some()).then_some(folder)
    }
}

/// A folder's automatic files, in the engine's order.
pub fn automatic_names(world: &dyn World, folder: &Path) -> Vec<String> {
    let mut names = world.file_names(folder);
    names.retain(|name| {
        is_automatic(name) && !is_litter(name) && world.kind(&folder.join(name)).is_ok()
    });
    names.sort_by_key(|name| automatic_rank(name));
    names
}

/// The folder above all that was found, and what was found.
fn find(world: &dyn World, named: &[PathBuf]) -> (PathBuf, Found) {
    let repository = world.repository_root().map(|root| world.absolute(&root));
    let start = repository
        .clone()
        .unwrap_or_else(|| world.working_folder().to_owned());
    let mut found = Found::default();
    let mut top = start.clone();
    if named.iter().any(|path| path.starts_with(&start)) {
        found.walk(&start, world);
    }
    for path in named {
        let mut folder = path.as_path();
        if world.is_folder(path) {
            found.walk(path, world);
        } else {
            folder = folder_of(path);
            found.add_file(path, world);
        }
        let is_inside = repository
            .as_ref()
            .is_some_and(|root| path.starts_with(root));
        let above = folder
            .ancestors()
            .enumerate()
            .take_while(|(level, folder)| {
                if is_inside {
                    folder.starts_with(&start)
                } else {
                    *level <= MAX_LEVELS_UP
                }
            });
        for (_, folder) in above {
            let is_new_module = found.add_module(folder, world);
            while (is_new_module && !folder.starts_with(&top)) || !path.starts_with(&top) {
                if !top.pop() {
                    break;
                }
            }
        }
    }
    (top, found)
}
