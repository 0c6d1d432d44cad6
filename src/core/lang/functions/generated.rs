//! Files that a pipeline writes before it starts the engine. Whatever is on disk now, their content is opaque.

use globset::{GlobBuilder, GlobSet};
use std::path::Path;

#[derive(Default)]
pub struct GeneratedFiles {
    /// Globs for absolute paths.
    patterns: Vec<String>,
    globs: GlobSet,
}

const WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

impl GeneratedFiles {
    /// Each pattern is absolute, or starts with `**/`.
    pub fn new(patterns: Vec<String>) -> Result<GeneratedFiles, globset::Error> {
        let glob = |pattern: &String| GlobBuilder::new(pattern).literal_separator(true).build();
        let globs = GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)?;
        Ok(GeneratedFiles { patterns, globs })
    }

    /// A pattern that matches a folder matches everything in it.
    pub fn has(&self, absolute: &Path) -> bool {
        absolute.ancestors().any(|path| self.globs.is_match(path))
    }

    /// Whether some generated file may lie in or below a folder, with a name that has this ending.
    pub fn may_add_to(&self, folder: &Path, ending: &str) -> bool {
        let may_add = |pattern: &String| {
            let start = pattern.split(WILDCARDS).next().unwrap_or_default();
            let own_folder = Path::new(&start[..start.rfind('/').unwrap_or(0)]);
            let name = pattern.rsplit('/').next().unwrap_or_default();
            let own_ending = name.rsplit(WILDCARDS).next().unwrap_or_default();
            let is_whole_name = own_ending == name;
            (folder.starts_with(own_folder) || own_folder.starts_with(folder))
                && (own_ending.ends_with(ending)
                    || (!is_whole_name && ending.ends_with(own_ending)))
        };
        self.has(folder) || self.patterns.iter().any(may_add)
    }
}
