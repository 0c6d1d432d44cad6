//! Suggests the allowed value that a refused one was meant to be.

use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Diagnostic, Fix, Safety, quote};
use crate::lang::value::{Role, Value, print};

/// Offers the choice that the value is most likely a slip for.
pub fn with_nearest_choice(
    told: Diagnostic,
    choices: &[String],
    value: &Value,
    sources: &Sources,
) -> Diagnostic {
    let text = value.as_str().unwrap_or_default();
    let Some(nearest) = words::nearest(text, choices.iter().map(String::as_str)) else {
        return told;
    };
    let spelt = print::quoted(nearest);
    // A computed value, or the text of a flag, is not edited by writing a string over it.
    let span = value.origin.span;
    if value.origin.role != Role::Written || sources.text(span) != print::quoted(text) {
        return told.help(quote::about(
            value,
            format!("the nearest choice is `{spelt}`"),
            "",
        ));
    }
    let help = quote::about(value, format!("write `{spelt}`"), "");
    let mut alike = choices
        .iter()
        .filter(|choice| choice.eq_ignore_ascii_case(text));
    let has_one_reading =
        alike.next().is_some_and(|choice| choice == nearest) && alike.next().is_none();
    let fix = Fix::replace(Safety::Safe, &help, span, quote::about(value, spelt, ""));
    told.help(help)
        .fix_if(Some(fix).filter(|_| has_one_reading))
}
