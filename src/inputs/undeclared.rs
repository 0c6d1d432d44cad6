//! Values for names that the module does not declare.

use super::{Inputs, Offer, Source};
use crate::config::Module;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::value::print::HIDDEN;
use std::sync::Arc;

pub fn report(inputs: &Inputs, module: &Module) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let last: foldhash::HashMap<&str, usize> = inputs
        .undeclared
        .iter()
        .map(|offer| (offer.name.as_str(), offer.rank))
        .collect();
    for offers in inputs
        .undeclared
        .chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file))
    {
        let mut strangers = Vec::new();
        for (position, offer) in offers.iter().enumerate() {
            // A name that the same source also spells correctly is no slip for it.
            let is_unset_here = |name: &&str| {
                let own = module
                    .variables
                    .position(name)
                    .map_or(&[][..], |index| &inputs.offers[index]);
                !own.iter().any(|other| {
                    other.source == offer.source
                        && (offer.expr.is_none() || other.rank == offer.rank)
                })
            };
            let near = (position < 200)
                .then(|| meant(&offer.name, module))
                .flatten();
            let is_last = last[offer.name.as_str()] == offer.rank
                && inputs.unread.is_none_or(|unread| unread < offer.rank);
            match (offer.source, near.filter(is_unset_here)) {
                (Source::Flag, _) if is_last => problems.push(refused_flag(offer, module)),
                (Source::Environment, None) => {}
                (_, Some(meant)) => problems.push(near_miss(offer, meant)),
                (_, None) => strangers.push(offer),
            }
        }
        problems.extend(grouped(&strangers));
    }
    problems
}

fn meant<'a>(name: &'a str, module: &'a Module) -> Option<&'a str> {
    let unprefixed = name
        .strip_prefix("TF_VAR_")
        .filter(|name| module.variables.get(name).is_some());
    unprefixed.or_else(|| words::nearest(name.trim(), module.variables.names()))
}

fn refused_flag(offer: &Offer, module: &Module) -> Diagnostic {
    let help = match offer.name.trim() {
        HIDDEN => Some(
            "write `-var NAME=VALUE`; the argument is hidden, since it looks like a bare value"
                .to_owned(),
        ),
        trimmed if trimmed != offer.name => Some("remove the spaces around `=`".to_owned()),
        name => words::choices(name, "variable", module.variables.names()),
    };
    let summary = format!(
        "`-var` sets `{}`, but no variable has that name",
        offer.name
    );
    Diagnostic {
        in_every_mode: !module.is_remote,
        ..Diagnostic::error(Code::UndeclaredVariable, summary)
    }
    .at(offer.name_span, "")
    .help_if(help)
}

fn near_miss(offer: &Offer, meant: &str) -> Diagnostic {
    let prefix = if offer.source == Source::Environment {
        "TF_VAR_"
    } else {
        ""
    };
    let summary = format!(
        "`{prefix}{}` is not a declared variable, so it does not set `var.{meant}`",
        offer.name
    );
    Diagnostic::warning(Code::UndeclaredVariable, summary)
        .at(offer.name_span, "ignored")
        .help(format!("did you mean `{prefix}{meant}`?"))
}

/// A file that several modules share sets many names that this one does not need, so they get one warning.
fn grouped(offers: &[&Offer]) -> Option<Diagnostic> {
    let names = words::list(offers.iter().map(|offer| &offer.name));
    let summary = match offers {
        [_] => format!("{names} is not a declared variable, so its value is ignored"),
        _ => format!("{names} are not declared variables, so their values are ignored"),
    };
    let warning = Diagnostic::warning(Code::UndeclaredVariable, summary)
        .at(offers.first()?.name_span, "ignored");
    Some(
        warning.help("remove or declare them; for a file that modules share, turn this warning off in `.tfguard.toml`"),
    )
}
