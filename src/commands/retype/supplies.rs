//! What each module may be given from outside the configuration: by files, flags and the environment.

use super::reach::{Found, Member, Reach};
use crate::analysis::infer::NoType;
use crate::base::flavor::Flavor;
use crate::base::ids::{Id, Table};
use crate::base::parallel;
use crate::base::source::{File, FileKind, Sources, Span, Text};
use crate::base::world::paths::{self, folder_of, name_of};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::syntax::{Assignment, Block, parse_body};
use crate::lang::value::{Origin, Rank, Value};
use crate::plan::config::Loader;
use crate::plan::inputs::{is_automatic, read_variable_file};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A variable file, or a test file.
pub struct ValueFile {
    pub path: PathBuf,
    pub values: Vec<(Text, Value)>,
    is_test: bool,
    /// It could not be read to its end, so it may set more.
    unread: Option<Unread>,
}

enum Unread {
    /// It has a syntax error, so it may set any variable that it mentions.
    Broken(Arc<File>),
    /// It is encrypted, or cannot be opened.
    Sealed,
}

impl ValueFile {
    fn read(path: &Path, flavor: Flavor, sources: &Sources) -> ValueFile {
        let mut file = ValueFile {
            path: path.to_owned(),
            values: Vec::new(),
            is_test: false,
            unread: None,
        };
        let Ok(read) = read_variable_file(path, flavor, sources) else {
            file.unread = sources.world().kind(path).is_ok().then_some(Unread::Sealed);
            return file;
        };
        let bytes = &read.file.bytes;
        let is_sops = read.parsed.body.get("sops").is_some() || read.file.mentions("ENC[AES");
        if is_sops || bytes.contains(&0) || std::str::from_utf8(bytes).is_err() {
            file.unread = Some(Unread::Sealed);
        } else if read.parsed.error.is_some() || !read.parsed.body.blocks.is_empty() {
            file.unread = Some(Unread::Broken(read.file));
        } else {
            file.values = values_of(&read.parsed.body.attributes, sources);
        }
        file
    }

    /// The `variables` blocks of a test file, at its top and in its runs.
    fn read_test(path: &Path, sources: &Sources) -> Option<ValueFile> {
        let file = sources.open(FileKind::Values, path).ok()?;
        let parsed = parse_body(&file);
        let blocks = &parsed.body.blocks;
        let nested = blocks.iter().flat_map(|block| &block.body.blocks);
        let is_variables = |block: &&Block| block.kind.text == "variables";
        let variables = blocks.iter().chain(nested).filter(is_variables);
        Some(ValueFile {
            path: path.to_owned(),
            values: variables
                .flat_map(|block| values_of(&block.body.attributes, sources))
                .collect(),
            is_test: true,
            unread: parsed.error.as_ref().map(|_| Unread::Broken(file.clone())),
        })
    }

    fn count_declared_by(&self, member: &Member) -> usize {
        let variables = &member.module.variables;
        match &self.unread {
            Some(Unread::Broken(file)) => {
                variables.names().filter(|name| file.mentions(name)).count()
            }
            Some(Unread::Sealed) => 1,
            None => self
                .values
                .iter()
                .filter(|(name, _)| variables.has(name))
                .count(),
        }
    }

    pub fn is_automatic_in(&self, folder: &Path) -> bool {
        folder_of(&self.path) == folder && is_automatic(name_of(&self.path))
    }

    pub fn can_be_passed(&self) -> bool {
        !self.is_test && self.unread.is_none()
    }
}

fn values_of(assignments: &[Assignment], sources: &Sources) -> Vec<(Text, Value)> {
    let context = Context::for_constants(sources);
    let value_of = |set: &Assignment| {
        let mut value = Evaluator::constant(&context, Rank::Supplied).value(&set.value);
        if !value.is_wholly_known() {
            value = Value::OPAQUE.at(Origin::new(set.value.span, Rank::Supplied));
        }
        (
            set.name.text.clone(),
            value.with_likely_secrets(&set.name.text),
        )
    };
    assignments.iter().map(value_of).collect()
}

/// The files that hold values, read once for the whole run.
pub fn read_value_files(found: &Found, flavor: Flavor, sources: &Sources) -> Vec<ValueFile> {
    let read = |path: &PathBuf| ValueFile::read(path, flavor, sources);
    let mut files = parallel::map(&found.variable_files, "reading variable file", read);
    let tests = found.hcl_files.iter().filter(|path| is_test_file(path));
    files.extend(tests.filter_map(|path| ValueFile::read_test(path, sources)));
    files
}

fn is_test_file(path: &Path) -> bool {
    let name = name_of(path);
    name.ends_with(".tftest.hcl") || name.ends_with(".tofutest.hcl")
}

/// Which files each module may be given.
pub struct Supplies<'a> {
    pub files: Table<Member, Vec<&'a ValueFile>>,
    /// For each module, what gives it values that cannot be seen, if anything does.
    unseen: Table<Member, Option<String>>,
}

impl<'a> Supplies<'a> {
    pub fn new(loader: &Loader, found: &Found, reach: &Reach, files: &'a [ValueFile]) -> Self {
        let mut supplies = Supplies {
            files: reach.members.map(|_| Vec::new()),
            unseen: reach.members.map(|_| None),
        };
        for file in files {
            for member in takers(loader, reach, file) {
                supplies.files[member].push(file);
                if matches!(file.unread, Some(Unread::Sealed)) {
                    let name = paths::display(&file.path);
                    supplies.unseen[member] = Some(format!("`{name}`, which cannot be read,"));
                }
            }
        }
        for (path, text) in unfollowed_callers(loader, found, reach) {
            for (id, member) in reach.members.with_ids() {
                if folder_of(&path) == member.folder && name_of(&path) == "terragrunt.hcl"
                    || mentions_folder(&text, &loader.world().absolute(&member.folder))
                {
                    let name = paths::display(&path);
                    supplies.unseen[id] = Some(format!("`{name}`, which is not followed,"));
                }
            }
        }
        supplies
    }

    /// The values that files give to a variable, or why they cannot all be known.
    pub fn of(&self, member: Id<Member>, name: &str) -> Result<Vec<Value>, NoType> {
        if let Some(source) = &self.unseen[member] {
            return Err(NoType::because(format!("{source} may give it a value")));
        }
        let mut values = Vec::new();
        for file in &self.files[member] {
            if let Some(Unread::Broken(broken)) = &file.unread
                && broken.mentions(name)
            {
                let reason = format!("`{}`, which does not parse, may set it", broken.name);
                return Err(NoType::new(reason, Span::NONE));
            }
            let own = file.values.iter().filter(|(set, _)| set == name);
            values.extend(own.map(|(_, value)| value.clone()));
        }
        Ok(values)
    }
}

/// The modules that a file may be meant for. One too many costs at most a type, and one too few may change a plan.
fn takers(loader: &Loader, reach: &Reach, file: &ValueFile) -> Vec<Id<Member>> {
    let world = loader.world();
    let declared_by = |id: &Id<Member>| file.count_declared_by(&reach.members[*id]);
    let path = world.absolute(&file.path);
    let above: Vec<Id<Member>> = (path.ancestors().skip(1))
        .flat_map(|folder| reach.in_folder(&world.relative(folder)))
        .copied()
        .filter(|id| declared_by(id) > 0)
        .collect();
    let roots = reach
        .members
        .ids()
        .filter(|&id| reach.members[id].callers.is_empty());
    let Some(&nearest) = above.first() else {
        return roots.filter(|id| declared_by(id) > 0).collect();
    };

    let home = &reach.members[nearest];
    let mut takers = reach.in_folder(&home.folder).to_vec();
    if file.is_automatic_in(&home.folder) {
        return takers;
    }
    // Another root may be passed the file too, if it knows all of it or a name that is left over.
    let may_take = |id: &Id<Member>| {
        let other = &reach.members[*id];
        let mut names = file.values.iter().map(|(name, _)| name);
        let is_left_over = |name: &Text| !home.module.variables.has(name);
        other.folder != home.folder
            && (declared_by(id) == file.values.len() && !file.values.is_empty()
                || names.any(|name| is_left_over(name) && other.module.variables.has(name)))
    };
    takers.extend(roots.filter(may_take));
    takers
}

/// The name and the text of each file that may call a module, and whose calls are not followed: Terragrunt's, and
/// those of modules that do not parse.
fn unfollowed_callers(loader: &Loader, found: &Found, reach: &Reach) -> Vec<(PathBuf, String)> {
    let mut paths = Vec::new();
    if found
        .hcl_files
        .iter()
        .any(|path| name_of(path) == "terragrunt.hcl")
    {
        paths.extend(
            found
                .hcl_files
                .iter()
                .filter(|path| !is_test_file(path))
                .cloned(),
        );
    }
    for member in reach
        .members
        .iter()
        .filter(|member| !member.module.is_whole)
    {
        paths.extend(
            member
                .module
                .files
                .iter()
                .map(|file| PathBuf::from(&file.name)),
        );
    }
    let with_text = |path: PathBuf| {
        let text = loader.world().text(&path)?;
        let sources = text.lines().filter(|line| line.contains("source"));
        Some((path, sources.collect()))
    };
    paths.into_iter().filter_map(with_text).collect()
}

/// Whether a text has a path that ends in the folder's name.
fn mentions_folder(text: &str, folder: &Path) -> bool {
    let last_step = format!("/{}", name_of(folder));
    let mut after_each = text.split(&last_step).skip(1);
    after_each.any(|rest| rest.starts_with(['"', '?', '/']))
}
