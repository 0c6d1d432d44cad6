//! A piece of a file, made safe to show: secrets masked, unrelated values left out, control characters
//! spelt out, and a long line cut to a window.

use super::Secrets;
use super::outline::Leaf;
use super::text::{View, is_structured};
use crate::base::source::{File, FileKind, Span};
use crate::lang::value::print::HIDDEN;
use crate::plan::inputs::encrypted_by;
use std::ops::Range;

/// How many bytes of a long line are shown before the label, and in all.
const LEAD: usize = 40;
const WINDOW: usize = 140;

/// Stands for text that is no secret, and that finding the mistake does not need.
const LEFT_OUT: &str = "…";

/// Control characters, and those that reorder or break a line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Users' text, as one line that a terminal only displays.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => out.push_str("    "),
            _ if is_unprintable(c) => out.extend(c.escape_default()),
            _ => out.push(c),
        }
    }
    out
}

struct Mask {
    bytes: Range<usize>,
    text: &'static str,
}

pub struct Excerpt<'f> {
    file: &'f File,
    start: usize,
    /// Sorted, and none touches another.
    masks: Vec<Mask>,
    /// With the masks in place, and nothing else changed.
    pub text: String,
}

impl<'f> Excerpt<'f> {
    fn new(file: &'f File, range: Range<usize>, mut masks: Vec<Mask>) -> Self {
        for mask in &mut masks {
            mask.bytes = mask.bytes.start.max(range.start)..mask.bytes.end.min(range.end);
        }
        masks.retain(|mask| !mask.bytes.is_empty());
        masks.sort_by_key(|mask| (mask.bytes.start, mask.text != HIDDEN));
        masks.dedup_by(|next, kept| {
            let touches = next.bytes.start <= kept.bytes.end;
            if touches {
                kept.bytes.end = kept.bytes.end.max(next.bytes.end);
            }
            touches
        });
        let mut excerpt = Excerpt {
            file,
            start: range.start,
            masks,
            text: String::new(),
        };
        excerpt.text = excerpt.up_to(range.end, true);
        excerpt
    }

    /// The text before a byte. A mask that the byte lies in is included only with `covers_mask`.
    fn up_to(&self, end: usize, covers_mask: bool) -> String {
        let plain = |range: Range<usize>| String::from_utf8_lossy(&self.file.bytes[range]);
        let mut text = String::new();
        let mut at = self.start;
        for mask in self.masks.iter().take_while(|mask| mask.bytes.start < end) {
            text += &plain(at..mask.bytes.start);
            if mask.bytes.end <= end || covers_mask {
                text += mask.text;
            }
            at = mask.bytes.end;
        }
        text + &plain(at.min(end)..end)
    }
}

impl Secrets<'_> {
    /// Some of a file with its secrets masked, line by line, for a diff.
    pub fn masked(&self, file: &File, range: Range<usize>) -> String {
        let mut masks = Vec::new();
        for secret in self.within(file, file.span(range.clone())) {
            let mut at = file.range(secret).start;
            for line in file.bytes[file.range(secret)].split(|&byte| byte == b'\n') {
                masks.push(Mask {
                    bytes: at..at + line.trim_ascii_end().len(),
                    text: HIDDEN,
                });
                at += line.len() + 1;
            }
        }
        Excerpt::new(file, range, masks).text
    }
}

impl View<'_> {
    pub(super) fn excerpt<'f>(self, file: &'f File, range: Range<usize>) -> Excerpt<'f> {
        let span = file.span(range.clone());
        let indent = file.bytes[range.clone()]
            .iter()
            .take_while(|byte| byte.is_ascii_whitespace())
            .count();
        let mask = |span: Span, text| {
            let bytes = file.range(span);
            Mask {
                bytes: bytes.start.max(range.start + indent)..bytes.end,
                text,
            }
        };
        self.secrets.shown.borrow_mut().push(span);
        let secrets = self.secrets.within(file, span);
        let mut masks: Vec<Mask> = secrets.iter().map(|secret| mask(*secret, HIDDEN)).collect();
        if file.kind == FileKind::Data {
            let decodings = self
                .secrets
                .decodings
                .get(&file.whole())
                .map_or(&[][..], Vec::as_slice);
            let unneeded = super::data::unneeded(file, decodings, span, self.at_fault);
            masks.extend(unneeded.into_iter().map(|span| mask(span, LEFT_OUT)));
            return Excerpt::new(file, range, masks);
        }
        let is_needed = self.needed_leaves(file);
        self.secrets.with_leaves(file, span, |leaves| {
            let is_beside_secret = |leaf: &Leaf| leaf.is_comment && !secrets.is_empty();
            let unneeded = leaves
                .iter()
                .filter(|leaf| !is_needed(leaf) || is_beside_secret(leaf));
            masks.extend(unneeded.map(|leaf| mask(leaf.span, LEFT_OUT)));
        });
        Excerpt::new(file, range, masks)
    }

    /// Tells which leaves of a file the diagnostic is about.
    fn needed_leaves(self, file: &File) -> impl Fn(&Leaf) -> bool {
        let places: Vec<Span> = self
            .at_fault
            .iter()
            .copied()
            .filter(|at| file.whole().contains(*at))
            .collect();
        // The text of a flag is one leaf, unless it has the brackets of a collection.
        let is_one_leaf = !is_structured(&file.text(file.span(0..file.bytes.len().min(WINDOW))));
        let statements: Vec<u32> = places
            .iter()
            .filter(|_| file.kind == FileKind::Values)
            .filter_map(|place| self.statement_at(file, *place))
            .collect();
        let (kind, may_be_secret) = (file.kind, self.secrets.is_untraced(file));
        move |leaf| match kind {
            _ if may_be_secret => places.iter().any(|place| leaf.span.contains(*place)),
            FileKind::Argument if is_one_leaf => !places.is_empty(),
            FileKind::Argument => places.iter().any(|place| leaf.span.contains(*place)),
            // A generated file has all its variables on one line.
            FileKind::Values => statements.contains(&leaf.statement),
            _ => true,
        }
    }

    /// The top-level assignment in which a place starts, if that has any leaf.
    fn statement_at(self, file: &File, place: Span) -> Option<u32> {
        if place.file != file.id {
            return None;
        }
        self.secrets
            .outline(file, file.whole())
            .statement_at(file, place.start)
    }

    /// Whether a line of the file can be shown at all: not if it is encrypted, or is data that was not decoded.
    pub(super) fn can_quote(self, file: &File, span: Span) -> bool {
        match file.kind {
            FileKind::Data => {
                self.secrets.decodings.contains_key(&file.whole()) && !span.is_empty()
            }
            FileKind::Values => span.start != file.whole().start || encrypted_by(file).is_none(),
            _ => true,
        }
    }

    /// The line on which a span starts, ready for a terminal, and the bytes of that text which the span takes.
    /// Any part of a mask takes all of it.
    pub(super) fn line(self, file: &File, span: Span) -> (String, Range<usize>) {
        let bytes = file.range(span);
        let line = file.line(file.line_of(bytes.start));
        let window = self.window(file, &line);
        let window = if (window.start..=window.end).contains(&bytes.start) {
            window
        } else {
            window_at(file, &line, bytes.start)
        };
        let excerpt = self.excerpt(file, window.clone());

        let lead = if window.start > line.start {
            LEFT_OUT
        } else {
            ""
        };
        let tail = if window.end < line.end { LEFT_OUT } else { "" };
        let length_before = |byte: usize, covers_mask| {
            lead.len()
                + printable(&excerpt.up_to(byte.clamp(window.start, window.end), covers_mask)).len()
        };
        let start = length_before(bytes.start, false);
        let end = length_before(bytes.end, true).max(start);
        (
            format!("{lead}{}{tail}", printable(&excerpt.text)),
            start..end,
        )
    }

    /// The labels on one line use the window of the first, where they fit in it.
    fn window(self, file: &File, line: &Range<usize>) -> Range<usize> {
        let whole_line = file.span(line.clone());
        let first = self
            .at_fault
            .iter()
            .find(|at| whole_line.contains(at.before()));
        window_at(
            file,
            line,
            first.map_or(line.start, |at| file.range(*at).start),
        )
    }
}

fn window_at(file: &File, line: &Range<usize>, at: usize) -> Range<usize> {
    let whole_character = |mut at: usize| {
        while at < line.end && file.bytes[at] & 0xc0 == 0x80 {
            at += 1;
        }
        at
    };
    if line.len() <= WINDOW {
        return line.clone();
    }
    let start = whole_character(at.saturating_sub(LEAD).clamp(line.start, line.end));
    start..whole_character((start + WINDOW).min(line.end))
}
