//! Edits to one text, and the way back from a place in the new text to the old.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(bytes: Range<usize>, text: impl Into<String>) -> Edit {
        let text = text.into();
        Edit { bytes, text }
    }
}

/// A text, after any number of passes of edits.
pub struct EditedText {
    pub text: String,
    /// For each pass, the bytes that each of its edits took up before and after it, in order.
    passes: Vec<Vec<(Range<usize>, Range<usize>)>>,
}

impl EditedText {
    pub fn new(text: String) -> EditedText {
        EditedText {
            text,
            passes: Vec::new(),
        }
    }

    /// The edits must not overlap. Insertions at one place keep their order, and come before a replacement there.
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
