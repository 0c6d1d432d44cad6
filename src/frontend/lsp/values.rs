//! The values that a subject takes in one job, one for each instance, as text in which only secrets are hidden.

use super::subject::{Repeated, Subject, Symbol, decoded_at};
use crate::analysis::redact::Secrets;
use crate::base::source::Span;
use crate::lang::value::print::Printer;
use crate::lang::value::{Form, PathStep, Value};
use crate::plan::config::Tree;
use crate::plan::inputs::Supplied;
use crate::plan::instances::{Each, Evaluation, Expansion, Instance, Memo};

/// No hover could list more.
const MAX_INSTANCES: usize = 50;
const MAX_LINE_LENGTH: usize = 80;

pub struct Sample {
    /// The value over several lines, and cut to one.
    pub block: String,
    pub line: String,
    pub is_known: bool,
    /// The run, the instance and the source that it has, as far as those say anything.
    pub label: String,
}

impl Sample {
    fn of(value: &Value, secrets: &Secrets<'_>, label: String) -> Sample {
        let value = secrets.mark_secret_parts(value);
        let printer = Printer::default();
        Sample {
            block: printer.block(&value, 0),
            line: printer.line(&value, MAX_LINE_LENGTH),
            is_known: value.is_known(),
            label,
        }
    }

    fn without_value(reason: &str, label: String) -> Sample {
        Sample {
            block: format!("({reason})"),
            line: format!("({reason})"),
            is_known: false,
            label,
        }
    }
}

/// With no subject, the value that a data file has at the cursor. `run` names the run, if there are several.
pub fn samples(
    evaluation: &Evaluation<'_>,
    subjects: &[Subject],
    secrets: &Secrets<'_>,
    is_here: &dyn Fn(Span) -> bool,
    run: Option<String>,
) -> Vec<Sample> {
    if subjects.is_empty() {
        let value = decoded_at(evaluation, is_here);
        return Vec::from_iter(value.map(|value| Sample::of(&value, secrets, String::new())));
    }
    let mut samples = Vec::new();
    for subject in subjects {
        for instance in evaluation
            .instances
            .iter()
            .filter(|it| it.node == subject.node)
        {
            for (key, whole) in values_in(instance, subject.symbol) {
                if samples.len() == MAX_INSTANCES {
                    return samples;
                }
                let key = key.map(|key| format!("[{}]", key_text(&key, secrets)));
                let parts = [
                    run.clone(),
                    address(evaluation, instance, secrets),
                    key,
                    source(evaluation, subject),
                ];
                let label = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
                // The keys of a secret are part of it, so even the lack of one is not shown.
                let whole = if subject.path.is_empty() {
                    whole
                } else {
                    secrets.mark_secret_parts(&whole)
                };
                samples.push(match descend(whole, &subject.path, is_here) {
                    _ if is_unset(evaluation, subject) => Sample::without_value("not set", label),
                    Some(value) => Sample::of(&value, secrets, label),
                    None => Sample::without_value("absent", label),
                });
            }
        }
    }
    samples
}

/// The subject's whole value in some instance.
pub fn whole(evaluation: &Evaluation<'_>, subject: &Subject) -> Value {
    let instance = evaluation
        .instances
        .iter()
        .find(|it| it.node == subject.node);
    let first = instance.and_then(|it| values_in(it, subject.symbol).into_iter().next());
    first.map_or(Value::OPAQUE, |(_, value)| value)
}

/// One value, or for `each.value` one for each key.
fn values_in(instance: &Instance, symbol: Symbol) -> Vec<(Option<Value>, Value)> {
    let stored = |memo: &Memo<Value>| vec![(None, memo.get().cloned().unwrap_or(Value::OPAQUE))];
    let expansion = match symbol {
        Symbol::Variable(id) => return stored(&instance.variables[id]),
        Symbol::Local(id) => return stored(&instance.locals[id]),
        Symbol::EachKey(block) | Symbol::EachValue(block) => match block {
            Repeated::Resource(id) => instance.resources[id].get().map(|it| &it.expansion),
            Repeated::Call(id) => instance.calls[id].get().map(|it| &it.expansion),
        },
    };
    let Some(expansion) = expansion.filter(|it| !matches!(it, Expansion::Opaque)) else {
        return vec![(None, Value::OPAQUE)];
    };
    let value = |each| match (each, symbol) {
        (Each::Entry(key, _), Symbol::EachKey(_)) => Some((None, key)),
        (Each::Entry(key, value), _) => Some((Some(key), value)),
        _ => None,
    };
    expansion
        .instances()
        .take(MAX_INSTANCES)
        .filter_map(value)
        .collect()
}

fn key_text(key: &Value, secrets: &Secrets<'_>) -> String {
    Printer::default().line(&secrets.mark_secret_parts(key), MAX_LINE_LENGTH)
}

/// Such as `module.net["a"]`. `None` for the root module.
fn address(
    evaluation: &Evaluation<'_>,
    instance: &Instance,
    secrets: &Secrets<'_>,
) -> Option<String> {
    let call = evaluation.setup.tree.call_of(instance.node)?;
    let outer = address(evaluation, &evaluation.instances[instance.parent?], secrets);
    let key = match &instance.each {
        Each::None => String::new(),
        Each::Index(key) | Each::Entry(key, _) => format!("[{}]", key_text(key, secrets)),
    };
    let outer = outer.map(|outer| outer + ".").unwrap_or_default();
    Some(format!("{outer}module.{}{key}", call.name))
}

fn is_unset(evaluation: &Evaluation<'_>, subject: &Subject) -> bool {
    let setup = evaluation.setup;
    matches!(subject.symbol, Symbol::Variable(id) if subject.node == Tree::ROOT
        && matches!(setup.inputs.supplied[id], Supplied::Unset)
        && setup.tree.root().variables[id].is_required())
}

/// For a root variable, which source wins.
fn source(evaluation: &Evaluation<'_>, subject: &Subject) -> Option<String> {
    let (Symbol::Variable(id), true) = (subject.symbol, subject.node == Tree::ROOT) else {
        return None;
    };
    let setup = evaluation.setup;
    let assignments = setup.inputs.assignments[id].iter();
    let mut places: Vec<String> = assignments
        .map(|it| setup.sources.place(it.name_span))
        .collect();
    let Some(winner) = places.pop() else {
        let is_default =
            matches!(setup.inputs.supplied[id], Supplied::Unset) && !is_unset(evaluation, subject);
        return is_default.then(|| "the default".to_owned());
    };
    Some(if places.is_empty() {
        format!("set in {winner}")
    } else {
        format!("set in {winner}, which wins over {}", places.join(" and "))
    })
}

/// The part of a final value at a path through the value as it was written. `None` if it has none.
fn descend(mut value: Value, path: &[PathStep], is_here: &dyn Fn(Span) -> bool) -> Option<Value> {
    for step in path {
        if !value.is_known() || Printer::default().hides(&value) {
            break;
        }
        // A set has an order of its own.
        let child = if value.as_sequence().is_some_and(|it| it.form == Form::Set) {
            value.items().iter().find(|item| is_here(item.origin.span))
        } else {
            value.child(step)
        };
        value = child?.clone().marked(value.mark);
    }
    Some(value)
}
