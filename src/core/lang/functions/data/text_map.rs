//! Where each byte of a text came from: a file as it stands, or a template and the values put into it.

use crate::base::source::Span;
use crate::lang::value::{Entry, Mark, Origin, Rank, Value};
use std::ops::Range;

/// A stretch of the text.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Its first byte in the text.
    pub start: usize,
    /// Where it stands in the file: the same bytes, or the interpolation that gave them.
    pub span: Span,
    /// The value that was put in, without its content.
    pub inserted: Option<(Origin, Mark)>,
}

pub struct TextMap {
    /// In order. The first starts at zero.
    pieces: Vec<Piece>,
    /// That of the file.
    rank: Rank,
}

impl TextMap {
    pub fn new(pieces: Vec<Piece>, rank: Rank) -> TextMap {
        TextMap { pieces, rank }
    }

    /// For text that has no places of its own.
    pub fn all_from(origin: Origin) -> TextMap {
        TextMap::new(
            vec![Piece {
                start: 0,
                span: origin.span,
                inserted: Some((origin, Mark::Plain)),
            }],
            origin.rank,
        )
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    fn pieces_in(&self, range: &Range<usize>) -> &[Piece] {
        let first = self
            .pieces
            .partition_point(|piece| piece.start <= range.start)
            .saturating_sub(1);
        let count = self.pieces[first..]
            .partition_point(|piece| piece.start < range.end)
            .max(1);
        &self.pieces[first..(first + count).min(self.pieces.len())]
    }

    /// The stretch of the file that some bytes of the text came from.
    fn span(&self, range: &Range<usize>) -> Span {
        let pieces = self.pieces_in(range);
        let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else {
            return Span::NONE;
        };
        let inside = |piece: &Piece, byte: usize| {
            (piece.span.start + byte.saturating_sub(piece.start) as u32).min(piece.span.end)
        };
        let start = if first.inserted.is_some() {
            first.span.start
        } else {
            inside(first, range.start)
        };
        let end = if last.inserted.is_some() {
            last.span.end
        } else {
            inside(last, range.end)
        };
        // A loop in a template goes back.
        Span {
            file: first.span.file,
            start,
            end: end.max(start),
        }
    }

    /// The origin of a collection, or of a syntax error.
    pub fn place(&self, range: Range<usize>) -> Origin {
        match self.pieces_in(&range) {
            [
                Piece {
                    inserted: Some(_), ..
                },
            ] => self.leaf(range, Value::OPAQUE).origin,
            _ => Origin::new(self.span(&range), self.rank),
        }
    }

    /// A leaf, as it is spelt at these bytes. If an input was put in there, that input is the thing to edit.
    pub fn leaf(&self, range: Range<usize>, value: Value) -> Value {
        let mut value = value.at(Origin::new(self.span(&range), self.rank));
        let mut inputs = Origin::NONE;
        for (origin, mark) in self
            .pieces_in(&range)
            .iter()
            .filter_map(|piece| piece.inserted)
        {
            inputs = inputs.or(origin);
            value.origin = value.origin.derived();
            value = value.marked(mark);
        }
        if inputs.rank >= Rank::Default {
            value.at(inputs.derived())
        } else {
            value
        }
    }
}

/// An entry whose key was read as a leaf. A key has no mark of its own, so its value takes it.
pub fn entry(key: &Value, value: Value) -> Entry {
    Entry {
        key: key.as_text().cloned().unwrap_or_default(),
        origin: key.origin,
        value: value.marked(key.mark),
    }
}
