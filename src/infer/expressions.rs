//! Follows a variable's parts through one expression.

use super::Kind;
use super::flow::{Absence, Analyser, Carrier, Flow, attribute, elements};
use crate::source::{Limit, Span, Text};
use crate::syntax::{Expr, ExprKind, For, Operator, Step, StepKind};
use crate::value::{Type, Value};

impl Analyser<'_> {
    pub fn flow(&mut self, expr: &Expr) -> Flow {
        self.flow_with(expr, Absence::Fails)
    }

    /// `absence` applies to the last step, if the expression is a reference.
    pub fn flow_with(&mut self, expr: &Expr, absence: Absence) -> Flow {
        const MOST_CARRIERS: usize = 1024;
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
        if size(&flow) <= MOST_CARRIERS {
            return flow;
        }
        self.escape(
            &flow,
            expr.span,
            "goes into a structure that is too large to follow",
        );
        Flow::new()
    }

    /// Anything may happen to any variable here.
    fn give_up(&mut self, span: Span) -> Flow {
        self.escape(
            &self.variables.iter().flatten().cloned().collect(),
            span,
            "may be used in an expression that was not read",
        );
        Flow::new()
    }

    fn carriers(&mut self, expr: &Expr, absence: Absence) -> Flow {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Unreadable | ExprKind::Past(_) => return self.give_up(expr.span),
            ExprKind::Group(inner) => return self.flow_with(inner, absence),
            ExprKind::Template(parts) => parts
                .iter()
                .for_each(|part| self.needs(part, &Type::String)),
            ExprKind::Repeated(each) => drop(self.flow(each)),
            ExprKind::Tuple(items) => {
                return elements(items.iter().flat_map(|item| self.flow(item)).collect());
            }
            ExprKind::Object(items) => {
                let mut item = |(key, value): &(Expr, Expr)| {
                    self.needs(key, &Type::String);
                    let flow = self.flow(value);
                    if let Some(name) = key.as_text() {
                        attribute(name.clone(), flow)
                    } else {
                        elements(flow)
                    }
                };
                return items.iter().flat_map(&mut item).collect();
            }
            ExprKind::Reference(root, steps) => {
                return self.reference(root, steps, absence, expr.span);
            }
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
            ExprKind::Binary(_, sides) => sides
                .iter()
                .for_each(|side| self.needs(side, &Type::Number)),
            ExprKind::Conditional(parts) => {
                self.needs(&parts[0], &Type::Bool);
                return self
                    .guarded(|this| parts[1..].iter().flat_map(|arm| this.flow(arm)).collect());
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
                each.key
                    .iter()
                    .for_each(|key| this.needs(key, &Type::String));
                let values = elements(this.flow(&each.value));
                if each.groups {
                    elements(values)
                } else {
                    values
                }
            };
            let Some(filter) = &each.filter else {
                return results(this);
            };
            this.needs(filter, &Type::Bool);
            this.guarded(results)
        })
    }

    fn reference(&mut self, root: &Text, steps: &[Step], absence: Absence, span: Span) -> Flow {
        let module = &self.tree.nodes[self.node].module;
        let name = steps.first().and_then(Step::name);
        let (flow, used) = match (
            self.bindings.iter().rev().find(|(bound, _)| bound == root),
            root.as_str(),
            name,
        ) {
            (Some((_, flow)), ..) => (flow.clone(), 0),
            (_, "var", Some(name)) => (
                module
                    .variables
                    .id(name)
                    .map(|at| self.variables[at].clone())
                    .unwrap_or_default(),
                1,
            ),
            (_, "local", Some(name)) => (
                module
                    .locals
                    .id(name)
                    .map(|at| self.local(at))
                    .unwrap_or_default(),
                1,
            ),
            (_, "var", None) => (self.give_up(span), 0),
            _ => (Flow::new(), 0),
        };
        self.steps(flow, &steps[used..], absence)
    }

    fn steps(&mut self, mut flow: Flow, steps: &[Step], absence: Absence) -> Flow {
        for (position, step) in steps.iter().enumerate() {
            let is_inner = position + 1 < steps.len()
                && !matches!(steps[position + 1].kind, StepKind::Splat(_));
            let absence = match &absence {
                _ if is_inner && self.may_fail => Absence::FailsLater,
                _ if position + 1 < steps.len() => Absence::Fails,
                last => last.clone(),
            };
            flow = match (&step.kind, step.name()) {
                (_, Some(name)) => self.member(&flow, name, absence),
                (StepKind::Index(key), _) => {
                    let is_position = matches!(key.kind, ExprKind::Literal(_))
                        || key.as_member_of("count").is_some();
                    self.escapes(key, "is used as a key");
                    self.items(&flow, is_position.then_some(Kind::List))
                }
                // A splat also takes a single value, so it tells nothing about what it is given.
                (StepKind::Splat(each), _) => {
                    self.escape(
                        &flow,
                        step.span,
                        "is read with a splat, which takes a list or a single value",
                    );
                    self.steps(Flow::new(), each, Absence::Fails)
                }
                (StepKind::Attribute(_), None) => flow,
            };
        }
        flow
    }
}
