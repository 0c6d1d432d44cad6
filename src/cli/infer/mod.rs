//! `tfguard infer`: proposes types, and keeps only those under which every known input gives the same results.

mod retype;

use super::belonging;
use super::discovery::Found;
use super::session::{Session, partial_job};
use super::{Place, output, parallel};
use crate::check::{Job, Prepared};
use crate::config::Loader;
use crate::diagnostic::{Diagnostic, words};
use crate::functions::Flavor;
use crate::infer::Usage;
use crate::inputs::Flag;
use crate::report::printable;
use crate::settings::SettingsCache;
use crate::source::{File, paths};
use crate::value::{Type, Value};
use anyhow::Context;
use owo_colors::OwoColorize;
use retype::Edit;
use std::io::Write;
use std::process::ExitCode;
use std::sync::OnceLock;

#[derive(clap::Args)]
pub struct Arguments {
    /// Edit the files, in place of printing a diff
    #[arg(long)]
    write: bool,
}

struct Candidate {
    index: usize,
    edit: Edit,
    /// The configuration with this edit alone.
    alone: OnceLock<Loader>,
}

/// The module with its automatic files, and with each other variable file that belongs to it.
fn known_inputs(place: &Place, session: &Session, loader: &Loader) -> anyhow::Result<Vec<Job>> {
    let (mut found, folder) = (
        Found::default(),
        paths::clean(std::path::Path::new(&paths::from_start(&place.folder))),
    );
    found.walk(&folder, &mut SettingsCache::default())?;
    let files = belonging::assign(&found.variable_files, loader, session.flavor);
    let own = files
        .iter()
        .filter(|file| file.module.as_ref() == Some(&folder) && !file.is_automatic());
    let job = |file| Job {
        data_folder: session.job.data_folder.clone(),
        ..partial_job(&folder, file, &[], false, &session.settings)
    };
    let mut jobs: Vec<Job> = [None]
        .into_iter()
        .chain(own.map(|own| Some(own.file.as_path())))
        .map(job)
        .collect();
    if !place.flags.is_empty() {
        jobs.push(job(None));
        jobs.last_mut()
            .into_iter()
            .for_each(|last| last.request.flags.clone_from(&place.flags));
    }
    Ok(jobs)
}

/// Everything that leaves the configuration under these inputs, or `None` if they have an error.
fn results(loader: &Loader, job: &Job, flavor: Flavor) -> Option<Vec<Value>> {
    let prepared = Prepared::new(loader, job, flavor);
    let (results, mut problems) =
        prepared.evaluate(|_| false, |run| (run.results(), run.findings_so_far()));
    problems.extend(
        prepared
            .inputs
            .problems
            .iter()
            .chain(&prepared.tree.root().problems)
            .cloned(),
    );
    (!problems.iter().any(Diagnostic::is_error)).then_some(results)
}

fn are_alike(a: &Value, b: &Value) -> bool {
    let same_keys = a
        .entries()
        .iter()
        .map(|entry| &entry.key)
        .eq(b.entries().iter().map(|entry| &entry.key));
    match a.is_collection() && std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind) {
        true => {
            same_keys
                && a.child_count() == b.child_count()
                && a.children().zip(b.children()).all(|(a, b)| are_alike(a, b))
        }
        false => a.same_content(b) || (!a.is_known() && !b.is_known()),
    }
}

fn edited<'a>(edits: impl IntoIterator<Item = &'a Edit>) -> Loader {
    Loader::replacing(
        retype::apply(edits)
            .into_iter()
            .map(|(file, text)| (file.name.clone(), text)),
    )
}

/// The candidates that change what one input gives: each that does so alone or, if none does, all of them.
fn refuted(
    candidates: &[Candidate],
    together: &Loader,
    original: &Loader,
    job: &Job,
    flavor: Flavor,
) -> Vec<usize> {
    let Some(before) = results(original, job, flavor) else {
        return Vec::new();
    };
    let agrees = |loader: &Loader| {
        results(loader, job, flavor).is_some_and(|after| {
            before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| are_alike(a, b))
        })
    };
    if agrees(together) {
        return Vec::new();
    }
    let guilty = candidates
        .iter()
        .filter(|candidate| !agrees(candidate.alone.get_or_init(|| edited([&candidate.edit]))));
    let guilty: Vec<usize> = guilty.map(|candidate| candidate.index).collect();
    if guilty.is_empty() {
        candidates.iter().map(|candidate| candidate.index).collect()
    } else {
        guilty
    }
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let (session, loader) = (Session::open(place)?, Loader::default());
    let (jobs, sources, flavor) = (
        known_inputs(place, &session, &loader)?,
        &loader.sources,
        session.flavor,
    );
    let prepared = Prepared::new(&loader, &jobs[0], flavor);
    let (tree, root) = (&prepared.tree, prepared.tree.root());
    if output::show(root.problems.clone(), sources) || !root.is_whole {
        return Ok(ExitCode::FAILURE);
    }
    let inputs = parallel::map(&jobs, "reading input", |job| {
        Prepared::new(&loader, job, flavor).inputs.supplied
    });
    let (usage, mut candidates, mut kept) = (Usage::of(tree, sources), Vec::new(), Vec::new());
    for (index, variable) in root
        .variables
        .iter()
        .enumerate()
        .filter(|(_, variable)| variable.constraint.ty == Type::Any && !variable.is_opaque)
    {
        let default = variable.default.iter().map(|(written, _)| written);
        let mut samples: Vec<&Value> = default
            .chain(inputs.iter().filter_map(|supplied| supplied[index].value()))
            .collect();
        // The keys of a secret must not end up in a type.
        samples.retain(|sample| !tree.nodes[0].secret_variables[index] || !sample.is_collection());
        let edit = match usage.propose(index, &samples) {
            Ok(proposal)
                if variable
                    .default
                    .as_ref()
                    .is_some_and(|(default, _)| proposal.constraint.accept(default).is_err()) =>
            {
                Err(format!(
                    "its uses call for `{}`, which its default does not fit",
                    words::shorten(&proposal.line(), 80)
                ))
            }
            Ok(proposal) => Edit::new(variable, &proposal, sources)
                .filter(|edit| !edit.moves_secret())
                .ok_or_else(|| {
                    format!(
                        "`{}` would fit, but must be written by hand here",
                        proposal.line()
                    )
                }),
            Err(no) if sources.file(no.span).is_some() => {
                Err(format!("{} ({})", no.reason, sources.place(no.span)))
            }
            Err(no) => Err(no.reason),
        };
        match edit {
            Ok(edit) => candidates.push(Candidate {
                index,
                edit,
                alone: OnceLock::new(),
            }),
            Err(reason) => kept.push((index, reason)),
        }
    }
    while !candidates.is_empty() {
        let (together, count) = (
            edited(candidates.iter().map(|candidate| &candidate.edit)),
            candidates.len(),
        );
        for (job, refuted) in jobs
            .iter()
            .zip(parallel::map(&jobs, "verifying input", |job| {
                refuted(&candidates, &together, &loader, job, flavor)
            }))
        {
            let input = if let [Flag::File(file)] = &job.request.flags[..] {
                paths::display(file)
            } else {
                "the inputs at hand".to_owned()
            };
            let refuted = candidates.extract_if(.., |candidate| refuted.contains(&candidate.index));
            kept.extend(refuted.map(|candidate| {
                (
                    candidate.index,
                    format!("the type that its uses call for would change the results for {input}"),
                )
            }));
        }
        if candidates.len() == count {
            break;
        }
    }

    kept.sort();
    for (index, reason) in &kept {
        output::eprint(&format!(
            "{} stays `any`: {}\n",
            printable(&format!("var.{}", root.variables[*index].name)).bold(),
            printable(reason)
        ));
    }
    let edits = || candidates.iter().map(|candidate| &candidate.edit);
    for (file, text) in retype::apply(edits()) {
        match arguments.write {
            true => replace(&file, &text)
                .with_context(|| format!("`{}` cannot be written", file.name))?,
            false => drop(output::print(&diff(
                &file.name,
                retype::masked(&file, edits()),
            ))),
        }
    }
    let (found, all) = (
        candidates.len(),
        words::count(candidates.len() + kept.len(), "untyped variable"),
    );
    let (verb, next) = if arguments.write {
        ("wrote", "")
    } else {
        (
            "found",
            if found > 0 {
                "; --write applies the diff"
            } else {
                ""
            },
        )
    };
    output::complain(&format!(
        "{verb} a type for {found} of {all}, tested on {}{next}",
        words::count(jobs.len(), "known input")
    ));
    Ok(ExitCode::SUCCESS)
}

fn diff(name: &str, [after, before]: [String; 2]) -> String {
    let diff = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string();
    let line = |line: &str| {
        // Tabs stay, so that the diff still applies.
        let text = line
            .split('\t')
            .map(printable)
            .collect::<Vec<_>>()
            .join("\t");
        match line.as_bytes().first() {
            Some(b'+') => format!("{}\n", text.green()),
            Some(b'-') => format!("{}\n", text.red()),
            _ => text + "\n",
        }
    };
    diff.lines().map(line).collect()
}

/// Replaces a file in one step, through any link to it, keeping its permissions.
fn replace(file: &File, text: &str) -> anyhow::Result<()> {
    let path = std::fs::canonicalize(&file.name)?;
    anyhow::ensure!(
        std::fs::read(&path)? == file.bytes,
        "it changed while tfguard was running"
    );
    let mut temporary = tempfile::NamedTempFile::new_in(paths::folder_of(&path))?;
    temporary.write_all(text.as_bytes())?;
    temporary
        .as_file()
        .set_permissions(path.metadata()?.permissions())?;
    temporary.as_file().sync_all()?;
    temporary.persist(&path)?;
    Ok(())
}
