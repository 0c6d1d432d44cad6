//! Writing to the standard streams. Colour reaches only a terminal, and no text becomes a command to a CI runner.

use crate::analysis::redact::{Finding, printable};
use crate::frontend::report::{self, Report};
use crate::preflight::Prepared;
use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use std::borrow::Cow;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use unicode_width::UnicodeWidthChar;

pub fn turn_colour_off() {
    ColorChoice::Never.write_global();
}

/// Tells whether anyone is still reading. A closed pipe is no error, but a full disk is.
pub fn print(text: &str) -> anyhow::Result<bool> {
    match write_at_once(std::io::stdout().lock(), text) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written
            .map(|()| true)
            .context("the output cannot be written"),
    }
}

pub fn eprint(text: &str) {
    let _ = write_at_once(std::io::stderr().lock(), text);
}

/// Terragrunt makes a log line of each write. A stream that strips colours would write each piece between two of
/// them by itself, so they are stripped here first.
fn write_at_once<S: RawStream + AsLockedWrite>(mut stream: S, text: &str) -> std::io::Result<()> {
    let text = defused(text);
    if AutoStream::choice(&stream) == ColorChoice::Never {
        let plain = anstream::adapter::strip_str(&text).to_string();
        stream.write_all(plain.as_bytes())?;
        return stream.flush();
    }
    let mut stream = AutoStream::auto(stream);
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

/// Azure Pipelines takes `##vso[` anywhere in a line for a command, and GitHub Actions takes `##[`. Here the bracket
/// becomes `\u005b`, which a string in JSON or HCL reads back as the same text.
fn defused(text: &str) -> Cow<'_, str> {
    if !text.contains('#') {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    // The last five characters that a runner compares. It never gets colours, and passes over what has no width.
    let mut recent = [' '; 5];
    let mut is_in_colour = false;
    for c in text.chars() {
        if is_in_colour || c == '\x1b' {
            is_in_colour = !c.is_ascii_alphabetic();
        } else if c.width() != Some(0) {
            let is_after_prefix = matches!(recent, [.., '#', '#'] | ['#', '#', 'v', 's', 'o']);
            recent.rotate_left(1);
            recent[4] = c.to_ascii_lowercase();
            if c == '[' && is_after_prefix {
                safe.push_str(r"\u005b");
                continue;
            }
        }
        safe.push(c);
    }
    Cow::Owned(safe)
}

/// One of tfguard's own lines.
pub fn remark(message: &str) -> String {
    format!("tfguard: {}\n", printable(message))
}

pub fn complain(message: &str) {
    eprint(&remark(message));
}

/// Shows findings beside a command's own output.
pub fn show(findings: Vec<Finding>) {
    eprint(&report::for_people(&Report::new(findings)));
}

/// Shows what is wrong with the root module's own declarations, and tells whether they can be relied on.
pub fn show_module_problems(prepared: &Prepared<'_>) -> bool {
    let root = prepared.tree.root();
    let findings = prepared.findings(&root.problems, &prepared.secrets());
    let is_sound = root.is_whole && !findings.iter().any(Finding::is_error);
    show(findings);
    is_sound
}

pub fn status(failed: bool) -> ExitCode {
    if failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// The formats of the commands that print values.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ValueFormat {
    #[default]
    Human,
    Json,
}

#[cfg(test)]
mod tests {
    use super::defused;

    #[test]
    fn neither_colour_nor_an_invisible_character_hides_a_command() {
        assert_eq!(defused("#\x1b[0m#\x1b[1m[x]"), "#\x1b[0m#\x1b[1m\\u005bx]");
        assert_eq!(defused("##v\u{fe0f}so[x]"), "##v\u{fe0f}so\\u005bx]");
        assert_eq!(defused("## [a]\n##\n[b] #[c]"), "## [a]\n##\n[b] #[c]");
    }
}
