//! What git ignores, by the `.gitignore` files at and above a path.

use crate::base::world::{EntryKind, WalkEntry, World};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The files of rules that apply in a folder, the nearest first.
type Rules = Rc<[Rc<Gitignore>]>;

pub struct Ignored<'w> {
    world: &'w dyn World,
    /// The absolute top of the repository, above which no rule counts.
    top: Option<PathBuf>,
    /// By the absolute folder's text, which is quicker to hash than its components.
    rules: foldhash::HashMap<OsString, Rules>,
}

impl<'w> Ignored<'w> {
    /// A folder has rules of its own only if it holds one of these.
    pub const RULE_HOLDERS: [&'static str; 2] = [".gitignore", ".git"];

    pub fn new(world: &'w dyn World) -> Self {
        let top = world.repository_root().map(|root| world.absolute(&root));
        Ignored {
            world,
            top,
            rules: Default::default(),
        }
    }

    /// The path must be absolute and clean. The folders above it are taken not to be ignored.
    pub fn has(&mut self, path: &Path, is_folder: bool) -> bool {
        path.parent().is_some_and(|folder| {
            let rules = self.rules_in(folder, None);
            self.is_ignored_by(&rules, path, is_folder)
        })
    }

    /// The same during a walk, which has seen whether the folder holds rules.
    pub fn has_entry(&mut self, entry: &WalkEntry<'_>) -> bool {
        let rules = self.rules_in(entry.folder, Some(entry));
        self.is_ignored_by(&rules, entry.path, entry.kind == EntryKind::Folder)
    }

    fn is_ignored_by(&self, rules: &Rules, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = rules.iter().map(|file| file.matched(path, is_folder));
        let verdict = verdicts.find(|verdict| !verdict.is_none());
        // The repository may itself be ignored by one around it.
        verdict.is_some_and(|verdict| verdict.is_ignore())
            && !self.top.as_ref().is_some_and(|top| top.starts_with(path))
    }

    fn rules_in(&mut self, folder: &Path, inside: Option<&WalkEntry<'_>>) -> Rules {
        if let Some(rules) = self.rules.get(folder.as_os_str()) {
            return rules.clone();
        }
        let inherited = match folder.parent() {
            Some(parent) if self.top.as_deref() != Some(folder) => self.rules_in(parent, None),
            _ => Rules::default(),
        };
        let may_hold_rules =
            inside.is_none_or(|it| Self::RULE_HOLDERS.iter().any(|name| it.may_be_beside(name)));
        let own = may_hold_rules.then(|| rules_of(self.world, folder));
        let rules = match own.flatten() {
            Some(own) => std::iter::once(Rc::new(own))
                .chain(inherited.iter().cloned())
                .collect(),
            None => inherited,
        };
        self.rules.insert(folder.into(), rules.clone());
        rules
    }
}

/// The rules that a folder itself holds.
fn rules_of(world: &dyn World, folder: &Path) -> Option<Gitignore> {
    let texts = [".git/info/exclude", ".gitignore"].map(|name| world.text(&folder.join(name)));
    texts.iter().flatten().next()?;
    let mut builder = GitignoreBuilder::new(folder);
    for line in texts.iter().flatten().flat_map(|text| text.lines()) {
        // git also skips a pattern that it cannot read.
        let _ = builder.add_line(None, line.trim_start_matches('\u{feff}'));
    }
    builder.build().ok().filter(|rules| !rules.is_empty())
}
