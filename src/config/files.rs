//! Which files make up a module, and reading them.

use super::json;
use crate::diagnostic::{Code, Diagnostic};
use crate::functions::Flavor;
use crate::source::{self, File, Limit, ReadError, Sources, Span, paths};
use crate::syntax::{self, Block, SyntaxError};
use std::path::Path;
use std::sync::Arc;

/// New text for files, by their names in reports.
pub type Replacements = foldhash::HashMap<String, String>;

#[derive(Default)]
pub struct Read {
    pub files: Vec<Arc<File>>,
    pub blocks: Vec<Block>,
    pub overrides: Vec<Block>,
    pub problems: Vec<Diagnostic>,
}

struct FileName<'a> {
    stem: &'a str,
    is_tofu: bool,
    json: &'static str,
}

fn split(name: &str) -> Option<FileName<'_>> {
    let (rest, json) = name
        .strip_suffix(".json")
        .map_or((name, ""), |rest| (rest, ".json"));
    let (stem, extension) = rest.rsplit_once('.').filter(|_| !name.starts_with('.'))?;
    matches!(extension, "tf" | "tofu").then_some(FileName {
        stem,
        is_tofu: extension == "tofu",
        json,
    })
}

/// Whether either engine would read a file of this name.
pub fn is_configuration(name: &str) -> bool {
    split(name).is_some()
}

pub fn read(folder: &Path, flavor: Flavor, sources: &Sources, replaced: &Replacements) -> Read {
    let mut read = Read::default();
    let names = source::file_names(folder).unwrap_or_default();
    for name in &names {
        let Some(FileName {
            stem,
            is_tofu,
            json,
        }) = split(name)
        else {
            continue;
        };
        let is_hidden = match flavor {
            Flavor::Terraform => is_tofu,
            Flavor::OpenTofu => {
                !is_tofu && names.binary_search(&format!("{stem}.tofu{json}")).is_ok()
            }
        };
        if is_hidden {
            continue;
        }
        let (path, is_json) = (folder.join(name), !json.is_empty());
        let shown = paths::from_start(&path);
        let bytes = match replaced
            .get(&shown)
            .map_or_else(|| source::read(&path), |text| Ok(text.clone().into_bytes()))
        {
            Ok(bytes) if is_json => syntax::json::decode(bytes),
            Ok(bytes) => bytes,
            Err(error) => {
                read.problems.push(unreadable(&shown, &error));
                continue;
            }
        };
        let file = sources.add(shown, bytes);
        match parse(&file, is_json) {
            Ok(blocks) if stem == "override" || stem.ends_with("_override") => {
                read.overrides.extend(blocks)
            }
            Ok(blocks) => read.blocks.extend(blocks),
            Err(error) => read.problems.push(error.diagnostic()),
        }
        read.files.push(file);
    }
    if !read.problems.is_empty() {
        conceal_values(&read);
    }
    read
}

fn unreadable(name: &str, error: &ReadError) -> Diagnostic {
    let reason = match error {
        ReadError::TooLarge => {
            return Diagnostic::past_limit(&format!("`{name}`"), Limit::FileSize, Span::NONE);
        }
        ReadError::Missing => "it is a link to nothing".to_owned(),
        ReadError::Directory | ReadError::Stream => "it is not a regular file".to_owned(),
        ReadError::Other(error) => error.to_string(),
    };
    Diagnostic::warning(
        Code::NotChecked,
        format!("the module was not checked, because `{name}` cannot be read: {reason}"),
    )
}

fn parse(file: &File, is_json: bool) -> Result<Vec<Block>, Box<SyntaxError>> {
    if is_json {
        return syntax::json::parse(&file.bytes, file.whole().start).map(json::top_level_blocks);
    }
    let parsed = syntax::parse_body(file);
    let stray = parsed.body.attributes.first().map(|attribute| {
        let help = "put it in a `locals` block, or move it to a `.tfvars` file";
        SyntaxError::new(
            attribute.name.span,
            "a configuration file holds blocks, not assignments",
            help,
        )
    });
    parsed.error.or(stray).map_or(Ok(parsed.body.blocks), Err)
}

/// Judges by the words alone, for files that may not parse.
pub fn may_hold_secrets(files: &[Arc<File>]) -> bool {
    let mentions = |word: &str| {
        files
            .iter()
            .any(|file| memchr::memmem::find(&file.bytes, word.as_bytes()).is_some())
    };
    mentions("sensitive") || mentions("ephemeral")
}

/// While a file does not parse, nothing tells which of its values are secret, unless nothing in the module is.
fn conceal_values(read: &Read) {
    if !may_hold_secrets(&read.files) {
        return;
    }
    for file in &read.files {
        for label in read
            .problems
            .iter()
            .flat_map(Diagnostic::labels)
            .filter(|label| file.whole().contains(label.span))
        {
            let line = file.line(file.line_of(file.range(label.span).start));
            let name = file.bytes[line.clone()]
                .iter()
                .position(|byte| !byte.is_ascii_alphabetic() && !b" \t_".contains(byte));
            let kept = name
                .filter(|&end| file.bytes[line.start + end] == b'=')
                .map_or(0, |end| end + 1);
            file.conceal(file.span(line.start + kept..line.end));
        }
    }
}
