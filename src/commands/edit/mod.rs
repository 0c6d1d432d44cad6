//! Edits the user's files: in memory first, and on disk only once the edits have passed a trial.
//!
//! `check --fix` and `infer --write` both work in these steps:
//!
//! 1. They read the files through [`Frozen`], so that every step sees the same bytes.
//! 2. They propose [`Patch`]es, such as brackets around the value in `zones = "a"`.
//! 3. A [`Trial`] tries each patch on the runs that it affects. Those that pass go into the [`Draft`].
//! 4. Each [`ChangedFile`] of the draft is written, or shown as a [`Diff`].

mod alignment;
mod diff;
mod frozen;
mod text;
mod trial;

pub use diff::{Diff, Hunk, Side};
pub use frozen::Frozen;
pub use text::{Edit, EditedText};
pub use trial::{Attempt, Trial};

use crate::base::world::{Disk, Overlay, World};
use crate::plan::config::Loader;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file that can be edited, as it is now.
pub struct EditableFile {
    /// From the working folder.
    pub name: String,
    /// With links resolved, since a file may have several names.
    pub path: PathBuf,
    pub text: String,
}

impl EditableFile {
    /// `None` for a file that is not UTF-8, since positions in it may be those of a decoded copy.
    pub fn read(world: &dyn World, name: &str) -> Option<Arc<EditableFile>> {
        Some(Arc::new(EditableFile {
            name: name.to_owned(),
            text: String::from_utf8(world.read(Path::new(name)).ok()?).ok()?,
            path: world.real_path(Path::new(name))?,
        }))
    }

    /// The edit, with the line endings that the file has at that place.
    fn with_line_endings(&self, edit: &Edit) -> Edit {
        let (head, tail) = self.text.split_at(edit.bytes.start);
        let line_end = (tail.find('\n').map(|at| head.len() + at)).or(head.rfind('\n'));
        let text = match line_end.is_some_and(|at| self.text[..at].ends_with('\r')) {
            true => edit.text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => edit.text.clone(),
        };
        Edit::new(edit.bytes.clone(), text)
    }
}

/// Edits to one file that are applied together or not at all.
pub struct Patch {
    pub file: Arc<EditableFile>,
    pub edits: Vec<Edit>,
}

/// The text of each file after some patches, by its real path.
type Texts = BTreeMap<PathBuf, (Arc<EditableFile>, EditedText)>;

/// The patches must not overlap. What `fmt` had lined up stays lined up.
fn apply<'p>(patches: impl IntoIterator<Item = &'p Patch>) -> Texts {
    let mut by_file: BTreeMap<&Path, (&Arc<EditableFile>, Vec<Edit>)> = BTreeMap::new();
    for Patch { file, edits } in patches {
        let (_, all) = by_file.entry(&file.path).or_insert((file, Vec::new()));
        all.extend(edits.iter().map(|edit| file.with_line_endings(edit)));
    }
    let edited = |(file, edits): (&Arc<EditableFile>, Vec<Edit>)| {
        let mut text = EditedText::new(file.text.clone());
        text.apply(edits);
        if alignment::is_formatted_by_fmt(&file.name) {
            alignment::restore(&file.text, &mut text);
        }
        (file.path.clone(), (file.clone(), text))
    };
    by_file.into_values().map(edited).collect()
}

/// A file that a draft changes.
pub struct ChangedFile {
    /// The file as it was checked.
    pub before: Arc<EditableFile>,
    pub after: String,
    /// How many patches went into it.
    pub patches: usize,
}

impl ChangedFile {
    /// Fails, and leaves the file alone, if it no longer holds the bytes that were checked.
    pub fn write(&self) -> std::io::Result<()> {
        let EditableFile { path, text, .. } = &*self.before;
        Disk::replace(path, text.as_bytes(), self.after.as_bytes())
    }
}

/// The files with all patches that have been accepted so far.
pub struct Draft<'a> {
    original: &'a Loader,
    /// `None` until something is accepted.
    edited: Option<Loader>,
    /// By real path.
    files: BTreeMap<PathBuf, ChangedFile>,
}

impl<'a> Draft<'a> {
    pub fn new(original: &'a Loader) -> Self {
        Draft {
            original,
            edited: None,
            files: BTreeMap::new(),
        }
    }

    pub fn original(&self) -> &'a Loader {
        self.original
    }

    /// Sees the files as they are in the draft.
    pub fn loader(&self) -> &Loader {
        self.edited.as_ref().unwrap_or(self.original)
    }

    /// Adds patches that were made for the draft as it is now.
    pub fn accept<'p>(&mut self, patches: impl Iterator<Item = &'p Patch> + Clone) {
        let texts = apply(patches.clone());
        if texts.is_empty() {
            return;
        }
        self.edited = Some(self.loader_with(&texts));
        for (path, (file, edited)) in texts {
            let changed = self.files.entry(path).or_insert(ChangedFile {
                before: file,
                after: String::new(),
                patches: 0,
            });
            changed.after = edited.text;
        }
        for patch in patches {
            let changed = self.files.entry(patch.file.path.clone());
            changed.and_modify(|changed| changed.patches += 1);
        }
    }

    /// In the order of their names.
    pub fn changed_files(&self) -> Vec<&ChangedFile> {
        let mut files: Vec<&ChangedFile> = self.files.values().collect();
        files.retain(|file| file.before.text != file.after);
        files.sort_by_key(|file| &file.before.name);
        files
    }

    fn loader_with(&self, texts: &Texts) -> Loader {
        let mut world = Overlay::over(self.original.sources.world().clone());
        let accepted = self.files.iter().map(|(path, file)| (path, &file.after));
        let tried = texts.iter().map(|(path, (_, edited))| (path, &edited.text));
        for (path, text) in accepted.chain(tried) {
            world.write(path, text.as_bytes());
        }
        self.original.with_world(Arc::new(world))
    }
}
