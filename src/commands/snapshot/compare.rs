//! Compares the snapshots of one run before and after an edit.
//!
//! | Before | After | Relation |
//! | --- | --- | --- |
//! | `"${aws_vpc.a.id}-x"` | `"${local.vpc}-x"`, where the local is that id | the same |
//! | `"${aws_vpc.a.id}-x"` | `"${aws_vpc.a.id}-y"` | changed |
//! | `data.x.y.on ? 1 : 2` | `data.x.y.on ? 1 : 3` | unsure |

use super::symbolic::Operation;
use super::{Address, FileName, Snapshot, Symbolic, reads_a_file};
use foldhash::HashMap;
use std::cell::RefCell;

/// How a value after the edit relates to the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Same,
    /// The engine would have refused the old value, so there is nothing to keep.
    Repaired,
    Unsure,
    Changed,
}

pub struct SnapshotComparison<'s> {
    before: &'s Snapshot,
    after: &'s Snapshot,
    /// The names of the edited files, without their folders.
    edited_files: &'s [String],
    /// By the identities of two symbolic values. Symbolic values share their parts, so without this the work could be exponential.
    relations: RefCell<HashMap<(usize, usize), Relation>>,
}

impl<'s> SnapshotComparison<'s> {
    pub fn new(before: &'s Snapshot, after: &'s Snapshot, edited_files: &'s [String]) -> Self {
        SnapshotComparison {
            before,
            after,
            edited_files,
            relations: RefCell::default(),
        }
    }

    /// A root variable that is not proved to keep its value.
    pub fn first_changed_variable(&self) -> Option<(&'s str, Relation)> {
        let pairs = self.before.variables.iter().zip(&self.after.variables);
        pairs
            .map(|((name, old), (_, new))| (name.as_str(), self.relation(old, new)))
            .find(|(_, relation)| *relation > Relation::Repaired)
    }

    /// A block that is not proved to stay as it is.
    pub fn first_changed_block(&self) -> Option<(&'s Address, Relation)> {
        let mut repaired: Vec<&Address> = Vec::new();
        for old in &self.before.blocks {
            let relation = match self.after.block(&old.address) {
                _ if old.repetitions.fails() => {
                    repaired.push(&old.address);
                    continue;
                }
                Some(new) => (self.relation(&old.arguments, &new.arguments))
                    .max(self.relation(&old.repetitions, &new.repetitions))
                    .max(self.relation(&old.provisioners, &new.provisioners)),
                None => Relation::Changed,
            };
            if relation > Relation::Repaired {
                return Some((&old.address, relation));
            }
        }
        let repaired: foldhash::HashSet<String> =
            repaired.into_iter().map(Address::without_keys).collect();
        let mut addresses = self.after.blocks.iter().map(|new| &new.address);
        let is_new = |address: &&Address| {
            self.before.block(address).is_none() && !repaired.contains(&address.without_keys())
        };
        Some((addresses.find(is_new)?, Relation::Changed))
    }

    fn relation(&self, old: &Symbolic, new: &Symbolic) -> Relation {
        if old.is_known() || new.is_known() {
            return self.relation_anew(old, new);
        }
        let key = (old.identity(), new.identity());
        if let Some(known) = self.relations.borrow().get(&key) {
            return *known;
        }
        let relation = self.relation_anew(old, new);
        self.relations.borrow_mut().insert(key, relation);
        relation
    }

    fn relation_anew(&self, old: &Symbolic, new: &Symbolic) -> Relation {
        let relation = match (old.as_operation(), new.as_operation()) {
            _ if old.is_known() && new.is_known() => match old.value.same_content(&new.value) {
                true => Relation::Same,
                false => Relation::Changed,
            },
            (None, None) if have_same_keys(old, new) => {
                return self.of_all(old.children().zip(new.children()));
            }
            (None, None) => Relation::Changed,
            (Some((operation, before)), Some((same, after)))
                if operation == same && before.len() == after.len() =>
            {
                self.of_operation(operation, before, after)
            }
            _ => Relation::Unsure,
        };
        match relation {
            Relation::Unsure | Relation::Changed if old.fails() => Relation::Repaired,
            relation => relation,
        }
    }

    fn of_all(&self, pairs: impl Iterator<Item = (Symbolic, Symbolic)>) -> Relation {
        let relations = pairs.map(|(old, new)| self.relation(&old, &new));
        relations.max().unwrap_or(Relation::Same)
    }

    fn of_operation(
        &self,
        operation: &Operation,
        before: &[Symbolic],
        after: &[Symbolic],
    ) -> Relation {
        let operands = self.of_all(before.iter().cloned().zip(after.iter().cloned()));
        match operation {
            Operation::Unfinished => Relation::Unsure,
            Operation::Function(name)
                if reads_a_file(name) && self.may_be_edited(after.first()) =>
            {
                Relation::Unsure
            }
            Operation::Template => operands,
            _ => operands.min(Relation::Unsure),
        }
    }

    /// Whether a path, which may be opaque, may lead to an edited file.
    fn may_be_edited(&self, path: Option<&Symbolic>) -> bool {
        let Some(path) = path else {
            return false;
        };
        let tail = match path.as_operation() {
            Some((Operation::Template, [.., tail])) => tail,
            _ => path,
        };
        let name = FileName::of(tail.value.as_str().unwrap_or_default(), path.is_known());
        self.edited_files.iter().any(|edited| name.may_be(edited))
    }
}

/// Whether both are sequences of one length, or mappings with the same keys.
fn have_same_keys(old: &Symbolic, new: &Symbolic) -> bool {
    let (old, new) = (&old.value, &new.value);
    match (old.as_mapping(), new.as_mapping()) {
        (Some(old), Some(new)) => old.keys().eq(new.keys()),
        _ => (old.as_sequence().zip(new.as_sequence()))
            .is_some_and(|(old, new)| old.items.len() == new.items.len()),
    }
}
