//! A diagnostic as it may be shown: plain text and positions, with no way back to the sources.

use super::Secrets;
use super::text::View;
use crate::base::source::{File, Position, Span, Text};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Label, Message, Safety, Severity, Topic};
use crate::lang::value::print::HIDDEN;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub summary: String,
    pub topic: Option<Topic>,
    /// The place to edit.
    pub primary: Option<Step>,
    /// The value's route, in order.
    pub related: Vec<Step>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
    pub fixes: Vec<RenderedFix>,
    /// A file of the root module, for a format that must point at some file.
    pub module_file: Option<String>,
    /// Private, so that only this module can make a finding.
    _redacted: (),
}

/// A fix, as text and positions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenderedFix {
    pub title: String,
    pub safety: Safety,
    /// Each replaces the text at a place in a file.
    pub edits: Vec<(Location, String)>,
}

/// A place in a finding, and its line.
#[derive(Clone, Debug)]
pub struct Step {
    pub location: Location,
    pub message: String,
    /// Listed for programs, and left out for people.
    pub is_minor: bool,
    /// If not, only its place may be shown, and `line` is empty.
    pub is_quoted: bool,
    /// The line on which it starts, masked, and ready for a terminal.
    pub line: String,
    /// The bytes of `line` to underline.
    pub underline: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// From the working folder, or a name such as `<-var x>`.
    pub name: String,
    /// Where the file lies, if `fetch` put it there. Its name is then a short one.
    pub fetched_path: Option<String>,
    pub is_on_disk: bool,
    pub is_installed: bool,
    pub start: Position,
    pub end: Position,
}

impl Location {
    /// The path of its file from the working folder.
    pub fn path(&self) -> &str {
        self.fetched_path.as_deref().unwrap_or(&self.name)
    }

    pub fn of(file: &File, span: Span) -> Location {
        let bytes = file.range(span);
        Location {
            name: file.name.clone(),
            fetched_path: file.fetched_path.clone(),
            is_on_disk: file.is_on_disk(),
            is_installed: file.is_installed,
            start: file.position(bytes.start),
            end: file.position(bytes.end),
        }
    }
}

impl Secrets<'_> {
    pub fn redact(&self, diagnostic: &Diagnostic, severity: Severity) -> Finding {
        let quoted = diagnostic.labels().filter(|label| !label.is_unquoted);
        let at_fault: Vec<Span> = quoted.map(|label| label.span).collect();
        let view = View {
            secrets: self,
            at_fault: &at_fault,
        };
        let lines = |messages: &[Message]| {
            let texts = messages.iter().map(|message| view.text(message));
            texts.filter(|text| !text.is_empty()).collect()
        };
        let step = |label: &Label| step(view, label);
        Finding {
            severity,
            code: diagnostic.code,
            summary: view.text(&diagnostic.summary),
            topic: diagnostic.topic.clone(),
            primary: diagnostic.primary.as_ref().and_then(step),
            related: diagnostic.related.iter().filter_map(step).collect(),
            notes: lines(&diagnostic.notes),
            helps: lines(&diagnostic.helps),
            fixes: diagnostic
                .fixes
                .iter()
                .filter_map(|fix| render_fix(view, fix))
                .collect(),
            module_file: None,
            _redacted: (),
        }
    }

    /// A place that belongs to no diagnostic, with its line.
    pub fn step(&self, label: &Label) -> Option<Step> {
        let view = View {
            secrets: self,
            at_fault: &[label.span],
        };
        step(view, label)
    }
}

fn step(view: View<'_>, label: &Label) -> Option<Step> {
    let file = view.secrets.sources.file(label.span)?;
    let is_quoted = !label.is_unquoted && view.can_quote(&file, label.span);
    let (mut line, underline): (String, Range<usize>) = if is_quoted {
        view.line(&file, label.span)
    } else {
        Default::default()
    };
    if label.ends_excerpt {
        line.truncate(underline.end);
        line.push_str(" = …");
    }
    Some(Step {
        location: Location::of(&file, label.span),
        message: view.text(&label.message),
        is_minor: label.is_minor,
        is_quoted,
        line,
        underline,
    })
}

/// `None` if the fix would quote a secret, or edit what is not the user's file.
fn render_fix(view: View<'_>, fix: &Fix) -> Option<RenderedFix> {
    let edit = |(span, text): &(Span, Message)| {
        let file = view
            .secrets
            .sources
            .file(*span)
            .filter(|file| file.is_on_disk() && !file.is_installed)?;
        view.shows_all(text)
            .then(|| (Location::of(&file, *span), view.text(text)))
    };
    Some(RenderedFix {
        title: view.text(&fix.title),
        safety: fix.safety,
        edits: fix.edits.iter().map(edit).collect::<Option<_>>()?,
    })
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The name in the configuration that it is about, for the codes that have one.
    pub fn name(&self) -> Option<&Text> {
        match &self.topic {
            Some(Topic::Name(name)) => Some(name),
            _ => None,
        }
    }

    pub fn location(&self) -> Option<&Location> {
        self.primary.as_ref().map(|step| &step.location)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.primary.iter().chain(&self.related)
    }

    /// Hides all of each quoted line but the name that it starts with.
    pub fn hide_lines(&mut self) {
        for step in self.primary.iter_mut().chain(&mut self.related) {
            let before = step.line.get(..step.underline.start).unwrap_or_default();
            let name = before.split_inclusive('=').next().filter(|name| {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || " \t_-=".contains(c);
                name.ends_with('=') && name.chars().all(is_plain)
            });
            let head = name.map(|name| format!("{name} ")).unwrap_or_default();
            step.underline = head.len()..head.len() + HIDDEN.len();
            step.line = head + HIDDEN;
        }
    }

    /// Joins the findings about missing values, since they mostly have one cause.
    pub fn missing_values_as_one(missing: &[&Finding]) -> Option<Finding> {
        let (first, rest) = missing.split_first()?;
        let mut all = Finding::clone(first);
        if rest.is_empty() {
            return Some(all);
        }
        let names = words::list(missing.iter().filter_map(|each| each.name()));
        all.summary = format!("{names} are required, and nothing sets them");
        all.related
            .extend(rest.iter().filter_map(|each| each.primary.clone()));
        let mut seen = foldhash::HashSet::default();
        let helps = missing.iter().flat_map(|each| &each.helps);
        all.helps = helps.filter(|help| seen.insert(*help)).cloned().collect();
        Some(all)
    }
}
