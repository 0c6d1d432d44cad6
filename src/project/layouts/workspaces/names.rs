//! Decides which keys of a map, or which files of a folder, are environments.
//!
//! ```hcl
//! settings = {
//!   common  = { team = "web" }   # no: shared by all
//!   project = "shop"             # no: not shaped like the others
//!   dev     = { size = 1 }
//!   blue    = { size = 9 }
//! }
//! ```

use super::derivation::Derivation;
use crate::base::words;
use crate::lang::value::Value;
use crate::project::discovery::naming;
use std::collections::{BTreeMap, BTreeSet};

/// Files of other tools, which may lie beside those that a workspace names.
const OTHER_FILES: [&str; 9] = [
    "atlantis",
    "atmos",
    "digger",
    "docker-compose",
    "mkdocs",
    "package",
    "readme",
    "renovate",
    "schema",
];

/// Names that are real workspaces in some repositories, and hold shared values in others.
const AMBIGUOUS: [&str; 3] = ["default", "global", "shared"];

/// The most characters that HCP Terraform allows in a workspace's name.
const MAX_LENGTH: usize = 90;

/// One place where the workspace picks among several things.
pub struct Lookup {
    pub candidates: Vec<Candidate>,
    /// The plan fails if there is nothing to pick, as there is no `try` or fallback.
    pub is_required: bool,
}

#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    /// The value of a map's entry.
    pub value: Option<Value>,
    /// The code also reads it in every workspace.
    pub is_read_by_name: bool,
}

/// The names of the candidates that are environments, in order. `short` drops a prefix that they all have.
pub fn environments(
    mut lookups: Vec<Lookup>,
    derivation: &Derivation,
    short: &dyn Fn(&str) -> String,
) -> Vec<String> {
    for lookup in &mut lookups {
        correct_typos(lookup, derivation);
    }
    let lookups = &lookups[..];
    // For each name, how many required lookups have it.
    let mut support: BTreeMap<&str, usize> = BTreeMap::new();
    let mut refused = BTreeSet::new();
    for lookup in lookups {
        let usual = UsualShape::of(lookup, short);
        for candidate in &lookup.candidates {
            if is_environment(candidate, &short(&candidate.name), &usual) {
                *support.entry(&candidate.name).or_default() += usize::from(
                    lookup.is_required && !candidate.value.as_ref().is_some_and(is_only_an_example),
                );
            } else {
                refused.insert(candidate.name.as_str());
            }
        }
    }
    support.retain(|name, _| !refused.contains(name));

    // A name that some required map lacks is either forgotten there, or is not an environment of this module: several
    // modules may share one map of all accounts. It is taken as forgotten if most maps have it, or if it is the only one.
    let required = lookups.iter().filter(|lookup| lookup.is_required).count();
    let in_half: Vec<&str> = support
        .iter()
        .filter(|(_, count)| required > 0 && **count * 2 == required)
        .map(|(name, _)| *name)
        .collect();
    let lone = match in_half[..] {
        [name] => Some(name),
        // One of the two is a typo of the other.
        [a, b] if words::nearest(&short(a), [short(b).as_str()]).is_some() => {
            Some(if has_environment_word(&short(b)) {
                b
            } else {
                a
            })
        }
        _ => None,
    };
    support.retain(|name, count| required == 0 || *count * 2 > required || Some(*name) == lone);
    let names: Vec<&str> = support.into_keys().collect();
    let absent = not_deployed(&names, lookups, &|name| {
        derivation.literal_keys.contains(name) || derivation.literal_keys.contains(&*short(name))
    });
    let kept = names.into_iter().filter(|name| !absent.contains(name));
    kept.map(str::to_owned).collect()
}

/// The keys such as `prod` that have values in some required map.
pub fn named_like_environments(
    lookups: &[Lookup],
    short: &dyn Fn(&str) -> String,
) -> BTreeSet<String> {
    let required = lookups.iter().filter(|lookup| lookup.is_required);
    let candidates = required.flat_map(|lookup| &lookup.candidates);
    let has_values = |value: &Value| !is_empty(value) && !is_only_an_example(value);
    candidates
        .filter(|it| is_valid(&it.name) && has_environment_word(&short(&it.name)))
        .filter(|it| it.value.as_ref().is_some_and(has_values))
        .map(|it| it.name.clone())
        .collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_collection() && value.child_count() == 0
}

/// Takes `productin` for `production`, so that the run in `production` finds the typo. A lookup with a fallback would
/// not fail there, unless the code also spells the name out, as `var.sizes["default"]` does.
fn correct_typos(lookup: &mut Lookup, derivation: &Derivation) {
    let is_needed = |name: &str| lookup.is_required || derivation.literal_keys.contains(name);
    let written: BTreeSet<String> = lookup.candidates.iter().map(|it| it.name.clone()).collect();
    // A spelling that the code itself uses is meant.
    let candidates = lookup.candidates.iter_mut();
    for candidate in candidates.filter(|it| !derivation.literal_keys.contains(&*it.name)) {
        let correct = |word: &String| {
            Some(
                candidate
                    .name
                    .replace(word, naming::misspelt_environment(word)?),
            )
        };
        let corrected = naming::words(&candidate.name).iter().find_map(correct);
        if let Some(name) = corrected.filter(|name| is_needed(name) && !written.contains(name)) {
            candidate.name = name;
        }
    }
}

/// A name that a required map lacks was either forgotten there, or is no environment of this module. It is taken as
/// forgotten only if one slip explains it, and the name has values of its own elsewhere.
fn not_deployed<'n>(
    names: &[&'n str],
    lookups: &[Lookup],
    is_spelt_out: &dyn Fn(&str) -> bool,
) -> BTreeSet<&'n str> {
    let candidates = lookups.iter().flat_map(|lookup| &lookup.candidates);
    let with_values: BTreeSet<&str> = candidates
        .filter(|it| !it.value.as_ref().is_some_and(is_empty))
        .map(|it| it.name.as_str())
        .collect();
    // `local.accounts["sandbox"]` gives that entry a use of its own.
    let has_other_use = |name: &str| {
        let is_production = |word: &String| naming::environment(word) == Some("prod");
        is_spelt_out(name) && !naming::words(name).iter().any(is_production)
    };
    let (mut absent, mut lacked_before) = (BTreeSet::new(), BTreeSet::new());
    for lookup in lookups.iter().filter(|lookup| lookup.is_required) {
        let own: BTreeSet<&str> = lookup
            .candidates
            .iter()
            .map(|it| it.name.as_str())
            .collect();
        let lacking: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| !own.contains(name))
            .collect();
        // A map that has none of the names is about something else.
        if lacking.len() == names.len() {
            continue;
        }
        for &name in &lacking {
            let is_one_slip = lacked_before.insert(name) && lacking.len() == 1;
            if !is_one_slip || !with_values.contains(name) || has_other_use(name) {
                absent.insert(name);
            }
        }
    }
    absent
}

/// As `{ example_var = "data" }` is. Such an entry does not show that its environment exists.
fn is_only_an_example(value: &Value) -> bool {
    let is_example = |key: &str| {
        naming::words(key)
            .iter()
            .any(|word| naming::is_example(word))
    };
    !value.entries().is_empty() && value.entries().iter().all(|entry| is_example(&entry.key))
}

fn has_environment_word(name: &str) -> bool {
    naming::words(name)
        .iter()
        .any(|word| naming::environment(word).is_some())
}

/// Whether a variable file or its folder, called this, may be named after one workspace.
pub fn may_name_a_file_of_one(name: &str) -> bool {
    let is_specific = |word: &String| {
        !naming::is_generic(word) && !naming::is_shared(word) && !naming::is_example(word)
    };
    is_valid(name) && naming::words(name).iter().any(is_specific)
}

fn is_valid(name: &str) -> bool {
    name.len() <= MAX_LENGTH
        && name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

fn is_environment(candidate: &Candidate, name: &str, usual: &UsualShape<'_>) -> bool {
    let lower = name.to_lowercase();
    let words = naming::words(name);
    let is_unusual = candidate
        .value
        .as_ref()
        .map(|value| usual.lacks_keys(value));
    if !is_valid(name) || words.iter().any(|word| naming::is_example(word)) {
        false
    } else if has_environment_word(name) {
        true
    } else if AMBIGUOUS.contains(&lower.as_str()) {
        // As a fallback it has all that the others have. As a base that others are merged over, it need not.
        !is_unusual.unwrap_or(candidate.is_read_by_name)
    } else if words.iter().all(|word| {
        naming::is_shared(word)
            || naming::is_generic(word) && word != "live" && word != "main" && word != "root"
    }) {
        false
    } else if let Some(value) = &candidate.value {
        !(usual.is_unrelated(value) || (candidate.is_read_by_name && usual.lacks_keys(value)))
    } else {
        !candidate.is_read_by_name && !OTHER_FILES.contains(&lower.as_str())
    }
}

/// What the entries of a map have in common.
struct UsualShape<'a> {
    /// The keys that all entries have, apart from those that are clearly shared.
    keys: BTreeSet<&'a str>,
    /// The keys that any entry with a name such as `dev` has. `None` unless those entries are all maps.
    keys_of_known: Option<BTreeSet<&'a str>>,
}

impl<'a> UsualShape<'a> {
    fn of(lookup: &'a Lookup, short: &dyn Fn(&str) -> String) -> Self {
        let keys_of = |it: &'a Candidate| {
            Some(
                it.value
                    .as_ref()?
                    .as_mapping()?
                    .keys()
                    .collect::<BTreeSet<_>>(),
            )
        };
        let all = lookup.candidates.iter();
        let known: Vec<&Candidate> = all
            .clone()
            .filter(|it| has_environment_word(&short(&it.name)))
            .collect();
        let is_plain = |it: &&Candidate| {
            let name = short(&it.name);
            has_environment_word(&name)
                || !(it.is_read_by_name || name == "default" || naming::is_shared(&name))
        };
        let common = all
            .filter(is_plain)
            .filter_map(keys_of)
            .reduce(|a, b| &a & &b);
        let of_known: Option<Vec<_>> = known.iter().map(|it| keys_of(it)).collect();
        UsualShape {
            keys: common.unwrap_or_default(),
            keys_of_known: of_known
                .filter(|it| !it.is_empty())
                .map(|it| it.into_iter().flatten().collect()),
        }
    }

    fn lacks_keys(&self, value: &Value) -> bool {
        value.is_known() && self.keys.iter().any(|key| value.get(key).is_none())
    }

    /// As `project = "shop"` or `tags = {...}` is, beside `dev = { size = 1 }` and `prod = { size = 9 }`.
    fn is_unrelated(&self, value: &Value) -> bool {
        let Some(known) = self.keys_of_known.as_ref().filter(|_| value.is_known()) else {
            return false;
        };
        value.as_mapping().is_none_or(|mapping| {
            mapping.keys().count() > 1
                && !known.is_empty()
                && !mapping.keys().any(|key| known.contains(key))
        })
    }
}
