//! `.tftest.hcl` and `.tofutest.hcl` files, in which each `run` is one set of inputs.

use crate::base::source::{FileKind, Sources, Span, Text};
use crate::lang::expr::{Context, Evaluator, Scope};
use crate::lang::syntax::{self, Block, Body, Expr, ExprKind, Root, Step};
use crate::lang::value::{Entry, Form, Kind, Origin, Rank, Role, Value};
use crate::plan::config::{Condition, Module, resource_address};
use crate::plan::inputs::{Collector, Content, SourceKind, ValueSource};
use std::path::{Path, PathBuf};

/// What one `run` block says, apart from its values.
#[derive(Clone)]
pub struct TestRun {
    pub name: Text,
    /// The `source` in its `module` block. An empty one is not plain text.
    pub source: Option<Text>,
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

fn blocks<'a>(body: &'a Body, kind: &'a str) -> impl Iterator<Item = &'a Block> {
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

/// The `variables` of a file and of one of its runs.
pub struct TestValues {
    pub file: PathBuf,
    /// The run's position in the file.
    pub run: usize,
}

/// Earlier runs' outputs are not known, and the engines differ on what `var` is in a test file.
struct AllOpaque;

impl Scope for AllOpaque {
    fn resolve(&self, _root: &Root, _steps: &[Step]) -> (Value, usize) {
        (Value::OPAQUE, 0)
    }
}

impl ValueSource for TestValues {
    fn offer(&self, collector: &mut Collector<'_>) {
        let sources = collector.sources;
        let Ok(file) = sources.open(FileKind::Configuration, &self.file) else {
            return collector.may_set_anything();
        };
        let parsed = syntax::parse_body(&file);
        if let Some(error) = &parsed.error {
            collector.report(error.diagnostic());
            return collector.may_set_anything();
        }
        // Terraform lets a test file declare a variable again, with another default.
        for name in blocks(&parsed.body, "variable").flat_map(|block| block.labels.first()) {
            if collector.tree.root().variables.has(&name.text) {
                let opaque = Content::Value(Value::OPAQUE);
                collector.offer(SourceKind::Environment, &name.text, name.span, opaque);
            }
        }
        let context = Context::for_constants(sources);
        let run = blocks(&parsed.body, "run").nth(self.run);
        let of_run = run
            .into_iter()
            .flat_map(|run| blocks(&run.body, "variables"));
        let mut for_other_uses = foldhash::HashSet::default();
        parsed
            .body
            .blocks
            .iter()
            .for_each(|block| names_read(block, &mut for_other_uses));
        for block in blocks(&parsed.body, "variables").chain(of_run) {
            collector.next_source();
            for set in &block.body.attributes {
                let value = Evaluator::new(&context, &AllOpaque).value(&set.value);
                let mut value = as_supplied(&value, set.value.span);
                // This way, all of an expression that computes a secret is hidden.
                if value.origin.role != Role::Written {
                    value.origin = Origin::new(set.value.span, Rank::Supplied).derived();
                }
                let value = Content::Value(value);
                // As with the environment, a name that the module lacks may be for something else.
                collector.offer(
                    SourceKind::Environment,
                    &set.name.text,
                    set.name.span,
                    value,
                );
            }
        }
        if blocks(&parsed.body, "run").any(|run| blocks(&run.body, "module").next().is_some()) {
            let shared = blocks(&parsed.body, "variables").flat_map(|block| &block.body.attributes);
            for_other_uses.extend(shared.map(|set| set.name.text.clone()));
        }
        collector.declared_elsewhere(for_other_uses.into());
    }
}

/// A test's values are the user's to edit, as those of a variable file are.
fn as_supplied(value: &Value, around: Span) -> Value {
    let supplied = |mut origin: Origin| {
        if origin.span == Span::NONE {
            return Origin::new(around, Rank::Supplied).derived();
        }
        origin.rank = Rank::Supplied;
        origin
    };
    let children = || value.children().map(|child| as_supplied(child, around));
    let rebuilt = match &value.kind {
        Kind::Sequence(set) if set.form == Form::Set => {
            Value::set(set.element.clone(), children().collect())
        }
        Kind::Sequence(sequence) => sequence.with_items(children().collect()),
        Kind::Mapping(mapping) => {
            let entries = mapping.entries.iter().zip(children());
            let entries = entries.map(|(entry, value)| Entry {
                origin: supplied(entry.origin),
                ..entry.with_value(value)
            });
            Value::mapping(mapping.element.clone(), entries.collect())
        }
        _ => value.clone(),
    };
    rebuilt
        .at(supplied(value.origin))
        .marked(value.mark.only_secret())
}

/// The variables that the test file reads itself, as in an assertion.
fn names_read(block: &Block, names: &mut foldhash::HashSet<Text>) {
    for attribute in &block.body.attributes {
        attribute.value.walk(&mut |expr| {
            names.extend(expr.as_member_of("var").map(|(name, _)| name.clone()));
        });
    }
    block
        .body
        .blocks
        .iter()
        .for_each(|inner| names_read(inner, names));
}
