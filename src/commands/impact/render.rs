//! Turns changes into text. A value that is secret in either revision is hidden in both.

use super::causes::EditedPlace;
use super::changes::{PlannedChange, UnsureBlock, WhyUnsure};
use super::run::paired_values;
use super::{ArgumentChange, EditCause, InstanceChange, Revision, Revisions, Unsure};
use crate::analysis::redact::{Finding, Location, Secrets};
use crate::base::source::Text;
use crate::base::words;
use crate::commands::snapshot::{
    BlockComparison, BlockKind, Difference, InstanceKey, PlannedBlock, Reason, Relation, Snapshot,
};
use crate::lang::diagnostic::quote;
use crate::lang::value::print::{self, HIDDEN, Printer};
use crate::lang::value::{Mark, PathStep, Role, Type, Value, convert};
use crate::plan::instances::Evaluation;
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// What stands for a secret key in an address.
pub const HIDDEN_KEY: &str = "[...]";

pub struct Renderer<'r> {
    secrets: Revisions<&'r Secrets<'r>>,
    /// The values of what only the other revision marks, such as a variable that has just become sensitive.
    secret_texts: BTreeSet<Text>,
    /// A variable or a local holds such a value, so no mark shows what was computed from it.
    hides_computed_values: bool,
}

impl<'r> Renderer<'r> {
    pub fn new(
        secrets: Revisions<&'r Secrets<'r>>,
        evaluations: Revisions<&Evaluation<'_>>,
        snapshots: &Revisions<Snapshot>,
    ) -> Self {
        let mut renderer = Renderer {
            secrets,
            secret_texts: BTreeSet::new(),
            hides_computed_values: false,
        };
        for named in paired_values(evaluations) {
            let is_secret = |value: &Value| value.deep_mark() > Mark::Plain;
            if is_secret(&named.values.before) || is_secret(&named.values.after) {
                renderer.add_secret_texts(&named.values.before, &named.values.after);
            }
        }
        if !snapshots.before.blocks.is_empty() && !snapshots.after.blocks.is_empty() {
            renderer.add_moved_secrets(snapshots);
        }
        renderer
    }

    /// An edit may rename a secret, or move it to another resource.
    fn add_moved_secrets(&mut self, snapshots: &Revisions<Snapshot>) {
        let variables = snapshots.map(|it| it.variables.iter().map(|(_, it)| &it.value));
        let marked = snapshots.zip(&variables);
        let marked = marked.map(|(snapshot, variables)| {
            let arguments = snapshot.blocks.iter().map(|it| &it.arguments.value);
            texts_in(arguments.chain((*variables).clone()), true)
        });
        let moved: BTreeSet<Text> = &marked.before ^ &marked.after;
        if !moved.is_empty() {
            let plain = texts_in(variables.before.chain(variables.after), false);
            self.hides_computed_values |= !plain.is_disjoint(&moved);
            self.secret_texts.extend(moved);
        }
    }

    fn add_secret_texts(&mut self, old: &Value, new: &Value) {
        match (old.mark > Mark::Plain, new.mark > Mark::Plain) {
            // Marks already follow these everywhere.
            (true, true) => {}
            (false, false) if old.as_mapping().is_some() && new.as_mapping().is_some() => {
                for entry in new.entries() {
                    if let Some(before) = old.get(&entry.key) {
                        self.add_secret_texts(before, &entry.value);
                    }
                }
            }
            (false, false) => {
                for (before, after) in old.items().iter().zip(new.items()) {
                    self.add_secret_texts(before, after);
                }
            }
            _ => {
                let is_marked = old.mark.max(new.mark) >= Mark::Secret;
                self.hides_computed_values |= is_marked && !texts_in([old, new], false).is_empty();
                self.add_leaves(old);
                self.add_leaves(new);
            }
        }
    }

    fn add_leaves(&mut self, value: &Value) {
        self.secret_texts
            .extend(leaf_text(value).filter(|text| !text.is_empty()));
        self.secret_texts
            .extend(value.entries().iter().map(|entry| entry.key.clone()));
        value.children().for_each(|child| self.add_leaves(child));
    }

    fn holds_a_secret_text(&self, text: &str) -> bool {
        // Anything shorter is in too many texts by chance.
        const SHORTEST_PART: usize = 4;
        let mut secrets = self.secret_texts.iter();
        secrets.any(|it| *it == text || (it.len() >= SHORTEST_PART && text.contains(it.as_str())))
    }

    fn may_be_computed_from_secret(&self, value: &Value) -> bool {
        self.hides_computed_values
            && value.origin.role != Role::Written
            && leaf_text(value).is_some()
    }

    fn is_secret(&self, revision: Revision, value: &Value) -> bool {
        let holds_text = |value: &Value| {
            let mut pending = vec![value];
            while let Some(value) = pending.pop() {
                let keys = value.entries().iter().map(|entry| entry.key.clone());
                if keys
                    .chain(leaf_text(value))
                    .any(|text| self.holds_a_secret_text(&text))
                {
                    return true;
                }
                if self.may_be_computed_from_secret(value) {
                    return true;
                }
                pending.extend(value.children());
            }
            false
        };
        value.deep_mark() > Mark::Plain
            || self
                .secrets
                .get(revision)
                .mark_secret_parts(value)
                .deep_mark()
                > Mark::Plain
            || (!self.secret_texts.is_empty() && holds_text(value))
    }

    /// Also hides the quoted lines of a warning if they show what the base marks.
    pub fn hide_in(&self, finding: &mut Finding) {
        if finding
            .steps()
            .any(|step| self.holds_a_secret_text(&step.line))
        {
            finding.hide_lines();
        }
    }

    /// The first `length` parts of a block's address, spelt as the engines spell it.
    pub fn address_prefix(
        &self,
        revision: Revision,
        block: &PlannedBlock,
        length: usize,
    ) -> String {
        let mut keys = block.keys.iter();
        let parts = block.address.parts()[..length].iter().map(|part| {
            let subscript = match &part.key {
                InstanceKey::None | InstanceKey::Unknown => return part.name.to_string(),
                InstanceKey::Index(index) => format!("[{index}]"),
                InstanceKey::Name(name) => format!("[{}]", print::quoted(name)),
            };
            let is_name = matches!(part.key, InstanceKey::Name(_));
            let is_hidden = keys
                .next()
                .is_some_and(|key| is_name && self.is_secret_key(revision, key));
            format!(
                "{}{}",
                part.name,
                if is_hidden { HIDDEN_KEY } else { &subscript }
            )
        });
        parts.collect::<Vec<_>>().join(".")
    }

    fn is_secret_key(&self, revision: Revision, key: &Value) -> bool {
        let shown = quote::about_shape(key, "key".to_owned(), "");
        self.secrets.get(revision).text(&shown).is_empty()
            || self.may_be_computed_from_secret(key)
            || key
                .as_str()
                .is_some_and(|text| self.holds_a_secret_text(text))
    }

    pub fn address(&self, revision: Revision, block: &PlannedBlock) -> String {
        self.address_prefix(revision, block, block.address.parts().len())
    }

    pub fn change(&self, change: &PlannedChange<'_>, places: &[EditedPlace]) -> InstanceChange {
        let (revision, block) = change.block();
        let moved = change.before.filter(|old| old.address != block.address);
        let is_certain = |it: &&Difference| it.verdict.relation == Relation::Changed;
        let differences = change.comparison.planned().filter(is_certain);
        // A neighbour may show that a value is a secret, as the `name` does in `{ name = "TOKEN", value = "abc" }`.
        let marked = LazyCell::new(|| {
            let blocks = change.before.into_iter().chain(change.after);
            Vec::from_iter(blocks.map(|it| it.arguments.value.clone().with_likely_secrets("")))
        });
        let mut arguments: Vec<ArgumentChange> = differences
            .map(|it| self.argument(block, it, &marked))
            .collect();
        // The changes in one hidden argument all look alike.
        arguments.dedup();
        if let (Relation::Changed, Reason::Reads(address)) = (
            change.comparison.triggers.relation,
            &change.comparison.triggers.reason,
        ) {
            arguments.push(ArgumentChange {
                name: "replace_triggered_by".to_owned(),
                path: "replace_triggered_by".to_owned(),
                before: "(unknown)".to_owned(),
                after: "(unknown)".to_owned(),
                note: Some(format!(
                    "replaced, since {} changes",
                    address.without_keys()
                )),
            });
        }
        InstanceChange {
            address: self.address(revision, block),
            block: block.address.without_keys(),
            action: change.action,
            previous_address: moved.map(|old| self.address(Revision::Before, old)),
            arguments,
            causes: places.iter().map(|place| self.cause(place)).collect(),
            is_protected: change.is_protected,
        }
    }

    pub fn cause(&self, place: &EditedPlace) -> EditCause {
        let name = self.secrets.get(place.named_in).text(&place.name);
        let cut = name.find('[').filter(|_| self.holds_a_secret_text(&name));
        EditCause {
            path: cut.map_or(name.clone(), |at| format!("{}{HIDDEN_KEY}", &name[..at])),
            location: Location::of(&place.file, place.span),
        }
    }

    /// `marked` has all the arguments in each revision, with their likely secrets marked.
    fn argument(
        &self,
        block: &PlannedBlock,
        difference: &Difference,
        marked: &[Value],
    ) -> ArgumentChange {
        let Difference {
            before,
            after,
            path,
            verdict,
            ..
        } = difference;
        let is_opaque = !before.is_known() || !after.is_known();
        let (old, new, note) = match &verdict.reason {
            Reason::Values(parts) if is_opaque => {
                (&parts[0], &parts[1], Some("in part".to_owned()))
            }
            Reason::Reads(address) => (
                before,
                after,
                Some(format!("follows {}", address.without_keys())),
            ),
            _ => (before, after, None),
        };
        let names = path.iter().filter_map(|step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => Some(name),
            PathStep::Index(_) => None,
        });
        let is_secret = |revision, whole: &Value, part: &Value| {
            let named = names
                .clone()
                .any(|name| part.clone().with_likely_secrets(name).deep_mark() > Mark::Plain);
            named || whole.mark > Mark::Plain || self.is_secret(revision, part)
        };
        let mut in_context = marked.iter().filter_map(|all| all.descendant(path));
        let is_hidden = holds_stored_secret(block.address.type_name(), difference.argument())
            || in_context.any(|part| part.mark > Mark::Plain)
            || is_secret(Revision::Before, before, old)
            || is_secret(Revision::After, after, new);
        let hidden = |value: &Value| if value.is_null() { "null" } else { HIDDEN }.to_owned();
        let [before, after] = match is_hidden {
            true => [hidden(old), hidden(new)],
            false => excerpts(old, new),
        };
        // The keys of a secret are part of it.
        let is_secret_key =
            |name: &Text| self.is_secret(Revision::After, &Value::string(name.clone()));
        let steps = match is_hidden || names.clone().skip(1).any(is_secret_key) {
            true => &[],
            false => &path[1..],
        };
        ArgumentChange {
            name: difference.argument().to_owned(),
            path: print::path(difference.argument(), steps),
            before,
            after,
            note,
        }
    }

    /// Such as ` (region: "a" -> "b")`. The other arguments of a provider are often credentials, so they are only named.
    fn region_and_version(&self, block: &PlannedBlock, comparison: &BlockComparison) -> String {
        let is_shown = |it: &&Difference| {
            matches!(block.kind, BlockKind::Provider | BlockKind::UnreadModule)
                && matches!(it.argument(), "region" | "version")
                && it.verdict.relation == Relation::Changed
        };
        let changes = comparison
            .planned()
            .filter(is_shown)
            .map(|it| self.argument(block, it, &[]));
        changes
            .map(|it| format!(" ({}: {} -> {})", it.path, it.before, it.after))
            .collect()
    }

    pub fn unsure(&self, unsure: &UnsureBlock<'_>) -> Unsure {
        let UnsureBlock {
            revision,
            block,
            why,
        } = unsure;
        let fate = if *revision == Revision::After {
            "added"
        } else {
            "removed"
        };
        let is_module = block.kind == BlockKind::UnreadModule;
        let mut is_knock_on = false;
        let reason = match why {
            WhyUnsure::Imported => {
                "it is imported, and the real object may differ from its arguments".to_owned()
            }
            WhyUnsure::Moved => "it is moved, with whatever instances it has".to_owned(),
            WhyUnsure::AddedOrRemoved if block.kind == BlockKind::Backend => {
                format!("it is {fate}, so another state may be used")
            }
            WhyUnsure::AddedOrRemoved if block.kind == BlockKind::Provider => {
                format!("it is {fate}, which may affect every resource of that provider")
            }
            WhyUnsure::AddedOrRemoved if is_module => {
                format!("it is {fate}, and its module is not on disk; try `--fetch`")
            }
            WhyUnsure::AddedOrRemoved => {
                format!("it is {fate}, and its instances cannot be known offline")
            }
            WhyUnsure::NoKnownCounterpart => {
                "its instances are known in only one of the two revisions".to_owned()
            }
            WhyUnsure::Differs(comparison) => {
                let mut verdicts = comparison.planned().map(|it| &it.verdict);
                is_knock_on = comparison.surroundings.relation == Relation::Same
                    && verdicts.all(|it| matches!(it.reason, Reason::Reads(_)));
                why_it_may_differ(block, comparison) + &self.region_and_version(block, comparison)
            }
        };
        Unsure {
            address: self.address(*revision, block),
            reason,
            is_knock_on,
        }
    }
}

/// Without a schema, only the names tell that the `value` of an `aws_ssm_parameter` may be a secret.
fn holds_stored_secret(resource_type: &str, argument: &str) -> bool {
    let is_store = resource_type
        .split('_')
        .any(|word| matches!(word, "secret" | "parameter" | "variable"));
    is_store
        && matches!(
            argument.rsplit('_').next(),
            Some("value" | "data" | "json" | "string")
        )
}

/// The text of the strings and numbers that are marked as secret, or of those that are not.
fn texts_in<'v>(
    values: impl IntoIterator<Item = &'v Value>,
    wants_secrets: bool,
) -> BTreeSet<Text> {
    let mut texts = BTreeSet::new();
    let mut pending: Vec<(&Value, bool)> = values.into_iter().map(|it| (it, false)).collect();
    while let Some((value, is_in_secret)) = pending.pop() {
        let is_secret = is_in_secret || value.mark >= Mark::Secret;
        if is_secret == wants_secrets {
            texts.extend(leaf_text(value).filter(|text| !text.is_empty()));
        }
        if !wants_secrets || is_secret || value.deep_mark() >= Mark::Secret {
            pending.extend(value.children().map(|child| (child, is_secret)));
        }
    }
    texts
}

fn leaf_text(value: &Value) -> Option<Text> {
    let is_telling = value.as_text().is_some() || value.as_number().is_some();
    convert(value, &Type::String)
        .ok()
        .filter(|_| is_telling)?
        .as_text()
        .cloned()
}

/// Two values on one line each. If they are long, the text starts shortly before their first difference.
fn excerpts(old: &Value, new: &Value) -> [String; 2] {
    const WIDTH: usize = 70;
    const CONTEXT: usize = 20;
    const MAX_PRINTED: usize = 100_000;
    let texts = [old, new].map(|value| Printer::default().line(value, MAX_PRINTED));
    let shared = texts[0]
        .chars()
        .zip(texts[1].chars())
        .take_while(|(a, b)| a == b)
        .count();
    let is_long = texts.iter().any(|text| text.chars().count() > WIDTH);
    let skipped = if is_long {
        shared.saturating_sub(CONTEXT)
    } else {
        0
    };
    texts.map(|text| {
        let rest: String = text.chars().skip(skipped).collect();
        format!(
            "{}{}",
            if skipped > 0 { "…" } else { "" },
            words::shorten(&rest, WIDTH)
        )
    })
}

fn why_it_may_differ(block: &PlannedBlock, comparison: &BlockComparison) -> String {
    let names = |is_wanted: &dyn Fn(&Difference) -> bool| {
        let names: BTreeSet<&str> = comparison
            .planned()
            .filter(|it| is_wanted(it))
            .map(Difference::argument)
            .collect();
        (!names.is_empty()).then(|| (words::list(&names), if names.len() == 1 { "s" } else { "" }))
    };
    if let Some((names, s)) = names(&|it| it.verdict.relation == Relation::Changed) {
        let consequence = match block.kind {
            BlockKind::UnreadModule => "and its module is not on disk; try `--fetch`",
            BlockKind::Provider => "which may affect every resource of that provider",
            BlockKind::Backend => "so another state may be used",
            _ => "in instances that cannot be known offline",
        };
        return format!("{names} change{s}, {consequence}");
    }
    let is_direct = |it: &&Difference| !matches!(it.verdict.reason, Reason::Reads(_));
    let difference = comparison
        .planned()
        .find(is_direct)
        .or(comparison.planned().next());
    let (subject, reason) = match difference {
        _ if comparison.surroundings.relation != Relation::Same => {
            (String::new(), &comparison.surroundings.reason)
        }
        Some(it) => (format!("`{}`", it.argument()), &it.verdict.reason),
        None => (
            "`replace_triggered_by`".to_owned(),
            &comparison.triggers.reason,
        ),
    };
    match reason {
        Reason::Instances => {
            "its `count` or `for_each` cannot be known offline, and may give other instances"
                .to_owned()
        }
        Reason::Provider => "it uses another provider configuration".to_owned(),
        Reason::Reads(address) => format!(
            "{subject} reads `{}`, which may change or be replaced",
            address.without_keys()
        ),
        Reason::Values(_) => {
            format!("{subject} cannot be known offline, and something that it depends on changes")
        }
        Reason::ComputedDifferently => {
            format!("{subject} is computed in another way, and cannot be known offline")
        }
        Reason::Conversion => {
            format!("{subject} differs only in type or order, which the provider may not see")
        }
        Reason::Sensitivity => format!(
            "{subject} is sensitive in only one revision, which a plan may show as an update"
        ),
        Reason::File => format!("{subject} reads a file that may be one of those edited"),
        Reason::Fails => format!("{subject} has an error in one of the two revisions"),
        Reason::Limit => format!("{subject} is past a limit on evaluation"),
    }
}
