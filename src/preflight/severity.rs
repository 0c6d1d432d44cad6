//! The one place that decides whether a diagnostic is an error, a warning, or not shown.

use crate::analysis::redact::{Finding, Secrets};
use crate::base::source::Sources;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Severity, Stage, plain};
use crate::plan::engine::PartialReach;
use crate::preflight::settings::{self, Level, Settings};

/// All that severity depends on, apart from the diagnostic.
pub struct Circumstances<'a> {
    /// The run happens on a server, which may supply or override any variable.
    pub is_remote: bool,
    /// Some module asks for an experiment, or for a later edition of the language.
    pub has_other_language: bool,
    pub partial_reach: Option<PartialReach>,
    pub settings: &'a Settings,
    pub sources: &'a Sources,
}

impl<'a> Circumstances<'a> {
    pub fn ordinary(settings: &'a Settings, sources: &'a Sources) -> Self {
        Circumstances {
            is_remote: false,
            has_other_language: false,
            partial_reach: None,
            settings,
            sources,
        }
    }

    /// The severity, and a note for each reason why it is not the code's usual one. `None` to leave it out.
    fn decide(&self, diagnostic: &Diagnostic) -> Option<(Severity, Vec<String>)> {
        if self.is_proof(diagnostic) {
            return Some((Severity::Error, Vec::new()));
        }
        let excuse = self.excuse(diagnostic).filter(|_| diagnostic.is_refusal());
        let mut notes: Vec<String> = excuse.map(str::to_owned).into_iter().collect();
        let file = self
            .sources
            .file(diagnostic.span())
            .filter(|file| file.is_on_disk());
        match self.settings.level(
            diagnostic.code,
            file.as_ref().map(|file| file.name.as_str()),
        ) {
            _ if settings::is_silenced(diagnostic, self.sources) => None,
            Level::Off => None,
            // If tfguard itself fails, the engine still runs.
            Level::Error if diagnostic.code != Code::INTERNAL_ERROR => {
                notes.push(format!(
                    "`{}` makes this warning an error",
                    settings::FILE_NAME
                ));
                Some((Severity::Error, notes))
            }
            Level::Error | Level::Warn => Some((Severity::Warning, notes)),
        }
    }

    /// Whether the engine is sure to refuse. No setting turns such an error off.
    pub fn is_proof(&self, diagnostic: &Diagnostic) -> bool {
        diagnostic.is_refusal() && self.excuse(diagnostic).is_none()
    }

    /// Why the engine may accept this run after all.
    fn excuse(&self, diagnostic: &Diagnostic) -> Option<&'static str> {
        let is_in_plan = diagnostic.stage == Stage::Plan;
        let is_about_values =
            is_in_plan || [Code::NOT_A_CONSTANT, Code::REPEATED_KEY].contains(&diagnostic.code);
        match diagnostic.doubt {
            Some(doubt) => Some(reason_of(doubt)),
            None if self.has_other_language => Some(
                "a module turns on language features that tfguard does not know, so this is only a warning",
            ),
            None if self.is_remote && is_about_values => {
                Some("the remote workspace may supply another value, so this is only a warning")
            }
            None => match self.partial_reach? {
                PartialReach::OfPlan(reason) => is_in_plan.then_some(reason),
                PartialReach::UnknownFlag => Some(
                    "the command has a flag that tfguard does not know, so this is only a warning",
                ),
            },
        }
    }

    pub fn redact(&self, diagnostics: &[Diagnostic], secrets: &Secrets<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for diagnostic in diagnostics {
            let prediction = as_prediction(diagnostic);
            let diagnostic = prediction.as_ref().unwrap_or(diagnostic);
            let Some((severity, notes)) = self.decide(diagnostic) else {
                continue;
            };
            let noted = notes.iter().fold(diagnostic.clone(), |noted, note| {
                noted.note(plain!("{note}"))
            });
            findings.push(secrets.redact(&noted, severity));
        }
        findings
    }
}

/// An error that needs a likely value has a code of its own, so that settings and ignore comments can name it.
fn as_prediction(diagnostic: &Diagnostic) -> Option<Diagnostic> {
    (diagnostic.doubt == Some(Doubt::FailsLater)).then(|| Diagnostic {
        code: Code::FAILS_LATER,
        ..diagnostic.clone()
    })
}

fn reason_of(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::OlderEngines => {
            "current engines refuse this, but OpenTofu 1.9 and Terraform 1.9 leave the result unknown, so it is only a warning"
        }
        Doubt::FailsLater => {
            "this cannot be proved offline, but expect the engine to refuse it: in the plan, or part-way through the apply"
        }
        Doubt::GuessedRun(reason) => reason,
        Doubt::RewrittenFile => {
            "a data source runs a command, which may change a file before it is read, so this is only a warning"
        }
        Doubt::ToleratedOutput => "`TF_WARN_OUTPUT_ERRORS` is set, so this is only a warning",
        Doubt::OtherEngine => "OpenTofu refuses this, but Terraform may not",
        Doubt::UnusedProvider => {
            "the engine evaluates a provider block only if something uses it, so this is only a warning"
        }
        Doubt::OtherInputs => {
            "this depends on a default or a placeholder that other inputs may replace, so it is only a warning"
        }
    }
}
