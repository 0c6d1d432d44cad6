//! `literal-quotes`, `unparsed-value` and `ignored-environment`.

use crate::check::instance::Run;
use crate::config::{Tree, Variable};
use crate::diagnostic::{Code, Diagnostic};
use crate::inputs::{Offer, Source};
use crate::syntax::{Expr, ExprKind, parse_expression};
use crate::value::{Type, Value};

pub fn about_sources(run: &Run<'_>) -> Vec<Diagnostic> {
    let (tree, inputs) = (&run.prepared.tree, &run.prepared.inputs);
    let mut found = Vec::new();
    for ((variable, offers), supplied) in tree
        .root()
        .variables
        .iter()
        .zip(&inputs.offers)
        .zip(&inputs.supplied)
    {
        let (Some(winner), Some(value)) = (offers.last(), supplied.value()) else {
            continue;
        };
        let stays_text = winner.expr.is_none()
            && (!variable.has_type() || variable.constraint.ty == Type::String);
        if let Some(text) = value.as_str().filter(|_| stays_text) {
            let warning =
                literal_quotes(variable, winner, text).or_else(|| unparsed(variable, winner, text));
            found.extend(warning.filter(|_| !is_decoded(variable, tree)));
        }
        if offers[0].source == Source::Environment && winner.source == Source::AutomaticFile {
            found.extend(ignored_environment(
                run, variable, &offers[0], winner, value,
            ));
        }
    }
    found
}

fn literal_quotes(variable: &Variable, offer: &Offer, text: &str) -> Option<Diagnostic> {
    ['"', '\''].into_iter().find(|&quote| {
        text.strip_prefix(quote)
            .and_then(|rest| rest.strip_suffix(quote))
            .is_some_and(|inside| !inside.contains(quote))
    })?;
    let summary = format!(
        "the quotes around `var.{}` become part of its value",
        variable.name
    );
    let warning = Diagnostic::warning(Code::LiteralQuotes, summary).at(offer.value_span(), "");
    Some(
        warning
            .note("a string from a flag or the environment is taken as it stands")
            .help("remove the inner quotes"),
    )
}

fn unparsed(variable: &Variable, offer: &Offer, text: &str) -> Option<Diagnostic> {
    let (meant, help) = match parse_expression(text.as_bytes(), 1).ok()?.kind {
        _ if text == "null" => (
            "null",
            "a flag or the environment cannot give a null here; leave it unset, or use a variable file",
        ),
        ExprKind::Tuple(_) if !variable.has_type() => (
            "a list",
            "declare a type such as `list(string)`, and the text is parsed",
        ),
        ExprKind::Object(_) if !variable.has_type() => (
            "an object",
            "declare a type such as `map(string)`, and the text is parsed",
        ),
        _ => return None,
    };
    let summary = format!(
        "`var.{}` looks like {meant}, but stays a string",
        variable.name
    );
    let warning =
        Diagnostic::warning(Code::UnparsedValue, summary).at(offer.value_span(), "this is text");
    Some(warning.with(variable.header, "declared here").help(help))
}

/// Whether the variable is decoded where it is declared, or is passed on while some other value is decoded.
fn is_decoded(variable: &Variable, tree: &Tree) -> bool {
    let mentions = |expr: &Expr, test: &dyn Fn(&Expr) -> bool| {
        let mut found = false;
        expr.walk(&mut |part| found |= test(part));
        found
    };
    let is_it = |part: &Expr| {
        part.as_member_of("var")
            .is_some_and(|(name, _)| *name == variable.name)
    };
    let root = tree.root();
    let mut carriers = root
        .locals
        .iter()
        .chain(root.calls.iter().flat_map(|call| &call.arguments));
    let is_passed_on = carriers.any(|carrier| mentions(&carrier.value, &is_it));
    let decodes_it = |part: &Expr| match part
        .as_call("jsondecode")
        .or_else(|| part.as_call("yamldecode"))
    {
        Some([text]) => {
            mentions(text, &is_it) || (is_passed_on && matches!(text.kind, ExprKind::Reference(..)))
        }
        _ => false,
    };
    let mut found = false;
    tree.nodes.iter().for_each(|node| {
        node.module
            .for_each_expression(&mut |expr, _| found |= mentions(expr, &decodes_it))
    });
    found
}

fn ignored_environment(
    run: &Run<'_>,
    variable: &Variable,
    lost: &Offer,
    winner: &Offer,
    value: &Value,
) -> Option<Diagnostic> {
    let accepted = |value: &Value| variable.constraint.accept(value).ok();
    let as_text = |value: Value| crate::value::convert(&value, &Type::String).unwrap_or(value);
    let lost_value = accepted(&lost.evaluate(variable, run.context, &mut Vec::new()));
    if lost_value
        .zip(accepted(value))
        .is_some_and(|(lost, won)| as_text(lost).same_content(&as_text(won)))
    {
        return None;
    }
    let summary = format!(
        "`TF_VAR_{}` is ignored, because {} sets another value",
        variable.name, winner.file.name
    );
    let warning =
        Diagnostic::warning(Code::IgnoredEnvironment, summary).at(winner.name_span, "this wins");
    let help = format!(
        "remove the line from the file, or pass `-var {}=...`, which beats it",
        variable.name
    );
    Some(
        warning
            .note("every variable file outranks the environment")
            .help(help),
    )
}
