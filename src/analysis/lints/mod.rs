//! Warnings: input that the engine accepts, but that its author probably did not mean.
//!
//! A lint is one file, which holds its page, its rule and its wording, and one line in the list below.
//! `literal_quotes.rs` is a short one to start from.

pub mod against_base;
mod always_unequal;
mod ambiguous_engine;
mod dropped_attribute;
mod duplicate_key;
mod duplicate_set_element;
mod ignored_environment;
mod implicit_conversion;
mod literal_quotes;
mod lossy_conversion;
mod needs_newer_engine;
mod replaced_map;
mod swallowed_error;
mod undeclared_variable;
mod unknown_function;
mod unparsed_value;
mod unread_attribute;
mod workspace_mismatch;

mod context;

pub use context::{LintContext, Warnings};
pub use ignored_environment::CODE as IGNORED_ENVIRONMENT;
pub use undeclared_variable::CODE as UNDECLARED_VARIABLE;

use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic};

pub struct Lint {
    code: Code,
    /// It runs only where `.tfguard.toml` turns it on.
    is_opt_in: bool,
    check: fn(&LintContext<'_>, &mut Warnings<'_>),
}

impl Lint {
    const fn new(code: Code, check: fn(&LintContext<'_>, &mut Warnings<'_>)) -> Lint {
        Lint {
            code,
            is_opt_in: false,
            check,
        }
    }

    const fn opt_in(self) -> Lint {
        Lint {
            is_opt_in: true,
            ..self
        }
    }
}

/// Each lint's file adds it here, when the program is linked.
#[linkme::distributed_slice]
static LINTS: [Lint];

/// The linker chooses no order, and a report must have one.
fn in_order() -> Vec<&'static Lint> {
    let mut lints: Vec<&Lint> = LINTS.iter().collect();
    lints.sort_by_key(|lint| lint.code.name());
    lints
}

/// Runs the lints. `is_asked_for` tells whether the settings turn an opt-in one on for any file.
pub fn run(context: &LintContext<'_>, is_asked_for: impl Fn(Code) -> bool) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for lint in in_order()
        .into_iter()
        .filter(|lint| !lint.is_opt_in || is_asked_for(lint.code))
    {
        let mut warnings = Warnings::new(context.sources());
        (lint.check)(context, &mut warnings);
        found.append(&mut warnings.finish());
    }
    found
}

pub fn is_opt_in(code: Code) -> bool {
    LINTS.iter().any(|lint| lint.code == code && lint.is_opt_in)
}

/// Every diagnostic code: those that are built in, then the lints'.
pub fn all_codes() -> Vec<Code> {
    let lints = in_order().into_iter().map(|lint| lint.code);
    Code::BUILT_IN
        .iter()
        .copied()
        .chain([Code::FAILS_LATER])
        .chain(lints)
        .chain(against_base::CODES)
        .collect()
}

/// The code with this name, or a message that offers the nearest one.
pub fn code_named(name: &str) -> Result<Code, String> {
    let codes = all_codes();
    let found = codes.iter().copied().find(|code| code.name() == name);
    found.ok_or_else(|| words::unknown("code", name, codes.iter().map(|code| code.name())))
}
