//! What each function tells about its arguments.

use super::Kind;
use super::flow::{Absence, Analyser, Flow, elements};
use crate::eval::Evaluator;
use crate::functions::{self, Param};
use crate::source::Span;
use crate::syntax::{Call, Expr};
use crate::value::{Rank, Type, Value};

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
                self.items_of(map, Some(Kind::Map));
                Flow::new()
            }
            ("values", [map]) => elements(self.items_of(map, Some(Kind::Map))),
            ("element" | "slice", [list, indexes @ ..]) => {
                indexes
                    .iter()
                    .for_each(|index| self.needs(index, &Type::Number));
                let items = self.items_of(list, Some(Kind::List));
                if name == "slice" {
                    elements(items)
                } else {
                    items
                }
            }
            ("concat" | "coalescelist" | "reverse", lists) => elements(
                lists
                    .iter()
                    .flat_map(|list| self.items_of(list, Some(Kind::List)))
                    .collect(),
            ),
            // These compare their elements, or give them one type.
            (
                "toset" | "tolist" | "distinct" | "contains" | "index" | "setunion" | "setsubtract",
                [list, others @ ..],
            ) => {
                let items = self.items_of(list, Some(Kind::List));
                self.escape(&items, span, "is compared with other elements");
                others
                    .iter()
                    .for_each(|other| self.escapes(other, "is compared with other elements"));
                Flow::new()
            }
            ("flatten", [lists]) => self.flatten(lists),
            ("sum", [numbers]) => self.all_convert(numbers, &Type::Number),
            ("tostring" | "tonumber" | "tobool", [value]) => {
                self.needs(
                    value,
                    &[Type::String, Type::Number, Type::Bool]
                        .into_iter()
                        .find(|ty| name.ends_with(ty.keyword()))
                        .unwrap_or(Type::String),
                );
                Flow::new()
            }
            _ => self.by_signature(call, name),
        }
    }

    fn opaque_call(&mut self, call: &Call) -> Flow {
        call.arguments
            .iter()
            .for_each(|argument| self.escapes(argument, "goes to a function that sees all of it"));
        Flow::new()
    }

    fn by_signature(&mut self, call: &Call, name: &str) -> Flow {
        let Some(function) = functions::find(name) else {
            return self.opaque_call(call);
        };
        for (index, argument) in call.arguments.iter().enumerate() {
            match function.param(index) {
                Some(param @ (Param::String | Param::Number)) => self.needs(argument, param.ty()),
                Some(Param::Strings) => drop(self.all_convert(argument, &Type::String)),
                Some(Param::Bools) => drop(self.all_convert(argument, &Type::Bool)),
                _ => self.escapes(argument, "goes to a function that sees all of it"),
            }
        }
        Flow::new()
    }

    fn items_of(&mut self, collection: &Expr, kind: Option<Kind>) -> Flow {
        let flow = self.flow(collection);
        self.items(&flow, kind)
    }

    fn all_convert(&mut self, list: &Expr, ty: &Type) -> Flow {
        let items = self.items_of(list, Some(Kind::List));
        self.converts(&items, ty, list.span);
        Flow::new()
    }

    /// Lists that the configuration builds are opened. A variable's own part may be a list or not, so it escapes.
    fn flatten(&mut self, lists: &Expr) -> Flow {
        use super::flow::Carrier;
        let (mut pending, mut flat) = (self.flow(lists), Flow::new());
        while let Some(carrier) = pending.pop() {
            match &carrier {
                Carrier::Elements(inner) => {
                    // A built map looks the same here as a built list, so it is also kept whole.
                    pending.extend_from_slice(inner);
                    flat.push(carrier);
                }
                Carrier::Attribute(..) => flat.push(carrier),
                Carrier::Part(_) => self.escape(
                    &vec![carrier],
                    lists.span,
                    "goes to `flatten()`, which opens any list in it",
                ),
            }
        }
        elements(flat)
    }

    fn constant(&self, expr: &Expr) -> Option<Value> {
        Some(Evaluator::constant(self.constants, Rank::Default).value(expr))
            .filter(Value::is_wholly_known)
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
        let mut found = match key.as_text() {
            Some(name) => self.member(
                &flow,
                name,
                default.map_or(Absence::Fails, |default| {
                    Absence::FallsBack(self.constant(default))
                }),
            ),
            None => self.items(&flow, Some(Kind::Map)),
        };
        found.extend(default.into_iter().flat_map(|default| self.flow(default)));
        found
    }
}
