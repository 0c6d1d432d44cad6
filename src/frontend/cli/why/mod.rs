//! `tfguard why`: the inputs that decide a value, or each error in the engine's output.

mod json;
mod text;

use super::CommandContext;
use super::output::{self, ValueFormat};
use super::session::Session;
use super::target::TargetOption;
use crate::analysis::redact::Secrets;
use crate::base::flavor::Flavor;
use crate::commands::why::{self, Answer, EngineError, Explained, Why};
use crate::plan::config::Loader;
use crate::plan::instances::Goal;
use crate::preflight::{Job, Prepared, allows_providers, chosen_flavor};
use crate::project::repository;
use anyhow::{Context, anyhow, bail};
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

/// No more of standard input is looked at.
const MAX_INPUT: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// An address such as 'aws_subnet.a["x"].cidr_block', FILE:LINE, or - for the engine's output on standard input
    #[arg(value_name = "ADDRESS|FILE:LINE|-")]
    question: String,
    #[arg(long, value_enum, default_value_t)]
    format: ValueFormat,
    /// Start the installed providers, to learn which arguments are sensitive
    #[arg(long)]
    providers: bool,
    #[command(flatten)]
    target: TargetOption,
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let question = arguments.question.as_str();
    if question == "-" {
        return explain_errors(arguments, place);
    }
    let reply = with_why(arguments, place, |why| match file_and_line(question) {
        Some((file, line)) => why.line(Path::new(file), line),
        None => why.address(question),
    })?;
    let Some(reply) = reply else {
        return Ok(ExitCode::FAILURE);
    };
    let answers = reply.map_err(anyhow::Error::msg)?;
    output::print(&match arguments.format {
        ValueFormat::Human => text::answers(&answers),
        ValueFormat::Json => json::render(answers.iter().map(|answer| (None, answer))),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// `FILE:LINE`, with any column after it left out.
fn file_and_line(question: &str) -> Option<(&str, usize)> {
    let (before, last) = question.rsplit_once(':')?;
    let last = last.parse().ok()?;
    file_and_line(before).or(Some((before, last)))
}

/// `None` if the module does not parse, which has then been shown.
fn with_why<T>(
    arguments: &Arguments,
    place: &CommandContext,
    work: impl FnOnce(&Why<'_>) -> T,
) -> anyhow::Result<Option<T>> {
    let session =
        Session::open_chosen(place, &arguments.target)?.map_or_else(|| Session::open(place), Ok)?;
    Ok(with_job(arguments, &session.loader, session.job, work))
}

fn with_job<T>(
    arguments: &Arguments,
    loader: &Loader,
    mut job: Job,
    work: impl FnOnce(&Why<'_>) -> T,
) -> Option<T> {
    let may_ask = !job.settings.forbids_providers && allows_providers(loader.world()) == Ok(true);
    job.asks_providers = may_ask && arguments.providers;
    let flavor = chosen_flavor(loader.world(), &job.settings).unwrap_or(Flavor::OpenTofu);
    let mut prepared = Prepared::with_providers_secrets(loader, &job, flavor);
    if may_ask && !arguments.providers {
        for provider in prepared.hide_by_cached_schemas() {
            output::complain(&format!(
                "values that reach {provider} are hidden, as its schema is not cached; `--providers` starts it to read the schema"
            ));
        }
    }
    if !prepared.tree.root().is_whole {
        output::show_module_problems(&prepared);
        return None;
    }
    let evaluation = prepared.evaluate(Goal::Everything);
    let shared = repository::marked_by_other_runs(&prepared, &evaluation);
    let why = Why::new(&evaluation, Secrets::of(&evaluation).with_shared(&shared));
    let mut unread = prepared.findings(&prepared.inputs.problems, why.secrets());
    unread.retain(|finding| finding.is_error());
    output::show(unread);
    Some(work(&why))
}

fn explain_errors(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let errors = why::errors_in(&read_input()?);
    let mut units: Vec<Option<&str>> = Vec::new();
    for unit in errors.iter().map(|error| error.unit.as_deref()) {
        if !units.contains(&unit) {
            units.push(unit);
        }
    }
    let mut explained = Vec::new();
    for unit in units {
        let own: Vec<&EngineError> = errors
            .iter()
            .filter(|it| it.unit.as_deref() == unit)
            .collect();
        match with_why(arguments, &place_of(unit, place), |why| why.errors(&own)) {
            Ok(Some(found)) => explained.extend(found),
            Ok(None) => explained.push(unexplained("the module does not parse".to_owned())),
            Err(problem) if unit.is_some() => explained.push(unexplained(format!("{problem:#}"))),
            Err(problem) => bail!(problem),
        }
    }

    if errors.is_empty() {
        output::complain(
            "there is no error in the input; the engine writes errors to standard error, so add `2>&1`",
        );
    }
    match arguments.format {
        ValueFormat::Human => drop(output::print(&text::errors(&explained))?),
        ValueFormat::Json => {
            let mut answers: Vec<(Option<&str>, &Answer)> = Vec::new();
            for error in &explained {
                match &error.reply {
                    Ok(found) => {
                        answers.extend(found.iter().map(|it| (Some(error.title.as_str()), it)))
                    }
                    Err(reason) => {
                        output::complain(&format!("an error is not explained: {reason}"))
                    }
                }
            }
            output::print(&json::render(answers.into_iter()))?;
        }
    }
    Ok(output::status(
        explained.iter().any(|error| error.reply.is_err()),
    ))
}

fn unexplained(reason: String) -> Explained {
    Explained {
        title: String::new(),
        reply: Err(reason),
    }
}

/// Terragrunt names a unit from where it was started, which may be the unit itself.
fn place_of(unit: Option<&str>, place: &CommandContext) -> CommandContext {
    let folder = unit.map(|unit| place.world.relative(&place.folder.join(unit)));
    let folder = folder.filter(|folder| place.world.is_folder(folder));
    CommandContext {
        world: place.world.clone(),
        folder: folder.unwrap_or_else(|| place.folder.clone()),
        flags: place.flags.clone(),
    }
}

/// Reads to the end whatever happens: an `apply` whose pipe is closed stops halfway.
fn read_input() -> anyhow::Result<String> {
    let mut input = std::io::stdin().lock();
    let mut bytes = Vec::new();
    let context = "standard input cannot be read";
    input
        .by_ref()
        .take(MAX_INPUT)
        .read_to_end(&mut bytes)
        .context(context)?;
    if std::io::copy(&mut input, &mut std::io::sink()).context(context)? > 0 {
        return Err(anyhow!(
            "the input is past the limit of {} MiB; pass only its end, where the errors are",
            MAX_INPUT >> 20
        ));
    }
    // This follows a byte order mark, as in a log that PowerShell saved.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
