//! `undeclared-variable`: a value for a name that the module does not declare. Only `-var` makes that an error.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, Message, plain};
use crate::lang::value::print::HIDDEN;
use crate::plan::config::Module;
use crate::plan::inputs::{InputAssignment, Inputs, SourceKind};
use std::sync::Arc;

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

pub const CODE: Code = Code::new("undeclared-variable", PAGE);

const PAGE: &str = r#"
A value is given for a name that the module does not declare.

In a variable file the value is ignored. A `TF_VAR_` name gets this warning only when it looks like a typo of a declared
one. In `-var` it is an error, unless a later file sets the same name.

```hcl
# main.tf
variable "replicas" { default = 1 }
```

```hcl
# terraform.tfvars
replcas = 3
```

Fix: correct the name, or remove the line.

```hcl
# terraform.tfvars
replicas = 3
```
"#;

/// How many names of one source are compared with the declared ones.
const MAX_COMPARED: usize = 200;

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let inputs = context.inputs();
    let module = context.tree().root();
    let winners: foldhash::HashMap<&str, &InputAssignment> = inputs
        .undeclared
        .iter()
        .map(|assignment| (assignment.name.as_str(), assignment))
        .collect();
    for assignments in inputs
        .undeclared
        .chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file))
    {
        let mut unknown = Vec::new();
        for (position, assignment) in assignments.iter().enumerate() {
            let mut elsewhere = inputs.declared_elsewhere.iter();
            if assignment.kind != SourceKind::Flag
                && elsewhere.any(|names| names.contains(&assignment.name))
            {
                continue;
            }
            // The engine looks only at the winning source of each name.
            let wins = std::ptr::eq(winners[assignment.name.as_str()], assignment)
                && inputs.is_final(assignment);
            let meant = if position < MAX_COMPARED {
                meant(assignment, module, inputs)
            } else {
                None
            };
            match (assignment.kind, meant) {
                (SourceKind::Flag, _) if wins => warnings.add(refused_flag(assignment, module)),
                (_, Some(meant)) => warnings.add(typo_warning(assignment, meant)),
                // The environment is shared with every other module.
                (SourceKind::Environment, None) => {}
                (_, None) => unknown.push(assignment),
            }
        }
        if !unknown.is_empty() {
            warnings.add(grouped(&unknown));
        }
    }
}

/// The variable that an assignment was probably meant for.
fn meant<'a>(
    assignment: &'a InputAssignment,
    module: &'a Module,
    inputs: &Inputs,
) -> Option<&'a str> {
    let unprefixed = assignment
        .name
        .strip_prefix("TF_VAR_")
        .filter(|name| module.variables.has(name));
    let meant =
        unprefixed.or_else(|| words::nearest(assignment.name.trim(), module.variables.names()))?;
    // If the same source also sets the declared name, this one is no typo of it.
    let is_same_source = |other: &InputAssignment| {
        other.kind == assignment.kind
            && (assignment.is_text() || other.precedence == assignment.precedence)
    };
    let is_set_too = inputs.assignments[module.variables.id(meant)?]
        .iter()
        .any(is_same_source);
    (!is_set_too).then_some(meant)
}

fn refused_flag(assignment: &InputAssignment, module: &Module) -> Diagnostic {
    let help = match assignment.name.trim() {
        HIDDEN => Some(
            "write `-var NAME=VALUE`; the argument is hidden, since it looks like a bare value"
                .into(),
        ),
        trimmed if trimmed != assignment.name => Some("remove the spaces around `=`".into()),
        name => words::choices(name, "variable", module.variables.names()).map(Message::plain),
    };
    let summary = plain!(
        "`-var` sets `{}`, but no variable has that name",
        assignment.name
    );
    // For a remote run, it is the server that looks at the names.
    let refused = if module.is_remote() {
        Diagnostic::error(CODE, summary)
    } else {
        Diagnostic::load_error(CODE, summary)
    };
    refused.at(assignment.name_span, "").help_if(help)
}

fn typo_warning(assignment: &InputAssignment, meant: &str) -> Diagnostic {
    let prefix = if assignment.kind == SourceKind::Environment && assignment.is_text() {
        "TF_VAR_"
    } else {
        ""
    };
    let summary = plain!(
        "`{prefix}{}` is not a declared variable, so it does not set `var.{meant}`",
        assignment.name
    );
    Diagnostic::warning(CODE, summary)
        .at(assignment.name_span, "ignored")
        .help(plain!("did you mean `{prefix}{meant}`?"))
}

/// A file that several modules share sets many names that this one does not need, so they get one warning.
fn grouped(assignments: &[&InputAssignment]) -> Diagnostic {
    let names = words::list(assignments.iter().map(|assignment| &assignment.name));
    let summary = match assignments {
        [_] => plain!("{names} is not a declared variable, so its value is ignored"),
        _ => plain!("{names} are not declared variables, so their values are ignored"),
    };
    Diagnostic::warning(CODE, summary)
        .at(assignments[0].name_span, "ignored")
        .help("remove or declare them; for a file that modules share, turn this warning off in `.tfguard.toml`")
}
