//! Completion: the names of variables, attributes at any depth, and valid choices.

use super::cursor::{Cursor, Quotes, Spot};
use super::declarations::{self, Declaration};
use super::question::{Question, Section, Syntax};
use super::subject::{Subject, Symbol};
use super::{choices, half_written, probe};
use crate::analysis::infer::Usage;
use crate::base::ids::Id;
use crate::base::source::Text;
use crate::base::words;
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{PathStep, Shape, Type, Value, print};
use crate::plan::config::{Node, Tree, Variable};
use crate::preflight::Prepared;
use lsp_types::{CompletionItem, CompletionItemKind, Documentation, TextEdit};

const MAX_TYPE_LENGTH: usize = 80;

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
        let ty = words::shorten(&ty.to_string(), MAX_TYPE_LENGTH);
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
    let mut taken: foldhash::HashSet<String> = match &cursor.spot {
        Spot::Key { others, .. } => others.iter().map(Text::to_string).collect(),
        Spot::Value => Default::default(),
    };
    if question.section == Section::Data {
        probe::for_each_job(question, cursor, |job, destinations| {
            if destinations.is_inputs {
                suggestions.extend(variables(job, Tree::ROOT));
            }
            for subject in &destinations.subjects {
                suggestions.extend(suggest(job, subject, cursor));
            }
            let wanted = destinations.wanted_keys.iter();
            suggestions
                .extend(wanted.map(|key| Suggestion::key(&key.name, &Type::Any, key.is_required)));
            taken.extend(destinations.present_keys.iter().map(Text::to_string));
        });
    } else {
        half_written::for_each_receiver(question, |job, node| {
            if cursor.path.is_empty() && cursor.spot != Spot::Value {
                suggestions.extend(variables(job, node));
            } else if let Some(subject) = Subject::in_variable(&job.tree, node, &cursor.path) {
                suggestions.extend(suggest(job, &subject, cursor));
            }
        });
    }
    suggestions.retain(|suggestion| taken.insert(suggestion.label()));
    suggestions.sort_by_key(|suggestion| !suggestion.is_required);
    let range = question.lines.range(replaced(question, cursor));
    let item = |(position, suggestion): (usize, Suggestion)| CompletionItem {
        label: suggestion.label(),
        kind: Some(suggestion.kind),
        sort_text: Some(format!("{position:05}")),
        text_edit: Some(
            TextEdit::new(
                range,
                replacement(&suggestion.value, cursor, question.syntax),
            )
            .into(),
        ),
        documentation: (suggestion.description)
            .map(|text| Documentation::String(text.trim().to_owned())),
        detail: suggestion.detail,
        ..CompletionItem::default()
    };
    suggestions.into_iter().enumerate().map(item).collect()
}

fn variables(job: &Prepared<'_>, node: Id<Node>) -> Vec<Suggestion> {
    let variables = job.tree.nodes[node].module.variables.iter();
    variables.map(Suggestion::variable).collect()
}

/// For a key, the subject is the mapping around it.
fn suggest(job: &Prepared<'_>, subject: &Subject, cursor: &Cursor) -> Vec<Suggestion> {
    let Symbol::Variable(variable) = subject.symbol else {
        return Vec::new();
    };
    let declarations = declarations::of(&job.tree, subject);
    let part = Part {
        job,
        subject,
        variable,
    };
    if cursor.spot != Spot::Value {
        return attributes(&part, &declarations);
    }
    let fits = |value: &Value| cursor.quotes == Quotes::None || value.as_str().is_some();
    let values = values(&part, &declarations).into_iter().filter(fits);
    values.map(Suggestion::choice).collect()
}

/// A part of a variable in a job.
struct Part<'p> {
    job: &'p Prepared<'p>,
    subject: &'p Subject,
    variable: Id<Variable>,
}

impl Part<'_> {
    /// What the variable's module does with its variables. That analysis takes the module as a root.
    fn usage(&self) -> Option<Usage> {
        let (job, loader) = (self.job, self.job.loader);
        if self.subject.node == Tree::ROOT {
            return Some(Usage::of(&job.tree, &loader.sources));
        }
        let node = &job.tree.nodes[self.subject.node];
        let folder = loader.world().relative(&node.real_folder);
        let tree = loader.tree(&folder, job.flavor, None, &job.job.unfollowed);
        let is_same = tree
            .root()
            .variables
            .names()
            .eq(node.module.variables.names());
        is_same.then(|| Usage::of(&tree, &loader.sources))
    }
}

fn attributes(part: &Part<'_>, declarations: &[Declaration<'_>]) -> Vec<Suggestion> {
    let subject = part.subject;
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
    let Some(usage) = part.usage() else {
        return suggestions;
    };
    for (name, is_required) in usage.attributes_at(part.variable, &subject.path) {
        let path = [&subject.path[..], &[PathStep::Attribute(name.clone())]].concat();
        let ty = usage.primitive_at(part.variable, &path);
        suggestions.push(Suggestion::key(
            &name,
            &ty.unwrap_or(Type::Any),
            is_required,
        ));
    }
    suggestions
}

fn values(part: &Part<'_>, declarations: &[Declaration<'_>]) -> Vec<Value> {
    let mut values = Vec::new();
    // The choices for a secret would give it away.
    if !is_secret(part) {
        let mut named = declarations.iter().map(choices::of);
        values = named.find(|named| !named.is_empty()).unwrap_or_default();
    }
    let is_bool = match declarations[0].constraint().map(|own| &own.ty) {
        Some(Type::Any) => {
            part.usage()
                .and_then(|usage| usage.primitive_at(part.variable, &part.subject.path))
                == Some(Type::Bool)
        }
        declared => declared == Some(&Type::Bool),
    };
    if is_bool {
        values.extend([true, false].map(Value::from));
    }
    values
}

fn is_secret(part: &Part<'_>) -> bool {
    let Part { job, subject, .. } = part;
    let mut names = vec![Some(
        job.tree.nodes[subject.node].module.variables[part.variable]
            .name
            .as_str(),
    )];
    names.extend(subject.path.iter().map(|step| match step {
        PathStep::Attribute(name) | PathStep::Key(name) => Some(name.as_str()),
        PathStep::Index(_) => None,
    }));
    let flows = job.setup().secret_flows;
    let secret_parts = flows.of_variable(subject.node, part.variable);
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
fn replacement(value: &Value, cursor: &Cursor, syntax: Syntax) -> String {
    let is_native = syntax == Syntax::Native;
    let Some(text) = value.as_str() else {
        return print::brief(value);
    };
    let quoted = if is_native {
        print::quoted(text)
    } else {
        serde_json::Value::from(text).to_string()
    };
    let written = match (cursor.quotes, &cursor.spot) {
        (Quotes::Closed, _) => return quoted[1..quoted.len() - 1].to_owned(),
        (Quotes::Unclosed, _) => quoted[1..].to_owned(),
        (Quotes::None, Spot::Key { .. }) if is_native => print::key(text),
        (Quotes::None, _) if syntax == Syntax::Yaml && is_plain_in_yaml(text) => text.to_owned(),
        (Quotes::None, _) => quoted,
    };
    match cursor.spot {
        Spot::Key { has_value, .. } if !has_value => written + if is_native { " = " } else { ": " },
        _ => written,
    }
}

/// Whether YAML reads a text without quotes as that same string, and not as a bool, a number or null.
fn is_plain_in_yaml(text: &str) -> bool {
    const OTHER_TYPES: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    print::is_identifier(text)
        && !OTHER_TYPES
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
}
