//! Follows a variable's parts through a module's blocks, and into the modules that it calls.

use super::Kind;
use super::flow::{Absence, Analyser, Flow, attribute};
use crate::config::{Item, ModuleCall, Purpose, Repetition, Slot, Variable};
use crate::ids::{Id, Table};
use crate::source::{Span, Text};
use crate::syntax::Expr;
use crate::value::{Constraint, Shape, Type};

/// What following one more module takes from the budget of steps.
const COST_OF_A_MODULE: usize = 10_000;

impl Analyser<'_> {
    pub fn module(&mut self) {
        let node = &self.tree.nodes[self.node];
        for item in node.module.items() {
            let child = match item {
                Item::Call(id) => {
                    node.children[id].map(|child| (id, &self.tree.nodes[child].module))
                }
                _ => None,
            };
            // What reaches each of the child's untyped variables.
            let mut passed = child.map(|(_, child)| child.variables.table(|_| Flow::new()));
            let mut iterators = foldhash::HashMap::default();
            node.module.for_each_slot_of(item, &mut |slot| {
                self.inside(slot, &mut iterators, |this| {
                    this.slot(slot, passed.as_mut())
                });
            });
            if let Some(((id, _), passed)) = child.zip(passed) {
                self.enter(id, passed);
            }
        }
    }

    /// Runs `work` with the names and the guards that stand around a slot. `iterators` remembers the flow of each
    /// collection's elements.
    fn inside(
        &mut self,
        slot: Slot<'_, '_>,
        iterators: &mut foldhash::HashMap<Span, Flow>,
        work: impl FnOnce(&mut Self),
    ) {
        let outer = self.bindings.len();
        let each = match slot.repetition {
            Repetition::ForEach(collection) => Some(("each", collection, Some(Kind::Map))),
            _ => None,
        };
        let dynamics = slot
            .dynamics
            .iter()
            .map(|dynamic| (dynamic.iterator, dynamic.collection, None));
        for (name, collection, kind) in each.into_iter().chain(dynamics) {
            let flow = iterators
                .entry(collection.span)
                .or_insert_with(|| self.iterator(collection, kind));
            self.bindings.push((Text::from(name), flow.clone()));
        }
        let may_be_skipped = !slot.is_planned()
            || matches!(
                slot.repetition,
                Repetition::Count(_) | Repetition::Enabled(_)
            );
        if may_be_skipped {
            self.guarded(work)
        } else {
            work(self)
        }
        self.bindings.truncate(outer);
    }

    fn slot(&mut self, slot: Slot<'_, '_>, passed: Option<&mut Table<Variable, Flow>>) {
        let module = &self.tree.nodes[self.node].module;
        let expr = slot.expr;
        match (slot.item, slot.purpose) {
            (Item::Local(id), _) => drop(self.local(id)),
            (_, Purpose::Condition) => self.escapes(expr, "is the result of a condition"),
            (_, Purpose::Value) => self.escapes(expr, "goes to an output"),
            (_, Purpose::Source) => self.escapes(expr, "chooses a module"),
            (_, Purpose::Blocks) => drop(self.iterator(expr, None)),
            (Item::Call(id), Purpose::Repetition) => self.repetition(&module.calls[id].repetition),
            (Item::Resource(id), Purpose::Repetition) => {
                self.repetition(&module.resources[id].repetition)
            }
            (Item::Call(id), Purpose::Argument(name)) => match passed {
                Some(passed) => self.argument(id, &name.text, expr, passed),
                None => self.escapes(expr, "goes to a module that is not on disk"),
            },
            _ => self.escapes(expr, "goes to a resource"),
        }
    }

    fn repetition(&mut self, repetition: &Repetition) {
        match repetition {
            Repetition::Single => {}
            Repetition::Count(expr) => self.needs(expr, &Type::Number),
            Repetition::Enabled(expr) => self.needs(expr, &Type::Bool),
            Repetition::ForEach(expr) => drop(self.iterator(expr, Some(Kind::Map))),
        }
    }

    /// The `each` of a `for_each`, or the iterator of a `dynamic` block.
    fn iterator(&mut self, collection: &Expr, kind: Option<Kind>) -> Flow {
        let flow = self.flow(collection);
        attribute("value", self.items(&flow, kind))
    }

    fn argument(
        &mut self,
        call: Id<ModuleCall>,
        name: &str,
        expr: &Expr,
        passed: &mut Table<Variable, Flow>,
    ) {
        let Some(child) = self.tree.nodes[self.node].children[call] else {
            return;
        };
        let declared = &self.tree.nodes[child].module.variables;
        let flow = self.flow(expr);
        match declared.id(name).filter(|&id| !declared[id].is_opaque) {
            Some(id) if declared[id].constraint.ty == Type::Any => passed[id] = flow,
            Some(id) => self.conform(&flow, &declared[id].constraint, expr.span),
            None => self.escape(&flow, expr.span, "goes to a variable that was not read"),
        }
    }

    fn enter(&mut self, id: Id<ModuleCall>, passed: Table<Variable, Flow>) {
        let node = &self.tree.nodes[self.node];
        let call = &node.module.calls[id];
        let all: Flow = passed.iter().flatten().cloned().collect();
        match node.children[id] {
            Some(child)
                if !all.is_empty() && self.constants.spend(COST_OF_A_MODULE, Span::NONE) =>
            {
                let is_guarded = self.is_guarded
                    || matches!(
                        call.repetition,
                        Repetition::Count(_) | Repetition::Enabled(_)
                    );
                Analyser::new(
                    self.usage,
                    self.tree,
                    self.constants,
                    child,
                    passed,
                    is_guarded,
                )
                .module();
            }
            _ => self.escape(&all, call.header, "goes to more modules than are followed"),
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
                    let absence = if field.optional {
                        Absence::FailsLater
                    } else {
                        Absence::Fails
                    };
                    let member = self.member(flow, &field.name, absence);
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
}
