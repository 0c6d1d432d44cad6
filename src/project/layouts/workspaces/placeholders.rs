//! Entries that a template left behind for environments that were never deployed.
//!
//! ```hcl
//! accounts = {
//!   dev  = { size = 1, zone = "a", image = "web" }
//!   test = { note = "fill this in" }
//! }
//! ```
//!
//! The module reads `size`, `zone` and `image`, and `test` lacks them all. Three warnings would only be noise.

use super::Workspace;
use super::names::Lookup;
use crate::lang::functions::Fault;
use crate::lang::value::Value;
use crate::plan::instances::{Goal, Setup, evaluate};
use crate::preflight::Prepared;
use std::collections::{BTreeMap, BTreeSet};

/// Each key whose entry is much smaller than another of its map, with the size of the largest.
pub type SparseKeys = BTreeMap<String, usize>;

/// The keys whose entries have less than half as many keys as another. Only these can be placeholders.
pub fn sparse_keys(lookup: &Lookup) -> impl Iterator<Item = (String, usize)> {
    let size = |value: &Option<Value>| Some(value.as_ref()?.as_mapping()?.keys().count());
    let largest = lookup
        .candidates
        .iter()
        .filter_map(|it| size(&it.value))
        .max()
        .unwrap_or(0);
    let sparse = lookup
        .candidates
        .iter()
        .filter(move |it| size(&it.value).is_some_and(|own| own * 2 < largest));
    sparse.map(move |it| (it.name.clone(), largest))
}

/// Whether some map lacks more of the keys that the module needs in this workspace than it has.
pub fn is_placeholder(prepared: &Prepared<'_>, workspace: &Workspace, sparse: &SparseKeys) -> bool {
    let Some(&largest) = sparse
        .get(&workspace.name)
        .or(sparse.get(&workspace.environment))
    else {
        return false;
    };
    // An entry that is empty beside small ones may only have lost its key.
    let tolerated = usize::from(largest < 3);
    let setup = Setup {
        workspace: Some(&workspace.name),
        is_root: true,
        starts_in_folder: true,
        ..prepared.setup()
    };
    let evaluation = evaluate(setup, Goal::Everything, |_| false);
    let mut missing: foldhash::HashMap<_, BTreeSet<&str>> = Default::default();
    evaluation.failures.mistakes.iter().any(|mistake| {
        let Fault::MissingKey {
            collection, key, ..
        } = &mistake.failure.fault
        else {
            return false;
        };
        let keys = missing.entry(collection.origin.span).or_default();
        keys.extend(key.as_str());
        collection.as_mapping().is_some() && keys.len() > collection.child_count().max(tolerated)
    })
}
