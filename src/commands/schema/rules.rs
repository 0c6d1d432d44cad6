//! The validations that JSON Schema can state exactly: enumerations, ranges, lengths and patterns.

use super::as_json;
use crate::lang::functions::go_regex;
use crate::lang::syntax::{Builtin, Expr, ExprKind, Operator, Step};
use crate::lang::value::{Constraint, Kind, Shape, Type, Value};
use crate::plan::config::Variable;
use serde_json::{Value as Json, json};

/// The name that a rule's conditions are about: the variable, or the element in a `for`.
struct RuleSubject<'a> {
    root: &'a str,
    /// The variable's name after `var`, if the subject is the variable.
    name: Option<&'a str>,
    constraint: &'a Constraint,
    /// A null is replaced by a default before any rule sees it.
    has_fallback: bool,
}

pub fn add(schema: &mut Json, variable: &Variable, test: &Expr) {
    RuleSubject {
        root: "var",
        name: Some(&variable.name),
        constraint: &variable.constraint,
        has_fallback: !variable.nullable,
    }
    .add(schema, test, &[]);
}

fn literal(expr: &Expr) -> Option<Value> {
    if let ExprKind::Literal(kind) = &expr.ungrouped().kind {
        Some(kind.clone().into())
    } else {
        None
    }
}

fn operands(expr: &Expr, operator: Operator) -> Vec<&Expr> {
    match &expr.ungrouped().kind {
        ExprKind::Binary(own, sides) if *own == operator => sides
            .iter()
            .flat_map(|side| operands(side, operator))
            .collect(),
        _ => vec![expr.ungrouped()],
    }
}

type Path<'e> = Vec<&'e str>;

impl RuleSubject<'_> {
    /// The attributes that lead from the subject to what `expr` reads.
    fn path<'e>(&self, expr: &'e Expr) -> Option<Path<'e>> {
        let ExprKind::Reference(root, steps) = &expr.ungrouped().kind else {
            return None;
        };
        let names: Path<'e> = steps
            .iter()
            .map(|step| Step::name(step).map(|name| name.as_str()))
            .collect::<Option<_>>()?;
        let is_subject =
            root == self.root && self.name.is_none_or(|name| names.first() == Some(&name));
        is_subject.then(|| names[usize::from(self.name.is_some())..].to_vec())
    }

    /// `subject OPERATOR literal`, either way round.
    fn compared<'e>(&self, expr: &'e Expr, operator: Operator) -> Option<(Path<'e>, Value)> {
        let [left, right] = operands(expr, operator)[..] else {
            return None;
        };
        self.path(left)
            .zip(literal(right))
            .or_else(|| self.path(right).zip(literal(left)))
    }

    fn null_test<'e>(&self, expr: &'e Expr, operator: Operator) -> Option<Path<'e>> {
        self.compared(expr, operator)
            .filter(|(_, value)| value.is_null())
            .map(|(path, _)| path)
    }

    /// Adds what `test` demands. It does not apply while one of the `guards` is null.
    fn add(&self, schema: &mut Json, test: &Expr, guards: &[Path<'_>]) {
        let guarded = |schema: &mut Json, rest: &Expr, guard: Path<'_>| {
            self.add(schema, rest, &[guards, &[guard]].concat())
        };
        let is_true = |expr: &Expr| literal(expr).and_then(|value| value.as_bool()) == Some(true);
        match &test.ungrouped().kind {
            ExprKind::Binary(Operator::And, sides) => {
                sides.iter().for_each(|side| self.add(schema, side, guards))
            }
            ExprKind::Binary(Operator::Or, sides)
                if let Some(guard) = self.null_test(&sides[0], Operator::Eq) =>
            {
                guarded(schema, &sides[1], guard)
            }
            ExprKind::Conditional(parts) => {
                match (
                    self.null_test(&parts[0], Operator::Eq),
                    self.null_test(&parts[0], Operator::NotEq),
                ) {
                    (Some(guard), _) if is_true(&parts[1]) => guarded(schema, &parts[2], guard),
                    (_, Some(guard)) if is_true(&parts[2]) => guarded(schema, &parts[1], guard),
                    _ => {}
                }
            }
            _ => drop(self.add_one(schema, test.ungrouped(), guards)),
        }
    }

    /// The schema and the constraint at a path, and whether a null there gets past the rule.
    fn place<'s>(
        &self,
        schema: &'s mut Json,
        path: &Path<'_>,
        guards: &[Path<'_>],
    ) -> Option<(&'s mut Json, &Constraint, bool)> {
        // A guard on some other value makes the rule conditional, which is not mapped.
        guards
            .iter()
            .all(|guard| path.starts_with(guard))
            .then_some(())?;
        let (schema, constraint, has_fallback) = path.iter().try_fold(
            (schema, self.constraint, self.has_fallback),
            |(schema, constraint, _), name| {
                let field = constraint.field(name)?;
                Some((
                    schema.get_mut("properties")?.get_mut(*name)?,
                    &field.constraint,
                    field.default.is_some(),
                ))
            },
        )?;
        Some((schema, constraint, has_fallback || guards.contains(path)))
    }

    fn add_one(&self, schema: &mut Json, test: &Expr, guards: &[Path<'_>]) -> Option<()> {
        if let Some(
            [
                Expr {
                    kind: ExprKind::For(each),
                    ..
                },
            ],
        ) = test.as_builtin(Builtin::AllTrue)
        {
            let (schema, constraint, _) = self.place(
                schema,
                &self
                    .path(&each.collection)
                    .filter(|_| each.filter.is_none())?,
                guards,
            )?;
            let Shape::Collection(element) = &constraint.shape else {
                return None;
            };
            let subject = RuleSubject {
                root: &each.value_name,
                name: None,
                constraint: element,
                has_fallback: false,
            };
            subject.add(
                schema.get_mut(if constraint.ty.is_mapping() {
                    "additionalProperties"
                } else {
                    "items"
                })?,
                &each.value,
                &[],
            );
            return Some(());
        }
        let (path, demand) = self
            .choices(test)
            .or_else(|| self.pattern(test))
            .or_else(|| self.bound(test))?;
        let (schema, constraint, null_passes) = self.place(schema, &path, guards)?;
        let keywords = demand.keywords(&constraint.ty, null_passes)?;
        if let (false, Some(kind)) = (
            null_passes || demand.admits_null(),
            schema["type"].get(0).cloned(),
        ) {
            schema["type"] = kind;
        }
        for (keyword, value) in keywords {
            match (
                schema.get(keyword).is_some(),
                schema.get_mut("allOf").and_then(Json::as_array_mut),
            ) {
                (false, _) => schema[keyword] = value,
                (true, Some(all)) => all.push(json!({ keyword: value })),
                (true, None) => schema["allOf"] = json!([{ keyword: value }]),
            }
        }
        Some(())
    }

    fn choices<'e>(&self, test: &'e Expr) -> Option<(Path<'e>, Demand)> {
        if let Some(
            [
                Expr {
                    kind: ExprKind::Tuple(items),
                    ..
                },
                value,
            ],
        ) = test.as_builtin(Builtin::Contains)
        {
            return Some((
                self.path(value)?,
                Demand::OneOf(items.iter().map(literal).collect::<Option<_>>()?),
            ));
        }
        let equalities = operands(test, Operator::Or)
            .into_iter()
            .map(|side| self.compared(side, Operator::Eq));
        let (paths, values): (Vec<Path<'e>>, Vec<Value>) = equalities.collect::<Option<_>>()?;
        paths
            .iter()
            .all(|path| *path == paths[0])
            .then(|| (paths[0].clone(), Demand::OneOf(values)))
    }

    fn pattern<'e>(&self, test: &'e Expr) -> Option<(Path<'e>, Demand)> {
        let [pattern, value] = test
            .as_builtin(Builtin::Can)?
            .first()?
            .as_builtin(Builtin::Regex)?
        else {
            return None;
        };
        let pattern = pattern.as_text()?;
        // These mean something else, or nothing, in the dialect of JSON Schema.
        let plain = pattern.replace("\\\\", "").replace("(?:", "(");
        let escapes_are_shared = plain
            .split('\\')
            .skip(1)
            .all(|after| after.starts_with(|c| "dwDWnrt^$.*+?()[]{}|/-".contains(c)));
        let is_shared = escapes_are_shared
            && !["(?", "[:", "[]", "[^]"]
                .iter()
                .any(|special| plain.contains(special));
        (is_shared && go_regex::translate(pattern, None).is_ok())
            .then(|| Some((self.path(value)?, Demand::Pattern(pattern.to_string()))))?
    }

    fn bound<'e>(&self, test: &'e Expr) -> Option<(Path<'e>, Demand)> {
        use Operator::*;
        let ExprKind::Binary(operator, sides) = &test.kind else {
            return None;
        };
        let mirrored = [
            (Less, Greater),
            (Greater, Less),
            (LessEq, GreaterEq),
            (GreaterEq, LessEq),
            (Eq, Eq),
        ]
        .into_iter()
        .find(|(own, _)| own == operator)?
        .1;
        let (measured, operator, limit) = literal(&sides[1])
            .map(|limit| (&sides[0], *operator, limit))
            .or_else(|| Some((&sides[1], mirrored, literal(&sides[0])?)))?;
        match measured.as_builtin(Builtin::Length) {
            Some([value]) => Some((
                self.path(value)?,
                Demand::Length(operator, limit.as_number()?.as_i64()?),
            )),
            _ => Some((
                self.path(measured)?,
                Demand::Range(operator, limit.as_number().and(as_json(&limit))?),
            )),
        }
    }
}

enum Demand {
    OneOf(Vec<Value>),
    Pattern(String),
    Range(Operator, Json),
    Length(Operator, i64),
}

impl Demand {
    fn admits_null(&self) -> bool {
        matches!(self, Demand::OneOf(values) if values.iter().any(|value| matches!(value.kind, Kind::Null(_))))
    }

    fn keywords(&self, ty: &Type, null_passes: bool) -> Option<Vec<(&'static str, Json)>> {
        use Operator::*;
        Some(match (self, ty) {
            (Demand::OneOf(values), _)
                if values
                    .iter()
                    .all(|value| value.is_null() || value.ty() == *ty || *ty == Type::Any) =>
            {
                let null = (null_passes && !self.admits_null()).then_some(Json::Null);
                vec![(
                    "enum",
                    values.iter().filter_map(as_json).chain(null).collect(),
                )]
            }
            (Demand::Pattern(pattern), Type::String) => vec![("pattern", json!(pattern))],
            (Demand::Range(Less, limit), Type::Number) => vec![("exclusiveMaximum", limit.clone())],
            (Demand::Range(LessEq, limit), Type::Number) => vec![("maximum", limit.clone())],
            (Demand::Range(Greater, limit), Type::Number) => {
                vec![("exclusiveMinimum", limit.clone())]
            }
            (Demand::Range(GreaterEq, limit), Type::Number) => vec![("minimum", limit.clone())],
            (&Demand::Length(operator, limit), _) => {
                let [least, most] = match ty {
                    Type::String => ["minLength", "maxLength"],
                    Type::List(_) => ["minItems", "maxItems"],
                    Type::Map(_) => ["minProperties", "maxProperties"],
                    // A set loses its repeats first, so only "not empty" is exact.
                    Type::Set(_) if matches!((operator, limit), (Greater, 0) | (GreaterEq, 1)) => {
                        ["minItems", "maxItems"]
                    }
                    _ => return None,
                };
                let bounds = match operator {
                    Less => vec![(most, limit.checked_sub(1)?)],
                    LessEq => vec![(most, limit)],
                    Greater => vec![(least, limit.checked_add(1)?)],
                    GreaterEq => vec![(least, limit)],
                    _ => vec![(least, limit), (most, limit)],
                };
                bounds
                    .into_iter()
                    .map(|(keyword, bound)| (bound >= 0).then(|| (keyword, json!(bound))))
                    .collect::<Option<_>>()?
            }
            _ => return None,
        })
    }
}
