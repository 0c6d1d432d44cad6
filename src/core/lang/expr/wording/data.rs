//! Words for data that does not decode, and for keys that a spreadsheet or an editor has altered invisibly.

use super::Wording;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain, quote, say};
use crate::lang::functions::Lookalike;
use crate::lang::functions::data::{Cause, Format};
use crate::lang::value::Value;

/// A file that does not parse is never quoted, because there is no way to know which part of it is secret.
pub fn undecodable(
    wording: &Wording<'_>,
    format: Format,
    cause: &Cause,
    line: Option<usize>,
) -> Diagnostic {
    let format = format.name();
    let Some(line) = line else {
        let file = wording
            .sources
            .file(wording.place())
            .map(|file| file.name.clone())
            .unwrap_or_default();
        let summary = if cause.is_empty {
            plain!("`{file}` is empty, which is not valid {format}")
        } else {
            plain!("`{file}` is not valid {format}: {}", cause.problem)
        };
        return Diagnostic::error(Code::WRONG_ARGUMENT, summary)
            .at(wording.place(), "")
            .help_if(cause.help);
    };
    let needed = plain!("valid {format}, and this breaks on its line {line}");
    let diagnostic = wording.but_needs(quote::described(&wording.culprit), needed);
    diagnostic
        .note(Message::plain(cause.problem.clone()))
        .help_if(cause.help)
}

pub fn lookalike_key(
    wording: &Wording<'_>,
    wanted: &Value,
    lookalike: Lookalike,
    lacks_attribute: bool,
) -> Diagnostic {
    let (cause, help) = lookalike.explanation();
    let summary = say!(
        "there is no {}, because {}",
        quote::key(wanted, "such key"),
        Message::plain(cause)
    );
    let code = if lacks_attribute {
        Code::MISSING_ATTRIBUTE
    } else {
        Code::MISSING_KEY
    };
    Diagnostic::error(code, summary)
        .at(wording.place(), "read as one name")
        .help(help)
}
