//! The runs that `[[target]]` sections in `.tfguard.toml` state.
//!
//! ```toml
//! [[target]]
//! module    = "stacks/*"
//! var_files = ["{module}/envs/{env}.tfvars"]
//! ```
//!
//! This gives one run, with complete inputs, for each module in `stacks` and each file in its `envs`.

use super::hidden_declarations::HiddenDeclarations;
use super::jobs::UnknownValues;
use super::{JobBuilder, Layout, Run, RunJob, Runner, Runs, UncheckedKind};
use crate::preflight::settings::{Settings, Target};
use crate::project::discovery::Inventory;
use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Targets;

impl Layout for Targets {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        let folders = LazyCell::new(|| inventory.module_folders());
        let mut skipped = Vec::new();
        for settings in inventory.settings.all() {
            for pattern in &settings.targets {
                match pattern.expand(&folders, inventory.world()) {
                    Ok(expansion) => {
                        skipped.extend(expansion.skipped);
                        let ineffective = expansion
                            .ineffective
                            .map(|it| (settings.folder.clone(), it));
                        found.ineffective_settings.extend(ineffective);
                        for file in &expansion.missing_files {
                            let reason = "a `[[target]]` needs it for a value in `envs`, but it does not exist; create it, or remove that value";
                            found.leave_out(UncheckedKind::VariableFile, file, reason);
                        }
                        for target in expansion.targets {
                            add_run(target, found);
                        }
                    }
                    Err(error) => found.broken_settings.push((settings.folder.clone(), error)),
                }
            }
        }
        for (module, file) in &skipped {
            list_if_never_tried(module, file, inventory, found);
        }
    }
}

fn add_run(target: Target, found: &mut Runs) {
    found.covered.insert(target.module.clone());
    found.claimed.extend(target.var_files.iter().cloned());
    let is_generated = |file: &PathBuf| target.generated.as_ref().is_some_and(|it| it.has(file));
    let mut run = Run::new(
        target.module.clone(),
        target.clone(),
        "a `[[target]]` says so",
    );
    run.files = target
        .var_files
        .iter()
        .filter(|file| !is_generated(file))
        .cloned()
        .collect();
    run.adjust_with(HiddenDeclarations {
        may_be_any: target.generates_code,
        ..HiddenDeclarations::default()
    });
    (run.workspace, run.environment) = (target.workspace, target.env);
    found.runs.push(run);
}

impl Runner for Target {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let mut made = builder.complete(run, &[], self.elsewhere.clone(), settings);
        let job = &mut made.job;
        if self.has_unknown_workspace {
            job.workspace = None;
        }
        job.generated_files.clone_from(&self.generated);
        // The last sources are the run's files. A generated one takes its place among them, and may set anything.
        let sources = &mut job.request.sources;
        let first_file = sources.len() - run.files.len();
        for (position, file) in self.var_files.iter().enumerate() {
            if !run.files.contains(file) {
                sources.insert(first_file + position, Arc::new(UnknownValues));
            }
        }
        if self.generates_values {
            sources.insert(first_file, Arc::new(UnknownValues));
        }
        made
    }
}

/// A target skips a module for which `{env}` has no value. Its shared files, such as `common.tfvars`, are paired with
/// nothing else, so no run tries them on that module.
fn list_if_never_tried(module: &Path, path: &Path, inventory: &Inventory<'_>, found: &mut Runs) {
    let modules = &inventory.modules;
    let (Some(id), Some(file)) = (modules.at(module), inventory.variable_file(path)) else {
        return;
    };
    let variables = &modules[id].config.variables;
    if found.claimed.contains(path)
        && !found.covered.contains(module)
        && !modules.is_called(id)
        && file.names.iter().any(|name| variables.has(name))
    {
        let module = inventory.world().name_of(module);
        let reason = format!(
            "its `[[target]]` finds no `{{env}}` for `{module}`, so it is not tried there; add that module's file, or give it a `[[target]]` of its own"
        );
        found.leave_out(UncheckedKind::VariableFile, path, reason);
    }
}
