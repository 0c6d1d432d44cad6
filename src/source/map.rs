use super::Span;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use unicode_segmentation::UnicodeSegmentation;

/// A file, or text from a flag or the environment under a name such as `<-var x>`.
#[derive(Debug)]
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
    base: u32,
    line_starts: OnceLock<Vec<usize>>,
    /// The start and the end of each stretch that no report may quote. They do not touch each other.
    secrets: Mutex<BTreeMap<u32, u32>>,
}

/// Lines and columns count from one; a column is what a reader sees as one character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub byte: usize,
}

impl File {
    pub fn is_on_disk(&self) -> bool {
        !self.name.starts_with('<')
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span {
            start: self.base + range.start as u32,
            end: self.base + range.end as u32,
        }
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.bytes.len())
    }

    pub fn range(&self, span: Span) -> Range<usize> {
        let offset = |at: u32| (at.saturating_sub(self.base) as usize).min(self.bytes.len());
        offset(span.start)..offset(span.end.max(span.start))
    }

    pub fn text(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[self.range(span)])
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let first = if self.bytes.starts_with("\u{feff}".as_bytes()) {
                3
            } else {
                0
            };
            std::iter::once(first)
                .chain(memchr::memchr_iter(b'\n', &self.bytes).map(|at| at + 1))
                .collect()
        })
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts()
            .partition_point(|&start| start <= byte)
            .max(1)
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

    /// Records that no report may quote this text.
    pub fn conceal(&self, mut span: Span) {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some((&start, &end)) = secrets
            .range(..=span.end)
            .next_back()
            .filter(|(_, end)| **end >= span.start)
        {
            secrets.remove(&start);
            span = Span {
                start: start.min(span.start),
                end: end.max(span.end),
            };
        }
        secrets.insert(span.start, span.end);
    }

    /// The concealed stretches that overlap a span, in order.
    pub fn secrets_within(&self, span: Span) -> Vec<Span> {
        let secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        let before = secrets
            .range(..span.end)
            .rev()
            .map(|(&start, &end)| Span { start, end });
        let mut found: Vec<Span> = before
            .take_while(|secret| secret.end > span.start)
            .collect();
        found.reverse();
        found
    }
}

/// Every file that has been read, addressed by [`Span`].
#[derive(Debug, Default)]
pub struct Sources {
    files: RwLock<Vec<Arc<File>>>,
}

impl Sources {
    pub fn add(&self, name: String, bytes: Vec<u8>) -> Arc<File> {
        let mut files = self.files.write().unwrap_or_else(PoisonError::into_inner);
        // The gap keeps the end of one file apart from the start of the next.
        let base = files.last().map_or(1, |last| last.whole().end + 1);
        assert!(
            u32::try_from(base as usize + bytes.len() + 1).is_ok(),
            "more than 4 GiB of text was read"
        );
        let file = Arc::new(File {
            name,
            bytes,
            base,
            line_starts: OnceLock::new(),
            secrets: Mutex::default(),
        });
        files.push(file.clone());
        file
    }

    pub fn file(&self, span: Span) -> Option<Arc<File>> {
        let files = self.files.read().unwrap_or_else(PoisonError::into_inner);
        files[..files.partition_point(|file| file.base <= span.start)]
            .last()
            .cloned()
    }

    pub fn files(&self) -> Vec<Arc<File>> {
        self.files
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn conceal(&self, span: Span) {
        if let Some(file) = self.file(span) {
            file.conceal(span);
        }
    }

    pub fn is_concealed(&self, span: Span) -> bool {
        self.file(span)
            .is_some_and(|file| !file.secrets_within(span).is_empty())
    }

    /// The text of a span, unless any of it is secret.
    pub fn quote(&self, span: Span) -> Option<String> {
        let file = self
            .file(span)
            .filter(|file| file.secrets_within(span).is_empty())?;
        Some(file.text(span).into_owned())
    }

    /// `file:line`, or just the name of text that has no file.
    pub fn place(&self, span: Span) -> String {
        match self.file(span) {
            Some(file) if file.is_on_disk() => {
                format!("{}:{}", file.name, file.line_of(file.range(span).start))
            }
            Some(file) => file.name.clone(),
            None => String::new(),
        }
    }
}
