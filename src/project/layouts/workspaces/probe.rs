//! Evaluates a module in a made-up workspace, to see where its name is looked up.
//!
//! In the workspace `wsprobea`, `local.sizes[terraform.workspace]` misses the key `wsprobea`, and
//! `file("sites/${terraform.workspace}.yaml")` looks for `sites/wsprobea.yaml`. Putting the map's real keys, or the real
//! files' names, in the place of `wsprobea` gives the workspaces. This sees through locals, loops and module calls.

use super::Workspace;
use super::derivation::Derivation;
use super::names::{self, Candidate, Lookup};
use crate::base::source::Span;
use crate::base::world::paths::name_of;
use crate::base::world::{Accessed, EntryKind, Watched, World};
use crate::lang::expr::Miss;
use crate::lang::functions::Fault;
use crate::lang::syntax::Builtin;
use crate::lang::value::{Mark, Value};
use crate::plan::instances::{Evaluation, Goal, Setup, evaluate};
use crate::preflight::Prepared;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The parts of the made-up name. They survive `lower`, and contain no separator.
const MARKERS: [&str; 4] = ["wsprobea", "wsprobeb", "wsprobec", "wsprobed"];

pub fn workspaces(prepared: &Prepared<'_>, derivation: &Derivation<'_>) -> Vec<Workspace> {
    let whole = Probe::run(
        prepared,
        derivation,
        &derivation.workspace_for(MARKERS[0]).name,
    );
    let found = whole.workspaces(derivation);
    match &derivation.separator {
        // `split("-", terraform.workspace)[0]` passes a name of one part, but the other parts are then missing.
        Some(separator) if found.is_empty() || whole.lacks_parts => {
            let in_parts = from_parts(prepared, derivation, separator);
            if in_parts.is_empty() { found } else { in_parts }
        }
        _ => found,
    }
}

/// For code that cuts the name at a separator. Names with more and more parts are tried, until one has enough.
fn from_parts(
    prepared: &Prepared<'_>,
    derivation: &Derivation<'_>,
    separator: &str,
) -> Vec<Workspace> {
    let own_name = prepared
        .loader
        .world()
        .absolute(&prepared.job.request.folder);
    let own_name = name_of(&own_name);
    for count in 2..=MARKERS.len() {
        let name = derivation
            .workspace_for(&MARKERS[..count].join(separator))
            .name;
        let probe = Probe::run(prepared, derivation, &name);
        if probe.lacks_parts {
            continue;
        }
        let whole_names = probe.values_of(&name);
        if !whole_names.is_empty() {
            return whole_names
                .iter()
                .map(|name| derivation.workspace_named(name))
                .collect();
        }
        let parts: Vec<Vec<String>> = MARKERS[..count]
            .iter()
            .map(|marker| probe.values_of(marker))
            .collect();
        // A part that picks nothing is taken from a name in the code, such as "shop-live".
        let example = derivation
            .compared_names
            .iter()
            .map(|name| name.split(separator).collect::<Vec<_>>());
        let example = example.into_iter().find(|parts| parts.len() == count);
        // Each value of each part is used once. Not every combination need exist.
        let workspace = |row: usize| {
            let part = |(position, values): (usize, &Vec<String>)| match values.len() {
                0 => example
                    .as_ref()
                    .map_or(own_name, |it| it[position])
                    .to_owned(),
                length => values[row % length].clone(),
            };
            let picked = parts
                .iter()
                .enumerate()
                .filter(|(_, values)| !values.is_empty());
            let all: Vec<String> = parts.iter().enumerate().map(part).collect();
            Workspace {
                environment: picked.map(part).collect::<Vec<_>>().join(separator),
                ..derivation.workspace_for(&all.join(separator))
            }
        };
        let found: Vec<Workspace> = (0..parts.iter().map(Vec::len).max().unwrap_or(0))
            .map(workspace)
            .collect();
        if !found.is_empty() {
            return found;
        }
    }
    // `substr(terraform.workspace, length(local.app) + 1, -1)` needs a prefix of the right length.
    let prefix = format!("{own_name}{separator}");
    let probe = Probe::run(prepared, derivation, &format!("{prefix}{}", MARKERS[0]));
    let workspace = |environment: String| Workspace {
        name: format!("{prefix}{environment}"),
        environment,
    };
    probe
        .values_of(MARKERS[0])
        .into_iter()
        .map(workspace)
        .collect()
}

/// What one evaluation looked for in vain.
struct Probe<'w> {
    name: String,
    world: &'w dyn World,
    /// Each key that holds a marker, with what was there instead.
    keys: Vec<(String, Lookup)>,
    accessed: Accessed,
    /// The code took a part of the name that it does not have.
    lacks_parts: bool,
}

fn has_marker(text: &str) -> bool {
    text.contains(&MARKERS[0][..MARKERS[0].len() - 1])
}

impl<'w> Probe<'w> {
    fn run(prepared: &Prepared<'w>, derivation: &Derivation<'_>, name: &str) -> Probe<'w> {
        let watched = Arc::new(Watched::new(prepared.loader.sources.world().clone()));
        let sources = prepared.loader.sources.with_world(watched.clone());
        let setup = Setup {
            sources: &sources,
            workspace: Some(name),
            ..prepared.setup()
        };
        let evaluation = evaluate(setup, Goal::Everything, |_| false);
        let mut probe = Probe {
            name: name.to_owned(),
            world: prepared.loader.world(),
            keys: Vec::new(),
            accessed: watched.take_accessed(),
            lacks_parts: false,
        };
        probe.add_misses(&evaluation);
        for &(list, value) in &derivation.memberships {
            let value_of = |expr| evaluate(setup, Goal::Expression(&[], expr), |_| false).answer;
            let collection = list
                .as_builtin(Builtin::Keys)
                .and_then(<[_]>::first)
                .unwrap_or(list);
            if let Some((collection, key)) = value_of(collection).zip(value_of(value)) {
                probe.add_key(&key, &collection, false, &evaluation);
            }
        }
        probe
    }

    fn add_misses(&mut self, evaluation: &Evaluation<'_>) {
        let mut failing: foldhash::HashSet<Span> = Default::default();
        for mistake in &evaluation.failures.mistakes {
            failing.extend(mistake.also_at.iter().chain([&mistake.failure.at]));
            let indexed = match &mistake.failure.fault {
                Fault::MissingKey { collection, .. } => collection,
                _ => &mistake.failure.culprit,
            };
            self.lacks_parts |= indexed
                .items()
                .iter()
                .filter_map(Value::as_str)
                .any(has_marker);
        }
        for Miss {
            mapping, key, at, ..
        } in &evaluation.events.expressions.misses
        {
            let is_required = failing
                .iter()
                .any(|failure| failure.file == at.file && failure.end == at.end);
            self.add_key(key, mapping, is_required, evaluation);
        }
    }

    /// `collection` is a map, or a list of names.
    fn add_key(
        &mut self,
        key: &Value,
        collection: &Value,
        is_required: bool,
        evaluation: &Evaluation<'_>,
    ) {
        // A workspace's name is printed, so none is taken from a secret.
        let Some(key) = key
            .as_str()
            .filter(|key| has_marker(key) && collection.mark == Mark::Plain)
        else {
            return;
        };
        let reads = &evaluation.events.expressions.reads;
        let entries = collection.entries().iter().map(|entry| Candidate {
            name: entry.key.to_string(),
            value: Some(entry.value.clone()),
            is_read_by_name: reads.contains(&entry.origin.span),
        });
        let listed = collection
            .items()
            .iter()
            .filter(|item| !item.has_secret())
            .filter_map(Value::as_str);
        let listed = listed.map(|name| Candidate {
            name: name.to_owned(),
            value: None,
            is_read_by_name: false,
        });
        let candidates = entries.chain(listed).collect();
        self.keys.push((
            key.to_owned(),
            Lookup {
                candidates,
                is_required,
            },
        ));
    }

    fn workspaces(&self, derivation: &Derivation<'_>) -> Vec<Workspace> {
        // A lookup takes either the whole name or the name without its prefix and suffix.
        let mut lookups = self.lookups_of(&self.name, |_| true);
        if self.name != MARKERS[0] {
            let mut shortened = self.lookups_of(MARKERS[0], |text| !text.contains(&self.name));
            for candidate in shortened.iter_mut().flat_map(|it| &mut it.candidates) {
                candidate.name = derivation.workspace_for(&candidate.name).name;
            }
            lookups.append(&mut shortened);
        }
        let environment = |name: &str| derivation.workspace_named(name).environment;
        let names = names::environments(&lookups, &environment);
        names
            .iter()
            .map(|name| derivation.workspace_named(name))
            .collect()
    }

    fn values_of(&self, marker: &str) -> Vec<String> {
        names::environments(&self.lookups_of(marker, |_| true), &str::to_owned)
    }

    /// The lookups whose key or path holds `marker`, each with what could stand in its place.
    fn lookups_of(&self, marker: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Lookup> {
        let is_wanted = |text: &str| {
            text.contains(marker) && is_wanted(text) && !has_marker(&text.replace(marker, ""))
        };
        let mut lookups = Vec::new();
        for (key, lookup) in self.keys.iter().filter(|(key, _)| is_wanted(key)) {
            let fitting = lookup.candidates.iter().filter_map(|candidate| {
                Some(Candidate {
                    name: filling(key, marker, &candidate.name)?.to_owned(),
                    ..candidate.clone()
                })
            });
            lookups.push(Lookup {
                candidates: fitting.collect(),
                is_required: lookup.is_required,
            });
        }
        let paths = self
            .accessed
            .files
            .iter()
            .chain(&self.accessed.listed_folders);
        let paths = paths.filter(|path| path.to_str().is_some_and(is_wanted));
        lookups.extend(paths.map(|path| self.files_like(path, marker)));
        lookups
    }

    /// The files or folders whose paths differ from this one only in the marker.
    fn files_like(&self, path: &Path, marker: &str) -> Lookup {
        let first_marked = path
            .ancestors()
            .filter(|it| name_of(it).contains(marker))
            .last()
            .unwrap_or(path);
        let entries = first_marked
            .parent()
            .and_then(|folder| self.world.list(folder).ok());
        let candidate = |name: &str| {
            let value = filling(name_of(first_marked), marker, name)?;
            let file = PathBuf::from(path.to_str()?.replace(marker, value));
            let is_folder = matches!(self.world.kind(&file).ok()?, EntryKind::Folder);
            (is_folder == self.accessed.listed_folders.contains(path)).then(|| Candidate {
                name: value.to_owned(),
                value: None,
                is_read_by_name: self.accessed.files.contains(&file),
            })
        };
        Lookup {
            candidates: entries
                .iter()
                .flatten()
                .filter_map(|entry| candidate(entry.name.to_str()?))
                .collect(),
            is_required: false,
        }
    }
}

/// What must stand in the place of each `marker` in `pattern` to give `text`: `prod` for `X.yaml` and `prod.yaml`.
fn filling<'t>(pattern: &str, marker: &str, text: &'t str) -> Option<&'t str> {
    let count = pattern.matches(marker).count();
    let length = (text.len() + count * marker.len())
        .checked_sub(pattern.len())?
        .checked_div(count)?;
    let value = text.get(pattern.find(marker)?..)?.get(..length)?;
    (pattern.replace(marker, value) == text).then_some(value)
}
