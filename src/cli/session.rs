//! What the commands share: a module's settings, its engine, and the job that checks it.

use super::Place;
use super::belonging::Belonging;
use crate::check::{Job, Knowledge};
use crate::config::is_configuration;
use crate::engine::{self, Choice, Invocation, Options};
use crate::functions::Flavor;
use crate::inputs::{self, Flag, Request, is_automatic};
use crate::settings::Settings;
use crate::source::{self, paths};
use anyhow::{anyhow, bail};
use std::path::Path;

/// The job of a planning command in `folder`, with all that the engine takes from its environment.
pub fn engine_job(
    folder: &Path,
    options: &Options,
    knowledge: Knowledge,
    settings: &Settings,
) -> Job {
    let (environment, flags) = (engine::variables(), options.flags.clone());
    Job {
        request: Request {
            folder: folder.to_owned(),
            environment,
            flags,
            excluded: Vec::new(),
        },
        knowledge,
        workspace: Some(engine::workspace(folder)),
        data_folder: Some(engine::data_folder(folder)),
        partial_reach: options.partial_reach,
        reports_conversions: settings.reports_conversions(),
        ends_process: false,
    }
}

/// The job of `plan` with these flags, after any in `TF_CLI_ARGS`.
pub fn plan_job(folder: &Path, flags: &[Flag], knowledge: Knowledge, settings: &Settings) -> Job {
    let plan = Invocation {
        folder: folder.to_owned(),
        command: Some("plan"),
        rest: &[],
    };
    let mut options = plan.planning_options().unwrap_or_default();
    options.flags.extend_from_slice(flags);
    engine_job(folder, &options, knowledge, settings)
}

/// The automatic files in a module's folder that its settings exclude.
pub fn excluded_files(module: &Path, settings: &Settings) -> Vec<String> {
    let names = settings
        .has_exclusions()
        .then(|| source::file_names(module).ok())
        .flatten();
    names
        .into_iter()
        .flatten()
        .filter(|name| is_automatic(name) && settings.excludes(&module.join(name)))
        .collect()
}

/// A module with its automatic files and at most one other, and nothing from this machine.
pub fn partial_job(
    module: &Path,
    file: Option<&Path>,
    all_files: &[&Belonging],
    is_called: bool,
    settings: &Settings,
) -> Job {
    let flags = file
        .map(|file| Flag::File(inputs::as_argument(file, module)))
        .into_iter()
        .collect();
    let others = all_files
        .iter()
        .filter(|other| !other.is_automatic())
        .flat_map(|other| other.names.iter().cloned());
    Job {
        request: Request {
            folder: module.to_owned(),
            environment: Vec::new(),
            flags,
            excluded: excluded_files(module, settings),
        },
        knowledge: Knowledge::Partial {
            set_by_other_files: others.collect(),
            is_library: is_called && all_files.is_empty(),
        },
        workspace: None,
        data_folder: None,
        partial_reach: None,
        reports_conversions: settings.reports_conversions(),
        ends_process: false,
    }
}

/// Whose rules apply. `PATH` is not consulted, so that every machine gives the same answer.
pub fn chosen_flavor(settings: &Settings) -> Option<Flavor> {
    Choice::new(None, || settings.engine).flavor(None)
}

pub fn is_module(folder: &Path) -> bool {
    source::file_names(folder).is_ok_and(|names| names.iter().any(|name| is_configuration(name)))
}

pub struct Session {
    pub settings: Settings,
    pub flavor: Flavor,
    pub job: Job,
}

impl Session {
    pub fn open(place: &Place) -> anyhow::Result<Session> {
        if !is_module(&place.folder) {
            bail!(
                "there is no `.tf` file in `{}`; run this in a module, or name one with `-chdir=DIR`",
                paths::display(&place.folder)
            );
        }
        Session::open_even_if_empty(place)
    }

    pub fn open_even_if_empty(place: &Place) -> anyhow::Result<Session> {
        let settings =
            Settings::for_folder(&place.folder).map_err(|broken| anyhow!(broken.message))?;
        let job = plan_job(&place.folder, &place.flags, Knowledge::Prompted, &settings);
        Ok(Session {
            flavor: chosen_flavor(&settings).unwrap_or(Flavor::OpenTofu),
            settings,
            job,
        })
    }
}
