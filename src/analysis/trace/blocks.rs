//! Lists the instances of a block, and the expressions in each, as places to start a trace.
//!
//! ```hcl
//! resource "firewall" "f" {
//!   count = 2
//!   rule { port = var.ports[count.index] }
//! }
//! ```
//!
//! gives `firewall.f[0]` and `firewall.f[1]`, each with one expression at the path `rule[0].port`.

use super::demand::Demand;
use super::frames::{Binding, FrameId, Frames, Start, Term};
use super::iterations::InstanceFrames;
use crate::base::source::Span;
use crate::lang::diagnostic::{Message, plain, say};
use crate::lang::syntax::{Block, Body, Expr};
use crate::lang::value::{PathStep, print};
use crate::plan::config::{Condition, Dynamic, Item, Repetition, Resource};
use crate::plan::instances::{Each, Evaluation, Instance};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockExprKind {
    Value,
    /// The `count` or the `for_each` of a block, or of a `dynamic` one in it.
    Repetition,
    Condition,
    /// In a provisioner or a connection.
    Deferred,
}

/// One expression of a block's instance, and the part of its value to trace.
#[derive(Clone)]
pub struct BlockExpr<'a> {
    /// From the block, such as `rule[1].port`.
    pub path: Vec<PathStep>,
    pub start: Start<'a>,
    pub demand: Demand,
    /// Whether `start` has been narrowed to a part of the expression.
    pub is_part: bool,
    pub kind: BlockExprKind,
    /// From its name to the end of its value.
    pub span: Span,
    /// The headers of the nested blocks around it.
    pub headers: Vec<Span>,
}

/// One instance of a block, or one local.
#[derive(Clone)]
pub struct BlockInstance<'a> {
    pub address: Message,
    pub header: Span,
    /// The module instance that it makes, if it is a call.
    pub child: Option<&'a Instance>,
    /// The module instance that the block is in, and the block.
    pub instance: &'a Instance,
    pub item: Item<'a>,
    pub exprs: Vec<BlockExpr<'a>>,
}

impl<'a> BlockExpr<'a> {
    /// The same argument, with the trace starting at a part of it.
    pub fn part(&self, start: Start<'a>, demand: Demand) -> BlockExpr<'a> {
        BlockExpr {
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

    pub fn path_text(&self) -> String {
        print::path("", &self.path)
    }
}

impl<'a> Frames<'a> {
    /// The instances of a block that can have several.
    pub fn instances_of(&self, instance: &Instance, item: Item<'a>) -> Option<Rc<InstanceFrames>> {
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
            Item::Provider(block) => {
                single(format!("provider.{}", block.labels[0].text), block.header())
            }
            Item::Import(import) => ("import".to_owned(), Span::NONE, &import.repetition),
            Item::Unevaluated(_) => single("block".to_owned(), Span::NONE),
        }
    }

    /// The `count` or the `for_each` of a block, which belongs to none of its instances.
    pub fn repetition_of(
        &self,
        instance: &'a Instance,
        item: Item<'a>,
    ) -> Option<BlockInstance<'a>> {
        let (name, header, repetition) = self.outline(instance, item);
        let word = match repetition {
            Repetition::ForEach(_) => "for_each",
            Repetition::Enabled(_) => "enabled",
            _ => "count",
        };
        let mut walk = Walk::new(self, self.of_instance(instance));
        walk.named(word, repetition.expr()?, BlockExprKind::Repetition);
        Some(BlockInstance {
            address: self.evaluation.inside(instance.id, plain!("{name}")),
            header,
            child: None,
            instance,
            item,
            exprs: walk.exprs,
        })
    }

    /// The `provider` block that a resource uses.
    pub fn provider_of(&self, block: &BlockInstance<'a>) -> Option<BlockInstance<'a>> {
        let Item::Resource(id) = block.item else {
            return None;
        };
        let Evaluation {
            setup, instances, ..
        } = self.evaluation;
        let resource = &self.evaluation.module(block.instance).resources[id];
        let (node, provider) = setup.tree.provider_block(block.instance.node, resource)?;
        let parent = |instance: &&'a Instance| Some(&*instances[instance.parent?]);
        let owner =
            std::iter::successors(Some(block.instance), parent).find(|it| it.node == node)?;
        Some(self.block_instance(owner, Item::Provider(provider), 0))
    }

    /// Every instance of an item.
    pub fn block_instances(
        &self,
        instance: &'a Instance,
        item: Item<'a>,
    ) -> Vec<BlockInstance<'a>> {
        let count = self
            .instances_of(instance, item)
            .map_or(1, |all| all.instances.len());
        (0..count)
            .map(|position| self.block_instance(instance, item, position))
            .collect()
    }

    pub fn block_instance(
        &self,
        instance: &'a Instance,
        item: Item<'a>,
        position: usize,
    ) -> BlockInstance<'a> {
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
                    BlockExprKind::Value,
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
                    walk.named(&argument.name.text, &argument.value, BlockExprKind::Value);
                }
                let called = instance.calls[id].get();
                child = called
                    .and_then(|called| called.children.get(position))
                    .map(|child| &**child);
            }
            Item::Import(import) => {
                for argument in &import.identifiers {
                    walk.named(&argument.name.text, &argument.value, BlockExprKind::Value);
                }
            }
            Item::Resource(id) => walk.resource(&module.resources[id]),
            Item::Assertion(rule) => walk.conditions(std::slice::from_ref(rule)),
            Item::Provider(Block { body, .. }) | Item::Unevaluated(body) => {
                walk.body(body, BlockExprKind::Value)
            }
        }
        let own = say!("{}{}", plain!("{name}"), each.subscript());
        BlockInstance {
            address: self.evaluation.inside(instance.id, own),
            header,
            child,
            instance,
            item,
            exprs: walk.exprs,
        }
    }
}

struct Walk<'f, 'a> {
    frames: &'f Frames<'a>,
    frame: FrameId,
    path: Vec<PathStep>,
    headers: Vec<Span>,
    exprs: Vec<BlockExpr<'a>>,
}

impl<'f, 'a> Walk<'f, 'a> {
    fn new(frames: &'f Frames<'a>, frame: FrameId) -> Self {
        Walk {
            frames,
            frame,
            path: Vec::new(),
            headers: Vec::new(),
            exprs: Vec::new(),
        }
    }

    fn term(&self, expr: &'a Expr) -> Term<'a> {
        Term {
            expr,
            frame: self.frame,
        }
    }

    fn add(&mut self, start: Start<'a>, span: Span, purpose: BlockExprKind) {
        self.exprs.push(BlockExpr {
            path: self.path.clone(),
            start,
            demand: if purpose == BlockExprKind::Repetition {
                Demand::SHAPE
            } else {
                Demand::WHOLE
            },
            is_part: false,
            kind: purpose,
            span,
            headers: self.headers.clone(),
        });
    }

    fn value(&mut self, name: Span, expr: &'a Expr) {
        self.add(
            Start::Term(self.term(expr)),
            name.to(expr.span),
            BlockExprKind::Value,
        );
    }

    fn named(&mut self, name: &str, expr: &'a Expr, purpose: BlockExprKind) {
        self.path.push(PathStep::Attribute(name.into()));
        self.add(Start::Term(self.term(expr)), expr.span, purpose);
        self.path.pop();
    }

    fn conditions(&mut self, conditions: &'a [Condition]) {
        for condition in conditions {
            self.named("condition", &condition.test, BlockExprKind::Condition);
        }
    }

    fn resource(&mut self, resource: &'a Resource) {
        self.body(&resource.body, BlockExprKind::Value);
        if !resource.conditions.is_empty() || !resource.deferred.is_empty() {
            self.frame = self.frames.bind(self.frame, Binding::Own(resource));
            self.conditions(&resource.conditions);
            self.blocks(&resource.deferred, BlockExprKind::Deferred);
        }
    }

    fn body(&mut self, body: &'a Body, purpose: BlockExprKind) {
        for attribute in &body.attributes {
            self.named(&attribute.name.text, &attribute.value, purpose);
        }
        self.blocks(&body.blocks, purpose);
    }

    /// Blocks of one kind are numbered together, as a provider sees them.
    fn blocks(&mut self, blocks: &'a [Block], purpose: BlockExprKind) {
        let outer = self.frame;
        let mut counts: foldhash::HashMap<&str, usize> = Default::default();
        for block in blocks {
            self.headers.push(block.header());
            let (kind, body, frames) = match Dynamic::of(block) {
                Some(dynamic) => {
                    let kind = &block.labels[0].text;
                    self.named(kind, dynamic.collection, BlockExprKind::Repetition);
                    let blocks = self.frames.of_dynamic(outer, dynamic);
                    (kind, dynamic.content, blocks.frames().collect())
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
}
