//! Rebuilds the way that a value took, by following references backwards from where it failed.

use super::findings::Site;
use super::instance::{Instance, Memo, Run};
use super::scope::resource_address;
use crate::config::Variable;
use crate::diagnostic::Label;
use crate::eval::Failure;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Mark, Type, Value};

struct Tracer<'t, 'a> {
    run: &'t Run<'a>,
    /// Where the value was written.
    target: Span,
    /// The references that have been followed, by instance.
    visited: foldhash::HashSet<(usize, Span)>,
}

impl<'a> Run<'a> {
    /// From the declaration to just before the failure.
    pub(super) fn route(&self, failure: &Failure, site: &Site<'_>) -> Vec<Label> {
        let mut tracer = Tracer {
            run: self,
            target: failure.culprit.origin.span,
            visited: Default::default(),
        };
        let near = failure.calls.last().copied().unwrap_or(failure.subject);
        let mut route = tracer
            .through(&self.instance(site.instance), &site.expressions(), near)
            .unwrap_or_default();
        if let Some((instance, index)) = site.boundary {
            let instance = self.instance(instance);
            let variable = &self.module(&instance).variables[index];
            route.extend(self.passing(&instance, variable));
            route.push(Label::minor(variable.header, "declared here"));
            route.retain(|label| label.span != failure.at);
        }
        route
    }

    fn passing(&self, instance: &Instance, variable: &Variable) -> Option<Label> {
        let call = self.prepared.tree.call_of(instance.node)?;
        Some(Label::new(
            call.argument(&variable.name)?.value.span,
            format!("passed to `module.{}` here", call.name),
        ))
    }

    /// A sensitive root variable that an expression reads, directly or through locals.
    pub(super) fn sensitive_source(&self, expr: &'a Expr) -> Option<&'a Variable> {
        let (root, mut pending, mut seen) = (
            self.prepared.tree.root(),
            vec![expr],
            foldhash::HashSet::default(),
        );
        let mut found = None;
        while let (Some(expr), None) = (pending.pop(), found) {
            expr.free_references(&mut Vec::new(), &mut |reference| {
                let variable = reference
                    .as_member_of("var")
                    .and_then(|(name, _)| root.variables.get(name));
                found = found.or(variable.filter(|variable| variable.mark == Mark::Sensitive));
                let local = reference
                    .as_member_of("local")
                    .filter(|(name, _)| seen.insert(*name));
                pending.extend(
                    local
                        .and_then(|(name, _)| root.locals.get(name))
                        .map(|local| &local.value),
                );
            });
        }
        found
    }
}

impl Tracer<'_, '_> {
    fn carries(&self, memo: &Memo<Value>) -> bool {
        memo.get()
            .is_some_and(|value| value.any_origin(&|origin| origin.span.contains(self.target)))
    }

    /// The route by which the value reaches one of the expressions. References within `near` are tried first.
    fn through(&mut self, instance: &Instance, exprs: &[&Expr], near: Span) -> Option<Vec<Label>> {
        const MOST_STEPS: usize = 500;
        if exprs.iter().any(|expr| expr.span.contains(self.target)) {
            return Some(Vec::new());
        }
        let mut references = Vec::new();
        exprs.iter().for_each(|expr| {
            expr.free_references(&mut Vec::new(), &mut |reference| references.push(reference))
        });
        references.sort_by_key(|reference| !near.overlaps(reference.span));
        references.into_iter().find_map(|reference| {
            let is_new = self.visited.len() < MOST_STEPS
                && self.visited.insert((instance.id, reference.span));
            is_new.then(|| self.reference(instance, reference))?
        })
    }

    fn reference(&mut self, instance: &Instance, reference: &Expr) -> Option<Vec<Label>> {
        let (ExprKind::Reference(root, steps), module) =
            (&reference.kind, self.run.module(instance))
        else {
            return None;
        };
        let name = steps.first()?.name()?;
        let (mut route, label) = match root.as_str() {
            "var" => return self.variable(instance, module.variables.position(name)?),
            "local" => {
                let local = &module.locals[module
                    .locals
                    .position(name)
                    .filter(|&index| self.carries(&instance.locals[index]))?];
                (
                    self.through(instance, &[&local.value], Span::NONE)?,
                    Label::new(local.name.span, format!("through `local.{name}`")),
                )
            }
            "module" => return self.call(instance, module.calls.position(name)?),
            _ => {
                let resource = module.resources.get(&resource_address(root, steps)?.0)?;
                let expr = resource.repetition.expr()?;
                (
                    self.through(instance, &[expr], Span::NONE)?,
                    Label::new(
                        expr.span,
                        format!("decides the instances of `{}`", resource.address),
                    ),
                )
            }
        };
        route.push(label);
        Some(route)
    }

    fn variable(&mut self, instance: &Instance, index: usize) -> Option<Vec<Label>> {
        let variable = &self.run.module(instance).variables[index];
        if !self.carries(&instance.variables[index]) {
            return None;
        }
        let mut route = Vec::new();
        let call = self
            .run
            .prepared
            .tree
            .call_of(instance.node)
            .zip(instance.parent);
        if let Some((call, parent)) = call.filter(|_| {
            !variable
                .default_spans
                .iter()
                .any(|span| span.contains(self.target))
        }) {
            let exprs: Vec<&Expr> = [&call.argument(&variable.name)?.value]
                .into_iter()
                .chain(call.repetition.expr())
                .collect();
            route = self.through(&self.run.instance(parent), &exprs, Span::NONE)?;
            route.extend(self.run.passing(instance, variable));
        } else if variable.constraint.ty == Type::Any {
            let remark = if variable.has_type() {
                "`any` lets it through unchecked"
            } else {
                "has no type, so nothing is checked here"
            };
            route.push(Label::new(variable.constraint.span, remark));
        }
        route.push(Label::minor(variable.header, "declared here"));
        Some(route)
    }

    fn call(&mut self, instance: &Instance, index: usize) -> Option<Vec<Label>> {
        let call = &self.run.module(instance).calls[index];
        for child in &instance.calls[index].get()?.1 {
            for (position, output) in self.run.module(child).outputs.iter().enumerate() {
                if self.carries(&child.outputs[position])
                    && let Some(mut route) = self.through(child, &[&output.value], Span::NONE)
                {
                    route.push(Label::new(
                        output.value.span,
                        format!("returned by `module.{}` here", call.name),
                    ));
                    return Some(route);
                }
            }
        }
        let expr = call.repetition.expr()?;
        let mut route = self.through(instance, &[expr], Span::NONE)?;
        route.push(Label::new(
            expr.span,
            format!("decides the instances of `module.{}`", call.name),
        ));
        Some(route)
    }
}
