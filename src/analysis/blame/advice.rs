//! The help that follows from where a value stands: among its neighbours, and under its variable's type.

use super::Blame;
use super::place::Place;

use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, plain, quote, say};
use crate::lang::expr::{Actor, Failure};

use crate::analysis::infer::Usage;
use crate::lang::value::{PathStep, Role, Type, Value, print};

pub fn add(
    blame: &Blame<'_, '_>,
    mut told: Diagnostic,
    failure: &Failure,
    place: &Place<'_>,
) -> Diagnostic {
    told = told.help_if(neighbours(place, failure));

    let codes = [
        Code::WRONG_ARGUMENT,
        Code::WRONG_OPERAND,
        Code::MISSING_KEY,
        Code::INVALID_INSTANCES,
    ];
    if failure.actor != Actor::Type && codes.contains(&told.code) {
        told = told.help_if(type_that_would_stop_it(blame, place));
    }
    told
}

fn type_that_would_stop_it(blame: &Blame<'_, '_>, place: &Place<'_>) -> Option<Message> {
    const LONGEST: usize = 160;
    let setup = blame.evaluation.setup;
    let variable = place.root_variable()?;
    if variable.constraint.ty != Type::Any {
        return None;
    }
    let default = variable.default.iter().map(|(written, _)| written);
    let samples: Vec<&Value> = default.chain([place.written]).collect();
    let usage = blame
        .usage
        .get_or_init(|| Usage::of(setup.tree, setup.sources));
    let proposal = usage
        .propose(setup.tree.root().variables.id(&variable.name)?, &samples)
        .ok()?;
    let line = proposal.line();
    if proposal.constraint.accept(place.written).is_ok() || line.len() > LONGEST {
        return None;
    }
    // The type names the keys of the samples, and has the configuration's fallbacks as its defaults.
    let mut data = Vec::new();
    samples
        .into_iter()
        .for_each(|sample| shapes(sample, &mut data));
    data.extend(proposal.defaults().into_iter().map(Datum::Value));
    Some(Message::quotation(
        data,
        plain!(
            "`type = {line}` would stop this at the boundary; `tfguard infer` tests a type on all your inputs"
        ),
        "",
    ))
}

/// The collections in a value that are marked, and the value itself.
fn shapes(value: &Value, data: &mut Vec<Datum>) {
    if data.is_empty() || (value.is_collection() && value.mark > crate::lang::value::Mark::Plain) {
        data.push(Datum::Shape(value.replaced(Value::OPAQUE)));
    }
    if value.deep_mark() > value.mark {
        value.children().for_each(|child| shapes(child, data));
    }
}

fn follow<'v>(value: &'v Value, path: &[PathStep]) -> Option<&'v Value> {
    path.iter().try_fold(value, Value::child)
}

/// What kind of value the neighbouring entries have in the place where this one has another.
fn neighbours(place: &Place<'_>, failure: &Failure) -> Option<Message> {
    const MAX_NEIGHBOURS: usize = 20;
    if failure.culprit.origin.role != Role::Written || failure.actor == Actor::Type || place.is_key
    {
        return None;
    }
    let entry = place
        .path
        .iter()
        .rposition(|step| !matches!(step, PathStep::Attribute(_)))?;
    let entries = follow(place.written, &place.path[..entry])?
        .children()
        .take(MAX_NEIGHBOURS);
    let others = entries.filter_map(|other| follow(other, &place.path[entry + 1..]));
    let others: Vec<&Value> = others
        .filter(|other| other.origin != place.value.origin)
        .collect();
    let is_telling =
        |other: &&&Value| !other.is_null() && (!other.is_collection() || other.child_count() > 0);
    let example = others.iter().find(is_telling)?;

    let kind = |value: &Value| std::mem::discriminant(&value.kind);
    let agree = others.iter().all(|other| kind(other) == kind(example))
        && kind(example) != kind(&place.value);
    let such_as = quote::about(
        example,
        format!(", such as `{}`", print::brief(example)),
        "",
    );
    agree.then(|| {
        say!(
            "the other entries have {} here{}",
            print::noun(example),
            such_as
        )
    })
}
