//! The text that a run has read: files, spans into them, and the limits on what is read.

mod cache;
mod file;
mod limit;
mod results;
mod sources;
mod span;
mod spans;

pub use file::{File, FileKind, Grammar, Position};
pub use limit::Limit;
pub use sources::Sources;
pub use span::{FileId, Span};
pub use spans::Spans;

/// A string that is cheap to clone and, when short, needs no allocation.
pub type Text = ecow::EcoString;

/// The same as `a.cmp(b)`. Most names differ in their first byte, which saves a call.
#[inline]
pub fn name_order(a: &str, b: &str) -> std::cmp::Ordering {
    let by_first_byte = a.as_bytes().first().cmp(&b.as_bytes().first());
    by_first_byte.then_with(|| a.cmp(b))
}

/// The same as `Text::from`, which copies a long text byte by byte.
#[inline]
pub fn copy_of(text: &str) -> Text {
    if text.len() <= Text::INLINE_LIMIT {
        return text.into();
    }
    let mut copy = Text::with_capacity(text.len());
    copy.push_str(text);
    copy
}
