//! A `[[target]]`, and the runs that its glob, `{module}` and `{env}` stand for.

use super::FILE_NAME;
use crate::base::world::World;
use crate::base::world::paths;
use crate::plan::config::is_module;
use anyhow::bail;
use globset::GlobBuilder;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MODULE: &str = "{module}";
const ENV: &str = "{env}";

/// A `[[target]]` as it is written.
pub struct TargetPattern {
    /// The absolute folder of the settings file, where the paths start.
    pub(super) folder: PathBuf,
    pub(super) module: String,
    pub(super) var_files: Vec<String>,
    pub(super) workspace: Option<String>,
    pub(super) elsewhere: Vec<String>,
}

/// A module with complete inputs. Paths are absolute.
#[derive(Clone)]
pub struct Target {
    pub module: PathBuf,
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    pub elsewhere: Vec<String>,
    /// What `{env}` stands for.
    env: Option<String>,
}

#[derive(Default)]
pub struct Expansion {
    pub targets: Vec<Target>,
    /// Each module for which `{env}` finds no file, with each shared file that it therefore does not get.
    pub skipped: Vec<(PathBuf, PathBuf)>,
}

impl Target {
    /// What tells it from the module's other targets: `{env}`, or its workspace, or the stem of its last file.
    pub fn name(&self) -> Option<String> {
        let stem = || paths::name_of(self.var_files.last()?).split('.').next();
        let name = self.env.as_deref().or(self.workspace.as_deref());
        name.or_else(stem).map(str::to_owned)
    }
}

impl TargetPattern {
    /// The runs that it stands for. A path that exists as it is written is never a pattern, whatever characters it has.
    pub fn expand(&self, modules: &[&Path], world: &dyn World) -> anyhow::Result<Expansion> {
        let literal = self.path(&self.module);
        let chosen = if is_module(world, &literal) {
            vec![literal.as_path()]
        } else if self.module.contains(['*', '?', '[', '{']) {
            self.matching(modules)?
        } else {
            let name = world.name_of(&literal);
            bail!("{FILE_NAME}: the target `{name}` is not a module");
        };
        let mut expansion = Expansion::default();
        for module in chosen {
            let targets = self.for_module(module, world);
            if targets.is_empty() {
                let files = self.var_files.iter().map(|file| self.path(file));
                let shared = files.filter(|file| world.has_entry(file));
                (expansion.skipped).extend(shared.map(|file| (module.to_owned(), file)));
            }
            expansion.targets.extend(targets);
        }
        Ok(expansion)
    }

    fn path(&self, written: &str) -> PathBuf {
        paths::clean(&self.folder.join(written))
    }

    fn matching<'a>(&self, modules: &[&'a Path]) -> anyhow::Result<Vec<&'a Path>> {
        let pattern = self.module.trim_start_matches("./").trim_end_matches('/');
        let glob = match GlobBuilder::new(pattern).literal_separator(true).build() {
            Ok(glob) => glob.compile_matcher(),
            Err(error) => bail!("{FILE_NAME}: {error}"),
        };
        let mut matching = modules.to_vec();
        matching.retain(|module| {
            let is_reachable = pattern.starts_with("..") || module.starts_with(&self.folder);
            is_reachable && glob.is_match(paths::relative(module, &self.folder))
        });
        if matching.is_empty() {
            bail!(
                "{FILE_NAME}: the target `{}` matches no module",
                self.module
            );
        }
        Ok(matching)
    }

    fn for_module(&self, module: &Path, world: &dyn World) -> Vec<Target> {
        let folder = paths::display(&paths::relative(module, &self.folder));
        let exists = |file: &str| world.has_entry(&self.path(file));
        let fill = |file: &str, placeholder: &str, text: &str| {
            if file.contains(placeholder) && !exists(file) {
                file.replace(placeholder, text)
            } else {
                file.to_owned()
            }
        };
        let files = self.var_files.iter();
        let files: Vec<String> = files.map(|file| fill(file, MODULE, &folder)).collect();
        let target = |files: &[String], workspace| Target {
            module: module.to_owned(),
            var_files: files.iter().map(|file| self.path(file)).collect(),
            workspace,
            elsewhere: self.elsewhere.clone(),
            env: None,
        };
        let varying = files
            .iter()
            .filter(|file| file.contains(ENV) && !exists(file));
        let varying: Vec<&String> = varying.collect();
        let Some(first) = varying.first() else {
            return vec![target(&files, self.workspace.clone())];
        };
        let mut environments = self.candidates(first, world);
        environments.retain(|env| varying.iter().all(|file| exists(&file.replace(ENV, env))));
        // In `["common.tfvars", "{env}.tfvars"]`, `common` is no environment.
        environments.retain(|env| !files.contains(&first.replace(ENV, env)));
        let for_environment = |env: &String| {
            let files: Vec<String> = files.iter().map(|file| fill(file, ENV, env)).collect();
            let workspace = self.workspace.as_ref();
            Target {
                env: Some(env.clone()),
                ..target(&files, workspace.map(|name| name.replace(ENV, env)))
            }
        };
        environments.iter().map(for_environment).collect()
    }

    /// The values for which the first name on the path that has `{env}` exists.
    fn candidates(&self, file: &str, world: &dyn World) -> BTreeSet<String> {
        let (before, after) = file.split_once(ENV).unwrap_or_default();
        let (folder, start) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
        let rest = after.split('/').next().unwrap_or_default();
        let repeats = rest.matches(ENV).count();
        let fixed_length = rest.len() - repeats * ENV.len();
        let mut values = BTreeSet::new();
        for entry in world.list(&self.path(folder)).unwrap_or_default() {
            let name = entry.name.to_string_lossy();
            let value = name.strip_prefix(start).and_then(|tail| {
                let length = tail.len().checked_sub(fixed_length)? / (repeats + 1);
                tail.get(..length)
            });
            let value = value.filter(|value| !value.is_empty() && !value.starts_with('.'));
            values.extend(value.map(str::to_owned));
        }
        values
    }
}
