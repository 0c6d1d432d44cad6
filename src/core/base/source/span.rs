//! A range of bytes in one file.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// One version of one text. Ids depend on which thread read first, so output must never be sorted by them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

impl FileId {
    /// An id that no other file of this process has.
    pub(super) fn fresh() -> FileId {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        FileId(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// `start` and `end` count from the file's first byte, so compare them only between spans of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Points into no file.
    pub const NONE: Span = Span {
        file: FileId(0),
        start: 0,
        end: 0,
    };

    pub fn to(self, other: Span) -> Span {
        Span {
            end: other.end,
            ..self
        }
    }

    /// The bytes at `range`, counted from the start of this span.
    pub fn part(self, range: Range<usize>) -> Span {
        Span {
            file: self.file,
            start: self.start + range.start as u32,
            end: self.start + range.end as u32,
        }
    }

    /// The empty span just before this one.
    pub fn before(self) -> Span {
        self.part(0..0)
    }

    /// The empty span just after this one.
    pub fn after(self) -> Span {
        Span {
            start: self.end,
            ..self
        }
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.file == other.file && self.start < other.end && other.start < self.end
    }
}
