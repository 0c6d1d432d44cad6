//! Compares the snapshots of one run before and after an edit, block by block.
//!
//! ```hcl
//! tags = { team = "a", env = "dev" }    ->    tags = { team = "b", env = "dev" }
//! ```
//!
//! gives one [`Difference`], at the path `tags.team`. Opaque values are compared in `relation`.

use super::relation::{Reason, Relation, Verdict};
use super::{
    Address, AddressPart, BlockKind, FileName, InstanceKey, PlannedBlock, Snapshot, Symbolic,
};
use crate::base::source::{Span, Text};
use crate::lang::value::{Entry, Mark, PathStep, Type, Value, convert};
use foldhash::{HashMap, HashSet};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// An argument, or a part of one, that is not proved to stay the same.
pub struct Difference {
    /// It starts with the argument's name.
    pub path: Vec<PathStep>,
    /// Null for what is not set.
    pub before: Value,
    pub after: Value,
    pub verdict: Verdict,
    /// `ignore_changes` keeps it out of the plan.
    pub is_ignored: bool,
}

impl Difference {
    pub fn argument(&self) -> &str {
        match self.path.first() {
            Some(PathStep::Attribute(name)) => name,
            _ => "",
        }
    }
}

/// How one block differs from its counterpart before the edit.
#[derive(Default)]
pub struct BlockComparison {
    pub differences: Vec<Difference>,
    /// Its opaque `count` or `for_each`, and its provider configuration.
    pub surroundings: Verdict,
    /// What `replace_triggered_by` lists.
    pub triggers: Verdict,
}

impl BlockComparison {
    /// The differences that a plan would show.
    pub fn planned(&self) -> impl Iterator<Item = &Difference> {
        self.differences.iter().filter(|it| !it.is_ignored)
    }

    pub fn verdict(&self) -> Verdict {
        let differences = self.planned().map(|it| it.verdict.clone());
        Verdict::of_all(differences.chain([self.surroundings.clone(), self.triggers.clone()]))
    }
}

pub struct SnapshotComparison<'s> {
    pub before: &'s Snapshot,
    pub after: &'s Snapshot,
    /// The names of the edited files, without their folders.
    pub(super) edited_files: &'s [String],
    /// The new address of each block that is moved, and the reverse.
    moved_to: HashMap<Address, Address>,
    moved_from: HashMap<Address, Address>,
    /// By the identities of two symbolic values. They share their parts, so without this the work could be exponential.
    pub(super) verdicts: RefCell<HashMap<(usize, usize), Verdict>>,
    blocks: RefCell<HashMap<Address, Rc<BlockComparison>>>,
}

impl<'s> SnapshotComparison<'s> {
    pub fn new(before: &'s Snapshot, after: &'s Snapshot, edited_files: &'s [String]) -> Self {
        SnapshotComparison {
            before,
            after,
            edited_files,
            moved_to: HashMap::default(),
            moved_from: HashMap::default(),
            verdicts: RefCell::default(),
            blocks: RefCell::default(),
        }
    }

    /// Takes each old address of a pair to be the same object as its new one.
    pub fn with_moves(mut self, moves: Vec<(Address, Address)>) -> Self {
        self.moved_from = moves
            .iter()
            .map(|(old, new)| (new.clone(), old.clone()))
            .collect();
        self.moved_to = moves.into_iter().collect();
        self
    }

    /// Where an old address is after any move.
    pub fn destination<'a>(&'a self, old: &'a Address) -> &'a Address {
        self.moved_to.get(old).unwrap_or(old)
    }

    /// The block before the edit that has become the one at this address.
    pub fn counterpart(&self, new: &Address) -> Option<&'s PlannedBlock> {
        match self.moved_from.get(new) {
            Some(old) => self.before.block(old),
            None if self.moved_to.contains_key(new) => None,
            None => self.before.block(new),
        }
    }

    /// `None` for a block that is new.
    pub fn block(&self, new: &PlannedBlock) -> Option<Rc<BlockComparison>> {
        let old = self.counterpart(&new.address)?;
        if let Some(known) = self.blocks.borrow().get(&new.address) {
            return Some(known.clone());
        }
        // This is what a cycle of references finds.
        (self.blocks.borrow_mut()).insert(new.address.clone(), Rc::default());
        let provider = match old.provider == new.provider {
            true => Verdict::default(),
            false => Verdict::unsure(Reason::Provider),
        };
        let repetitions = self.verdict(&old.repetitions, &new.repetitions);
        let comparison = Rc::new(BlockComparison {
            differences: self.differences(old, new),
            surroundings: Verdict::of_all([provider, repetitions.in_doubt(Reason::Instances)]),
            triggers: self.triggered(&new.replaced_with),
        });
        (self.blocks.borrow_mut()).insert(new.address.clone(), comparison.clone());
        Some(comparison)
    }

    /// The arguments in which two blocks differ. They need not be counterparts.
    pub fn differences(&self, old: &PlannedBlock, new: &PlannedBlock) -> Vec<Difference> {
        let mut search = DifferenceSearch {
            comparison: self,
            block: new,
            path: Vec::new(),
            found: Vec::new(),
        };
        search.entries(&old.arguments, &new.arguments);
        search.edited_files();
        search.found
    }

    /// A root variable that is not proved to keep its value.
    pub fn first_changed_variable(&self) -> Option<(&'s str, Relation)> {
        let pairs = self.before.variables.iter().zip(&self.after.variables);
        pairs
            .map(|((name, old), (_, new))| (name.as_str(), self.verdict(old, new).relation))
            .find(|(_, relation)| *relation > Relation::Repaired)
    }

    /// A block that is not proved to stay as it is, even in what a plan does not show.
    pub fn first_changed_block(&self) -> Option<(&'s Address, Relation)> {
        self.first_block_past(Relation::Repaired)
    }

    /// A block that failed before, and now has a respelt key in its address or in an argument's value. What was deployed
    /// may have had the old spelling there. `is_other` tells where a key of that name is written and was not respelt.
    pub fn first_repair_with_key(
        &self,
        key: &str,
        is_other: &dyn Fn(Span) -> bool,
    ) -> Option<&'s Address> {
        let is_key = |part: &AddressPart| matches!(&part.key, InstanceKey::Name(it) if it == key);
        let is_respelt = |entry: &Entry| entry.key == key && !is_other(entry.origin.span);
        let has_key = |value: &Value| has_entry(value, &is_respelt);
        let shows_key = |new: &&PlannedBlock| match self.block(new) {
            Some(old) => old.differences.iter().any(|it| has_key(&it.after)),
            None => {
                new.address.parts().iter().any(is_key)
                    || new.arguments.value.children().any(has_key)
            }
        };
        Some(&self.after.blocks.iter().find(shows_key)?.address)
    }

    /// Whether every block is proved to stay as it is, and none is repaired.
    pub fn is_unchanged(&self) -> bool {
        self.first_block_past(Relation::Same).is_none()
    }

    fn first_block_past(&self, allowed: Relation) -> Option<(&'s Address, Relation)> {
        let mut repaired: HashSet<String> = HashSet::default();
        for old in &self.before.blocks {
            if old.repetitions.fails() {
                repaired.insert(old.address.without_keys());
            } else if self.after.block(&old.address).is_none() {
                return Some((&old.address, Relation::Changed));
            }
        }
        self.after.blocks.iter().find_map(|new| {
            let relation = match self.counterpart(&new.address).zip(self.block(new)) {
                _ if !repaired.is_empty() && repaired.contains(&new.address.without_keys()) => {
                    Relation::Repaired
                }
                Some((old, comparison)) => (comparison.differences.iter())
                    .map(|it| it.verdict.relation)
                    .fold(comparison.surroundings.relation, Relation::max)
                    .max(self.verdict(&old.provisioners, &new.provisioners).relation),
                None => Relation::Changed,
            };
            (relation > allowed).then_some((&new.address, relation))
        })
    }
}

/// At any depth.
fn has_entry(value: &Value, test: &dyn Fn(&Entry) -> bool) -> bool {
    value.entries().iter().any(test) || value.children().any(|child| has_entry(child, test))
}

struct DifferenceSearch<'c, 's> {
    comparison: &'c SnapshotComparison<'s>,
    block: &'c PlannedBlock,
    path: Vec<PathStep>,
    found: Vec<Difference>,
}

impl DifferenceSearch<'_, '_> {
    /// A provider reads the file that an argument names, as in `source = "${path.module}/app.yaml"`.
    fn edited_files(&mut self) {
        let is_data = |name: &&String| FileName::EndsWith("").may_be(name);
        let may_read = matches!(self.block.kind, BlockKind::Resource | BlockKind::DataSource);
        if !may_read
            || !self
                .comparison
                .edited_files
                .iter()
                .any(|name| is_data(&name))
        {
            return;
        }
        for argument in self.block.arguments.elements().unwrap_or_default() {
            let name = argument.key.value.as_text().cloned().unwrap_or_default();
            if takes_a_path(&name)
                && let FileName::Exactly(file) = argument.value.file_name()
                && self
                    .comparison
                    .edited_files
                    .iter()
                    .filter(is_data)
                    .any(|it| it == file)
            {
                self.path = vec![PathStep::Attribute(name)];
                self.add(
                    &argument.value,
                    &argument.value,
                    Verdict::unsure(Reason::File),
                );
            }
        }
    }

    fn entries(&mut self, old: &Symbolic, new: &Symbolic) {
        let entries = old.value.entries().iter().chain(new.value.entries());
        let names: BTreeSet<&Text> = entries.map(|entry| &entry.key).collect();
        for name in names {
            let [before, after] = [old, new].map(|it| it.entry(name));
            self.path.push(PathStep::Attribute(name.clone()));
            match (before, after) {
                (Some(before), Some(after)) => self.values(&before, &after),
                (before, after) => {
                    let [before, after] =
                        [before, after].map(|it| it.unwrap_or_else(Symbolic::null));
                    // A key that holds null is still a key of a map.
                    let is_only_key = before.value.is_null() && after.value.is_null();
                    match is_only_key {
                        true => self.add(&before, &after, Verdict::unsure(Reason::Conversion)),
                        false => self.values(&before, &after),
                    }
                }
            }
            self.path.pop();
        }
    }

    fn values(&mut self, old: &Symbolic, new: &Symbolic) {
        let (before, after) = (&old.value, &new.value);
        if old.is_known() && new.is_known() {
            let is_same = before.same_content(after);
            let is_data = self.block.address.type_name() == "terraform_data";
            if is_same && (!is_data || before.equals(after)) {
                let marks = [before.deep_mark(), after.deep_mark()];
                if marks.contains(&Mark::Sensitive) && marks.iter().any(|it| *it < Mark::Secret) {
                    self.add(old, new, Verdict::unsure(Reason::Sensitivity));
                }
                return;
            }
            // Even with a schema, many providers take an empty collection for null.
            let is_from_provider = !is_data && self.block.kind == BlockKind::Resource;
            let may_be_alike = match self.block.is_converted {
                true => is_from_provider && loosely(before).is_empty() && loosely(after).is_empty(),
                false => loosely(before) == loosely(after),
            };
            if is_same || may_be_alike {
                return self.add(old, new, Verdict::unsure(Reason::Conversion));
            }
        }
        let are_sequences = before.as_sequence().is_some() && after.as_sequence().is_some();
        if before.as_mapping().is_some() && after.as_mapping().is_some() {
            self.entries(old, new);
        } else if are_sequences && before.child_count() == after.child_count() {
            self.items(old, new);
        } else {
            self.add(old, new, self.comparison.verdict(old, new));
        }
    }

    fn items(&mut self, old: &Symbolic, new: &Symbolic) {
        let first = self.found.len();
        for (position, (before, after)) in old.children().zip(new.children()).enumerate() {
            self.path.push(PathStep::Index(position));
            self.values(&before, &after);
            self.path.pop();
        }
        let may_be_a_set = self.block.address.type_name() != "terraform_data" && !old.is_known();
        if self.found.len() > first && may_be_a_set && self.comparison.is_reordered(old, new) {
            self.found.truncate(first);
            self.add(old, new, Verdict::unsure(Reason::Conversion));
        }
    }

    fn add(&mut self, old: &Symbolic, new: &Symbolic, verdict: Verdict) {
        if verdict.relation != Relation::Same {
            self.found.push(Difference {
                is_ignored: self.block.lifecycle.ignores(&self.path),
                path: self.path.clone(),
                before: old.value.clone(),
                after: new.value.clone(),
                verdict,
            });
        }
    }
}

fn takes_a_path(argument: &str) -> bool {
    let last_word = argument.rsplit('_').next();
    matches!(last_word, Some("source" | "file" | "filename" | "path"))
}

/// A spelling that is the same for two values if some schema would convert them to one: `7` and `"7"`, a list in
/// another order, an empty collection and null.
pub(super) fn loosely(value: &Value) -> String {
    if !value.is_collection() {
        let text = convert(value, &Type::String).ok();
        let text = text.as_ref().and_then(Value::as_str);
        return text.map(|text| format!("{text:?}")).unwrap_or_default();
    }
    let entries = value.entries().iter().filter_map(|entry| {
        let inner = Some(loosely(&entry.value)).filter(|inner| !inner.is_empty())?;
        Some(format!("{:?}={inner}", entry.key))
    });
    let items = value
        .items()
        .iter()
        .map(|item| format!("({})", loosely(item)));
    let parts: BTreeSet<String> = entries.chain(items).collect();
    match parts.is_empty() {
        true => String::new(),
        false => format!("[{}]", Vec::from_iter(parts).join(",")),
    }
}
