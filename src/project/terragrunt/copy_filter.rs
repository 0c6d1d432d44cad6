//! Which files Terragrunt copies into a working copy: all but hidden ones, unless `include_in_copy` or
//! `exclude_from_copy` says otherwise.

use super::inputs::Strategy;
use super::scope::FileScope;
use crate::base::world::{World, paths};
use crate::lang::syntax::Body;
use crate::lang::value::Value;
use globset::{GlobBuilder, GlobMatcher};
use std::path::Path;

/// The two lists of a `terraform` block. `None` stands for a pattern that is opaque.
#[derive(Clone, Default)]
pub struct CopyLists {
    include: Vec<Option<String>>,
    exclude: Vec<Option<String>>,
}

impl CopyLists {
    pub(super) fn read(scope: &FileScope<'_>, terraform: &Body) -> CopyLists {
        let pattern = |item: &Value| item.as_str().map(|text| paths::display(Path::new(text)));
        let patterns = |name| match scope.attribute(terraform, name) {
            Some(list) if list.is_known() => list.items().iter().map(pattern).collect(),
            Some(_) => vec![None],
            None => Vec::new(),
        };
        CopyLists {
            include: patterns("include_in_copy"),
            exclude: patterns("exclude_from_copy"),
        }
    }

    /// A shallow merge keeps the included file's lists and drops the unit's, even if the included file has none.
    pub(super) fn merged(&self, own: Option<CopyLists>, strategy: Strategy) -> CopyLists {
        let mut merged = self.clone();
        if let (Some(own), Strategy::Deep) = (own, strategy) {
            merged.include.extend(own.include);
            merged.exclude.extend(own.exclude);
        }
        merged
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.exclude.contains(&None)
    }

    pub(super) fn filter(self) -> CopyFilter {
        let compile = |patterns: Vec<Option<String>>| {
            let globs = patterns.into_iter().flatten().filter_map(|pattern| {
                GlobBuilder::new(&pattern)
                    .literal_separator(true)
                    .build()
                    .ok()
            });
            globs.map(|glob| glob.compile_matcher()).collect()
        };
        CopyFilter {
            include: compile(self.include),
            exclude: compile(self.exclude),
        }
    }
}

#[derive(Clone, Default)]
pub struct CopyFilter {
    include: Vec<GlobMatcher>,
    exclude: Vec<GlobMatcher>,
}

impl CopyFilter {
    /// Whether `folder/path` is copied along with `folder`.
    pub(super) fn copies(&self, folder: &Path, path: &Path, world: &dyn World) -> bool {
        let matches = |glob: &GlobMatcher| {
            let mut ancestors = path.ancestors().filter(|it| !it.as_os_str().is_empty());
            ancestors.any(|it| glob.is_match(it))
        };
        // Terragrunt compares the start of the text: excluding the folder `test` also leaves out `test.tf`.
        let starts_with_match = |glob: &GlobMatcher| {
            let pattern = glob.glob().glob();
            paths::display(path).starts_with(pattern) && world.has_entry(&folder.join(pattern))
        };
        if self
            .exclude
            .iter()
            .any(|it| matches(it) || starts_with_match(it))
        {
            return false;
        }
        let leads_to_match = |glob: &GlobMatcher| Path::new(glob.glob().glob()).starts_with(path);
        let is_hidden = path
            .iter()
            .any(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden
            || paths::name_of(path) == ".terraform.lock.hcl"
            || self
                .include
                .iter()
                .any(|it| matches(it) || leads_to_match(it))
    }
}
