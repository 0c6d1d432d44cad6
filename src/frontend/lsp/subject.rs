//! What the word at the cursor stands for in one job: a variable, a local or `each`, and a path into its value.
//!
//! ```hcl
//! module "app" {
//!   source = "./app"
//!   pool   = { size = local.sizes.small }
//! }
//! ```
//!
//! On `size` the subject is the child's `var.pool` with the path `.size`. On `small` it is `local.sizes` with `.small`.

use super::question::{Question, Section};
use crate::analysis::trace::Frames;
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::syntax::{Expr, Step};
use crate::lang::value::{Origin, PathStep, Rank, Role, Value};
use crate::plan::config::{
    Item, Local, Module, ModuleCall, Node, Resource, Target, Tree, Variable,
};
use crate::plan::instances::{Evaluation, Goal};
use crate::preflight::Prepared;

#[derive(Clone, PartialEq)]
pub struct Subject {
    /// The module that declares it. A module that is called twice gives a subject for each call.
    pub node: Id<Node>,
    pub symbol: Symbol,
    pub path: Vec<PathStep>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Variable(Id<Variable>),
    Local(Id<Local>),
    EachKey(Repeated),
    EachValue(Repeated),
}

/// A block with `for_each`.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeated {
    Resource(Id<Resource>),
    Call(Id<ModuleCall>),
}

impl Subject {
    /// A part of a variable. The path starts at the variable's name.
    pub fn in_variable(tree: &Tree, node: Id<Node>, path: &[PathStep]) -> Option<Subject> {
        let (PathStep::Attribute(name), rest) = path.split_first()? else {
            return None;
        };
        Some(Subject {
            node,
            symbol: Symbol::Variable(tree.nodes[node].module.variables.id(name)?),
            path: rest.to_vec(),
        })
    }
}

/// The subjects of the word at the cursor. In data, this evaluates the job.
pub fn at(question: &Question<'_>, job: &Prepared<'_>) -> Vec<Subject> {
    let written = as_written(question, job);
    if !written.is_empty() || question.section != Section::Data {
        return written;
    }
    let evaluation = job.evaluate(Goal::Everything);
    in_data(&evaluation, &question.is_here(job))
}

/// The parts of variables that the key or the leaf at the cursor becomes.
pub fn in_data(evaluation: &Evaluation<'_>, is_here: &dyn Fn(Span) -> bool) -> Vec<Subject> {
    // The code may leave a key behind, and pass on only its value, as in `size = each.value.nodes`.
    let of_key = decoded_at(evaluation, is_here).map(|value| value.origin.span);
    let is_wanted = |part: &Value| {
        let span = part.origin.span;
        part.origin.role == Role::Written
            && (Some(span) == of_key || (!part.is_collection() && is_here(span)))
    };
    let found = variables_holding(evaluation, &is_wanted);
    found.into_iter().map(|found| found.subject).collect()
}

/// Those that the text names by itself.
pub fn as_written(question: &Question<'_>, job: &Prepared<'_>) -> Vec<Subject> {
    let in_code = in_code(question, job);
    let path = question.cursor.as_ref().and_then(|it| it.path_to_word());
    let Some(path) = path.filter(|_| in_code.is_empty()) else {
        return in_code;
    };
    let nodes = receiving_nodes(question, &job.tree).into_iter();
    nodes
        .filter_map(|node| Subject::in_variable(&job.tree, node, &path))
        .collect()
}

/// The modules whose variables the text at the cursor sets.
pub fn receiving_nodes(question: &Question<'_>, tree: &Tree) -> Vec<Id<Node>> {
    match &question.section {
        Section::Inputs => vec![Tree::ROOT],
        Section::Arguments(call) => {
            let child = |(id, _): (Id<Node>, Span)| {
                let node = &tree.nodes[id];
                node.children[node.module.calls.id(call)?]
            };
            own_nodes(question, tree)
                .into_iter()
                .filter_map(child)
                .collect()
        }
        Section::Data | Section::Other => Vec::new(),
    }
}

/// The nodes whose module has the document among its files, each with the position as a span.
fn own_nodes(question: &Question<'_>, tree: &Tree) -> Vec<(Id<Node>, Span)> {
    let mut is_document = foldhash::HashMap::default();
    let mut nodes = Vec::new();
    for (id, node) in tree.nodes.with_ids().filter(|_| question.is_in_code()) {
        let mut files = node.module.files.iter();
        let own = files.find(|file| {
            *is_document
                .entry(file.id)
                .or_insert_with(|| question.is_about(file))
        });
        nodes.extend(own.map(|file| (id, file.span(question.offset..question.offset))));
    }
    nodes
}

/// A reference, the header of a `variable` block, or the name of a local.
fn in_code(question: &Question<'_>, job: &Prepared<'_>) -> Vec<Subject> {
    let subject = |(node, here): (Id<Node>, Span)| {
        let module = &job.tree.nodes[node].module;
        let (symbol, path) = declared_at(module, here)
            .map(|symbol| (symbol, Vec::new()))
            .or_else(|| referred_to_at(module, here))?;
        Some(Subject { node, symbol, path })
    };
    own_nodes(question, &job.tree)
        .into_iter()
        .filter_map(subject)
        .collect()
}

fn declared_at(module: &Module, here: Span) -> Option<Symbol> {
    let variable = module
        .variables
        .with_ids()
        .find(|(_, it)| it.header.contains(here));
    let local = || {
        module
            .locals
            .with_ids()
            .find(|(_, it)| it.name_span.contains(here))
    };
    variable
        .map(|(id, _)| Symbol::Variable(id))
        .or_else(|| local().map(|(id, _)| Symbol::Local(id)))
}

/// The innermost reference at a place, with its steps as far as the one at that place.
fn referred_to_at(module: &Module, here: Span) -> Option<(Symbol, Vec<PathStep>)> {
    let mut innermost: Option<(&Expr, Item<'_>)> = None;
    module.for_each_slot(|slot| {
        if slot.expr.span.contains(here) {
            slot.expr
                .references_and_calls(&mut Vec::new(), &mut |reference, _| {
                    if reference.span.contains(here) {
                        innermost = Some((reference, slot.item));
                    }
                });
        }
    });
    let (reference, item) = innermost?;
    let (target, steps) = module.target_of(reference)?;
    let symbol = match (target, item) {
        (Target::Variable(id), _) => Symbol::Variable(id),
        (Target::Local(id), _) => Symbol::Local(id),
        (Target::EachKey, Item::Resource(id)) => Symbol::EachKey(Repeated::Resource(id)),
        (Target::EachKey, Item::Call(id)) => Symbol::EachKey(Repeated::Call(id)),
        (Target::EachValue, Item::Resource(id)) => Symbol::EachValue(Repeated::Resource(id)),
        (Target::EachValue, Item::Call(id)) => Symbol::EachValue(Repeated::Call(id)),
        _ => return None,
    };
    let reached = steps.iter().filter(|step| step.span.start < here.start);
    let path = reached
        .map_while(Step::name)
        .cloned()
        .map(PathStep::Attribute);
    Some((symbol, path.collect()))
}

/// A key or a value inside the value that a variable is given.
pub struct Found {
    /// For a key, the path ends with that key.
    pub subject: Subject,
    pub is_key: bool,
    /// The collection that it is in, as it was given.
    pub parent: Option<Value>,
}

/// The variables, in any module, whose given value holds a wanted key or value. Outer modules come first.
pub fn variables_holding(
    evaluation: &Evaluation<'_>,
    is_wanted: &dyn Fn(&Value) -> bool,
) -> Vec<Found> {
    let tree = evaluation.setup.tree;
    let mut found: Vec<Found> = Vec::new();
    let mut search = |node: Id<Node>, name: &Text, value: &Value| {
        let mut path = vec![PathStep::Attribute(name.clone())];
        if let Some((is_key, parent)) = find(value, None, is_wanted, &mut path)
            && let Some(subject) = Subject::in_variable(tree, node, &path)
            && found.iter().all(|known| known.subject != subject)
        {
            found.push(Found {
                subject,
                is_key,
                parent: parent.cloned(),
            });
        }
    };
    let inputs = evaluation.setup.inputs;
    for (id, variable) in tree.root().variables.with_ids() {
        let key = inputs.assignments[id].last().map(|winner| winner.name_span);
        let key = key
            .map(|span| Value::string(variable.name.clone()).at(Origin::new(span, Rank::Supplied)));
        for value in key.iter().chain(inputs.supplied[id].value()) {
            search(Tree::ROOT, &variable.name, value);
        }
    }
    // A variable keeps no value that its type refuses, and a half-written one mostly is refused.
    let frames = Frames::new(evaluation);
    for instance in evaluation.instances.iter() {
        for call in evaluation.module(instance).calls.ids() {
            for block in frames.block_instances(instance, Item::Call(call)) {
                for argument in &block.exprs {
                    if let (Some(child), [PathStep::Attribute(name)]) =
                        (block.child, &argument.path[..])
                    {
                        search(child.node, name, &frames.value_at(argument.start));
                    }
                }
            }
        }
    }
    found
}

/// Extends `path` to the first wanted key or value. Gives whether it is a key, and the collection around it.
fn find<'v>(
    value: &'v Value,
    parent: Option<&'v Value>,
    is_wanted: &dyn Fn(&Value) -> bool,
    path: &mut Vec<PathStep>,
) -> Option<(bool, Option<&'v Value>)> {
    if is_wanted(value) {
        return Some((false, parent));
    }
    for (index, child) in value.children().enumerate() {
        let entry = value.entries().get(index);
        path.push(entry.map_or(PathStep::Index(index), |it| {
            PathStep::Attribute(it.key.clone())
        }));
        if entry.is_some_and(|entry| is_wanted(&entry.key_value())) {
            return Some((true, Some(value)));
        }
        if let Some(found) = find(child, Some(value), is_wanted, path) {
            return Some(found);
        }
        path.pop();
    }
    None
}

/// In a data file, the value of the key at the cursor, or the leaf at the cursor.
pub fn decoded_at(evaluation: &Evaluation<'_>, is_here: &dyn Fn(Span) -> bool) -> Option<Value> {
    let mut decodings = evaluation.events.expressions.decodings.iter();
    decodings.find_map(|decoding| written_here(&decoding.value, is_here))
}

fn written_here(value: &Value, is_here: &dyn Fn(Span) -> bool) -> Option<Value> {
    let mut entries = value.entries().iter();
    let found = if let Some(entry) = entries.find(|entry| is_here(entry.origin.span)) {
        entry.value.clone()
    } else if value.is_collection() {
        value
            .children()
            .find_map(|child| written_here(child, is_here))?
    } else {
        let is_leaf_here = value.origin.role == Role::Written && is_here(value.origin.span);
        is_leaf_here.then(|| value.clone())?
    };
    Some(found.marked(value.mark))
}
