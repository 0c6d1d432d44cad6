//! The values of variables, locals and outputs. Each is opaque once it has failed, so one mistake gives one error.

use super::state::InstanceContext;
use super::{Block, Each, Site, VariableConversion, changes, conditions};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::expr::{Actor, Failure, is_same};
use crate::lang::functions::Fault;
use crate::lang::value::{Constraint, Type, Value};
use crate::plan::config::{Local, Output, Variable};
use crate::plan::inputs::Supplied;

/// The weight from which a conversion is worth remembering.
const MIN_CACHED_WEIGHT: usize = 100;

/// A conversion copies its value, so the budget must pay for that memory.
const STEPS_PER_ELEMENT: usize = 3;

pub fn variable(here: InstanceContext<'_, '_>, id: Id<Variable>) -> Value {
    let Some(value) = here.instance.variables[id].force(|| before_validation(here, id)) else {
        return Value::OPAQUE;
    };
    let rules = &here.module().variables[id].validations;
    if rules.is_empty() || here.state.setup.skips_validations {
        return value.clone();
    }
    let validate =
        || conditions::all_hold(here, &here.site(), rules, &Each::None, Some((id, value)));
    // A validation reads its own variable, and so comes back here before there is a verdict.
    match here.instance.verdicts[id].force(validate) {
        Some(false) => Value::OPAQUE,
        Some(true) | None => value.clone(),
    }
}

/// What a variable is given, and from where.
struct Given<'a> {
    value: Value,
    site: Site<'a>,
    /// The argument of the call. The root has none.
    argument: Span,
}

fn before_validation(here: InstanceContext<'_, '_>, id: Id<Variable>) -> Value {
    let variable = &here.module().variables[id];
    let secret_parts = here
        .state
        .setup
        .secret_flows
        .of_variable(here.instance.node, id);
    let value = match (given(here, id), &variable.default) {
        (Some(given), _) if variable.is_opaque => {
            here.state
                .context
                .track(|tracker| tracker.use_all(&given.value));
            Value::OPAQUE
        }
        _ if variable.is_opaque => Value::OPAQUE,
        (Some(given), _) => {
            let value = given
                .value
                .with_secret_parts(secret_parts)
                .under_name(&variable.name);
            apply_type(here, id, Given { value, ..given })
        }
        (None, Some((written, default))) => {
            if here.instance.parent.is_none() {
                note_conversion(here, id, Span::NONE, written, default);
            }
            default.clone()
        }
        // A required variable of the root may be asked for. A module call that lacks one has its own error.
        (None, None) if here.instance.parent.is_none() => {
            Value::opaque(variable.constraint.ty.without_optional())
        }
        (None, None) => Value::OPAQUE,
    };
    value.with_secret_parts(secret_parts).marked(variable.mark)
}

fn given<'a>(here: InstanceContext<'_, 'a>, id: Id<Variable>) -> Option<Given<'a>> {
    let InstanceContext { state, instance } = here;
    let Some((parent, call)) = instance.parent.zip(state.setup.tree.call_of(instance.node)) else {
        let value = match &state.setup.inputs.supplied[id] {
            _ if state.opaque_variables[id] => Value::OPAQUE,
            Supplied::Value(value) => value.clone(),
            Supplied::Unknown => Value::OPAQUE,
            Supplied::Unset => return None,
        };
        return Some(Given {
            value,
            site: here.site(),
            argument: Span::NONE,
        });
    };
    let expr = &call.arguments[here.node().argument_positions[id]?].value;
    let parent = state.instance(parent);
    let caller = here.with(&parent);
    let site = caller.site().under(call.repetition.expr()).under([expr]);
    let value = caller.within(&site, &instance.each, |evaluator| evaluator.value(expr));
    Some(Given {
        value,
        site,
        argument: expr.span,
    })
}

/// Applies the variable's type and its `nullable`.
fn apply_type<'a>(here: InstanceContext<'_, 'a>, id: Id<Variable>, given: Given<'a>) -> Value {
    let variable = &here.module().variables[id];
    let is_typed = variable.constraint.ty != Type::Any;
    // Every instance of a module is often given the same large value.
    let is_large = is_typed && given.value.weight() > MIN_CACHED_WEIGHT;
    if is_large
        && let Some((written, accepted)) =
            here.state.last_conversions.borrow().get(&variable.header)
        && is_same(written, &given.value)
    {
        return accepted.clone();
    }
    if is_typed
        && !here
            .state
            .context
            .spend(STEPS_PER_ELEMENT * given.value.weight(), variable.header)
    {
        return Value::OPAQUE;
    }
    let site = given.site.entering(here.instance.id, id);
    let Some(accepted) = convert(
        here,
        &site,
        &given.value,
        &variable.constraint,
        given.argument,
    ) else {
        return Value::OPAQUE;
    };
    if is_large {
        here.state
            .last_conversions
            .borrow_mut()
            .insert(variable.header, (given.value.clone(), accepted.clone()));
    }
    if variable.nullable || !accepted.is_null() {
        if is_typed || here.instance.parent.is_none() {
            note_conversion(here, id, given.argument, &given.value, &accepted);
        }
        return accepted;
    }
    // With `nullable = false`, a null stands for the default.
    if let Some((_, default)) = &variable.default {
        return default.clone();
    }
    let actor = Actor::Word("nullable = false");
    let failure = Failure::new(
        actor,
        variable.header,
        given.argument,
        accepted,
        Fault::NotNull(Type::Any),
    );
    here.state.record(&site, [failure]);
    Value::OPAQUE
}

/// Converts the value of the expression at `subject`, and records each part that does not fit.
fn convert<'a>(
    here: InstanceContext<'_, 'a>,
    site: &Site<'a>,
    value: &Value,
    constraint: &Constraint,
    subject: Span,
) -> Option<Value> {
    let accepted = if here
        .state
        .context
        .host
        .assumes_conversion(value, &constraint.ty)
    {
        constraint.accept_likely(value)
    } else {
        constraint.accept(value)
    };
    let mismatches = match accepted {
        Ok(accepted) => return Some(accepted),
        Err(mismatches) => mismatches.into_iter(),
    };
    here.state.record(
        site,
        mismatches.map(|mismatch| Failure::unfit(mismatch, constraint, subject)),
    );
    None
}

fn note_conversion(
    here: InstanceContext<'_, '_>,
    variable: Id<Variable>,
    argument: Span,
    written: &Value,
    accepted: &Value,
) {
    if changes::is_same_leaf((written, accepted)) {
        return;
    }
    here.state
        .events
        .borrow_mut()
        .conversions
        .push(VariableConversion {
            instance: here.instance.id,
            variable,
            argument,
            written: written.clone(),
            accepted: accepted.clone(),
            may_have_changes: true,
        });
}

pub fn local(here: InstanceContext<'_, '_>, id: Id<Local>) -> Value {
    let compute = || {
        let local = &here.module().locals[id];
        let secret_parts = here
            .state
            .setup
            .secret_flows
            .of_local(here.instance.node, id);
        here.value_of(&local.value)
            .with_secret_parts(secret_parts)
            .under_name(&local.name)
    };
    here.instance.locals[id].value_or_opaque(compute)
}

pub fn output(here: InstanceContext<'_, '_>, id: Id<Output>) -> Value {
    let compute = || {
        let output = &here.module().outputs[id];
        // A failed precondition is there to keep the value from being evaluated.
        let site = here.site().inside(Block::Output);
        if !conditions::all_hold(here, &site, &output.preconditions, &Each::None, None) {
            return Value::OPAQUE;
        }
        let site = site.under([&output.value]);
        let mut value = here.within(&site, &Each::None, |evaluator| {
            evaluator.value(&output.value)
        });
        if let Some(constraint) = &output.constraint {
            value = convert(here, &site, &value, constraint, output.value.span)
                .unwrap_or(Value::OPAQUE);
        }
        if output.is_opaque {
            Value::OPAQUE
        } else {
            value
        }
        .marked(output.mark)
    };
    here.instance.outputs[id].value_or_opaque(compute)
}
