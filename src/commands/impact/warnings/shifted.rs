//! `shifted-instances`: an edit to a list gives existing instances the arguments of their neighbours.
//!
//! With `names = ["api", "web", "jobs"]` and `count = length(var.names)`, removing `"web"` turns instance `[1]` into what
//! `[2]` was. The same happens under `for_each` when an element's position feeds `cidrsubnet`.

use super::ComparedRun;
use crate::analysis::lints::against_base::SHIFTED_INSTANCES;
use crate::base::source::Span;
use crate::base::words;
use crate::commands::impact::causes::{EditedPlace, Explanation};
use crate::commands::impact::changes::PlannedChange;
use crate::commands::impact::run::paired_values;
use crate::commands::impact::{Action, Revision, Revisions};
use crate::commands::snapshot::{InstanceKey, Relation};
use crate::lang::diagnostic::{Diagnostic, Message, plain};
use crate::lang::value::{Form, Value};
use foldhash::{HashMap, HashSet};

/// A list in which some elements have another position than before.
struct ShiftedList {
    span: Span,
    /// Where the elements that moved are written.
    moved: Revisions<Vec<Span>>,
    place: EditedPlace,
}

pub fn warnings(run: &ComparedRun<'_, '_>) -> Vec<Diagnostic> {
    let updates = run.planned.changes.iter().zip(run.explanations);
    let is_one_of_several = |change: &PlannedChange<'_>| !change.block().1.keys.is_empty();
    let updates: Vec<_> = updates
        .filter(|(it, _)| it.action == Action::Update && is_one_of_several(it))
        .collect();
    if updates.is_empty() {
        return Vec::new();
    }
    let lists = shifted_lists(run);
    let former_values = FormerValues::of(run);
    let mut groups: Vec<(&EditedPlace, Vec<&PlannedChange<'_>>)> = Vec::new();
    for (change, explanation) in updates {
        let takes_a_neighbours = former_values.has_those_of(change);
        let list = lists
            .iter()
            .find(|it| it.shifts(explanation, takes_a_neighbours));
        // A set, or the keys of a map, has no written order, but `count` gives it one.
        let is_of_a_set =
            || takes_a_neighbours && is_counted(change) && changes_its_count(run, change);
        let place = match list {
            Some(list) => Some(&list.place),
            None => explanation.places.first().filter(|_| is_of_a_set()),
        };
        let Some(place) = place else {
            continue;
        };
        // Each instance of a set points at an element of its own, and all of them belong in one warning.
        let block = change.block().1.header;
        let is_same = |(known, changes): &&mut (&EditedPlace, Vec<&PlannedChange<'_>>)| {
            known.span == place.span || (list.is_none() && changes[0].block().1.header == block)
        };
        match groups.iter_mut().find(is_same) {
            Some((_, changes)) => changes.push(change),
            None => groups.push((place, vec![change])),
        }
    }
    groups
        .iter()
        .map(|(place, changes)| warning(run, place, changes))
        .collect()
}

fn is_counted(change: &PlannedChange<'_>) -> bool {
    let mut parts = change.block().1.address.parts().iter();
    parts.any(|part| matches!(part.key, InstanceKey::Index(_)))
}

fn changes_its_count(run: &ComparedRun<'_, '_>, change: &PlannedChange<'_>) -> bool {
    let block = change.block().1.address.without_keys();
    let mut others = run
        .planned
        .changes
        .iter()
        .filter(|it| matches!(it.action, Action::Create | Action::Delete));
    others.any(|it| it.block().1.address.without_keys() == block)
}

fn warning(
    run: &ComparedRun<'_, '_>,
    place: &EditedPlace,
    changes: &[&PlannedChange<'_>],
) -> Diagnostic {
    let addresses = changes
        .iter()
        .map(|it| run.renderer.address(Revision::After, it.block().1));
    let summary = match changes.len() {
        1 => plain!(
            "this edit gives an existing instance the values of another position in the list"
        ),
        count => plain!(
            "this edit gives {count} existing instances the values of other positions in the list"
        ),
    };
    let help = match changes.iter().any(|it| is_counted(it)) {
        true => "add and remove only at the end of the list, or use `for_each` with `moved` blocks",
        false => "add and remove only at the end of the list, or write down each element's number",
    };
    Diagnostic::warning(SHIFTED_INSTANCES, summary)
        .at(
            place.span,
            "from here on, the elements have other positions",
        )
        .with(changes[0].block().1.header, "depends on those positions")
        .note(plain!(
            "{} would be updated or replaced",
            words::list(addresses)
        ))
        .help(help)
}

impl ShiftedList {
    /// Whether an update comes from this list: its input is now, or was, an element that moved. If it only uses an
    /// element's position, the sign is that it takes over another instance's value.
    fn shifts(&self, explanation: &Explanation, takes_a_neighbours: bool) -> bool {
        let has_moved_input = [Revision::After, Revision::Before]
            .into_iter()
            .any(|revision| {
                let causes = explanation.traced.changed_causes(revision);
                let mut moved = self.moved.get(revision).iter();
                moved.any(|element| causes.iter().any(|cause| element.contains(cause.span())))
            });
        let mut causes = explanation.traced.after.causes.iter();
        has_moved_input
            || (takes_a_neighbours && causes.any(|cause| cause.span().overlaps(self.span)))
    }
}

/// For each block and argument, the values that its updated and deleted instances give up and its new ones get.
struct FormerValues(HashSet<(String, String)>);

fn leaves<'c>(
    change: &'c PlannedChange<'_>,
    revision: Revision,
) -> impl Iterator<Item = (String, String)> + 'c {
    let block = change.block().1.address.without_keys();
    let differences = change
        .comparison
        .planned()
        .filter(|it| it.verdict.relation == Relation::Changed);
    differences.filter_map(move |it| {
        let value = if revision == Revision::After {
            &it.after
        } else {
            &it.before
        };
        let is_telling = value.is_wholly_known() && !value.is_null() && value.as_bool().is_none();
        is_telling.then(|| (format!("{block} {}", it.argument()), value.identity()))
    })
}

impl FormerValues {
    fn of(run: &ComparedRun<'_, '_>) -> FormerValues {
        let mut values = HashSet::default();
        for change in &run.planned.changes {
            values.extend(leaves(change, Revision::Before));
            if matches!(change.action, Action::Delete | Action::Create) {
                let block = change.block().1;
                for entry in block.arguments.value.entries() {
                    let argument = format!("{} {}", block.address.without_keys(), entry.key);
                    let all = [&entry.value].into_iter().chain(entry.value.children());
                    values.extend(all.map(|value| (argument.clone(), value.identity())));
                }
            }
        }
        FormerValues(values)
    }

    /// Whether the instance gets a value that another gives up, or hands its own to a new one.
    fn has_those_of(&self, change: &PlannedChange<'_>) -> bool {
        leaves(change, Revision::After).any(|leaf| self.0.contains(&leaf))
    }
}

fn shifted_lists(run: &ComparedRun<'_, '_>) -> Vec<ShiftedList> {
    let mut search = ListSearch {
        run,
        seen: HashSet::default(),
        found: Vec::new(),
    };
    for named in paired_values(run.finder.frames.map(|it| it.evaluation)) {
        search.look_into(&named.values.before, &named.values.after);
    }
    search.found
}

struct ListSearch<'s, 'r, 'a> {
    run: &'s ComparedRun<'r, 'a>,
    /// Many module instances are given the same value.
    seen: HashSet<(Span, Span, usize)>,
    found: Vec<ShiftedList>,
}

impl ListSearch<'_, '_, '_> {
    fn look_into(&mut self, old: &Value, new: &Value) {
        if !new.is_collection()
            || !self
                .seen
                .insert((old.origin.span, new.origin.span, new.weight()))
            || old.same_content(new)
        {
            return;
        }
        for entry in new.entries() {
            if let Some(before) = old.get(&entry.key) {
                self.look_into(before, &entry.value);
            }
        }
        if new.as_sequence().is_some_and(|it| it.form != Form::Set)
            && !self.add_if_shifted(old, new)
        {
            for (before, after) in old.items().iter().zip(new.items()) {
                self.look_into(before, after);
            }
        }
    }

    fn add_if_shifted(&mut self, old: &Value, new: &Value) -> bool {
        let positions = |list: &Value| {
            let mut positions: HashMap<String, Vec<usize>> = HashMap::default();
            for (position, item) in list.items().iter().enumerate() {
                positions.entry(item.identity()).or_default().push(position);
            }
            positions
        };
        let (old_positions, new_positions) = (positions(old), positions(new));
        let mut moved = Revisions {
            before: Vec::new(),
            after: Vec::new(),
        };
        for (identity, now) in &new_positions {
            if let (Some(&[before]), &[after]) =
                (old_positions.get(identity).map(Vec::as_slice), &now[..])
                && before != after
            {
                moved.before.push(old.items()[before].origin.span);
                moved.after.push(new.items()[after].origin.span);
            }
        }
        let is_shifted = !moved.after.is_empty();
        let first = old
            .items()
            .iter()
            .zip(new.items())
            .position(|(a, b)| !a.same_content(b));
        let place = |revision, value: &Value| {
            self.run
                .finder
                .edited_place(revision, Message::default(), value.origin.span)
        };
        if let Some(first) = first.filter(|_| is_shifted)
            && let Some(place) = place(Revision::After, &new.items()[first])
                .or_else(|| place(Revision::Before, &old.items()[first]))
                .or_else(|| place(Revision::After, new))
        {
            let span = new.origin.span;
            self.found.push(ShiftedList { span, moved, place });
        }
        is_shifted
    }
}
