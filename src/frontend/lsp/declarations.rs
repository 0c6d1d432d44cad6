//! What declares a value: its root variable, and the variables of the modules that it is handed to as it is.
//!
//! A root module often leaves a variable `any`, and the module that it calls has the type and the rules.

use super::question::{Question, Subject};
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::syntax::{Expr, ExprKind, Step, StepKind};
use crate::lang::value::{Constraint, Field, PathStep, Select, Selector, Type};
use crate::plan::config::{Module, Node, Repetition, Tree, Variable};
use lsp_types::Location;

const MAX_DECLARATIONS: usize = 50;
/// How many locals and calls are looked through. It also ends a cycle.
const DEEPEST: usize = 16;

/// A variable, and the way from it to the value.
pub struct Declaration<'t> {
    node: Id<Node>,
    pub module: &'t Module,
    pub variable: &'t Variable,
    pub path: Vec<PathStep>,
}

/// Go to definition.
pub fn at(question: &Question<'_>) -> Vec<Location> {
    let mut places = question.places();
    let mut locations = Vec::new();
    question.for_each_job(|job| {
        let Some(subject) = question.subject(&job) else {
            return;
        };
        let all = of(&job.tree, &subject);
        let span = most_telling(&all, &subject).span();
        let location = places.of_span(&job.loader.sources, span);
        locations.extend(location.filter(|location| !locations.contains(location)));
    });
    locations
}

/// The root's comes first, so there is always one.
pub fn of<'t>(tree: &'t Tree, subject: &Subject) -> Vec<Declaration<'t>> {
    let mut found = vec![Declaration {
        node: Tree::ROOT,
        module: tree.root(),
        variable: &tree.root().variables[subject.variable],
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
pub fn most_telling<'d, 't>(all: &'d [Declaration<'t>], subject: &Subject) -> &'d Declaration<'t> {
    let tells = |declaration: &&Declaration<'_>| {
        subject.path.is_empty() || declaration.field().is_some() || !declaration.takes_anything()
    };
    all.iter().find(tells).unwrap_or(&all[0])
}

impl<'t> Declaration<'t> {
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

    pub fn takes_anything(&self) -> bool {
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
            let mut scope = Scope::of(self);
            if let Repetition::ForEach(collection) = &call.repetition {
                scope.each_value = scope.elements(collection);
            }
            for argument in &call.arguments {
                if let Some(variable) = module.variables.get(&argument.name.text)
                    && let Some(path) = scope.way_from(&argument.value)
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
pub struct Scope<'d> {
    declaration: &'d Declaration<'d>,
    each_value: Option<Selector>,
    /// The names of the `for` expressions around, innermost last.
    pub bound: Vec<(Text, Option<Selector>)>,
}

impl<'d> Scope<'d> {
    pub fn of(declaration: &'d Declaration<'d>) -> Self {
        Scope {
            declaration,
            each_value: None,
            bound: Vec::new(),
        }
    }

    /// The rest of the way to the value, if the expression is the value or holds it.
    pub fn way_from(&self, expr: &Expr) -> Option<&'d [PathStep]> {
        let selector = self.part(expr, DEEPEST)?;
        let (passed, rest) = self.declaration.path.split_at_checked(selector.len())?;
        let is_same = |(select, step): (&Select, &PathStep)| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => select.leads_to(Some(name)),
            PathStep::Index(_) => select.leads_to(None),
        };
        selector.iter().zip(passed).all(is_same).then_some(rest)
    }

    pub fn elements(&self, collection: &Expr) -> Option<Selector> {
        let mut selector = self.part(collection, DEEPEST)?;
        selector.push(Select::Each);
        Some(selector)
    }

    fn part(&self, expr: &Expr, depth: usize) -> Option<Selector> {
        let depth = depth.checked_sub(1)?;
        let (root, steps) = match &expr.ungrouped().kind {
            ExprKind::Reference(root, steps) => (root, &steps[..]),
            ExprKind::Call(call) => {
                let mut selector = self.part(call.arguments.first()?, depth)?;
                match call.name.text.as_str() {
                    "try" | "coalesce" | "values" | "tolist" | "tomap" | "toset" => {}
                    "lower" | "upper" => {}
                    "lookup" => {
                        selector.push(Select::Name(call.arguments.get(1)?.as_text()?.clone()));
                    }
                    _ => return None,
                }
                return Some(selector);
            }
            _ => return None,
        };
        if let Some((_, bound)) = self.bound.iter().rfind(|(name, _)| name == root.text()) {
            return followed(bound.clone()?, steps);
        }
        let Declaration {
            module, variable, ..
        } = self.declaration;
        let name = steps.first()?.name()?;
        let start = match root.as_str() {
            "var" if *name == variable.name => Selector::new(),
            "each" if name == "value" => self.each_value.clone()?,
            "local" => self.part(&module.locals.get(name)?.value, depth)?,
            _ => return None,
        };
        followed(start, &steps[1..])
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
