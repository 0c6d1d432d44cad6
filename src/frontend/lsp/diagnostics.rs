//! Findings as the protocol's diagnostics, and which of them the client has to be told.

use super::places::Places;
use super::project::{Project, Projects};
use super::workspace::Workspace;
use crate::analysis::redact::{Finding, Step, printable};
use crate::lang::diagnostic::Code;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, Position,
    PublishDiagnosticsParams, Range, Uri,
};
use std::collections::BTreeMap;

/// No editor is of use with more in one file.
const MAX_IN_A_FILE: usize = 1000;

/// The step at which the editor marks a finding: the first that is in a file.
pub fn marked_step(finding: &Finding) -> Option<&Step> {
    finding.steps().find(|step| step.location.is_on_disk)
}

fn bare(code: Code, severity: DiagnosticSeverity, message: String) -> Diagnostic {
    Diagnostic {
        range: Range::new(Position::new(0, 0), Position::new(0, 0)),
        severity: Some(severity),
        code: Some(NumberOrString::String(code.name().to_owned())),
        source: Some("tfguard".to_owned()),
        message,
        ..Diagnostic::default()
    }
}

/// At the top of the file, if the finding has no place.
pub fn diagnostic(finding: &Finding, places: &mut Places<'_>) -> Diagnostic {
    let mut lines = vec![finding.summary.clone()];
    let labels = finding.primary.iter().map(|step| step.message.clone());
    lines.extend(labels.filter(|label| !label.is_empty()));
    lines.extend(finding.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(finding.helps.iter().map(|help| format!("help: {help}")));
    let lines: Vec<String> = lines.iter().map(|line| printable(line)).collect();
    let severity = if finding.is_error() {
        DiagnosticSeverity::ERROR
    } else {
        DiagnosticSeverity::WARNING
    };
    let mut diagnostic = bare(finding.code, severity, lines.join("\n"));

    if let Some(at) = marked_step(finding).and_then(|step| places.of_location(&step.location)) {
        diagnostic.range = at.range;
    }
    let related = |step: &Step| {
        Some(DiagnosticRelatedInformation {
            location: places.of_location(&step.location)?,
            message: match step.message.as_str() {
                "" => "see here".to_owned(),
                message => printable(message),
            },
        })
    };
    let route: Vec<_> = finding.related.iter().filter_map(related).collect();
    diagnostic.related_information = Some(route).filter(|route| !route.is_empty());
    diagnostic
}

/// What each file should show, by the text of its URI.
#[derive(Default)]
pub struct Published(BTreeMap<String, PublishDiagnosticsParams>);

impl Published {
    pub fn of(workspace: &Workspace, projects: &Projects) -> Published {
        let mut marks = Published::default();
        for document in workspace.documents() {
            marks.file(&document.uri).version = Some(document.version);
        }
        for (root, project) in projects {
            marks.add_project(workspace, project, &mut Places::new(workspace, root));
        }
        marks
    }

    fn file(&mut self, uri: &Uri) -> &mut PublishDiagnosticsParams {
        let unmarked = || PublishDiagnosticsParams::new(uri.clone(), Vec::new(), None);
        self.0.entry(uri.to_string()).or_insert_with(unmarked)
    }

    fn add_project(&mut self, workspace: &Workspace, project: &Project, places: &mut Places<'_>) {
        for finding in &project.findings(workspace, project.shown_runs(workspace)) {
            let file = marked_step(finding).and_then(|step| places.file(step.location.path()));
            if let Some(file) = file {
                self.add(&file.uri, || diagnostic(finding, places));
            }
        }
        // A finding that has no place, such as tfguard's own failure, goes to the open files of its run.
        let has_no_place = |finding: &&Finding| marked_step(finding).is_none();
        let runs = project.shown_runs(workspace);
        for run in runs.filter(|run| run.findings().iter().any(|it| has_no_place(&it))) {
            let findings = project.findings(workspace, [run].into_iter());
            for finding in findings.iter().filter(has_no_place) {
                for open in workspace.documents().filter(|open| run.concerns(open)) {
                    self.add(&open.uri, || diagnostic(finding, places));
                }
            }
        }
        for (path, reason) in &project.survey.unchecked {
            if let Some(open) = workspace.document_at(path) {
                let message = format!("this file is not checked: {}", printable(reason));
                self.add(&open.uri, || not_checked_note(message));
            }
        }
    }

    fn add(&mut self, uri: &Uri, make: impl FnOnce() -> Diagnostic) {
        let marked = &mut self.file(uri).diagnostics;
        if marked.len() < MAX_IN_A_FILE {
            // Two roots can share a module, and two runs can have the same finding.
            marked.extend(Some(make()).filter(|new| !marked.contains(new)));
        } else if marked.len() == MAX_IN_A_FILE {
            marked.push(not_checked_note(format!(
                "only {MAX_IN_A_FILE} findings in this file are shown; `tfguard check` lists them all"
            )));
        }
    }

    /// Takes on newer marks, and gives the notifications that make the client do so.
    pub fn update(&mut self, new: Published) -> Vec<PublishDiagnosticsParams> {
        let mut old = std::mem::replace(&mut self.0, new.0);
        let mut changed = Vec::new();
        for (uri, file) in &self.0 {
            if old.remove(uri).as_ref() != Some(file) {
                changed.push(file.clone());
            }
        }
        let cleared = |file: PublishDiagnosticsParams| {
            PublishDiagnosticsParams::new(file.uri, Vec::new(), None)
        };
        changed.extend(old.into_values().map(cleared));
        changed
    }
}

fn not_checked_note(message: String) -> Diagnostic {
    bare(Code::NOT_CHECKED, DiagnosticSeverity::INFORMATION, message)
}
