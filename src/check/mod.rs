//! The pre-flight: every instance of every module, evaluated as a plan would.

mod blame;
pub mod changes;
mod conditions;
mod findings;
mod instance;
mod repetition;
mod route;
mod scope;
mod variables;
mod walk;
mod warnings;

pub use instance::Run;

use crate::config::{Loader, Tree};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::Context;
use crate::functions::{Files, Flavor, Host};
use crate::inputs::{self, Inputs, Request, Source, Supplied};
use crate::source::Text;
use std::path::PathBuf;
use std::sync::Arc;

/// One module and one set of inputs.
#[derive(Clone, Debug)]
pub struct Job {
    pub request: Request,
    pub knowledge: Knowledge,
    /// `None` if it is not known.
    pub workspace: Option<String>,
    /// Where `init` keeps its files. `None` to follow local modules only.
    pub data_folder: Option<PathBuf>,
    /// Why the command may stop short of some of the configuration, if it may.
    pub partial_reach: Option<&'static str>,
    pub reports_conversions: bool,
    /// The process ends right after this job, so freeing its memory would only take time.
    pub ends_process: bool,
}

impl Job {
    fn dispose<T>(&self, finished: T) {
        if self.ends_process {
            std::mem::forget(finished);
        }
    }
}

/// How much of the inputs is at hand.
#[derive(Clone, Debug)]
pub enum Knowledge {
    /// All of them, apart from the named ones, which are opaque.
    Complete { elsewhere: Vec<String> },
    /// All but those that the engine will ask for.
    Prompted,
    /// More may come, and the module may be someone's child.
    Partial {
        set_by_other_files: foldhash::HashSet<Text>,
        /// It is known to be a child, so its callers show which of its defaults stay in force.
        is_library: bool,
    },
}

/// A job's configuration and values, read and ready to evaluate.
pub struct Prepared<'a> {
    pub job: &'a Job,
    pub loader: &'a Loader,
    pub flavor: Flavor,
    pub tree: Arc<Tree>,
    pub inputs: Inputs,
}

/// Checks a job. With no flavor, only what both engines refuse is an error.
pub fn preflight(loader: &Loader, job: &Job, flavor: Option<Flavor>) -> Vec<Diagnostic> {
    let under = |flavor| {
        let prepared = Prepared::new(loader, job, flavor);
        let found = (!prepared.tree.root().files.is_empty() || !prepared.tree.problems.is_empty())
            .then(|| prepared.diagnostics());
        job.dispose(prepared);
        found
    };
    let mut found = under(flavor.unwrap_or(Flavor::OpenTofu)).unwrap_or_default();
    let has_errors = |found: &[Diagnostic]| found.iter().any(Diagnostic::is_error);
    if flavor.is_none()
        && has_errors(&found)
        && under(Flavor::Terraform).is_some_and(|other| !has_errors(&other))
    {
        found.iter_mut().for_each(|diagnostic| {
            diagnostic.soften("OpenTofu refuses this, but Terraform may not")
        });
    }
    found
}

impl<'a> Prepared<'a> {
    pub fn new(loader: &'a Loader, job: &'a Job, flavor: Flavor) -> Self {
        let tree = loader.tree(&job.request.folder, flavor, job.data_folder.as_deref());
        let inputs = match tree.root().is_whole {
            true => Inputs::collect(&job.request, &tree, flavor, &loader.sources),
            false => Inputs::default(),
        };
        Prepared {
            job,
            loader,
            flavor,
            tree,
            inputs,
        }
    }

    pub fn is_partial(&self) -> bool {
        matches!(self.job.knowledge, Knowledge::Partial { .. })
    }

    /// Gives `work` a fresh evaluation, in which the variables that `is_opaque` picks are opaque.
    pub fn evaluate<T>(
        &self,
        is_opaque: impl Fn(usize) -> bool,
        work: impl FnOnce(&Run<'_>) -> T,
    ) -> T {
        // A data source of these providers may write a file before an expression reads it.
        let writes_files = |address: &str| {
            ["data.archive_", "data.external.", "data.shell_"]
                .iter()
                .any(|kind| address.starts_with(kind))
        };
        let is_here = !self.is_partial() && !self.tree.root().is_remote;
        let absence_is_final = is_here
            && !self
                .tree
                .nodes
                .iter()
                .any(|node| node.module.resources.names().any(writes_files));
        let files = Files {
            folder: self.job.request.folder.clone(),
            is_here,
            absence_is_final,
        };
        let root_files = self
            .tree
            .root()
            .files
            .iter()
            .map(|file| file.whole())
            .collect();
        let context = Context::new(
            &self.loader.sources,
            Host::new(self.flavor, files, root_files),
        );
        let run = Run::new(
            self,
            &context,
            (0..self.inputs.supplied.len()).map(is_opaque).collect(),
        );
        let result = work(&run);
        self.job.dispose(run);
        self.job.dispose(context);
        result
    }

    /// What is wrong before anything is evaluated.
    pub fn load_problems(&self) -> Vec<Diagnostic> {
        [&self.tree.problems[..], &self.inputs.problems].concat()
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let (root, mut found) = (self.tree.root(), self.load_problems());
        let elsewhere = match &self.job.knowledge {
            Knowledge::Complete { elsewhere } if !root.is_remote => Some(elsewhere),
            _ => None,
        };
        found.extend(elsewhere.into_iter().flat_map(|elsewhere| {
            inputs::missing_values(&self.inputs, root, &self.job.request, elsewhere)
        }));
        let is_elsewhere = |index: usize| match self.inputs.supplied[index] {
            Supplied::Unset
                if root.is_remote
                    || matches!(
                        self.job.knowledge,
                        Knowledge::Partial {
                            is_library: true,
                            ..
                        }
                    ) =>
            {
                true
            }
            _ => elsewhere
                .is_some_and(|names| names.iter().any(|name| *name == root.variables[index].name)),
        };
        found.extend(
            self.soften_what_may_change(self.evaluate(is_elsewhere, |run| run.diagnostics())),
        );
        for diagnostic in &mut found {
            let is_about_values = !diagnostic.in_every_mode
                || matches!(diagnostic.code, Code::NotAConstant | Code::RepeatedKey);
            if root.is_remote && is_about_values {
                diagnostic.soften(
                    "the remote workspace may supply another value, so this is only a warning",
                );
            } else if let (Some(reason), false) = (self.job.partial_reach, diagnostic.in_every_mode)
            {
                diagnostic.soften(reason);
            }
        }
        found
    }

    /// With partial inputs, an error stands only if it remains once defaults and placeholders are opaque.
    fn soften_what_may_change(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let (
            Knowledge::Partial {
                set_by_other_files, ..
            },
            true,
        ) = (&self.job.knowledge, found.iter().any(Diagnostic::is_error))
        else {
            return found;
        };
        let may_change = |index: usize| {
            self.inputs.offers[index].last().is_none_or(|winner| {
                winner.source == Source::AutomaticFile && set_by_other_files.contains(&winner.name)
            })
        };
        let certain = self.evaluate(may_change, |run| run.errors_by_place());
        for diagnostic in found
            .iter_mut()
            .filter(|diagnostic| !certain.contains(&diagnostic.span()))
        {
            diagnostic.soften(
                "this depends on a default or a placeholder that other inputs may replace, so it is only a warning",
            );
        }
        found
    }
}
