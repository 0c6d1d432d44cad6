//! Merges the results of many tasks.

use super::perform::Checked;
use super::task::Task;
use crate::analysis::redact::{Finding, Location};
use crate::base::words;
use crate::base::world::paths;
use crate::lang::diagnostic::Code;
use crate::plan::config::Loader;
use crate::project::layouts::Certainty;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// `results` are in the order of the tasks.
pub fn gather(tasks: &[Task], mut results: Vec<Checked>) -> Checked {
    name_the_inputs(tasks, &mut results);
    name_the_workspaces(tasks, &mut results);
    let mut all = Checked::default();
    for result in results {
        all.findings.extend(result.findings);
        all.unchecked.extend(result.unchecked);
        all.data_files.extend(result.data_files);
        all.blocks.extend(result.blocks);
    }
    all
}

/// A file that is linked into several modules has a name in each, but a mistake in it is reported once.
pub fn drop_repeats_through_links(findings: &mut Vec<Finding>, loader: &Loader) {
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

/// A finding that points only at code must say with which inputs it arises, unless it does with all.
fn name_the_inputs(tasks: &[Task], results: &mut [Checked]) {
    type Key = (Option<Location>, String);
    let key = |finding: &Finding| (finding.location().cloned(), finding.summary.clone());
    // The workspaces of one set of inputs count as one.
    fn inputs_of(task: &Task) -> (&Option<PathBuf>, &[PathBuf], &Option<String>) {
        (&task.module, &task.inputs, &task.test_run)
    }
    let mut runs: foldhash::HashMap<&Option<PathBuf>, foldhash::HashSet<_>> = Default::default();
    let mut arising: foldhash::HashMap<Key, Vec<&Task>> = Default::default();
    for (task, result) in tasks.iter().zip(results.iter()) {
        runs.entry(&task.module)
            .or_default()
            .insert(inputs_of(task));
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
        let inputs: foldhash::HashSet<_> = tasks.iter().map(|task| inputs_of(task)).collect();
        let is_in_all = inputs.len() >= modules.iter().map(|module| runs[module].len()).sum();
        let names = tasks.iter().filter_map(|task| {
            task.unit_file()
                .and(task.inputs.first())
                .or(task.inputs.last())
        });
        let names: BTreeSet<String> = names.map(|name| paths::display(name)).collect();
        named.insert(key, (words::list(names), is_in_all));
    }
    for finding in results.iter_mut().flat_map(|result| &mut result.findings) {
        match (named.get(&key(finding)), finding.name()) {
            (Some((names, _)), Some(name)) if finding.code == Code::MISSING_VALUE => {
                finding.helps = vec![format!(
                    "set `{name}` in {names}; if the pipeline sets it, list it in the target's `elsewhere`"
                )];
            }
            (Some((names, false)), _) => finding.notes.push(format!("this arises with {names}")),
            _ => {}
        }
    }
}

/// Gives a mistake that shows in several workspaces one wording, so that it is reported once, and names those workspaces.
/// A guessed workspace is named in the summary, because the reader has to judge whether it exists.
fn name_the_workspaces(tasks: &[Task], results: &mut [Checked]) {
    #[derive(Default)]
    struct Mistake<'t> {
        summary: String,
        workspaces: BTreeSet<&'t str>,
        modules: BTreeSet<&'t Option<PathBuf>>,
        runs: usize,
    }
    let key = |finding: &Finding, task: &Task| {
        let names = task
            .run
            .iter()
            .flat_map(|run| run.workspace.iter().chain(&run.environment));
        let summary = names.fold(finding.summary.clone(), |text, name| text.replace(name, ""));
        (finding.location().cloned(), finding.code, summary)
    };
    let mut runs: foldhash::HashMap<&Option<PathBuf>, usize> = Default::default();
    let mut mistakes: foldhash::HashMap<_, Mistake<'_>> = Default::default();
    for (task, result) in tasks.iter().zip(results.iter()) {
        let Some(workspace) = task.workspace() else {
            continue;
        };
        *runs.entry(&task.module).or_default() += 1;
        for finding in &result.findings {
            let mistake = mistakes
                .entry(key(finding, task))
                .or_insert_with(|| Mistake {
                    summary: finding.summary.clone(),
                    ..Mistake::default()
                });
            mistake.workspaces.insert(workspace);
            mistake.modules.insert(&task.module);
            mistake.runs += 1;
        }
    }
    for (task, result) in tasks
        .iter()
        .zip(results)
        .filter(|(task, _)| task.workspace().is_some())
    {
        let is_guess = task
            .run
            .as_ref()
            .is_some_and(|run| run.certainty != Certainty::Certain);
        for finding in &mut result.findings {
            let mistake = &mistakes[&key(finding, task)];
            let is_in_all = mistake.runs >= mistake.modules.iter().map(|module| runs[module]).sum();
            let noun = if mistake.workspaces.len() == 1 {
                "workspace"
            } else {
                "workspaces"
            };
            let place = format!("in the {noun} {}", words::list(&mistake.workspaces));
            finding.summary.clone_from(&mistake.summary);
            if is_guess && !finding.is_error() && Code::BUILT_IN.contains(&finding.code) {
                finding.summary += &format!(" ({place})");
            } else if !is_in_all {
                finding.notes.push(format!("this shows {place}"));
            }
        }
    }
}
