//! Tells whether a value stays the same across an edit, even if it is opaque.
//!
//! | Before | After | Relation |
//! | --- | --- | --- |
//! | `"${aws_vpc.a.id}-x"` | `"${local.vpc}-x"`, where the local is that id | the same |
//! | `"${aws_vpc.a.id}-x"` | `"${aws_vpc.a.id}-y"` | changed |
//! | `data.x.y.on ? 1 : 2` | `data.x.y.on ? 1 : 3` | unsure |
//! | `aws_vpc.a.id` | the same text, while an argument of `aws_vpc.a` changes | unsure, as it may be replaced |

use super::compare::loosely;
use super::symbolic::Operation;
use super::{Address, BlockKind, FileName, SnapshotComparison, Symbolic, reads_a_file};
use crate::lang::syntax::Operator;
use crate::lang::value::Value;

/// How a value after the edit relates to the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    #[default]
    Same,
    /// The engine would have refused the old value, so there is nothing to keep.
    Repaired,
    Unsure,
    Changed,
}

#[derive(Clone, Default)]
pub enum Reason {
    #[default]
    ComputedDifferently,
    /// These known values differ. They may be parts of an opaque one.
    Values(Box<[Value; 2]>),
    /// It reads an attribute of this block, which is new or may change.
    Reads(Address),
    /// The two may become equal when the provider converts them.
    Conversion,
    /// The value stays, and the engine calls it sensitive in only one revision.
    Sensitivity,
    /// It reads a file that may be an edited one.
    File,
    /// An opaque `count` or `for_each` may differ.
    Instances,
    Provider,
    Fails,
    Limit,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub relation: Relation,
    pub reason: Reason,
}

impl Verdict {
    pub(super) fn unsure(reason: Reason) -> Verdict {
        let relation = Relation::Unsure;
        Verdict { relation, reason }
    }

    fn changed(reason: Reason) -> Verdict {
        let relation = Relation::Changed;
        Verdict { relation, reason }
    }

    /// The verdict on a whole: the first of the strongest among its parts.
    pub fn of_all(parts: impl IntoIterator<Item = Verdict>) -> Verdict {
        let stronger = |a: Verdict, b: Verdict| if b.relation > a.relation { b } else { a };
        parts.into_iter().fold(Verdict::default(), stronger)
    }

    /// For a value that depends on this one, but need not change with it.
    fn weakened(mut self) -> Verdict {
        self.relation = self.relation.min(Relation::Unsure);
        self
    }

    /// The same, with another reason.
    pub(super) fn in_doubt(self, reason: Reason) -> Verdict {
        Verdict { reason, ..self }.weakened()
    }

    fn through(self, address: &Address) -> Verdict {
        let reason = Reason::Reads(address.clone());
        Verdict { reason, ..self }
    }
}

/// Data sources that only render their arguments as text.
const RENDERING_DATA_SOURCES: [&str; 4] = [
    "aws_iam_policy_document",
    "cloudinit_config",
    "google_iam_policy",
    "template_cloudinit_config",
];

/// Whether a change in an operand shows in the result, whatever the opaque operands are.
fn shows_its_operands(operation: &Operation) -> bool {
    const FUNCTIONS: &str = "base64encode base64gzip base64sha256 cidrhost cidrsubnet jsonencode md5 \
        sha1 sha256 tostring urlencode yamlencode";
    match operation {
        Operation::Template | Operation::Binary(Operator::Plus | Operator::Minus) => true,
        Operation::Function(name) => FUNCTIONS.split(' ').any(|listed| name == listed),
        _ => false,
    }
}

impl SnapshotComparison<'_> {
    pub(super) fn verdict(&self, old: &Symbolic, new: &Symbolic) -> Verdict {
        if old.is_known() || new.is_known() {
            return self.verdict_anew(old, new);
        }
        let key = (old.identity(), new.identity());
        if let Some(known) = self.verdicts.borrow().get(&key) {
            return known.clone().hidden_as(old, new);
        }
        let verdict = self.verdict_anew(old, new);
        self.verdicts.borrow_mut().insert(key, verdict.clone());
        verdict.hidden_as(old, new)
    }

    fn verdict_anew(&self, old: &Symbolic, new: &Symbolic) -> Verdict {
        let values = || Reason::Values(Box::new([old.value.clone(), new.value.clone()]));
        let verdict = match (old.as_operation(), new.as_operation()) {
            _ if old.is_known() && new.is_known() => match old.value.same_content(&new.value) {
                true => Verdict::default(),
                false => Verdict::changed(values()),
            },
            (None, None) if have_same_keys(&old.value, &new.value) => {
                return self.of_all(old.children().zip(new.children()));
            }
            (None, None) => Verdict::changed(values()),
            (Some((Operation::Block(old), _)), Some((Operation::Block(new), _))) => {
                self.attribute(old, new, None)
            }
            (Some((operation, before)), Some((same, after)))
                if operation == same && before.len() == after.len() =>
            {
                self.of_operation(operation, before, after)
            }
            _ => self.of_unlike(old, new),
        };
        match verdict.relation {
            Relation::Same => verdict,
            _ if old.fails() => Verdict {
                relation: Relation::Repaired,
                reason: Reason::Fails,
            },
            _ if new.fails() => Verdict::unsure(Reason::Fails),
            _ => verdict,
        }
    }

    fn of_all(&self, pairs: impl Iterator<Item = (Symbolic, Symbolic)>) -> Verdict {
        Verdict::of_all(pairs.map(|(old, new)| self.verdict(&old, &new)))
    }

    fn of_operation(
        &self,
        operation: &Operation,
        before: &[Symbolic],
        after: &[Symbolic],
    ) -> Verdict {
        let operands = || self.of_all(before.iter().cloned().zip(after.iter().cloned()));
        match (operation, before, after) {
            (Operation::Unfinished, ..) => Verdict::unsure(Reason::Limit),
            (Operation::Index, [old, old_key], [new, new_key])
                if let Some(name) = new_key.value.as_str()
                    && old_key.value.as_str() == Some(name) =>
            {
                match (old.as_operation(), new.as_operation()) {
                    (Some((Operation::Block(old), _)), Some((Operation::Block(new), _))) => {
                        self.attribute(old, new, Some(name))
                    }
                    (
                        Some((Operation::DataSource(ty), old)),
                        Some((Operation::DataSource(same), new)),
                    ) if ty == same && RENDERING_DATA_SOURCES.contains(&ty.as_str()) => {
                        self.verdict(&old[0], &new[0])
                    }
                    _ => operands().weakened(),
                }
            }
            (Operation::Function(name), [old], [new])
                if name == "toset" && self.is_reordered(old, new) =>
            {
                Verdict::default()
            }
            (Operation::Function(name), _, [path, ..])
                if reads_a_file(name) && self.may_be_edited(path) =>
            {
                Verdict::unsure(Reason::File)
            }
            _ if shows_its_operands(operation)
                || self.shows_one_operand(operation, before, after) =>
            {
                let verdict = operands();
                match &verdict.reason {
                    Reason::Values(parts) if loosely(&parts[0]) == loosely(&parts[1]) => {
                        verdict.weakened()
                    }
                    _ => verdict,
                }
            }
            _ => operands().weakened(),
        }
    }

    /// Two changes in `concat` may cancel out, and another verb in `format` may print the same.
    fn shows_one_operand(
        &self,
        operation: &Operation,
        before: &[Symbolic],
        after: &[Symbolic],
    ) -> bool {
        let pairs = before.iter().zip(after);
        let mut differs = pairs.map(|(old, new)| self.verdict(old, new).relation != Relation::Same);
        match operation {
            Operation::Function(name) if name == "concat" => differs.filter(|it| *it).count() == 1,
            Operation::Function(name) if name == "format" => differs.next() == Some(false),
            _ => false,
        }
    }

    /// Two values that are not computed in the same way.
    fn of_unlike(&self, old: &Symbolic, new: &Symbolic) -> Verdict {
        // `"${x}-a"` and `x` differ in a known part, though only one of them is a template.
        let parts = |symbolic: &Symbolic| match symbolic.as_operation() {
            Some((Operation::Template, parts)) => (true, parts.to_vec()),
            _ => (
                false,
                vec![Symbolic::text(""), symbolic.clone(), Symbolic::text("")],
            ),
        };
        let ((was_template, before), (is_template, after)) = (parts(old), parts(new));
        if was_template != is_template
            && before.len() == after.len()
            && self.verdict(&before[1], &after[1]).relation == Relation::Same
        {
            return self.of_all(before.into_iter().zip(after));
        }
        match new.as_attribute() {
            // What a new instance is going to have is unknown in the plan, so the plan shows an update.
            Some((address, "id" | "arn")) if self.is_created(address) => {
                Verdict::changed(Reason::Reads(address.clone()))
            }
            _ => Verdict::unsure(Reason::ComputedDifferently),
        }
    }

    fn is_created(&self, new: &Address) -> bool {
        let block = self.after.block(new);
        block.is_some_and(|it| it.kind == BlockKind::Resource && it.address.is_known())
            && self.counterpart(new).is_none()
            && !self.after.imports.contains(new)
    }

    /// An attribute of a resource, or an output of a module that is not on disk. With no name, all of them.
    fn attribute(&self, old: &Address, new: &Address, name: Option<&str>) -> Verdict {
        let (Some(before), Some(after)) = (self.before.block(old), self.after.block(new)) else {
            return Verdict::unsure(Reason::Reads(new.clone()));
        };
        let is_resource = after.kind == BlockKind::Resource;
        let argument = |name| {
            before
                .arguments
                .entry(name)
                .zip(after.arguments.entry(name))
        };
        let comparison = self.block(after).filter(|_| self.destination(old) == new);
        let Some(comparison) = comparison else {
            let is_identity = is_resource && matches!(name, Some("id" | "arn"));
            let is_other_object = self.counterpart(new).is_some() || self.is_created(new);
            return match name.and_then(argument).filter(|_| is_resource) {
                Some((old, new)) => self.verdict(&old, &new),
                None if is_identity && is_other_object => {
                    Verdict::changed(Reason::Reads(new.clone()))
                }
                None => Verdict::unsure(Reason::Reads(new.clone())),
            };
        };
        let of_argument = |name: &str| {
            let own = comparison.planned().filter(|it| it.argument() == name);
            Verdict::of_all(own.map(|it| it.verdict.clone()))
        };
        let verdict = match (new.type_name(), name) {
            (_, Some(name)) if is_resource && argument(name).is_some() => of_argument(name),
            ("terraform_data", Some("id")) => {
                Verdict::of_all([of_argument("triggers_replace"), comparison.triggers.clone()])
            }
            ("terraform_data", Some("output") | None) => comparison.verdict(),
            _ => comparison.verdict().weakened(),
        };
        verdict.through(new)
    }

    /// Whether the references in a `replace_triggered_by` replace their resource.
    pub(super) fn triggered(&self, references: &Symbolic) -> Verdict {
        let whole = |address: &Address| {
            let comparison = self.after.block(address).and_then(|it| self.block(it));
            comparison.map(|it| it.verdict().through(address))
        };
        match (references.as_operation(), references.as_attribute()) {
            (None, _) => Verdict::of_all(references.children().map(|it| self.triggered(&it))),
            (Some((Operation::Block(address), _)), _) => whole(address).unwrap_or_default(),
            (_, Some((address, name))) => match self.counterpart(address) {
                Some(old) => self.attribute(&old.address, address, Some(name)),
                None => Verdict::unsure(Reason::Reads(address.clone())),
            },
            (Some((_, operands)), _) => {
                Verdict::of_all(operands.iter().map(|it| self.triggered(it))).weakened()
            }
        }
    }

    /// Whether two sequences have the same items, in any order.
    pub(super) fn is_reordered(&self, old: &Symbolic, new: &Symbolic) -> bool {
        const MAX_ITEMS: usize = 64;
        let (Some(mut before), Some(after)) = (old.as_items(), new.as_items()) else {
            return false;
        };
        before.len() == after.len()
            && after.len() <= MAX_ITEMS
            && after.iter().all(|item| {
                let is_same = |old: &Symbolic| self.verdict(old, item).relation == Relation::Same;
                let position = before.iter().position(is_same);
                position.map(|it| before.swap_remove(it)).is_some()
            })
    }

    /// Whether a path, which may be opaque, may lead to an edited file.
    fn may_be_edited(&self, path: &Symbolic) -> bool {
        let name = path.file_name();
        self.edited_files.iter().any(|edited| name.may_be(edited))
    }
}

impl Symbolic {
    /// What is known of the last part of this path.
    pub(super) fn file_name(&self) -> FileName<'_> {
        let tail = match self.as_operation() {
            Some((Operation::Template, [.., tail])) => tail,
            _ => self,
        };
        FileName::of(tail.value.as_str().unwrap_or_default(), self.is_known())
    }
}

impl Verdict {
    /// The parts that it names are as secret as the wholes that they are in.
    fn hidden_as(mut self, old: &Symbolic, new: &Symbolic) -> Verdict {
        if let Reason::Values(parts) = &mut self.reason {
            let mark = old.value.mark.max(new.value.mark);
            **parts = parts.clone().map(|part| part.marked(mark));
        }
        self
    }
}

/// Whether both are sequences of one length, or mappings with the same keys.
fn have_same_keys(old: &Value, new: &Value) -> bool {
    match (old.as_mapping(), new.as_mapping()) {
        (Some(old), Some(new)) => old.keys().eq(new.keys()),
        _ => (old.as_sequence().zip(new.as_sequence()))
            .is_some_and(|(old, new)| old.items.len() == new.items.len()),
    }
}
