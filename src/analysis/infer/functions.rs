//! What each function tells about its arguments.

use super::Kind;
use super::flow::{Absence, Analyser, Carrier, Flow, elements, unsure, whole_parts};
use crate::base::source::Span;
use crate::lang::functions::{self, Fallback, Flow as Passes, Param, Selection};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind};
use crate::lang::value::Type;

const SEES_ALL: &str = "goes to a function that sees all of it";
const COMPARED: &str = "is compared with other elements";

impl Analyser<'_> {
    pub(super) fn function(&mut self, call: &Call, span: Span) -> Flow {
        let Some(function) = call
            .builtin
            .filter(|_| !call.expands)
            .map(functions::signature)
        else {
            return self.opaque_call(call);
        };
        match (function.flow, &call.arguments[..]) {
            (Passes::FirstOf(Fallback::OnError), [first, rest @ ..]) => {
                self.first_success(first, rest)
            }
            (Passes::Lookup, [map, key, default @ ..]) => self.lookup(map, key, default.first()),
            (Passes::Keys, [map]) => {
                let mut result = self.rearranged(map, Kind::Map);
                result.retain(|carrier| matches!(carrier, Carrier::TypeOf(_)));
                result
            }
            (Passes::Values, [map]) => self.rearranged(map, Kind::Map),

            (Passes::Elements(Selection::ByPosition), [list, bounds @ ..]) => {
                self.operands(bounds, &Type::Number);
                unsure(&self.rearranged(list, Kind::List))
            }
            (Passes::Element, [list, index]) => {
                self.needs(index, &Type::Number);
                unsure(&self.items_of(list, Some(Kind::List)))
            }
            (Passes::FirstOf(Fallback::OnEmpty), lists) => {
                let each = lists.iter();
                unsure(&each.flat_map(|list| self.flow(list)).collect())
            }
            (Passes::Flattened, [lists]) => self.flatten(lists),
            (Passes::Same, [value]) if function.result_type().is_primitive() => {
                self.operands([value], &function.result_type())
            }
            _ => self.by_own_rule(function.id, call, span),
        }
    }

    /// The functions whose signatures do not say all that they need of an argument's type.
    fn by_own_rule(&mut self, function: Builtin, call: &Call, span: Span) -> Flow {
        match (function, &call.arguments[..]) {
            (Builtin::Can, [tested]) => {
                self.attempt(tested, Absence::FallsBack(None));
                Flow::new()
            }
            (Builtin::Length, [value]) => {
                self.items_of(value, None);
                Flow::new()
            }
            (Builtin::Reverse, [list]) => self.rearranged(list, Kind::List),
            // With a tuple among them, the result is a tuple. Lists alone would be given one element type.
            (Builtin::Concat, lists) if lists.iter().any(is_tuple) => {
                let each = lists.iter();
                let items = each.flat_map(|list| self.items_of(list, Some(Kind::List)));
                elements(items.collect())
            }
            (Builtin::Contains | Builtin::Index, [list, wanted]) => {
                self.compared_elements(list, span);
                self.shows(wanted, COMPARED);
                Flow::new()
            }
            (Builtin::ToSet | Builtin::ToList | Builtin::Distinct, [list]) => {
                self.compared_elements(list, span)
            }

            (Builtin::Sum, [numbers]) => {
                self.all_convert(numbers, &Type::Number);
                Flow::new()
            }
            _ => self.by_signature(call, function),
        }
    }

    fn opaque_call(&mut self, call: &Call) -> Flow {
        for argument in &call.arguments {
            self.escapes(argument, SEES_ALL);
        }
        Flow::new()
    }

    fn by_signature(&mut self, call: &Call, id: Builtin) -> Flow {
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
                _ if is_encoder => self.shows(argument, SEES_ALL),
                _ => self.escapes(argument, SEES_ALL),
            }
        }
        Flow::new()
    }

    fn items_of(&mut self, collection: &Expr, kind: Option<Kind>) -> Flow {
        let flow = self.flow(collection);
        self.items(&flow, kind)
    }

    /// A collection of the same elements, whose own type depends on that of the argument.
    fn rearranged(&mut self, collection: &Expr, kind: Kind) -> Flow {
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
    fn compared_elements(&mut self, list: &Expr, span: Span) -> Flow {
        let (types, items): (Flow, Flow) = self
            .rearranged(list, Kind::List)
            .into_iter()
            .partition(|carrier| matches!(carrier, Carrier::TypeOf(_)));
        self.escape(&items, span, COMPARED);
        types
    }

    fn all_convert(&mut self, list: &Expr, ty: &Type) {
        let items = self.items_of(list, Some(Kind::List));
        self.converts(&items, ty, list.span);
    }

    /// Lists that the configuration builds are opened. A variable's own part may be a list or not, so it escapes.
    fn flatten(&mut self, lists: &Expr) -> Flow {
        let mut pending = self.flow(lists);
        let mut flat = Flow::new();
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

    fn attempt(&mut self, expr: &Expr, absence: Absence) -> Flow {
        let outer = std::mem::replace(&mut self.may_fail, true);
        let flow = self.guarded(|this| this.flow_with(expr, absence));
        self.may_fail = outer;
        flow
    }

    fn first_success(&mut self, first: &Expr, rest: &[Expr]) -> Flow {
        let [next, after @ ..] = rest else {
            return self.guarded(|this| this.flow(first));
        };
        let mut flow = self.attempt(first, Absence::FallsBack(self.constant(next)));
        flow.extend(self.first_success(next, after));
        flow
    }

    fn lookup(&mut self, map: &Expr, key: &Expr, default: Option<&Expr>) -> Flow {
        self.needs(key, &Type::String);
        let flow = self.flow(map);
        let absence = match default {
            Some(default) => Absence::FallsBack(self.constant(default)),
            None => Absence::Fails,
        };
        let found = match key.as_text() {
            Some(name) => self.member(&flow, name, absence),
            None => unsure(&self.items(&flow, Some(Kind::Map))),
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
