//! `tfguard lsp`: the language server, on standard input and output.

use super::CommandContext;
use crate::frontend::lsp;
use std::io;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Has no effect; many clients pass it
    #[arg(long)]
    stdio: bool,
}

pub fn run(_arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let input = io::BufReader::new(io::stdin());
    Ok(lsp::serve(place.world.clone(), input, &mut io::stdout())?)
}
