//! What an error's own words point at, and how much of them may be repeated.
//!
//! A cloud's error points at a whole resource, but mostly names the argument or quotes its value. That only puts
//! inputs in order: a message also quotes names that have nothing to do with the fault.

use super::engine_output::EngineError;
use super::subjects::Slot;
use crate::base::words;
use crate::lang::value::{Value, print};
use regex::Regex;
use std::sync::LazyLock;

/// Anything shorter is in too many messages by chance.
const SHORTEST: usize = 3;

#[derive(Default)]
pub struct Mentions {
    text: String,
    /// In lower case and without `_`, as `cidr_block` is `CidrBlock` to the cloud.
    words: foldhash::HashSet<String>,
}

fn letters(word: &str) -> String {
    word.replace('_', "").to_lowercase()
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Mentions {
    pub fn of(error: &EngineError) -> Mentions {
        let text = format!("{} {}", error.summary, error.detail);
        static HUMP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b([a-z]+)[A-Z]").expect("the pattern is valid"));
        let whole = text.split(|c| !is_word_character(c));
        // Such as the `min` of `minValue`.
        let starts = HUMP
            .captures_iter(&text)
            .map(|found| found.extract::<1>().1[0]);
        let words = whole.chain(starts).map(letters).collect();
        Mentions { text, words }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether it names the argument. If it spells a path through nested blocks, that must be the slot's.
    pub fn names(&self, slot: &Slot<'_>) -> bool {
        let name = slot.name();
        if slot.path.len() > 1 && self.text.contains(&format!("].{name}")) {
            return self.has(slot.spelt().trim_start_matches('.'));
        }
        name.len() >= SHORTEST && self.words.contains(&letters(name))
    }

    pub fn quotes(&self, value: &Value) -> bool {
        let text = match (value.as_str(), value.as_number()) {
            (Some(text), _) => text.to_owned(),
            (_, Some(_)) => print::brief(value),
            _ => return false,
        };
        self.has(&text)
    }

    /// Whether the text is in it, and not as a part of a longer word.
    fn has(&self, text: &str) -> bool {
        let continues = |c: Option<char>| c.is_some_and(|c| is_word_character(c) || c == '-');
        let stands_alone = |(at, _): (usize, &str)| {
            !continues(self.text[..at].chars().next_back())
                && !continues(self.text[at + text.len()..].chars().next())
        };
        text.len() >= SHORTEST && self.text.match_indices(text).any(stands_alone)
    }
}

/// The start of an error's summary, up to where it may begin to quote a value: a quote, a bracket, a colon, a
/// word that is neither a plain word nor an abbreviation such as `EC2`, or the text of one of the `inputs`.
pub fn title<'v>(error: &EngineError, inputs: impl Iterator<Item = &'v Value>) -> String {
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

/// A provider may hold any input secret, so none is told apart.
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
