//! The format for people, after rustc's. `annotate-snippets` draws it.

use super::Report;
use crate::analysis::redact::{Finding, Location, Step, printable};
use crate::base::parallel;
use crate::lang::diagnostic::Code;
use annotate_snippets::{
    AnnotationKind, Element, Group, Level, Origin, Padding, Renderer, Snippet,
};

/// In a route with more steps than this, each middle step gets just one line. At most twice this many of those are shown.
const FULL_STEPS: usize = 4;

/// Starting a thread takes about as long as drawing this many.
const FINDINGS_PER_THREAD: usize = 50;

pub fn render(report: &Report) -> String {
    let (missing, others): (Vec<&Finding>, Vec<&Finding>) = report
        .findings
        .iter()
        .partition(|finding| finding.code == Code::MISSING_VALUE && finding.name().is_some());
    // Lines are cut to a window before they get here.
    let renderer = Renderer::styled().term_width(usize::MAX / 2);
    let all_missing = Finding::missing_values_as_one(&missing);
    let findings: Vec<&Finding> = all_missing.iter().chain(others).collect();
    let draw =
        |finding: &&Finding| format!("{}\n\n", renderer.render(&groups(finding)).trim_start());
    let threads = parallel::threads_for(findings.len() / FINDINGS_PER_THREAD);
    parallel::map_on(threads, &findings, "printing", draw).concat()
}

/// The library would count a column in the masked line, so each place is written here, apart from its source
/// line. The library draws a line with no place of its own only at the start of a group.
fn groups(finding: &Finding) -> Vec<Group<'_>> {
    let level = if finding.is_error() {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let title = level
        .clone()
        .primary_title(printable(&finding.summary))
        .id(finding.code.name());
    let notes = finding
        .notes
        .iter()
        .map(|note| Level::NOTE.message(printable(note)));
    let helps = finding
        .helps
        .iter()
        .map(|help| Level::HELP.message(printable(help)));

    // The first group of several ends in a rule, so an empty one takes that place.
    let mut groups = vec![Group::with_level(level.clone())];
    let mut group = Group::with_title(title);
    let mut follows_source = false;
    for element in route(finding)
        .into_iter()
        .chain(notes.chain(helps).map(Element::from))
    {
        if follows_source {
            group = group.element(Padding);
        }
        follows_source = matches!(element, Element::Cause(_));
        if follows_source {
            groups.push(std::mem::replace(
                &mut group,
                Group::with_level(level.clone()),
            ));
        }
        group = group.element(element);
    }
    groups.push(group);
    groups
}

fn route(finding: &Finding) -> Vec<Element<'_>> {
    let steps: Vec<&Step> = finding.steps().filter(|step| !step.is_minor).collect();
    let middle = if steps.len() > FULL_STEPS + 1 {
        2..steps.len() - 1
    } else {
        0..0
    };
    let left_out = middle.start + FULL_STEPS..middle.end.saturating_sub(FULL_STEPS);

    let mut elements: Vec<Element<'_>> = Vec::new();
    let mut is_drawn = vec![false; steps.len()];
    for (index, step) in steps.iter().enumerate() {
        if is_drawn[index] {
            continue;
        }
        if left_out.len() > 1 && left_out.contains(&index) {
            if index == left_out.start {
                elements.push(Origin::path(format!("{} more", left_out.len())).into());
            }
            continue;
        }

        if middle.contains(&index) || !step.is_quoted {
            elements.push(
                Origin::path(
                    format!("{}  {}", place(&step.location), printable(&step.message))
                        .trim_end()
                        .to_owned(),
                )
                .into(),
            );
            continue;
        }
        let mut snippet = Snippet::source(step.line.as_str()).line_start(step.location.start.line);
        for (other, later) in steps
            .iter()
            .enumerate()
            .skip(index)
            .filter(|(_, later)| share_a_line(step, later))
        {
            is_drawn[other] = true;
            let is_primary = other == 0 && finding.primary.is_some();
            let kind = if is_primary {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            };
            let label = Some(printable(&later.message)).filter(|label| !label.is_empty());
            snippet = snippet.annotation(kind.span(later.underline.clone()).label(label));
        }
        elements.push(Origin::path(place(&step.location)).into());
        elements.push(snippet.into());
    }

    elements
}

/// `file:line:column`, or the name of text that has no file.
pub fn place(at: &Location) -> String {
    if at.is_on_disk {
        printable(&format!(
            "{}:{}:{}",
            at.name, at.start.line, at.start.column
        ))
    } else {
        printable(&at.name)
    }
}

fn share_a_line(a: &Step, b: &Step) -> bool {
    a.location.name == b.location.name
        && a.location.start.line == b.location.start.line
        && a.line == b.line
}
