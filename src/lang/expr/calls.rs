//! Function calls: their arguments, their cost, and what they read.

use super::memo::Memo;
use super::{Actor, Evaluator, Failure, Names, is_static, read_type};
use crate::base::flavor::{Feature, Flavor};
use crate::base::source::Span;
use crate::lang::functions::{self, BadArgument, Fault, Function};
use crate::lang::syntax::{Call, Expr, ExprKind};
use crate::lang::value::{Kind, Number, Origin, Type, Value};

type Expanded = (Value, Span);

/// An element takes about this many times the memory that a step stands for.
const STEPS_PER_ELEMENT: usize = 3;

/// What a call needs that the older engines lack.
fn newer_feature(function: &'static str, values: &[Value]) -> Option<Feature> {
    let is_negative = |index: &Value| {
        index
            .as_number()
            .and_then(Number::as_i64)
            .is_some_and(|index| index < 0)
    };
    match values {
        [_, index] if function == "element" && is_negative(index) => Some(Feature::NegativeElement),
        _ => Feature::of_function(function),
    }
}

impl Evaluator<'_> {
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
        let flavor = self.context.host.flavor;
        let name = call
            .name
            .text
            .strip_prefix("core::")
            .unwrap_or(&call.name.text);
        match (name, &call.arguments[..]) {
            ("try" | "can" | "convert", _) if call.expands => return Value::OPAQUE,
            ("try", [_, ..]) => return self.first_success(&call.arguments, at),
            ("can", [argument]) => return self.succeeds(argument, at),
            ("convert", [value, ty]) if flavor == Flavor::Terraform => {
                return self.convert_to(call, value, ty, at);
            }
            _ => {}
        }
        if let Names::Scope(scope) = self.names
            && scope.defines(name)
        {
            return match self.arguments(call, Actor::Word("..."), at) {
                Ok((values, _)) => {
                    let result = scope.call(name, &values, at);
                    self.opaque_reads += usize::from(result.has_opaque());
                    result
                }
                Err(unknown) => unknown,
            };
        }
        let function = functions::find(name).filter(|function| function.exists_in(flavor));
        let renderer = ["templatefile", "templatestring"]
            .into_iter()
            .find(|renderer| *renderer == name);
        let Some(known) = function.map(|function| function.name).or(renderer) else {
            return self.unknown_function(call, at);
        };
        let (values, expanded) = match self.arguments(call, Actor::Function(known), at) {
            Ok(values) => values,
            Err(unknown) => return unknown,
        };
        if newer_feature(known, &values).is_some_and(|feature| !self.context.has(feature, at)) {
            let culprit = values.last().cloned().unwrap_or(Value::OPAQUE);
            return self.needs(Actor::Function(known), at, at, &culprit, "a newer engine");
        }
        if let ([text], [subject]) = (&values[..], &call.arguments[..])
            && let Some(decoded) = self.decode(known, text, subject.span, at)
        {
            return decoded;
        }
        match function {
            Some(function) => self.apply(function, call, values, expanded, at),
            None => self.render(known, call, &values, at),
        }
    }

    /// The engine evaluates the arguments of a provider's function as usual. It may evaluate those of a built-in
    /// one that is unknown here in a way of its own, as it does for `try`.
    fn unknown_function(&mut self, call: &Call, at: Span) -> Value {
        if !call.name.text.starts_with("provider::") {
            self.glance_at(&call.arguments);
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
        let is_disputed = function.depends_on_version(&values)
            || function.may_be_too_new(&values, self.context.host.flavor);
        self.opaque_reads += usize::from(is_disputed);
        self.note_uses(function.name, &values, at);
        if let Some(result) = self.context.memo.borrow().recall(at, &values) {
            return result;
        }
        // The call converts its arguments in place.
        let is_large = values.iter().any(|value| Memo::is_worth(value.weight()));
        let given = (is_large || function.name.starts_with("file")).then(|| values.clone());

        let outcome = function.call(&mut values, &self.context.host);
        let result = outcome.as_ref().unwrap_or(&Value::OPAQUE);
        // What builds a collection costs more, so that the budget bounds memory too.
        let weight = if result.is_collection() {
            STEPS_PER_ELEMENT
        } else {
            1
        };
        let cost = function.steps(&values, result) * weight + self.context.host.unbilled.take();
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
                if function.name == "merge" && result.is_known() {
                    result.origin = Origin::combined(values.iter().map(|value| value.origin));
                }
                if let Some(given) = given.filter(|_| Memo::is_worth(cost)) {
                    self.context.memo.borrow_mut().remember(at, given, &result);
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

    /// Records which keys a call reads, looks for in vain, or counts.
    fn note_uses(&self, function: &str, values: &[Value], at: Span) {
        match (function, values) {
            ("lookup", [map, key, ..]) if let Some(name) = key.as_str() => {
                let mut events = self.context.events.borrow_mut();
                match map.as_mapping().and_then(|mapping| mapping.entry(name)) {
                    Some(entry) => events.read(entry),
                    None => events.missed(map, key, at, || None),
                }
            }
            ("merge", [.., defaults, over]) => {
                self.context.events.borrow_mut().merged(defaults, over)
            }
            ("keys" | "values", [map]) => self.watch(|watch| watch.use_keys(map)),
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
        let mut values: Vec<Value> = call
            .arguments
            .iter()
            .map(|argument| self.eval(argument))
            .collect();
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
                Kind::Opaque => {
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
        let constraint = read_type(ty, self.context, &mut problems);
        let Some(constraint) = constraint.filter(|_| problems.is_empty()) else {
            return Value::OPAQUE;
        };
        constraint.accept(&value).unwrap_or_else(|mismatches| {
            let refusals = mismatches
                .into_iter()
                .map(|mismatch| BadArgument::mismatch(0, mismatch))
                .collect();
            self.refuse_arguments(Actor::Function("convert"), call, at, refusals)
        })
    }
}
