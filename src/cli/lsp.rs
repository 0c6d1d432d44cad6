//! `tfguard lsp`.

use super::Place;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_arguments: &Arguments, _place: &Place) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this command is not available yet")
}
