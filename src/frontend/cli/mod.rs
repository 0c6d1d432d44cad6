//! The command line: the wrapper, and tfguard's own commands.

mod check;
mod diff;
mod environment;
mod eval;
mod explain;
mod fetch;
mod impact;
mod infer;
mod lsp;
mod output;
mod schema;
mod session;
mod shell;
mod target;
mod vars;
mod why;
mod wrapper;
mod writing;

use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::Sources;
use crate::base::words;
use crate::base::world::{Disk, World};
use crate::plan::engine::{Invocation, program_name, take_variable_flags};
use crate::plan::inputs::Flag;
use crate::preflight::settings::Settings;
use crate::preflight::{contained, general_findings};
use anyhow::bail;
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

const WRONG_CALL: u8 = 2;

/// Checks OpenTofu and Terraform input variables, and points at the line to edit.
///
/// `tfguard plan`, `apply`, `destroy` and `refresh` check the variables, then become the engine with the same
/// arguments. Every other command of the engine goes straight to it.
#[derive(Parser)]
#[command(name = "tfguard", version, disable_help_subcommand = true)]
#[command(
    override_usage = "tfguard [-chdir=DIR] plan|apply|destroy|refresh [ARGUMENT]...\n       tfguard [-chdir=DIR] <COMMAND>"
)]
#[command(after_help = "\
Environment:
  TFGUARD_ENGINE  tofu, terraform or a path [default: .tfguard.toml, then tofu, then terraform]
  TFGUARD_MODE    block, strict (warnings block too), warn (never block) or off [default: block]
  TFGUARD_FORMAT  human, short, json, github, gitlab or sarif [default: human]")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const VARIABLE_FLAGS: &str = "Also takes -var NAME=VALUE and -var-file=FILE, as the engine does.";

#[derive(Subcommand)]
enum Command {
    /// Check modules and variable files, with no engine
    #[command(after_help = VARIABLE_FLAGS)]
    Check(check::Arguments),
    /// Show what an edit creates, deletes and updates in each environment, with no cloud
    #[command(after_help = VARIABLE_FLAGS)]
    Impact(impact::Arguments),
    /// Download the remote modules that a repository uses, for the other commands
    #[command(after_help = VARIABLE_FLAGS)]
    Fetch(fetch::Arguments),
    /// Show each variable's value, and where it comes from
    #[command(after_help = VARIABLE_FLAGS)]
    Vars(vars::Arguments),
    /// Evaluate an expression over var.* and local.*
    #[command(after_help = VARIABLE_FLAGS)]
    Eval(eval::Arguments),
    /// Show the inputs that decide a value, or each error in the engine's output
    #[command(after_help = VARIABLE_FLAGS)]
    Why(why::Arguments),
    /// Propose a type for each `any` or untyped variable
    Infer(infer::Arguments),
    /// Print a JSON Schema of the module's variables
    Schema,
    /// Run a language server on standard input and output
    Lsp(lsp::Arguments),
    /// Explain a diagnostic code
    Explain(explain::Arguments),
    /// Print the script that makes `tofu` and `terraform` run through tfguard
    Shell(shell::Arguments),
}

/// Their names. A command that is only passed through must not wait for clap to list them.
const OWN_COMMANDS: [&str; 11] = [
    "check", "impact", "fetch", "vars", "eval", "why", "infer", "schema", "lsp", "explain", "shell",
];

/// Where one of tfguard's commands runs, and what the engine's own flags say to it.
struct CommandContext {
    world: Arc<dyn World>,
    /// From `-chdir`.
    folder: PathBuf,
    flags: Vec<Flag>,
}

impl CommandContext {
    /// The paths from the working folder. With none, the folder of `-chdir`.
    fn existing_paths(&self, given: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        let world = &self.world;
        let paths = given
            .iter()
            .map(|path| world.relative(&self.folder.join(path)));
        let mut paths: Vec<PathBuf> = paths.collect();
        if let Some(missing) = paths.iter().find(|path| !world.has_entry(path)) {
            bail!("`{}` does not exist", missing.display());
        }
        if paths.is_empty() {
            paths.push(world.relative(&self.folder));
        }
        Ok(paths)
    }
}

/// Runs tfguard on the arguments of this process.
pub fn main() -> ExitCode {
    let world: Arc<dyn World> = Arc::new(Disk::default());
    let mut arguments = std::env::args_os();
    let link = arguments
        .next()
        .and_then(|own| Flavor::named(program_name(&own)));
    let arguments: Vec<OsString> = arguments.collect();
    let invocation = Invocation::parse(&arguments);
    let is_own = invocation.command.is_some_and(|command| {
        OWN_COMMANDS.contains(&command)
            || (arguments.len() == 1 && matches!(command, "--help" | "--version"))
    });
    if link.is_none() && is_own {
        return finish(&world, || {
            parallel::with_deep_stack(|| own_command(world.clone(), &invocation))
        });
    }
    if let (None, Some(command)) = (link, invocation.command) {
        suggest_own_command(command);
    }
    wrapper::run(&world, link, &invocation, &arguments)
}

/// The engine still gets the command, since a newer one may know it.
fn suggest_own_command(command: &str) {
    if let Some(near) = words::nearest(command, OWN_COMMANDS) {
        output::complain(&format!(
            "`{command}` goes to the engine; did you mean `tfguard {near}`?"
        ));
    }
}

/// Runs one of tfguard's commands, and tells of its error or its panic.
fn finish(world: &Arc<dyn World>, command: impl FnOnce() -> anyhow::Result<ExitCode>) -> ExitCode {
    match contained(command) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => match error.downcast::<clap::Error>() {
            Ok(usage) if usage.use_stderr() => output::eprint(&usage.render().ansi().to_string()),
            Ok(help) => help.exit(),
            Err(error) => output::complain(&format!("{error:#}")),
        },
        Err(bug) => {
            let sources = Sources::new(world.clone());
            output::show(general_findings(&[*bug], &Settings::default(), &sources));
        }
    }
    ExitCode::from(WRONG_CALL)
}

fn own_command(world: Arc<dyn World>, invocation: &Invocation<'_>) -> anyhow::Result<ExitCode> {
    let (flags, rest) = take_variable_flags(invocation.rest).map_err(anyhow::Error::msg)?;
    let (no_color, rest): (Vec<OsString>, Vec<OsString>) = rest
        .into_iter()
        .partition(|argument| argument == "-no-color");
    if !no_color.is_empty() {
        output::turn_colour_off();
    }
    if rest
        .iter()
        .any(|argument| argument.as_encoded_bytes().starts_with(b"-chdir="))
    {
        bail!("`-chdir=DIR` goes before the command");
    }
    let head = ["tfguard", invocation.command.unwrap_or_default()].map(OsString::from);
    let command = Cli::try_parse_from(head.into_iter().chain(rest))?.command;
    if !flags.is_empty()
        && !matches!(
            command,
            Command::Check(_)
                | Command::Impact(_)
                | Command::Fetch(_)
                | Command::Vars(_)
                | Command::Eval(_)
                | Command::Infer(_)
                | Command::Why(_)
        )
    {
        bail!("this command takes no `-var` or `-var-file`");
    }
    if !world.is_folder(&invocation.folder) {
        bail!("`{}` is not a folder", invocation.folder.display());
    }
    let place = CommandContext {
        world,
        folder: invocation.folder.clone(),
        flags,
    };
    match command {
        Command::Check(arguments) => check::run(&arguments, &place),
        Command::Impact(arguments) => impact::run(&arguments, &place),
        Command::Fetch(arguments) => fetch::run(&arguments, &place),
        Command::Vars(arguments) => vars::run(&arguments, &place),
        Command::Eval(arguments) => eval::run(&arguments, &place),
        Command::Infer(arguments) => infer::run(&arguments, &place),
        Command::Why(arguments) => why::run(&arguments, &place),
        Command::Lsp(arguments) => lsp::run(&arguments, &place),
        Command::Schema => schema::run(&place),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Shell(arguments) => shell::run(&arguments, Cli::command()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::world::Overlay;

    #[test]
    fn the_list_of_own_commands_is_claps() {
        let cli = Cli::command();
        let names: Vec<&str> = cli.get_subcommands().map(clap::Command::get_name).collect();
        assert_eq!(names, OWN_COMMANDS);
    }

    #[test]
    fn a_panic_in_a_command_ends_it_with_status_2() {
        let world: Arc<dyn World> = Arc::new(Overlay::empty());
        assert_eq!(finish(&world, || panic!()), ExitCode::from(2));
        assert_eq!(finish(&world, || Ok(ExitCode::FAILURE)), ExitCode::FAILURE);
    }
}
