//! A message as parts, so that it can be worded before anyone knows what is secret.
//!
//! A `String` is not a message. tfguard's own words and the names in a configuration go in through
//! [`plain!`], the user's data through [`super::quote`], and [`say!`] joins them. Only `redact` turns the
//! parts into text.

use crate::base::source::Span;
use crate::lang::value::Value;
use std::borrow::Cow;

/// Words with no data of the user's in them, formatted as by `format!`. Names of variables, declared
/// attributes, files and functions are no data; values and the keys of values are.
#[macro_export]
macro_rules! plain {
    ($($format:tt)*) => {
        $crate::lang::diagnostic::Message::plain(format!($($format)*))
    };
}

/// A sentence in which each `{}` stands for a message, or for a `&'static str`.
#[macro_export]
macro_rules! say {
    ($sentence:literal $(, $part:expr)* $(,)?) => {
        $crate::lang::diagnostic::Message::fill($sentence, [$($crate::lang::diagnostic::Message::from($part)),*])
    };
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Words(Cow<'static, str>),
    /// The text of an expression, in which any secret will be masked.
    Source(Span),
    Quotation(Box<Quotation>),
}

/// Words that tell something of the user's data, and other words in case that is secret.
#[derive(Clone, Debug)]
pub struct Quotation {
    pub data: Vec<Datum>,
    pub shown: Message,
    pub hidden: Message,
}

/// What a quotation gives away. Each has its origin and its mark.
#[derive(Clone, Debug)]
pub enum Datum {
    /// A value, with everything in it.
    Value(Value),
    /// What a mapping's key is, or that a collection has so many elements.
    Shape(Value),
}

impl Message {
    pub fn plain(words: impl Into<Cow<'static, str>>) -> Message {
        Message {
            parts: vec![Part::Words(words.into())],
        }
    }

    /// The text of an expression, in backticks. Use [`super::quote::expression`].
    pub(super) fn source(span: Span) -> Message {
        Message {
            parts: vec![Part::Source(span)],
        }
    }

    /// `shown`, unless any of the data is secret. A note or a help that comes out empty is left out.
    pub fn quotation(data: Vec<Datum>, shown: Message, hidden: impl Into<Message>) -> Message {
        let quotation = Quotation {
            data,
            shown,
            hidden: hidden.into(),
        };
        Message {
            parts: vec![Part::Quotation(Box::new(quotation))],
        }
    }

    /// Use [`say!`].
    pub fn fill<const N: usize>(sentence: &'static str, messages: [Message; N]) -> Message {
        debug_assert_eq!(sentence.matches("{}").count(), N, "{sentence}");
        let mut messages = messages.into_iter();
        let mut parts = Vec::new();
        for words in sentence.split("{}") {
            parts.push(Part::Words(words.into()));
            parts.extend(messages.next().unwrap_or_default().parts);
        }
        Message { parts }
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }
}

impl From<&'static str> for Message {
    fn from(words: &'static str) -> Message {
        Message::plain(words)
    }
}

impl From<&Message> for Message {
    fn from(message: &Message) -> Message {
        message.clone()
    }
}
