//! Module instances, whose variables, locals and outputs are each evaluated on demand, once.

use super::Prepared;
use super::findings::{Findings, Site};
use super::repetition::{Each, Expansion};
use super::scope::Frame;
use crate::config::{Module, Node};
use crate::eval::{Context, Evaluator, Failure};
use crate::infer::Usage;
use crate::syntax::Expr;
use crate::value::{Entry, Mark, Value};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

/// A result that is computed once. Asking for it while it is being computed is a cycle.
pub struct Memo<T> {
    value: OnceCell<T>,
    is_started: Cell<bool>,
}

impl<T> Memo<T> {
    fn many(count: usize) -> Vec<Memo<T>> {
        (0..count)
            .map(|_| Memo {
                value: OnceCell::new(),
                is_started: Cell::new(false),
            })
            .collect()
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// `None` in a cycle.
    pub fn force(&self, compute: impl FnOnce() -> T) -> Option<&T> {
        if !self.is_started.replace(true) {
            let _ = self.value.set(compute());
        }
        self.value.get()
    }
}

pub struct Instance {
    pub id: usize,
    pub node: usize,
    pub parent: Option<usize>,
    /// `count` or `each` of the call, for this instance.
    pub each: Each,
    pub variables: Vec<Memo<Value>>,
    /// Whether each variable passed its validations.
    pub verdicts: Vec<Memo<bool>>,
    pub locals: Vec<Memo<Value>>,
    pub outputs: Vec<Memo<Value>>,
    pub calls: Vec<Memo<(Expansion, Vec<Rc<Instance>>)>>,
    pub call_values: Vec<Memo<Value>>,
    pub resources: Vec<Memo<(Expansion, Value)>>,
}

/// One evaluation of a prepared job.
pub struct Run<'a> {
    pub(super) prepared: &'a Prepared<'a>,
    pub(super) context: &'a Context<'a>,
    /// For each root variable, whether to take it as opaque whatever is supplied.
    pub(super) opaque_variables: Vec<bool>,
    instances: RefCell<Vec<Rc<Instance>>>,
    pub(super) instance_count: Cell<usize>,
    pub(super) findings: RefCell<Findings<'a>>,
    /// `path.module` of each node.
    pub(super) module_paths: Vec<OnceCell<Value>>,
    /// What leaves the configuration, while someone is collecting it.
    pub(super) results: RefCell<Option<Vec<Value>>>,
    /// Worked out only if a message wants to offer a type.
    pub(super) usage: OnceCell<Usage>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        prepared: &'a Prepared<'a>,
        context: &'a Context<'a>,
        opaque_variables: Vec<bool>,
    ) -> Self {
        let module_paths = vec![OnceCell::new(); prepared.tree.nodes.len()];
        let (instances, instance_count, findings, results, usage) = Default::default();
        let run = Run {
            prepared,
            context,
            opaque_variables,
            instances,
            instance_count,
            findings,
            module_paths,
            results,
            usage,
        };
        run.instantiate(0, None, Each::None);
        run
    }

    fn instantiate(&self, node: usize, parent: Option<usize>, each: Each) -> Rc<Instance> {
        let (module, mut instances) = (
            &self.prepared.tree.nodes[node].module,
            self.instances.borrow_mut(),
        );
        let instance = Rc::new(Instance {
            id: instances.len(),
            node,
            parent,
            each,
            variables: Memo::many(module.variables.len()),
            verdicts: Memo::many(module.variables.len()),
            locals: Memo::many(module.locals.len()),
            outputs: Memo::many(module.outputs.len()),
            calls: Memo::many(module.calls.len()),
            call_values: Memo::many(module.calls.len()),
            resources: Memo::many(module.resources.len()),
        });
        instances.push(instance.clone());
        instance
    }

    pub(super) fn instance(&self, id: usize) -> Rc<Instance> {
        self.instances.borrow()[id].clone()
    }

    pub(super) fn instances(&self) -> Vec<Rc<Instance>> {
        self.instances.borrow().clone()
    }

    pub(super) fn node(&self, instance: &Instance) -> &'a Node {
        &self.prepared.tree.nodes[instance.node]
    }

    pub(super) fn module(&self, instance: &Instance) -> &'a Module {
        &self.node(instance).module
    }

    /// Runs `work` with an evaluator for this instance, and records what fails in it.
    pub(super) fn within<T>(
        &self,
        site: Site<'a>,
        instance: &Instance,
        each: &Each,
        work: impl FnOnce(&mut Evaluator<'_>) -> T,
    ) -> T {
        let frame = Frame {
            run: self,
            instance,
            each,
        };
        let mut evaluator = Evaluator::new(self.context, &frame);
        let result = work(&mut evaluator);
        self.record(&site, evaluator.failures);
        result
    }

    pub(super) fn record(&self, site: &Site<'a>, failures: impl IntoIterator<Item = Failure>) {
        failures
            .into_iter()
            .for_each(|failure| self.findings.borrow_mut().add(site, failure, None));
    }

    fn value_of(&self, instance: &Instance, expr: &'a Expr) -> Value {
        self.within(
            Site::new(instance, expr),
            instance,
            &Each::None,
            |evaluator| evaluator.value(expr),
        )
    }

    pub(super) fn local(&self, instance: &Instance, index: usize) -> Value {
        let value = instance.locals[index].force(|| {
            let value = self.value_of(instance, &self.module(instance).locals[index].value);
            if self.node(instance).secret_locals[index] {
                value.marked(Mark::Secret)
            } else {
                value
            }
        });
        value.cloned().unwrap_or(Value::OPAQUE)
    }

    pub(super) fn output(&self, instance: &Instance, index: usize) -> Value {
        let output = &self.module(instance).outputs[index];
        let value = instance.outputs[index].force(|| {
            // A failed precondition is there to keep the value from being evaluated.
            if !self.conditions_hold(&output.preconditions, instance, &Each::None, None) {
                return Value::OPAQUE;
            }
            let mut value = self.value_of(instance, &output.value);
            if let Some(constraint) = &output.constraint {
                value = constraint.accept(&value).unwrap_or_else(|mismatches| {
                    let unfit = mismatches
                        .into_iter()
                        .map(|mismatch| Failure::unfit(mismatch, constraint, output.value.span));
                    self.record(&Site::new(instance, &output.value), unfit);
                    Value::OPAQUE
                });
            }
            let value = if output.is_opaque {
                Value::OPAQUE
            } else {
                value
            };
            value.marked(output.mark)
        });
        value.cloned().unwrap_or(Value::OPAQUE)
    }

    /// The instances of a module call, which are none if the module is opaque.
    pub(super) fn children<'i>(
        &self,
        instance: &'i Instance,
        index: usize,
    ) -> Option<&'i (Expansion, Vec<Rc<Instance>>)> {
        instance.calls[index].force(|| {
            let call = &self.module(instance).calls[index];
            let expansion = self.expand(instance, &call.repetition);
            let Some(node) = self.node(instance).children[index] else {
                return (expansion, Vec::new());
            };
            let module = &self.prepared.tree.nodes[node].module;
            let size = module.variables.len()
                + module.locals.len()
                + module.outputs.len()
                + module.resources.len()
                + module.calls.len();
            if !self
                .context
                .spend(expansion.len() * (size + 1) * 3, call.header)
            {
                return (Expansion::Opaque, Vec::new());
            }
            let children = expansion
                .instances()
                .map(|each| self.instantiate(node, Some(instance.id), each))
                .collect();
            (expansion, children)
        })
    }

    /// `module.name` as a whole.
    pub(super) fn call_value(&self, instance: &Instance, index: usize) -> Value {
        let value = instance.call_values[index].force(|| {
            let Some((expansion, children)) = self.children(instance, index) else {
                return Value::OPAQUE;
            };
            // OpenTofu leaves instances without outputs out of a repeated module's value, and Terraform does not.
            if children
                .first()
                .is_some_and(|child| self.module(child).outputs.iter().next().is_none())
                && matches!(expansion, Expansion::Count(..) | Expansion::ForEach(_))
            {
                return Value::OPAQUE;
            }
            let outputs = |child: &Rc<Instance>| {
                let declared = self.module(child).outputs.iter().enumerate();
                Value::object(
                    declared
                        .map(|(at, output)| Entry::new(output.name.clone(), self.output(child, at)))
                        .collect(),
                )
            };
            expansion.value(|position| children.get(position).map_or(Value::OPAQUE, outputs))
        });
        value.cloned().unwrap_or(Value::OPAQUE)
    }

    /// A resource's instances, and its value: known keys, with opaque attributes.
    pub(super) fn resource<'i>(
        &self,
        instance: &'i Instance,
        index: usize,
    ) -> Option<&'i (Expansion, Value)> {
        instance.resources[index].force(|| {
            let resource = &self.module(instance).resources[index];
            let expansion = self.expand(instance, &resource.repetition);
            let value = if resource.address.starts_with("ephemeral.") {
                Value::OPAQUE
            } else {
                expansion.value(|_| Value::OPAQUE)
            };
            (expansion, value)
        })
    }
}
