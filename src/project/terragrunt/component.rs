//! One `unit` or `stack` block of a stack file: what it copies where, and with which values.

use super::config::Config;
use super::inputs::as_json;
use super::reader::Reader;
use super::scope::{FileScope, blocks, label};
use super::source::is_address;
use super::{STACK_FILE, STACK_FOLDER, UNIT_FILE, VALUES_FILE, problems};
use crate::base::source::{Span, Text};
use crate::base::world::paths::{self, folder_of};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::lang::syntax::{Block, Body, Step};
use crate::lang::value::{Entry, Origin, Rank, Type, Value, convert};
use crate::plan::config::RemoteModule;
use std::path::{Path, PathBuf};

/// A `unit` or `stack` block whose source is at hand.
pub struct Component {
    pub name: Text,
    /// The folder on disk that is copied.
    pub source: PathBuf,
    pub remote: Option<RemoteModule>,
    pub is_unpinned: bool,
    pub destination: PathBuf,
    pub values: Option<Value>,
    pub autoinclude: Option<Config>,
}

/// Why a block generates nothing here.
pub enum Skipped {
    Disabled,
    Unknown(&'static str),
    /// The source, and why it is not in the cache.
    NotFetched(String),
    Refused(Box<Diagnostic>),
}

/// The labels and paths of a stack's blocks so far, by block type. Terragrunt refuses a repeat of either.
#[derive(Default)]
pub struct TakenNames(foldhash::HashMap<(Text, &'static str, Text), Span>);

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
    pub fn read(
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

/// A stack file as `read_terragrunt_config` gives it: `local`, and the settings of each `unit` and `stack` by its label.
pub(super) fn as_value(scope: &FileScope<'_>) -> Value {
    if blocks(scope.body, "include").next().is_some() {
        return Value::OPAQUE;
    }
    let settings = |block: &Block| {
        let attributes = block.body.attributes.iter();
        let entries =
            attributes.map(|set| Entry::new(set.name.text.clone(), scope.value(&set.value)));
        let name = Entry::new("name", Value::string(label(block)));
        Entry::new(label(block), Value::object(entries.chain([name]).collect()))
    };
    let locals = scope.all_locals();
    let mut entries = vec![Entry::new("local", as_json(&locals, locals.origin.span))];
    for kind in ["unit", "stack"] {
        let all: Vec<Entry> = blocks(scope.body, kind).map(settings).collect();
        entries.extend((!all.is_empty()).then(|| Entry::new(kind, Value::object(all))));
    }
    Value::object(entries)
}
