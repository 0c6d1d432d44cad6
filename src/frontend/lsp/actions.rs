//! Code actions: a finding's fixes, and the comment that silences a warning.

#![allow(
    clippy::mutable_key_type,
    reason = "the protocol's edits are keyed by `Uri`"
)]

use super::diagnostics::{diagnostic, marked_step};
use super::places::Places;
use super::project::Projects;
use super::runs::Freshness;
use super::workspace::Workspace;
use crate::analysis::redact::{Finding, Location, RenderedFix, printable};
use crate::lang::diagnostic::{Code, Safety};
use crate::lang::syntax::scanner::Token;
use crate::lang::syntax::tokens::{Strings, Tokens};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, NumberOrString, Position, Range, TextEdit, Uri,
    WorkspaceEdit,
};
use std::collections::HashMap;

/// A selection may cover a whole file.
const MAX_FINDINGS: usize = 50;

type Edits = HashMap<Uri, Vec<TextEdit>>;

pub fn at(
    workspace: &Workspace,
    projects: &Projects,
    params: &CodeActionParams,
) -> Vec<CodeAction> {
    let Some(document) = workspace.document(&params.text_document.uri) else {
        return Vec::new();
    };
    let only = params.context.only.as_ref();
    if only.is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
        return Vec::new();
    }
    let mut actions = Vec::new();
    for (root, project) in projects {
        let mut places = Places::new(workspace, root);
        // The edits of an outdated finding would go to the wrong places.
        let runs = project.shown_runs(workspace);
        let current = runs.filter(|run| run.freshness <= Freshness::Resurveyed);
        let mut findings = project.findings(workspace, current);
        findings.retain(|finding| {
            let at = marked_step(finding).and_then(|step| places.of_location(&step.location));
            at.is_some_and(|at| at.uri == document.uri && is_meant(finding, at.range, params))
        });
        for finding in findings.iter().take(MAX_FINDINGS) {
            for action in actions_for(finding, &mut places) {
                if !actions.contains(&action) {
                    actions.push(action);
                }
            }
        }
    }
    actions
}

/// Some clients send only the cursor, and name the diagnostics of its line.
fn is_meant(finding: &Finding, range: Range, params: &CodeActionParams) -> bool {
    let code = Some(NumberOrString::String(finding.code.name().to_owned()));
    let mut named = params.context.diagnostics.iter();
    (range.start <= params.range.end && params.range.start <= range.end)
        || named.any(|named| named.range == range && named.code == code)
}

fn actions_for(finding: &Finding, places: &mut Places<'_>) -> Vec<CodeAction> {
    let diagnostic = diagnostic(finding, places);
    let action = |title: String, edits: Edits, is_preferred: bool| CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![diagnostic.clone()]),
        edit: Some(WorkspaceEdit::new(edits)),
        is_preferred: Some(is_preferred),
        ..CodeAction::default()
    };
    let mut actions = Vec::new();
    for fix in &finding.fixes {
        let caution = match fix.safety {
            Safety::Unsafe => " (can change the plan)",
            Safety::Safe | Safety::Placeholder => "",
        };
        let title = printable(&fix.title) + caution;
        // An editor may apply the preferred fix without asking.
        let is_preferred = fix.safety == Safety::Safe;
        actions.extend(edits_of(fix, places).map(|edits| action(title, edits, is_preferred)));
    }
    if !finding.is_error() && finding.code != Code::INTERNAL_ERROR {
        let title = format!("ignore `{}` on this line", finding.code);
        let mut steps = finding.steps();
        let edits = steps.find_map(|step| ignore_comment(finding.code, &step.location, places));
        actions.extend(edits.map(|edits| action(title, edits, false)));
    }
    actions
}

fn edits_of(fix: &RenderedFix, places: &mut Places<'_>) -> Option<Edits> {
    let mut edits = Edits::new();
    for (location, text) in &fix.edits {
        let at = places.of_location(location)?;
        let edit = TextEdit::new(at.range, text.clone());
        edits.entry(at.uri).or_default().push(edit);
    }
    Some(edits)
}

/// A line of its own above the place. `None` where a comment would not be one, as in JSON or a heredoc.
fn ignore_comment(code: Code, at: &Location, places: &mut Places<'_>) -> Option<Edits> {
    if !at.is_on_disk || at.is_installed {
        return None;
    }
    let file = places.file(&at.name)?;
    let start = Position::new(file.lines.position(at.start.byte).line, 0);
    let offset = file.lines.offset(start);
    let can_hold_comment = match at.name.rsplit('.').next()? {
        "tf" | "tofu" | "tfvars" | "hcl" => start.line == 0 || follows_newline(&file.bytes, offset),
        "yaml" | "yml" => true,
        _ => false,
    };
    if !can_hold_comment {
        return None;
    }
    let indent: String = file.bytes[offset..]
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .map(|&byte| char::from(byte))
        .collect();
    let has_crlf = memchr::memmem::find(&file.bytes, b"\r\n").is_some();
    let ending = if has_crlf { "\r\n" } else { "\n" };
    let comment = format!("{indent}# tfguard:ignore {code}{ending}");
    let edit = TextEdit::new(Range::new(start, start), comment);
    Some(Edits::from([(file.uri.clone(), vec![edit])]))
}

/// Whether a line of native syntax starts at an offset, outside any string, heredoc or comment.
fn follows_newline(bytes: &[u8], offset: usize) -> bool {
    let mut tokens = Tokens::new(bytes, Strings::Templates);
    loop {
        let lexeme = tokens.take();
        if lexeme.end >= offset || lexeme.token == Token::End {
            return lexeme.token == Token::Newline && lexeme.end == offset;
        }
    }
}
