//! What a function may see beyond its arguments: the engine, the files, and how far down each module lies.

use super::{Files, fileset, patterns};
use crate::base::flavor::{Feature, Flavor};
use crate::base::source::FileId;
use crate::lang::value::{Mismatch, Origin, Rank, Type, Value, convert, convert_likely};
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::path::PathBuf;

pub struct Host<'a> {
    /// Each configuration file, sorted, with the smallest number of calls that lead to its module.
    depths: Vec<(FileId, usize)>,
    pub flavor: Flavor,
    /// What to evaluate without, as an older engine would.
    pub lacks: &'a [Feature],
    /// Whether to go on with what a value is likely to be, where it cannot be proved. See [`Host::assume`].
    pub uses_likely_values: bool,
    has_assumed: Cell<bool>,
    pub files: Files<'a>,
    /// Work, in evaluation steps, that the size of a call's arguments does not show.
    pub extra_steps: Cell<usize>,
    /// The files that functions have asked for, from the working folder.
    pub file_reads: RefCell<foldhash::HashSet<PathBuf>>,
    /// For how many absent files a typo has been looked for.
    pub(super) searches: Cell<usize>,
    pub(super) patterns: patterns::Cache,
    pub(super) listings: fileset::Listings,
}

impl<'a> Host<'a> {
    pub fn new(flavor: Flavor, files: Files<'a>, mut depths: Vec<(FileId, usize)>) -> Self {
        depths.sort_unstable();
        depths.dedup_by_key(|(file, _)| *file);
        Host {
            depths,
            flavor,
            lacks: &[],
            uses_likely_values: false,
            has_assumed: Cell::new(false),
            files,
            extra_steps: Cell::new(0),
            searches: Cell::new(0),
            patterns: patterns::Cache::default(),
            file_reads: RefCell::default(),
            listings: fileset::Listings::default(),
        }
    }

    /// Asks whether to go on with something that is likely but not proved. If so, no failure of this evaluation is a
    /// proof by itself.
    pub fn assume(&self) -> bool {
        self.has_assumed.set(self.uses_likely_values);
        self.uses_likely_values
    }

    pub fn has_assumed(&self) -> bool {
        self.has_assumed.get()
    }

    /// Whether a conversion needs an assumption to keep the known parts of a value, and may make it.
    pub fn assumes_conversion(&self, value: &Value, to: &Type) -> bool {
        value.is_collection()
            && value.has_opaque()
            && *to != Type::Any
            && (to.has_any() || to.has_set())
            && self.assume()
    }

    pub fn convert(&self, value: &Value, to: &Type) -> Result<Value, Vec<Mismatch>> {
        if self.assumes_conversion(value, to) {
            convert_likely(value, to)
        } else {
            convert(value, to)
        }
    }

    /// Adds to the cost of the call that is being made.
    pub(super) fn charge(&self, steps: usize) {
        self.extra_steps.update(|before| before + steps);
    }

    /// How likely the user is to edit a place: an input first, and then a caller before the module that it calls.
    pub fn editability(&self, Origin { span, rank, .. }: Origin) -> impl Ord + use<> {
        let position = self
            .depths
            .binary_search_by_key(&span.file, |(file, _)| *file);
        let depth = position.map_or(usize::MAX, |position| self.depths[position].1);
        let is_supplied = rank == Rank::Supplied;
        (
            is_supplied,
            Reverse(if is_supplied { 0 } else { depth }),
            rank,
        )
    }

    /// Whether a missing key is the key's fault: it is, unless the user would sooner edit the collection.
    pub fn blames_key(&self, key: &Value, collection: &Value) -> bool {
        self.editability(key.origin) >= self.editability(collection.origin)
    }
}
