//! A request about a position: what kind of text stands there, and the jobs that its file is part of.

use super::cursor::Cursor;
use super::lines::Lines;
use super::places::{Places, path_of};
use super::project::Project;
use super::runs::{self, Task, View};
use super::workspace::{Document, Workspace};
use super::yaml_cursor;
use crate::base::source::{File, FileId, Span, Text};
use crate::base::world::paths::name_of;
use crate::lang::value::PathStep;
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_variable_file;
use crate::preflight::Prepared;
use lsp_types::Position;
use std::sync::Arc;

/// A shared file may be part of hundreds of jobs, and an answer has to come at once.
pub const MAX_JOBS: usize = 16;

pub struct Question<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    pub view: View,
    pub document: &'a Document,
    pub lines: Lines,
    pub offset: usize,
    pub syntax: Syntax,
    /// `None` where neither a key nor a value can stand.
    pub cursor: Option<Cursor>,
    pub section: Section,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Native,
    Json,
    Yaml,
    Other,
}

/// What the text around the cursor gives values to.
#[derive(PartialEq)]
pub enum Section {
    /// The root module's variables, as in a variable file, Terragrunt's `inputs` or a test's `variables`. The cursor's
    /// path starts at a variable's name.
    Inputs,
    /// The variables of the module that this call names. The cursor's path starts at a variable's name too.
    Arguments(Text),
    /// Whatever reads it, as in a data file, a `locals` block or a stack's `values`. Only evaluation tells what that is.
    Data,
    /// Nothing that takes inputs, such as a resource.
    Other,
}

impl<'a> Question<'a> {
    pub fn new(
        workspace: &'a Workspace,
        project: &'a Project,
        document: &'a Document,
        at: Position,
    ) -> Self {
        let lines = document.lines(workspace.client.encoding);
        let offset = document.text.floor_char_boundary(lines.offset(at));
        let name = name_of(&document.path);
        let syntax = match name.rsplit('.').next() {
            Some("tf" | "tofu" | "tfvars" | "hcl") => Syntax::Native,
            Some("json") => Syntax::Json,
            Some("yaml" | "yml") => Syntax::Yaml,
            _ => Syntax::Other,
        };
        let mut cursor = match syntax {
            Syntax::Native | Syntax::Json => {
                Cursor::at(&document.text, offset, syntax == Syntax::Json)
            }
            Syntax::Yaml => yaml_cursor::at(&document.text, offset),
            Syntax::Other => None,
        };
        Question {
            workspace,
            project,
            view: project.view(workspace),
            document,
            lines,
            offset,
            syntax,
            section: section_of(name, &mut cursor),
            cursor,
        }
    }

    pub fn places(&self) -> Places<'a> {
        Places::new(self.workspace, &self.project.root)
    }

    pub fn is_in_code(&self) -> bool {
        is_configuration(name_of(&self.document.path))
    }

    /// The tasks that read the document, the most telling first.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        let runs = self.project.runs_with(self.document);
        self.narrowed(runs.into_iter().map(|run| run.task.clone()).collect())
    }

    /// In a test's `run` block or a stack's `unit` block, keeps only the tasks of that block, if it has any.
    pub fn narrowed(&self, mut tasks: Vec<Arc<Task>>) -> Vec<Arc<Task>> {
        // A test is no environment.
        tasks.sort_by_key(|task| task.test_run.is_some());
        let Some(block) = self
            .cursor
            .as_ref()
            .and_then(|cursor| cursor.blocks.first())
        else {
            return tasks;
        };
        let path = block.string_argument(&self.document.text, "path");
        let is_of_block = |task: &Arc<Task>| match (block.kind.as_str(), path, task.unit_file()) {
            ("run", ..) => task.test_run.as_deref() == block.label.as_deref(),
            ("unit" | "stack", Some(path), Some(unit)) => unit
                .ancestors()
                .any(|folder| folder.ends_with(path.trim_matches('"'))),
            _ => false,
        };
        if tasks.iter().any(is_of_block) {
            tasks.retain(is_of_block);
        }
        tasks
    }

    /// Visits the first [`MAX_JOBS`] jobs.
    pub fn for_each_job(&self, mut visit: impl FnMut(&Prepared<'_>)) {
        let (loader, _) = self.view.loader();
        for task in self.tasks().iter().take(MAX_JOBS) {
            runs::with_prepared(&loader, task, |job| visit(&job));
        }
    }

    /// Whether a file that a job has read is the one that the question is about.
    pub fn is_about(&self, file: &File) -> bool {
        file.is_on_disk()
            && self.workspace.real(&self.project.root.join(path_of(file)))
                == self.document.real_path
    }

    /// Tells whether a span of this job lies around the position. Call it once the job has read the document.
    pub fn is_here(&self, job: &Prepared<'_>) -> impl Fn(Span) -> bool + use<> {
        let files = job.loader.sources.files();
        let same_size = files
            .iter()
            .filter(|file| file.bytes.len() == self.document.text.len());
        let ids: Vec<FileId> = same_size
            .filter(|file| self.is_about(file))
            .map(|file| file.id)
            .collect();
        let offset = self.offset as u32;
        move |span| ids.contains(&span.file) && (span.start..=span.end).contains(&offset)
    }
}

/// Also takes `inputs` off the path of a cursor in a Terragrunt file.
fn section_of(file_name: &str, cursor: &mut Option<Cursor>) -> Section {
    let is_code = is_configuration(file_name);
    let Some(cursor) = cursor else {
        return if is_code {
            Section::Other
        } else {
            Section::Data
        };
    };
    let kinds: Vec<&str> = cursor
        .blocks
        .iter()
        .map(|block| block.kind.as_str())
        .collect();
    let is_hcl = file_name.trim_end_matches(".json").ends_with(".hcl");
    let is_in_inputs = cursor.path.first() == Some(&PathStep::Attribute("inputs".into()));
    match kinds[..] {
        [] if is_variable_file(file_name) => Section::Inputs,
        [] if is_hcl && is_in_inputs => {
            cursor.path.remove(0);
            Section::Inputs
        }
        ["variables"] | ["run", "variables"] if is_hcl => Section::Inputs,
        ["module"] if is_code => cursor.blocks[0]
            .label
            .clone()
            .map_or(Section::Other, Section::Arguments),
        ["locals"] if is_code && !cursor.path.is_empty() => Section::Data,
        _ if is_code || is_variable_file(file_name) => Section::Other,
        _ => Section::Data,
    }
}
