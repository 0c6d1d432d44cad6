//! Reads the operands that start with a name: `true`, `var.pools.web` and `max(1, var.size)`.

use super::punctuation::{self, MISPLACED_COLON};
use super::reader::{Newlines, Read, Reader};
use super::scanner::{Lexeme, Token, scan};
use super::{Call, Expr, ExprKind, Name, Root, Step, StepKind, SyntaxError};
use crate::lang::value::{Kind, Type};

impl Reader<'_> {
    /// A keyword, a call, or a name and the attributes after it.
    pub fn named(&mut self, newlines: Newlines) -> Read<Expr> {
        let mut name = self.name();
        let has_namespace = self.peek(newlines).token == Token::DoubleColon;
        if has_namespace {
            self.extend_name(&mut name, newlines)?;
        }
        if self.next.token == Token::Open(b'(') {
            self.nested(|reader| reader.call(name))
        } else if has_namespace {
            // Engines are adding namespaces, so `a::b` with no call may come to mean something.
            Ok(Expr::new(ExprKind::Unreadable, name.span))
        } else {
            Ok(self.reference(name))
        }
    }

    /// Adds the rest of a name such as `provider::aws::arn_parse`.
    fn extend_name(&mut self, name: &mut Name, newlines: Newlines) -> Read<()> {
        while self.eat(Token::DoubleColon, newlines) {
            if self.peek(newlines).token != Token::Name {
                return Err(self.unexpected(
                    "expected a name after `::`",
                    "a provider's function is called as `provider::name::function()`; anywhere else, write one `:`",
                ));
            }
            let part = self.name();
            name.text.push_str("::");
            name.text.push_str(&part.text);
            name.span = name.span.to(part.span);
        }
        Ok(())
    }

    fn reference(&mut self, root: Name) -> Expr {
        let (mut span, mut steps) = (root.span, Vec::new());
        if let Some(literal) = keyword(&root.text) {
            return Expr::new(ExprKind::Literal(literal), span);
        }
        while self.next.token == Token::Dot {
            let attribute = scan(self.bytes, self.next.end);
            if attribute.token != Token::Name {
                break;
            }
            self.next = attribute;
            let name = self.name();
            span = span.to(name.span);
            // Most references have one or two steps, and a module has thousands of them.
            if steps.is_empty() {
                steps = Vec::with_capacity(1 + usize::from(self.next.token == Token::Dot));
            }
            steps.push(Step {
                kind: StepKind::Attribute(self.normalized(name.text)),
                span: name.span,
            });
        }
        Expr::new(
            ExprKind::Reference(Root::new(root.text), steps.into()),
            span,
        )
    }

    fn call(&mut self, name: Name) -> Read<Expr> {
        let (open, start) = (self.advance(), self.items.len());
        let mut expands = false;
        while !self.eat(Token::Close(b')'), Newlines::Skip) {
            if expands || matches!(self.next.token, Token::End | Token::Close(_)) {
                return Err(self.unseparated(open));
            }
            let argument = self.expression(Newlines::Skip)?;
            self.items.push(argument);
            match self.peek(Newlines::Skip).token {
                Token::Close(b')') => {}
                Token::Comma => drop(self.advance()),
                Token::Ellipsis => {
                    self.ellipsis()?;
                    expands = true;
                }
                _ => return Err(self.stopped_after_argument(open)),
            }
        }
        let span = name.span.to(self.span(self.at, self.at));
        let call = Call::new(name, self.items.split_off(start), expands);
        Ok(Expr::new(ExprKind::Call(Box::new(call)), span))
    }

    fn stopped_after_argument(&self, open: Lexeme) -> Box<SyntaxError> {
        let at = self.span_of(self.next);
        self.foreign_to(open)
            .unwrap_or_else(|| match self.next.token {
                Token::Equals => punctuation::stray_equals(
                    at,
                    "to compare, write `==`; a function takes its arguments in order, without names",
                ),
                Token::Colon => SyntaxError::new(at, MISPLACED_COLON.0, MISPLACED_COLON.1),
                _ => self.unseparated(open),
            })
    }
}

fn keyword(name: &str) -> Option<Kind> {
    match name {
        "true" => Some(Kind::Bool(true)),
        "false" => Some(Kind::Bool(false)),
        "null" => Some(Kind::Null(Type::Any)),
        _ => None,
    }
}
