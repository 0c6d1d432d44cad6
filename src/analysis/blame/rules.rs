//! The message for a validation or a condition that is false. It leads with the author's own words.

use super::place::Place;
use super::{causes, route, with_nearest_choice};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Message, plain, quote, say};
use crate::lang::expr::Failure;
use crate::lang::syntax::ExprKind;
use crate::lang::value::{Origin, Rank, Value, print};
use crate::plan::config::{Module, Variable, choices_in};
use crate::plan::instances::{BrokenRule, Evaluation, Site};

pub fn tell(
    evaluation: &Evaluation<'_>,
    failure: &Failure,
    site: &Site<'_>,
    rule: &BrokenRule,
) -> Diagnostic {
    let origin = failure.culprit.origin;
    let variable = rule.variable.map(|id| {
        let module = evaluation.module(&evaluation.instances[site.instance]);
        plain!("`var.{}`", module.variables[id].name)
    });
    let place = Place::of(evaluation, origin);
    let about = place.as_ref().map(about).or(variable);
    let about = about.map(|about| say!(" ({})", about)).unwrap_or_default();

    let text = words::shorten(rule.message.as_str().unwrap_or_default().trim(), 2000);
    let mut lines = text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty());
    let quoted = |line: &str, hidden: &'static str| {
        authors_words(&rule.message, Message::plain(line.to_owned()), hidden)
    };
    let headline = lines
        .next()
        .map_or(NO_MESSAGE.into(), |line| quoted(line, NO_MESSAGE));

    let code = if rule.variable.is_some() {
        Code::VALIDATION_FAILED
    } else {
        Code::CONDITION_FAILED
    };
    let mut told = Diagnostic::error(code, say!("{}{}", headline, about));
    told = match origin.rank {
        Rank::Nowhere => told.at(failure.at, "this is false"),
        Rank::Default => told.at(origin.span, "this default applies, and is refused"),
        _ => told.at(origin.span, "refused"),
    };
    told.notes.extend(lines.map(|line| quoted(line, "")));
    let why_not = "its `error_message` is not shown, because it holds a secret";
    told = told.note(authors_words(&rule.message, Message::default(), why_not));
    if let (Some(place), Some(id)) = (&place, rule.variable) {
        let module = evaluation.module(&evaluation.instances[site.instance]);
        let choices = choices_of(&module.variables[id], failure.at, module);
        // If it is one of them, it is refused for some other reason.
        if place
            .value
            .as_str()
            .is_some_and(|text| choices.iter().all(|choice| choice != text))
        {
            told = with_nearest_choice(told, &choices, &place.value, evaluation.setup.sources);
        }
    }
    let route = route::trace(evaluation, origin, site, failure.subject);
    causes::add(evaluation, told, failure, site, route).with(failure.at, "this is false")
}

/// The strings that the validation with this condition compares some value with, as that value is.
fn choices_of(variable: &Variable, condition: Span, module: &Module) -> Vec<String> {
    let rules = variable
        .validations
        .iter()
        .filter(|rule| rule.test.span == condition);
    rules
        .flat_map(|rule| choices_in(&rule.test, module))
        .filter(|choices| matches!(choices.subject.ungrouped().kind, ExprKind::Reference(..)))
        .flat_map(|choices| choices.values)
        .filter_map(|value| value.as_str().map(str::to_owned))
        .collect()
}

const NO_MESSAGE: &str = "the condition is false";

/// The engine prints the message too, whichever inputs it quotes, so only a secret in it hides it. Its look does
/// not: a message may well say "write `password=...`".
fn authors_words(message: &Value, shown: Message, hidden: &'static str) -> Message {
    let origin = if message.origin.rank >= Rank::Default {
        message.origin
    } else {
        Origin::NONE
    };
    let evidence = Value::OPAQUE.at(origin).marked(message.mark);
    Message::quotation(vec![Datum::Shape(evidence)], shown, hidden)
}

fn about(place: &Place<'_>) -> Message {
    let name = place.name();
    if place.absent.is_some() {
        return say!("{} is not set", name);
    }
    if place.is_key {
        return say!("the key of {}", name);
    }
    if place.value.child_count() > 0 {
        return name;
    }
    let content = if place.value.is_collection() || place.value.is_null() {
        print::noun(&place.value).to_owned()
    } else {
        format!("`{}`", print::brief(&place.value))
    };
    say!(
        "{}{}",
        name,
        quote::about(&place.value, format!(" is {content}"), "")
    )
}
