//! Follows parts of the root variables through expressions, locals and module calls, without evaluating anything.

use super::{Kind, Usage};
use crate::config::{Repetition, Tree, dynamic_block};
use crate::eval::Context;
use crate::source::{Limit, Sources, Span, Text};
use crate::syntax::{Body, Expr, ExprKind, For, Operator, Step, StepKind};
use crate::value::{Constraint, Shape, Type, Value};
use std::rc::Rc;

/// What an expression's value may be made of. Anything that holds no part of a root variable is left out.
pub type Flow = Vec<Carrier>;

#[derive(Clone, PartialEq)]
pub enum Carrier {
    Part(usize),
    /// A list or a map that the configuration builds.
    Elements(Rc<Flow>),
    /// An attribute of an object that the configuration builds.
    Attribute(Text, Rc<Flow>),
}

/// What happens when an attribute that is read is absent.
#[derive(Clone)]
pub enum Absence {
    Fails,
    /// `try` or `lookup` gives this instead; `None` if it is not a constant.
    FallsBack(Option<Value>),
    /// A step before the last in `try`: a null there fails just as well.
    FailsLater,
}

pub struct Analyser<'a> {
    pub usage: &'a mut Usage,
    tree: &'a Tree,
    pub constants: &'a Context<'a>,
    node: usize,
    variables: Vec<Flow>,
    locals: Vec<Option<Flow>>,
    bindings: Vec<(Text, Flow)>,
    /// The expression may not be evaluated, so what it reads may be absent.
    pub is_guarded: bool,
    /// The expression is inside `try` or `can`, where failing is one of its results.
    pub may_fail: bool,
    depth: usize,
}

pub fn analyse(usage: &mut Usage, tree: &Tree, sources: &Sources) {
    let variables = (0..tree.root().variables.len()).map(|part| vec![Carrier::Part(part)]).collect();
    Analyser::new(usage, tree, &Context::for_constants(sources), 0, variables, false).module();
}

pub fn elements(flow: Flow) -> Flow {
    if flow.is_empty() { flow } else { vec![Carrier::Elements(Rc::new(flow))] }
}

fn attribute(name: impl Into<Text>, flow: Flow) -> Flow {
    if flow.is_empty() { flow } else { vec![Carrier::Attribute(name.into(), Rc::new(flow))] }
}

impl<'a> Analyser<'a> {
    fn new(
        usage: &'a mut Usage,
        tree: &'a Tree,
        constants: &'a Context<'a>,
        node: usize,
        variables: Vec<Flow>,
        is_guarded: bool,
    ) -> Self {
        let locals = vec![None; tree.nodes[node].module.locals.len()];
        Analyser {
            usage,
            tree,
            constants,
            node,
            variables,
            locals,
            bindings: Vec::new(),
            is_guarded,
            may_fail: false,
            depth: 0,
        }
    }

    fn module(&mut self) {
        let module = &*self.tree.nodes[self.node].module;
        (0..module.locals.len()).for_each(|index| drop(self.local(index)));
        let rules = module.variables.iter().flat_map(|variable| &variable.validations);
        let rules =
            rules.chain(module.outputs.iter().flat_map(|output| &output.preconditions)).chain(&module.assertions);
        rules.flat_map(|rule| rule.expressions()).for_each(|expr| self.escapes(expr, "is the result of a condition"));
        module.outputs.iter().for_each(|output| self.escapes(&output.value, "goes to an output"));
        self.guarded(|this| module.providers.iter().chain(&module.unevaluated).for_each(|body| this.body(body)));
        for resource in module.resources.iter() {
            self.repeated(&resource.repetition, |this| {
                this.body(&resource.body);
                resource
                    .conditions
                    .iter()
                    .flat_map(|rule| rule.expressions())
                    .for_each(|expr| this.escapes(expr, "is the result of a condition"));
                this.guarded(|this| resource.deferred.iter().for_each(|block| this.body(&block.body)));
            });
        }
        for (index, call) in module.calls.iter().enumerate() {
            call.version.iter().chain(&call.computed_source).for_each(|expr| self.escapes(expr, "chooses a module"));
            self.repeated(&call.repetition, |this| this.call(index));
        }
    }

    fn call(&mut self, index: usize) {
        let (tree, node) = (self.tree, &self.tree.nodes[self.node]);
        let arguments = &node.module.calls[index].arguments;
        let Some(child) = node.children[index] else {
            return arguments
                .iter()
                .for_each(|argument| self.escapes(&argument.value, "goes to a module that is not on disk"));
        };
        let declared = &tree.nodes[child].module.variables;
        let mut variables = vec![Flow::new(); declared.len()];
        for argument in arguments {
            let flow = self.flow(&argument.value);
            match declared.position(&argument.name.text).filter(|&at| !declared[at].is_opaque) {
                Some(at) if declared[at].constraint.ty == Type::Any => variables[at] = flow,
                Some(at) => self.conform(&flow, &declared[at].constraint, argument.value.span),
                None => self.escape(&flow, argument.value.span, "goes to a variable that was not read"),
            }
        }
        if variables.iter().any(|flow| !flow.is_empty()) && self.constants.spend(10_000, Span::NONE) {
            Analyser::new(self.usage, tree, self.constants, child, variables, self.is_guarded).module();
        } else {
            self.escape(&variables.concat(), node.module.calls[index].header, "goes to more modules than are followed");
        }
    }

    /// A child's declared type is a use like any other.
    fn conform(&mut self, flow: &Flow, constraint: &Constraint, span: Span) {
        match &constraint.shape {
            _ if flow.is_empty() => {}
            Shape::Leaf if constraint.ty.is_primitive() => self.converts(flow, &constraint.ty, span),
            Shape::Collection(element) => {
                let kind = if constraint.ty.is_mapping() { Kind::Map } else { Kind::List };
                let items = self.items(flow, Some(kind));
                self.conform(&items, element, span);
            }
            Shape::Object(fields) => {
                for field in fields {
                    let member = self.member(
                        flow,
                        &field.name,
                        if field.optional { Absence::FailsLater } else { Absence::Fails },
                    );
                    self.conform(&member, &field.constraint, span);
                }
            }
            _ => self.escape(flow, span, "goes to a part of a module's type that takes anything"),
        }
    }

    fn repeated(&mut self, repetition: &Repetition, work: impl FnOnce(&mut Self)) {
        let each = match repetition {
            Repetition::Single => return work(self),
            Repetition::Count(expr) | Repetition::Enabled(expr) => {
                self.needs(expr, if matches!(repetition, Repetition::Count(_)) { &Type::Number } else { &Type::Bool });
                return self.guarded(work);
            }
            Repetition::ForEach(expr) => self.iterator(expr, Some(Kind::Map)),
        };
        self.bound([("each".into(), each)], work);
    }

    /// The `each` of a `for_each`, or the iterator of a `dynamic` block.
    fn iterator(&mut self, collection: &Expr, kind: Option<Kind>) -> Flow {
        let flow = self.flow(collection);
        attribute("value", self.items(&flow, kind))
    }

    fn body(&mut self, body: &Body) {
        body.attributes.iter().for_each(|argument| self.escapes(&argument.value, "goes to a resource"));
        for block in &body.blocks {
            match dynamic_block(block) {
                Some((name, collection, content)) => {
                    let iterator = self.iterator(collection, None);
                    self.bound([(name.into(), iterator)], |this| this.body(content));
                }
                None => self.body(&block.body),
            }
        }
    }

    /// The body of a loop.
    fn bound<T, const N: usize>(&mut self, names: [(Text, Flow); N], work: impl FnOnce(&mut Self) -> T) -> T {
        self.bindings.extend(names);
        let result = work(self);
        self.bindings.truncate(self.bindings.len() - N);
        result
    }

    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_guarded, true);
        let result = work(self);
        self.is_guarded = outer;
        result
    }

    fn local(&mut self, index: usize) -> Flow {
        if let Some(known) = &self.locals[index] {
            return known.clone();
        }
        self.locals[index] = Some(Flow::new());
        let outer = (std::mem::take(&mut self.bindings), std::mem::take(&mut self.may_fail));
        let flow = self.flow(&self.tree.nodes[self.node].module.locals[index].value);
        (self.bindings, self.may_fail) = outer;
        self.locals[index].insert(flow).clone()
    }

    pub fn escapes(&mut self, expr: &Expr, reason: &'static str) {
        let flow = self.flow(expr);
        self.escape(&flow, expr.span, reason);
    }

    pub fn escape(&mut self, flow: &Flow, span: Span, reason: &'static str) {
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => drop(self.usage.parts[*part].escape.get_or_insert((span, reason))),
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => self.escape(inner, span, reason),
            }
        }
    }

    pub fn needs(&mut self, expr: &Expr, ty: &Type) {
        let flow = self.flow(expr);
        self.converts(&flow, ty, expr.span);
    }

    pub fn converts(&mut self, flow: &Flow, ty: &Type, span: Span) {
        if self.may_fail {
            return self.escape(flow, span, "is tested by `try` or `can`");
        }
        for carrier in flow {
            if let Carrier::Part(part) = carrier {
                self.usage.parts[*part].primitives.push(ty.clone());
            }
        }
    }

    /// The elements of a collection, all of which may be read.
    pub fn items(&mut self, flow: &Flow, kind: Option<Kind>) -> Flow {
        let mut items = Flow::new();
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => {
                    self.usage.parts[*part].is_enumerated = true;
                    self.usage.parts[*part].kinds.extend(kind);
                    items.push(Carrier::Part(self.usage.element(*part)));
                }
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => items.extend_from_slice(inner),
            }
        }
        items
    }

    pub fn member(&mut self, flow: &Flow, name: &Text, absence: Absence) -> Flow {
        let mut members = Flow::new();
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => {
                    let attribute = self.usage.attribute(*part, name);
                    match &absence {
                        Absence::Fails if self.may_fail => attribute.fallbacks.push(None),
                        Absence::Fails => attribute.is_required |= !self.is_guarded,
                        Absence::FallsBack(fallback) => attribute.fallbacks.push(fallback.clone()),
                        Absence::FailsLater => {}
                    }
                    members.push(Carrier::Part(attribute.part));
                }
                Carrier::Attribute(other, _) if other != name => {}
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => members.extend_from_slice(inner),
            }
        }
        members
    }

    pub fn flow(&mut self, expr: &Expr) -> Flow {
        self.flow_with(expr, Absence::Fails)
    }

    /// `absence` applies to the last step, if the expression is a reference.
    pub fn flow_with(&mut self, expr: &Expr, absence: Absence) -> Flow {
        const MOST_CARRIERS: usize = 64;
        fn size(flow: &Flow) -> usize {
            flow.iter()
                .map(|carrier| {
                    if let Carrier::Elements(inner) | Carrier::Attribute(_, inner) = carrier {
                        1 + size(inner)
                    } else {
                        1
                    }
                })
                .sum()
        }
        if self.depth >= Limit::Depth.max() {
            return self.give_up(expr.span);
        }
        self.depth += 1;
        let flow = self.carriers(expr, absence);
        self.depth -= 1;
        if size(&flow) <= MOST_CARRIERS * 16 {
            return flow;
        }
        self.escape(&flow, expr.span, "goes into a structure that is too large to follow");
        Flow::new()
    }

    /// Anything may happen to any variable here.
    fn give_up(&mut self, span: Span) -> Flow {
        self.escape(&self.variables.concat(), span, "may be used in an expression that was not read");
        Flow::new()
    }

    fn carriers(&mut self, expr: &Expr, absence: Absence) -> Flow {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Unreadable | ExprKind::Past(_) => return self.give_up(expr.span),
            ExprKind::Group(inner) => return self.flow_with(inner, absence),
            ExprKind::Template(parts) => parts.iter().for_each(|part| self.needs(part, &Type::String)),
            ExprKind::Repeated(each) => drop(self.flow(each)),
            ExprKind::Tuple(items) => return elements(items.iter().flat_map(|item| self.flow(item)).collect()),
            ExprKind::Object(items) => {
                let mut item = |(key, value): &(Expr, Expr)| {
                    self.needs(key, &Type::String);
                    let flow = self.flow(value);
                    if let Some(name) = key.as_text() { attribute(name.clone(), flow) } else { elements(flow) }
                };
                return items.iter().flat_map(&mut item).collect();
            }
            ExprKind::Reference(root, steps) => return self.reference(root, steps, absence, expr.span),
            ExprKind::Traversal(source, steps) => {
                let flow = self.flow(source);
                return self.steps(flow, steps, absence);
            }
            ExprKind::Call(call) => return self.function(call, expr.span),
            ExprKind::Negate(operand) => self.needs(operand, &Type::Number),
            ExprKind::Not(operand) => self.needs(operand, &Type::Bool),
            ExprKind::Binary(Operator::And | Operator::Or, sides) => {
                self.guarded(|this| sides.iter().for_each(|side| this.needs(side, &Type::Bool)))
            }
            ExprKind::Binary(Operator::Eq | Operator::NotEq, sides) => self.comparison(sides),
            ExprKind::Binary(_, sides) => sides.iter().for_each(|side| self.needs(side, &Type::Number)),
            ExprKind::Conditional(parts) => {
                self.needs(&parts[0], &Type::Bool);
                return self.guarded(|this| parts[1..].iter().flat_map(|arm| this.flow(arm)).collect());
            }
            ExprKind::For(each) => return self.each(each),
        }
        Flow::new()
    }

    fn comparison(&mut self, sides: &[Expr; 2]) {
        for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            match &other.kind {
                ExprKind::Literal(crate::value::Kind::Null(_)) => drop(self.flow(side)),
                ExprKind::Literal(literal) => self.needs(side, &Value::from(literal.clone()).ty()),
                _ => self.escapes(side, "is compared as a whole"),
            }
        }
    }

    fn each(&mut self, each: &For) -> Flow {
        let collection = self.flow(&each.collection);
        let items = self.items(&collection, None);
        let key = (each.key_name.clone().unwrap_or_default(), Flow::new());
        self.bound([key, (each.value_name.clone(), items)], |this| {
            let results = |this: &mut Self| {
                each.key.iter().for_each(|key| this.needs(key, &Type::String));
                let values = elements(this.flow(&each.value));
                if each.groups { elements(values) } else { values }
            };
            let Some(filter) = &each.filter else { return results(this) };
            this.needs(filter, &Type::Bool);
            this.guarded(results)
        })
    }

    fn reference(&mut self, root: &Text, steps: &[Step], absence: Absence, span: Span) -> Flow {
        let module = &self.tree.nodes[self.node].module;
        let name = steps.first().and_then(Step::name);
        let (flow, used) = match (self.bindings.iter().rev().find(|(bound, _)| bound == root), root.as_str(), name) {
            (Some((_, flow)), ..) => (flow.clone(), 0),
            (_, "var", Some(name)) => {
                (module.variables.position(name).map(|at| self.variables[at].clone()).unwrap_or_default(), 1)
            }
            (_, "local", Some(name)) => (module.locals.position(name).map(|at| self.local(at)).unwrap_or_default(), 1),
            (_, "var", None) => (self.give_up(span), 0),
            _ => (Flow::new(), 0),
        };
        self.steps(flow, &steps[used..], absence)
    }

    fn steps(&mut self, mut flow: Flow, steps: &[Step], absence: Absence) -> Flow {
        for (position, step) in steps.iter().enumerate() {
            let is_inner = position + 1 < steps.len() && !matches!(steps[position + 1].kind, StepKind::Splat(_));
            let absence = match &absence {
                _ if is_inner && self.may_fail => Absence::FailsLater,
                _ if position + 1 < steps.len() => Absence::Fails,
                last => last.clone(),
            };
            flow = match (&step.kind, step.name()) {
                (_, Some(name)) => self.member(&flow, name, absence),
                (StepKind::Index(key), _) => {
                    let is_position = matches!(key.kind, ExprKind::Literal(_)) || key.as_member_of("count").is_some();
                    self.escapes(key, "is used as a key");
                    self.items(&flow, is_position.then_some(Kind::List))
                }
                // A splat also takes a single value, so it tells nothing about what it is given.
                (StepKind::Splat(each), _) => {
                    self.escape(&flow, step.span, "is read with a splat, which takes a list or a single value");
                    self.steps(Flow::new(), each, Absence::Fails)
                }
                (StepKind::Attribute(_), None) => flow,
            };
        }
        flow
    }
}
