//! Finds where an expression with operators, indexes or `for` ends, and reduces it to an outline for hcl-rs.
//!
//! In the outline every reference, call and literal is `_`, and comments and newlines are gone. That keeps from hcl-rs all that it
//! refuses or misreads: heredocs, repeated keys, long numbers, and newlines in odd places.

use super::error::QUOTE_IT;
use super::punctuation::{self, Bracket, Sign};
use super::reader::{Newlines, Read, Reader};
use super::scanner::{Lexeme, Token, scan};
use super::{Expr, Name, Refusal, SyntaxError, grammar};
use crate::base::source::{Limit, Span};

/// What the outline leaves out, in source order.
pub enum Leaf {
    Name(Name),
    /// A reference, a call or a literal.
    Term(Expr),
    /// A bracket, a `*` of a splat, or a unary operator.
    Mark(Span),
}

#[derive(Default)]
pub struct Outline {
    text: String,
    leaves: Vec<Leaf>,
    /// The brackets that are open.
    open: Vec<(Lexeme, Bracket)>,
    /// Every bracket so far, and the punctuation inside it.
    signs: Vec<(Sign, Span)>,
    /// Each `?` outside any bracket that still lacks its `:`.
    questions: Vec<Span>,
}

impl Outline {
    fn cleared(mut self) -> Outline {
        self.text.clear();
        self.leaves.clear();
        self.open.clear();
        self.signs.clear();
        self.questions.clear();
        self
    }

    #[inline]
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
    /// Reads the rest of an expression whose first operand, if it is a term, has been read already.
    pub fn formula(&mut self, first: Option<Expr>, newlines: Newlines) -> Read<Expr> {
        let mut outline = self.spare_outlines.pop().unwrap_or_default();
        let expr = self.formula_through(&mut outline, first, newlines);
        self.spare_outlines.push(outline.cleared());
        expr
    }

    fn formula_through(
        &mut self,
        outline: &mut Outline,
        first: Option<Expr>,
        newlines: Newlines,
    ) -> Read<Expr> {
        let start = first
            .as_ref()
            .map_or(self.span_of(self.next), |first| first.span);
        if let Err(stopped) = self.fill(outline, first, newlines) {
            // Misplaced punctuation comes earlier in the text, and is the likelier cause.
            punctuation::check(&outline.signs)?;
            return Err(stopped);
        }
        let stand_in = match grammar::parse(&outline.text, &mut outline.leaves) {
            Ok(expr) => return Ok(expr),
            Err(stand_in) => stand_in,
        };
        punctuation::check(&outline.signs)?;
        Ok(Expr::new(stand_in, start.to(self.span(self.at, self.at))))
    }

    fn fill(&mut self, outline: &mut Outline, first: Option<Expr>, newlines: Newlines) -> Read<()> {
        match first {
            Some(first) => outline.push("_", Leaf::Term(first)),
            None => self.operand(outline, newlines)?,
        }
        while self.connective(outline, newlines)? {}
        Ok(())
    }

    fn mark(&mut self, outline: &mut Outline) -> Lexeme {
        let lexeme = self.advance();
        outline.push(self.text(lexeme), Leaf::Mark(self.span_of(lexeme)));
        lexeme
    }

    fn open(&mut self, outline: &mut Outline, bracket: Bracket) -> Read<()> {
        if self.depth + outline.open.len() >= Limit::Nesting.max() {
            return Err(SyntaxError::of(self.span_of(self.next), Refusal::TooDeep));
        }
        let lexeme = self.mark(outline);
        outline.open.push((lexeme, bracket));
        outline
            .signs
            .push((Sign::Open(bracket), self.span_of(lexeme)));
        Ok(())
    }

    /// Reads up to the end of the next operand, through any opening brackets and unary operators.
    fn operand(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        loop {
            match self.peek(outline.newlines(newlines)).token {
                Token::Minus | Token::Bang => drop(self.mark(outline)),
                Token::Open(b'(') => self.open(outline, Bracket::Group)?,
                Token::Open(b'[') if self.starts_for() => {
                    self.for_head(outline, Bracket::ListLoop)?
                }
                Token::Open(_) if self.starts_for() => {
                    self.for_head(outline, Bracket::ObjectLoop)?
                }

                _ => {
                    self.depth += outline.open.len();
                    let term = self.term(outline.newlines(newlines));
                    self.depth -= outline.open.len();
                    outline.push(
                        "_",
                        Leaf::Term(term?.ok_or_else(|| self.no_value(outline))?),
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

    fn for_head(&mut self, outline: &mut Outline, bracket: Bracket) -> Read<()> {
        self.open(outline, bracket)?;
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
        match (next.token, outline.open.last().copied()) {
            (Token::Dot, _) => self.step_after_dot(outline, newlines)?,
            (Token::Open(b'['), _) => self.index(outline, newlines)?,
            (Token::Operator | Token::Minus | Token::Star, _) => self.infix(outline, newlines)?,
            (_, Some((open, bracket))) => self.separator(outline, open, bracket)?,
            (Token::Question, None) => {
                outline.questions.push(self.span_of(next));
                self.infix(outline, newlines)?;
            }
            (Token::Colon, None) if !outline.questions.is_empty() => {
                outline.questions.pop();
                self.infix(outline, newlines)?;
            }
            (_, None) if let Some(&question) = outline.questions.last() => {
                return Err(self.stopped_in_conditional(question));
            }
            (_, None) => return Ok(false),
        }
        Ok(true)
    }

    fn stopped_in_conditional(&self, question: Span) -> Box<SyntaxError> {
        let at = self.span_of(self.next);
        self.stray()
            .or_else(|| self.foreign_word())
            .unwrap_or_else(|| match self.next.token {
                Token::Equals => punctuation::stray_equals(at, "to compare, write `==`"),
                _ => punctuation::missing_colon(at, question),
            })
    }

    /// Takes a token that stands between two operands, and the second of them.
    fn infix(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        let between = self.advance();
        outline.text.extend([" ", self.text(between), " "]);
        self.operand(outline, newlines)
    }

    /// Reads what follows an operand inside a bracket, other than an operator or a step.
    fn separator(&mut self, outline: &mut Outline, open: Lexeme, bracket: Bracket) -> Read<()> {
        let sign = match self.next.token {
            Token::Close(close) if closes(open, close) => Sign::Close,
            Token::Question => Sign::Question,
            Token::Colon => Sign::Colon,
            Token::Comma => Sign::Comma,
            Token::Ellipsis => Sign::Ellipsis,
            Token::Arrow if bracket.is_loop() => Sign::Arrow,
            Token::Name if bracket.is_loop() && self.text(self.next) == "if" => Sign::If,
            _ => return Err(self.stopped_inside(outline, open)),
        };
        outline.signs.push((sign, self.span_of(self.next)));
        match sign {
            Sign::Close => {
                self.mark(outline);
                outline.open.pop();
            }
            Sign::Ellipsis => {
                self.ellipsis()?;
                outline.text.push_str("...");
            }
            Sign::Comma if matches!(self.after_next().token, Token::Close(_)) => {
                self.advance();
                outline.text.push(',');
            }
            _ => self.infix(outline, Newlines::Skip)?,
        }
        Ok(())
    }

    /// The error for a token that cannot follow an operand inside the bracket `open`.
    fn stopped_inside(&self, outline: &mut Outline, open: Lexeme) -> Box<SyntaxError> {
        if let Some(error) = self.foreign_to(open) {
            return error;
        }
        let sign = match self.next.token {
            Token::Equals => Sign::Equals,
            _ => Sign::Other,
        };
        outline.signs.push((sign, self.span_of(self.next)));
        self.unseparated(open)
    }

    /// Takes a `...`, which must be the last thing in its bracket or come before an `if`.
    pub fn ellipsis(&mut self) -> Read<()> {
        let dots = self.advance();
        let next = self.peek(Newlines::Skip);
        match next.token {
            // Whether these may follow is decided as they are read.
            Token::Close(_) | Token::End | Token::Invalid => Ok(()),
            Token::Name if self.text(next) == "if" => Ok(()),
            Token::Comma if matches!(self.after_next().token, Token::Close(_)) => {
                Err(self.unexpected("no comma may follow `...`", "delete this comma"))
            }
            _ => {
                let (summary, help) = punctuation::MISPLACED_ELLIPSIS;
                Err(SyntaxError::new(self.span_of(dots), summary, help))
            }
        }
    }

    /// Reads `[*]`, or `[` and the first operand of the key.
    fn index(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        // Unlike an index, a splat does not make newlines harmless inside its brackets.
        let around = outline.newlines(newlines);
        self.open(outline, Bracket::Index)?;
        if self.peek(Newlines::Skip).token != Token::Star {
            return self.operand(outline, newlines);
        }
        let is_split = scan(self.bytes, self.at).token == Token::Newline && around == Newlines::End;
        let star = self.mark(outline);
        if is_split || self.peek(around).token != Token::Close(b']') {
            let malformed = SyntaxError::new(
                self.span_of(star),
                "this splat is not `[*]`",
                "write `[*]` on one line, and any attribute after it, as in `list[*].id`",
            );
            return Err(self.invisible().unwrap_or(malformed));
        }
        Ok(())
    }

    fn step_after_dot(&mut self, outline: &mut Outline, newlines: Newlines) -> Read<()> {
        self.advance();
        let next = self.peek(outline.newlines(newlines));
        let span = self.span_of(next);
        match next.token {
            Token::Name => outline.push("._", Leaf::Name(self.name())),
            Token::Star if outline.text.trim_end_matches("._").ends_with(".*") => {
                return Err(SyntaxError::new(
                    span,
                    "a `.*` cannot follow another",
                    "write `[*]` for each, as in `a[*].b[*].c`",
                ));
            }
            Token::Star => {
                outline.text.push('.');
                self.mark(outline);
            }
            // The engines, too, scan the end of `a.0.1` as one number.
            Token::Number if self.text(next).contains('.') => {
                return Err(SyntaxError::new(
                    span,
                    "two indexes cannot both follow dots",
                    "put each index in brackets, as in `a[0][1]`; text needs double quotes around it",
                ));
            }
            Token::Number => outline.push("._", Leaf::Term(self.number()?)),
            _ => return Err(self.unexpected("expected a name after the dot", QUOTE_IT)),
        }
        Ok(())
    }
}

fn closes(open: Lexeme, close: u8) -> bool {
    matches!(
        (open.token, close),
        (Token::Open(b'('), b')') | (Token::Open(b'['), b']') | (Token::Open(b'{'), b'}')
    )
}
