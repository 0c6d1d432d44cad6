//! Help that follows from the rest of an input: from the entries beside the wrong one, and from how it is used.
//!
//! For `ports = { a = [80], b = 443 }`, it says that the other entries have a list there, and which `type` would
//! have stopped the mistake.

use super::Blame;
use super::failure_trace::FailureTrace;
use super::input::InputPart;
use super::place::Place;
use super::siblings::Misspelt;
use crate::analysis::infer::Usage;
use crate::analysis::trace::HopKind;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, Safety, plain, quote, say};
use crate::lang::expr::{Actor, Failure};
use crate::lang::functions::Fault;
use crate::lang::value::{Mark, PathStep, Role, Type, Value, print};

impl Blame<'_> {
    pub(super) fn add_advice(
        &self,
        diagnostic: Diagnostic,
        failure: &Failure,
        input: &InputPart<'_>,
    ) -> Diagnostic {
        let codes = [
            Code::WRONG_ARGUMENT,
            Code::WRONG_OPERAND,
            Code::MISSING_KEY,
            Code::INVALID_INSTANCES,
        ];
        let type_may_help = failure.actor != Actor::Type && codes.contains(&diagnostic.code);
        let suggested_type = type_may_help
            .then(|| type_that_would_stop_it(self, input))
            .flatten();
        diagnostic
            .help_if(neighbours(input, failure))
            .help_if(suggested_type)
    }
}

fn type_that_would_stop_it(blame: &Blame<'_>, input: &InputPart<'_>) -> Option<Message> {
    const MAX_LENGTH: usize = 160;
    let setup = blame.evaluation.setup;
    let variable = input.root_variable()?;
    if variable.constraint.ty != Type::Any {
        return None;
    }
    let default = variable.default.iter().map(|(written, _)| written);
    let samples: Vec<&Value> = default.chain([input.written]).collect();
    let usage = blame
        .usage
        .get_or_init(|| Usage::of(setup.tree, setup.sources));
    let proposal = usage
        .propose(setup.tree.root().variables.id(&variable.name)?, &samples)
        .ok()?;
    let line = proposal.line();
    if proposal.constraint.accept(input.written).is_ok() || line.len() > MAX_LENGTH {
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

/// Adds the value and each marked collection in it, so that the help is left out if any of their keys is secret.
fn shapes(value: &Value, data: &mut Vec<Datum>) {
    if data.is_empty() || (value.is_collection() && value.mark > Mark::Plain) {
        data.push(Datum::Shape(value.replaced(Value::OPAQUE)));
    }
    if value.deep_mark() > value.mark {
        value.children().for_each(|child| shapes(child, data));
    }
}

/// Says what kind of value the other entries have, if they agree and this one differs.
fn neighbours(input: &InputPart<'_>, failure: &Failure) -> Option<Message> {
    const MAX_NEIGHBOURS: usize = 20;
    if failure.culprit.origin.role != Role::Written || failure.actor == Actor::Type || input.is_key
    {
        return None;
    }
    let entry = input
        .path
        .iter()
        .rposition(|step| !matches!(step, PathStep::Attribute(_)))?;
    let entries = input
        .written
        .descendant(&input.path[..entry])?
        .children()
        .take(MAX_NEIGHBOURS);
    let others = entries.filter_map(|other| other.descendant(&input.path[entry + 1..]));
    let others: Vec<&Value> = others
        .filter(|other| other.origin != input.value.origin)
        .collect();
    let is_informative =
        |other: &&&Value| !other.is_null() && (!other.is_collection() || other.child_count() > 0);
    let example = others.iter().find(is_informative)?;

    let kind = |value: &Value| std::mem::discriminant(&value.kind);
    let agree = others.iter().all(|other| kind(other) == kind(example))
        && kind(example) != kind(&input.value);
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

/// The fix for a missing key respells the data. That must not be taken lightly where the typo may be in the code.
pub(super) fn with_caution_about_respelling(
    mut diagnostic: Diagnostic,
    place: &Place<'_>,
    trace: &FailureTrace<'_>,
) -> Diagnostic {
    if !matches!(trace.failure.fault, Fault::MissingKey { .. }) || diagnostic.fixes.is_empty() {
        return diagnostic;
    }
    let mut route = place.trail(trace).into_iter().flat_map(|it| it.route());
    if route.any(|hop| matches!(hop.kind, HopKind::Instances(_))) && names_an_instance(trace) {
        diagnostic.fixes.clear();
        return diagnostic.help("if that instance is deployed, correct the code that reads it, since a new key would replace it");
    }
    if trace.vote != Some(Misspelt::Key) {
        return diagnostic;
    }
    for fix in &mut diagnostic.fixes {
        fix.safety = Safety::Unsafe;
    }
    diagnostic.help("the other entries spell it that way too, so the typo may be in the code")
}

/// Whether the collection is that of a block's instances, and not a value inside one of them.
fn names_an_instance(trace: &FailureTrace<'_>) -> bool {
    trace.failure.culprit.origin.role == Role::Derived
}
