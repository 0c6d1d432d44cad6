//! Failures that a mark causes: finding the place that sets it, and the message for an output that shows it.

use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::diagnostic::{Code, Diagnostic, Label, plain};
use crate::lang::syntax::{Expr, Step};
use crate::lang::value::{Mark, Value};
use crate::plan::config::Output;
use crate::plan::instances::{Evaluation, Instance, Memo};

/// Where something is made sensitive.
pub struct Marking {
    span: Span,
    /// Unless it is an output or a call of `sensitive()`.
    variable: Option<Text>,
}

impl Marking {
    pub fn label(&self) -> Label {
        Label::new(self.span, "declared sensitive here")
    }
}

pub fn exposed_output(evaluation: &Evaluation<'_>, output: Id<Output>) -> Diagnostic {
    let output = &evaluation.setup.tree.root().outputs[output];
    let marking = marking_of(evaluation, evaluation.root(), &[&output.value]);
    let what = match marking
        .as_ref()
        .and_then(|marking| marking.variable.as_ref())
    {
        Some(name) => format!("the sensitive `var.{name}`"),
        None => "a sensitive value".to_owned(),
    };
    Diagnostic::error(
        Code::SENSITIVE_OUTPUT,
        plain!("the output `{}` would show {what}", output.name),
    )
    .at(output.header, "not marked sensitive")
    .with_labels(marking.as_ref().map(Marking::label))
    .with(output.value.span, "it is part of this value")
    .help("add `sensitive = true` to the output, or leave the secret out of it")
}

/// The place that marks something which the expressions read, directly or not.
pub fn marking_of<'e>(
    evaluation: &'e Evaluation<'e>,
    instance: &'e Instance,
    exprs: &[&'e Expr],
) -> Option<Marking> {
    let mut search = Search {
        evaluation,
        pending: exprs.iter().map(|expr| (instance, *expr)).collect(),
    };
    let mut seen = foldhash::HashSet::default();
    let mut found = None;
    while let (Some((instance, expr)), None) = (search.pending.pop(), &found) {
        if seen.insert((instance.id, expr.span)) {
            expr.walk(&mut |part| found = found.take().or_else(|| search.visit(instance, part)));
        }
    }
    found
}

struct Search<'e> {
    evaluation: &'e Evaluation<'e>,
    pending: Vec<(&'e Instance, &'e Expr)>,
}

fn is_sensitive(memo: &Memo<Value>) -> bool {
    memo.get()
        .is_some_and(|value| value.deep_mark() == Mark::Sensitive)
}

impl<'e> Search<'e> {
    fn visit(&mut self, instance: &'e Instance, part: &Expr) -> Option<Marking> {
        let module = self.evaluation.module(instance);
        if part.as_call("sensitive").is_some() {
            return Some(Marking {
                span: part.span,
                variable: None,
            });
        }
        if let Some((name, _)) = part.as_member_of("local") {
            let id = module
                .locals
                .id(name)
                .filter(|&id| is_sensitive(&instance.locals[id]))?;
            self.pending.push((instance, &module.locals[id].value));
        } else if let Some((name, steps)) = part.as_member_of("module") {
            let child = instance.calls[module.calls.id(name)?]
                .get()?
                .children
                .first()?;
            return self.outputs(child, steps);
        } else if let Some((name, _)) = part.as_member_of("var") {
            let id = module
                .variables
                .id(name)
                .filter(|&id| is_sensitive(&instance.variables[id]))?;
            let variable = &module.variables[id];
            if variable.mark == Mark::Sensitive {
                return Some(Marking {
                    span: variable.marked_at,
                    variable: Some(name.clone()),
                });
            }
            let call = self.evaluation.setup.tree.call_of(instance.node)?;
            let caller = &self.evaluation.instances[instance.parent?];
            self.pending
                .extend(call.repetition.expr().map(|expr| (&**caller, expr)));
            self.pending.push((caller, &call.argument(name)?.value));
        }
        None
    }

    fn outputs(&mut self, child: &'e Instance, steps: &[Step]) -> Option<Marking> {
        let outputs = &self.evaluation.module(child).outputs;
        let named = steps.iter().find_map(|step| outputs.id(step.name()?));
        let id = named.or_else(|| outputs.ids().find(|&id| is_sensitive(&child.outputs[id])))?;
        if outputs[id].mark == Mark::Sensitive {
            return Some(Marking {
                span: outputs[id].header,
                variable: None,
            });
        }
        self.pending.push((child, &outputs[id].value));
        None
    }
}
