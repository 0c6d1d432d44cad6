//! Reads the text of `.tfguard.toml`.

use super::{IneffectiveSetting, Level, Levels, Settings, TargetPattern};
use crate::analysis::lints;
use crate::base::flavor::Flavor;
use crate::base::words;
use crate::lang::diagnostic::Code;
use clap::ValueEnum;
use globset::{GlobBuilder, GlobSet};
use toml::{Table, Value};

const FORMAT_VERSION: i64 = 1;

type Read<T> = Result<T, String>;

/// A table whose keys are all known.
struct Section<'a>(&'a Table);

impl<'a> Section<'a> {
    fn new(table: &'a Table, keys: &[&str]) -> Read<Self> {
        match table.keys().find(|key| !keys.contains(&key.as_str())) {
            Some(unknown) => Err(words::unknown("key", unknown, keys.iter().copied())),
            None => Ok(Section(table)),
        }
    }

    fn get<T>(
        &self,
        key: &str,
        wanted: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Read<Option<T>> {
        self.0
            .get(key)
            .map(|value| read(value).ok_or_else(|| format!("`{key}` must be {wanted}")))
            .transpose()
    }

    fn text(&self, key: &str) -> Read<Option<&'a str>> {
        self.get(key, "a string", Value::as_str)
    }

    fn texts(&self, key: &str) -> Read<Vec<&'a str>> {
        Ok(self
            .get(key, "a list of strings", |value| {
                value.as_array()?.iter().map(Value::as_str).collect()
            })?
            .unwrap_or_default())
    }

    fn sections(&self, key: &str, keys: &[&str]) -> Read<Vec<Section<'a>>> {
        let tables: Option<Vec<&Table>> =
            self.get(key, &format!("written as `[[{key}]]`"), |value| {
                value.as_array()?.iter().map(Value::as_table).collect()
            })?;
        tables
            .into_iter()
            .flatten()
            .map(|table| Section::new(table, keys))
            .collect()
    }

    /// As in `.gitignore`, a glob without a slash matches at any depth.
    fn globs(&self, key: &str) -> Read<GlobSet> {
        let glob = |pattern: &str| {
            let pattern = pattern.trim_end_matches('/');
            let anchored = if pattern.contains('/') {
                pattern
                    .trim_start_matches("./")
                    .trim_start_matches('/')
                    .to_owned()
            } else {
                format!("**/{pattern}")
            };
            GlobBuilder::new(&anchored)
                .literal_separator(true)
                .build()
                .map_err(|error| error.to_string())
        };
        GlobSet::new(
            self.texts(key)?
                .into_iter()
                .map(glob)
                .collect::<Read<Vec<_>>>()?,
        )
        .map_err(|error| error.to_string())
    }

    fn levels(&self) -> Read<Vec<(Code, Level)>> {
        let level = |(code, level): (&String, &Value)| {
            Ok((
                lints::code_named(code)?,
                choice("level", level.as_str().unwrap_or(&level.to_string()))?,
            ))
        };
        self.get("warnings", "a table", Value::as_table)?
            .into_iter()
            .flatten()
            .map(level)
            .collect()
    }
}

/// One of an enumeration's names, or a message that lists them.
pub fn choice<T: ValueEnum>(noun: &str, name: &str) -> Read<T> {
    T::from_str(name, false).map_err(|_| {
        let names: Vec<_> = T::value_variants()
            .iter()
            .filter_map(T::to_possible_value)
            .collect();
        words::unknown(noun, name, names.iter().map(|name| name.get_name()))
    })
}

impl Settings {
    pub(super) fn fill(&mut self, text: &str) -> Read<()> {
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let line = error.span().map_or(1, |span| {
                text.as_bytes()[..span.start]
                    .split(|&byte| byte == b'\n')
                    .count()
            });
            format!("line {line}: {}", error.message())
        })?;
        // A path is not allowed, so that a cloned repository cannot choose which program runs.
        self.engine = Section(&table).get("engine", "\"tofu\" or \"terraform\"", |name| {
            Flavor::named(name.as_str()?)
        })?;
        if table
            .get("version")
            .is_some_and(|version| version.as_integer() != Some(FORMAT_VERSION))
        {
            return Err(format!(
                "this tfguard reads only `version = {FORMAT_VERSION}`; a newer tfguard may read this file"
            ));
        }
        let top = Section::new(
            &table,
            &[
                "version",
                "engine",
                "mode",
                "providers",
                "exclude",
                "warnings",
                "override",
                "target",
            ],
        )?;
        self.mode = top
            .text("mode")?
            .map(|mode| choice("mode", mode))
            .transpose()?;
        self.forbids_providers = top.get("providers", "`false`", Value::as_bool)? == Some(false);
        self.exclude = top.globs("exclude")?;
        self.add_levels(&top, &[], None)?;
        for (position, section) in top
            .sections("override", &["files", "warnings"])?
            .iter()
            .enumerate()
        {
            self.add_override(section, position)?;
        }
        let keys = [
            "module",
            "var_files",
            "workspace",
            "envs",
            "elsewhere",
            "generated",
        ];
        for (position, section) in top.sections("target", &keys)?.iter().enumerate() {
            self.add_target(section, position)?;
        }
        Ok(())
    }

    /// `path` leads to the section.
    fn add_levels(
        &mut self,
        section: &Section<'_>,
        path: &[&str],
        files: Option<GlobSet>,
    ) -> Read<()> {
        let levels = section.levels()?;
        for &(code, level) in &levels {
            self.ineffective
                .extend(IneffectiveSetting::of_level(path, code, level));
        }
        self.levels.push(Levels { files, levels });
        Ok(())
    }

    fn add_override(&mut self, section: &Section<'_>, position: usize) -> Read<()> {
        let path = ["override", &position.to_string()];
        let files = section.globs("files")?;
        if files.is_empty() {
            self.ineffective.push(IneffectiveSetting::new(
                &path,
                "this `[[override]]` has no `files`, so it applies to nothing",
                "add `files = [...]`, or move its levels to `[warnings]`",
            ));
        } else if section.levels()?.is_empty() {
            self.ineffective.push(IneffectiveSetting::new(
                &path,
                "this `[[override]]` has no `warnings`, so it changes nothing",
                "add levels such as `warnings = { undeclared-variable = \"off\" }`",
            ));
        }
        self.add_levels(section, &path, Some(files))
    }

    fn add_target(&mut self, section: &Section<'_>, position: usize) -> Read<()> {
        let strings = |key: &str| -> Read<Vec<String>> {
            Ok(section.texts(key)?.into_iter().map(str::to_owned).collect())
        };
        let target = TargetPattern {
            folder: self.folder.clone(),
            position,
            module: section
                .text("module")?
                .ok_or("a `[[target]]` needs `module`")?
                .to_owned(),
            var_files: strings("var_files")?,
            workspace: section.text("workspace")?.map(str::to_owned),
            envs: strings("envs")?,
            generated: strings("generated")?,
            elsewhere: strings("elsewhere")?,
        };
        target.generated_files(|pattern| pattern.to_owned())?;
        self.ineffective.extend(target.ineffective_setting());
        self.targets.push(target);
        Ok(())
    }
}
