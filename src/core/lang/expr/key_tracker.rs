//! Follows a few keys through an evaluation, to learn whether anything uses them without naming them.
//!
//! ```hcl
//! locals { pool = { size = 1, zone = "a" } }
//! output "all" { value = jsonencode(local.pool) } # uses `zone`, though no code names it
//! ```
//!
//! A key is used if its mapping is looped over, goes to a function that sees all of it, or is lost in something
//! opaque. Only a lint that is about to call a key unread pays for this, with an evaluation of its own.

use super::Evaluator;
use crate::base::source::Span;
use crate::lang::functions::flow_of;
use crate::lang::syntax::{Expr, ExprKind, For};
use crate::lang::value::Value;
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

#[derive(Default)]
pub struct KeyTracker {
    /// Where the keys were written.
    keys: HashSet<Span>,
    pub used: HashSet<Span>,
    /// The watched keys at any depth of a collection, by its address. Holding the value keeps the address from being reused.
    inside: HashMap<usize, (Value, Rc<[Span]>)>,
    /// The keys in the operands of the expressions that are being evaluated.
    in_operands: Vec<Span>,
}

impl KeyTracker {
    pub fn new(keys: HashSet<Span>) -> KeyTracker {
        KeyTracker {
            keys,
            ..KeyTracker::default()
        }
    }

    fn keys_in(&mut self, value: &Value) -> Option<Rc<[Span]>> {
        let address = value.is_collection().then(|| value.address())?;
        if let Some((_, keys)) = self.inside.get(&address) {
            return Some(keys.clone());
        }
        let own = value.entries().iter().map(|entry| entry.origin.span);
        let mut keys: Vec<Span> = own.filter(|key| self.keys.contains(key)).collect();
        for child in value.children() {
            keys.extend(self.keys_in(child).iter().flat_map(|inner| inner.iter()));
        }
        keys.sort_unstable();
        keys.dedup();
        let keys: Rc<[Span]> = keys.into();
        self.inside.insert(address, (value.clone(), keys.clone()));
        Some(keys)
    }

    /// Everything in the value may matter.
    pub fn use_all(&mut self, value: &Value) {
        if let Some(keys) = self.keys_in(value) {
            self.used.extend(keys.iter());
        }
    }

    /// The value's own keys matter, as they do to a loop over it.
    pub fn use_keys(&mut self, value: &Value) {
        let own = value.entries().iter().map(|entry| entry.origin.span);
        self.used.extend(own.filter(|key| self.keys.contains(key)));
    }
}

fn sees_all_of_its_operands(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(call) if flow_of(call).sees_every_attribute())
}

impl Evaluator<'_> {
    pub(super) fn track(&self, work: impl FnOnce(&mut KeyTracker)) {
        self.context.track(work);
    }

    /// Evaluates an expression, and notes the keys that go into it and do not come out as keys.
    pub(super) fn tracked(&mut self, expr: &Expr) -> Value {
        let mut before = 0;
        self.track(|tracker| before = tracker.in_operands.len());
        let value = self.compound(expr);
        self.track(|tracker| {
            let operands = tracker.in_operands.split_off(before);
            if value.is_opaque() || sees_all_of_its_operands(expr) {
                tracker.used.extend(operands);
            }
            let keys = tracker.keys_in(&value);
            tracker
                .in_operands
                .extend(keys.iter().flat_map(|keys| keys.iter()));
        });
        value
    }

    /// Evaluates what a `for` goes through. The keys in its elements reach the result only by way of the body, so they are
    /// not lost if the result is opaque.
    pub(super) fn eval_iterated(&mut self, collection: &Expr) -> Value {
        let mut before = 0;
        self.track(|tracker| before = tracker.in_operands.len());
        let value = self.eval(collection);
        self.track(|tracker| {
            tracker.in_operands.truncate(before);
            tracker.use_keys(&value);
        });
        value
    }

    /// Evaluates code that the engine skips with these inputs, only to learn which keys it reads.
    pub(super) fn evaluate_for_reads<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        if !self.context.tracks_keys() {
            return;
        }
        let before = (self.failures.len(), self.uncertainty);
        for expr in exprs {
            self.eval(expr);
        }
        self.failures.truncate(before.0);
        self.uncertainty = before.1;
    }

    /// The same for the body of a loop that has no element, or an opaque number of them.
    pub(super) fn evaluate_body_for_reads(&mut self, each: &For) {
        let outer = self.bindings.len();
        let names = each.key_name.iter().chain([&each.value_name]);
        self.bindings
            .extend(names.map(|name| (name.clone(), Value::OPAQUE)));
        self.evaluate_for_reads(each.key.iter().chain([&each.value]).chain(&each.filter));
        self.bindings.truncate(outer);
    }
}
