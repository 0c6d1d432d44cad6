//! Reads the `run` blocks of a test file.

use crate::base::source::{FileKind, Sources, Text};
use crate::lang::syntax::{self, Block, Body, Expr, ExprKind};
use crate::plan::config::{Condition, Module, resource_address};
use std::path::Path;

/// What one `run` block says, apart from its values.
#[derive(Clone)]
pub struct TestRun {
    pub name: Text,
    /// The `source` in its `module` block. An empty one is not plain text.
    pub source: Option<Text>,
    /// The `version` in that block.
    pub version: Option<Text>,
    pub expected_failures: Vec<Expected>,
    /// The keys of the module calls that are replaced by their outputs.
    pub overridden: Vec<String>,
    /// Its `plan_options` may keep the plan from some of the configuration.
    pub is_targeted: bool,
}

/// Something in `expect_failures`.
#[derive(Clone)]
pub enum Expected {
    Variable(Text),
    Output(Text),
    Resource(Text),
}

impl Expected {
    fn read(reference: &Expr) -> Option<Expected> {
        let ExprKind::Reference(root, steps) = &reference.kind else {
            return None;
        };
        let name = steps.first()?.name()?.clone();
        match root.as_str() {
            "var" => Some(Expected::Variable(name)),
            "output" => Some(Expected::Output(name)),
            _ => Some(Expected::Resource(resource_address(root, steps)?.0)),
        }
    }

    /// The conditions that may fail.
    pub fn conditions<'m>(&self, module: &'m Module) -> &'m [Condition] {
        let conditions = match self {
            Expected::Variable(name) => module.variables.get(name).map(|it| &it.validations),
            Expected::Output(name) => module.outputs.get(name).map(|it| &it.preconditions),
            Expected::Resource(address) => module.resources.get(address).map(|it| &it.conditions),
        };
        conditions.map_or(&[], Vec::as_slice)
    }
}

pub fn blocks<'a>(body: &'a Body, kind: &'a str) -> impl Iterator<Item = &'a Block> {
    let blocks = body.blocks.iter();
    blocks.filter(move |block| block.kind.text == kind)
}

/// The runs of a file. One that does not parse has one run, which reports that.
pub fn runs(path: &Path, sources: &Sources) -> Option<Vec<TestRun>> {
    let file = sources.open(FileKind::Configuration, path).ok()?;
    let parsed = syntax::parse_body(&file);
    if parsed.error.is_some() {
        return Some(vec![TestRun::of(
            Text::new(),
            &Body::default(),
            &Body::default(),
        )]);
    }
    let run = |block: &Block| {
        let name = block.labels.first().map(|label| label.text.clone());
        TestRun::of(name.unwrap_or_default(), &block.body, &parsed.body)
    };
    Some(blocks(&parsed.body, "run").map(run).collect())
}

impl TestRun {
    fn of(name: Text, run: &Body, file: &Body) -> TestRun {
        let source = |module: &Block| {
            let text = module.body.get("source").and_then(Expr::as_text);
            text.cloned().unwrap_or_default()
        };
        let expected = match run.get("expect_failures").map(|list| &list.kind) {
            Some(ExprKind::Tuple(items)) => items.as_slice(),
            _ => &[],
        };
        let overrides = blocks(file, "override_module").chain(blocks(run, "override_module"));
        let limits_reach = |options: &Block| {
            let mode = options.body.get("mode").and_then(Expr::as_keyword);
            options.body.get("target").is_some() || mode.is_some_and(|mode| mode != "normal")
        };
        TestRun {
            name,
            source: blocks(run, "module").next().map(source),
            version: blocks(run, "module")
                .find_map(|it| it.body.get("version")?.as_text().cloned()),
            expected_failures: expected.iter().filter_map(Expected::read).collect(),
            overridden: overrides
                .filter_map(|block| call_key(block.body.get("target")?))
                .collect(),
            is_targeted: blocks(run, "plan_options").any(limits_reach),
        }
    }
}

/// `a.b` for `module.a["x"].module.b`. One overridden instance makes the whole call opaque.
fn call_key(target: &Expr) -> Option<String> {
    let ExprKind::Reference(_, steps) = &target.kind else {
        return None;
    };
    let names = steps.iter().filter_map(|step| match &step.kind {
        syntax::StepKind::Attribute(name) => Some(name.as_str()),
        _ => None,
    });
    Some(names.step_by(2).collect::<Vec<_>>().join("."))
}
