//! Words the error for a token at which the reader cannot go on.

use super::error::{self, QUOTE_IT};
use super::reader::Reader;
use super::scanner::{Lexeme, Token, scan};
use super::{SyntaxError, invisible};

impl Reader<'_> {
    /// An error at the next token, unless that token has a better explanation of its own.
    pub fn unexpected(
        &self,
        summary: &'static str,
        help: impl Into<Option<&'static str>>,
    ) -> Box<SyntaxError> {
        self.stray()
            .unwrap_or_else(|| SyntaxError::new(self.span_of(self.next), summary, help))
    }

    /// The error for the next token, if it is out of place anywhere.
    pub fn stray(&self) -> Option<Box<SyntaxError>> {
        self.invisible().or_else(|| {
            let (summary, help) = error::stray(self.bytes, self.next)?;
            Some(SyntaxError::new(self.span_of(self.next), summary, help))
        })
    }

    /// The error for an invisible character in or just after the next token.
    pub fn invisible(&self) -> Option<Box<SyntaxError>> {
        invisible::error_near(self.bytes, self.base, self.next)
    }

    pub fn unclosed(&self, open: Lexeme) -> Box<SyntaxError> {
        let (summary, help) = match open.token {
            Token::Open(b'[') => ("this `[` is never closed", "add the missing `]`"),
            Token::Open(b'(') => ("this `(` is never closed", "add the missing `)`"),
            _ => ("this `{` is never closed", "add the missing `}`"),
        };
        SyntaxError::new(self.span_of(open), summary, help)
    }

    /// The error for a token after an element, if a missing separator is not what explains it.
    pub fn foreign_to(&self, open: Lexeme) -> Option<Box<SyntaxError>> {
        if let Some(error) = self.stray() {
            return Some(error);
        }
        let is_assignment = self.next.token == Token::Name
            && scan(self.bytes, self.at).token == Token::Newline
            && scan(self.bytes, self.next.end).token == Token::Equals;
        if is_assignment || matches!(self.next.token, Token::End | Token::Close(_)) {
            return Some(
                self.unclosed(open)
                    .with(self.span_of(self.next), "still open here"),
            );
        }
        self.foreign_word()
    }

    /// The error for a word that is a habit from another language.
    pub fn foreign_word(&self) -> Option<Box<SyntaxError>> {
        let (summary, help) = match self.text(self.next) {
            "and" | "or" => (
                "a word is not an operator",
                "the logical operators are `&&`, `||` and `!`",
            ),
            "for" => (
                "`for` must come first in a `[ ]` or `{ }` of its own",
                "write `[for name in collection : value]`",
            ),
            _ => return None,
        };
        Some(SyntaxError::new(self.span_of(self.next), summary, help))
    }

    /// The error for what follows an element inside brackets.
    pub fn unseparated(&self, open: Lexeme) -> Box<SyntaxError> {
        if let Some(error) = self.foreign_to(open) {
            return error;
        }
        let touches_previous = self.next.start == self.at;
        match self.next.token {
            Token::Equals if open.token == Token::Open(b'[') => self
                .unexpected(
                    "a list cannot hold an assignment",
                    "close the list with `]`, or use `{ }` for an object",
                )
                .with(self.span_of(open), "the list starts here"),
            Token::Name if touches_previous => {
                self.unexpected("this is neither a number nor a string", QUOTE_IT)
            }
            Token::Name | Token::Number | Token::Quote | Token::Heredoc | Token::Open(_) => {
                SyntaxError::new(
                    self.span(self.at - 1, self.at),
                    "a comma is missing after this element",
                    match open.token {
                        Token::Open(b'{') => "separate attributes with a comma or a new line",
                        Token::Open(b'(') => {
                            "add `,` between arguments, or `)` if the call ends here"
                        }
                        _ => "add `,` here; a new line does not separate the elements of a list",
                    },
                )
            }
            _ => self.unexpected("expected a comma or a closing bracket", None),
        }
    }
}
