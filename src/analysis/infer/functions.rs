//! What each function tells about its arguments.

use super::Kind;
use super::flow::{Absence, Analyser, Carrier, Flow, elements, unsure, whole_parts};
use crate::base::source::Span;
use crate::lang::functions::{self, Param};
use crate::lang::syntax::{Call, Expr, ExprKind};
use crate::lang::value::Type;

const SEES_ALL: &str = "goes to a function that sees all of it";
const COMPARED: &str = "is compared with other elements";

impl Analyser<'_> {
    pub(super) fn function(&mut self, call: &Call, span: Span) -> Flow {
        let name = call.name.text.trim_start_matches("core::");
        match (name, &call.arguments[..]) {
            _ if call.expands => self.opaque_call(call),
            ("try", [first, rest @ ..]) => self.first_success(first, rest),
            ("can", [tested]) => {
                self.attempt(tested, Absence::FallsBack(None));
                Flow::new()
            }
            ("lookup", [map, key, default @ ..]) => self.lookup(map, key, default.first()),
            ("length", [value]) => {
                self.items_of(value, None);
                Flow::new()
            }
            ("keys", [map]) => {
                let mut result = self.rearranged(map, Kind::Map);
                result.retain(|carrier| matches!(carrier, Carrier::TypeOf(_)));
                result
            }
            ("values", [map]) => self.rearranged(map, Kind::Map),
            ("reverse", [list]) => self.rearranged(list, Kind::List),
            ("slice", [list, bounds @ ..]) => {
                self.operands(bounds, &Type::Number);
                unsure(&self.rearranged(list, Kind::List))
            }
            ("element", [list, index]) => {
                self.needs(index, &Type::Number);
                unsure(&self.items_of(list, Some(Kind::List)))
            }
            ("coalescelist", lists) => {
                let each = lists.iter();
                unsure(&each.flat_map(|list| self.flow(list)).collect())
            }
            // With a tuple among them, the result is a tuple. Lists alone would be given one element type.
            ("concat", lists) if lists.iter().any(is_tuple) => {
                let each = lists.iter();
                let items = each.flat_map(|list| self.items_of(list, Some(Kind::List)));
                elements(items.collect())
            }
            ("contains" | "index", [list, wanted]) => {
                self.compared_elements(list, span);
                self.shows(wanted, COMPARED);
                Flow::new()
            }
            ("toset" | "tolist" | "distinct", [list]) => self.compared_elements(list, span),
            ("flatten", [lists]) => self.flatten(lists),
            ("sum", [numbers]) => {
                self.all_convert(numbers, &Type::Number);
                Flow::new()
            }
            ("tostring", [value]) => self.operands([value], &Type::String),
            ("tonumber", [value]) => self.operands([value], &Type::Number),
            ("tobool", [value]) => self.operands([value], &Type::Bool),
            _ => self.by_signature(call, name),
        }
    }

    fn opaque_call(&mut self, call: &Call) -> Flow {
        for argument in &call.arguments {
            self.escapes(argument, SEES_ALL);
        }
        Flow::new()
    }

    fn by_signature(&mut self, call: &Call, name: &str) -> Flow {
        let Some(function) = functions::find(name) else {
            return self.opaque_call(call);
        };
        let is_encoder = matches!(name, "format" | "jsonencode" | "yamlencode");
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
