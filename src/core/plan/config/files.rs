//! Which files make up a module, and reading them.

use super::json;
use crate::base::flavor::Flavor;
use crate::base::source::{File, FileKind, Sources};
use crate::base::world::{ReadError, World};
use crate::lang::diagnostic::{Code, Diagnostic, Topic, plain};
use crate::lang::syntax::{self, Block, SyntaxError};
use std::path::Path;
use std::sync::Arc;

/// The files of a module as they are on disk.
#[derive(Default)]
pub struct Opened {
    pub files: Vec<Arc<File>>,
    /// For each file, whether it is JSON and whether it is an override.
    roles: Vec<(bool, bool)>,
    /// One for each file that cannot be read.
    pub problems: Vec<Diagnostic>,
    /// The folder has `.tofu` files, so the two engines read it differently.
    pub differs_by_engine: bool,
}

/// The blocks in the files of a module.
#[derive(Default)]
pub struct Read {
    pub files: Vec<Arc<File>>,
    pub blocks: Vec<Block>,
    pub overrides: Vec<Block>,
    pub problems: Vec<Diagnostic>,
}

/// The name of a configuration file, taken apart.
struct FileName<'a> {
    stem: &'a str,
    is_tofu: bool,
    is_json: bool,
}

impl<'a> FileName<'a> {
    fn of(name: &'a str) -> Option<FileName<'a>> {
        let native = name.strip_suffix(".json").unwrap_or(name);
        let (stem, extension) = native.rsplit_once('.')?;
        if name.starts_with('.') || !matches!(extension, "tf" | "tofu") {
            return None;
        }
        Some(FileName {
            stem,
            is_tofu: extension == "tofu",
            is_json: native.len() < name.len(),
        })
    }

    /// Terraform ignores `.tofu` files, and OpenTofu reads one in place of the `.tf` file of the same name.
    fn is_read_by(&self, flavor: Flavor, all_names: &[String]) -> bool {
        let twin = format!(
            "{}.tofu{}",
            self.stem,
            if self.is_json { ".json" } else { "" }
        );
        match flavor {
            Flavor::Terraform => !self.is_tofu,
            Flavor::OpenTofu => self.is_tofu || all_names.binary_search(&twin).is_err(),
        }
    }

    fn is_override(&self) -> bool {
        self.stem == "override" || self.stem.ends_with("_override")
    }
}

/// Whether either engine would read a file of this name.
pub fn is_configuration(name: &str) -> bool {
    FileName::of(name).is_some()
}

pub fn is_module(world: &dyn World, folder: &Path) -> bool {
    world
        .file_names(folder)
        .iter()
        .any(|name| is_configuration(name))
}

pub fn open(folder: &Path, flavor: Flavor, sources: &Sources) -> Opened {
    let mut opened = Opened::default();
    let names = sources.world().file_names(folder);
    for name in &names {
        let Some(parts) = FileName::of(name) else {
            continue;
        };
        opened.differs_by_engine |= parts.is_tofu;
        if !parts.is_read_by(flavor, &names) {
            continue;
        }
        let path = folder.join(name);
        let decode = |bytes| {
            if parts.is_json {
                syntax::json::decode(bytes)
            } else {
                bytes
            }
        };
        match sources.open_with(FileKind::Configuration, &path, decode) {
            Ok(file) => {
                opened.files.push(file);
                opened.roles.push((parts.is_json, parts.is_override()));
            }
            Err(error) => (opened.problems).push(unreadable(&**sources.world(), &path, &error)),
        }
    }
    opened
}

/// With `keeps_syntax`, each file's tree stays in the parse cache, and the module takes a copy.
pub fn read(opened: Opened, keeps_syntax: bool) -> Read {
    let mut read = Read {
        problems: opened.problems,
        ..Read::default()
    };
    for (file, (is_json, is_override)) in opened.files.into_iter().zip(opened.roles) {
        match parse(&file, is_json, keeps_syntax) {
            Ok(blocks) if is_override => read.overrides.extend(blocks),
            Ok(blocks) => read.blocks.extend(blocks),
            Err(error) => read.problems.push(error.diagnostic()),
        }
        read.files.push(file);
    }
    read
}

fn unreadable(world: &dyn World, path: &Path, error: &ReadError) -> Diagnostic {
    let name = &*world.name_of(path);
    let reason = match error {
        ReadError::Missing if world.was_removed(path) => {
            let summary = plain!("`{name}` is a link to a file that this change deletes");
            return Diagnostic::load_error(Code::UNREADABLE_FILE, summary)
                .help("delete the link too, or point it at another file")
                .about(Topic::File(name.into()));
        }
        ReadError::TooLarge => return Diagnostic::file_too_large(name),
        ReadError::Missing => "it is a link to nothing".to_owned(),
        ReadError::Directory | ReadError::Stream => "it is not a regular file".to_owned(),
        ReadError::Other(error) => error.to_string(),
    };
    let summary = plain!("the module was not checked, because `{name}` cannot be read: {reason}");
    Diagnostic::warning(Code::NOT_CHECKED, summary).about(Topic::File(name.into()))
}

fn parse(file: &File, is_json: bool, keeps_syntax: bool) -> Result<Vec<Block>, Box<SyntaxError>> {
    if is_json {
        return syntax::json::parse(&file.bytes, file.whole()).map(json::top_level_blocks);
    }
    let parsed = if keeps_syntax {
        Arc::unwrap_or_clone(syntax::parse_body(file))
    } else {
        syntax::parse_body_uncached(file)
    };
    if let Some(error) = parsed.error {
        return Err(error);
    }
    if let Some(stray) = parsed.body.attributes.first() {
        let help = "put it in a `locals` block, or move it to a `.tfvars` file";
        return Err(SyntaxError::new(
            stray.name.span,
            "a configuration file holds blocks, not assignments",
            help,
        ));
    }
    Ok(parsed.body.blocks)
}
