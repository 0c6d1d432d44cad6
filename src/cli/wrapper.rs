//! Pre-flights a planning command, then becomes the engine.

use super::output;
use crate::config::Loader;
use crate::diagnostic::{Code, Diagnostic, plain};
use crate::engine::{self, Choice, Invocation, Options, program_name};
use crate::flavor::Flavor;
use crate::inputs::AutomaticFiles;
use crate::parallel;
use crate::preflight::{Job, Knowledge, contained, general_findings, preflight};
use crate::report::{Format, Report, engine_lines};
use crate::settings::{Mode, Settings};
use crate::world::World;
use std::cell::OnceCell;
use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::sync::Arc;

/// As a shell has them.
const NO_ENGINE: u8 = 127;
const CANNOT_RUN: u8 = 126;

/// `link` is the engine that tfguard is named after, if it is.
pub fn run(
    world: &Arc<dyn World>,
    link: Option<Flavor>,
    invocation: &Invocation<'_>,
    arguments: &[OsString],
) -> ExitCode {
    // A command that is only passed through may never need them.
    let settings = OnceCell::new();
    let read_settings = || Settings::for_folder(&**world, &invocation.folder);
    let choice = Choice::new(&**world, link, || {
        match settings.get_or_init(read_settings) {
            Ok(settings) => settings.engine,
            Err(broken) => broken.engine,
        }
    });
    let found = choice.find(&**world);

    if let Some(options) = invocation.planning_options(&**world) {
        let flavor = choice.flavor(found.as_deref());
        let program = found
            .as_deref()
            .map(|path| path.as_os_str())
            .or(choice.wanted.as_deref());
        let guard = Guard {
            world,
            invocation,
            options,
            flavor,
            program: program.map_or("tofu", program_name),
            is_engine_unchosen: choice.wanted.is_none() && flavor == Some(Flavor::OpenTofu),
        };
        let settings = settings.into_inner().unwrap_or_else(read_settings);
        if guard.blocks(settings.map_err(|broken| broken.message)) {
            return ExitCode::FAILURE;
        }
    }
    let Some(engine) = found else {
        output::complain(&no_engine(&choice));
        return ExitCode::from(NO_ENGINE);
    };
    engine::become_engine(&engine, arguments).unwrap_or_else(|error| {
        output::complain(&format!("`{}` cannot be run: {error}", engine.display()));
        ExitCode::from(CANNOT_RUN)
    })
}

fn no_engine(choice: &Choice) -> String {
    let problem = match &choice.wanted {
        Some(wanted) => format!("the engine `{}` was not found", wanted.display()),
        None => "neither `tofu` nor `terraform` is on PATH".to_owned(),
    };
    format!(
        "{problem}; install OpenTofu (https://opentofu.org) or Terraform, or set TFGUARD_ENGINE to its path. `tfguard check` needs no engine"
    )
}

struct Guard<'a> {
    world: &'a Arc<dyn World>,
    invocation: &'a Invocation<'a>,
    options: Options,
    flavor: Option<Flavor>,
    program: &'a str,
    is_engine_unchosen: bool,
}

/// A setting that cannot be used never stops the engine: its default applies, and a warning says so.
fn or_default<T>(setting: Result<T, String>, default: T, unusable: &mut Vec<Diagnostic>) -> T {
    setting.unwrap_or_else(|problem| {
        unusable.push(
            Diagnostic::warning(Code::NOT_CHECKED, plain!("{problem}"))
                .note("the defaults apply instead"),
        );
        default
    })
}

impl Guard<'_> {
    /// Reports what there is to report, and tells whether the engine must not run.
    fn blocks(&self, settings: Result<Settings, String>) -> bool {
        let world = &**self.world;
        let mut unusable = Vec::new();
        let settings = Arc::new(or_default(settings, Settings::default(), &mut unusable));
        let mode = or_default(
            output::from_environment(world, "TFGUARD_MODE", "mode"),
            None,
            &mut unusable,
        );
        let mode = mode.or(settings.mode).unwrap_or(Mode::Block);
        let format = or_default(output::default_format(world), Format::Human, &mut unusable);
        if mode == Mode::Off {
            return false;
        }
        if self.options.no_color {
            output::turn_colour_off();
        }
        // The process is about to end, or to become the engine.
        let loader = ManuallyDrop::new(Loader::new(self.world.clone()));
        let general = |diagnostics: &[Diagnostic]| {
            general_findings(diagnostics, &Settings::default(), &loader.sources)
        };
        let outcome = contained(|| {
            let mut findings =
                parallel::with_deep_stack(|| preflight(&loader, &self.job(settings), self.flavor));
            findings.extend(general(&unusable));
            self.report(&Report::new(findings), mode, format)
        });
        outcome.unwrap_or_else(|bug| self.report(&Report::new(general(&[*bug])), mode, format))
    }

    fn job(&self, settings: Arc<Settings>) -> Job {
        let world = &**self.world;
        let knowledge = if engine::is_input_possible(world, &self.options) {
            Knowledge::Prompted
        } else {
            Knowledge::Complete {
                elsewhere: Vec::new(),
            }
        };
        let folder = &self.invocation.folder;
        Job {
            is_engine_unchosen: self.is_engine_unchosen,
            ends_process: true,
            ..Job::of_command(
                world,
                folder,
                &self.options,
                AutomaticFiles::default(),
                knowledge,
                settings,
            )
        }
    }

    fn report(&self, report: &Report, mode: Mode, format: Format) -> bool {
        if report.findings.is_empty() {
            return false;
        }
        let blocks = mode != Mode::Warn && report.fails(mode == Mode::Strict);
        let mut text = report.render(format, &**self.world);
        if !format.is_document() && (blocks || report.errors() > 0) {
            let command = format!(
                "`{} {}`",
                self.program,
                self.invocation.command.unwrap_or_default()
            );
            let outcome = if blocks {
                "was not run (TFGUARD_MODE=warn runs it anyway)"
            } else {
                "runs anyway, as the mode is `warn`"
            };
            text += &output::remark(&format!("{}; {command} {outcome}", report.tally()));
        }
        // In one write, since Terragrunt prefixes each.
        output::eprint(&text);
        if blocks && self.options.json {
            let engine = self.flavor.unwrap_or(Flavor::OpenTofu).program();
            // The run fails whether or not this can be written.
            let _ = output::print(&engine_lines(report, engine, mode == Mode::Strict));
        }
        blocks
    }
}
