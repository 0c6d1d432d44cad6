//! What a provider's schema, or its own validation, refuses. It is data: the wording is made elsewhere.

use super::Mode;
use super::schema::Schemas;
use super::tree::WrittenAs;
use crate::base::source::{Span, Text};
use crate::lang::value::{Mismatch, Origin, Rank, Role, Value};
use crate::plan::config::Resource;
use crate::plan::instances::Argument;

pub struct Refusal<'a> {
    pub place: ArgumentPlace<'a>,
    pub reason: RefusalReason<'a>,
    /// The provider applies the rule only once the values around it are known, which may be during the apply.
    pub is_prediction: bool,
}

/// An argument, a part of its value, or some blocks.
#[derive(Clone)]
pub struct ArgumentPlace<'a> {
    /// The argument or the type of block.
    pub name: Text,
    pub source: WrittenAs<'a>,
    /// Whether it is only an element of that argument.
    pub is_element: bool,
    /// The start of the block in which it is written, or would be.
    pub within: Span,
}

pub enum RefusalReason<'a> {
    /// The value does not convert to the schema's type.
    Mismatch(Box<Mismatch>),
    TooFewBlocks {
        found: usize,
        min: usize,
    },
    TooManyBlocks {
        found: usize,
        max: usize,
    },
    /// The schema has no such name, but these.
    Unsupported {
        span: Span,
        known: Vec<Text>,
    },
    /// The name at this span is written as an argument, and the schema has it as a type of block.
    NotAnArgument(Span),
    /// The reverse.
    NotABlock(Span),
    /// The provider has no such type of resource, but these. `other_mode` has one of that name.
    NoSuchType {
        known: Vec<Text>,
        other_mode: Option<Mode>,
    },
    ProviderMessage(ProviderMessage<'a>),
}

/// An error from the provider's own validation.
pub struct ProviderMessage<'a> {
    /// On one line.
    pub words: String,
    /// The values that the words seem to quote.
    pub quoted: Vec<Value>,
    /// The other arguments that the words name, as those of a conflict do.
    pub others: Vec<ArgumentPlace<'a>>,
    /// Whether the words ask for all of those, and not for one of them.
    pub wants_all: bool,
    /// What the argument may be, where the words list it.
    pub choices: Vec<String>,
}

/// Refusals with the same key are one mistake, as when one input reaches many instances.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RefusalKey {
    culprit: Origin,
    argument: Text,
}

impl<'a> Refusal<'a> {
    pub(super) fn new(place: ArgumentPlace<'a>, reason: RefusalReason<'a>) -> Self {
        Refusal {
            place,
            reason,
            is_prediction: false,
        }
    }

    pub(super) fn of_type(resource: &Resource, schemas: &Schemas) -> Option<Self> {
        let has_it = |mode: &Mode| {
            schemas
                .types(*mode)
                .contains_key(resource.type_name.as_str())
        };
        if has_it(&resource.mode) {
            return None;
        }
        let place = ArgumentPlace {
            name: resource.type_name.clone(),
            source: WrittenAs::Block(resource.header),
            is_element: false,
            within: resource.header,
        };
        let known = schemas
            .types(resource.mode)
            .keys()
            .map(Text::from)
            .collect();
        let other_mode = [Mode::Managed, Mode::Data, Mode::Ephemeral]
            .into_iter()
            .find(has_it);
        Some(Refusal::new(
            place,
            RefusalReason::NoSuchType { known, other_mode },
        ))
    }

    pub fn key(&self) -> RefusalKey {
        let place = self.blamed();
        let culprit = match (&self.reason, place.value()) {
            (
                RefusalReason::Unsupported { span, .. }
                | RefusalReason::NotAnArgument(span)
                | RefusalReason::NotABlock(span),
                _,
            ) => Origin::new(*span, Rank::Nowhere),
            (_, Some((_, value))) if value.origin.role == Role::Absent => value.origin,
            (_, Some((_, value))) if value.origin.span != Span::NONE => value.origin.derived(),
            _ => Origin::new(place.span(), Rank::Nowhere),
        };
        RefusalKey {
            culprit,
            argument: place.name.clone(),
        }
    }

    /// Where in the resource it is.
    pub fn span(&self) -> Span {
        self.blamed().span()
    }

    /// Of the arguments in a rule about several, the one whose value ranks highest.
    fn blamed(&self) -> &ArgumentPlace<'a> {
        let rank = |place: &&ArgumentPlace| {
            let rank = place.value().map(|(_, value)| value.origin.rank);
            (rank, place.is_set())
        };
        self.involved()
            .into_iter()
            .rev()
            .max_by_key(rank)
            .unwrap_or(&self.place)
    }

    /// The arguments that the refusal is about. In a conflict, those that are not set are left out.
    pub(super) fn involved(&self) -> Vec<&ArgumentPlace<'a>> {
        let mut places = vec![&self.place];
        if let RefusalReason::ProviderMessage(message) = &self.reason {
            places.extend(&message.others);
            if places.iter().filter(|place| place.is_set()).count() > 1 && !message.wants_all {
                places.retain(|place| place.is_set());
            }
        }
        places
    }
}

impl<'a> ArgumentPlace<'a> {
    /// The value that decides what is here, and the argument that has it.
    pub fn value(&self) -> Option<(&'a Argument<'a>, Value)> {
        let (argument, value) = match &self.source {
            WrittenAs::Value(argument, value) => (*argument, value),
            WrittenAs::Repetition(for_each) => (*for_each, &for_each.value),
            WrittenAs::Unwritten | WrittenAs::Block(_) => return None,
        };
        // A list around an input is edited at the input. An object is refused for its keys, which are its own.
        let origin = match value.as_sequence() {
            Some(_) => value.deep_origin(),
            None => value.origin,
        };
        Some((argument, value.clone().at(origin)))
    }

    pub fn span(&self) -> Span {
        match &self.source {
            WrittenAs::Value(argument, _) | WrittenAs::Repetition(argument) => argument.expr.span,
            WrittenAs::Block(start) => *start,
            WrittenAs::Unwritten => self.within,
        }
    }

    pub fn is_set(&self) -> bool {
        match &self.source {
            WrittenAs::Value(_, value) => !value.is_null(),
            WrittenAs::Repetition(for_each) => for_each.value.child_count() > 0,
            WrittenAs::Block(_) => true,
            WrittenAs::Unwritten => false,
        }
    }
}
