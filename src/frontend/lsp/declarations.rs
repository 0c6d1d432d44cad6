//! What declares a value: its variable, and the variables of the modules that it is passed to unchanged.
//!
//! ```hcl
//! variable "db" {}
//! module "db" {
//!   source   = "./db"
//!   settings = var.db
//! }
//! ```
//!
//! A root module often leaves a variable `any`. Here `var.db.size` is declared by `settings` in `./db` too, which has
//! the type and the validations.

use super::subject::{Subject, Symbol};
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::functions::{Flow, flow_of};
use crate::lang::syntax::{Builtin, Expr, ExprKind, Step, StepKind};
use crate::lang::value::{Constraint, Field, PathStep, Select, Selector, Type};
use crate::plan::config::{Module, Node, Repetition, Target, Tree, Variable};

const MAX_DECLARATIONS: usize = 50;
/// How many locals and calls are looked through. It also ends a cycle.
const MAX_DEPTH: usize = 16;

/// A variable, and the path from it to the value.
pub struct Declaration<'t> {
    node: Id<Node>,
    pub module: &'t Module,
    pub variable: &'t Variable,
    pub path: Vec<PathStep>,
}

/// The subject's own variable comes first. A subject that is no variable has none.
pub fn of<'t>(tree: &'t Tree, subject: &Subject) -> Vec<Declaration<'t>> {
    let Symbol::Variable(id) = subject.symbol else {
        return Vec::new();
    };
    let module = &*tree.nodes[subject.node].module;
    let mut found = vec![Declaration {
        node: subject.node,
        module,
        variable: &module.variables[id],
        path: subject.path.clone(),
    }];
    let mut next = 0;
    while next < found.len() && found.len() < MAX_DECLARATIONS {
        found.extend(found[next].receivers(tree));
        next += 1;
    }
    found
}

/// For a part of a variable, the first declaration that says more of it than `any`.
pub fn most_specific<'d, 't>(all: &'d [Declaration<'t>]) -> Option<&'d Declaration<'t>> {
    let own = all.first()?;
    let specific = all
        .iter()
        .find(|it| own.path.is_empty() || it.is_specific());
    specific.or(Some(own))
}

impl<'t> Declaration<'t> {
    /// Whether it says more of the value than `any`.
    pub fn is_specific(&self) -> bool {
        self.field().is_some() || !self.takes_anything()
    }

    fn constraint_at(&self, path: &[PathStep]) -> Option<&'t Constraint> {
        let whole = &self.variable.constraint;
        path.iter().try_fold(whole, |outer, step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => outer.child(usize::MAX, name),
            PathStep::Index(index) => outer.child(*index, ""),
        })
    }

    /// `None` if the type has no such part.
    pub fn constraint(&self) -> Option<&'t Constraint> {
        self.constraint_at(&self.path)
    }

    fn takes_anything(&self) -> bool {
        self.constraint().is_some_and(|own| own.ty == Type::Any)
    }

    /// The attribute of an object type that the value is.
    pub fn field(&self) -> Option<&'t Field> {
        let (PathStep::Attribute(name), outer) = self.path.split_last()? else {
            return None;
        };
        self.constraint_at(outer)?.field(name)
    }

    /// The type of the innermost attribute on the way, or else the variable's header.
    pub fn span(&self) -> Span {
        let attributes = (1..=self.path.len()).rev().filter_map(|length| {
            let PathStep::Attribute(name) = &self.path[length - 1] else {
                return None;
            };
            self.constraint_at(&self.path[..length - 1])?.field(name)
        });
        let mut spans = attributes.map(|field| field.constraint.span);
        spans.next().unwrap_or(self.variable.header)
    }

    /// The variables of called modules that get the value.
    fn receivers(&self, tree: &'t Tree) -> Vec<Declaration<'t>> {
        let mut receivers = Vec::new();
        for (id, call) in self.module.calls.with_ids() {
            let Some(node) = tree.nodes[self.node].children[id] else {
                continue;
            };
            let module = &*tree.nodes[node].module;
            let mut finder = PartFinder::of(self);
            if let Repetition::ForEach(collection) = &call.repetition {
                finder.each_value = finder.elements(collection);
            }
            for argument in &call.arguments {
                if let Some(variable) = module.variables.get(&argument.name.text)
                    && let Some(path) = finder.path_from(&argument.value)
                {
                    receivers.push(Declaration {
                        node,
                        module,
                        variable,
                        path: path.to_vec(),
                    });
                }
            }
        }
        receivers
    }
}

/// Tells which part of a declaration's variable an expression in its module stands for.
pub struct PartFinder<'d> {
    declaration: &'d Declaration<'d>,
    each_value: Option<Selector>,
    /// The names of the `for` expressions around, innermost last.
    pub bound: Vec<(Text, Option<Selector>)>,
}

impl<'d> PartFinder<'d> {
    pub fn of(declaration: &'d Declaration<'d>) -> Self {
        PartFinder {
            declaration,
            each_value: None,
            bound: Vec::new(),
        }
    }

    /// The rest of the path to the value, if the expression is the value or holds it.
    pub fn path_from(&self, expr: &Expr) -> Option<&'d [PathStep]> {
        let selector = self.part(expr, MAX_DEPTH)?;
        let (passed, rest) = self.declaration.path.split_at_checked(selector.len())?;
        let is_same = |(select, step): (&Select, &PathStep)| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => select.leads_to(Some(name)),
            PathStep::Index(_) => select.leads_to(None),
        };
        selector.iter().zip(passed).all(is_same).then_some(rest)
    }

    pub fn elements(&self, collection: &Expr) -> Option<Selector> {
        let mut selector = self.part(collection, MAX_DEPTH)?;
        selector.push(Select::Each);
        Some(selector)
    }

    fn part(&self, expr: &Expr, depth: usize) -> Option<Selector> {
        let depth = depth.checked_sub(1)?;
        let (root, steps) = match &expr.ungrouped().kind {
            ExprKind::Reference(root, steps) => (root, &steps[..]),
            ExprKind::Call(call) => {
                let mut selector = self.part(call.arguments.first()?, depth)?;
                match (flow_of(call), call.builtin) {
                    (Flow::Same | Flow::FirstOf(_) | Flow::Values, _) => {}
                    (_, Some(Builtin::Lower | Builtin::Upper | Builtin::ToSet)) => {}
                    (Flow::Lookup, _) => {
                        selector.push(Select::Name(call.arguments.get(1)?.as_text()?.clone()));
                    }
                    _ => return None,
                }
                return Some(selector);
            }
            _ => return None,
        };
        if let Some((_, bound)) = self.bound.iter().rfind(|(name, _)| **name == **root.text()) {
            return followed(bound.clone()?, steps);
        }
        let Declaration {
            module, variable, ..
        } = self.declaration;
        let (target, used) = module.resolve(root, steps);
        let start = match target {
            Target::Variable(id) if module.variables[id].name == variable.name => Selector::new(),
            Target::EachValue => self.each_value.clone()?,
            Target::Local(id) => self.part(&module.locals[id].value, depth)?,
            _ => return None,
        };
        followed(start, &steps[used..])
    }
}

fn followed(mut selector: Selector, steps: &[Step]) -> Option<Selector> {
    for step in steps {
        if matches!(step.kind, StepKind::Splat(_)) {
            return None;
        }
        selector.push(step.name().cloned().map_or(Select::Each, Select::Name));
    }
    Some(selector)
}
