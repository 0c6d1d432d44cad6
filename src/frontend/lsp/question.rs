//! A request about a position: the jobs that its file is part of, and the value that it points at in each.

use super::checks::{self, Task};
use super::cursor::{Cursor, Spot};
use super::lines::Lines;
use super::places::Places;
use super::plan::Plans;
use super::workspace::{Document, Workspace};
use super::worlds::Rooted;
use crate::base::ids::Id;
use crate::base::source::{File, Span};
use crate::base::world::paths::name_of;
use crate::lang::syntax::{Expr, Step};
use crate::lang::value::PathStep;
use crate::plan::config::{Loader, Variable, is_configuration};
use crate::plan::inputs::is_variable_file;
use crate::preflight::Prepared;
use lsp_types::TextDocumentPositionParams;
use std::path::Path;
use std::sync::Arc;

/// A shared file may be part of hundreds of jobs, and an answer has to come at once.
const MAX_JOBS: usize = 8;

pub struct Question<'a> {
    pub workspace: &'a Workspace,
    pub document: &'a Document,
    pub lines: Lines,
    pub offset: usize,
    pub is_json: bool,
    /// In a variable file, or in the `inputs` of a Terragrunt file. Its path starts at a variable's name.
    pub cursor: Option<Cursor>,
    pub loader: Loader,
    root: &'a Path,
    tasks: Vec<&'a Task>,
}

/// A root variable, or a part of one.
pub struct Subject {
    pub variable: Id<Variable>,
    pub path: Vec<PathStep>,
}

impl<'a> Question<'a> {
    /// `None` for a file that is not open.
    pub fn new(
        workspace: &'a Workspace,
        plans: &'a Plans,
        at: &TextDocumentPositionParams,
    ) -> Option<Self> {
        let document = workspace.document(&at.text_document.uri)?;
        let root = workspace.root_of(&document.path);
        let runs = plans.get(root)?.runs_with(&document.real_path);
        let lines = document.lines(workspace.client.encoding);
        let offset = document.text.floor_char_boundary(lines.offset(at.position));
        let is_json = name_of(&document.path).ends_with(".json");
        Some(Question {
            workspace,
            document,
            lines,
            offset,
            is_json,
            cursor: cursor_among_inputs(document, offset, is_json),
            loader: Loader::new(Rooted::new(workspace.snapshot(), root)),
            root,
            tasks: runs.map(|run| &run.task).collect(),
        })
    }

    pub fn places(&self) -> Places<'a> {
        Places::new(self.workspace, self.root)
    }

    /// How many jobs [`Self::for_each_job`] leaves out.
    pub fn further_jobs(&self) -> usize {
        self.tasks.len().saturating_sub(MAX_JOBS)
    }

    pub fn for_each_job(&self, mut visit: impl FnMut(Prepared<'_>)) {
        for task in self.tasks.iter().take(MAX_JOBS) {
            checks::with_prepared(&self.loader, task, &mut visit);
        }
    }

    /// Whether a file that a job has read is the one that the question is about.
    pub fn is_about(&self, file: &File) -> bool {
        let real = self.loader.real_path(Path::new(&file.name));
        file.is_on_disk() && real.as_ref() == Some(&self.document.real_path)
    }

    pub fn is_in_code(&self) -> bool {
        is_configuration(name_of(&self.document.path))
    }

    /// What the word at the position is the name or the value of.
    pub fn subject(&self, job: &Prepared<'_>) -> Option<Subject> {
        if self.is_in_code() {
            let mut files = job.tree.root().files.iter();
            return self.subject_in_code(job, files.find(|file| self.is_about(file))?);
        }
        let cursor = self.cursor.as_ref()?;
        let mut path = cursor.path.clone();
        if let Spot::Key { name, .. } = &cursor.spot {
            path.push(PathStep::Attribute(name.clone()?));
        }
        Subject::at(job, &path)
    }

    /// The header of a `variable` block, or a reference to one.
    fn subject_in_code(&self, job: &Prepared<'_>, file: &Arc<File>) -> Option<Subject> {
        let here = file.span(self.offset..self.offset);
        let module = job.tree.root();
        let mut variables = module.variables.iter();
        let declared = variables.find(|variable| variable.header.contains(here));
        let mut path = declared.map(|variable| vec![PathStep::Attribute(variable.name.clone())]);
        module.for_each_slot(|slot| {
            slot.expr
                .free_references(&mut Vec::new(), &mut |reference| {
                    if reference.span.contains(here) {
                        path = path_up_to(reference, here);
                    }
                });
        });
        Subject::at(job, &path?)
    }
}

impl Subject {
    /// The path starts at the variable's name.
    pub fn at(job: &Prepared<'_>, path: &[PathStep]) -> Option<Subject> {
        let (PathStep::Attribute(name), rest) = path.split_first()? else {
            return None;
        };
        Some(Subject {
            variable: job.tree.root().variables.id(name)?,
            path: rest.to_vec(),
        })
    }
}

/// The names in a reference to a variable, as far as the one at `here`.
fn path_up_to(reference: &Expr, here: Span) -> Option<Vec<PathStep>> {
    let (name, steps) = reference.as_member_of("var")?;
    let reached = steps.iter().filter(|step| step.span.start < here.start);
    let names = std::iter::once(name).chain(reached.map_while(Step::name));
    Some(names.cloned().map(PathStep::Attribute).collect())
}

fn cursor_among_inputs(document: &Document, offset: usize, is_json: bool) -> Option<Cursor> {
    let name = name_of(&document.path);
    if is_variable_file(name) {
        return Cursor::at(&document.text, offset, is_json);
    }
    if !name.trim_end_matches(".json").ends_with(".hcl") {
        return None;
    }
    let mut cursor = Cursor::at(&document.text, offset, is_json)?;
    if cursor.path.first() != Some(&PathStep::Attribute("inputs".into())) {
        return None;
    }
    cursor.path.remove(0);
    Some(cursor)
}
