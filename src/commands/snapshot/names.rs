//! The symbolic values of variables, locals, outputs and resources, in each instance of each module.
//!
//! A value that the evaluation knows wholly is taken from it. The rest is computed here, on demand and once. So is a
//! module behind an opaque `count` or `for_each`, which the evaluation never enters: it gets one instance, in which
//! `each.key` and `each.value` stand for any element.

use super::expansion::{BlockInstances, Multiplicity};
use super::symbolic::{KeyValue, Operation, Symbolic};
use super::{Address, InstanceKey};
use crate::base::ids::{Id, Table};
use crate::base::source::{Span, Text};
use crate::lang::expr::Context;
use crate::lang::syntax::{Root, Step};
use crate::lang::value::{Mark, Type, Value};
use crate::plan::config::{
    Local, Module, ModuleCall, Node, Output, Resource, ResourceMode, Target, Tree, Variable,
};
use crate::plan::inputs::Supplied;
use crate::plan::instances::{Each, Evaluation, Instance, Memo, ResourceInstance};
use crate::preflight::{InputCompleteness, Prepared};
use ecow::eco_format;
use foldhash::{HashMap, HashSet};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub enum ModuleInstanceKind {}
pub type ModuleInstanceId = Id<ModuleInstanceKind>;

pub struct ModuleInstance<'a> {
    pub node: Id<Node>,
    pub module: &'a Module,
    /// `None` if the evaluation did not enter it.
    pub evaluated: Option<&'a Instance>,
    pub address: Address,
    /// The call, and where its arguments are evaluated.
    pub caller: Option<(&'a ModuleCall, ExprContext)>,
}

/// Where an expression stands: its module instance, and what the blocks and loops around it have bound.
#[derive(Clone)]
pub struct ExprContext {
    pub module: ModuleInstanceId,
    /// `each`, or `count.index` as the key.
    pub each: Option<KeyValue>,
    pub bindings: Vec<(Text, Symbolic)>,
    /// The opaque collections that are looped over around it, outermost first.
    pub opaque_loops: Vec<Symbolic>,
}

impl ExprContext {
    /// The position in the body of a loop over an opaque collection, and the element that stands for all.
    pub fn inside_loop(&self, collection: &Symbolic) -> (ExprContext, KeyValue) {
        let depth = self.opaque_loops.len();
        let part = |operation| {
            Symbolic::operation(operation, vec![collection.clone()]).marked(collection.value.mark)
        };
        let mut inner = self.clone();
        inner.opaque_loops.push(collection.clone());
        let element = KeyValue {
            key: part(Operation::LoopKey(depth)),
            value: part(Operation::LoopValue(depth)),
        };
        (inner, element)
    }
}

pub struct CallInstances {
    pub instances: BlockInstances,
    /// One for each instance, unless the module is not on disk.
    pub children: Vec<ModuleInstanceId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Declared {
    Variable(Id<Variable>),
    Local(Id<Local>),
    Output(Id<Output>),
    Call(Id<ModuleCall>),
    Resource(Id<Resource>),
}

type EvaluatedKey = (Id<Instance>, Span, InstanceKey);
type CallKey = (ModuleInstanceId, Id<ModuleCall>);

pub struct SnapshotBuilder<'a> {
    pub evaluation: &'a Evaluation<'a>,
    pub context: Context<'a>,
    /// How deeply expressions are being taken apart.
    pub depth: Cell<usize>,
    /// The resource instances that the evaluation reached, by module instance, header and key.
    pub evaluated: HashMap<EvaluatedKey, &'a ResourceInstance<'a>>,
    /// Whether a required root variable that nothing sets is an error.
    has_all_inputs: bool,
    /// The variables that fail a validation.
    invalid: HashSet<(Id<Instance>, Id<Variable>)>,
    modules: RefCell<Table<ModuleInstanceKind, Rc<ModuleInstance<'a>>>>,
    symbolics: RefCell<HashMap<(ModuleInstanceId, Declared), Symbolic>>,
    /// `None` while the instances are being computed.
    calls: RefCell<HashMap<CallKey, Option<Rc<CallInstances>>>>,
    has_run_out: Cell<bool>,
}

fn wholly_known(memo: Option<&Memo<Value>>) -> Option<Symbolic> {
    let value = memo?.get().filter(|value| value.is_wholly_known())?;
    Some(Symbolic::known(value.clone()))
}

impl<'a> SnapshotBuilder<'a> {
    pub const ROOT: ModuleInstanceId = Id::FIRST;

    pub fn new(prepared: &Prepared<'_>, evaluation: &'a Evaluation<'a>) -> Self {
        let root = ModuleInstance {
            node: Tree::ROOT,
            module: evaluation.setup.tree.root(),
            evaluated: Some(evaluation.root()),
            address: Address::default(),
            caller: None,
        };
        let evaluated = evaluation.events.resources.iter().map(|it| {
            let key = match &it.each {
                Each::None => InstanceKey::None,
                Each::Index(key) | Each::Entry(key, _) => InstanceKey::of(key),
            };
            ((it.instance, it.resource.header, key), it)
        });
        let mistakes = evaluation.failures.mistakes.iter();
        let invalid =
            mistakes.filter_map(|it| Some((it.site.instance, it.rule.as_ref()?.variable?)));
        SnapshotBuilder {
            evaluation,
            context: evaluation.new_context(),
            depth: Cell::new(0),
            evaluated: evaluated.collect(),
            has_all_inputs: matches!(
                prepared.job.completeness,
                InputCompleteness::Complete { .. }
            ),
            invalid: invalid.collect(),
            modules: RefCell::new([Rc::new(root)].into_iter().collect()),
            symbolics: RefCell::default(),
            calls: RefCell::default(),
            has_run_out: Cell::new(false),
        }
    }

    /// Takes steps from the budget, and tells whether there were enough.
    pub fn spend(&self, steps: usize, span: Span) -> bool {
        // A symbolic value takes more memory than a step of the evaluator.
        let is_allowed = self.context.spend(4 * steps, span);
        self.has_run_out.set(self.has_run_out.get() || !is_allowed);
        is_allowed
    }

    pub fn is_incomplete(&self) -> bool {
        self.has_run_out.get() || !self.evaluation.setup.tree.root().is_whole
    }

    pub fn instance(&self, id: ModuleInstanceId) -> Rc<ModuleInstance<'a>> {
        self.modules.borrow()[id].clone()
    }

    /// The position of an expression that stands in no repeated block.
    pub fn top_of(&self, module: ModuleInstanceId) -> ExprContext {
        let caller = &self.instance(module).caller;
        let opaque_loops = caller.as_ref().map(|(_, at)| at.opaque_loops.clone());
        ExprContext {
            module,
            each: None,
            bindings: Vec::new(),
            opaque_loops: opaque_loops.unwrap_or_default(),
        }
    }

    pub fn root_variables(&self) -> Vec<(Text, Symbolic)> {
        let variables = self.evaluation.setup.tree.root().variables.with_ids();
        let symbolic = |id| self.symbolic_of(Self::ROOT, Declared::Variable(id));
        variables
            .map(|(id, it)| (it.name.clone(), symbolic(id)))
            .collect()
    }

    /// What a reference starts with, and how many of its steps spell that.
    pub fn named(&self, at: &ExprContext, root: &Root, steps: &[Step]) -> (Symbolic, usize) {
        if let Some((_, bound)) = at.bindings.iter().rfind(|(name, _)| name == root.text()) {
            return (bound.clone(), 0);
        }
        let setup = self.evaluation.setup;
        let instance = self.instance(at.module);
        let (target, used) = instance.module.resolve(root, steps);
        let as_written = || {
            let names = steps[..used].iter().filter_map(Step::name);
            Symbolic::outside(
                names.fold(root.text().clone(), |all, name| eco_format!("{all}.{name}")),
            )
        };
        let symbolic = match (target, &at.each) {
            (Target::Variable(id), _) => self.symbolic_of(at.module, Declared::Variable(id)),
            (Target::Local(id), _) => self.symbolic_of(at.module, Declared::Local(id)),
            (Target::Resource(id), _) => self.symbolic_of(at.module, Declared::Resource(id)),
            (Target::Call(id), _) => match self.single_output(at.module, id, steps) {
                Some(output) => return (output, used + 1),
                None => self.symbolic_of(at.module, Declared::Call(id)),
            },
            (Target::CountIndex | Target::EachKey, Some(each)) => each.key.clone(),
            (Target::EachValue, Some(each)) => each.value.clone(),
            (Target::PathModule, _) => Symbolic::text(setup.tree.module_path(instance.node)),
            (Target::PathRoot, _) => Symbolic::text("."),
            (Target::Workspace, _) => match setup.workspace {
                Some(workspace) if !setup.tree.root().is_remote() => Symbolic::text(workspace),
                _ => Symbolic::outside("terraform.workspace"),
            },
            (Target::Undeclared(_), _) => as_written().failing(),
            (Target::Other, Some(each)) if root.text() == "each" => pair(each),
            _ => as_written(),
        };
        (symbolic, used)
    }

    /// The variables, locals and loop elements that some text may refer to.
    pub fn mentioned_in(&self, at: &ExprContext, text: &str) -> Vec<Symbolic> {
        let module = self.instance(at.module).module;
        let variables = module.variables.with_ids();
        let variables = variables.map(|(id, it)| (&it.name, Declared::Variable(id)));
        let locals = module.locals.with_ids();
        let names = variables.chain(locals.map(|(id, it)| (&it.name, Declared::Local(id))));
        let mentioned = names.filter(|(name, _)| text.contains(&format!(".{name}")));
        let declared = mentioned.map(|(_, named)| self.symbolic_of(at.module, named));
        let bound = at.bindings.iter().map(|(_, symbolic)| symbolic.clone());
        declared
            .chain(bound)
            .chain(at.each.as_ref().map(pair))
            .collect()
    }

    /// Only the output that is read is computed, so that two modules may feed each other.
    fn single_output(
        &self,
        module: ModuleInstanceId,
        id: Id<ModuleCall>,
        steps: &[Step],
    ) -> Option<Symbolic> {
        let called = self.called(module, id)?;
        let (Multiplicity::Single, [child]) = (&called.instances.form, &called.children[..]) else {
            return None;
        };
        let output = self
            .instance(*child)
            .module
            .outputs
            .id(steps.get(1)?.name()?)?;
        Some(self.output(*child, output))
    }

    pub fn output(&self, module: ModuleInstanceId, id: Id<Output>) -> Symbolic {
        self.symbolic_of(module, Declared::Output(id))
    }

    fn symbolic_of(&self, module: ModuleInstanceId, named: Declared) -> Symbolic {
        if let Some(symbolic) = self.symbolics.borrow().get(&(module, named)) {
            return symbolic.clone();
        }
        // This is what a cycle finds.
        (self.symbolics.borrow_mut()).insert((module, named), Symbolic::outside("cycle"));
        let symbolic = self.compute(module, named);
        self.symbolics
            .borrow_mut()
            .insert((module, named), symbolic.clone());
        symbolic
    }

    fn compute(&self, module: ModuleInstanceId, named: Declared) -> Symbolic {
        let instance = self.instance(module);
        let evaluated = instance.evaluated;
        let refined = |memo: Option<&Memo<Value>>, compute: &dyn Fn() -> Symbolic| {
            wholly_known(memo).unwrap_or_else(|| match memo.and_then(Memo::get) {
                Some(value) => compute().refined(value),
                None => compute(),
            })
        };
        match named {
            Declared::Variable(id) => {
                let memo = evaluated.map(|it| &it.variables[id]);
                let symbolic = refined(memo, &|| self.variable(&instance, id));
                match evaluated.is_some_and(|it| self.invalid.contains(&(it.id, id))) {
                    true => symbolic.failing(),
                    false => symbolic,
                }
            }
            Declared::Local(id) => refined(evaluated.map(|it| &it.locals[id]), &|| {
                let local = &instance.module.locals[id];
                let symbolic = self.symbolic(&self.top_of(module), &local.value);
                let named = symbolic.value.clone().under_name(&local.name);
                symbolic.refined(&named)
            }),
            Declared::Output(id) => refined(evaluated.map(|it| &it.outputs[id]), &|| {
                let output = &instance.module.outputs[id];
                (self.symbolic(&self.top_of(module), &output.value))
                    .marked(output.mark.only_secret())
            }),
            Declared::Call(id) => self.call_symbolic(module, id),
            Declared::Resource(id) => self.resource_symbolic(module, id),
        }
    }

    fn variable(&self, instance: &ModuleInstance<'a>, id: Id<Variable>) -> Symbolic {
        let variable = &instance.module.variables[id];
        let given = match &instance.caller {
            Some((call, at)) => {
                (call.argument(&variable.name)).map(|it| self.symbolic(at, &it.value))
            }
            None => self.supplied(id, variable),
        };
        let given = given.filter(|given| variable.nullable || !given.value.is_null());
        let symbolic = match (given, &variable.default) {
            (Some(given), _) if variable.is_opaque => Symbolic::function("convert", vec![given]),
            (Some(given), _) if variable.constraint.ty == Type::Any => given,
            (Some(given), _) if !self.spend(given.value.weight(), variable.header) => {
                Symbolic::unfinished()
            }
            (Some(given), _) => match variable.constraint.accept(&given.value) {
                Ok(accepted) => given.converted(&accepted),
                Err(_) => given.failing(),
            },
            (None, Some((_, default))) => input(variable).refined(default),
            (None, None) if instance.caller.is_some() || self.has_all_inputs => {
                input(variable).failing()
            }
            (None, None) => input(variable),
        };
        let secret_parts = (self.evaluation.setup.secret_flows).of_variable(instance.node, id);
        let marked = symbolic.value.clone().with_secret_parts(secret_parts);
        let marked = marked.under_name(&variable.name);
        symbolic
            .refined(&marked)
            .marked(variable.mark.only_secret())
    }

    /// What the run's inputs give a root variable.
    fn supplied(&self, id: Id<Variable>, variable: &Variable) -> Option<Symbolic> {
        let inputs = self.evaluation.setup.inputs;
        if self.evaluation.opaque_variables[id] {
            return Some(input(variable));
        }
        // Terragrunt may pass `dependency.vpc.outputs.id`. All that tells that from another opaque value is its text.
        let as_written = || {
            let text = inputs.assignments[id].last().map(|assignment| {
                let start = assignment.file.range(assignment.name_span).start;
                let line = assignment.file.line(assignment.file.line_of(start));
                let end = line.end.max(start);
                let rest_of_line = String::from_utf8_lossy(&assignment.file.bytes[start..end]);
                let value = self.context.sources.text(assignment.value_span());
                rest_of_line
                    .split_whitespace()
                    .chain(value.split_whitespace())
                    .collect::<String>()
            });
            let text = Symbolic::text(text.unwrap_or_default()).marked(Mark::Secret);
            Symbolic::function("input", vec![input(variable), text])
        };
        match &inputs.supplied[id] {
            Supplied::Value(value) if value.is_wholly_known() => {
                Some(Symbolic::known(value.clone()))
            }
            Supplied::Value(value) => Some(as_written().refined(value)),
            Supplied::Unknown => Some(as_written()),
            Supplied::Unset => None,
        }
    }

    fn resource_symbolic(&self, module: ModuleInstanceId, id: Id<Resource>) -> Symbolic {
        let instance = self.instance(module);
        let resource = &instance.module.resources[id];
        let instances = self.resource_instances(module, id);
        instances.symbolic(|position| {
            let (key, at) = &instances.all[position];
            if resource.mode == ResourceMode::Managed {
                let address = instance.address.join(resource.address.clone(), key.clone());
                return Symbolic::operation(Operation::Block(address), Vec::new());
            }
            let arguments = self.resource_arguments(resource, key, at);
            let operation = Operation::DataSource(resource.type_name.clone());
            let provider = Symbolic::text(self.provider_of(at, resource));
            Symbolic::operation(operation, vec![arguments, provider])
        })
    }

    /// `None` in a cycle.
    pub fn called(
        &self,
        module: ModuleInstanceId,
        id: Id<ModuleCall>,
    ) -> Option<Rc<CallInstances>> {
        if let Some(called) = self.calls.borrow().get(&(module, id)) {
            return called.clone();
        }
        self.calls.borrow_mut().insert((module, id), None);
        let caller = self.instance(module);
        let call = &caller.module.calls[id];
        let evaluated = caller.evaluated.and_then(|it| it.calls[id].get());
        let instances = self.expand(module, &call.repetition, evaluated.map(|it| &it.expansion));
        let tree = self.evaluation.setup.tree;
        let mut children = Vec::new();
        if let Some(node) = tree.nodes[caller.node].children[id]
            && self.spend(50 * instances.all.len(), call.header)
        {
            for (position, (key, at)) in instances.all.iter().enumerate() {
                let child = ModuleInstance {
                    node,
                    module: &tree.nodes[node].module,
                    evaluated: evaluated
                        .and_then(|it| it.children.get(position))
                        .map(|it| &**it),
                    address: caller.address.join(call_name(call), key.clone()),
                    caller: Some((call, at.clone())),
                };
                children.push(self.modules.borrow_mut().push(Rc::new(child)));
            }
        }
        let called = Some(Rc::new(CallInstances {
            instances,
            children,
        }));
        self.calls.borrow_mut().insert((module, id), called.clone());
        called
    }

    fn call_symbolic(&self, module: ModuleInstanceId, id: Id<ModuleCall>) -> Symbolic {
        let Some(called) = self.called(module, id) else {
            return Symbolic::outside("cycle");
        };
        let caller = self.instance(module);
        called.instances.symbolic(|position| {
            let Some(&child) = called.children.get(position) else {
                let name = call_name(&caller.module.calls[id]);
                let address = (caller.address).join(name, called.instances.all[position].0.clone());
                return Symbolic::operation(Operation::Block(address), Vec::new());
            };
            let outputs = self.instance(child).module.outputs.with_ids();
            let entry = |(id, output): (_, &Output)| {
                (Value::string(output.name.clone()), self.output(child, id))
            };
            Symbolic::entries(outputs.map(entry).collect())
        })
    }
}

pub fn call_name(call: &ModuleCall) -> Text {
    eco_format!("module.{}", call.name)
}

/// `each`, or the iterator of a `dynamic` block, as an object.
pub fn pair(element: &KeyValue) -> Symbolic {
    Symbolic::entries(vec![
        (Value::string("key"), element.key.clone()),
        (Value::string("value"), element.value.clone()),
    ])
}

fn input(variable: &Variable) -> Symbolic {
    Symbolic::outside(eco_format!("var.{}", variable.name))
}
