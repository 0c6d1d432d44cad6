//! `tfguard fetch`, and the `--fetch` of other commands.

use super::{CommandContext, output};
use crate::base::words;
use crate::base::world::World;
use crate::preflight::allows_providers;
use crate::preflight::settings::Settings;
use crate::project::fetch::{Fetched, Options, Status, fetch};
use crate::project::repository::Choice;
use anyhow::{Context, anyhow};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, or files whose modules to fetch for [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also download the providers, for `check --providers`
    #[arg(long)]
    providers: bool,
}

#[derive(clap::Args)]
pub struct FetchOption {
    /// First have the engine download remote modules, and with --providers the providers, into the cache
    #[arg(long)]
    fetch: bool,
}

impl FetchOption {
    /// The world to check: with the flag, one that knows what has just been fetched.
    pub fn fetch(
        &self,
        world: &Arc<dyn World>,
        choice: &Choice,
        with_providers: bool,
    ) -> anyhow::Result<Arc<dyn World>> {
        if !self.fetch {
            return Ok(world.clone());
        }
        let settings = Settings::for_folder(&**world, "".as_ref());
        let settings = settings.map_err(|broken| anyhow!(broken.message))?;
        Ok(fetch_and_name_failures(world, choice, &settings, with_providers)?.world)
    }
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let world = &place.world;
    let paths = place.existing_paths(&arguments.paths)?;
    let choice = match &place.flags[..] {
        [] => Choice::Paths(paths),
        flags => Choice::Complete {
            paths,
            start: place.folder.clone(),
            flags: flags.to_vec(),
        },
    };
    let settings = Settings::for_folder(&**world, &place.folder);
    let settings = settings.map_err(|broken| anyhow!(broken.message))?;
    let outcomes =
        fetch_and_name_failures(world, &choice, &settings, arguments.providers)?.outcomes;

    let mut text = String::new();
    let (mut downloaded, mut failed) = (0, 0);
    for outcome in &outcomes {
        match &outcome.result {
            Ok(Status::Downloaded(name)) => {
                text += &format!("fetched {name}\n");
                downloaded += 1;
            }
            Ok(Status::Cached) => {}
            Err(_) => failed += 1,
        }
    }
    text += &output::remark(&closing_line(outcomes.len(), downloaded, failed));
    output::print(&text)?;
    Ok(output::status(failed > 0))
}

fn closing_line(sources: usize, downloaded: usize, failed: usize) -> String {
    if sources == 0 {
        return "found nothing to fetch".to_owned();
    }
    let cached = sources - downloaded - failed;
    let sources = words::count(sources, "source");
    let line = format!("{sources}: {downloaded} fetched, {cached} in the cache already");
    match failed {
        0 => line,
        _ => format!("{line}, {failed} failed"),
    }
}

fn fetch_and_name_failures(
    world: &Arc<dyn World>,
    choice: &Choice,
    settings: &Settings,
    with_providers: bool,
) -> anyhow::Result<Fetched> {
    let options = Options {
        with_providers: with_providers && allows_providers(&**world).map_err(anyhow::Error::msg)?,
        engine: settings.engine,
        time_limit: time_limit(&**world)?,
    };
    if with_providers && !options.with_providers {
        output::complain("no provider is fetched, as TFGUARD_PROVIDERS is `off`");
    }
    let fetched = fetch(world, choice, &options)?;
    for outcome in &fetched.outcomes {
        if let Err(cause) = &outcome.result {
            output::complain(&format!("{} could not be fetched: {cause}", outcome.name));
        }
    }
    Ok(fetched)
}

fn time_limit(world: &dyn World) -> anyhow::Result<Duration> {
    let Some(text) = world.setting("TFGUARD_FETCH_TIMEOUT") else {
        return Ok(DEFAULT_TIME_LIMIT);
    };
    let seconds = text.parse::<std::num::NonZeroU32>().ok();
    let seconds =
        seconds.context("TFGUARD_FETCH_TIMEOUT must be a number of seconds above zero")?;
    Ok(Duration::from_secs(seconds.get().into()))
}
