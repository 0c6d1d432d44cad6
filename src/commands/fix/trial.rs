//! Tries some fixes in memory, and tells whether they may stay.

use super::edits::{Edit, Edited};
use super::{Candidate, alignment};
use crate::analysis::redact::Finding;
use crate::base::parallel;
use crate::base::world::{Overlay, World};
use crate::lang::diagnostic::Code;
use crate::lang::value::Value;
use crate::plan::config::Loader;
use crate::plan::inputs::is_variable_file;
use crate::plan::instances::{Goal, Setup, evaluate};
use crate::preflight::{Job, Prepared, contained};
use crate::project::repository::{self, Task};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The texts that some fixes leave, by real path.
pub type Texts = BTreeMap<PathBuf, Edited>;

/// A finding, known by what stays the same when the text around it moves.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    code: Code,
    place: Option<(String, usize)>,
}

pub struct Trial<'t> {
    pub world: &'t Arc<dyn World>,
    /// Every run that reads a file which may be edited.
    pub tasks: &'t [Task],
    /// Whether a run that works must keep its values.
    pub keeps_values: bool,
}

pub fn apply(world: &dyn World, fixes: &[&Candidate]) -> Texts {
    let mut by_file: BTreeMap<&PathBuf, Vec<Edit>> = BTreeMap::new();
    for (path, edit) in fixes.iter().flat_map(|fix| &fix.edits) {
        by_file.entry(path).or_default().push(edit.clone());
    }
    let formatted = fixes.iter().filter(|fix| fix.is_formatted_by_fmt);
    let formatted: foldhash::HashSet<&PathBuf> = formatted
        .flat_map(|fix| &fix.edits)
        .map(|(path, _)| path)
        .collect();
    let edited = |(path, edits): (&PathBuf, Vec<Edit>)| {
        let before = world.text(path).unwrap_or_default();
        let mut edited = Edited::new(before.clone());
        edited.apply(edits);
        if formatted.contains(path) {
            alignment::restore(&before, &mut edited);
        }
        (path.clone(), edited)
    };
    by_file.into_iter().map(edited).collect()
}

pub fn overlay(world: &Arc<dyn World>, texts: &Texts) -> Arc<dyn World> {
    let mut overlay = Overlay::over(world.clone());
    for (path, edited) in texts {
        overlay.write(path, edited.text.as_bytes());
    }
    Arc::new(overlay)
}

impl Trial<'_> {
    /// Whether `new` may join `kept`: their findings go, no error appears, and no working run changes.
    pub fn allows(&self, kept: &[&Candidate], new: &[&Candidate]) -> bool {
        let touched: Vec<&PathBuf> = new
            .iter()
            .flat_map(|fix| &fix.edits)
            .map(|(path, _)| path)
            .collect();
        let tasks = self.readers(&touched);
        let texts = apply(&**self.world, &[kept, new].concat());
        let before = Loader::new(self.world.clone());
        let after = Loader::new(overlay(self.world, &texts));
        let check =
            |loader| repository::check(loader, &tasks, parallel::threads_for(tasks.len())).findings;
        let found_before = check(&before);
        let found_after = check(&after);

        let counts = |is_counted: fn(&Finding) -> bool| {
            let old = self.count(
                found_before.iter().filter(|it| is_counted(it)),
                &Texts::new(),
            );
            let new = self.count(found_after.iter().filter(|it| is_counted(it)), &texts);
            (old, new)
        };
        let (old, now) = counts(|it| it.is_error() || it.code == Code::INTERNAL_ERROR);
        if now
            .iter()
            .any(|(error, count)| old.get(error).is_none_or(|old| old < count))
        {
            return false;
        }
        let (old, now) = counts(|_| true);
        let has_gone = |fix: &&Candidate| {
            let identity = self.identity(&fix.finding, &Texts::new());
            now.get(&identity)
                .is_none_or(|now| old.get(&identity).is_some_and(|old| now < old))
        };
        if !new.iter().all(has_gone) {
            return false;
        }
        let is_unchanged = |task: &Task| keeps_values(task, &before, &after);
        !self.keeps_values || !parallel::map(&tasks, "comparing", is_unchanged).contains(&false)
    }

    /// The runs that may read some files. Only those of a variable file can be told without running them.
    fn readers(&self, files: &[&PathBuf]) -> Vec<Task> {
        let files: foldhash::HashSet<&PathBuf> = files.iter().copied().collect();
        let is_file = |input: &PathBuf| {
            self.world
                .real_path(input)
                .is_some_and(|real| files.contains(&real))
        };
        let are_variable_files = files
            .iter()
            .all(|file| is_variable_file(&file.to_string_lossy()));
        let may_read = |task: &&Task| {
            !are_variable_files || task.unit_file().is_some() || task.inputs.iter().any(is_file)
        };
        let readers: Vec<Task> = self.tasks.iter().filter(may_read).cloned().collect();
        if readers.is_empty() {
            self.tasks.to_vec()
        } else {
            readers
        }
    }

    fn count<'f>(
        &self,
        findings: impl Iterator<Item = &'f Finding>,
        texts: &Texts,
    ) -> HashMap<Identity, usize> {
        let mut counts = HashMap::default();
        for finding in findings {
            *counts.entry(self.identity(finding, texts)).or_default() += 1;
        }
        counts
    }

    fn identity(&self, finding: &Finding, texts: &Texts) -> Identity {
        let place = finding.location().map(|at| {
            let real = || self.world.real_path(Path::new(&at.name));
            let edited = if texts.is_empty() {
                None
            } else {
                real().and_then(|real| texts.get(&real))
            };
            let byte = edited.map_or(at.start.byte, |edited| edited.original(at.start.byte));
            (at.name.clone(), byte)
        });
        Identity {
            code: finding.code,
            place,
        }
    }
}

/// A fix that is safe for one module may be in a file that another module reads without complaint.
fn keeps_values(task: &Task, before: &Loader, after: &Loader) -> bool {
    let values = |loader: &Loader| {
        let of_job =
            |loader: &Loader, job: &Job| values_of(&Prepared::new(loader, job, task.rules()));
        task.with_job(loader, of_job).flatten()
    };
    let compare = || {
        let Some(before) = values(before) else {
            return true;
        };
        let Some(after) = values(after) else {
            return false;
        };
        // A variable that had no value may have got one, and then there is more to compute.
        let had_all = before.variables.iter().all(Value::is_wholly_known);
        all_keep(&before.variables, &after.variables)
            && ((!had_all && !all_keep(&after.variables, &before.variables))
                || all_keep(&before.results, &after.results))
    };
    contained(compare).unwrap_or(false)
}

struct Values {
    variables: Vec<Value>,
    results: Vec<Value>,
}

/// `None` if the run fails.
fn values_of(prepared: &Prepared<'_>) -> Option<Values> {
    let setup = Setup {
        keeps_arguments: true,
        ..prepared.setup()
    };
    let evaluation = evaluate(setup, Goal::Everything, |_| false);
    let variables = prepared.tree.root().variables.ids();
    let values = Values {
        variables: variables.map(|id| evaluation.root_variable(id)).collect(),
        results: evaluation.results(),
    };
    let is_refused = prepared
        .load_problems()
        .iter()
        .any(|problem| problem.is_refusal());
    (!is_refused && evaluation.failures.mistakes.is_empty()).then_some(values)
}

fn all_keep(before: &[Value], after: &[Value]) -> bool {
    before.len() == after.len()
        && before
            .iter()
            .zip(after)
            .all(|(before, after)| keeps(before, after))
}

/// Whether all that was known of a value still holds.
fn keeps(before: &Value, after: &Value) -> bool {
    if before.is_wholly_known() || !before.is_known() {
        return !before.is_known() || before.same_content(after);
    }
    let keys = |value: &Value| {
        value
            .entries()
            .iter()
            .map(|entry| entry.key.clone())
            .collect::<Vec<_>>()
    };
    keys(before) == keys(after)
        && before.child_count() == after.child_count()
        && before
            .children()
            .zip(after.children())
            .all(|(before, after)| keeps(before, after))
}
