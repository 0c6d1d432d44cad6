//! `renamed-instance`: one instance goes and a similar one comes, and no `moved` block joins them.
//!
//! If the key `logs` becomes `audit`, the engine destroys `aws_s3_bucket.a["logs"]` and creates `aws_s3_bucket.a["audit"]`.
//! The fix adds the `moved` block that keeps the bucket.

use super::ComparedRun;
use crate::analysis::lints::against_base::RENAMED_INSTANCE;
use crate::analysis::redact::Finding;
use crate::base::parallel;
use crate::base::source::Span;
use crate::commands::impact::changes::WhyUnsure;
use crate::commands::impact::pairs::is_deployed;
use crate::commands::impact::render::HIDDEN_KEY;
use crate::commands::impact::{Action, ImpactRequest, Revision};
use crate::commands::snapshot::{
    self, Address, AddressPart, BlockKind, Difference, InstanceKey, PlannedBlock, Reason, Snapshot,
    Unset,
};
use crate::lang::diagnostic::{Diagnostic, Fix, Safety, plain};
use crate::lang::syntax::parse_body;
use crate::lang::value::Value;
use crate::plan::config::Tree;
use crate::plan::instances::Goal;
use crate::preflight::{Prepared, contained};
use crate::project::discovery::Breadth;
use crate::project::repository::{Choice, Survey};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Past this many pairs of one type, only instances of the same block are compared.
const MAX_PAIRS: usize = 20_000;

/// A `moved` block that would join two instances, or two whole blocks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProposedMove {
    /// How many module calls lead to the module in which it belongs.
    depth: usize,
    /// From the root module.
    from: Address,
    to: Address,
    /// It renames a whole block, so it has no keys and holds in every run.
    is_of_code: bool,
}

struct Rename<'s> {
    old: &'s PlannedBlock,
    new: &'s PlannedBlock,
    proposed: ProposedMove,
}

pub fn warnings(run: &ComparedRun<'_, '_>) -> Vec<(Diagnostic, Vec<ProposedMove>)> {
    let (gone, come) = (
        only_in(run, Revision::Before),
        only_in(run, Revision::After),
    );
    if gone.is_empty() || come.is_empty() {
        return Vec::new();
    }
    let present = [run.snapshots.before, run.snapshots.after].map(prefixes);
    // One warning for each block that the `moved` blocks would follow.
    let mut groups: BTreeMap<String, Vec<Rename<'_>>> = BTreeMap::new();
    let mut seen = HashSet::default();
    for (old, new) in similar_pairs(run, &gone, &come) {
        let proposed = proposed_move(run, old, new, &present);
        let key = |address: &Address| match proposed.is_of_code {
            true => without_keys(address),
            false => address.clone(),
        };
        if seen.insert((key(&proposed.from), key(&proposed.to))) {
            let group = groups.entry(proposed.to.without_keys()).or_default();
            group.push(Rename { old, new, proposed });
        }
    }
    let with_moves = |renames: Vec<Rename<'_>>| {
        let warning = warning(run, &renames);
        (warning, renames.into_iter().map(|it| it.proposed).collect())
    };
    groups.into_values().map(with_moves).collect()
}

/// The instances that are deleted, or created. A module that is not on disk counts as one instance.
fn only_in<'r>(run: &ComparedRun<'r, '_>, revision: Revision) -> Vec<&'r PlannedBlock> {
    let action = if revision == Revision::After {
        Action::Create
    } else {
        Action::Delete
    };
    let resources = run.planned.changes.iter().filter(|it| it.action == action);
    let modules = run.planned.unsure.iter().filter(|it| {
        let is_one_module = it.block.kind == BlockKind::UnreadModule && it.block.address.is_known();
        is_one_module && it.revision == revision && matches!(it.why, WhyUnsure::AddedOrRemoved)
    });
    resources
        .map(|it| it.block().1)
        .chain(modules.map(|it| it.block))
        .collect()
}

fn without_keys(address: &Address) -> Address {
    let part = |part: &AddressPart| AddressPart {
        name: part.name.clone(),
        key: InstanceKey::None,
    };
    address.parts().iter().map(part).collect()
}

/// Every instance of a snapshot, and every module instance on the way to one.
fn prefixes(snapshot: &Snapshot) -> HashSet<&[AddressPart]> {
    let addresses = snapshot.blocks.iter().map(|block| block.address.parts());
    addresses
        .flat_map(|parts| (1..=parts.len()).map(move |length| &parts[..length]))
        .collect()
}

/// The pairs in which each of the two is more like the other than like any third.
fn similar_pairs<'s>(
    run: &ComparedRun<'_, '_>,
    gone: &[&'s PlannedBlock],
    come: &[&'s PlannedBlock],
) -> Vec<(&'s PlannedBlock, &'s PlannedBlock)> {
    type Groups<'s> = BTreeMap<String, [Vec<&'s PlannedBlock>; 2]>;
    let grouped = |blocks: [&[&'s PlannedBlock]; 2], key: &dyn Fn(&PlannedBlock) -> String| {
        let mut groups = Groups::new();
        for (side, blocks) in blocks.into_iter().enumerate() {
            blocks
                .iter()
                .for_each(|it| groups.entry(key(it)).or_default()[side].push(*it));
        }
        groups.into_values()
    };
    let by_block = |block: &PlannedBlock| block.address.without_keys();
    let by_type = |block: &PlannedBlock| block.address.type_name().to_owned();
    let mut pairs = Vec::new();
    let mut rest = [Vec::new(), Vec::new()];
    for [old, new] in grouped([gone, come], &by_block) {
        let found = best_matches(run, &old, &new);
        let is_taken = |it: &&PlannedBlock| {
            found
                .iter()
                .any(|(a, b)| std::ptr::eq(*a, *it) || std::ptr::eq(*b, *it))
        };
        // An instance that goes from a block which stays was not renamed to another block.
        let is_in_one_revision =
            |it: &&PlannedBlock| !is_taken(it) && (old.is_empty() || new.is_empty());
        rest[0].extend(old.iter().copied().filter(is_in_one_revision));
        rest[1].extend(new.iter().copied().filter(is_in_one_revision));
        pairs.extend(found);
    }
    let blocks = [run.snapshots.before, run.snapshots.after]
        .map(|it| it.blocks.iter().map(by_block).collect::<HashSet<_>>());
    rest[0]
        .retain(|it| !blocks[1].contains(&by_block(it)) && !is_declared(run, Revision::After, it));
    rest[1]
        .retain(|it| !blocks[0].contains(&by_block(it)) && !is_declared(run, Revision::Before, it));
    for [old, new] in grouped([&rest[0], &rest[1]], &by_type) {
        pairs.extend(best_matches(run, &old, &new));
    }
    pairs
}

/// Whether a revision has the block, though perhaps with no instance.
fn is_declared(run: &ComparedRun<'_, '_>, revision: Revision, block: &PlannedBlock) -> bool {
    let tree = run.finder.frames.get(revision).evaluation.setup.tree;
    let mut node = &tree.nodes[Tree::ROOT];
    for part in block.address.parts() {
        let Some(name) = part.name.strip_prefix("module.") else {
            return node.module.resources.has(&part.name);
        };
        match node.module.calls.id(name).map(|id| node.children[id]) {
            Some(Some(child)) => node = &tree.nodes[child],
            found => return found.is_some(),
        }
    }
    true
}

fn best_matches<'s>(
    run: &ComparedRun<'_, '_>,
    old: &[&'s PlannedBlock],
    new: &[&'s PlannedBlock],
) -> Vec<(&'s PlannedBlock, &'s PlannedBlock)> {
    if old.len() * new.len() > MAX_PAIRS {
        return Vec::new();
    }
    let scores: Vec<Vec<Option<Likeness>>> = old
        .iter()
        .map(|a| new.iter().map(|b| likeness(run, a, b)).collect())
        .collect();
    let only_best = |scores: Vec<Option<Likeness>>| {
        let best = scores.iter().flatten().max()?;
        let mut positions = (0..scores.len()).filter(|&it| scores[it].as_ref() == Some(best));
        positions.next().filter(|_| positions.next().is_none())
    };
    let matched = |(row, block): (usize, &&'s PlannedBlock)| {
        let column = only_best(scores[row].clone())?;
        let is_mutual = only_best(scores.iter().map(|it| it[column]).collect()) == Some(row);
        is_mutual.then_some((*block, new[column]))
    };
    old.iter().enumerate().filter_map(matched).collect()
}

/// The share of the values that stay, in percent, and then how many parts of the address do.
type Likeness = (usize, usize);

/// `None` if the two are too unlike to be one object.
fn likeness(run: &ComparedRun<'_, '_>, old: &PlannedBlock, new: &PlannedBlock) -> Option<Likeness> {
    let is_same_block = old.address.without_keys() == new.address.without_keys();
    let parts = old.address.parts().iter().zip(new.address.parts());
    let keys: Vec<(&str, &str)> = (parts.clone())
        .filter_map(|(a, b)| match (&a.key, &b.key) {
            (InstanceKey::Name(a), InstanceKey::Name(b)) if a != b => {
                Some((a.as_str(), b.as_str()))
            }
            _ => None,
        })
        .collect();
    // A name that is made from the key follows it, and a reference to a neighbour follows that one's rename.
    let follows_a_key = |old: &Value, new: &Value| {
        let texts = old.as_str().zip(new.as_str());
        texts.is_some_and(|(old, new)| keys.iter().any(|(from, to)| old.replace(from, to) == new))
    };
    let differences = run.snapshots.differences(old, new);
    let follows = |it: &&Difference| matches!(&it.verdict.reason, Reason::Values(values) if follows_a_key(&values[0], &values[1]));
    let is_reference = |it: &&Difference| matches!(it.verdict.reason, Reason::Reads(_));
    let (following, others): (Vec<_>, Vec<_>) = differences
        .iter()
        .filter(|it| !is_reference(it))
        .partition(follows);
    if others.iter().any(|it| it.argument() == "source") && old.kind == BlockKind::UnreadModule {
        return None;
    }
    let total = leaf_count(&old.arguments.value).max(leaf_count(&new.arguments.value));
    let differing: usize = others
        .iter()
        .map(|it| leaf_count(&it.before).max(leaf_count(&it.after)).max(1))
        .sum();
    let share = (100 * total.saturating_sub(differing))
        .checked_div(total)
        .unwrap_or(100);
    // `["alice"]` and `["bob"]` of a set have nothing but their keys, and are two users.
    let is_only_its_key = !following.is_empty() && differences.len() >= total;
    let needed = if is_same_block { 100 } else { 70 };
    let is_alike = match is_same_block && following.is_empty() {
        true => share >= 75,
        false => share >= needed && !is_only_its_key,
    };
    is_alike.then(|| {
        (
            share,
            parts.rev().filter(|(a, b)| a.name == b.name).count()
                + usize::from(
                    old.address.parts().last().map(|it| &it.key)
                        == new.address.parts().last().map(|it| &it.key),
                ),
        )
    })
}

fn leaf_count(value: &Value) -> usize {
    match value.is_collection() {
        true => value.children().map(leaf_count).sum(),
        false => usize::from(!value.is_null()),
    }
}

/// The shortest `moved` block for a pair. `present` has what exists before and after the edit.
fn proposed_move(
    run: &ComparedRun<'_, '_>,
    old: &PlannedBlock,
    new: &PlannedBlock,
    present: &[HashSet<&[AddressPart]>; 2],
) -> ProposedMove {
    let (mut from, mut to) = (old.address.parts(), new.address.parts());
    // If a whole module instance goes and another comes, that is the one to move.
    while let (Some((a, outer_from)), Some((b, outer_to))) = (from.split_last(), to.split_last())
        && a == b
        && !outer_from.is_empty()
        && !outer_to.is_empty()
        && !present[1].contains(outer_from)
        && !present[0].contains(outer_to)
    {
        (from, to) = (outer_from, outer_to);
    }
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let has_no_key = |parts: &[AddressPart]| {
        parts[shared..parts.len() - 1]
            .iter()
            .all(|it| it.key == InstanceKey::None)
    };
    let is_editable = (run.refactorings.node_at(&to[..shared]))
        .is_some_and(|it| it.module.files.iter().all(|file| !file.is_installed));
    let (last_from, last_to) = (&from[from.len() - 1], &to[to.len() - 1]);
    let is_of_code =
        is_editable && has_no_key(from) && has_no_key(to) && last_from.key == last_to.key;
    ProposedMove {
        depth: if is_of_code { shared } else { 0 },
        from: from.iter().cloned().collect(),
        to: to.iter().cloned().collect(),
        is_of_code,
    }
}

/// The two addresses as the `moved` block writes them.
fn spelt(run: &ComparedRun<'_, '_>, rename: &Rename<'_>) -> [String; 2] {
    let ProposedMove {
        depth,
        from,
        to,
        is_of_code,
    } = &rename.proposed;
    [
        (Revision::Before, rename.old, from),
        (Revision::After, rename.new, to),
    ]
    .map(|(revision, block, address)| match is_of_code {
        true => address.parts()[*depth..]
            .iter()
            .cloned()
            .collect::<Address>()
            .without_keys(),
        false => run
            .renderer
            .address_prefix(revision, block, address.parts().len()),
    })
}

fn warning(run: &ComparedRun<'_, '_>, renames: &[Rename<'_>]) -> Diagnostic {
    let first = &renames[0];
    let moves: Vec<[String; 2]> = renames.iter().map(|it| spelt(run, it)).collect();
    let [from, to] = &moves[0];
    let places = run.finder.of_existence(Revision::After, first.new).places;
    let place = places
        .iter()
        .find(|it| run.prepared.loader.sources.file(it.span).is_some());
    let mut warning = Diagnostic::warning(
        RENAMED_INSTANCE,
        plain!("`{from}` would be destroyed, and `{to}` created in its place"),
    )
    .at(
        place.map_or(first.new.header, |it| it.span),
        "this looks like a rename",
    );
    if moves.len() > 1 {
        warning = warning.note(plain!("the same holds for {} more", moves.len() - 1));
    }
    let is_hidden = moves
        .iter()
        .flatten()
        .any(|address| address.contains(HIDDEN_KEY));
    let text = moves
        .iter()
        .map(|[from, to]| format!("\n\nmoved {{\n  from = {from}\n  to   = {to}\n}}"));
    let fix = end_of_block(run, &first.proposed)
        .filter(|_| !is_hidden)
        .map(|end| {
            Fix::replace(
                Safety::Unsafe,
                "add a `moved` block",
                end,
                plain!("{}", text.collect::<String>()),
            )
        });
    warning
        .help(plain!(
            "to keep it, add a `moved` block with `from = {from}` and `to = {to}`"
        ))
        .fix_if(fix)
}

/// The end of the last line of the block that a `moved` block should follow.
fn end_of_block(run: &ComparedRun<'_, '_>, proposed: &ProposedMove) -> Option<Span> {
    let (calls, rest) = proposed.to.parts().split_at(proposed.depth);
    let module = &run.refactorings.node_at(calls)?.module;
    let header = match rest[0].name.strip_prefix("module.") {
        Some(name) => module.calls.get(name)?.header,
        None => module.resources.get(&rest[0].name)?.header,
    };
    let file = run
        .prepared
        .loader
        .sources
        .file(header)
        .filter(|it| !it.name.ends_with(".json"))?;
    let parsed = parse_body(&file);
    let block = parsed
        .body
        .blocks
        .iter()
        .find(|block| block.span.contains(header))?;
    let end = file.line(file.line_of(file.range(block.span).end)).end;
    Some(file.span(end..end))
}

/// A `moved` block with keys is read by every run of its root module. The engine refuses it in a run that still has the
/// old instance, and two runs may rename one key differently. There the fix is dropped, and the help changed.
pub fn with_fixes_that_hold(
    warnings: Vec<(&Path, Finding, Vec<ProposedMove>)>,
    request: &ImpactRequest<'_>,
) -> Vec<Finding> {
    let mut wanted: HashMap<&Path, Vec<&ProposedMove>> = HashMap::default();
    for (module, _, moves) in &warnings {
        for proposed in moves.iter().filter(|it| !it.is_of_code) {
            wanted.entry(module).or_default().push(proposed);
        }
    }
    let refused = refused_moves(&wanted, request);
    let checked = |(module, mut finding, moves): (&Path, Finding, Vec<ProposedMove>)| {
        if moves
            .into_iter()
            .any(|it| refused.contains(&(module.to_owned(), it)))
        {
            finding.fixes.clear();
            finding
                .notes
                .push("a `moved` block would not suit every environment of this module".to_owned());
            finding.helps = vec!["to keep it, rename it in the other environments too, or use `state mv` in this one".to_owned()];
        }
        finding
    };
    warnings.into_iter().map(checked).collect()
}

fn refused_moves(
    wanted: &HashMap<&Path, Vec<&ProposedMove>>,
    request: &ImpactRequest<'_>,
) -> HashSet<(PathBuf, ProposedMove)> {
    let mut refused = HashSet::default();
    if wanted.is_empty() {
        return refused;
    }
    let loader = request.loaders.after;
    let named: Vec<_> = wanted
        .keys()
        .map(|module| loader.world().absolute(module))
        .collect();
    let survey = Survey::of(loader, &named, Breadth::Likely);
    for (module, moves) in wanted {
        let runs = survey.found.of_module(&loader.world().absolute(module));
        let mut tasks = survey.tasks(runs.iter()).unwrap_or_default();
        tasks.retain(is_deployed);
        // With `-var`, the command line describes the one run that has no file of its own.
        if matches!(request.choice, Choice::Complete { .. }) {
            tasks.retain(|task| task.run.as_ref().is_some_and(|run| run.has_inputs()));
        }
        let still_there = parallel::map(&tasks, "comparing", |task| {
            let take = |loader: &_, job: &_| {
                let prepared = Prepared::new(loader, job, task.rules());
                Snapshot::of(
                    &prepared,
                    &snapshot::evaluate(&prepared, Goal::Everything, Unset::HasItsDefault),
                )
            };
            let snapshot = contained(|| task.with_job(loader, take)).ok().flatten();
            let present = snapshot
                .as_ref()
                .filter(|it| !it.is_incomplete)
                .map(prefixes);
            let may_have = |from: &Address| {
                present
                    .as_ref()
                    .is_none_or(|present| may_be_among(from, present))
            };
            moves
                .iter()
                .map(|it| may_have(&it.from))
                .collect::<Vec<bool>>()
        });
        for (position, proposed) in moves.iter().enumerate() {
            let is_contested = moves
                .iter()
                .any(|it| (it.from == proposed.from) != (it.to == proposed.to));
            if is_contested || still_there.iter().any(|run| run[position]) {
                refused.insert((module.to_path_buf(), (*proposed).clone()));
            }
        }
    }
    refused
}

fn may_be_among(address: &Address, present: &HashSet<&[AddressPart]>) -> bool {
    let parts = address.parts();
    present.contains(parts)
        || (0..parts.len()).any(|depth| {
            let mut unknown = parts[..=depth].to_vec();
            unknown[depth].key = InstanceKey::Unknown;
            present.contains(&unknown[..])
        })
}
