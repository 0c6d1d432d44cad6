//! Finds which of a few keys nothing uses, by evaluating once more with a [`KeyTracker`].

use super::state::{InstanceContext, State};
use super::{Each, Evaluation, Instance, Memo, Setup, host_for, visit};
use crate::base::source::Span;
use crate::lang::expr::{Context, KeyTracker};
use crate::lang::value::{Constraint, Value};
use crate::plan::config::{Item, Purpose, Slot, Tree};
use foldhash::HashSet;
use std::cell::RefCell;

/// Those of the keys, by where they were written, that nothing reads by name and nothing uses otherwise.
pub fn unused_keys(evaluation: &Evaluation<'_>, mut keys: HashSet<Span>) -> HashSet<Span> {
    keys.retain(|key| !evaluation.events.expressions.reads.contains(key));
    if keys.is_empty() {
        return keys;
    }
    let setup = Setup {
        keeps_arguments: true,
        ..evaluation.setup
    };
    let mut context = Context::new(setup.sources, host_for(setup));
    context.key_tracker = Some(RefCell::new(KeyTracker::new(keys.clone())));
    let mut state = State::new(
        setup,
        context,
        evaluation.opaque_variables.map(|is_opaque| *is_opaque),
    );
    let root = state.instantiate(Tree::ROOT, None, Each::None);
    let here = InstanceContext {
        state: &state,
        instance: &root,
    };
    visit(here);
    evaluate_skipped_code(here);

    let mut tracker = state
        .context
        .key_tracker
        .take()
        .unwrap_or_default()
        .into_inner();
    let watched = state.finish(None);
    let outputs = watched
        .instances
        .iter()
        .flat_map(|instance| instance.outputs.iter().filter_map(Memo::get));
    for result in watched.results().iter().chain(outputs) {
        tracker.use_all(result);
    }
    for conversion in &watched.events.conversions {
        let module = watched.module(&watched.instances[conversion.instance]);
        declared_keys(
            &conversion.accepted,
            &module.variables[conversion.variable].constraint,
            &mut tracker.used,
        );
    }
    // Past a limit, anything may be used.
    let events = &watched.events.expressions;
    keys.retain(|key| {
        !events.has_reached_a_limit() && !events.reads.contains(key) && !tracker.used.contains(key)
    });
    keys
}

/// A key that some type declares is meant, whether or not it is read today.
fn declared_keys(value: &Value, constraint: &Constraint, keys: &mut HashSet<Span>) {
    for (index, child) in value.children().enumerate() {
        let entry = value.entries().get(index);
        let name = entry.map_or("", |entry| &entry.key);
        keys.extend(
            entry
                .filter(|_| constraint.field(name).is_some())
                .map(|entry| entry.origin.span),
        );
        if let Some(inner) = constraint
            .child(index, name)
            .filter(|inner| !std::ptr::eq(*inner, constraint))
        {
            declared_keys(child, inner, keys);
        }
    }
}

/// Other inputs may switch on a block that has no instance now, so whatever it would be given counts as used.
fn evaluate_skipped_code(here: InstanceContext<'_, '_>) {
    here.module().for_each_slot(|slot| {
        if was_skipped(here.instance, slot) {
            let value = here.value_of(slot.expr);
            here.state.context.track(|tracker| tracker.use_all(&value));
        }
    });
    for called in here.instance.calls.iter().filter_map(Memo::get) {
        for child in &called.children {
            evaluate_skipped_code(here.with(child));
        }
    }
}

fn was_skipped(instance: &Instance, slot: Slot<'_, '_>) -> bool {
    let has_instances = match slot.item {
        Item::Resource(id) => instance.resources[id]
            .get()
            .is_some_and(|resource| resource.expansion.len() > 0),
        Item::Call(id) => instance.calls[id]
            .get()
            .is_some_and(|call| call.expansion.len() > 0),
        _ => true,
    };
    let is_collection = matches!(slot.purpose, Purpose::Repetition | Purpose::Blocks);
    !is_collection && (!has_instances || !slot.is_planned() || !slot.dynamics.is_empty())
}
