//! An operation that the engine would refuse, as data. `wording` makes a message of it.

use crate::base::source::Span;
use crate::lang::functions::Fault;
use crate::lang::syntax::Operator;
use crate::lang::value::{Constraint, Mark, Mismatch, Role, Value};
use std::fmt;

/// An operation that the engine would refuse.
#[derive(Clone, Debug)]
pub struct Failure {
    pub actor: Actor,
    /// The operation.
    pub at: Span,
    /// The expression whose value is, or holds, the culprit.
    pub subject: Span,
    pub culprit: Value,
    /// The culprit is inside the subject's value, not all of it.
    pub is_part: bool,
    pub fault: Fault,
    /// The least mark for anything that the message quotes, because a value with this mark took part.
    pub secrecy: Mark,
    /// Some supported version of the engine gives an unknown result instead, so this is no proof.
    pub is_disputed: bool,
    /// For a failure in a template, the calls that render it, innermost first.
    pub calls: Vec<Span>,
}

impl Failure {
    pub fn new(actor: Actor, at: Span, subject: Span, culprit: Value, fault: Fault) -> Failure {
        Failure {
            actor,
            at,
            subject,
            culprit,
            is_part: false,
            fault,
            secrecy: Mark::Plain,
            is_disputed: false,
            calls: Vec::new(),
        }
    }

    /// The value of the expression at `subject` does not fit a declared type.
    pub fn unfit(mismatch: Mismatch, constraint: &Constraint, subject: Span) -> Failure {
        let (at, is_part) = (
            constraint.along(&mismatch.path).span,
            !mismatch.path.is_empty(),
        );
        let culprit = mismatch.value.clone();
        Failure {
            is_part,
            ..Failure::new(
                Actor::Type,
                at,
                subject,
                culprit,
                Fault::Mismatch(Box::new(mismatch)),
            )
        }
    }

    /// In `try(upper(x.name), x.other)`, whether the failure of the first argument is the real cause: `fallback`
    /// misses an attribute of the very object that holds the culprit.
    pub fn explains(&self, fallback: &Failure) -> bool {
        // A larger mapping is a table, not a set of options, and too slow to search for each failure.
        const MAX_OPTIONS: usize = 100;
        let Fault::MissingKey { collection, .. } = &fallback.fault else {
            return false;
        };
        // Computed members may share one origin, so only a written one is known to be what the culprit came from.
        let is_culprit = |member: &Value| {
            (member.origin == self.culprit.origin && member.equals(&self.culprit))
                || (member.origin.role == Role::Written
                    && member.origin.derived() == self.culprit.origin)
        };
        !self.culprit.is_collection()
            && !matches!(self.fault, Fault::MissingKey { .. })
            && self.is_disputed == fallback.is_disputed
            && collection.child_count() <= MAX_OPTIONS
            && collection.children().any(is_culprit)
    }
}

/// What refuses the value. It is the subject of "... needs" in the message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actor {
    Function(&'static str),
    Operator(Operator),
    /// A keyword, an argument or a sign, as it is written.
    Word(&'static str),
    /// A declared type.
    Type,
    /// A resource's argument, as its provider's schema has it.
    Argument,
    Condition,
    Template,
    Key,
    Index,
    Attribute,
}

impl Actor {
    /// Whether the engine checks the type of a value that is still unknown. The others wait until it is known.
    pub(super) fn checks_unknown_values(self) -> bool {
        matches!(
            self,
            Actor::Operator(_) | Actor::Index | Actor::Word("-" | "!" | "count")
        )
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Actor::Function(name) => write!(f, "`{name}()`"),
            Actor::Operator(operator) => write!(f, "`{}`", operator.as_str()),
            Actor::Word(word) => write!(f, "`{word}`"),
            Actor::Type => f.write_str("its type"),
            Actor::Argument => f.write_str("the argument"),
            Actor::Condition => f.write_str("a condition"),
            Actor::Template => f.write_str("a template"),
            Actor::Key => f.write_str("a key"),
            Actor::Index => f.write_str("indexing"),
            Actor::Attribute => f.write_str("reading an attribute"),
        }
    }
}
