//! The baseline: the findings that a repository lives with for now.
//!
//! It is a stored format. A finding is identified by its file, its code, its severity and the declaration that it is in.
//! So the file holds no value, and stays right when lines move or messages are reworded.

use super::Unchecked;
use crate::analysis::redact::{Finding, Location};
use crate::base::source::{File, FileKind, Sources, Span};
use crate::base::world::World;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::lang::diagnostic::Code;
use crate::lang::syntax::{self, Body, ExprKind};
use crate::plan::inputs::is_variable_file;
use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Document {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    /// From the baseline's own folder.
    file: String,
    /// Such as `replicas` in a variable file, or `resource.aws_vpc.main.tags`.
    within: String,
    code: String,
    severity: String,
}

pub struct Baseline {
    world: Arc<dyn World>,
    /// The absolute folder of the file.
    folder: PathBuf,
    counts: BTreeMap<Key, usize>,
}

impl Baseline {
    pub fn empty(path: &Path, world: Arc<dyn World>) -> Baseline {
        let folder = world.absolute(folder_of(path));
        Baseline {
            world,
            folder,
            counts: BTreeMap::new(),
        }
    }

    pub fn read(path: &Path, world: Arc<dyn World>) -> anyhow::Result<Baseline> {
        let name = world.name_of(path);
        let Some(text) = world.text(path) else {
            bail!("the baseline `{name}` cannot be read; `--update-baseline` writes it");
        };
        let unusable = || format!("`{name}` is not a baseline");
        let json: serde_json::Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(unusable)?;
        if json["version"]
            .as_u64()
            .is_some_and(|version| version != FORMAT_VERSION)
        {
            bail!(
                "{name}: this tfguard reads only version {FORMAT_VERSION}; a newer tfguard may read this file"
            );
        }
        let document: Document = serde_json::from_value(json).ok().with_context(unusable)?;
        let mut baseline = Baseline::empty(path, world);
        for Entry { key, count } in document.findings {
            let known = baseline.counts.entry(key).or_default();
            *known = known.saturating_add(count);
        }
        Ok(baseline)
    }

    /// Takes out the findings that it lists, and returns them. Where there are more than it lists, the old cannot be
    /// told from the new, so all of those stay.
    pub fn hide(&self, findings: &mut Vec<Finding>) -> Vec<Finding> {
        let keys = self.keys(findings);
        let found = tally(&keys);
        let is_listed = |key: &Key| self.counts.get(key).is_some_and(|most| found[key] <= *most);
        let mut keys = keys.iter();
        let is_hidden =
            |_: &mut Finding| keys.next().and_then(Option::as_ref).is_some_and(is_listed);
        findings.extract_if(.., is_hidden).collect()
    }

    /// The files within these paths for which it lists a syntax error.
    pub fn unparsed_files(&self, within: &[PathBuf]) -> Vec<Unchecked> {
        let world = &self.world;
        let keys = self
            .counts
            .keys()
            .filter(|key| key.code == Code::SYNTAX_ERROR.name());
        let files = keys.map(|key| paths::clean(&self.folder.join(&key.file)));
        files
            .filter(|file| {
                within
                    .iter()
                    .any(|path| file.starts_with(world.absolute(path)))
            })
            .map(|file| Unchecked::unparsed(world.name_of(&file)))
            .collect()
    }

    /// Lists these findings in place of all that it had within the folders and files that were checked.
    pub fn update(&mut self, findings: &[Finding], checked: &[PathBuf]) {
        let checked: Vec<PathBuf> = checked
            .iter()
            .map(|path| self.world.absolute(path))
            .collect();
        let folder = &self.folder;
        self.counts.retain(|key, _| {
            let file = paths::clean(&folder.join(&key.file));
            !checked.iter().any(|path| file.starts_with(path))
        });
        // A shared module outside them has findings from other runs too.
        for (key, found) in tally(&self.keys(findings)) {
            let count = self.counts.entry(key).or_default();
            *count = found.max(*count);
        }
    }

    /// One entry a line, in a fixed order, so that changes merge well.
    pub fn text(&self) -> String {
        let line = |(key, &count): (&Key, &usize)| {
            let entry = Entry {
                key: key.clone(),
                count,
            };
            format!(
                "\n    {}",
                serde_json::to_string(&entry).unwrap_or_default()
            )
        };
        let lines: Vec<String> = self.counts.iter().map(line).collect();
        let lines = lines.join(",");
        format!("{{\n  \"version\": {FORMAT_VERSION},\n  \"findings\": [{lines}\n  ]\n}}\n")
    }

    /// tfguard's own failure is never listed.
    fn keys(&self, findings: &[Finding]) -> Vec<Option<Key>> {
        let sources = Sources::new(self.world.clone());
        let mut outlines: foldhash::HashMap<&str, Vec<(std::ops::Range<usize>, String)>> =
            Default::default();
        let mut keys = Vec::new();
        for finding in findings {
            let mut places = finding.steps().map(|step| &step.location);
            let place: Option<&Location> = places.find(|at| at.is_on_disk);
            let within = place.and_then(|at| {
                let outline = outlines
                    .entry(&at.name)
                    .or_insert_with(|| outline(Path::new(&at.name), &sources));
                let started =
                    &outline[..outline.partition_point(|(range, _)| range.start <= at.start.byte)];
                let innermost = started.iter().rfind(|(range, _)| at.start.byte < range.end);
                innermost
                    .filter(|_| at.start != at.end)
                    .map(|(_, name)| name.clone())
            });
            let file = place
                .map(|at| paths::relative(&self.world.absolute(Path::new(&at.name)), &self.folder));
            let key = Key {
                file: paths::display(&file.unwrap_or_default()),
                within: within.unwrap_or_default(),
                code: finding.code.name().to_owned(),
                severity: finding.severity.name().to_owned(),
            };
            keys.push(Some(key).filter(|_| finding.code != Code::INTERNAL_ERROR));
        }
        keys
    }
}

fn tally(keys: &[Option<Key>]) -> BTreeMap<Key, usize> {
    let mut counts = BTreeMap::new();
    for key in keys.iter().flatten() {
        *counts.entry(key.clone()).or_default() += 1;
    }
    counts
}

/// The bytes and the name of each block and argument in a file, in the order of their starts. The keys of a data
/// file are data, so it has none.
fn outline(path: &Path, sources: &Sources) -> Vec<(std::ops::Range<usize>, String)> {
    let name = name_of(path);
    let Ok(file) = sources.open(FileKind::Configuration, path) else {
        return Vec::new();
    };
    let parsed = if is_variable_file(name) && name.ends_with(".json") {
        syntax::json::parse_assignments(&file)
    } else if [".tf", ".tofu", ".tfvars", ".hcl"]
        .iter()
        .any(|ending| name.ends_with(ending))
    {
        syntax::parse_body(&file)
    } else {
        return Vec::new();
    };
    let mut names = Vec::new();
    name_parts(&parsed.body, "", &file, &mut names);
    let mut outline: Vec<_> = names
        .into_iter()
        .map(|(span, name)| (file.range(span), name))
        .collect();
    outline.sort_by_key(|(range, _)| range.start);
    outline
}

fn name_parts(body: &Body, prefix: &str, file: &File, names: &mut Vec<(Span, String)>) {
    for set in &body.attributes {
        let name = format!("{prefix}{}", set.name.text);
        names.push((set.name.span.to(set.value.span), name.clone()));
        // The keys of Terragrunt's `inputs` are names of variables.
        if name == "inputs"
            && file.name.ends_with(".hcl")
            && let ExprKind::Object(items) = &set.value.kind
        {
            for (key, value) in items {
                names.extend(
                    key.as_text()
                        .map(|input| (key.span.to(value.span), format!("{name}.{input}"))),
                );
            }
        }
    }
    for block in &body.blocks {
        let words = [&block.kind].into_iter().chain(&block.labels);
        let words: Vec<&str> = words.map(|word| word.text.as_str()).collect();
        let name = format!("{prefix}{}", words.join("."));
        names.push((block.span, name.clone()));
        name_parts(&block.body, &format!("{name}."), file, names);
    }
}
