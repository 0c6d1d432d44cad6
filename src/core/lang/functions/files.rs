//! Functions that read the disk, or work on paths.

use super::encodings::BASE64;
use super::fileset::{fileset, is_ending_of_text};
use super::{
    Args, BadArgument, CallResult, Cost, Fault, Flow, Function, Gives, Host, Id, Param, function,
};
use crate::base::source::{File, FileKind, Grammar, Limit, Sources};
use crate::base::words;
use crate::base::world::{EntryKind, ReadError, World, paths};
use crate::lang::value::{Mark, Origin, Rank, Value};
use base64::Engine;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const ONE: &[Param] = &[Param::String];

/// What one question to the disk costs, in evaluation steps.
pub(super) const STEPS_PER_LOOKUP: usize = 40;

/// For no more absent files than this does one evaluation list the folder, to look for a typo.
const MAX_SEARCHES: usize = 20;

pub const ALL: &[Function] = &[
    function(Id::AbsPath, ONE, Gives::String, |a| {
        Ok(a.host.files.absolute(a.str(0)))
    }),
    function(Id::BaseName, ONE, Gives::String, basename),
    function(Id::DirName, ONE, Gives::String, |a| {
        Ok(Value::string(paths::display(Path::new(
            split_last(a.str(0)).0,
        ))))
    }),
    function(Id::File, ONE, Gives::String, file)
        .flow(Flow::FileContent)
        .costs(Cost::Nothing),
    function(Id::FileBase64, ONE, Gives::String, |a| {
        // Like the result of `file()`, it may be a key or a certificate.
        with_bytes(a, |bytes| {
            Value::string(BASE64.encode(bytes)).marked(Mark::Likely)
        })
    })
    .flow(Flow::FileContent),
    function(Id::FileExists, ONE, Gives::Bool, fileexists).flow(Flow::Measured),
    function(
        Id::FileSet,
        &[Param::String, Param::String],
        Gives::SetOfStrings,
        fileset,
    )
    .flow(Flow::FileNames),
    function(Id::PathExpand, ONE, Gives::String, |a| {
        Ok(a.host
            .files
            .expand(a.str(0))
            .map_or(Value::OPAQUE, Value::string))
    }),
];

/// The disk as the engine will see it.
pub struct Files<'a> {
    pub sources: &'a Sources,
    /// Where relative paths start: the root module's folder.
    pub folder: PathBuf,
    /// Whether the engine will run on this machine in that folder. If not, absolute paths are opaque.
    pub is_here: bool,
    /// Whether a file that is absent now will still be absent when the engine reads it.
    pub absence_is_final: bool,
    /// Whether the files are those of a repository, and the plan runs no command that may add to them.
    pub is_checkout: bool,
    pub listable: Listable,
    /// Whether to take every file as opaque.
    pub is_distrusted: bool,
    /// Whether the engine will run in that folder, though perhaps in another machine's copy of it.
    pub is_in_folder: bool,
    pub generated: Option<&'a super::GeneratedFiles>,
}

/// What `fileset` may list. Where more files may come, one that finds some is taken to have found them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listable {
    Nothing,
    /// The plan makes archives, so a pattern that may match one is opaque.
    AllButArchives,
    All,
}

impl Files<'_> {
    pub(super) fn world(&self) -> &dyn World {
        &**self.sources.world()
    }

    /// `None` where the home folder that the engine will use is unknown.
    fn expand(&self, path: &str) -> Option<String> {
        let Some(rest) = path.strip_prefix('~') else {
            return Some(path.to_owned());
        };
        let home = self
            .world()
            .home()
            .filter(|_| self.is_here && (rest.is_empty() || rest.starts_with('/')))?;
        Some(paths::display(&home.join(rest.trim_start_matches('/'))))
    }

    fn locate(&self, path: &str) -> Option<PathBuf> {
        if self.is_distrusted {
            return None;
        }
        let path = self
            .folder
            .join(paths::clean(Path::new(&self.expand(path)?)));
        let is_generated = self
            .generated
            .is_some_and(|it| it.has(&self.world().absolute(&path)));
        (!is_generated).then_some(path)
    }

    fn is_gone_for_good(&self, absent: &Path) -> bool {
        self.absence_is_final || (self.stays_absent(absent) && self.world().was_removed(absent))
    }

    /// Whether only a pipeline could add the file, and the plan itself cannot.
    fn stays_absent(&self, absent: &Path) -> bool {
        let is_text = || is_ending_of_text(paths::name_of(absent));
        self.is_checkout && (self.listable == Listable::All || is_text())
    }

    /// The one text file whose name that of an absent file looks like a typo of.
    fn likely_meant(&self, absent: &Path) -> Option<String> {
        let folder = self.world().real_path(paths::folder_of(absent))?;
        let names = self.world().file_names(&folder);
        let texts = names
            .iter()
            .map(String::as_str)
            .filter(|it| is_ending_of_text(it));
        words::slip_for(paths::name_of(absent), texts).map(str::to_owned)
    }

    fn absolute(&self, path: &str) -> Value {
        let folder = self
            .world()
            .as_the_shell_has_it(&self.folder)
            .filter(|_| self.is_in_folder);
        folder.map_or(Value::OPAQUE, |folder| {
            Value::string(paths::display(&folder.join(path)))
        })
    }

    /// Reads the file that a value names. `None` if it is opaque.
    fn read<T>(
        &self,
        name: &Value,
        read: impl FnOnce(&Path) -> Result<T, ReadError>,
    ) -> Result<Option<T>, BadArgument> {
        let Some(path) = name.as_str().and_then(|name| self.locate(name)) else {
            return Ok(None);
        };
        match read(&path) {
            Ok(content) => Ok(Some(content)),
            Err(ReadError::Missing) if self.is_gone_for_good(&path) => {
                Err(needs(name, "the path of a file that exists"))
            }
            Err(ReadError::Directory) if self.absence_is_final => {
                Err(needs(name, "the path of a file, not of a folder"))
            }
            Err(ReadError::TooLarge) => Err(BadArgument::limit(Limit::FileSize)),
            Err(_) => Ok(None),
        }
    }

    /// The text file that a value names, or `None` if it is opaque.
    pub fn open(&self, kind: FileKind, name: &Value) -> Result<Option<Arc<File>>, BadArgument> {
        let file = self.read(name, |path| {
            if name.mark == Mark::Plain {
                return self.sources.open(kind, path);
            }
            // Reports name files, and this name is a secret.
            let bytes = self.world().read(path)?;
            Ok(self.sources.add(kind, "<file>".to_owned(), bytes))
        })?;
        match file {
            Some(file) if !file.is_utf8() => Err(needs(
                name,
                match file.bytes[..] {
                    [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                        "a file that holds UTF-8 text, and this one is saved as UTF-16"
                    }
                    _ => {
                        "a file that holds UTF-8 text, and this one is binary, or saved in a code page such as Windows-1252"
                    }
                },
            )),
            file => Ok(file),
        }
    }
}

impl Host<'_> {
    /// Notes that a function asks for the file that a value names, and charges for that.
    pub fn note_read(&self, name: &Value) {
        self.charge(STEPS_PER_LOOKUP);
        let path = name.as_str().and_then(|name| self.files.locate(name));
        self.file_reads.borrow_mut().extend(path);
    }

    /// The text file that a value names, or `None` if it is opaque. A pipeline may write a file that is absent, but hardly
    /// under a near miss of another's name.
    pub fn open(&self, kind: FileKind, name: &Value) -> Result<Option<Arc<File>>, BadArgument> {
        let files = &self.files;
        let opened = files.open(kind, name)?;
        let absent = (name
            .as_str()
            .filter(|_| opened.is_none() && self.uses_likely_values))
        .and_then(|name| files.locate(name))
        .filter(|path| files.stays_absent(path) && !files.world().has_entry(path));
        let Some(absent) = absent.filter(|_| self.searches.get() < MAX_SEARCHES) else {
            return Ok(opened);
        };
        self.searches.update(|before| before + 1);
        let Some(meant) = files.likely_meant(&absent).filter(|_| self.assume()) else {
            return Ok(None);
        };
        let fault = Fault::Needs {
            what: "the path of a file that exists, such as {} beside it",
            detail: Some(Value::string(meant).marked(name.mark)),
        };
        Err(BadArgument::new(Some(0), name.clone(), fault))
    }
}

fn needs(name: &Value, what: &'static str) -> BadArgument {
    BadArgument::new(Some(0), name.clone(), Fault::Needs { what, detail: None })
}

fn file(a: &Args<'_>) -> CallResult {
    a.host.note_read(&a[0]);
    let Some(file) = a.host.open(FileKind::Data, &a[0])? else {
        return Ok(Value::OPAQUE);
    };
    a.host.charge(file.bytes.len() / 16);
    let text = || {
        let rank = if file.is_installed {
            Rank::Configuration
        } else {
            Rank::Supplied
        };
        // Keys and certificates are read this way, so no report quotes a file's text.
        Value::string(&*file.text(file.whole()))
            .at(Origin::new(file.whole(), rank))
            .marked(Mark::Likely)
    };
    Ok(Value::clone(&file.parse_once(Grammar::Text, text)))
}

pub fn with_bytes(a: &Args<'_>, convert: fn(&[u8]) -> Value) -> CallResult {
    let files = &a.host.files;
    a.host.note_read(&a[0]);
    match files.read(&a[0], |path| files.world().read(path)) {
        // Large archives are hashed all the time, and nothing is lost by leaving that to the engine.
        Err(refusal) if matches!(*refusal.fault, Fault::Limit(_)) => Ok(Value::OPAQUE),
        Ok(None) => Ok(Value::OPAQUE),
        Ok(Some(bytes)) => {
            a.host.charge(100 + bytes.len() / 32);
            Ok(convert(&bytes))
        }
        Err(refusal) => Err(refusal),
    }
}

pub(super) fn split_last(path: &str) -> (&str, &str) {
    path.split_at(path.rfind(std::path::is_separator).map_or(0, |at| at + 1))
}

fn basename(a: &Args<'_>) -> CallResult {
    Ok(Value::string(
        match split_last(a.str(0).trim_end_matches(std::path::is_separator)).1 {
            _ if a.str(0).is_empty() => ".",
            "" => "/",
            name => name,
        },
    ))
}

fn fileexists(a: &Args<'_>) -> CallResult {
    let files = &a.host.files;
    a.host.note_read(&a[0]);
    match files.locate(a.str(0)).map(|path| files.world().kind(&path)) {
        Some(Ok(EntryKind::File)) => Ok(true.into()),
        Some(Ok(_)) if files.absence_is_final => {
            Err(a.needs(0, "the path of a file, not of a folder or a device"))
        }
        Some(Err(error))
            if files.absence_is_final && error.kind() == std::io::ErrorKind::NotFound =>
        {
            Ok(false.into())
        }
        _ => Ok(Value::OPAQUE),
    }
}
