//! How Terragrunt starts the engine for a unit: in a copy of the module, with the inputs in the environment.

use crate::analysis::lints;
use crate::analysis::redact::Finding;
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::diagnostic::{Diagnostic, Label};
use crate::plan::config::{Loader, Variable};
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use crate::preflight::{DiagnosticAdjuster, Job, Prepared, general_findings};
use crate::project::layouts::{JobBuilder, Names, Run, RunJob, Runner};
use crate::project::terragrunt::{self, Delivery, Unit, WorkingCopy};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub struct UnitRunner {
    pub file: PathBuf,
    /// The variables of all units' modules.
    pub declared_by_any: Names,
}

impl Runner for UnitRunner {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &mut JobBuilder<'_>) -> RunJob {
        let (of_module, mut module_inputs) = builder.automatic_files(&run.module, settings);
        let (of_unit, unit_inputs) = builder.automatic_files(folder_of(&self.file), settings);
        module_inputs.retain(|input| !unit_inputs.iter().any(|own| name_of(own) == name_of(input)));
        let delivery = Delivery {
            unit_file: self.file.clone(),
            excluded: [of_module.excluded, of_unit.excluded].concat(),
            declared_by_any: self.declared_by_any.clone(),
        };
        let mut job = builder.partial(run, vec![Arc::new(delivery)], settings);
        // Terragrunt installs modules in its cache.
        job.data_folder = None;
        let inputs = [
            vec![self.file.clone()],
            module_inputs,
            unit_inputs,
            run.files.clone(),
        ];
        RunJob::new(job, inputs.concat())
    }

    fn working_copy(&self, loader: &Loader, job: &Job) -> Option<Loader> {
        let world = loader.sources.world();
        let unit = Unit::read(&self.file, &loader.sources.scratch());
        let copy = WorkingCopy::new(&unit, &world.absolute(&job.request.folder), world.clone());
        (!copy.is_plain()).then(|| loader.with_world(Arc::new(copy)))
    }

    /// Terragrunt stops at a syntax error, whatever the module is.
    fn own_findings(&self, loader: &Loader, settings: &Settings) -> Vec<Finding> {
        let sources = loader.sources.scratch();
        let errors = Unit::read(&self.file, &sources).syntax_errors;
        let errors: Vec<_> = errors.iter().map(|error| error.diagnostic()).collect();
        let mut findings = general_findings(&errors, settings, &sources);
        // Until the file parses, nothing tells which of its values are secret.
        findings.iter_mut().for_each(Finding::hide_lines);
        findings
    }
}

impl DiagnosticAdjuster for UnitRunner {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        // A unit's variable files are meant to outrank its inputs.
        diagnostics.retain(|diagnostic| diagnostic.code != lints::IGNORED_ENVIRONMENT);
        self.point_at_generate_blocks(prepared, diagnostics);
    }
}

impl UnitRunner {
    /// Generated text is edited in the `.hcl` file that it comes from.
    fn point_at_generate_blocks(&self, prepared: &Prepared<'_>, diagnostics: &mut [Diagnostic]) {
        let sources = &prepared.loader.sources;
        let unit = std::cell::LazyCell::new(|| Unit::read(&self.file, sources));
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
}
