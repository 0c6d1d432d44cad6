//! What users store: `.tfguard.toml`, and ignore comments.

mod cache;
mod ignore_comments;
mod read;

pub use cache::SettingsCache;
pub use ignore_comments::unknown_codes;
pub use read::choice;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::functions::Flavor;
use crate::source::{self, ReadError, Sources, paths};
use globset::GlobSet;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = ".tfguard.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    Block,
    Strict,
    Warn,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Level {
    Off,
    Warn,
    Error,
}

struct Levels {
    /// `None` for all files.
    files: Option<GlobSet>,
    levels: Vec<(Code, Level)>,
}

/// A module with complete inputs. Paths are from the folder in which tfguard was started.
pub struct Target {
    pub module: PathBuf,
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    pub elsewhere: Vec<String>,
}

#[derive(Default)]
pub struct Settings {
    /// The absolute folder of the file, where its globs start.
    folder: PathBuf,
    /// The absolute folder in which tfguard was started.
    start: PathBuf,
    pub engine: Option<Flavor>,
    pub mode: Option<Mode>,
    exclude: GlobSet,
    /// Later ones win.
    levels: Vec<Levels>,
    pub targets: Vec<Target>,
}

/// A settings file that cannot be used.
pub struct Broken {
    pub message: String,
    /// The engine that it names all the same. A slip elsewhere in the file must not switch engines.
    pub engine: Option<Flavor>,
}

impl Settings {
    /// The nearest settings file at or above a folder.
    pub fn locate(folder: &Path) -> Option<PathBuf> {
        let folder = paths::clean(&std::env::current_dir().ok()?.join(folder));
        folder
            .ancestors()
            .map(|folder| folder.join(FILE_NAME))
            .find(|path| path.symlink_metadata().is_ok())
    }

    pub fn for_folder(folder: &Path) -> Result<Settings, Broken> {
        Settings::locate(folder)
            .map_or_else(|| Ok(Settings::default()), |path| Settings::read(&path))
    }

    pub fn read(path: &Path) -> Result<Settings, Broken> {
        let (folder, start) = (
            path.parent().unwrap_or(path).to_owned(),
            std::env::current_dir().unwrap_or_default(),
        );
        let mut settings = Settings {
            folder,
            start,
            ..Settings::default()
        };
        let outcome = match source::read(path) {
            Ok(bytes) => settings.fill(&String::from_utf8_lossy(&bytes)),
            Err(ReadError::Other(error)) => Err(error.to_string()),
            Err(_) => Err("it is not a regular file of a usual size".to_owned()),
        };
        match outcome {
            Ok(()) => Ok(settings),
            Err(problem) => Err(Broken {
                message: format!("{}: {problem}", paths::from_start(path)),
                engine: settings.engine,
            }),
        }
    }

    /// A glob that matches a folder matches everything in it.
    fn matches(&self, globs: &GlobSet, path: &Path) -> bool {
        !globs.is_empty()
            && paths::relative(&self.start.join(path), &self.folder)
                .ancestors()
                .any(|path| globs.is_match(path))
    }

    pub fn has_exclusions(&self) -> bool {
        !self.exclude.is_empty()
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.matches(&self.exclude, path)
    }

    fn level(&self, code: Code, file: Option<&str>) -> Level {
        let applies = |levels: &&Levels| {
            levels
                .files
                .as_ref()
                .is_none_or(|globs| file.is_some_and(|file| self.matches(globs, Path::new(file))))
        };
        let set = self
            .levels
            .iter()
            .filter(applies)
            .flat_map(|levels| &levels.levels)
            .rfind(|(other, _)| *other == code);
        set.map_or(
            if code == Code::ImplicitConversion {
                Level::Off
            } else {
                Level::Warn
            },
            |(_, level)| *level,
        )
    }

    /// Whether `implicit-conversion` is on for any file.
    pub fn reports_conversions(&self) -> bool {
        self.levels
            .iter()
            .flat_map(|levels| &levels.levels)
            .any(|(code, level)| *code == Code::ImplicitConversion && *level != Level::Off)
    }

    /// Drops the warnings that are off or ignored, and raises those that are set to `error`. Errors are left alone.
    pub fn apply(&self, diagnostics: &mut Vec<Diagnostic>, sources: &Sources) {
        diagnostics.retain_mut(|diagnostic| {
            if diagnostic.is_error() {
                return true;
            }
            let file = sources
                .file(diagnostic.span())
                .filter(|file| file.is_on_disk());
            let level = self.level(
                diagnostic.code,
                file.as_ref().map(|file| file.name.as_str()),
            );
            if level == Level::Error && diagnostic.code != Code::InternalError {
                diagnostic.severity = Severity::Error;
                diagnostic
                    .notes
                    .push(format!("`{FILE_NAME}` makes this warning an error"));
            }
            level != Level::Off && !ignore_comments::silences(diagnostic, sources)
        });
    }
}
