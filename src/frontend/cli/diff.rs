//! Unified diffs, in colour. Tabs and line endings stay, so that a diff applies.

use crate::analysis::redact::printable;
use crate::commands::edit::{Diff, Hunk};
use owo_colors::OwoColorize;
use std::ops::Range;

pub fn render(diff: &Diff<'_>) -> String {
    let name = printable(&diff.file.before.name);
    let mut text = format!("--- a/{name}\n+++ b/{name}\n");
    for Hunk { old, new, lines } in diff.hunks() {
        text += &format!("@@ -{} +{} @@\n", extent(old), extent(new));
        text.extend(lines.iter().map(|(sign, text)| line(*sign, text)));
    }
    text
}

/// An empty range is known by the line before it.
fn extent(lines: Range<usize>) -> String {
    format!(
        "{},{}",
        lines.start + usize::from(!lines.is_empty()),
        lines.len()
    )
}

fn line(sign: char, text: &str) -> String {
    let content = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    let ending = content.map_or("\n\\ No newline at end of file\n", |content| {
        &text[content.len()..]
    });
    let pieces: Vec<String> = content.unwrap_or(text).split('\t').map(printable).collect();
    let line = format!("{sign}{}", pieces.join("\t"));
    match sign {
        '-' => format!("{}{ending}", line.red()),
        '+' => format!("{}{ending}", line.green()),
        _ => line + ending,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_ending() {
        assert_eq!(line(' ', "one\r\n"), " one\r\n");
        assert_eq!(line(' ', "two"), " two\n\\ No newline at end of file\n");
    }
}
