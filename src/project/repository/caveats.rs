//! What the repository says about one run, and how that changes the run's diagnostics.

use super::run::Names;
use super::test_files::Expected;
use crate::analysis::lints;
use crate::base::source::{FileKind, Sources, Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Label, Stage, plain};
use crate::plan::config::Variable;
use crate::preflight::{DiagnosticAdjuster, Prepared};
use crate::project::terragrunt::{self, Unit};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Default)]
pub struct RunCaveats {
    /// Something that cannot be seen may add declarations to the root module.
    pub may_declare_more: bool,
    /// What Terragrunt declares for other modules, such as `var.region`. A module that no unit runs, and that
    /// uses these, is written for Terragrunt too.
    pub generated_elsewhere: Names,
    /// Why the run may not be a real one.
    pub doubt: Option<&'static str>,
    /// The variables whose validations may be the reason why the run's files are for another module.
    pub contested: Vec<Text>,
    /// The environment's names in files that other modules get too. Not every module runs in every environment.
    pub environment_names: Vec<Text>,
    pub expected_failures: Vec<Expected>,
    pub forgotten: Option<Forgotten>,
    pub unit_file: Option<PathBuf>,
}

/// Required variables that each other environment sets.
#[derive(Clone)]
pub struct Forgotten {
    pub names: Vec<Text>,
    /// Where they are missing.
    pub file: PathBuf,
    /// One of the other environments.
    pub other_file: PathBuf,
}

/// Applies the caveats of a run to the diagnostics of its job.
pub struct CaveatAdjuster {
    pub caveats: RunCaveats,
    /// What was past a limit, whether or not the settings show that warning.
    pub past_limits: Mutex<Vec<Diagnostic>>,
}

impl DiagnosticAdjuster for CaveatAdjuster {
    fn adjust(&self, prepared: &Prepared<'_>, diagnostics: &mut Vec<Diagnostic>) {
        let caveats = &self.caveats;
        diagnostics.retain(|diagnostic| !caveats.excuses(diagnostic, prepared));
        for diagnostic in diagnostics.iter_mut() {
            if let Some(reason) = caveats.doubt_about(diagnostic, prepared) {
                diagnostic.doubt.get_or_insert(Doubt::GuessedRun(reason));
            }
        }
        if let Some(unit_file) = &caveats.unit_file {
            tell_as_unit(unit_file, prepared, diagnostics);
        }
        let forgotten = caveats.forgotten.as_ref();
        diagnostics.extend(forgotten.and_then(|forgotten| forgotten.warning(prepared)));

        let past_limits = diagnostics
            .iter()
            .filter(|told| told.code == Code::NOT_CHECKED);
        let mut noted = self
            .past_limits
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        noted.extend(past_limits.cloned());
    }
}

fn points_into(diagnostic: &Diagnostic, span: Span) -> bool {
    diagnostic.labels().any(|label| span.contains(label.span))
}

impl RunCaveats {
    fn excuses(&self, diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
        let root = prepared.tree.root();
        match diagnostic.code {
            code if code == Code::UNDECLARED_REFERENCE => {
                let reference = prepared.loader.sources.text(diagnostic.span());
                let mut names = reference.split(['.', '[']);
                let head = format!(
                    "{}.{}",
                    names.next().unwrap_or_default(),
                    names.next().unwrap_or_default()
                );
                let mut files = root.files.iter();
                (self.may_declare_more || self.generated_elsewhere.contains(head.as_str()))
                    && files.any(|file| file.whole().contains(diagnostic.span()))
            }
            // A slip of the pen is still worth a word, and only that warning proposes a name.
            code if code == lints::UNDECLARED_VARIABLE => {
                self.may_declare_more
                    && (diagnostic.is_refusal() || !is_near_miss(diagnostic, prepared))
            }
            // A unit's variable files are there to outrank its inputs.
            code if code == lints::IGNORED_ENVIRONMENT => self.unit_file.is_some(),
            code if code == Code::VALIDATION_FAILED || code == Code::CONDITION_FAILED => {
                let mut expected = self.expected_failures.iter();
                expected.any(|expected| {
                    let mut tests = expected.conditions(root).iter();
                    tests.any(|condition| points_into(diagnostic, condition.test.span))
                })
            }
            _ => false,
        }
    }

    fn doubt_about(
        &self,
        diagnostic: &Diagnostic,
        prepared: &Prepared<'_>,
    ) -> Option<&'static str> {
        let variables = &prepared.tree.root().variables;
        let mut contested = self.contested.iter().filter_map(|name| variables.get(name));
        if diagnostic.code == Code::VALIDATION_FAILED
            && contested.any(|variable| points_into(diagnostic, variable.block))
        {
            return Some(
                "the file fits another module too, and may be for that one alone, so this is only a warning",
            );
        }
        let is_about_a_choice = [
            Code::MISSING_KEY,
            Code::VALIDATION_FAILED,
            Code::CONDITION_FAILED,
        ]
        .contains(&diagnostic.code);
        if is_about_a_choice && !self.environment_names.is_empty() {
            let culprit = prepared.loader.sources.text(diagnostic.span());
            if self
                .environment_names
                .contains(&culprit.trim_matches('"').into())
            {
                return Some(
                    "other modules get this file too, and this one may not run in that environment, so this is only a warning",
                );
            }
        }
        let mut problems = prepared.tree.problems.iter();
        let is_in_code = diagnostic.stage == Stage::Load
            && problems.any(|problem| problem.span() == diagnostic.span());
        self.doubt
            .filter(|_| !is_in_code && diagnostic.code != Code::SYNTAX_ERROR)
    }
}

fn is_near_miss(diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
    let mut undeclared = prepared.inputs.undeclared.iter();
    let offer = undeclared.find(|offer| offer.name_span == diagnostic.span());
    let variables = prepared.tree.root().variables.names();
    offer.is_some_and(|offer| words::nearest(&offer.name, variables).is_some())
}

/// Generated text is edited in the `.hcl` file that it comes from.
fn tell_as_unit(unit_file: &Path, prepared: &Prepared<'_>, diagnostics: &mut [Diagnostic]) {
    let sources = &prepared.loader.sources;
    let unit = std::cell::LazyCell::new(|| Unit::read(unit_file, sources));
    let variables: Vec<&Variable> = prepared.tree.root().variables.iter().collect();
    for diagnostic in diagnostics {
        terragrunt::explain_text(diagnostic, &variables, &prepared.inputs);
        let Some(file) = sources
            .file(diagnostic.span())
            .filter(|file| !file.is_on_disk())
        else {
            continue;
        };
        let origin = unit.generated.iter().find(|generated| {
            let name = generated.path.as_deref().map(terragrunt::generated_name);
            name.as_ref() == Some(&file.name)
        });
        if let Some(generated) = origin {
            // Generated text is shown with its secrets masked. In the `.hcl` file it is one string.
            let place = Label {
                ends_excerpt: true,
                ..Label::new(generated.span, "in the text that this generates")
            };
            let in_text = diagnostic.primary.replace(place);
            diagnostic.related.splice(..0, in_text);
        }
    }
}

impl Forgotten {
    fn warning(&self, prepared: &Prepared<'_>) -> Option<Diagnostic> {
        let sources: &Sources = &prepared.loader.sources;
        let variables = &prepared.tree.root().variables;
        let is_unset = |name: &&Text| {
            let supplied = variables.id(name).map(|id| &prepared.inputs.supplied[id]);
            matches!(supplied, Some(crate::plan::inputs::Supplied::Unset))
        };
        let missing: Vec<&Text> = self.names.iter().filter(is_unset).collect();
        let first = variables.get(missing.first()?)?;
        let kind = if crate::plan::inputs::is_variable_file(&self.file.to_string_lossy()) {
            FileKind::Values
        } else {
            FileKind::Configuration
        };
        let file = sources.open(kind, &self.file).ok()?;
        let names = words::list(missing.iter().map(|name| format!("var.{name}")));
        let them = if missing.len() == 1 { "it" } else { "them" };
        let other = sources.world().name_of(&self.other_file);
        let summary = plain!(
            "`{}` does not set {names}, which every other environment sets",
            file.name
        );
        let warning = Diagnostic::warning(Code::MISSING_VALUE, summary)
            .at(file.span(0..0), "missing from this file")
            .with(first.header, "has no default")
            .note(plain!(
                "the pipeline may set {them}, so this is only a warning"
            ))
            .help(plain!("set {them} here, as `{other}` does"));
        Some(warning)
    }
}
