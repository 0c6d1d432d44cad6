//! Scores how strongly an error's message points at an argument's name, or at a value.
//!
//! ```text
//! creating RDS DB Instance (orders): InvalidParameterCombination: Cannot find version 9.6 for postgres
//! ```
//!
//! This quotes the value `9.6` and names a part of `engine_version`, so that argument scores highest. `postgres` is
//! a plain word, and scores less. `orders` is only the resource's own name, which every error repeats.

use super::engine_output::EngineError;
use crate::analysis::trace::key_of;
use crate::lang::value::{PathStep, Value, print};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// The scores of an argument's name and of its value add up.
pub type Score = u32;

/// The message has it, as it would whatever the mistake is.
const INCIDENTAL: Score = 1;
/// One word of a longer name, or a short number. From here on, a cause counts as mentioned.
pub const WEAK: Score = 2;
/// A name of one word, or a value that reads like an English word.
const FAIR: Score = 4;
/// A name of several words, or a distinctive value.
const STRONG: Score = 7;

/// Words that are in most errors, or in the names of most arguments.
const COMMON_WORDS: [&str; 16] = [
    "arn",
    "code",
    "config",
    "enable",
    "enabled",
    "error",
    "group",
    "id",
    "message",
    "name",
    "operation",
    "request",
    "resource",
    "status",
    "type",
    "value",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What the provider was doing, and to which object, as in `creating EC2 Subnet (subnet-1): `.
static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?i:error:? )?(?i:[a-z/]+ing|failed to|unable to) (?:[^(:]|\([^)]*\))*: ")
});
/// The parts of a message that say nothing of the mistake.
static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)operation error [^,]*,|(?:status ?code|error|status)[:= ]+\d{3}\b|request ?id: \S+",
    )
});
/// A complaint about the resource's own name.
static ABOUT_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)already ?(?:exist|taken|in use|owned|been taken)|duplicate|",
        r"invalid\w* ?(?:\w+ )?(?:name|identifier)|(?:name|identifier)\W* ?(?:is|must|can|should|may|invalid)|",
        r"not a valid [\w ]*(?:name|identifier)|field '(?:\w+\.)?name'",
    ))
});

pub struct Mentions {
    /// In lower case, without the boilerplate.
    text: String,
    /// Where the preamble ends in `text`.
    body_start: usize,
    /// The words after the preamble, in order.
    words: Vec<String>,
    is_about_name: bool,
    /// The words of the resource's type, which its errors repeat.
    type_words: Vec<String>,
    /// The values that identify the resource, in lower case.
    own_names: Vec<String>,
}

/// Splits `cidr_blocks`, `cidrBlocks` and `CIDRBlocks` alike into `cidr` and `block`.
fn words_of(text: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Z]+[a-z]*[0-9]*|[a-z]+[0-9]*"));
    let mut words = Vec::new();
    for found in WORD.find_iter(text).map(|found| found.as_str()) {
        let capitals = found.bytes().take_while(u8::is_ascii_uppercase).count();
        let lower_case = found.bytes().filter(u8::is_ascii_lowercase).count();
        // The last capital of `DBInstance` starts a word, but that of `IDs` does not.
        let (acronym, word) = found.split_at(if lower_case > 1 {
            capitals.saturating_sub(1)
        } else {
            0
        });
        let parts = [acronym, word].into_iter().filter(|part| !part.is_empty());
        words.extend(parts.map(|part| singular(&part.to_lowercase()).to_owned()));
    }
    words
}

fn singular(word: &str) -> &str {
    let stem = word.strip_suffix('s');
    stem.filter(|stem| stem.len() > 1 && !stem.ends_with(['s', 'u']))
        .unwrap_or(word)
}

impl Mentions {
    pub fn of(error: &EngineError, resource_type: &str) -> Mentions {
        let whole = format!("{} {}", error.summary, error.detail);
        let (preamble, body) = whole.split_at(PREAMBLE.find(&whole).map_or(0, |it| it.end()));
        let body = BOILERPLATE.replace_all(body, " ");
        let preamble = preamble.to_lowercase();
        Mentions {
            body_start: preamble.len(),
            text: preamble + &body.to_lowercase(),
            words: words_of(&body),
            is_about_name: ABOUT_NAME.is_match(&body),
            type_words: words_of(resource_type),
            own_names: Vec::new(),
        }
    }

    /// Whether an argument names the resource, as `name` does, or `bucket` in `aws_s3_bucket`, or `function_name` in
    /// `aws_lambda_function`.
    pub fn is_own_name(&self, path: &[PathStep]) -> bool {
        let [PathStep::Attribute(name)] = path else {
            return false;
        };
        let words = words_of(name);
        let of_type = |word: &String| self.type_words.last() == Some(word);
        match &words[..] {
            [only] => of_type(only) || only == "name" || only == "identifier",
            [.., kind, last] => {
                of_type(kind) && ["name", "id", "identifier"].contains(&last.as_str())
            }
            [] => false,
        }
    }

    pub fn add_own_name(&mut self, value: &Value) {
        self.own_names.extend(value.as_str().map(str::to_lowercase));
    }

    /// The score of the argument at a path, such as `rule[1].port`.
    pub fn path(&self, path: &[PathStep]) -> Score {
        let Some((last, outer)) = path.split_last() else {
            return 0;
        };
        if self.is_own_name(path) {
            return if self.is_about_name { STRONG } else { 0 };
        }
        let name = key_of(last);
        // A message that gives a path through nested blocks says which of the blocks it means.
        if !outer.is_empty() && self.text.contains(&format!("].{name}")) {
            let spelled = print::path("", path);
            let is_same = self.find(spelled.trim_start_matches('.')).next().is_some();
            return if is_same { STRONG } else { 0 };
        }
        let in_named_block = outer.iter().any(|step| self.name(&key_of(step)) >= FAIR);
        self.name(&name) + Score::from(in_named_block)
    }

    /// The score of the name of an argument, a variable or a key.
    pub fn name(&self, name: &str) -> Score {
        let words = words_of(name);
        let is_distinctive = |word: &String| {
            word.len() >= 3
                && !COMMON_WORDS.contains(&word.as_str())
                && !self.type_words.contains(word)
        };
        let is_whole = || self.words.windows(words.len()).any(|run| run == words);
        let found = words
            .iter()
            .filter(|it| is_distinctive(it) && self.words.contains(it));
        match (words.len(), found.count()) {
            (2.., _) if is_whole() || self.words.contains(&words.concat()) => STRONG,
            (1, 1) | (_, 2..) => FAIR,
            (_, 1) => WEAK,
            (1, 0) if is_whole() => INCIDENTAL,
            _ => 0,
        }
    }

    /// The score of a string or a number.
    pub fn value(&self, value: &Value) -> Score {
        let Some(text) = text_of(value) else {
            return 0;
        };
        let score = |at: Range<usize>| {
            let (before, after) = (&self.text[..at.start], &self.text[at.end..]);
            let is_quoted = before.ends_with(['"', '\'', '`', '(', '[']);
            let is_in_resource_path = before.ends_with('/') && after.starts_with('/');
            if at.start < self.body_start || is_in_resource_path || self.own_names.contains(&text) {
                INCIDENTAL
            } else if text.len() < 3 {
                if is_quoted || value.as_number().is_some() {
                    WEAK
                } else {
                    0
                }
            } else if is_quoted || !text.chars().all(char::is_alphabetic) {
                STRONG
            } else {
                FAIR
            }
        };
        self.find(&text).map(score).max().unwrap_or(0)
    }

    /// Where the message first quotes a value. Of two that score alike, the earlier is usually the one at fault.
    pub fn position(&self, value: &Value) -> usize {
        let in_body = |text: String| self.find(&text).find(|at| at.start >= self.body_start);
        text_of(value)
            .and_then(in_body)
            .map_or(usize::MAX, |at| at.start)
    }

    /// The first distinctive word of a long text, such as a policy, that the message quotes.
    pub fn quoted_word(&self, text: &str) -> Option<Range<usize>> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w[\w:/.*@-]{2,}[\w*]"));
        let mut words = WORD.find_iter(text);
        let quoted = words.find(|word| self.value(&Value::string(word.as_str())) == STRONG);
        quoted.map(|word| word.range())
    }

    /// Each place where the text stands alone, and is not part of a longer word, number or address.
    fn find<'m>(&'m self, text: &'m str) -> impl Iterator<Item = Range<usize>> + 'm {
        let continues = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
        let is_digit = |c: char| c.is_ascii_digit();
        let places = self
            .text
            .match_indices(text)
            .map(|(at, _)| at..at + text.len());
        places.filter(move |at| {
            let (before, after) = (&self.text[..at.start], &self.text[at.end..]);
            let in_number = before
                .strip_suffix(['.', '/'])
                .is_some_and(|it| it.ends_with(is_digit))
                || after
                    .strip_prefix('.')
                    .is_some_and(|it| it.starts_with(is_digit));
            !before.ends_with(continues) && !after.starts_with(continues) && !in_number
        })
    }
}

fn text_of(value: &Value) -> Option<String> {
    match (value.as_str(), value.as_number()) {
        (Some(text), _) if !text.is_empty() => Some(text.to_lowercase()),
        (_, Some(number)) => Some(number.to_string()),
        _ => None,
    }
}
