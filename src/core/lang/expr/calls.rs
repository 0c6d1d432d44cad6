//! Function calls: their arguments, their cost, and what they read.

use super::call_cache::CallCache;
use super::{Actor, Evaluator, Failure, Names, is_static, read_type};
use crate::base::flavor::Feature;
use crate::base::source::Span;
use crate::lang::functions::{self, BadArgument, Fault, Flow, Function};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind};
use crate::lang::value::{Kind, Number, Origin, Type, Value};

type Expanded = (Value, Span);

/// An element takes about this many times the memory that a step stands for.
const STEPS_PER_ELEMENT: usize = 3;

/// What a call needs that the older engines lack.
fn newer_feature(function: Builtin, values: &[Value]) -> Option<Feature> {
    let is_negative = |index: &Value| {
        index
            .as_number()
            .and_then(Number::as_i64)
            .is_some_and(|index| index < 0)
    };
    match values {
        [list, index] if function == Builtin::Element && is_negative(index) => {
            Some(match list.ty_of_elements() {
                Some(_) => Feature::NegativeListIndex,
                None => Feature::NegativeTupleIndex,
            })
        }
        _ => Feature::of_function(function),
    }
}

impl Evaluator<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, call: &Call, at: Span) -> Value {
        if matches!(self.names, Names::None) {
            let name = Value::OPAQUE.at(self.origin(at));
            return self.fail(
                Actor::Key,
                at,
                at,
                &name,
                Fault::NotConstant { is_call: true },
            );
        }
        let function = call.builtin.map(functions::signature);
        let function = function.filter(|function| function.exists_in(self.context.host.flavor));
        match (function.map(|function| function.id), &call.arguments[..]) {
            (Some(Builtin::Try | Builtin::Can | Builtin::Convert), _) if call.expands => {
                return Value::OPAQUE;
            }
            (Some(Builtin::Try), [_, ..]) => return self.first_success(&call.arguments, at),
            (Some(Builtin::Can), [argument]) => return self.succeeds(argument, at),
            (Some(Builtin::Convert), [value, ty]) => return self.convert_to(call, value, ty, at),
            (Some(Builtin::Convert), _) => return Value::OPAQUE,
            _ => {}
        }
        let name = function.map_or(call.name.text.as_str(), |function| function.name);
        if let Names::Scope(scope) = self.names
            && scope.defines(name)
        {
            return match self.arguments(call, Actor::Word("..."), at) {
                Ok((values, _)) => scope.call(name, &values, at),
                Err(unknown) => unknown,
            };
        }
        let Some(function) = function else {
            return self.unknown_function(call, at);
        };
        let actor = Actor::Function(function.name);
        let (values, expanded) = match self.arguments(call, actor, at) {
            Ok(values) => values,
            Err(unknown) => return unknown,
        };
        if newer_feature(function.id, &values).is_some_and(|feature| !self.context.has(feature, at))
        {
            let culprit = values.last().cloned().unwrap_or(Value::OPAQUE);
            return self.needs(actor, at, at, &culprit, "a newer engine");
        }
        if let (Flow::Decoded(_), [text], [subject]) =
            (function.flow, &values[..], &call.arguments[..])
            && let Some(decoded) = self.decode(function, text, subject.span, at)
        {
            return decoded;
        }
        match function.flow {
            Flow::TemplateFile | Flow::TemplateText if values.len() == 2 => {
                self.render(function, call, &values, at)
            }
            _ => self.apply(function, call, values, expanded, at),
        }
    }

    /// The engine evaluates the arguments of a provider's function as usual. It may evaluate those of a built-in
    /// one that is unknown here in a way of its own, as it does for `try`.
    fn unknown_function(&mut self, call: &Call, at: Span) -> Value {
        if !call.name.text.starts_with("provider::") {
            self.evaluate_for_reads(&call.arguments);
            return Value::OPAQUE;
        }
        self.arguments(call, Actor::Word("..."), at)
            .err()
            .unwrap_or(Value::OPAQUE)
    }

    fn apply(
        &mut self,
        function: &Function,
        call: &Call,
        mut values: Vec<Value>,
        expanded: Option<Expanded>,
        at: Span,
    ) -> Value {
        // Whether `try` or `can` succeeds on such a call is not known.
        let is_disputed = function.depends_on_version(&values);
        let may_be_too_new = function.may_be_too_new(&values, self.context.host.flavor);
        self.uncertainty.version_differences += usize::from(is_disputed || may_be_too_new);
        // Not even the current versions agree, so its success is not likely either.
        self.uncertainty.fallible_operations += usize::from(is_disputed);
        self.note_uses(function.flow, &values, at);
        let is_large = |value: &Value| CallCache::is_worth_caching(value.weight());
        let may_be_cached = values.iter().any(is_large) || function.name.starts_with("file");
        if may_be_cached && let Some(result) = self.context.call_cache.borrow().get(at, &values) {
            return result;
        }
        // The call converts its arguments in place.
        let given = may_be_cached.then(|| values.clone());

        let outcome = function.call(&mut values, &self.context.host);
        let result = outcome.as_ref().unwrap_or(&Value::OPAQUE);
        // A call that builds a collection costs more, so that the budget bounds memory too.
        let weight = if result.is_collection() {
            STEPS_PER_ELEMENT
        } else {
            1
        };
        let cost = function.steps(&values, result) * weight + self.context.host.extra_steps.take();
        if !self.context.spend(cost, at) {
            return Value::OPAQUE;
        }
        let actor = Actor::Function(function.name);
        match (outcome, expanded) {
            (Ok(_), _)
                if function.relies_on_no_mark(&values)
                    && !self.has_exact_marks(&call.arguments[0]) =>
            {
                Value::OPAQUE
            }
            (Ok(mut result), _) => {
                // Which keys it has is decided by the mappings, whatever inputs lie deeper in them.
                if function.flow == Flow::Merged && result.is_known() {
                    result.origin = Origin::combined(values.iter().map(|value| value.origin));
                }
                if let Some(given) = given.filter(|_| CallCache::is_worth_caching(cost)) {
                    self.context
                        .call_cache
                        .borrow_mut()
                        .remember(at, given, &result);
                }
                result
            }
            (Err(refusals), Some((list, span)))
                if matches!(*refusals[0].fault, Fault::Arity { .. }) =>
            {
                self.needs(
                    actor,
                    at,
                    span,
                    &list,
                    "one element for each of its arguments",
                )
            }
            (Err(refusals), _) => self.refuse_arguments(actor, call, at, refusals),
        }
    }

    /// Records which keys a call reads, misses or counts.
    fn note_uses(&self, flow: Flow, values: &[Value], at: Span) {
        match (flow, values) {
            (Flow::Lookup, [map, key, ..]) if let Some(name) = key.as_str() => {
                let mut events = self.context.events.borrow_mut();
                match map.as_mapping().and_then(|mapping| mapping.entry(name)) {
                    Some(entry) => events.read(entry),
                    None => events.missed(map, key, at, || None),
                }
            }
            (Flow::Merged, [.., defaults, over]) => {
                self.context.events.borrow_mut().merged(defaults, over)
            }
            (Flow::Keys | Flow::Values, [map]) => self.track(|tracker| tracker.use_keys(map)),
            _ => {}
        }
    }

    /// Whether an expression that has no mark here has none in any engine. A computed value may have: some engines
    /// take one from the arm that is not chosen, from deep inside what is compared with null, or from what is opaque.
    fn has_exact_marks(&self, expr: &Expr) -> bool {
        match &expr.ungrouped().kind {
            ExprKind::Literal(_) => true,
            ExprKind::Tuple(items) => items.iter().all(|item| self.has_exact_marks(item)),
            ExprKind::Object(items) => items
                .iter()
                .all(|(key, value)| self.has_exact_marks(key) && self.has_exact_marks(value)),
            ExprKind::Reference(root, steps) => {
                let is_in_root = matches!(self.names, Names::Scope(scope) if scope.is_root());
                is_in_root && root == "var" && steps.iter().all(is_static)
            }
            _ => false,
        }
    }

    /// The values of the arguments and the list that `...` expanded, or else the result of a call that cannot be made.
    fn arguments(
        &mut self,
        call: &Call,
        actor: Actor,
        at: Span,
    ) -> Result<(Vec<Value>, Option<Expanded>), Value> {
        let before = self.failures.len();
        let mut values = self.eval_each(&call.arguments);
        let expanded = values
            .pop_if(|_| call.expands)
            .zip(call.arguments.last().map(|expr| expr.span));
        if let Some((last, span)) = &expanded {
            match last.kind {
                Kind::Sequence(_) => values.extend(
                    last.items()
                        .iter()
                        .map(|item| item.clone().marked(last.mark)),
                ),
                Kind::Opaque(_) => {
                    // The engine does not evaluate the other arguments while their number is unknown.
                    self.failures.truncate(before);
                    return Err(Value::OPAQUE);
                }
                Kind::Failed(_) => {}
                _ => return Err(self.needs(actor, at, *span, last, "a list before `...`")),
            }
        }
        if self.failures.len() > before {
            Err(Value::failed(Type::Any))
        } else {
            Ok((values, expanded))
        }
    }

    pub(super) fn refuse_arguments(
        &mut self,
        actor: Actor,
        call: &Call,
        at: Span,
        refusals: Vec<BadArgument>,
    ) -> Value {
        let span_of = |index: usize| {
            call.arguments
                .get(index)
                .or(call.arguments.last())
                .map_or(at, |expr| expr.span)
        };
        for BadArgument {
            argument,
            culprit,
            is_part,
            mut fault,
            secrecy,
            is_disputed,
        } in refusals
        {
            match &mut *fault {
                Fault::Limit(limit) => return self.past(*limit, at),
                Fault::MissingKey {
                    collection_span, ..
                } => *collection_span = span_of(0),
                _ => {}
            }
            let subject = argument.map_or(at, span_of);
            self.record(Failure {
                is_part,
                secrecy,
                is_disputed,
                ..Failure::new(actor, at, subject, culprit, *fault)
            });
        }
        Value::failed(Type::Any)
    }

    fn convert_to(&mut self, call: &Call, value: &Expr, ty: &Expr, at: Span) -> Value {
        let (value, mut problems) = (self.eval(value), Vec::new());
        if !self.context.has(Feature::Function(Builtin::Convert), at) {
            return self.needs(Actor::Function("convert"), at, at, &value, "a newer engine");
        }
        let constraint = read_type(ty, self.context, &mut problems);
        let Some(constraint) = constraint.filter(|_| problems.is_empty()) else {
            return Value::OPAQUE;
        };
        // The engine may give a result of no known type for an opaque value.
        if value.is_opaque() {
            return Value::OPAQUE;
        }
        constraint.accept(&value).unwrap_or_else(|mismatches| {
            let refusals = mismatches
                .into_iter()
                .map(|mismatch| BadArgument::mismatch(0, mismatch))
                .collect();
            self.refuse_arguments(Actor::Function("convert"), call, at, refusals)
        })
    }
}
