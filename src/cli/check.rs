//! `tfguard check`: the pre-flight alone, for hooks and CI.

use super::{Place, output};
use crate::config::Loader;
use crate::diagnostic::{Code, Diagnostic, plain};
use crate::flavor::Flavor;
use crate::preflight::{chosen_flavor, general_findings};
use crate::report::{Format, Report};
use crate::repository::{self, Planner, Task};
use crate::settings::{Mode, SettingsCache};
use crate::{inputs, parallel, words};
use anyhow::bail;
use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, configuration files or variable files [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the inputs as complete, as `plan -input=false` does; -var and -var-file imply this
    #[arg(long)]
    complete: bool,
    /// Also start the providers that `init` installed, and have them validate each resource
    #[arg(long)]
    providers: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// [default: TFGUARD_FORMAT, or github in GitHub Actions, or human]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let world = &*place.world;
    let format = arguments
        .format
        .map_or_else(|| output::default_format(world), Ok)
        .map_err(anyhow::Error::msg)?;
    // The process ends with this command.
    let loader = ManuallyDrop::new(Loader::new(place.world.clone()));
    let mut cache = SettingsCache::default();
    let settings = cache.of(world, &place.folder)?;
    let flavor = chosen_flavor(world, &settings).unwrap_or(Flavor::OpenTofu);
    let mut planner = Planner {
        loader: &loader,
        settings: cache,
        flavor,
        tasks: Vec::new(),
    };

    let named = if arguments.paths.is_empty() {
        &[PathBuf::new()][..]
    } else {
        &arguments.paths
    };
    let named: Vec<PathBuf> = named
        .iter()
        .map(|path| world.relative(&place.folder.join(path)))
        .collect();
    if let Some(absent) = named.iter().find(|path| !world.has_entry(path)) {
        bail!("`{}` does not exist", absent.display());
    }
    let unread = if arguments.complete || !place.flags.is_empty() {
        planner.plan_complete(&named, &place.folder, &place.flags)?
    } else {
        planner.plan_partial(&named)?
    };

    let mut tasks = planner.tasks;
    for task in &mut tasks {
        if let Task::Module(job) = task {
            job.asks_providers = arguments.providers;
            job.names_unasked_providers = true;
        }
    }
    let mut findings = repository::check(&loader, &tasks, parallel::threads_for(tasks.len()));
    let not_checked = |problem| {
        Diagnostic::warning(
            Code::NOT_CHECKED,
            plain!("a folder was not checked: {problem}"),
        )
    };
    let unread: Vec<Diagnostic> = unread.iter().map(not_checked).collect();
    findings.extend(general_findings(&unread, &settings, &loader.sources));

    let report = Report::new(findings);
    output::print(&report.render(format, world))?;
    let summary = summary(&tasks, &loader, &report);
    if format.is_document() {
        output::complain(&summary);
    } else {
        output::print(&output::remark(&summary))?;
    }
    Ok(output::status(report.fails(
        arguments.strict || settings.mode == Some(Mode::Strict),
    )))
}

fn summary(tasks: &[Task], loader: &Loader, report: &Report) -> String {
    if tasks.is_empty() {
        return "found no module and no variable file to check".to_owned();
    }
    let folder_of = |task: &Task| {
        if let Task::Module(job) = task {
            Some(job.request.folder.clone())
        } else {
            None
        }
    };
    let modules: BTreeSet<PathBuf> = tasks.iter().filter_map(folder_of).collect();
    let files = loader.sources.files();
    let files: BTreeSet<&str> = files
        .iter()
        .map(|file| file.name.as_str())
        .filter(|name| inputs::is_variable_file(name))
        .collect();
    let modules = words::count(modules.len(), "module");
    format!(
        "checked {modules} and {}: {}",
        words::count(files.len(), "variable file"),
        report.tally()
    )
}
