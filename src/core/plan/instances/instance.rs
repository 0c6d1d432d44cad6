//! One instance of a module, with the value of each name in it that has been evaluated.

use super::repetition::{Each, Expansion};
use crate::base::ids::{Id, Table};
use crate::lang::value::Value;
use crate::plan::config::{Local, Module, ModuleCall, Node, Output, Resource, Variable};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// A result that is computed once. Asking for it while it is being computed is a cycle.
pub struct Memo<T> {
    value: OnceCell<T>,
    is_started: Cell<bool>,
}

impl<T> Memo<T> {
    fn new() -> Memo<T> {
        Memo {
            value: OnceCell::new(),
            is_started: Cell::new(false),
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// `None` in a cycle.
    pub(super) fn force(&self, compute: impl FnOnce() -> T) -> Option<&T> {
        if !self.is_started.replace(true) {
            let _ = self.value.set(compute());
        }
        self.value.get()
    }
}

impl Memo<Value> {
    /// Opaque in a cycle.
    pub(super) fn value_or_opaque(&self, compute: impl FnOnce() -> Value) -> Value {
        match self.force(compute) {
            Some(value) => value.clone(),
            None => Value::OPAQUE,
        }
    }
}

/// The instances of a module call. There are none if the module is opaque.
pub struct Called {
    pub expansion: Expansion,
    pub children: Vec<Rc<Instance>>,
}

/// The instances of a resource, and its value: known keys, with opaque attributes.
pub struct Expanded {
    pub expansion: Expansion,
    pub value: Value,
    /// Its arguments were evaluated for the value, and need not be again.
    pub(super) is_evaluated: bool,
}

pub struct Instance {
    pub id: Id<Instance>,
    pub node: Id<Node>,
    pub parent: Option<Id<Instance>>,
    /// `count` or `each` of the call, for this instance.
    pub each: Each,
    /// After conversion, and before validation.
    pub variables: Table<Variable, Memo<Value>>,
    /// Whether each variable passed its validations.
    pub(super) verdicts: Table<Variable, Memo<bool>>,
    pub locals: Table<Local, Memo<Value>>,
    pub outputs: Table<Output, Memo<Value>>,
    pub calls: Table<ModuleCall, Memo<Called>>,
    /// `module.name` as a whole.
    pub(super) call_values: Table<ModuleCall, Memo<Value>>,
    pub resources: Table<Resource, Memo<Expanded>>,
}

impl Instance {
    pub const ROOT: Id<Instance> = Id::FIRST;

    pub(super) fn new(
        id: Id<Instance>,
        node: Id<Node>,
        module: &Module,
        parent: Option<Id<Instance>>,
        each: Each,
    ) -> Instance {
        Instance {
            id,
            node,
            parent,
            each,
            variables: module.variables.table(|_| Memo::new()),
            verdicts: module.variables.table(|_| Memo::new()),
            locals: module.locals.table(|_| Memo::new()),
            outputs: module.outputs.table(|_| Memo::new()),
            calls: module.calls.table(|_| Memo::new()),
            call_values: module.calls.table(|_| Memo::new()),
            resources: module.resources.table(|_| Memo::new()),
        }
    }
}
