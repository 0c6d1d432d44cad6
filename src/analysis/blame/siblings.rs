//! Tells which side of a missing key is misspelt, from the entries beside the one that lacks it.
//!
//! ```hcl
//! a = [for g in [{ team = 1 }, { teem = 2 }, { team = 3 }] : g.team] # the second entry is misspelt
//! b = [for g in [{ team = 1 }, { team = 2 }, { team = 3 }] : g.teem] # the code may be
//! ```

use super::Blame;
use crate::analysis::trace::{Influence, Trace};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::value::{Rank, Role, Value};
use foldhash::HashSet;

/// So many entries that each spell a key in one way cast doubt on the code that reads it in another.
const MANY_SPELLINGS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Misspelt {
    Entry,
    Key,
}

impl<'e> Blame<'e> {
    /// `trace` is that of the entry.
    pub(super) fn vote_of_siblings(
        &self,
        key: &Value,
        entry: &Value,
        trace: &Trace<'e>,
    ) -> Option<Misspelt> {
        let name = key.as_str().filter(|_| entry.origin.span != Span::NONE)?;
        let near = words::nearest(name, entry.as_mapping()?.keys());
        let is_picked = (trace.visits.iter()).any(|visit| visit.trail.influence == Influence::Key);
        if near.is_none() && !is_picked {
            return None;
        }
        let is_entry = |child: &Value| child.origin.span == entry.origin.span;
        let values = (trace.visits.iter()).map(|visit| self.frames().value(visit.term));
        let parents = values.filter(|parent| parent.children().any(is_entry));
        let parent = parents.max_by_key(Value::child_count)?;
        // Entries that the code names one by one, as in `local.all.db.port`, need not be alike.
        let reads = &self.evaluation.events.expressions.reads;
        let mut own_keys = parent.entries().iter().filter(|it| is_entry(&it.value));
        if !is_picked && own_keys.any(|it| reads.contains(&it.origin.span)) {
            return None;
        }

        let with_key = parent
            .children()
            .filter(|it| it.get(name).is_some())
            .count();
        if 2 * with_key >= (parent.child_count() - 1).max(1) {
            return Some(Misspelt::Entry);
        }
        // The author of a called module has never seen these entries, so only the root's code can be outvoted.
        let is_own_code = (key.origin.rank, key.origin.role)
            == (Rank::Configuration, Role::Written)
            && self.depth_of(key.origin.span) == 0;
        let near = near.filter(|_| with_key == 0 && is_own_code)?;
        let spelling = |it: &Value| Some(it.as_mapping()?.entry(near)?.origin.span);
        let places: HashSet<Span> = parent.children().filter_map(spelling).collect();
        (places.len() >= MANY_SPELLINGS).then_some(Misspelt::Key)
    }
}
