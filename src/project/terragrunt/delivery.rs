//! A unit as a source of values: what reaches the engine, in which order and in which form.
//!
//! Inputs travel as `TF_VAR_` text, which is JSON for anything but a string. So every file outranks them, and
//! a variable without a type gets a string.

use super::{Argument, Unit};
use crate::base::source::{FileKind, Sources, Span, Text};
use crate::base::world::paths;
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::syntax::parse_expression;
use crate::lang::value::{Entry, Kind, Origin, Rank, Role, Type, Value, json};
use crate::plan::config::Variable;
use crate::plan::inputs::{
    AutomaticFiles, Collector, Content, Flag, Inputs, SourceKind, ValueSource, is_automatic,
};
use std::path::PathBuf;
use std::sync::Arc;

pub struct Delivery {
    pub unit_file: PathBuf,
    /// The automatic files that must not be read.
    pub excluded: Vec<String>,
    /// The variables of all units' modules. What several units share may set any of them.
    pub declared_by_any: Arc<foldhash::HashSet<Text>>,
}

/// A value that the engine refuses if nothing outranks it.
struct Unparsed {
    name: Text,
    name_span: Span,
    problem: Diagnostic,
}

impl ValueSource for Delivery {
    fn offer(&self, collector: &mut Collector<'_>) {
        let unit = Unit::read(&self.unit_file, collector.sources);
        self.excuse_shared_names(&unit, collector);
        let mut unparsed = Vec::new();
        let mut send = |collector: &mut Collector<'_>, kind, name: &Text, span, value: &Value| {
            unparsed.extend(send(&unit, collector, kind, name, span, value));
        };

        if unit.inputs.is_open {
            collector.may_set_anything();
            collector.next_source();
        }
        for (name, input) in &unit.inputs.known {
            send(
                collector,
                SourceKind::Environment,
                name,
                input.name_span,
                &input.value,
            );
        }
        self.automatic_files(collector).offer(collector);
        collector.next_source();
        offer_late_nulls(&unit, collector);
        if unit.generates_unknown_values() {
            collector.may_set_anything();
        }
        for argument in &unit.arguments {
            collector.next_source();
            let world = collector.sources.world();
            match argument {
                // A file that is not in the checkout may be written before the plan.
                Argument::File(path) if world.is_file(&collector.folder.join(path)) => {
                    Flag::File(path.clone()).offer(collector);
                }
                Argument::File(_) | Argument::Opaque => collector.may_set_anything(),
                Argument::Var { name, span, text } => {
                    send(collector, SourceKind::Flag, name, *span, text);
                }
            }
        }
        for Unparsed {
            name,
            name_span,
            problem,
        } in unparsed
        {
            if (collector.winner(&name)).is_some_and(|winner| winner.name_span == name_span) {
                collector.report(problem);
            }
        }
    }
}

impl Delivery {
    /// Hidden files are not copied, and a link to nothing is for the user to complete.
    fn automatic_files(&self, collector: &Collector<'_>) -> AutomaticFiles {
        let world = collector.sources.world();
        let mut names = world.file_names(collector.folder);
        names.retain(|name| {
            is_automatic(name)
                && !name.starts_with('.')
                && world.is_file(&collector.folder.join(name))
        });
        AutomaticFiles {
            excluded: self.excluded.clone(),
            listed: Some(names),
        }
    }

    /// Only what the unit's own folder sets must be for the unit's own module.
    fn excuse_shared_names(&self, unit: &Unit, collector: &mut Collector<'_>) {
        let world = collector.sources.world();
        let is_shared_file = |argument: &Argument| matches!(argument, Argument::File(path) if path.is_absolute() && !paths::clean(path).starts_with(&unit.folder));
        if unit.arguments.iter().any(is_shared_file) {
            return collector.declared_elsewhere(self.declared_by_any.clone());
        }
        let own_name = world.name_of(&self.unit_file);
        let mut inherited = foldhash::HashSet::default();
        for (name, input) in &unit.inputs.known {
            let file = collector.sources.file(input.name_span);
            if file.is_some_and(|file| file.name != own_name) && self.declared_by_any.contains(name)
            {
                inherited.insert(name.clone());
            }
        }
        collector.declared_elsewhere(Arc::new(inherited));
    }
}

/// A null cannot be text, so Terragrunt writes it to an automatic file. That outranks `terraform.tfvars`,
/// and perhaps no other.
fn offer_late_nulls(unit: &Unit, collector: &mut Collector<'_>) {
    for (name, input) in &unit.inputs.known {
        let winner = collector.winner(name);
        let is_outranked = winner.is_some_and(|winner| {
            winner.kind == SourceKind::AutomaticFile && !winner.file.name.contains(".auto.")
        });
        if input.value.is_null() && is_outranked {
            let null = Content::Value(input.value.clone());
            collector.offer(SourceKind::Environment, name, input.name_span, null);
        }
    }
}

fn send(
    unit: &Unit,
    collector: &mut Collector<'_>,
    kind: SourceKind,
    name: &Text,
    name_span: Span,
    value: &Value,
) -> Option<Unparsed> {
    let variables = &collector.tree.root().variables;
    let id = variables.id(name);
    let mut value = value.clone();
    // All of the expression is hidden that computes a secret, or what may be another module's.
    if id.is_none_or(|id| collector.tree.secret_flows.touches(id))
        && value.origin.role != Role::Written
        && let Some(&written) = unit.value_spans.get(&name_span)
    {
        value.origin = Origin::new(written, Rank::Supplied);
    }
    let arrived = match id {
        Some(id) => as_received(&value, &variables[id], collector.sources),
        None => Some(value.clone()),
    };
    let unparsed = id.filter(|_| arrived.is_none()).map(|id| Unparsed {
        name: name.clone(),
        name_span,
        problem: not_an_expression(&variables[id], value.origin.span),
    });
    let arrived = arrived.unwrap_or_else(|| value.replaced(Value::OPAQUE));
    collector.offer(kind, name, name_span, Content::Value(arrived));
    unparsed
}

/// `None` if the engine cannot read the text that it gets.
fn as_received(value: &Value, variable: &Variable, sources: &Sources) -> Option<Value> {
    let is_literal = variable.takes_text_literally();
    let ty = &variable.constraint.ty;
    let arrives_unchanged = match &value.kind {
        _ if variable.is_opaque => true,
        Kind::String(text) if !is_literal => return read_as_expression(text, value, sources),
        Kind::Opaque | Kind::Failed(_) | Kind::Null(_) | Kind::String(_) => true,
        // The text "1" is a bool, though the number is not.
        Kind::Number(_) => variable.has_type() && *ty != Type::Bool,
        Kind::Bool(_) => variable.has_type(),
        Kind::Sequence(_) | Kind::Mapping(_) => !is_literal,
    };
    if arrives_unchanged {
        return Some(value.clone());
    }
    let text = json::encode(value).map_or(Value::OPAQUE, Value::string);
    Some(text.at(value.origin).marked(value.deep_mark()))
}

fn read_as_expression(text: &str, string: &Value, sources: &Sources) -> Option<Value> {
    let scratch = sources.scratch();
    let file = scratch.add(FileKind::Argument, "<input>".to_owned(), text.into());
    let expr = parse_expression(&file.bytes, file.whole()).ok()?;
    let context = Context::for_constants(&scratch);
    let mut evaluator = Evaluator::constant(&context, Rank::Supplied);
    let value = evaluator.value(&expr);
    if evaluator
        .failures
        .iter()
        .any(|failure| !failure.is_disputed)
    {
        return None;
    }
    Some(string.replaced(placed_at(&value, string.origin.derived())))
}

fn placed_at(value: &Value, origin: Origin) -> Value {
    let inner = |child: &Value| placed_at(child, origin);
    let placed = match &value.kind {
        Kind::Sequence(sequence) => sequence.with_items(value.children().map(inner).collect()),
        Kind::Mapping(mapping) => {
            let entry = |entry: &Entry| Entry::new(entry.key.clone(), inner(&entry.value));
            let entries = value.entries().iter().map(entry).collect();
            Value::mapping(mapping.element.clone(), entries)
        }
        _ => value.clone(),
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

/// Says why a list or a map in `inputs` is told of as a string.
pub fn explain_text(diagnostic: &mut Diagnostic, variables: &[&Variable], inputs: &Inputs) {
    for (variable, offers) in variables.iter().zip(inputs.offers.iter()) {
        let Some(Content::Value(value)) = offers.last().map(|offer| &offer.content) else {
            continue;
        };
        let is_json = value
            .as_str()
            .is_some_and(|text| text.starts_with(['[', '{']));
        if is_json && variable.takes_text_literally() && value.origin.span == diagnostic.span() {
            let name = &variable.name;
            let note = "Terragrunt passes inputs as text, and only a variable's type turns that back into a list or a map";
            diagnostic.notes.push(note.into());
            if !variable.has_type() {
                diagnostic.helps = vec![plain!("give `var.{name}` a type, if only `type = any`")];
            }
        }
    }
}
