//! Follows a few keys through an evaluation, to learn whether anything uses them without naming them.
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
pub struct Watch {
    /// Where the keys were written.
    keys: HashSet<Span>,
    pub used: HashSet<Span>,
    /// The watched keys at any depth of a collection, by its address. The value keeps the address taken.
    inside: HashMap<usize, (Value, Rc<[Span]>)>,
    /// The keys in the operands of the expressions that are being evaluated.
    in_operands: Vec<Span>,
}

impl Watch {
    pub fn new(keys: HashSet<Span>) -> Watch {
        Watch {
            keys,
            ..Watch::default()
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
    pub(super) fn watch(&self, work: impl FnOnce(&mut Watch)) {
        self.context.watch(work);
    }

    /// Evaluates an expression, and notes the keys that end in it.
    pub(super) fn watched(&mut self, expr: &Expr) -> Value {
        let mut before = 0;
        self.watch(|watch| before = watch.in_operands.len());
        let value = self.compound(expr);
        self.watch(|watch| {
            let operands = watch.in_operands.split_off(before);
            if value.is_opaque() || sees_all_of_its_operands(expr) {
                watch.used.extend(operands);
            }
            let keys = watch.keys_in(&value);
            watch
                .in_operands
                .extend(keys.iter().flat_map(|keys| keys.iter()));
        });
        value
    }

    /// Evaluates code that the engine passes over this time, for the names that it reads.
    pub(super) fn glance_at<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        if !self.context.is_watching() {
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
    pub(super) fn glance_inside(&mut self, each: &For) {
        let outer = self.bindings.len();
        let names = each.key_name.iter().chain([&each.value_name]);
        self.bindings
            .extend(names.map(|name| (name.clone(), Value::OPAQUE)));
        self.glance_at(each.key.iter().chain([&each.value]).chain(&each.filter));
        self.bindings.truncate(outer);
    }
}
