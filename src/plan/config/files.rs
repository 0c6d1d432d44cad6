//! Which files make up a module, and reading them.

use super::json;
use crate::base::flavor::Flavor;
use crate::base::source::{File, FileKind, Sources};
use crate::base::world::{ReadError, World};
use crate::lang::diagnostic::{Code, Diagnostic, Topic, plain};
use crate::lang::syntax::{self, Block, SyntaxError};
use std::path::Path;
use std::sync::Arc;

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

pub fn read(folder: &Path, flavor: Flavor, sources: &Sources) -> Read {
    let mut read = Read::default();
    let names = sources.world().file_names(folder);
    for name in &names {
        let Some(parts) = FileName::of(name).filter(|parts| parts.is_read_by(flavor, &names))
        else {
            continue;
        };
        let path = folder.join(name);
        let decode = |bytes| {
            if parts.is_json {
                syntax::json::decode(bytes)
            } else {
                bytes
            }
        };
        let file = match sources.open_with(FileKind::Configuration, &path, decode) {
            Ok(file) => file,
            Err(error) => {
                read.problems
                    .push(unreadable(&sources.world().name_of(&path), &error));
                continue;
            }
        };
        match parse(&file, parts.is_json) {
            Ok(blocks) if parts.is_override() => read.overrides.extend(blocks),
            Ok(blocks) => read.blocks.extend(blocks),
            Err(error) => read.problems.push(error.diagnostic()),
        }
        read.files.push(file);
    }
    read
}

fn unreadable(name: &str, error: &ReadError) -> Diagnostic {
    let reason = match error {
        ReadError::TooLarge => return Diagnostic::file_too_large(name),
        ReadError::Missing => "it is a link to nothing".to_owned(),
        ReadError::Directory | ReadError::Stream => "it is not a regular file".to_owned(),
        ReadError::Other(error) => error.to_string(),
    };
    let summary = plain!("the module was not checked, because `{name}` cannot be read: {reason}");
    Diagnostic::warning(Code::NOT_CHECKED, summary).about(Topic::File(name.into()))
}

fn parse(file: &File, is_json: bool) -> Result<Vec<Block>, Box<SyntaxError>> {
    if is_json {
        return syntax::json::parse(&file.bytes, file.whole().start).map(json::top_level_blocks);
    }
    let parsed = syntax::parse_body(file);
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
