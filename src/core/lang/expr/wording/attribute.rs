//! Words for an attribute that a resource, or another opaque object, does not have.

use crate::base::source::{Sources, Span};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, quote, say};
use crate::lang::value::{Mark, Value};

/// The expression at `object_span` gave `object`, whose type lacks the attribute that `name` holds.
pub fn no_such_attribute(
    object: &Value,
    object_span: Span,
    name: &Value,
    sources: &Sources,
) -> Diagnostic {
    let subject = quote::expression(object_span, sources).unwrap_or_else(|| "the object".into());
    let summary = say!(
        "{} has no attribute {}",
        subject,
        quote::key(name, "of this name")
    );
    let diagnostic = Diagnostic::error(Code::MISSING_KEY, summary).at(name.origin.span, "");
    // The names in a type may be the keys of a secret, and the nearest name gives most of a secret one away.
    let Some(written) = name
        .as_str()
        .filter(|_| object.mark.max(name.mark) == Mark::Plain)
    else {
        return diagnostic;
    };
    let ty = object.ty();
    let names = ty
        .attributes()
        .iter()
        .map(|attribute| attribute.name.as_str());
    let help = match words::likely_meant(written, names.clone()) {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => words::choices(written, "attribute", names.clone()),
    };
    diagnostic
        .help_if(help.map(|help| quote::about(name, help, Message::default())))
        .fix_if(Fix::rename(
            Safety::Unsafe,
            sources,
            name.origin.span,
            written,
            names,
        ))
}
