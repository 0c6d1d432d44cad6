//! The reader's position in a text, and the expressions that are plain data: literals, tuples and objects.

use super::error::QUOTE_IT;
use super::formula::Outline;
use super::scanner::{Lexeme, Token, scan};
use super::{Assignment, Expr, ExprKind, Name, Refusal, SyntaxError, fold};
use crate::base::source::{File, Grammar, Limit, Span, Text, copy_of};
use crate::lang::value::{Kind, Number, NumberError, normalize};
use std::ops::Range;
use std::sync::Arc;

pub type Read<T> = Result<T, Box<SyntaxError>>;

/// Whether a newline ends the expression that is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Newlines {
    End,
    Skip,
}

pub struct Reader<'a> {
    pub bytes: &'a [u8],
    /// The same as text, or empty if any of it is not UTF-8. It saves checking each token.
    utf8: &'a str,
    is_ascii: bool,
    /// Starts where `bytes` do in their file.
    pub base: Span,
    /// The end of what has been read.
    pub at: usize,
    /// The token at `at`. Stale while a template's text is being read.
    pub next: Lexeme,
    pub depth: usize,
    /// Whether the text holds supplied values, whose plain data is built at once.
    pub folds: bool,
    /// The items of the tuples, calls and objects that are open, so that each gets an allocation of just its size.
    pub items: Vec<Expr>,
    pairs: Vec<(Expr, Expr)>,
    /// The same for the assignments of the blocks that are open.
    pub assignments: Vec<Assignment>,
    /// Empty outlines, whose buffers serve again.
    pub spare_outlines: Vec<Outline>,
}

/// Reads `bytes`, which start where `base` does, as one expression.
pub fn parse_expression(bytes: &[u8], base: Span) -> Read<Expr> {
    let mut reader = Reader::new(bytes, base);
    let expr = reader.expression(Newlines::Skip)?;
    match reader.peek(Newlines::Skip).token {
        Token::End => Ok(expr),
        _ => Err(reader.unexpected("there is more text after the value", QUOTE_IT)),
    }
}

/// Reads `bytes` as the text of a template, with no quotes around it.
pub fn parse_template(bytes: &[u8], base: Span) -> Read<Expr> {
    Reader::new(bytes, base).bare_template()
}

/// Reads a whole file as a template, once.
pub fn parse_template_file(file: &File) -> Arc<Read<Expr>> {
    file.parse_once(Grammar::Template, || {
        parse_template(&file.bytes, file.whole())
    })
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], base: Span) -> Self {
        let at = if bytes.starts_with("\u{feff}".as_bytes()) {
            3
        } else {
            0
        };
        Reader {
            bytes,
            utf8: str::from_utf8(bytes).unwrap_or_default(),
            is_ascii: bytes.is_ascii(),
            base,
            at,
            next: scan(bytes, at),
            depth: 0,
            folds: false,
            items: Vec::new(),
            pairs: Vec::new(),
            assignments: Vec::new(),
            spare_outlines: Vec::new(),
        }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        self.base.part(start..end)
    }

    pub fn span_of(&self, lexeme: Lexeme) -> Span {
        self.span(lexeme.start, lexeme.end)
    }

    #[inline]
    pub fn text(&self, lexeme: Lexeme) -> &'a str {
        self.text_in(lexeme.start..lexeme.end).unwrap_or_default()
    }

    /// `None` if it is not UTF-8.
    #[inline]
    pub fn text_in(&self, range: Range<usize>) -> Option<&'a str> {
        let checked = self.utf8.get(range.clone());
        checked.or_else(|| str::from_utf8(&self.bytes[range]).ok())
    }

    /// A piece of the text, in the form in which the engines keep strings.
    #[inline]
    pub fn normalized(&self, piece: Text) -> Text {
        if self.is_ascii {
            piece
        } else {
            normalize(piece)
        }
    }

    /// The literal for a piece of the text that has no escape.
    #[inline]
    pub fn plain_string(&self, piece: Text, span: Span) -> Expr {
        Expr::new(
            ExprKind::Literal(Kind::String(self.normalized(piece))),
            span,
        )
    }

    pub fn seek(&mut self, at: usize) {
        self.at = at;
        self.next = scan(self.bytes, at);
    }

    pub fn advance(&mut self) -> Lexeme {
        let taken = self.next;
        self.seek(taken.end);
        taken
    }

    pub fn peek(&mut self, newlines: Newlines) -> Lexeme {
        while newlines == Newlines::Skip && self.next.token == Token::Newline {
            self.next = scan(self.bytes, self.next.end);
        }
        self.next
    }

    pub fn eat(&mut self, token: Token, newlines: Newlines) -> bool {
        let found = self.peek(newlines).token == token;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn name(&mut self) -> Name {
        let lexeme = self.advance();
        Name {
            text: copy_of(self.text(lexeme)),
            span: self.span_of(lexeme),
        }
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth >= Limit::Nesting.max() {
            return Err(SyntaxError::of(self.span_of(self.next), Refusal::TooDeep));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn expression(&mut self, newlines: Newlines) -> Read<Expr> {
        self.peek(newlines);
        let term = self.term(newlines)?;
        let continues = matches!(
            self.peek(newlines).token,
            Token::Dot
                | Token::Open(b'[')
                | Token::Question
                | Token::Operator
                | Token::Minus
                | Token::Star
        );
        match term {
            Some(term) if !continues => Ok(term),

            term => self.formula(term, newlines),
        }
    }

    /// A name, a call, a number, a template, a tuple or an object, if one starts here.
    #[inline]
    pub fn term(&mut self, newlines: Newlines) -> Read<Option<Expr>> {
        Ok(Some(match self.next.token {
            Token::Name => self.named(newlines)?,
            Token::Number => self.number()?,
            Token::Quote => self.quoted()?,
            Token::Heredoc => self.heredoc()?,
            Token::Open(b'[') if !self.starts_for() => self.nested(Self::tuple)?,
            Token::Open(b'{') if !self.starts_for() => self.nested(Self::object)?,
            _ => return Ok(None),
        }))
    }

    /// The token after the next one, past any newlines.
    pub fn after_next(&self) -> Lexeme {
        let mut after = scan(self.bytes, self.next.end);
        while after.token == Token::Newline {
            after = scan(self.bytes, after.end);
        }
        after
    }

    pub fn starts_for(&self) -> bool {
        // Unless a comment comes first, one byte rules most brackets out.
        if !matches!(
            self.bytes[self.next.end..].trim_ascii_start(),
            [b'f' | b'#' | b'/', ..]
        ) {
            return false;
        }
        let inside = self.after_next();
        &self.bytes[inside.start..inside.end] == b"for"
    }

    pub fn number(&mut self) -> Read<Expr> {
        let lexeme = self.advance();
        let span = self.span_of(lexeme);
        match Number::parse(self.text(lexeme)) {
            Ok(number) => Ok(Expr::new(ExprKind::Literal(Kind::Number(number)), span)),
            Err(NumberError::OutOfRange) => Ok(Expr::new(ExprKind::Past(Limit::Exponent), span)),
            Err(NumberError::NotANumber) => Err(SyntaxError::new(
                span,
                "this is not a number",
                "an address or a version is text, and needs double quotes around it",
            )),
        }
    }

    fn tuple(&mut self) -> Read<Expr> {
        let (open, start) = (self.advance(), self.items.len());
        while !self.eat(Token::Close(b']'), Newlines::Skip) {
            if matches!(self.next.token, Token::End | Token::Close(_)) {
                return Err(self.unseparated(open));
            }
            let item = self.expression(Newlines::Skip)?;
            self.items.push(item);
            if !self.eat(Token::Comma, Newlines::Skip) && self.next.token != Token::Close(b']') {
                return Err(self.unseparated(open));
            }
        }
        let span = self.span(open.start, self.at);
        Ok(fold::tuple(&mut self.items, start, self.folds, span))
    }

    fn object(&mut self) -> Read<Expr> {
        let (open, start) = (self.advance(), self.pairs.len());
        while !self.eat(Token::Close(b'}'), Newlines::Skip) {
            if matches!(self.next.token, Token::End | Token::Close(_)) {
                return Err(self.unseparated(open));
            }
            let key = self.key()?;
            if !matches!(self.next.token, Token::Equals | Token::Colon) {
                return Err(self.key_without_value());
            }
            self.advance();
            let value = self.expression(Newlines::End)?;
            self.pairs.push((key, value));
            match self.next.token {
                Token::Comma | Token::Newline => drop(self.advance()),
                Token::Close(b'}') => {}
                _ => return Err(self.unseparated(open)),
            }
        }
        let span = self.span(open.start, self.at);
        Ok(fold::object(&mut self.pairs, start, self.folds, span))
    }

    fn key(&mut self) -> Read<Expr> {
        if self.next.token == Token::Name {
            let word = self.name();
            if matches!(self.next.token, Token::Equals | Token::Colon) {
                return Ok(self.plain_string(word.text, word.span));
            }
            self.seek((word.span.start - self.base.start) as usize);
        }
        self.expression(Newlines::End)
    }

    fn key_without_value(&self) -> Box<SyntaxError> {
        let help = match self.next.token {
            Token::Open(b'{') => "an object inside a value is assigned: write `key = { ... }`",
            Token::Name | Token::Number => {
                "a key that starts with a digit or holds a space needs double quotes"
            }
            _ => "an object holds `key = value` pairs; a list takes `[ ]`",
        };
        self.unexpected("expected `=` after the key", help)
    }
}
