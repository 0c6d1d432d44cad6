//! Writes a proposed type as HCL, as `tofu fmt` would lay it out.

use super::Proposal;
use crate::lang::value::print::{self, Printer};
use crate::lang::value::{Constraint, Field, Shape, Value};

const MAX_LINE_LENGTH: usize = 50;

impl Proposal {
    pub fn line(&self) -> String {
        write(&self.constraint, None)
    }

    /// Laid out for an argument at this indent.
    pub fn block(&self, indent: usize) -> String {
        let line = self.line();
        if line.len() <= MAX_LINE_LENGTH {
            line
        } else {
            write(&self.constraint, Some(indent))
        }
    }

    /// The values that the type spells out, as defaults of optional attributes.
    pub fn defaults(&self) -> Vec<Value> {
        let mut defaults = Vec::new();
        let mut pending = vec![&self.constraint];
        while let Some(constraint) = pending.pop() {
            if let Shape::Collection(element) = &constraint.shape {
                pending.push(element);
            }
            for field in constraint.fields() {
                defaults.extend(field.default.clone());
                pending.push(&field.constraint);
            }
        }
        defaults
    }
}

/// With no indent, it is all on one line.
fn write(constraint: &Constraint, indent: Option<usize>) -> String {
    match (&constraint.shape, indent) {
        (Shape::Collection(element), _) => {
            format!("{}({})", constraint.ty.keyword(), write(element, indent))
        }
        (Shape::Object(fields), Some(indent)) => {
            let row = |field: &Field| (field.name.to_string(), type_of(field, Some(indent + 2)));
            let rows: Vec<_> = fields.iter().map(row).collect();
            let lines = print::aligned(&rows, indent + 2);
            format!("object({{\n{lines}{:indent$}}})", "")
        }
        (Shape::Object(fields), None) => {
            let pair = |field: &Field| format!("{} = {}", field.name, type_of(field, None));
            let pairs: Vec<_> = fields.iter().map(pair).collect();
            format!("object({{ {} }})", pairs.join(", "))
        }
        (Shape::Leaf | Shape::Tuple(_), _) => constraint.ty.to_string(),
    }
}

fn type_of(field: &Field, indent: Option<usize>) -> String {
    let ty = write(&field.constraint, indent);
    match &field.default {
        Some(default) => {
            let default = Printer::default().line(default, usize::MAX);
            format!("optional({ty}, {default})")
        }
        None if field.optional => format!("optional({ty})"),
        None => ty,
    }
}
