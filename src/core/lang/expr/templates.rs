//! String templates, and the functions that render one.

use super::context::Rendered;
use super::events::Rendering;
use super::{Actor, Evaluator, Names, unknown_result};
use crate::base::source::{File, FileKind, Limit, Span, copy_of};
use crate::lang::functions::{BadArgument, Fault, Flow, Function};
use crate::lang::syntax::{Call, Expr, Refusal, parse_template_file};
use crate::lang::value::{Mark, Origin, Rank, Type, Value, print};
use std::sync::Arc;

impl Evaluator<'_> {
    #[inline(never)]
    pub(super) fn template(&mut self, parts: &[Expr], span: Span) -> Value {
        let (mut text, mut origin, mut mark) =
            (String::with_capacity(64), self.origin(span), Mark::Plain);
        let mut unknown = None;
        for part in parts {
            if let Some(literal) = part.as_text() {
                text.push_str(literal);
                continue;
            }
            let value = self.eval(part);
            mark = mark.max(value.mark);
            match self.primitive(value, &Type::String, Actor::Template, part.span, part.span) {
                Some(value) if value.is_known() => {
                    text.push_str(value.as_str().unwrap_or_default());
                    origin = if origin.rank == self.rank && value.origin.rank == self.rank {
                        origin
                    } else {
                        origin.or(value.origin.derived())
                    };
                }
                Some(value) => unknown = Some(unknown_result(unknown, Some(value), Type::String)),
                None => {}
            }
            if text.len() / 16 > Limit::ValueSize.max() {
                return self.past(Limit::ValueSize, span);
            }
        }
        self.context.spend(text.len() / 32, span);
        unknown
            .unwrap_or_else(|| Value::string(copy_of(&text)).at(origin))
            .marked(mark)
    }

    #[inline(never)]
    pub(super) fn repeated(&mut self, each: &Expr) -> Value {
        let parts = self.eval(each);
        if !parts.is_wholly_known() {
            return if parts.has_opaque() {
                Value::opaque(Type::String)
            } else {
                Value::failed(Type::String)
            };
        }
        let text: String = parts.items().iter().filter_map(Value::as_str).collect();
        Value::string(text)
            .at(parts.deep_origin().derived())
            .marked(parts.deep_mark())
    }

    /// `templatefile` or `templatestring`.
    pub(super) fn render(
        &mut self,
        function: &Function,
        call: &Call,
        values: &[Value],
        at: Span,
    ) -> Value {
        let actor = Actor::Function(function.name);
        let ([source, given], [source_expr, given_expr]) = (values, &call.arguments[..]) else {
            return Value::OPAQUE;
        };
        let Some(source) =
            self.primitive(source.clone(), &Type::String, actor, at, source_expr.span)
        else {
            return Value::failed(Type::Any);
        };
        if !source.is_known() || !given.is_known() {
            return Value::OPAQUE;
        }
        if given.as_mapping().is_none() {
            return self.needs(actor, at, given_expr.span, given, "a map or an object");
        }
        let file = match self.template_file(function, &source, at) {
            Ok(Some(file)) => file,
            Ok(None) => return Value::OPAQUE,
            Err(refusal) => return self.refuse_arguments(actor, call, at, vec![refusal]),
        };
        let is_no_name = |key: &Value| {
            key.as_str()
                .is_some_and(|key| key.is_ascii() && !print::is_identifier(key))
        };
        if let Some(key) = given.pairs().map(|(key, _)| key).find(is_no_name) {
            return self.needs(
                actor,
                at,
                given_expr.span,
                &key.marked(given.mark),
                "keys that are valid names",
            );
        }
        if !self.context.spend(100 + file.bytes.len() / 16, at) {
            return Value::OPAQUE;
        }
        let template = parse_template_file(&file);
        if self
            .context
            .rendered
            .borrow_mut()
            .insert((at, file.whole()))
            || source.mark > Mark::Plain
        {
            let rendering = Rendering {
                call: at,
                template: file.clone(),
                source: source.clone(),
            };
            self.context.events.borrow_mut().renderings.push(rendering);
        }
        let before = self.failures.len();
        let result = match &*template {
            Ok(template) => self.rendered(template, given),
            Err(error) => match error.refusal {
                Refusal::Proven { .. } => self.fail(
                    actor,
                    error.span,
                    error.span,
                    &source,
                    Fault::Syntax(error.clone()),
                ),
                Refusal::TooDeep => self.past(Limit::Nesting, error.span),
                Refusal::Unsure => Value::OPAQUE,
            },
        };
        for failure in &mut self.failures[before..] {
            let is_own_text = function.flow == Flow::TemplateText && failure.calls.is_empty();
            if is_own_text
                && matches!(failure.fault, Fault::NotGiven { .. })
                && source.origin.rank > given.origin.rank
            {
                failure.culprit = source.clone();
            }
            failure.calls.push(at);
            failure.secrecy = failure.secrecy.max(source.mark.only_secret());
        }
        if self.failures.len() > before {
            return Value::failed(Type::Any);
        }
        if let Some(text) = result.as_text().filter(|_| file.is_on_disk()) {
            let rendered = Rendered {
                file,
                template,
                given: given.clone(),
            };
            self.context
                .rendered_texts
                .borrow_mut()
                .insert(text.clone(), rendered);
        }
        let origin = Origin::combined([result.origin, source.origin]);
        result
            .at(origin)
            .marked(source.mark.max(given.deep_mark()).only_secret())
    }

    fn template_file(
        &self,
        function: &Function,
        source: &Value,
        at: Span,
    ) -> Result<Option<Arc<File>>, BadArgument> {
        let Some(text) = source
            .as_text()
            .filter(|_| function.flow == Flow::TemplateText)
        else {
            let host = &self.context.host;
            host.note_read(source);
            let opened = host.open(FileKind::Template, source);
            self.context.spend(host.extra_steps.take(), at);
            return opened;
        };
        let mut texts = self.context.template_texts.borrow_mut();
        let file = texts.entry(text.clone()).or_insert_with(|| {
            self.context.sources.add(
                FileKind::Template,
                "<template>".to_owned(),
                text.as_bytes().to_vec(),
            )
        });
        Ok(Some(file.clone()))
    }

    fn rendered(&mut self, template: &Expr, given: &Value) -> Value {
        let mut inner =
            Evaluator::with_names(self.context, Names::Given(given), Rank::Configuration);
        inner.uncertainty = self.uncertainty;
        // A name that was not given is an error even in a part that is never rendered.
        template.free_references(&mut Vec::new(), &mut |reference| {
            if let crate::lang::syntax::ExprKind::Reference(name, _) = &reference.kind
                && given.get(name).is_none()
                && inner.failures.is_empty()
            {
                inner.reference(name, &[], reference.span);
            }
        });
        let result = if inner.failures.is_empty() {
            inner.eval(template)
        } else {
            Value::OPAQUE
        };
        self.uncertainty = inner.uncertainty;
        self.failures.append(&mut inner.failures);
        result
    }
}
