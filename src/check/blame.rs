//! Turns a failure into a diagnostic: names the value at fault, and adds its route.

use super::changes::path_name;
use super::findings::{Findings, Rule, Site};
use super::instance::Run;
use crate::config::Variable;
use crate::diagnostic::{Code, Diagnostic, Label, words};
use crate::eval::{Actor, Failure, Telling};
use crate::functions::Fault;
use crate::source::Span;
use crate::value::{Constraint, Mark, Origin, PathStep, Rank, Role, Value, print};

/// A place inside the written value of a variable.
struct Located<'a> {
    variable: &'a Variable,
    node: usize,
    is_secret: bool,
    written: &'a Value,
    path: Vec<PathStep>,
    /// What is written there. For a key, the key itself.
    value: Value,
    is_key: bool,
}

impl Located<'_> {
    fn name(&self) -> String {
        path_name(self.variable, &self.path, self.is_secret)
    }
}

impl<'a> Run<'a> {
    pub(super) fn explain(&self, mut findings: Findings<'a>) -> Vec<Diagnostic> {
        let counted = |told: Diagnostic, more: usize| match more {
            0 => told,
            _ => told.note(format!(
                "{} alike {} not shown",
                words::count(more, "more value"),
                if more == 1 { "is" } else { "are" }
            )),
        };
        let mut found = Vec::new();
        for (diagnostic, group) in std::mem::take(&mut findings.ready).into_iter().rev() {
            found.push(counted(diagnostic, findings.take_unshown_in(group)));
        }
        for finding in std::mem::take(&mut findings.failures).into_iter().rev() {
            let told = self.blame(&finding.failure, &finding.site, finding.rule.as_ref());
            let told = finding.also_at.iter().fold(told, |told, at| {
                told.with_label(Label::minor(*at, "fails here too"))
            });
            found.push(counted(told, findings.take_unshown_at(finding.failure.at)));
        }
        found.reverse();
        found
    }

    pub(super) fn blame(
        &self,
        failure: &Failure,
        site: &Site<'_>,
        rule: Option<&Rule>,
    ) -> Diagnostic {
        let located = self.locate(failure.culprit.origin);
        let told = match rule {
            Some(rule) => self.broken_rule(failure, site, rule, located.as_ref()),
            None => {
                let telling = Telling {
                    subject: self.subject(failure, site, located.as_ref()),
                    actor: self.actor(failure, site),
                };
                failure.tell(&telling, self.context.sources)
            }
        };
        let mut told = self
            .route(failure, site)
            .into_iter()
            .fold(told, Diagnostic::with_label);
        told = if rule.is_some() {
            told.with(failure.at, "this is false")
        } else {
            failure.ending(told)
        };
        if let Some(located) = located.filter(|_| rule.is_none()) {
            told = told.help_if(sibling_help(&located, failure));
            told.helps = self
                .dropped_help(failure, &located)
                .map_or(told.helps, |help| vec![help]);
            if failure.actor != Actor::Type
                && located.node == 0
                && matches!(
                    told.code,
                    Code::WrongArgument
                        | Code::WrongOperand
                        | Code::MissingKey
                        | Code::InvalidInstances
                )
            {
                told = told.help_if(self.type_help(&located));
            }
        }
        if failure.is_disputed {
            told.soften("current engines refuse this, but OpenTofu 1.9 and Terraform 1.9 leave the result unknown, so it is only a warning");
        }
        if site.may_be_unused {
            told.soften("the engine evaluates a provider block only if something uses it, so this is only a warning");
        }
        told
    }

    /// Finds an origin in the supplied values, or in the defaults.
    fn locate(&self, origin: Origin) -> Option<Located<'a>> {
        let (tree, inputs) = (&self.prepared.tree, &self.prepared.inputs);
        let nodes = tree
            .nodes
            .iter()
            .enumerate()
            .take(if origin.rank == Rank::Default {
                usize::MAX
            } else {
                1
            });
        let mut variables = nodes.flat_map(|(id, node)| {
            node.module
                .variables
                .iter()
                .enumerate()
                .map(move |(index, v)| (id, index, v))
        });
        variables.find_map(|(node, index, variable)| {
            let written = match origin.rank {
                Rank::Supplied => inputs.supplied[index].value()?,
                Rank::Default => &variable.default.as_ref()?.0,
                _ => return None,
            };
            let mut path = Vec::new();
            let (value, is_key) =
                find(written, Some(&variable.constraint), origin.span, &mut path)?;
            let is_secret = tree.nodes[node].secret_variables[index]
                || self.context.sources.is_concealed(written.origin.span);
            Some(Located {
                variable,
                node,
                is_secret,
                written,
                path,
                value,
                is_key,
            })
        })
    }

    /// The name of the optional attribute whose null has this origin.
    fn absent_name(&self, origin: Origin) -> Option<String> {
        fn search(value: &Value, origin: Origin) -> Option<String> {
            let own = value
                .entries()
                .iter()
                .find(|entry| entry.value.origin == origin);
            own.map(|entry| entry.key.to_string())
                .or_else(|| value.children().find_map(|child| search(child, origin)))
        }
        if origin.role != Role::Absent {
            return None;
        }
        self.instances()
            .iter()
            .flat_map(|instance| &instance.variables)
            .find_map(|variable| search(variable.get()?, origin))
    }

    fn subject(&self, failure: &Failure, site: &Site<'_>, located: Option<&Located<'_>>) -> String {
        let origin = failure.culprit.origin;
        let source = Failure::source_of(failure.subject, self.context.sources)
            .filter(|_| failure.subject != origin.span || origin.role != Role::Written);
        let source = source.map(|source| {
            if failure.is_part {
                format!("a part of {source}")
            } else {
                source
            }
        });
        let Some(located) = located else {
            let argument = site
                .boundary
                .zip(if let Fault::Mismatch(mismatch) = &failure.fault {
                    Some(mismatch)
                } else {
                    None
                });
            return match argument {
                Some(((instance, index), mismatch)) => {
                    let (instance, is_secret) =
                        (self.instance(instance), failure.culprit.has_secret());
                    let name = path_name(
                        &self.module(&instance).variables[index],
                        &mismatch.path,
                        is_secret,
                    );
                    format!(
                        "`{}`",
                        if instance.parent.is_some() {
                            name.trim_start_matches("var.")
                        } else {
                            &name
                        }
                    )
                }
                None => source.unwrap_or_else(|| "this value".to_owned()),
            };
        };
        let name = self
            .absent_name(origin)
            .map_or(located.name(), |name| format!("{}.{name}", located.name()));
        let name = if origin.rank == Rank::Default {
            format!("the default of `{name}`")
        } else {
            format!("`{name}`")
        };
        match (origin.role, source) {
            (Role::Derived, Some(source)) if source != name => {
                format!("{source}, which comes from {name},")
            }
            _ if located.is_key => format!("the key of {name}"),
            _ => name,
        }
    }

    fn actor(&self, failure: &Failure, site: &Site<'_>) -> String {
        let call = site
            .boundary
            .and_then(|(instance, _)| self.prepared.tree.call_of(self.instance(instance).node));
        match call {
            Some(call) if failure.actor == Actor::Type => format!("`module.{}`", call.name),
            _ => failure.actor.to_string(),
        }
    }

    /// Leads with the author's own message.
    fn broken_rule(
        &self,
        failure: &Failure,
        site: &Site<'_>,
        rule: &Rule,
        located: Option<&Located<'_>>,
    ) -> Diagnostic {
        let origin = failure.culprit.origin;
        let variable = rule.variable.map(|index| {
            format!(
                "`var.{}`",
                self.module(&self.instance(site.instance)).variables[index].name
            )
        });
        let about = located.map(|located| {
            let value = located.value.clone().marked(if located.is_secret {
                Mark::Secret
            } else {
                Mark::Plain
            });
            match self.absent_name(origin) {
                Some(name) => format!("`{}.{name}` is not set", located.name()),
                _ if located.is_key => format!("the key of `{}`", located.name()),
                _ if value.child_count() > 0 || located.is_secret => {
                    format!("`{}`", located.name())
                }
                _ => format!("`{}` is {}", located.name(), print::described(&value)),
            }
        });
        let message = rule
            .message
            .as_str()
            .filter(|text| !rule.message.has_secret() && !text.trim().is_empty());
        let message = words::shorten(message.unwrap_or("the condition is false").trim(), 2000);
        let mut lines = message
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty());
        let about = about
            .or(variable)
            .map(|about| format!(" ({about})"))
            .unwrap_or_default();
        let code = if rule.variable.is_some() {
            Code::ValidationFailed
        } else {
            Code::ConditionFailed
        };
        let (place, label) = match origin.rank {
            Rank::Nowhere => (failure.at, "this is false"),
            Rank::Default => (origin.span, "this default applies, and is refused"),
            _ => (origin.span, "refused"),
        };
        let told = Diagnostic::error(code, format!("{}{about}", lines.next().unwrap_or_default()))
            .at(place, label);
        let told = lines.fold(told, Diagnostic::note);
        if rule.message.has_secret() {
            told.note("its `error_message` is not shown, because it holds a secret")
        } else {
            told
        }
    }

    /// The value was written with the attribute, but the variable's own type discarded it on the way.
    fn dropped_help(&self, failure: &Failure, located: &Located<'_>) -> Option<String> {
        let name = match &failure.fault {
            Fault::Mismatch(mismatch) => match &mismatch.problem {
                crate::value::Problem::Lacks(names) => names
                    .iter()
                    .find(|name| located.value.get(name).is_some())?,
                _ => return None,
            },
            Fault::MissingKey { key, .. } if !key.has_secret() => key
                .as_text()
                .filter(|name| located.value.get(name).is_some())?,
            _ => return None,
        };
        Some(format!(
            "`{name}` is set, but the type of `var.{}` discards it; declare it there",
            located.variable.name
        ))
    }

    fn type_help(&self, located: &Located<'_>) -> Option<String> {
        let (tree, variable) = (&self.prepared.tree, located.variable);
        if variable.constraint.ty != crate::value::Type::Any || located.is_secret {
            return None;
        }
        let index = tree.root().variables.position(&variable.name)?;
        let samples: Vec<&Value> = variable
            .default
            .iter()
            .map(|(written, _)| written)
            .chain([located.written])
            .collect();
        let proposal = self
            .usage
            .get_or_init(|| crate::infer::Usage::of(tree, self.context.sources))
            .propose(index, &samples)
            .ok()?;
        let (line, stops_it) = (
            proposal.line(),
            proposal.constraint.accept(located.written).is_err(),
        );
        (stops_it && line.len() <= 160)
            .then(|| format!("`type = {line}` would stop this at the boundary"))
    }
}

/// The path to the value or the key that is written at `span`.
fn find(
    value: &Value,
    constraint: Option<&Constraint>,
    span: Span,
    path: &mut Vec<PathStep>,
) -> Option<(Value, bool)> {
    if value.origin.span == span {
        return Some((value.clone(), false));
    }
    if value.origin.role == Role::Written && !value.origin.span.contains(span) {
        return None;
    }
    for (index, child) in value.children().enumerate() {
        let entry = value.entries().get(index);
        let is_key = entry.is_some_and(|entry| entry.origin.span == span);
        if is_key || child.origin.role != Role::Written || child.origin.span.contains(span) {
            path.push(super::changes::step(value, constraint, index));
            let inner = constraint.and_then(|constraint| {
                constraint.child(index, entry.map_or("", |entry| &entry.key))
            });
            let found = find(child, inner, span, path)
                .or_else(|| Some((entry.filter(|_| is_key)?.key_value(), true)));
            if found.is_some() {
                return found;
            }
            path.pop();
        }
    }
    None
}

/// What the neighbouring entries have in the place where this one has the wrong kind of value.
fn sibling_help(located: &Located<'_>, failure: &Failure) -> Option<String> {
    fn follow<'v>(value: &'v Value, path: &[PathStep]) -> Option<&'v Value> {
        path.iter().try_fold(value, |value, step| match step {
            PathStep::Attribute(key) | PathStep::Key(key) => value.get(key),
            PathStep::Index(index) => value.items().get(*index),
        })
    }
    if located.is_secret
        || failure.culprit.origin.role != Role::Written
        || failure.actor == Actor::Type
        || located.is_key
    {
        return None;
    }
    let at = located
        .path
        .iter()
        .rposition(|step| !matches!(step, PathStep::Attribute(_)))?;
    let siblings = follow(located.written, &located.path[..at])?
        .children()
        .take(20);
    let others = siblings
        .filter_map(|sibling| follow(sibling, &located.path[at + 1..]))
        .filter(|other| other.origin != located.value.origin);
    let others: Vec<&Value> = others.collect();
    let example = others
        .iter()
        .find(|other| !other.is_null() && (!other.is_collection() || other.child_count() > 0))?;
    let kind = |value: &Value| std::mem::discriminant(&value.kind);
    let agree = others.iter().all(|other| kind(other) == kind(example))
        && kind(example) != kind(&located.value);
    agree.then(|| {
        format!(
            "the other entries have {} here, such as `{}`",
            print::noun(example),
            print::brief(example)
        )
    })
}
