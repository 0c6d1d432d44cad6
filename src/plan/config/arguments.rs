//! Compares the arguments of a module call with the variables of its module.

use super::{Module, ModuleCall, Variable};
use crate::base::source::Sources;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Fix, Label, Message, Safety, plain};

/// Meta-arguments that only newer engines know, so that a module may also have a variable of that name.
const NEWER_META_ARGUMENTS: [&str; 1] = ["ignore_nested_deprecations"];

pub fn problems(call: &ModuleCall, child: &Module, sources: &Sources) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    // A variable whose name is misspelt is not reported as missing too.
    let mut misspelt = Vec::new();
    let unset = child
        .variables
        .names()
        .filter(|variable| call.argument(variable).is_none());
    for name in call.arguments.iter().map(|argument| &argument.name) {
        if child.variables.has(&name.text) || NEWER_META_ARGUMENTS.contains(&name.text.as_str()) {
            continue;
        }
        let meant = words::likely_meant(&name.text, unset.clone());
        misspelt.extend(meant);
        let summary = plain!("`module.{}` has no variable `{}`", call.name, name.text);
        let help = meant
            .map(|meant| format!("did you mean `{meant}`?"))
            .or_else(|| words::choices(&name.text, "unset variable", unset.clone()));
        // A name that only shares words with this one may want another kind of value.
        let safety = if words::nearest(&name.text, meant).is_some() {
            Safety::Safe
        } else {
            Safety::Unsafe
        };
        let fix = Fix::rename(safety, sources, name.span, &name.text, unset.clone());
        let unknown = Diagnostic::load_error(Code::UNKNOWN_MODULE_ARGUMENT, summary);
        problems.push(
            unknown
                .at(name.span, "")
                .help_if(help.map(Message::plain))
                .fix_if(fix),
        );
    }
    let is_missing = |variable: &&Variable| {
        variable.is_required()
            && !variable.is_opaque
            && call.argument(&variable.name).is_none()
            && !misspelt.contains(&variable.name.as_str())
    };
    let missing: Vec<&Variable> = child.variables.iter().filter(is_missing).collect();
    if !missing.is_empty() && !call.has_unknown_block {
        problems.push(missing_arguments(call, &missing));
    }
    problems
}

fn missing_arguments(call: &ModuleCall, missing: &[&Variable]) -> Diagnostic {
    let names = words::list(missing.iter().map(|variable| &variable.name));
    let summary = plain!("`module.{}` needs a value for {names}", call.name);
    let declarations = missing
        .iter()
        .take(10)
        .map(|variable| Label::new(variable.header, "has no default"));
    Diagnostic::load_error(Code::MISSING_MODULE_ARGUMENT, summary)
        .at(call.header, "")
        .with_labels(declarations)
        .note(
            "a module gets its values only from its call, never from `TF_VAR_` or a variable file",
        )
}
