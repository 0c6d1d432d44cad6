//! The answers of `why` for people.

use crate::analysis::redact::{Step, printable};
use crate::analysis::trace::Influence;
use crate::commands::why::{Answer, Explained, Source};
use crate::frontend::report::place;
use owo_colors::OwoColorize;
use unicode_width::UnicodeWidthStr;

/// How many inputs of one answer get their line and their route, and how many more get a line of their own.
const IN_FULL: usize = 5;
const IN_SHORT: usize = 20;

pub fn errors(errors: &[Explained]) -> String {
    let error = |error: &Explained| {
        let colon = if error.title.is_empty() { "" } else { ": " };
        let title = format!(
            "{}{colon}{}",
            "Error".red().bold(),
            printable(&error.title).bold()
        );
        match &error.reply {
            Ok(found) => format!("{title}\n{}", answers(found)),
            Err(reason) => format!("{title}\n  not explained: {}\n", printable(reason)),
        }
    };
    errors.iter().map(error).collect::<Vec<_>>().join("\n")
}

pub fn answers(answers: &[Answer]) -> String {
    answers.iter().map(answer).collect::<Vec<_>>().join("\n")
}

fn answer(answer: &Answer) -> String {
    let mut text = printable(&answer.address).bold().to_string();
    if let Some(value) = &answer.value {
        text += &format!(" is {}", printable(value));
    }
    if let Some(at) = &answer.location {
        text += &format!("  {}", place(at).dimmed());
    }
    text.push('\n');

    // If the value is unknown, as in a `for_each` that cannot be planned, the opaque causes come first.
    let mut lists = [&answer.sources, &answer.opaque];
    if !answer.opaque.is_empty()
        && answer.value.is_none()
        && !answer.sources.iter().any(|it| it.is_mentioned)
    {
        lists.reverse();
    }
    for causes in lists {
        text += &list(causes);
    }
    if answer.is_cut_short {
        text += "\n  more may decide it: the trace reached tfguard's limit on steps or depth\n";
    } else if answer.sources.is_empty() && answer.opaque.is_empty() {
        text += "\n  no input decides it\n";
    }
    text
}

fn list(causes: &[Source]) -> String {
    let mentioned = causes.iter().filter(|cause| cause.is_mentioned).count();
    let in_full = if mentioned > 0 {
        mentioned
    } else {
        causes.len()
    }
    .min(IN_FULL);
    let (first, rest) = causes.split_at(in_full);
    let mut text = String::new();
    for cause in first {
        text += &format!("\n{}", headline(cause));
        text.extend(cause.excerpt.iter().map(excerpt));
        for (words, at) in &cause.route {
            text += &format!("    {}  {}\n", printable(words), place(at).dimmed());
        }
    }
    if !rest.is_empty() {
        text.push('\n');
    }
    text.extend(rest.iter().take(IN_SHORT).map(headline));
    if rest.len() > IN_SHORT {
        text += &format!(
            "  {} more; `--format json` lists all\n",
            rest.len() - IN_SHORT
        );
    }
    text
}

fn headline(cause: &Source) -> String {
    let role = match cause.role {
        Influence::Value => "",
        Influence::Key => "picks an element",
        Influence::Condition => "decides a condition",
    };
    let mention = if cause.is_mentioned {
        "the error mentions it"
    } else {
        ""
    };
    let mut remarks = vec![role, mention];
    remarks.retain(|remark| !remark.is_empty());
    let mut text = format!(
        "  {}  {}",
        place(&cause.location).cyan(),
        printable(&cause.path).bold()
    );
    if !cause.remark.is_empty() {
        text += &format!(" {}", cause.remark);
    }
    if !remarks.is_empty() {
        text += &format!(" ({})", remarks.join("; "));
    }
    text + "\n"
}

fn excerpt(step: &Step) -> String {
    let number = step.location.start.line.to_string();
    let width = |range| step.line.get(range).map_or(0, UnicodeWidthStr::width);
    let indent = " ".repeat(width(0..step.underline.start));
    let marks = "^".repeat(width(step.underline.clone()).max(1));
    let gutter = " ".repeat(number.len());
    format!(
        "    {number} | {}\n    {gutter} | {indent}{}\n",
        step.line,
        marks.cyan()
    )
}
