//! Offsets in a text, and the protocol's lines and columns.

use lsp_types::{Position, Range};

/// What a column counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

/// A line ends at `\n`, `\r\n` or `\r`.
pub struct Lines {
    /// Each without its ending.
    lines: Vec<std::ops::Range<usize>>,
    /// Each character that takes more bytes than columns, so that a long line costs no more than a short one.
    wide: Vec<Wide>,
}

struct Wide {
    start: usize,
    end: usize,
    /// Bytes less columns, from the start of the text to the end of this character.
    surplus: usize,
}

impl Lines {
    /// The first line begins at `first`, which may lie past a byte order mark.
    pub fn new(bytes: &[u8], first: usize, encoding: Encoding) -> Lines {
        let mut lines = Vec::new();
        let mut start = first;
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            if at >= start {
                lines.push(start..at);
                start = at + 1 + usize::from(bytes[at..].starts_with(b"\r\n"));
            }
        }
        lines.push(start..bytes.len());
        let wide = if encoding == Encoding::Utf8 || bytes.is_ascii() {
            Vec::new()
        } else {
            wide_characters(bytes)
        };
        Lines { lines, wide }
    }

    /// How many columns the text before an offset takes, over all its lines.
    fn columns_before(&self, offset: usize) -> usize {
        let passed = self.wide.partition_point(|wide| wide.end <= offset);
        offset - self.wide[..passed].last().map_or(0, |wide| wide.surplus)
    }

    pub fn position(&self, offset: usize) -> Position {
        let number = self.lines.partition_point(|line| line.start <= offset);
        let number = number.saturating_sub(1);
        let line = &self.lines[number];
        let offset = offset.clamp(line.start, line.end);
        let column = self.columns_before(offset) - self.columns_before(line.start);
        Position::new(number as u32, column as u32)
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// A position past the end of its line, or of the text, is that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.lines.get(position.line as usize) else {
            return self.lines.last().map_or(0, |last| last.end);
        };
        let columns = self.columns_before(line.start) + position.character as usize;
        let passed = self
            .wide
            .partition_point(|wide| wide.end - wide.surplus <= columns);
        let offset = columns + self.wide[..passed].last().map_or(0, |wide| wide.surplus);
        let next = self.wide.get(passed).map_or(usize::MAX, |wide| wide.start);
        offset.min(next).min(line.end)
    }
}

fn wide_characters(bytes: &[u8]) -> Vec<Wide> {
    let mut wide = Vec::new();
    let mut chunk_start = 0;
    let mut surplus = 0;
    for chunk in bytes.utf8_chunks() {
        for (at, character) in chunk.valid().char_indices().filter(|(_, c)| !c.is_ascii()) {
            surplus += character.len_utf8() - character.len_utf16();
            wide.push(Wide {
                start: chunk_start + at,
                end: chunk_start + at + character.len_utf8(),
                surplus,
            });
        }
        chunk_start += chunk.valid().len() + chunk.invalid().len();
    }
    wide
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_agree_with_counting_from_the_start() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces = ["a", "é", "語", "🚀", " \n", "\r\n", "\r"];
        for _ in 0..200 {
            let chosen: Vec<&str> = (0..30).map(|_| pieces[random.usize(..7)]).collect();
            let lines = Lines::new(chosen.concat().as_bytes(), 0, Encoding::Utf16);
            let mut offset = 0;
            let mut expected = Position::new(0, 0);
            for piece in chosen {
                assert_eq!(lines.position(offset), expected);
                assert_eq!(lines.offset(expected), offset);
                offset += piece.len();
                expected.character += piece.encode_utf16().count() as u32;
                if piece.ends_with(['\n', '\r']) {
                    expected = Position::new(expected.line + 1, 0);
                }
            }
        }
    }

    #[test]
    fn a_position_that_does_not_exist_is_the_one_before_it() {
        let lines = Lines::new("a🚀\r\nb".as_bytes(), 0, Encoding::Utf16);
        assert_eq!(lines.offset(Position::new(0, 2)), 1);
        assert_eq!(lines.offset(Position::new(0, 99)), 5);
        assert_eq!(lines.offset(Position::new(9, 0)), 8);
    }
}
