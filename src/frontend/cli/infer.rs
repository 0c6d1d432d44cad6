//! `tfguard infer`: prints or writes the types that `retype` finds.

use super::session::Session;
use super::{CommandContext, diff, output, writing};
use crate::analysis::redact::printable;
use crate::base::words;
use crate::base::world::paths;
use crate::commands::edit::Frozen;
use crate::commands::retype::{self, Request, Retyped, Selection};
use crate::plan::inputs::Flag;
use crate::preflight::Prepared;
use anyhow::bail;
use owo_colors::OwoColorize;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Modules, folders of modules, configuration files, or variables as NAME or var.NAME [default: this module]
    #[arg(value_name = "PATH|NAME")]
    chosen: Vec<PathBuf>,
    /// Edit the files, in place of printing a diff
    #[arg(long)]
    write: bool,
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let place = &CommandContext {
        world: Frozen::over(place.world.clone()),
        folder: place.folder.clone(),
        flags: place.flags.clone(),
    };
    let session = Session::open_even_if_empty(place)?;
    refuse_ambiguous(arguments, place, &session)?;
    let mut selection = Selection::read(&*place.world, &place.folder, &arguments.chosen)?;
    let flags = with_absolute_paths(place)?;
    let shows_modules = selection.modules.len() > 1;

    let mut is_any_broken = false;
    selection.modules.retain(|folder, _| {
        let mut job = session.job.clone();
        job.request.folder = folder.clone();
        let is_sound =
            output::show_module_problems(&Prepared::new(&session.loader, &job, session.flavor));
        is_any_broken |= !is_sound;
        is_sound
    });
    if selection.modules.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    refuse_unknown_names(&selection, &session)?;

    let request = Request {
        selection: &selection,
        flags: &flags,
        flavor: session.flavor,
    };
    let retyped = retype::retype(&session.loader, &request)?;
    show_doubts(&retyped, shows_modules);
    let changed = retyped.draft.changed_files();
    let done = if arguments.write {
        writing::write(&retyped.draft)
    } else {
        for file in retyped.diffs(&request) {
            output::print(&diff::render(&file))?;
        }
        changed.clone()
    };
    let typed = done.iter().map(|file| file.patches).sum();
    output::complain(&summary(&retyped, typed, arguments.write));
    Ok(output::status(is_any_broken || done.len() < changed.len()))
}

/// A module's folder is often named like the variable that configures it.
fn refuse_ambiguous(
    arguments: &Arguments,
    place: &CommandContext,
    session: &Session,
) -> anyhow::Result<()> {
    for argument in &arguments.chosen {
        let word = argument.to_string_lossy();
        let is_variable = || {
            session
                .loader
                .module(&place.folder, session.flavor)
                .variables
                .has(&word)
        };
        if place.world.is_folder(&place.folder.join(argument)) && is_variable() {
            bail!("`{word}` is both a folder and a variable; write `./{word}` or `var.{word}`");
        }
    }
    Ok(())
}

fn refuse_unknown_names(selection: &Selection, session: &Session) -> anyhow::Result<()> {
    let folders = selection.modules.keys();
    let modules: Vec<_> = folders
        .map(|folder| session.loader.module(folder, session.flavor))
        .collect();
    let declared = || modules.iter().flat_map(|module| module.variables.names());
    for name in &selection.names {
        if !declared().any(|declared| declared == name) {
            let near = words::nearest(name, declared());
            let help = near
                .map(|near| format!("; did you mean `{near}`?"))
                .unwrap_or_default();
            bail!("there is no folder or variable `{name}`{help}");
        }
    }
    Ok(())
}

fn with_absolute_paths(place: &CommandContext) -> anyhow::Result<Vec<Flag>> {
    let mut flags = place.flags.clone();
    for flag in &mut flags {
        if let Flag::File(path) = flag {
            let whole = place.folder.join(&*path);
            if !place.world.is_file(&whole) {
                bail!(
                    "`{}` is not a file, so no type can be tested on it",
                    paths::display(path)
                );
            }
            *path = place.world.working_folder().join(whole);
        }
    }
    Ok(flags)
}

fn show_doubts(retyped: &Retyped<'_>, shows_modules: bool) {
    for untyped in &retyped.untyped {
        let mut name = format!("var.{}", untyped.name);
        if shows_modules {
            name = format!("{}: {name}", paths::display(&untyped.module));
        }
        let reason = printable(&untyped.reason);
        output::eprint(&format!(
            "{} stays `any`: {reason}\n",
            printable(&name).bold()
        ));
    }
    for folder in &retyped.unread {
        let folder = paths::display(folder);
        output::complain(&format!(
            "`{folder}` cannot be read, so no input in it was tested"
        ));
    }
}

fn summary(retyped: &Retyped<'_>, typed: usize, has_written: bool) -> String {
    let proposed: usize = retyped
        .draft
        .changed_files()
        .iter()
        .map(|it| it.patches)
        .sum();
    let verb = if has_written { "wrote" } else { "found" };
    let untyped = words::count(proposed + retyped.untyped.len(), "untyped variable");
    let inputs = words::count(retyped.inputs.len(), "known input");
    let next = if has_written || typed == 0 {
        ""
    } else {
        "; --write applies the diff"
    };
    format!("{verb} a type for {typed} of {untyped}, tested on {inputs}{next}")
}
