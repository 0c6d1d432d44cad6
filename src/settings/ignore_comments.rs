//! `# tfguard:ignore CODE`, on a line or in the comments just above it.

use crate::diagnostic::{Code, Diagnostic};
use crate::source::{File, Sources};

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

fn line_text(file: &File, line: usize) -> std::borrow::Cow<'_, str> {
    file.text(file.span(file.line(line)))
}

/// Any of a warning's places will do, since a flag or a JSON file can hold no comment.
pub fn silences(diagnostic: &Diagnostic, sources: &Sources) -> bool {
    diagnostic.labels().any(|label| {
        let Some(file) = sources.file(label.span).filter(|file| file.is_on_disk()) else {
            return false;
        };
        let own = file.line_of(file.range(label.span).start);
        let above = (1..own)
            .rev()
            .map(|line| line_text(&file, line))
            .take_while(|text| text.trim_start().starts_with(['#', '/']));
        [line_text(&file, own)]
            .into_iter()
            .chain(above)
            .any(|text| named_codes(&text).contains(&diagnostic.code.name()))
    })
}

/// A warning for each comment that names a code which does not exist.
pub fn unknown_codes(sources: &Sources) -> Vec<Diagnostic> {
    let (mut found, finder) = (Vec::new(), memchr::memmem::Finder::new(MARKER));
    for file in sources.files().iter().filter(|file| file.is_on_disk()) {
        for at in finder.find_iter(&file.bytes).take(1000) {
            let (text, span) = (
                line_text(file, file.line_of(at)),
                file.span(at..at + MARKER.len()),
            );
            let problem = named_codes(&text)
                .into_iter()
                .find_map(|name| Code::parse(name).err())
                .filter(|_| !sources.is_concealed(span));
            found.extend(problem.map(|problem| {
                Diagnostic::warning(
                    Code::NotChecked,
                    format!("this comment silences nothing: {problem}"),
                )
                .at(span, "")
            }));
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
