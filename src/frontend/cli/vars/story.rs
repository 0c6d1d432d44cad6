//! Everything that happened to one variable: the sources that lost, and what its type did.

use crate::analysis::redact::printable;
use crate::base::words;
use crate::commands::vars::{Event, Resolved};
use crate::plan::inputs::Supplied;
use owo_colors::OwoColorize;
use std::fmt::Write;

pub fn render(resolved: &Resolved<'_>) -> String {
    const MAX_EVENTS: usize = 200;
    let Resolved {
        variable, sources, ..
    } = resolved;
    let mut out = String::new();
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
    for loser in resolved.overridden() {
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
    } in events.iter().take(MAX_EVENTS)
    {
        field(
            kind,
            &format!("{path}: {detail} ({})", sources.place(*span)),
        );
    }
    if events.len() > MAX_EVENTS {
        field(
            "",
            &format!(
                "and {} more, which `--format json` lists",
                events.len() - MAX_EVENTS
            ),
        );
    }
    out
}
