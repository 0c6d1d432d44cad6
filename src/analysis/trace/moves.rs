//! Finds where each part of a function's result was in its arguments.
//!
//! In `concat(["a"], ["b", "c"])`, element 2 of the result is element 1 of the second argument. A function that
//! only moves values keeps their origins, so it is run again on arguments whose origins are replaced by unique
//! tags. That way the tracer needs no copy of each function's rules.

use super::demand::{Demand, Extent, child, key_of, step_at};
use crate::base::source::Span;
use crate::lang::functions::{Function, Host};
use crate::lang::value::{Entry, Origin, PathStep, Rank, Role, Value};

/// A part of an argument, or a key in one.
struct Tagged {
    argument: usize,
    /// The tag of the collection that holds it, and the step from there.
    parent: Option<(usize, PathStep)>,
    is_key: bool,
    /// With its tags.
    value: Value,
}

pub struct Moves {
    tags: Vec<Tagged>,
    result: Value,
}

/// A demand on one argument. What it finds lies at the path `below` inside the demanded part of the result.
pub struct Moved {
    pub argument: usize,
    pub demand: Demand,
    pub below: Vec<PathStep>,
}

impl Moves {
    pub fn of(function: &Function, arguments: &[Value], host: &Host<'_>) -> Option<Moves> {
        let mut moves = Moves {
            tags: Vec::new(),
            result: Value::OPAQUE,
        };
        let tag = |(argument, value)| moves.tag(value, argument, None);
        let mut tagged: Vec<Value> = arguments.iter().enumerate().map(tag).collect();
        moves.result = function.call(&mut tagged, host).ok()?;
        Some(moves)
    }

    fn new_tag(
        &mut self,
        argument: usize,
        parent: Option<(usize, PathStep)>,
        is_key: bool,
    ) -> Origin {
        self.tags.push(Tagged {
            argument,
            parent,
            is_key,
            value: Value::OPAQUE,
        });
        // No real origin is from nowhere and has a span.
        let at = self.tags.len();
        Origin::new(Span::NONE.part(at..at), Rank::Nowhere)
    }

    fn tag(&mut self, value: &Value, argument: usize, parent: Option<(usize, PathStep)>) -> Value {
        let own = self.tags.len();
        let origin = self.new_tag(argument, parent, false);
        let tagged = if let Some(mapping) = value.as_mapping() {
            let entry = |entry: &Entry| {
                let parent = Some((own, PathStep::Key(entry.key.clone())));
                Entry {
                    key: entry.key.clone(),
                    origin: self.new_tag(argument, parent.clone(), true),
                    value: self.tag(&entry.value, argument, parent),
                }
            };
            let entries = mapping.entries.iter().map(entry).collect();
            value.replaced(Value::mapping(mapping.element.clone(), entries))
        } else {
            let mut index = 0;
            let changed = value.with_changed_children(|_, item| {
                index += 1;
                Some(self.tag(item, argument, Some((own, PathStep::Index(index - 1)))))
            });
            changed.unwrap_or_else(|| value.clone())
        };
        self.tags[own].value = tagged.at(origin);
        self.tags[own].value.clone()
    }

    fn tagged(&self, origin: Origin) -> Option<&Tagged> {
        let is_tag = origin.rank == Rank::Nowhere && origin.role == Role::Written;
        self.tags
            .get((origin.span.start as usize).checked_sub(1)?)
            .filter(|_| is_tag)
    }

    fn moved(&self, tagged: &Tagged, rest: &Demand, below: &[PathStep]) -> Moved {
        let mut path = Vec::new();
        let mut at = tagged;
        while let Some((parent, step)) = &at.parent {
            path.insert(0, step.clone());
            at = &self.tags[*parent];
        }
        let key = Demand::of(Extent::Key);
        Moved {
            argument: tagged.argument,
            demand: if tagged.is_key { &key } else { rest }.under(&path),
            below: below.to_vec(),
        }
    }

    /// `None` if the part was not simply moved.
    pub fn sources(&self, demand: &Demand) -> Option<Vec<Moved>> {
        let mut part = &self.result;
        let mut rest = demand.clone();
        while let Some((step, inner)) = rest.split() {
            if inner.is_own_key() {
                let key = part.as_mapping()?.entry(&key_of(step))?.origin;
                return Some(vec![self.moved(self.tagged(key)?, &Demand::WHOLE, &[])]);
            }
            let Some(next) = child(part, step) else {
                let tagged = self.intact(part)?;
                return Some(vec![self.moved(tagged, &rest, &[])]);
            };
            part = next;
            rest = inner;
        }
        let mut found = Vec::new();
        self.collect(part, &rest, &mut Vec::new(), &mut found)?;
        Some(found)
    }

    fn collect(
        &self,
        part: &Value,
        rest: &Demand,
        below: &mut Vec<PathStep>,
        found: &mut Vec<Moved>,
    ) -> Option<()> {
        if let Some(tagged) = self.intact(part) {
            found.push(self.moved(tagged, rest, below));
            return Some(());
        }
        if part.child_count() == 0 || rest.extent != Extent::Whole {
            return None;
        }
        for (position, inner) in part.children().enumerate() {
            below.push(step_at(part, position));
            self.collect(inner, rest, below, found)?;
            below.pop();
        }
        Some(())
    }

    /// The tag of a part, unless it is a new collection that only took over an old one's origin.
    fn intact(&self, part: &Value) -> Option<&Tagged> {
        let tagged = self.tagged(part.origin)?;
        let mut pairs = part.children().zip(tagged.value.children());
        let is_same = part.child_count() == tagged.value.child_count()
            && pairs.all(|(new, old)| new.origin == old.origin);
        is_same.then_some(tagged)
    }
}
