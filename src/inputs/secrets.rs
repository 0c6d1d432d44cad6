//! Finds the secrets in a variable file, even when it does not parse.

use super::variable_file::VariableFile;
use crate::config::Tree;
use crate::source::{File, Span};
use std::ops::Range;

/// A name that is not declared may be a misspelt secret, or another module's.
pub fn may_be_secret(tree: &Tree, name: &str) -> bool {
    tree.root()
        .variables
        .position(name)
        .is_none_or(|index| tree.nodes[0].secret_variables[index])
}

fn has_secrets(tree: &Tree) -> bool {
    tree.nodes[0].secret_variables.contains(&true)
}

/// Without a module, every value may be a secret.
pub fn conceal(read: &VariableFile, tree: Option<&Tree>) {
    let (file, parsed) = (&*read.file, &read.parsed);
    let is_secret = |name: &str| tree.is_none_or(|tree| may_be_secret(tree, name));
    for assignment in parsed
        .body
        .attributes
        .iter()
        .filter(|assignment| is_secret(&assignment.name.text))
    {
        let value = file.range(assignment.value.span);
        // A comment after a secret is often its old value.
        let end = if read.is_json {
            value.end
        } else {
            file.line(file.line_of(value.end)).end.max(value.end)
        };
        file.conceal(file.span(value.start..end));
    }
    for block in &parsed.body.blocks {
        let shown = if block.kind.text == "variable" {
            block.header()
        } else {
            block.kind.span
        };
        file.conceal(Span {
            start: shown.end + 1,
            end: block.span.end,
        });
    }
    if let Some(tree) = tree.filter(|tree| has_secrets(tree)) {
        if read.is_json {
            conceal_remarks(read)
        } else {
            conceal_swallowed(file, tree)
        }
    }
    let Some(error) = &parsed.error else { return };
    let unread = file.range(parsed.unread);
    for span in [Some(error.span), error.related.map(|(span, _)| span)]
        .into_iter()
        .flatten()
    {
        let line = file.line(file.line_of(file.range(span).start));
        if line.end > unread.start
            && !tree.is_some_and(|tree| is_harmless(read, tree, unread.start..line.end))
        {
            let start = line.start.max(unread.start);
            let is_declared =
                |name: &str| tree.is_some_and(|tree| tree.root().variables.get(name).is_some());
            file.conceal(file.span(
                start + assignment_head(&file.bytes[start..line.end], is_declared)..line.end,
            ));
        }
    }
}

/// A `"//"` remark may share a line with any value, and may be about a secret.
fn conceal_remarks(read: &VariableFile) {
    let (file, assignments) = (&*read.file, &read.parsed.body.attributes);
    let starts = [0].into_iter().chain(
        assignments
            .iter()
            .map(|assignment| file.range(assignment.value.span).end),
    );
    let ends = assignments
        .iter()
        .map(|assignment| file.range(assignment.name.span).start)
        .chain([file.bytes.len()]);
    for (start, end) in starts.zip(ends).filter(|_| !assignments.is_empty()) {
        if let Some(at) = memchr::memmem::find(&file.bytes[start..end], b"\"//\"") {
            file.conceal(file.span(start + at..end));
        }
    }
}

/// A bracket or a heredoc that is closed too late makes a secret's assignment part of another value.
fn conceal_swallowed(file: &File, tree: &Tree) {
    let is_secret =
        |name: &str| tree.root().variables.position(name).is_some() && may_be_secret(tree, name);
    for start in memchr::memchr_iter(b'\n', &file.bytes).map(|at| at + 1) {
        if file.bytes.get(start).is_some_and(is_word_byte) {
            let end = file.line(file.line_of(start)).end;
            let head = assignment_head(&file.bytes[start..end], is_secret);
            if head > 0 {
                file.conceal(file.span(start + head..end));
            }
        }
    }
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

/// The length of a leading `name =` or `"name":`, if the name is declared.
fn assignment_head(line: &[u8], is_declared: impl Fn(&str) -> bool) -> usize {
    let start = line
        .iter()
        .take_while(|byte| b" \t{,\"".contains(byte))
        .count();
    let end = start
        + line[start..]
            .iter()
            .take_while(|byte| is_word_byte(byte))
            .count();
    let head = end
        + line[end..]
            .iter()
            .take_while(|byte| b" \t\"=:".contains(byte))
            .count();
    let kept = head - usize::from(head > end + 1 && line[head - 1] == b'"');
    if is_declared(&String::from_utf8_lossy(&line[start..end])) {
        kept
    } else {
        0
    }
}

/// Whether broken text can only belong to variables that are not secret. A slip can mangle a secret's name, or hide it
/// in another value, so in a module with secrets that holds only for one assignment on one line.
fn is_harmless(read: &VariableFile, tree: &Tree, text: Range<usize>) -> bool {
    let is_filler = |line: &[u8]| match line.trim_ascii() {
        [b'#', ..] | [b'/', b'/', ..] => !read.is_json,
        other => matches!(other, [] | b"{"),
    };
    let lines: Vec<&[u8]> = read.file.bytes[text]
        .split(|&byte| byte == b'\n')
        .filter(|line| !is_filler(line))
        .collect();
    let starts_plainly = |line: &[u8]| assignment_head(line, |name| !may_be_secret(tree, name)) > 0;
    let assignments = |line: &[u8]| {
        line.iter()
            .filter(|&&byte| byte == if read.is_json { b':' } else { b'=' })
            .count()
    };
    // An assignment at the margin may be to a name that is not declared, which an unclosed bracket has swallowed.
    let is_at_margin = |line: &[u8]| !line.starts_with(if read.is_json { b"     " } else { b" " });
    match lines[..] {
        [only] if has_secrets(tree) => starts_plainly(only) && assignments(only) <= 1,
        [first, ..] if !has_secrets(tree) => {
            starts_plainly(first)
                && lines.iter().all(|line| {
                    !is_at_margin(line) || assignments(line) == 0 || starts_plainly(line)
                })
        }
        _ => false,
    }
}
