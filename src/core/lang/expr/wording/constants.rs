//! Words for a name or a call where only a constant may stand: in a variable file, or a default.

use super::Wording;
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain, quote, say};

pub fn call(wording: &Wording<'_>) -> Diagnostic {
    let summary = say!(
        "{} calls a function, but must be a constant",
        wording.subject
    );
    Diagnostic::error(Code::NOT_A_CONSTANT, summary)
        .at(wording.failure.at, "no function runs here")
        .help("write the result itself, or move the call into a `locals` block")
}

pub fn name(wording: &Wording<'_>) -> Diagnostic {
    let summary = say!(
        "{} holds an unquoted name, but must be a constant",
        wording.subject
    );
    Diagnostic::error(Code::NOT_A_CONSTANT, summary)
        .at(wording.failure.at, "read as a reference")
        .help(what_was_meant(wording))
}

fn what_was_meant(wording: &Wording<'_>) -> Message {
    let at = wording.failure.at;
    let text = wording.sources.text(at);
    let before = Span {
        start: at.start.saturating_sub(2),
        ..at.before()
    };
    let roots = ["var.", "local.", "module.", "data.", "path."];
    if roots.iter().any(|root| text.starts_with(root)) {
        return "write the value itself, or combine values in a `locals` block".into();
    }
    let quoted = quote::about_text(at, words::shorten(&text, 40), "text");
    if wording.sources.text(before) == "${" {
        return say!("to keep it as text, write `$${{}}`", quoted);
    }
    match text.to_lowercase().as_str() {
        keyword @ ("true" | "false" | "null") => plain!("write `{keyword}` in lower case"),
        "none" | "nil" => "write `null`".into(),
        _ => say!("if it is text, put it in double quotes: `\"{}\"`", quoted),
    }
}
