//! `tfguard explain`: what a diagnostic code means.

use super::output;
use crate::analysis::lints;
use crate::base::words;
use crate::lang::diagnostic::Code;
use anyhow::anyhow;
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
        Some(name) => page(code_named(name)?),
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

/// People remember a word of a code sooner than all of it, so the error names the codes that have that word.
fn code_named(name: &str) -> anyhow::Result<Code> {
    lints::code_named(name).map_err(|unknown| {
        let lowercase = name.to_lowercase();
        let has_every_word = |code: &Code| {
            lowercase.split(['-', '_', ' ']).all(|word| {
                let mut own = code.name().split('-');
                words::nearest(word, own.clone()).is_some() || own.any(|own| own.starts_with(word))
            })
        };
        let mut near = lints::all_codes();
        near.retain(has_every_word);
        match &near[..] {
            [] => anyhow!(unknown),
            [only] => anyhow!("there is no code `{name}`; did you mean `{only}`?"),
            _ => anyhow!(
                "there is no code `{name}`; the nearest are {}",
                words::list(&near)
            ),
        }
    })
}
