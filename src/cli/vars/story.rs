//! Everything that happened to one variable: the sources that lost, and what its type did.

use super::Resolved;
use crate::check::changes::{Change, for_each_change, path_name};
use crate::diagnostic::words;
use crate::eval::Context;
use crate::inputs::Supplied;
use crate::report::printable;
use crate::source::Span;
use crate::value::{PathStep, Value};
use owo_colors::OwoColorize;
use std::fmt::Write;

/// One thing that the variable's declaration did to its value.
pub struct Event {
    pub kind: &'static str,
    pub path: String,
    pub detail: String,
    pub span: Span,
}

/// A source that lost.
pub struct Loser {
    pub span: Span,
    pub is_default: bool,
    pub value: Value,
}

impl Resolved<'_> {
    pub(super) fn events(&self) -> Vec<Event> {
        let (Some(written), mut events) =
            (self.written().filter(|_| self.value.is_known()), Vec::new())
        else {
            return Vec::new();
        };
        let shown = |value: &Value| self.line(value, 60);
        for_each_change(
            written,
            &self.value,
            &self.variable.constraint,
            &mut |path, change| {
                let mut path = path.to_vec();
                let (kind, detail, span) = match change {
                    Change::Converted { from, to } => {
                        let spelling = self
                            .sources
                            .quote(from.origin.span)
                            .filter(|text| from.as_number().is_some() && text.len() < 60);
                        (
                            "converted",
                            format!(
                                "{} became {}",
                                spelling.unwrap_or_else(|| shown(from)),
                                shown(to)
                            ),
                            from.origin.span,
                        )
                    }
                    Change::Defaulted { to } if path.is_empty() => (
                        "defaulted",
                        format!("null became the default, {}", shown(to)),
                        to.origin.span,
                    ),
                    Change::Defaulted { to } => {
                        ("defaulted", format!("took {}", shown(to)), to.origin.span)
                    }
                    Change::Repeated { element } => (
                        "de-duplicated",
                        format!("{} is in the set already", shown(element)),
                        element.origin.span,
                    ),
                    Change::Dropped { entry, .. } => {
                        path.push(PathStep::Attribute(entry.key.clone()));
                        (
                            "dropped",
                            "the type does not declare it".to_owned(),
                            entry.origin.span,
                        )
                    }
                    Change::NumericKey { .. } => return,
                };
                events.push(Event {
                    kind,
                    path: path_name(self.variable, &path, self.is_hidden()),
                    detail,
                    span,
                });
            },
        );
        events
    }

    /// From the lowest precedence up.
    pub(super) fn losers(&self) -> Vec<Loser> {
        let Some((_, lost)) = self.offers.split_last() else {
            return Vec::new();
        };
        let context = Context::for_constants(self.sources);
        let default = self.variable.default.iter().map(|(written, _)| Loser {
            span: written.origin.span,
            is_default: true,
            value: written.clone(),
        });
        let offers = lost.iter().map(|offer| Loser {
            span: offer.name_span,
            is_default: false,
            value: offer.evaluate(self.variable, &context, &mut Vec::new()),
        });
        default.chain(offers).collect()
    }

    /// The keys of a losing map that the winning one lacks.
    pub(super) fn lost_keys<'l>(&self, loser: &'l Loser) -> Vec<&'l str> {
        let winner = self
            .supplied
            .value()
            .filter(|winner| winner.as_mapping().is_some() && !self.is_hidden());
        let keys = loser.value.entries().iter().map(|entry| entry.key.as_str());
        keys.filter(|key| winner.is_some_and(|winner| winner.get(key).is_none()))
            .collect()
    }
}

pub fn render(resolved: &Resolved<'_>) -> String {
    const MOST_EVENTS: usize = 200;
    let (variable, sources, mut out) = (resolved.variable, resolved.sources, String::new());
    let _ = writeln!(
        out,
        "{}",
        printable(&format!("var.{}", variable.name)).bold()
    );
    let mut field = |name: &str, text: &str| {
        for (index, line) in text.lines().enumerate() {
            let _ = writeln!(
                out,
                "  {:<15}{}",
                if index == 0 { name } else { "" },
                printable(line)
            );
        }
    };
    field(
        "description",
        variable.description.as_deref().unwrap_or_default().trim(),
    );
    field("declared", &sources.place(variable.header));
    field("type", &variable.constraint.ty.to_string());
    field(
        "value",
        &resolved.status().map_or_else(
            || resolved.printer.block(&resolved.value, 0),
            |status| format!("({status})"),
        ),
    );
    match (resolved.supplied, resolved.source()) {
        (Supplied::Unset, Some(span)) => {
            field("source", &format!("the default, {}", sources.place(span)))
        }
        (_, Some(span)) => field("source", &sources.place(span)),
        (_, None) => {}
    }
    for loser in resolved.losers() {
        let place = if loser.is_default {
            format!("the default, {}", sources.place(loser.span))
        } else {
            sources.place(loser.span)
        };
        field(
            "overrides",
            &format!("{place}: {}", resolved.line(&loser.value, 60)),
        );
        let lost = resolved.lost_keys(&loser);
        if !lost.is_empty() {
            field(
                "",
                &format!(
                    "  lost, as a map is replaced and not merged: {}",
                    words::list(lost)
                ),
            );
        }
    }
    let events = resolved.events();
    for Event {
        kind,
        path,
        detail,
        span,
    } in events.iter().take(MOST_EVENTS)
    {
        field(
            kind,
            &format!("{path}: {detail} ({})", sources.place(*span)),
        );
    }
    if events.len() > MOST_EVENTS {
        field(
            "",
            &format!(
                "and {} more, which `--format json` lists",
                events.len() - MOST_EVENTS
            ),
        );
    }
    out
}
