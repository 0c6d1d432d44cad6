//! Writing to the standard streams. Colour reaches only a terminal, and a closed pipe is no error.

use crate::diagnostic::Diagnostic;
use crate::report::{Format, Report, printable};
use crate::settings::choice;
use crate::source::Sources;
use std::io::Write;
use std::process::ExitCode;

pub fn turn_colour_off() {
    anstream::ColorChoice::Never.write_global();
}

/// Returns whether anyone is still reading.
pub fn print(text: &str) -> bool {
    let mut stream = anstream::stdout().lock();
    stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush())
        .is_ok()
}

pub fn eprint(text: &str) {
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

pub fn complain(message: &str) {
    eprint(&format!("tfguard: {}\n", printable(message)));
}

/// Shows diagnostics beside a command's own output, and tells whether any is an error.
pub fn show(diagnostics: Vec<Diagnostic>, sources: &Sources) -> bool {
    let report = Report::new(diagnostics, sources);
    eprint(&report.render(Format::Human));
    report.fails(false)
}

pub fn status(failed: bool) -> ExitCode {
    if failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// The setting in an environment variable, if it has one.
pub fn from_environment<T: clap::ValueEnum>(
    variable: &str,
    noun: &str,
) -> Result<Option<T>, String> {
    let name = std::env::var_os(variable).filter(|name| !name.is_empty());
    name.map(|name| {
        choice(noun, &name.to_string_lossy()).map_err(|problem| format!("{variable}: {problem}"))
    })
    .transpose()
}

pub fn default_format() -> Result<Format, String> {
    let is_github = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| !value.is_empty());
    Ok(
        from_environment("TFGUARD_FORMAT", "format")?.unwrap_or(if is_github {
            Format::Github
        } else {
            Format::Human
        }),
    )
}

/// The formats of the commands that print values.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ValueFormat {
    #[default]
    Human,
    Json,
}
