//! The one list of what a module holds, and the one walk over its expressions.
//!
//! Evaluation goes through [`Module::items`] for each instance. Whatever must also see code that no instance
//! reaches goes through [`Module::for_each_slot`], which unfolds the same items.

use super::{
    Condition, Dynamic, Import, Local, Module, ModuleCall, Output, Repetition, Resource, Variable,
};
use crate::base::ids::Id;
use crate::lang::syntax::{Block, Body, Expr, Name};

#[derive(Clone, Copy)]
pub enum Item<'m> {
    Variable(Id<Variable>),
    Local(Id<Local>),
    Call(Id<ModuleCall>),
    Resource(Id<Resource>),
    Output(Id<Output>),
    Assertion(&'m Condition),
    Provider(&'m Block),
    Import(&'m Import),
    Unevaluated(&'m Body),
}

/// What an expression is for.
#[derive(Clone, Copy)]
pub enum Purpose<'m> {
    /// The value of the local or the output that the item is.
    Value,
    /// The test or the message of a condition.
    Condition,
    /// `count`, `for_each` or `enabled`.
    Repetition,
    /// The `for_each` of a `dynamic` block.
    Blocks,
    /// An argument of a module call, or of any block.
    Argument(&'m Name),
    /// An argument of a provisioner or a connection.
    Deferred,
    /// The `source` or the `version` of a module call.
    Source,
}

/// An expression, and all that stands around it.
#[derive(Clone, Copy)]
pub struct Slot<'m, 's> {
    pub expr: &'m Expr,
    pub item: Item<'m>,
    pub purpose: Purpose<'m>,
    /// What `each` or `count` stands for here.
    pub repetition: &'m Repetition,
    /// The `dynamic` blocks around it, outermost first.
    pub dynamics: &'s [Dynamic<'m>],
}

impl Slot<'_, '_> {
    /// Whether every plan looks at this expression, if only to resolve its names.
    pub fn is_planned(&self) -> bool {
        !matches!(self.item, Item::Provider(_) | Item::Unevaluated(_))
            && !matches!(self.purpose, Purpose::Deferred | Purpose::Source)
    }
}

impl Module {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let variables = self.variables.ids().map(Item::Variable);
        variables
            .chain(self.locals.ids().map(Item::Local))
            .chain(self.calls.ids().map(Item::Call))
            .chain(self.resources.ids().map(Item::Resource))
            .chain(self.outputs.ids().map(Item::Output))
            .chain(self.imports.iter().map(Item::Import))
            .chain(self.assertions.iter().map(Item::Assertion))
            .chain(self.providers.iter().map(Item::Provider))
            .chain(
                self.settings
                    .iter()
                    .chain(&self.unevaluated)
                    .map(Item::Unevaluated),
            )
    }

    pub fn for_each_slot<'m>(&'m self, mut visit: impl FnMut(Slot<'m, '_>)) {
        for item in self.items() {
            self.for_each_slot_of(item, &mut visit);
        }
    }

    pub fn for_each_slot_of<'m>(&'m self, item: Item<'m>, visit: &mut dyn FnMut(Slot<'m, '_>)) {
        let mut walk = Walk {
            item,
            repetition: &Repetition::Single,
            dynamics: Vec::new(),
            visit,
        };
        match item {
            Item::Variable(id) => walk.conditions(&self.variables[id].validations),
            Item::Local(id) => walk.slot(&self.locals[id].value, Purpose::Value),
            Item::Call(id) => walk.call(&self.calls[id]),
            Item::Resource(id) => walk.resource(&self.resources[id]),
            Item::Output(id) => {
                walk.conditions(&self.outputs[id].preconditions);
                walk.slot(&self.outputs[id].value, Purpose::Value);
            }
            Item::Import(import) => {
                walk.repeat(&import.repetition);
                for argument in &import.identifiers {
                    walk.slot(&argument.value, Purpose::Argument(&argument.name));
                }
            }
            Item::Assertion(assertion) => walk.conditions(std::slice::from_ref(assertion)),
            Item::Provider(Block { body, .. }) | Item::Unevaluated(body) => {
                walk.body(body, Purpose::Argument)
            }
        }
    }
}

struct Walk<'m, 'v> {
    item: Item<'m>,
    repetition: &'m Repetition,
    dynamics: Vec<Dynamic<'m>>,
    visit: &'v mut dyn FnMut(Slot<'m, '_>),
}

impl<'m> Walk<'m, '_> {
    fn slot(&mut self, expr: &'m Expr, purpose: Purpose<'m>) {
        (self.visit)(Slot {
            expr,
            item: self.item,
            purpose,
            repetition: self.repetition,
            dynamics: &self.dynamics,
        });
    }

    fn conditions(&mut self, conditions: &'m [Condition]) {
        for expr in conditions.iter().flat_map(Condition::expressions) {
            self.slot(expr, Purpose::Condition);
        }
    }

    /// From here on, `each` and `count` have a meaning.
    fn repeat(&mut self, repetition: &'m Repetition) {
        if let Some(expr) = repetition.expr() {
            self.slot(expr, Purpose::Repetition);
        }
        self.repetition = repetition;
    }

    fn call(&mut self, call: &'m ModuleCall) {
        for expr in call.computed_source.iter().chain(&call.version) {
            self.slot(expr, Purpose::Source);
        }
        self.repeat(&call.repetition);
        for argument in &call.arguments {
            self.slot(&argument.value, Purpose::Argument(&argument.name));
        }
    }

    fn resource(&mut self, resource: &'m Resource) {
        self.repeat(&resource.repetition);
        self.conditions(&resource.conditions);
        self.body(&resource.body, Purpose::Argument);
        for block in &resource.deferred {
            self.body(&block.body, |_| Purpose::Deferred);
        }
    }

    fn body(&mut self, body: &'m Body, purpose: fn(&'m Name) -> Purpose<'m>) {
        for attribute in &body.attributes {
            self.slot(&attribute.value, purpose(&attribute.name));
        }
        for block in &body.blocks {
            let Some(dynamic) = Dynamic::of(block) else {
                self.body(&block.body, purpose);
                continue;
            };
            match purpose(&block.kind) {
                Purpose::Deferred => self.slot(dynamic.collection, Purpose::Deferred),
                _ => self.slot(dynamic.collection, Purpose::Blocks),
            }
            self.dynamics.push(dynamic);
            self.body(dynamic.content, purpose);
            self.dynamics.pop();
        }
    }
}
