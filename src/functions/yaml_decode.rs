//! `yamldecode`: saphyr's events, read by the engines' rules for scalars.

use super::{Args, Objection, Outcome, time};
use crate::source::Limit;
use crate::value::{Entry, Number, Origin, Type, Value, convert};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

/// saphyr is stricter than the engines about indentation and tabs, so only these of its errors are proof.
const SHARED_ERRORS: [&str; 7] = [
    "expected ',' or",
    "did not find expected ',' or",
    "did not find expected node content",
    "did not find expected key",
    "mapping values are not allowed",
    "found unexpected end of stream",
    "unknown anchor",
];

enum Stop {
    /// The line at which the text stops being YAML that the engines read.
    Invalid(usize),
    Unsure,
    Past(Limit),
}

struct Decoder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: foldhash::HashMap<usize, Value>,
    origin: Origin,
    line: usize,
}

pub fn yamldecode(a: &Args<'_>) -> Outcome {
    let parser = Parser::new_from_str(a.str(0).trim_start_matches('\u{feff}'));
    match (Decoder { parser, anchors: Default::default(), origin: a.origin(), line: 1 }).document() {
        Ok(value) => Ok(value),
        Err(Stop::Invalid(line)) => {
            Err(a.needs(0, "one valid YAML document, and this breaks on its line {}").with(line))
        }
        Err(Stop::Unsure) => Ok(Value::OPAQUE),
        Err(Stop::Past(limit)) => Err(Objection::limit(limit)),
    }
}

impl<'a> Decoder<'a> {
    fn next(&mut self) -> Result<Event<'a>, Stop> {
        match self.parser.next_event().ok_or(Stop::Unsure)? {
            Ok((event, span)) => {
                self.line = span.start.line();
                Ok(event)
            }
            Err(error) if SHARED_ERRORS.iter().any(|shared| error.info().contains(shared)) => {
                Err(Stop::Invalid(error.marker().line()))
            }
            Err(error) if error.info().contains("recursion limit") => Err(Stop::Past(Limit::Nesting)),
            Err(_) => Err(Stop::Unsure),
        }
    }

    fn document(&mut self) -> Result<Value, Stop> {
        let (Event::StreamStart, Event::DocumentStart(_)) = (self.next()?, self.next()?) else {
            return Err(Stop::Invalid(1));
        };
        let first = self.next()?;
        let value = self.node(first, 0)?;
        match (self.next()?, self.next()?) {
            (Event::DocumentEnd, Event::StreamEnd) => Ok(value),
            _ => Err(Stop::Invalid(self.line)),
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Stop> {
        if depth > Limit::Nesting.max() {
            return Err(Stop::Past(Limit::Nesting));
        }
        let (value, anchor) = match event {
            Event::Alias(anchor) => return self.anchors.get(&anchor).cloned().ok_or(Stop::Invalid(self.line)),
            Event::Scalar(text, style, anchor, tag) => (self.scalar(&text, style, tag.as_deref())?, anchor),
            Event::SequenceStart(anchor, None) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        Event::SequenceEnd => break (Value::tuple(items), anchor),
                        event => items.push(self.node(event, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(anchor, None) => (self.mapping(depth)?, anchor),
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
        if anchor > 0 {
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
            match convert(&key, &Type::String).ok().as_ref().and_then(Value::as_text) {
                Some(name) if name != "<<" => entries.push(Entry::new(name.clone(), value)),
                Some(_) if value.as_mapping().is_some() => entries.extend_from_slice(value.entries()),
                // Only the newest engines merge a list of mappings.
                Some(_) => return Err(Stop::Unsure),
                None => return Err(Stop::Invalid(self.line)),
            }
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Stop> {
        match tag {
            Some(tag) if tag.is_yaml_core_schema() && tag.suffix == "str" => return Ok(Value::string(text)),
            Some(tag) if tag.handle == "!" && !tag.suffix.is_empty() => return Err(Stop::Invalid(self.line)),
            Some(_) => return Err(Stop::Unsure),
            None if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => {
                return Ok(Value::string(text));
            }
            None => {}
        }
        Ok(match text {
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
            "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Any),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Number::infinite(false).into(),
            "-.inf" | "-.Inf" | "-.INF" => Number::infinite(true).into(),
            ".nan" | ".NaN" | ".NAN" => return Err(Stop::Invalid(self.line)),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => numeric(text)?,
            _ => Value::string(text),
        })
    }
}

fn numeric(text: &str) -> Result<Value, Stop> {
    let in_base = |prefix, base| {
        i64::from_str_radix(text.strip_prefix(prefix).filter(|d| !d.starts_with(['+', '-']))?, base).ok()
    };
    if let Some(whole) = in_base("0x", 16).or_else(|| in_base("0o", 8)) {
        return Ok(Number::counted(whole).into());
    }
    if let Some(timestamp) = time::from_yaml(text) {
        return Ok(Value::string(timestamp));
    }
    if text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return Ok(Number::parse(text).map_or_else(|_| Value::string(text), Value::from));
    }
    // Versions differ on `1_000`.
    let is_grouped = text.contains('_') && Number::parse(&text.replace('_', "")).is_ok();
    if is_grouped { Err(Stop::Unsure) } else { Ok(Value::string(text)) }
}
