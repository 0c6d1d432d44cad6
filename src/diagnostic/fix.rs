//! Edits that mend a finding.

use super::Message;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safety {
    /// It has one reading, and changes no value that the engine accepts today.
    Safe,
    /// It changes such a value, and so can change infrastructure.
    Unsafe,
    /// It leaves something to fill in, so only an editor offers it.
    Placeholder,
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub title: Message,
    pub safety: Safety,
    /// Each replaces the text at a span. An empty span inserts, which needs no quotation of what it goes around.
    pub edits: Vec<(Span, Message)>,
}

impl Fix {
    pub fn replace(
        safety: Safety,
        title: impl Into<Message>,
        span: Span,
        text: impl Into<Message>,
    ) -> Fix {
        Fix {
            title: title.into(),
            safety,
            edits: vec![(span, text.into())],
        }
    }

    /// Puts the text at a span between two others.
    pub fn enclose(
        safety: Safety,
        title: &'static str,
        span: Span,
        [open, close]: [&'static str; 2],
    ) -> Fix {
        let at = |offset| Span {
            start: offset,
            end: offset,
        };
        Fix {
            title: title.into(),
            safety,
            edits: vec![(at(span.start), open.into()), (at(span.end), close.into())],
        }
    }
}
