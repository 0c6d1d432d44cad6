//! What the formats for people say of each run, as lines of plain text.
//!
//! ```text
//! - aws_instance.web[2]
//!     from var.names at prod.tfvars:1:1
//! ~ aws_instance.web[1]
//!     tags.Name: "web" -> "jobs"
//! ```

use super::ImpactReport;
use crate::analysis::redact::printable;
use crate::base::words;
use crate::commands::impact::{Action, EditCause, InstanceChange, RunImpact, RunStatus};
use crate::frontend::report::place;
use crate::project::repository::Unchecked;
use foldhash::HashMap;

/// Of the instances of one block that have the same action.
const MAX_INSTANCES: usize = 5;
const MAX_ARGUMENTS: usize = 6;
const MAX_CAUSES: usize = 3;
/// Of the blocks with one action, apart from deletions, which are all listed.
const MAX_BLOCKS: usize = 30;

/// Runs that have the same result.
pub struct RunGroup<'a> {
    pub runs: Vec<&'a RunImpact>,
    /// None if nothing changes.
    pub lines: Vec<String>,
}

impl RunGroup<'_> {
    /// Such as "1 to delete each".
    pub fn tally(&self) -> String {
        let first = self.runs[0];
        let has_counts = !first.changes.is_empty() || !first.unsure.is_empty();
        let each = if self.runs.len() > 1 && has_counts {
            " each"
        } else {
            ""
        };
        tally(&[first]) + each
    }
}

/// By the action and the address of a change.
type Causes<'a> = HashMap<(Action, &'a str), Vec<&'a EditCause>>;

pub const ACTIONS: [Action; 5] = [
    Action::Delete,
    Action::Forget,
    Action::Update,
    Action::Create,
    Action::Move,
];

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::Delete => "delete",
        Action::Forget => "forget",
        Action::Update => "update",
        Action::Create => "create",
        Action::Move => "move",
    }
}

fn sign(action: Action) -> char {
    match action {
        Action::Delete => '-',
        Action::Forget => '.',
        Action::Update => '~',
        Action::Create => '+',
        Action::Move => '>',
    }
}

pub fn count(run: &RunImpact, action: Action) -> usize {
    run.changes.iter().filter(|it| it.action == action).count()
}

/// Such as "1 to delete, 2 to update, 1 unsure".
fn tally(runs: &[&RunImpact]) -> String {
    let total = |of: &dyn Fn(&RunImpact) -> usize| runs.iter().map(|run| of(run)).sum::<usize>();
    let actions = ACTIONS.map(|action| {
        (
            total(&|run| count(run, action)),
            format!("to {}", verb(action)),
        )
    });
    let amounts = actions
        .into_iter()
        .chain([(total(&|run| run.unsure.len()), "unsure".to_owned())]);
    let parts: Vec<String> = amounts
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{number} {what}"))
        .collect();
    match (parts.is_empty(), total(&|run| run.outputs.len())) {
        (true, 0) => "no changes".to_owned(),
        (true, _) => "only outputs may change".to_owned(),
        (false, _) => parts.join(", "),
    }
}

/// Such as "app with prod.tfvars".
pub fn run_name(run: &RunImpact) -> String {
    let inside = format!("{}/", run.module);
    let inputs: Vec<&str> = run
        .inputs
        .iter()
        .map(|it| it.strip_prefix(&inside).unwrap_or(it))
        .collect();
    let mut name = run.module.clone();
    if !inputs.is_empty() {
        name += &format!(" with {}", inputs.join(", "));
    }
    if let Some(workspace) = &run.workspace {
        name += &format!(" in workspace {workspace}");
    }
    printable(&name)
}

/// Those with deletions come first, and the one without changes last.
pub fn groups(runs: &[RunImpact]) -> Vec<RunGroup<'_>> {
    let mut alike: Vec<Vec<&RunImpact>> = Vec::new();
    let mut positions = HashMap::default();
    for run in runs {
        // Each environment has its causes in a file of its own.
        let changes = run.changes.iter().map(|it| {
            (
                it.action,
                &it.address,
                &it.previous_address,
                &it.arguments,
                it.is_protected,
            )
        });
        let key = (
            run.status,
            changes.collect::<Vec<_>>(),
            &run.unsure,
            &run.outputs,
        );
        let position = *positions.entry(key).or_insert(alike.len());
        match alike.get_mut(position) {
            Some(group) => group.push(run),
            None => alike.push(vec![run]),
        }
    }
    let groups = alike.into_iter().map(|runs| RunGroup {
        lines: lines(&runs),
        runs,
    });
    let mut groups: Vec<RunGroup<'_>> = groups.collect();
    groups.sort_by_key(|group| {
        (
            group.lines.is_empty(),
            count(group.runs[0], Action::Delete) == 0,
        )
    });
    groups
}

fn lines(runs: &[&RunImpact]) -> Vec<String> {
    let run = runs[0];
    let mut causes: Causes<'_> = HashMap::default();
    for change in runs.iter().flat_map(|run| &run.changes) {
        let known = causes.entry((change.action, &change.address)).or_default();
        for cause in &change.causes {
            if known.len() < MAX_CAUSES && !known.contains(&cause) {
                known.push(cause);
            }
        }
    }
    let mut lines = Vec::new();
    match run.status {
        RunStatus::Existing => {}
        RunStatus::Added => lines.push("This run is new.".to_owned()),
        RunStatus::Removed => {
            lines.push("This run is gone. Its objects stay until someone destroys them.".to_owned())
        }
    }
    for same_action in run.changes.chunk_by(|a, b| a.action == b.action) {
        let action = same_action[0].action;
        let mut blocks = same_action.chunk_by(|a, b| a.block == b.block);
        let limit = if action == Action::Delete {
            usize::MAX
        } else {
            MAX_BLOCKS
        };
        blocks
            .by_ref()
            .take(limit)
            .for_each(|block| add_block(block, &causes, &mut lines));
        let rest: usize = blocks.map(<[_]>::len).sum();
        if rest > 0 {
            lines.push(format!(
                "{} and {rest} more to {}",
                sign(action),
                verb(action)
            ));
        }
    }
    let (knock_on, direct): (Vec<_>, Vec<_>) = run.unsure.iter().partition(|it| it.is_knock_on);
    for unsure in direct.iter().take(MAX_BLOCKS) {
        let subject = if unsure.address == "*" {
            "the whole run"
        } else {
            &unsure.address
        };
        lines.push(format!("? {subject}: {}", unsure.reason));
    }
    if direct.len() > MAX_BLOCKS {
        lines.push(format!("? and {} more", direct.len() - MAX_BLOCKS));
    }
    if !knock_on.is_empty() {
        let addresses = words::list(knock_on.iter().map(|it| &it.address));
        lines.push(format!(
            "? {addresses} may change too, through the attributes of these"
        ));
    }
    if !run.outputs.is_empty() && run.status == RunStatus::Existing {
        lines.push(format!("  {} may change", words::list(&run.outputs)));
    }
    lines.iter().map(|line| printable(line)).collect()
}

fn add_block(instances: &[InstanceChange], causes: &Causes<'_>, lines: &mut Vec<String>) {
    for change in instances.iter().take(MAX_INSTANCES) {
        let mut line = format!("{} {}", sign(change.action), change.address);
        if let Some(previous) = &change.previous_address {
            line += &format!(" (moved from {previous})");
        }
        if change.action == Action::Forget {
            line += " (forgotten, not destroyed)";
        }
        if change.is_protected {
            line += " (has prevent_destroy)";
        }
        lines.push(line);
        for argument in change.arguments.iter().take(MAX_ARGUMENTS) {
            let note = argument
                .note
                .as_ref()
                .map(|it| format!(" ({it})"))
                .unwrap_or_default();
            lines.push(format!(
                "    {}: {} -> {}{note}",
                argument.path, argument.before, argument.after
            ));
        }
        if change.arguments.len() > MAX_ARGUMENTS {
            lines.push(format!(
                "    and {} more",
                change.arguments.len() - MAX_ARGUMENTS
            ));
        }
        let causes = causes[&(change.action, change.address.as_str())].iter();
        lines.extend(
            causes.map(|cause| format!("    from {} at {}", cause.path, place(&cause.location))),
        );
    }
    if let Some(next) = instances.get(MAX_INSTANCES) {
        let rest = instances.len() - MAX_INSTANCES;
        lines.push(format!(
            "{} and {rest} more of {}",
            sign(next.action),
            next.block
        ));
    }
}

/// Such as "2 runs: 1 to delete; 1 warning". It has no text of the repository's.
pub fn conclusion(all: &ImpactReport) -> String {
    let runs: Vec<&RunImpact> = all.impact.runs.iter().collect();
    let mut line = match runs.len() {
        0 => "no changes, as the edits affect no root module".to_owned(),
        number => format!("compared {}: {}", words::count(number, "run"), tally(&runs)),
    };
    if !all.report.findings.is_empty() {
        line += &format!("; {}", all.report.tally());
    }
    let gaps = Unchecked::counts(all.coverage.unchecked.iter().collect());
    if !gaps.is_empty() {
        line += &format!("; left out {} (`--format json` says why)", gaps.join(", "));
    }
    line
}
