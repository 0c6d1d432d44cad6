//! Edits to one text, and the way back from a place in the new text to the old.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
}

/// A text, after any number of passes of edits.
pub struct Edited {
    pub text: String,
    /// For each pass, the bytes that each of its edits took up before and after it, in order.
    passes: Vec<Vec<(Range<usize>, Range<usize>)>>,
}

impl Edited {
    pub fn new(text: String) -> Edited {
        Edited {
            text,
            passes: Vec::new(),
        }
    }

    /// The edits lie between characters, and do not overlap.
    pub fn apply(&mut self, mut edits: Vec<Edit>) {
        edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
        let mut text = String::with_capacity(self.text.len());
        let mut pass = Vec::new();
        let mut copied = 0;
        for edit in edits {
            text += &self.text[copied..edit.bytes.start];
            copied = edit.bytes.end;
            pass.push((edit.bytes, text.len()..text.len() + edit.text.len()));
            text += &edit.text;
        }
        self.text = text + &self.text[copied..];
        self.passes.push(pass);
    }

    /// Where a byte was before all edits. What an edit wrote was at that edit's start.
    pub fn original(&self, byte: usize) -> usize {
        self.passes.iter().rev().fold(byte, |byte, pass| {
            let started = pass.partition_point(|(_, new)| new.start <= byte);
            match pass[..started].last() {
                None => byte,
                Some((old, new)) if byte < new.end => old.start,
                Some((old, new)) => old.end + (byte - new.end),
            }
        })
    }
}
