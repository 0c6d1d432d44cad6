//! `plan` with variable files that were paired with the module, and the doubts that pairing leaves.

use crate::base::source::{Span, Text};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt};
use crate::lang::value::Value;
use crate::plan::inputs::{Flag, ValueSource};
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use crate::preflight::{DiagnosticAdjuster, InputCompleteness, Job, Prepared};
use crate::project::layouts::jobs::{DeclaredElsewhere, as_source};
use crate::project::layouts::{JobBuilder, Names, Run, RunJob, Runner};
use std::sync::Arc;

/// A `plan` whose inputs are partial: the pipeline may add more.
#[derive(Clone, Default)]
pub struct PartialPlan {
    /// Every name that any of the module's named variable files sets.
    pub set_by_other_files: Names,
    /// For each file that other modules get too, the names that any of those modules declares.
    pub declared_elsewhere: Vec<Names>,
    /// No real run uses the module's defaults as they are, so nothing is concluded from them.
    pub ignores_defaults: bool,
    /// Each file may be a run of its own.
    pub may_be_alternatives: bool,
}

impl Runner for PartialPlan {
    fn may_use_any_workspace(&self) -> bool {
        !self.ignores_defaults
    }

    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let (automatic_files, mut inputs) = builder.automatic_files(&run.module, settings);
        inputs.extend_from_slice(&run.files);
        let job_with = |flags: &[Flag]| {
            let mut sources: Vec<Arc<dyn ValueSource>> = vec![
                Arc::new(DeclaredElsewhere(self.declared_elsewhere.clone())),
                Arc::new(automatic_files.clone()),
            ];
            sources.extend(flags.iter().map(as_source));
            Job {
                completeness: InputCompleteness::Partial {
                    set_by_other_files: self.set_by_other_files.clone(),
                    is_library: self.ignores_defaults,
                },
                ..builder.partial(run, sources, settings)
            }
        };
        let flags = builder.file_flags(run);
        let mut made = RunJob::new(job_with(&flags), inputs);
        if self.may_be_alternatives {
            made.alternatives = flags.chunks(1).map(job_with).collect();
        }
        made
    }
}

/// Failures that may only show that a file which several modules get is not meant for this one.
pub struct SharedFileDoubts {
    /// Variables that another of those modules declares without a validation.
    pub contested: Vec<Text>,
    /// The environments that the files are named after. Not every module runs in every environment.
    pub environment_names: Vec<Text>,
}

impl DiagnosticAdjuster for SharedFileDoubts {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        for diagnostic in diagnostics {
            let reason = if self.is_contested(diagnostic, prepared) {
                "the file fits another module too, and may be for that one alone, so this is only a warning"
            } else if self.refuses_the_environment(diagnostic, prepared) {
                "other modules get this file too, and this one may not run in that environment, so this is only a warning"
            } else {
                continue;
            };
            diagnostic.doubt.get_or_insert(Doubt::GuessedRun(reason));
        }
    }
}

impl SharedFileDoubts {
    fn is_contested(&self, diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
        let variables = &prepared.tree.root().variables;
        let mut contested = self.contested.iter().filter_map(|name| variables.get(name));
        diagnostic.code == Code::VALIDATION_FAILED
            && contested.any(|variable| {
                diagnostic
                    .labels()
                    .any(|label| variable.block.contains(label.span))
            })
    }

    /// As when `prod.tfvars` sets `stage = "prod"`, and the module's map has no key `prod`.
    fn refuses_the_environment(&self, diagnostic: &Diagnostic, prepared: &Prepared<'_>) -> bool {
        let codes = [
            Code::MISSING_KEY,
            Code::VALIDATION_FAILED,
            Code::CONDITION_FAILED,
        ];
        let mut supplied = prepared.inputs.supplied.iter().filter_map(|it| it.value());
        codes.contains(&diagnostic.code)
            && !self.environment_names.is_empty()
            && supplied.any(|value| self.names_environment_at(value, diagnostic.span()))
    }

    fn names_environment_at(&self, value: &Value, span: Span) -> bool {
        let is_name =
            |text: &Text, written: Span| written == span && self.environment_names.contains(text);
        value
            .as_text()
            .is_some_and(|text| is_name(text, value.origin.span))
            || (value.entries().iter()).any(|entry| is_name(&entry.key, entry.origin.span))
            || value
                .children()
                .any(|child| self.names_environment_at(child, span))
    }
}
