//! `for` expressions.

use super::{Actor, Evaluator, unknown_result};
use crate::base::source::{Span, Text};
use crate::lang::functions::Fault;
use crate::lang::syntax::For;
use crate::lang::value::{Entry, Kind, Mark, Origin, Type, Value};

/// The results so far.
#[derive(Default)]
struct Collected {
    items: Vec<Value>,
    /// In an object `for`, the key of each item.
    keys: Vec<(Text, Origin)>,
    /// Set once the result as a whole cannot be known.
    unknown: Option<Value>,
    mark: Option<Mark>,
}

impl Collected {
    /// Passes on a filter or a key that is known, and remembers one that is not.
    fn known(&mut self, part: Option<Value>) -> Option<Value> {
        match part {
            Some(part) if part.is_known() => {
                self.mark = self.mark.max(Some(part.mark));
                Some(part)
            }
            part => {
                self.unknown = Some(unknown_result(self.unknown.take(), part, Type::Any));
                None
            }
        }
    }
}

impl Evaluator<'_> {
    #[inline(never)]
    pub(super) fn each(&mut self, each: &For, at: Span) -> Value {
        let collection = self.eval_iterated(&each.collection);
        if collection.child_count() == 0 && self.context.tracks_keys() {
            self.evaluate_body_for_reads(each);
        }
        match collection.kind {
            Kind::Sequence(_) | Kind::Mapping(_) => {}
            Kind::Opaque(_) if !collection.ty().is_primitive() => return Value::OPAQUE,
            Kind::Failed(_) => return Value::failed(Type::Any),
            _ => {
                let subject = each.collection.span;
                return self.needs(
                    Actor::Word("for"),
                    subject,
                    subject,
                    &collection,
                    "a list, set or map",
                );
            }
        }
        let mut collected = Collected {
            items: Vec::with_capacity(collection.child_count()),
            ..Collected::default()
        };
        let outer = self.bindings.len();
        self.bindings.extend(
            each.key_name
                .iter()
                .chain([&each.value_name])
                .map(|name| (name.clone(), Value::OPAQUE)),
        );
        if let (Some(filter), 0) = (&each.filter, collection.child_count()) {
            // The engine tries the filter once even when there is nothing to filter.
            let (uncertainty, verdict) = (self.uncertainty, self.eval(filter));
            self.primitive(
                verdict,
                &Type::Bool,
                Actor::Condition,
                filter.span,
                filter.span,
            );
            self.uncertainty = uncertainty;
        }
        for position in 0..collection.child_count() {
            if !self.context.spend(1, at) {
                collected.unknown = Some(Value::OPAQUE);
                break;
            }
            if each.key_name.is_some() {
                self.bindings[outer].1 = collection.key_at(position);
            }
            self.bindings[outer + usize::from(each.key_name.is_some())].1 =
                collection.element_at(position);
            self.iteration(each, &mut collected);
        }
        self.bindings.truncate(outer);

        let origin = collection.origin.or(self.origin(at)).derived();
        let Collected {
            items,
            keys,
            unknown,
            mark,
        } = collected;
        let result = match &each.key {
            None => Value::tuple(items),
            Some(key) => self.keyed(
                keys,
                items,
                each.groups,
                key.span,
                mark.max(Some(collection.mark)),
            ),
        };
        unknown.unwrap_or_else(|| {
            result
                .at(origin)
                .marked(collection.mark)
                .marked(mark.unwrap_or(Mark::Plain))
        })
    }

    fn iteration(&mut self, each: &For, collected: &mut Collected) -> Option<()> {
        if let Some(filter) = &each.filter {
            let verdict = self.eval(filter);
            let verdict = self.primitive(
                verdict,
                &Type::Bool,
                Actor::Condition,
                filter.span,
                filter.span,
            );
            if collected
                .known(verdict)
                .and_then(|verdict| verdict.as_bool())
                != Some(true)
            {
                self.evaluate_for_reads(each.key.iter().chain([&each.value]));
                return None;
            }
        }
        if let Some(key_expr) = &each.key {
            let key = self.eval(key_expr);
            let key = self.primitive(key, &Type::String, Actor::Key, key_expr.span, key_expr.span);
            let Some(key) = collected.known(key) else {
                self.evaluate_for_reads([&each.value]);
                return None;
            };
            collected.keys.push((key.as_text()?.clone(), key.origin));
        }
        collected.items.push(self.eval(&each.value));
        Some(())
    }

    fn keyed(
        &mut self,
        keys: Vec<(Text, Origin)>,
        items: Vec<Value>,
        groups: bool,
        at: Span,
        mark: Option<Mark>,
    ) -> Value {
        let mut entries: Vec<Entry> = keys
            .into_iter()
            .zip(items)
            .map(|((key, origin), value)| Entry { key, origin, value })
            .collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        let runs = entries.chunk_by(|a, b| a.key == b.key);
        if groups {
            let group = |run: &[Entry]| {
                run[0].with_value(
                    Value::tuple(run.iter().map(|entry| entry.value.clone()).collect())
                        .at(run[0].origin.derived()),
                )
            };
            return Value::object(runs.map(group).collect());
        }
        let key = |entry: &Entry| entry.key_value().marked(mark.unwrap_or(Mark::Plain));
        for run in runs.filter(|run| run.len() > 1) {
            self.fail(
                Actor::Word("for"),
                at,
                at,
                &key(&run[1]),
                Fault::RepeatedKey {
                    first: key(&run[0]),
                },
            );
        }
        Value::object(entries)
    }
}
