//! A `[[target]]`, and the runs that its glob and its placeholders stand for.
//!
//! ```toml
//! [[target]]
//! module    = "apps/*"
//! envs      = ["test", "live"]
//! workspace = "{name}-{env}"
//! ```
//!
//! For the module `apps/shop`, this gives two targets, with the workspaces `shop-test` and `shop-live`.

use super::{FILE_NAME, IneffectiveSetting};
use crate::base::world::World;
use crate::base::world::paths;
use crate::lang::functions::GeneratedFiles;
use crate::plan::config::{is_configuration, is_module};
use crate::plan::inputs::is_automatic;
use anyhow::bail;
use globset::GlobBuilder;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MODULE: &str = "{module}";
const NAME: &str = "{name}";
const ENV: &str = "{env}";

/// A `[[target]]` as it is written.
pub struct TargetPattern {
    /// The absolute folder of the settings file, where the paths start.
    pub(super) folder: PathBuf,
    /// Among the file's targets.
    pub(super) position: usize,
    pub(super) module: String,
    pub(super) var_files: Vec<String>,
    pub(super) workspace: Option<String>,
    pub(super) envs: Vec<String>,
    pub(super) elsewhere: Vec<String>,
    pub(super) generated: Vec<String>,
}

/// A module with complete inputs. Paths are absolute.
#[derive(Clone)]
pub struct Target {
    pub module: PathBuf,
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    /// The workspace has a placeholder with no value, so it is not known.
    pub has_unknown_workspace: bool,
    pub elsewhere: Vec<String>,
    pub generated: Option<Arc<GeneratedFiles>>,
    /// The pipeline writes a file that the engine loads automatically, which may set any variable.
    pub generates_values: bool,
    /// The pipeline writes a configuration file, which may declare anything.
    pub generates_code: bool,
    /// What `{env}` stands for.
    pub env: Option<String>,
}

#[derive(Default)]
pub struct Expansion {
    pub targets: Vec<Target>,
    /// Each module for which `{env}` finds no file, with each shared file that it therefore does not get.
    pub skipped: Vec<(PathBuf, PathBuf)>,
    /// The files that do not exist for a value in `envs`.
    pub missing_files: Vec<PathBuf>,
    pub ineffective: Option<IneffectiveSetting>,
}

impl Target {
    /// What distinguishes it from the module's other targets: `{env}`, or its workspace, or the stem of its last file.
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
            let targets = self.for_module(module, world, &mut expansion.missing_files);
            if targets.is_empty() {
                let files = self.var_files.iter().map(|file| self.path(file));
                let shared = files.filter(|file| world.has_entry(file));
                (expansion.skipped).extend(shared.map(|file| (module.to_owned(), file)));
            }
            expansion.targets.extend(targets);
        }
        if expansion.targets.is_empty() && self.envs.is_empty() {
            expansion.ineffective = Some(self.ineffective(
                "var_files",
                "no file gives `{env}` a value, so this `[[target]]` checks nothing".to_owned(),
                "correct the paths, which start at the folder of this file",
            ));
        }
        Ok(expansion)
    }

    /// A placeholder or a list of values that can have no effect, whichever files exist.
    pub(super) fn ineffective_setting(&self) -> Option<IneffectiveSetting> {
        let workspace = self.workspace.as_deref().unwrap_or_default();
        let has_env_files = self.var_files.iter().any(|file| file.contains(ENV));
        if workspace.contains(ENV) && self.envs.is_empty() && !has_env_files {
            let summary =
                "`{env}` has no values, so this target's workspace is not known".to_owned();
            Some(self.ineffective(
                "workspace",
                summary,
                "list them, as in `envs = [\"test\", \"live\"]`",
            ))
        } else if let Some(unknown) = placeholder_in(&workspace.replace(ENV, "").replace(NAME, ""))
        {
            let summary = format!(
                "`{unknown}` stands for nothing here, so this target's workspace is not known"
            );
            Some(self.ineffective(
                "workspace",
                summary,
                "`workspace` may hold `{env}` and `{name}`",
            ))
        } else if !self.envs.is_empty() && !workspace.contains(ENV) && !has_env_files {
            let summary = "nothing uses the values of `envs`".to_owned();
            Some(self.ineffective(
                "envs",
                summary,
                "write `{env}` in `workspace` or in `var_files`",
            ))
        } else {
            None
        }
    }

    fn ineffective(&self, key: &str, summary: String, help: &str) -> IneffectiveSetting {
        IneffectiveSetting::new(&["target", &self.position.to_string(), key], summary, help)
    }

    /// As in `exclude`, a glob without a slash matches at any depth.
    pub(super) fn generated_files(
        &self,
        fill: impl Fn(&str) -> String,
    ) -> Result<Option<Arc<GeneratedFiles>>, String> {
        if self.generated.is_empty() {
            return Ok(None);
        }
        let top = PathBuf::from(globset::escape(&paths::display(&self.folder)));
        let absolute = |pattern: &String| match pattern.trim_end_matches('/') {
            pattern if pattern.contains('/') => {
                paths::display(&top.join(fill(pattern).trim_start_matches('/')))
            }
            name => format!("**/{}", fill(name)),
        };
        let files = GeneratedFiles::new(self.generated.iter().map(absolute).collect());
        Ok(Some(Arc::new(files.map_err(|error| error.to_string())?)))
    }

    fn generates(&self, is_of_kind: fn(&str) -> bool) -> bool {
        self.generated
            .iter()
            .any(|pattern| is_of_kind(paths::name_of(Path::new(pattern))))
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

    fn for_module(
        &self,
        module: &Path,
        world: &dyn World,
        missing_files: &mut Vec<PathBuf>,
    ) -> Vec<Target> {
        let folder = paths::display(&paths::relative(module, &self.folder));
        let name = paths::name_of(module);
        let exists = |file: &str| world.has_entry(&self.path(file));
        let fill = |file: &str, placeholder: &str, text: &str| {
            if file.contains(placeholder) && !exists(file) {
                file.replace(placeholder, text)
            } else {
                file.to_owned()
            }
        };
        let files = self.var_files.iter();
        let files: Vec<String> = files
            .map(|file| fill(&fill(file, NAME, name), MODULE, &folder))
            .collect();
        let generated = |env: &str| {
            let fill = |pattern: &str| {
                pattern
                    .replace(MODULE, &globset::escape(&folder))
                    .replace(NAME, &globset::escape(name))
                    .replace(ENV, &globset::escape(env))
            };
            self.generated_files(fill).ok().flatten()
        };
        let target = |env: Option<&String>| {
            let value = env.map_or(ENV, String::as_str);
            let workspace = self
                .workspace
                .as_ref()
                .map(|it| it.replace(NAME, name).replace(ENV, value));
            let has_unknown_workspace = workspace.as_deref().and_then(placeholder_in).is_some();
            Target {
                module: module.to_owned(),
                var_files: files
                    .iter()
                    .map(|file| self.path(&fill(file, ENV, value)))
                    .collect(),
                workspace: workspace.filter(|_| !has_unknown_workspace),
                has_unknown_workspace,
                elsewhere: self.elsewhere.clone(),
                generated: generated(value),
                generates_values: self.generates(is_automatic),
                generates_code: self.generates(is_configuration),
                env: env.cloned(),
            }
        };

        let varying: Vec<&String> = files
            .iter()
            .filter(|file| file.contains(ENV) && !exists(file))
            .collect();
        let missing_for = |env: &String| {
            let mut names: Vec<String> =
                varying.iter().map(|file| file.replace(ENV, env)).collect();
            let generated = generated(env);
            names.retain(|name| {
                !exists(name)
                    && !generated
                        .as_ref()
                        .is_some_and(|it| it.has(&self.path(name)))
            });
            names
        };
        let mut environments = self.envs.clone();
        missing_files.extend(
            environments
                .iter()
                .flat_map(missing_for)
                .map(|file| self.path(&file)),
        );
        if environments.is_empty() {
            let Some(first) = varying.first() else {
                return vec![target(None)];
            };
            environments.extend(self.candidates(first, world));
            // In `["common.tfvars", "{env}.tfvars"]`, `common` is no environment.
            environments.retain(|env| !files.contains(&first.replace(ENV, env)));
        }
        environments.retain(|env| missing_for(env).is_empty());
        environments.iter().map(Some).map(target).collect()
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

/// The first `{word}` in a workspace's name. The engines allow no braces in a real one.
fn placeholder_in(name: &str) -> Option<&str> {
    let rest = &name[name.find('{')?..];
    Some(&rest[..=rest.find('}')?])
}
