//! Rebuilds the way that a value took, by following references backwards from where it arrived.

use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Label, plain};
use crate::lang::syntax::{Expr, ExprKind, Step};
use crate::lang::value::{Origin, Type, Value};
use crate::plan::config::{Local, ModuleCall, Variable, resource_address};
use crate::plan::instances::{Evaluation, Instance, Memo, Site};

/// No more references than this are followed for one route.
const MAX_STEPS: usize = 500;

pub struct Route<'e> {
    pub steps: Vec<Label>,
    /// The variable whose default the value is, if a module call leaves it out, and the instance that it makes.
    pub left_at_default: Option<(Id<Instance>, &'e Variable)>,
}

/// The steps from where a value was written to just before a site. References within `near` are tried first.
pub fn route(
    evaluation: &Evaluation<'_>,
    origin: Origin,
    site: &Site<'_>,
    near: Span,
) -> Vec<Label> {
    trace(evaluation, origin, site, near).steps
}

pub(super) fn trace<'a>(
    evaluation: &Evaluation<'a>,
    origin: Origin,
    site: &Site<'_>,
    near: Span,
) -> Route<'a> {
    let decodings = evaluation.events.expressions.decodings.iter();
    let mut decodings = decodings.filter(|decoding| decoding.file.whole().contains(origin.span));
    let mut tracer = Tracer {
        evaluation,
        target: origin.span,
        decoded_at: decodings.next().map(|decoding| decoding.call),
        visited: Default::default(),
        left_at_default: None,
    };
    let start = &evaluation.instances[site.instance];
    let mut steps = tracer
        .through(start, &site.expressions(), near)
        .unwrap_or_default();
    if let Some((instance, variable)) = site.boundary {
        let instance = &evaluation.instances[instance];
        let variable = &evaluation.module(instance).variables[variable];
        steps.extend(tracer.passing(instance, variable));
        steps.push(Label::minor(variable.header, "declared here"));
    }
    Route {
        steps,
        left_at_default: tracer.left_at_default,
    }
}

struct Tracer<'e, 'a> {
    evaluation: &'e Evaluation<'a>,
    /// Where the value was written.
    target: Span,
    /// The call that brings it in, if it is written in a data file.
    decoded_at: Option<Span>,
    left_at_default: Option<(Id<Instance>, &'a Variable)>,
    /// The references that have been followed.
    visited: foldhash::HashSet<(Id<Instance>, Span)>,
}

impl Tracer<'_, '_> {
    fn carries(&self, memo: &Memo<Value>) -> bool {
        memo.get()
            .is_some_and(|value| value.any_origin(&|origin| origin.span.contains(self.target)))
    }

    fn passing(&self, instance: &Instance, variable: &Variable) -> Option<Label> {
        let call = self.evaluation.setup.tree.call_of(instance.node)?;
        let argument = call.argument(&variable.name)?;
        Some(Label::new(
            argument.value.span,
            plain!("passed to `module.{}` here", call.name),
        ))
    }

    /// The route by which the value reaches one of the expressions.
    fn through(&mut self, instance: &Instance, exprs: &[&Expr], near: Span) -> Option<Vec<Label>> {
        if exprs.iter().any(|expr| expr.span.contains(self.target)) {
            return Some(Vec::new());
        }
        if let Some(call) = self
            .decoded_at
            .filter(|call| exprs.iter().any(|expr| expr.span.contains(*call)))
        {
            return Some(vec![Label::minor(call, "read here")]);
        }
        let mut references = Vec::new();
        for expr in exprs {
            expr.free_references(&mut Vec::new(), &mut |reference| references.push(reference));
        }
        references.sort_by_key(|reference| !near.overlaps(reference.span));
        references.into_iter().find_map(|reference| {
            let is_new = self.visited.len() < MAX_STEPS
                && self.visited.insert((instance.id, reference.span));
            if is_new {
                self.reference(instance, reference)
            } else {
                None
            }
        })
    }

    /// The route through one expression, with one more step at its end.
    fn via(&mut self, instance: &Instance, expr: &Expr, step: Label) -> Option<Vec<Label>> {
        let mut route = self.through(instance, &[expr], Span::NONE)?;
        route.push(step);
        Some(route)
    }

    fn reference(&mut self, instance: &Instance, reference: &Expr) -> Option<Vec<Label>> {
        let ExprKind::Reference(root, steps) = &reference.kind else {
            return None;
        };
        let module = self.evaluation.module(instance);
        let name = steps.first()?.name()?;
        match root.as_str() {
            "var" => self.variable(instance, module.variables.id(name)?),
            "local" => self.local(instance, module.locals.id(name)?),
            "module" => self.call(instance, module.calls.id(name)?, &steps[1..]),
            _ => {
                let resource = module.resources.get(&resource_address(root, steps)?.0)?;
                let expr = resource.repetition.expr()?;
                let step = Label::new(
                    expr.span,
                    plain!("decides the instances of `{}`", resource.address),
                );
                self.via(instance, expr, step)
            }
        }
    }

    fn local(&mut self, instance: &Instance, id: Id<Local>) -> Option<Vec<Label>> {
        if !self.carries(&instance.locals[id]) {
            return None;
        }
        let local = &self.evaluation.module(instance).locals[id];
        self.via(
            instance,
            &local.value,
            Label::new(local.name_span, plain!("through `local.{}`", local.name)),
        )
    }

    fn variable(&mut self, instance: &Instance, id: Id<Variable>) -> Option<Vec<Label>> {
        if !self.carries(&instance.variables[id]) {
            return None;
        }
        let variable = &self.evaluation.module(instance).variables[id];
        let is_own_default = variable
            .default_spans
            .iter()
            .any(|span| span.contains(self.target));
        let caller = self
            .evaluation
            .setup
            .tree
            .call_of(instance.node)
            .zip(instance.parent);
        let mut route = Vec::new();
        if let Some((call, parent)) = caller.filter(|_| !is_own_default) {
            let mut exprs = vec![&call.argument(&variable.name)?.value];
            exprs.extend(call.repetition.expr());
            route = self.through(&self.evaluation.instances[parent], &exprs, Span::NONE)?;
            route.extend(self.passing(instance, variable));
        } else if caller.is_some_and(|(call, _)| call.argument(&variable.name).is_none()) {
            self.left_at_default = Some((instance.id, variable));
        } else if variable.constraint.ty == Type::Any {
            let remark = if variable.has_type() {
                "`any` lets it through unchecked"
            } else {
                "has no type, so any kind of value gets in"
            };
            route.push(Label::new(variable.constraint.span, remark));
        }
        route.push(Label::minor(variable.header, "declared here"));
        Some(route)
    }

    fn call(
        &mut self,
        instance: &Instance,
        id: Id<ModuleCall>,
        steps: &[Step],
    ) -> Option<Vec<Label>> {
        let call = &self.evaluation.module(instance).calls[id];
        for child in &instance.calls[id].get()?.children {
            let outputs = &self.evaluation.module(child).outputs;
            let read = steps
                .iter()
                .take(2)
                .find_map(|step| outputs.id(step.name()?));
            for (id, output) in outputs
                .with_ids()
                .filter(|(id, _)| read.is_none_or(|read| read == *id))
            {
                let step = || {
                    Label::new(
                        output.value.span,
                        plain!("returned by `module.{}` here", call.name),
                    )
                };
                if self.carries(&child.outputs[id])
                    && let Some(route) = self.via(child, &output.value, step())
                {
                    return Some(route);
                }
            }
        }
        let expr = call.repetition.expr()?;
        self.via(
            instance,
            expr,
            Label::new(
                expr.span,
                plain!("decides the instances of `module.{}`", call.name),
            ),
        )
    }
}
