//! Evaluates any subexpression again, inside an instance whose evaluation is over.
//!
//! A frame is a module instance together with the names that are bound around an expression. In
//!
//! ```hcl
//! resource "user" "u" {
//!   for_each = var.users
//!   groups   = [for g in each.value.groups : lower(g)]
//! }
//! ```
//!
//! `lower(g)` has one frame for each pair of `each` and `g`.

use super::demand::step_at;
use super::iterations::{InstanceFrames, Iterations};
use crate::base::ids::{Id, Table};
use crate::base::world::paths;
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{Expr, ExprKind, For, Root, Step};
use crate::lang::value::{Entry, Mark, Origin, PathStep, Rank, Type, Value, convert};
use crate::plan::config::{Local, Module, ModuleCall, Resource, Target, Variable};
use crate::plan::instances::{Evaluation, Instance, Memo};
use foldhash::HashMap;
use std::cell::RefCell;
use std::rc::Rc;

pub enum FrameKind {}
pub type FrameId = Id<FrameKind>;

/// An expression in a frame.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub expr: &'a Expr,
    pub frame: FrameId,
}

pub type TermKey = (*const Expr, FrameId);

impl<'a> Term<'a> {
    /// Another expression in the same frame.
    pub fn with(self, expr: &'a Expr) -> Term<'a> {
        Term { expr, ..self }
    }

    /// The attributes, indexes and splats of a reference or a traversal.
    pub fn steps(self) -> &'a [Step] {
        match &self.expr.kind {
            ExprKind::Reference(_, steps) => steps,
            ExprKind::Traversal(_, steps) => steps,
            _ => &[],
        }
    }

    pub fn key(self) -> TermKey {
        (self.expr, self.frame)
    }
}

/// Where a trace starts.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Term(Term<'a>),
    /// A reference or a traversal with only this many of its steps, such as the `var.a` in `var.a[0]`.
    Prefix(Term<'a>, usize),
    Variable(&'a Instance, Id<Variable>),
}

/// One element of what a block or a `for` repeats over.
pub struct Element<'a> {
    pub collection: Term<'a>,
    /// `None` if it is not known which element this is.
    pub step: Option<PathStep>,
    pub key: Value,
    pub value: Value,
}

impl<'a> Element<'a> {
    /// The elements of a collection. If they are not known, one opaque element stands for all.
    pub fn all(collection: Term<'a>, value: &Value) -> Vec<Element<'a>> {
        if !value.is_collection() {
            return vec![Element::unknown(collection)];
        }
        let element = |(position, (key, item))| Element {
            collection,
            step: Some(step_at(value, position)),
            key,
            value: item,
        };
        value.pairs().enumerate().map(element).collect()
    }

    pub fn unknown(collection: Term<'a>) -> Element<'a> {
        Element {
            collection,
            step: None,
            key: Value::OPAQUE,
            value: Value::OPAQUE,
        }
    }
}

pub enum Binding<'a> {
    Loop(&'a For, Rc<Element<'a>>),
    /// `each`, or the iterator of a `dynamic` block.
    Pair(&'a str, Rc<Element<'a>>),
    /// The index, and the `count` expression.
    Count(Value, Term<'a>),
    /// `self`. The resource's arguments are in the frame around this one.
    Own(&'a Resource),
}

struct Frame<'a> {
    instance: Id<Instance>,
    inner: Option<(Binding<'a>, FrameId)>,
}

/// What the start of a reference names.
pub enum Referent<'a> {
    ElementKey(Rc<Element<'a>>),
    ElementValue(Rc<Element<'a>>),
    Pair(Rc<Element<'a>>),
    Variable(Id<Variable>),
    Local(Id<Local>),
    Call(Id<ModuleCall>),
    Resource(Id<Resource>),
    Own(&'a Resource, FrameId),
    Count(Value, Term<'a>),
    /// Something that no input decides, such as `path.module`.
    Given(Value),
}

type CallKey = (Id<Instance>, Id<ModuleCall>);

pub struct Frames<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub context: Context<'a>,
    table: RefCell<Table<FrameKind, Rc<Frame<'a>>>>,
    of_instances: Table<Instance, FrameId>,
    /// `None` for what fails.
    values: RefCell<HashMap<TermKey, Option<Value>>>,
    pub(super) of_loops: RefCell<HashMap<TermKey, Rc<Iterations>>>,
    call_values: RefCell<HashMap<CallKey, Value>>,
    pub(super) of_blocks: RefCell<HashMap<TermKey, Rc<InstanceFrames>>>,
}

impl<'a> Frames<'a> {
    pub fn new(evaluation: &'a Evaluation<'a>) -> Self {
        let mut table = Table::default();
        let of_instances = evaluation.instances.map(|instance| {
            table.push(Rc::new(Frame {
                instance: instance.id,
                inner: None,
            }))
        });
        Frames {
            evaluation,
            context: evaluation.new_context(),
            table: RefCell::new(table),
            of_instances,
            values: RefCell::default(),
            of_loops: RefCell::default(),
            call_values: RefCell::default(),
            of_blocks: RefCell::default(),
        }
    }

    /// An expression that is not inside a `count`, a `for_each` or a `for`.
    pub fn term(&self, instance: &Instance, expr: &'a Expr) -> Term<'a> {
        let frame = self.of_instance(instance);
        Term { expr, frame }
    }

    pub fn of_instance(&self, instance: &Instance) -> FrameId {
        self.of_instances[instance.id]
    }

    pub fn instance(&self, frame: FrameId) -> &'a Instance {
        &self.evaluation.instances[self.table.borrow()[frame].instance]
    }

    pub fn module(&self, frame: FrameId) -> &'a Module {
        self.evaluation.module(self.instance(frame))
    }

    pub fn bind(&self, outer: FrameId, binding: Binding<'a>) -> FrameId {
        let frame = Frame {
            instance: self.instance(outer).id,
            inner: Some((binding, outer)),
        };
        self.table.borrow_mut().push(Rc::new(frame))
    }

    /// `None` if it fails.
    pub fn try_value(&self, term: Term<'_>) -> Option<Value> {
        if let Some(known) = self.values.borrow().get(&term.key()) {
            return known.clone();
        }
        let value = self.try_value_uncached(term);
        self.values.borrow_mut().insert(term.key(), value.clone());
        value
    }

    /// For a temporary expression, whose address cannot be a key of the cache.
    pub fn try_value_uncached(&self, term: Term<'_>) -> Option<Value> {
        let scope = Finished {
            frames: self,
            frame: term.frame,
        };
        let mut evaluator = Evaluator::new(&self.context, &scope);
        let value = evaluator.value(term.expr);
        evaluator.failures.is_empty().then_some(value)
    }

    pub fn value(&self, term: Term<'_>) -> Value {
        self.try_value(term).unwrap_or(Value::OPAQUE)
    }

    /// The value at which a trace would start. It is opaque if it fails.
    pub fn value_at(&self, start: Start<'a>) -> Value {
        match start {
            Start::Term(term) => self.value(term),
            Start::Prefix(Term { expr, frame }, count) => {
                let mut expr = expr.clone();
                match &mut expr.kind {
                    ExprKind::Reference(_, steps) => *steps = steps[..count].into(),
                    ExprKind::Traversal(_, steps) => steps.truncate(count),
                    _ => {}
                }
                let value = self.try_value_uncached(Term { expr: &expr, frame });
                value.unwrap_or(Value::OPAQUE)
            }
            Start::Variable(instance, id) => memoized(&instance.variables[id]),
        }
    }

    /// Whether a condition is true. `None` if it is opaque, or if the answer would reveal something of a secret.
    pub fn truth(&self, term: Term<'_>) -> Option<bool> {
        let value = convert(&self.value(term), &Type::Bool).ok()?;
        value.as_bool().filter(|_| !value.has_secret())
    }

    /// What a reference names, and how many of its steps are part of the name.
    pub fn referent(&self, frame: FrameId, root: &Root, steps: &[Step]) -> (Referent<'a>, usize) {
        self.bound(frame, root)
            .map(|referent| (referent, 0))
            .or_else(|| self.declared(frame, root, steps))
            .unwrap_or((Referent::Given(Value::OPAQUE), 0))
    }

    fn bound(&self, mut frame: FrameId, root: &str) -> Option<Referent<'a>> {
        let table = self.table.borrow();
        loop {
            let (binding, outer) = table[frame].inner.as_ref()?;
            return Some(match binding {
                Binding::Loop(each, element) if each.value_name == root => {
                    Referent::ElementValue(element.clone())
                }
                Binding::Loop(each, element) if each.key_name.as_deref() == Some(root) => {
                    Referent::ElementKey(element.clone())
                }
                Binding::Pair(name, element) if *name == root => Referent::Pair(element.clone()),
                Binding::Count(index, count) if root == "count" => {
                    Referent::Count(index.clone(), *count)
                }
                Binding::Own(resource) if root == "self" => Referent::Own(resource, *outer),
                _ => {
                    frame = *outer;
                    continue;
                }
            });
        }
    }

    fn declared(
        &self,
        frame: FrameId,
        root: &Root,
        steps: &[Step],
    ) -> Option<(Referent<'a>, usize)> {
        let setup = self.evaluation.setup;
        let (target, used) = self.module(frame).resolve(root, steps);
        let referent = match target {
            Target::Variable(id) => Referent::Variable(id),
            Target::Local(id) => Referent::Local(id),
            Target::Call(id) => Referent::Call(id),
            Target::Resource(id) => Referent::Resource(id),
            Target::PathRoot => Referent::Given(Value::string(".")),
            Target::PathModule => {
                let path = setup.tree.module_path(self.instance(frame).node);
                Referent::Given(Value::string(path))
            }
            Target::PathCwd => {
                let folder = setup.sources.world().as_the_shell_has_it(".".as_ref())?;
                Referent::Given(Value::string(paths::display(&folder)))
            }
            Target::Workspace if !setup.tree.root().is_remote() => {
                let origin = Origin::new(steps[0].span, Rank::Nowhere).derived();
                Referent::Given(Value::string(setup.workspace?).at(origin))
            }
            _ => return None,
        };
        Some((referent, used))
    }

    pub fn value_of(&self, frame: FrameId, referent: &Referent<'a>) -> Value {
        let instance = self.instance(frame);
        match referent {
            Referent::ElementKey(element) => element.key.clone(),
            Referent::ElementValue(element) => element.value.clone(),
            Referent::Pair(element) => Value::object(vec![
                Entry::new("key", element.key.clone()),
                Entry::new("value", element.value.clone()),
            ]),
            Referent::Variable(id) => memoized(&instance.variables[*id]),
            Referent::Local(id) => memoized(&instance.locals[*id]),
            Referent::Call(id) => self.call_value(instance, *id),
            Referent::Resource(id) => instance.resources[*id]
                .get()
                .map_or(Value::OPAQUE, |expanded| expanded.value.clone()),
            Referent::Own(..) => Value::OPAQUE,
            Referent::Count(index, _) => Value::object(vec![Entry::new("index", index.clone())]),
            Referent::Given(value) => value.clone(),
        }
    }

    fn call_value(&self, instance: &Instance, id: Id<ModuleCall>) -> Value {
        let outputs = |child: &Rc<Instance>| {
            let declared = self.evaluation.module(child).outputs.with_ids();
            let entries = declared
                .map(|(id, output)| Entry::new(output.name.clone(), memoized(&child.outputs[id])));
            Value::object(entries.collect())
        };
        let compute = || match instance.calls[id].get() {
            Some(called) => called
                .expansion
                .value(|at| called.children.get(at).map_or(Value::OPAQUE, outputs)),
            None => Value::OPAQUE,
        };
        let mut known = self.call_values.borrow_mut();
        known
            .entry((instance.id, id))
            .or_insert_with(compute)
            .clone()
    }

    /// The key of an object's entry as a step, unless it is opaque or secret.
    pub fn key(&self, term: Term<'_>) -> Option<PathStep> {
        let key = convert(&self.value(term), &Type::String).ok()?;
        let text = key.as_text().filter(|_| key.mark < Mark::Secret)?;
        Some(PathStep::Key(text.clone()))
    }
}

pub fn memoized(memo: &Memo<Value>) -> Value {
    memo.get().cloned().unwrap_or(Value::OPAQUE)
}

/// Resolves names to the values that the evaluation has stored.
struct Finished<'f, 'a> {
    frames: &'f Frames<'a>,
    frame: FrameId,
}

impl Scope for Finished<'_, '_> {
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        let (referent, used) = self.frames.referent(self.frame, root, steps);
        if let Referent::Own(resource, frame) = referent
            && let Some(expr) = steps
                .first()
                .and_then(|step| resource.body.get(step.name()?))
        {
            // The provider fills in an argument that is null.
            let value = self.frames.value(Term { expr, frame });
            return (
                if value.is_null() {
                    Value::OPAQUE
                } else {
                    value
                },
                1,
            );
        }
        (self.frames.value_of(self.frame, &referent), used)
    }
}
