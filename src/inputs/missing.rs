//! Required variables that nothing sets, and the variable files nearby that would.

use super::{Inputs, SourceKind, Supplied, as_argument, is_variable_file, read_variable_file};
use crate::config::{Module, Variable};
use crate::diagnostic::{Code, Diagnostic, Message, plain};
use crate::flavor::Flavor;
use crate::source::Sources;
use crate::words;
use crate::world::{EntryKind, Links, Visit, World, paths};
use ecow::eco_format;
use std::path::{Path, PathBuf};

/// One error for each variable, all with the same help, which a report for people then gives once.
pub fn missing_values(
    inputs: &Inputs,
    module: &Module,
    folder: &Path,
    elsewhere: &[String],
    sources: &Sources,
) -> Vec<Diagnostic> {
    let mut missing = Vec::new();
    for (variable, supplied) in module.variables.iter().zip(inputs.supplied.iter()) {
        let is_needed = variable.is_required() && !variable.is_opaque;
        if is_needed
            && matches!(supplied, Supplied::Unset)
            && !elsewhere.iter().any(|name| *name == variable.name)
        {
            missing.push(variable);
        }
    }
    let Some(first) = missing.first() else {
        return Vec::new();
    };
    let help = file_help(&missing, inputs, folder, sources).unwrap_or_else(|| {
        plain!(
            "set it with `-var {0}=...`, `TF_VAR_{0}` or a variable file; `tfguard vars --template` prints one",
            first.name
        )
    });
    let error = |variable: &Variable| {
        let summary = plain!("`var.{}` is required, and nothing sets it", variable.name);
        let error = Diagnostic::load_error(Code::MISSING_VALUE, summary)
            .at(variable.header, "has no default")
            .help_if(misspelling(variable, inputs))
            .help(&help);
        Diagnostic {
            subject: Some(eco_format!("var.{}", variable.name)),
            ..error
        }
    };
    missing.into_iter().map(error).collect()
}

fn misspelling(variable: &Variable, inputs: &Inputs) -> Option<Message> {
    let slip = words::nearest(
        &variable.name,
        inputs.undeclared.iter().map(|offer| offer.name.as_str()),
    )?;
    let offer = inputs.undeclared.iter().find(|offer| offer.name == slip)?;
    Some(match offer.kind {
        SourceKind::Environment => {
            plain!(
                "`TF_VAR_{slip}` is set, but the name must be exactly `TF_VAR_{}`",
                variable.name
            )
        }
        _ => plain!(
            "{} sets `{slip}`, which is not quite `{}`",
            offer.file.name,
            variable.name
        ),
    })
}

/// The variable files in and a little below a folder.
fn files_near(world: &dyn World, folder: &Path) -> Vec<PathBuf> {
    const DEEPEST: usize = 3;
    const MOST_ENTRIES: usize = 2000;
    const MOST_FILES: usize = 50;
    let mut files = Vec::new();
    let mut seen = 0;
    world.walk(folder, Links::Keep, |entry| {
        let name = paths::name_of(entry.path);
        if entry.kind != EntryKind::Folder && is_variable_file(name) && !name.starts_with('.') {
            files.push(entry.path.to_owned());
        }
        seen += 1;
        if seen >= MOST_ENTRIES || files.len() >= MOST_FILES {
            Visit::Stop
        } else if entry.depth >= DEEPEST || name.starts_with('.') {
            Visit::Skip
        } else {
            Visit::Enter
        }
    });
    files
}

/// Names the files that set the most of the missing variables.
fn file_help(
    missing: &[&Variable],
    inputs: &Inputs,
    folder: &Path,
    sources: &Sources,
) -> Option<Message> {
    let world = &**sources.world();
    // These files are no part of the run.
    let scratch = Sources::new(sources.world().clone());
    let mut candidates = Vec::new();
    for path in files_near(world, folder) {
        let is_loaded = inputs
            .files
            .iter()
            .any(|read| read.file.name == world.name_of(&path));
        if !is_loaded && let Ok(read) = read_variable_file(&path, Flavor::Terraform, &scratch) {
            let sets = missing
                .iter()
                .filter(|variable| read.parsed.body.get(&variable.name).is_some());
            candidates.push((
                sets.count(),
                paths::display(&as_argument(world, &path, folder)),
            ));
        }
    }
    let most = candidates
        .iter()
        .map(|(count, _)| *count)
        .max()
        .filter(|&most| most > 0)?;
    candidates.retain(|(count, _)| *count == most);
    let what = match missing.len() {
        1 => "it".to_owned(),
        all if all == most => "them".to_owned(),
        _ => format!("{most} of them"),
    };
    let verb = if candidates.len() == 1 {
        "sets"
    } else {
        "each set"
    };
    let names = words::list(candidates.iter().map(|(_, name)| name));
    Some(plain!(
        "{names} {verb} {what}, but must be named: add `-var-file={}`",
        candidates[0].1
    ))
}
