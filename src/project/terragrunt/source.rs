//! Where a unit's module lies, by its `source`.

use super::config::Config;
use super::partial_text::PartialText;
use super::reader::Reader;
use crate::base::world::paths;
use crate::plan::config::{NOT_PINNED, RemoteModule};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum ModuleSource {
    /// There is no `source`, so the module is the unit's own folder.
    OwnFolder(Package),
    Local(Package),
    /// Something opaque chooses between this folder and a published version of it.
    LocalOrPublished(Package),
    /// The module is in the cache of `tfguard fetch`.
    Fetched {
        package: Package,
        /// The source is pinned, or has just been looked up.
        is_current: bool,
        /// It may also be any module here whose path ends in this.
        ending: PathBuf,
    },
    /// The module has not been fetched, or its place is opaque.
    Elsewhere {
        /// It may be any module here whose path ends in one of these. An empty path fits them all.
        endings: Vec<PathBuf>,
        is_remote: bool,
        /// If the whole address is known: the address, and why it is not in the cache.
        not_fetched: Option<String>,
    },
}

/// For `source = "../modules//app"`, Terragrunt copies the `root`, `../modules`, and runs the `module`, `../modules/app`.
/// Both are absolute paths on disk.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub root: PathBuf,
    pub module: PathBuf,
}

impl ModuleSource {
    pub fn package(&self) -> Option<&Package> {
        match self {
            ModuleSource::OwnFolder(package)
            | ModuleSource::Local(package)
            | ModuleSource::Fetched { package, .. }
            | ModuleSource::LocalOrPublished(package) => Some(package),
            ModuleSource::Elsewhere { .. } => None,
        }
    }

    /// Why Terragrunt may run other code than that at hand.
    pub fn doubt(&self) -> Option<&'static str> {
        match self {
            ModuleSource::LocalOrPublished(_) => Some(
                "the unit may use a published version of this module instead, so this is only a warning",
            ),
            ModuleSource::Fetched {
                is_current: false, ..
            } => Some(NOT_PINNED),
            _ => None,
        }
    }

    /// The ends of the paths of the modules in this repository that it may stand for.
    pub fn endings(&self) -> &[PathBuf] {
        match self {
            ModuleSource::Elsewhere { endings, .. } => endings,
            ModuleSource::Fetched { ending, .. } => std::slice::from_ref(ending),
            ModuleSource::OwnFolder(package)
            | ModuleSource::Local(package)
            | ModuleSource::LocalOrPublished(package) => std::slice::from_ref(&package.module),
        }
    }

    /// The folder of the module, if it is at hand.
    pub fn module(&self) -> Option<&Path> {
        self.package().map(|package| package.module.as_path())
    }
}

/// What `source` names, if that is one address and all of it is known.
pub(super) fn remote_module(config: &Config) -> Option<RemoteModule> {
    match config.source.as_deref()? {
        [only] => RemoteModule::parse(
            only.text().filter(|text| is_address(text))?,
            config.version.as_deref(),
        ),
        _ => None,
    }
}

pub(super) fn locate(config: &Config, unit_file: &Path, reader: &Reader<'_>) -> ModuleSource {
    let on_disk = |path: &Path| reader.tree.on_disk(&paths::clean(path), reader.world);
    let mut unit_file = unit_file.to_owned();
    if config.is_source_from_written_file {
        unit_file = on_disk(&unit_file);
    }
    let local = |path: &str| {
        let path = path.strip_prefix("file://").unwrap_or(path);
        let path = path.split('?').next().unwrap_or(path);
        let (root, subfolder) = path.split_once("//").unwrap_or((path, ""));
        let root = paths::folder_of(&unit_file).join(root);
        Package {
            module: on_disk(&root.join(subfolder.trim_start_matches('/'))),
            root: on_disk(&root),
        }
    };
    let Some(texts) = &config.source else {
        return ModuleSource::OwnFolder(local("."));
    };
    let mut not_fetched = None;
    if let Some(remote) = remote_module(config) {
        match remote.find(reader.world) {
            Ok(fetched) => {
                return ModuleSource::Fetched {
                    package: Package {
                        root: fetched.package_folder,
                        module: fetched.folder,
                    },
                    is_current: fetched.is_current,
                    ending: ending(&texts[0]),
                };
            }
            Err(why) => not_fetched = Some(format!("{remote}, which {why}")),
        }
    }
    let mut packages = Vec::new();
    let mut endings = Vec::new();
    let mut is_remote = true;
    for text in texts {
        match text.text() {
            Some(path) if !is_address(path) => packages.push(local(path)),
            _ => {
                is_remote &= is_address(text.start());
                endings.push(ending(text));
            }
        }
    }
    packages.dedup();
    let is_published = |folder: &Path| is_remote && endings.iter().all(|end| folder.ends_with(end));
    match &packages[..] {
        [only] if endings.is_empty() => ModuleSource::Local(only.clone()),
        [only] if is_published(&only.module) => ModuleSource::LocalOrPublished(only.clone()),
        _ => ModuleSource::Elsewhere {
            is_remote: is_remote && packages.is_empty(),
            not_fetched,
            endings: packages
                .into_iter()
                .map(|it| it.module)
                .chain(endings)
                .collect(),
        },
    }
}

/// Whether a source that starts like this is fetched. Anything else is a path.
pub(super) fn is_address(source: &str) -> bool {
    if source.starts_with(['.', '/']) || source.starts_with("file://") {
        return false;
    }
    let first_name = source.split('/').next().unwrap_or_default();
    !Path::new(source).is_absolute() && first_name.contains([':', '.', '@'])
}

/// The last folders of a source, as far as they are known and lie within what is fetched.
fn ending(source: &PartialText) -> PathBuf {
    let source = source.before('?');
    let known = source.end();
    let known = known.split_once("://").map_or(known, |(_, rest)| rest);
    let names = match known.split_once("//") {
        Some((_, subfolder)) => subfolder,
        // A whole repository, such as `example.test/net.git`, may be a folder `net` here.
        None if source.text().is_some() => known.rsplit('/').next().unwrap_or_default(),
        // In `"${BASE}-code/app"`, `-code` is only the end of a name.
        None => known.split_once('/').map_or("", |(_, rest)| rest),
    };
    let names = names.split('/').filter(|name| !matches!(*name, "" | "."));
    let mut ending = PathBuf::new();
    for name in names {
        if name == ".." {
            ending.pop();
        } else {
            ending.push(name.trim_end_matches(".git"));
        }
    }
    ending
}
