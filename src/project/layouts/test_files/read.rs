//! Reads the `run` blocks of a test file.

use crate::base::source::{FileKind, Sources, Span, Text};
use crate::lang::syntax::{self, Block, Body, Expr, ExprKind};
use crate::plan::config::{Condition, Module, Target, resource_address};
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
    /// It applies its plan, as it does unless it says `command = plan`.
    pub applies: bool,
}

/// Something in `expect_failures`.
#[derive(Clone)]
pub struct Expected {
    /// Such as `var.size`, `output.id`, `check.health` or `terraform_data.guard`.
    pub address: Text,
    pub span: Span,
}

impl Expected {
    fn read(reference: &Expr) -> Option<Expected> {
        let ExprKind::Reference(root, steps) = &reference.kind else {
            return None;
        };
        Some(Expected {
            address: resource_address(root, steps)?.0,
            span: reference.span,
        })
    }

    pub fn is_check(&self) -> bool {
        self.address.starts_with("check.")
    }

    /// What a reference to it names. Nothing can refer to an output or a `check` block.
    pub fn target(&self, module: &Module) -> Option<Target> {
        match self.address.strip_prefix("var.") {
            Some(name) => module.variables.id(name).map(Target::Variable),
            None => module.resources.id(&self.address).map(Target::Resource),
        }
    }

    /// The conditions that are expected to fail. `None` if the module does not declare it.
    pub fn conditions<'m>(&self, module: &'m Module) -> Option<&'m [Condition]> {
        Some(match (self.target(module), self.address.split_once('.')?) {
            (Some(Target::Variable(id)), _) => &module.variables[id].validations,
            (Some(Target::Resource(id)), _) => &module.resources[id].conditions,
            (_, ("output", name)) => &module.outputs.get(name)?.preconditions,
            (_, ("check", name)) => {
                &module.assertions[module
                    .checks
                    .iter()
                    .find(|it| it.name == name)?
                    .assertions
                    .clone()]
            }
            _ => return None,
        })
    }

    /// A `check` block also fails if a data source inside it cannot be read.
    pub fn may_fail_otherwise(&self, module: &Module) -> bool {
        let name = self.address.strip_prefix("check.");
        module
            .checks
            .iter()
            .any(|it| it.has_data_source && Some(it.name.as_str()) == name)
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
    let runs = blocks(&parsed.body, "run");
    Some(
        runs.map(|block| TestRun::of_block(block, &parsed.body))
            .collect(),
    )
}

/// The `run` block at a position in a file.
pub fn run_at(path: &Path, position: usize, sources: &Sources) -> Option<TestRun> {
    let file = sources.open(FileKind::Configuration, path).ok()?;
    let parsed = syntax::parse_body(&file);
    let block = blocks(&parsed.body, "run").nth(position)?;
    parsed
        .error
        .is_none()
        .then(|| TestRun::of_block(block, &parsed.body))
}

impl TestRun {
    fn of_block(block: &Block, file: &Body) -> TestRun {
        let name = block.labels.first().map(|label| label.text.clone());
        TestRun::of(name.unwrap_or_default(), &block.body, file)
    }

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
            applies: run
                .get("command")
                .is_none_or(|it| it.as_keyword() == Some("apply")),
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
