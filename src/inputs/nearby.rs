//! Required variables that nothing sets, and the variable files nearby that would.

use super::{Inputs, Request, Source, Supplied, read_variable_file};
use crate::config::{Module, Variable};
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::source::{Sources, paths};
use std::path::Path;

pub fn is_variable_file(name: &str) -> bool {
    name.strip_suffix(".json")
        .unwrap_or(name)
        .ends_with(".tfvars")
}

/// Whether the engine loads a file of this name from the root module's folder unasked.
pub fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// One error for each variable, all with the same help, which a report for people then gives once.
pub fn missing_values(
    inputs: &Inputs,
    module: &Module,
    request: &Request,
    elsewhere: &[String],
) -> Vec<Diagnostic> {
    let unset = module
        .variables
        .iter()
        .zip(&inputs.supplied)
        .filter(|(_, supplied)| matches!(supplied, Supplied::Unset));
    let is_missing = |variable: &&Variable| {
        variable.is_required()
            && !variable.is_opaque
            && !elsewhere.iter().any(|name| *name == variable.name)
    };
    let missing: Vec<&Variable> = unset
        .map(|(variable, _)| variable)
        .filter(is_missing)
        .collect();
    let Some(first) = missing.first() else {
        return Vec::new();
    };
    let help = file_help(&missing, inputs, &request.folder).unwrap_or_else(|| {
        format!(
            "set it with `-var {0}=...`, `TF_VAR_{0}` or a variable file; `tfguard vars --template` prints one",
            first.name
        )
    });
    let error = |variable: &&Variable| {
        let slip = words::nearest(
            &variable.name,
            inputs.undeclared.iter().map(|offer| offer.name.as_str()),
        );
        let slip = inputs
            .undeclared
            .iter()
            .find(|offer| Some(offer.name.as_str()) == slip)
            .map(|offer| match offer.source {
                Source::Environment => {
                    format!(
                        "`TF_VAR_{}` is set, but the name must be exactly `TF_VAR_{}`",
                        offer.name, variable.name
                    )
                }
                _ => format!(
                    "{} sets `{}`, which is not quite `{}`",
                    offer.file.name, offer.name, variable.name
                ),
            });
        let summary = format!("`var.{}` is required, and nothing sets it", variable.name);
        Diagnostic::load_error(Code::MissingValue, summary)
            .at(variable.header, "has no default")
            .help_if(slip)
            .help(&help)
    };
    missing.iter().map(error).collect()
}

fn file_help(missing: &[&Variable], inputs: &Inputs, folder: &Path) -> Option<String> {
    let mut walk = ignore::WalkBuilder::new(paths::or_dot(folder));
    let entries = walk
        .standard_filters(false)
        .hidden(true)
        .max_depth(Some(3))
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .take(2000);
    let is_loaded = |path: &Path| {
        inputs
            .files
            .iter()
            .any(|file| file.name == paths::from_start(path))
    };
    let candidates = entries.filter(|entry| {
        is_variable_file(&entry.file_name().to_string_lossy()) && !is_loaded(entry.path())
    });
    let coverage = |entry: ignore::DirEntry| {
        let body = read_variable_file(entry.path(), Flavor::Terraform, &Sources::default())
            .ok()?
            .parsed
            .body;
        let count = missing
            .iter()
            .filter(|variable| body.get(&variable.name).is_some())
            .count();
        Some((
            count,
            paths::display(&super::as_argument(entry.path(), folder)),
        ))
    };
    let found: Vec<(usize, String)> = candidates.take(50).filter_map(coverage).collect();
    let most = found
        .iter()
        .map(|(count, _)| *count)
        .max()
        .filter(|&most| most > 0)?;
    let best: Vec<&String> = found
        .iter()
        .filter(|(count, _)| *count == most)
        .map(|(_, name)| name)
        .collect();
    let what = match missing.len() {
        1 => "it".to_owned(),
        all if all == most => "them".to_owned(),
        _ => format!("{most} of them"),
    };
    let verb = if best.len() == 1 { "sets" } else { "each set" };
    Some(format!(
        "{} {verb} {what}, but must be named: add `-var-file={}`",
        words::list(&best),
        best[0]
    ))
}
