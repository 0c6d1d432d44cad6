//! Finds where an expression with operators, calls or `for` ends, and reduces it to an outline for hcl-rs.
//!
//! In the outline every name and literal is `_`, and comments and newlines are gone. That keeps from hcl-rs all that it
//! refuses or misreads: heredocs, repeated keys, long numbers, and newlines in odd places.

use super::error::QUOTE_IT;
use super::reader::{Newlines, Read, Reader};
use super::scanner::{Lexeme, Token};
use super::{Expr, Name, Refusal, SyntaxError, grammar};
use crate::source::{Limit, Span};

/// What the outline leaves out, in source order.
pub enum Leaf {
    Name(Name),
    Literal(Expr),
    /// A bracket, a `*` of a splat, or a unary operator.
    Mark(Span),
}

#[derive(Default)]
struct Outline {
    text: String,
    leaves: Vec<Leaf>,
    /// The brackets that are open, and whether each holds a `for`.
    open: Vec<(Lexeme, bool)>,
    /// Conditionals outside any bracket that still lack their `:`.
    open_conditionals: usize,
}

impl Outline {
    fn push(&mut self, text: &str, leaf: Leaf) {
        self.text.push_str(text);
        self.leaves.push(leaf);
    }

    fn newlines(&self, outside: Newlines) -> Newlines {
        if self.open.is_empty() {
            outside
        } else {
            Newlines::Skip
        }
    }
}

impl Reader<'_> {
    /// Reads the rest of an expression whose first operand, if it is a literal, has been read already.
    pub fn formula(&mut self, first: Option<Expr>, newlines: Newlines) -> Read<Expr> {
        let start = first
            .as_ref()
            .map_or(self.span_of(self.next), |first| first.span);
        let mut outline = Outline::default();
        match first {
            Some(first) => outline.push("_", Leaf::Literal(first)),
            None => self.operand(&mut outline, newlines)?,
        }
        while self.connective(&mut outline, newlines)? {}
        let span = start.to(self.span(self.at, self.at));
        Ok(grammar::parse(&outline.text, outline.leaves)
            .unwrap_or_else(|kind| Expr::new(kind, span)))
    }

    fn mark(&mut self, outline: &mut Outline) -> Lexeme {
        let lexeme = self.advance();
        outline.push(self.text(lexeme), Leaf::Mark(self.span_of(lexeme)));
        lexeme
    }

    fn open(&mut self, outline: &mut Outline, is_for: bool) -> Read<()> {
        if self.depth + outline.open.len() >= Limit::Nesting.max() {
            return Err(SyntaxError::of(self.span_of(self.next), Refusal::TooDeep));
        }
        let bracket = self.mark(outline);
        outline.open.push((bracket, is_for));
        Ok(())
    }

    /// Reads up to the end of the next operand, through any opening brackets and unary operators.
    fn operand(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        loop {
            match self.peek(outline.newlines(newlines)).token {
                Token::Minus | Token::Bang => drop(self.mark(outline)),
                Token::Open(b'(') => self.open(outline, false)?,
                Token::Open(_) if self.starts_for() => self.for_head(outline)?,
                Token::Name => {
                    let name = self.qualified_name();
                    outline.push("_", Leaf::Name(name));
                    if self.peek(outline.newlines(newlines)).token != Token::Open(b'(') {
                        return Ok(());
                    }
                    self.open(outline, false)?;
                    if self.peek(Newlines::Skip).token == Token::Close(b')') {
                        return Ok(());
                    }
                }
                _ => {
                    self.depth += outline.open.len();
                    let literal = self.literal();
                    self.depth -= outline.open.len();
                    outline.push(
                        "_",
                        Leaf::Literal(literal?.ok_or_else(|| self.no_value(outline))?),
                    );
                    return Ok(());
                }
            }
        }
    }

    fn no_value(&self, outline: &Outline) -> Box<SyntaxError> {
        match (self.next.token, outline.open.last()) {
            (Token::End, Some((open, _))) => self.unclosed(*open),
            (Token::Newline | Token::End, _) => SyntaxError::new(
                self.span(self.at.saturating_sub(1), self.at),
                "a value is missing here",
                "a value starts on the line of its `=`; to continue on the next line, wrap it in `( )`",
            ),
            (Token::Comma | Token::Close(_), _) => self.unexpected("a value is missing here", None),
            _ => self.unexpected("expected a value", QUOTE_IT),
        }
    }

    /// A name, or a function's name such as `provider::aws::arn_parse`.
    fn qualified_name(&mut self) -> Name {
        let mut name = self.name();
        while self.eat(Token::DoubleColon, Newlines::End) && self.next.token == Token::Name {
            let part = self.name();
            name = Name {
                text: name.text + "::" + part.text,
                span: name.span.to(part.span),
            };
        }
        name
    }

    fn for_head(&mut self, outline: &mut Outline) -> Read<()> {
        self.open(outline, true)?;
        self.peek(Newlines::Skip);
        self.advance();
        let (key, value) = self.loop_names()?;
        outline.text.push_str(if key.is_some() {
            "for _,_ in "
        } else {
            "for _ in "
        });
        outline
            .leaves
            .extend(key.into_iter().chain([value]).map(Leaf::Name));
        Ok(())
    }

    /// What follows the word `for`, up to and including `in`.
    pub fn loop_names(&mut self) -> Read<(Option<Name>, Name)> {
        let broken = |reader: &Self| {
            let help =
                "write `for name in ...`; if `for` is meant as a key, put it in double quotes";
            reader.unexpected(
                "`for` starts a loop here, and this does not continue it",
                help,
            )
        };
        let name = |reader: &mut Self| match reader.peek(Newlines::Skip).token {
            Token::Name => Ok(reader.name()),
            _ => Err(broken(reader)),
        };
        let first = name(self)?;
        let names = if self.eat(Token::Comma, Newlines::Skip) {
            (Some(first), name(self)?)
        } else {
            (None, first)
        };
        let keyword = self.peek(Newlines::Skip);
        if self.text(keyword) != "in" {
            return Err(broken(self));
        }
        self.advance();
        Ok(names)
    }

    /// Reads what follows an operand. Returns `false` at the end of the expression.
    fn connective(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<bool> {
        let next = self.peek(outline.newlines(newlines));
        let inside = outline.open.last().copied();
        match (next.token, inside) {
            (Token::Dot, _) => return self.step_after_dot(outline, newlines).map(|()| true),
            (Token::Open(b'['), _) => {
                self.open(outline, false)?;
                if self.peek(Newlines::Skip).token == Token::Star {
                    self.mark(outline);
                } else {
                    self.operand(outline, newlines)?;
                }
                return Ok(true);
            }
            (
                Token::Close(close),
                Some((
                    Lexeme {
                        token: Token::Open(open),
                        ..
                    },
                    _,
                )),
            ) if close.abs_diff(open) <= 2 => {
                self.mark(outline);
                outline.open.pop();
                return Ok(true);
            }
            (Token::Ellipsis, Some(_)) => {
                self.advance();
                outline.text.push_str("...");
                return Ok(true);
            }
            (Token::Question, None) => outline.open_conditionals += 1,
            (Token::Colon, None) if outline.open_conditionals > 0 => outline.open_conditionals -= 1,
            (Token::Operator | Token::Minus | Token::Star, _) => {}
            (Token::Question | Token::Colon | Token::Comma, Some(_))
            | (Token::Arrow, Some((_, true))) => {}
            (Token::Name, Some((_, true))) if self.text(next) == "if" => {}
            (_, Some((open, _))) => return Err(self.unseparated(open)),
            (_, None) if outline.open_conditionals > 0 => {
                return Err(self.unexpected(
                    "this conditional has no `:`",
                    "write `condition ? this : that`",
                ));
            }
            (_, None) => return Ok(false),
        }
        self.advance();
        if next.token != Token::Comma || !matches!(self.peek(Newlines::Skip).token, Token::Close(_))
        {
            outline.text.extend([" ", self.text(next), " "]);
            self.operand(outline, newlines)?;
        }
        Ok(true)
    }

    fn step_after_dot(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        self.advance();
        let next = self.peek(outline.newlines(newlines));
        match next.token {
            Token::Name => outline.push("._", Leaf::Name(self.name())),
            Token::Star => {
                outline.text.push('.');
                self.mark(outline);
            }
            // `a.0.1` reaches here as one number, which the engines refuse or read as two indexes.
            Token::Number => {
                self.advance();
                for digits in self.text(next).split('.') {
                    let index =
                        super::parse_expression(digits.as_bytes(), self.span_of(next).start)?;
                    outline.push(
                        "._",
                        Leaf::Literal(Expr::new(index.kind, self.span_of(next))),
                    );
                }
            }
            _ => return Err(self.unexpected("expected a name after the dot", QUOTE_IT)),
        }
        Ok(())
    }
}
