//! `tfguard check`: the pre-flight alone, for hooks and CI.

mod fixes;
mod tables;

use super::fetch::FetchOption;
use super::impact::BaseComparison;
use super::{CommandContext, environment, output};
use crate::analysis::redact::Finding;
use crate::base::parallel;
use crate::base::world::{Disk, World};
use crate::frontend::report::{Coverage, Format, Report};
use crate::plan::config::Loader;
use crate::preflight::settings::{Mode, Settings};
use crate::project::discovery::holds_relevant_files;
use crate::project::repository::{
    self, Baseline, Changes, Checked, Choice, OtherRuns, Plan, Task, Unchecked,
};
use anyhow::{Context, anyhow, bail};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, or files whose modules to check [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check only what is affected by the changes since the merge base with REV, committed or not
    #[arg(long, value_name = "REV", group = "selection")]
    since: Option<String>,
    /// Check only what the next commit affects, as that commit will have it
    #[arg(long, group = "selection")]
    staged: bool,
    /// For pre-commit: check what the named files and the staged deletions affect
    #[arg(long, group = "selection", hide = true)]
    pre_commit: bool,
    /// Take the inputs as complete, as `plan -input=false` does; -var and -var-file imply this
    #[arg(long, group = "selection")]
    complete: bool,
    #[command(flatten)]
    fetching: FetchOption,
    /// Also start the installed or fetched providers, and have them validate each resource
    #[arg(long)]
    providers: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Fail if anything was not checked, or if there was nothing to check
    #[arg(long)]
    fail_unchecked: bool,
    /// Hide the findings that FILE lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the findings to the baseline
    #[arg(long, requires = "baseline", conflicts_with_all = ["since", "staged", "pre_commit", "list"])]
    update_baseline: bool,
    /// Print each module with its sets of inputs, and what would be left out, and check nothing
    #[arg(long)]
    list: bool,
    /// Print a count for each code in place of the findings
    #[arg(long, conflicts_with = "list")]
    statistics: bool,
    #[command(flatten)]
    fixing: fixes::Arguments,
    /// [default: TFGUARD_FORMAT, or github in GitHub Actions, or human]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    check(arguments, place, None)
}

/// If fixes are written, this checks once more, with their world as `fixed`, and reports what is left.
fn check(
    arguments: &Arguments,
    place: &CommandContext,
    fixed: Option<&Arc<dyn World>>,
) -> anyhow::Result<ExitCode> {
    let format = arguments
        .format
        .map_or_else(|| environment::format(&*place.world), Ok);
    let format = format.map_err(anyhow::Error::msg)?;
    let named = arguments.named_paths(place)?;
    let changes = arguments.changes(place, &named)?;
    let world = changes
        .as_ref()
        .map_or(&place.world, |changes| &changes.world);
    let settings =
        Settings::for_folder(&**world, &place.folder).map_err(|broken| anyhow!(broken.message))?;
    let mut baseline = arguments.baseline(place, world)?;

    let choice = arguments.choice(place, &named, changes.as_ref());
    let world = &match fixed {
        Some(world) => world.clone(),
        None => (arguments.fetching).fetch(world, &choice, arguments.providers)?,
    };
    // The process ends with this command.
    let loader = ManuallyDrop::new(Loader::new(arguments.fixing.world(world)));
    let Plan {
        mut tasks,
        mut unchecked,
        ..
    } = repository::plan(&loader, &choice)?;
    // A change may well affect no module. Paths that hold nothing to check are probably the wrong paths.
    let is_of_changes = changes.is_some()
        && (arguments.pre_commit
            || !tasks.is_empty()
            || named
                .iter()
                .any(|path| world.is_file(path) || holds_relevant_files(path, &**world)));
    let lacks_coverage = |coverage: &Coverage| {
        let found_nothing = coverage.checked.is_empty() && !is_of_changes;
        arguments.fail_unchecked && (found_nothing || !coverage.unchecked.is_empty())
    };
    if arguments.list {
        unchecked.extend(repository::unchecked_calls(&loader, &tasks));
        if let Some((_, baseline)) = &baseline {
            unchecked.extend(baseline.unparsed_files(&named));
        }
        let coverage = Coverage::new(&tasks, unchecked);
        output::print(&tables::list(&coverage, format)?)?;
        return Ok(output::status(lacks_coverage(&coverage)));
    }
    for task in &mut tasks {
        task.explains_skipped_blocks = format == Format::Json;
        if changes.is_some() {
            task.share_work();
        }
    }
    let mut checked = arguments.perform(&loader, &mut tasks, &choice, changes.as_ref());
    if let Some(changes) = &changes {
        let comparison = BaseComparison {
            changes,
            fetching: &arguments.fetching,
            choice: &choice,
            lists_changes: false,
        };
        let impact = comparison.of(&loader, &tasks, &mut unchecked)?;
        checked.findings.extend(impact.findings);
    }
    let hide = |findings: &mut Vec<Finding>| {
        findings.retain(|finding| changes.as_ref().is_none_or(|it| it.concerns(finding)));
        *findings = Report::new(std::mem::take(findings)).findings;
        if let Some((_, baseline)) = &baseline {
            baseline.hide(findings);
        }
    };
    if fixed.is_none() && (arguments.fixing).run(&loader, &tasks, &checked.findings, &hide)? {
        return check(arguments, place, Some(world));
    }
    unchecked.append(&mut checked.unchecked);
    let mut report = Report::new(checked.findings);

    let mut hidden = Vec::new();
    if let Some((path, baseline)) = &mut baseline {
        if arguments.update_baseline {
            baseline.update(&report.findings, &named);
            let written = Disk::write(path, baseline.text().as_bytes());
            written.with_context(|| format!("`{}` cannot be written", path.display()))?;
        }
        hidden = baseline.hide(&mut report.findings);
    }
    unchecked.extend(hidden.iter().filter_map(Unchecked::behind_hidden));
    let coverage = Coverage::new(&tasks, unchecked).with_blocks(&checked.blocks);

    let text = match format {
        _ if arguments.fixing.diff => String::new(),
        _ if arguments.statistics => tables::statistics(&report, format)?,
        Format::Json => coverage.json_report(&report),
        _ => report.render(format, &**world),
    };
    output::print(&text)?;
    report.add_to_job_summary(format, &**world);
    let closing = tables::closing_line(&coverage, &report, hidden.len(), is_of_changes);
    let is_hook = arguments.staged || arguments.pre_commit;
    if format.is_document() || arguments.fixing.diff {
        output::complain(&closing);
    } else if !(is_hook && tasks.is_empty() && coverage.unchecked.is_empty()) {
        output::print(&output::remark(&closing))?;
    }
    let is_strict = arguments.strict || settings.mode == Some(Mode::Strict);
    Ok(output::status(
        report.fails(is_strict) || lacks_coverage(&coverage),
    ))
}

impl Arguments {
    fn perform(
        &self,
        loader: &Loader,
        tasks: &mut [Task],
        choice: &Choice,
        changes: Option<&Changes>,
    ) -> Checked {
        if self.providers {
            let shared = Arc::default();
            tasks
                .iter_mut()
                .for_each(|task| task.ask_providers(Some(&shared)));
        }
        let (threads, others) = (
            parallel::threads_for(tasks.len()),
            OtherRuns::beside(choice, loader),
        );
        let mut checked = repository::check(loader, tasks, threads, others);
        if let Some(changes) = changes {
            checked.findings.retain(|finding| changes.concerns(finding));
        }
        if self.providers {
            let forbidden = tasks
                .iter()
                .filter_map(|task| task.forbidden_providers(loader.world()));
            checked.unchecked.extend(forbidden);
        }
        checked
    }

    /// The paths from the working folder. With none, the folder of `-chdir`.
    fn named_paths(&self, place: &CommandContext) -> anyhow::Result<Vec<PathBuf>> {
        match self.pre_commit && self.paths.is_empty() {
            true => Ok(Vec::new()),
            false => place.existing_paths(&self.paths),
        }
    }

    fn changes(
        &self,
        place: &CommandContext,
        named: &[PathBuf],
    ) -> anyhow::Result<Option<Changes>> {
        let world = place.world.clone();
        let changes = match &self.since {
            Some(revision) => Changes::since(revision, world)?,
            None if self.staged => Changes::staged(world)?,
            None if self.pre_commit => {
                let named = named.iter().map(|path| world.absolute(path)).collect();
                Changes::of_pre_commit(named, world)?
            }
            None => return Ok(None),
        };
        if !place.flags.is_empty() {
            bail!(
                "`-var` and `-var-file` name the inputs of one run, so they do not go with `--since` or `--staged`"
            );
        }
        Ok(Some(changes))
    }

    fn choice(
        &self,
        place: &CommandContext,
        named: &[PathBuf],
        changes: Option<&Changes>,
    ) -> Choice {
        match changes {
            Some(changes) => Choice::Changed {
                files: changes.paths.clone(),
                within: if self.pre_commit {
                    vec![PathBuf::new()]
                } else {
                    named.to_vec()
                },
            },
            None if self.complete || !place.flags.is_empty() => Choice::Complete {
                paths: named.to_vec(),
                start: place.folder.clone(),
                flags: place.flags.clone(),
            },
            None => Choice::Paths(named.to_vec()),
        }
    }

    fn baseline(
        &self,
        place: &CommandContext,
        world: &Arc<dyn World>,
    ) -> anyhow::Result<Option<(PathBuf, Baseline)>> {
        let Some(path) = self
            .baseline
            .as_deref()
            .map(|path: &Path| place.folder.join(path))
        else {
            return Ok(None);
        };
        let is_new = world.text(&path).is_none_or(|text| text.trim().is_empty());
        let baseline = if self.update_baseline && is_new {
            Baseline::empty(&path, world.clone())
        } else {
            Baseline::read(&path, world.clone())?
        };
        Ok(Some((path, baseline)))
    }
}
