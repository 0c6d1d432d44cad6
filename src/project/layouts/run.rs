//! One way in which a repository runs a module.

use super::Runner;
use crate::base::source::Text;
use crate::base::world::paths::name_of;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Stage};
use crate::plan::config::RemoteModule;
use crate::plan::instances::Evaluation;
use crate::preflight::{DiagnosticAdjuster, Prepared, Siblings};
use std::path::PathBuf;
use std::sync::Arc;

pub type Names = Arc<foldhash::HashSet<Text>>;

/// All paths are absolute.
#[derive(Clone)]
pub struct Run {
    pub module: PathBuf,
    /// The variable files that are passed by name, in order.
    pub files: Vec<PathBuf>,
    pub workspace: Option<String>,
    /// Set if other runs differ from it only in their workspace.
    pub siblings: Option<Arc<Siblings>>,
    /// A short name, such as `live` for the workspace `shop-live`.
    pub environment: Option<String>,
    /// The file that this run stands for, such as a test file. Its folder gives the run its settings.
    pub defined_in: Option<PathBuf>,
    pub dependencies: Dependencies,
    /// The files of the module that its runner replaces with text which cannot be known offline.
    pub unread_code: Vec<PathBuf>,
    /// Why these inputs are taken to be the module's. `check --list` prints it.
    pub reason: String,
    pub certainty: Certainty,
    pub runner: Arc<dyn Runner>,
    /// What the layout knows beyond the inputs, such as that a test expects a failure.
    pub adjusters: Vec<Arc<dyn DiagnosticAdjuster>>,
}

/// Whether the repository really runs the module in this way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Certain,
    /// Only the workspace is a guess. What also fails without it is an error, and the rest are warnings.
    GuessedWorkspace,
    /// The run's failures are only warnings, with this note.
    Guess(&'static str),
}

/// What a change must touch to affect a run, apart from its module, its variable files and the file that defines it.
#[derive(Clone, Default)]
pub struct Dependencies {
    /// Files that were read or looked for.
    pub files: Arc<foldhash::HashSet<PathBuf>>,
    /// Folders in which any new, changed or deleted file counts.
    pub folders: Vec<PathBuf>,
    /// Other modules. Whatever affects all runs of one of them affects this run too.
    pub modules: Vec<PathBuf>,
    /// Sources that the layout itself names, whether or not they are in the cache. `fetch` downloads them.
    pub remote_modules: Vec<RemoteModule>,
}

impl Run {
    pub fn new(module: PathBuf, runner: impl Runner + 'static, reason: impl Into<String>) -> Run {
        Run {
            module,
            files: Vec::new(),
            workspace: None,
            siblings: None,
            environment: None,
            defined_in: None,
            dependencies: Dependencies::default(),
            unread_code: Vec::new(),
            reason: reason.into(),
            certainty: Certainty::Certain,
            runner: Arc::new(runner),
            adjusters: Vec::new(),
        }
    }

    pub fn adjust_with(&mut self, adjuster: impl DiagnosticAdjuster + 'static) {
        self.adjusters.push(Arc::new(adjuster));
    }

    /// What `--target MODULE:NAME` may call it, the best first: its environment, its workspace, or its last file's stem.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let stem = self
            .files
            .last()
            .and_then(|file| name_of(file).split('.').next());
        [self.environment.as_deref(), self.workspace.as_deref(), stem]
            .into_iter()
            .flatten()
    }

    /// Whether the run gives the module any values beyond its automatic files.
    pub fn has_inputs(&self) -> bool {
        !self.files.is_empty() || self.defined_in.is_some()
    }
}

impl DiagnosticAdjuster for Run {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        evaluation: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        for adjuster in &self.adjusters {
            adjuster.adjust(prepared, evaluation, diagnostics);
        }
        let Certainty::Guess(reason) = self.certainty else {
            return;
        };
        for diagnostic in diagnostics {
            if !fails_with_any_inputs(diagnostic, prepared) {
                diagnostic.doubt.get_or_insert(Doubt::GuessedRun(reason));
            }
        }
    }
}

/// A syntax error, or a mistake in the declarations, stays an error even if the run is a guess.
fn fails_with_any_inputs(diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
    let mut problems = prepared.tree.problems.iter();
    let is_in_code = diagnostic.stage == Stage::Load
        && problems.any(|problem| problem.span() == diagnostic.span());
    is_in_code || diagnostic.code == Code::SYNTAX_ERROR
}
