//! Rename: a variable or a local, in its module and in every file that sets it.
//!
//! It changes every place or none, so that no run plans anything else afterwards.

#![allow(
    clippy::mutable_key_type,
    reason = "the protocol's edits are keyed by `Uri`"
)]

use super::occurrences::{self, Name, Occurrences, Usage};
use super::question::Question;
use crate::analysis::redact::printable;
use crate::base::world::paths::folder_of;
use crate::lang::diagnostic::Code;
use crate::lang::value::print::is_identifier;
use crate::plan::config::is_reserved_name;
use crate::project::discovery::Breadth;
use crate::project::repository::Survey;
use lsp_types::{Range, TextEdit, Uri, WorkspaceEdit};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// The name at the cursor, if it can be renamed.
pub fn prepare(question: &Question<'_>) -> Option<Range> {
    let (name, found) = occurrences::in_own_jobs(question)?;
    let in_document = found
        .places
        .keys()
        .filter(|(file, _)| *file == question.document.real_path);
    let mut words = in_document.map(|&(_, start)| start..start + name.text.len());
    let word = words.find(|word| (word.start..=word.end).contains(&question.offset))?;
    Some(question.lines.range(word))
}

/// The error is the reason for a refusal.
pub fn at(question: &Question<'_>, new_name: &str) -> Result<WorkspaceEdit, String> {
    let unknown = || "only a variable or a local can be renamed, in a file that parses".to_owned();
    let (name, found) = occurrences::at(question).ok_or_else(unknown)?;
    if let Some(reason) = obstacle(question, &name, &found, new_name) {
        return Err(printable(&format!(
            "`{}` cannot be renamed: {reason}",
            name.text
        )));
    }
    let mut places = question.places();
    let mut edits: HashMap<Uri, Vec<TextEdit>> = HashMap::new();
    for (path, start) in found.places.keys() {
        let range = *start..start + name.text.len();
        // The offsets of a file in UTF-16 are not those of its text.
        let file = places
            .file_at(path)
            .filter(|file| file.bytes.get(range.clone()) == Some(name.text.as_bytes()));
        let file =
            file.ok_or_else(|| printable(&format!("`{}` cannot be edited", path.display())))?;
        let edit = TextEdit::new(file.lines.range(range), new_name.to_owned());
        edits.entry(file.uri.clone()).or_default().push(edit);
    }
    Ok(WorkspaceEdit::new(edits))
}

fn obstacle(
    question: &Question<'_>,
    name: &Name,
    found: &Occurrences,
    new_name: &str,
) -> Option<String> {
    if !is_identifier(new_name) || (!name.is_local && is_reserved_name(new_name)) {
        return Some(format!("`{new_name}` is not a valid name"));
    }
    if new_name != name.text && found.taken_names.contains(new_name) {
        return Some(format!("the name `{new_name}` is in use"));
    }
    if question.project.survey.is_partial {
        return Some("a settings file is broken, so not every run is known".to_owned());
    }
    found
        .obstacles
        .first()
        .cloned()
        .or_else(|| broken_file(question, name))
        .or_else(|| unchecked_variable_file(question, name, found))
}

/// A variable file that git ignores is in no run, and would go on setting the old name.
fn unchecked_variable_file(
    question: &Question<'_>,
    name: &Name,
    found: &Occurrences,
) -> Option<String> {
    if name.is_local {
        return None;
    }
    let (loader, _) = question.view.loader();
    let world = loader.world();
    let top = world.absolute(&world.repository_root().unwrap_or_default());
    let survey = Survey::of(&loader, &[top], Breadth::Possible);
    let real = |path: &Path| question.workspace.real(path);
    let declaring = found
        .places
        .iter()
        .filter(|(_, usage)| **usage == Usage::Declares);
    let modules: BTreeSet<&Path> = declaring.map(|((file, _), _)| folder_of(file)).collect();
    let runs = survey
        .found
        .runs
        .iter()
        .filter(|run| modules.contains(&*real(&run.module)));
    let sets_it = |path: &Path| {
        survey
            .inventory
            .variable_file(path)
            .is_some_and(|file| file.names.contains(&name.text))
    };
    let is_checked = |path: &Path| question.project.survey.accessed.read.contains(&real(path));
    let file = runs
        .flat_map(|run| &run.files)
        .find(|file| sets_it(file) && !is_checked(file))?;
    Some(format!(
        "{} sets it, and is ignored or excluded; open that file first",
        world.name_of(file)
    ))
}

/// A file that does not parse may have the name in a place that was not found.
fn broken_file(question: &Question<'_>, name: &Name) -> Option<String> {
    let findings = question
        .project
        .survey
        .runs
        .iter()
        .flat_map(|run| run.findings());
    let errors = findings.filter(|finding| finding.code == Code::SYNTAX_ERROR);
    let mut places = question.places();
    let broken = errors.filter_map(|error| error.location()).find(|at| {
        let file = places.file(&at.name);
        file.is_some_and(|file| memchr::memmem::find(&file.bytes, name.text.as_bytes()).is_some())
    })?;
    Some(format!("{} has that name and a syntax error", broken.name))
}
