//! Follows a variable's parts through a module's blocks, and into the modules that it calls.

use super::CollectionKind;
use super::flow::{Absence, Carriers, Guards, UseFinder, attribute};
use crate::base::ids::{Id, Table};
use crate::base::source::{Span, Text};
use crate::lang::syntax::Expr;
use crate::lang::value::{Constraint, Shape, Type, Value};
use crate::plan::config::{Item, ModuleCall, Node, Purpose, Repetition, Slot, Variable};

/// What following one more module takes from the budget of steps.
const STEPS_PER_MODULE: usize = 10_000;

/// The flow of each collection's iterator, by the collection's span.
type Iterators = foldhash::HashMap<Span, Carriers>;

impl UseFinder<'_> {
    pub fn module(&mut self) {
        let node = &self.tree.nodes[self.node];
        for item in node.module.items() {
            if let Item::Call(id) = item
                && let Some(child) = node.children[id]
            {
                // What reaches each of the child's untyped variables.
                let declared = &self.tree.nodes[child].module.variables;
                let mut passed = declared.table(|_| Carriers::new());
                self.item(item, Some(&mut passed));
                self.enter(child, passed, node.module.calls[id].header);
            } else {
                self.item(item, None);
            }
        }
    }

    fn item(&mut self, item: Item<'_>, mut passed: Option<&mut Table<Variable, Carriers>>) {
        let module = &self.tree.nodes[self.node].module;
        let mut iterators = Iterators::default();
        module.for_each_slot_of(item, &mut |slot| {
            self.enter_surroundings(slot, &mut iterators);
            self.slot(slot, passed.as_deref_mut());
            self.bindings.clear();
            self.guards = Guards::default();
        });
    }

    /// Takes on the names and the guards that stand around a slot.
    fn enter_surroundings(&mut self, slot: Slot<'_, '_>, iterators: &mut Iterators) {
        // A condition's message is needed only when it fails.
        self.guards.is_conditional = !slot.is_planned()
            || matches!(slot.purpose, Purpose::Condition)
            || matches!(
                slot.repetition,
                Repetition::Count(_) | Repetition::Enabled(_)
            );
        let mut loops = Vec::new();
        if let Repetition::ForEach(collection) = slot.repetition {
            loops.push(("each", collection, Some(CollectionKind::Map)));
        }
        for dynamic in slot.dynamics {
            loops.push((dynamic.iterator, dynamic.collection, None));
        }
        for (name, collection, kind) in loops {
            let flow = iterators
                .entry(collection.span)
                .or_insert_with(|| self.iterator(collection, kind));
            self.enter_loop(Text::from(name), flow.clone());
        }
    }

    fn slot(&mut self, slot: Slot<'_, '_>, passed: Option<&mut Table<Variable, Carriers>>) {
        let module = &self.tree.nodes[self.node].module;
        let expr = slot.expr;
        match (slot.item, slot.purpose) {
            (Item::Local(id), _) => drop(self.local(id)),
            (_, Purpose::Condition) => self.escapes_as_data(expr, "is the result of a condition"),
            (_, Purpose::Value) => self.escapes_as_data(expr, "goes to an output"),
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
            _ => self.escapes_as_data(expr, "goes to a resource"),
        }
    }

    fn repetition(&mut self, repetition: &Repetition) {
        match repetition {
            Repetition::Single => {}
            Repetition::Count(expr) => self.needs(expr, &Type::Number),
            Repetition::Enabled(expr) => self.needs(expr, &Type::Bool),
            Repetition::ForEach(expr) => drop(self.iterator(expr, Some(CollectionKind::Map))),
        }
    }

    /// The `each` of a `for_each`, or the iterator of a `dynamic` block.
    fn iterator(&mut self, collection: &Expr, kind: Option<CollectionKind>) -> Carriers {
        let flow = self.flow(collection);
        attribute("value", self.items(&flow, kind))
    }

    fn argument(
        &mut self,
        call: Id<ModuleCall>,
        name: &str,
        expr: &Expr,
        passed: &mut Table<Variable, Carriers>,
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

    /// The guards around the call are already part of what is passed.
    fn enter(&mut self, child: Id<Node>, passed: Table<Variable, Carriers>, call: Span) {
        let all: Carriers = passed.iter().flatten().cloned().collect();
        if all.is_empty() {
            return;
        }
        if self.constants.spend(STEPS_PER_MODULE, Span::NONE) {
            UseFinder::new(self.usage, self.tree, self.constants, child, passed).module();
        } else {
            self.escape(&all, call, "goes to more modules than are followed");
        }
    }

    /// A child's declared type is a use like any other.
    fn conform(&mut self, flow: &Carriers, constraint: &Constraint, span: Span) {
        match &constraint.shape {
            _ if flow.is_empty() => {}
            Shape::Leaf if constraint.ty.is_primitive() => {
                self.converts(flow, &constraint.ty, span)
            }
            Shape::Collection(element) if !element.ty.has_any() => {
                let kind = if constraint.ty.is_mapping() {
                    CollectionKind::Map
                } else {
                    CollectionKind::List
                };
                let items = self.items(flow, Some(kind));
                self.conform(&items, element, span);
            }
            Shape::Object(fields) => {
                for field in fields {
                    // The child treats an optional attribute that is absent like one that is null.
                    let absence = if field.optional {
                        Absence::FallsBack(Some(Value::null(Type::Any)))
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
