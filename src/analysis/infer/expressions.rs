//! Follows a variable's parts through one expression.

use super::CollectionKind;
use super::evidence::some_value_of;
use super::flow::{
    Absence, Carrier, Carriers, UseFinder, attribute, conditional, elements, for_each_part,
    whole_parts,
};
use crate::base::source::{Limit, Span};
use crate::lang::expr::Evaluator;
use crate::lang::syntax::{Expr, ExprKind, For, Operator, Root, Step, StepKind};
use crate::lang::value::{self, Origin, Rank, Type, Value};
use crate::plan::config::Target;

const MAX_CARRIERS: usize = 1024;

fn size(flow: &Carriers) -> usize {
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

impl UseFinder<'_> {
    pub fn flow(&mut self, expr: &Expr) -> Carriers {
        self.flow_with(expr, Absence::Fails)
    }

    /// `absence` applies to the last step, if the expression is a reference.
    pub fn flow_with(&mut self, expr: &Expr, absence: Absence) -> Carriers {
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
        Carriers::new()
    }

    /// The value of an expression that refers to nothing.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        let value = Evaluator::constant(self.constants, Rank::Default).value(expr);
        value.is_wholly_known().then_some(value)
    }

    /// What is known of the value from the expression alone.
    pub fn sample_of(&self, expr: &Expr) -> Value {
        let origin = Origin::new(expr.span, Rank::Configuration);
        match expr.ungrouped().kind {
            ExprKind::Template(_) => some_value_of(Type::String).at(origin),
            _ => self.constant(expr).unwrap_or(Value::OPAQUE.at(origin)),
        }
    }

    /// For an expression that cannot be followed: every variable may be used in any way there.
    fn give_up(&mut self, span: Span) -> Carriers {
        let all: Carriers = self.variables.iter().flatten().cloned().collect();
        self.escape(&all, span, "may be used in an expression that was not read");
        Carriers::new()
    }

    fn carriers(&mut self, expr: &Expr, absence: Absence) -> Carriers {
        match &expr.kind {
            ExprKind::Literal(_) => Carriers::new(),
            ExprKind::Unreadable | ExprKind::Past(_) => self.give_up(expr.span),
            ExprKind::Group(inner) => self.flow_with(inner, absence),
            ExprKind::Template(parts) => self.operands(parts, &Type::String),
            ExprKind::Repeated(each) => {
                let texts = self.flow(each);
                let texts = self.items(&texts, None);
                self.converts(&texts, &Type::String, expr.span);
                Carriers::new()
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

    /// Each operand is converted to `ty`, and the result holds no part of it.
    pub fn operands<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, ty: &Type) -> Carriers {
        for operand in all {
            self.needs(operand, ty);
        }
        Carriers::new()
    }

    fn object(&mut self, items: &[(Expr, Expr)]) -> Carriers {
        let mut object = Carriers::new();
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

    /// `==` takes any two values and converts neither. So it suggests no type, and any conversion could change its result.
    fn comparison(&mut self, [left, right]: &[Expr; 2]) -> Carriers {
        for (side, other) in [(left, right), (right, left)] {
            if is_null(other) {
                self.flow(side);
            } else {
                self.escapes_as_data(side, "is compared with another value");
            }
        }
        Carriers::new()
    }

    /// One arm of a conditional. The engine converts both arms to one type, whichever is taken.
    fn arm(&mut self, arm: &Expr, other: &Expr) -> Carriers {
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

    fn each(&mut self, each: &For) -> Carriers {
        let collection = self.flow(&each.collection);
        let items = self.items(&collection, None);
        let key_name = each.key_name.clone().unwrap_or_default();
        self.bindings.push((key_name, Carriers::new()));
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

    fn results_of(&mut self, each: &For) -> Carriers {
        self.operands(&each.key, &Type::String);
        let values = elements(self.flow(&each.value));
        if each.groups {
            elements(values)
        } else {
            values
        }
    }

    fn reference(&mut self, root: &Root, steps: &[Step], absence: Absence, span: Span) -> Carriers {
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
            None => self.steps(Carriers::new(), steps, absence),
        }
    }

    fn steps(&mut self, mut flow: Carriers, steps: &[Step], last_absence: Absence) -> Carriers {
        for (position, step) in steps.iter().enumerate() {
            let absence = match steps.get(position + 1).map(|next| &next.kind) {
                None => last_absence.clone(),
                // A splat takes a null, and so does not fail as the other steps do.
                Some(StepKind::Splat(_)) => Absence::Fails,
                Some(_) if self.may_fail => Absence::FailsAtNextStep,
                Some(_) => Absence::Fails,
            };
            flow = self.step(flow, step, absence);
        }
        flow
    }

    fn step(&mut self, flow: Carriers, step: &Step, absence: Absence) -> Carriers {
        match (&step.kind, step.name()) {
            (_, Some(name)) => self.member(&flow, name, absence),
            (StepKind::Index(key), None) => {
                let target = self.tree.nodes[self.node].module.target_of(key);
                let is_position = matches!(key.kind, ExprKind::Literal(_))
                    || matches!(target, Some((Target::CountIndex, _)));
                self.escapes_as_data(key, "is used as a key");
                conditional(&self.items(&flow, is_position.then_some(CollectionKind::List)))
            }
            (StepKind::Splat(each), None) => {
                let reason = "is read with a splat, which takes a list or a single value";
                self.escape(&flow, step.span, reason);
                self.steps(Carriers::new(), each, Absence::Fails)
            }
            (StepKind::Attribute(_), None) => flow,
        }
    }
}
