//! Validations, preconditions and postconditions, and finding the values that make one false.

use super::findings::{Rule, Site};
use super::instance::{Instance, Run};
use super::repetition::Each;
use crate::config::Condition;
use crate::eval::{Actor, Evaluator, Failure};
use crate::functions::Fault;
use crate::syntax::{Expr, ExprKind, Operator};
use crate::value::{Origin, Rank, Type, Value};

impl<'a> Run<'a> {
    /// For validations, `subject` is the variable's position and value.
    pub(super) fn conditions_hold(
        &self,
        rules: &'a [Condition],
        instance: &Instance,
        each: &Each,
        subject: Option<(usize, &Value)>,
    ) -> bool {
        let failed = rules.iter().filter(|rule| {
            !self.condition_holds(Site::bare(instance), rule, instance, each, subject)
        });
        failed.count() == 0
    }

    pub(super) fn condition_holds(
        &self,
        site: Site<'a>,
        rule: &'a Condition,
        instance: &Instance,
        each: &Each,
        subject: Option<(usize, &Value)>,
    ) -> bool {
        let site = site.under(rule.expressions());
        self.within(site.clone(), instance, each, |evaluator| {
            let (verdict, message) = evaluate(evaluator, rule);
            let Some(verdict) = verdict.filter(|verdict| verdict.as_bool() == Some(false)) else {
                return evaluator.failures.is_empty();
            };
            let before = evaluator.failures.len();
            for mut origin in culprits(evaluator, &rule.test, verdict.origin) {
                if let Some((_, value)) = subject.filter(|(_, value)| {
                    value.origin.rank > origin.rank.max(Rank::Configuration)
                        && origin.rank < Rank::Default
                }) {
                    origin = value.origin;
                }
                let (span, fault) = (rule.test.span, Fault::NotNull(Type::Bool));
                let failure = Failure::new(
                    Actor::Condition,
                    span,
                    span,
                    Value::from(false).at(origin),
                    fault,
                );
                let rule = Rule {
                    message: message.clone(),
                    variable: subject.map(|(index, _)| index),
                };
                self.findings.borrow_mut().add(&site, failure, Some(rule));
            }
            evaluator.failures.truncate(before);
            false
        })
    }
}

/// The verdict and the message. The engines evaluate the message even when the condition holds.
pub fn evaluate(evaluator: &mut Evaluator<'_>, rule: &Condition) -> (Option<Value>, Value) {
    let (verdict, span) = (evaluator.value(&rule.test), rule.test.span);
    (
        evaluator.primitive(verdict, &Type::Bool, Actor::Condition, span, span),
        evaluator.value(&rule.message),
    )
}

/// The origin of each thing that makes a false condition false. `whole` is that of its result.
fn culprits(evaluator: &mut Evaluator<'_>, test: &Expr, whole: Origin) -> Vec<Origin> {
    let mut if_false = |part: &Expr| {
        let value = evaluator.value(part);
        if value.as_bool() == Some(false) {
            culprits(evaluator, part, value.origin)
        } else {
            Vec::new()
        }
    };
    let found = match (&test.ungrouped().kind, test.as_call("alltrue")) {
        (ExprKind::Binary(Operator::And, sides), _) => sides.iter().flat_map(if_false).collect(),
        // The left side of `||` is usually a guard.
        (ExprKind::Binary(Operator::Or, sides), _) => if_false(&sides[1]),
        (ExprKind::Conditional(parts), _) => match evaluator.value(&parts[0]).as_bool() {
            Some(choice) => culprits(evaluator, &parts[if choice { 1 } else { 2 }], whole),
            None => Vec::new(),
        },
        (ExprKind::Binary(Operator::Eq, sides), _) => match sides[0].as_call("length") {
            Some([offenders])
                if evaluator
                    .value(&sides[1])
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
        },
        (_, Some([results])) => {
            let results = evaluator.value(results);
            results
                .items()
                .iter()
                .filter(|item| item.as_bool() == Some(false) || item.is_null())
                .map(|item| item.origin)
                .collect()
        }
        _ => Vec::new(),
    };
    let found: Vec<Origin> = found
        .into_iter()
        .filter(|origin| origin.rank >= whole.rank)
        .collect();
    if found.is_empty() { vec![whole] } else { found }
}
