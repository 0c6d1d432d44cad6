//! What a function may see beyond its arguments: the engine, the files and the root module.

use super::{Files, patterns};
use crate::flavor::Flavor;
use crate::source::Span;
use crate::value::{Origin, Rank, Value};
use std::cell::Cell;

pub struct Host<'a> {
    /// The root module's own files.
    root_files: Vec<Span>,
    pub flavor: Flavor,
    pub files: Files<'a>,
    /// Work, in evaluation steps, that the size of a call's arguments does not show.
    pub unbilled: Cell<usize>,
    pub(super) patterns: patterns::Cache,
}

impl<'a> Host<'a> {
    pub fn new(flavor: Flavor, files: Files<'a>, root_files: Vec<Span>) -> Self {
        Host {
            root_files,
            flavor,
            files,
            unbilled: Cell::new(0),
            patterns: patterns::Cache::default(),
        }
    }

    /// Whether a missing key is the key's fault: it is, unless the user would sooner edit the collection.
    pub fn blames_key(&self, key: &Value, collection: &Value) -> bool {
        let readiness = |Origin { span, rank, .. }: Origin| {
            let is_in_root = self.root_files.iter().any(|file| file.contains(span));
            (rank == Rank::Supplied, is_in_root, rank)
        };
        readiness(key.origin) >= readiness(collection.origin)
    }
}
