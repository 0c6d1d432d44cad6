//! Hover: a value in each environment, and then what declares it.
//!
//! ```hcl
//! "large"  # prod.tfvars
//! "small"  # dev.tfvars; test.tfvars
//! ```
//!
//! Unlike `vars NAME`, a hover is not a request to see a secret. It hides each part that a report calls secret.

use super::declarations::{self, Declaration};
use super::half_written;
use super::question::{MAX_JOBS, Question, Section};
use super::runs::{self, Task};
use super::subject::{self, Subject, Symbol};
use super::values::{self, Sample};
use crate::analysis::redact::{Secrets, SharedSecrets, printable};
use crate::base::source::Text;
use crate::base::world::paths;
use crate::base::{parallel, words};
use crate::lang::diagnostic::quote;
use crate::lang::value::Value;
use crate::lang::value::print::Printer;
use crate::plan::config::Tree;
use crate::plan::instances::Goal;
use crate::preflight::Prepared;
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

const MAX_TYPE_LENGTH: usize = 200;
const MAX_LINE_LENGTH: usize = 100;
/// How many different values are listed, and how many labels are named beside one.
const MAX_VALUES: usize = 10;
const MAX_LABELS: usize = 3;
/// Values are laid out over several lines only if all of them fit in this many.
const MAX_LINES: usize = 20;

/// What one job says of the word at the cursor.
#[derive(Default)]
struct Account {
    samples: Vec<Sample>,
    /// The name, the type and the default.
    declaration: Option<String>,
    description: Option<Text>,
}

pub fn at(question: &Question<'_>) -> Option<Hover> {
    let tasks = question.tasks();
    let shown = &tasks[..tasks.len().min(MAX_JOBS)];
    let shared = question.project.shared_secrets(&question.view);
    let accounts = parallel::map(shown, "evaluating", |task| {
        let (loader, _) = question.view.loader();
        let run = (tasks.len() > 1).then(|| run_name(task, &tasks));
        runs::with_prepared(&loader, task, |job| account(question, &job, &shared, run))?
    });
    let mut accounts: Vec<Account> = accounts.into_iter().flatten().collect();
    if accounts.is_empty() {
        accounts.extend(declaration_only(question));
    }

    let is_markdown = question.workspace.client.shows_markdown;
    let code = |text: &str| match is_markdown {
        true => format!("```hcl\n{text}\n```"),
        false => text.to_owned(),
    };
    let mut lines = value_lines(accounts.iter().flat_map(|account| &account.samples));
    if !lines.is_empty() && tasks.len() > shown.len() {
        lines.push(format!(
            "# not evaluated: {}",
            words::count(tasks.len() - shown.len(), "more run")
        ));
    }
    let mut parts = Vec::from_iter((!lines.is_empty()).then(|| code(&lines.join("\n"))));
    parts.extend(
        accounts
            .iter()
            .find_map(|it| it.declaration.as_deref())
            .map(code),
    );
    let description = accounts.iter().find_map(|it| it.description.as_ref());
    parts.extend(description.map(|text| match is_markdown {
        true => inert(text.trim()),
        false => text.trim().to_owned(),
    }));
    let word = question.cursor.as_ref().map(|cursor| cursor.word.clone());
    (!parts.is_empty()).then(|| Hover {
        contents: HoverContents::Markup(MarkupContent {
            kind: match is_markdown {
                true => MarkupKind::Markdown,
                false => MarkupKind::PlainText,
            },
            value: parts.join("\n\n"),
        }),
        range: (word.filter(|word| !word.is_empty())).map(|word| question.lines.range(word)),
    })
}

/// A description as Markdown that can load no picture, hold no HTML and open no block of code.
fn inert(text: &str) -> String {
    let special = ["\\", "[", "<", "```", "~~~"];
    special.iter().fold(text.to_owned(), |text, special| {
        let escaped: String = special.chars().flat_map(|c| ['\\', c]).collect();
        text.replace(special, &escaped)
    })
}

/// What tells a run from the others: its unit, its strongest input or its module, and then any workspace or test run.
fn run_name(task: &Task, all: &[std::sync::Arc<Task>]) -> String {
    let module = paths::display(task.module.as_deref().unwrap_or(".".as_ref()));
    let mut name = match (task.unit_file(), task.inputs.first(), task.inputs.last()) {
        (Some(_), Some(unit), _) => paths::display(paths::folder_of(unit)),
        (_, _, Some(file)) => {
            let is_shared = all
                .iter()
                .any(|other| other.inputs.last() == Some(file) && other.module != task.module);
            let file = paths::display(file);
            if is_shared {
                format!("{module} with {file}")
            } else {
                file
            }
        }
        _ => module,
    };
    if let Some(workspace) = task.workspace() {
        name += &format!(" in workspace {workspace}");
    }
    if let Some(run) = &task.test_run {
        name += &format!(" run {run}");
    }
    name
}

fn account(
    question: &Question<'_>,
    job: &Prepared<'_>,
    shared: &SharedSecrets,
    run: Option<String>,
) -> Option<Account> {
    let mut subjects = subject::as_written(question, job);
    if subjects.is_empty() && question.section != Section::Data {
        return None;
    }
    // A value may meet a mark anywhere on its way, so all of the job is evaluated.
    let evaluation = job.evaluate(Goal::Everything);
    let secrets = Secrets::of(&evaluation).with_shared(shared);
    let is_here = question.is_here(job);
    if subjects.is_empty() {
        subjects = subject::in_data(&evaluation, &is_here);
    }
    let mut account = subjects.first().map_or_else(Account::default, |_| {
        // Under `any`, a module further down may say more.
        let is_specific = |subject: &&Subject| {
            declarations::of(&job.tree, subject)
                .iter()
                .any(Declaration::is_specific)
        };
        let subject = subjects.iter().find(is_specific).unwrap_or(&subjects[0]);
        declared(job, subject, &secrets, values::whole(&evaluation, subject))
    });
    account.samples = values::samples(&evaluation, &subjects, &secrets, &is_here, run);
    Some(account)
}

/// For text that no job can evaluate now, such as a half-written `module` block.
fn declaration_only(question: &Question<'_>) -> Option<Account> {
    let path = question.cursor.as_ref()?.path_to_word()?;
    let mut account = None;
    half_written::for_each_receiver(question, |job, node| {
        if let Some(subject) =
            Subject::in_variable(&job.tree, node, &path).filter(|_| account.is_none())
        {
            account = Some(declared(job, &subject, &job.secrets(), Value::OPAQUE));
        }
    });
    account
}

/// The declaration of a variable's part. `whole` is the variable's value, which tells whether its keys are secret.
fn declared(job: &Prepared<'_>, subject: &Subject, secrets: &Secrets<'_>, whole: Value) -> Account {
    let all = declarations::of(&job.tree, subject);
    let (Symbol::Variable(id), Some(specific)) =
        (subject.symbol, declarations::most_specific(&all))
    else {
        return Account::default();
    };
    let variable = all[0].variable;
    let given = (subject.node == Tree::ROOT).then(|| job.inputs.supplied[id].value());
    let whole = given
        .flatten()
        .cloned()
        .unwrap_or(whole)
        .under_name(&variable.name);
    let whole = whole.with_secret_parts(job.setup().secret_flows.of_variable(subject.node, id));
    let steps = quote::steps(
        &secrets.mark_secret_parts(&whole),
        Some(&variable.constraint),
        &subject.path,
    );
    let name = format!("var.{}{}", variable.name, secrets.text(&steps));

    let mut lines = vec![match specific.constraint() {
        Some(own) => format!(
            "{name}: {}",
            words::shorten(&own.ty.to_string(), MAX_TYPE_LENGTH)
        ),
        None => format!("{name}  # the type does not declare this"),
    }];
    let need = match (specific.field(), &specific.variable.default) {
        (Some(field), _) => Some((!field.optional, field.default.as_ref())),
        _ if !specific.path.is_empty() => None,
        (None, default) => Some((default.is_none(), default.as_ref().map(|(_, typed)| typed))),
    };
    lines.extend(need.map(|need| match need {
        (_, Some(default)) => {
            let default = secrets.mark_secret_parts(default);
            format!(
                "default = {}",
                Printer::default().line(&default, MAX_LINE_LENGTH)
            )
        }
        (true, None) => "# required".to_owned(),
        (false, None) => "default = null".to_owned(),
    }));
    let lines: Vec<String> = lines.iter().map(|line| printable(line)).collect();
    let mut descriptions = [specific].into_iter().chain(&all);
    Account {
        samples: Vec::new(),
        declaration: Some(lines.join("\n")),
        description: descriptions.find_map(|it| it.variable.description.clone()),
    }
}

/// Each different value once, with the runs and instances that have it. Unknown values come last.
fn value_lines<'s>(samples: impl Iterator<Item = &'s Sample>) -> Vec<String> {
    let mut groups: Vec<(&Sample, Vec<&str>)> = Vec::new();
    for sample in samples {
        let known = groups
            .iter()
            .position(|(first, _)| first.block == sample.block);
        let position = known.unwrap_or_else(|| {
            groups.push((sample, Vec::new()));
            groups.len() - 1
        });
        let labels = &mut groups[position].1;
        if !sample.label.is_empty() && !labels.contains(&&*sample.label) {
            labels.push(&sample.label);
        }
    }
    groups.sort_by_key(|(sample, _)| !sample.is_known);
    let left_out = groups.len().saturating_sub(MAX_VALUES);
    groups.truncate(MAX_VALUES);
    let height: usize = groups.iter().map(|(it, _)| it.block.lines().count()).sum();
    let is_laid_out = height <= MAX_LINES || groups.len() == 1;

    let mut lines = Vec::new();
    for (sample, labels) in groups {
        let text = if is_laid_out {
            &sample.block
        } else {
            &sample.line
        };
        let first = lines.len();
        lines.extend(
            text.lines()
                .take(MAX_LINES)
                .map(|line| words::shorten(line, MAX_LINE_LENGTH)),
        );
        lines.extend(text.lines().nth(MAX_LINES).map(|_| "  …".to_owned()));
        if let Some(line) = lines.get_mut(first).filter(|_| !labels.is_empty()) {
            *line += &format!("  # {}", labels[..labels.len().min(MAX_LABELS)].join("; "));
            if labels.len() > MAX_LABELS {
                *line += &format!("; and {} more", labels.len() - MAX_LABELS);
            }
        }
    }
    lines
        .extend((left_out > 0).then(|| format!("# and {}", words::count(left_out, "other value"))));
    lines.iter().map(|line| printable(line)).collect()
}
