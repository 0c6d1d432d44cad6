//! Validations, preconditions and postconditions, and finding the values that make one false.
//!
//! If `alltrue([for p in var.ports : p > 0])` is false, each port that is not positive is a mistake of its own.

use super::state::InstanceContext;
use super::{BrokenRule, Each, Site};
use crate::base::ids::Id;
use crate::lang::expr::{Actor, Evaluator, Failure};
use crate::lang::functions::Fault;
use crate::lang::syntax::{Builtin, Expr, ExprKind, Operator};
use crate::lang::value::{Origin, Rank, Type, Value};
use crate::plan::config::{Condition, Variable};

/// The variable that a validation belongs to, and its value.
pub type Validated<'v> = (Id<Variable>, &'v Value);

/// Tries every rule, also after one has failed.
pub fn all_hold<'a>(
    here: InstanceContext<'_, 'a>,
    site: &Site<'a>,
    rules: &'a [Condition],
    each: &Each,
    validated: Option<Validated<'_>>,
) -> bool {
    let mut all_hold = true;
    for rule in rules {
        let site = site.clone().under(rule.expressions());
        all_hold &= here.within(&site, each, |evaluator| {
            holds(here, evaluator, &site, rule, validated)
        });
    }
    all_hold
}

/// Records what fails in a rule whose verdict does not matter.
pub fn evaluate_alone<'a>(here: InstanceContext<'_, 'a>, rule: &'a Condition) {
    let site = here.site().under(rule.expressions());
    here.within(&site, &Each::None, |evaluator| evaluate(evaluator, rule));
}

/// The verdict and the message. The engines evaluate the message even when the condition holds.
fn evaluate(evaluator: &mut Evaluator<'_>, rule: &Condition) -> (Option<Value>, Value) {
    let verdict = evaluator.value(&rule.test);
    let verdict = evaluator.primitive(
        verdict,
        &Type::Bool,
        Actor::Condition,
        rule.test.span,
        rule.test.span,
    );
    (verdict, evaluator.value(&rule.message))
}

fn holds<'a>(
    here: InstanceContext<'_, 'a>,
    evaluator: &mut Evaluator<'_>,
    site: &Site<'a>,
    rule: &Condition,
    validated: Option<Validated<'_>>,
) -> bool {
    let (verdict, message) = evaluate(evaluator, rule);
    let Some(verdict) = verdict.filter(|verdict| verdict.as_bool() == Some(false)) else {
        return evaluator.failures.is_empty();
    };
    // Looking for the culprits evaluates parts again, and what fails then is no news.
    let before = evaluator.failures.len();
    for mut origin in culprits(evaluator, &rule.test, verdict.origin) {
        // A validation is about its variable, even if nothing of that shows in the verdict's origin.
        if let Some((_, value)) = validated
            && origin.rank < Rank::Default
            && value.origin.rank >= Rank::Default
        {
            origin = value.origin;
        }
        let span = rule.test.span;
        let culprit = Value::from(false).at(origin);
        let failure = Failure::new(
            Actor::Condition,
            span,
            span,
            culprit,
            Fault::NotNull(Type::Bool),
        );
        let rule = BrokenRule {
            message: message.clone(),
            variable: validated.map(|(id, _)| id),
        };
        here.state
            .failures
            .borrow_mut()
            .add(site, failure, Some(rule));
    }
    evaluator.failures.truncate(before);
    false
}

/// The origin of each thing that makes a false condition false. `whole` is that of its result.
fn culprits(evaluator: &mut Evaluator<'_>, test: &Expr, whole: Origin) -> Vec<Origin> {
    let mut found = match (&test.ungrouped().kind, test.as_builtin(Builtin::AllTrue)) {
        (ExprKind::Binary(Operator::And, sides), _) => sides
            .iter()
            .flat_map(|side| culprits_if_false(evaluator, side))
            .collect(),
        // The left side of `||` is usually a guard.
        (ExprKind::Binary(Operator::Or, sides), _) => culprits_if_false(evaluator, &sides[1]),
        (ExprKind::Conditional(parts), _) => match evaluator.value(&parts[0]).as_bool() {
            Some(true) => culprits(evaluator, &parts[1], whole),
            Some(false) => culprits(evaluator, &parts[2], whole),
            None => Vec::new(),
        },
        (ExprKind::Binary(Operator::Eq, sides), _) => offenders(evaluator, sides),
        (_, Some([results])) => {
            let results = evaluator.value(results);
            let failed = results
                .items()
                .iter()
                .filter(|item| item.as_bool() == Some(false) || item.is_null());
            failed.map(|item| item.origin).collect()
        }
        _ => Vec::new(),
    };
    found.retain(|origin| origin.rank >= whole.rank);
    if found.is_empty() { vec![whole] } else { found }
}

fn culprits_if_false(evaluator: &mut Evaluator<'_>, part: &Expr) -> Vec<Origin> {
    let value = evaluator.value(part);
    if value.as_bool() == Some(false) {
        culprits(evaluator, part, value.origin)
    } else {
        Vec::new()
    }
}

/// The elements in `length(offenders) == 0`.
fn offenders(evaluator: &mut Evaluator<'_>, [left, right]: &[Expr; 2]) -> Vec<Origin> {
    match left.as_builtin(Builtin::Length) {
        Some([offenders])
            if evaluator
                .value(right)
                .as_number()
                .is_some_and(|number| number.is_zero()) =>
        {
            evaluator
                .value(offenders)
                .children()
                .map(Value::deep_origin)
                .collect()
        }
        _ => Vec::new(),
    }
}
