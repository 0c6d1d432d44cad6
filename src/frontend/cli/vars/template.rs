//! `vars --template`: a variable file to fill in.

use super::Resolved;
use crate::analysis::redact::printable;
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::print::{self, Printer};
use crate::lang::value::{Constraint, Mark, Shape, Type, Value};

/// Everything is commented out, so that a placeholder can never be applied by mistake.
pub fn render(variables: &[Resolved<'_>]) -> String {
    let entry = |resolved: &Resolved<'_>| {
        let variable = resolved.variable;
        let is_secret = resolved.is_secret || is_secret_name(&variable.name);
        let secrecy =
            is_secret.then(|| format!("Sensitive: prefer TF_VAR_{} to this file.", variable.name));
        let remarks = variable
            .description
            .iter()
            .map(|text| text.trim().to_owned())
            .chain([format!("Type: {}", variable.constraint.ty)])
            .chain(secrecy);
        let assignment = format!(
            "{} = {}",
            variable.name,
            placeholder(&variable.constraint, 0, is_secret)
        );
        let commented = |text: String, mark: &str| {
            text.lines()
                .map(|line| format!("{mark} {}", printable(line)).trim_end().to_owned() + "\n")
                .collect::<String>()
        };
        remarks
            .map(|remark| commented(remark, "##"))
            .chain([commented(assignment, "#")])
            .collect::<String>()
    };
    let entries: Vec<String> = variables
        .iter()
        .filter(|resolved| resolved.is_unset())
        .map(entry)
        .collect();
    if entries.is_empty() {
        return "## Every required variable has a value.\n".to_owned();
    }
    format!(
        "## Required variables with no value. Uncomment each one, and fill it in.\n\n{}",
        entries.join("\n")
    )
}

fn placeholder(constraint: &Constraint, indent: usize, is_secret: bool) -> String {
    let inner = |constraint: &Constraint, indent: usize| placeholder(constraint, indent, is_secret);
    let braced = |rows: Vec<(String, String)>| {
        format!(
            "{{\n{}{}}}",
            print::aligned(&rows, indent + 2),
            " ".repeat(indent)
        )
    };
    match (&constraint.shape, &constraint.ty) {
        (Shape::Collection(element), Type::Map(_)) => {
            braced(vec![("key".to_owned(), inner(element, indent + 2))])
        }
        (Shape::Collection(element), _) => format!("[{}]", inner(element, indent)),
        (Shape::Tuple(elements), _) => {
            format!(
                "[{}]",
                elements
                    .iter()
                    .map(|element| inner(element, indent))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        (Shape::Object(fields), _) => braced(
            fields
                .iter()
                .map(|field| {
                    let is_plain = |default: &Value| {
                        default.clone().with_likely_secrets(&field.name).deep_mark() == Mark::Plain
                    };
                    let value = match field
                        .default
                        .as_ref()
                        .filter(|it| !is_secret && is_plain(it))
                    {
                        Some(default) => {
                            Printer::default().line(default, usize::MAX) + " # optional"
                        }
                        None if field.optional => "null # optional".to_owned(),
                        None => inner(&field.constraint, indent + 2),
                    };
                    (print::key(&field.name), value)
                })
                .collect(),
        ),
        (Shape::Leaf, Type::Number) => "0".to_owned(),
        (Shape::Leaf, Type::Bool) => "false".to_owned(),
        (Shape::Leaf, _) => "\"\"".to_owned(),
    }
}
