//! Finds where the values that a job marks as secret are written.
//!
//! With `sensitive(var.db.pin)` in the code, this gives the span of `"1234"` in `db = { pin = "1234", port = 1 }`.
//! `weakest` is the weakest mark that counts: `Likely` for a report, and `Secret` for a value that the user asks for.

use crate::base::source::{File, FileKind, Span};
use crate::lang::expr::Context;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::likely::{is_secret_name, looks_secret};
use crate::lang::value::{Mark, Role, Value};
use crate::plan::config::{SecretFlows, Tree};
use crate::plan::inputs::{Content, InputAssignment, Inputs};
use crate::plan::instances::Evaluation;

/// In the code and in the inputs, as far as that is known without evaluating the module.
pub fn before_evaluation(
    context: &Context<'_>,
    tree: &Tree,
    flows: &SecretFlows,
    inputs: &Inputs,
    weakest: Mark,
) -> Vec<Span> {
    let mut spans = flows.literals.clone();
    for (id, assignments) in inputs.assignments.with_ids() {
        let parts = flows.of_variable(Tree::ROOT, id);
        for (position, assignment) in assignments.iter().enumerate() {
            let is_winner = position + 1 == assignments.len() && inputs.is_final(assignment);
            let value = match inputs.supplied[id].value() {
                Some(value) if is_winner => value.clone(),
                _ if is_secret_text(assignment) => Value::OPAQUE,
                _ if parts.is_empty() => continue,
                _ => assignment.evaluate(&tree.root().variables[id], context, &mut Vec::new()),
            };
            if weakest > Mark::Likely && parts.is_empty() && !value.has_secret() {
                continue;
            }
            if value.is_opaque() {
                // Without a value, its parts cannot be told apart.
                spans.push(whole_value(assignment));
            } else {
                in_assignment(&value.with_secret_parts(parts), assignment, &mut spans);
            }
        }
    }
    spans
}

/// All of them: evaluation adds templates, data files, and values that meet a secret's name on their way.
pub fn in_evaluation(evaluation: &Evaluation<'_>, weakest: Mark) -> Vec<Span> {
    let setup = evaluation.setup;
    let flows = setup.secret_flows;
    let context = Context::for_constants(setup.sources);
    let mut spans = before_evaluation(&context, setup.tree, flows, setup.inputs, weakest);
    let events = &evaluation.events.expressions;
    for rendering in &events.renderings {
        let source = &rendering.source;
        let is_written_in_secret = !rendering.template.is_on_disk()
            && spans.iter().any(|span| span.overlaps(source.origin.span));
        if source.mark >= weakest
            || is_written_in_secret
            || !flows.of_call(rendering.call).is_empty()
        {
            spans.push(rendering.template.whole());
        }
    }
    for mistake in &evaluation.failures.mistakes {
        written_leaves(&mistake.failure.culprit, weakest, &mut spans);
    }
    for instance in evaluation.instances.iter() {
        let memos = instance.variables.iter().chain(instance.locals.iter());
        for value in memos.filter_map(|value| value.get()) {
            written_leaves(value, weakest, &mut spans);
        }
    }
    // The result of `file()` is always a likely secret, which says nothing about the leaves that are decoded from it.
    let is_whole_data_file = |span: &Span| {
        let file = (span.start == 0).then(|| setup.sources.file(*span));
        file.flatten()
            .is_some_and(|file| file.kind == FileKind::Data && file.whole() == *span)
    };
    spans.retain(|span| !is_whole_data_file(span));
    for decoding in &events.decodings {
        written_leaves(&decoding.value, weakest, &mut spans);
    }
    spans
}

/// Adds the place of each marked part of a value, if the text there is that part and not just one of its inputs.
fn written_leaves(value: &Value, weakest: Mark, spans: &mut Vec<Span>) {
    if value.mark < weakest {
        if value.deep_mark() >= weakest {
            for child in value.children() {
                written_leaves(child, weakest, spans);
            }
        }
    } else if value.origin.role == Role::Written && !value.is_null() {
        spans.push(value.origin.span);
    }
}

/// Adds the marked parts of the value that an assignment gives.
fn in_assignment(value: &Value, assignment: &InputAssignment, spans: &mut Vec<Span>) {
    // A computed part has no place of its own, and of a repeated key only the last value is left.
    let is_literal = |expr: &Expr| matches!(expr.kind, ExprKind::Literal(_));
    let has_exact_places = match &assignment.content {
        Content::Native(expr) | Content::Json(expr) => is_literal(expr) || !value.has_secret(),
        Content::Text | Content::Value(_) => true,
    };
    if let Content::Value(_) = assignment.content {
        gathered_leaves(value, false, spans);
    }
    if value.mark > Mark::Plain || !has_exact_places {
        return spans.push(whole_value(assignment));
    }
    let mut parts = Vec::new();
    value.marked_spans(&mut parts);
    spans.extend(parts.into_iter().map(|part| match assignment.content {
        Content::Native(_) => with_comment(&assignment.file, part),
        _ => part,
    }));
}

/// Terragrunt and tests gather a value from several files, so a marked collection need not contain its leaves' text.
fn gathered_leaves(value: &Value, is_in_secret: bool, spans: &mut Vec<Span>) {
    let is_secret = is_in_secret || value.mark > Mark::Plain;
    if is_secret && !value.is_collection() && value.origin.role == Role::Written {
        spans.push(value.origin.span);
    } else if is_secret || value.deep_mark() > Mark::Plain {
        for child in value.children() {
            gathered_leaves(child, is_secret, spans);
        }
    }
}

/// Whether a flag or an environment variable is a likely secret. Its text lacks the name that an outline goes by.
pub fn is_secret_text(assignment: &InputAssignment) -> bool {
    assignment.is_text()
        && (is_secret_name(&assignment.name)
            || looks_secret(&assignment.file.text(assignment.value_span())))
}

pub fn whole_value(assignment: &InputAssignment) -> Span {
    match assignment.content {
        Content::Native(_) => with_comment(&assignment.file, assignment.value_span()),
        _ => assignment.value_span(),
    }
}

/// A value in native syntax, and any comment after it, which often holds its old value.
pub fn with_comment(file: &File, value: Span) -> Span {
    let range = file.range(value);
    let line_end = file.line(file.line_of(range.end)).end.max(range.end);
    let rest = file.bytes[range.end..line_end].trim_ascii_start();
    let rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
    if matches!(rest, [b'#' | b'/', ..]) {
        file.span(range.start..line_end)
    } else {
        value
    }
}
