//! Visits everything below a folder, in byte order.

use super::{EntryKind, FolderEntry, World};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// A link counts as what it leads to. The visitor must bound the walk, since links can loop.
    Follow,
    /// A link is visited as a link, and not entered.
    Keep,
}

/// What a visitor wants after it has seen an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    /// Go on, into the entry if it is a folder.
    Enter,
    Skip,
    Stop,
}

pub struct WalkEntry<'a> {
    pub path: &'a Path,
    /// The two parts of `path`.
    pub folder: &'a Path,
    pub name: &'a OsStr,
    pub kind: EntryKind,
    /// One for what lies directly in the top folder.
    pub depth: usize,
    listing: &'a [FolderEntry],
}

impl WalkEntry<'_> {
    /// Whether its folder may hold this name, without asking the disk. Some file systems ignore case.
    pub fn may_be_beside(&self, name: &str) -> bool {
        let mut entries = self.listing.iter();
        entries.any(|entry| entry.name.eq_ignore_ascii_case(name))
    }
}

impl dyn World + '_ {
    /// A folder's files come before anything in its subfolders. Returns what could not be read.
    pub fn walk(
        &self,
        top: &Path,
        links: Links,
        mut visit: impl FnMut(&WalkEntry<'_>) -> Visit,
    ) -> Vec<(PathBuf, io::Error)> {
        let mut unread = Vec::new();
        let mut path = PathBuf::new();
        let mut pending = vec![(top.to_owned(), 1)];
        while let Some((folder, depth)) = pending.pop() {
            let entries = self.list(&folder).unwrap_or_else(|error| {
                unread.push((folder.clone(), error));
                Vec::new()
            });
            let first_subfolder = pending.len();
            for entry in &entries {
                path.clear();
                path.extend([folder.as_os_str(), &entry.name]);
                let kind = match entry.kind {
                    EntryKind::Link if links == Links::Follow => {
                        self.kind(&path).unwrap_or_else(|error| {
                            unread.push((path.clone(), error));
                            EntryKind::Link
                        })
                    }
                    kind => kind,
                };
                match visit(&WalkEntry {
                    path: &path,
                    folder: &folder,
                    name: &entry.name,
                    kind,
                    depth,
                    listing: &entries,
                }) {
                    Visit::Stop => return unread,
                    Visit::Enter if kind == EntryKind::Folder => {
                        pending.push((path.clone(), depth + 1))
                    }
                    Visit::Enter | Visit::Skip => {}
                }
            }
            pending[first_subfolder..].reverse();
        }
        unread
    }
}
