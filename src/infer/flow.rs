//! Where parts of the root variables go, and the record of what is done with them. Nothing is evaluated.

use super::{Kind, Usage, Uses};
use crate::config::{Local, Node, Tree, Variable};
use crate::eval::Context;
use crate::ids::{Id, Table};
use crate::source::{Sources, Span, Text};
use crate::syntax::Expr;
use crate::value::{Type, Value};
use std::rc::Rc;

/// What an expression's value may be made of. Anything that holds no part of a root variable is left out.
pub type Flow = Vec<Carrier>;

#[derive(Clone, PartialEq)]
pub enum Carrier {
    Part(Id<Uses>),
    /// A list or a map that the configuration builds.
    Elements(Rc<Flow>),
    /// An attribute of an object that the configuration builds.
    Attribute(Text, Rc<Flow>),
}

/// What happens when an attribute that is read is absent.
#[derive(Clone)]
pub enum Absence {
    Fails,
    /// `try` or `lookup` gives this instead; `None` if it is not a constant.
    FallsBack(Option<Value>),
    /// A step before the last in `try`: a null there fails just as well.
    FailsLater,
}

pub struct Analyser<'a> {
    pub usage: &'a mut Usage,
    pub tree: &'a Tree,
    pub constants: &'a Context<'a>,
    pub node: Id<Node>,
    pub variables: Table<Variable, Flow>,
    pub locals: Table<Local, Option<Flow>>,
    pub bindings: Vec<(Text, Flow)>,
    /// The expression may not be evaluated, so what it reads may be absent.
    pub is_guarded: bool,
    /// The expression is inside `try` or `can`, where failing is one of its results.
    pub may_fail: bool,
    pub depth: usize,
}

pub fn analyse(usage: &mut Usage, tree: &Tree, sources: &Sources) {
    let variables = usage.roots.map(|part| vec![Carrier::Part(*part)]);
    Analyser::new(
        usage,
        tree,
        &Context::for_constants(sources),
        Tree::ROOT,
        variables,
        false,
    )
    .module();
}

pub fn elements(flow: Flow) -> Flow {
    if flow.is_empty() {
        flow
    } else {
        vec![Carrier::Elements(Rc::new(flow))]
    }
}

pub fn attribute(name: impl Into<Text>, flow: Flow) -> Flow {
    if flow.is_empty() {
        flow
    } else {
        vec![Carrier::Attribute(name.into(), Rc::new(flow))]
    }
}

impl<'a> Analyser<'a> {
    pub fn new(
        usage: &'a mut Usage,
        tree: &'a Tree,
        constants: &'a Context<'a>,
        node: Id<Node>,
        variables: Table<Variable, Flow>,
        is_guarded: bool,
    ) -> Self {
        let locals = tree.nodes[node].module.locals.table(|_| None);
        Analyser {
            usage,
            tree,
            constants,
            node,
            variables,
            locals,
            bindings: Vec::new(),
            is_guarded,
            may_fail: false,
            depth: 0,
        }
    }

    /// The body of a loop.
    pub fn bound<T, const N: usize>(
        &mut self,
        names: [(Text, Flow); N],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.bindings.extend(names);
        let result = work(self);
        self.bindings.truncate(self.bindings.len() - N);
        result
    }

    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_guarded, true);
        let result = work(self);
        self.is_guarded = outer;
        result
    }

    pub fn local(&mut self, index: Id<Local>) -> Flow {
        if let Some(known) = &self.locals[index] {
            return known.clone();
        }
        self.locals[index] = Some(Flow::new());
        let outer = (
            std::mem::take(&mut self.bindings),
            std::mem::take(&mut self.may_fail),
        );
        let flow = self.flow(&self.tree.nodes[self.node].module.locals[index].value);
        (self.bindings, self.may_fail) = outer;
        self.locals[index].insert(flow).clone()
    }

    pub fn escapes(&mut self, expr: &Expr, reason: &'static str) {
        let flow = self.flow(expr);
        self.escape(&flow, expr.span, reason);
    }

    pub fn escape(&mut self, flow: &Flow, span: Span, reason: &'static str) {
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => {
                    let _ = self.usage.parts[*part].escape.get_or_insert((span, reason));
                }
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => {
                    self.escape(inner, span, reason)
                }
            }
        }
    }

    pub fn needs(&mut self, expr: &Expr, ty: &Type) {
        let flow = self.flow(expr);
        self.converts(&flow, ty, expr.span);
    }

    pub fn converts(&mut self, flow: &Flow, ty: &Type, span: Span) {
        if self.may_fail {
            return self.escape(flow, span, "is tested by `try` or `can`");
        }
        for carrier in flow {
            if let Carrier::Part(part) = carrier {
                self.usage.parts[*part].primitives.push(ty.clone());
            }
        }
    }

    /// The elements of a collection, all of which may be read.
    pub fn items(&mut self, flow: &Flow, kind: Option<Kind>) -> Flow {
        let mut items = Flow::new();
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => {
                    self.usage.parts[*part].is_enumerated = true;
                    self.usage.parts[*part].kinds.extend(kind);
                    items.push(Carrier::Part(self.usage.element(*part)));
                }
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => {
                    items.extend_from_slice(inner)
                }
            }
        }
        items
    }

    pub fn member(&mut self, flow: &Flow, name: &Text, absence: Absence) -> Flow {
        let mut members = Flow::new();
        for carrier in flow {
            match carrier {
                Carrier::Part(part) => {
                    let attribute = self.usage.attribute(*part, name);
                    match &absence {
                        Absence::Fails if self.may_fail => attribute.fallbacks.push(None),
                        Absence::Fails => attribute.is_required |= !self.is_guarded,
                        Absence::FallsBack(fallback) => attribute.fallbacks.push(fallback.clone()),
                        Absence::FailsLater => {}
                    }
                    members.push(Carrier::Part(attribute.part));
                }
                Carrier::Attribute(other, _) if other != name => {}
                Carrier::Elements(inner) | Carrier::Attribute(_, inner) => {
                    members.extend_from_slice(inner)
                }
            }
        }
        members
    }
}
