//! Suggests the allowed value that a refused one was meant to be, such as `"prod"` for `"Prod"`.

use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Diagnostic, Fix, Safety, quote};
use crate::lang::value::{Role, Value, print};

/// Adds the choice that the value is probably a typo of. If several are as likely, it lists them and offers no fix.
pub fn with_nearest_choice(
    diagnostic: Diagnostic,
    choices: &[String],
    value: &Value,
    sources: &Sources,
) -> Diagnostic {
    let text = value.as_str().unwrap_or_default();
    let nearest = match words::suggestions(text, choices.iter().map(String::as_str))[..] {
        [] => return diagnostic,
        [only] => only,
        ref several => {
            let listed = words::list(several.iter().map(|choice| print::quoted(choice)));
            return diagnostic.help(quote::about(
                value,
                format!("the nearest choices are {listed}"),
                "",
            ));
        }
    };
    let literal = print::quoted(nearest);
    // A computed value, or the text of a flag, is not edited by writing a string over it.
    let span = value.origin.span;
    if value.origin.role != Role::Written || sources.text(span) != print::quoted(text) {
        return diagnostic.help(quote::about(
            value,
            format!("the nearest choice is `{literal}`"),
            "",
        ));
    }
    let help = quote::about(value, format!("write `{literal}`"), "");
    let differs_only_in_case = nearest.eq_ignore_ascii_case(text);
    let fix = Fix::replace(Safety::Safe, &help, span, quote::about(value, literal, ""));
    diagnostic
        .help(help)
        .fix_if(Some(fix).filter(|_| differs_only_in_case))
}
