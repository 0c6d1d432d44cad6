//! Turns the causes of a value into text and places that may be shown.

use super::Why;
use super::ranking::{Candidate, Draft};
use crate::analysis::redact::{Location, Step};
use crate::analysis::trace::{CauseKind, Hop, HopKind, Influence};
use crate::base::source::Span;
use crate::lang::diagnostic::{Label, Message, plain, say};
use foldhash::HashSet;

/// The inputs that decide something in one instance.
pub struct Answer {
    pub address: String,
    /// Its value, if that is known and may be shown.
    pub value: Option<String>,
    pub location: Option<Location>,
    /// The most likely place to edit comes first.
    pub sources: Vec<Source>,
    pub opaque: Vec<Source>,
    /// A limit was reached, so more may decide it.
    pub is_cut_short: bool,
}

pub struct Source {
    pub path: String,
    /// What follows the path in a sentence, if anything does.
    pub remark: &'static str,
    pub role: Influence,
    /// The engine's error names its argument, or quotes its value.
    pub is_mentioned: bool,
    pub location: Location,
    /// Its line, unless that cannot be quoted, or holds a value that only its use shows to be a secret.
    pub excerpt: Option<Step>,
    /// From here to what was asked about.
    pub route: Vec<(String, Location)>,
}

/// A file's name and a line in it.
type Line = (String, usize);

impl Why<'_> {
    /// All answers are redacted together, because a secret in one may share a line with an input of another.
    pub(super) fn redact(&self, drafts: Vec<Draft>) -> Vec<Answer> {
        let mut hidden_lines = HashSet::default();
        for Candidate { cause, .. } in drafts.iter().flat_map(|draft| &draft.candidates) {
            // The excerpt of a line masks only the secrets that are known without a trace.
            let is_unmasked = cause.trail.is_secret && !self.secrets.touch(cause.span());
            if let Some(at) = self.location(cause.span()).filter(|_| is_unmasked) {
                hidden_lines
                    .extend((at.start.line..=at.end.line).map(|line| (at.name.clone(), line)));
            }
        }
        drafts
            .iter()
            .map(|draft| self.answer_of(draft, &hidden_lines))
            .collect()
    }

    fn answer_of(&self, draft: &Draft, hidden_lines: &HashSet<Line>) -> Answer {
        let mut answer = Answer {
            address: self.secrets.text(&draft.address),
            value: Some(self.secrets.text(&draft.value))
                .filter(|text| !text.is_empty() && !draft.has_secret),
            location: self.location(draft.span),
            sources: Vec::new(),
            opaque: Vec::new(),
            is_cut_short: draft.is_cut_short,
        };
        if let Some(remark) = draft.remark {
            let source = self.source(&draft.address, draft.span, hidden_lines);
            answer
                .opaque
                .extend(source.map(|source| Source { remark, ..source }));
        }
        let mut seen = HashSet::default();
        for candidate in &draft.candidates {
            let cause = &candidate.cause;
            // A literal in a `for` is one place with many names. A reference in one may lead to many attributes.
            let name = (cause.kind != CauseKind::Written).then(|| self.secrets.text(&cause.name));
            if !seen.insert((cause.span(), name)) {
                continue;
            }
            let source = self
                .source(&cause.name, cause.span(), hidden_lines)
                .map(|source| Source {
                    remark: remark(cause.kind),
                    role: cause.trail.influence,
                    is_mentioned: candidate.is_mentioned(),
                    route: self.route(candidate),
                    ..source
                });
            match cause.kind.is_opaque() {
                true => answer.opaque.extend(source),
                false => answer.sources.extend(source),
            }
        }
        answer
    }

    fn source(&self, name: &Message, span: Span, hidden_lines: &HashSet<Line>) -> Option<Source> {
        let step = self.secrets.step(&Label::new(span, ""))?;
        let location = step.location.clone();
        let is_hidden = hidden_lines.contains(&(location.name.clone(), location.start.line));
        Some(Source {
            path: self.secrets.text(name),
            remark: "",
            role: Influence::Value,
            is_mentioned: false,
            excerpt: Some(step).filter(|step| step.is_quoted && !is_hidden),
            location,
            route: Vec::new(),
        })
    }

    fn route(&self, candidate: &Candidate) -> Vec<(String, Location)> {
        let mut labels = Vec::new();
        // The innermost entry of an object that the value has passed since the last label.
        let mut entry = None;
        for hop in candidate.cause.trail.route() {
            if let HopKind::Entry = hop.kind {
                entry.get_or_insert(hop.span);
            }
            let Some(name) = self.name_of(hop) else {
                continue;
            };
            let words = match hop.kind {
                HopKind::Argument(_) => say!("passed as `{}`", name),
                HopKind::Output(..) => say!("returned as `{}`", name),
                HopKind::Instances(_) => say!("decides the instances of `{}`", name),
                _ => say!("through `{}`", name),
            };
            let in_local = entry
                .take()
                .filter(|_| matches!(hop.kind, HopKind::Local(_)));
            labels.push(Label::new(in_local.unwrap_or(hop.span), words));
        }
        let shown = |label: &Label| {
            Some((
                self.secrets.text(&label.message),
                self.location(label.span)?,
            ))
        };
        labels
            .iter()
            .chain(&candidate.argument)
            .filter_map(shown)
            .collect()
    }

    /// The address of what a hop goes through. `None` for a hop that the route leaves out.
    pub(super) fn name_of(&self, hop: &Hop) -> Option<Message> {
        let evaluation = self.frames.evaluation;
        let module = evaluation.module(&evaluation.instances[hop.instance]);
        let own = match &hop.kind {
            HopKind::Argument(id) => plain!("var.{}", module.variables[*id].name),
            HopKind::Local(id) => plain!("local.{}", module.locals[*id].name),
            HopKind::Output(id, _) => plain!("output.{}", module.outputs[*id].name),
            HopKind::Instances(address) | HopKind::Attribute(address) => plain!("{address}"),
            _ => return None,
        };
        Some(evaluation.inside(hop.instance, own))
    }

    fn location(&self, span: Span) -> Option<Location> {
        let file = self.frames.evaluation.setup.sources.file(span)?;
        Some(Location::of(&file, span))
    }
}

/// What follows the name of a cause in a sentence.
fn remark(kind: CauseKind) -> &'static str {
    match kind {
        CauseKind::Written => "",
        CauseKind::Key => "as a key",
        CauseKind::Default => "has its default",
        CauseKind::Absent => "is not set",
        CauseKind::NoOutput(_) => "is not an output of that module",
        CauseKind::Attribute(_) => "is known only to the engine",
        CauseKind::Unset => {
            "has no value here; pass the `-var` and `-var-file` that the engine got"
        }
        CauseKind::Unfollowed => {
            "comes from a module that is not installed, or has unknown instances"
        }
        CauseKind::Call => "is computed only by the engine",
    }
}
