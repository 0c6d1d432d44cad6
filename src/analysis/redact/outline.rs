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
    is_name_of_pair, is_plain_key, is_secret_name, is_secret_option, is_value_of_pair, looks_secret,
};
use std::borrow::Cow;
use std::ops::Range;

/// A string, a number, a heredoc, a comment or, outside code, a bare word.
#[derive(Clone)]
pub struct Leaf {
    pub span: Span,
    /// The offset of the top-level assignment that it belongs to.
    pub statement: u32,
    pub is_likely_secret: bool,
    pub is_comment: bool,
}

/// The leaves in a part of a file. The text is read only as far as they are asked for.
pub struct Outline {
    /// The bytes that have not been read yet.
    rest: Range<usize>,
    /// Those that are open where the rest starts.
    levels: Vec<Level>,
    statement: u32,
    leaves: Vec<Leaf>,
}

impl Outline {
    /// The part must not start inside a block.
    pub fn new(file: &File, part: Span) -> Outline {
        let (rest, leaves) = match file.kind {
            // Its leaves are those of its decoded value.
            FileKind::Data => (0..0, Vec::new()),
            FileKind::Template => (0..0, secrets_in_prose(file)),
            _ => (file.range(part), Vec::new()),
        };
        Outline {
            rest,
            levels: vec![Level::default()],
            statement: 0,
            leaves,
        }
    }

    /// The leaves that overlap a span, in order.
    pub fn leaves_at(&mut self, file: &File, span: Span) -> &[Leaf] {
        if !self.rest.is_empty() && self.rest.start < span.end as usize {
            self.read_past(file, span.end as usize);
        }
        let first = self
            .leaves
            .partition_point(|leaf| leaf.span.end <= span.start);
        let count = self.leaves[first..].partition_point(|leaf| leaf.span.start < span.end);
        &self.leaves[first..first + count]
    }

    /// The last top-level assignment that starts at or before an offset, and has any leaf.
    pub fn statement_at(&mut self, file: &File, offset: u32) -> Option<u32> {
        while !self.rest.is_empty()
            && self
                .leaves
                .last()
                .is_none_or(|leaf| leaf.span.end <= offset)
        {
            self.read_past(file, offset as usize);
        }
        let after = self.leaves.partition_point(|leaf| leaf.statement <= offset);
        self.leaves[..after].last().map(|leaf| leaf.statement)
    }

    /// Reads until nothing that follows can make a secret of a leaf that has been read.
    fn read_past(&mut self, file: &File, offset: usize) {
        /// Each start has a cost of its own, which this many bytes outweigh.
        const MIN_STEP: usize = 512;
        let is_json =
            file.kind == FileKind::Values && file.bytes.trim_ascii_start().starts_with(b"{");
        let is_code = file.kind == FileKind::Configuration;
        let strings = if is_code {
            Strings::Templates
        } else {
            Strings::Plain
        };
        let Range { start, end } = self.rest;
        let mut goal = offset.max(start + MIN_STEP).min(end);
        let mut outliner = Outliner {
            file,
            utf8: file.bytes[start..goal]
                .utf8_chunks()
                .next()
                .map_or("", |it| it.valid()),
            utf8_start: start,
            is_code,
            top_depth: 1 + usize::from(is_json),
            tokens: Tokens::new(&file.bytes, strings).with_comments(),
            outline: self,
        };
        outliner.tokens.skip_to(start);
        while outliner.tokens.offset() < goal
            || (outliner.awaits_name_of_pair() && outliner.tokens.offset() < end)
        {
            // How strings are read after an unclosed one depends on that one.
            if outliner.token() == Token::UnclosedQuote {
                goal = end;
            }
        }
        self.rest.start = outliner.tokens.offset();
    }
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
    /// Its last element is an option such as `"--password"`.
    follows_secret_option: bool,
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
    /// Text from the offset `utf8_start` that is known to be UTF-8. It saves checking each token.
    utf8: &'f str,
    utf8_start: usize,
    /// In code, a bare word is a reference. Elsewhere it is text that has lost its quotes.
    is_code: bool,
    /// How many levels are open at a top-level assignment.
    top_depth: usize,
    tokens: Tokens<'f>,
    outline: &'f mut Outline,
}

impl<'f> Outliner<'f> {
    fn level(&mut self) -> &mut Level {
        let last = self.outline.levels.len() - 1;
        &mut self.outline.levels[last]
    }

    /// The text of a token, without its quotes.
    fn text(&self, range: &Range<usize>) -> Cow<'f, str> {
        let start = range.start.checked_sub(self.utf8_start);
        let text = match start.and_then(|start| self.utf8.get(start..start + range.len())) {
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

    /// Whether the `value` of a pair has been read, so that a `name` after it could make it a secret.
    fn awaits_name_of_pair(&self) -> bool {
        let mut levels = self.outline.levels.iter();
        levels.any(|level| level.name_is_pair_value || !level.pair_value.is_empty())
    }

    fn token(&mut self) -> Token {
        let Lexeme { token, start, end } = self.tokens.take();
        match token {
            Token::Newline => self.separator(false),
            Token::Comma => self.separator(true),
            Token::Open(bracket) => self.open(bracket, start),
            Token::Close(_) => self
                .outline
                .levels
                .truncate((self.outline.levels.len() - 1).max(1)),
            Token::Comment => self.comment(start..end),
            Token::Quote | Token::UnclosedQuote | Token::Heredoc => {
                self.word_or_string(start..end, true);
            }
            _ => self.bare_word(start, end),
        }
        token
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
                self.outline
                    .levels
                    .truncate((self.outline.levels.len() - 1).max(1));
            }
        }
    }

    fn separator(&mut self, is_comma: bool) {
        // At the top of a native file, a comma can only be part of an unquoted value.
        let is_stray_comma = is_comma && self.outline.levels.len() == 1;
        let count = self.outline.leaves.len();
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
        self.outline.levels.push(Level {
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
        self.outline.leaves.push(Leaf {
            span: self.file.span(range),
            statement: self.outline.statement,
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
        if self.outline.levels.len() <= self.top_depth {
            self.outline.statement = self.file.span(range.clone()).start;
        }
        let name = self.text(&range);
        let count = self.outline.leaves.len();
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
            for leaf in &mut self.outline.leaves[earlier_value] {
                leaf.is_likely_secret = true;
            }
        }
        let is_code = self.is_code;
        let level = self.level();
        level.has_value = true;
        level.names_secret |= is_name_of_secret;
        let is_option = level.is_list && is_secret_option(&text);
        let follows_secret_option = std::mem::replace(&mut level.follows_secret_option, is_option);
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
            let is_likely_secret = level.is_secret
                || level.name_is_secret
                || follows_secret_option
                || looks_secret(&text);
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
        self.outline.leaves.push(Leaf {
            span: self.file.span(range),
            statement: self.outline.statement,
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::source::Sources;
    use crate::base::world::Overlay;
    use std::sync::Arc;

    #[test]
    fn reading_in_steps_gives_the_leaves_of_reading_at_once() {
        let long = format!("\"{}\"", "x".repeat(300));
        let pieces = [
            "{",
            "}",
            "[",
            "]",
            ",",
            "\n",
            "value = ",
            "name = ",
            "\"db_password\"",
            "token = ",
            "\"é\"",
            "\"${a",
            "# c\n",
            &long,
        ];
        let mut random = fastrand::Rng::with_seed(24);
        for _ in 0..500 {
            let text: String = (0..60)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let mut world = Overlay::empty();
            world.write("main.tf".as_ref(), text.as_bytes());
            let sources = Sources::new(Arc::new(world));
            let file = sources
                .open(FileKind::Configuration, "main.tf".as_ref())
                .unwrap();
            let (mut whole, mut in_steps) = (
                Outline::new(&file, file.whole()),
                Outline::new(&file, file.whole()),
            );
            whole.leaves_at(&file, file.whole());
            for start in (0..text.len() - 40).step_by(40) {
                let secrets = |outline: &mut Outline| {
                    let leaves = outline.leaves_at(&file, file.span(start..start + 40));
                    Vec::from_iter(leaves.iter().map(|it| (it.span, it.is_likely_secret)))
                };
                assert_eq!(secrets(&mut in_steps), secrets(&mut whole), "{text}");
            }
        }
    }
}
