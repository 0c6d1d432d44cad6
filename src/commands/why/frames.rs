//! Evaluates any part of an expression once more, inside a finished instance.
//!
//! A frame is a module instance, and the names that blocks and `for` expressions have bound around an expression.

use super::demand::step_at;
use super::rounds::{Repeated, Rounds};
use crate::base::ids::{Id, Table};
use crate::base::world::paths;
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{Expr, For, Root, Step};
use crate::lang::value::{Entry, Mark, PathStep, Type, Value, convert};
use crate::plan::config::{Local, Module, ModuleCall, Resource, Variable, resource_address};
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

    pub fn key(self) -> TermKey {
        (self.expr, self.frame)
    }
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
    /// Each element of a collection or, if they are not known, one that stands for them all.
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
    Count(Value),
    /// `self`. The resource's arguments are in the frame around this one.
    Own(&'a Resource),
}

struct Frame<'a> {
    instance: Id<Instance>,
    inner: Option<(Binding<'a>, FrameId)>,
}

/// What the start of a reference names.
pub enum Target<'a> {
    ElementKey(Rc<Element<'a>>),
    ElementValue(Rc<Element<'a>>),
    Pair(Rc<Element<'a>>),
    Variable(Id<Variable>),
    Local(Id<Local>),
    Call(Id<ModuleCall>),
    Resource(Id<Resource>),
    Own(&'a Resource, FrameId),
    /// Something that no input decides, such as `count.index`.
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
    pub(super) rounds: RefCell<HashMap<TermKey, Rc<Rounds>>>,
    call_values: RefCell<HashMap<CallKey, Value>>,
    pub(super) of_blocks: RefCell<HashMap<TermKey, Rc<Repeated>>>,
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
            rounds: RefCell::default(),
            call_values: RefCell::default(),
            of_blocks: RefCell::default(),
        }
    }

    /// An expression that stands in no repeated block.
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
    pub fn attempt(&self, term: Term<'_>) -> Option<Value> {
        if let Some(known) = self.values.borrow().get(&term.key()) {
            return known.clone();
        }
        let value = self.attempt_once(term);
        self.values.borrow_mut().insert(term.key(), value.clone());
        value
    }

    /// For an expression that does not outlive the frames.
    pub fn attempt_once(&self, term: Term<'_>) -> Option<Value> {
        let scope = Finished {
            frames: self,
            frame: term.frame,
        };
        let mut evaluator = Evaluator::new(&self.context, &scope);
        let value = evaluator.value(term.expr);
        evaluator.failures.is_empty().then_some(value)
    }

    pub fn value(&self, term: Term<'_>) -> Value {
        self.attempt(term).unwrap_or(Value::OPAQUE)
    }

    /// The verdict of a condition, unless it is opaque, or acting on it would tell something of a secret.
    pub fn verdict(&self, term: Term<'_>) -> Option<bool> {
        let value = convert(&self.value(term), &Type::Bool).ok()?;
        value.as_bool().filter(|_| !value.has_secret())
    }

    /// What a reference starts with, and how many of its steps spell that.
    pub fn target(&self, frame: FrameId, root: &str, steps: &[Step]) -> (Target<'a>, usize) {
        self.bound(frame, root)
            .map(|target| (target, 0))
            .or_else(|| self.declared(frame, root, steps))
            .unwrap_or((Target::Given(Value::OPAQUE), 0))
    }

    fn bound(&self, mut frame: FrameId, root: &str) -> Option<Target<'a>> {
        let table = self.table.borrow();
        loop {
            let (binding, outer) = table[frame].inner.as_ref()?;
            return Some(match binding {
                Binding::Loop(each, element) if each.value_name == root => {
                    Target::ElementValue(element.clone())
                }
                Binding::Loop(each, element) if each.key_name.as_deref() == Some(root) => {
                    Target::ElementKey(element.clone())
                }
                Binding::Pair(name, element) if *name == root => Target::Pair(element.clone()),
                Binding::Count(index) if root == "count" => {
                    Target::Given(Value::object(vec![Entry::new("index", index.clone())]))
                }
                Binding::Own(resource) if root == "self" => Target::Own(resource, *outer),
                _ => {
                    frame = *outer;
                    continue;
                }
            });
        }
    }

    fn declared(&self, frame: FrameId, root: &str, steps: &[Step]) -> Option<(Target<'a>, usize)> {
        let setup = self.evaluation.setup;
        let module = self.module(frame);
        let name = steps.first()?.name()?.as_str();
        let target = match (root, name) {
            ("var", _) => Target::Variable(module.variables.id(name)?),
            ("local", _) => Target::Local(module.locals.id(name)?),
            ("module", _) => Target::Call(module.calls.id(name)?),
            ("path", "root") => Target::Given(Value::string(".")),
            ("path", "module") => {
                let path = setup.tree.module_path(self.instance(frame).node);
                Target::Given(Value::string(path))
            }
            ("path", "cwd") => {
                let folder = setup.sources.world().as_the_shell_has_it(".".as_ref())?;
                Target::Given(Value::string(paths::display(&folder)))
            }
            ("terraform" | "tofu", "workspace") if !setup.tree.root().is_remote() => {
                Target::Given(Value::string(setup.workspace?))
            }
            _ => {
                let (address, used) = resource_address(root, steps)?;
                return Some((Target::Resource(module.resources.id(&address)?), used));
            }
        };
        Some((target, 1))
    }

    pub fn value_of(&self, frame: FrameId, target: &Target<'a>) -> Value {
        let instance = self.instance(frame);
        match target {
            Target::ElementKey(element) => element.key.clone(),
            Target::ElementValue(element) => element.value.clone(),
            Target::Pair(element) => Value::object(vec![
                Entry::new("key", element.key.clone()),
                Entry::new("value", element.value.clone()),
            ]),
            Target::Variable(id) => held(&instance.variables[*id]),
            Target::Local(id) => held(&instance.locals[*id]),
            Target::Call(id) => self.call_value(instance, *id),
            Target::Resource(id) => instance.resources[*id]
                .get()
                .map_or(Value::OPAQUE, |expanded| expanded.value.clone()),
            Target::Own(..) => Value::OPAQUE,
            Target::Given(value) => value.clone(),
        }
    }

    fn call_value(&self, instance: &Instance, id: Id<ModuleCall>) -> Value {
        let outputs = |child: &Rc<Instance>| {
            let declared = self.evaluation.module(child).outputs.with_ids();
            let entries = declared
                .map(|(id, output)| Entry::new(output.name.clone(), held(&child.outputs[id])));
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

    /// The step that the key of an object makes, unless it is opaque or secret.
    pub fn key(&self, term: Term<'_>) -> Option<PathStep> {
        let key = convert(&self.value(term), &Type::String).ok()?;
        let text = key.as_text().filter(|_| key.mark < Mark::Secret)?;
        Some(PathStep::Key(text.clone()))
    }
}

pub fn held(memo: &Memo<Value>) -> Value {
    memo.get().cloned().unwrap_or(Value::OPAQUE)
}

struct Finished<'f, 'a> {
    frames: &'f Frames<'a>,
    frame: FrameId,
}

impl Scope for Finished<'_, '_> {
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        let (target, used) = self.frames.target(self.frame, root, steps);
        if let Target::Own(resource, frame) = target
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
        (self.frames.value_of(self.frame, &target), used)
    }
}
