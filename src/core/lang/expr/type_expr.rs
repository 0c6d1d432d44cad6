//! Reads a type constraint.

use super::{Context, Evaluator, Failure};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain};
use crate::lang::syntax::{Call, Expr, ExprKind};
use crate::lang::value::{Constraint, Field, Rank, Type, Value, convert};

/// `None` if the type is wrong, or is written in a way that only the engine can judge.
pub fn read_type(
    expr: &Expr,
    context: &Context<'_>,
    problems: &mut Vec<Diagnostic>,
) -> Option<Constraint> {
    TypeReader { context, problems }.read(expr)
}

struct TypeReader<'a> {
    context: &'a Context<'a>,
    problems: &'a mut Vec<Diagnostic>,
}

/// What a name from another language is called here.
fn translated(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "int" | "integer" | "float" | "double" | "num" => "number",
        "boolean" => "bool",
        "str" | "text" => "string",
        "array" => "list(string)",
        "dict" | "hash" => "map(string)",
        _ => {
            return words::nearest(
                name,
                [
                    "string", "number", "bool", "any", "list", "set", "map", "tuple", "object",
                ],
            );
        }
    })
}

impl TypeReader<'_> {
    fn invalid<T>(
        &mut self,
        span: Span,
        summary: impl Into<Message>,
        help: impl Into<Message>,
    ) -> Option<T> {
        let diagnostic = Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
            .at(span, "")
            .help(help);
        self.problems.push(diagnostic);
        None
    }

    fn unknown_name<T>(&mut self, name: &str, span: Span) -> Option<T> {
        let all = "the types are `string`, `number`, `bool`, `any`, `list()`, `set()`, `map()`, `tuple()` and `object()`";
        let help = translated(name).map_or(all.into(), |meant| plain!("did you mean `{meant}`?"));
        self.invalid(span, plain!("`{name}` is not a type"), help)
    }

    fn read(&mut self, expr: &Expr) -> Option<Constraint> {
        let ty = match (expr.as_keyword(), &expr.kind) {
            (Some("string"), _) => Type::String,
            (Some("number"), _) => Type::Number,
            (Some("bool"), _) => Type::Bool,
            (Some("any"), _) => Type::Any,
            (Some(name @ ("list" | "set" | "map" | "tuple" | "object")), _) => {
                return self.misused(name, expr.span);
            }
            // A namespace leads to a type that is defined somewhere else.
            (_, ExprKind::Call(call)) if call.name.text.as_bytes().contains(&b':') => return None,
            (_, ExprKind::Reference(root, steps))
                if !steps.is_empty()
                    && !matches!(
                        root.as_str(),
                        "var" | "local" | "list" | "set" | "map" | "string" | "number"
                    ) =>
            {
                return None;
            }
            (Some(name), _) => return self.unknown_name(name, expr.span),
            (_, ExprKind::Call(call)) => return self.constructor(call, expr.span),
            (_, ExprKind::Unreadable | ExprKind::Past(_) | ExprKind::Group(_)) => return None,
            _ if expr.as_text().is_some() => {
                return self.invalid(expr.span, "a type is not quoted", "remove the quotes");
            }
            (_, ExprKind::Tuple(_)) => {
                return self.invalid(expr.span, "this is not a type", "write `list(...)`");
            }
            (_, ExprKind::Object(_)) => {
                return self.invalid(expr.span, "this is not a type", "write `object({ ... })`");
            }
            _ => {
                return self.invalid(
                    expr.span,
                    "this is not a type",
                    "write a type such as `string` or `list(number)`",
                );
            }
        };
        Some(Constraint::leaf(ty, expr.span))
    }

    fn misused<T>(&mut self, name: &str, span: Span) -> Option<T> {
        let example = match name {
            "object" => "object({ name = string })".to_owned(),
            "tuple" => "tuple([string, number])".to_owned(),
            "optional" => "object({ port = optional(number, 80) })".to_owned(),
            "list" | "set" | "map" => format!("{name}(string)"),
            _ => name.to_owned(),
        };
        self.invalid(
            span,
            plain!("`{name}` is not written this way"),
            plain!("write it as in `{example}`"),
        )
    }

    fn constructor(&mut self, call: &Call, span: Span) -> Option<Constraint> {
        let name = call.name.text.as_str();
        match (name, &call.arguments[..]) {
            ("list", [element]) => Some(Constraint::collection(
                Type::list,
                self.read(element)?,
                span,
            )),
            ("set", [element]) => {
                Some(Constraint::collection(Type::set, self.read(element)?, span))
            }
            ("map", [element]) => {
                Some(Constraint::collection(Type::map, self.read(element)?, span))
            }
            (
                "tuple",
                [
                    Expr {
                        kind: ExprKind::Tuple(elements),
                        ..
                    },
                ],
            ) => {
                let elements: Vec<_> = elements.iter().map(|element| self.read(element)).collect();
                Some(Constraint::tuple(
                    elements.into_iter().collect::<Option<_>>()?,
                    span,
                ))
            }
            (
                "object",
                [
                    Expr {
                        kind: ExprKind::Object(items),
                        ..
                    },
                ],
            ) => {
                let fields: Vec<_> = items.iter().map(|(key, ty)| self.field(key, ty)).collect();
                let fields: Vec<Field> = fields.into_iter().collect::<Option<_>>()?;
                let constraint = Constraint::object(fields, span);
                // Newer engines refuse a repeated attribute, and older ones take the last.
                let repeats = constraint
                    .ty
                    .attributes()
                    .windows(2)
                    .any(|pair| pair[0].name == pair[1].name);
                (!repeats).then_some(constraint)
            }
            (
                _,
                [
                    Expr {
                        kind: ExprKind::Unreadable | ExprKind::Past(_) | ExprKind::Group(_),
                        ..
                    },
                ],
            ) => None,
            (
                "list" | "set" | "map" | "tuple" | "object" | "optional" | "string" | "number"
                | "bool" | "any",
                _,
            ) => self.misused(name, span),
            _ => self.unknown_name(name, call.name.span),
        }
    }

    fn field(&mut self, key: &Expr, expr: &Expr) -> Option<Field> {
        // The tree does not tell a quoted key from a bare one, but only a quoted one is longer than its text.
        let is_bare = |name: &&crate::base::source::Text| {
            !name.is_ascii() || name.len() == (key.span.end - key.span.start) as usize
        };
        let Some(name) = key.as_text().filter(is_bare).cloned() else {
            let help = "write the name without quotes; for keys that need them, use a `map`";
            return self.invalid(
                key.span,
                "an attribute of an object type is a bare name",
                help,
            );
        };
        let (ty, optional, default) = match expr.as_call("optional") {
            None => (expr, false, None),
            Some([ty]) => (ty, true, None),
            Some([ty, default]) => (ty, true, Some(default)),
            Some(_) => return self.misused("optional", expr.span),
        };
        let constraint = self.read(ty)?;
        let default = match default {
            Some(default) => {
                Some(self.default(&name, default, &constraint)?).filter(|value| !value.is_null())
            }
            None => None,
        };
        Some(Field {
            name,
            constraint,
            optional,
            default,
        })
    }

    fn default(&mut self, name: &str, expr: &Expr, constraint: &Constraint) -> Option<Value> {
        let mut evaluator = Evaluator::constant(self.context, Rank::Default);
        let written = evaluator.value(expr).with_likely_secrets(name);
        let converted = convert(&written, &constraint.ty);
        let unfit = converted.as_ref().err().into_iter().flatten();
        let unfit = unfit.map(|mismatch| Failure::unfit(mismatch.clone(), constraint, expr.span));
        let subject = || plain!("the default of `{name}`");
        self.problems.extend(
            evaluator
                .failures
                .into_iter()
                .chain(unfit)
                .map(|failure| failure.in_declaration(&subject(), &written, self.context.sources)),
        );
        converted.ok()
    }
}
