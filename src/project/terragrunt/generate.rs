//! `generate`: the files that Terragrunt writes beside a module's own.

use super::scope::{FileScope, blocks, label};
use crate::base::source::{Span, Text};
use crate::base::world::paths;
use crate::lang::syntax::Block;
use crate::lang::value::{Entry, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone)]
pub struct Generated {
    /// From the module's folder. `None` if it is opaque.
    pub path: Option<PathBuf>,
    pub contents: Contents,
    /// A file that is already there stays as it is.
    pub keeps_existing: bool,
    /// The word `contents` in its block, or what comes nearest to that.
    pub span: Span,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Contents {
    /// The text of another file, unchanged.
    Copy(PathBuf),
    Text(Text),
    /// Some of the text is opaque, or whether it is written at all.
    Opaque,
}

/// One `generate` block, or one entry of the attribute of that name.
#[derive(Clone)]
pub(super) struct Settings {
    /// An object, or opaque.
    values: Value,
    copied_file: Option<PathBuf>,
    span: Span,
}

pub(super) fn read_all(scope: &FileScope<'_>) -> BTreeMap<Text, Settings> {
    let mut all = BTreeMap::new();
    let of_value = |values: &Value| Settings {
        values: values.clone(),
        copied_file: None,
        span: scope
            .body
            .assignment("generate")
            .map_or(Span::NONE, |set| set.name.span),
    };
    if let Some(attribute) = scope.attribute(scope.body, "generate") {
        for entry in attribute.entries() {
            all.insert(entry.key.clone(), of_value(&entry.value));
        }
        if !attribute.is_known() {
            all.insert(Text::new(), of_value(&Value::OPAQUE));
        }
    }
    for block in blocks(scope.body, "generate") {
        all.insert(label(block), Settings::read(scope, block));
    }
    all
}

pub(super) fn as_value(all: &BTreeMap<Text, Settings>) -> Value {
    if all.values().any(|settings| !settings.values.is_known()) {
        return Value::OPAQUE;
    }
    let entry =
        |(name, settings): (&Text, &Settings)| Entry::new(name.clone(), settings.values.clone());
    Value::object(all.iter().map(entry).collect())
}

impl Settings {
    fn read(scope: &FileScope<'_>, block: &Block) -> Settings {
        let entries = block.body.attributes.iter().map(|attribute| {
            Entry::new(attribute.name.text.clone(), scope.value(&attribute.value))
        });
        Settings {
            values: Value::object(entries.collect()),
            copied_file: copied_file(scope, block),
            span: block
                .body
                .assignment("contents")
                .map_or(block.header(), |set| set.name.span),
        }
    }

    /// `None` if nothing is written.
    pub fn generated(&self) -> Option<Generated> {
        let setting = |name: &str| self.values.get(name).unwrap_or(&Value::OPAQUE);
        let is_disabled = match self.values.get("disable") {
            Some(disable) => disable.as_bool(),
            None => Some(false),
        };
        let if_exists = setting("if_exists").as_str();
        let text = setting("contents").as_text();
        let contents = match (is_disabled, text.filter(|_| if_exists.is_some())) {
            (Some(true), _) => return None,
            (None, _) | (_, None) => Contents::Opaque,
            (_, Some(text)) => match &self.copied_file {
                Some(file) => Contents::Copy(file.clone()),
                None => Contents::Text(text.clone()),
            },
        };
        Some(Generated {
            path: setting("path").as_str().map(PathBuf::from),
            contents,
            keeps_existing: if_exists == Some("skip"),
            span: self.span,
        })
    }
}

fn copied_file(scope: &FileScope<'_>, block: &Block) -> Option<PathBuf> {
    let contents = block.body.get("contents")?;
    let contents = scope.local_behind(contents).unwrap_or(contents);
    let [path] = contents.as_call("file")? else {
        return None;
    };
    let folder = paths::folder_of(&scope.place.file);
    Some(paths::clean(&folder.join(scope.value(path).as_str()?)))
}
