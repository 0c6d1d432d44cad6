//! Decides what the plan would do with each resource instance, from the comparison of two snapshots.
//!
//! An instance is listed as created, deleted or updated only where that is certain. Wherever it is not, there is an entry
//! that says why.

use super::moves::{Move, Refactorings};
use super::{Action, Revision};
use crate::base::source::Span;
use crate::commands::snapshot::{
    Address, BlockComparison, BlockKind, InstanceKey, PlannedBlock, Relation, Snapshot,
    SnapshotComparison,
};
use crate::lang::syntax::ExprKind;
use crate::lang::value::Value;
use foldhash::{HashMap, HashSet};
use std::rc::Rc;

pub struct PlannedChange<'s> {
    pub action: Action,
    /// A deletion has only the first of these, and a creation only the second.
    pub before: Option<&'s PlannedBlock>,
    pub after: Option<&'s PlannedBlock>,
    pub comparison: Rc<BlockComparison>,
    /// The `moved` or `removed` block behind it.
    pub statement: Option<Span>,
    pub is_protected: bool,
}

impl<'s> PlannedChange<'s> {
    /// The block as it is now or, if it is gone, as it was.
    pub fn block(&self) -> (Revision, &'s PlannedBlock) {
        match (self.after, self.before) {
            (Some(block), _) => (Revision::After, block),
            (None, block) => (Revision::Before, block.expect("a change has a block")),
        }
    }
}

pub struct UnsureBlock<'s> {
    pub revision: Revision,
    pub block: &'s PlannedBlock,
    pub why: WhyUnsure,
}

pub enum WhyUnsure {
    Differs(Rc<BlockComparison>),
    /// It is in only one revision. What it holds, or how many instances it has, is not known.
    AddedOrRemoved,
    /// The other revision has unknown instances in its place, or a module that is not on disk.
    NoKnownCounterpart,
    Moved,
    Imported,
}

#[derive(Default)]
pub struct PlannedChanges<'s> {
    pub changes: Vec<PlannedChange<'s>>,
    pub unsure: Vec<UnsureBlock<'s>>,
    pub outputs: Vec<&'s PlannedBlock>,
}

/// The places in a snapshot that may hold instances which it does not list.
struct Unlisted {
    /// Each ends in an unknown key, or is a module that is not on disk.
    prefixes: HashSet<Address>,
    /// The blocks and module calls that have known instances, each with an unknown key.
    with_known_instances: HashSet<Address>,
}

fn with_unknown_key(address: &Address, depth: usize) -> Address {
    let mut parts = address.parts()[..=depth].to_vec();
    parts[depth].key = InstanceKey::Unknown;
    parts.into_iter().collect()
}

impl Unlisted {
    fn of<'a>(blocks: impl Iterator<Item = (&'a Address, BlockKind)>) -> Unlisted {
        let mut unlisted = Unlisted {
            prefixes: HashSet::default(),
            with_known_instances: HashSet::default(),
        };
        for (address, kind) in blocks {
            let parts = address.parts();
            let unknown = parts
                .iter()
                .position(|part| part.key == InstanceKey::Unknown);
            unlisted
                .prefixes
                .extend(unknown.map(|depth| with_unknown_key(address, depth)));
            if kind == BlockKind::UnreadModule {
                unlisted.prefixes.insert(address.clone());
            }
            let known = 0..unknown.unwrap_or(parts.len());
            (unlisted.with_known_instances).extend(known.map(|it| with_unknown_key(address, it)));
        }
        unlisted
    }

    /// Whether an address that the snapshot does not list may be among its instances all the same.
    fn may_hold(&self, address: &Address) -> bool {
        (0..address.parts().len()).any(|depth| {
            let prefix: Address = address.parts()[..=depth].iter().cloned().collect();
            let any_instance = with_unknown_key(address, depth);
            self.prefixes.contains(&prefix)
                || self.prefixes.contains(&any_instance)
                || (prefix == any_instance && self.with_known_instances.contains(&prefix))
        })
    }
}

fn is_deployed(block: &PlannedBlock) -> bool {
    matches!(block.kind, BlockKind::Resource | BlockKind::UnreadModule)
}

/// A backend, or a provider configuration that resources use without naming it.
fn steers_everything(block: &PlannedBlock) -> bool {
    let is_default = || block.address.without_keys().matches('.').count() == 1;
    block.kind == BlockKind::Backend
        || (block.kind == BlockKind::Provider
            && is_default()
            && block.arguments.value.child_count() > 0)
}

fn is_one_resource(block: &PlannedBlock) -> bool {
    block.kind == BlockKind::Resource && block.address.is_known()
}

fn kinds(snapshot: &Snapshot) -> impl Iterator<Item = (&Address, BlockKind)> {
    let blocks = snapshot.blocks.iter().filter(|it| is_deployed(it));
    blocks.map(|block| (&block.address, block.kind))
}

impl<'s> PlannedChanges<'s> {
    pub fn of(
        comparison: &SnapshotComparison<'s>,
        moves: &[Move],
        refactorings: &Refactorings<'_>,
    ) -> Self {
        let (before, after) = (comparison.before, comparison.after);
        let statements: HashMap<&Address, Option<Span>> =
            moves.iter().map(|it| (&it.to, it.span)).collect();
        // Most edits add and remove nothing, so these are made only when needed.
        let in_before = std::cell::LazyCell::new(|| {
            Unlisted::of(kinds(before).map(|(it, kind)| (comparison.destination(it), kind)))
        });
        let in_after = std::cell::LazyCell::new(|| Unlisted::of(kinds(after)));
        let mut all = PlannedChanges::default();
        for new in &after.blocks {
            match comparison
                .counterpart(&new.address)
                .zip(comparison.block(new))
            {
                Some((old, block)) => {
                    let statement = statements.get(&new.address).copied().flatten();
                    all.add_kept(old, new, block, statement);
                }
                None if new.kind == BlockKind::Output => all.outputs.push(new),
                None if steers_everything(new) && !before.blocks.is_empty() => {
                    all.doubt(Revision::After, new, WhyUnsure::AddedOrRemoved)
                }
                None if !is_deployed(new) => {}
                None if after.imports.contains(&new.address) => {
                    all.doubt(Revision::After, new, WhyUnsure::Imported)
                }
                None if in_before.may_hold(&new.address) => {
                    all.doubt(Revision::After, new, WhyUnsure::NoKnownCounterpart)
                }
                None if is_one_resource(new) => {
                    all.changes
                        .push(PlannedChange::new(Action::Create, None, Some(new)))
                }
                None => all.doubt(Revision::After, new, WhyUnsure::AddedOrRemoved),
            }
        }
        for old in &before.blocks {
            let address = comparison.destination(&old.address);
            match old.kind {
                _ if after.block(address).is_some() => {}
                BlockKind::Output => all.outputs.push(old),
                _ if steers_everything(old) && !after.blocks.is_empty() => {
                    all.doubt(Revision::Before, old, WhyUnsure::AddedOrRemoved)
                }
                _ if !is_deployed(old) => {}
                _ if in_after.may_hold(address) => {
                    all.doubt(Revision::Before, old, WhyUnsure::NoKnownCounterpart)
                }
                _ if is_one_resource(old) => all.changes.push(deletion(old, address, refactorings)),
                _ => all.doubt(Revision::Before, old, WhyUnsure::AddedOrRemoved),
            }
        }
        all.changes
            .sort_by_key(|change| (change.action, &change.block().1.address));
        all.unsure.sort_by_key(|unsure| &unsure.block.address);
        all
    }

    fn add_kept(
        &mut self,
        old: &'s PlannedBlock,
        new: &'s PlannedBlock,
        comparison: Rc<BlockComparison>,
        statement: Option<Span>,
    ) {
        let relation = comparison.verdict().relation;
        let is_moved = old.address != new.address;
        let change = |action| PlannedChange {
            comparison: comparison.clone(),
            statement,
            ..PlannedChange::new(action, Some(old), Some(new))
        };
        match new.kind {
            BlockKind::DataSource | BlockKind::Imports => {}
            BlockKind::Output => self
                .outputs
                .extend((relation != Relation::Same).then_some(new)),
            _ if is_one_resource(new) && relation == Relation::Changed => {
                self.changes.push(change(Action::Update))
            }
            _ => {
                if is_moved && is_one_resource(new) {
                    self.changes.push(change(Action::Move));
                }
                if relation != Relation::Same {
                    self.doubt(Revision::After, new, WhyUnsure::Differs(comparison.clone()));
                } else if is_moved && !is_one_resource(new) {
                    self.doubt(Revision::After, new, WhyUnsure::Moved);
                }
            }
        }
    }

    fn doubt(&mut self, revision: Revision, block: &'s PlannedBlock, why: WhyUnsure) {
        self.unsure.push(UnsureBlock {
            revision,
            block,
            why,
        });
    }
}

impl<'s> PlannedChange<'s> {
    fn new(
        action: Action,
        before: Option<&'s PlannedBlock>,
        after: Option<&'s PlannedBlock>,
    ) -> Self {
        PlannedChange {
            action,
            before,
            after,
            comparison: Rc::default(),
            statement: None,
            is_protected: false,
        }
    }
}

/// `address` is where the instance is after any move.
fn deletion<'s>(
    old: &'s PlannedBlock,
    address: &Address,
    refactorings: &Refactorings<'_>,
) -> PlannedChange<'s> {
    let statement = refactorings.forgetting(address);
    // The engine obeys the `lifecycle` that the block has now. One that was removed with its block is still worth a flag.
    let current = refactorings.resource_at(address).map(|it| &it.lifecycle);
    let flag = |name, or_else: bool| match current
        .map(|lifecycle| lifecycle.get(name).map(|it| &it.kind))
    {
        Some(Some(ExprKind::Literal(kind))) => Value::from(kind.clone()).as_bool(),
        Some(None) => None,
        Some(Some(_)) | None => Some(or_else),
    };
    let is_forgotten = statement.is_some()
        || (current.is_some() && flag("destroy", !old.lifecycle.forgets) == Some(false));
    let action = if is_forgotten {
        Action::Forget
    } else {
        Action::Delete
    };
    PlannedChange {
        statement,
        is_protected: !is_forgotten
            && flag("prevent_destroy", old.lifecycle.prevents_destroy) == Some(true),
        ..PlannedChange::new(action, Some(old), None)
    }
}
