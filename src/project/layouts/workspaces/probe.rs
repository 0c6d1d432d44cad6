//! Evaluates a module in a made-up workspace, to see where its name is looked up.
//!
//! In the workspace `wsprobea`, `local.sizes[terraform.workspace]` misses the key `wsprobea`, and
//! `file("sites/${terraform.workspace}.yaml")` looks for `sites/wsprobea.yaml`. Putting the map's real keys, or the real
//! files' names, in the place of `wsprobea` gives the workspaces. This sees through locals, loops and module calls.

use super::derivation::Derivation;
use super::names::{self, Candidate, Lookup};
use super::{Workspace, placeholders};
use crate::base::source::Span;
use crate::base::world::paths::name_of;
use crate::base::world::{Accessed, EntryKind, Watched, World};
use crate::lang::expr::Miss;
use crate::lang::functions::Fault;
use crate::lang::syntax::Builtin;
use crate::lang::value::{Mark, Value};
use crate::plan::instances::{Evaluation, Goal, Setup, evaluate};
use crate::preflight::Prepared;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The parts of the made-up name. They survive `lower`, and contain no separator.
const MARKERS: [&str; 4] = ["wsprobea", "wsprobeb", "wsprobec", "wsprobed"];

/// How many values of one part of the name are tried in vain before it is clear that no other part depends on it.
const MAX_TRIES: usize = 3;

/// The keys that may or may not be deployed workspaces.
#[derive(Default)]
pub struct DoubtfulKeys {
    /// Their entries are much smaller than another of their map.
    pub sparse: placeholders::SparseKeys,
    /// They are named like environments, but other maps lack them, so they are not run as workspaces.
    pub passed_over: BTreeSet<String>,
}

pub fn workspaces(
    prepared: &Prepared<'_>,
    derivation: &Derivation,
    doubtful: &mut DoubtfulKeys,
) -> Vec<Workspace> {
    let whole = Probe::run(
        prepared,
        derivation,
        &derivation.workspace_for(MARKERS[0]).name,
    );
    let lookups = whole.lookups_of_name(derivation);
    let environment = |name: &str| derivation.workspace_named(name).environment;
    let mut passed_over = names::named_like_environments(&lookups, &environment);
    let names = names::environments(lookups, derivation, &environment);
    passed_over.retain(|name| !names.contains(name));
    let found: Vec<Workspace> = names
        .iter()
        .map(|name| derivation.workspace_named(name))
        .collect();
    doubtful.sparse.extend(
        whole
            .keys
            .iter()
            .flat_map(|(_, lookup)| placeholders::sparse_keys(lookup)),
    );
    // `split("-", terraform.workspace)[0]` gives a whole name of one part too, so parts go first.
    let Some(separator) = derivation
        .separator
        .as_deref()
        .filter(|_| found.is_empty() || derivation.has_parts)
    else {
        doubtful.passed_over = passed_over;
        return found;
    };
    let folder = prepared
        .loader
        .world()
        .absolute(&prepared.job.request.folder);
    let parts = Parts {
        prepared,
        derivation,
        separator,
        module_name: name_of(&folder),
    };
    let in_parts = (2..=MARKERS.len())
        .filter_map(|count| parts.workspaces(count))
        .find(|found| !found.is_empty());
    match in_parts {
        Some(in_parts) => in_parts,
        None if found.is_empty() => parts.after_module_name(),
        None => found,
    }
}

/// The search in code that cuts the name at a separator.
struct Parts<'a> {
    prepared: &'a Prepared<'a>,
    derivation: &'a Derivation,
    separator: &'a str,
    module_name: &'a str,
}

impl<'a> Parts<'a> {
    fn name_of(&self, parts: &[&str]) -> String {
        self.derivation
            .workspace_for(&parts.join(self.separator))
            .name
    }

    fn probe(&self, parts: &[&str]) -> Probe<'a> {
        Probe::run(self.prepared, self.derivation, &self.name_of(parts))
    }

    /// The workspaces whose names have this many parts. `None` if the code needs more.
    fn workspaces(&self, count: usize) -> Option<Vec<Workspace>> {
        let markers = &MARKERS[..count];
        let probe = Some(self.probe(markers)).filter(|probe| !probe.lacks_parts)?;
        let whole_names = probe.values_of(&probe.name, self.derivation);
        if !whole_names.is_empty() {
            return Some(
                whole_names
                    .iter()
                    .map(|name| self.derivation.workspace_named(name))
                    .collect(),
            );
        }
        let values: Vec<Vec<String>> = markers
            .iter()
            .map(|marker| probe.values_of(marker, self.derivation))
            .collect();
        // Each value of each part is used once. Not every combination need exist.
        let rows = values.iter().map(Vec::len).max().unwrap_or(0);
        let (mut found, mut has_nested_values) = (Vec::new(), false);
        for row in 0..rows {
            let part = |(marker, values): (&&'static str, &'_ Vec<String>)| {
                values
                    .get(row % values.len().max(1))
                    .map_or((*marker).to_owned(), String::clone)
            };
            let parts: Vec<String> = markers.iter().zip(&values).map(part).collect();
            let nested = if has_nested_values || row < MAX_TRIES {
                self.nested(&parts)
            } else {
                Vec::new()
            };
            has_nested_values |= !nested.is_empty();
            found.push((parts, nested));
        }
        let rows = found.into_iter().flat_map(|(parts, nested)| {
            if has_nested_values {
                nested
            } else {
                vec![parts]
            }
        });
        Some(rows.map(|parts| self.workspace(&parts)).collect())
    }

    /// Fills in a part whose values show only once the others are known. In `shop-live`, `shop` may name the file that
    /// lists `live`.
    fn nested(&self, parts: &[String]) -> Vec<Vec<String>> {
        let Some(open) = parts.iter().rposition(|part| has_marker(part)) else {
            return Vec::new();
        };
        let probe = self.probe(&parts.iter().map(String::as_str).collect::<Vec<_>>());
        let with = |value: String| [&parts[..open], &[value], &parts[open + 1..]].concat();
        probe
            .values_of(&parts[open], self.derivation)
            .into_iter()
            .map(with)
            .collect()
    }

    /// A part that picks nothing is taken from a name in the code, such as "shop-live", or else is the module's name.
    fn workspace(&self, parts: &[String]) -> Workspace {
        let mut examples = self
            .derivation
            .compared_names
            .iter()
            .map(|name| name.split(self.separator).collect::<Vec<_>>());
        let example = examples.find(|example| example.len() == parts.len());
        let filler = |position: usize| example.as_ref().map_or(self.module_name, |it| it[position]);
        let all = parts.iter().enumerate().map(|(position, part)| {
            if has_marker(part) {
                filler(position)
            } else {
                part
            }
        });
        let picked = parts
            .iter()
            .map(String::as_str)
            .filter(|part| !has_marker(part));
        Workspace {
            name: self.name_of(&all.collect::<Vec<_>>()),
            environment: picked.collect::<Vec<_>>().join(self.separator),
        }
    }

    /// `substr(terraform.workspace, length(local.app) + 1, -1)` needs a first part of the right length.
    fn after_module_name(&self) -> Vec<Workspace> {
        let environments = self
            .probe(&[self.module_name, MARKERS[0]])
            .values_of(MARKERS[0], self.derivation);
        let workspace = |environment: String| Workspace {
            name: self.name_of(&[self.module_name, &environment]),
            environment,
        };
        environments.into_iter().map(workspace).collect()
    }
}

/// What one evaluation looked for and did not find.
struct Probe<'w> {
    name: String,
    world: &'w dyn World,
    /// Each key that holds a marker, with what was there instead.
    keys: Vec<(String, Lookup)>,
    /// The position in `keys` of each key with its map, so that a map counts once however often it is read.
    positions: foldhash::HashMap<(String, Span, usize), usize>,
    accessed: Accessed,
    /// The code took a part of the name that it does not have.
    lacks_parts: bool,
}

fn has_marker(text: &str) -> bool {
    text.contains(&MARKERS[0][..MARKERS[0].len() - 1])
}

impl<'w> Probe<'w> {
    fn run(prepared: &Prepared<'w>, derivation: &Derivation, name: &str) -> Probe<'w> {
        let watched = Arc::new(Watched::new(prepared.loader.sources.world().clone()));
        let sources = prepared.loader.sources.with_world(watched.clone());
        let setup = Setup {
            sources: &sources,
            workspace: Some(name),
            is_root: true,
            starts_in_folder: true,
            uses_likely_values: true,
            common: None,
            ..prepared.setup()
        };
        let evaluation = evaluate(setup, Goal::Everything, |_| false);
        let mut probe = Probe {
            name: name.to_owned(),
            world: prepared.loader.world(),
            keys: Vec::new(),
            positions: Default::default(),
            accessed: watched.take_accessed(),
            lacks_parts: false,
        };
        probe.add_misses(&evaluation);
        // With `count = local.environment == "dev" ? 1 : 0`, the made-up workspace reaches no lookup in that block.
        let unreached = if probe.keys.is_empty() {
            &derivation.indexings[..]
        } else {
            &[]
        };
        for (list, value) in derivation.memberships.iter().chain(unreached) {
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
        let identity = (key.to_owned(), collection.origin.span, collection.weight());
        let position = *self.positions.entry(identity).or_insert(self.keys.len());
        if let Some((_, known)) = self.keys.get_mut(position) {
            known.is_required |= is_required;
            return;
        }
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

    /// The lookups that take the whole name, or the name without its prefix and suffix. Their candidates are whole names.
    fn lookups_of_name(&self, derivation: &Derivation) -> Vec<Lookup> {
        let mut lookups = self.lookups_of(&self.name, |_| true);
        if self.name != MARKERS[0] {
            let mut shortened = self.lookups_of(MARKERS[0], |text| !text.contains(&self.name));
            for candidate in shortened.iter_mut().flat_map(|it| &mut it.candidates) {
                candidate.name = derivation.workspace_for(&candidate.name).name;
            }
            lookups.append(&mut shortened);
        }
        lookups
    }

    fn values_of(&self, marker: &str, derivation: &Derivation) -> Vec<String> {
        names::environments(
            self.lookups_of(marker, |_| true),
            derivation,
            &str::to_owned,
        )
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
