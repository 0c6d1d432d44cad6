//! What users store: `.tfguard.toml`, and ignore comments.

mod cache;
mod ignore_comments;
mod ineffective;
mod read;
mod targets;

pub use cache::SettingsCache;
pub use ignore_comments::{is_silenced, unknown_codes};
pub use ineffective::IneffectiveSetting;
pub use read::choice;
pub use targets::{Target, TargetPattern};

use crate::analysis::lints;
use crate::base::flavor::Flavor;
use crate::base::world::{ReadError, World, paths};
use crate::lang::diagnostic::Code;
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
pub enum Level {
    Off,
    Warn,
    Error,
}

struct Levels {
    /// `None` for all files.
    files: Option<GlobSet>,
    levels: Vec<(Code, Level)>,
}

#[derive(Default)]
pub struct Settings {
    /// The absolute folder of the file, where its globs start.
    pub folder: PathBuf,
    /// The absolute folder in which tfguard was started.
    start: PathBuf,
    pub engine: Option<Flavor>,
    pub mode: Option<Mode>,
    /// `providers = false`. The file cannot turn them on, so that a clone cannot choose what runs.
    pub forbids_providers: bool,
    exclude: GlobSet,
    /// Later ones win.
    levels: Vec<Levels>,
    pub targets: Vec<TargetPattern>,
    pub ineffective: Vec<IneffectiveSetting>,
}

/// A settings file that cannot be used.
pub struct Broken {
    pub message: String,
    /// The engine that it names, if any. A typo elsewhere in the file must not switch engines.
    pub engine: Option<Flavor>,
}

impl Settings {
    /// The nearest settings file at or above a folder.
    pub fn locate(world: &dyn World, folder: &Path) -> Option<PathBuf> {
        let folder = world.absolute(folder);
        folder
            .ancestors()
            .map(|folder| folder.join(FILE_NAME))
            .find(|path| world.has_entry(path))
    }

    pub fn for_folder(world: &dyn World, folder: &Path) -> Result<Settings, Broken> {
        match Settings::locate(world, folder) {
            Some(path) => Settings::read(world, &path),
            None => Ok(Settings::default()),
        }
    }

    pub fn read(world: &dyn World, path: &Path) -> Result<Settings, Broken> {
        let folder = paths::folder_of(path).to_owned();
        let start = world.working_folder().to_owned();
        let mut settings = Settings {
            folder,
            start,
            ..Settings::default()
        };
        let outcome = match world.read(path) {
            Ok(bytes) => settings.fill(&String::from_utf8_lossy(&bytes)),
            Err(ReadError::Other(error)) => Err(error.to_string()),
            Err(_) => Err("it is not a regular file of a usual size".to_owned()),
        };
        match outcome {
            Ok(()) => Ok(settings),
            Err(problem) => Err(Broken {
                message: format!("{}: {problem}", world.name_of(path)),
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

    pub fn is_from_a_file(&self) -> bool {
        !self.folder.as_os_str().is_empty()
    }

    pub fn has_exclusions(&self) -> bool {
        !self.exclude.is_empty()
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.matches(&self.exclude, path)
    }

    /// What to do with a warning of this code in this file.
    pub fn level(&self, code: Code, file: Option<&str>) -> Level {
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
            if lints::is_opt_in(code) {
                Level::Off
            } else {
                Level::Warn
            },
            |(_, level)| *level,
        )
    }

    /// Whether the settings turn a warning on for any file.
    pub fn turns_on(&self, code: Code) -> bool {
        let mut levels = self.levels.iter().flat_map(|levels| &levels.levels);
        levels.any(|(other, level)| *other == code && *level != Level::Off)
    }
}
