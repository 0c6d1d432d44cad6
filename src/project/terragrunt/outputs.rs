//! Checks a unit's dependencies against the units that they name, and against those units' modules.
//!
//! ```hcl
//! dependency "net" { config_path = "../nett" }           # error: there is no unit
//! inputs = {
//!   vpc     = dependency.net.outputs.vcp_id               # warning: the module has no such output
//!   subnets = [dependency.net.outputs.subnet_ids]         # warning: a list, where the type needs a string
//! }
//! ```
//!
//! Terragrunt takes outputs from the other unit's state or from mocks, and either may differ from today's module. So
//! findings about outputs are warnings.

use super::dependency::{Dependency, DependencyReference};
use super::escaping::{map_children, placed_at, receive};
use super::problems::is_surely_absent;
use super::unit::{Lookup, lookup};
use super::{Unit, WorkingCopy};
use crate::base::flavor::Flavor;
use crate::base::source::{Span, Text};
use crate::base::words;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{EntryKind, World};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, plain};
use crate::lang::expr::Failure;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Mark, Origin, Rank, Value};
use crate::plan::config::{Loader, Module};
use crate::plan::inputs::Request;
use crate::plan::instances::{Goal, evaluate};
use crate::preflight::{InputCompleteness, Job, Prepared};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const STATE_MAY_DIFFER: Doubt = Doubt::GuessedRun(
    "Terragrunt takes outputs from the state or from `mock_outputs`, which may differ from the module, so this is only a warning",
);

const MAY_LIE_ELSEWHERE: Doubt = Doubt::GuessedRun(
    "this reads `values`, so a stack may generate it in another folder, and this is only a warning",
);

/// The module of a unit that another depends on, as the engine would see it.
struct DependencyModule {
    loader: Loader,
    folder: PathBuf,
    module: Arc<Module>,
}

/// The unit that a `dependency` block reads outputs from.
fn unit_of(dependency: &Dependency, loader: &Loader) -> Option<Arc<Unit>> {
    let (path, _) = dependency
        .path
        .as_ref()
        .filter(|_| dependency.reads_outputs)?;
    match lookup(&loader.sources, path) {
        Lookup::Unit(address) => Some(Unit::read(&loader.sources, &address)),
        Lookup::Unknown | Lookup::Nothing => None,
    }
}

/// `None` if it is not at hand, or does not parse.
fn module_of(unit: &Arc<Unit>, loader: &Loader) -> Option<Arc<DependencyModule>> {
    loader.sources.once(&unit.folder, || {
        let folder = loader.world().relative(unit.source.module()?);
        let loader = WorkingCopy::new(unit, loader)?.loader(loader);
        let module = loader.module(&folder, Flavor::OpenTofu);
        // Each engine has its own outputs if there are `.tofu` files.
        let is_for_both = !module.files.iter().any(|file| file.name.contains(".tofu"));
        let is_known = module.is_whole && !module.files.is_empty() && is_for_both;
        is_known.then(|| {
            Arc::new(DependencyModule {
                loader,
                folder,
                module,
            })
        })
    })
}

/// The folders of the modules whose outputs a unit reads. A change to any of them can break it.
pub fn dependency_modules(unit: &Unit, loader: &Loader) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for dependency in unit.dependencies.blocks.values() {
        let other = unit_of(dependency, loader);
        paths.extend(other.and_then(|other| other.source.module().map(Path::to_owned)));
    }
    paths
}

/// Paths that lead to no unit, and outputs that no module declares.
pub fn dependency_problems(unit: &Unit, loader: &Loader) -> Vec<Diagnostic> {
    let world = unit.world(&loader.sources);
    let mut problems = Vec::new();
    let blocks = &unit.dependencies.blocks;
    let config_paths = blocks
        .values()
        .filter(|it| it.reads_outputs)
        .flat_map(|it| &it.path);
    let absent_folders = unit
        .dependencies
        .folders
        .iter()
        .filter(|(path, _)| !world.is_folder(path));
    for (path, at) in config_paths.chain(absent_folders) {
        if matches!(lookup(&loader.sources, path), Lookup::Nothing)
            && is_surely_absent(&*world, path)
        {
            let mut problem = no_unit(path, *at, &*world);
            problem.doubt = unit.may_lack_values.then_some(MAY_LIE_ELSEWHERE);
            problems.push(problem);
        }
    }
    for (name, dependency) in blocks {
        let mut references = unit
            .dependencies
            .references
            .iter()
            .filter(|it| it.dependency == *name)
            .peekable();
        let Some(other) = references.peek().and_then(|_| unit_of(dependency, loader)) else {
            continue;
        };
        if let Some(module) = module_of(&other, loader) {
            let missing =
                references.filter_map(|it| missing_output(it, dependency, &other, &module));
            problems.extend(missing);
        }
    }
    problems
}

fn no_unit(path: &Path, at: Span, world: &dyn World) -> Diagnostic {
    let siblings = world.list(folder_of(path)).unwrap_or_default();
    let folders = siblings.iter().filter(|it| it.kind != EntryKind::File);
    let others = folders
        .filter_map(|it| it.name.to_str())
        .filter(|it| *it != name_of(path));
    let name = paths::display(&world.relative(path));
    let summary = plain!("the unit depends on `{name}`, where there is no unit");
    Diagnostic::load_error(Code::UNREADABLE_FILE, summary)
        .at(at, "no `terragrunt.hcl` here")
        .help_if(words::did_you_mean(name_of(path), others).map(|help| plain!("{help}")))
}

fn missing_output(
    reference: &DependencyReference,
    dependency: &Dependency,
    other: &Unit,
    DependencyModule { folder, module, .. }: &DependencyModule,
) -> Option<Diagnostic> {
    let (output, at) = reference.output()?;
    let near = words::nearest(output, module.outputs.names());
    // Text that cannot be seen, such as a generated provider, seldom declares outputs. A near name still shows a typo.
    if module.outputs.get(output).is_some() || (other.may_declare_more() && near.is_none()) {
        return None;
    }
    let summary = plain!(
        "`dependency.{}` has no output `{output}`: its module, `{}`, does not declare it",
        reference.dependency,
        paths::display(folder)
    );
    let mut warning = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
        .at(at, "no such output")
        .help_if(words::choices(output, "output", module.outputs.names()).map(|it| plain!("{it}")));
    if dependency.mocks.get(output).is_some() {
        warning =
            warning.note("`mock_outputs` has it, which hides this until the other unit is applied");
    }
    Some(warning.doubted(STATE_MAY_DIFFER))
}

/// The inputs that hold outputs of dependencies, with what the modules say of those outputs' types filled in.
pub struct OutputTypes {
    inputs: Vec<(Text, Span, Value)>,
    /// The references that were filled in.
    references: Vec<Span>,
}

impl OutputTypes {
    pub fn of(unit: &Unit, loader: &Loader) -> OutputTypes {
        let mut shapes: Vec<(&DependencyReference, Value)> = Vec::new();
        for (name, dependency) in &unit.dependencies.blocks {
            let references = unit.dependencies.references.iter();
            let references: Vec<_> = references.filter(|it| it.dependency == *name).collect();
            let other = references.first().and_then(|_| unit_of(dependency, loader));
            if let Some(other) = other
                && let Some(module) = module_of(&other, loader)
            {
                shapes.extend(module.shapes(&references));
            }
        }
        let inputs = unit.inputs.known.iter();
        let inputs = inputs.filter(|(_, input)| !shapes.is_empty() && input.value.has_opaque());
        OutputTypes {
            inputs: inputs
                .map(|(name, input)| {
                    (
                        name.clone(),
                        input.name_span,
                        fill_in(&input.value, &shapes),
                    )
                })
                .collect(),
            references: shapes.iter().map(|(reference, _)| reference.span).collect(),
        }
    }

    /// A warning for each output that the type of the variable which gets it would refuse.
    pub fn warnings(&self, prepared: &Prepared<'_>) -> Vec<Diagnostic> {
        let sources = &prepared.loader.sources;
        let variables = &prepared.tree.root().variables;
        let mut warnings = Vec::new();
        for (name, name_span, input) in &self.inputs {
            let Some(id) = variables.id(name) else {
                continue;
            };
            let winner = prepared.inputs.assignments[id].last();
            if winner.is_none_or(|it| it.name_span != *name_span) {
                continue;
            }
            let variable = &variables[id];
            let received = receive(input, variable, sources);
            warnings.extend(received.problem);
            for mismatch in variable
                .constraint
                .accept(&received.value)
                .err()
                .unwrap_or_default()
            {
                let failure = Failure::unfit(mismatch, &variable.constraint, *name_span);
                warnings.push(failure.in_declaration(
                    &plain!("`var.{name}`"),
                    &received.value,
                    sources,
                ));
            }
        }
        // What is wrong with the rest of an input is reported as an error by the run itself.
        warnings.retain(|warning| self.references.contains(&warning.span()));
        warnings
            .into_iter()
            .map(|it| it.doubted(STATE_MAY_DIFFER))
            .collect()
    }
}

impl DependencyModule {
    /// What each reference gives, as far as the module shows with all its variables opaque.
    fn shapes<'a>(
        &self,
        references: &[&'a DependencyReference],
    ) -> Vec<(&'a DependencyReference, Value)> {
        let names: BTreeSet<&Text> = references
            .iter()
            .filter_map(|it| Some(it.output()?.0))
            .collect();
        let outputs = names
            .into_iter()
            .filter_map(|name| self.module.outputs.get(name));
        let outputs = outputs.filter(|output| !output.is_opaque && output.constraint.is_none());
        let items = outputs.map(|it| (Expr::string(it.name.clone(), Span::NONE), it.value.clone()));
        let all = Expr::new(ExprKind::Object(items.collect()), Span::NONE);

        let request = Request {
            folder: self.folder.clone(),
            sources: Vec::new(),
        };
        let completeness = InputCompleteness::Partial {
            set_by_other_files: Arc::default(),
            is_library: true,
        };
        let job = Job::of_request(request, completeness, Arc::default());
        let prepared = Prepared::new(&self.loader, &job, Flavor::OpenTofu);
        let evaluation = evaluate(prepared.setup(), Goal::Expression(&[], &all), |_| true);
        let values = evaluation.answer.clone().unwrap_or(Value::OPAQUE);

        let shape = |reference: &'a DependencyReference| {
            let mut steps = reference.steps.iter().skip(2);
            let value = steps.try_fold(&values, |value, step| value.get(step.name()?))?;
            // Only the type is of interest, and the value may be the other module's secret.
            let value = placed_at(value, Origin::new(reference.span, Rank::Supplied));
            Some((reference, value.marked(Mark::Likely)))
        };
        references.iter().copied().filter_map(shape).collect()
    }
}

fn fill_in(value: &Value, shapes: &[(&DependencyReference, Value)]) -> Value {
    if !value.is_opaque() {
        return map_children(value, |child| fill_in(child, shapes));
    }
    let shape = shapes.iter().find(|(reference, _)| reference.gave(value));
    shape.map_or_else(|| value.clone(), |(_, shape)| shape.clone())
}
