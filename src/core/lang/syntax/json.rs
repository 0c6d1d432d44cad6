//! Reads JSON into the same tree as native syntax. Strings stay literal; configuration reinterprets them.

use super::body::refuse_repeats;
use super::reader::Read;
use super::{
    Assignment, Body, Expr, ExprKind, Name, Parsed, Refusal, SyntaxError, error, fold, invisible,
};
use crate::base::source::{File, Grammar, Limit, Span};
use crate::lang::value::{Kind, Number, Type};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ParseStringErrorKind, ast};
use std::sync::Arc;

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The engines replace what is not UTF-8 in JSON. Doing so first keeps spans true to the text that is quoted.
pub fn decode(bytes: Vec<u8>) -> Vec<u8> {
    if error::utf16(&bytes).is_some() {
        bytes
    } else {
        String::from_utf8_lossy(&bytes).into_owned().into_bytes()
    }
}

/// Reads `bytes`, which start where `base` does, as one JSON value.
pub fn parse(bytes: &[u8], base: Span) -> Read<Expr> {
    read(bytes, base, false)
}

/// With `folds`, everything below the top is a supplied value.
fn read(bytes: &[u8], base: Span, folds: bool) -> Read<Expr> {
    let start = base.before();
    if let Some((summary, help)) = error::utf16(bytes) {
        return Err(SyntaxError::new(start, summary, help));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| SyntaxError::of(start, Refusal::Unsure))?;
    if text.starts_with('\u{feff}') {
        let help = "save the file as UTF-8 without a byte order mark (BOM)";
        return Err(SyntaxError::new(
            start,
            "JSON must not start with a byte order mark",
            help,
        ));
    }
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT);
    let explain = |error| invisible_cause(text, base).unwrap_or_else(|| refusal(&error, base));
    match parsed.map_err(explain)?.value {
        Some(value) => {
            refuse_stray_characters(text, base).and_then(|()| lower(value, base, 0, folds))
        }
        None => Err(invisible_cause(text, base).unwrap_or_else(|| {
            SyntaxError::new(start, "this JSON file is empty", "write `{}` for no values")
        })),
    }
}

/// The offset of the first character that is not JSON. jsonc-parser gives only the start of a token, and lets through
/// control characters in strings and any Unicode space between values.
fn first_fault(text: &str) -> Option<usize> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    if error.is_eof() {
        return None;
    }
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    // serde_json stops before a control character in a string, and one byte into any other fault.
    let stopped = line_start + error.column();
    if error.to_string().starts_with("control character") {
        return Some(stopped);
    }
    Some(text.floor_char_boundary(stopped.saturating_sub(1)))
}

/// The error for an invisible character, if one is the first thing wrong with the text.
fn invisible_cause(text: &str, base: Span) -> Option<Box<SyntaxError>> {
    let at = first_fault(text).filter(|&at| !text[at..].starts_with('\r'))?;
    invisible::error_at(text.as_bytes(), base, at)
}

/// Refuses what jsonc-parser has let through.
fn refuse_stray_characters(text: &str, base: Span) -> Read<()> {
    let Some(at) = first_fault(text) else {
        return Ok(());
    };
    let (summary, help) = match text.as_bytes()[at..] {
        [b'\n' | b'\r', ..] => (
            "a JSON string cannot span lines",
            "write a line break as `\\n`",
        ),
        [b'\t', ..] => ("a JSON string cannot hold a tab", "write it as `\\t`"),
        _ => return invisible::error_at(text.as_bytes(), base, at).map_or(Ok(()), Err),
    };
    Err(SyntaxError::new(base.part(at..at + 1), summary, help))
}

/// Reads a variable file: an object whose names are variables, apart from the comment `"//"`.
pub fn parse_assignments(file: &File) -> Arc<Parsed> {
    file.parse_once(Grammar::JsonValues, || read_assignments(file))
}

fn read_assignments(file: &File) -> Parsed {
    super::body::log_parse(file);
    let mut body = Body::default();
    let read = read(&file.bytes, file.whole(), true).and_then(|root| {
        let ExprKind::Object(items) = root.kind else {
            let help = "write `{\"name\": value}`";
            return Err(SyntaxError::new(
                root.span,
                "a JSON variable file must hold one object",
                help,
            ));
        };
        body.attributes = assignments(items).collect();
        refuse_repeats(&body.attributes)
    });
    let read_to = if body.attributes.is_empty() {
        0
    } else {
        file.bytes.len()
    };
    Parsed {
        body,
        error: read.err(),
        unread: file.span(read_to..file.bytes.len()),
    }
}

pub fn assignments(items: Vec<(Expr, Expr)>) -> impl Iterator<Item = Assignment> {
    items.into_iter().filter_map(|(key, value)| {
        let text = key.as_text().filter(|text| *text != "//")?.clone();
        Some(Assignment {
            name: Name {
                text,
                span: key.span,
            },
            value,
        })
    })
}

fn span_of(node: &impl Ranged, base: Span) -> Span {
    base.part(node.start()..node.end())
}

fn lower(value: ast::Value<'_>, base: Span, depth: usize, folds: bool) -> Read<Expr> {
    let span = span_of(&value, base);
    if depth > Limit::Nesting.max() {
        return Err(SyntaxError::of(span, Refusal::TooDeep));
    }
    let kind = match value {
        ast::Value::StringLit(text) => return Ok(Expr::string(&*text.value, span)),
        ast::Value::NumberLit(number) => Number::parse(number.value)
            .map_or(ExprKind::Past(Limit::Exponent), |number| {
                ExprKind::Literal(Kind::Number(number))
            }),
        ast::Value::BooleanLit(flag) => ExprKind::Literal(Kind::Bool(flag.value)),
        ast::Value::NullKeyword(_) => ExprKind::Literal(Kind::Null(Type::Any)),
        ast::Value::Array(array) => {
            let items = array
                .elements
                .into_iter()
                .map(|item| lower(item, base, depth + 1, folds));
            return Ok(fold::tuple(
                &mut items.collect::<Read<_>>()?,
                0,
                folds,
                span,
            ));
        }
        ast::Value::Object(object) => {
            let item = |property: ast::ObjectProp<'_>| {
                let key = Expr::string(property.name.as_str(), span_of(&property.name, base));
                Ok((key, lower(property.value, base, depth + 1, folds)?))
            };
            let mut items = object
                .properties
                .into_iter()
                .map(item)
                .collect::<Read<_>>()?;
            return Ok(fold::object(&mut items, 0, folds && depth > 0, span));
        }
    };
    Ok(Expr::new(kind, span))
}

fn refusal(error: &ParseError, base: Span) -> Box<SyntaxError> {
    let span = span_of(&error.range(), base);
    let (summary, help) = match error.kind() {
        ParseErrorKind::NestingDepthExceeded => return SyntaxError::of(span, Refusal::TooDeep),
        // The engines take half of a surrogate pair, which is reported in the same way as a short escape.
        ParseErrorKind::String(ParseStringErrorKind::InvalidUnicodeEscapeSequence(_)) => {
            return SyntaxError::of(span, Refusal::Unsure);
        }
        ParseErrorKind::String(ParseStringErrorKind::UnterminatedStringLiteral) => {
            ("this string is never closed", "add the closing `\"`")
        }
        ParseErrorKind::String(_) => (
            "this string is not valid JSON",
            "write a backslash as `\\\\`, as in a Windows path",
        ),
        ParseErrorKind::TrailingCommasNotAllowed => (
            "JSON allows no comma after the last element",
            "delete this comma",
        ),
        ParseErrorKind::ExpectedComma => {
            ("a comma is missing here", "JSON needs `,` between elements")
        }
        ParseErrorKind::CommentsNotAllowed => (
            "JSON has no comments",
            "use a top-level `\"//\"` key for a remark",
        ),
        ParseErrorKind::SingleQuotedStringsNotAllowed => {
            ("JSON strings take double quotes", "replace `'` with `\"`")
        }
        ParseErrorKind::UnterminatedArray | ParseErrorKind::UnterminatedObject => {
            ("this bracket is never closed", "add the closing bracket")
        }
        _ => (
            "this is not valid JSON",
            "names and text need double quotes, as in `{\"name\": \"text\"}`",
        ),
    };
    SyntaxError::new(span, summary, help)
}
