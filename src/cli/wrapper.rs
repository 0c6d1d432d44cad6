//! Pre-flights a planning command, then becomes the engine.

use super::containment::contained;
use super::{output, parallel, session};
use crate::check::{Job, Knowledge, preflight};
use crate::config::Loader;
use crate::diagnostic::{Code, Diagnostic};
use crate::engine::{self, Choice, Invocation, Options, program_name};
use crate::functions::Flavor;
use crate::report::{Format, Report, engine_lines};
use crate::settings::{self, Mode, Settings};
use std::cell::LazyCell;
use std::ffi::OsString;
use std::process::ExitCode;

const NO_ENGINE: u8 = 127;
const CANNOT_RUN: u8 = 126;

pub fn run(link: Option<Flavor>, invocation: &Invocation<'_>, arguments: &[OsString]) -> ExitCode {
    let settings = LazyCell::new(|| Settings::for_folder(&invocation.folder));
    let choice = Choice::new(link, || {
        settings
            .as_ref()
            .map_or_else(|broken| broken.engine, |settings| settings.engine)
    });
    let found = choice.find();
    if let Some(options) = invocation.planning_options() {
        let flavor = choice.flavor(found.as_deref());
        let program = found
            .as_deref()
            .map(|path| path.as_os_str())
            .or(choice.wanted.as_deref())
            .map_or("tofu", program_name);
        let is_unchosen = choice.wanted.is_none() && flavor == Some(Flavor::OpenTofu);
        let guard = Guard {
            invocation,
            options,
            flavor,
            program,
            is_unchosen,
        };
        if guard.blocks(settings.as_ref().map_err(|broken| broken.message.clone())) {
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
    invocation: &'a Invocation<'a>,
    options: Options,
    flavor: Option<Flavor>,
    program: &'a str,
    is_unchosen: bool,
}

impl Guard<'_> {
    /// Reports what there is to report, and tells whether the engine must not run.
    fn blocks(&self, settings: Result<&Settings, String>) -> bool {
        let (defaults, mut unusable) = (Settings::default(), Vec::new());
        let settings = settings
            .map_err(|problem| unusable.push(problem))
            .unwrap_or(&defaults);
        let mode = output::from_environment("TFGUARD_MODE", "mode")
            .map_err(|problem| unusable.push(problem))
            .unwrap_or(None);
        let mode = mode.or(settings.mode).unwrap_or(Mode::Block);
        let format = output::default_format()
            .map_err(|problem| unusable.push(problem))
            .unwrap_or(Format::Human);
        if mode == Mode::Off {
            return false;
        }
        if self.options.no_color {
            output::turn_colour_off();
        }
        let (loader, mut blocks) = (std::mem::ManuallyDrop::new(Loader::default()), false);
        let failure = contained(|| {
            let mut found = parallel::with_deep_stack(|| self.check(&loader, settings));
            found.extend(unusable.iter().map(|problem| {
                Diagnostic::warning(Code::NotChecked, problem).note("the defaults apply instead")
            }));
            blocks = self.report(&Report::new(found, &loader.sources), mode, format);
            Vec::new()
        });
        self.report(&Report::new(failure, &loader.sources), mode, format);
        blocks
    }

    fn check(&self, loader: &Loader, settings: &Settings) -> Vec<Diagnostic> {
        let folder = &self.invocation.folder;
        let knowledge = if engine::is_input_possible(&self.options) {
            Knowledge::Prompted
        } else {
            Knowledge::Complete {
                elsewhere: Vec::new(),
            }
        };
        let job = Job {
            ends_process: true,
            ..session::engine_job(folder, &self.options, knowledge, settings)
        };
        let mut found = preflight(loader, &job, self.flavor);
        found.extend(
            self.is_unchosen
                .then(|| engine::ambiguous_engine(folder))
                .flatten(),
        );
        found.extend(settings::unknown_codes(&loader.sources));
        settings.apply(&mut found, &loader.sources);
        found
    }

    fn report(&self, report: &Report<'_>, mode: Mode, format: Format) -> bool {
        if report.diagnostics.is_empty() {
            return false;
        }
        let blocks = mode != Mode::Warn && report.fails(mode == Mode::Strict);
        let command = format!(
            "`{} {}`",
            self.program,
            self.invocation.command.unwrap_or_default()
        );
        output::eprint(&report.render(format));
        if !format.is_document() && (blocks || report.errors() > 0) {
            let outcome = if blocks {
                "was not run (TFGUARD_MODE=warn runs it anyway)"
            } else {
                "runs anyway, as the mode is `warn`"
            };
            output::complain(&format!("{}; {command} {outcome}", report.tally()));
        }
        if blocks && self.options.json {
            output::print(&engine_lines(
                report,
                self.flavor.unwrap_or(Flavor::OpenTofu).program(),
                mode == Mode::Strict,
            ));
        }
        blocks
    }
}
