//! Follows one part of an expression's value backwards, to all that decides it.
//!
//! Each step asks a smaller expression for a part of its own value. Where the part cannot be told, because
//! something is opaque or secret, it asks for more: an answer may name too much, and never too little.

use super::demand::{Demand, Extent, child, descend, index_of, key_of, step_for};
use super::frames::{Frames, Term, TermKey};
use super::moves::Moves;
use super::trail::{Ending, Found, Role, Trail};
use crate::analysis::redact::Secrets;
use crate::base::source::{Limit, Span};
use crate::lang::diagnostic::Message;
use crate::lang::syntax::{Expr, ExprKind, Step, StepKind};
use crate::lang::value::likely::looks_secret;
use crate::lang::value::{Mark, PathStep, Value};
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

/// What one step of a trace takes from the budget of evaluation steps.
const STEP_COST: usize = 10;

#[derive(PartialEq, Eq, Hash)]
struct Visit {
    term: TermKey,
    path: Vec<String>,
    extent: Extent,
    role: Role,
    is_secret: bool,
}

pub struct Tracer<'t, 'a> {
    pub frames: &'t Frames<'a>,
    pub secrets: &'t Secrets<'a>,
    pub moves: HashMap<TermKey, Option<Rc<Moves>>>,
    found: Vec<Found>,
    visited: HashSet<Visit>,
    depth: usize,
    is_cut_short: bool,
}

impl<'t, 'a> Tracer<'t, 'a> {
    pub fn new(frames: &'t Frames<'a>, secrets: &'t Secrets<'a>) -> Self {
        Tracer {
            frames,
            secrets,
            moves: HashMap::default(),
            found: Vec::new(),
            visited: HashSet::default(),
            depth: 0,
            is_cut_short: false,
        }
    }

    /// What was found since the last call, and whether a limit left anything out.
    pub fn finish(&mut self) -> (Vec<Found>, bool) {
        self.visited = HashSet::default();
        let is_cut_short = std::mem::take(&mut self.is_cut_short);
        (std::mem::take(&mut self.found), is_cut_short)
    }

    pub fn spend(&mut self, steps: usize, at: Span) -> bool {
        self.is_cut_short |= !self.frames.context.spend(steps, at);
        !self.is_cut_short
    }

    pub fn note(&mut self, name: Message, span: Span, ending: Ending, value: Value, trail: &Trail) {
        self.found.push(Found {
            name,
            span,
            ending,
            value,
            trail: trail.clone(),
        });
    }

    /// Notes the demanded part of a value that is written out in some file.
    pub fn note_part(&mut self, name: Message, whole: &Value, demand: &Demand, trail: &Trail) {
        let (part, taken) = descend(whole, &demand.path);
        if taken < demand.path.len() && (part.is_collection() || part.is_null()) {
            return self.note(name, part.origin.span, Ending::Absent, Value::OPAQUE, trail);
        }
        if let (Extent::Key, Some((last, above))) = (demand.extent, demand.path.split_last())
            && let (parent, _) = descend(whole, above)
            && let Some(entry) = parent.as_mapping().and_then(|it| it.entry(&key_of(last)))
        {
            return self.note(
                name,
                entry.origin.span,
                Ending::Key,
                parent.key_of(entry),
                trail,
            );
        }
        self.note(name, part.origin.span, Ending::Written, part, trail);
    }

    pub fn whole(&mut self, term: Term<'a>, trail: &Trail) {
        self.trace(term, &Demand::WHOLE, trail);
    }

    pub fn trace(&mut self, term: Term<'a>, demand: &Demand, trail: &Trail) {
        if is_literal(term.expr) {
            if let Some(holder) = trail.holder_of_literals() {
                self.note_part(holder.full_name(), &self.frames.value(term), demand, trail);
            }
            return;
        }
        self.is_cut_short |= self.depth >= Limit::Depth.max();
        if !self.spend(STEP_COST + demand.path.len(), term.expr.span) {
            return;
        }
        let visit = Visit {
            term: term.key(),
            path: demand.path.iter().map(key_of).collect(),
            extent: demand.extent,
            role: trail.role,
            is_secret: trail.is_secret,
        };
        if self.visited.insert(visit) {
            self.depth += 1;
            self.compound(term, demand, trail);
            self.depth -= 1;
        }
    }

    fn compound(&mut self, term: Term<'a>, demand: &Demand, trail: &Trail) {
        match &term.expr.kind {
            ExprKind::Group(inner) => self.trace(term.with(inner), demand, trail),
            ExprKind::Tuple(items) => self.tuple(term, items, demand, trail),
            ExprKind::Object(items) => self.object(term, items, demand, trail),
            ExprKind::Reference(root, steps) => self.reference(term, root, steps, demand, trail),
            ExprKind::Traversal(source, steps) => {
                let source = term.with(source);
                let value = self.frames.value(source);
                for inner in self.before_steps(term, &value, steps, demand, trail) {
                    self.trace(source, &inner, trail);
                }
            }
            ExprKind::Conditional(parts) => {
                let [condition, if_true, if_false] = parts.each_ref().map(|part| term.with(part));
                let verdict = self.frames.verdict(condition);
                if verdict != Some(false) {
                    self.trace(if_true, demand, trail);
                }
                if verdict != Some(true) {
                    self.trace(if_false, demand, trail);
                }
                self.whole(condition, &trail.deciding(Role::Condition));
            }
            ExprKind::For(each) => self.for_expression(term, each, demand, trail),
            ExprKind::Call(call) => self.call(term, call, demand, trail),
            ExprKind::Unreadable | ExprKind::Past(_) => {
                let name = "this expression".into();
                self.note(name, term.expr.span, Ending::Call, Value::OPAQUE, trail);
            }
            _ => self.operands(term, trail),
        }
    }

    /// For an operation whose result may depend on all of every operand.
    pub fn operands(&mut self, term: Term<'a>, trail: &Trail) {
        let trail = trail.computed();
        let mut operands = Vec::new();
        term.expr
            .for_each_child(&mut |operand| operands.push(term.with(operand)));
        for operand in &operands {
            // To compare with `null` is to ask nothing of the elements.
            let is_null =
                |other: &Term<'_>| is_literal(other.expr) && self.frames.value(*other).is_null();
            let is_null_test =
                matches!(term.expr.kind, ExprKind::Binary(..)) && operands.iter().any(is_null);
            let demand = if is_null_test {
                Demand::SHAPE
            } else {
                Demand::WHOLE
            };
            self.trace(*operand, &demand, &trail);
        }
    }

    fn tuple(&mut self, term: Term<'a>, items: &'a [Expr], demand: &Demand, trail: &Trail) {
        match demand.split() {
            Some((step, rest)) => {
                let item = index_of(step).and_then(|index| items.get(index));
                if let Some(item) = item.filter(|_| !rest.is_own_key()) {
                    self.trace(term.with(item), &rest, trail);
                }
            }
            None if demand.is_own_shape() => {}
            None => {
                for (index, item) in items.iter().enumerate() {
                    self.whole(term.with(item), &trail.inside(&[PathStep::Index(index)]));
                }
            }
        }
    }

    fn object(
        &mut self,
        term: Term<'a>,
        items: &'a [(Expr, Expr)],
        demand: &Demand,
        trail: &Trail,
    ) {
        let as_key = trail.deciding(Role::Key);
        let Some((wanted, rest)) = demand.split() else {
            for (key, value) in items {
                let key = term.with(key);
                if demand.is_own_shape() {
                    self.whole(key, &trail.computed());
                    continue;
                }
                let inner = match self.frames.key(key) {
                    Some(step) => {
                        let name = key_of(&step);
                        trail
                            .inside(&[PathStep::Attribute(name.as_str().into())])
                            .under_name(&name)
                    }
                    None => trail.computed(),
                };
                self.whole(term.with(value), &inner);
                self.whole(key, &as_key);
            }
            return;
        };
        // Of a repeated key the last counts, and an opaque key may be the wanted one.
        let wanted = key_of(wanted);
        self.spend(items.len(), term.expr.span);
        for (key, value) in items.iter().rev() {
            let key = term.with(key);
            let is_wanted = self.frames.key(key).map(|step| key_of(&step) == wanted);
            if is_wanted == Some(false) {
                continue;
            }
            if rest.is_own_key() {
                self.whole(key, trail);
            } else {
                self.trace(term.with(value), &rest, trail);
                self.whole(key, &as_key);
            }
            if is_wanted == Some(true) {
                return;
            }
        }
        if let Some(holder) = trail.holder_of_literals() {
            self.note(
                holder.full_name(),
                term.expr.span,
                Ending::Absent,
                Value::OPAQUE,
                trail,
            );
        }
    }

    /// The step that a key stands for, unless it is opaque. A secret key would show in the path of what it picks.
    pub fn pick(&mut self, key: Term<'a>, trail: &Trail) -> Option<PathStep> {
        self.whole(key, &trail.deciding(Role::Key));
        let is_in_code = is_literal(key.expr);
        let key = self.frames.value(key);
        let is_secret = key.mark > Mark::Plain
            || key.as_str().is_some_and(looks_secret)
            || self.secrets.touch(key.origin.span);
        step_for(&key).filter(|_| is_in_code || !is_secret)
    }

    /// What is asked of `value`, when `demand` is asked of what the steps make of it.
    pub fn before_steps(
        &mut self,
        term: Term<'a>,
        value: &Value,
        steps: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) -> Vec<Demand> {
        let Some((first, rest)) = steps.split_first() else {
            return vec![demand.clone()];
        };
        let step = match &first.kind {
            StepKind::Attribute(name) => Some(PathStep::Attribute(name.clone())),
            StepKind::Index(key) => self.pick(term.with(key), trail),
            StepKind::Splat(each) => {
                let outer = self.before_steps(term, &Value::OPAQUE, rest, demand, trail);
                let before = |demand| self.before_splat(term, value, each, demand, trail);
                return outer.iter().flat_map(before).collect();
            }
        };
        let inner = step.as_ref().and_then(|step| child(value, step));
        let demands = self.before_steps(term, inner.unwrap_or(&Value::OPAQUE), rest, demand, trail);
        match step {
            Some(step) => {
                let step = [step];
                demands.iter().map(|inner| inner.under(&step)).collect()
            }
            None => vec![Demand::WHOLE],
        }
    }

    fn before_splat(
        &mut self,
        term: Term<'a>,
        value: &Value,
        each: &'a [Step],
        demand: &Demand,
        trail: &Trail,
    ) -> Vec<Demand> {
        let (indexes, of_item) = match demand.split() {
            Some((step, rest)) => (index_of(step).into_iter().collect(), rest),
            None if demand.is_own_shape() || value.is_null() => return vec![Demand::SHAPE],
            None => ((0..value.items().len()).collect::<Vec<_>>(), Demand::WHOLE),
        };
        if value.is_known() && value.as_sequence().is_none() {
            return self.before_steps(term, value, each, &of_item, trail);
        }
        if !value.is_known() && demand.path.is_empty() {
            return vec![Demand::WHOLE];
        }
        if value.is_known() && value.items().is_empty() {
            return vec![Demand::SHAPE];
        }
        let mut demands = Vec::new();
        for index in indexes {
            let item = value.items().get(index).unwrap_or(&Value::OPAQUE);
            let inner = self.before_steps(term, item, each, &of_item, trail);
            demands.extend(
                inner
                    .iter()
                    .map(|inner| inner.under(&[PathStep::Index(index)])),
            );
        }
        demands
    }
}

/// Whether the value is written out, with no name and no call in it.
pub fn is_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) => true,
        ExprKind::Negate(inner) => is_literal(inner),
        ExprKind::Template(items) | ExprKind::Tuple(items) => items.iter().all(is_literal),
        ExprKind::Object(items) => items
            .iter()
            .all(|(key, value)| is_literal(key) && is_literal(value)),
        _ => false,
    }
}
