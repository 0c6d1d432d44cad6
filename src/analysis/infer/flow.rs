//! Tracks which parts of the root variables an expression's value holds, and records what is done with them.
//!
//! The value of `{ id = var.net.id }` is `Attribute("id", [Part(net.id)])`. Nothing is evaluated.

use super::{CollectionKind, Escape, Usage, Uses};
use crate::base::ids::{Id, Table};
use crate::base::source::{Sources, Span, Text};
use crate::lang::expr::Context;
use crate::lang::syntax::Expr;
use crate::lang::value::{Type, Value};
use crate::plan::config::{Local, Node, Tree, Variable};
use std::mem;
use std::rc::Rc;

/// What an expression's value may be made of. Anything that holds no part of a root variable is left out.
pub type Carriers = Vec<Carrier>;

#[derive(Clone, PartialEq)]
pub enum Carrier {
    Part {
        part: Id<Uses>,
        /// Every value of the part comes this way, whatever the other inputs are.
        is_unconditional: bool,
    },
    /// A collection whose own type follows that of the part: `slice` makes a list of a list, and a tuple of a tuple.
    TypeOf(Id<Uses>),
    /// A list or a map that the configuration builds.
    Elements(Rc<Carriers>),
    /// An attribute of an object that the configuration builds.
    Attribute(Text, Rc<Carriers>),
}

/// What happens when an attribute that is read is absent.
#[derive(Clone)]
pub enum Absence {
    Fails,
    /// `try` or `lookup` gives this instead; `None` if it is not a constant.
    FallsBack(Option<Value>),
    /// A step before the last in `try`. A null there makes the next step fail, so it acts like an absent attribute.
    FailsAtNextStep,
}

/// What decides whether an expression is evaluated.
#[derive(Clone, Default)]
pub struct Guards {
    /// A condition, a `count` or the like.
    pub is_conditional: bool,
    /// For each loop around it, the parts that the loop goes over. For a use of any other part the loop is a
    /// guard too, since it may have no elements.
    pub loops: Vec<Vec<Id<Uses>>>,
}

pub struct UseFinder<'a> {
    pub usage: &'a mut Usage,
    pub tree: &'a Tree,
    pub constants: &'a Context<'a>,
    pub node: Id<Node>,
    pub variables: Table<Variable, Carriers>,
    pub locals: Table<Local, Option<Carriers>>,
    pub bindings: Vec<(Text, Carriers)>,
    pub guards: Guards,
    /// The expression is inside `try` or `can`, where failing is one of its results.
    pub may_fail: bool,
    pub depth: usize,
}

pub fn analyse(usage: &mut Usage, tree: &Tree, sources: &Sources) {
    let is_unconditional = true;
    let variables = usage.roots.map(|&part| {
        vec![Carrier::Part {
            part,
            is_unconditional,
        }]
    });
    let constants = Context::for_constants(sources);
    UseFinder::new(usage, tree, &constants, Tree::ROOT, variables).module();
}

pub fn elements(flow: Carriers) -> Carriers {
    if flow.is_empty() {
        flow
    } else {
        vec![Carrier::Elements(Rc::new(flow))]
    }
}

pub fn attribute(name: impl Into<Text>, flow: Carriers) -> Carriers {
    if flow.is_empty() {
        flow
    } else {
        vec![Carrier::Attribute(name.into(), Rc::new(flow))]
    }
}

/// The parts that the flow may be as a whole.
pub fn whole_parts(flow: &Carriers) -> impl Iterator<Item = Id<Uses>> {
    flow.iter().filter_map(|carrier| match carrier {
        Carrier::Part { part, .. } => Some(*part),
        _ => None,
    })
}

/// Visits the parts at every depth.
pub fn for_each_part(flow: &[Carrier], visit: &mut impl FnMut(Id<Uses>)) {
    for carrier in flow {
        match carrier {
            Carrier::Part { part, .. } | Carrier::TypeOf(part) => visit(*part),
            Carrier::Elements(inner) | Carrier::Attribute(_, inner) => for_each_part(inner, visit),
        }
    }
}

fn add_unconditional_parts(flow: &Carriers, parts: &mut Vec<Id<Uses>>) {
    for carrier in flow {
        match carrier {
            Carrier::Part {
                part,
                is_unconditional: true,
            } => parts.push(*part),
            Carrier::Elements(inner) | Carrier::Attribute(_, inner) => {
                add_unconditional_parts(inner, parts)
            }
            Carrier::Part { .. } | Carrier::TypeOf(_) => {}
        }
    }
}

/// The same carriers, for a place that only some of their values reach.
pub fn conditional(flow: &Carriers) -> Carriers {
    unconditional_only_if(flow, &|_| false)
}

fn unconditional_only_if(
    flow: &Carriers,
    stays_unconditional: &impl Fn(Id<Uses>) -> bool,
) -> Carriers {
    let nested = |inner: &Carriers| Rc::new(unconditional_only_if(inner, stays_unconditional));
    let weakened = |carrier: &Carrier| match carrier {
        Carrier::Part {
            part,
            is_unconditional,
        } => Carrier::Part {
            part: *part,
            is_unconditional: *is_unconditional && stays_unconditional(*part),
        },
        Carrier::TypeOf(part) => Carrier::TypeOf(*part),
        Carrier::Elements(inner) => Carrier::Elements(nested(inner)),
        Carrier::Attribute(name, inner) => Carrier::Attribute(name.clone(), nested(inner)),
    };
    flow.iter().map(weakened).collect()
}

impl<'a> UseFinder<'a> {
    pub fn new(
        usage: &'a mut Usage,
        tree: &'a Tree,
        constants: &'a Context<'a>,
        node: Id<Node>,
        variables: Table<Variable, Carriers>,
    ) -> Self {
        UseFinder {
            usage,
            tree,
            constants,
            node,
            variables,
            locals: tree.nodes[node].module.locals.table(|_| None),
            bindings: Vec::new(),
            guards: Guards::default(),
            may_fail: false,
            depth: 0,
        }
    }

    /// A named value, as it is read under the present guards.
    pub fn under_guards(&self, flow: &Carriers) -> Carriers {
        let is_evaluated_for = |part| {
            let is_in = |items: &Vec<_>| items.iter().any(|&item| self.usage.is_within(part, item));
            !self.guards.is_conditional && self.guards.loops.iter().all(is_in)
        };
        unconditional_only_if(flow, &is_evaluated_for)
    }

    /// Starts the body of a loop, in which `name` stands for `flow`.
    pub fn enter_loop(&mut self, name: Text, flow: Carriers) {
        let mut items = Vec::new();
        add_unconditional_parts(&flow, &mut items);
        self.guards.loops.push(items);
        self.bindings.push((name, flow));
    }

    pub fn leave_loop(&mut self) {
        self.guards.loops.pop();
        self.bindings.pop();
    }

    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.guards.is_conditional, true);
        let result = work(self);
        self.guards.is_conditional = outer;
        result
    }

    /// A local is evaluated once and by itself, wherever it is first read.
    pub fn local(&mut self, id: Id<Local>) -> Carriers {
        if let Some(known) = &self.locals[id] {
            return known.clone();
        }
        self.locals[id] = Some(Carriers::new());
        let bindings = mem::take(&mut self.bindings);
        let guards = mem::take(&mut self.guards);
        let may_fail = mem::take(&mut self.may_fail);
        let flow = self.flow(&self.tree.nodes[self.node].module.locals[id].value);
        self.bindings = bindings;
        self.guards = guards;
        self.may_fail = may_fail;
        self.locals[id].insert(flow).clone()
    }

    /// The expression's value goes where anything may be done with it.
    pub fn escapes(&mut self, expr: &Expr, reason: &'static str) {
        let flow = self.flow(expr);
        self.escape(&flow, expr.span, reason);
    }

    pub fn escape(&mut self, flow: &[Carrier], span: Span, reason: &'static str) {
        let escape = Escape {
            span,
            reason,
            sees_type_of_null: true,
        };
        self.record_escape(flow, escape);
    }

    /// The same, for a place where the value is only stored or printed, so that the type of a null does not matter.
    pub fn escapes_as_data(&mut self, expr: &Expr, reason: &'static str) {
        let flow = self.flow(expr);
        let escape = Escape {
            span: expr.span,
            reason,
            sees_type_of_null: false,
        };
        self.record_escape(&flow, escape);
    }

    fn record_escape(&mut self, flow: &[Carrier], escape: Escape) {
        for_each_part(flow, &mut |part| {
            let known = &mut self.usage.parts[part].escapes;
            let is_alike = |other: &Escape| other.sees_type_of_null == escape.sees_type_of_null;
            if !known.iter().any(is_alike) {
                known.push(escape);
            }
        });
    }

    pub fn needs(&mut self, expr: &Expr, ty: &Type) {
        let flow = self.flow(expr);
        self.converts(&flow, ty, expr.span);
    }

    pub fn converts(&mut self, flow: &Carriers, ty: &Type, span: Span) {
        if self.may_fail {
            return self.escape(flow, span, "is tested by `try` or `can`");
        }
        for carrier in flow {
            if let Carrier::Part {
                part,
                is_unconditional,
            } = *carrier
            {
                let uses = &mut self.usage.parts[part];
                uses.is_always_converted |= is_unconditional;
                if !uses.conversions.contains(ty) {
                    uses.conversions.push(ty.clone());
                }
            }
        }
    }

    /// The elements of a collection, all of which may be read.
    pub fn items(&mut self, flow: &Carriers, kind: Option<CollectionKind>) -> Carriers {
        let mut items = Carriers::new();
        for carrier in flow {
            match carrier {
                &Carrier::Part {
                    part,
                    is_unconditional,
                } => {
                    self.usage.parts[part].is_enumerated = true;
                    self.usage.parts[part].kinds.extend(kind);
                    let part = self.usage.element(part);
                    items.push(Carrier::Part {
                        part,
                        is_unconditional,
                    });
                }
                Carrier::TypeOf(_) => {}
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => {
                    items.extend_from_slice(inner)
                }
            }
        }
        items
    }

    pub fn member(&mut self, flow: &Carriers, name: &Text, absence: Absence) -> Carriers {
        let mut members = Carriers::new();
        for carrier in flow {
            match carrier {
                &Carrier::Part {
                    part,
                    is_unconditional,
                } => {
                    let attribute = self.usage.attribute(part, name);
                    match &absence {
                        Absence::Fails if self.may_fail => attribute.fallbacks.push(None),
                        Absence::Fails => attribute.is_required |= is_unconditional,
                        Absence::FallsBack(fallback) => attribute.fallbacks.push(fallback.clone()),
                        Absence::FailsAtNextStep => attribute.is_tried_through = true,
                    }
                    let part = attribute.part;
                    members.push(Carrier::Part {
                        part,
                        is_unconditional,
                    });
                }
                Carrier::Attribute(own, inner) if own == name => members.extend_from_slice(inner),
                Carrier::Elements(inner) => members.extend(conditional(inner)),
                Carrier::Attribute(..) | Carrier::TypeOf(_) => {}
            }
        }
        members
    }
}
