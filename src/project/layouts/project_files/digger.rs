//! The projects of `digger.yml`, both those that it lists and those that `generate_projects` describes.

use super::workflow::Workflow;
use super::{Project, modules_matching};
use crate::base::flavor::Flavor;
use crate::lang::value::Value;
use crate::project::discovery::Inventory;
use crate::project::layouts::yaml;
use std::path::{Path, PathBuf};

/// `top` is the folder of the file.
pub fn projects(document: &Value, top: &Path, inventory: &Inventory<'_>) -> Vec<Project> {
    let folders = inventory.module_folders();
    let modules = |entry: &Value, key: &str| {
        let pattern = yaml::text(entry, &[key]);
        pattern.map_or(Vec::new(), |it| modules_matching(&it, top, &folders))
    };
    let mut projects = Vec::new();
    for entry in yaml::list(document, &["projects"]) {
        projects.extend(
            modules(entry, "dir")
                .into_iter()
                .filter_map(|module| project(entry, module, document)),
        );
    }
    for block in yaml::list(document, &["generate_projects", "blocks"]) {
        let excluded = modules(block, "exclude");
        let mut included = modules(block, "include");
        // A wide glob also matches the modules that others call, which are not run alone.
        included.retain(|module| {
            !excluded.contains(module) && inventory.modules.callers_of(module).is_empty()
        });
        projects.extend(
            included
                .into_iter()
                .filter_map(|module| project(block, module, document)),
        );
    }
    projects
}

/// `None` for a project of Terragrunt or Pulumi.
fn project(entry: &Value, module: PathBuf, document: &Value) -> Option<Project> {
    let is_on = |key: &str| entry.get(key).and_then(Value::as_bool) == Some(true);
    if is_on("terragrunt") || is_on("pulumi") {
        return None;
    }
    let text_or_default =
        |key: &str| yaml::text(entry, &[key]).unwrap_or_else(|| "default".to_owned());
    let mut workflow = Workflow::new(&module, &text_or_default("workspace"));
    let definition = yaml::at(document, &["workflows", &text_or_default("workflow")]);
    for variable in definition.map_or(&[][..], |it| yaml::list(it, &["env_vars", "commands"])) {
        if let Some(name) = yaml::text(variable, &["name"]) {
            workflow.set_variable(&name, yaml::text(variable, &["value"]));
        }
    }
    let command = match definition.and_then(|it| yaml::at(it, &["plan", "steps"])) {
        Some(steps) => workflow.follow(steps.items()),
        None => workflow.plan(Vec::new()),
    };
    Some(Project {
        workspace: workflow.workspace,
        module,
        flavor: is_on("opentofu").then_some(Flavor::OpenTofu),
        command,
    })
}
