//! Traces through a variable: to its default, to the argument of its call, or to where it was supplied.
//!
//! With `type = set(string)` and the value `["b", "a"]`, the first element of the variable is the second one
//! that was written, so a path is translated back through the type.

use super::Tracer;
use super::demand::{Demand, child, descend, index_of, is_set, key_of};
use super::frames::{Frames, Term, memoized};
use super::trail::{CauseKind, HopKind, Trail};
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::value::{Constraint, PathStep, Shape, Value};
use crate::plan::config::Variable;
use crate::plan::inputs::Supplied;
use crate::plan::instances::{Each, Instance};

impl<'a> Frames<'a> {
    /// The argument that a child's variable is given, in the frame of that instance of the call.
    pub fn argument_for(&self, child: &Instance, variable: &Variable) -> Option<Term<'a>> {
        let tree = self.evaluation.setup.tree;
        let (_, call) = tree.nodes[child.node].caller?;
        let expr = &tree.call_of(child.node)?.argument(&variable.name)?.value;
        let repeated = self.of_call(&self.evaluation.instances[child.parent?], call);
        let position = match &child.each {
            Each::None => 0,
            Each::Index(index) => usize::try_from(index.as_number()?.as_i64()?).ok()?,
            Each::Entry(key, _) => *repeated.positions.get(key.as_str()?)?,
        };
        let (_, frame) = *repeated.instances.get(position)?;
        Some(Term { expr, frame })
    }

    /// What a variable is given, before its type has had any effect. `None` if it is given nothing.
    pub fn given(&self, instance: &Instance, id: Id<Variable>) -> Option<Value> {
        if instance.parent.is_some() {
            let variable = &self.evaluation.module(instance).variables[id];
            return Some(self.value(self.argument_for(instance, variable)?));
        }
        match &self.evaluation.setup.inputs.supplied[id] {
            Supplied::Value(value) => Some(value.clone()),
            Supplied::Unknown => Some(Value::OPAQUE),
            Supplied::Unset => None,
        }
    }
}

impl<'a> Tracer<'_, 'a> {
    pub(super) fn variable(
        &mut self,
        instance: &'a Instance,
        id: Id<Variable>,
        demand: &Demand,
        trail: &Trail,
    ) {
        let variable = &self.frames.evaluation.module(instance).variables[id];
        let name = self.address(instance, plain!("var.{}", variable.name));
        let hop = HopKind::Variable(id, demand.clone());
        let trail = &trail
            .through(hop, instance, variable.header)
            .under_name(&variable.name);
        let accepted = memoized(&instance.variables[id]);
        let given = self.frames.given(instance, id);

        let (part, _) = descend(&accepted, &demand.path);
        let is_default = |span: &Span| span.contains(part.origin.span);
        if variable.default_spans.iter().any(is_default) {
            let name = part_name(name, variable, &accepted, &demand.path);
            return self.add_cause(name, CauseKind::Default, part, trail);
        }
        let Some(given) = given else {
            return self.add_unknown(name, CauseKind::Unset, variable.header, trail);
        };
        let demand = Demand {
            path: self.before_conversion(&accepted, &given, &demand.path),
            extent: demand.extent,
        };
        let given = given.marked(variable.mark);
        if let Some(argument) = self.frames.argument_for(instance, variable) {
            let path = declared_steps(&variable.constraint, &demand.path);
            let trail = trail
                .through(HopKind::Argument(id), instance, argument.expr.span)
                .named(name, given, &path);
            return self.follow(argument, &demand, &trail);
        }
        if given.is_known() {
            let name = part_name(name, variable, &given, &demand.path);
            return self.add_written(name, &given, &demand, trail);
        }
        // Its value does not parse, or only another program can compute it.
        match self.frames.evaluation.setup.inputs.assignments[id].last() {
            Some(assignment) => {
                self.add_unknown(name, CauseKind::Written, assignment.value_span(), trail)
            }
            None => self.add_unknown(name, CauseKind::Unset, variable.header, trail),
        }
    }

    /// Translates a path in a variable's value to the path in what it was given. Only a set changes the order.
    fn before_conversion(
        &mut self,
        accepted: &Value,
        given: &Value,
        path: &[PathStep],
    ) -> Vec<PathStep> {
        let mut accepted = accepted;
        let mut given = given;
        let mut before = Vec::new();
        for step in path {
            let inner = child(accepted, step).unwrap_or(&Value::OPAQUE);
            let mut step = step.clone();
            if is_set(accepted) && !is_set(given) {
                self.spend(given.items().len() / 8, Span::NONE);
                let items = || given.items().iter();
                let is_from = |item: &Value| item.origin == inner.origin;
                let position = items()
                    .position(|item| is_from(item) && item.same_content(inner))
                    .or_else(|| items().position(is_from));
                let Some(position) = position else { break };
                step = PathStep::Index(position);
            }
            accepted = inner;
            given = child(given, &step).unwrap_or(&Value::OPAQUE);
            before.push(step);
        }
        before
    }
}

/// The name of a part of a variable, up to the first step that its value lacks.
fn part_name(name: Message, variable: &Variable, value: &Value, path: &[PathStep]) -> Message {
    let (_, taken) = descend(value, path);
    let path = declared_steps(&variable.constraint, &path[..path.len().min(taken + 1)]);
    say!(
        "{}{}",
        name,
        quote::steps(value, Some(&variable.constraint), &path)
    )
}

/// Writes each step as the type calls for: `.name` in an object, and `["key"]` in a map.
fn declared_steps(constraint: &Constraint, path: &[PathStep]) -> Vec<PathStep> {
    let mut constraint = Some(constraint);
    let declared = |step: &PathStep| {
        let key = key_of(step);
        let own = constraint;
        constraint = own.and_then(|own| own.child(index_of(step).unwrap_or(usize::MAX), &key));
        match (own.map(|own| &own.shape), step) {
            (Some(Shape::Object(_)), _) => PathStep::Attribute(key.into()),
            (Some(Shape::Collection(_)), PathStep::Attribute(key)) => PathStep::Key(key.clone()),
            _ => step.clone(),
        }
    };
    path.iter().map(declared).collect()
}
