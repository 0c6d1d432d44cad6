//! Evaluates the value that won. One that lost is never evaluated.

use super::{Offer, Source};
use crate::config::Variable;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Context, Evaluator};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, parse_expression};
use crate::value::{Mark, Origin, Rank, Value, print};

pub enum Supplied {
    Unset,
    /// A source that could not be read, or whose value is wrong, may set it.
    Unknown,
    /// As it was written, before any conversion.
    Value(Value),
}

impl Supplied {
    pub(super) fn from_offer(
        offer: &Offer,
        variable: &Variable,
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Supplied {
        let before = problems.len();
        let value = offer.evaluate(variable, context, problems);
        if offer.expr.is_none() {
            for problem in problems[before..]
                .iter_mut()
                .filter(|problem| problem.is_error())
            {
                explain_text(problem, offer, variable);
            }
        }
        let mark = if context.sources.is_concealed(offer.value_span()) {
            Mark::Secret
        } else {
            Mark::Plain
        };
        if value.is_opaque() {
            Supplied::Unknown
        } else {
            Supplied::Value(value.marked(mark))
        }
    }

    pub fn value(&self) -> Option<&Value> {
        if let Supplied::Value(value) = self {
            Some(value)
        } else {
            None
        }
    }
}

impl Offer {
    /// The value as it was written, or an opaque one if it has a mistake.
    pub fn evaluate(
        &self,
        variable: &Variable,
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Value {
        let parsed;
        let expr = match &self.expr {
            Some(expr) => expr,
            None if variable.is_opaque => return Value::OPAQUE,
            None if variable.takes_text_literally() => {
                let whole = self.file.whole();
                return Value::string(&*self.file.text(whole))
                    .at(Origin::new(whole, Rank::Supplied));
            }
            None => match parse_expression(&self.file.bytes, self.file.whole().start) {
                Ok(expr) => {
                    parsed = expr;
                    &parsed
                }
                Err(error) => {
                    problems.push(error.diagnostic());
                    return Value::OPAQUE;
                }
            },
        };
        let (subject, mut evaluator) = (
            format!("`var.{}`", variable.name),
            Evaluator::constant(context, Rank::Supplied),
        );
        let value = evaluator.value(expr);
        let shown = if self.expr.is_some() { 10 } else { 1 };
        problems.extend(
            evaluator
                .failures
                .iter()
                .take(shown)
                .map(|failure| failure.in_declaration(&subject, context.sources)),
        );
        let before = problems.len();
        expr.walk(&mut |part| {
            if problems.len() < before + 10 {
                problems.extend(self.repeated_key(part, &subject, context));
            }
        });
        if problems[before..].iter().any(Diagnostic::is_error) {
            Value::OPAQUE
        } else {
            value
        }
    }

    /// JSON refuses a repeated key. Native syntax takes the last without a word.
    fn repeated_key(
        &self,
        expr: &Expr,
        subject: &str,
        context: &Context<'_>,
    ) -> Option<Diagnostic> {
        let ExprKind::Object(items) = &expr.kind else {
            return None;
        };
        let literal = |key: &Expr| match &key.kind {
            ExprKind::Literal(crate::value::Kind::Number(number)) => {
                Some(number.to_string().into())
            }
            _ => key.as_text().cloned(),
        };
        let mut keys: Vec<(crate::source::Text, Span)> = items
            .iter()
            .filter_map(|(key, _)| Some((literal(key)?, key.span)))
            .collect();
        keys.sort_unstable();
        let pair = keys.windows(2).find(|pair| pair[0].0 == pair[1].0)?;
        let key = if context.sources.is_concealed(pair[1].1) {
            "a key".to_owned()
        } else {
            format!("the key `{}`", print::key(&pair[1].0))
        };
        let repeated = match self.is_json {
            true => Diagnostic::load_error(
                Code::RepeatedKey,
                format!("{subject} has {key} twice, which JSON does not allow here"),
            ),
            false => Diagnostic::warning(
                Code::DuplicateKey,
                format!("{subject} has {key} twice, so the first value is discarded"),
            ),
        };
        Some(
            repeated
                .at(pair[1].1, "set again here")
                .with(pair[0].1, "first set here")
                .help("rename or delete one of the two"),
        )
    }
}

/// Text from a shell is read as HCL only for some types, and the shell often takes its quotes.
fn explain_text(problem: &mut Diagnostic, offer: &Offer, variable: &Variable) {
    let (name, ty) = (&variable.name, &variable.constraint.ty);
    if problem.code == Code::SyntaxError {
        problem.summary = format!(
            "the value of `var.{name}` does not parse: {}",
            problem.summary
        );
        problem.helps.clear();
    }
    problem.notes.push(format!(
        "for a variable of type `{}`, this text is read as HCL",
        ty.keyword()
    ));
    let example = match () {
        _ if ty.is_sequence() => "[\"a\", \"b\"]",
        _ if ty.is_mapping() => "{ key = \"value\" }",
        _ => "\"text\"",
    };
    let spelt = if offer.source == Source::Flag {
        format!("-var '{name}={example}'")
    } else {
        format!("TF_VAR_{name}='{example}'")
    };
    problem.helps.push(format!(
        "the shell removes double quotes unless single quotes are around them: `{spelt}`"
    ));
}
