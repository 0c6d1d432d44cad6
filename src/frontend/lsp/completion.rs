//! Completion: the names of variables, attributes at any depth, and valid choices.

use super::cursor::{Cursor, Quotes, Spot};
use super::declarations::{self, Declaration};
use super::question::{Question, Subject};
use super::{choices, half_written};
use crate::analysis::infer::Usage;
use crate::base::source::Text;
use crate::base::words;
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{PathStep, Shape, Type, Value, print};
use crate::plan::config::{Tree, Variable};
use crate::preflight::Prepared;
use lsp_types::{CompletionItem, CompletionItemKind, Documentation, TextEdit};
use std::cell::LazyCell;

const LONGEST_TYPE: usize = 80;

struct Suggestion {
    /// A key is a string.
    value: Value,
    kind: CompletionItemKind,
    detail: Option<String>,
    description: Option<Text>,
    is_required: bool,
}

impl Suggestion {
    fn key(name: &Text, ty: &Type, is_required: bool) -> Suggestion {
        let need = if is_required { "required" } else { "optional" };
        let ty = words::shorten(&ty.to_string(), LONGEST_TYPE);
        Suggestion {
            value: Value::string(name.clone()),
            kind: CompletionItemKind::PROPERTY,
            detail: Some(format!("{ty}, {need}")),
            description: None,
            is_required,
        }
    }

    fn variable(variable: &Variable) -> Suggestion {
        let ty = &variable.constraint.ty;
        Suggestion {
            kind: CompletionItemKind::VARIABLE,
            description: variable.description.clone(),
            ..Suggestion::key(&variable.name, ty, variable.is_required())
        }
    }

    fn choice(value: Value) -> Suggestion {
        Suggestion {
            value,
            kind: CompletionItemKind::ENUM_MEMBER,
            detail: None,
            description: None,
            is_required: false,
        }
    }

    fn label(&self) -> String {
        let text = self.value.as_str().filter(|text| !text.is_empty());
        text.map_or_else(|| print::brief(&self.value), str::to_owned)
    }
}

pub fn at(question: &Question<'_>) -> Vec<CompletionItem> {
    let Some(cursor) = &question.cursor else {
        return Vec::new();
    };
    // The protocol wants an edit to cover the position, which may be just before a quote.
    if question.offset < cursor.word.start {
        return Vec::new();
    }
    let mut suggestions = Vec::new();
    half_written::for_each_job(question, |job| suggestions.extend(suggest(job, cursor)));
    let mut taken: foldhash::HashSet<String> = match &cursor.spot {
        Spot::Key { others, .. } => others.iter().map(Text::to_string).collect(),
        Spot::Value => Default::default(),
    };
    suggestions.retain(|suggestion| taken.insert(suggestion.label()));
    suggestions.sort_by_key(|suggestion| !suggestion.is_required);
    let range = question.lines.range(replaced(question, cursor));
    let item = |(position, suggestion): (usize, Suggestion)| CompletionItem {
        label: suggestion.label(),
        kind: Some(suggestion.kind),
        sort_text: Some(format!("{position:05}")),
        text_edit: Some(
            TextEdit::new(range, spelt(&suggestion.value, cursor, question.is_json)).into(),
        ),
        documentation: (suggestion.description)
            .map(|text| Documentation::String(text.trim().to_owned())),
        detail: suggestion.detail,
        ..CompletionItem::default()
    };
    suggestions.into_iter().enumerate().map(item).collect()
}

fn suggest(job: &Prepared<'_>, cursor: &Cursor) -> Vec<Suggestion> {
    let is_key = cursor.spot != Spot::Value;
    if is_key && cursor.path.is_empty() {
        let variables = job.tree.root().variables.iter();
        return variables.map(Suggestion::variable).collect();
    }
    let Some(subject) = Subject::at(job, &cursor.path) else {
        return Vec::new();
    };
    let declarations = declarations::of(&job.tree, &subject);
    if is_key {
        attributes(job, &subject, &declarations)
    } else {
        let values = values(job, &subject, &declarations);
        let fits = |value: &Value| cursor.quotes == Quotes::None || value.as_str().is_some();
        let values = values.into_iter().filter(fits);
        values.map(Suggestion::choice).collect()
    }
}

fn attributes(
    job: &Prepared<'_>,
    subject: &Subject,
    declarations: &[Declaration<'_>],
) -> Vec<Suggestion> {
    let declared = |declaration: &Declaration<'_>| {
        let fields = declaration.constraint().map(|own| own.fields());
        let fields = fields.unwrap_or_default().iter();
        fields
            .map(|field| Suggestion::key(&field.name, &field.constraint.ty, !field.optional))
            .collect::<Vec<_>>()
    };
    // An object type drops every other attribute, whatever is done with the value later.
    let takes_any_key = declarations[0].constraint().is_some_and(|own| {
        own.ty == Type::Any || (matches!(own.shape, Shape::Collection(_)) && own.ty.is_mapping())
    });
    if !takes_any_key {
        return declared(&declarations[0]);
    }
    let mut suggestions: Vec<Suggestion> = declarations.iter().flat_map(declared).collect();
    let usage = Usage::of(&job.tree, &job.loader.sources);
    for (name, is_required) in usage.attributes_at(subject.variable, &subject.path) {
        let path = [&subject.path[..], &[PathStep::Attribute(name.clone())]].concat();
        let ty = usage.primitive_at(subject.variable, &path);
        suggestions.push(Suggestion::key(
            &name,
            &ty.unwrap_or(Type::Any),
            is_required,
        ));
    }
    suggestions
}

fn values(job: &Prepared<'_>, subject: &Subject, declarations: &[Declaration<'_>]) -> Vec<Value> {
    let mut values = Vec::new();
    // The choices for a secret would give it away.
    if !is_secret(job, subject) {
        let mut named = declarations.iter().map(choices::of);
        values = named.find(|named| !named.is_empty()).unwrap_or_default();
    }
    let usage = LazyCell::new(|| Usage::of(&job.tree, &job.loader.sources));
    let is_bool = match declarations[0].constraint().map(|own| &own.ty) {
        Some(Type::Any) => usage.primitive_at(subject.variable, &subject.path) == Some(Type::Bool),
        declared => declared == Some(&Type::Bool),
    };
    if is_bool {
        values.extend([true, false].map(Value::from));
    }
    values
}

fn is_secret(job: &Prepared<'_>, subject: &Subject) -> bool {
    let mut names = vec![Some(
        job.tree.root().variables[subject.variable].name.as_str(),
    )];
    names.extend(subject.path.iter().map(|step| match step {
        PathStep::Attribute(name) | PathStep::Key(name) => Some(name.as_str()),
        PathStep::Index(_) => None,
    }));
    let flows = job.setup().secret_flows;
    let secret_parts = flows.of_variable(Tree::ROOT, subject.variable);
    let is_marked = secret_parts.iter().any(|selector| {
        let mut steps = selector.iter().zip(&names[1..]);
        steps.all(|(select, name)| select.leads_to(*name))
    });
    is_marked || names.into_iter().flatten().any(is_secret_name)
}

/// A string that is not closed runs to the end of its line, of which only the part before the cursor is its own.
fn replaced(question: &Question<'_>, cursor: &Cursor) -> std::ops::Range<usize> {
    match cursor.quotes {
        Quotes::Unclosed => cursor.word.start..question.offset,
        Quotes::None | Quotes::Closed => cursor.word.clone(),
    }
}

/// The text that takes the word's place.
fn spelt(value: &Value, cursor: &Cursor, is_json: bool) -> String {
    let Some(text) = value.as_str() else {
        return print::brief(value);
    };
    let quoted = if is_json {
        serde_json::Value::from(text).to_string()
    } else {
        print::quoted(text)
    };
    let written = match (cursor.quotes, &cursor.spot) {
        (Quotes::Closed, _) => return quoted[1..quoted.len() - 1].to_owned(),
        (Quotes::Unclosed, _) => quoted[1..].to_owned(),
        (Quotes::None, Spot::Key { .. }) if !is_json => print::key(text),
        (Quotes::None, _) => quoted,
    };
    match cursor.spot {
        Spot::Key { has_value, .. } if !has_value => written + if is_json { ": " } else { " = " },
        _ => written,
    }
}
