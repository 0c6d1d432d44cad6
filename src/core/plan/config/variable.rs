//! A `variable` block, and the mistakes in one.

use super::Condition;
use super::overrides::EarlierType;
use crate::base::source::{Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain, say};
use crate::lang::expr::{Context, Evaluator, Failure, read_type};
use crate::lang::syntax::{Block, Body, Expr, ExprKind, Name};
use crate::lang::value::{Constraint, Mark, Rank, Select, Type, Value, convert, print};

/// The names that a `module` block keeps for itself.
const RESERVED: [&str; 9] = [
    "source",
    "version",
    "providers",
    "count",
    "for_each",
    "lifecycle",
    "depends_on",
    "locals",
    "provider",
];

/// Whether the engines refuse this as the name of a variable.
pub fn is_reserved_name(name: &str) -> bool {
    RESERVED.contains(&name) || name == "_"
}

const ARGUMENTS: [&str; 9] = [
    "type",
    "default",
    "description",
    "sensitive",
    "nullable",
    "ephemeral",
    "deprecated",
    "const",
    "validation",
];

pub struct Variable {
    pub name: Text,
    pub header: Span,
    pub block: Span,
    /// From the word `type` to the end of the type.
    pub type_argument: Option<Span>,
    pub description: Option<Text>,
    pub constraint: Constraint,
    /// As it was written, and as the type makes it.
    pub default: Option<(Value, Value)>,
    pub nullable: bool,
    /// `Secret` for an ephemeral variable.
    pub mark: Mark,
    pub is_ephemeral: bool,
    pub validations: Vec<Condition>,
    /// The declaration is wrong, or has something whose effect on the value is not known here.
    pub is_opaque: bool,
    /// Its `sensitive` argument, or else its header.
    pub marked_at: Span,
    /// Where the default and the defaults of optional attributes are written.
    pub default_spans: Vec<Span>,
}

fn constant(expr: &Expr, ty: &Type, context: &Context<'_>) -> Option<Value> {
    convert(
        &Evaluator::constant(context, Rank::Configuration).value(expr),
        ty,
    )
    .ok()
}

fn flag(expr: &Expr, context: &Context<'_>) -> Option<bool> {
    constant(expr, &Type::Bool, context)?.as_bool()
}

/// A setting that cannot be read is taken in the way that hides more and blocks less.
pub fn declared_mark(body: &Body, context: &Context<'_>) -> Mark {
    let setting = |name: &str| body.get(name).map(|expr| flag(expr, context));
    match (setting("sensitive"), setting("ephemeral")) {
        (Some(Some(true)), _) => Mark::Sensitive,
        (Some(None), _) | (_, Some(Some(true) | None)) => Mark::Secret,
        _ => Mark::Plain,
    }
}

/// A bare `list` or `map` is allowed only here, from the days of quoted types.
fn variable_type(
    ty: &Expr,
    context: &Context<'_>,
    problems: &mut Vec<Diagnostic>,
) -> Option<Constraint> {
    let of_any = |kind| {
        Some(Constraint::collection(
            kind,
            Constraint::leaf(Type::Any, ty.span),
            ty.span,
        ))
    };
    match ty.as_keyword() {
        Some("list") => of_any(Type::list),
        Some("map") => of_any(Type::map),
        _ => read_type(ty, context, problems),
    }
}

/// What the `type` arguments of a variable and of its overrides come to.
struct Types {
    /// `None` if there is no type, or it cannot be read.
    constraint: Option<Constraint>,
    /// The types that the default is converted to on its way through the override files.
    for_default: Vec<Constraint>,
    is_opaque: bool,
}

impl Types {
    fn read(
        body: &Body,
        earlier: &[&EarlierType],
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Types {
        let mut is_opaque = false;
        let written = earlier
            .iter()
            .map(|earlier| earlier.ty.as_ref())
            .chain([body.get("type")]);
        let mut declared: Vec<Option<Constraint>> = written
            .map(|ty| {
                let constraint = variable_type(ty?, context, problems);
                is_opaque |= constraint.is_none();
                constraint
            })
            .collect();
        let Some(original) = earlier.first().map(|_| declared[0].clone()) else {
            return Types {
                constraint: declared.pop().flatten(),
                for_default: Vec::new(),
                is_opaque,
            };
        };

        // A default gets the optional attributes' defaults of the type in its own block, and of no later one.
        let mut for_default = Vec::new();
        for (position, ty) in declared.iter().enumerate() {
            let is_converted = earlier.get(position).is_some_and(|ty| ty.shaped_default);
            let is_in_same_block = match (position.checked_sub(1), body.get("default")) {
                (Some(before), Some(default)) => earlier[before].replaced_by.contains(default.span),
                _ => is_converted,
            };
            if is_in_same_block {
                for_default.extend(ty.clone());
            } else if is_converted {
                for_default.extend(ty.clone().map(|ty| ty.overriding(None)));
            }
        }
        let last = declared.pop().flatten();
        // Filling in defaults can change the kind of a collection, which only `any` would show.
        is_opaque |= original.as_ref().is_some_and(Constraint::has_defaults)
            && last.as_ref().is_some_and(|last| last.ty.has_any());
        Types {
            constraint: last.map(|last| last.overriding(original.as_ref())),
            for_default,
            is_opaque,
        }
    }
}

fn default_spans(body: &Body) -> Vec<Span> {
    let mut spans: Vec<Span> = body
        .get("default")
        .map(|default| default.span)
        .into_iter()
        .collect();
    if let Some(ty) = body.get("type") {
        ty.walk(&mut |part| {
            spans.extend(
                part.as_call("optional")
                    .and_then(|arguments| arguments.get(1))
                    .map(|default| default.span),
            )
        });
    }
    spans
}

impl Variable {
    pub(super) fn read(
        block: Block,
        earlier_types: &[&EarlierType],
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> Variable {
        let name = block.labels[0].text.clone();
        let header = block.header();
        let mut body = block.body;
        let before = problems.len();
        let mark = declared_mark(&body, context);
        let nullable = body.get("nullable").and_then(|expr| flag(expr, context)) != Some(false);
        let default_spans = default_spans(&body);
        let is_misspelt_secret = unknown_arguments(&body).any(|unknown| {
            matches!(
                words::nearest(&unknown.text, ARGUMENTS),
                Some("sensitive" | "ephemeral")
            )
        });
        let mark = if is_misspelt_secret {
            mark.max(Mark::Secret)
        } else {
            mark
        };

        problems.extend(
            unknown_arguments(&body)
                .map(|unknown| not_checked(&name, unknown))
                .chain(name_problem(&name, header)),
        );
        problems.extend(setting_problems(&body, context));

        let types = Types::read(&body, earlier_types, context, problems);
        let mut variable = Variable {
            description: body
                .get("description")
                .and_then(|text| match text.as_text() {
                    Some(literal) => Some(literal.clone()),
                    None => constant(text, &Type::String, context)?.as_text().cloned(),
                }),
            block: block.span,
            is_ephemeral: body.get("ephemeral").and_then(|expr| flag(expr, context)) == Some(true),
            marked_at: body
                .assignment("sensitive")
                .map_or(header, |set| set.name.span.to(set.value.span)),
            type_argument: body
                .assignment("type")
                .map(|ty| ty.name.span.to(ty.value.span)),
            is_opaque: types.is_opaque,
            constraint: types
                .constraint
                .unwrap_or(Constraint::leaf(Type::Any, header)),
            validations: Condition::read_all(&mut body, "validation", problems),
            default: None,
            name,
            header,
            nullable,
            mark,
            default_spans,
        };
        variable.default = body
            .get("default")
            .map(|default| variable.read_default(default, &types.for_default, context, problems));
        problems.extend(
            variable
                .validations
                .iter()
                .filter_map(|rule| variable.unrelated_rule(rule)),
        );
        variable.is_opaque |= problems.len() > before;
        variable
    }

    /// `earlier` are the types that the default goes through before the variable's own.
    fn read_default(
        &self,
        expr: &Expr,
        earlier: &[Constraint],
        context: &Context<'_>,
        problems: &mut Vec<Diagnostic>,
    ) -> (Value, Value) {
        let subject = || plain!("the default of `var.{}`", self.name);
        let mut evaluator = Evaluator::constant(context, Rank::Default);
        let written = evaluator.value(expr).with_likely_secrets(&self.name);
        let mut shaped = written.clone();
        for earlier in earlier {
            shaped = earlier.accept(&shaped).unwrap_or(shaped);
        }
        let accepted = self
            .constraint
            .accept(&shaped)
            .unwrap_or_else(|mismatches| {
                let unfit = mismatches
                    .into_iter()
                    .map(|mismatch| Failure::unfit(mismatch, &self.constraint, expr.span));
                evaluator.failures.extend(unfit);
                Value::OPAQUE
            });
        problems.extend(
            evaluator
                .failures
                .iter()
                .take(10)
                .map(|failure| failure.in_declaration(&subject(), &written, context.sources)),
        );
        if accepted.is_null() && !self.nullable {
            let summary = say!(
                "{} is null, but the variable has `nullable = false`",
                subject()
            );
            problems.push(
                Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
                    .at(expr.span, "")
                    .help("remove one of the two"),
            );
        }
        (written, accepted)
    }

    fn unrelated_rule(&self, rule: &Condition) -> Option<Diagnostic> {
        let mut mentions = false;
        rule.test.walk(&mut |part| {
            mentions |= matches!(part.kind, ExprKind::Unreadable | ExprKind::Past(_))
                || part
                    .as_member_of("var")
                    .is_some_and(|(name, _)| *name == self.name);
        });
        let summary = || {
            plain!(
                "this condition must test `var.{}`, the variable that it belongs to",
                self.name
            )
        };
        (!mentions && self.name.is_ascii()).then(|| {
            Diagnostic::load_error(Code::INVALID_DECLARATION, summary()).at(rule.test.span, "")
        })
    }

    /// Where defaults are written for these parts of the value.
    pub fn default_spans_of(&self, parts: &[Select]) -> Vec<Span> {
        let is_readable = !self.is_opaque
            && self
                .default
                .as_ref()
                .is_none_or(|(written, _)| written.is_wholly_known());
        if parts.is_empty() || !is_readable {
            return self.default_spans.clone();
        }
        let mut spans = Vec::new();
        if let Some((written, _)) = &self.default {
            written
                .clone()
                .with_secret_parts(&[parts.to_vec()])
                .marked_spans(&mut spans);
        }
        self.constraint.default_spans_of(parts, &mut spans);
        spans
    }

    pub fn has_type(&self) -> bool {
        self.type_argument.is_some()
    }

    pub fn is_required(&self) -> bool {
        self.default.is_none()
    }

    /// Whether text from `-var` or `TF_VAR_` is taken as it stands, and not read as HCL.
    pub fn takes_text_literally(&self) -> bool {
        !self.has_type() || self.constraint.ty.is_primitive()
    }
}

fn name_problem(name: &str, header: Span) -> Option<Diagnostic> {
    let (summary, help) = match name {
        _ if is_reserved_name(name) => (
            plain!("`{name}` is reserved in `module` blocks"),
            "choose another name",
        ),
        _ if name.is_ascii() && !print::is_identifier(name) => (
            plain!("`{name}` is not a valid name"),
            "use letters, digits, `_` and `-`, and start with a letter or `_`",
        ),
        _ => return None,
    };
    Some(
        Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
            .at(header, "")
            .help(help),
    )
}

fn setting_problems<'a>(
    body: &'a Body,
    context: &'a Context<'_>,
) -> impl Iterator<Item = Diagnostic> + 'a {
    let settings = [
        ("nullable", Type::Bool),
        ("sensitive", Type::Bool),
        ("ephemeral", Type::Bool),
        ("description", Type::String),
    ];
    settings.into_iter().filter_map(move |(name, ty)| {
        let expr = body.get(name)?;
        if ty == Type::String && expr.as_text().is_some() {
            return None;
        }
        let mut evaluator = Evaluator::constant(context, Rank::Configuration);
        let value = evaluator.value(expr);
        let is_unfit = value.is_wholly_known()
            && convert(&value, &ty)
                .ok()
                .is_none_or(|value| value.is_null());
        let wanted = if ty == Type::Bool {
            "`true` or `false`"
        } else {
            "plain text"
        };
        (is_unfit || !evaluator.failures.is_empty()).then(|| {
            Diagnostic::load_error(
                Code::INVALID_DECLARATION,
                plain!("`{name}` must be {wanted}"),
            )
            .at(expr.span, "")
        })
    })
}

fn unknown_arguments(body: &Body) -> impl Iterator<Item = &Name> {
    let arguments = body
        .attributes
        .iter()
        .map(|attribute| &attribute.name)
        .filter(|name| name.text == "validation" || !ARGUMENTS.contains(&name.text.as_str()));
    let blocks = body
        .blocks
        .iter()
        .map(|block| &block.kind)
        .filter(|kind| kind.text != "validation");
    arguments.chain(blocks)
}

/// A later engine may know the argument, so it is no error.
fn not_checked(variable: &str, unknown: &Name) -> Diagnostic {
    let summary = plain!(
        "`var.{variable}` was not checked: tfguard does not know `{}` here",
        unknown.text
    );
    Diagnostic::warning(Code::NOT_CHECKED, summary)
        .at(unknown.span, "")
        .help_if(words::did_you_mean(&unknown.text, ARGUMENTS).map(Message::plain))
}
