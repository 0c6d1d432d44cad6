//! Modules that choose their values by `terraform.workspace`. Each run of such a module becomes one run per workspace.
//!
//! ```hcl
//! locals {
//!   environment = trimprefix(terraform.workspace, "shop-")
//!   settings    = { common = {...}, test = {...}, live = {...} }
//!   here        = merge(local.settings.common, local.settings[local.environment])
//! }
//! ```
//!
//! This gives two runs, in the workspaces `shop-test` and `shop-live`. They are guesses, so what fails only because of
//! the workspace is a warning.
//!
//! [`derivation`] reads how the code takes the name apart. [`probe`] evaluates the module with a made-up name, to see
//! which maps and folders it is looked up in. [`names`] decides which of their entries are environments.

mod derivation;
mod names;
mod placeholders;
mod probe;

use super::{Certainty, JobBuilder, Layout, LeftOut, Refinement, Run, Runs, UncheckedKind};
use crate::base::flavor::Flavor;
use crate::base::words;
use crate::base::world::paths::{self, folder_of, name_of};
use crate::preflight::{Prepared, chosen_flavor};
use crate::project::discovery::{Breadth, Inventory, naming};
use derivation::Derivation;
use std::path::Path;
use std::sync::Arc;

pub struct Workspaces;

/// A workspace, and the part of its name that says which environment it is.
#[derive(Clone)]
struct Workspace {
    name: String,
    environment: String,
}

impl Layout for Workspaces {
    fn refine(&self, run: &Run, inventory: &Inventory<'_>, found: &Runs) -> Option<Refinement> {
        if run.workspace.is_some() || !run.runner.may_use_any_workspace() {
            return None;
        }
        let world = inventory.world();
        let settings = inventory.settings.of(world, &run.module).ok()?;
        let made = run
            .runner
            .job(run, &settings, &JobBuilder::new(world, Some(inventory)));
        let flavor = made
            .flavor
            .or_else(|| chosen_flavor(world, &settings))
            .unwrap_or(Flavor::OpenTofu);
        let job = &made.job;
        let tree = job.tree(inventory.loader, flavor);
        if !tree.root().is_whole || !tree.modules().any(derivation::reads_workspace) {
            return None;
        }
        if tree.root().is_remote() {
            let reason =
                "it depends on `terraform.workspace`, which only the server knows in a remote run";
            return Some(unrefined(run, reason.to_owned()));
        }

        let prepared = Prepared::new(inventory.loader, job, flavor);
        let derivation = Derivation::of(&prepared);
        let stated = found.stated_workspaces.get(&run.module);
        let mut doubtful = probe::DoubtfulKeys::default();
        let known: Vec<Workspace> = match stated {
            Some(names) => names
                .iter()
                .map(|name| derivation.workspace_named(name))
                .collect(),
            None => probe::workspaces(&prepared, &derivation, &mut doubtful),
        };
        let (mut chosen, is_exact) =
            for_files_of(run, known, &derivation, found.of_module(&run.module));
        let is_guess = stated.is_none() || !is_exact;
        let mut left_out = Vec::new();
        if stated.is_none() && run.files.is_empty() {
            let placeholders = chosen.extract_if(.., |it| {
                placeholders::is_placeholder(&prepared, it, &doubtful.sparse)
            });
            left_out.extend(placeholders.map(|Workspace { name, .. }| {
                gap(run, format!("the entry for the workspace `{name}` lacks most of what the module reads, so it is taken for a placeholder; if it is deployed, list it in a `[[target]]`"))
            }));
            if !doubtful.passed_over.is_empty() && !chosen.is_empty() {
                let keys = words::list(&doubtful.passed_over);
                left_out.push(gap(run, format!("only some of the maps that the workspace picks from have {keys}, so no such workspace is run; if one is deployed, list it in a `[[target]]`")));
            }
        }
        if chosen.is_empty() {
            let module = paths::relative(
                &run.module,
                if settings.is_from_a_file() {
                    &settings.folder
                } else {
                    &inventory.files.top
                },
            );
            return Some(unrefined(
                run,
                format!(
                    "it depends on `terraform.workspace`, and no workspace was found; list them in a `[[target]]` with `module = \"{}\"`, `envs = [...]` and `workspace = \"{}\"`",
                    paths::display(&module),
                    derivation.workspace_for("{env}").name,
                ),
            ));
        }
        let siblings = (chosen.len() > 1).then(Arc::default);
        let runs = chosen.into_iter().map(|workspace| Run {
            siblings: siblings.clone(),
            ..in_workspace(run, workspace, is_guess)
        });
        // An edit must also be safe in a workspace that was not found.
        let any_other = (inventory.breadth == Breadth::Possible).then(|| run.clone());
        Some(Refinement {
            runs: runs.chain(any_other).collect(),
            left_out,
        })
    }
}

fn in_workspace(run: &Run, workspace: Workspace, is_guess: bool) -> Run {
    let mut run = run.clone();
    run.workspace = Some(workspace.name);
    run.environment = Some(workspace.environment);
    let source = if is_guess {
        "the workspace is a guess"
    } else {
        "a project file names the workspace"
    };
    run.reason = format!("{}; {source}", run.reason);
    if is_guess && run.certainty == Certainty::Certain {
        run.certainty = Certainty::GuessedWorkspace;
    }
    run
}

/// The run stays as it is, with an opaque workspace.
fn unrefined(run: &Run, reason: String) -> Refinement {
    Refinement {
        runs: vec![run.clone()],
        left_out: vec![gap(run, reason)],
    }
}

fn gap(run: &Run, reason: String) -> LeftOut {
    LeftOut {
        kind: UncheckedKind::Workspace,
        path: run.module.clone(),
        reason,
        dependencies: Default::default(),
    }
}

/// The workspaces in which a run's variable files are used, and whether the files' names prove that.
fn for_files_of(
    run: &Run,
    known: Vec<Workspace>,
    derivation: &Derivation,
    siblings: &[Run],
) -> (Vec<Workspace>, bool) {
    let Some(last) = run.files.last() else {
        return (known, true);
    };
    let named = named_by(run, &known);
    if !named.is_empty() {
        return (named, true);
    }
    // If `dev.tfvars` is named after a workspace, `qa.tfvars` beside it is too, even though no map has that key.
    let is_by_name = known.is_empty()
        || siblings
            .iter()
            .any(|other| !named_by(other, &known).is_empty());
    let own_name =
        possible_names(last, &run.module).find(|name| names::may_name_a_file_of_one(name));
    match own_name.filter(|_| is_by_name) {
        Some(name) => (vec![derivation.workspace_named(name)], false),
        None => (known, false),
    }
}

/// The workspaces that one of a run's files, or its folder, is named after.
fn named_by(run: &Run, known: &[Workspace]) -> Vec<Workspace> {
    let names = run
        .files
        .iter()
        .rev()
        .flat_map(|file| possible_names(file, &run.module));
    let names: Vec<&str> = names.collect();
    let exact = names.iter().find_map(|name| {
        known
            .iter()
            .find(|it| it.name == *name || it.environment == *name)
    });
    if let Some(workspace) = exact {
        return vec![workspace.clone()];
    }
    // `eu-prd.tfvars` is for `production`.
    let usual_words = |name: &str| {
        naming::words(name)
            .into_iter()
            .map(naming::usual_spelling)
            .collect::<Vec<_>>()
    };
    let file_words: Vec<String> = names.iter().flat_map(|name| usual_words(name)).collect();
    let is_named = |it: &&Workspace| {
        usual_words(&it.environment)
            .iter()
            .all(|word| file_words.contains(word))
    };
    known.iter().filter(is_named).cloned().collect()
}

/// `prod` and `envs` for `envs/prod.tfvars`. The module's own folder names no workspace.
fn possible_names<'a>(file: &'a Path, module: &Path) -> impl Iterator<Item = &'a str> + use<'a> {
    let stem = name_of(file).split('.').next();
    let folder = Some(folder_of(file)).filter(|folder| !module.starts_with(folder));
    stem.into_iter().chain(folder.map(name_of))
}
