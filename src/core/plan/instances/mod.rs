//! What a plan would compute: every instance of every module, evaluated on demand and once.
//!
//! ```hcl
//! module "pool" {
//!   source   = "./pool"
//!   for_each = { web = 2, db = "x" }
//!   size     = each.value # a number
//! }
//! ```
//!
//! gives two instances of `./pool`. In one, `var.size` is 2. In the other it is opaque, and a failure holds the `"x"`.
//!
//! The result is data. [`Evaluation`] holds the values by instance, what failed, and what happened on the way.
//! Nothing here words a message or judges a value: blame, lints, `vars` and `infer` are functions over it.

mod addresses;
mod arguments;
mod attributes;
mod calls;
pub mod changes;
mod common;
mod conditions;
mod failures;
mod instance;
mod repetition;
mod schemas;
mod scope;
mod site;
mod state;
mod unused_keys;
mod values;

pub use arguments::{Argument, Arguments, NestedBlock, ProviderInstance, ResourceInstance};
pub use calls::CallStep;
pub use common::CommonValues;
pub use failures::{BrokenRule, Failures, Mistake};
pub use instance::{Instance, Memo};
pub use repetition::{Each, Expansion};
pub use schemas::{ResourceSchema, SchemaAttribute, Schemas};
pub use site::{Block, Site};
pub use unused_keys::unused_keys;

use crate::base::flavor::{Feature, Flavor};
use crate::base::ids::{Id, Table};
use crate::base::source::{Sources, Span};
use crate::lang::diagnostic::Diagnostic;
use crate::lang::expr::{self, Context};
use crate::lang::functions::{Files, GeneratedFiles, Host, Listable};
use crate::lang::syntax::Expr;
use crate::lang::value::{Mark, Value};
use crate::plan::config::{Item, Module, Output, SecretFlows, Tree, Variable, Writes};
use crate::plan::inputs::Inputs;
use state::{InstanceContext, State};
use std::path::Path;
use std::rc::Rc;

/// All that an evaluation is given.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub sources: &'a Sources,
    pub tree: &'a Tree,
    pub inputs: &'a Inputs,
    pub secret_flows: &'a SecretFlows,
    pub schemas: &'a Schemas,
    pub flavor: Flavor,
    /// The root module's folder, from the working folder.
    pub folder: &'a Path,
    /// `None` if it is not known.
    pub workspace: Option<&'a str>,
    /// The module may be someone's child, or be planned on another machine.
    pub is_partial: bool,
    /// Even if it is partial, it is taken for the root module, so `path.root` is its folder.
    pub is_root: bool,
    /// Even if it is partial, the engine is taken to start in its folder, so that is `path.cwd` too.
    pub starts_in_folder: bool,
    pub generated_files: Option<&'a GeneratedFiles>,
    /// Whether a false assertion in a `check` block is a failure, as it is in a test.
    pub enforces_checks: bool,
    /// What to evaluate without, as an older engine would.
    pub lacks: &'a [Feature],
    /// Whether to go on with what an opaque value is likely to be, such as the argument that a resource was given.
    /// That reaches more code, but see [`Evaluation::has_assumed`].
    pub uses_likely_values: bool,
    /// Whether to take it that every variable passes its validations, as in a revision that has been applied.
    pub skips_validations: bool,
    /// Whether to take every file as opaque.
    pub distrusts_files: bool,
    /// Whether to keep each resource's arguments, which takes memory that most runs can save.
    pub keeps_arguments: bool,
    /// What this evaluation shares with others of the same inputs, such as those in other workspaces.
    pub common: Option<&'a CommonValues>,
}

/// How much to evaluate.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// All that a plan evaluates, whether or not anything reads it.
    Everything,
    /// These root variables, and what they need.
    Variables(&'a [Id<Variable>]),
    /// An expression in the instance that these calls lead to, and what it needs.
    Expression(&'a [CallStep], &'a Expr),
}

/// A collection that a variable's type accepted, or another value that it converted.
#[derive(Clone)]
pub struct VariableConversion {
    pub instance: Id<Instance>,
    pub variable: Id<Variable>,
    /// The argument that gave it, unless the variable is the root's.
    pub argument: Span,
    pub written: Value,
    pub accepted: Value,
    /// False once the type is known to have done no more than fill in defaults.
    pub may_have_changes: bool,
}

/// What happened, apart from values and failures.
#[derive(Default)]
pub struct Events<'a> {
    pub expressions: expr::Events,
    pub conversions: Vec<VariableConversion>,
    /// The steps that read the name of the selected workspace.
    pub workspace_reads: foldhash::HashSet<Span>,
    /// Root outputs that hold something sensitive, and do not say so.
    pub exposures: Vec<Id<Output>>,
    /// The latent problems of the expressions that were reached.
    pub latent_problems: Vec<&'a Diagnostic>,
    /// Only with [`Setup::keeps_arguments`].
    pub resources: Vec<ResourceInstance<'a>>,
    /// Only with [`Setup::keeps_arguments`].
    pub providers: Vec<ProviderInstance<'a>>,
    /// What goes to providers' settings and to modules that are opaque. Only with [`Setup::keeps_arguments`].
    pub handed_over: Vec<Value>,
}

pub struct Evaluation<'a> {
    pub setup: Setup<'a>,
    /// The root variables that were taken as opaque.
    pub opaque_variables: Table<Variable, bool>,
    pub instances: Table<Instance, Rc<Instance>>,
    pub failures: Failures<'a>,
    pub events: Events<'a>,
    /// The value of the expression, if that was the goal and its instance exists.
    pub answer: Option<Value>,
    /// A likely value was used, so a failure is a proof only if an evaluation without them has it too.
    pub has_assumed: bool,
}

/// `is_opaque` picks the root variables to take as opaque, whatever is supplied.
pub fn evaluate<'a>(
    setup: Setup<'a>,
    goal: Goal<'a>,
    is_opaque: impl Fn(Id<Variable>) -> bool,
) -> Evaluation<'a> {
    let context = Context::new(setup.sources, host_for(setup));
    let opaque_variables = setup.tree.root().variables.ids().map(is_opaque).collect();
    let state = State::new(setup, context, opaque_variables);
    let root = state.instantiate(Tree::ROOT, None, Each::None);
    let here = InstanceContext {
        state: &state,
        instance: &root,
    };
    let mut answer = None;
    match goal {
        Goal::Everything => {
            if let Some(common) = setup.common.filter(|_| setup.lacks.is_empty()) {
                common.fill_in(here);
            }
            visit(here);
        }
        Goal::Variables(variables) => {
            for &variable in variables {
                values::variable(here, variable);
            }
        }
        Goal::Expression(path, expr) => {
            answer = calls::descend(here, path).map(|instance| here.with(instance).value_of(expr));
        }
    }
    state.finish(answer)
}

fn host_for(setup: Setup<'_>) -> Host<'_> {
    let is_here = !setup.is_partial && !setup.tree.root().is_remote();
    let writes = setup.tree.writes();
    let may_be_written = writes > Writes::Nothing;
    let files = Files {
        sources: setup.sources,
        folder: setup.folder.to_owned(),
        is_here,
        absence_is_final: is_here && !may_be_written,
        is_checkout: setup.is_partial && writes < Writes::Anything,
        listable: match writes {
            _ if !is_here && !setup.is_partial => Listable::Nothing,
            Writes::Archives => Listable::AllButArchives,
            // With a command, a failure is certain only if it remains once the files are distrusted.
            Writes::Nothing | Writes::Anything => Listable::All,
        },
        is_distrusted: setup.distrusts_files,
        is_in_folder: is_here || (setup.starts_in_folder && !setup.tree.root().is_remote()),
        generated: setup.generated_files,
    };
    let nodes = setup.tree.nodes.iter();
    let depths = nodes.flat_map(|node| node.module.files.iter().map(|file| (file.id, node.depth)));
    let mut host = Host::new(setup.flavor, files, depths.collect());
    host.lacks = setup.lacks;
    host.uses_likely_values = setup.uses_likely_values;
    host
}

/// Evaluates everything in an instance, and in those below it.
fn visit(here: InstanceContext<'_, '_>) {
    for item in here.module().items() {
        match item {
            Item::Variable(id) => drop(values::variable(here, id)),
            Item::Local(id) => drop(values::local(here, id)),
            Item::Call(id) => {
                for child in calls::children(here, id) {
                    visit(here.with(child));
                }
                calls::evaluate_unfollowed(here, id);
            }
            Item::Resource(id) => arguments::evaluate_resource(here, id),
            Item::Output(id) => {
                let value = values::output(here, id);
                note_if_exposed(here, id, &value);
            }
            Item::Assertion(rule) if here.state.setup.enforces_checks => {
                conditions::all_hold(
                    here,
                    &here.site(),
                    std::slice::from_ref(rule),
                    &Each::None,
                    None,
                );
            }
            // Outside a test, a false assertion only makes the engine warn.
            Item::Assertion(rule) => conditions::evaluate_alone(here, rule),
            Item::Provider(block) => arguments::evaluate_provider(here, block),
            Item::Import(import) => arguments::evaluate_import(here, import),
            Item::Unevaluated(_) => {}
        }
    }
}

/// The engine shows the root module's outputs, so it demands that a sensitive one be declared so.
fn note_if_exposed(here: InstanceContext<'_, '_>, id: Id<Output>, value: &Value) {
    let is_shown = here.instance.parent.is_none() && !here.state.setup.is_partial;
    if is_shown
        && here.module().outputs[id].mark == Mark::Plain
        && value.deep_mark() == Mark::Sensitive
    {
        here.state.events.borrow_mut().exposures.push(id);
    }
}

impl<'a> Evaluation<'a> {
    pub fn root(&self) -> &Instance {
        &self.instances[Instance::ROOT]
    }

    pub fn module(&self, instance: &Instance) -> &'a Module {
        &self.setup.tree.nodes[instance.node].module
    }

    /// For evaluating parts of expressions once more, with a budget of its own.
    pub fn new_context(&self) -> Context<'a> {
        Context::new(self.setup.sources, host_for(self.setup))
    }

    /// The final value of a root variable, even if it fails a validation.
    pub fn root_variable(&self, id: Id<Variable>) -> Value {
        self.root().variables[id]
            .get()
            .cloned()
            .unwrap_or(Value::OPAQUE)
    }

    /// Each result that leaves the configuration, in a fixed order. It needs [`Setup::keeps_arguments`].
    pub fn results(&self) -> Vec<Value> {
        let mut results = self.events.handed_over.clone();
        for resource in &self.events.resources {
            resource
                .arguments
                .for_each(&mut |argument| results.push(argument.value.clone()));
        }
        results.extend(self.root().outputs.iter().filter_map(Memo::get).cloned());
        results
    }
}
