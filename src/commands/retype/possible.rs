//! Every value that a variable may take: from its default, from outside, and from each call of its module.
//!
//! An evaluation shows only the branches that today's inputs take. This takes both arms of every conditional, each
//! argument of `try`, and the value from each file at once. The results are samples, as `infer` describes them.

use super::callers::{CallGraph, Member};
use super::inputs::GivenValues;
use super::samples::{self, Samples};
use crate::analysis::infer::{ANY_KEY, NoType, some_value_of};
use crate::base::ids::{Id, Table};
use crate::base::source::{Limit, Sources, Span, Text};
use crate::lang::expr::{Context, Evaluator};
use crate::lang::functions::{self, Fallback, Flow};
use crate::lang::syntax::{Builtin, Call, Expr, ExprKind, For, Operator, Root, Step, StepKind};
use crate::lang::value::{Origin, Rank, Type, Value};
use crate::plan::config::{ModuleCall, Repetition, Target, Variable};

/// Past this many samples, an expression may be anything.
const MAX_SAMPLES: usize = 200_000;

pub struct Possible<'a> {
    graph: &'a CallGraph,
    given: &'a Table<Member, GivenValues>,
    sources: &'a Sources,
    /// The samples of `var.x` and `local.x`, by the span of their declaration.
    known: foldhash::HashMap<(Id<Member>, Span), Samples>,
    depth: usize,
}

/// The module that an expression stands in, and the names that loops have bound around it.
struct Bindings {
    member: Id<Member>,
    names: Vec<(Text, Samples)>,
}

fn anything(span: Span) -> Samples {
    vec![Value::OPAQUE.at(Origin::new(span, Rank::Configuration))]
}

fn some(ty: Type) -> Samples {
    vec![some_value_of(ty)]
}

impl<'a> Possible<'a> {
    pub fn new(
        graph: &'a CallGraph,
        given: &'a Table<Member, GivenValues>,
        sources: &'a Sources,
    ) -> Self {
        Possible {
            graph,
            given,
            sources,
            known: Default::default(),
            depth: 0,
        }
    }

    /// All that a variable may be given, before its type.
    pub fn given(&mut self, member: Id<Member>, variable: &Variable) -> Result<Samples, NoType> {
        let default = variable.default.iter().map(|(written, _)| written.clone());
        let mut given: Samples = default.collect();
        given.extend_from_slice(self.given[member].of(&variable.name)?);
        let graph = self.graph;
        for &(caller, call) in &graph.members[member].callers {
            let call = &graph.members[caller].module.calls[call];
            given.extend(self.argument(caller, call, &variable.name));
        }
        Ok(given
            .into_iter()
            .map(|value| value.marked(variable.mark))
            .collect())
    }

    fn argument(&mut self, member: Id<Member>, call: &ModuleCall, name: &str) -> Samples {
        let Some(argument) = call.argument(name) else {
            return Samples::new();
        };
        let mut scope = Bindings {
            member,
            names: Vec::new(),
        };
        if let Repetition::ForEach(collection) = &call.repetition {
            let values = samples::children(&self.of(collection, &mut scope));
            let each = vec![("key".into(), some(Type::String)), ("value".into(), values)];
            scope.names.push(("each".into(), samples::objects(each)));
        }
        self.at_least_one(&argument.value, &mut scope)
    }

    /// A value that no input in the repository provides must come from one outside it.
    fn at_least_one(&mut self, expr: &Expr, scope: &mut Bindings) -> Samples {
        let samples = self.of(expr, scope);
        if samples.is_empty() {
            anything(expr.span)
        } else {
            samples
        }
    }

    /// There is none if the expression fails for every input.
    fn of(&mut self, expr: &Expr, scope: &mut Bindings) -> Samples {
        if self.depth >= Limit::Depth.max() {
            return anything(expr.span);
        }
        self.depth += 1;
        let samples = self.by_kind(expr, scope);
        self.depth -= 1;
        let mut samples = match samples {
            Some(samples) if samples.len() <= MAX_SAMPLES => samples,
            _ => return anything(expr.span),
        };
        for sample in samples
            .iter_mut()
            .filter(|sample| sample.origin.span == Span::NONE)
        {
            sample.origin = Origin::new(expr.span, Rank::Configuration);
        }
        samples
    }

    /// `None` if it may be anything.
    fn by_kind(&mut self, expr: &Expr, scope: &mut Bindings) -> Option<Samples> {
        Some(match &expr.kind {
            ExprKind::Literal(kind) => vec![kind.clone().into()],
            ExprKind::Group(inner) => self.of(inner, scope),
            ExprKind::Template(_) | ExprKind::Repeated(_) => some(Type::String),
            ExprKind::Negate(_) => {
                let context = Context::for_constants(self.sources);
                let value = Evaluator::constant(&context, Rank::Configuration).value(expr);
                if value.is_known() {
                    vec![value]
                } else {
                    some(Type::Number)
                }
            }
            ExprKind::Binary(operator, _) if is_arithmetic(*operator) => some(Type::Number),
            ExprKind::Binary(..) | ExprKind::Not(_) => some(Type::Bool),
            ExprKind::Tuple(items) => {
                let items = items.iter().flat_map(|item| self.at_least_one(item, scope));
                vec![Value::tuple(items.collect())]
            }
            ExprKind::Object(items) => {
                let mut attributes = Vec::new();
                for (key, value) in items {
                    attributes.push((key.as_text()?.clone(), self.at_least_one(value, scope)));
                }
                samples::objects(attributes)
            }
            ExprKind::Conditional(parts) => self.unified(&parts[1..], scope)?,
            ExprKind::For(each) => self.each(each, scope),
            ExprKind::Reference(root, steps) => self.reference(root, steps, scope)?,
            ExprKind::Traversal(source, steps) => follow(self.of(source, scope), steps)?,
            ExprKind::Call(call) if !call.expands => self.call(call, scope)?,
            ExprKind::Call(_) | ExprKind::Past(_) | ExprKind::Unreadable => return None,
        })
    }

    fn either(&mut self, exprs: &[Expr], scope: &mut Bindings) -> Samples {
        exprs.iter().flat_map(|expr| self.of(expr, scope)).collect()
    }

    /// One of several values, after the engine has given them one type.
    fn unified(&mut self, exprs: &[Expr], scope: &mut Bindings) -> Option<Samples> {
        let all = self.either(exprs, scope);
        samples::unify_unchanged(&all).then_some(all)
    }

    fn each(&mut self, each: &For, scope: &mut Bindings) -> Samples {
        let collections = self.of(&each.collection, scope);
        let keys = if collections
            .iter()
            .all(|sample| sample.as_mapping().is_some())
        {
            some(Type::String)
        } else {
            anything(each.collection.span)
        };
        let outer = scope.names.len();
        scope
            .names
            .push((each.key_name.clone().unwrap_or_default(), keys));
        scope
            .names
            .push((each.value_name.clone(), samples::children(&collections)));
        let mut values = self.of(&each.value, scope);
        scope.names.truncate(outer);
        if each.groups || each.key.is_none() {
            values = vec![Value::tuple(values)];
        }
        match each.key {
            Some(_) => samples::objects(vec![(ANY_KEY.into(), values)]),
            None => values,
        }
    }

    fn call(&mut self, call: &Call, scope: &mut Bindings) -> Option<Samples> {
        let function = functions::signature(call.builtin?);
        let result_type = Some(function.result_type()).filter(Type::is_primitive);
        Some(match (function.flow, &call.arguments[..]) {
            (Flow::FirstOf(Fallback::OnError), choices) => self.either(choices, scope),
            (Flow::FirstOf(Fallback::OnBlank), choices) => self.unified(choices, scope)?,
            (Flow::Lookup, [map, key, default @ ..]) => {
                let maps = self.of(map, scope);
                let mut found = match key.as_text() {
                    Some(name) => samples::members(&maps, name),
                    None => samples::children(&maps),
                };
                found.extend(self.either(default, scope));
                found
            }
            (Flow::Merged, maps) => {
                let maps: Vec<Samples> = maps
                    .iter()
                    .map(|map| self.at_least_one(map, scope))
                    .collect();
                samples::merged(&maps)?
            }
            (_, [list]) if function.id == Builtin::ToSet => {
                samples::as_sets(&self.of(list, scope))?
            }
            (Flow::Same, _) => {
                let ty = result_type?;
                vec![some_value_of(ty.clone()), Value::null(ty)]
            }
            _ => some(result_type?),
        })
    }

    fn reference(&mut self, root: &Root, steps: &[Step], scope: &Bindings) -> Option<Samples> {
        if let Some((_, bound)) = scope
            .names
            .iter()
            .rev()
            .find(|(name, _)| name == root.text())
        {
            return follow(bound.clone(), steps);
        }
        let member = scope.member;
        let module = &self.graph.members[member].module;
        let (target, used) = module.resolve(root, steps);
        let named = match target {
            Target::Variable(id) => {
                let variable = &module.variables[id];
                self.remembered(member, variable.header, |this| {
                    this.variable(member, variable)
                })
            }
            Target::Local(id) => {
                let local = &module.locals[id];
                let mut scope = Bindings {
                    member,
                    names: Vec::new(),
                };
                self.remembered(member, local.name_span, |this| {
                    this.of(&local.value, &mut scope)
                })
            }
            Target::CountIndex => some(Type::Number),
            Target::PathModule | Target::PathRoot | Target::PathCwd | Target::Workspace => {
                some(Type::String)
            }
            _ => return None,
        };
        follow(named, &steps[used..])
    }

    fn remembered(
        &mut self,
        member: Id<Member>,
        declaration: Span,
        compute: impl FnOnce(&mut Self) -> Samples,
    ) -> Samples {
        let key = (member, declaration);
        if !self.known.contains_key(&key) {
            // This is what a cycle finds.
            self.known.insert(key, anything(declaration));
            let samples = compute(self);
            self.known.insert(key, samples);
        }
        self.known[&key].clone()
    }

    /// A caller's own variable. If it has a type, it may hold any value of that type.
    fn variable(&mut self, member: Id<Member>, variable: &Variable) -> Samples {
        if variable.is_opaque {
            return anything(variable.header);
        }
        if variable.constraint.ty == Type::Any {
            let given = self.given(member, variable).ok();
            let given = given.filter(|given| !given.is_empty());
            return given.unwrap_or_else(|| anything(variable.header));
        }
        let all = samples::of_type(&variable.constraint, variable.nullable);
        all.into_iter()
            .map(|value| value.marked(variable.mark))
            .collect()
    }
}

fn follow(mut samples: Samples, steps: &[Step]) -> Option<Samples> {
    for step in steps {
        samples = match (&step.kind, step.name()) {
            (StepKind::Splat(_), _) => return None,
            (_, Some(name)) => samples::members(&samples, name),
            (_, None) => samples::children(&samples),
        };
    }
    Some(samples)
}

fn is_arithmetic(operator: Operator) -> bool {
    use Operator::{Div, Minus, Mod, Mul, Plus};
    matches!(operator, Plus | Minus | Mul | Div | Mod)
}
