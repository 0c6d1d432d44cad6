//! Jobs that differ only in their workspace read their inputs once, and share the values that do not depend on it. So do
//! the check of a job and its comparison with a base revision.

use crate::base::parallel::locked;
use crate::plan::config::Tree;
use crate::plan::inputs::Inputs;
use crate::plan::instances::CommonValues;
use std::sync::{Arc, Mutex, OnceLock};

/// Each of those jobs holds the same one. It keeps the work for the latest tree, since another loader has other files.
#[derive(Default)]
pub struct Siblings(Mutex<Option<Arc<SharedWork>>>);

pub(super) struct SharedWork {
    tree: Arc<Tree>,
    pub inputs: OnceLock<Arc<Inputs>>,
    pub values: CommonValues,
}

impl Siblings {
    pub(super) fn work_for(&self, tree: &Arc<Tree>) -> Arc<SharedWork> {
        let mut latest = locked(&self.0);
        latest.take_if(|work| !Arc::ptr_eq(&work.tree, tree));
        let new = || {
            Arc::new(SharedWork {
                tree: tree.clone(),
                inputs: OnceLock::new(),
                values: CommonValues::default(),
            })
        };
        latest.get_or_insert_with(new).clone()
    }
}
