//! Builds a template from the flat list of its text, interpolations and directives.

use super::reader::Read;
use super::{Expr, ExprKind, For, Refusal, SyntaxError};
use crate::base::source::{Limit, Span, Text, copy_of};

/// Literal text is cut at line ends, because `~` strips no further than its own line.
pub enum Piece {
    Literal(String),
    Value(Expr),
    If(Expr),
    Else,
    EndIf,
    For(Option<Text>, Text, Expr),
    EndFor,
}

pub type Pieces = Vec<(Piece, Span)>;

/// Removes the indentation that all lines of a `<<-` heredoc share. Blank lines neither count nor change.
pub fn unindent(pieces: &mut Pieces) {
    let (mut shared, mut at_line_start, mut lines) = (usize::MAX, true, Vec::new());
    for (piece, _) in pieces {
        let Piece::Literal(text) = piece else {
            shared = if std::mem::take(&mut at_line_start) {
                0
            } else {
                shared
            };
            continue;
        };
        let ends_line = text.ends_with('\n');
        if at_line_start && !(ends_line && text.trim_start().is_empty()) {
            shared = shared.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
        at_line_start = ends_line;
    }
    for line in lines {
        line.drain(..line.chars().take(shared).map(char::len_utf8).sum::<usize>());
    }
}

/// Builds the parts up to the directive that ends them, and returns that directive too.
pub fn assemble(
    pieces: &mut std::vec::IntoIter<(Piece, Span)>,
    span: Span,
    depth: usize,
) -> Read<(Expr, Option<(Piece, Span)>)> {
    if depth > Limit::Nesting.max() {
        return Err(SyntaxError::of(span, Refusal::TooDeep));
    }
    let (mut parts, mut literal, mut literal_span) = (Vec::new(), String::new(), Span::NONE);
    let ending = loop {
        let next = pieces.next();
        if let Some((Piece::Literal(text), at)) = next {
            if literal.is_empty() {
                (literal, literal_span) = (text, at);
            } else {
                literal.push_str(&text);
                literal_span = literal_span.to(at);
            }
            continue;
        }
        if !literal.is_empty() {
            parts.push(Expr::string(copy_of(&literal), literal_span));
            literal.clear();
        }
        match next {
            Some((Piece::Value(value), _)) => parts.push(value),
            Some((Piece::If(condition), at)) => {
                let (yes, mut ending) = assemble(pieces, at, depth + 1)?;
                let mut no = Expr::string("", Span::NONE);
                if let Some((Piece::Else, at)) = ending {
                    (no, ending) = assemble(pieces, at, depth + 1)?;
                }
                let Some((Piece::EndIf, end)) = ending else {
                    return Err(SyntaxError::new(at, "this `if` has no `%{ endif }`", None));
                };
                parts.push(Expr::new(
                    ExprKind::Conditional(Box::new([condition, yes, no])),
                    at.to(end),
                ));
            }
            Some((Piece::For(key_name, value_name, collection), at)) => {
                let (value, Some((Piece::EndFor, end))) = assemble(pieces, at, depth + 1)? else {
                    return Err(SyntaxError::new(
                        at,
                        "this `for` has no `%{ endfor }`",
                        None,
                    ));
                };
                let each = For {
                    key_name,
                    value_name,
                    collection,
                    key: None,
                    value,
                    groups: false,
                    filter: None,
                };
                let each = Expr::new(ExprKind::For(Box::new(each)), at.to(end));
                parts.push(Expr::new(ExprKind::Repeated(Box::new(each)), at.to(end)));
            }
            ending => break ending,
        }
    };
    // The body of a directive spans its own parts, not the directive.
    let span = match (&ending, parts.first(), parts.last()) {
        (Some(_), Some(first), Some(last)) => first.span.to(last.span),
        _ => span,
    };
    let template = match parts.as_slice() {
        [] => Expr::string("", span),
        [only] if only.as_text().is_some() => Expr::new(only.kind.clone(), span),
        _ => Expr::new(ExprKind::Template(parts), span),
    };
    Ok((template, ending))
}
