//! References to names that are not declared.
//!
//! The engines refuse them even where they are never evaluated, except in the content of a `dynamic` block,
//! which they look at only once it has an element.

use super::resolve::resolve_all;
use super::{Module, Namespace, Purpose, Target};
use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Message, Safety, Stage, Topic, plain};
use crate::lang::syntax::{Expr, ExprKind};

/// Resolves the module's references, and reports those that name nothing.
pub fn check(module: &mut Module, sources: &Sources) {
    let mut problems = Vec::new();
    let mut latent = Vec::new();
    let mut reported = foldhash::HashSet::default();
    module.resolutions = resolve_all(module, |slot, reference, namespace| {
        // A provisioner runs only while applying, but its names are resolved before any plan.
        if !slot.is_planned() && !matches!(slot.purpose, Purpose::Deferred) {
            return;
        }
        let Some(problem) = problem_with(module, reference, namespace) else {
            return;
        };
        let problem = problem.fix_if(respelling(module, reference, namespace, sources));
        if !slot.dynamics.is_empty() {
            latent.push(Diagnostic {
                stage: Stage::Plan,
                ..problem
            });
        } else if reported.insert(problem.topic.clone()) {
            problems.push(problem);
        }
    });
    module.latent_problems = latent;
    module.problems.append(&mut problems);
}

/// The error for a reference, if it names a variable, local or module that is not declared.
pub fn undeclared(module: &Module, reference: &Expr) -> Option<Diagnostic> {
    match module.target_of(reference)? {
        (Target::Undeclared(namespace), _) => problem_with(module, reference, namespace),
        _ => None,
    }
}

fn problem_with(module: &Module, reference: &Expr, namespace: Namespace) -> Option<Diagnostic> {
    let ExprKind::Reference(root, steps) = &reference.ungrouped().kind else {
        return None;
    };
    let name = steps.first()?.name()?;
    let help = match namespace {
        Namespace::Resource => Some(format!("did you mean `{}.{name}`?", intended_root(root)?)),
        // Declared names are compared byte for byte, and the tree holds this one normalised.
        _ if !name.is_ascii() => return None,
        _ => words::choices(
            name,
            noun(namespace),
            declared_names(module, namespace).into_iter(),
        ),
    };
    let address = format!("{}.{name}", root.text());
    let summary = plain!("`{address}` is not declared in this module");
    let problem = Diagnostic::load_error(Code::UNDECLARED_REFERENCE, summary)
        .at(reference.span, "")
        .help_if(help.map(Message::plain));
    Some(problem.about(Topic::Name(address.into())))
}

/// The engines read any first word that they do not know as the type of a resource, as in `locals.name`.
fn intended_root(root: &str) -> Option<&'static str> {
    match root {
        "vars" | "variable" | "variables" => Some("var"),
        "locals" => Some("local"),
        "modules" => Some("module"),
        _ => None,
    }
}

fn noun(namespace: Namespace) -> &'static str {
    match namespace {
        Namespace::Variable => "variable",
        Namespace::Local => "local",
        Namespace::Call => "module",
        Namespace::Resource => "resource",
    }
}

fn declared_names(module: &Module, namespace: Namespace) -> Vec<&str> {
    match namespace {
        Namespace::Variable => module.variables.names().collect(),
        Namespace::Local => module.locals.names().collect(),
        Namespace::Call => module.calls.names().collect(),
        Namespace::Resource => module.resources.names().collect(),
    }
}

fn respelling(
    module: &Module,
    reference: &Expr,
    namespace: Namespace,
    sources: &Sources,
) -> Option<Fix> {
    let ExprKind::Reference(_, steps) = &reference.kind else {
        return None;
    };
    let step = steps.first().filter(|_| namespace != Namespace::Resource)?;
    let declared = declared_names(module, namespace);
    Fix::rename(Safety::Safe, sources, step.span, step.name()?, declared)
}
