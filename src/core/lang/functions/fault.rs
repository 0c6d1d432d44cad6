//! What an operation found wrong. These hold values and no text, so a failure that `try` discards costs little.

use super::Lookalike;
use super::data::{Cause, Format};
use crate::base::source::{Limit, Span, Text};
use crate::lang::syntax::SyntaxError;
use crate::lang::value::clash::Member;
use crate::lang::value::{Mark, Mismatch, Type, Value};

#[derive(Clone, Debug)]
pub enum Fault {
    /// Ends the sentence "... needs". A `{}` in it stands for `detail`.
    Needs {
        what: &'static str,
        detail: Option<Value>,
    },
    NotNull(Type),
    Mismatch(Box<Mismatch>),
    MissingKey {
        collection: Value,
        key: Value,
        collection_span: Span,
    },
    /// The type of an opaque object, such as a resource, lacks the attribute that the culprit names.
    NoSuchAttribute {
        object: Value,
        object_span: Span,
    },
    RepeatedKey {
        first: Value,
    },
    /// The arms of a conditional share no type.
    Arms {
        other: Value,
    },
    /// Two members of the arms of a conditional share no type. The culprit is the one with `key`.
    Clash {
        key: Option<Value>,
        other: Member,
    },
    /// The culprit is a key that looks like the wanted one.
    LookalikeKey {
        wanted: Value,
        lookalike: Lookalike,
        lacks_attribute: bool,
    },
    /// A text is not in its format. Without a `line`, the culprit is the place in a file.
    Undecodable {
        format: Format,
        cause: Cause,
        line: Option<usize>,
    },
    Arity {
        wanted: usize,
        or_more: bool,
    },
    /// A name or a call where only constants are allowed.
    NotConstant {
        is_call: bool,
    },
    /// A template uses a name that it was not given.
    NotGiven {
        name: Text,
        given: Value,
    },
    AmbiguousKey,
    Syntax(Box<SyntaxError>),
    /// Not a failure: the result is opaque.
    Limit(Limit),
}

/// A function's refusal of one of its arguments.
#[derive(Clone, Debug)]
pub struct BadArgument {
    pub argument: Option<usize>,
    /// The argument, or the part of it that is at fault.
    pub culprit: Value,
    pub is_part: bool,
    pub fault: Box<Fault>,
    /// The mark that everything quoted about it has, at least.
    pub secrecy: Mark,
    /// Some supported version of the engine lets it pass.
    pub is_disputed: bool,
}

impl BadArgument {
    pub fn new(argument: Option<usize>, culprit: Value, fault: Fault) -> BadArgument {
        BadArgument {
            argument,
            culprit,
            is_part: false,
            fault: Box::new(fault),
            secrecy: Mark::Plain,
            is_disputed: false,
        }
    }

    pub fn mismatch(argument: usize, mismatch: Mismatch) -> BadArgument {
        let is_part = !mismatch.path.is_empty();
        BadArgument {
            is_part,
            ..BadArgument::new(
                Some(argument),
                mismatch.value.clone(),
                Fault::Mismatch(Box::new(mismatch)),
            )
        }
    }

    pub fn limit(limit: Limit) -> BadArgument {
        BadArgument::new(None, Value::OPAQUE, Fault::Limit(limit))
    }

    /// Refuses to build a result of more than the limit's elements.
    pub fn unless_fits(weight: usize) -> Result<(), BadArgument> {
        if weight > Limit::ValueSize.max() {
            Err(BadArgument::limit(Limit::ValueSize))
        } else {
            Ok(())
        }
    }

    pub fn with(mut self, value: impl Into<Value>) -> BadArgument {
        if let Fault::Needs { detail, .. } = &mut *self.fault {
            *detail = Some(value.into());
        }
        self
    }

    /// Of two ways to report one conflict, the one that blames the more editable value.
    pub fn or(self, other: BadArgument) -> BadArgument {
        if other.culprit.origin.rank > self.culprit.origin.rank {
            other
        } else {
            self
        }
    }
}
