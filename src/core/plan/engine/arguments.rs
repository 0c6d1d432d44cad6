//! Parses the engine's command line to find its inputs. The engine still gets the original arguments.

use super::shell_words;
use crate::base::world::World;
use crate::plan::inputs::Flag;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

const PLANNING_COMMANDS: [&str; 4] = ["plan", "apply", "destroy", "refresh"];
const TAKES_VALUE: [&str; 10] = [
    "out",
    "replace",
    "state",
    "state-out",
    "backup",
    "lock-timeout",
    "parallelism",
    "generate-config-out",
    "deprecation",
    "json-into",
];
const SWITCHES: [&str; 9] = [
    "lock",
    "refresh",
    "detailed-exitcode",
    "compact-warnings",
    "concise",
    "consolidate-warnings",
    "consolidate-errors",
    "show-sensitive",
    "suppress-forget-errors",
];

/// Why a command may not evaluate all of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartialReach {
    /// It loads everything but may plan only a part, as with `-target`. The text is the note for a finding.
    OfPlan(&'static str),
    /// It has a flag that a newer engine has added. That may change anything, even what is loaded.
    UnknownFlag,
}

/// A command line, split at its command.
pub struct Invocation<'a> {
    /// From `-chdir`. Empty for the current folder.
    pub folder: PathBuf,
    /// `None` if there is none, or if something other than `-chdir` comes before it.
    pub command: Option<&'a str>,
    pub rest: &'a [OsString],
}

/// What a planning command's flags say.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    pub flags: Vec<Flag>,
    pub input_off: bool,
    pub json: bool,
    pub no_color: bool,
    /// The engine shows its plan, and then waits for a `yes`.
    pub asks_approval: bool,
    pub partial_reach: Option<PartialReach>,
}

/// The name and the joined value of `-name`, `--name` or `-name=value`.
fn split_flag(argument: &OsStr) -> Option<(&str, Option<OsString>)> {
    let bytes = argument.as_encoded_bytes().strip_prefix(b"-")?;
    let mut parts = bytes
        .strip_prefix(b"-")
        .unwrap_or(bytes)
        .splitn(2, |&byte| byte == b'=');
    Some((
        std::str::from_utf8(parts.next()?)
            .ok()
            .filter(|name| !name.is_empty())?,
        parts.next().map(os_string),
    ))
}

#[cfg(unix)]
fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

#[cfg(not(unix))]
fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

fn variable_flag(name: &str, value: OsString) -> Flag {
    if name == "var" {
        Flag::Var(value)
    } else {
        Flag::File(value.into())
    }
}

/// Separates `-var` and `-var-file` from the other arguments of one of tfguard's own commands.
pub fn take_variable_flags(arguments: &[OsString]) -> Result<(Vec<Flag>, Vec<OsString>), String> {
    let (mut flags, mut others, mut arguments) = (Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = arguments.next() {
        match split_flag(argument) {
            Some((name @ ("var" | "var-file"), value)) => {
                let value = value
                    .or_else(|| arguments.next().cloned())
                    .ok_or_else(|| format!("`-{name}` needs a value"))?;
                flags.push(variable_flag(name, value));
            }
            _ if argument == "--" => {
                others.extend([argument].into_iter().chain(arguments.by_ref()).cloned())
            }
            _ => others.push(argument.clone()),
        }
    }
    Ok((flags, others))
}

impl<'a> Invocation<'a> {
    pub fn parse(arguments: &'a [OsString]) -> Self {
        let chdir = arguments
            .first()
            .filter(|first| first.as_encoded_bytes().starts_with(b"-chdir="));
        let folder = chdir
            .and_then(|flag| split_flag(flag)?.1)
            .unwrap_or_default()
            .into();
        match arguments[usize::from(chdir.is_some())..].split_first() {
            Some((command, rest)) => Invocation {
                folder,
                command: command.to_str(),
                rest,
            },
            None => Invocation {
                folder,
                command: None,
                rest: &[],
            },
        }
    }

    /// `None` unless this will plan: not for `-help`, a saved plan, or a command line that the engine refuses itself.
    pub fn planning_options(&self, world: &dyn World) -> Option<Options> {
        let command = self
            .command
            .filter(|command| PLANNING_COMMANDS.contains(command))?;
        let mut arguments = Vec::new();
        for name in [&format!("TF_CLI_ARGS_{command}"), "TF_CLI_ARGS"] {
            let text = world.variable(name).unwrap_or_default();
            arguments.extend(
                shell_words::split(text.to_str()?)?
                    .into_iter()
                    .map(OsString::from),
            );
        }
        arguments.extend_from_slice(self.rest);
        Options::parse(command, arguments)
    }
}

impl Options {
    fn parse(command: &str, arguments: Vec<OsString>) -> Option<Options> {
        let asks_for_text = |argument: &OsString| {
            ["-h", "-help", "--help", "-v", "-version", "--version"]
                .iter()
                .any(|flag| argument == flag)
        };
        if arguments.iter().any(asks_for_text) {
            return None;
        }
        let applies = matches!(command, "apply" | "destroy");
        let mut options = Options {
            asks_approval: applies,
            ..Options::default()
        };
        let mut arguments = arguments.into_iter().peekable();
        let mut destroys = command == "destroy";
        let mut only_refreshes = false;
        let mut has_unknown_flag = false;
        while let Some(argument) = arguments.next() {
            if argument == "--" && arguments.len() == 0 {
                break;
            }
            let (name, joined) = split_flag(&argument)?;
            let is_on = !joined.as_ref().is_some_and(|value| is_false(value));
            let is_bare = joined.is_none();
            let value = || joined.or_else(|| arguments.next());
            match name {
                "var" | "var-file" => options.flags.push(variable_flag(name, value()?)),
                "input" => options.input_off = !is_on,
                "json" => options.json = is_on,
                "no-color" => options.no_color = true,
                "auto-approve" => options.asks_approval = applies && !is_on,
                "destroy" => destroys = is_on || command == "destroy",
                "refresh-only" => only_refreshes = is_on,
                "target" | "target-file" | "exclude" | "exclude-file" => {
                    value()?;
                    options.partial_reach = Some(PartialReach::OfPlan(
                        "a targeted run may never reach this, so it is only a warning",
                    ));
                }
                _ if TAKES_VALUE.contains(&name) => drop(value()?),
                _ if SWITCHES.contains(&name) => {}
                _ => {
                    has_unknown_flag = true;
                    // A word after it is its value, unless that may be the saved plan which ends an `apply`.
                    let may_be_plan = command == "apply" && arguments.len() == 1;
                    if is_bare && !may_be_plan {
                        arguments.next_if(|next| !next.as_encoded_bytes().starts_with(b"-"));
                    }
                }
            }
        }
        if destroys || only_refreshes {
            options.partial_reach = Some(PartialReach::OfPlan(
                "whether this command reaches it depends on the state, so it is only a warning",
            ));
        }
        if has_unknown_flag {
            options.partial_reach = Some(PartialReach::UnknownFlag);
        }
        Some(options)
    }
}

/// Go's spellings of false.
pub(super) fn is_false(value: &OsStr) -> bool {
    ["0", "f", "F", "false", "FALSE", "False"]
        .iter()
        .any(|off| value == *off)
}
