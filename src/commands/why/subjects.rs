//! What can be asked about: each instance of each block, and the expressions in it.

use super::demand::Demand;
use super::frames::{Binding, Element, FrameId, Frames, Term};
use super::rounds::Repeated;
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Message, plain, say};
use crate::lang::syntax::{Block, Body, Expr};
use crate::lang::value::{PathStep, print};
use crate::plan::config::{Condition, Dynamic, Item, Repetition, Resource, Variable};
use crate::plan::instances::{Each, Instance};
use std::rc::Rc;

/// Where a trace starts.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Term(Term<'a>),
    Variable(&'a Instance, Id<Variable>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Value,
    /// The `count` or the `for_each` of a block, or of a `dynamic` one in it.
    Repetition,
    Condition,
    /// In a provisioner or a connection.
    Deferred,
}

/// One expression of a block's instance, and the part of its value that is asked about.
#[derive(Clone)]
pub struct Slot<'a> {
    /// From the block, such as `rule[1].port`.
    pub path: Vec<PathStep>,
    pub start: Start<'a>,
    pub demand: Demand,
    /// Whether `start` is something else than the slot's own expression.
    pub is_part: bool,
    pub purpose: Purpose,
    /// From its name to the end of its value.
    pub span: Span,
    /// The headers of the nested blocks around it.
    pub headers: Vec<Span>,
}

/// One instance of a block, or one local.
#[derive(Clone)]
pub struct Subject<'a> {
    pub address: Message,
    pub header: Span,
    /// The module instance that it makes, if it is a call.
    pub child: Option<&'a Instance>,
    pub is_resource: bool,
    /// The address is that of an attribute which the resource does not set.
    pub is_unwritten: bool,
    pub slots: Vec<Slot<'a>>,
}

impl<'a> Slot<'a> {
    /// The same slot, asked about something within its expression, or behind it.
    pub fn part(&self, start: Start<'a>, demand: Demand) -> Slot<'a> {
        Slot {
            start,
            demand,
            is_part: true,
            ..self.clone()
        }
    }

    /// The name of the argument.
    pub fn name(&self) -> &str {
        match self.path.last() {
            Some(PathStep::Attribute(name)) => name,
            _ => "",
        }
    }

    pub fn spelt(&self) -> String {
        print::path("", &self.path)
    }
}

impl<'a> Frames<'a> {
    /// The instances of a block that can have several.
    pub fn instances_of(&self, instance: &Instance, item: Item<'a>) -> Option<Rc<Repeated>> {
        match item {
            Item::Resource(id) => Some(self.of_resource(instance, id)),
            Item::Call(id) => Some(self.of_call(instance, id)),
            Item::Import(import) => Some(self.of_import(instance, import)),
            _ => None,
        }
    }

    /// An item's name, its header and its repetition.
    pub fn outline(&self, instance: &Instance, item: Item<'a>) -> (String, Span, &'a Repetition) {
        let module = self.evaluation.module(instance);
        let single = |name: String, header| (name, header, &Repetition::Single);
        match item {
            Item::Variable(id) => single(
                format!("var.{}", module.variables[id].name),
                module.variables[id].header,
            ),
            Item::Local(id) => single(
                format!("local.{}", module.locals[id].name),
                module.locals[id].name_span,
            ),
            Item::Output(id) => single(
                format!("output.{}", module.outputs[id].name),
                module.outputs[id].header,
            ),
            Item::Call(id) => {
                let call = &module.calls[id];
                (
                    format!("module.{}", call.name),
                    call.header,
                    &call.repetition,
                )
            }
            Item::Resource(id) => {
                let resource = &module.resources[id];
                (
                    resource.address.to_string(),
                    resource.header,
                    &resource.repetition,
                )
            }
            Item::Assertion(rule) => single("check".to_owned(), rule.test.span),
            Item::Provider(body) => {
                let mut blocks = module.providers.iter();
                match blocks.find(|block| std::ptr::eq(&block.body, body)) {
                    Some(block) => {
                        single(format!("provider.{}", block.labels[0].text), block.header())
                    }
                    None => single("provider".to_owned(), Span::NONE),
                }
            }
            Item::Import(import) => ("import".to_owned(), Span::NONE, &import.repetition),
            Item::Unevaluated(_) => single("block".to_owned(), Span::NONE),
        }
    }

    /// The `count` or the `for_each` of a block, which belongs to none of its instances.
    pub fn repetition_of(&self, instance: &'a Instance, item: Item<'a>) -> Option<Subject<'a>> {
        let (name, header, repetition) = self.outline(instance, item);
        let word = match repetition {
            Repetition::ForEach(_) => "for_each",
            Repetition::Enabled(_) => "enabled",
            _ => "count",
        };
        let mut walk = Walk::new(self, self.of_instance(instance));
        walk.named(word, repetition.expr()?, Purpose::Repetition);
        Some(Subject {
            address: self.evaluation.inside(instance.id, plain!("{name}")),
            header,
            child: None,
            is_resource: false,
            is_unwritten: false,
            slots: walk.slots,
        })
    }

    /// Every instance of an item.
    pub fn subjects(&self, instance: &'a Instance, item: Item<'a>) -> Vec<Subject<'a>> {
        let count = self
            .instances_of(instance, item)
            .map_or(1, |all| all.instances.len());
        (0..count)
            .map(|position| self.subject(instance, item, position))
            .collect()
    }

    pub fn subject(&self, instance: &'a Instance, item: Item<'a>, position: usize) -> Subject<'a> {
        let module = self.evaluation.module(instance);
        let (name, header, _) = self.outline(instance, item);
        let (each, frame) = match self.instances_of(instance, item) {
            Some(repeated) => repeated.instances[position].clone(),
            None => (Each::None, self.of_instance(instance)),
        };
        let mut walk = Walk::new(self, frame);
        let mut child = None;
        match item {
            Item::Variable(id) => {
                let variable = &module.variables[id];
                walk.conditions(&variable.validations);
                walk.add(
                    Start::Variable(instance, id),
                    variable.header,
                    Purpose::Value,
                );
            }
            Item::Local(id) => walk.value(header, &module.locals[id].value),
            Item::Output(id) => {
                let output = &module.outputs[id];
                walk.value(output.value.span, &output.value);
                walk.conditions(&output.preconditions);
            }
            Item::Call(id) => {
                for argument in &module.calls[id].arguments {
                    walk.named(&argument.name.text, &argument.value, Purpose::Value);
                }
                let called = instance.calls[id].get();
                child = called
                    .and_then(|called| called.children.get(position))
                    .map(|child| &**child);
            }
            Item::Import(import) => {
                for argument in &import.identifiers {
                    walk.named(&argument.name.text, &argument.value, Purpose::Value);
                }
            }
            Item::Resource(id) => walk.resource(&module.resources[id]),
            Item::Assertion(rule) => walk.conditions(std::slice::from_ref(rule)),
            Item::Provider(body) | Item::Unevaluated(body) => walk.body(body, Purpose::Value),
        }
        let own = say!("{}{}", plain!("{name}"), each.subscript());
        Subject {
            address: self.evaluation.inside(instance.id, own),
            header,
            child,
            is_resource: matches!(item, Item::Resource(_)),
            is_unwritten: false,
            slots: walk.slots,
        }
    }
}

struct Walk<'f, 'a> {
    frames: &'f Frames<'a>,
    frame: FrameId,
    path: Vec<PathStep>,
    headers: Vec<Span>,
    slots: Vec<Slot<'a>>,
}

impl<'f, 'a> Walk<'f, 'a> {
    fn new(frames: &'f Frames<'a>, frame: FrameId) -> Self {
        Walk {
            frames,
            frame,
            path: Vec::new(),
            headers: Vec::new(),
            slots: Vec::new(),
        }
    }

    fn term(&self, expr: &'a Expr) -> Term<'a> {
        Term {
            expr,
            frame: self.frame,
        }
    }

    fn add(&mut self, start: Start<'a>, span: Span, purpose: Purpose) {
        self.slots.push(Slot {
            path: self.path.clone(),
            start,
            demand: if purpose == Purpose::Repetition {
                Demand::SHAPE
            } else {
                Demand::WHOLE
            },
            is_part: false,
            purpose,
            span,
            headers: self.headers.clone(),
        });
    }

    fn value(&mut self, name: Span, expr: &'a Expr) {
        self.add(
            Start::Term(self.term(expr)),
            name.to(expr.span),
            Purpose::Value,
        );
    }

    fn named(&mut self, name: &str, expr: &'a Expr, purpose: Purpose) {
        self.path.push(PathStep::Attribute(name.into()));
        self.add(Start::Term(self.term(expr)), expr.span, purpose);
        self.path.pop();
    }

    fn conditions(&mut self, conditions: &'a [Condition]) {
        for condition in conditions {
            self.named("condition", &condition.test, Purpose::Condition);
        }
    }

    fn resource(&mut self, resource: &'a Resource) {
        self.body(&resource.body, Purpose::Value);
        if !resource.conditions.is_empty() || !resource.deferred.is_empty() {
            self.frame = self.frames.bind(self.frame, Binding::Own(resource));
            self.conditions(&resource.conditions);
            self.blocks(&resource.deferred, Purpose::Deferred);
        }
    }

    fn body(&mut self, body: &'a Body, purpose: Purpose) {
        for attribute in &body.attributes {
            self.named(&attribute.name.text, &attribute.value, purpose);
        }
        self.blocks(&body.blocks, purpose);
    }

    /// Blocks of one kind are numbered together, as a provider sees them.
    fn blocks(&mut self, blocks: &'a [Block], purpose: Purpose) {
        let outer = self.frame;
        let mut counts: foldhash::HashMap<&str, usize> = Default::default();
        for block in blocks {
            self.headers.push(block.header());
            let (kind, body, frames) = match Dynamic::of(block) {
                Some(dynamic) => {
                    let kind = &block.labels[0].text;
                    self.named(kind, dynamic.collection, Purpose::Repetition);
                    (kind, dynamic.content, self.iterations(dynamic))
                }
                None => (&block.kind.text, &block.body, vec![outer]),
            };
            for frame in frames {
                let count = counts.entry(kind).or_default();
                self.path
                    .extend([PathStep::Attribute(kind.clone()), PathStep::Index(*count)]);
                *count += 1;
                self.frame = frame;
                self.body(body, purpose);
                self.path.truncate(self.path.len() - 2);
            }
            self.frame = outer;
            self.headers.pop();
        }
    }

    fn iterations(&self, dynamic: Dynamic<'a>) -> Vec<FrameId> {
        let collection = self.term(dynamic.collection);
        let value = self.frames.value(collection);
        if !self
            .frames
            .context
            .spend(40 * value.child_count(), collection.expr.span)
        {
            return Vec::new();
        }
        let bind = |element| {
            self.frames.bind(
                self.frame,
                Binding::Pair(dynamic.iterator, Rc::new(element)),
            )
        };
        Element::all(collection, &value)
            .into_iter()
            .map(bind)
            .collect()
    }
}
