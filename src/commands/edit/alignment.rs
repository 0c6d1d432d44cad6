//! Keeps `=` signs and trailing comments in the columns where `fmt` puts them.
//!
//! ```hcl
//! zone   = "a" # one          zone_names = ["a"] # one
//! region = "b" # two    ->    region     = "b"   # two
//! ```
//!
//! `fmt` lines up each group of neighbouring lines that have one, so an edit to one line can move its neighbours. Nothing
//! else that `fmt` does can be disturbed by a fix or by a new type.

use super::{Edit, EditedText};
use crate::lang::syntax::scanner::Token;
use crate::lang::syntax::tokens::{Strings, Tokens};
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy)]
enum Column {
    Equals,
    Comment,
}

/// A line as `fmt` sees it: a heredoc or a block comment is within one.
#[derive(Default)]
struct Line {
    start: usize,
    /// The spaces before its first `=`.
    equals: Option<Range<usize>>,
    /// The value goes on in further lines, so its `=` is lined up with no other.
    stays_open: bool,
    /// The spaces before a comment that ends it, and does not start it.
    comment: Option<Range<usize>>,
}

/// Spaces, and how many there should be.
struct Gap {
    bytes: Range<usize>,
    wanted: usize,
}

impl Gap {
    fn is_right(&self) -> bool {
        self.bytes.len() == self.wanted
    }
}

pub fn is_formatted_by_fmt(name: &str) -> bool {
    [".tf", ".tofu", ".tfvars", ".hcl"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// Lines up each group of lines that was lined up `before` it was edited. Any other is the user's own layout.
pub fn restore(before: &str, edited: &mut EditedText) {
    for column in [Column::Equals, Column::Comment] {
        let untidy_groups = groups(before, column)
            .into_iter()
            .filter(|group| !group.iter().all(Gap::is_right));
        let untidy: foldhash::HashSet<usize> =
            untidy_groups.flatten().map(|gap| gap.bytes.end).collect();
        let mut groups = groups(&edited.text, column);
        groups.retain(|group| {
            !group
                .iter()
                .any(|gap| untidy.contains(&edited.original(gap.bytes.end)))
        });
        let wrong = groups.into_iter().flatten().filter(|gap| !gap.is_right());
        let edits = wrong.map(|gap| Edit {
            text: " ".repeat(gap.wanted),
            bytes: gap.bytes,
        });
        edited.apply(edits.collect());
    }
}

/// The gaps of each group of lines that `fmt` lines up in a column.
fn groups(text: &str, column: Column) -> Vec<Vec<Gap>> {
    let gap_of = |line: &Line| match column {
        Column::Equals => line.equals.clone(),
        Column::Comment => line.comment.clone(),
    };
    let has_neighbours = |line: &Line| match column {
        Column::Equals => line.equals.is_some() && !line.stays_open,
        Column::Comment => line.comment.is_some(),
    };
    let group = |lines: &[Line]| {
        let cell = |line: &Line| {
            let gap = gap_of(line)?;
            let width = text[line.start..gap.start].graphemes(true).count();
            Some((gap, width))
        };
        let cells: Vec<(Range<usize>, usize)> = lines.iter().filter_map(cell).collect();
        let widest = cells.iter().map(|(_, width)| *width).max().unwrap_or(0);
        let gap = |(bytes, width)| Gap {
            bytes,
            wanted: widest - width + 1,
        };
        cells.into_iter().map(gap).collect()
    };
    let lines = lines(text);
    let groups = lines.chunk_by(|above, below| has_neighbours(above) && has_neighbours(below));
    groups.map(group).collect()
}

fn lines(text: &str) -> Vec<Line> {
    let spaces_before = |at: usize| text[..at].trim_end_matches([' ', '\t']).len()..at;
    let mut tokens = Tokens::new(text.as_bytes(), Strings::Templates).with_comments();
    let mut lines = Vec::new();
    let mut line = Line {
        start: tokens.offset(),
        ..Line::default()
    };
    let mut open_since_equals = 0;
    loop {
        let lexeme = tokens.take();
        match lexeme.token {
            Token::Equals if line.equals.is_none() => {
                line.equals = Some(spaces_before(lexeme.start));
                open_since_equals = 0;
            }
            Token::Open(_) => open_since_equals += 1,
            Token::Close(_) => open_since_equals -= 1,
            Token::Comment if !text[lexeme.start..].starts_with("/*") => {
                line.comment =
                    Some(spaces_before(lexeme.start)).filter(|gap| gap.start > line.start);
            }
            Token::Newline | Token::End => {
                line.equals
                    .take_if(|gap| open_since_equals < 0 || gap.start <= line.start);
                line.stays_open = open_since_equals > 0;
                let next = Line {
                    start: lexeme.end,
                    ..Line::default()
                };
                lines.push(std::mem::replace(&mut line, next));
                if lexeme.token == Token::End {
                    return lines;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(before: &str, old: &str, new: &str) -> String {
        let start = before.find(old).unwrap();
        let mut edited = EditedText::new(before.to_owned());
        edited.apply(vec![Edit {
            bytes: start..start + old.len(),
            text: new.to_owned(),
        }]);
        restore(before, &mut edited);
        edited.text
    }

    #[test]
    fn a_group_goes_past_a_heredoc_and_ends_at_a_value_of_several_lines() {
        let before = "a    = <<E\nx = 1\nE\nzone = \"${f(\"=#\")}\" # z\nb = {\n  c = 1\n}\n";
        let after = "a     = <<E\nx = 1\nE\nzones = \"${f(\"=#\")}\" # z\nb = {\n  c = 1\n}\n";
        assert_eq!(renamed(before, "zone", "zones"), after);
    }

    #[test]
    fn comments_follow_and_an_untidy_group_is_left_alone() {
        let before = "é    = 1  # a\r\nsize = 22 # b\r\n\r\nx = 1\r\nlong = 2\r\n";
        let after = "é     = 1  # a\r\nsizes = 22 # b\r\n\r\nx = 1\r\nlong = 2\r\n";
        assert_eq!(renamed(before, "size", "sizes"), after);
        assert_eq!(
            renamed(before, "22", "[22]"),
            before.replace("1  #", "1    #").replace("22", "[22]")
        );
        assert_eq!(
            renamed(before, "long", "longer"),
            before.replace("long", "longer")
        );
    }
}
