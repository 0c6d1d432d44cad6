//! The ways in which repositories say how their modules are run. Each is a [`Layout`], which yields [`Run`]s.
//!
//! ```text
//! app/main.tf
//! app/envs/dev.tfvars          variable files: `app` with dev.tfvars
//! app/tests/size.tftest.hcl    test files: `app` with the values of each `run` block
//! live/prod/terragrunt.hcl     Terragrunt: `app` with the unit's inputs
//! ```
//!
//! To add a layout, implement [`Layout`] in a new file and list it in [`LAYOUTS`]. `targets.rs` is a short example.

mod forgotten;
mod hidden_declarations;
mod jobs;
mod other_tools;
mod project_files;
mod run;
mod targets;
mod terragrunt;
mod test_files;
mod unchecked;
mod variable_files;
mod workspaces;
mod yaml;

pub use jobs::{JobBuilder, OwnFindings, RunJob, Runner};
pub use run::{Certainty, Dependencies, Names, Run};
pub use unchecked::{LeftOut, Unchecked, UncheckedKind};

use super::discovery::Inventory;
use crate::plan::config::Loader;
use crate::preflight::contained;
use crate::preflight::settings::IneffectiveSetting;
use hidden_declarations::HiddenDeclarations;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub trait Layout {
    /// Adds the runs that this layout describes, and lists what it recognises but cannot check.
    fn add_runs(&self, _inventory: &Inventory<'_>, _found: &mut Runs) {}

    /// Replaces a run with more exact ones. It is asked only for the runs that are checked, so it may evaluate the module.
    fn refine(&self, _run: &Run, _inventory: &Inventory<'_>, _found: &Runs) -> Option<Refinement> {
        None
    }

    /// The run that a command such as `vars` means in a folder, or by `--target FOLDER:NAME`, if the folder is this
    /// layout's. The error says why there is none.
    fn run_in(
        &self,
        _folder: &Path,
        _name: Option<&str>,
        _loader: &Loader,
    ) -> Option<Result<Run, String>> {
        None
    }
}

/// Asks each layout for [`Layout::run_in`].
pub fn run_in(folder: &Path, name: Option<&str>, loader: &Loader) -> Option<Result<Run, String>> {
    LAYOUTS
        .iter()
        .find_map(|layout| layout.run_in(folder, name, loader))
}

/// Those that state their runs come first. Variable files come last, and are paired with what is left.
const LAYOUTS: &[&dyn Layout] = &[
    &terragrunt::Terragrunt,
    &targets::Targets,
    &project_files::ProjectFiles,
    &other_tools::OtherTools,
    &test_files::TestFiles,
    &variable_files::VariableFiles,
    &variable_files::PossiblePairs,
    &workspaces::Workspaces,
];

/// What takes the place of one run.
pub struct Refinement {
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
}

/// What the layouts have found. All paths are absolute.
#[derive(Default)]
pub struct Runs {
    /// In the order of their modules, once all layouts are done.
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    /// The variable files that are in no run. They are only parsed.
    pub lone_files: Vec<PathBuf>,
    /// What is wrong with a settings file, by its folder. It matters only to a check that reaches that folder.
    pub broken_settings: Vec<(PathBuf, anyhow::Error)>,
    /// The settings that turn out to have no effect here, by the folder of their file.
    pub ineffective_settings: Vec<(PathBuf, IneffectiveSetting)>,
    /// The modules that some layout runs, so that they need no run without inputs.
    covered: foldhash::HashSet<PathBuf>,
    /// The variable files that some layout has given to a module, so that they are paired with no other.
    claimed: foldhash::HashSet<PathBuf>,
    /// The modules to which a tool adds declarations before it runs them, or may.
    completed: foldhash::HashSet<PathBuf>,
    /// The workspaces that a project file names for a module, where it does not say which files go with them.
    stated_workspaces: foldhash::HashMap<PathBuf, BTreeSet<String>>,
    /// What a tool generates for several modules, such as `var.region`.
    generated_names: Names,
}

impl Runs {
    pub fn of(inventory: &Inventory<'_>) -> Runs {
        let mut found = Runs::default();
        for (folder, error) in &inventory.files.unread_folders {
            let reason = format!("it cannot be read: {error}");
            found.leave_out(UncheckedKind::Folder, folder, reason);
        }
        for layout in LAYOUTS {
            layout.add_runs(inventory, &mut found);
        }
        found.runs.sort_by(|a, b| a.module.cmp(&b.module));
        found
    }

    /// If tfguard fails here, the run stays as it is, and performing it reports that.
    pub fn refine(&self, run: &Run, inventory: &Inventory<'_>) -> Refinement {
        let refined = contained(|| {
            LAYOUTS
                .iter()
                .find_map(|layout| layout.refine(run, inventory, self))
        });
        refined.ok().flatten().unwrap_or_else(|| Refinement {
            runs: vec![run.clone()],
            left_out: Vec::new(),
        })
    }

    pub fn of_module(&self, module: &Path) -> &[Run] {
        let start = (self.runs).partition_point(|run| run.module.as_path() < module);
        let rest = &self.runs[start..];
        &rest[..rest.partition_point(|run| run.module == module)]
    }

    /// Lists a file or a folder as not checked. The caller may add what else that entry depends on.
    fn leave_out(
        &mut self,
        kind: UncheckedKind,
        path: &Path,
        reason: impl Into<String>,
    ) -> &mut LeftOut {
        self.left_out.push_mut(LeftOut {
            kind,
            path: path.to_owned(),
            reason: reason.into(),
            dependencies: Dependencies::default(),
        })
    }

    /// For a run that starts the engine on the module as it is on disk, with no tool to complete it.
    fn hidden_declarations(&self, module: &Path) -> HiddenDeclarations {
        HiddenDeclarations {
            may_be_any: self.completed.contains(module),
            names: self.generated_names.clone(),
        }
    }
}
