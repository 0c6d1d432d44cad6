//! What git ignores, by the `.gitignore` files at and above a path.

use crate::base::world::World;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::{Path, PathBuf};

pub struct Ignored<'w> {
    world: &'w dyn World,
    /// The absolute top of the repository, above which no rule counts.
    top: Option<PathBuf>,
    /// By absolute folder.
    rules: foldhash::HashMap<PathBuf, Gitignore>,
}

impl<'w> Ignored<'w> {
    pub fn new(world: &'w dyn World) -> Self {
        let top = world.repository_root().map(|root| world.absolute(&root));
        Ignored {
            world,
            top,
            rules: Default::default(),
        }
    }

    /// The folders above the path are taken not to be ignored.
    pub fn has(&mut self, path: &Path, is_folder: bool) -> bool {
        let path = self.world.absolute(path);
        // The repository may itself be ignored by one around it.
        if self.top.as_ref().is_some_and(|top| top.starts_with(&path)) {
            return false;
        }
        for folder in path.ancestors().skip(1) {
            if !self.rules.contains_key(folder) {
                self.rules
                    .insert(folder.to_owned(), rules_of(self.world, folder));
            }
            let verdict = self.rules[folder].matched(&path, is_folder);
            if !verdict.is_none() || self.top.as_deref() == Some(folder) {
                return verdict.is_ignore();
            }
        }
        false
    }
}

fn rules_of(world: &dyn World, folder: &Path) -> Gitignore {
    let texts = [".git/info/exclude", ".gitignore"].map(|name| world.text(&folder.join(name)));
    let mut builder = GitignoreBuilder::new(folder);
    for line in texts.iter().flatten().flat_map(|text| text.lines()) {
        // git also skips a pattern that it cannot read.
        let _ = builder.add_line(None, line.trim_start_matches('\u{feff}'));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
