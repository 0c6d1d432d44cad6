//! Pre-flights a planning command, then becomes the engine.

use super::{environment, output};
use crate::base::flavor::Flavor;
use crate::base::parallel;
use crate::base::source::Sources;
use crate::base::world::World;
use crate::frontend::report::{Format, Report, engine_lines};
use crate::lang::diagnostic::{Code, Diagnostic, plain};
use crate::plan::config::Loader;
use crate::plan::engine::{
    self, EngineChoice, Invocation, Options, Program, ShimEnvironment, VisitedShims, program_name,
};
use crate::plan::inputs::{AutomaticFiles, Flag};
use crate::preflight::settings::{Mode, Settings};
use crate::preflight::{InputCompleteness, Job, contained, general_findings};
use crate::project::{repository, terragrunt};
use std::cell::OnceCell;
use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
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
    let choice = EngineChoice::new(&**world, link, || {
        let engine = contained(|| match settings.get_or_init(read_settings) {
            Ok(settings) => settings.engine,
            Err(broken) => broken.engine,
        });
        engine.unwrap_or(None)
    });
    let visited = VisitedShims::read(&**world, arguments);
    let found = choice.find(&**world, visited.shims());

    let blocks = || {
        let Some(options) = invocation.planning_options(&**world) else {
            return false;
        };
        let settings = settings.into_inner().unwrap_or_else(read_settings);
        Guard::new(world, invocation, options, &choice, found.as_ref())
            .blocks(settings.map_err(|broken| broken.message))
    };
    let is_checked = !visited.shims().is_empty();
    if !is_checked && contained(blocks).unwrap_or_else(|bug| step_back(world, *bug)) {
        return ExitCode::FAILURE;
    }
    let Some(engine) = found else {
        output::complain(&no_engine(&choice, visited.shims()));
        return ExitCode::from(NO_ENGINE);
    };
    engine::become_engine(&engine, arguments, &visited).unwrap_or_else(|error| {
        output::complain(&format!(
            "`{}` cannot be run: {error}",
            engine.path.display()
        ));
        ExitCode::from(CANNOT_RUN)
    })
}

/// Tells of a panic, which never blocks.
fn step_back(world: &Arc<dyn World>, bug: Diagnostic) -> bool {
    let format = environment::format(&**world).unwrap_or(Format::Human);
    let findings = general_findings(&[bug], &Settings::default(), &Sources::new(world.clone()));
    output::eprint(&Report::new(findings).render(format, &**world));
    false
}

fn no_engine(choice: &EngineChoice, looping_shims: &[PathBuf]) -> String {
    if let Some(shim) = looping_shims.last() {
        return format!(
            "`{}` only leads back to tfguard, and PATH has no other engine of that name; choose a version in your version manager",
            shim.display()
        );
    }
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
    /// The engine's program, if one was found.
    found: Option<&'a Program>,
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

impl<'a> Guard<'a> {
    fn new(
        world: &'a Arc<dyn World>,
        invocation: &'a Invocation<'a>,
        options: Options,
        choice: &'a EngineChoice,
        found: Option<&'a Program>,
    ) -> Self {
        let flavor = choice.flavor(found);
        Guard {
            world,
            invocation,
            options,
            flavor,
            program: choice.name(found).map_or("tofu", program_name),
            is_engine_unchosen: choice.wanted.is_none() && flavor == Some(Flavor::OpenTofu),
            found,
        }
    }

    /// Reports what there is to report, and tells whether the engine must not run.
    fn blocks(&self, settings: Result<Settings, String>) -> bool {
        let world = &**self.world;
        let mut unusable = Vec::new();
        // A settings file that cannot be read may be the one that turns providers off.
        let allows_providers = settings.as_ref().is_ok_and(|own| !own.forbids_providers);
        let settings = Arc::new(or_default(settings, Settings::default(), &mut unusable));
        let mode = or_default(environment::mode(world), None, &mut unusable);
        let mode = mode.or(settings.mode).unwrap_or(Mode::Block);
        let format = or_default(environment::format(world), Format::Human, &mut unusable);
        let is_switched_on = crate::preflight::allows_providers(world).unwrap_or_else(|problem| {
            let told = Diagnostic::warning(Code::NOT_CHECKED, plain!("{problem}"));
            unusable.push(told.note("no provider is asked"));
            false
        });
        let asks_providers = allows_providers && is_switched_on;
        if mode == Mode::Off {
            return false;
        }
        if self.options.no_color {
            output::turn_colour_off();
        }
        // The process is about to end, or to become the engine.
        let loader = ManuallyDrop::new(Loader::new(self.world.clone()));
        let ineffective = settings.ineffective.iter();
        unusable.extend(ineffective.map(|it| it.warning(&settings, &loader.sources)));
        let job = self.job(settings, asks_providers);
        let check = |loader: &Loader, job: &Job| repository::check_job(loader, job, self.flavor);
        let (mut findings, world) = parallel::with_deep_stack(|| {
            let findings = check(&loader, &job);
            match contained(|| terragrunt::restate(&findings, &loader, &job, check)) {
                Ok(Some(restated)) => (restated.findings, restated.world),
                Ok(None) | Err(_) => (findings, self.world.clone()),
            }
        });
        findings.extend(general_findings(
            &unusable,
            &Settings::default(),
            &loader.sources,
        ));
        self.report(&Report::new(findings), mode, format, &*world)
    }

    fn job(&self, settings: Arc<Settings>, asks_providers: bool) -> Job {
        let world = &**self.world;
        let may_get_more = engine::is_input_possible(world, &self.options)
            || self.options.partial_reach == Some(engine::PartialReach::UnknownFlag);
        let completeness = if may_get_more {
            InputCompleteness::Prompted
        } else {
            InputCompleteness::Complete {
                elsewhere: Vec::new(),
            }
        };
        let folder = &self.invocation.folder;
        let mut job = Job {
            is_engine_unchosen: self.is_engine_unchosen,
            asks_providers,
            ends_process: true,
            ..Job::of_command(
                world,
                folder,
                &self.options,
                AutomaticFiles::default(),
                completeness,
                settings,
            )
        };
        job.unfollowed.cached = true;
        if self.found.is_some_and(Program::may_add_flags) {
            job.request.sources.push(Arc::new(ShimEnvironment));
        }
        if self.found.is_some_and(Program::may_set_environment) {
            // It outranks the environment, which comes first. It may set `TF_WORKSPACE` too.
            job.request.sources.insert(1, Arc::new(ShimEnvironment));
            job.workspace = None;
        }
        job
    }

    /// For warnings that the engine's plan is about to push off the screen, just before it asks for approval.
    fn reminder(&self, report: &Report) -> String {
        let mut words = vec!["tfguard".to_owned()];
        if !self.invocation.folder.as_os_str().is_empty() {
            let chdir = format!("-chdir={}", self.invocation.folder.display());
            words.push(engine::quote(&chdir));
        }
        words.push("check --complete".to_owned());
        let mut others = "";
        for flag in &self.options.flags {
            match flag {
                Flag::File(path) => {
                    words.push(engine::quote(&format!("-var-file={}", path.display())));
                }
                // Its text may be a secret.
                Flag::Var(_) => others = " with the same `-var` flags",
            }
        }
        let them = if report.findings.len() == 1 {
            "it"
        } else {
            "them"
        };
        format!(
            "{} above; to see {them} again, run `{}`{others}",
            report.tally(),
            words.join(" ")
        )
    }

    fn report(&self, report: &Report, mode: Mode, format: Format, world: &dyn World) -> bool {
        if report.findings.is_empty() {
            return false;
        }
        let blocks = mode != Mode::Warn && report.fails(mode == Mode::Strict);
        report.add_to_job_summary(format, world);
        let mut text = report.render(format, world);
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
        let is_interactive =
            self.options.asks_approval && engine::is_input_possible(&**self.world, &self.options);
        if is_interactive && !blocks && !format.is_document() {
            text += &output::remark(&self.reminder(report));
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
