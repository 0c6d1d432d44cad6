//! References: the arguments and outputs that a value reaches, through locals, loops and module calls.
//!
//! A value that is only moved keeps its origin. One that is computed has the origin of just one of its inputs, so
//! the job is evaluated again with a mark on the value, to see where the mark turns up.

use super::declarations;
use super::question::{Question, Subject};
use crate::base::source::{FileKind, Span};
use crate::lang::syntax::{Expr, Step};
use crate::lang::value::{Mark, PathStep, Value};
use crate::plan::config::{Item, Purpose, Slot};
use crate::plan::inputs::Supplied;
use crate::plan::instances::{Arguments, Each, Evaluation, Goal, Instance, Setup, evaluate};
use crate::preflight::Prepared;
use lsp_types::Location;

pub fn at(question: &Question<'_>, with_declaration: bool) -> Vec<Location> {
    let mut places = question.places();
    let mut locations = Vec::new();
    question.for_each_job(|mut job| {
        let mut spans = Vec::new();
        if let Some(subject) = question.subject(&job) {
            if with_declaration {
                let all = declarations::of(&job.tree, &subject);
                spans.push(declarations::most_telling(&all, &subject).span());
            }
            spans.extend(reached_by(&mut job, &subject));
        } else if question.cursor.is_none() && !question.is_in_code() {
            spans.extend(reached_by_line(&job, question));
        }
        let sources = &job.loader.sources;
        locations.extend(
            spans
                .iter()
                .filter_map(|span| places.of_span(sources, *span)),
        );
    });
    locations.sort_by_cached_key(|at| (at.uri.to_string(), at.range.start, at.range.end));
    locations.dedup();
    locations
}

fn evaluated<'j>(job: &'j Prepared<'_>) -> Evaluation<'j> {
    let setup = Setup {
        keeps_arguments: true,
        ..job.setup()
    };
    evaluate(setup, Goal::Everything, |_| false)
}

/// In a data file, the values on the cursor's line.
fn reached_by_line(job: &Prepared<'_>, question: &Question<'_>) -> Vec<Span> {
    let uses = uses(&evaluated(job));
    let files = job.loader.sources.files();
    let mut data = files.iter().filter(|file| file.kind == FileKind::Data);
    let Some(file) = data.find(|file| question.is_about(file)) else {
        return Vec::new();
    };
    let line = file.span(file.line(file.line_of(question.offset)));
    holding(&uses, |origin| line.overlaps(origin.part(0..1)))
}

fn holding(uses: &[(Span, Value)], is_wanted: impl Fn(Span) -> bool) -> Vec<Span> {
    let holds = |value: &Value| value.any_origin(&|origin| is_wanted(origin.span));
    let found = uses.iter().filter(|(_, value)| holds(value));
    found.map(|(span, _)| *span).collect()
}

fn reached_by(job: &mut Prepared<'_>, subject: &Subject) -> Vec<Span> {
    let variable = &job.tree.root().variables[subject.variable];
    let default = variable.default.as_ref().map(|(written, _)| written);
    let whole = job.inputs.supplied[subject.variable].value().or(default);
    let whole = whole.cloned().unwrap_or(Value::OPAQUE);

    let plain = uses(&evaluated(job));
    let own = (subject.path.iter()).try_fold(&whole, |value, step| value.child(step));
    let own = own
        .map(|own| own.origin.span)
        .filter(|own| *own != Span::NONE);
    let mut spans = holding(&plain, |origin| own.is_some_and(|own| own.contains(origin)));

    job.inputs.supplied[subject.variable] = Supplied::Value(traced(&whole, &subject.path));
    let before = traces(&plain);
    for (span, after) in traces(&uses(&evaluated(job))) {
        let before = before.get(&span).copied().unwrap_or_default();
        if after.marked > before.marked || (whole.has_secret() && after.opaque > before.opaque) {
            spans.push(span);
        }
    }
    spans
}

/// The value with a mark at the path. A mark on a secret would not show, so that is made opaque.
fn traced(value: &Value, path: &[PathStep]) -> Value {
    let Some((step, rest)) = path.split_first().filter(|_| value.is_known()) else {
        return match value.has_secret() && !value.is_collection() {
            true => value.replaced(Value::OPAQUE),
            false => value.clone().marked(Mark::Secret),
        };
    };
    let wanted = value.child(step).map(std::ptr::from_ref);
    let changed = value.with_changed_children(|_, child| {
        (wanted == Some(std::ptr::from_ref(child))).then(|| traced(child, rest))
    });
    changed.unwrap_or_else(|| value.clone())
}

/// How many parts of an expression's values, over all instances, are of each kind.
#[derive(Clone, Copy, Default)]
struct Trace {
    marked: usize,
    opaque: usize,
}

impl Trace {
    fn add(&mut self, value: &Value) {
        self.marked += usize::from(value.mark >= Mark::Secret);
        self.opaque += usize::from(value.is_opaque());
        if value.has_secret() || value.has_opaque() {
            value.children().for_each(|child| self.add(child));
        }
    }
}

fn traces(uses: &[(Span, Value)]) -> foldhash::HashMap<Span, Trace> {
    let mut traces: foldhash::HashMap<Span, Trace> = Default::default();
    for (span, value) in uses {
        traces.entry(*span).or_default().add(value);
    }
    traces
}

/// Each expression that hands a value on, with the value, once for each instance.
fn uses(evaluation: &Evaluation<'_>) -> Vec<(Span, Value)> {
    let mut uses = Vec::new();
    for resource in &evaluation.events.resources {
        add_arguments(&resource.arguments, &mut uses);
        add_each(
            resource.resource.repetition.expr(),
            &resource.each,
            &mut uses,
        );
    }
    let conversions = evaluation.events.conversions.iter();
    let conversions = conversions.filter(|conversion| conversion.instance != Instance::ROOT);
    uses.extend(conversions.map(|conversion| (conversion.argument, conversion.written.clone())));
    for instance in evaluation.instances.iter() {
        let module = evaluation.module(instance);
        for (id, output) in module.outputs.with_ids() {
            let value = instance.outputs[id].get().cloned();
            uses.extend(value.map(|value| (output.value.span, value)));
        }
        if let Some(call) = evaluation.setup.tree.call_of(instance.node) {
            add_each(call.repetition.expr(), &instance.each, &mut uses);
        }
        module.for_each_slot(|slot| add_references(evaluation, instance, slot, &mut uses));
    }
    uses.retain(|(span, _)| *span != Span::NONE);
    uses
}

fn add_arguments(arguments: &Arguments<'_>, uses: &mut Vec<(Span, Value)>) {
    let repeaters = arguments.blocks.iter().flat_map(|block| &block.repeated_by);
    for argument in arguments.attributes.iter().chain(repeaters) {
        uses.push((argument.expr.span, argument.value.clone()));
    }
    for block in &arguments.blocks {
        for body in block.bodies.iter().flatten() {
            add_arguments(body, uses);
        }
    }
}

fn add_each(repetition: Option<&Expr>, each: &Each, uses: &mut Vec<(Span, Value)>) {
    if let (Some(expr), Each::Index(value) | Each::Entry(_, value)) = (repetition, each) {
        uses.push((expr.span, value.clone()));
    }
}

/// An evaluation keeps no value for `count`, for a provider's settings, or for the arguments of a module that is
/// not on disk. There, what the expression refers to stands in.
fn add_references(
    evaluation: &Evaluation<'_>,
    instance: &Instance,
    slot: Slot<'_, '_>,
    uses: &mut Vec<(Span, Value)>,
) {
    let node = &evaluation.setup.tree.nodes[instance.node];
    let is_kept = match (slot.item, slot.purpose) {
        (Item::Provider(_), _) | (_, Purpose::Repetition) => false,
        (Item::Call(id), _) => node.children[id].is_some(),
        _ => true,
    };
    if is_kept {
        return;
    }
    slot.expr
        .free_references(&mut Vec::new(), &mut |reference| {
            let named = |root| reference.as_member_of(root);
            let referred = match (named("var"), named("local")) {
                (Some((name, steps)), _) => {
                    let id = node.module.variables.id(name);
                    id.and_then(|id| instance.variables[id].get())
                        .zip(Some(steps))
                }
                (_, Some((name, steps))) => {
                    let id = node.module.locals.id(name);
                    id.and_then(|id| instance.locals[id].get()).zip(Some(steps))
                }
                _ => None,
            };
            if let Some((whole, steps)) = referred {
                uses.push((slot.expr.span, part_at(whole, steps)));
            }
        });
}

/// Follows the steps as far as they are names that the value has.
fn part_at(whole: &Value, steps: &[Step]) -> Value {
    let mut value = whole.clone();
    for name in steps.iter().map_while(Step::name) {
        let Some(child) = value.get(name) else { break };
        value = child.clone().marked(value.mark);
    }
    value
}
