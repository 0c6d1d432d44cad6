//! `tfguard infer`: prints or writes the types that `retype` finds.

use super::session::Session;
use super::{Place, output};
use crate::disclosure::printable;
use crate::preflight::Prepared;
use crate::retype::{self, Verdict};
use crate::words;
use crate::world::Disk;
use anyhow::Context;
use owo_colors::OwoColorize;
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Edit the files, in place of printing a diff
    #[arg(long)]
    write: bool,
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(place)?;
    let inputs = retype::known_inputs(&session.loader, &session.job, &place.flags, session.flavor)?;
    let prepared = Prepared::new(&session.loader, &inputs[0].job, session.flavor);
    if !output::show_module_problems(&prepared) {
        return Ok(ExitCode::FAILURE);
    }
    let Verdict { edits, kept } = retype::retype(&prepared, &inputs);
    for (name, reason) in &kept {
        let name = printable(&format!("var.{name}"));
        output::eprint(&format!(
            "{} stays `any`: {}\n",
            name.bold(),
            printable(reason)
        ));
    }
    for (file, text) in retype::apply(&edits) {
        if arguments.write {
            Disk::replace(Path::new(&file.name), &file.bytes, text.as_bytes())
                .with_context(|| format!("`{}` cannot be written", file.name))?;
        } else {
            let [before, after] = retype::masked(&file, &edits, &prepared.secrets());
            output::print(&output::diff(&file.name, &before, &after))?;
        }
    }
    let verb = if arguments.write { "wrote" } else { "found" };
    let next = if arguments.write || edits.is_empty() {
        ""
    } else {
        "; --write applies the diff"
    };
    output::complain(&format!(
        "{verb} a type for {} of {}, tested on {}{next}",
        edits.len(),
        words::count(edits.len() + kept.len(), "untyped variable"),
        words::count(inputs.len(), "known input")
    ));
    Ok(ExitCode::SUCCESS)
}
