//! One line of source, made safe to show: secrets masked, control characters spelt out, and long lines cut to a window.

use crate::source::{File, Span};
use crate::value::print::HIDDEN;
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// How many bytes of a long line are shown before the first label, and in all.
const LEAD: usize = 40;
const WINDOW: usize = 140;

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

pub struct Snippet<'a> {
    file: &'a File,
    line: Range<usize>,
    window: Range<usize>,
    /// In order, and apart from each other.
    secrets: Vec<Range<usize>>,
}

impl<'a> Snippet<'a> {
    /// The line on which `span` starts.
    pub fn around(file: &'a File, span: Span) -> Self {
        let at = file.range(span).start;
        let line = file.line(file.line_of(at));
        let boundary = |mut at: usize| {
            while at < line.end && file.bytes[at] & 0xc0 == 0x80 {
                at += 1;
            }
            at
        };
        let start = if line.len() <= WINDOW {
            line.start
        } else {
            boundary(at.saturating_sub(LEAD).clamp(line.start, line.end))
        };
        let window = start..boundary((start + WINDOW).min(line.end));

        let indent = file.bytes[window.clone()]
            .iter()
            .take_while(|byte| byte.is_ascii_whitespace())
            .count();
        let clipped = |secret: Range<usize>| {
            secret.start.max(window.start + indent)..secret.end.min(window.end)
        };
        let secrets = file
            .secrets_within(file.span(window.clone()))
            .into_iter()
            .map(|span| clipped(file.range(span)));
        let secrets = secrets.filter(|secret| !secret.is_empty()).collect();
        Snippet {
            file,
            line,
            window,
            secrets,
        }
    }

    pub fn shows(&self, span: Span) -> bool {
        self.file.whole().contains(span)
            && (self.window.start..=self.window.end).contains(&self.file.range(span).start)
    }

    pub fn text(&self) -> String {
        self.up_to(self.window.end, true)
            + if self.window.end < self.line.end {
                "…"
            } else {
                ""
            }
    }

    /// The columns that a span takes on the screen. Any part of a secret takes those of its whole mask.
    pub fn columns(&self, span: Span) -> Range<usize> {
        let range = self.file.range(span);
        let start = self.up_to(range.start, false).width();
        start..self.up_to(range.end, true).width().max(start + 1)
    }

    fn up_to(&self, end: usize, covers_secret: bool) -> String {
        let end = end.clamp(self.window.start, self.window.end);
        let plain =
            |range: Range<usize>| printable(&String::from_utf8_lossy(&self.file.bytes[range]));
        let (mut out, mut at) = (
            String::from(if self.window.start > self.line.start {
                "…"
            } else {
                ""
            }),
            self.window.start,
        );
        for secret in self.secrets.iter().take_while(|secret| secret.start < end) {
            out += &plain(at..secret.start);
            out += if secret.end <= end || covers_secret {
                HIDDEN
            } else {
                ""
            };
            at = secret.end;
        }
        out + &plain(at.min(end)..end)
    }
}
