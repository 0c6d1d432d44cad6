//! `yamldecode`: libyaml's events, read by the engines' rules for scalars. Their parser descends from libyaml too.

use super::text_map::entry;
use super::{DecodeError, Decoded, TextMap, repeats_in};
use crate::base::source::Limit;
use crate::lang::functions::time;
use crate::lang::value::{Entry, Number, Type, Value, convert};
use libyaml_safer::{EventData as Event, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use std::cell::Cell;
use std::ops::Range;

/// libyaml-safer panics if the text ends within a line. This line break can be told from the user's, and taken off again.
const LAST_BREAK: char = '\u{2028}';

/// What it costs, in evaluation steps, that `<<` copies one entry into another mapping.
const STEPS_PER_MERGED_ENTRY: usize = 20;

const STRING_TAG: &str = "tag:yaml.org,2002:str";
const SEQUENCE_TAG: &str = "tag:yaml.org,2002:seq";
const MAPPING_TAG: &str = "tag:yaml.org,2002:map";

struct Decoder<'a> {
    text: &'a str,
    /// The length of the byte order mark, which the parser does not count.
    offset: usize,
    parser: Parser<&'a [u8]>,
    map: &'a TextMap,
    anchors: foldhash::HashMap<String, Value>,
    /// The anchors of the collections that are still being read.
    open_anchors: Vec<String>,
    /// Evaluation steps that the length of the text does not show.
    extra_steps: &'a Cell<usize>,
    repeats: Vec<(Entry, Entry)>,
    /// The bytes of the last event.
    bytes: Range<usize>,
    /// The end of the last event that had any. That of a block lies at the start of whatever follows.
    end: usize,
    /// How many `[` and `{` are open.
    open_brackets: usize,
}

pub fn decode(
    text: &str,
    map: &TextMap,
    extra_steps: &Cell<usize>,
) -> Result<Decoded, DecodeError> {
    // To the engines, a byte order mark that is not at the start is text.
    if text.rfind('\u{feff}').is_some_and(|at| at > 0) {
        return Err(DecodeError::Unsure);
    }
    // Nothing may start with `@`. So if the text parses with that for `!`, each `!` is within a text or a comment.
    if may_have_tag_before_comma(text) && parse(&text.replace('!', "@"), map, extra_steps).is_err()
    {
        return Err(DecodeError::Unsure);
    }
    parse(text, map, extra_steps)
}

fn parse(text: &str, map: &TextMap, extra_steps: &Cell<usize>) -> Result<Decoded, DecodeError> {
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
        open_anchors: Vec::new(),
        extra_steps,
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
    if !text.contains('!') {
        return false;
    }
    let mut before_commas = text
        .split_whitespace()
        .filter_map(|word| Some(word.rsplit_once(',')?.0));
    before_commas.any(|word| {
        word.match_indices('!')
            .any(|(at, _)| !word[..at].ends_with(char::is_alphanumeric))
    })
}

impl Decoder<'_> {
    fn next(&mut self) -> Result<Event, DecodeError> {
        let event = self.parser.parse().map_err(|error| self.refusal(&error))?;
        self.bytes = self.byte_of(event.start_mark)..self.byte_of(event.end_mark);
        if !self.bytes.is_empty() {
            self.end = self.bytes.end;
        }
        if self.engines_may_refuse(&event.data) {
            return Err(DecodeError::Unsure);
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

    fn refusal(&self, error: &libyaml_safer::Error) -> DecodeError {
        let Some(mark) = error
            .problem_mark()
            .filter(|_| !self.engines_allow(error.problem()))
        else {
            return DecodeError::Unsure;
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
            _ if indent.contains('\t') => DecodeError::at(
                at,
                "a tab indents this line",
                "YAML takes only spaces there",
            ),
            "could not find expected ':'" => DecodeError::at(
                opened,
                "this line has no `: ` after its key",
                "write `key: value`, with a space after the colon",
            ),
            "found unexpected end of stream" => DecodeError::at(
                opened,
                "this quote is never closed",
                "add the closing quote",
            ),
            "did not find expected ',' or ']'" | "did not find expected ',' or '}'" => {
                DecodeError::at(
                    opened,
                    "this bracket is never closed, or a comma is missing after it",
                    None,
                )
            }
            "did not find expected key" => DecodeError::at(at, "a key is expected here", ALIGN),
            "did not find expected '-' indicator" => {
                DecodeError::at(at, "a `-` is expected here", ALIGN)
            }
            "mapping values are not allowed in this context" => DecodeError::at(
                at,
                "a `:` is out of place",
                "check the indent of this line and of the one above; text with `: ` in it needs quotes",
            ),
            "found character that cannot start any token" => DecodeError::at(
                at,
                "no value can start with this character",
                "put the value in quotes",
            ),
            problem => DecodeError::at(at, problem, None),
        }
    }

    /// Refuses the last event.
    fn refuse<T>(&self, problem: &'static str, help: &'static str) -> Result<T, DecodeError> {
        Err(DecodeError::at(self.bytes.start, problem, help))
    }

    /// The engines take the colon in `[a:]` as text, and know the escape `\'`.
    fn engines_allow(&self, problem: &str) -> bool {
        problem == "found unexpected ':'"
            || (problem == "found unknown escape character" && self.text.contains("\\'"))
    }

    fn document(&mut self) -> Result<Value, DecodeError> {
        let (Event::StreamStart { .. }, Event::DocumentStart { .. }) = (self.next()?, self.next()?)
        else {
            return Err(DecodeError::empty(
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

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, DecodeError> {
        if depth > Limit::Nesting.max() {
            return Err(DecodeError::Past(Limit::Nesting));
        }
        let start = self.bytes.start;
        let (value, anchor) = match event {
            Event::Alias { anchor } if self.open_anchors.contains(&anchor) => {
                return self.refuse(
                    "this alias is inside the value that it refers to",
                    "give the outer anchor another name",
                );
            }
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
            Event::SequenceStart { anchor, tag, .. } => {
                self.check_tag(tag.as_deref(), SEQUENCE_TAG)?;
                (self.inside(&anchor, |this| this.sequence(depth))?, anchor)
            }
            Event::MappingStart { anchor, tag, .. } => {
                self.check_tag(tag.as_deref(), MAPPING_TAG)?;
                (self.inside(&anchor, |this| this.mapping(depth))?, anchor)
            }
            _ => return Err(DecodeError::Unsure),
        };
        // Aliases share their values, so a bomb is cheap to build and is caught here.
        if value.weight() > Limit::ValueSize.max() {
            return Err(DecodeError::Past(Limit::ValueSize));
        }
        if value.depth() > Limit::Nesting.max() {
            return Err(DecodeError::Past(Limit::Nesting));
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

    /// A collection may have no tag but that of its own kind.
    fn check_tag(&self, tag: Option<&str>, own: &str) -> Result<(), DecodeError> {
        if tag.is_none_or(|tag| tag == own) {
            return Ok(());
        }
        self.refuse("the engine takes no such tag here", "remove the tag")
    }

    /// Reads a collection, during which its anchor may not be used.
    fn inside(
        &mut self,
        anchor: &Option<String>,
        read: impl FnOnce(&mut Self) -> Result<Value, DecodeError>,
    ) -> Result<Value, DecodeError> {
        let outer = self.open_anchors.len();
        self.open_anchors.extend(anchor.clone());
        let collection = read(self);
        self.open_anchors.truncate(outer);
        collection
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, DecodeError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::tuple(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, DecodeError> {
        let mut entries = Vec::new();
        let mut own = Vec::new();
        loop {
            let (key, is_merge) = match self.next()? {
                Event::MappingEnd => break,
                // The engines forget an anchor on a key.
                Event::Scalar {
                    value, style, tag, ..
                } => {
                    let key = self.key(&value, style, tag.as_deref())?;
                    (key, value == "<<" && tag.is_none())
                }
                Event::Alias { .. } => {
                    return self.refuse("an alias cannot be a key", "write the key out");
                }
                _ => return self.refuse_key(),
            };
            let key_start = self.bytes.start;
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            if is_merge {
                entries.extend_from_slice(self.merged(&value, key_start)?);
            } else {
                own.push(entry(&key, value));
                entries.extend(own.last().cloned());
            }
        }
        repeats_in(&own, &mut self.repeats);
        Ok(Value::object(entries))
    }

    fn key(&self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, DecodeError> {
        match convert(&self.scalar(text, style, tag)?, &Type::String) {
            Ok(key) if key.as_text().is_some() => Ok(self.map.leaf(self.scalar_bytes(), key)),
            _ => self.refuse_key(),
        }
    }

    fn refuse_key<T>(&self) -> Result<T, DecodeError> {
        self.refuse(
            "this key is not text",
            "put it, or a value that starts with `{{`, in quotes",
        )
    }

    /// The entries that `<<: value` adds. Unlike an alias, it copies them, so that counts against the budget.
    fn merged<'v>(&self, value: &'v Value, key_start: usize) -> Result<&'v [Entry], DecodeError> {
        // Only the newest engines merge a list of mappings.
        if value.as_sequence().is_some() {
            return Err(DecodeError::Unsure);
        }
        if value.as_mapping().is_none() {
            let help = "write `<<: *name`, with the anchor of a mapping";
            return Err(DecodeError::at(
                key_start,
                "`<<` can merge only a mapping",
                help,
            ));
        }
        self.extra_steps
            .update(|steps| steps + STEPS_PER_MERGED_ENTRY * value.child_count());
        if self.extra_steps.get() > Limit::Steps.max() {
            return Err(DecodeError::Past(Limit::Steps));
        }
        Ok(value.entries())
    }

    fn scalar(
        &self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&str>,
    ) -> Result<Value, DecodeError> {
        let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
        let text = text
            .strip_suffix(LAST_BREAK)
            .filter(|_| is_block)
            .unwrap_or(text);
        match tag {
            Some(STRING_TAG) => Ok(Value::string(text)),
            Some(tag) if tag.starts_with('!') => self.refuse(
                "the engine knows no such tag",
                "put text that starts with `!` in quotes",
            ),
            Some(_) => Err(DecodeError::Unsure),
            // The engines read a block as if it were plain and then convert it to a string: `1.50` gives "1.5".
            None if is_block => {
                convert(&self.plain(text)?, &Type::String).map_err(|_| DecodeError::Unsure)
            }
            None if style == ScalarStyle::Plain => self.plain(text),
            None => Ok(Value::string(text)),
        }
    }

    /// The value of a scalar with no quotes and no tag.
    fn plain(&self, text: &str) -> Result<Value, DecodeError> {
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

fn numeric(text: &str) -> Result<Value, DecodeError> {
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
    // Versions differ on `1_000` and `-0x1f`, and read a hexadecimal number of up to 64 bits.
    let digits = text.replace('_', "");
    let unsigned = digits.trim_start_matches(['+', '-']);
    let has_base = [("0x", 16), ("0o", 8)].into_iter().any(|(prefix, base)| {
        let digits = unsigned
            .strip_prefix(prefix)
            .filter(|digits| !digits.is_empty());
        digits.is_some_and(|digits| digits.chars().all(|c| c.is_digit(base)))
    });
    if has_base || (text.contains('_') && Number::parse(&digits).is_ok()) {
        Err(DecodeError::Unsure)
    } else {
        Ok(Value::string(text))
    }
}
