//! The ways to put the user's data into a message. Each says what stands in its place if it is secret.

use super::{Datum, Message, plain, say};
use crate::base::source::{Sources, Span};
use crate::base::words;
use crate::lang::value::{Constraint, Kind, Origin, PathStep, Rank, Value, print};

/// Any words that tell something of a value.
pub fn about(value: &Value, shown: String, hidden: impl Into<Message>) -> Message {
    Message::quotation(
        vec![Datum::Value(value.clone())],
        Message::plain(shown),
        hidden,
    )
}

/// Any words that tell of a key, or of the size of a collection.
pub fn about_shape(value: &Value, shown: String, hidden: impl Into<Message>) -> Message {
    Message::quotation(
        vec![Datum::Shape(value.clone())],
        Message::plain(shown),
        hidden,
    )
}

/// Any words that repeat the text at a span.
pub fn about_text(span: Span, shown: String, hidden: impl Into<Message>) -> Message {
    about(
        &Value::OPAQUE.at(Origin::new(span, Rank::Nowhere)),
        shown,
        hidden,
    )
}

/// The text of an expression, in backticks. `None` if it is too long for a sentence, since half of it would not help.
pub fn expression(span: Span, sources: &Sources) -> Option<Message> {
    const MAX_LENGTH: usize = 70;
    let length: usize = sources
        .text(span)
        .split_whitespace()
        .map(|word| word.chars().count() + 1)
        .sum();
    (1..=MAX_LENGTH)
        .contains(&length)
        .then(|| Message::source(span))
}

/// A value as HCL, cut short.
pub fn brief(value: &Value) -> Message {
    about(value, print::brief(value), print::HIDDEN)
}

/// A primitive itself, in backticks, and of anything else its kind.
pub fn described(value: &Value) -> Message {
    match value.kind {
        Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => {
            // A value may also be left out only because it is not the one at fault.
            let secret = plain!("a sensitive {}", value.ty().keyword());
            let kind = about_shape(value, value.ty().noun().to_owned(), secret);
            about(value, format!("`{}`", print::brief(value)), kind)
        }
        _ => print::noun(value).into(),
    }
}

/// A key, as [`Value::key_of`] gives it, in backticks.
pub fn key(key: &Value, hidden: &'static str) -> Message {
    let text = words::shorten(key.as_str().unwrap_or_default(), 60);
    about_shape(key, format!("`{text}`"), hidden)
}

/// The keys of a mapping that are nearest to `wanted` or, if none is near, all its keys.
pub fn choices(mapping: &Value, wanted: &str, noun: &str) -> Message {
    let keys = mapping.entries().iter().map(|entry| entry.key.as_str());
    let near = words::suggestions(wanted, keys.clone());
    let named = mapping
        .entries()
        .iter()
        .filter(|entry| near.is_empty() || near.contains(&entry.key.as_str()));
    let data = named
        .take(words::LISTED)
        .map(|entry| Datum::Shape(mapping.key_of(entry)));
    let choices = words::choices(wanted, noun, keys).unwrap_or_default();
    Message::quotation(data.collect(), Message::plain(choices), "")
}

/// The steps into `value`, as they are written after its name. The keys of a secret are part of it, so the
/// path ends at the first that is secret, unless the type declares it.
pub fn steps(value: &Value, constraint: Option<&Constraint>, path: &[PathStep]) -> Message {
    let Some((step, rest)) = path.split_first() else {
        return Message::default();
    };
    let (index, name) = match step {
        PathStep::Index(index) => (*index, None),
        PathStep::Attribute(name) | PathStep::Key(name) => (usize::MAX, Some(name.as_str())),
    };
    let child = value
        .child(step)
        .cloned()
        .unwrap_or(Value::OPAQUE)
        .marked(value.mark);
    let inner = constraint.and_then(|constraint| constraint.child(index, name.unwrap_or_default()));
    let shown = say!(
        "{}{}",
        Message::plain(print::step(step)),
        steps(&child, inner, rest)
    );

    let is_declared = |name: &&str| constraint.is_some_and(|own| own.field(name).is_some());
    let Some(name) = name.filter(|name| !is_declared(name)) else {
        return shown;
    };
    let entry = value.as_mapping().and_then(|mapping| mapping.entry(name));
    let key = entry.map_or_else(
        || value.replaced(Value::string(name)),
        |entry| value.key_of(entry),
    );
    Message::quotation(vec![Datum::Shape(key)], shown, "[...]")
}

/// The same steps with no name before them, as in `a.b[0]`.
pub fn bare_path(value: &Value, path: &[PathStep]) -> Message {
    match path {
        [PathStep::Attribute(name) | PathStep::Key(name), rest @ ..]
            if let Some(entry) = value.as_mapping().and_then(|mapping| mapping.entry(name)) =>
        {
            let inner = steps(&entry.value.clone().marked(value.mark), None, rest);
            let shown = say!(
                "{}{}",
                Message::plain(print::key(&words::shorten(name, 80))),
                inner
            );
            Message::quotation(vec![Datum::Shape(value.key_of(entry))], shown, "[...]")
        }
        _ => steps(value, None, path),
    }
}
