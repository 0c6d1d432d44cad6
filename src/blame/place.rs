//! Finds an origin inside the written value of a variable, so that a message can call it by its path.

use crate::config::{Node, Tree, Variable};
use crate::diagnostic::{Message, plain, say};
use crate::evaluation::Evaluation;
use crate::evaluation::changes::{path_name, step};
use crate::ids::Id;
use crate::source::{Sources, Span, Text};
use crate::value::{Constraint, Origin, PathStep, Rank, Role, Value, print};

/// A place inside a supplied value, or inside a default.
pub struct Place<'a> {
    pub node: Id<Node>,
    pub variable: &'a Variable,
    /// The variable's whole value, as it was written.
    pub written: &'a Value,
    pub path: Vec<PathStep>,
    /// What is written there. For a key, the key itself.
    pub value: Value,
    pub is_key: bool,
    pub is_default: bool,
    /// The optional attribute that the object there leaves out, if the origin is that of its null.
    pub absent: Option<Text>,
}

impl<'a> Place<'a> {
    pub fn of(evaluation: &Evaluation<'a>, origin: Origin) -> Option<Place<'a>> {
        let setup = evaluation.setup;
        let place = |node, variable: &'a Variable, written: &'a Value| {
            let mut path = Vec::new();
            let (value, is_key) =
                find(written, Some(&variable.constraint), origin.span, &mut path)?;
            let is_default = origin.rank == Rank::Default;
            Some(Place {
                node,
                variable,
                written,
                path,
                value,
                is_key,
                is_default,
                absent: absent_name(evaluation, origin),
            })
        };
        match origin.rank {
            Rank::Supplied => {
                let mut supplied = setup
                    .tree
                    .root()
                    .variables
                    .iter()
                    .zip(setup.inputs.supplied.iter());
                supplied
                    .find_map(|(variable, supplied)| place(Tree::ROOT, variable, supplied.value()?))
            }
            Rank::Default => setup.tree.nodes.with_ids().find_map(|(id, node)| {
                let mut variables = node.module.variables.iter();
                variables.find_map(|variable| place(id, variable, &variable.default.as_ref()?.0))
            }),
            Rank::Configuration | Rank::Nowhere => None,
        }
    }

    /// Such as `var.a["b"].c`, without backticks.
    pub fn name(&self) -> Message {
        let name = path_name(self.variable, self.written, &self.path);
        match &self.absent {
            Some(attribute) => say!("{}.{}", name, plain!("{attribute}")),
            None => name,
        }
    }

    /// The name as the subject of a sentence.
    pub fn title(&self) -> Message {
        if self.is_default {
            say!("the default of `{}`", self.name())
        } else {
            say!("`{}`", self.name())
        }
    }

    /// Whether the expression at a span is just this place's name.
    pub fn is_spelt_at(&self, span: Span, sources: &Sources) -> bool {
        !self.is_default
            && sources.text(span) == print::path(&format!("var.{}", self.variable.name), &self.path)
    }
}

/// Adds the steps to the value or the key that is written at `span`, and gives that, and whether it is a key.
fn find(
    value: &Value,
    constraint: Option<&Constraint>,
    span: Span,
    path: &mut Vec<PathStep>,
) -> Option<(Value, bool)> {
    if value.origin.span == span {
        return Some((value.clone(), false));
    }
    let may_hold =
        |value: &Value| value.origin.role != Role::Written || value.origin.span.contains(span);
    if !may_hold(value) {
        return None;
    }
    for (index, child) in value.children().enumerate() {
        let entry = value.entries().get(index);
        let own_key = entry.filter(|entry| entry.origin.span == span);
        if own_key.is_none() && !may_hold(child) {
            continue;
        }
        path.push(step(value, constraint, index));
        let key = entry.map_or("", |entry| &entry.key);
        let inner = constraint.and_then(|constraint| constraint.child(index, key));
        if let Some((found, is_key)) = find(child, inner, span, path) {
            return Some((found.marked(value.mark), is_key));
        }
        if let Some(entry) = own_key {
            return Some((value.key_of(entry), true));
        }
        path.pop();
    }
    None
}

/// The name of the optional attribute whose null has this origin.
fn absent_name(evaluation: &Evaluation<'_>, origin: Origin) -> Option<Text> {
    fn search(value: &Value, origin: Origin) -> Option<Text> {
        let own = value
            .entries()
            .iter()
            .find(|entry| entry.value.origin == origin);
        own.map(|entry| entry.key.clone())
            .or_else(|| value.children().find_map(|child| search(child, origin)))
    }
    if origin.role != Role::Absent {
        return None;
    }
    let mut variables = evaluation
        .instances
        .iter()
        .flat_map(|instance| instance.variables.iter());
    variables.find_map(|variable| search(variable.get()?, origin))
}
