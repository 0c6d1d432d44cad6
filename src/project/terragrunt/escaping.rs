//! What becomes of an input on its way through `TF_VAR_` text.
//!
//! Terragrunt sends a string as it is, and anything else as JSON, in which it escapes `${` but not `%{`. The engine
//! takes the text as a string if the variable is a string or has no type, and otherwise parses it as HCL.
//!
//! | Input | Variable | The engine gets |
//! | --- | --- | --- |
//! | `["a"]` | no type | the string `["a"]` |
//! | `"[1]"` | `list(number)` | the list `[1]` |
//! | `{ format = "%%{a}" }` | `map(string)` | an error, since `%{a}` is no directive |

use crate::base::source::{FileKind, Sources, Span};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, plain};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::syntax::parse_expression;
use crate::lang::value::{Entry, Kind, Origin, Rank, Type, Value, json};
use crate::plan::config::Variable;

/// The value that a variable gets, and what the engine may refuse in its text.
pub struct Received {
    pub value: Value,
    pub problem: Option<Diagnostic>,
}

impl Received {
    pub fn intact(value: Value) -> Received {
        Received {
            value,
            problem: None,
        }
    }

    fn refused(input: &Value, problem: Diagnostic) -> Received {
        Received {
            value: input.replaced(Value::OPAQUE),
            problem: Some(problem),
        }
    }
}

pub fn receive(input: &Value, variable: &Variable, sources: &Sources) -> Received {
    let is_parsed = !variable.takes_text_literally();
    let keeps_its_type = match &input.kind {
        // JSON is a string, whatever type it stands for.
        _ if input.is_opaque() && !is_parsed => {
            matches!(variable.constraint.ty, Type::Number | Type::Bool)
        }
        _ if variable.is_opaque || !input.is_known() || input.is_null() => true,
        Kind::String(text) if is_parsed => return receive_string(text, input, variable, sources),
        Kind::Sequence(_) | Kind::Mapping(_) if is_parsed => {
            return match parse_strings(input, sources) {
                Ok(value) => Received::intact(value),
                Err(at) => Received::refused(input, not_a_template(variable, at)),
            };
        }
        // The text "1" is a bool, though the number is not.
        Kind::Number(_) => variable.has_type() && variable.constraint.ty != Type::Bool,
        Kind::Bool(_) => variable.has_type(),
        _ => !input.is_collection(),
    };
    Received::intact(if keeps_its_type {
        input.clone()
    } else {
        let text = as_text(input).map_or(Value::OPAQUE, Value::string);
        text.at(input.origin).marked(input.deep_mark())
    })
}

/// The text of `TF_VAR_name` for an input. `None` if a part is opaque.
pub fn as_text(input: &Value) -> Option<String> {
    fn escape_strings(value: &Value) -> Value {
        match value.as_str() {
            Some(text) => Value::string(escape(text)),
            None => map_children(value, escape_strings),
        }
    }
    match input.as_str() {
        Some(text) => Some(text.to_owned()),
        None => json::encode(&escape_strings(input)),
    }
}

/// `${` becomes `$${`, unless it is that already.
fn escape(text: &str) -> String {
    let parts = text.split("$${").map(|part| part.replace("${", "$${"));
    parts.collect::<Vec<_>>().join("$${")
}

/// Terragrunt escapes `${` in such a string only from 1.1.4 on.
fn receive_string(text: &str, input: &Value, variable: &Variable, sources: &Sources) -> Received {
    let placed = |value: Value| input.replaced(placed_at(&value, input.origin.derived()));
    let problem = || not_an_expression(variable, input.origin.span);
    let before = parse(text, sources);
    let since = if text.contains("${") {
        parse(&escape(text), sources)
    } else {
        before.clone()
    };
    match (before, since) {
        (None, None) => Received::refused(input, problem()),
        (Some(before), Some(since)) if before.same_content(&since) => {
            Received::intact(placed(since))
        }
        (Some(_), _) => Received::intact(placed(Value::OPAQUE)),
        (None, Some(since)) => {
            let name = &variable.name;
            let summary = plain!(
                "`var.{name}` is given text with `${{`, which the engine reads as an interpolation"
            );
            let warning = Diagnostic::load_error(Code::WRONG_TYPE, summary)
                .at(input.origin.span, "this is passed as text")
                .help("pass the value that it stands for, as `jsondecode` gives it")
                .doubted(Doubt::GuessedRun(
                    "Terragrunt escapes it from 1.1.4 on, so this is only a warning",
                ));
            Received {
                value: placed(since),
                problem: Some(warning),
            }
        }
    }
}

/// A collection after the engine has read each string and key in its JSON as a template. The error is the place of a
/// string that is none.
fn parse_strings(value: &Value, sources: &Sources) -> Result<Value, Span> {
    // HCL has neither of JSON's escapes for a backspace and a form feed.
    let is_special = |text: &str| {
        ["${", "%{", "\x08", "\x0c"]
            .iter()
            .any(|it| text.contains(it))
    };
    let parse_quoted = |text: &str, at: Span| {
        let mut quoted = String::new();
        json::write_string(text, &mut quoted);
        parse(&quoted, sources).ok_or(at)
    };
    if let Some(text) = value.as_str().filter(|text| is_special(text)) {
        let parsed = parse_quoted(&escape(text), value.origin.span)?;
        return Ok(value.replaced(parsed));
    }
    // Keys are not escaped at all.
    if let Some(entry) = value.entries().iter().find(|entry| is_special(&entry.key)) {
        parse_quoted(&entry.key, entry.origin.span)?;
        return Ok(value.replaced(Value::OPAQUE));
    }
    let mut refused = None;
    let parsed = map_children(value, |child| {
        parse_strings(child, sources).unwrap_or_else(|at| {
            refused.get_or_insert(at);
            Value::OPAQUE
        })
    });
    refused.map_or(Ok(parsed), Err)
}

/// The value of text as a constant expression. `None` if the engine refuses it.
pub(super) fn parse(text: &str, sources: &Sources) -> Option<Value> {
    let scratch = sources.scratch();
    let file = scratch.add(FileKind::Argument, "<input>".to_owned(), text.into());
    let expr = parse_expression(&file.bytes, file.whole()).ok()?;
    let context = Context::for_constants(&scratch);
    let mut evaluator = Evaluator::constant(&context, Rank::Supplied);
    let value = evaluator.value(&expr);
    let is_refused = evaluator.failures.iter().any(|it| !it.is_disputed);
    (!is_refused).then_some(value)
}

/// A collection with `change` applied to each element. Any other value stays as it is.
pub(super) fn map_children(value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
    let changed = match &value.kind {
        Kind::Sequence(_) => Value::tuple(value.children().map(change).collect()),
        Kind::Mapping(_) => {
            let entries = value.entries().iter();
            Value::object(entries.map(|it| it.with_value(change(&it.value))).collect())
        }
        _ => return value.clone(),
    };
    changed.at(value.origin).marked(value.mark)
}

/// The value with one origin for itself and for all its keys and parts.
pub(super) fn placed_at(value: &Value, origin: Origin) -> Value {
    let placed = match &value.kind {
        Kind::Mapping(_) => {
            let entry = |it: &Entry| Entry::new(it.key.clone(), placed_at(&it.value, origin));
            Value::object(value.entries().iter().map(entry).collect()).marked(value.mark)
        }
        _ => map_children(value, |child| placed_at(child, origin)),
    };
    placed.at(origin)
}

fn not_an_expression(variable: &Variable, span: Span) -> Diagnostic {
    let name = &variable.name;
    let ty = &variable.constraint.ty;
    let wanted = match ty {
        Type::Any => "text in quotes, as `jsonencode(\"text\")` gives it",
        _ if ty.is_sequence() => "a list, such as `[\"a\"]`",
        _ => "a map, such as `{ key = \"value\" }`",
    };
    let summary = plain!(
        "`var.{name}` is given a string that does not read as a value of type `{}`",
        ty.keyword()
    );
    Diagnostic::load_error(Code::WRONG_TYPE, summary)
        .at(span, "this is a string")
        .with(variable.type_argument.unwrap_or(variable.header), "declared here")
        .note("Terragrunt passes a string as `TF_VAR_` text, and for this type the engine reads that as HCL")
        .help(plain!("write {wanted}"))
}

fn not_a_template(variable: &Variable, span: Span) -> Diagnostic {
    let summary = plain!(
        "a string in `var.{}` reaches the engine as a template that it cannot evaluate",
        variable.name
    );
    Diagnostic::load_error(Code::SYNTAX_ERROR, summary)
        .at(span, "read as a template once more")
        .note("Terragrunt passes a list or a map as text, and escapes neither `%{` in a string nor `${` in a key")
        .help("escape it once more: `%%%{` in a string, `$$${` in a key")
}
