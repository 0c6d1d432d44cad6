//! Follows a variable's parts through a module's blocks, and into the modules that it calls.

use super::Kind;
use super::flow::{Absence, Analyser, Flow, attribute};
use crate::config::{Repetition, dynamic_block};
use crate::source::Span;
use crate::syntax::{Body, Expr};
use crate::value::{Constraint, Shape, Type};

impl Analyser<'_> {
    pub fn module(&mut self) {
        let module = &*self.tree.nodes[self.node].module;
        (0..module.locals.len()).for_each(|index| drop(self.local(index)));
        let rules = module
            .variables
            .iter()
            .flat_map(|variable| &variable.validations);
        let rules = rules
            .chain(
                module
                    .outputs
                    .iter()
                    .flat_map(|output| &output.preconditions),
            )
            .chain(&module.assertions);
        rules
            .flat_map(|rule| rule.expressions())
            .for_each(|expr| self.escapes(expr, "is the result of a condition"));
        module
            .outputs
            .iter()
            .for_each(|output| self.escapes(&output.value, "goes to an output"));
        self.guarded(|this| {
            module
                .providers
                .iter()
                .chain(&module.unevaluated)
                .for_each(|body| this.body(body))
        });
        for resource in module.resources.iter() {
            self.repeated(&resource.repetition, |this| {
                this.body(&resource.body);
                resource
                    .conditions
                    .iter()
                    .flat_map(|rule| rule.expressions())
                    .for_each(|expr| this.escapes(expr, "is the result of a condition"));
                this.guarded(|this| {
                    resource
                        .deferred
                        .iter()
                        .for_each(|block| this.body(&block.body))
                });
            });
        }
        for (index, call) in module.calls.iter().enumerate() {
            call.version
                .iter()
                .chain(&call.computed_source)
                .for_each(|expr| self.escapes(expr, "chooses a module"));
            self.repeated(&call.repetition, |this| this.call(index));
        }
    }

    fn call(&mut self, index: usize) {
        let (tree, node) = (self.tree, &self.tree.nodes[self.node]);
        let arguments = &node.module.calls[index].arguments;
        let Some(child) = node.children[index] else {
            return arguments.iter().for_each(|argument| {
                self.escapes(&argument.value, "goes to a module that is not on disk")
            });
        };
        let declared = &tree.nodes[child].module.variables;
        let mut variables = vec![Flow::new(); declared.len()];
        for argument in arguments {
            let flow = self.flow(&argument.value);
            match declared
                .position(&argument.name.text)
                .filter(|&at| !declared[at].is_opaque)
            {
                Some(at) if declared[at].constraint.ty == Type::Any => variables[at] = flow,
                Some(at) => self.conform(&flow, &declared[at].constraint, argument.value.span),
                None => self.escape(
                    &flow,
                    argument.value.span,
                    "goes to a variable that was not read",
                ),
            }
        }
        if variables.iter().any(|flow| !flow.is_empty()) && self.constants.spend(10_000, Span::NONE)
        {
            Analyser::new(
                self.usage,
                tree,
                self.constants,
                child,
                variables,
                self.is_guarded,
            )
            .module();
        } else {
            self.escape(
                &variables.concat(),
                node.module.calls[index].header,
                "goes to more modules than are followed",
            );
        }
    }

    /// A child's declared type is a use like any other.
    fn conform(&mut self, flow: &Flow, constraint: &Constraint, span: Span) {
        match &constraint.shape {
            _ if flow.is_empty() => {}
            Shape::Leaf if constraint.ty.is_primitive() => {
                self.converts(flow, &constraint.ty, span)
            }
            Shape::Collection(element) => {
                let kind = if constraint.ty.is_mapping() {
                    Kind::Map
                } else {
                    Kind::List
                };
                let items = self.items(flow, Some(kind));
                self.conform(&items, element, span);
            }
            Shape::Object(fields) => {
                for field in fields {
                    let member = self.member(
                        flow,
                        &field.name,
                        if field.optional {
                            Absence::FailsLater
                        } else {
                            Absence::Fails
                        },
                    );
                    self.conform(&member, &field.constraint, span);
                }
            }
            _ => self.escape(
                flow,
                span,
                "goes to a part of a module's type that takes anything",
            ),
        }
    }

    fn repeated(&mut self, repetition: &Repetition, work: impl FnOnce(&mut Self)) {
        let each = match repetition {
            Repetition::Single => return work(self),
            Repetition::Count(expr) | Repetition::Enabled(expr) => {
                self.needs(
                    expr,
                    if matches!(repetition, Repetition::Count(_)) {
                        &Type::Number
                    } else {
                        &Type::Bool
                    },
                );
                return self.guarded(work);
            }
            Repetition::ForEach(expr) => self.iterator(expr, Some(Kind::Map)),
        };
        self.bound([("each".into(), each)], work);
    }

    /// The `each` of a `for_each`, or the iterator of a `dynamic` block.
    fn iterator(&mut self, collection: &Expr, kind: Option<Kind>) -> Flow {
        let flow = self.flow(collection);
        attribute("value", self.items(&flow, kind))
    }

    fn body(&mut self, body: &Body) {
        body.attributes
            .iter()
            .for_each(|argument| self.escapes(&argument.value, "goes to a resource"));
        for block in &body.blocks {
            match dynamic_block(block) {
                Some((name, collection, content)) => {
                    let iterator = self.iterator(collection, None);
                    self.bound([(name.into(), iterator)], |this| this.body(content));
                }
                None => self.body(&block.body),
            }
        }
    }
}
