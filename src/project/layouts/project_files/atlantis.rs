//! The projects of `atlantis.yaml`.

use super::workflow::{Input, Workflow};
use super::{Project, modules_matching};
use crate::base::flavor::Flavor;
use crate::base::world::paths;
use crate::lang::value::Value;
use crate::project::discovery::Inventory;
use crate::project::layouts::yaml;
use std::path::{Path, PathBuf};

/// `top` is the folder of the file.
pub fn projects(document: &Value, top: &Path, inventory: &Inventory<'_>) -> Vec<Project> {
    let folders = inventory.module_folders();
    let mut projects = Vec::new();
    for entry in yaml::list(document, &["projects"]) {
        let folder = yaml::text(entry, &["dir"]);
        let modules = folder
            .iter()
            .flat_map(|it| modules_matching(it, top, &folders));
        projects.extend(modules.map(|module| project(entry, module, document, top, inventory)));
    }
    projects
}

fn project(
    entry: &Value,
    module: PathBuf,
    document: &Value,
    top: &Path,
    inventory: &Inventory<'_>,
) -> Project {
    let written_workspace = yaml::text(entry, &["workspace"]);
    let workspace = written_workspace.as_deref().unwrap_or("default");
    let mut workflow = Workflow::new(&module, workspace);
    workflow.set_variable("WORKSPACE", Some(workspace.to_owned()));
    workflow.set_variable("PROJECT_NAME", yaml::text(entry, &["name"]));
    workflow.set_variable("DIR", Some(".".to_owned()));
    workflow.set_variable(
        "REPO_REL_DIR",
        Some(paths::display(&paths::relative(&module, top))),
    );

    // Atlantis passes this file by itself, after all other arguments.
    let own_file = module.join(format!("env/{workspace}.tfvars"));
    let own_file = inventory.world().is_file(&own_file).then_some(own_file);
    let workflow_name = yaml::text(entry, &["workflow"]);
    let definition = workflow_name
        .as_ref()
        .and_then(|name| document.get("workflows")?.get(name));
    let mut command = match definition.map(|definition| yaml::at(definition, &["plan", "steps"])) {
        Some(Some(steps)) => workflow.follow(steps.items()),
        Some(None) => workflow.plan(Vec::new()),
        // The server's workflow applies, and may pass any file. Without a sign that it does not, names decide.
        None if workflow_name.is_none() && own_file.is_some() => workflow.plan(Vec::new()),
        None => None,
    };
    if let Some(command) = command.as_mut().filter(|command| !command.is_custom) {
        command.inputs.extend(own_file.map(Input::File));
    }
    // An unseen workflow may select a workspace itself, and then the project names none.
    let is_stated = command.is_some() || written_workspace.is_some() || workflow_name.is_none();
    let flavor = match yaml::text(entry, &["terraform_distribution"]).as_deref() {
        Some("opentofu") => Some(Flavor::OpenTofu),
        Some("terraform") => Some(Flavor::Terraform),
        _ => None,
    };
    Project {
        workspace: workflow.workspace.filter(|_| is_stated),
        module,
        flavor,
        command,
    }
}
