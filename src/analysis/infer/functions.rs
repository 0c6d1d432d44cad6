//! What each function needs of its arguments, and which of their parts end up in its result.

use super::CollectionKind;
use super::flow::{Absence, Carrier, Carriers, UseFinder, conditional, elements, whole_parts};
use crate::base::source::Span;
use crate::lang::functions::{self, Fallback, Flow, Param, Selection};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind};
use crate::lang::value::Type;

const SEES_ALL: &str = "goes to a function that sees all of it";
const COMPARED: &str = "is compared with other elements";

impl UseFinder<'_> {
    pub(super) fn function(&mut self, call: &Call, span: Span) -> Carriers {
        let Some(function) = call
            .builtin
            .filter(|_| !call.expands)
            .map(functions::signature)
        else {
            return self.opaque_call(call);
        };
        match (function.flow, &call.arguments[..]) {
            (Flow::FirstOf(Fallback::OnError), [first, rest @ ..]) => {
                self.first_success(first, rest)
            }
            (Flow::Lookup, [map, key, default @ ..]) => self.lookup(map, key, default.first()),
            (Flow::Keys, [map]) => {
                let mut result = self.rearranged(map, CollectionKind::Map);
                result.retain(|carrier| matches!(carrier, Carrier::TypeOf(_)));
                result
            }
            (Flow::Values, [map]) => self.rearranged(map, CollectionKind::Map),

            (Flow::Elements(Selection::ByPosition), [list, bounds @ ..]) => {
                self.operands(bounds, &Type::Number);
                conditional(&self.rearranged(list, CollectionKind::List))
            }
            (Flow::Element, [list, index]) => {
                self.needs(index, &Type::Number);
                conditional(&self.items_of(list, Some(CollectionKind::List)))
            }
            (Flow::FirstOf(Fallback::OnEmpty), lists) => {
                let each = lists.iter();
                conditional(&each.flat_map(|list| self.flow(list)).collect())
            }
            (Flow::Flattened, [lists]) => self.flatten(lists),
            (Flow::Same, [value]) if function.result_type().is_primitive() => {
                self.operands([value], &function.result_type())
            }
            _ => self.by_own_rule(function.id, call, span),
        }
    }

    /// The functions whose signatures do not say all that they need of an argument's type.
    fn by_own_rule(&mut self, function: Builtin, call: &Call, span: Span) -> Carriers {
        match (function, &call.arguments[..]) {
            (Builtin::Can, [tested]) => {
                self.attempt(tested, Absence::FallsBack(None));
                Carriers::new()
            }
            (Builtin::Length, [value]) => {
                self.items_of(value, None);
                Carriers::new()
            }
            (Builtin::Reverse, [list]) => self.rearranged(list, CollectionKind::List),
            // With a tuple among them, the result is a tuple. Lists alone would be given one element type.
            (Builtin::Concat, lists) if lists.iter().any(is_tuple) => {
                let each = lists.iter();
                let items = each.flat_map(|list| self.items_of(list, Some(CollectionKind::List)));
                elements(items.collect())
            }
            (Builtin::Contains | Builtin::Index, [list, wanted]) => {
                self.compared_elements(list, span);
                self.escapes_as_data(wanted, COMPARED);
                Carriers::new()
            }
            (Builtin::ToSet | Builtin::ToList | Builtin::Distinct, [list]) => {
                self.compared_elements(list, span)
            }

            (Builtin::Sum, [numbers]) => {
                self.all_convert(numbers, &Type::Number);
                Carriers::new()
            }
            _ => self.by_signature(call, function),
        }
    }

    fn opaque_call(&mut self, call: &Call) -> Carriers {
        for argument in &call.arguments {
            self.escapes(argument, SEES_ALL);
        }
        Carriers::new()
    }

    fn by_signature(&mut self, call: &Call, id: Builtin) -> Carriers {
        let function = functions::signature(id);
        let is_encoder = matches!(
            id,
            Builtin::Format | Builtin::JsonEncode | Builtin::YamlEncode
        );
        for (index, argument) in call.arguments.iter().enumerate() {
            match function.param(index) {
                Some(param @ (Param::String | Param::Number)) => self.needs(argument, param.ty()),
                Some(Param::Strings) => self.all_convert(argument, &Type::String),
                Some(Param::Bools) => self.all_convert(argument, &Type::Bool),
                _ if is_encoder => self.escapes_as_data(argument, SEES_ALL),
                _ => self.escapes(argument, SEES_ALL),
            }
        }
        Carriers::new()
    }

    fn items_of(&mut self, collection: &Expr, kind: Option<CollectionKind>) -> Carriers {
        let flow = self.flow(collection);
        self.items(&flow, kind)
    }

    /// A collection of the same elements, whose own type depends on that of the argument.
    fn rearranged(&mut self, collection: &Expr, kind: CollectionKind) -> Carriers {
        let flow = self.flow(collection);
        let mut result = elements(self.items(&flow, Some(kind)));
        for carrier in flow {
            if let Carrier::Part { part, .. } | Carrier::TypeOf(part) = carrier {
                result.push(Carrier::TypeOf(part));
            }
        }
        result
    }

    /// For a function that compares the elements of a list, or gives them one type.
    fn compared_elements(&mut self, list: &Expr, span: Span) -> Carriers {
        let (types, items): (Carriers, Carriers) = self
            .rearranged(list, CollectionKind::List)
            .into_iter()
            .partition(|carrier| matches!(carrier, Carrier::TypeOf(_)));
        self.escape(&items, span, COMPARED);
        types
    }

    fn all_convert(&mut self, list: &Expr, ty: &Type) {
        let items = self.items_of(list, Some(CollectionKind::List));
        self.converts(&items, ty, list.span);
    }

    /// Lists that the configuration builds are opened. A variable's own part may be a list or not, so it escapes.
    fn flatten(&mut self, lists: &Expr) -> Carriers {
        let mut pending = self.flow(lists);
        let mut flat = Carriers::new();
        while let Some(carrier) = pending.pop() {
            match &carrier {
                Carrier::Elements(inner) => {
                    // A built map looks the same here as a built list, so it is also kept whole.
                    pending.extend_from_slice(inner);
                    flat.push(carrier);
                }
                Carrier::Attribute(..) | Carrier::TypeOf(_) => flat.push(carrier),
                Carrier::Part { .. } => {
                    let reason = "goes to `flatten()`, which opens any list in it";
                    self.escape(&[carrier], lists.span, reason);
                }
            }
        }
        elements(flat)
    }

    fn attempt(&mut self, expr: &Expr, absence: Absence) -> Carriers {
        let outer = std::mem::replace(&mut self.may_fail, true);
        let flow = self.guarded(|this| this.flow_with(expr, absence));
        self.may_fail = outer;
        flow
    }

    fn first_success(&mut self, first: &Expr, rest: &[Expr]) -> Carriers {
        let [next, after @ ..] = rest else {
            return self.guarded(|this| this.flow(first));
        };
        let mut flow = self.attempt(first, Absence::FallsBack(self.constant(next)));
        flow.extend(self.first_success(next, after));
        flow
    }

    fn lookup(&mut self, map: &Expr, key: &Expr, default: Option<&Expr>) -> Carriers {
        self.needs(key, &Type::String);
        let flow = self.flow(map);
        let absence = match default {
            Some(default) => Absence::FallsBack(self.constant(default)),
            None => Absence::Fails,
        };
        let found = match key.as_text() {
            Some(name) => self.member(&flow, name, absence),
            None => conditional(&self.items(&flow, Some(CollectionKind::Map))),
        };
        if let Some(default) = default {
            let sample = self.sample_of(default);
            for part in whole_parts(&flow) {
                self.usage.parts[part].lookup_defaults.push(sample.clone());
            }
            // In a map, the default is converted to a type that is not known here.
            self.escapes(default, "is the default of a `lookup()`");
        }
        found
    }
}

fn is_tuple(expr: &Expr) -> bool {
    match &expr.ungrouped().kind {
        ExprKind::Tuple(_) => true,
        ExprKind::For(each) => each.key.is_none(),
        _ => false,
    }
}
