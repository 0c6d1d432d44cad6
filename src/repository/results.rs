//! Performs tasks, and gathers what they found and what they left unchecked.

use super::revision::Revising;
use super::task::Task;
use super::unchecked::{Unchecked, UncheckedKind};
use crate::config::Loader;
use crate::diagnostic::Code;
use crate::disclosure::{Finding, Location};
use crate::flavor::Flavor;
use crate::parallel;
use crate::preflight::{self, Job, contained, general_findings};
use crate::settings::Settings;
use crate::source::Sources;
use crate::terragrunt::Unit;
use crate::words;
use crate::world::paths;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

#[derive(Default)]
pub struct Checked {
    /// In the order of the tasks.
    pub findings: Vec<Finding>,
    pub unchecked: BTreeSet<Unchecked>,
}

/// Performs the tasks on that many threads.
pub fn check(loader: &Loader, tasks: &[Task], threads: usize) -> Checked {
    let results = parallel::map_on(threads, tasks, "checking", |task| perform(task, loader));
    let mut all = gather(tasks, results);
    drop_repeats_through_links(&mut all.findings, loader);
    all
}

/// Puts together what each of the tasks gave when it was performed.
pub fn gather(tasks: &[Task], mut results: Vec<Checked>) -> Checked {
    name_the_inputs(tasks, &mut results);
    let mut all = Checked::default();
    for result in results {
        all.findings.extend(result.findings);
        all.unchecked.extend(result.unchecked);
    }
    all
}

/// A file that is linked into several modules has a name in each, and its mistake is still one.
fn drop_repeats_through_links(findings: &mut Vec<Finding>, loader: &Loader) {
    let mut first_names = foldhash::HashMap::default();
    findings.retain(|finding| {
        let Some(at) = finding.location().filter(|at| at.is_on_disk) else {
            return true;
        };
        let Some(file) = loader.real_path(Path::new(&at.name)) else {
            return true;
        };
        let mistake = (
            file,
            at.start.byte,
            finding.severity,
            finding.summary.clone(),
        );
        *first_names
            .entry(mistake)
            .or_insert_with(|| at.name.clone())
            == at.name
    });
}

/// The module calls that the tasks would leave unchecked, found without evaluating anything.
pub fn unchecked_calls(loader: &Loader, tasks: &[Task]) -> BTreeSet<Unchecked> {
    let of_task = |task: &Task| task.with_job(loader, |loader, job| calls_of(task, loader, job));
    let calls = parallel::map(tasks, "reading module", of_task);
    calls.into_iter().flatten().flatten().collect()
}

fn calls_of(task: &Task, loader: &Loader, job: &Job) -> Vec<Unchecked> {
    let flavor = task.flavor.unwrap_or(Flavor::OpenTofu);
    let data_folder = job.data_folder.as_deref();
    let tree = loader.tree(&job.request.folder, flavor, data_folder, &job.unfollowed);
    let mut calls = Unchecked::calls(&tree, &job.unfollowed, &loader.sources);
    calls.retain(|call| !task.settings.excludes(Path::new(&call.filename)));
    calls
}

pub fn perform(task: &Task, loader: &Loader) -> Checked {
    let settings = &task.settings;
    let work = || {
        let checked = task.with_job(loader, |loader, job| perform_job(task, loader, job));
        checked.unwrap_or_else(|| Checked {
            findings: preflight::check_lone_file(&loader.sources, &task.inputs[0], settings),
            unchecked: BTreeSet::new(),
        })
    };
    let mut checked = contained(work).unwrap_or_else(|bug| Checked {
        findings: general_findings(&[*bug], settings, &loader.sources),
        unchecked: BTreeSet::from([Unchecked {
            kind: UncheckedKind::InternalError,
            filename: paths::display(
                task.inputs
                    .last()
                    .or(task.module.as_ref())
                    .unwrap_or(&PathBuf::new()),
            ),
            reason: "tfguard itself failed on it".to_owned(),
        }]),
    });
    let is_excluded = |at: &Location| settings.excludes(Path::new(&at.name));
    (checked.findings).retain(|finding| !finding.location().is_some_and(is_excluded));
    checked
}

fn perform_job(task: &Task, loader: &Loader, job: &Job) -> Checked {
    if let Some(findings) = task
        .unit_file()
        .and_then(|file| broken_unit(file, task, loader))
    {
        return Checked {
            findings,
            unchecked: BTreeSet::new(),
        };
    }
    let (revised, revising) = Revising::attach(&task.revision, job);
    let mut findings = preflight::preflight(loader, &revised, task.flavor);
    if !task.alternatives.is_empty() && findings.iter().any(Finding::is_error) {
        let alone = task.alternatives.iter().flat_map(|job| {
            preflight::preflight(
                loader,
                &Revising::attach(&task.revision, job).0,
                task.flavor,
            )
        });
        let alone: Vec<Finding> = alone.collect();
        // If each file works alone, nothing shows that they are ever passed together.
        if !alone
            .iter()
            .any(|finding| Code::BUILT_IN.contains(&finding.code))
        {
            findings = alone;
        }
    }

    findings
        .iter_mut()
        .for_each(super::revision::hide_generating_text);

    let mut unchecked: BTreeSet<Unchecked> = calls_of(task, loader, job).into_iter().collect();
    let past_limits = revising
        .past_limits
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let past_limits = general_findings(&past_limits, &Settings::default(), &loader.sources);
    let told = findings
        .iter()
        .filter(|finding| finding.code == Code::NOT_CHECKED);
    unchecked.extend(
        past_limits
            .iter()
            .chain(told)
            .map(|finding| past_limit(finding, task)),
    );
    Checked {
        findings,
        unchecked,
    }
}

/// Terragrunt stops at a syntax error, whatever the module is.
fn broken_unit(file: &Path, task: &Task, loader: &Loader) -> Option<Vec<Finding>> {
    let sources = Sources::new(loader.sources.world().clone());
    let errors = Unit::read(file, &sources).syntax_errors;
    let errors: Vec<_> = errors.iter().map(|error| error.diagnostic()).collect();
    let mut findings = general_findings(&errors, &task.settings, &sources);
    findings.iter_mut().for_each(super::revision::hide_lines);
    Some(findings).filter(|findings| !findings.is_empty())
}

fn past_limit(finding: &Finding, task: &Task) -> Unchecked {
    let mut inputs = task.inputs.iter().map(|input| paths::display(input));
    let place = finding.location().map(|at| at.name.clone());
    let place = place.or_else(|| inputs.find(|name| finding.summary.contains(name)));
    let is_about_provider = finding.summary.contains("with the provider");
    Unchecked {
        kind: if is_about_provider {
            UncheckedKind::Provider
        } else {
            UncheckedKind::Limit
        },
        filename: place
            .unwrap_or_else(|| paths::display(task.module.as_deref().unwrap_or(Path::new("")))),
        reason: finding.summary.clone(),
    }
}

/// A finding that points only at code must say with which inputs it arises, unless it does with all.
fn name_the_inputs(tasks: &[Task], results: &mut [Checked]) {
    type Key = (Option<Location>, String);
    let key = |finding: &Finding| (finding.location().cloned(), finding.summary.clone());
    let mut runs: foldhash::HashMap<&Option<PathBuf>, usize> = Default::default();
    let mut arising: foldhash::HashMap<Key, Vec<&Task>> = Default::default();
    for (task, result) in tasks.iter().zip(results.iter()) {
        *runs.entry(&task.module).or_default() += 1;
        let is_input = |name: &str| task.inputs.iter().any(|input| input == Path::new(name));
        for finding in &result.findings {
            if !task.inputs.is_empty() && !finding.steps().any(|step| is_input(&step.location.name))
            {
                arising.entry(key(finding)).or_default().push(task);
            }
        }
    }
    let mut named: foldhash::HashMap<Key, (String, bool)> = Default::default();
    for (key, tasks) in arising {
        let modules: BTreeSet<_> = tasks.iter().map(|task| &task.module).collect();
        let is_in_all = tasks.len() >= modules.iter().map(|module| runs[module]).sum();
        let names = tasks.iter().filter_map(|task| {
            task.unit_file()
                .and(task.inputs.first())
                .or(task.inputs.last())
        });
        let names: BTreeSet<String> = names.map(|name| paths::display(name)).collect();
        named.insert(key, (words::list(names), is_in_all));
    }
    for finding in results.iter_mut().flat_map(|result| &mut result.findings) {
        match (named.get(&key(finding)), &finding.subject) {
            (Some((names, _)), Some(subject)) if finding.code == Code::MISSING_VALUE => {
                finding.helps = vec![format!(
                    "set `{subject}` in {names}; if the pipeline sets it, list it in the target's `elsewhere`"
                )];
            }
            (Some((names, false)), _) => finding.notes.push(format!("this arises with {names}")),
            _ => {}
        }
    }
}
