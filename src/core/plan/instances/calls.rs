//! Module calls: their instances, and their values.

use super::instance::Called;
use super::repetition::{self, Expansion};
use super::state::InstanceContext;
use super::{Each, Instance, values};
use crate::base::ids::Id;
use crate::lang::value::{Entry, Value};
use crate::plan::config::{Module, ModuleCall};
use std::rc::Rc;

/// `None` in a cycle.
pub fn called<'s>(here: InstanceContext<'s, '_>, id: Id<ModuleCall>) -> Option<&'s Called> {
    here.instance.calls[id].force(|| {
        let call = &here.module().calls[id];
        let expansion = repetition::expand(here, &call.repetition);
        let Some(node) = here.node().children[id] else {
            return Called {
                expansion,
                children: Vec::new(),
            };
        };
        let cost = expansion.len() * cost_of_instance(&here.state.setup.tree.nodes[node].module);
        if !here.state.context.spend(cost, call.header) {
            return Called {
                expansion: Expansion::Opaque,
                children: Vec::new(),
            };
        }
        let instantiate = |each| here.state.instantiate(node, Some(here.instance.id), each);
        let children = expansion.instances().map(instantiate).collect();
        Called {
            expansion,
            children,
        }
    })
}

/// In evaluation steps, so that the budget bounds the memory of instances too.
fn cost_of_instance(module: &Module) -> usize {
    let names = module.variables.len() + module.locals.len() + module.outputs.len();
    3 * (1 + names + module.resources.len() + module.calls.len())
}

pub fn children<'s>(here: InstanceContext<'s, '_>, id: Id<ModuleCall>) -> &'s [Rc<Instance>] {
    called(here, id).map_or(&[], |called| &called.children)
}

/// The engine evaluates the arguments of a module that is opaque here, too.
pub fn evaluate_unfollowed(here: InstanceContext<'_, '_>, id: Id<ModuleCall>) {
    let Some(called) = called(here, id).filter(|called| called.children.is_empty()) else {
        return;
    };
    let call = &here.module().calls[id];
    for each in called.expansion.instances() {
        for argument in &call.arguments {
            let site = here
                .site()
                .under(call.repetition.expr())
                .under([&argument.value]);
            let value = here.within(&site, &each, |evaluator| evaluator.value(&argument.value));
            if here.state.setup.keeps_arguments {
                here.state.events.borrow_mut().handed_over.push(value);
            }
        }
    }
}

/// `module.name` as a whole.
pub fn value(here: InstanceContext<'_, '_>, id: Id<ModuleCall>) -> Value {
    let compute = || {
        let Some(Called {
            expansion,
            children,
        }) = called(here, id)
        else {
            return Value::OPAQUE;
        };
        // OpenTofu leaves instances without outputs out of a repeated module's value, and Terraform does not.
        let has_no_outputs = children
            .first()
            .is_some_and(|child| here.with(child).module().outputs.len() == 0);
        // Terraform makes a list or a map of instances whose outputs have types.
        let has_typed_output = children.first().is_some_and(|child| {
            here.with(child)
                .module()
                .outputs
                .iter()
                .any(|output| output.constraint.is_some())
        });
        if (has_no_outputs || has_typed_output)
            && matches!(expansion, Expansion::Count(..) | Expansion::ForEach(_))
        {
            return Value::OPAQUE;
        }
        expansion.value(|position| {
            children
                .get(position)
                .map_or(Value::OPAQUE, |child| outputs(here.with(child)))
        })
    };
    here.instance.call_values[id].value_or_opaque(compute)
}

fn outputs(child: InstanceContext<'_, '_>) -> Value {
    let declared = child.module().outputs.with_ids();
    Value::object(
        declared
            .map(|(id, output)| Entry::new(output.name.clone(), values::output(child, id)))
            .collect(),
    )
}

/// One `module.name` or `module.name[key]` in an address.
pub struct CallStep {
    pub call: Id<ModuleCall>,
    pub key: Option<Value>,
}

/// The instance that a path of calls leads to.
pub fn descend<'s>(here: InstanceContext<'s, '_>, path: &[CallStep]) -> Option<&'s Instance> {
    let Some((step, rest)) = path.split_first() else {
        return Some(here.instance);
    };
    let has_key = |child: &&Rc<Instance>| match (&child.each, &step.key) {
        (Each::Index(own) | Each::Entry(own, _), Some(key)) => own.equals(key),
        (Each::None, None) => true,
        _ => false,
    };
    descend(
        here.with(children(here, step.call).iter().find(has_key)?),
        rest,
    )
}
