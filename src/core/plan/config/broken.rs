//! What may be secret around a syntax error in a module, where no declaration can be read to tell.

use crate::base::source::{File, Span};
use crate::lang::diagnostic::Diagnostic;
use std::sync::Arc;

const MARKING_WORDS: [&str; 2] = ["sensitive", "ephemeral"];

pub fn may_hold_secrets(files: &[Arc<File>]) -> bool {
    let marks = |file: &Arc<File>| MARKING_WORDS.iter().any(|word| file.mentions(word));
    files.iter().any(marks)
}

/// The value on each line that a syntax error points at, unless it cannot be a marked one.
pub fn secrets(files: &[Arc<File>], errors: &[Diagnostic]) -> Vec<Span> {
    if errors.is_empty() || !may_hold_secrets(files) {
        return Vec::new();
    }
    let mut secrets = Vec::new();
    for label in errors.iter().flat_map(Diagnostic::labels) {
        let Some(file) = files.iter().find(|file| file.whole().contains(label.span)) else {
            continue;
        };
        let line = file.first_line_of(label.span);
        if !is_in_plain_block(file, line) {
            secrets.push(value_on(file, line));
        }
    }
    secrets
}

/// Whether the line is in a top-level block that marks nothing, and whose literals go nowhere that does.
fn is_in_plain_block(file: &File, line: usize) -> bool {
    let opens_block = |line: &usize| {
        let text = file.line_text(*line);
        text.starts_with(|c: char| c.is_ascii_lowercase())
            && text
                .split('=')
                .next()
                .is_some_and(|head| head.contains('{'))
    };
    let Some(first) = (1..=line).rev().find(opens_block) else {
        return false;
    };
    let next = (line + 1..=file.line_count())
        .find(opens_block)
        .unwrap_or(file.line_count() + 1);
    // A misspelt `sensitive` counts too.
    let marks = |line: usize| {
        ["sens", "ephem"]
            .iter()
            .any(|start| file.line_text(line).contains(start))
    };
    let kinds = ["variable", "resource", "data", "terraform"];
    kinds
        .iter()
        .any(|kind| file.line_text(first).starts_with(kind))
        && !(first..next).any(marks)
}

/// What follows `name =` on a line, or else all of it.
fn value_on(file: &File, line: usize) -> Span {
    let line = file.line(line);
    let is_in_name = |byte: &&u8| byte.is_ascii_alphabetic() || b" \t_".contains(byte);
    let name_end = line.start
        + file.bytes[line.clone()]
            .iter()
            .take_while(is_in_name)
            .count();
    let start = if file.bytes.get(name_end) == Some(&b'=') {
        name_end + 1
    } else {
        line.start
    };
    file.span(start..line.end)
}
