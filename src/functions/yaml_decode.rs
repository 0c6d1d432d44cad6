//! `yamldecode`: libyaml's events, read by the engines' rules for scalars. Their parser descends from libyaml too.

use super::{Args, BadArgument, Outcome, time};
use crate::source::Limit;
use crate::value::{Entry, Number, Origin, Type, Value, convert};
use libyaml_safer::{EventData as Event, Parser, ScalarStyle};

/// libyaml-safer panics if the text ends within a line. This line break can be told from the user's, and taken off again.
const LAST_BREAK: char = '\u{2028}';

enum Stop {
    /// The line at which the text stops being YAML that the engines read.
    Invalid(usize),
    Unsure,
    Past(Limit),
}

struct Decoder<'a> {
    text: &'a str,
    parser: Parser<&'a [u8]>,
    anchors: foldhash::HashMap<String, Value>,
    origin: Origin,
    line: usize,
}

pub fn yamldecode(a: &Args<'_>) -> Outcome {
    // To the engines, a byte order mark that is not at the start is text.
    if has_tag_before_comma(a.str(0)) || a.str(0).rfind('\u{feff}').is_some_and(|at| at > 0) {
        return Ok(Value::OPAQUE);
    }
    let (text, mut parser) = (format!("{}{LAST_BREAK}", a.str(0)), Parser::new());
    parser.set_input(text.as_bytes());
    match (Decoder {
        text: &text,
        parser,
        anchors: Default::default(),
        origin: a.origin(),
        line: 1,
    })
    .document()
    {
        Ok(value) => Ok(value),
        Err(Stop::Invalid(line)) => Err(a
            .needs(0, "one valid YAML document, and this breaks on its line {}")
            .with(line.min(a.str(0).lines().count().max(1)))),
        Err(Stop::Unsure) => Ok(Value::OPAQUE),
        Err(Stop::Past(limit)) => Err(BadArgument::limit(limit)),
    }
}

/// libyaml-safer panics on this too.
fn has_tag_before_comma(text: &str) -> bool {
    let mut before_commas = text
        .split_whitespace()
        .filter_map(|word| Some(word.rsplit_once(',')?.0));
    before_commas.any(|word| {
        word.match_indices('!')
            .any(|(at, _)| !word[..at].ends_with(char::is_alphanumeric))
    })
}

impl Decoder<'_> {
    fn next(&mut self) -> Result<Event, Stop> {
        let event = self
            .parser
            .parse()
            .map_err(|error| match error.problem_mark() {
                Some(mark) if !self.engines_allow(error.problem()) => {
                    Stop::Invalid(mark.line as usize + 1)
                }
                _ => Stop::Unsure,
            })?;
        self.line = event.start_mark.line as usize + 1;
        Ok(event.data)
    }

    /// The engines take the colon in `[a:]` as text, and know the escape `\'`.
    fn engines_allow(&self, problem: &str) -> bool {
        problem == "found unexpected ':'"
            || (problem == "found unknown escape character" && self.text.contains("\\'"))
    }

    fn document(&mut self) -> Result<Value, Stop> {
        let (Event::StreamStart { .. }, Event::DocumentStart { .. }) = (self.next()?, self.next()?)
        else {
            return Err(Stop::Invalid(1));
        };
        let first = self.next()?;
        let value = self.node(first, 0)?;
        match (self.next()?, self.next()?) {
            (Event::DocumentEnd { .. }, Event::StreamEnd) => Ok(value),
            _ => Err(Stop::Invalid(self.line)),
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Stop> {
        if depth > Limit::Nesting.max() {
            return Err(Stop::Past(Limit::Nesting));
        }
        let (value, anchor) = match event {
            Event::Alias { anchor } => {
                return self
                    .anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or(Stop::Invalid(self.line));
            }
            Event::Scalar {
                value,
                style,
                anchor,
                tag,
                ..
            } => (self.scalar(&value, style, tag.as_deref())?, anchor),
            Event::SequenceStart {
                anchor, tag: None, ..
            } => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => break (Value::tuple(items), anchor),
                        event => items.push(self.node(event, depth + 1)?),
                    }
                }
            }
            Event::MappingStart {
                anchor, tag: None, ..
            } => (self.mapping(depth)?, anchor),
            _ => return Err(Stop::Unsure),
        };
        // Aliases share their values, so a bomb is cheap to build and is caught here.
        if value.weight() > Limit::ValueSize.max() {
            return Err(Stop::Past(Limit::ValueSize));
        }
        if value.depth() > Limit::Nesting.max() {
            return Err(Stop::Past(Limit::Nesting));
        }
        let value = value.at(self.origin);
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Stop> {
        let mut entries = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(Value::object(entries)),
                event => self.node(event, depth + 1)?,
            };
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            match convert(&key, &Type::String)
                .ok()
                .as_ref()
                .and_then(Value::as_text)
            {
                Some(name) if name != "<<" => entries.push(Entry::new(name.clone(), value)),
                Some(_) if value.as_mapping().is_some() => {
                    entries.extend_from_slice(value.entries())
                }
                // Only the newest engines merge a list of mappings.
                Some(_) => return Err(Stop::Unsure),
                None => return Err(Stop::Invalid(self.line)),
            }
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, Stop> {
        let text = text
            .strip_suffix(LAST_BREAK)
            .filter(|_| matches!(style, ScalarStyle::Literal | ScalarStyle::Folded))
            .unwrap_or(text);
        match tag {
            Some("tag:yaml.org,2002:str") => return Ok(Value::string(text)),
            Some(tag) if tag.len() > 1 && tag.starts_with('!') => {
                return Err(Stop::Invalid(self.line));
            }
            Some(_) => return Err(Stop::Unsure),
            None if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => {
                return Ok(Value::string(text));
            }
            None => {}
        }
        Ok(match text {
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                true.into()
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => false.into(),
            "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Any),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
                Number::infinite(false).into()
            }
            "-.inf" | "-.Inf" | "-.INF" => Number::infinite(true).into(),
            ".nan" | ".NaN" | ".NAN" => return Err(Stop::Invalid(self.line)),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
                numeric(text)?
            }
            _ => Value::string(text),
        })
    }
}

fn numeric(text: &str) -> Result<Value, Stop> {
    let in_base = |prefix, base| {
        i64::from_str_radix(
            text.strip_prefix(prefix)
                .filter(|d| !d.starts_with(['+', '-']))?,
            base,
        )
        .ok()
    };
    if let Some(whole) = in_base("0x", 16).or_else(|| in_base("0o", 8)) {
        return Ok(Number::counted(whole).into());
    }
    if let Some(timestamp) = time::from_yaml(text) {
        return Ok(Value::string(timestamp));
    }
    if text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
    {
        return Ok(Number::parse(text).map_or_else(|_| Value::string(text), Value::from));
    }
    // Versions differ on `1_000`.
    let is_grouped = text.contains('_') && Number::parse(&text.replace('_', "")).is_ok();
    if is_grouped {
        Err(Stop::Unsure)
    } else {
        Ok(Value::string(text))
    }
}
