//! A job: one module, one set of inputs, and what is known of the run that they stand for.

use super::{Prepared, Siblings};
use crate::analysis::provider::SharedSessions;
use crate::analysis::redact::SharedSecrets;
use crate::base::flavor::Flavor;
use crate::base::source::Text;
use crate::base::world::World;
use crate::lang::diagnostic::{Diagnostic, Doubt};
use crate::lang::functions::GeneratedFiles;
use crate::plan::config::Unfollowed;
use crate::plan::engine::{self, EngineChoice, Invocation, Options, PartialReach};
use crate::plan::inputs::{AutomaticFiles, Environment, Flag, Request, is_automatic};
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Job {
    pub request: Request,
    pub completeness: InputCompleteness,
    pub settings: Arc<Settings>,
    /// `None` if it is not known.
    pub workspace: Option<String>,
    /// Set if the same inputs are evaluated more than once: in other workspaces, or for `impact` as well as `check`.
    pub siblings: Option<Arc<Siblings>>,
    /// Where `init` keeps its files. `None` to follow nothing that it installed.
    pub data_folder: Option<PathBuf>,
    pub unfollowed: Unfollowed,
    pub adjuster: Option<Arc<dyn DiagnosticAdjuster>>,
    /// What other runs mark in the files that this job reads. A job that has these needs a loader of its own.
    pub shared_secrets: Option<Arc<SharedSecrets>>,
    /// Whether its result lists the code that its findings quote and that a run which is not checked may mark.
    pub lists_code_at_risk: bool,
    pub partial_reach: Option<PartialReach>,
    /// Though its inputs are partial, the engine is known to be started in the module's folder.
    pub starts_in_folder: bool,
    /// The engine is started in a copy of the module, as Terragrunt does it.
    pub runs_in_a_copy: bool,
    pub generated_files: Option<Arc<GeneratedFiles>>,
    /// A false assertion in a `check` block fails it, as in a test.
    pub enforces_checks: bool,
    /// Why data files may change before the engine reads them, apart from what the module itself runs.
    pub rewritten_files: Option<Doubt>,
    /// `tofu` is about to run only because it comes first.
    pub is_engine_unchosen: bool,
    /// Whether to start the installed providers, and ask them.
    pub asks_providers: bool,
    /// Whether to name those that could not be asked, as `check` does, with no engine behind it.
    pub names_unasked_providers: bool,
    /// Providers that stay running for other jobs. Without it, they end with this job.
    pub shared_providers: Option<Arc<SharedSessions>>,
    /// The process ends right after this job, so freeing its memory would only take time.
    pub ends_process: bool,
}

/// What a job's maker knows of the run beyond its inputs, such as that a test expects a failure.
pub trait DiagnosticAdjuster: Send + Sync {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        evaluation: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    );
}

/// How much of the inputs is at hand.
#[derive(Clone, Debug)]
pub enum InputCompleteness {
    /// All of them, apart from the named ones, which are opaque.
    Complete { elsewhere: Vec<String> },
    /// All but those that the engine will ask for.
    Prompted,
    /// More may come, and the module may be someone's child.
    Partial {
        set_by_other_files: Arc<foldhash::HashSet<Text>>,
        /// It is known to be a child, so its callers show which of its defaults stay in force.
        is_library: bool,
    },
}

impl Job {
    /// Only a root module has workspaces, and they are selected in its folder.
    pub fn select_workspace(&mut self, name: &str) {
        (self.workspace, self.starts_in_folder) = (Some(name.to_owned()), true);
    }

    /// A job that takes nothing from this machine: no environment, no workspace, no installed module.
    pub fn portable(
        world: &dyn World,
        folder: &Path,
        flags: &[Flag],
        completeness: InputCompleteness,
        settings: Arc<Settings>,
    ) -> Job {
        let files = unexcluded_files(world, folder, &settings);
        let request = Request::new(folder, Environment::default(), files, flags);
        Job::of_request(request, completeness, settings)
    }

    /// A job with these sources of values, and nothing else.
    pub fn of_request(
        request: Request,
        completeness: InputCompleteness,
        settings: Arc<Settings>,
    ) -> Job {
        Job {
            request,
            completeness,
            settings,
            workspace: None,
            siblings: None,
            data_folder: None,
            unfollowed: Unfollowed::default(),
            adjuster: None,
            shared_secrets: None,
            lists_code_at_risk: false,
            partial_reach: None,
            starts_in_folder: false,
            runs_in_a_copy: false,
            rewritten_files: None,
            generated_files: None,
            enforces_checks: false,
            is_engine_unchosen: false,
            asks_providers: false,
            names_unasked_providers: false,
            shared_providers: None,
            ends_process: false,
        }
    }

    /// The job of a planning command in `folder`, with all that the engine takes from its environment.
    pub fn of_command(
        world: &dyn World,
        folder: &Path,
        options: &Options,
        files: AutomaticFiles,
        completeness: InputCompleteness,
        settings: Arc<Settings>,
    ) -> Job {
        let request = Request::new(folder, Environment::of(world), files, &options.flags);
        Job {
            workspace: Some(engine::workspace(world, folder)),
            data_folder: Some(engine::data_folder(world, folder)),
            partial_reach: options.partial_reach,
            ..Job::of_request(request, completeness, settings)
        }
    }

    /// The job of `plan` with these flags, after any in `TF_CLI_ARGS`.
    pub fn of_plan(
        world: &dyn World,
        folder: &Path,
        flags: &[Flag],
        files: AutomaticFiles,
        completeness: InputCompleteness,
        settings: Arc<Settings>,
    ) -> Job {
        let plan = Invocation {
            folder: folder.to_owned(),
            command: Some("plan"),
            rest: &[],
        };
        let mut options = plan.planning_options(world).unwrap_or_default();
        options.flags.extend_from_slice(flags);
        Job::of_command(world, folder, &options, files, completeness, settings)
    }

    pub(super) fn dispose<T>(&self, finished: T) {
        if self.ends_process {
            std::mem::forget(finished);
        }
    }
}

/// A module's automatic files, less those that its settings exclude. Only `check` leaves those out: the engine
/// reads them all.
pub fn unexcluded_files(world: &dyn World, module: &Path, settings: &Settings) -> AutomaticFiles {
    let mut excluded = if settings.has_exclusions() {
        world.file_names(module)
    } else {
        Vec::new()
    };
    excluded.retain(|name| is_automatic(name) && settings.excludes(&module.join(name)));
    AutomaticFiles {
        excluded,
        ..AutomaticFiles::default()
    }
}

/// Whose rules apply. `PATH` is not consulted, so that every machine gives the same answer.
pub fn chosen_flavor(world: &dyn World, settings: &Settings) -> Option<Flavor> {
    EngineChoice::new(world, None, || settings.engine).flavor(None)
}
