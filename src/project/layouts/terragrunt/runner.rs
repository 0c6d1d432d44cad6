//! How Terragrunt starts the engine for a unit: in a copy of the module, with the inputs in the environment.

use crate::analysis::lints;
use crate::base::world::paths::{folder_of, name_of};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Label};
use crate::plan::config::{Loader, NOT_PINNED, Variable, is_configuration};
use crate::plan::engine::PartialReach;
use crate::plan::inputs::Environment;
use crate::plan::instances::Evaluation;
use crate::preflight::settings::Settings;
use crate::preflight::{DiagnosticAdjuster, Job, Prepared};
use crate::project::layouts::{JobBuilder, Names, OwnFindings, Run, RunJob, Runner};
use crate::project::terragrunt::{
    self, Contents, Effect, ExtraArgument, OutputTypes, Stack, Unit, UnitAddress, UnitValues,
    WorkingCopy,
};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub struct UnitRunner {
    address: UnitAddress,
    /// The folder on disk whose files are copied over the module.
    own_folder: PathBuf,
    /// The variables of all units' modules.
    declared_by_any: Names,
    reads_environment: bool,
    may_rewrite_files: bool,
    plans_only_a_part: bool,
}

/// What Terragrunt would refuse before it starts the engine for a unit.
#[derive(Clone)]
struct UnitProblems(Arc<Vec<Diagnostic>>);

/// A unit that no stack gives `values`, or that is never planned, has only its syntax checked.
pub fn problems(unit: &Arc<Unit>, loader: &Loader) -> Arc<Vec<Diagnostic>> {
    let find = || {
        let mut problems = unit.problems.clone();
        let stack = unit.address.stack.as_ref();
        let is_template = unit.lacks_values
            || stack.is_some_and(|it| Stack::read(&loader.sources, it).lacks_values);
        if is_template || unit.is_excluded {
            problems.retain(|problem| problem.code == Code::SYNTAX_ERROR);
        } else {
            problems.extend(terragrunt::missing_source(unit, loader.world()));
            problems.extend(terragrunt::dependency_problems(unit, loader));
            let copy = WorkingCopy::new(unit, loader)
                .filter(|_| unit.doubt.is_none() && unit.source.doubt().is_none());
            problems.extend(copy.into_iter().flat_map(|copy| copy.problems));
        }
        for problem in problems.iter_mut().filter(|_| unit.is_unpinned) {
            problem.doubt.get_or_insert(Doubt::GuessedRun(NOT_PINNED));
        }
        UnitProblems(Arc::new(problems))
    };
    loader.sources.once(&unit.address.file, find).0
}

/// A stack that no other gives `values` has only its syntax checked.
pub fn stack_problems(stack: &Stack) -> Vec<Diagnostic> {
    let counts = |problem: &&Diagnostic| !stack.lacks_values || problem.code == Code::SYNTAX_ERROR;
    stack.problems.iter().filter(counts).cloned().collect()
}

fn own_findings(address: &UnitAddress, loader: &Loader, settings: &Settings) -> OwnFindings {
    let unit = Unit::read(&loader.sources, address);
    let findings = terragrunt::findings(
        &problems(&unit, loader),
        &unit.files,
        settings,
        &loader.sources,
    );
    OwnFindings {
        findings,
        skips_job: unit.source.module().is_none(),
    }
}

impl UnitRunner {
    pub fn new(unit: &Unit, declared_by_any: Names) -> UnitRunner {
        UnitRunner {
            address: unit.address.clone(),
            own_folder: folder_of(&unit.written_file).to_owned(),
            declared_by_any,
            reads_environment: false,
            may_rewrite_files: unit.effect > Effect::Nothing
                || unit.generates_opaque(|name| !is_configuration(name)),
            plans_only_a_part: (unit.arguments.iter())
                .any(|it| matches!(it, ExtraArgument::PartialPlan)),
        }
    }

    /// As Terragrunt would run it on this machine, where a `TF_VAR_` variable outranks the unit's input.
    pub fn with_environment(self) -> UnitRunner {
        UnitRunner {
            reads_environment: true,
            ..self
        }
    }
}

impl Runner for UnitRunner {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let (of_module, mut module_inputs) = builder.automatic_files(&run.module, settings);
        let (of_unit, unit_inputs) = builder.automatic_files(&self.own_folder, settings);
        module_inputs.retain(|input| !unit_inputs.iter().any(|own| name_of(own) == name_of(input)));
        let values = UnitValues {
            address: self.address.clone(),
            excluded: [of_module.excluded, of_unit.excluded].concat(),
            declared_by_any: self.declared_by_any.clone(),
            environment: if self.reads_environment {
                Environment::of(builder.world)
            } else {
                Environment::default()
            },
        };
        let mut job = builder.partial(run, vec![Arc::new(values)], settings);
        // Terragrunt installs modules in its cache.
        job.data_folder = None;
        job.runs_in_a_copy = true;
        job.rewritten_files = self.may_rewrite_files.then_some(Doubt::GuessedRun(
            "a hook, `run_cmd` or `generate` may change a file before it is read, so this is only a warning",
        ));
        job.partial_reach = self.plans_only_a_part.then_some(PartialReach::OfPlan(
            "a flag in `extra_arguments` may keep the plan from this, so it is only a warning",
        ));
        let inputs = [
            own_inputs(&self.address),
            module_inputs,
            unit_inputs,
            run.files.clone(),
        ];
        RunJob::new(job, inputs.concat())
    }

    fn working_copy(&self, loader: &Loader, _: &Job) -> Option<Loader> {
        let unit = Unit::read(&loader.sources, &self.address);
        let copy = WorkingCopy::new(&unit, loader)?.loader(loader);
        // Other units must be looked for in the repository, not in this copy, so it is given what they show.
        let file = &self.address.file;
        let output_types = loader
            .sources
            .once(file, || Arc::new(OutputTypes::of(&unit, loader)));
        copy.sources.once(file, || output_types);
        copy.sources
            .once(file, || UnitProblems(problems(&unit, loader)));
        Some(copy)
    }

    fn own_findings(&self, loader: &Loader, settings: &Settings) -> OwnFindings {
        own_findings(&self.address, loader, settings)
    }
}

fn own_inputs(address: &UnitAddress) -> Vec<PathBuf> {
    [address.file.clone()]
        .into_iter()
        .chain(address.stack.clone())
        .collect()
}

impl DiagnosticAdjuster for UnitRunner {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let loader = prepared.loader;
        let unit = Unit::read(&loader.sources, &self.address);
        // A unit's variable files are meant to outrank its inputs.
        diagnostics.retain(|diagnostic| diagnostic.code != lints::IGNORED_ENVIRONMENT);
        let output_types = loader.sources.once(&self.address.file, || {
            Arc::new(OutputTypes::of(&unit, loader))
        });
        diagnostics.extend(output_types.warnings(prepared));
        let variables: Vec<&Variable> = prepared.tree.root().variables.iter().collect();
        for diagnostic in diagnostics {
            terragrunt::explain_json_text(diagnostic, &variables, &prepared.inputs);
            point_at_generate_block(diagnostic, &unit, loader);
        }
    }
}

/// Makes every finding of a run a warning, with this note. Unlike a run that is a guess, that includes mistakes in the
/// code, since the working copy itself is in doubt.
pub struct OnlyWarnings(pub &'static str);

impl DiagnosticAdjuster for OnlyWarnings {
    fn adjust(&self, _: &Prepared<'_>, _: &Evaluation<'_>, diagnostics: &mut Vec<Diagnostic>) {
        for diagnostic in diagnostics {
            diagnostic.doubt.get_or_insert(Doubt::GuessedRun(self.0));
        }
    }
}

/// Generated text is edited in the `.hcl` file that it comes from.
fn point_at_generate_block(diagnostic: &mut Diagnostic, unit: &Unit, loader: &Loader) {
    let Some(file) = loader
        .sources
        .file(diagnostic.span())
        .filter(|file| !file.is_on_disk())
    else {
        return;
    };
    let generated = unit.generated.iter().rfind(|generated| {
        let name = generated.path.as_deref().map(terragrunt::generated_name);
        name.as_ref() == Some(&file.name) && matches!(generated.contents, Contents::Text(_))
    });
    let Some(generated) = generated else { return };
    if generated.has_signature() && file.first_line_of(diagnostic.span()) == 1 {
        diagnostic.helps = vec![
            "Terragrunt starts the file with a comment; set `disable_signature = true`".into(),
        ];
    }
    // Generated text is shown with its secrets masked. In the `.hcl` file it is one string.
    let place = Label {
        ends_excerpt: true,
        ..Label::new(generated.span, "in the text that this generates")
    };
    let in_text = diagnostic.primary.replace(place);
    diagnostic.related.splice(..0, in_text);
}

/// Checks only Terragrunt's own files: those of a stack, or of a unit whose module is not at hand.
pub enum OwnFilesRunner {
    Unit(UnitAddress),
    Stack(PathBuf),
}

impl Runner for OwnFilesRunner {
    fn job(&self, run: &Run, settings: &Arc<Settings>, builder: &JobBuilder<'_>) -> RunJob {
        let inputs = match self {
            OwnFilesRunner::Unit(address) => own_inputs(address),
            OwnFilesRunner::Stack(file) => vec![file.clone()],
        };
        RunJob::new(builder.partial(run, Vec::new(), settings), inputs)
    }

    fn own_findings(&self, loader: &Loader, settings: &Settings) -> OwnFindings {
        let findings = match self {
            OwnFilesRunner::Unit(address) => own_findings(address, loader, settings).findings,
            OwnFilesRunner::Stack(file) => {
                let stack = Stack::read(&loader.sources, file);
                terragrunt::findings(
                    &stack_problems(&stack),
                    &stack.files,
                    settings,
                    &loader.sources,
                )
            }
        };
        OwnFindings {
            findings,
            skips_job: true,
        }
    }
}
