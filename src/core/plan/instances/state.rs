//! An evaluation while it runs: the instances so far, and the records that it writes.

use super::scope::InstanceScope;
use super::{Each, Evaluation, Events, Failures, Instance, Setup, Site};
use crate::base::ids::{Id, Table};
use crate::base::source::Span;
use crate::lang::expr::{Context, Evaluator, Failure};
use crate::lang::syntax::Expr;
use crate::lang::value::Value;
use crate::plan::config::{Module, Node, Variable};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

pub struct State<'a> {
    pub setup: Setup<'a>,
    pub context: Context<'a>,
    /// For each root variable, whether to take it as opaque whatever is supplied.
    pub opaque_variables: Table<Variable, bool>,
    instances: RefCell<Table<Instance, Rc<Instance>>>,
    /// Those of resources too.
    pub instance_count: Cell<usize>,
    pub failures: RefCell<Failures<'a>>,
    pub events: RefCell<Events<'a>>,
    /// For each variable by its header, the last collection that it was given and what its type made of it.
    pub last_conversions: RefCell<foldhash::HashMap<Span, (Value, Value)>>,
    /// `path.module` of each node.
    pub module_paths: Table<Node, OnceCell<Value>>,
}

impl<'a> State<'a> {
    pub fn new(
        setup: Setup<'a>,
        context: Context<'a>,
        opaque_variables: Table<Variable, bool>,
    ) -> Self {
        State {
            setup,
            context,
            opaque_variables,
            instances: RefCell::default(),
            instance_count: Cell::new(0),
            failures: RefCell::default(),
            events: RefCell::default(),
            last_conversions: RefCell::default(),
            module_paths: setup.tree.nodes.map(|_| OnceCell::new()),
        }
    }

    pub fn instantiate(
        &self,
        node: Id<Node>,
        parent: Option<Id<Instance>>,
        each: Each,
    ) -> Rc<Instance> {
        let mut instances = self.instances.borrow_mut();
        let module = &self.setup.tree.nodes[node].module;
        let instance = Rc::new(Instance::new(
            instances.next_id(),
            node,
            module,
            parent,
            each,
        ));
        instances.push(instance.clone());
        instance
    }

    pub fn instance(&self, id: Id<Instance>) -> Rc<Instance> {
        self.instances.borrow()[id].clone()
    }

    pub fn record(&self, site: &Site<'a>, failures: impl IntoIterator<Item = Failure>) {
        for failure in failures {
            let failure = failure.narrowed(&self.context.host);
            self.failures.borrow_mut().add(site, failure, None);
        }
    }

    pub fn finish(self, answer: Option<Value>) -> Evaluation<'a> {
        Evaluation {
            setup: self.setup,
            opaque_variables: self.opaque_variables,
            instances: self.instances.into_inner(),
            failures: self.failures.into_inner(),
            events: Events {
                expressions: self.context.take_events(),
                ..self.events.into_inner()
            },
            answer,
            has_assumed: self.context.host.has_assumed(),
        }
    }
}

/// The instance in which something is being evaluated.
#[derive(Clone, Copy)]
pub struct InstanceContext<'s, 'a> {
    pub state: &'s State<'a>,
    pub instance: &'s Instance,
}

impl<'s, 'a> InstanceContext<'s, 'a> {
    pub fn with(self, instance: &'s Instance) -> Self {
        InstanceContext { instance, ..self }
    }

    pub fn node(self) -> &'a Node {
        &self.state.setup.tree.nodes[self.instance.node]
    }

    pub fn module(self) -> &'a Module {
        &self.node().module
    }

    pub fn site(self) -> Site<'a> {
        Site::new(self.instance)
    }

    /// Runs `work` with an evaluator for this instance, and records what fails in it.
    pub fn within<T>(
        self,
        site: &Site<'a>,
        each: &Each,
        work: impl FnOnce(&mut Evaluator<'_>) -> T,
    ) -> T {
        let frame = InstanceScope { here: self, each };
        let mut evaluator = Evaluator::new(&self.state.context, &frame);
        let result = work(&mut evaluator);
        self.state.record(site, evaluator.failures);
        result
    }

    pub fn value_of(self, expr: &'a Expr) -> Value {
        self.within(&self.site().under([expr]), &Each::None, |evaluator| {
            evaluator.value(expr)
        })
    }
}
