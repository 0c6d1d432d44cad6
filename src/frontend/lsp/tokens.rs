//! The tokens of a text that may be half written, in native syntax or JSON. A string or a heredoc is one token.

use crate::lang::syntax::scanner::{self, Lexeme, Token};

#[derive(Clone)]
pub struct Tokens<'a> {
    bytes: &'a [u8],
    at: usize,
    is_json: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(bytes: &'a [u8], is_json: bool) -> Self {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        Tokens {
            bytes,
            at: bytes.len() - text.len(),
            is_json,
        }
    }

    /// Where the last token ended.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// After the last one, it gives `Token::End` for ever.
    pub fn take(&mut self) -> Lexeme {
        let mut lexeme = scanner::scan(self.bytes, self.at);
        match lexeme.token {
            Token::Quote => lexeme.end = self.string(lexeme.start).end,
            Token::Heredoc => lexeme.end = self.end_of_heredoc(lexeme),
            // A comment that is not closed takes the rest.
            Token::Invalid if self.bytes[lexeme.start..].starts_with(b"/*") => {
                lexeme.end = self.bytes.len();
            }
            _ => {}
        }
        self.at = lexeme.end;
        lexeme
    }

    pub fn peek(&self) -> Token {
        scanner::scan(self.bytes, self.at).token
    }

    /// The string that a quote opens. One that is not closed ends with its line.
    pub fn string(&self, quote: usize) -> Quoted {
        let mut at = quote + 1;
        let mut open_braces = 0;
        // For each string around the one that is being read, the braces that are open in it.
        let mut outer = Vec::new();
        loop {
            let in_text = open_braces == 0;
            at += match self.bytes[at..] {
                [] => break,
                [b'\n' | b'\r', ..] if in_text => break,
                [b'"', ..] if in_text => {
                    let Some(braces) = outer.pop() else {
                        return Quoted {
                            end: at + 1,
                            is_closed: true,
                        };
                    };
                    open_braces = braces;
                    1
                }
                [b'"', ..] => {
                    outer.push(std::mem::take(&mut open_braces));
                    1
                }
                [b'\\', b'"' | b'\\', ..] | [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 2,
                [b'$' | b'%', b'{', ..] if !self.is_json => {
                    open_braces += 1;
                    2
                }
                [b'{', ..] if !in_text => {
                    open_braces += 1;
                    1
                }
                [b'}', ..] if !in_text => {
                    open_braces -= 1;
                    1
                }
                _ => 1,
            };
        }
        Quoted {
            end: at,
            is_closed: false,
        }
    }

    fn end_of_heredoc(&self, opening: Lexeme) -> usize {
        let marker = self.bytes[opening.start + 2..opening.end].trim_ascii_end();
        let marker = marker.strip_prefix(b"-").unwrap_or(marker);
        let mut at = opening.end;
        for line in self.bytes[at..].split_inclusive(|&byte| byte == b'\n') {
            if line.trim_ascii() == marker {
                return at + line.trim_ascii_end().len();
            }
            at += line.len();
        }
        at
    }
}

pub struct Quoted {
    pub end: usize,
    pub is_closed: bool,
}

/// Whether a line of native syntax starts at an offset, outside any string, heredoc or comment.
pub fn follows_newline(bytes: &[u8], offset: usize) -> bool {
    let mut tokens = Tokens::new(bytes, false);
    loop {
        let lexeme = tokens.take();
        if lexeme.end >= offset || lexeme.token == Token::End {
            return lexeme.token == Token::Newline && lexeme.end == offset;
        }
    }
}
