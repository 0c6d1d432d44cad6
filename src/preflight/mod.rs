//! One run: load a module and its inputs, evaluate, blame, lint, decide severities, and redact.

pub mod settings;

mod containment;
mod doubts;
mod job;
mod providers;
mod remote_modules;
mod severity;
mod siblings;

pub use containment::contained;
pub use doubts::doubt_about_files;
pub use job::{DiagnosticAdjuster, InputCompleteness, Job, chosen_flavor, unexcluded_files};
pub use providers::allows_providers;
pub use siblings::Siblings;

use crate::analysis::lints::{self, LintContext};
use crate::analysis::redact::{Exposure, Finding, Secrets};
use crate::base::flavor::Flavor;
use crate::base::ids::Id;
use crate::base::source::{Sources, Span};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt};
use crate::plan::config::{Loader, SecretFlows, Tree, Variable};
use crate::plan::inputs::{self, InputAssignment, Inputs, SourceKind, Supplied};
use crate::plan::instances::{Evaluation, Goal, Schemas, Setup, evaluate};
use settings::Settings;
use severity::Circumstances;
use siblings::SharedWork;
use std::path::Path;
use std::sync::Arc;

/// What the pre-flight of one job gives.
#[derive(Default)]
pub struct JobResult {
    pub findings: Vec<Finding>,
    pub exposure: Exposure,
}

/// Checks a job. With no flavor, only what both engines refuse is an error.
pub fn preflight(loader: &Loader, job: &Job, flavor: Option<Flavor>) -> JobResult {
    let mut prepared = Prepared::new(loader, job, flavor.unwrap_or(Flavor::OpenTofu));
    if !prepared.has_module() {
        return JobResult::default();
    }
    let mut providers = prepared.start_providers(flavor);
    let mut outcome = prepared.check(providers.is_some());
    if let Some(providers) = &mut providers
        && providers.updates_schemas_for(&outcome)
    {
        drop(outcome);
        prepared.schemas = providers.schemas(&prepared);
        outcome = prepared.check(true);
    }
    if flavor.is_none()
        && prepared.proves_failure(&outcome.diagnostics)
        && terraform_may_accept(&prepared)
    {
        for diagnostic in &mut outcome.diagnostics {
            diagnostic.doubt.get_or_insert(Doubt::OtherEngine);
        }
    }
    if let Some(providers) = providers {
        providers.ask(&prepared, &mut outcome);
    }
    prepared.doubt_uncertain_modules(flavor, &mut outcome.diagnostics);
    prepared.blame_callers(&mut outcome.diagnostics);
    let result = prepared.render(&outcome);
    job.dispose(outcome);
    job.dispose(prepared);
    result
}

/// An error for something missing points at the name that was meant to be it. A warning there says no more.
fn drop_warnings_of_known_slips(diagnostics: &mut Vec<Diagnostic>) {
    let codes = [
        Code::MISSING_VALUE,
        Code::MISSING_KEY,
        Code::MISSING_ATTRIBUTE,
    ];
    let errors = diagnostics
        .iter()
        .filter(|error| codes.contains(&error.code));
    let told: foldhash::HashSet<_> = errors
        .flat_map(Diagnostic::labels)
        .map(|label| label.span)
        .collect();
    diagnostics.retain(|diagnostic| {
        diagnostic.is_refusal()
            || codes.contains(&diagnostic.code)
            || !told.contains(&diagnostic.span())
    });
}

fn terraform_may_accept(for_opentofu: &Prepared<'_>) -> bool {
    let mut prepared = Prepared::new(for_opentofu.loader, for_opentofu.job, Flavor::Terraform);
    prepared.schemas = for_opentofu.schemas.clone();
    prepared.has_module() && !prepared.proves_failure(&prepared.check(false).diagnostics)
}

/// Checks the syntax of a variable file that belongs to no module.
pub fn check_lone_file(sources: &Sources, path: &Path, settings: &Settings) -> Vec<Finding> {
    let (diagnostics, secrets): (Vec<Diagnostic>, _) =
        match inputs::read_variable_file(path, Flavor::Terraform, sources) {
            Ok(read) => {
                let errors = inputs::syntax_error(&read).into_iter();
                (
                    errors.chain(settings::unknown_codes(&read.file)).collect(),
                    Secrets::of_lone_file(sources, &read),
                )
            }
            Err(error) => {
                let problem = inputs::unreadable(&**sources.world(), Path::new(""), path, &error);
                (
                    problem.into_iter().collect(),
                    Secrets::without_module(sources),
                )
            }
        };
    Circumstances::ordinary(settings, sources).redact(&diagnostics, &secrets)
}

/// The findings for diagnostics that are about no module, such as tfguard's own troubles.
pub fn general_findings(
    diagnostics: &[Diagnostic],
    settings: &Settings,
    sources: &Sources,
) -> Vec<Finding> {
    Circumstances::ordinary(settings, sources)
        .redact(diagnostics, &Secrets::without_module(sources))
}

/// The same, with the text at some spans hidden.
pub fn findings_hiding(
    spans: Vec<Span>,
    diagnostics: &[Diagnostic],
    settings: &Settings,
    sources: &Sources,
) -> Vec<Finding> {
    Circumstances::ordinary(settings, sources).redact(diagnostics, &Secrets::at(sources, spans))
}

/// A job's configuration and values, read and ready to evaluate.
pub struct Prepared<'a> {
    pub job: &'a Job,
    pub loader: &'a Loader,
    pub flavor: Flavor,
    pub tree: Arc<Tree>,
    pub inputs: Arc<Inputs>,
    shared: Option<Arc<SharedWork>>,
    /// Takes the place of the tree's own, if some provider calls an argument sensitive.
    retraced: Option<SecretFlows>,
    /// Empty until the providers are started.
    schemas: Schemas,
}

/// An evaluation, and what was found in it.
pub struct Outcome<'p> {
    pub evaluation: Evaluation<'p>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'p> Outcome<'p> {
    pub fn secrets(&self) -> Secrets<'p> {
        Secrets::of(&self.evaluation)
    }
}

impl<'a> Prepared<'a> {
    pub fn new(loader: &'a Loader, job: &'a Job, flavor: Flavor) -> Self {
        Prepared::with_tree(loader, job, flavor, job.tree(loader, flavor))
    }

    fn with_tree(loader: &'a Loader, job: &'a Job, flavor: Flavor, tree: Arc<Tree>) -> Self {
        let collect = || {
            Arc::new(if tree.root().is_whole {
                Inputs::collect(&job.request, &tree, flavor, &loader.sources)
            } else {
                Inputs::default()
            })
        };
        let shared = job.siblings.as_ref().map(|it| it.work_for(&tree));
        let inputs = match &shared {
            Some(shared) => shared.inputs.get_or_init(collect).clone(),
            None => collect(),
        };
        Prepared {
            job,
            loader,
            flavor,
            tree,
            inputs,
            shared,
            retraced: None,
            schemas: Schemas::default(),
        }
    }

    /// For showing a job's data without checking it. If the job asks providers, what they call sensitive is secret.
    pub fn with_providers_secrets(loader: &'a Loader, job: &'a Job, flavor: Flavor) -> Self {
        let mut prepared = Prepared::new(loader, job, flavor);
        prepared.start_providers(None);
        prepared
    }

    fn start_providers(&mut self, flavor: Option<Flavor>) -> Option<providers::ProviderCheck> {
        let mut providers = providers::ProviderCheck::start(self, flavor)?;
        let arguments = providers.sensitive_arguments(self);
        if !arguments.is_empty() {
            self.retraced = Some(SecretFlows::trace(&self.tree, &arguments));
        }
        self.schemas = providers.schemas(self);
        Some(providers)
    }

    /// In a folder with no configuration, it is for the engine to say so.
    fn has_module(&self) -> bool {
        !self.tree.root().files.is_empty() || !self.tree.problems.is_empty()
    }

    pub fn setup(&self) -> Setup<'_> {
        Setup {
            sources: &self.loader.sources,
            tree: &self.tree,
            inputs: &self.inputs,
            secret_flows: self.retraced.as_ref().unwrap_or(&self.tree.secret_flows),
            schemas: &self.schemas,
            flavor: self.flavor,
            folder: &self.job.request.folder,
            workspace: self.job.workspace.as_deref(),
            is_partial: matches!(self.job.completeness, InputCompleteness::Partial { .. }),
            lacks: &[],
            uses_likely_values: false,
            skips_validations: false,
            distrusts_files: false,
            is_root: self.is_surely_root(),
            starts_in_folder: self.job.starts_in_folder,
            generated_files: self.job.generated_files.as_deref(),
            enforces_checks: self.job.enforces_checks,
            keeps_arguments: false,
            // What a provider calls sensitive changes the marks on the values.
            common: self
                .shared
                .as_ref()
                .filter(|_| self.retraced.is_none())
                .map(|shared| &shared.values),
        }
    }

    /// The same, with the guess that `path.root` and `path.cwd` are the folder of a likely root. It finds more, and
    /// proves nothing.
    fn likely_setup(&self) -> Setup<'_> {
        let setup = self.setup();
        let is_root = setup.is_root || self.is_likely_root();
        Setup {
            is_root,
            starts_in_folder: setup.starts_in_folder || (is_root && !self.job.runs_in_a_copy),
            ..setup
        }
    }

    /// Only a root module is given variable files, or has a use for a backend.
    fn is_surely_root(&self) -> bool {
        !matches!(self.job.completeness, InputCompleteness::Partial { .. })
            || self.job.starts_in_folder
            || !self.inputs.files.is_empty()
            || self.tree.root().has_backend()
    }

    /// An old child module may configure its own provider too, and its callers may be in other repositories.
    fn is_likely_root(&self) -> bool {
        let is_called = matches!(
            self.job.completeness,
            InputCompleteness::Partial {
                is_library: true,
                ..
            }
        );
        !is_called && self.tree.root().configures_a_provider()
    }

    /// What is wrong before anything is evaluated.
    pub fn load_problems(&self) -> Vec<Diagnostic> {
        // `check` cannot rule out that the root is a library, and a test may declare providers of its own.
        let may_be_called = self.setup().is_partial || self.job.adjuster.is_some();
        let aliases = self
            .tree
            .undeclared_aliases(may_be_called, &self.loader.sources);
        [&self.tree.problems[..], &aliases, &self.inputs.problems].concat()
    }

    /// Evaluates everything, and judges it.
    pub fn check(&self, keeps_arguments: bool) -> Outcome<'_> {
        let setup = Setup {
            keeps_arguments,
            ..self.likely_setup()
        };
        let (evaluation, proved) =
            doubts::evaluate_with_likely_values(setup, |id| self.is_set_elsewhere(id));
        let mut outcome = self.judge_with(evaluation, &proved);

        outcome.diagnostics.extend(self.missing_values());
        drop_warnings_of_known_slips(&mut outcome.diagnostics);
        let modules = self.tree.modules().flat_map(|module| &module.files);
        let files = modules.chain(self.inputs.files.iter().map(|read| &read.file));
        outcome
            .diagnostics
            .extend(files.flat_map(|file| settings::unknown_codes(file)));
        if let Some(adjuster) = &self.job.adjuster {
            adjuster.adjust(self, &outcome.evaluation, &mut outcome.diagnostics);
        }
        outcome
    }

    /// Evaluates for a command that shows values. What a target lists as set `elsewhere` is opaque, unless
    /// `-var` or the environment sets it, as the pipeline would.
    pub fn evaluate<'p>(&'p self, goal: Goal<'p>) -> Evaluation<'p> {
        let is_given = |id: Id<Variable>| {
            self.inputs.assignments[id]
                .last()
                .is_some_and(InputAssignment::is_text)
        };
        evaluate(self.likely_setup(), goal, |id| {
            self.is_listed_as_elsewhere(id) && !is_given(id)
        })
    }

    /// Blames and lints an evaluation of this job that used no likely values.
    pub fn judge<'p>(&'p self, evaluation: Evaluation<'p>) -> Outcome<'p> {
        self.judge_with(evaluation, &doubts::Proved::default())
    }

    fn judge_with<'p>(
        &'p self,
        evaluation: Evaluation<'p>,
        proved: &doubts::Proved,
    ) -> Outcome<'p> {
        let mut diagnostics = self.load_problems();
        diagnostics.extend(doubts::blame_with_doubts(self, &evaluation, proved));

        let has_terraform =
            || crate::plan::engine::search(self.loader.world(), "terraform".as_ref()).is_some();
        let unchosen_engine = self
            .job
            .is_engine_unchosen
            .then_some(&has_terraform as &dyn Fn() -> bool);
        let is_asked_for = |code| self.job.settings.turns_on(code);
        diagnostics.extend(lints::run(
            &LintContext::new(&evaluation, unchosen_engine),
            is_asked_for,
        ));
        diagnostics.extend(evaluation.events.expressions.limit_warnings());
        inputs::explain_encryption(&mut diagnostics, &self.loader.sources);
        Outcome {
            evaluation,
            diagnostics,
        }
    }

    /// Whether a root variable's value comes from somewhere that tfguard cannot see.
    fn is_set_elsewhere(&self, id: Id<Variable>) -> bool {
        let root = self.tree.root();
        let is_unset = matches!(self.inputs.supplied[id], Supplied::Unset);
        match &self.job.completeness {
            _ if root.is_remote() => is_unset,
            InputCompleteness::Complete { .. } => self.is_listed_as_elsewhere(id),
            InputCompleteness::Partial { is_library, .. } => is_unset && *is_library,
            InputCompleteness::Prompted => false,
        }
    }

    fn is_listed_as_elsewhere(&self, id: Id<Variable>) -> bool {
        let name = &self.tree.root().variables[id].name;
        let InputCompleteness::Complete { elsewhere } = &self.job.completeness else {
            return false;
        };
        elsewhere.iter().any(|listed| listed == name)
    }

    fn missing_values(&self) -> Vec<Diagnostic> {
        match &self.job.completeness {
            InputCompleteness::Complete { elsewhere } if !self.tree.root().is_remote() => {
                let folder = &self.job.request.folder;
                inputs::missing_values(
                    &self.inputs,
                    self.tree.root(),
                    folder,
                    elsewhere,
                    &self.loader.sources,
                )
            }
            _ => Vec::new(),
        }
    }

    /// Whether more inputs, which a partial job does not have, may replace a root variable's value.
    pub fn may_change(&self, id: Id<Variable>) -> bool {
        let InputCompleteness::Partial {
            set_by_other_files, ..
        } = &self.job.completeness
        else {
            return false;
        };
        self.inputs.assignments[id].last().is_none_or(|winner| {
            winner.kind == SourceKind::AutomaticFile && set_by_other_files.contains(&winner.name)
        })
    }

    fn circumstances(&self) -> Circumstances<'_> {
        Circumstances {
            is_remote: self.tree.root().is_remote(),
            has_other_language: self
                .tree
                .modules()
                .any(|module| module.has_other_language()),
            partial_reach: self.job.partial_reach,
            ..Circumstances::ordinary(&self.job.settings, &self.loader.sources)
        }
    }

    /// Whether any of the diagnostics is a proof that the engine refuses this job.
    pub fn proves_failure(&self, diagnostics: &[Diagnostic]) -> bool {
        let circumstances = self.circumstances();
        diagnostics
            .iter()
            .any(|diagnostic| circumstances.is_proof(diagnostic))
    }

    /// Turns the diagnostics into findings, which quote no secret.
    fn render(&self, outcome: &Outcome<'_>) -> JobResult {
        if outcome.diagnostics.is_empty() {
            return JobResult {
                findings: Vec::new(),
                exposure: Exposure::of(&outcome.evaluation, None),
            };
        }
        let mut secrets = outcome.secrets();
        if let Some(shared) = &self.job.shared_secrets {
            secrets = secrets.with_shared(shared);
        }
        let mut findings = self.circumstances().redact(&outcome.diagnostics, &secrets);
        let first_file = self.tree.root().files.first();
        for finding in &mut findings {
            finding.module_file = first_file.map(|file| file.name.clone());
        }
        let mut exposure = Exposure::of(&outcome.evaluation, Some(&secrets));
        if self.job.lists_code_at_risk {
            exposure.add_code_at_risk(&secrets, &self.tree);
        }
        JobResult { findings, exposure }
    }

    /// The findings for some diagnostics about this job, for a command that shows them beside its own output.
    pub fn findings(&self, diagnostics: &[Diagnostic], secrets: &Secrets<'_>) -> Vec<Finding> {
        let defaults = Settings::default();
        Circumstances::ordinary(&defaults, &self.loader.sources).redact(diagnostics, secrets)
    }

    /// The findings for warnings about this job that `check` reports, at the levels that its settings give them.
    pub fn findings_with_settings(
        &self,
        warnings: &[Diagnostic],
        secrets: &Secrets<'_>,
    ) -> Vec<Finding> {
        self.circumstances().redact(warnings, secrets)
    }

    /// The secrets of this job, as far as they are known without evaluating it.
    pub fn secrets(&self) -> Secrets<'a> {
        Secrets::of_inputs(&self.loader.sources, &self.tree, &self.inputs)
    }
}
