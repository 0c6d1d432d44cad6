//! Functions that read the disk, or work on paths.

use super::encodings::BASE64;
use super::{Args, Fault, Function, Objection, Outcome, Param, function};
use crate::source::{self, Limit, ReadError, paths};
use crate::value::{Type, Value};
use base64::Engine;
use std::path::{Path, PathBuf};

const ONE: &[Param] = &[Param::String];

pub const ALL: &[Function] = &[
    function("abspath", ONE, |a| Ok(a.host.files.absolute(a.str(0)))),
    function("basename", ONE, basename),
    function("dirname", ONE, |a| {
        Ok(Value::string(paths::display(Path::new(
            split_last(a.str(0)).0,
        ))))
    }),
    function("file", ONE, file),
    function("filebase64", ONE, |a| {
        with_bytes(a, |bytes| Value::string(BASE64.encode(bytes)))
    }),
    function("fileexists", ONE, fileexists),
    function("fileset", &[Param::String, Param::String], fileset),
    function("pathexpand", ONE, |a| {
        Ok(a.host
            .files
            .expand(a.str(0))
            .map_or(Value::OPAQUE, Value::string))
    }),
];

/// The disk as the engine will see it.
pub struct Files {
    /// Where relative paths start: the root module's folder.
    pub folder: PathBuf,
    /// Whether the engine will run on this machine in that folder. If not, absolute paths are opaque.
    pub is_here: bool,
    /// Whether a file that is absent now will still be absent when the engine reads it.
    pub absence_is_final: bool,
}

impl Files {
    /// `None` where the home folder that the engine will use is unknown.
    fn expand(&self, path: &str) -> Option<String> {
        let Some(rest) = path.strip_prefix('~') else {
            return Some(path.to_owned());
        };
        let home = std::env::home_dir()
            .filter(|_| self.is_here && (rest.is_empty() || rest.starts_with('/')))?;
        Some(paths::display(&home.join(rest.trim_start_matches('/'))))
    }

    fn locate(&self, path: &str) -> Option<PathBuf> {
        Some(
            self.folder
                .join(paths::clean(Path::new(&self.expand(path)?))),
        )
    }

    fn absolute(&self, path: &str) -> Value {
        let folder = paths::as_the_shell_has_it(&self.folder).filter(|_| self.is_here);
        folder.map_or(Value::OPAQUE, |folder| {
            Value::string(paths::display(&folder.join(path)))
        })
    }

    /// The file that a value names, or `None` if it is opaque.
    fn read(&self, name: &Value) -> Result<Option<(PathBuf, Vec<u8>)>, Objection> {
        let Some(path) = name.as_str().and_then(|name| self.locate(name)) else {
            return Ok(None);
        };
        let needs = |what| {
            Err(Objection::new(
                Some(0),
                name.clone(),
                Fault::Needs { what, detail: None },
            ))
        };
        match source::read(&path) {
            Ok(bytes) => Ok(Some((path, bytes))),
            Err(ReadError::Missing) if self.absence_is_final => {
                needs("the path of a file that exists")
            }
            Err(ReadError::Directory) if self.absence_is_final => {
                needs("the path of a file, not of a folder")
            }
            Err(ReadError::TooLarge) => Err(Objection::limit(Limit::FileSize)),
            Err(_) => Ok(None),
        }
    }
}

/// The path and the text of a file, or `None` if it is opaque.
pub fn read_template(files: &Files, name: &Value) -> Result<Option<(PathBuf, String)>, Objection> {
    let Some((path, bytes)) = files.read(name)? else {
        return Ok(None);
    };
    let not_text = Fault::Needs {
        what: "a file that holds UTF-8 text",
        detail: None,
    };
    Ok(Some((
        path,
        String::from_utf8(bytes).map_err(|_| Objection::new(Some(0), name.clone(), not_text))?,
    )))
}

fn file(a: &Args<'_>) -> Outcome {
    Ok(read_template(&a.host.files, &a[0])?.map_or(Value::OPAQUE, |(_, text)| Value::string(text)))
}

pub fn with_bytes(a: &Args<'_>, convert: fn(&[u8]) -> Value) -> Outcome {
    match a.host.files.read(&a[0]) {
        // Large archives are hashed all the time, and nothing is lost by leaving that to the engine.
        Err(objection) if matches!(*objection.fault, Fault::Limit(_)) => Ok(Value::OPAQUE),
        Ok(None) => Ok(Value::OPAQUE),
        Ok(Some((_, bytes))) => {
            a.host.unbilled.set(100 + bytes.len() / 32);
            Ok(convert(&bytes))
        }
        Err(objection) => Err(objection),
    }
}

fn split_last(path: &str) -> (&str, &str) {
    path.split_at(path.rfind(std::path::is_separator).map_or(0, |at| at + 1))
}

fn basename(a: &Args<'_>) -> Outcome {
    Ok(Value::string(
        match split_last(a.str(0).trim_end_matches(std::path::is_separator)).1 {
            _ if a.str(0).is_empty() => ".",
            "" => "/",
            name => name,
        },
    ))
}

fn fileexists(a: &Args<'_>) -> Outcome {
    let files = &a.host.files;
    match files
        .locate(a.str(0))
        .map(|path| std::fs::metadata(paths::or_dot(&path)))
    {
        Some(Ok(metadata)) if metadata.is_file() => Ok(true.into()),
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

fn fileset(a: &Args<'_>) -> Outcome {
    const MOST_ENTRIES: usize = 20_000;
    let (files, pattern) = (&a.host.files, paths::display(Path::new(a.str(1))));
    let is_plain =
        !a.str(0).contains(['*', '?', '[', '{', '~']) && !pattern.starts_with(['/', '.']);
    let glob = globset::GlobBuilder::new(&pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    let (true, Ok(glob)) = (is_plain && files.absence_is_final, glob) else {
        return Ok(Value::OPAQUE);
    };
    let root = paths::or_dot(&files.folder.join(paths::clean(Path::new(a.str(0))))).to_owned();
    // Only the folders that the pattern can match are walked.
    let (fixed, _) = split_last(
        pattern
            .split(['*', '?', '[', '{', '\\'])
            .next()
            .unwrap_or_default(),
    );
    let depth = (!pattern.contains("**")).then(|| pattern[fixed.len()..].matches('/').count() + 1);
    let (glob, start, mut names) = (glob.compile_matcher(), root.join(fixed), Vec::new());
    let walk = ignore::WalkBuilder::new(&start)
        .standard_filters(false)
        .follow_links(true)
        .max_depth(depth)
        .build();
    for (seen, entry) in walk.enumerate().filter(|_| start.exists()) {
        let (Ok(entry), true) = (entry, seen < MOST_ENTRIES) else {
            return Ok(Value::OPAQUE);
        };
        let name = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        if entry.file_type().is_some_and(|kind| kind.is_file()) && glob.is_match(name) {
            names.push(Value::string(paths::display(name)).at(a.origin()));
        }
    }
    Ok(Value::set(Type::String, names))
}
