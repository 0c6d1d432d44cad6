//! Finds the literal values in a text, and which of them are likely secrets.
//!
//! ```hcl
//! db = { password = "hunter2", port = 5432
//! ```
//!
//! has two leaves, and the first is a likely secret. The text may be native syntax or JSON, and may be broken
//! anywhere, so this reads tokens and not a tree. It never fails, and where it is unsure it calls a value secret.

use crate::base::source::{File, FileKind, Span};
use crate::lang::syntax::scanner::{Lexeme, Token};
use crate::lang::syntax::tokens::{Strings, Tokens};
use crate::lang::value::likely::{
    is_name_of_pair, is_plain_key, is_secret_name, is_value_of_pair, looks_secret,
};
use std::borrow::Cow;
use std::ops::Range;

/// A string, a number, a heredoc, a comment or, outside code, a bare word.
pub struct Leaf {
    pub span: Span,
    /// The offset of the top-level assignment that it belongs to.
    pub statement: u32,
    pub is_likely_secret: bool,
    pub is_comment: bool,
}

/// The leaves in a part of a file, in order. The part must not start inside a block.
pub fn leaves(file: &File, part: Span) -> Vec<Leaf> {
    match file.kind {
        // Its leaves are those of its decoded value.
        FileKind::Data => return Vec::new(),
        FileKind::Template => return secrets_in_prose(file),
        _ => {}
    }
    let is_json = file.kind == FileKind::Values && file.bytes.trim_ascii_start().starts_with(b"{");
    let is_code = file.kind == FileKind::Configuration;
    let strings = if is_code {
        Strings::Templates
    } else {
        Strings::Plain
    };
    let mut outliner = Outliner {
        file,
        utf8: str::from_utf8(&file.bytes).unwrap_or_default(),
        is_code,
        top_depth: 1 + usize::from(is_json),
        tokens: Tokens::new(&file.bytes, strings).with_comments(),
        levels: vec![Level::default()],
        statement: 0,
        leaves: Vec::new(),
    };
    let part = file.range(part);
    if part.start > 0 {
        outliner.tokens.skip_to(part.start);
    }
    while outliner.tokens.offset() < part.end {
        outliner.token();
    }
    outliner.leaves
}

/// For text of any syntax: in each line that looks secret, the part after the first `=` or `:`.
fn secrets_in_prose(file: &File) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for line in (1..=file.line_count()).filter(|line| looks_secret(&file.line_text(*line))) {
        let range = file.line(line);
        let sign = file.bytes[range.clone()]
            .iter()
            .position(|byte| b"=:".contains(byte));
        let span = file.span(range.start + sign.map_or(0, |at| at + 1)..range.end);
        leaves.push(Leaf {
            span,
            statement: 0,
            is_likely_secret: true,
            is_comment: false,
        });
    }
    leaves
}

/// The text between a pair of brackets, or the top of the file.
#[derive(Default)]
struct Level {
    /// It lies in the value of a secret's name.
    is_secret: bool,
    /// Its elements have no names: it is a list, or the arguments of a call.
    is_list: bool,
    /// It is the body of a `variable` or an `output` with a secret's name.
    declares_secret: bool,
    /// It has had `name = "DB_PASSWORD"`, so its `value` is secret.
    names_secret: bool,
    /// The leaves of its `value`, in case the name of the pair comes after that.
    pair_value: Range<usize>,
    /// The name whose value is being read.
    name: Option<Range<usize>>,
    name_is_secret: bool,
    name_is_pair_value: bool,
    has_value: bool,
    /// The words so far of what may be a block's header.
    header: Vec<Range<usize>>,
}

impl Level {
    fn end_assignment(&mut self) {
        self.name = None;
        self.name_is_secret = false;
        self.name_is_pair_value = false;
        self.has_value = false;
        self.header.clear();
    }
}

struct Outliner<'f> {
    file: &'f File,
    /// Its text, or nothing if any of it is not UTF-8. It saves checking each token.
    utf8: &'f str,
    /// In code, a bare word is a reference. Elsewhere it is text that has lost its quotes.
    is_code: bool,
    /// How many levels are open at a top-level assignment.
    top_depth: usize,
    tokens: Tokens<'f>,
    levels: Vec<Level>,
    statement: u32,
    leaves: Vec<Leaf>,
}

impl<'f> Outliner<'f> {
    fn level(&mut self) -> &mut Level {
        let last = self.levels.len() - 1;
        &mut self.levels[last]
    }

    /// The text of a token, without its quotes.
    fn text(&self, range: &Range<usize>) -> Cow<'f, str> {
        let text = match self.utf8.get(range.clone()) {
            Some(text) => text,
            None => {
                return unquoted(&String::from_utf8_lossy(&self.file.bytes[range.clone()]))
                    .to_owned()
                    .into();
            }
        };
        unquoted(text).into()
    }

    fn end_of_line(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.file.bytes[from..])
            .map_or(self.file.bytes.len(), |offset| from + offset)
    }

    fn token(&mut self) {
        let Lexeme { token, start, end } = self.tokens.take();
        match token {
            Token::Newline => self.separator(false),
            Token::Comma => self.separator(true),
            Token::Open(bracket) => self.open(bracket, start),
            Token::Close(_) => self.levels.truncate((self.levels.len() - 1).max(1)),
            Token::Comment => self.comment(start..end),
            Token::Quote | Token::UnclosedQuote | Token::Heredoc => {
                self.word_or_string(start..end, true);
            }
            _ => self.bare_word(start, end),
        }
    }

    /// A value that has lost its quotes, such as `p@ss#1`, is one word and not several tokens.
    fn bare_word(&mut self, start: usize, end_of_token: usize) {
        let bytes = &self.file.bytes;
        let signs = bytes[start..end_of_token].iter();
        let start = start + signs.take_while(|&&byte| ends_word(byte)).count();
        if start < end_of_token {
            let length = bytes[start..].iter().take_while(|&&byte| !ends_word(byte));
            let word = start..start + length.count();
            self.tokens.skip_to(word.end);
            self.word_or_string(word.clone(), false);
            // The token `~}` ends with a bracket.
            if word.end < end_of_token && bytes[word.end] == b'}' {
                self.levels.truncate((self.levels.len() - 1).max(1));
            }
        }
    }

    fn separator(&mut self, is_comma: bool) {
        // At the top of a native file, a comma can only be part of an unquoted value.
        let is_stray_comma = is_comma && self.levels.len() == 1;
        let count = self.leaves.len();
        let level = self.level();
        if level.name_is_pair_value {
            level.pair_value.end = count;
        }
        // JSON may put a value on the line after its name.
        if (level.has_value || level.name.is_none()) && !is_stray_comma {
            level.end_assignment();
        }
    }

    fn open(&mut self, bracket: u8, start: usize) {
        let header = std::mem::take(&mut self.level().header);
        let declares_secret = match &header[..] {
            [kind, name] => {
                matches!(&*self.text(kind), "variable" | "output")
                    && is_secret_name(&self.text(name))
            }
            _ => false,
        };
        let follows_name = self.file.bytes[..start]
            .last()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b']');
        // An index chooses a secret and a path leads to one, but neither is secret itself.
        let is_path = bracket == b'('
            && [&b"file"[..], b"fileexists", b"filebase64"]
                .iter()
                .any(|name| {
                    self.file.bytes[..start]
                        .strip_suffix(*name)
                        .is_some_and(|before| !before.ends_with(b"template"))
                });
        let only_leads_there = self.is_code && ((bracket == b'[' && follows_name) || is_path);
        let outer = self.level();
        outer.has_value = true;
        let is_secret = (outer.is_secret || outer.name_is_secret) && !only_leads_there;
        self.levels.push(Level {
            is_secret,
            is_list: bracket != b'{',
            declares_secret,
            ..Level::default()
        });
    }

    fn comment(&mut self, range: Range<usize>) {
        let text = self.text(&range);
        let is_about_secret = looks_secret(&text) || text.split_whitespace().any(is_secret_name);
        let level = self.level();
        // A comment after a secret is often its old value.
        let is_likely_secret = is_about_secret || level.is_secret || level.name_is_secret;
        self.leaves.push(Leaf {
            span: self.file.span(range),
            statement: self.statement,
            is_likely_secret,
            is_comment: true,
        });
    }

    fn word_or_string(&mut self, range: Range<usize>, is_string: bool) {
        let is_before_sign = match self.file.bytes[range.end..].trim_ascii_start() {
            [b'=', b'=' | b'>', ..] | [b':', b':' | b'/', ..] => false,
            [b'=' | b':', ..] => true,
            _ => false,
        };
        let level = self.level();
        if is_before_sign && level.name.is_none() && !level.is_list {
            self.name(range);
        } else if is_before_sign && !level.name_is_secret && is_secret_name(&self.text(&range)) {
            // A comma, a line break or a bracket is missing before it.
            self.name(range);
        } else {
            self.value(range, is_string);
        }
    }

    fn name(&mut self, range: Range<usize>) {
        if self.levels.len() <= self.top_depth {
            self.statement = self.file.span(range.clone()).start;
        }
        let name = self.text(&range);
        let count = self.leaves.len();
        let level = self.level();
        if level.name_is_pair_value {
            level.pair_value.end = count;
        }
        level.name_is_pair_value = is_value_of_pair(&name);
        if level.name_is_pair_value {
            level.pair_value = count..count;
        }
        level.name = Some(range.clone());
        level.has_value = false;
        level.name_is_secret = is_secret_name(&name)
            || (level.declares_secret && matches!(&*name, "default" | "value" | "type"))
            || (level.names_secret && level.name_is_pair_value);
        if (level.is_secret && !is_plain_key(&name)) || looks_secret(&name) {
            self.push(range, true);
        }
    }

    fn value(&mut self, range: Range<usize>, is_string: bool) {
        let text = self.text(&range);
        let own_name = self.level().name.clone();
        let is_name_of_secret = own_name.is_some_and(|name| is_name_of_pair(&self.text(&name)))
            && is_secret_name(&text);
        if is_name_of_secret {
            let earlier_value = std::mem::take(&mut self.level().pair_value);
            for leaf in &mut self.leaves[earlier_value] {
                leaf.is_likely_secret = true;
            }
        }
        let is_code = self.is_code;
        let level = self.level();
        level.has_value = true;
        level.names_secret |= is_name_of_secret;
        if level.name.is_none() && level.header.len() < 3 {
            level.header.push(range.clone());
        }
        let is_only_reference =
            text.starts_with("${") && text.find('}') == Some(text.len() - 1) && !text.contains('"');
        let is_leaf = match &*text {
            "" => false,
            _ if is_string => !(is_code && is_only_reference),
            "true" | "false" | "null" => false,
            _ => !is_code || text.starts_with(|c: char| c.is_ascii_digit()),
        };
        if is_leaf {
            let is_likely_secret = level.is_secret || level.name_is_secret || looks_secret(&text);
            self.push(range.clone(), is_likely_secret);
        }
        if !is_string && !is_code {
            self.unquoted_url(range);
        }
    }

    /// Without quotes, a URL falls into several words and a comment, of which none looks secret alone.
    fn unquoted_url(&mut self, first_word: Range<usize>) {
        if self.file.bytes[first_word.end..].starts_with(b"://") {
            let rest = first_word.end..self.end_of_line(first_word.end);
            self.tokens.skip_to(rest.end);
            self.push(rest.clone(), looks_secret(&self.text(&rest)));
        }
    }

    fn push(&mut self, range: Range<usize>, is_likely_secret: bool) {
        self.leaves.push(Leaf {
            span: self.file.span(range),
            statement: self.statement,
            is_likely_secret,
            is_comment: false,
        });
    }
}

fn unquoted(token: &str) -> &str {
    let inside = token.strip_prefix('"');
    inside.map_or(token, |rest| rest.strip_suffix('"').unwrap_or(rest))
}

fn ends_word(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t'
            | b'\r'
            | b'\n'
            | b','
            | b'='
            | b':'
            | b'"'
            | b'{'
            | b'}'
            | b'['
            | b']'
            | b'('
            | b')'
    )
}
