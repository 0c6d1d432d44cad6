//! Keeps `=` signs and trailing comments in the columns where `fmt` puts them.
//!
//! `fmt` lines up each run of neighbouring lines that have one. So a longer or a shorter name moves its
//! neighbours. Nothing else that `fmt` does can be disturbed by a fix.

use super::edits::{Edit, Edited};
use crate::lang::syntax::scanner::{Token, scan};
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
    /// The spaces before its first `=`, unless the value goes on in further lines.
    equals: Option<Range<usize>>,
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

/// Lines up again each run that was lined up `before` it was edited. Any other is the user's own layout.
pub fn restore(before: &str, edited: &mut Edited) {
    for column in [Column::Equals, Column::Comment] {
        let untidy_runs = runs(before, column)
            .into_iter()
            .filter(|run| !run.iter().all(Gap::is_right));
        let untidy: foldhash::HashSet<usize> =
            untidy_runs.flatten().map(|gap| gap.bytes.end).collect();
        let mut runs = runs(&edited.text, column);
        runs.retain(|run| {
            !run.iter()
                .any(|gap| untidy.contains(&edited.original(gap.bytes.end)))
        });
        let wrong = runs.into_iter().flatten().filter(|gap| !gap.is_right());
        let edits = wrong.map(|gap| Edit {
            text: " ".repeat(gap.wanted),
            bytes: gap.bytes,
        });
        edited.apply(edits.collect());
    }
}

fn runs(text: &str, column: Column) -> Vec<Vec<Gap>> {
    let cell = |line: Line| {
        let gap = match column {
            Column::Equals => line.equals?,
            Column::Comment => line.comment?,
        };
        let width = text[line.start..gap.start].graphemes(true).count();
        Some((gap, width))
    };
    let cells: Vec<Option<(Range<usize>, usize)>> = lines(text).into_iter().map(cell).collect();
    let run = |cells: &[Option<(Range<usize>, usize)>]| {
        let widest = cells.iter().flatten().map(|(_, width)| *width).max();
        let gap = |(bytes, width): &(Range<usize>, usize)| Gap {
            bytes: bytes.clone(),
            wanted: widest.unwrap_or(0) - width + 1,
        };
        cells.iter().flatten().map(gap).collect()
    };
    cells.split(Option::is_none).map(run).collect()
}

fn lines(text: &str) -> Vec<Line> {
    let bytes = text.as_bytes();
    let spaces_before = |at: usize| text[..at].trim_end_matches([' ', '\t']).len()..at;
    let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut lines = Vec::new();
    let mut line = Line {
        start: at,
        ..Line::default()
    };
    let mut open_since_equals = 0;
    loop {
        let lexeme = scan(bytes, at);
        match lexeme.token {
            Token::Equals if line.equals.is_none() => {
                line.equals = Some(spaces_before(lexeme.start));
                open_since_equals = 0;
            }
            Token::Open(_) => open_since_equals += 1,
            Token::Close(_) => open_since_equals -= 1,
            Token::Newline | Token::End => {
                let comment =
                    line_comment(&text[at..lexeme.start]).map(|offset| spaces_before(at + offset));
                line.comment = comment.filter(|gap| gap.start > line.start);
                line.equals
                    .take_if(|gap| open_since_equals != 0 || gap.start <= line.start);
                let next = Line {
                    start: lexeme.end,
                    ..Line::default()
                };
                lines.push(std::mem::replace(&mut line, next));
            }
            _ => {}
        }
        at = match lexeme.token {
            Token::End => return lines,
            Token::Quote => end_of_string(bytes, lexeme.end),
            Token::Heredoc => end_of_heredoc(text, lexeme.start..lexeme.end),
            _ => lexeme.end,
        };
    }
}

/// Where a `#` or a `//` starts, in text that has only spaces and comments.
fn line_comment(between: &str) -> Option<usize> {
    let mut rest = between.trim_start();
    while let Some(inside) = rest.strip_prefix("/*") {
        rest = inside.split_once("*/")?.1.trim_start();
    }
    (!rest.is_empty()).then(|| between.len() - rest.len())
}

/// After the quote that closes a string, whose interpolations may hold further strings.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    // A quote for each string that is open, and a brace for each interpolation or object.
    let mut open = vec![b'"'];
    while let Some(&innermost) = open.last().filter(|_| at < bytes.len()) {
        if innermost == b'{' {
            let lexeme = scan(bytes, at);
            match lexeme.token {
                Token::Quote => open.push(b'"'),
                Token::Open(b'{') => open.push(b'{'),
                Token::Close(b'}') | Token::StripClose => drop(open.pop()),
                _ => {}
            }
            at = lexeme.end;
            continue;
        }
        at += match bytes[at..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'\\', b'"' | b'\\', ..] => 2,
            [b'$' | b'%', b'{', ..] => {
                open.push(b'{');
                2
            }
            [b'"', ..] => {
                open.pop();
                1
            }
            _ => 1,
        };
    }
    at
}

/// After the word that closes a heredoc.
fn end_of_heredoc(text: &str, opening: Range<usize>) -> usize {
    let word = text[opening.clone()]
        .trim_start_matches(['<', '-'])
        .trim_end();
    let mut at = opening.end;
    for line in text[at..].split_inclusive('\n') {
        if line.trim() == word {
            return at + line.trim_end().len();
        }
        at += line.len();
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(before: &str, old: &str, new: &str) -> String {
        let start = before.find(old).unwrap();
        let mut edited = Edited::new(before.to_owned());
        edited.apply(vec![Edit {
            bytes: start..start + old.len(),
            text: new.to_owned(),
        }]);
        restore(before, &mut edited);
        edited.text
    }

    #[test]
    fn a_run_goes_past_a_heredoc_and_ends_at_a_value_of_several_lines() {
        let before = "a    = <<E\nx = 1\nE\nzone = \"${f(\"=#\")}\" # z\nb = {\n  c = 1\n}\n";
        let after = "a     = <<E\nx = 1\nE\nzones = \"${f(\"=#\")}\" # z\nb = {\n  c = 1\n}\n";
        assert_eq!(renamed(before, "zone", "zones"), after);
    }

    #[test]
    fn comments_follow_and_an_untidy_run_is_left_alone() {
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
