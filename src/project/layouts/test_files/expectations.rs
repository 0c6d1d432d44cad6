//! What a test's `expect_failures` and `override_module` mean for its diagnostics.
//!
//! ```hcl
//! run "no_zones" {
//!   command = plan
//!   variables { zones = [] }
//!   expect_failures = [terraform_data.guard]
//! }
//! ```
//!
//! The guard's failed precondition is no error. Nor is `var.zones[0]` in a resource that depends on the guard, because the
//! engine never gets there. But if the precondition holds, the test fails.

use super::read::{self, Expected, TestRun};
use crate::base::flavor::Flavor;
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Code, Diagnostic, Doubt, Stage, plain};
use crate::lang::syntax::Expr;
use crate::plan::config::{Condition, Item, Module, Node, Purpose, Target, Tree};
use crate::plan::instances::{Evaluation, Goal, Setup, evaluate};
use crate::preflight::{DiagnosticAdjuster, Prepared, doubt_about_files};
use std::path::PathBuf;

pub struct Expectations {
    pub file: PathBuf,
    /// The block's position among the file's `run` blocks.
    pub position: usize,
}

impl DiagnosticAdjuster for Expectations {
    fn adjust(
        &self,
        prepared: &Prepared<'_>,
        _: &Evaluation<'_>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let Some(test) = read::run_at(&self.file, self.position, &prepared.loader.sources) else {
            return;
        };
        let unreached = unreached_code(&test, prepared);
        let is_in_plan = |diagnostic: &Diagnostic| diagnostic.stage == Stage::Plan;
        diagnostics
            .retain(|it| !is_in_plan(it) || !unreached.iter().any(|&span| points_into(it, span)));
        let has_other_failures = diagnostics.iter().any(Diagnostic::is_refusal);
        for expected in &test.expected_failures {
            let Some(conditions) = expected.conditions(prepared.tree.root()) else {
                continue;
            };
            excuse(expected, conditions, &test, diagnostics);
            if !has_other_failures && prepared.tree.root().is_whole {
                diagnostics.extend(missing_failure(expected, conditions, prepared));
            }
        }
    }
}

fn points_into(diagnostic: &Diagnostic, span: Span) -> bool {
    diagnostic.labels().any(|label| span.contains(label.span))
}

/// Drops the failures of the expected conditions. A run that applies cannot go on after its plan has failed, so there
/// only a `check` block may fail that early.
fn excuse(
    expected: &Expected,
    conditions: &[Condition],
    test: &TestRun,
    diagnostics: &mut Vec<Diagnostic>,
) {
    diagnostics.retain_mut(|diagnostic| {
        let is_expected = [Code::VALIDATION_FAILED, Code::CONDITION_FAILED]
            .contains(&diagnostic.code)
            && conditions
                .iter()
                .any(|rule| points_into(diagnostic, rule.test.span));
        let stops_the_apply = test.applies
            && !expected.is_check()
            && diagnostic.is_refusal()
            && diagnostic.doubt.is_none();
        if is_expected && stops_the_apply {
            diagnostic.notes.push(
                "the test expects this, but it fails the plan, so the run cannot apply".into(),
            );
            diagnostic.helps = vec!["add `command = plan` to the `run` block".into()];
        }
        !is_expected || stops_the_apply
    });
}

/// The error for an expected failure whose conditions are all known to hold.
fn missing_failure(
    expected: &Expected,
    conditions: &[Condition],
    prepared: &Prepared<'_>,
) -> Option<Diagnostic> {
    let all_hold = |trusts_defaults: bool| {
        let setup = Setup {
            distrusts_files: doubt_about_files(prepared).is_some(),
            ..prepared.setup()
        };
        conditions.iter().all(|rule| {
            let is_opaque = |id| !trusts_defaults && prepared.may_change(id);
            let verdict = evaluate(setup, Goal::Expression(&[], &rule.test), is_opaque).answer;
            verdict.and_then(|it| it.as_bool()) == Some(true)
        })
    };
    if expected.may_fail_otherwise(prepared.tree.root()) || !all_hold(true) {
        return None;
    }
    let address = &expected.address;
    let because = if conditions.is_empty() {
        "it has no condition"
    } else {
        "its conditions hold"
    };
    let missing = Diagnostic::error(
        Code::CONDITION_FAILED,
        plain!("the test expects `{address}` to fail, but {because}"),
    )
    .at(expected.span, "does not fail")
    .help("give the run values that break a condition, or remove this from `expect_failures`");
    let missing = conditions.iter().fold(missing, |missing, rule| {
        missing.with(rule.test.span, "holds")
    });
    Some(if all_hold(false) {
        missing
    } else {
        missing.doubted(Doubt::OtherInputs)
    })
}

/// The expressions and the files that the engine does not evaluate in this test.
fn unreached_code(test: &TestRun, prepared: &Prepared<'_>) -> Vec<Span> {
    let tree = &*prepared.tree;
    let root = tree.root();
    let mut spans = Vec::new();
    let failing: Vec<Target> = test
        .expected_failures
        .iter()
        .filter_map(|it| it.target(root))
        .collect();
    for item in dependents(&failing, root) {
        root.for_each_slot_of(item, &mut |slot| spans.push(slot.expr.span));
        if let Item::Call(id) = item {
            add_files_below(tree, tree.nodes[Tree::ROOT].children[id], &mut spans);
        }
    }
    // A failed precondition also keeps the resource's own arguments from being evaluated.
    for target in failing {
        if let Target::Resource(id) = target {
            root.for_each_slot_of(Item::Resource(id), &mut |slot| {
                if matches!(slot.purpose, Purpose::Argument(_) | Purpose::Blocks) {
                    spans.push(slot.expr.span);
                }
            });
        }
    }
    // OpenTofu evaluates the arguments of an overridden module, and Terraform does not.
    if prepared.flavor == Flavor::Terraform {
        for key in &test.overridden {
            spans.extend(arguments_of_call(tree, key).into_iter().flatten());
        }
    }
    spans
}

/// The items that refer to one of the targets or name it in `depends_on`, directly or through other items.
fn dependents<'m>(targets: &[Target], module: &'m Module) -> Vec<Item<'m>> {
    if targets.is_empty() {
        return Vec::new();
    }
    let items: Vec<Item<'m>> = module.items().collect();
    let own_target = |item: Item<'_>| match item {
        Item::Variable(id) => Some(Target::Variable(id)),
        Item::Local(id) => Some(Target::Local(id)),
        Item::Call(id) => Some(Target::Call(id)),
        Item::Resource(id) => Some(Target::Resource(id)),
        _ => None,
    };
    let mut readers: foldhash::HashMap<Target, Vec<usize>> = Default::default();
    for (position, &item) in items.iter().enumerate() {
        let mut note = |expr: &Expr| {
            expr.walk(&mut |part| {
                if let Some((target, _)) = module
                    .target_of(part)
                    .filter(|(it, _)| Some(*it) != own_target(item))
                {
                    readers.entry(target).or_default().push(position);
                }
            });
        };
        module.for_each_slot_of(item, &mut |slot| note(slot.expr));
        match item {
            Item::Call(id) => module.calls[id].depends_on.iter().for_each(note),
            Item::Resource(id) => module.resources[id].depends_on.iter().for_each(note),
            _ => {}
        }
    }
    let mut pending = targets.to_vec();
    let mut found = std::collections::BTreeSet::new();
    while let Some(target) = pending.pop() {
        for position in readers.remove(&target).unwrap_or_default() {
            if found.insert(position) {
                pending.extend(own_target(items[position]));
            }
        }
    }
    found.into_iter().map(|position| items[position]).collect()
}

fn add_files_below(tree: &Tree, node: Option<Id<Node>>, spans: &mut Vec<Span>) {
    if let Some(node) = node.map(|id| &tree.nodes[id]) {
        spans.extend(node.module.files.iter().map(|file| file.whole()));
        node.children
            .iter()
            .for_each(|&child| add_files_below(tree, child, spans));
    }
}

/// `key` is such as `net.subnets`, for `module.net.module.subnets`.
fn arguments_of_call(tree: &Tree, key: &str) -> Option<Vec<Span>> {
    let mut names = key.split('.');
    let last = names.next_back()?;
    let mut node = &tree.nodes[Tree::ROOT];
    for name in names {
        node = &tree.nodes[node.children[node.module.calls.id(name)?]?];
    }
    let arguments = &node.module.calls.get(last)?.arguments;
    Some(
        arguments
            .iter()
            .map(|argument| argument.value.span)
            .collect(),
    )
}
