//! The root module's variables and locals that are the same in every workspace. They are evaluated once for all.
//!
//! ```hcl
//! locals {
//!   sizes = { dev = 1, prod = 9 }                # common
//!   size  = local.sizes[terraform.workspace]     # evaluated in each workspace
//! }
//! ```
//!
//! Without this, a map of a thousand workspaces would be built a thousand times.

use super::changes::{Change, for_each_change};
use super::state::{InstanceContext, State};
use super::{Each, Setup, VariableConversion, host_for, values};
use crate::base::ids::{Id, Table};
use crate::base::parallel::locked;
use crate::lang::expr::{Context, SavedContext};
use crate::lang::value::Value;
use crate::plan::config::{Item, Local, Module, Target, Tree, Variable};
use foldhash::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

/// For evaluations that have one tree and the same inputs.
#[derive(Default)]
pub struct CommonValues(Mutex<HashMap<Conditions, Arc<OnceLock<Outcome>>>>);

type Outcome = Option<Arc<Evaluated>>;

/// All else that the values depend on.
#[derive(PartialEq, Eq, Hash)]
struct Conditions {
    uses_likely_values: bool,
    distrusts_files: bool,
    is_root: bool,
    starts_in_folder: bool,
    skips_validations: bool,
    opaque_variables: Vec<bool>,
}

struct Evaluated {
    variables: Vec<(Id<Variable>, Value)>,
    locals: Vec<(Id<Local>, Value)>,
    conversions: Vec<VariableConversion>,
    context: SavedContext,
}

impl CommonValues {
    /// Brings an evaluation that has just started to where it would be after evaluating the common values itself.
    pub(super) fn fill_in(&self, root: InstanceContext<'_, '_>) {
        let InstanceContext { state, instance } = root;
        // Most values rest on no assumption, and then one result serves with and without likely values.
        let likely = self.evaluated(state, true);
        let common = match likely {
            Some(likely) if state.setup.uses_likely_values || !likely.context.has_assumed => {
                Some(likely)
            }
            None if state.setup.uses_likely_values => None,
            _ => self.evaluated(state, false),
        };
        let Some(common) = common else {
            return;
        };
        for (id, value) in &common.variables {
            instance.variables[*id].force(|| value.clone());
            instance.verdicts[*id].force(|| true);
        }
        for (id, value) in &common.locals {
            instance.locals[*id].force(|| value.clone());
        }
        state.events.borrow_mut().conversions = common.conversions.clone();
        state.context.restore(&common.context);
    }

    fn evaluated(&self, state: &State<'_>, uses_likely_values: bool) -> Option<Arc<Evaluated>> {
        let setup = Setup {
            uses_likely_values,
            ..state.setup
        };
        let conditions = Conditions {
            uses_likely_values,
            distrusts_files: setup.distrusts_files,
            is_root: setup.is_root,
            starts_in_folder: setup.starts_in_folder,
            skips_validations: setup.skips_validations,
            opaque_variables: state.opaque_variables.iter().copied().collect(),
        };
        let cell = locked(&self.0).entry(conditions).or_default().clone();
        cell.get_or_init(|| evaluate(setup, &state.opaque_variables).map(Arc::new))
            .clone()
    }
}

/// `None` if anything fails. Each run then evaluates for itself, since a failure belongs to its evaluation.
fn evaluate(setup: Setup<'_>, opaque_variables: &Table<Variable, bool>) -> Option<Evaluated> {
    let context = Context::new(setup.sources, host_for(setup));
    let state = State::new(setup, context, opaque_variables.map(|is_opaque| *is_opaque));
    let instance = state.instantiate(Tree::ROOT, None, Each::None);
    let root = InstanceContext {
        state: &state,
        instance: &instance,
    };
    let module = root.module();
    let varying = varying_names(module);
    let variables = module
        .variables
        .ids()
        .filter(|&id| !varying.contains(&Target::Variable(id)));
    let variables = variables
        .map(|id| (id, values::variable(root, id)))
        .collect();
    let locals = module
        .locals
        .ids()
        .filter(|&id| !varying.contains(&Target::Local(id)));
    let locals = locals.map(|id| (id, values::local(root, id))).collect();
    if !state.failures.borrow().mistakes.is_empty() {
        return None;
    }
    let mut conversions = state.events.take().conversions;
    for conversion in &mut conversions {
        conversion.may_have_changes = has_changes(conversion, module);
    }
    Some(Evaluated {
        variables,
        locals,
        conversions,
        context: state.context.save(),
    })
}

fn has_changes(conversion: &VariableConversion, module: &Module) -> bool {
    let mut found = false;
    for_each_change(
        &conversion.written,
        &conversion.accepted,
        &module.variables[conversion.variable].constraint,
        &mut |_, change| found |= !matches!(change, Change::Defaulted { .. }),
    );
    found
}

/// The variables and locals that lead to the workspace, or to a resource or a module call, which may read it.
fn varying_names(module: &Module) -> HashSet<Target> {
    let mut readers: HashMap<Target, Vec<Target>> = HashMap::default();
    module.for_each_slot(|slot| {
        let reader = match slot.item {
            Item::Variable(id) => Target::Variable(id),
            Item::Local(id) => Target::Local(id),
            _ => return,
        };
        slot.expr.walk(&mut |part| {
            if let Some((read, _)) = module.target_of(part) {
                readers.entry(read).or_default().push(reader);
            }
        });
    });
    let varies = |target: &Target| {
        matches!(
            target,
            Target::Workspace | Target::Resource(_) | Target::Call(_)
        )
    };
    let mut pending: Vec<Target> = readers.keys().copied().filter(varies).collect();
    let mut varying = HashSet::default();
    while let Some(target) = pending.pop() {
        if varying.insert(target) {
            pending.extend(readers.get(&target).into_iter().flatten());
        }
    }
    varying
}
