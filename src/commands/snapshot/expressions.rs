//! Turns an expression into a symbolic value.
//!
//! The evaluator gets the first try. Only where its result is opaque is the expression taken apart, and then each part
//! is tried in the same way.

use super::names::{ExprContext, SnapshotBuilder};
use super::symbolic::{KeyValue, Operation, Symbolic};
use crate::base::source::{Limit, Text};
use crate::lang::expr::{Evaluator, Scope};
use crate::lang::syntax::{Expr, ExprKind, For, Root, Step, StepKind};
use crate::lang::value::{Mark, Origin, Rank, Type, Value, convert};
use std::collections::BTreeMap;

struct SymbolicScope<'b, 'a> {
    builder: &'b SnapshotBuilder<'a>,
    at: &'b ExprContext,
}

impl Scope for SymbolicScope<'_, '_> {
    fn resolve(&self, root: &Root, steps: &[Step]) -> (Value, usize) {
        let (symbolic, used) = self.builder.named(self.at, root, steps);
        (symbolic.value, used)
    }
}

/// What a `for` makes of one element.
struct Iteration {
    filter: Symbolic,
    key: Symbolic,
    value: Symbolic,
}

impl Iteration {
    fn into_operands(self) -> [Symbolic; 3] {
        [self.filter, self.key, self.value]
    }
}

pub fn as_bool(symbolic: &Symbolic) -> Option<bool> {
    convert(&symbolic.value, &Type::Bool).ok()?.as_bool()
}

fn as_key(symbolic: &Symbolic) -> Option<Value> {
    let key = convert(&symbolic.value, &Type::String).ok();
    key.filter(|key| key.as_text().is_some())
}

impl SnapshotBuilder<'_> {
    pub fn symbolic(&self, at: &ExprContext, expr: &Expr) -> Symbolic {
        self.attempt(at, expr)
            .unwrap_or_else(|| self.taken_apart(at, expr).failing())
    }

    /// `None` if the expression itself fails.
    pub fn attempt(&self, at: &ExprContext, expr: &Expr) -> Option<Symbolic> {
        let scope = SymbolicScope { builder: self, at };
        let mut evaluator = Evaluator::new(&self.context, &scope);
        let value = evaluator.value(expr);
        if !evaluator.failures.is_empty() {
            None
        } else if value.is_wholly_known() {
            Some(Symbolic::known(value))
        } else {
            Some(self.taken_apart(at, expr).refined(&value))
        }
    }

    fn taken_apart(&self, at: &ExprContext, expr: &Expr) -> Symbolic {
        if self.depth.get() >= Limit::Depth.max() / 2 || !self.spend(1, expr.span) {
            return Symbolic::unfinished();
        }
        self.depth.set(self.depth.get() + 1);
        let symbolic = self.by_kind(at, expr);
        self.depth.set(self.depth.get() - 1);
        symbolic
    }

    fn by_kind(&self, at: &ExprContext, expr: &Expr) -> Symbolic {
        let all = |exprs: &[Expr]| exprs.iter().map(|it| self.symbolic(at, it)).collect();
        match &expr.kind {
            ExprKind::Literal(kind) => {
                let origin = Origin::new(expr.span, Rank::Configuration);
                Symbolic::known(Value::from(kind.clone()).at(origin))
            }
            ExprKind::Group(inner) => self.symbolic(at, inner),
            ExprKind::Tuple(items) => Symbolic::items(all(items)),
            ExprKind::Object(items) => {
                let iteration = |(key, value): &(Expr, Expr)| Iteration {
                    filter: Symbolic::known(true.into()),
                    key: self.symbolic(at, key),
                    value: self.symbolic(at, value),
                };
                collected(items.iter().map(iteration).collect(), true, false)
            }
            ExprKind::Template(parts) => Symbolic::template(all(parts)),
            ExprKind::Repeated(each) => {
                let parts = self.symbolic(at, each);
                match parts.as_items() {
                    Some(parts) => Symbolic::template(parts),
                    None => Symbolic::function("join", vec![Symbolic::text(""), parts]),
                }
            }
            ExprKind::Reference(root, steps) => {
                let (symbolic, used) = self.named(at, root, steps);
                self.followed(at, symbolic, &steps[used..])
            }
            ExprKind::Traversal(source, steps) => {
                self.followed(at, self.symbolic(at, source), steps)
            }
            ExprKind::Call(call) => self.call(at, call),
            ExprKind::Negate(operand) => Symbolic::function("-", vec![self.symbolic(at, operand)]),
            ExprKind::Not(operand) => Symbolic::function("!", vec![self.symbolic(at, operand)]),
            ExprKind::Binary(operator, operands) => {
                Symbolic::operation(Operation::Binary(*operator), all(&operands[..]))
            }
            ExprKind::Conditional(parts) => {
                let condition = self.symbolic(at, &parts[0]);
                let mark = condition.value.mark.only_secret();
                match as_bool(&condition) {
                    Some(true) => self.symbolic(at, &parts[1]).marked(mark),
                    Some(false) => self.symbolic(at, &parts[2]).marked(mark),
                    None => {
                        let arms = [&parts[1], &parts[2]].map(|arm| self.symbolic(at, arm));
                        let operands = [condition].into_iter().chain(arms).collect();
                        Symbolic::operation(Operation::Conditional, operands)
                    }
                }
            }
            ExprKind::For(each) => self.for_expression(at, each),
            ExprKind::Past(_) | ExprKind::Unreadable => self.unread(at, expr),
        }
    }

    /// An expression that the parser left whole. It stays the same if its text and the names in it do.
    fn unread(&self, at: &ExprContext, expr: &Expr) -> Symbolic {
        let text = self.context.sources.text(expr.span);
        let mut operands = self.mentioned_in(at, &text);
        operands.push(Symbolic::text(text).marked(Mark::Secret));
        Symbolic::function("unread", operands)
    }

    fn followed(&self, at: &ExprContext, start: Symbolic, steps: &[Step]) -> Symbolic {
        steps.iter().fold(start, |symbolic, step| match &step.kind {
            StepKind::Attribute(name) => symbolic.index(Symbolic::text(name.clone())),
            StepKind::Index(key) => symbolic.index(self.symbolic(at, key)),
            StepKind::Splat(steps) => self.splat(at, symbolic, steps),
        })
    }

    fn splat(&self, at: &ExprContext, source: Symbolic, steps: &[Step]) -> Symbolic {
        let is_instance = matches!(
            source.as_operation(),
            Some((Operation::Block(_) | Operation::DataSource(_), _))
        );
        let items = match source.as_items() {
            Some(items) => items,
            None if source.value.is_null() => Vec::new(),
            None if source.value.is_known() || is_instance => vec![source],
            None => {
                let (inner, element) = at.inside_loop(&source);
                let iteration = Iteration {
                    filter: Symbolic::known(true.into()),
                    key: Symbolic::null(),
                    value: self.followed(&inner, element.value, steps),
                };
                return opaque_loop(source, iteration, false);
            }
        };
        let followed = |item| self.followed(at, item, steps);
        Symbolic::items(items.into_iter().map(followed).collect())
    }

    fn for_expression(&self, at: &ExprContext, each: &For) -> Symbolic {
        let collection = self.symbolic(at, &each.collection);
        let iterate = |outer: &ExprContext, element: KeyValue| {
            let mut inner = outer.clone();
            let key = each.key_name.clone().map(|name| (name, element.key));
            inner.bindings.extend(key);
            (inner.bindings).push((each.value_name.clone(), element.value));
            let filter = match &each.filter {
                Some(filter) => self.symbolic(&inner, filter),
                None => Symbolic::known(true.into()),
            };
            (as_bool(&filter) != Some(false)).then(|| Iteration {
                filter,
                key: (each.key.as_ref())
                    .map_or_else(Symbolic::null, |key| self.symbolic(&inner, key)),
                value: self.symbolic(&inner, &each.value),
            })
        };
        if let Some(elements) = collection.elements() {
            if !self.spend(elements.len(), each.collection.span) {
                return Symbolic::unfinished();
            }
            let iterations = elements.into_iter().filter_map(|it| iterate(at, it));
            return collected(iterations.collect(), each.key.is_some(), each.groups);
        }
        let (inner, element) = at.inside_loop(&collection);
        match iterate(&inner, element) {
            Some(iteration) => opaque_loop(collection, iteration, each.groups),
            None => collected(Vec::new(), each.key.is_some(), false),
        }
    }
}

fn opaque_loop(collection: Symbolic, iteration: Iteration, groups: bool) -> Symbolic {
    let mut operands = vec![collection];
    operands.extend(iteration.into_operands());
    operands.push(Symbolic::known(groups.into()));
    Symbolic::operation(Operation::Loop, operands)
}

/// The tuple, or with `has_keys` the object, that some iterations make.
fn collected(iterations: Vec<Iteration>, has_keys: bool, groups: bool) -> Symbolic {
    let is_placed =
        |it: &Iteration| it.filter.is_known() && (!has_keys || as_key(&it.key).is_some());
    if !iterations.iter().all(is_placed) {
        let operands = iterations.into_iter().flat_map(Iteration::into_operands);
        return Symbolic::operation(Operation::Collect, operands.collect());
    }
    if !has_keys {
        return Symbolic::items(iterations.into_iter().map(|it| it.value).collect());
    }
    let entries = iterations
        .into_iter()
        .filter_map(|it| Some((as_key(&it.key)?, it.value)));
    if !groups {
        return Symbolic::entries(entries.collect());
    }
    let mut grouped: BTreeMap<Option<Text>, (Value, Vec<Symbolic>)> = BTreeMap::new();
    for (key, value) in entries {
        let group = grouped.entry(key.as_text().cloned());
        group.or_insert((key, Vec::new())).1.push(value);
    }
    let entries = grouped.into_values();
    Symbolic::entries(
        entries
            .map(|(key, all)| (key, Symbolic::items(all)))
            .collect(),
    )
}
