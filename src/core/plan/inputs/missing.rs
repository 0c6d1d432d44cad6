//! Required variables that nothing sets, and the variable files nearby that would.

use super::{
    InputAssignment, Inputs, SourceKind, Supplied, as_argument, is_variable_file,
    read_variable_file,
};
use crate::base::flavor::Flavor;
use crate::base::source::Sources;
use crate::base::words;
use crate::base::world::{EntryKind, Links, Visit, World, paths};
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, Topic, plain};
use crate::plan::config::{Module, Variable};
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
    let mut errors = Vec::new();
    missing.retain(|variable| {
        let misspelt = misspelling(variable, inputs, sources);
        let is_absent = misspelt.is_none();
        errors.extend(misspelt);
        is_absent
    });
    if let Some(first) = missing.first() {
        let help = file_help(&missing, inputs, folder, sources)
            .unwrap_or_else(|| general_help(first, inputs));
        errors.extend(missing.iter().map(|variable| {
            let summary = plain!("`var.{}` is required, and nothing sets it", variable.name);
            let error = Diagnostic::load_error(Code::MISSING_VALUE, summary)
                .at(variable.header, "has no default")
                .help(&help);
            error.about(Topic::Name(eco_format!("var.{}", variable.name)))
        }));
    }
    errors
}

/// The error at a name that was meant to be the variable's.
fn misspelling(variable: &Variable, inputs: &Inputs, sources: &Sources) -> Option<Diagnostic> {
    let name = &variable.name;
    let slip = words::nearest(
        name,
        inputs
            .undeclared
            .iter()
            .map(|assignment| assignment.name.as_str()),
    )?;
    let assignment = inputs
        .undeclared
        .iter()
        .rfind(|assignment| assignment.name == slip)?;
    let error = Diagnostic::load_error(
        Code::MISSING_VALUE,
        plain!("`var.{name}` is required, and nothing sets it"),
    );
    Some(match assignment.kind {
        SourceKind::Environment if assignment.is_text() => {
            error.at(variable.header, "has no default").help(plain!(
                "`TF_VAR_{slip}` is set, but the name must be exactly `TF_VAR_{name}`"
            ))
        }
        // That flag has an error of its own.
        SourceKind::Flag => error
            .at(variable.header, "has no default")
            .help(plain!("`-var` sets `{slip}`, which is not quite `{name}`")),
        _ => error
            .at(assignment.name_span, plain!("this is not quite `{name}`"))
            .with(variable.header, "has no default")
            .help(plain!("did you mean `{name}`?"))
            .fix_if(Fix::rename(
                Safety::Safe,
                sources,
                assignment.name_span,
                slip,
                [name.as_str()],
            )),
    })
}

/// The files that the command line names, which show the environment that the run is for.
fn named_files(inputs: &Inputs) -> impl Iterator<Item = &InputAssignment> {
    let assignments = inputs
        .assignments
        .iter()
        .flatten()
        .chain(&inputs.undeclared);
    assignments.filter(|assignment| assignment.kind == SourceKind::NamedFile)
}

fn general_help(first: &Variable, inputs: &Inputs) -> Message {
    let file = named_files(inputs)
        .max_by_key(|assignment| assignment.precedence)
        .map_or("a variable file", |assignment| &assignment.file.name);
    plain!(
        "set it with `-var {0}=...`, `TF_VAR_{0}` or {file}; `tfguard vars --template` prints what to add",
        first.name
    )
}

/// Whether a file's name says that it goes with others, and is no environment of its own.
fn is_for_all_environments(path: &Path) -> bool {
    let mut name_words = paths::name_of(path).split(['.', '-', '_']);
    name_words.any(|word| {
        matches!(
            word,
            "common" | "global" | "globals" | "shared" | "base" | "all" | "defaults"
        )
    })
}

/// The variable files in and a little below a folder.
fn files_near(world: &dyn World, folder: &Path) -> Vec<PathBuf> {
    const DEEPEST: usize = 3;
    const MAX_ENTRIES: usize = 2000;
    const MAX_FILES: usize = 50;
    let mut files = Vec::new();
    let mut seen = 0;
    world.walk(folder, Links::Keep, |entry| {
        let name = paths::name_of(entry.path);
        if entry.kind != EntryKind::Folder && is_variable_file(name) && !name.starts_with('.') {
            files.push(entry.path.to_owned());
        }
        seen += 1;
        if seen >= MAX_ENTRIES || files.len() >= MAX_FILES {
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
    let scratch = sources.scratch();
    let mut candidates = Vec::new();
    for path in files_near(world, folder) {
        let is_loaded = inputs
            .files
            .iter()
            .any(|read| read.file.name == world.name_of(&path));
        // A run that has its environment's file must not be sent to another's.
        let may_join = named_files(inputs).next().is_none() || is_for_all_environments(&path);
        if !is_loaded
            && may_join
            && let Ok(read) = read_variable_file(&path, Flavor::Terraform, &scratch)
        {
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

    let names = words::list(candidates.iter().map(|(_, name)| name));
    Some(match &candidates[..] {
        // The last file wins, so one for all environments must come first.
        [(_, only)] if named_files(inputs).next().is_some() => {
            plain!("{names} sets {what}: add `-var-file={only}` before the other files")
        }
        [(_, only)] => plain!(
            "{names} sets {what}, but must be named: if it is for this environment, add `-var-file={only}`"
        ),
        _ => plain!(
            "{names} each set {what}; name the one for this environment with `-var-file=FILE`"
        ),
    })
}
