//! `tfguard explain`: what a diagnostic code means.

use super::output;
use crate::diagnostic::Code;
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
    let page = |code: &Code| format!("## {code}\n\n{}\n", code.page());
    output::print(&match &arguments.code {
        Some(name) => page(&Code::parse(name).map_err(anyhow::Error::msg)?),
        None if arguments.all => {
            let pages: Vec<String> = Code::ALL.iter().map(page).collect();
            format!(
                "# Diagnostic codes\n\nThis page is the output of `tfguard explain --all`.\n\n{}",
                pages.join("\n")
            )
        }
        None => Code::ALL
            .iter()
            .map(|code| {
                format!(
                    "{code:<25}{}\n",
                    code.page().lines().next().unwrap_or_default()
                )
            })
            .collect(),
    });
    Ok(ExitCode::SUCCESS)
}
