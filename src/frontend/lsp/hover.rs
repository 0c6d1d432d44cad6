//! Hover: a value's description, type and default, what it comes to, and which source wins.
//!
//! Nobody asked for these values as they do of `vars`, so each goes through the job's secrets, as in a report.

use super::declarations::{self, Declaration};
use super::question::{Question, Subject};
use crate::analysis::redact::{Secrets, printable};
use crate::base::source::Text;
use crate::base::words;
use crate::lang::diagnostic::{Datum, Message, plain, quote, say};
use crate::lang::value::{Form, Mark, PathStep, Role, Selector, Value, print};
use crate::plan::config::Tree;
use crate::plan::inputs::Supplied;
use crate::plan::instances::{Evaluation, Goal};
use crate::preflight::Prepared;
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

const LONGEST_TYPE: usize = 300;
/// How many elements of a collection get a line.
const MAX_ELEMENTS: usize = 12;

/// What one job says of the value.
#[derive(PartialEq)]
struct Account {
    /// The name, the type and the default.
    declaration: String,
    description: Option<Text>,
    /// The final value, and its source.
    outcome: String,
}

pub fn at(question: &Question<'_>) -> Option<Hover> {
    let mut accounts = Vec::new();
    question.for_each_job(|job| {
        if let Some(subject) = question.subject(&job) {
            accounts.extend(Some(account(&job, &subject)).filter(|new| !accounts.contains(new)));
        }
    });
    let is_markdown = question.workspace.client.shows_markdown;
    let code = |text: &str| match is_markdown {
        true => format!("```hcl\n{text}\n```"),
        false => text.to_owned(),
    };
    let first = accounts.first()?;
    let mut parts = vec![code(&first.declaration)];
    parts.extend(first.description.as_ref().map(|text| match is_markdown {
        true => inert(text.trim()),
        false => text.trim().to_owned(),
    }));
    let mut outcomes: Vec<&str> = accounts.iter().map(|each| &*each.outcome).collect();
    outcomes.dedup();
    parts.push(code(&outcomes.join("\n\n")));
    if question.further_jobs() > 0 {
        let further = words::count(question.further_jobs(), "more set");
        parts.push(format!("Not shown: {further} of inputs."));
    }
    let word = question.cursor.as_ref().map(|cursor| cursor.word.clone());
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent {
            kind: match is_markdown {
                true => MarkupKind::Markdown,
                false => MarkupKind::PlainText,
            },
            value: parts.join("\n\n"),
        }),
        range: (word.filter(|word| !word.is_empty())).map(|word| question.lines.range(word)),
    })
}

/// A description as Markdown that can load no picture, hold no HTML and open no block of code.
fn inert(text: &str) -> String {
    let special = ["\\", "[", "<", "```", "~~~"];
    special.iter().fold(text.to_owned(), |text, special| {
        let escaped: String = special.chars().flat_map(|c| ['\\', c]).collect();
        text.replace(special, &escaped)
    })
}

fn account(job: &Prepared<'_>, subject: &Subject) -> Account {
    // A value may meet a mark anywhere on its way.
    let evaluation = job.evaluate(Goal::Everything);
    let secrets = Secrets::of(&evaluation);
    let lines = |messages: Vec<Message>| {
        let lines = messages.iter().map(|line| printable(&secrets.text(line)));
        lines.collect::<Vec<_>>().join("\n")
    };
    let all = declarations::of(&job.tree, subject);
    let telling = declarations::most_telling(&all, subject);
    let descriptions = [telling, &all[0]].into_iter().chain(&all);
    let mut descriptions = descriptions.filter_map(|each| each.variable.description.clone());
    Account {
        declaration: lines(declaration(job, subject, telling)),
        description: descriptions.next(),
        outcome: lines(outcome(&evaluation, subject)),
    }
}

fn declaration(job: &Prepared<'_>, subject: &Subject, telling: &Declaration<'_>) -> Vec<Message> {
    let variable = &job.tree.root().variables[subject.variable];
    // The path is what stands at the cursor, but the keys of a secret are part of it.
    let written = job.inputs.supplied[subject.variable].value();
    let whole = written.cloned().unwrap_or(Value::OPAQUE);
    let whole = whole.with_secret_parts(secret_parts(job, subject));
    let steps = quote::steps(&whole, Some(&variable.constraint), &subject.path);
    let mut lines = vec![say!("{}{}", plain!("var.{}", variable.name), steps)];
    lines.push(match telling.constraint() {
        Some(own) => plain!(
            "type    = {}",
            words::shorten(&own.ty.to_string(), LONGEST_TYPE)
        ),
        None => "# the type does not declare this".into(),
    });

    let (is_required, default) = match (telling.field(), &telling.variable.default) {
        (Some(field), _) => (!field.optional, field.default.as_ref()),
        _ if !telling.path.is_empty() => return lines,
        (None, default) => (default.is_none(), default.as_ref().map(|(_, typed)| typed)),
    };
    lines.push(match default {
        Some(default) => say!("default = {}", quote::brief(default)),
        None if is_required => "# required".into(),
        None => "default = null".into(),
    });
    lines
}

fn secret_parts<'j>(job: &'j Prepared<'_>, subject: &Subject) -> &'j [Selector] {
    let flows = job.setup().secret_flows;
    flows.of_variable(Tree::ROOT, subject.variable)
}

fn outcome(evaluation: &Evaluation<'_>, subject: &Subject) -> Vec<Message> {
    let setup = evaluation.setup;
    let variable = &setup.tree.root().variables[subject.variable];
    let supplied = &setup.inputs.supplied[subject.variable];
    let whole = evaluation.root_variable(subject.variable);
    let value = descend(whole, supplied.value(), &subject.path);
    let mut lines = match &value {
        Some(value) if value.is_known() => laid_out(value),
        _ if matches!(supplied, Supplied::Unset) && variable.is_required() => {
            return vec!["# no input sets it".into()];
        }
        Some(_) => vec!["# its value is not known".into()],
        None => vec!["# the final value has no such part".into()],
    };

    let place = |span| setup.sources.place(span);
    match setup.inputs.offers[subject.variable].split_last() {
        None if matches!(supplied, Supplied::Unset) => lines.push("# from the default".into()),
        None => {}
        Some((winner, [])) => lines.push(plain!("# set in {}", place(winner.name_span))),
        Some((winner, losers)) => {
            let losers: Vec<String> = losers.iter().map(|lost| place(lost.name_span)).collect();
            let winner = place(winner.name_span);
            lines.push(plain!(
                "# set in {winner}, which wins over {}",
                losers.join(", ")
            ));
        }
    }
    lines
}

/// The part of a final value at a path through the value as it was written. `None` if it has none.
fn descend(mut value: Value, mut written: Option<&Value>, path: &[PathStep]) -> Option<Value> {
    for step in path {
        if !value.is_known() {
            break;
        }
        written = written.and_then(|written| written.child(step));
        let is_set = value.as_sequence().is_some_and(|own| own.form == Form::Set);
        // A set has an order of its own.
        let child = if is_set {
            let span = written?.origin.span;
            let is_written_there =
                |item: &&Value| item.origin.span == span && item.origin.role == Role::Written;
            value.items().iter().find(is_written_there)
        } else {
            value.child(step)
        };
        value = child?.clone().marked(value.mark);
    }
    Some(value)
}

/// A line for each element, so that a secret among them hides only itself.
fn laid_out(value: &Value) -> Vec<Message> {
    if value.child_count() == 0 || value.mark > Mark::Plain {
        return vec![say!("value   = {}", quote::brief(value))];
    }
    let (opening, closing) = match value.as_mapping() {
        Some(_) => ("value   = {", "}"),
        None => ("value   = [", "]"),
    };
    let mut lines = vec![opening.into()];
    for item in value.items().iter().take(MAX_ELEMENTS) {
        lines.push(say!("  {},", quote::brief(item)));
    }
    for entry in value.entries().iter().take(MAX_ELEMENTS) {
        let shown = say!(
            "  {} = {}",
            plain!("{}", print::key(&words::shorten(&entry.key, 60))),
            quote::brief(&entry.value)
        );
        let key = Datum::Shape(value.key_of(entry));
        lines.push(Message::quotation(vec![key], shown, "  (sensitive)"));
    }
    if value.child_count() > MAX_ELEMENTS {
        lines.push("  ...".into());
    }
    lines.push(closing.into());
    lines
}
