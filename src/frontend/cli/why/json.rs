//! The answers of `why` for programs. Its fields are part of the interface: they may be added to, and never changed.

use crate::analysis::trace::Influence;
use crate::commands::why::{Answer, Source};
use crate::frontend::report::{Range, json_text};
use serde::Serialize;

#[derive(Serialize)]
struct Entry<'a> {
    address: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    sources: Vec<Input<'a>>,
    opaque: Vec<Input<'a>>,
    complete: bool,
}

#[derive(Serialize)]
struct Input<'a> {
    path: &'a str,
    range: Range,
    role: Influence,
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    range: Range,
}

/// Each answer comes with the title of its error, if it has one.
pub fn render<'a>(answers: impl Iterator<Item = (Option<&'a str>, &'a Answer)>) -> String {
    let entry = |(error, answer): (Option<&'a str>, &'a Answer)| Entry {
        address: &answer.address,
        error,
        sources: answer.sources.iter().map(input).collect(),
        opaque: answer.opaque.iter().map(input).collect(),
        complete: !answer.is_cut_short,
    };
    json_text(&answers.map(entry).collect::<Vec<_>>(), true)
}

fn input(cause: &Source) -> Input<'_> {
    let related = cause.route.iter().map(|(message, at)| Related {
        message,
        range: Range::of(at),
    });
    Input {
        path: &cause.path,
        range: Range::of(&cause.location),
        role: cause.role,
        related: related.collect(),
    }
}
