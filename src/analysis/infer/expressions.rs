//! Follows a variable's parts through one expression.

use super::Kind;
use super::evidence::some_value_of;
use super::flow::{
    Absence, Analyser, Carrier, Flow, attribute, elements, for_each_part, unsure, whole_parts,
};
use crate::base::source::{Limit, Span};
use crate::lang::expr::Evaluator;
use crate::lang::syntax::{Expr, ExprKind, For, Operator, Root, Step, StepKind};
use crate::lang::value::{self, Origin, Rank, Type, Value};
use crate::plan::config::Target;

const MAX_CARRIERS: usize = 1024;

fn size(flow: &Flow) -> usize {
    let size_of = |carrier: &Carrier| match carrier {
        Carrier::Elements(inner) | Carrier::Attribute(_, inner) => 1 + size(inner),
        Carrier::Part { .. } | Carrier::TypeOf(_) => 1,
    };
    flow.iter().map(size_of).sum()
}

fn is_null(expr: &Expr) -> bool {
    matches!(
        expr.ungrouped().kind,
        ExprKind::Literal(value::Kind::Null(_))
    )
}

impl Analyser<'_> {
    pub fn flow(&mut self, expr: &Expr) -> Flow {
        self.flow_with(expr, Absence::Fails)
    }

    /// `absence` applies to the last step, if the expression is a reference.
    pub fn flow_with(&mut self, expr: &Expr, absence: Absence) -> Flow {
        if self.depth >= Limit::Depth.max() {
            return self.give_up(expr.span);
        }
        self.depth += 1;
        let flow = self.carriers(expr, absence);
        self.depth -= 1;
        if size(&flow) <= MAX_CARRIERS {
            return flow;
        }
        let reason = "goes into a structure that is too large to follow";
        self.escape(&flow, expr.span, reason);
        Flow::new()
    }

    /// The value of an expression that refers to nothing.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        let value = Evaluator::constant(self.constants, Rank::Default).value(expr);
        value.is_wholly_known().then_some(value)
    }

    /// As much as the expression alone tells of its value.
    pub fn sample_of(&self, expr: &Expr) -> Value {
        let origin = Origin::new(expr.span, Rank::Configuration);
        match expr.ungrouped().kind {
            ExprKind::Template(_) => some_value_of(Type::String).at(origin),
            _ => self.constant(expr).unwrap_or(Value::OPAQUE.at(origin)),
        }
    }

    /// Anything may happen to any variable here.
    fn give_up(&mut self, span: Span) -> Flow {
        let all: Flow = self.variables.iter().flatten().cloned().collect();
        self.escape(&all, span, "may be used in an expression that was not read");
        Flow::new()
    }

    fn carriers(&mut self, expr: &Expr, absence: Absence) -> Flow {
        match &expr.kind {
            ExprKind::Literal(_) => Flow::new(),
            ExprKind::Unreadable | ExprKind::Past(_) => self.give_up(expr.span),
            ExprKind::Group(inner) => self.flow_with(inner, absence),
            ExprKind::Template(parts) => self.operands(parts, &Type::String),
            ExprKind::Repeated(each) => {
                let texts = self.flow(each);
                let texts = self.items(&texts, None);
                self.converts(&texts, &Type::String, expr.span);
                Flow::new()
            }
            ExprKind::Tuple(items) => {
                elements(items.iter().flat_map(|item| self.flow(item)).collect())
            }
            ExprKind::Object(items) => self.object(items),
            ExprKind::Reference(root, steps) => self.reference(root, steps, absence, expr.span),
            ExprKind::Traversal(source, steps) => {
                let flow = self.flow(source);
                self.steps(flow, steps, absence)
            }
            ExprKind::Call(call) => self.function(call, expr.span),
            ExprKind::Negate(operand) => self.operands([&**operand], &Type::Number),
            ExprKind::Not(operand) => self.operands([&**operand], &Type::Bool),
            ExprKind::Binary(Operator::And | Operator::Or, sides) => {
                self.guarded(|this| this.operands(&**sides, &Type::Bool))
            }
            ExprKind::Binary(Operator::Eq | Operator::NotEq, sides) => self.comparison(sides),
            ExprKind::Binary(_, sides) => self.operands(&**sides, &Type::Number),
            ExprKind::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                self.needs(condition, &Type::Bool);
                [self.arm(yes, no), self.arm(no, yes)].concat()
            }
            ExprKind::For(each) => self.each(each),
        }
    }

    /// Each is converted, and nothing of them is left in the result.
    pub fn operands<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, ty: &Type) -> Flow {
        for operand in all {
            self.needs(operand, ty);
        }
        Flow::new()
    }

    fn object(&mut self, items: &[(Expr, Expr)]) -> Flow {
        let mut object = Flow::new();
        for (key, value) in items {
            self.needs(key, &Type::String);
            let flow = self.flow(value);
            object.extend(match key.as_text() {
                Some(name) => attribute(name.clone(), flow),
                None => elements(flow),
            });
        }
        object
    }

    /// `==` takes any two values and converts neither. So it shows no type, and it notices every change of one.
    fn comparison(&mut self, [left, right]: &[Expr; 2]) -> Flow {
        for (side, other) in [(left, right), (right, left)] {
            if is_null(other) {
                self.flow(side);
            } else {
                self.shows(side, "is compared with another value");
            }
        }
        Flow::new()
    }

    /// One arm of a conditional. Its type and that of the other arm change each other, whichever is taken.
    fn arm(&mut self, arm: &Expr, other: &Expr) -> Flow {
        let flow = self.guarded(|this| this.flow(arm));
        // The second is the usual `for_each` of an optional block.
        let has_nothing_to_unify = match (&arm.kind, &other.kind) {
            (ExprKind::Tuple(own), ExprKind::Tuple(others)) => own.len() == 1 && others.is_empty(),
            _ => is_null(other),
        };
        if flow.is_empty() || has_nothing_to_unify {
            return flow;
        }
        let sample = self.sample_of(other);
        for part in whole_parts(&flow) {
            self.usage.parts[part].other_arms.push(sample.clone());
        }
        // A part inside a collection may also be unified with its neighbours there.
        let mut nested = flow.clone();
        nested.retain(|carrier| !matches!(carrier, Carrier::Part { .. }));
        let unknown = Value::OPAQUE.at(sample.origin);
        for_each_part(&nested, &mut |part| {
            self.usage.parts[part].other_arms.push(unknown.clone());
        });
        flow
    }

    fn each(&mut self, each: &For) -> Flow {
        let collection = self.flow(&each.collection);
        let items = self.items(&collection, None);
        let key_name = each.key_name.clone().unwrap_or_default();
        self.bindings.push((key_name, Flow::new()));
        self.enter_loop(each.value_name.clone(), items);
        let results = match &each.filter {
            Some(filter) => {
                self.needs(filter, &Type::Bool);
                self.guarded(|this| this.results_of(each))
            }
            None => self.results_of(each),
        };
        self.leave_loop();
        self.bindings.pop();
        results
    }

    fn results_of(&mut self, each: &For) -> Flow {
        self.operands(&each.key, &Type::String);
        let values = elements(self.flow(&each.value));
        if each.groups {
            elements(values)
        } else {
            values
        }
    }

    fn reference(&mut self, root: &Root, steps: &[Step], absence: Absence, span: Span) -> Flow {
        let binding = self
            .bindings
            .iter()
            .rev()
            .find(|(name, _)| name == root.text());
        if let Some((_, flow)) = binding {
            let flow = self.under_guards(flow);
            return self.steps(flow, steps, absence);
        }
        let module = &self.tree.nodes[self.node].module;
        let named = match module.resolve(root, steps).0 {
            Target::Variable(id) => Some(self.variables[id].clone()),
            Target::Local(id) => Some(self.local(id)),
            // `var` or `local` as a whole may use any of them.
            Target::Other if matches!(root.as_str(), "var" | "local") => return self.give_up(span),
            _ => None,
        };
        match named {
            Some(flow) => self.steps(self.under_guards(&flow), &steps[1..], absence),
            // The keys among the steps may still use variables.
            None => self.steps(Flow::new(), steps, absence),
        }
    }

    fn steps(&mut self, mut flow: Flow, steps: &[Step], last_absence: Absence) -> Flow {
        for (position, step) in steps.iter().enumerate() {
            let absence = match steps.get(position + 1).map(|next| &next.kind) {
                None => last_absence.clone(),
                // A splat takes a null, and so does not fail as the other steps do.
                Some(StepKind::Splat(_)) => Absence::Fails,
                Some(_) if self.may_fail => Absence::FailsLater,
                Some(_) => Absence::Fails,
            };
            flow = self.step(flow, step, absence);
        }
        flow
    }

    fn step(&mut self, flow: Flow, step: &Step, absence: Absence) -> Flow {
        match (&step.kind, step.name()) {
            (_, Some(name)) => self.member(&flow, name, absence),
            (StepKind::Index(key), None) => {
                let target = self.tree.nodes[self.node].module.target_of(key);
                let is_position = matches!(key.kind, ExprKind::Literal(_))
                    || matches!(target, Some((Target::CountIndex, _)));
                self.shows(key, "is used as a key");
                unsure(&self.items(&flow, is_position.then_some(Kind::List)))
            }
            (StepKind::Splat(each), None) => {
                let reason = "is read with a splat, which takes a list or a single value";
                self.escape(&flow, step.span, reason);
                self.steps(Flow::new(), each, Absence::Fails)
            }
            (StepKind::Attribute(_), None) => flow,
        }
    }
}
