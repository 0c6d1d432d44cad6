//! Where the cursor is in native syntax or JSON, by brackets and names alone, so that the file need not parse.
//!
//! ```hcl
//! module "app" {
//!   pools = [{ size = 1, |
//! ```
//!
//! At the `|`, the cursor is in the block `module "app"`, at a key beside `size`, on the path `.pools[0]`.

use crate::base::source::Text;
use crate::lang::syntax::scanner::{Lexeme, Token};
use crate::lang::syntax::tokens::{Strings, Tokens};
use crate::lang::value::{PathStep, normalize};
use std::ops::Range;

/// Nobody types deeper than this, and it bounds all that is done with a path.
const MAX_BRACKETS: usize = 100;

/// Functions whose arguments have the shape of their result.
const SHAPE_KEEPERS: [&str; 6] = ["merge", "concat", "tolist", "tomap", "toset", "sensitive"];

#[derive(Debug, PartialEq)]
pub struct Cursor {
    /// The blocks around it, outermost first.
    pub blocks: Vec<Block>,
    /// From the innermost block, or the top of the file, to the value or to the mapping that the key is in.
    pub path: Vec<PathStep>,
    pub spot: Spot,
    /// What is written there, without its quotes. It is empty between words.
    pub word: Range<usize>,
    pub quotes: Quotes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub kind: Text,
    /// The first one.
    pub label: Option<Text>,
    /// The offset after its opening brace.
    body_start: usize,
}

impl Block {
    /// The text of one of its arguments with the quotes, if that is a string. `text` is that of the whole file.
    pub fn string_argument<'t>(&self, text: &'t str, name: &str) -> Option<&'t str> {
        let mut tokens = Tokens::new(text.as_bytes(), Strings::Templates);
        tokens.skip_to(self.body_start);
        let mut depth: usize = 0;
        let mut last_two = ["", ""];
        loop {
            let Lexeme { token, start, end } = tokens.take();
            let word = text.get(start..end)?;
            match token {
                Token::Quote if depth == 0 && last_two == [name, "="] => return Some(word),
                Token::Open(_) => depth += 1,
                Token::Close(_) => depth = depth.checked_sub(1)?,
                Token::End => return None,
                _ => {}
            }
            last_two = [last_two[1], word];
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Spot {
    Key {
        /// `None` between words.
        name: Option<Text>,
        /// The other keys of the mapping.
        others: Vec<Text>,
        /// `=` or `:` follows.
        has_value: bool,
    },
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quotes {
    None,
    Closed,
    Unclosed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Mapping,
    List,
    /// What is in it stands in its place: the top of a JSON file, or the arguments of `merge`.
    Transparent,
    /// A `for`, an index or any other call.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    Key,
    Equals,
    /// The further labels of a block, or its brace.
    Labels,
    Value,
    /// The `(` after one of [`SHAPE_KEEPERS`].
    Arguments,
    Separator,
}

/// The file itself, or a bracket that is open.
struct Level {
    kind: Kind,
    closer: Option<u8>,
    expected: Expected,
    keys: Vec<Text>,
    /// The first word after the last key, in case that key starts a block.
    label: Option<Text>,
    /// The block whose body this is.
    block: Option<Block>,
    /// How many values have begun.
    count: usize,
}

impl Level {
    fn new(kind: Kind, closer: Option<u8>) -> Level {
        let mut level = Level {
            kind,
            closer,
            expected: Expected::Separator,
            keys: Vec::new(),
            label: None,
            block: None,
            count: 0,
        };
        level.next_item();
        level
    }

    fn next_item(&mut self) {
        self.expected = match self.kind {
            Kind::Mapping => Expected::Key,
            _ => Expected::Value,
        };
    }

    /// The step to the value that has begun, or is about to.
    fn step(&self) -> Option<PathStep> {
        match (self.kind, self.expected) {
            (Kind::Mapping, Expected::Key) | (Kind::Transparent | Kind::Opaque, _) => None,
            (Kind::Mapping, _) => self.keys.last().cloned().map(PathStep::Attribute),
            (Kind::List, Expected::Value) => Some(PathStep::Index(self.count)),
            (Kind::List, _) => Some(PathStep::Index(self.count.saturating_sub(1))),
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    is_json: bool,
    /// Never empty.
    levels: Vec<Level>,
}

impl Cursor {
    /// `None` in a comment, and wherever neither a key nor a value can stand.
    pub fn at(text: &str, offset: usize, is_json: bool) -> Option<Cursor> {
        let (top, strings) = if is_json {
            (Kind::Transparent, Strings::Plain)
        } else {
            (Kind::Mapping, Strings::Templates)
        };
        let mut reader = Reader {
            text,
            tokens: Tokens::new(text.as_bytes(), strings),
            is_json,
            levels: vec![Level::new(top, None)],
        };
        let (word, quotes) = reader.read_up_to(offset)?;
        if reader.levels.iter().any(|level| level.kind == Kind::Opaque) {
            return None;
        }
        let levels = &reader.levels;
        let blocks = levels
            .iter()
            .filter_map(|level| level.block.clone())
            .collect();
        let body = levels.iter().rposition(|level| level.block.is_some());
        let path = levels[body.unwrap_or(0)..]
            .iter()
            .filter_map(Level::step)
            .collect();
        let spot = match reader.levels.last()?.expected {
            Expected::Key => reader.key(!word.is_empty() || quotes != Quotes::None),
            Expected::Value => Spot::Value,
            _ => return None,
        };
        Some(Cursor {
            blocks,
            path,
            spot,
            word,
            quotes,
        })
    }

    /// The path to the value that the word is, or is the key of. `None` between keys.
    pub fn path_to_word(&self) -> Option<Vec<PathStep>> {
        let mut path = self.path.clone();
        if let Spot::Key { name, .. } = &self.spot {
            path.push(PathStep::Attribute(name.clone()?));
        }
        Some(path)
    }
}

impl Reader<'_> {
    /// Stops before the word at the offset, and gives it.
    fn read_up_to(&mut self, offset: usize) -> Option<(Range<usize>, Quotes)> {
        loop {
            let before = self.tokens.clone();
            let lexeme = self.tokens.take();
            let Lexeme { token, start, end } = lexeme;
            let is_closed = token == Token::Quote;
            let is_in_word = start <= offset && offset + usize::from(is_closed) <= end;
            let word = match token {
                Token::Name | Token::Number if is_in_word => (start..end, Quotes::None),
                Token::Quote if is_in_word => (start + 1..end - 1, Quotes::Closed),
                Token::UnclosedQuote if is_in_word => (start + 1..end, Quotes::Unclosed),
                _ if start >= offset => {
                    let gap = self.text.get(before.offset()..offset)?.trim();
                    let is_in_comment = !gap.is_empty() && !gap.ends_with("*/");
                    if is_in_comment {
                        return None;
                    }
                    (offset..offset, Quotes::None)
                }
                _ if end > offset || token == Token::End => return None,
                _ => {
                    self.follow(lexeme)?;
                    continue;
                }
            };
            self.tokens = before;
            return Some(word);
        }
    }

    /// Reads on to the end of the mapping, for the keys that come after the cursor.
    fn key(&mut self, is_written: bool) -> Spot {
        let name = is_written.then(|| {
            let word = self.tokens.take();
            self.name(word)
        });
        let has_value = matches!(self.tokens.peek(), Token::Equals | Token::Colon);
        let own = self.levels.len() - 1;
        if is_written {
            self.levels[own].expected = Expected::Equals;
        }
        loop {
            let lexeme = self.tokens.take();
            let ends_mapping = match lexeme.token {
                Token::Close(bracket) => self.opener_of(bracket).is_some_and(|level| level <= own),
                token => token == Token::End,
            };
            if ends_mapping || self.follow(lexeme).is_none() {
                break;
            }
        }
        Spot::Key {
            name,
            others: std::mem::take(&mut self.levels[own].keys),
            has_value,
        }
    }

    fn opener_of(&self, closer: u8) -> Option<usize> {
        let mut levels = self.levels.iter();
        levels.rposition(|level| level.closer == Some(closer))
    }

    fn name(&self, word: Lexeme) -> Text {
        let written = &self.text[word.start..word.end];
        if written.contains('\\')
            && let Ok(unescaped) = serde_json::from_str::<String>(written)
        {
            return normalize(unescaped);
        }
        normalize(written.trim_matches('"'))
    }

    /// `None` past the limit of brackets.
    fn follow(&mut self, lexeme: Lexeme) -> Option<()> {
        match lexeme.token {
            Token::Open(bracket) => self.open(bracket, lexeme.end)?,
            Token::Close(bracket) => {
                let level = self.opener_of(bracket);
                self.levels.truncate(level.unwrap_or(usize::MAX));
            }
            _ => self.advance(lexeme)?,
        }
        (self.levels.len() <= MAX_BRACKETS).then_some(())
    }

    fn open(&mut self, bracket: u8, end: usize) -> Option<()> {
        let is_at_top = self.levels.len() == 1 && !self.is_json;
        let outer = self.levels.last_mut()?;
        let is_block = bracket == b'{'
            && (is_at_top || outer.block.is_some())
            && matches!(outer.expected, Expected::Equals | Expected::Labels);
        let block = outer.keys.last().filter(|_| is_block).map(|kind| Block {
            kind: kind.clone(),
            label: outer.label.clone(),
            body_start: end,
        });
        let kind = match (outer.expected, bracket) {
            _ if is_block => Kind::Mapping,
            (Expected::Value, b'{') => Kind::Mapping,
            (Expected::Value, b'[') => Kind::List,
            (Expected::Value | Expected::Arguments, b'(') => Kind::Transparent,
            _ => Kind::Opaque,
        };
        outer.count += usize::from(outer.expected == Expected::Value);
        outer.expected = Expected::Separator;
        let closer = match bracket {
            b'{' => b'}',
            b'[' => b']',
            _ => b')',
        };
        self.levels.push(Level {
            block,
            ..Level::new(kind, Some(closer))
        });
        Some(())
    }

    /// Follows a token that is no bracket.
    fn advance(&mut self, lexeme: Lexeme) -> Option<()> {
        let is_word = matches!(
            lexeme.token,
            Token::Name | Token::Quote | Token::UnclosedQuote | Token::Number
        );
        let is_name = is_word
            && matches!(
                self.levels.last()?.expected,
                Expected::Key | Expected::Equals
            );
        let name = is_name.then(|| self.name(lexeme));
        let written = self.text.get(lexeme.start..lexeme.end)?;
        let level = self.levels.last_mut()?;
        match (level.expected, lexeme.token) {
            _ if written == "for" && self.tokens.peek() == Token::Name => level.kind = Kind::Opaque,
            (Expected::Value, Token::Newline) if self.is_json => {}
            // The comma before a new line is often not yet written.
            (_, Token::Newline | Token::Comma) => level.next_item(),
            (Expected::Key, _) if is_word => {
                level.keys.extend(name);
                level.label = None;
                level.expected = Expected::Equals;
            }
            (Expected::Equals | Expected::Labels, _) if is_word => {
                level.label = level.label.take().or(name);
                level.expected = Expected::Labels;
            }
            (Expected::Equals, Token::Equals | Token::Colon) => level.expected = Expected::Value,
            (Expected::Value, _) => {
                level.count += 1;
                level.expected = if SHAPE_KEEPERS.contains(&written) {
                    Expected::Arguments
                } else {
                    Expected::Separator
                };
            }
            _ => level.expected = Expected::Separator,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::value::print;

    /// The path and the spot at `|`.
    fn seen(marked: &str) -> Option<String> {
        let text = marked.replace('|', "");
        let cursor = Cursor::at(&text, marked.find('|')?, text.starts_with('{'))?;
        let path = print::path("", &cursor.path);
        Some(match cursor.spot {
            Spot::Key { others, .. } => format!("{path} key beside {}", others.join(",")),
            Spot::Value => format!("{path} value {}", &text[cursor.word]),
        })
    }

    #[test]
    fn the_place_is_found_in_half_written_text() {
        for (text, expected) in [
            ("a = 1\nb|\nc = 2", " key beside a,c"),
            ("a = {\n b = [{}, {\n c = 1\n |", ".a.b[1] key beside c"),
            ("a = { \"x y\" = { b = \"p|", ".a[\"x y\"].b value p"),
            ("a = \"${f(\"}\")}{\"\nb = |", ".b value "),
            ("a = <<-E\r\n {\r\n E\r\nb = [|]", ".b[0] value "),
            ("a = \"open\nb = { # }\n|}", ".b key beside "),
            ("run \"r\" {\n variables {\n a = { | }", ".a key beside "),
            ("a = merge(x, { b = 1, | })", ".a key beside b"),
            ("{\"a\": {\"b\":\n [\"|\"]}}", ".a.b[0] value "),
            ("{\"a\": 1\n \"|\"\n \"c\": {\"d\": 2}}", " key beside a,c"),
        ] {
            assert_eq!(seen(text).as_deref(), Some(expected), "{text}");
        }
        for text in [
            "# a|",
            "a = 1 |",
            "a = <<E\n|\nE",
            "a = [for x in y : { | }]",
        ] {
            assert_eq!(seen(text), None, "{text}");
        }
    }

    #[test]
    fn any_text_gives_a_word_inside_it() {
        let mut random = fastrand::Rng::with_seed(14);
        let pieces: Vec<&str> = "a é 🚀 \" \\ ${ { } [ ] ( ) = : , \n \r\n # /* */ <<a\n for merge"
            .split(' ')
            .chain([" "])
            .collect();
        for _ in 0..500 {
            let text: String = (0..20)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            for (offset, _) in text.char_indices() {
                let cursor = Cursor::at(&text, offset, random.bool());
                assert!(cursor.is_none_or(|cursor| text.get(cursor.word).is_some()));
            }
        }
    }
}
