//! `tfguard impact`: what an edit does to each run.

mod human;
mod json;
mod markdown;
mod outline;

use super::fetch::FetchOption;
use super::{CommandContext, output};
use crate::base::parallel;
use crate::base::world::World;
use crate::commands::impact::{self, Impact, ImpactRequest, Revisions, RunImpact, RunStatus};
use crate::frontend::report::{Coverage, Report};
use crate::plan::config::Loader;
use crate::preflight::settings::{Mode, Settings};
use crate::project::discovery::file_reads::is_data_file;
use crate::project::git::Base;
use crate::project::layouts::UncheckedKind;
use crate::project::repository::{self, Changes, Choice, OtherRuns, Plan, Task, Unchecked};
use anyhow::anyhow;
use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, or files whose modules to compare [default: the tree below this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare with the merge base of REV and HEAD [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "staged")]
    since: Option<String>,
    /// Compare what the next commit will have with HEAD
    #[arg(long)]
    staged: bool,
    #[command(flatten)]
    fetching: FetchOption,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Human,
    /// For programs
    Json,
    /// A comment for a pull request
    Markdown,
}

/// All that a format prints.
struct ImpactReport {
    impact: Impact,
    report: Report,
    coverage: Coverage,
    /// From `--since`.
    since: Option<String>,
}

impl ImpactReport {
    /// `quote` sets a revision apart from the words around it.
    fn assumption(&self, quote: impl Fn(&str) -> String) -> String {
        let base = match &self.since {
            Some(revision) => format!("the merge base with {}", quote(revision)),
            None => quote("HEAD"),
        };
        format!("this assumes that {base} is what is deployed")
    }
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let paths = place.existing_paths(&arguments.paths)?;
    let changes = match arguments.staged {
        true => Changes::staged(place.world.clone())?,
        false => Changes::since(
            arguments.since.as_deref().unwrap_or("HEAD"),
            place.world.clone(),
        )?,
    };
    let settings = Settings::for_folder(&*changes.world, &place.folder);
    let settings = settings.map_err(|broken| anyhow!(broken.message))?;
    let choice = match &place.flags[..] {
        [] => Choice::Changed {
            files: changes.paths.clone(),
            within: paths,
        },
        flags => Choice::Complete {
            paths,
            start: place.folder.clone(),
            flags: flags.to_vec(),
        },
    };
    // git reads the base while the runs are found and checked.
    let (all, _) = parallel::join(
        || check_and_compare(arguments, &changes, &choice),
        || changes.base().is_ok(),
    );
    let all = all?;
    output::print(&match arguments.format {
        Format::Human => human::render(&all),
        Format::Json => json::render(&all),
        Format::Markdown => markdown::render(&all),
    })?;
    let is_strict = arguments.strict || settings.mode == Some(Mode::Strict);
    Ok(output::status(all.report.fails(is_strict)))
}

fn check_and_compare(
    arguments: &Arguments,
    changes: &Changes,
    choice: &Choice,
) -> anyhow::Result<ImpactReport> {
    let world = arguments.fetching.fetch(&changes.world, choice, false)?;
    // The process ends with this command, so nothing need be freed.
    let loader = ManuallyDrop::new(Loader::new(world));
    let Plan {
        tasks,
        mut unchecked,
        ..
    } = repository::plan(&loader, choice)?;
    let mut tasks = ManuallyDrop::new(tasks);
    for task in tasks.iter_mut() {
        task.explains_skipped_blocks = matches!(arguments.format, Format::Json);
        task.share_work();
    }
    let threads = parallel::threads_for(tasks.len());

    let comparison = BaseComparison {
        changes,
        fetching: &arguments.fetching,
        choice,
        lists_changes: true,
    };
    let others = OtherRuns::beside(choice, &loader);
    let (impact, mut checked) = parallel::join(
        || comparison.of(&loader, &tasks, &mut unchecked),
        || repository::check(&loader, &tasks, threads, others),
    );
    let mut impact = impact?;
    checked.findings.retain(|finding| changes.concerns(finding));
    checked.findings.append(&mut impact.findings);
    unchecked.append(&mut checked.unchecked);
    Ok(ImpactReport {
        impact,
        report: Report::new(checked.findings),
        coverage: Coverage::new(&tasks, unchecked).with_blocks(&checked.blocks),
        since: arguments.since.clone(),
    })
}

/// The step that `impact` shares with a `check` of changes.
pub struct BaseComparison<'a> {
    pub changes: &'a Changes,
    pub fetching: &'a FetchOption,
    pub choice: &'a Choice,
    /// `check` wants only the warnings.
    pub lists_changes: bool,
}

impl BaseComparison<'_> {
    /// Adds to `unchecked` what cannot be compared.
    pub fn of(
        &self,
        loader: &Loader,
        tasks: &[Task],
        unchecked: &mut BTreeSet<Unchecked>,
    ) -> anyhow::Result<Impact> {
        // With its file, a workspace may be gone.
        let is_deleted_data =
            |path: &PathBuf| is_data_file(path) && !loader.world().has_entry(path);
        if tasks.is_empty()
            && !self.lists_changes
            && !self.changes.paths.iter().any(is_deleted_data)
        {
            return Ok(Impact::default());
        }
        let base = self.changes.base()?;
        if base.changed.is_empty() {
            return Ok(Impact::default());
        }
        if self.lists_changes {
            unchecked.extend(not_compared(base, loader.world()));
        }
        let world = self.fetching.fetch(&base.world, self.choice, false)?;
        let before = ManuallyDrop::new(loader.with_world(world));
        let mut impact = impact::compare(&ImpactRequest {
            loaders: Revisions {
                before: &before,
                after: loader,
            },
            tasks,
            choice: self.choice,
            changed: &base.changed,
            lists_changes: self.lists_changes,
        })?;
        impact
            .findings
            .retain(|finding| self.changes.concerns(finding));
        // `impact` lists such a run as gone.
        if !self.lists_changes {
            unchecked.extend(impact.runs.iter().filter_map(lost_workspace));
        }
        Ok(impact)
    }
}

/// The edits that may change a plan, and whose effect no evaluation shows.
fn not_compared(base: &Base, world: &dyn World) -> Vec<Unchecked> {
    let entry = |kind, path: &PathBuf, reason: &str| Unchecked {
        kind,
        filename: world.name_of(path),
        reason: reason.to_owned(),
    };
    let submodules = base.submodules.iter().map(|path| {
        entry(
            UncheckedKind::Folder,
            path,
            "it is a submodule, so the changes inside it are not compared",
        )
    });
    let is_edited_lock =
        |path: &&PathBuf| path.ends_with(".terraform.lock.hcl") && base.world.is_file(path);
    let locks = base.changed.iter().filter(is_edited_lock).map(|path| {
        entry(
            UncheckedKind::Provider,
            path,
            "it may select other versions of the providers, whose effect is not compared",
        )
    });
    submodules.chain(locks).collect()
}

/// A workspace that is no longer found may still be deployed, and would then fail.
fn lost_workspace(run: &RunImpact) -> Option<Unchecked> {
    let name = run.workspace.as_ref()?;
    let is_lost = run.status == RunStatus::Removed && run.has_guessed_workspace;
    is_lost.then(|| Unchecked {
        kind: UncheckedKind::Workspace,
        filename: run.module.clone(),
        reason: format!("the workspace `{name}` is found only at the base; if it is still deployed, give it its values back"),
    })
}
