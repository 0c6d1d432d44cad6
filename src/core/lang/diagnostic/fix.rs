//! Edits that fix a finding.

use super::{Message, plain};
use crate::base::source::{Sources, Span};
use crate::base::words;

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

    /// Respells the name at a span, inside any quotes, if just one of the declared names is near it.
    pub fn rename<'n>(
        safety: Safety,
        sources: &Sources,
        span: Span,
        written: &str,
        declared: impl IntoIterator<Item = &'n str>,
    ) -> Option<Fix> {
        let mut near = words::all_similar(written, declared);
        let meant = near.next().filter(|_| near.next().is_none())?;
        let start = sources.text(span).rfind(written)?;
        let name = span.part(start..start + written.len());
        let is_bare = crate::lang::value::print::is_identifier(meant);
        is_bare.then(|| Fix::replace(safety, plain!("write `{meant}`"), name, plain!("{meant}")))
    }

    /// Deletes a key and its value, with their comma, and their line if nothing else is on it.
    pub fn remove_entry(
        safety: Safety,
        title: &'static str,
        sources: &Sources,
        entry: Span,
    ) -> Option<Fix> {
        let file = sources.file(entry)?;
        let bytes = file.range(entry);
        let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t' | b'\r');
        let mut end = bytes.end + file.bytes[bytes.end..].iter().take_while(is_blank).count();
        if file.bytes.get(end) == Some(&b',') {
            end += 1 + file.bytes[end + 1..].iter().take_while(is_blank).count();
        }
        let line_start = file.line(file.line_of(bytes.start)).start;
        let starts_line = file.bytes[line_start..bytes.start].trim_ascii().is_empty();
        let removed = match file.bytes.get(end) {
            Some(b'\n') if starts_line => line_start..end + 1,
            // The line break, or a comment, would then follow some other text.
            Some(b'\n' | b'#' | b'/') => return None,
            _ => bytes.start..end,
        };
        Some(Fix::replace(safety, title, file.span(removed), ""))
    }

    /// Puts the text at a span between two others.
    pub fn enclose(
        safety: Safety,
        title: &'static str,
        span: Span,
        [open, close]: [&'static str; 2],
    ) -> Fix {
        Fix {
            title: title.into(),
            safety,
            edits: vec![(span.before(), open.into()), (span.after(), close.into())],
        }
    }
}
