//! References to names that are not declared.
//!
//! The engines refuse them even where they are never evaluated, except in the content of a `dynamic` block,
//! which they look at only once it has an element.

use super::{Module, Purpose};
use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, Stage, Topic, plain};
use crate::lang::syntax::{Expr, ExprKind};

pub fn check(module: &mut Module, sources: &Sources) {
    let mut problems = Vec::new();
    let mut latent = Vec::new();
    let mut reported = foldhash::HashSet::default();
    module.for_each_slot(|slot| {
        // A provisioner runs only while applying, but its names are resolved before any plan.
        if !slot.is_planned() && !matches!(slot.purpose, Purpose::Deferred) {
            return;
        }
        let mut bound = slot
            .dynamics
            .iter()
            .map(|dynamic| dynamic.iterator)
            .collect();
        slot.expr.free_references(&mut bound, &mut |reference| {
            let Some(problem) = undeclared(module, reference) else {
                return;
            };
            let problem = problem.fix_if(respelling(module, reference, sources));
            if !slot.dynamics.is_empty() {
                latent.push(Diagnostic {
                    stage: Stage::Plan,
                    ..problem
                });
            } else if reported.insert(problem.topic.clone()) {
                problems.push(problem);
            }
        });
    });
    module.latent_problems = latent;
    module.problems.append(&mut problems);
}

/// The error for a reference, if it names a variable, local or module that is not declared.
pub fn undeclared(module: &Module, reference: &Expr) -> Option<Diagnostic> {
    let ExprKind::Reference(root, steps) = &reference.ungrouped().kind else {
        return None;
    };
    let name = steps.first()?.name()?;
    let (address, help) =
        wrong_first_word(module, root, name).or_else(|| unknown_name(module, root, name))?;
    let summary = plain!("`{address}` is not declared in this module");
    let problem = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
        .at(reference.span, "")
        .help_if(help.map(Message::plain));
    Some(problem.about(Topic::Name(address.into())))
}

/// The engines read any first word that they do not know as the type of a resource.
fn wrong_first_word(module: &Module, root: &str, name: &str) -> Option<(String, Option<String>)> {
    const SLIPS: [(&str, &str); 5] = [
        ("vars", "var"),
        ("variable", "var"),
        ("variables", "var"),
        ("locals", "local"),
        ("modules", "module"),
    ];
    let (_, meant) = SLIPS.iter().find(|(slip, _)| *slip == root)?;
    let address = format!("{root}.{name}");
    let help = format!("did you mean `{meant}.{name}`?");
    (!module.resources.has(&address)).then_some((address, Some(help)))
}

fn unknown_name(module: &Module, root: &str, name: &str) -> Option<(String, Option<String>)> {
    let help = match root {
        // Declared names are compared byte for byte, and the tree holds this one normalised.
        _ if !name.is_ascii() => return None,
        "var" if !module.variables.has(name) => {
            words::choices(name, "variable", module.variables.names())
        }
        "local" if !module.locals.has(name) => words::choices(name, "local", module.locals.names()),
        "module" if !module.calls.has(name) => words::choices(name, "module", module.calls.names()),
        _ => return None,
    };
    Some((format!("{root}.{name}"), help))
}

fn respelling(module: &Module, reference: &Expr, sources: &Sources) -> Option<Fix> {
    let ExprKind::Reference(root, steps) = &reference.kind else {
        return None;
    };
    let step = steps.first()?;
    let declared: Vec<&str> = match root.as_str() {
        "var" => module.variables.names().collect(),
        "local" => module.locals.names().collect(),
        "module" => module.calls.names().collect(),
        _ => return None,
    };
    Fix::rename(Safety::Safe, sources, step.span, step.name()?, declared)
}
