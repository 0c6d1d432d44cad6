//! The part of an engine's error that may be repeated. Its message is someone else's text, and may quote a secret.

use super::engine_output::EngineError;
use crate::base::words;
use crate::lang::value::Value;
use regex::Regex;
use std::sync::LazyLock;

/// The start of an error's summary, up to where it may begin to quote a value: a quote, a bracket, a colon, a
/// word that is neither a plain word nor an abbreviation such as `EC2`, or the text of one of the `inputs`.
pub fn of<'v>(error: &EngineError, inputs: impl Iterator<Item = &'v Value>) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"(?:[A-Za-z][a-z_]*|[A-Z][A-Z0-9]{1,6}|local-exec|remote-exec)";
        Regex::new(&format!(r"^(?:{word}(?: |[:,.] |$))*")).expect("the pattern is valid")
    });
    let opening = OPENING
        .find(&error.summary)
        .map_or("", |found| found.as_str());
    let mut title = opening.split([':', ',', '.']).next().unwrap_or_default();
    for input in inputs {
        cut_at(&mut title, input);
    }
    words::shorten(title.trim(), 80)
}

/// Ends the title before the text of any input, since a provider may treat any of them as a secret.
fn cut_at(title: &mut &str, value: &Value) {
    // The title may have ended in the middle of the text.
    let first_word = value
        .as_str()
        .and_then(|text| text.split_whitespace().next());
    if let Some(word) = first_word.map(|word| word.trim_end_matches([':', ',', '.']))
        && let Some(position) = title.split(' ').position(|own| own == word)
    {
        let length: usize = title
            .split(' ')
            .take(position)
            .map(|own| own.len() + 1)
            .sum();
        *title = &title[..length];
    }
    for child in value.children() {
        cut_at(title, child);
    }
}
