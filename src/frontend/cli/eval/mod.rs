//! `tfguard eval`: the value of an expression in the root module, or in an instance of a child.

mod scope;

use super::CommandContext;
use super::output::{self, ValueFormat};
use super::session::Session;
use super::target::TargetOption;
use crate::analysis::redact::{Finding, MarkedElsewhere, SharedSecrets, printable};
use crate::base::source::{FileKind, Span};
use crate::base::words;
use crate::frontend::report::json_text;
use crate::lang::syntax::{Expr, ExprKind, parse_expression};
use crate::lang::value::print::Printer;
use crate::lang::value::{Kind, Mark, Value, json};
use crate::plan::config;
use crate::plan::instances::Goal;
use crate::preflight::Prepared;
use crate::project::repository;
use anyhow::bail;
use owo_colors::OwoColorize;
use scope::EvalScope;
use serde::Serialize;
use serde_json::value::RawValue;
use std::io::BufRead;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: one expression for each line of standard input]
    #[arg(value_name = "EXPR")]
    expression: Option<String>,
    #[command(flatten)]
    target: TargetOption,
    /// Evaluate inside this instance of a child, such as 'module.net["eu"]'
    #[arg(long, value_name = "ADDRESS")]
    module: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: ValueFormat,
    /// Print sensitive values too
    #[arg(long)]
    show_sensitive: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Line {
    Known {
        #[serde(rename = "type")]
        ty: serde_json::Value,
        value: Box<RawValue>,
    },
    Hidden {
        sensitive: bool,
    },
    Unknown {
        unknown: bool,
    },
    Failed {
        error: String,
    },
}

pub fn run(arguments: &Arguments, place: &CommandContext) -> anyhow::Result<ExitCode> {
    let session = match Session::open_chosen(place, &arguments.target)? {
        Some(session) => session,
        None => Session::open_even_if_empty(place)?,
    };
    let prepared = session.prepare();
    let scope = EvalScope::at(arguments.module.as_deref(), &prepared.tree)?;
    if let Some(address) = &arguments.module {
        require_instance(address, &scope, &prepared)?;
    }
    let expressions: Box<dyn Iterator<Item = std::io::Result<Vec<u8>>>> =
        match &arguments.expression {
            Some(expression) => Box::new([Ok(expression.clone().into_bytes())].into_iter()),
            None => Box::new(
                std::io::stdin()
                    .lock()
                    .split(b'\n')
                    .filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty())),
            ),
        };
    let printer = Printer {
        show_sensitive: arguments.show_sensitive,
    };
    let everything = prepared.evaluate(Goal::Everything);
    let shared = repository::marked_by_other_runs(&prepared, &everything);
    let elsewhere = MarkedElsewhere::of(&everything, &shared);
    let mut failed = false;
    for text in expressions {
        let outcome = evaluate(text?.trim_ascii().to_vec(), &scope, &prepared, &shared);
        let outcome = outcome.map(|value| {
            if elsewhere.reaches(&value) {
                value.marked(Mark::Secret)
            } else {
                value
            }
        });
        failed |= outcome.is_err();
        let text = match (arguments.format, outcome) {
            (ValueFormat::Json, outcome) => json_text(&as_json(outcome, printer), false),
            (ValueFormat::Human, Ok(value)) => for_people(&value, printer),
            (ValueFormat::Human, Err(problems)) => {
                output::show(problems);
                continue;
            }
        };
        if !output::print(&text)? {
            break;
        }
    }
    Ok(output::status(failed))
}

fn require_instance(
    address: &str,
    scope: &EvalScope<'_>,
    prepared: &Prepared<'_>,
) -> anyhow::Result<()> {
    let anything = Expr {
        kind: ExprKind::Literal(Kind::Bool(true)),
        span: Span::NONE,
    };
    let goal = Goal::Expression(&scope.path, &anything);
    if prepared.evaluate(goal).answer.is_none() {
        bail!(
            "`{address}` does not exist with these inputs, or its key is not known before the plan"
        );
    }
    Ok(())
}

fn evaluate(
    text: Vec<u8>,
    scope: &EvalScope<'_>,
    prepared: &Prepared<'_>,
    shared: &SharedSecrets,
) -> Result<Value, Vec<Finding>> {
    let file =
        prepared
            .loader
            .sources
            .add(FileKind::Configuration, "<expression>".to_owned(), text);

    let refused =
        |problems: &[_]| prepared.findings(problems, &prepared.secrets().with_shared(shared));
    let expr = parse_expression(&file.bytes, file.whole())
        .map_err(|error| refused(&[error.diagnostic()]))?;
    let mut undeclared = Vec::new();
    expr.free_references(&mut Vec::new(), &mut |reference| {
        undeclared.extend(config::undeclared(
            scope.module,
            reference,
            &prepared.loader.sources,
        ))
    });
    if !undeclared.is_empty() {
        return Err(refused(&if scope.module.is_whole {
            undeclared
        } else {
            prepared.load_problems()
        }));
    }

    let evaluation = prepared.evaluate(Goal::Expression(&scope.path, &expr));
    let value = evaluation.answer.clone().unwrap_or(Value::OPAQUE);
    if value.is_wholly_known() {
        return Ok(value);
    }
    // A value that is unknown because it, or something that it reads, is wrong is a failure.
    let mut outcome = prepared.judge(evaluation);
    let is_own = |problem: &crate::lang::diagnostic::Diagnostic| {
        problem
            .labels()
            .any(|label| file.whole().contains(label.span))
    };
    if outcome
        .diagnostics
        .iter()
        .any(|problem| problem.is_refusal() && is_own(problem))
    {
        outcome
            .diagnostics
            .retain(|problem| problem.is_refusal() && is_own(problem));
    } else {
        outcome
            .diagnostics
            .retain(|problem| problem.is_refusal() && problem.doubt.is_none());
    }
    if outcome.diagnostics.is_empty() {
        Ok(value)
    } else {
        Err(prepared.findings(&outcome.diagnostics, &outcome.secrets().with_shared(shared)))
    }
}

fn as_json(outcome: Result<Value, Vec<Finding>>, printer: Printer) -> Line {
    match outcome {
        Err(problems) => Line::Failed {
            error: problems
                .into_iter()
                .map(|problem| problem.summary)
                .collect::<Vec<_>>()
                .join("; "),
        },
        Ok(value) if !value.is_wholly_known() => Line::Unknown { unknown: true },
        Ok(value) if value.has_secret() && !printer.show_sensitive => {
            Line::Hidden { sensitive: true }
        }
        Ok(value) => match json::encode(&value).and_then(|text| RawValue::from_string(text).ok()) {
            Some(text) => Line::Known {
                ty: json::of_type(&value.ty()),
                value: text,
            },
            None => Line::Failed {
                error: "JSON cannot hold an infinite number".to_owned(),
            },
        },
    }
}

fn for_people(value: &Value, printer: Printer) -> String {
    let remark = match value.deep_mark() {
        _ if !value.is_known() => {
            "only the engine can know this, or it needs a variable that is not set".to_owned()
        }
        Mark::Secret | Mark::Sensitive if !printer.show_sensitive => {
            format!(
                "{}; --show-sensitive prints all of it",
                value.ty().keyword()
            )
        }
        _ => words::shorten(&value.ty().to_string(), 200),
    };
    let lines: String = printer
        .block(value, 0)
        .lines()
        .map(|line| printable(line) + "\n")
        .collect();
    format!("{lines}{}\n", format!("# {}", printable(&remark)).dimmed())
}
