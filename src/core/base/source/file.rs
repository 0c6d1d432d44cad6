//! One text, with its lines and columns.

use super::{FileId, Span};
use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use unicode_segmentation::UnicodeSegmentation;

/// What a text is to the run. It decides how much of it a report may show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    /// Code: a `.tf` file, or an expression typed for `eval`.
    Configuration,
    /// A variable file.
    Values,
    /// The text of one `-var` or `TF_VAR_`.
    Argument,
    /// What `templatefile` or `templatestring` renders.
    Template,
    /// What `file()` reads.
    Data,
}

/// The ways in which a whole file can be parsed.
#[derive(Clone, Copy)]
pub enum Grammar {
    Body,
    Values,
    JsonValues,
    Template,
    /// The result of `file()`.
    Text,
    Yaml,
    Json,
    Csv,
}

/// A file, or text from a flag or the environment under a name such as `<-var x>`.
#[derive(Debug)]
pub struct File {
    pub kind: FileKind,
    pub name: String,
    pub bytes: Vec<u8>,
    /// `init` or `fetch` put it there, so it is not the user's to edit.
    pub is_installed: bool,
    /// Where it lies, if `fetch` put it there. Its name is then a short one, such as `acme/vpc/aws 1.2.0: main.tf`.
    pub fetched_path: Option<String>,
    pub id: FileId,
    /// The result of parsing it, for each [`Grammar`].
    parses: [OnceLock<Arc<dyn Any + Send + Sync>>; Grammar::Csv as usize + 1],
    line_starts: OnceLock<Vec<usize>>,
    /// Where each top-level block starts, once the file has been parsed and holds nothing but blocks.
    block_starts: OnceLock<Vec<u32>>,
    is_utf8: OnceLock<bool>,
}

/// Lines and columns count from one; a column is what a reader sees as one character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

impl File {
    pub(super) fn new(kind: FileKind, name: String, bytes: Vec<u8>) -> File {
        File {
            kind,
            name,
            bytes,
            is_installed: false,
            fetched_path: None,
            id: FileId::fresh(),
            parses: Default::default(),
            line_starts: OnceLock::new(),
            block_starts: OnceLock::new(),
            is_utf8: OnceLock::new(),
        }
    }

    /// The start of the name of a file that Terragrunt would generate.
    pub const GENERATED: &str = "<generated>/";

    pub fn is_on_disk(&self) -> bool {
        !self.name.starts_with('<')
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span {
            file: self.id,
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.bytes.len())
    }

    pub fn range(&self, span: Span) -> Range<usize> {
        let offset = |at: u32| (at as usize).min(self.bytes.len());
        offset(span.start)..offset(span.end.max(span.start))
    }

    pub fn text(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[self.range(span)])
    }

    /// Parses the file, unless that has been done. Each grammar has one type of result.
    pub fn parse_once<T: Any + Send + Sync>(
        &self,
        grammar: Grammar,
        parse: impl FnOnce() -> T,
    ) -> Arc<T> {
        let parsed = self.parses[grammar as usize].get_or_init(|| Arc::new(parse()));
        parsed
            .clone()
            .downcast()
            .expect("a grammar has one type of result")
    }

    pub fn note_block_starts(&self, starts: impl Iterator<Item = u32>) {
        self.block_starts.get_or_init(|| starts.collect());
    }

    /// The top-level blocks that a span touches, up to the start of the next. If those are not known, the whole file.
    pub fn blocks_around(&self, span: Span) -> Span {
        let starts = self.block_starts.get().map_or(&[][..], Vec::as_slice);
        let before = &starts[..starts.partition_point(|&start| start <= span.start)];
        let next = starts[before.len()..]
            .iter()
            .find(|&&start| start >= span.end);
        Span {
            file: self.id,
            start: before.last().copied().unwrap_or(0),
            end: next.copied().unwrap_or(self.whole().end),
        }
    }

    pub fn is_utf8(&self) -> bool {
        *self
            .is_utf8
            .get_or_init(|| std::str::from_utf8(&self.bytes).is_ok())
    }

    pub fn mentions(&self, word: &str) -> bool {
        memchr::memmem::find(&self.bytes, word.as_bytes()).is_some()
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let has_byte_order_mark = self.bytes.starts_with("\u{feff}".as_bytes());
            let first = if has_byte_order_mark { 3 } else { 0 };
            let others = memchr::memchr_iter(b'\n', &self.bytes).map(|at| at + 1);
            std::iter::once(first).chain(others).collect()
        })
    }

    pub fn line_count(&self) -> usize {
        self.line_starts().len()
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts()
            .partition_point(|&start| start <= byte)
            .max(1)
    }

    /// The number of the line on which a span starts.
    pub fn first_line_of(&self, span: Span) -> usize {
        self.line_of(self.range(span).start)
    }

    /// The bytes of a line, without its ending.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start = self.line_starts()[line - 1];
        let end = self
            .line_starts()
            .get(line)
            .map_or(self.bytes.len(), |next| next - 1);
        start..end - usize::from(self.bytes[start..end].ends_with(b"\r"))
    }

    pub fn line_text(&self, line: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[self.line(line)])
    }

    pub fn position(&self, byte: usize) -> Position {
        let line = self.line_of(byte);
        let before = &self.bytes[self.line(line).start.min(byte)..byte];
        let width = if before.is_ascii() {
            before.len()
        } else {
            String::from_utf8_lossy(before).graphemes(true).count()
        };
        Position {
            line,
            column: width + 1,
            byte,
        }
    }
}
