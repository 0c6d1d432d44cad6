//! The secrets in a variable file that is broken, so that its assignments cannot all be told apart.
//!
//! ```hcl
//! zones = ["a", "b"
//! pin   = "1234"      # the error is here, and the parser takes this line for a part of `zones`
//! ```
//!
//! A typo can mangle a secret's name, or make it part of another value. So broken text is shown only if it can
//! belong to just one variable, and that one has no secret.

use super::marked::with_comment;
use crate::base::source::Span;
use crate::base::words;
use crate::lang::syntax::Assignment;
use crate::lang::value::likely::is_secret_name;
use crate::plan::config::{SecretFlows, Tree};
use crate::plan::inputs::VariableFile;
use std::ops::Range;

/// The names of a root module's variables.
#[derive(Default)]
pub struct VariableNames<'a> {
    /// The variables with a part that is marked, or with a secret's name.
    pub secret: Vec<&'a str>,
    pub plain: Vec<&'a str>,
}

impl<'a> VariableNames<'a> {
    pub fn of(tree: &'a Tree, flows: &SecretFlows) -> Self {
        let mut names = VariableNames::default();
        for (id, variable) in tree.root().variables.with_ids() {
            if flows.touches(id) || is_secret_name(&variable.name) {
                names.secret.push(&variable.name);
            } else {
                names.plain.push(&variable.name);
            }
        }
        names
    }

    fn is_declared(&self, name: &str) -> bool {
        self.secret.contains(&name) || self.plain.contains(&name)
    }
}

/// The value of an assignment, with any comment after it.
pub fn value_of(assignment: &Assignment, read: &VariableFile) -> Span {
    if read.is_json {
        assignment.value.span
    } else {
        with_comment(&read.file, assignment.value.span)
    }
}

pub fn add_secrets(read: &VariableFile, names: &VariableNames<'_>, spans: &mut Vec<Span>) {
    let file = &*read.file;
    for block in &read.parsed.body.blocks {
        let shown = if block.kind.text == "variable" {
            block.header()
        } else {
            block.kind.span
        };
        spans.push(Span {
            start: shown.end + 1,
            ..block.span
        });
    }
    if !names.secret.is_empty() && !read.is_json {
        swallowed_assignments(read, names, spans);
    }
    let Some(error) = &read.parsed.error else {
        return;
    };
    // A file with a syntax error sets no variable, so nothing else covers the assignments above the error.
    let assignments = read.parsed.body.attributes.iter();
    let not_plain = assignments.filter(|set| !names.plain.contains(&set.name.text.as_str()));
    spans.extend(not_plain.map(|set| value_of(set, read)));

    let unread = file.range(read.parsed.unread).start;
    for span in [Some(error.span), error.related.map(|(span, _)| span)]
        .into_iter()
        .flatten()
    {
        let line = file.line(file.first_line_of(span));
        if line.end > unread && !is_harmless(read, names, unread..line.end) {
            let start = line.start.max(unread);
            let head = assignment_head(&file.bytes[start..line.end])
                .filter(|head| names.is_declared(&head.name));
            spans.push(file.span(start + head.map_or(0, |head| head.length)..line.end));
        }
    }
}

/// A bracket or a heredoc that is closed too late makes a secret's assignment part of another value.
fn swallowed_assignments(read: &VariableFile, names: &VariableNames<'_>, spans: &mut Vec<Span>) {
    let file = &*read.file;
    let assignments = read.parsed.body.attributes.iter();
    let starts: foldhash::HashSet<usize> =
        assignments.map(|it| it.name.span.start as usize).collect();
    for line in (2..=file.line_count()).map(|line| file.line(line)) {
        let text = &file.bytes[line.clone()];
        let is_own_assignment = read.parsed.error.is_none() && starts.contains(&line.start);
        if text.first().is_some_and(is_word_byte)
            && !is_own_assignment
            && let Some(head) =
                assignment_head(text).filter(|head| names.secret.contains(&head.name.as_str()))
        {
            spans.push(file.span(line.start + head.length..line.end));
        }
    }
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

/// A leading `name =` or `"name":`.
struct Head {
    name: String,
    length: usize,
}

fn assignment_head(line: &[u8]) -> Option<Head> {
    let start = line
        .iter()
        .take_while(|byte| b" \t{,\"".contains(byte))
        .count();
    let end = start
        + line[start..]
            .iter()
            .take_while(|byte| is_word_byte(byte))
            .count();
    let after_sign = end
        + line[end..]
            .iter()
            .take_while(|byte| b" \t\"=:".contains(byte))
            .count();
    // The quote that opens the value belongs to the value.
    let length = after_sign - usize::from(after_sign > end + 1 && line[after_sign - 1] == b'"');
    let name = String::from_utf8_lossy(&line[start..end]).into_owned();
    (start < end).then_some(Head { name, length })
}

fn indent_of(line: &[u8]) -> usize {
    line.iter()
        .take_while(|byte| byte.is_ascii_whitespace())
        .count()
}

/// Whether broken text can only belong to one plain variable.
/// `text` runs from the last statement that was read whole to the end of the broken line.
fn is_harmless(read: &VariableFile, names: &VariableNames<'_>, text: Range<usize>) -> bool {
    let is_filler = |line: &[u8]| match line.trim_ascii() {
        [b'#', ..] | [b'/', b'/', ..] => !read.is_json,
        other => matches!(other, [] | b"{"),
    };
    let lines = read.file.bytes[text].split(|&byte| byte == b'\n');
    let lines: Vec<&[u8]> = lines.filter(|line| !is_filler(line)).collect();
    let sign = if read.is_json { b':' } else { b'=' };

    // An assignment at the margin starts a variable of its own, even if an unclosed bracket has swallowed it.
    let margin = lines.first().map_or(0, |line| indent_of(line));
    let starts_statement = |line: &&[u8]| indent_of(line) <= margin && line.contains(&sign);
    let starts_plainly = |line: &[u8]| {
        assignment_head(line).is_some_and(|head| names.plain.contains(&head.name.as_str()))
    };
    let statement = &lines[lines.iter().rposition(starts_statement).unwrap_or(0)..];
    let Some((first, rest)) = statement.split_first() else {
        return false;
    };
    if names.secret.is_empty() {
        return starts_plainly(first);
    }
    // Inside a secret's heredoc or object, a line may only look like an assignment of its own.
    let is_really_at_top = lines[..lines.len() - statement.len()]
        .iter()
        .all(|line| read.is_json && is_closed(line))
        || (read.is_json && margin > 0);
    let holds_one_variable = match rest {
        [] => {
            first.iter().filter(|&&byte| byte == sign).count() <= 1
                || opens_before_second(first, sign)
        }
        _ => rest
            .iter()
            .all(|line| indent_of(line) > margin || !line.iter().any(is_word_byte)),
    };
    is_really_at_top
        && starts_plainly(first)
        && holds_one_variable
        && !statement.iter().any(|line| mentions_a_secret(line, names))
}

fn is_closed(line: &[u8]) -> bool {
    let count = |brackets: &[u8]| line.iter().filter(|byte| brackets.contains(byte)).count();
    count(b"{[") == count(b"}]")
}

/// Whether the further assignments on a line of native syntax lie inside the first one's value.
fn opens_before_second(line: &[u8], sign: u8) -> bool {
    let value = line.split(|&byte| byte == sign).nth(1).unwrap_or_default();
    sign == b'=' && value.trim_ascii_start().starts_with(b"{")
}

fn mentions_a_secret(line: &[u8], names: &VariableNames<'_>) -> bool {
    let text = String::from_utf8_lossy(line);
    let mut line_words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    names.secret.iter().any(|name| text.contains(name))
        || line_words.any(|word| words::nearest(word, names.secret.iter().copied()).is_some())
}
