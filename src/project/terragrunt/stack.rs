//! Expands a `terragrunt.stack.hcl` into its units, as `terragrunt stack generate` would, but in memory.
//!
//! ```hcl
//! # live/terragrunt.stack.hcl
//! unit "app" {
//!   source = "../units/app"
//!   path   = "app"
//!   values = { size = 3 }
//! }
//! ```
//!
//! gives the unit `live/.terragrunt-stack/app/terragrunt.hcl`, which has the text of `units/app/terragrunt.hcl`, and in
//! which `values.size` is the `3` of the stack file. A `stack` block is expanded in the same way, and then read in turn.

use super::config::Config;
use super::generated_tree::{GeneratedTree, with_tree};
use super::inputs::as_json;
use super::reader::{ConfigPath, Reader};
use super::scope::{FileScope, blocks, label};
use super::source::is_address;
use super::{JSON_UNIT_FILE, STACK_FILE, STACK_FOLDER, UNIT_FILE, VALUES_FILE, problems};
use crate::base::source::{File, Sources, Span, Text};
use crate::base::world::paths::{self, folder_of, name_of};
use crate::base::world::{Accessed, EntryKind, Links, Visit, Watched, World};
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, plain};
use crate::lang::syntax::{Block, Body, Step};
use crate::lang::value::{Origin, Rank, Type, Value, convert};
use crate::plan::config::{NOT_PINNED, RemoteModule};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A stack that generates itself would never end.
const MAX_NESTING: usize = 16;
const MAX_GENERATED_FOLDERS: usize = 20_000;

/// A stack file with all the stacks that it generates. Paths are absolute.
#[derive(Default)]
pub struct Stack {
    /// Each unit's file, where Terragrunt would generate it.
    pub units: BTreeMap<PathBuf, StackUnit>,
    /// The unit files and stack files on disk that are copied. They mean something only in their new place.
    pub templates: BTreeSet<PathBuf>,
    /// The stack files that it generates.
    pub nested_stacks: Vec<PathBuf>,
    /// A sentence for each block that could not be expanded.
    pub left_out: Vec<String>,
    /// No block was left out, and none failed.
    pub is_whole: bool,
    /// It reads `values` that nothing gives it, so it is written to be the source of another stack.
    pub lacks_values: bool,
    pub problems: Vec<Diagnostic>,
    /// The sources that are to be fetched, whether or not they have been.
    pub remote_modules: Vec<RemoteModule>,
    /// The paths that were read or looked for.
    pub reads: Accessed,
    /// The files that its spans point into.
    pub files: Vec<Arc<File>>,
    pub(super) tree: Arc<GeneratedTree>,
    /// The source of each generated folder that is a copy of a fetched one.
    fetched: BTreeMap<PathBuf, RemoteModule>,
}

pub struct StackUnit {
    /// The labels of the blocks that lead to it, as in `network.vpc`.
    pub name: String,
    /// Not even the names of its `values` are known.
    pub has_opaque_values: bool,
    /// The remote sources of the blocks that lead to it.
    pub remote_modules: Vec<RemoteModule>,
}

/// A `unit` or `stack` block whose source is at hand.
struct Component {
    name: Text,
    /// The folder on disk that is copied.
    source: PathBuf,
    remote: Option<RemoteModule>,
    is_unpinned: bool,
    destination: PathBuf,
    values: Option<Value>,
    autoinclude: Option<Config>,
}

/// Why a block generates nothing here.
enum Skipped {
    Disabled,
    Unknown(&'static str),
    /// The source, and why it is not in the cache.
    NotFetched(String),
    Refused(Box<Diagnostic>),
}

impl Stack {
    /// A stack is read once for these sources, and its spans point into them.
    pub fn read(sources: &Sources, file: &Path) -> Arc<Stack> {
        sources.once(file, || {
            let stack = Stack::expand(sources, file);
            sources.adopt(&stack.files);
            Arc::new(stack)
        })
    }

    pub(super) fn world(&self, sources: &Sources) -> Arc<dyn World> {
        with_tree(sources.world().clone(), &self.tree)
    }

    /// Like Terragrunt, this generates one level of stacks after another, and each level sees the folders of those before.
    fn expand(sources: &Sources, top_file: &Path) -> Stack {
        let watched = Arc::new(Watched::new(sources.world().clone()));
        let mut stack = Stack::default();
        let mut level = vec![(top_file.to_owned(), String::new())];
        for _ in 0..MAX_NESTING {
            if level.is_empty() || stack.tree.copies.len() > MAX_GENERATED_FOLDERS {
                break;
            }
            let tree = stack.tree.clone();
            let sources = sources.with_world(with_tree(watched.clone(), &tree));
            sources.adopt(&stack.files);
            for (file, prefix) in std::mem::take(&mut level) {
                let reader = Reader::new(&file, &sources, &tree);
                for component in stack.components(&reader, &prefix) {
                    level.extend(stack.generate(component, &prefix, &*watched));
                }
                stack.lacks_values |= reader.lacks_values.get();
            }
            stack.files = sources.files();
        }
        if !level.is_empty() {
            let reason = format!(
                "it nests more than {MAX_NESTING} stacks, or generates more than {MAX_GENERATED_FOLDERS} folders"
            );
            stack.left_out.push(reason);
            // Two stacks that generate each other must not both pass for templates.
            stack.templates.retain(|file| name_of(file) != STACK_FILE);
        }
        if stack.tree.copies.is_empty() && stack.left_out.is_empty() && stack.problems.is_empty() {
            stack
                .left_out
                .push("it generates nothing; list it in `exclude`".to_owned());
        }
        stack.templates.remove(top_file);
        stack.nested_stacks.retain(|file| file != top_file);
        stack.is_whole = stack.left_out.is_empty() && stack.problems.is_empty();
        stack.reads = watched.take_accessed();
        stack
    }

    /// Evaluates the blocks of one stack file, and of the files that it includes.
    fn components(&mut self, reader: &Reader<'_>, prefix: &str) -> Vec<Component> {
        let read = reader.with_scope(&ConfigPath::alone(reader.top_file), |scope| {
            let mut included = Vec::new();
            for block in blocks(scope.body, "include") {
                match included_file(scope, block).map(|file| reader.parse_hcl(&file)) {
                    Some(Ok((_, parsed))) => included.push(parsed),
                    Some(Err(Some(problem))) => scope.report([*problem]),
                    _ => self.skip(prefix, block, "cannot be read here"),
                }
            }
            let bodies = [scope.body]
                .into_iter()
                .chain(included.iter().map(|it| &it.body));
            let mut components = Vec::new();
            let mut taken = TakenNames::default();
            for block in bodies.flat_map(|body| &body.blocks) {
                if !matches!(block.kind.text.as_str(), "unit" | "stack") {
                    continue;
                }
                match Component::read(scope, block, &mut taken, &mut self.remote_modules) {
                    Ok(component) => components.push(component),
                    Err(Skipped::Disabled) => {}
                    Err(Skipped::Unknown(reason)) => self.skip(prefix, block, reason),
                    Err(Skipped::NotFetched(why)) => self.skip(prefix, block, &format!("is {why}")),
                    Err(Skipped::Refused(problem)) => scope.report([*problem]),
                }
            }
            let is_unpinned = reader.tree.is_unpinned(reader.top_file);
            self.problems
                .extend(scope.take_problems().into_iter().map(|problem| {
                    if is_unpinned {
                        problem.doubted(Doubt::GuessedRun(NOT_PINNED))
                    } else {
                        problem
                    }
                }));
            components
        });
        read.unwrap_or_else(|problem| {
            match problem {
                Some(problem) => self.problems.push(*problem),
                None => self.left_out.push(format!(
                    "`{}` cannot be read",
                    reader.world.name_of(reader.top_file)
                )),
            }
            Vec::new()
        })
    }

    fn skip(&mut self, prefix: &str, block: &Block, reason: &str) {
        self.left_out.push(format!(
            "its {} `{prefix}{}` {reason}",
            block.kind.text,
            label(block)
        ));
    }

    /// Adds a copy of a component's source. Returns the stack files in it, each with the prefix for its units' names.
    fn generate(
        &mut self,
        component: Component,
        prefix: &str,
        world: &dyn World,
    ) -> Vec<(PathBuf, String)> {
        let (source, destination) = (&component.source, &component.destination);
        let name = format!("{prefix}{}", component.name);
        let mut stacks = Vec::new();
        self.fetched.extend(
            component
                .remote
                .clone()
                .map(|remote| (destination.clone(), remote)),
        );
        let remotes: Vec<_> = destination
            .ancestors()
            .filter_map(|it| self.fetched.get(it).cloned())
            .collect();
        // Terragrunt runs every unit that it finds in the copy, but writes `values` only at its top.
        world.walk(source, Links::Keep, |entry| {
            let inner = entry.path.strip_prefix(source).unwrap_or(entry.path);
            let generated = destination.join(inner);
            match name_of(inner) {
                hidden if hidden.starts_with('.') => return Visit::Skip,
                _ if entry.kind == EntryKind::Folder => return Visit::Enter,
                STACK_FILE => {
                    self.nested_stacks.push(generated.clone());
                    stacks.push((generated, format!("{name}.")));
                }
                UNIT_FILE | JSON_UNIT_FILE => {
                    let unit = StackUnit {
                        name: paths::display(&Path::new(&name).join(folder_of(inner))),
                        has_opaque_values: component
                            .values
                            .as_ref()
                            .is_some_and(|it| !it.is_known()),
                        remote_modules: remotes.clone(),
                    };
                    self.units.insert(generated, unit);
                }
                _ => return Visit::Skip,
            }
            self.templates.insert(entry.path.to_owned());
            Visit::Skip
        });
        let tree = Arc::make_mut(&mut self.tree);
        tree.copies.insert(destination.clone(), source.clone());
        tree.unpinned
            .extend(component.is_unpinned.then(|| destination.clone()));
        tree.values
            .extend(component.values.map(|values| (destination.clone(), values)));
        tree.autoincludes.extend(
            component
                .autoinclude
                .map(|config| (destination.clone(), config)),
        );
        stacks
    }
}

fn included_file(scope: &FileScope<'_>, block: &Block) -> Option<PathBuf> {
    let expr = block.body.get("path")?;
    let file = paths::clean(
        &scope
            .path
            .terragrunt_dir()
            .join(scope.check(expr).as_str()?),
    );
    if !scope.reader.world.has_entry(&file) {
        scope.report([problems::missing_file(scope.reader.world, &file, expr.span)]);
    }
    Some(file)
}

/// The labels and paths of a stack's blocks so far, by block type. Terragrunt refuses a repeat of either.
#[derive(Default)]
struct TakenNames(foldhash::HashMap<(Text, &'static str, Text), Span>);

impl TakenNames {
    fn take(
        &mut self,
        block: &Block,
        what: &'static str,
        text: Text,
        at: Span,
    ) -> Result<(), Skipped> {
        let kind = &block.kind.text;
        let Some(first) = self.0.insert((kind.clone(), what, text), at) else {
            return Ok(());
        };
        let summary = plain!("two `{kind}` blocks have the same {what}");
        let error = Diagnostic::load_error(Code::INVALID_DECLARATION, summary);
        Err(refused(error.at(at, "the second").with(first, "the first")))
    }
}

fn refused(problem: Diagnostic) -> Skipped {
    Skipped::Refused(Box::new(problem))
}

impl Component {
    fn read(
        scope: &FileScope<'_>,
        block: &Block,
        taken: &mut TakenNames,
        remote_modules: &mut Vec<RemoteModule>,
    ) -> Result<Component, Skipped> {
        let body = &block.body;
        let is_unit = block.kind.text == "unit";
        match scope.flag(body, "enabled", true) {
            _ if blocks(body, "expansion").next().is_some() => {
                return Err(Skipped::Unknown(
                    "has an `expansion` block, which is not read",
                ));
            }
            Some(false) => return Err(Skipped::Disabled),
            None => return Err(Skipped::Unknown("may be disabled")),
            Some(true) => {}
        }
        let values = body
            .get("values")
            .map(|expr| as_json(&scope.check(expr), expr.span));
        let (path, path_span) = required_text(scope, block, "path")?;
        taken.take(block, "name", label(block), block.header())?;
        taken.take(block, "path", path.clone(), path_span)?;
        let destination = destination(scope, body, &path).ok_or(Skipped::Unknown(
            "has a `path` that cannot be known offline",
        ))?;
        if Path::new(path.as_str()).is_absolute()
            || paths::clean(Path::new(path.as_str())).starts_with("..")
        {
            let summary = plain!("the `path` of `{}` leaves the stack's folder", label(block));
            let error = Diagnostic::load_error(Code::INVALID_DECLARATION, summary);
            return Err(refused(
                error.at(path_span, "must be relative, and lead down"),
            ));
        }
        let before = remote_modules.len();
        let (source, is_unpinned) = source_folder(scope, block, remote_modules)?;
        let autoinclude = blocks(body, "autoinclude").next();
        if autoinclude.is_some() && !is_unit {
            return Err(Skipped::Unknown(
                "has an `autoinclude` block, which is read only for units",
            ));
        }
        // Without `values`, a values file in the source counts. Without that either, each value is missing.
        let no_values =
            || Value::object(Vec::new()).at(Origin::new(block.header(), Rank::Supplied));
        let has_values_file = || scope.reader.world.is_file(&source.join(VALUES_FILE));
        let values = values.filter(|values| !values.is_null());
        Ok(Component {
            name: label(block),
            values: values.or_else(|| (!has_values_file()).then(no_values)),
            source,
            remote: remote_modules.get(before).cloned(),
            is_unpinned,
            destination,
            autoinclude: autoinclude.map(|block| Config::of_body(scope, &block.body)),
        })
    }
}

fn required_text(
    scope: &FileScope<'_>,
    block: &Block,
    name: &str,
) -> Result<(Text, Span), Skipped> {
    let missing = || {
        let summary = plain!("the {} `{}` has no `{name}`", block.kind.text, label(block));
        refused(Diagnostic::load_error(Code::INVALID_DECLARATION, summary).at(block.header(), ""))
    };
    let expr = block.body.get(name).ok_or_else(missing)?;
    let value = convert(&scope.check(expr), &Type::String).ok();
    match value.as_ref().and_then(Value::as_text) {
        Some(text) if text.trim().is_empty() => Err(missing()),
        Some(text) => Ok((text.clone(), expr.span)),
        None => Err(Skipped::Unknown(
            "has a `source` or a `path` that cannot be known offline",
        )),
    }
}

fn destination(scope: &FileScope<'_>, body: &Body, path: &str) -> Option<PathBuf> {
    let mut folder = scope.path.terragrunt_dir().to_owned();
    if !scope.flag(body, "no_dot_terragrunt_stack", false)? {
        folder.push(STACK_FOLDER);
    }
    Some(paths::clean(&folder.join(path)))
}

/// The folder on disk that a block's `source` names, and whether that is a fetched copy which may be out of date.
fn source_folder(
    scope: &FileScope<'_>,
    block: &Block,
    remote_modules: &mut Vec<RemoteModule>,
) -> Result<(PathBuf, bool), Skipped> {
    let Reader { world, tree, .. } = *scope.reader;
    let (source, span) = required_text(scope, block, "source")?;
    let path = source.strip_prefix("file://").unwrap_or(&source);
    let beside = |file: &Path| paths::clean(&folder_of(file).join(path));
    // In a nested stack, a relative source starts at the generated copy of the stack file. It starts at the written file
    // with `update_source_with_cas`, and in some versions of Terragrunt.
    let (from_copy, from_written) = (
        beside(&scope.path.file),
        beside(&tree.on_disk(&scope.path.file, world)),
    );
    let uses_written = scope.flag(&block.body, "update_source_with_cas", false) == Some(true)
        || (!world.is_folder(&from_copy) && world.is_folder(&from_written));
    let folder = if uses_written {
        from_written
    } else {
        from_copy
    };
    let wanted = if block.kind.text == "unit" {
        UNIT_FILE
    } else {
        STACK_FILE
    };
    let is_validated = |name| scope.flag(&block.body, name, false) == Some(false);
    if world.is_folder(&folder)
        && (world.is_file(&folder.join(wanted))
            || !["no_validation", "no_dot_terragrunt_stack"]
                .into_iter()
                .all(is_validated))
    {
        return Ok((tree.on_disk(&folder, world), false));
    }
    if is_address(&source) && !world.is_folder(&folder) {
        let remote = RemoteModule::parse(&source, None)
            .ok_or(Skipped::Unknown("has a `source` that cannot be fetched"))?;
        remote_modules.push(remote.clone());
        let fetched = remote
            .find(world)
            .map_err(|why| Skipped::NotFetched(format!("{remote}, which {why}")))?;
        if !world.is_file(&fetched.folder.join(wanted)) {
            return Err(Skipped::NotFetched(format!(
                "{remote}, which has no `{wanted}`"
            )));
        }
        return Ok((fetched.folder, !fetched.is_current));
    }
    if !problems::is_surely_absent(world, &folder) {
        return Err(Skipped::Unknown(
            "has a `source` that is not in this checkout",
        ));
    }
    let summary = plain!(
        "the `source` of `{}` is no folder with a `{wanted}`",
        label(block)
    );
    let error = Diagnostic::load_error(Code::UNREADABLE_FILE, summary).at(span, "not found");
    Err(refused(error.note(plain!(
        "Terragrunt looks in `{}`",
        world.name_of(&folder)
    ))))
}

/// The value of `unit.NAME.path` or `stack.NAME.path` in a stack file.
pub(super) fn resolve(scope: &FileScope<'_>, kind: &str, steps: &[Step]) -> (Value, usize) {
    let path = || {
        let [name, attribute, ..] = steps else {
            return None;
        };
        attribute.name().filter(|attribute| *attribute == "path")?;
        let block = blocks(scope.body, kind).find(|block| Some(&label(block)) == name.name())?;
        let path = scope.check(block.body.get("path")?);
        // Checking the flag first ends a cycle, if it refers back to this path.
        let flag = block.body.get("no_dot_terragrunt_stack");
        flag.inspect(|flag| drop(scope.check(flag)));
        let folder = destination(scope, &block.body, path.as_str()?)?;
        let origin = Origin::new(name.span.to(attribute.span), Rank::Configuration);
        Some(Value::string(paths::display(&folder)).at(origin.derived()))
    };
    path().map_or((Value::OPAQUE, 0), |path| (path, 2))
}
