//! One line for each variable, as wide as the terminal allows.

use super::Resolved;
use crate::analysis::redact::printable;
use crate::base::world::World;
use crate::plan::inputs::Supplied;
use owo_colors::OwoColorize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";

fn terminal_width(world: &dyn World) -> usize {
    let declared = world
        .setting("COLUMNS")
        .and_then(|columns| columns.parse().ok());
    declared
        .or_else(|| {
            terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into())
        })
        .unwrap_or(120)
}

/// The text, cut or padded to a width on the screen. A place keeps its end, and anything else its start.
fn fitted(text: &str, width: usize, keeps_end: bool) -> String {
    let mut room = width.saturating_sub(1);
    let mut fits = |c: &char| {
        room.checked_sub(c.width().unwrap_or(0))
            .map(|left| room = left)
            .is_some()
    };
    let text = match (text.width() <= width, keeps_end) {
        (true, _) => text.to_owned(),
        (false, false) => text.chars().take_while(fits).chain(['…']).collect(),
        (false, true) => text
            .chars()
            .rev()
            .take_while(&mut fits)
            .chain(['…'])
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect(),
    };
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

fn row(resolved: &Resolved<'_>, limit: usize) -> [String; 4] {
    let value = resolved.status().map_or_else(
        || resolved.printer.line(&resolved.value, limit),
        |status| format!("({status})"),
    );
    let source = match (resolved.supplied, resolved.source()) {
        (Supplied::Unset, Some(_)) => "default".to_owned(),
        (_, source) => source
            .map(|span| resolved.sources.place(span))
            .unwrap_or_default(),
    };
    let overridden = if resolved.assignments.len() > 1 {
        format!(" (+{})", resolved.assignments.len() - 1)
    } else {
        String::new()
    };
    [
        resolved.variable.name.to_string(),
        resolved.variable.constraint.ty.to_string(),
        value,
        source + &overridden,
    ]
    .map(|cell| printable(&cell))
}

pub fn render(variables: &[Resolved<'_>], world: &dyn World) -> String {
    if variables.is_empty() {
        return "This module declares no variables.\n".to_owned();
    }
    let available = terminal_width(world).saturating_sub(3 * GAP.len()).max(16);
    let header = ["NAME", "TYPE", "VALUE", "SOURCE"].map(str::to_owned);
    let rows: Vec<[String; 4]> = [header]
        .into_iter()
        .chain(variables.iter().map(|resolved| row(resolved, available)))
        .collect();
    let mut widths = [0, 1, 2, 3].map(|column| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
            .min(available)
    });
    // Columns shrink in proportion to these weights: the type first, and the name last.
    const SHRINK_WEIGHTS: [usize; 4] = [2, 6, 3, 3];
    while widths.iter().sum::<usize>() > available {
        widths[(0..4)
            .max_by_key(|&column| widths[column] * SHRINK_WEIGHTS[column])
            .unwrap_or(0)] -= 1;
    }
    let line = |(number, row): (usize, &[String; 4])| {
        let line = (0..4)
            .map(|column| fitted(&row[column], widths[column], column == 3))
            .collect::<Vec<_>>()
            .join(GAP);
        if number == 0 {
            format!("{}\n", line.trim_end().bold())
        } else {
            format!("{}\n", line.trim_end())
        }
    };
    rows.iter().enumerate().map(line).collect()
}
