//! Unified diffs, in colour. Tabs and the lines' endings stay, so that a diff applies.

use crate::analysis::redact::printable;
use crate::commands::fix::{Hunk, Mended};
use owo_colors::OwoColorize;
use similar::TextDiff;

/// With three lines of context, so both texts must be fit to show whole.
pub fn of_texts(name: &str, before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let diff = TextDiff::from_slices(&before, &after);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        let changes = hunk.iter_changes();
        text.extend(changes.map(|change| line(&change.tag().to_string(), change.value())));
    }
    if text.is_empty() {
        text
    } else {
        header(name) + &text
    }
}

/// With no context.
pub fn of_fixes(mended: &Mended) -> String {
    let mut text = String::new();
    for (change, hunks) in mended.changes.iter().zip(mended.hunks()) {
        text += &header(&change.name);
        for Hunk { old, new } in &hunks {
            text += &format!("@@ -{} +{} @@\n", extent(old), extent(new));
            text.extend(old.1.iter().map(|own| line("-", own)));
            text.extend(new.1.iter().map(|own| line("+", own)));
        }
    }
    text
}

fn header(name: &str) -> String {
    let name = printable(name);
    format!("--- a/{name}\n+++ b/{name}\n")
}

/// An empty range is known by the line before it.
fn extent((start, lines): &(usize, Vec<String>)) -> String {
    format!("{},{}", start + usize::from(!lines.is_empty()), lines.len())
}

fn line(sign: &str, text: &str) -> String {
    let content = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    let ending = content.map_or("\n\\ No newline at end of file\n", |content| {
        &text[content.len()..]
    });
    let pieces: Vec<String> = content.unwrap_or(text).split('\t').map(printable).collect();
    let line = format!("{sign}{}", pieces.join("\t"));
    match sign {
        "-" => format!("{}{ending}", line.red()),
        "+" => format!("{}{ending}", line.green()),
        _ => line + ending,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_keeps_the_endings_of_lines() {
        let diff = of_texts("a.tf", "one\r\ntwo", "one\r\nthree\r\n");
        assert_eq!(
            anstream::adapter::strip_str(&diff).to_string(),
            "--- a/a.tf\n+++ b/a.tf\n@@ -1,2 +1,2 @@\n one\r\n-two\n\\ No newline at end of file\n+three\r\n"
        );
    }
}
