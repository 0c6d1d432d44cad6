//! `--target MODULE[:ENV]`: takes the module and its inputs from a `[[target]]`.

use crate::base::words;
use crate::base::world::{World, paths};
use crate::preflight::settings::{FILE_NAME, Settings, Target};
use anyhow::{anyhow, bail};
use std::path::Path;

#[derive(clap::Args)]
pub struct TargetOption {
    /// Use the module and the inputs of a [[target]] in .tfguard.toml, or of a run that `check --list` shows
    #[arg(long, value_name = "MODULE[:ENV]")]
    target: Option<String>,
}

impl TargetOption {
    /// `MODULE` and `ENV`, if the option is given.
    pub fn parts(&self, world: &dyn World, folder: &Path) -> Option<(&str, Option<&str>)> {
        let wanted = self.target.as_deref()?;
        Some(match wanted.rsplit_once(':') {
            Some((module, env)) if !world.is_folder(&folder.join(wanted)) => (module, Some(env)),
            _ => (wanted, None),
        })
    }

    /// `MODULE` is a path from `folder`, or else from the settings file, where targets name it.
    pub fn find(&self, world: &dyn World, folder: &Path) -> anyhow::Result<Option<Target>> {
        let (Some(wanted), Some((module, env))) = (&self.target, self.parts(world, folder)) else {
            return Ok(None);
        };
        let near = Some(folder.join(module)).filter(|near| world.is_folder(near));
        let settings = Settings::for_folder(world, near.as_deref().unwrap_or(folder))
            .map_err(|broken| anyhow!(broken.message))?;
        let place = near.unwrap_or_else(|| settings.folder.join(module));
        let place = paths::clean(&world.absolute(&place));

        // A pattern that does not fit this one module is about others.
        let patterns = settings.targets.iter();
        let expanded = patterns.filter_map(|pattern| pattern.expand(&[&place], world).ok());
        let mut targets: Vec<Target> = expanded.flat_map(|it| it.targets).collect();
        targets.retain(|target| target.module == place);
        if targets.is_empty() {
            bail!("no `[[target]]` in {FILE_NAME} has the module `{module}`");
        }
        let names: Vec<String> = targets.iter().filter_map(Target::name).collect();
        if let Some(env) = env {
            targets.retain(|target| target.name().is_some_and(|name| name == env));
        }
        match (targets.len(), env) {
            (1, _) => Ok(targets.pop()),
            (0, Some(env)) => bail!(words::unknown(
                "environment",
                env,
                names.iter().map(String::as_str)
            )),
            (_, Some(_)) => {
                bail!("several targets are `{wanted}`; use `-var-file` for one of them")
            }
            (_, None) => bail!(
                "`{module}` has several targets; choose among {}",
                words::list(names.iter().map(|name| format!("{module}:{name}")))
            ),
        }
    }
}
