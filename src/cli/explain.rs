//! `tfguard explain`: what a diagnostic code means.

use super::output;
use crate::diagnostic::Code;
use crate::lints;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: list every code]
    code: Option<String>,
    /// Print every page, as Markdown
    #[arg(long, conflicts_with = "code")]
    all: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let page = |code: Code| format!("## {code}\n\n{}\n", code.page());
    let codes = lints::all_codes().into_iter();
    let text = match &arguments.code {
        Some(name) => page(lints::code_named(name).map_err(anyhow::Error::msg)?),
        None if arguments.all => format!(
            "# Diagnostic codes\n\n{}",
            codes.map(page).collect::<Vec<_>>().join("\n")
        ),
        None => codes
            .map(|code| format!("{code:<25}{}\n", code.summary()))
            .collect(),
    };
    output::print(&text)?;
    Ok(ExitCode::SUCCESS)
}
