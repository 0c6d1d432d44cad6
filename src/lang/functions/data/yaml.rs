//! `yamldecode`: libyaml's events, read by the engines' rules for scalars. Their parser descends from libyaml too.

use super::text_map::entry;
use super::{Decoded, Stop, TextMap, repeats_in};
use crate::base::source::Limit;
use crate::lang::functions::time;
use crate::lang::value::{Entry, Number, Type, Value, convert};
use libyaml_safer::{EventData as Event, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use std::ops::Range;

/// libyaml-safer panics if the text ends within a line. This line break can be told from the user's, and taken off again.
const LAST_BREAK: char = '\u{2028}';

struct Decoder<'a> {
    text: &'a str,
    /// The length of the byte order mark, which the parser does not count.
    offset: usize,
    parser: Parser<&'a [u8]>,
    map: &'a TextMap,
    anchors: foldhash::HashMap<String, Value>,
    repeats: Vec<(Entry, Entry)>,
    /// The bytes of the last event.
    bytes: Range<usize>,
    /// The end of the last event that had any. That of a block lies at the start of whatever follows.
    end: usize,
    /// How many `[` and `{` are open.
    open_brackets: usize,
}

pub fn decode(text: &str, map: &TextMap) -> Result<Decoded, Stop> {
    // To the engines, a byte order mark that is not at the start is text.
    if text.rfind('\u{feff}').is_some_and(|at| at > 0) {
        return Err(Stop::Unsure);
    }
    // Nothing may start with `@`. So if the text parses with that for `!`, each `!` is within a text or a comment.
    if may_have_tag_before_comma(text) && parse(&text.replace('!', "@"), map).is_err() {
        return Err(Stop::Unsure);
    }
    parse(text, map)
}

fn parse(text: &str, map: &TextMap) -> Result<Decoded, Stop> {
    let unmarked = text.strip_prefix('\u{feff}').unwrap_or(text);
    let input = format!("{unmarked}{LAST_BREAK}");
    let mut parser = Parser::new();
    parser.set_input(input.as_bytes());
    let mut decoder = Decoder {
        text,
        offset: text.len() - unmarked.len(),
        parser,
        map,
        anchors: Default::default(),
        repeats: Vec::new(),
        bytes: 0..0,
        end: 0,
        open_brackets: 0,
    };
    Ok(Decoded {
        value: decoder.document()?,
        repeats: decoder.repeats,
    })
}

/// libyaml-safer panics on such a tag.
fn may_have_tag_before_comma(text: &str) -> bool {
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
        let event = self.parser.parse().map_err(|error| self.refusal(&error))?;
        self.bytes = self.byte_of(event.start_mark)..self.byte_of(event.end_mark);
        if !self.bytes.is_empty() {
            self.end = self.bytes.end;
        }
        if self.engines_may_refuse(&event.data) {
            return Err(Stop::Unsure);
        }
        Ok(event.data)
    }

    /// Whether this is one of the things that libyaml has allowed since the engines' parser was made from it.
    fn engines_may_refuse(&mut self, event: &Event) -> bool {
        let written = self.text.get(self.bytes.clone()).unwrap_or_default();
        match event {
            Event::SequenceStart {
                style: SequenceStyle::Flow,
                ..
            }
            | Event::MappingStart {
                style: MappingStyle::Flow,
                ..
            } => self.open_brackets += 1,
            Event::SequenceEnd | Event::MappingEnd => {
                self.open_brackets = self.open_brackets.saturating_sub(1)
            }
            _ => {}
        }
        match event {
            Event::Scalar {
                style: ScalarStyle::Plain,
                ..
            } => self.open_brackets > 0 && written.contains('?'),
            Event::Scalar {
                style: ScalarStyle::DoubleQuoted,
                ..
            } => written.contains("\\/"),
            Event::DocumentStart {
                version_directive: Some(version),
                ..
            } => version.minor != 1,
            _ => false,
        }
    }

    fn byte_of(&self, mark: libyaml_safer::Mark) -> usize {
        (self.offset + mark.index as usize).min(self.text.len())
    }

    fn refusal(&self, error: &libyaml_safer::Error) -> Stop {
        let Some(mark) = error
            .problem_mark()
            .filter(|_| !self.engines_allow(error.problem()))
        else {
            return Stop::Unsure;
        };
        let at = self.byte_of(mark);
        // What was left open is noticed only lines later.
        let opened = error.context_mark().map_or(at, |mark| self.byte_of(mark));
        let line_start = self.text[..at].rfind('\n').map_or(0, |before| before + 1);
        let indent = &self.text[line_start
            ..self.text.len()
                - self.text[line_start..]
                    .trim_start_matches([' ', '\t'])
                    .len()];
        const ALIGN: &str = "indent it like the entries beside it";
        match error.problem() {
            _ if indent.contains('\t') => Stop::at(
                at,
                "a tab indents this line",
                "YAML takes only spaces there",
            ),
            "could not find expected ':'" => Stop::at(
                opened,
                "this line has no `: ` after its key",
                "write `key: value`, with a space after the colon",
            ),
            "found unexpected end of stream" => Stop::at(
                opened,
                "this quote is never closed",
                "add the closing quote",
            ),
            "did not find expected ',' or ']'" | "did not find expected ',' or '}'" => Stop::at(
                opened,
                "this bracket is never closed, or a comma is missing after it",
                None,
            ),
            "did not find expected key" => Stop::at(at, "a key is expected here", ALIGN),
            "did not find expected '-' indicator" => Stop::at(at, "a `-` is expected here", ALIGN),
            "mapping values are not allowed in this context" => Stop::at(
                at,
                "a `:` is out of place",
                "check the indent of this line and of the one above; text with `: ` in it needs quotes",
            ),
            "found character that cannot start any token" => Stop::at(
                at,
                "no value can start with this character",
                "put the value in quotes",
            ),
            problem => Stop::at(at, problem, None),
        }
    }

    /// Refuses the last event.
    fn refuse<T>(&self, problem: &'static str, help: &'static str) -> Result<T, Stop> {
        Err(Stop::at(self.bytes.start, problem, help))
    }

    /// The engines take the colon in `[a:]` as text, and know the escape `\'`.
    fn engines_allow(&self, problem: &str) -> bool {
        problem == "found unexpected ':'"
            || (problem == "found unknown escape character" && self.text.contains("\\'"))
    }

    fn document(&mut self) -> Result<Value, Stop> {
        let (Event::StreamStart { .. }, Event::DocumentStart { .. }) = (self.next()?, self.next()?)
        else {
            return Err(Stop::empty(
                "write `{}` or `[]` for no entries, or remove the file",
            ));
        };
        let first = self.next()?;
        let value = self.node(first, 0)?;
        match (self.next()?, self.next()?) {
            (Event::DocumentEnd { .. }, Event::StreamEnd) => Ok(value),
            _ => self.refuse(
                "a second document starts here",
                "`yamldecode()` reads one; remove the `---`, or split the file",
            ),
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Stop> {
        if depth > Limit::Nesting.max() {
            return Err(Stop::Past(Limit::Nesting));
        }
        let start = self.bytes.start;
        let (value, anchor) = match event {
            Event::Alias { anchor } => {
                return match self.anchors.get(&anchor) {
                    Some(value) => Ok(value.clone()),
                    None => self.refuse(
                        "this alias has no anchor above it",
                        "define it with `&`, or put text that starts with `*` in quotes",
                    ),
                };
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
        let value = if value.is_collection() {
            value.at(self.map.place(start..self.end.max(start)))
        } else {
            let bytes = self.scalar_bytes();
            self.end = bytes.end;
            self.map.leaf(bytes, value)
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    /// Without the anchor before it and the line breaks after it. A value that is left out has the sign before it.
    fn scalar_bytes(&self) -> Range<usize> {
        let Range { start, end } = self.bytes;
        let written = self.text.get(start..end).unwrap_or_default().trim_end();
        let after_anchor = written
            .split_once(' ')
            .filter(|_| written.starts_with('&'))
            .map_or(written, |(_, rest)| rest.trim_start());
        match written.len() {
            0 => start.saturating_sub(1)..start,
            length => start + length - after_anchor.len()..start + length,
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Stop> {
        let mut entries = Vec::new();
        let mut own = Vec::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => break,
                event => self.node(event, depth + 1)?,
            };
            let key_start = self.bytes.start;
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            let Some(key) = convert(&key, &Type::String)
                .ok()
                .filter(|key| key.as_text().is_some())
            else {
                return Err(Stop::at(
                    key_start,
                    "this key is not text",
                    "put it, or a value that starts with `{{`, in quotes",
                ));
            };
            if key.as_str() != Some("<<") {
                own.push(entry(&key, value));
                entries.extend(own.last().cloned());
            } else if value.as_mapping().is_some() {
                entries.extend_from_slice(value.entries());
            } else {
                // Only the newest engines merge a list of mappings.
                return Err(Stop::Unsure);
            }
        }
        repeats_in(&own, &mut self.repeats);
        Ok(Value::object(entries))
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, Stop> {
        let text = text
            .strip_suffix(LAST_BREAK)
            .filter(|_| matches!(style, ScalarStyle::Literal | ScalarStyle::Folded))
            .unwrap_or(text);
        match tag {
            Some("tag:yaml.org,2002:str") => return Ok(Value::string(text)),
            Some(tag) if tag.len() > 1 && tag.starts_with('!') => {
                return self.refuse(
                    "the engine knows no such tag",
                    "put text that starts with `!` in quotes",
                );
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
            ".nan" | ".NaN" | ".NAN" => {
                return self.refuse("the engine has no NaN", "put it in quotes, if it is text");
            }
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
