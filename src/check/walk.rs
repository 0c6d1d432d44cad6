//! Visits everything that a plan evaluates, whether or not anything reads it.

use super::findings::Site;
use super::instance::{Instance, Run};
use super::repetition::Each;
use super::scope::Frame;
use super::{conditions, warnings};
use crate::config::{Output, dynamic_block};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::{Actor, Evaluator};
use crate::source::Span;
use crate::syntax::{Body, Expr};
use crate::value::{Entry, Mark, Value};

impl<'a> Run<'a> {
    /// Evaluates everything, and reports what it finds.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.visit(&self.instance(0));
        self.findings_so_far()
    }

    /// Reports on what has been evaluated up to now.
    pub fn findings_so_far(&self) -> Vec<Diagnostic> {
        let mut found = self.explain(self.findings.take());
        found.extend(warnings::about_sources(self));
        found.extend(warnings::always_unequal(self));
        found.extend(self.context.limit_warnings());
        found
    }

    /// Evaluates everything, and gives only the places that errors would blame.
    pub(super) fn errors_by_place(&self) -> foldhash::HashSet<Span> {
        self.visit(&self.instance(0));
        self.findings.take().places()
    }

    /// The value of an expression in the root module, or what is wrong with it.
    pub fn expression(&self, expr: &Expr) -> Result<Value, Vec<Diagnostic>> {
        let root = self.instance(0);
        let frame = Frame {
            run: self,
            instance: &root,
            each: &Each::None,
        };
        let mut evaluator = Evaluator::new(self.context, &frame);
        let value = evaluator.value(expr);
        let failed = evaluator
            .failures
            .into_iter()
            .take(10)
            .map(|failure| self.blame(&failure, &Site::new(&root, expr), None));
        let failed: Vec<Diagnostic> = failed.collect();
        if failed.is_empty() {
            Ok(value)
        } else {
            Err(failed)
        }
    }

    /// Evaluates everything, and gives each result that leaves the configuration: outputs and resources' arguments.
    pub fn results(&self) -> Vec<Value> {
        self.results.replace(Some(Vec::new()));
        self.visit(&self.instance(0));
        self.results.take().unwrap_or_default()
    }

    fn keep(&self, result: Value) {
        self.results
            .borrow_mut()
            .iter_mut()
            .for_each(|results| results.push(result.clone()));
    }

    fn visit(&self, instance: &Instance) {
        let module = self.module(instance);
        for index in 0..module.variables.len() {
            self.variable(instance, index);
        }
        for index in 0..module.locals.len() {
            self.local(instance, index);
        }
        for index in 0..module.calls.len() {
            self.visit_call(instance, index);
        }
        for (index, resource) in module.resources.iter().enumerate() {
            let site = Site::bare(instance).under(resource.repetition.expr());
            for each in self
                .resource(instance, index)
                .into_iter()
                .flat_map(|(expansion, _)| expansion.instances())
            {
                let failed = resource.conditions.iter().filter(|rule| {
                    !self.condition_holds(site.clone(), rule, instance, &each, None)
                });
                if failed.count() == 0 {
                    self.within(site.clone(), instance, &each, |evaluator| {
                        self.visit_body(evaluator, &resource.body, &site)
                    });
                }
            }
        }
        for (index, output) in module.outputs.iter().enumerate() {
            let value = self.output(instance, index);
            if instance.parent.is_none() {
                self.refuse_exposure(output, &value);
                self.keep(value);
            }
        }
        // A false assertion only makes the engine warn.
        for rule in &module.assertions {
            self.within(
                Site::bare(instance).under(rule.expressions()),
                instance,
                &Each::None,
                |evaluator| conditions::evaluate(evaluator, rule),
            );
        }
        for body in &module.providers {
            let site = Site::bare(instance).in_provider();
            self.within(site.clone(), instance, &Each::None, |evaluator| {
                self.visit_body(evaluator, body, &site)
            });
        }
    }

    fn visit_call(&self, instance: &Instance, index: usize) {
        let Some((expansion, children)) = self.children(instance, index) else {
            return;
        };
        children.iter().for_each(|child| self.visit(child));
        // The engine evaluates the arguments of a module that is opaque here, too.
        let call = &self.module(instance).calls[index];
        for each in expansion.instances().filter(|_| children.is_empty()) {
            for expr in call.arguments.iter().map(|argument| &argument.value) {
                let site = Site::new(instance, expr).under(call.repetition.expr());
                self.keep(self.within(site, instance, &each, |evaluator| evaluator.value(expr)));
            }
        }
    }

    fn visit_body(&self, evaluator: &mut Evaluator<'_>, body: &'a Body, site: &Site<'a>) {
        let latent = &self.module(&self.instance(site.instance)).latent_problems;
        let record = |evaluator: &mut Evaluator<'_>, expr: &'a Expr| {
            for problem in latent
                .iter()
                .filter(|problem| expr.span.contains(problem.span()))
            {
                self.findings.borrow_mut().add_ready(
                    expr.span,
                    problem.code,
                    problem.span(),
                    || problem.clone(),
                );
            }
            if !evaluator.failures.is_empty() {
                self.record(&site.clone().under([expr]), evaluator.failures.drain(..));
            }
        };
        for attribute in &body.attributes {
            self.keep(evaluator.value(&attribute.value));
            record(evaluator, &attribute.value);
        }
        for block in &body.blocks {
            let Some((iterator, expr, content)) = dynamic_block(block) else {
                if block.kind.text != "dynamic" {
                    self.visit_body(evaluator, &block.body, site);
                }
                continue;
            };
            let collection = evaluator.value(expr);
            if collection.is_known() && !collection.is_collection() {
                evaluator.needs(
                    Actor::Word("dynamic"),
                    expr.span,
                    expr.span,
                    &collection,
                    "a list, set or map in `for_each`",
                );
            }
            record(evaluator, expr);
            if collection.child_count() == 0
                || !self.context.spend(4 * collection.child_count(), expr.span)
            {
                continue;
            }
            let site = site.clone().under([expr]);
            for (key, value) in collection.pairs() {
                let each = Value::object(vec![Entry::new("key", key), Entry::new("value", value)]);
                evaluator.binding(iterator.into(), each, |evaluator| {
                    self.visit_body(evaluator, content, &site)
                });
            }
        }
    }

    fn refuse_exposure(&self, output: &'a Output, value: &Value) {
        if output.mark > Mark::Plain
            || value.deep_mark() < Mark::Sensitive
            || self.prepared.is_partial()
        {
            return;
        }
        let source = self.sensitive_source(&output.value);
        let what = source.map_or("a sensitive value".to_owned(), |variable| {
            format!("the sensitive `var.{}`", variable.name)
        });
        let exposed = Diagnostic::error(
            Code::SensitiveOutput,
            format!("the output `{}` would show {what}", output.name),
        )
        .at(output.header, "not marked sensitive")
        .with(
            source.map_or(Span::NONE, |variable| variable.header),
            "declared sensitive here",
        )
        .with(output.value.span, "it is part of this value")
        .help("add `sensitive = true` to the output, or leave the secret out of it");
        self.findings
            .borrow_mut()
            .add_ready(output.header, exposed.code, output.header, || exposed);
    }
}
