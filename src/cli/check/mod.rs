//! `tfguard check`: the pre-flight alone, for hooks and CI.

mod planner;

use super::containment::contained;
use super::session::chosen_flavor;
use super::{Place, output, parallel};
use crate::check::preflight;
use crate::config::Loader;
use crate::diagnostic::{Code, Diagnostic, words};
use crate::functions::Flavor;
use crate::inputs;
use crate::report::{Format, Report};
use crate::settings::{self, Mode, Settings, SettingsCache};
use crate::source::paths;
use anyhow::bail;
use planner::{Planner, Task};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, configuration files or variable files [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the inputs as complete, as `plan -input=false` does; -var and -var-file imply this
    #[arg(long)]
    complete: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// [default: TFGUARD_FORMAT, or github in GitHub Actions, or human]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

pub fn run(arguments: &Arguments, place: &Place) -> anyhow::Result<ExitCode> {
    let format = arguments
        .format
        .map_or_else(output::default_format, Ok)
        .map_err(anyhow::Error::msg)?;
    let (loader, mut cache) = (
        std::mem::ManuallyDrop::new(Loader::default()),
        SettingsCache::default(),
    );
    let here = cache.of(&place.folder)?;
    let flavor = chosen_flavor(&here).unwrap_or(Flavor::OpenTofu);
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
        .map(|path| paths::clean(Path::new(&paths::from_start(&place.folder.join(path)))))
        .collect();
    if let Some(absent) = named
        .iter()
        .find(|path| paths::or_dot(path).symlink_metadata().is_err())
    {
        bail!("`{}` does not exist", absent.display());
    }
    let unread = match arguments.complete || !place.flags.is_empty() {
        true => planner.plan_complete(&named, place)?,
        false => planner.plan_partial(&named)?,
    };

    let results = parallel::map(&planner.tasks, "checking", |(task, settings)| {
        perform(task, settings, &loader)
    });
    let mut general = settings::unknown_codes(&loader.sources);
    general.extend(unread.iter().map(|problem| {
        Diagnostic::warning(
            Code::NotChecked,
            format!("a folder was not checked: {problem}"),
        )
    }));
    here.apply(&mut general, &loader.sources);
    let report = Report::new(
        results.into_iter().flatten().chain(general).collect(),
        &loader.sources,
    );

    output::print(&report.render(format));
    let summary = summary(&planner.tasks, &loader, &report);
    if format.is_document() {
        output::complain(&summary);
    } else {
        output::print(&format!("tfguard: {summary}\n"));
    }
    Ok(output::status(report.fails(
        arguments.strict || here.mode == Some(Mode::Strict),
    )))
}

fn perform(task: &Task, settings: &Settings, loader: &Loader) -> Vec<Diagnostic> {
    let mut found = contained(|| match task {
        Task::Module(job) => preflight(loader, job, chosen_flavor(settings)),
        Task::Parse(file) => inputs::parse_alone(file, &loader.sources),
    });
    found.retain(|diagnostic| {
        loader
            .sources
            .file(diagnostic.span())
            .is_none_or(|file| !settings.excludes(Path::new(&file.name)))
    });
    settings.apply(&mut found, &loader.sources);
    found
}

fn summary(tasks: &[(Task, Arc<Settings>)], loader: &Loader, report: &Report<'_>) -> String {
    let modules = tasks.iter().filter_map(|(task, _)| {
        if let Task::Module(job) = task {
            Some(&job.request.folder)
        } else {
            None
        }
    });
    let files = loader.sources.files();
    let files = files
        .iter()
        .map(|file| file.name.as_str())
        .filter(|name| inputs::is_variable_file(name));
    if tasks.is_empty() {
        return "found no module and no variable file to check".to_owned();
    }
    let (modules, files) = (
        modules.collect::<BTreeSet<_>>().len(),
        files.collect::<BTreeSet<_>>().len(),
    );
    format!(
        "checked {} and {}: {}",
        words::count(modules, "module"),
        words::count(files, "variable file"),
        report.tally()
    )
}
