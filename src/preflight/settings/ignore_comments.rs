//! `# tfguard:ignore CODE`, on a line or in the comments just above it.

use crate::analysis::lints;
use crate::base::source::{File, Sources};
use crate::lang::diagnostic::{Code, Diagnostic, Topic, quote, say};

const MARKER: &str = "tfguard:ignore";

/// The codes that a line's comment names, separated by commas. What follows the last one is a free remark.
fn named_codes(line: &str) -> Vec<&str> {
    let comment = line.split_once(MARKER).filter(|(before, _)| {
        ["#", "//", "/*"]
            .iter()
            .any(|start| before.trim_end().ends_with(start))
    });
    let mut names = Vec::new();
    for part in comment.into_iter().flat_map(|(_, after)| after.split(',')) {
        let mut words = part.split_whitespace();
        names.extend(words.next());
        if words.next().is_some() {
            break;
        }
    }
    names
}

/// Any of a warning's places will do, since a flag or a JSON file can hold no comment.
pub fn is_silenced(diagnostic: &Diagnostic, sources: &Sources) -> bool {
    diagnostic.labels().any(|label| {
        let Some(file) = sources.file(label.span).filter(|file| file.is_on_disk()) else {
            return false;
        };
        let own = file.first_line_of(label.span);
        let above = (1..own).rev().map(|line| file.line_text(line));
        let comments_above = above.take_while(|text| text.trim_start().starts_with(['#', '/']));
        let mut lines = std::iter::once(file.line_text(own)).chain(comments_above);
        lines.any(|text| named_codes(&text).contains(&diagnostic.code.name()))
    })
}

/// A warning for each comment in a file that names a code which does not exist.
pub fn unknown_codes(file: &File) -> Vec<Diagnostic> {
    const MAX_COMMENTS: usize = 1000;
    let mut found = Vec::new();
    for at in memchr::memmem::find_iter(&file.bytes, MARKER).take(MAX_COMMENTS) {
        let text = file.line_text(file.line_of(at));
        let span = file.span(at..at + MARKER.len());
        if let Some(problem) = named_codes(&text)
            .into_iter()
            .find_map(|name| lints::code_named(name).err())
        {
            let problem = quote::about_text(span, problem, "it names a code that does not exist");
            found.push(
                Diagnostic::warning(
                    Code::NOT_CHECKED,
                    say!("this comment silences nothing: {}", problem),
                )
                .about(Topic::Comment)
                .at(span, ""),
            );
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::named_codes;

    #[test]
    fn codes_end_where_a_remark_starts() {
        assert_eq!(
            named_codes("a = 1 # tfguard:ignore x, y because, well"),
            ["x", "y"]
        );
        assert_eq!(named_codes("a = \"tfguard:ignore x\""), [""; 0]);
    }
}
