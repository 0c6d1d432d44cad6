//! Decodes YAML, JSON and CSV, and gives each leaf the place in its file as its origin.

mod csv;
mod json;
mod text_map;
mod yaml;

pub use text_map::{Piece, TextMap};

use super::{Args, BadArgument, CallResult, Fault};
use crate::base::source::{Grammar, Limit};
use crate::lang::value::{Entry, Value};
use std::borrow::Cow;
use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Yaml,
    Json,
    Csv,
}

pub struct Decoded {
    pub value: Value,
    /// Each entry that a later one with the same key replaces, and that later one.
    pub repeats: Vec<(Entry, Entry)>,
}

/// Why a text gives no value.
#[derive(Clone)]
pub enum DecodeError {
    /// The engines refuse it at this byte.
    Invalid(usize, Cause),
    /// The engines may read it, or differ on it.
    Unsure,
    Past(Limit),
}

/// What is wrong with a text. It never quotes the text.
#[derive(Clone, Debug)]
pub struct Cause {
    pub problem: Cow<'static, str>,
    pub help: Option<&'static str>,
    /// There is nothing in it but spaces and comments.
    pub is_empty: bool,
}

impl DecodeError {
    fn at(
        byte: usize,
        problem: impl Into<Cow<'static, str>>,
        help: impl Into<Option<&'static str>>,
    ) -> DecodeError {
        DecodeError::Invalid(
            byte,
            Cause {
                problem: problem.into(),
                help: help.into(),
                is_empty: false,
            },
        )
    }

    fn empty(help: &'static str) -> DecodeError {
        DecodeError::Invalid(
            0,
            Cause {
                problem: "it is empty".into(),
                help: Some(help),
                is_empty: true,
            },
        )
    }
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Format::Yaml => "YAML",
            Format::Json => "JSON",
            Format::Csv => "CSV",
        }
    }

    pub fn grammar(self) -> Grammar {
        match self {
            Format::Yaml => Grammar::Yaml,
            Format::Json => Grammar::Json,
            Format::Csv => Grammar::Csv,
        }
    }

    /// The time that decoding takes, in evaluation steps.
    pub fn steps_to_read(text: &str) -> usize {
        text.len() / 2
    }

    /// The memory that the result takes, in evaluation steps. What aliases repeat is shared, and takes none.
    pub fn steps_to_keep(text: &str, decoded: &Value) -> usize {
        6 * decoded.weight().min(text.len())
    }

    /// Adds to `extra_steps` the work that the length of the text does not show.
    pub fn decode(
        self,
        text: &str,
        map: &TextMap,
        extra_steps: &Cell<usize>,
    ) -> Result<Decoded, DecodeError> {
        // Each element follows a comma or a line break, so this refuses a huge value before it takes any memory.
        let max = Limit::ValueSize.max();
        if text.len() > max && memchr::memchr2_iter(b',', b'\n', text.as_bytes()).count() > max {
            return Err(DecodeError::Past(Limit::ValueSize));
        }
        match self {
            Format::Yaml => yaml::decode(text, map, extra_steps),
            Format::Json => json::decode(text, map),
            Format::Csv => csv::decode(text, map),
        }
    }

    /// The function, for text that comes from no file. The evaluator decodes a file's text itself.
    pub(super) fn call(self, a: &Args<'_>) -> CallResult {
        let text = a.str(0);
        match self.decode(text, &TextMap::all_from(a.origin()), &a.host.extra_steps) {
            Ok(decoded) => Ok(decoded.value.with_likely_secrets("")),
            Err(DecodeError::Unsure) => Ok(Value::OPAQUE),
            Err(DecodeError::Past(limit)) => Err(BadArgument::limit(limit)),
            Err(DecodeError::Invalid(byte, cause)) => {
                let line = Some(
                    1 + text.as_bytes()[..byte.min(text.len())]
                        .iter()
                        .filter(|&&byte| byte == b'\n')
                        .count(),
                );
                Err(BadArgument::new(
                    Some(0),
                    a[0].clone(),
                    Fault::Undecodable {
                        format: self,
                        cause,
                        line,
                    },
                ))
            }
        }
    }
}

/// The pairs of entries that share a key. The last of each key is the one that counts.
fn repeats_in(entries: &[Entry], repeats: &mut Vec<(Entry, Entry)>) {
    const MAX_REPEATS: usize = 1000;
    let mut sorted: Vec<&Entry> = entries.iter().collect();
    sorted.sort_by(|a, b| a.key.cmp(&b.key));
    let pairs = sorted.windows(2).filter(|pair| pair[0].key == pair[1].key);
    let room = MAX_REPEATS.saturating_sub(repeats.len());
    repeats.extend(
        pairs
            .take(room)
            .map(|pair| (pair[0].clone(), pair[1].clone())),
    );
}
