//! `tfguard shell`: the scripts in `shell/`, with completions for tfguard's own commands.

use super::output;
use std::process::ExitCode;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, required_unless_present_any = ["man", "git_hook"])]
    shell: Option<Shell>,
    /// Print only the completions for tfguard's own commands
    #[arg(long, requires = "shell")]
    completions: bool,
    /// Print the man page
    #[arg(long, conflicts_with = "shell")]
    man: bool,
    /// Print the git pre-commit hook
    #[arg(long, conflicts_with_all = ["shell", "man"])]
    git_hook: bool,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    let mut text = Vec::new();
    match arguments.shell {
        None if arguments.man => clap_mangen::Man::new(command).render(&mut text)?,
        None => text.extend(include_bytes!("../../../shell/pre-commit")),
        Some(shell) => {
            let (generator, script) = match shell {
                Shell::Bash => (
                    clap_complete::Shell::Bash,
                    include_str!("../../../shell/tfguard.bash"),
                ),
                Shell::Zsh => (
                    clap_complete::Shell::Zsh,
                    include_str!("../../../shell/tfguard.zsh"),
                ),
                Shell::Fish => (
                    clap_complete::Shell::Fish,
                    include_str!("../../../shell/tfguard.fish"),
                ),
                Shell::Powershell => (
                    clap_complete::Shell::PowerShell,
                    include_str!("../../../shell/tfguard.ps1"),
                ),
            };
            // PowerShell's completions open with `using`, which must come first. zsh's need `compinit` to have run.
            let needs_guard = matches!(shell, Shell::Zsh) && !arguments.completions;
            text.extend(
                if needs_guard {
                    "if (( $+functions[compdef] )); then\n"
                } else {
                    ""
                }
                .bytes(),
            );
            clap_complete::generate(generator, &mut command, "tfguard", &mut text);
            text.extend(if needs_guard { "fi\n" } else { "" }.bytes());
            text.extend(if arguments.completions { "" } else { script }.bytes());
        }
    }
    output::print(&String::from_utf8_lossy(&text))?;
    Ok(ExitCode::SUCCESS)
}
