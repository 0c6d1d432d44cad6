//! The projects that `atlantis.yaml` and `digger.yml` list: a folder, a workspace, and the arguments of `plan`.
//!
//! ```yaml
//! projects:
//!   - { dir: stacks/app, workspace: prod, workflow: files }
//! workflows:
//!   files:
//!     plan:
//!       steps:
//!         - init
//!         - plan: { extra_args: ["-var-file", "envs/$WORKSPACE.tfvars"] }
//! ```
//!
//! This gives one run: `stacks/app` in the workspace `prod`, with `envs/prod.tfvars`. The inputs are partial, because
//! the server may set `TF_VAR_` variables.

mod atlantis;
mod digger;
mod workflow;

use super::jobs::{DeclaredElsewhere, UnknownValues, as_source};
use super::{Certainty, JobBuilder, Layout, Names, Run, RunJob, Runner, Runs, UncheckedKind, yaml};
use crate::base::flavor::Flavor;
use crate::base::source::{FileKind, Text};
use crate::base::world::paths::{self, name_of};
use crate::lang::diagnostic::{Diagnostic, Doubt, plain};
use crate::lang::value::Value;
use crate::plan::engine::PartialReach;
use crate::plan::inputs::{
    Collector, Content, Environment, Flag, SourceKind, ValueSource, as_argument,
};
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use crate::preflight::{DiagnosticAdjuster, Prepared};
use crate::project::discovery::{Inventory, PROJECT_FILES, holds_relevant_files};
use crate::project::terragrunt::Effect;
use globset::GlobBuilder;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use workflow::{Input, PlanCommand};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

const MAY_REWRITE_FILES: &str =
    "a step of the project's workflow may change its files, so this is only a warning";

/// One folder, in one workspace.
struct Project {
    module: PathBuf,
    /// `None` if the workflow may select another.
    workspace: Option<String>,
    flavor: Option<Flavor>,
    /// `None` if the file does not tell, as when the server defines the workflow.
    command: Option<PlanCommand>,
}

pub struct ProjectFiles;

impl Layout for ProjectFiles {
    fn add_runs(&self, inventory: &Inventory<'_>, found: &mut Runs) {
        let world = inventory.world();
        let top = world.absolute(&world.repository_root().unwrap_or_default());
        for folder in BTreeSet::from([&top, &inventory.files.top]) {
            for name in PROJECT_FILES {
                let file = folder.join(name);
                if !world.is_file(&file) || inventory.excludes(&file) {
                    continue;
                }
                let read_projects = if name.starts_with("atlantis") {
                    atlantis::projects
                } else {
                    digger::projects
                };
                match yaml::read(&file, world) {
                    Some(document) => {
                        list_missing_folders(&file, &document, inventory, found);
                        add_projects(
                            &file,
                            read_projects(&document, folder, inventory),
                            inventory,
                            found,
                        );
                    }
                    None => {
                        let reason = "it does not parse, so the runs of its projects are only guessed; correct it, or list it in `exclude`";
                        found.leave_out(UncheckedKind::DataFile, &file, reason);
                    }
                }
            }
        }
    }
}

fn list_missing_folders(
    file: &Path,
    document: &Value,
    inventory: &Inventory<'_>,
    found: &mut Runs,
) {
    let projects = yaml::list(document, &["projects"])
        .iter()
        .filter(|it| it.get("pulumi").is_none());
    for name in projects
        .filter_map(|it| yaml::text(it, &["dir"]))
        .filter(|it| !it.contains(WILDCARDS))
    {
        let folder = paths::clean(&file.with_file_name(name.trim_start_matches('/')));
        if !inventory.excludes(&folder) && !holds_relevant_files(&folder, inventory.world()) {
            let reason = format!(
                "`{}` has a project here, but there is no module; correct its `dir`, or list the folder in `exclude`",
                name_of(file)
            );
            found.leave_out(UncheckedKind::Folder, &folder, reason);
        }
    }
}

fn add_projects(
    file: &Path,
    mut projects: Vec<Project>,
    inventory: &Inventory<'_>,
    found: &mut Runs,
) {
    // A `[[target]]` or a Terragrunt unit says more than a project does.
    projects.retain(|project| !found.covered.contains(&project.module));
    let declared = declared_by_sharers(&projects, inventory);
    for project in projects {
        let Some(command) = &project.command else {
            if let Some(workspace) = project.workspace {
                found
                    .stated_workspaces
                    .entry(project.module)
                    .or_default()
                    .insert(workspace);
            }
            continue;
        };
        let mut runner = ProjectRunner {
            inputs: command.inputs.clone(),
            declared_elsewhere: command
                .files()
                .filter_map(|it| declared.get(it))
                .cloned()
                .collect(),
            partial_reach: command.partial_reach,
            flavor: project.flavor,
            environment: command.environment.clone(),
            may_rewrite_files: command.effect > Effect::Nothing,
        };
        let mut files = Vec::new();
        for input in &mut runner.inputs {
            let Input::File(path) = input else { continue };
            found.claimed.insert(path.clone());
            if !inventory.world().has_entry(path) && !inventory.excludes(path) {
                let reason = format!(
                    "`{}` passes it, but it does not exist; correct the path, or list it in `exclude` if the pipeline writes it",
                    name_of(file)
                );
                found.leave_out(UncheckedKind::VariableFile, path, reason);
                *input = Input::Unknown;
            } else if inventory.has_obstacle(path) || inventory.excludes(path) {
                *input = Input::Unknown;
            } else {
                files.push(path.clone());
            }
        }
        let mut run = Run::new(
            project.module.clone(),
            runner,
            format!("`{}` says so", name_of(file)),
        );
        run.files = files;
        run.workspace = project.workspace;
        let mut hidden = found.hidden_declarations(&run.module);
        if command.effect == Effect::Anything {
            run.certainty = Certainty::Guess(MAY_REWRITE_FILES);
            hidden.may_be_any = true;
        }
        run.adjust_with(hidden);
        run.adjust_with(SetByWorkflow(inventory.world().name_of(file)));
        found.covered.insert(project.module);
        found.runs.push(run);
    }
}

/// For each variable file that several modules get, the names that any of them declares.
fn declared_by_sharers(
    projects: &[Project],
    inventory: &Inventory<'_>,
) -> BTreeMap<PathBuf, Names> {
    let mut sharers: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
    for project in projects {
        for file in project.command.iter().flat_map(PlanCommand::files) {
            sharers.entry(file).or_default().insert(&project.module);
        }
    }
    sharers.retain(|_, modules| modules.len() > 1);
    let declared = |(file, modules): (&Path, BTreeSet<&Path>)| {
        let mut names = foldhash::HashSet::default();
        for folder in modules {
            let module = inventory
                .loader
                .module(&inventory.world().relative(folder), inventory.flavor);
            names.extend(module.variables.names().map(Text::from));
        }
        (file.to_owned(), Arc::new(names))
    };
    sharers.into_iter().map(declared).collect()
}

/// The modules that a project's folder names. It starts at `top`, even with a leading `/`, and may be a glob.
fn modules_matching(pattern: &str, top: &Path, folders: &[&Path]) -> Vec<PathBuf> {
    let pattern = paths::display(Path::new(pattern.trim_start_matches('/')));
    let literal = paths::clean(&top.join(&pattern));
    if folders.binary_search(&&*literal).is_ok() {
        return vec![literal];
    }
    if !pattern.contains(WILDCARDS) {
        return Vec::new();
    }
    let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() else {
        return Vec::new();
    };
    let glob = glob.compile_matcher();
    let matches = |folder: &&&Path| {
        folder
            .strip_prefix(top)
            .is_ok_and(|inside| glob.is_match(inside))
    };
    folders
        .iter()
        .filter(matches)
        .map(|folder| folder.to_path_buf())
        .collect()
}

/// `plan`, as a project's workflow calls it.
struct ProjectRunner {
    inputs: Vec<Input>,
    declared_elsewhere: Vec<Names>,
    environment: Environment,
    may_rewrite_files: bool,
    partial_reach: Option<PartialReach>,
    flavor: Option<Flavor>,
}

impl Runner for ProjectRunner {
    fn may_use_any_workspace(&self) -> bool {
        true
    }

    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let (automatic_files, mut files) = builder.automatic_files(&run.module, settings);
        files.extend_from_slice(&run.files);
        let mut sources: Vec<Arc<dyn ValueSource>> = vec![
            Arc::new(DeclaredElsewhere(self.declared_elsewhere.clone())),
            Arc::new(self.environment.clone()),
            Arc::new(automatic_files),
        ];
        sources.extend(self.inputs.iter().map(|input| match input {
            Input::File(path) => {
                as_source(&Flag::File(as_argument(builder.world, path, &run.module)))
            }
            Input::Variable(assignment) => as_source(&Flag::Var(assignment.clone())),
            Input::UnknownVariable(name) => Arc::new(UnknownVariable(name.clone())),
            Input::Unknown => Arc::new(UnknownValues),
        }));
        let mut job = builder.partial(run, sources, settings);
        job.partial_reach = self.partial_reach;
        job.rewritten_files = self
            .may_rewrite_files
            .then_some(Doubt::GuessedRun(MAY_REWRITE_FILES));
        RunJob {
            flavor: self.flavor,
            ..RunJob::new(job, files)
        }
    }
}

/// A `-var` whose value is opaque.
struct UnknownVariable(Text);

impl ValueSource for UnknownVariable {
    fn collect(&self, collector: &mut Collector<'_>) {
        let name = &self.0;
        let flag = collector
            .sources
            .add(FileKind::Argument, format!("<-var {name}>"), Vec::new());
        collector.assign(
            SourceKind::Flag,
            name,
            flag.whole(),
            Content::Value(Value::OPAQUE),
        );
    }
}

/// Names the project file where a finding points at a `-var` or a `TF_VAR_`, which have no line.
struct SetByWorkflow(String);

impl DiagnosticAdjuster for SetByWorkflow {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        for diagnostic in diagnostics {
            let file = prepared.loader.sources.file(diagnostic.span());
            if file.is_some_and(|file| file.kind == FileKind::Argument) {
                diagnostic
                    .notes
                    .push(plain!("the project's workflow in `{}` sets this", self.0));
            }
        }
    }
}
