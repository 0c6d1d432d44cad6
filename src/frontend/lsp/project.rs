//! The repository around one root: all its runs, what each found, and which have to be performed again.
//!
//! The repository is surveyed once, and each run is performed once. From then on the server knows which runs read
//! which file, so opening a file reads nothing, and an edit performs only the runs that read its file. A few of those
//! are urgent, and are performed before the findings are published. The rest follow in the background.

use super::disk_cache::Change;
use super::pairing_text;
use super::runs::{Freshness, Run, RunResult, Survey, Task, View};
use super::workspace::{Document, Workspace};
use crate::analysis::redact::{Finding, SharedSecrets};
use crate::base::parallel;
use crate::base::world::World;
use crate::base::world::paths::{folder_of, name_of};
use crate::frontend::report::Report;
use crate::plan::config::{Loader, is_configuration};
use crate::project::discovery::{FileRole, matters_to_the_walk};
use crate::project::repository::{self, Checked};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How many of an edited file's runs are performed before its findings are published.
const MAX_URGENT_RUNS: usize = 4;

/// By root.
pub type Projects = BTreeMap<PathBuf, Project>;

pub struct Project {
    pub root: PathBuf,
    pub survey: Survey,
    /// A save or a change on disk may have changed which runs there are.
    is_survey_outdated: bool,
    /// For each edited file that the survey read, its text then and its text now.
    edits: BTreeMap<PathBuf, [Arc<[u8]>; 2]>,
    /// Those of the last urgent runs. They keep unsaved and installed modules parsed for the next keystroke.
    recent_loaders: Vec<Loader>,
}

/// What must be up to date before a question is answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// Some run that reads the document, for what its modules declare.
    Declarations,
    /// Which runs read any file, and what each marks as secret.
    AllRuns,
    /// The same, and with the disk as it is at this moment, for an answer that edits files.
    CurrentRuns,
}

/// A run to perform: its position in the survey, its task, and whether to ask providers.
pub type DueRun = (usize, Arc<Task>, bool);

impl Project {
    pub fn new(workspace: &Workspace, root: &Path) -> Project {
        let cache = Arc::new(Loader::new(workspace.snapshot()));
        cache.expect_variants();
        let view = View {
            world: workspace.snapshot(),
            root: root.to_owned(),
            cache,
        };
        Project {
            root: root.to_owned(),
            survey: view.survey(files_to_name(workspace, root)),
            is_survey_outdated: false,
            edits: BTreeMap::new(),
            recent_loaders: Vec::new(),
        }
    }

    pub fn view(&self, workspace: &Workspace) -> View {
        View {
            world: workspace.snapshot(),
            root: self.root.clone(),
            cache: self.survey.loader.clone(),
        }
    }

    fn documents<'w>(&self, workspace: &'w Workspace) -> Vec<&'w Document> {
        workspace.documents_in(&self.root).collect()
    }

    /// Whether some open file is new to the survey, as an ignored or an unsaved one is.
    pub fn lacks_open_file(&self, workspace: &Workspace) -> bool {
        let survey = &self.survey;
        self.documents(workspace).into_iter().any(|document| {
            let is_found = survey.accessed.read.contains(&document.real_path)
                || survey.runs.iter().any(|run| run.concerns(document));
            FileRole::of(&document.path).is_some()
                && !survey.named.contains(&document.path)
                && (survey.is_partial || !is_found)
        })
    }

    pub fn survey_again(&mut self, workspace: &Workspace) {
        let named = files_to_name(workspace, &self.root);
        self.adopt_survey(self.view(workspace).survey(named));
    }

    /// The runs that both surveys have keep their results.
    pub fn adopt_survey(&mut self, survey: Survey) {
        let old = std::mem::replace(&mut self.survey, survey).runs.into_iter();
        let mut old: foldhash::HashMap<_, Run> = old.map(|run| (run.identity(), run)).collect();
        for run in &mut self.survey.runs {
            if let Some(same) = old.remove(&run.identity()) {
                run.result = same.result;
                run.freshness = same.freshness.max(Freshness::Resurveyed);
            }
        }
        self.is_survey_outdated = false;
        self.edits.clear();
    }

    pub fn needs_survey(&self) -> bool {
        let mut edits = self.edits.iter();
        self.is_survey_outdated
            || edits.any(|(path, [then, now])| !pairing_text::is_same(path, then, now))
    }

    /// Takes note of an edit to a buffer, or of a buffer that is opened or closed with other text than its file has.
    pub fn note_edit(&mut self, document: &Document, before: Arc<[u8]>, after: Arc<[u8]>) {
        if self.survey.accessed.read.contains(&document.real_path) {
            let texts = self.edits.entry(document.path.clone());
            texts.or_insert_with(|| [before.clone(), before])[1] = after;
        }
        self.mark_runs(&Change::Content(document.real_path.clone()));
    }

    /// Takes note of a buffer that is opened or closed while its file does not exist.
    pub fn note_unsaved_file(&mut self, document: &Document) {
        self.is_survey_outdated |= matters_to_the_walk(&document.path)
            || self.survey.accessed.has_file(&document.real_path);
        self.survey.named.retain(|named| *named != document.path);
        self.mark_runs(&Change::CreatedOrDeleted(document.real_path.clone()));
    }

    pub fn note_save(&mut self) {
        self.is_survey_outdated |= !self.edits.is_empty();
    }

    /// Takes note of a change on disk.
    pub fn note_change(&mut self, change: &Change, world: &dyn World) {
        let accessed = &self.survey.accessed;
        self.is_survey_outdated |= match change {
            Change::Content(path) => accessed.read.contains(path),
            Change::CreatedOrDeleted(path) => {
                // An editor's swap file changes a listing, and no run.
                let may_add_runs = matters_to_the_walk(path)
                    || world.is_folder(path)
                    || accessed.listed.contains(path);
                accessed.has_file(path)
                    || (may_add_runs && accessed.listed.contains(folder_of(path)))
            }
        };
        self.mark_runs(change);
    }

    fn mark_runs(&mut self, change: &Change) {
        let (Change::Content(path) | Change::CreatedOrDeleted(path)) = change;
        let freshness = match change {
            Change::Content(path) if !is_configuration(name_of(path)) => Freshness::ValuesChanged,
            _ => Freshness::CodeChanged,
        };
        for run in &mut self.survey.runs {
            let is_affected = run.result.as_ref().is_some_and(|result| match change {
                Change::Content(_) => result.accessed.read.contains(path),
                Change::CreatedOrDeleted(_) => {
                    result.accessed.has_file(path)
                        || result.accessed.listed.contains(folder_of(path))
                }
            });
            if is_affected {
                run.freshness = run.freshness.max(freshness);
            }
        }
    }

    /// The runs whose findings the editor shows.
    pub fn shown_runs<'p>(&'p self, workspace: &'p Workspace) -> impl Iterator<Item = &'p Run> {
        let documents = self.documents(workspace);
        let runs = self.survey.runs.iter();
        runs.filter(move |run| documents.iter().any(|document| run.concerns(document)))
    }

    /// The runs in which a module gets to see the document. Those that start from it come first.
    pub fn runs_with(&self, document: &Document) -> Vec<&Run> {
        let runs = self.survey.runs.iter().filter(|run| run.has_module());
        let mut runs: Vec<&Run> = runs.filter(|run| run.concerns(document)).collect();
        runs.sort_by_key(|run| !run.starts_from(document));
        runs
    }

    /// Whether some run with a module has read the document as it is now, and found no syntax error.
    pub fn is_whole(&self, document: &Document) -> bool {
        let mut runs = self.runs_with(document).into_iter();
        runs.any(|run| run.freshness <= Freshness::Resurveyed && !run.has_syntax_error())
    }

    /// Those of the runs at these positions that have to be performed. Providers are asked only for shown runs.
    fn due(
        &self,
        workspace: &Workspace,
        positions: impl IntoIterator<Item = usize>,
    ) -> Vec<DueRun> {
        let documents = self.documents(workspace);
        let due = |position: usize| {
            let run = &self.survey.runs[position];
            let is_shown = documents.iter().any(|document| run.concerns(document));
            let asks_providers = is_shown && workspace.client.wants_providers;
            let is_due = match run.freshness {
                Freshness::Current => {
                    asks_providers && run.result.as_ref().is_some_and(|it| !it.asked_providers)
                }
                Freshness::Resurveyed => is_shown,
                Freshness::CodeChanged | Freshness::ValuesChanged => true,
            };
            is_due.then(|| (position, run.task.clone(), asks_providers))
        };
        positions.into_iter().filter_map(due).collect()
    }

    fn positions(&self, test: impl Fn(&Run) -> bool) -> impl Iterator<Item = usize> {
        let runs = self.survey.runs.iter().enumerate();
        runs.filter_map(move |(position, run)| test(run).then_some(position))
    }

    /// The runs that must be performed before findings are published.
    pub fn urgent_runs(&self, workspace: &Workspace) -> Vec<DueRun> {
        let mut urgent = BTreeSet::new();
        for document in self.documents(workspace) {
            let own: Vec<usize> = self.positions(|run| run.starts_from(document)).collect();
            if own.is_empty() {
                // Only performing a run tells whether it reads a data file or calls a module.
                urgent.extend(self.positions(|run| run.result.is_none()));
                urgent.extend(
                    self.positions(|run| run.concerns(document))
                        .take(MAX_URGENT_RUNS),
                );
            }
            urgent.extend(own.into_iter().take(MAX_URGENT_RUNS));
            // An old finding in an edited file would be marked at the wrong place.
            let is_in_document = |finding: &Finding| {
                let mut names = finding.location().into_iter().map(|at| &at.name);
                names.any(|name| workspace.real(&self.root.join(name)) == document.real_path)
            };
            urgent.extend(self.positions(|run| {
                run.concerns(document) && run.findings().iter().any(is_in_document)
            }));
        }
        let due = self.due(workspace, urgent);
        if due.is_empty() {
            return self.runs_that_decide_secrets(workspace);
        }
        due
    }

    /// A finding may quote a file only once every run that reads the file has said what is secret in it.
    fn runs_that_decide_secrets(&self, workspace: &Workspace) -> Vec<DueRun> {
        let results = self.shown_runs(workspace).flat_map(|run| &run.result);
        let names = results.flat_map(|result| result.exposure.files_at_risk());
        let files: BTreeSet<PathBuf> = names
            .map(|name| workspace.real(&self.root.join(name)))
            .collect();
        let may_read_one = |run: &Run| {
            files
                .iter()
                .any(|file| run.result.is_none() || run.has_read(file))
        };
        self.due(workspace, self.positions(may_read_one))
    }

    /// Brings up to date what a question about the document needs, and tells whether that took any work.
    pub fn prepare_for(
        &mut self,
        needs: Needs,
        document: &Document,
        workspace: &Workspace,
    ) -> bool {
        let has_runs = !self.runs_with(document).is_empty();
        if needs == Needs::Declarations && (has_runs || FileRole::of(&document.path).is_some()) {
            return false;
        }
        let surveys = self.needs_survey();
        if surveys {
            self.survey_again(workspace);
        }
        let is_needed = |run: &Run| match run.freshness {
            Freshness::Current | Freshness::Resurveyed => false,
            Freshness::CodeChanged => needs != Needs::Declarations,
            Freshness::ValuesChanged => true,
        };
        let runs = self.due(workspace, self.positions(is_needed));
        self.perform(workspace, &runs);
        surveys || !runs.is_empty()
    }

    /// The next runs for the background: the shown ones, and then all others.
    pub fn background_runs(&self, workspace: &Workspace) -> Vec<DueRun> {
        let documents = self.documents(workspace);
        let is_shown = |run: &Run| documents.iter().any(|document| run.concerns(document));
        let shown = self.due(workspace, self.positions(is_shown));
        if shown.is_empty() {
            return self.due(workspace, 0..self.survey.runs.len());
        }
        shown
    }

    pub fn perform(&mut self, workspace: &Workspace, runs: &[DueRun]) {
        let view = self.view(workspace);
        let results = parallel::map(runs, "checking", |(_, task, asks_providers)| {
            view.perform(task, *asks_providers)
        });
        for ((position, ..), (result, loader)) in runs.iter().zip(results) {
            self.adopt_result(*position, result);
            self.recent_loaders.push(loader);
        }
        let surplus = self.recent_loaders.len().saturating_sub(MAX_URGENT_RUNS);
        self.recent_loaders.drain(..surplus);
    }

    pub fn adopt_result(&mut self, position: usize, result: RunResult) {
        let run = &mut self.survey.runs[position];
        run.result = Some(result);
        run.freshness = Freshness::Current;
    }

    /// Frees the earlier versions of edited files.
    pub fn forget_unused(&self) {
        self.survey.loader.forget_unused();
    }

    pub fn shared_secrets(&self, view: &View) -> Arc<SharedSecrets> {
        let results = self.survey.runs.iter().flat_map(|run| &run.result);
        let exposures = results.map(|result| &result.exposure);
        Arc::new(SharedSecrets::of(exposures, view.loader().1))
    }

    /// The findings of these runs, as `check` would list them.
    pub fn findings<'p>(
        &self,
        workspace: &Workspace,
        runs: impl Iterator<Item = &'p Run>,
    ) -> Vec<Finding> {
        let view = self.view(workspace);
        let shared = std::cell::LazyCell::new(|| self.shared_secrets(&view));
        let safe_findings = |run: &Run| match &run.result {
            Some(result)
                if !result.findings.is_empty() && shared.are_shown_by(&result.exposure) =>
            {
                let (again, _) = view.perform(&run.task.hiding(&shared), result.asked_providers);
                again.findings
            }
            _ => run.findings().to_vec(),
        };
        let checked = |run: &Run| Checked {
            findings: safe_findings(run),
            ..Checked::default()
        };
        let (tasks, results): (Vec<Task>, Vec<Checked>) = runs
            .map(|run| (Task::clone(&run.task), checked(run)))
            .unzip();
        Report::new(repository::gather(&tasks, results).findings).findings
    }
}

/// The open files that a survey is told of. It finds the readers of any other file by itself.
pub fn files_to_name(workspace: &Workspace, root: &Path) -> Vec<PathBuf> {
    let paths = workspace.documents_in(root).map(|document| &document.path);
    paths
        .filter(|path| FileRole::of(path).is_some())
        .cloned()
        .collect()
}
