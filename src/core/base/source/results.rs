//! Keeps what a higher layer has computed from a file, such as a Terragrunt unit, without knowing its type.

use std::any::{Any, TypeId};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Each holds a `OnceLock<T>`, for the `T` in its key.
type Cell = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub struct Results(Mutex<foldhash::HashMap<(TypeId, PathBuf), Cell>>);

impl Results {
    /// The lock is not held while the result is computed, so `compute` may ask for other results.
    pub fn get_or_compute<T: Clone + Send + Sync + 'static>(
        &self,
        path: &Path,
        compute: impl FnOnce() -> T,
    ) -> T {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = cells.entry((TypeId::of::<T>(), path.to_owned()));
        let cell = entry
            .or_insert_with(|| Arc::new(OnceLock::<T>::new()))
            .clone();
        drop(cells);
        let cell: &OnceLock<T> = cell.downcast_ref().expect("the key names the cell's type");
        cell.get_or_init(compute).clone()
    }
}
