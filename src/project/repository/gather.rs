//! Merges the results of many tasks.

use super::perform::Checked;
use super::task::Task;
use crate::analysis::redact::{Finding, Location};
use crate::base::words;
use crate::base::world::paths;
use crate::lang::diagnostic::Code;
use crate::plan::config::Loader;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// `results` are in the order of the tasks.
pub fn gather(tasks: &[Task], mut results: Vec<Checked>) -> Checked {
    name_the_inputs(tasks, &mut results);
    let mut all = Checked::default();
    for result in results {
        all.findings.extend(result.findings);
        all.unchecked.extend(result.unchecked);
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
