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
        let meant = words::likely_meant(&name.text, unset.clone())
            .or_else(|| renamed_to(&name.text, call, child));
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

/// The one unset variable that a new version of the module has clearly renamed this argument to, by dropping or
/// replacing its first word.
///
/// `cluster_name` may become `name`, and `cluster_version` may become `kubernetes_version`. Names this short match by
/// chance too often, so the variable's description must still hold the lost word. If the word is only dropped, it is
/// enough that the variable is required.
fn renamed_to<'m>(argument: &str, call: &ModuleCall, child: &'m Module) -> Option<&'m str> {
    let (lost, rest) = argument.split_once('_')?;
    let describes_lost_word = |variable: &Variable| {
        let description = variable.description.as_deref().unwrap_or_default();
        let mut words = description.split(|c: char| !c.is_alphanumeric());
        words.any(|word| word.eq_ignore_ascii_case(lost))
    };
    let unset = (child.variables.iter()).filter(|it| call.argument(&it.name).is_none());
    let matches = unset.filter(|variable| match variable.name.strip_suffix(rest) {
        Some("") => variable.is_required() || describes_lost_word(variable),
        Some(start) => start.find('_') == Some(start.len() - 1) && describes_lost_word(variable),
        None => false,
    });
    let all: Vec<&Variable> = matches.collect();
    match (all.iter().find(|variable| variable.name == rest), &all[..]) {
        (Some(variable), _) | (None, [variable]) => Some(&variable.name),
        _ => None,
    }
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
