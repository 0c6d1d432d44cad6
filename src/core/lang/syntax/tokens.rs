//! The tokens of a text that may not parse, in native syntax or JSON.
//!
//! This is for code that works on text and not on a tree: the editor in a half-written file, the aligner of fixes,
//! and redaction. It never fails. Unlike the [`scanner`], it gives a whole string or heredoc as one token:
//!
//! ```hcl
//! name = "web-${lookup(var.sizes, "}")}" # old
//! ```
//!
//! gives `Name`, `Equals`, `Quote` (the whole string), `Comment` (if asked for) and `Newline`.

use super::scanner::{self, Lexeme, Token};

/// Whether `${` and `%{` start an interpolation inside a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strings {
    /// They do, as in native syntax.
    Templates,
    /// They are ordinary text, as in JSON.
    Plain,
}

#[derive(Clone)]
pub struct Tokens<'a> {
    bytes: &'a [u8],
    at: usize,
    strings: Strings,
    keeps_comments: bool,
    /// How far an unclosed string was followed. Strings that start before this offset may not span lines, so that a
    /// file full of unclosed interpolations is still read in linear time.
    searched_until: usize,
    /// The end of the line that [`Self::end_of_line`] last found.
    line_end: usize,
}

/// What is open inside a string.
#[derive(Clone, Copy)]
enum Open {
    Quote,
    /// An interpolation, or an object inside one.
    Brace,
}

impl<'a> Tokens<'a> {
    /// Starts after any byte order mark, and skips comments.
    pub fn new(bytes: &'a [u8], strings: Strings) -> Self {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Tokens {
            bytes,
            at: bytes.len() - text.len(),
            strings,
            keeps_comments: false,
            searched_until: 0,
            line_end: 0,
        }
    }

    /// Also gives each comment, as a [`Token::Comment`] without its line ending.
    pub fn with_comments(self) -> Self {
        Tokens {
            keeps_comments: true,
            ..self
        }
    }

    /// Where the last token ended.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Continues at a later offset, for a caller that has read some text in its own way.
    pub fn skip_to(&mut self, offset: usize) {
        self.at = offset.clamp(self.at, self.bytes.len());
    }

    /// The next token. After the last one, this gives [`Token::End`] for ever.
    pub fn take(&mut self) -> Lexeme {
        let lexeme = self.comment().unwrap_or_else(|| self.token());
        self.at = lexeme.end;
        lexeme
    }

    /// The kind of the next token.
    pub fn peek(&self) -> Token {
        self.clone().take().token
    }

    fn comment(&mut self) -> Option<Lexeme> {
        if !self.keeps_comments {
            return None;
        }
        let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t');
        let start = self.at + self.bytes[self.at..].iter().take_while(is_space).count();
        let end = match &self.bytes[start..] {
            [b'#', ..] | [b'/', b'/', ..] => self.end_of_line(start),
            [b'/', b'*', inside @ ..] => memchr::memmem::find(inside, b"*/")
                .map_or(self.bytes.len(), |length| start + length + 4),
            _ => return None,
        };
        let token = Token::Comment;
        Some(Lexeme { token, start, end })
    }

    fn token(&mut self) -> Lexeme {
        let lexeme = scanner::scan(self.bytes, self.at);
        let start = lexeme.start;
        let (token, end) = match self.bytes[start..] {
            [b'"', ..] => self.string(start),
            [b'<', b'<', ..] => (Token::Heredoc, end_of_heredoc(self.bytes, start)),
            // The scanner skips every comment that is closed. This one takes the rest of the text.
            [b'/', b'*', ..] => (Token::Invalid, self.bytes.len()),
            _ => return lexeme,
        };
        Lexeme { token, start, end }
    }

    /// The offset of the line ending after `from`. Offsets must not decrease from call to call.
    fn end_of_line(&mut self, from: usize) -> usize {
        if from >= self.line_end {
            self.line_end = end_of_line(self.bytes, from);
        }
        self.line_end
    }

    /// A string that is never closed ends with its first line.
    fn string(&mut self, start: usize) -> (Token, usize) {
        let limit = if start < self.searched_until {
            self.end_of_line(start)
        } else {
            self.bytes.len()
        };
        match end_of_string(&self.bytes[..limit], start, self.strings) {
            Ok(end) => (Token::Quote, end),
            Err(reached) => {
                self.searched_until = self.searched_until.max(reached);
                (Token::UnclosedQuote, self.end_of_line(start))
            }
        }
    }
}

/// The offset of the first `\n` or `\r\n` at or after `from`, or else the end of the text.
fn end_of_line(bytes: &[u8], from: usize) -> usize {
    let rest = &bytes[from..];
    let line = memchr::memchr(b'\n', rest).map_or(rest, |length| &rest[..length]);
    from + line.strip_suffix(b"\r").unwrap_or(line).len()
}

/// The offset after the closing quote or, as an error, the offset at which the string proved to be unclosed.
fn end_of_string(bytes: &[u8], start: usize, strings: Strings) -> Result<usize, usize> {
    // What is open apart from the outermost string.
    let mut nested = Vec::new();
    let mut at = start + 1;
    loop {
        if let Some(Open::Brace) = nested.last() {
            let lexeme = scanner::scan(bytes, at);
            at = lexeme.end;
            match lexeme.token {
                Token::Quote => nested.push(Open::Quote),
                Token::Open(b'{') => nested.push(Open::Brace),
                Token::Close(b'}') | Token::StripClose => drop(nested.pop()),
                Token::Heredoc => at = end_of_heredoc(bytes, lexeme.start),
                Token::Invalid if bytes[lexeme.start..].starts_with(b"/*") => {
                    return Err(bytes.len());
                }
                Token::End => return Err(at),
                _ => {}
            }
            continue;
        }
        at += match bytes[at..] {
            [] | [b'\n', ..] => return Err(at),
            [b'"', ..] => match nested.pop() {
                Some(_) => 1,
                None => return Ok(at + 1),
            },
            [b'\\', b'"' | b'\\', ..] => 2,
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
            [b'$' | b'%', b'{', ..] if strings == Strings::Templates => {
                nested.push(Open::Brace);
                2
            }
            _ => 1,
        };
    }
}

/// The offset after the word that closes the heredoc whose `<<` is at `start`, or else the end of the text.
///
/// Spaces around the opening word are a syntax error, but the lines below are still the heredoc's content.
fn end_of_heredoc(bytes: &[u8], start: usize) -> usize {
    let mut lines = bytes[start + 2..].split_inclusive(|&byte| byte == b'\n');
    let opening = lines.next().unwrap_or_default();
    let word = opening.strip_prefix(b"-").unwrap_or(opening).trim_ascii();
    let mut at = start + 2 + opening.len();
    for line in lines {
        if line.trim_ascii() == word {
            return at + line.trim_ascii_end().len();
        }
        at += line.len();
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, strings: Strings) -> Vec<(Token, &str)> {
        let mut tokens = Tokens::new(text.as_bytes(), strings).with_comments();
        let next = || Some(tokens.take()).filter(|lexeme| lexeme.token != Token::End);
        std::iter::from_fn(next)
            .map(|lexeme| (lexeme.token, &text[lexeme.start..lexeme.end]))
            .collect()
    }

    #[test]
    fn a_string_a_heredoc_and_a_comment_are_each_one_token() {
        for (token, text) in [
            (Token::Quote, r#""a\"b\\""#),
            (Token::Quote, r#""${f("}", { a = "${b}" })~} $${""#),
            (Token::Quote, "\"${\n  a # \"\n}\""),
            (Token::Quote, "\"${<<E\n}\"\nE\n}\""),
            (Token::UnclosedQuote, "\"a # b"),
            (Token::UnclosedQuote, "\"${a"),
            (Token::Heredoc, "<<-E\r\n  \"{\r\n  E"),
            (Token::Heredoc, "<< E \n a\nE"),
            (Token::Comment, "# \"a"),
            (Token::Comment, "/* a\n\" */"),
        ] {
            let file = format!("\u{feff} {text}\r\nz");
            let expected = [(token, text), (Token::Newline, "\r\n"), (Token::Name, "z")];
            assert_eq!(split(&file, Strings::Templates), expected);
        }
    }

    #[test]
    fn json_has_no_interpolations() {
        let expected = [(Token::Quote, r#""${""#), (Token::Colon, ":")];
        assert_eq!(split(r#""${":"#, Strings::Plain), expected);
    }

    #[test]
    fn an_unclosed_interpolation_does_not_swallow_the_lines_below() {
        let tokens = split("a = \"${b\nc = \"${d(\"e\")}\"\n", Strings::Templates);
        assert_eq!(tokens[2], (Token::UnclosedQuote, "\"${b"));
        assert_eq!(tokens[6], (Token::Quote, "\"${d(\"e\")}\""));
    }

    #[test]
    fn the_tokens_of_any_text_cover_all_but_its_spaces() {
        let mut random = fastrand::Rng::with_seed(19);
        let pieces: Vec<&str> = "a é \" \\ ${ $${ { } ~} = \n \r \r\n # /* */ <<a\n <<"
            .split(' ')
            .chain([" "])
            .collect();
        for _ in 0..3000 {
            let text: String = (0..16)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let tokens = split(&text, Strings::Templates);
            let joined: String = tokens.iter().map(|(_, text)| *text).collect();
            assert_eq!(joined.replace(' ', ""), text.replace(' ', ""));
        }
    }
}
