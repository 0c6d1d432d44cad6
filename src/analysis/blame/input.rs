//! Finds a place inside an input, so that a message can call it by its path.
//!
//! The span of the `8` in `pools = { web = { size = 8 } }` gives `var.pools["web"].size`.

use crate::base::ids::Id;
use crate::base::source::{File, FileKind, Sources, Span, Text};
use crate::lang::diagnostic::{Message, plain, quote, say};
use crate::lang::value::{Constraint, Origin, PathStep, Rank, Role, Value, print};
use crate::plan::config::{Node, Tree, Variable};
use crate::plan::instances::Evaluation;
use crate::plan::instances::changes::{path_name, step};

/// The kinds of input.
#[derive(Clone, Copy)]
pub enum Input<'e> {
    Supplied(&'e Variable),
    Default(Id<Node>, &'e Variable),
    DataFile(&'e File),
}

/// A part of a variable's value or default, or of a data file.
pub struct InputPart<'e> {
    pub input: Input<'e>,
    /// The input's whole value, as it was written.
    pub written: &'e Value,
    pub path: Vec<PathStep>,
    /// What is written there. For a key, the key itself.
    pub value: Value,
    pub is_key: bool,
    /// The optional attribute that the object there leaves out, if the origin is that of its null.
    pub absent: Option<Text>,
}

impl<'e> InputPart<'e> {
    pub fn at(evaluation: &'e Evaluation<'e>, origin: Origin) -> Option<InputPart<'e>> {
        let setup = evaluation.setup;
        let inside = |input: Input<'e>, written: &'e Value| {
            // In a template, loops and inserted values put a child outside its parent.
            let is_nested =
                !matches!(input, Input::DataFile(file) if file.kind == FileKind::Template);
            let mut search = Search {
                span: origin.span,
                is_nested,
                path: Vec::new(),
            };
            let (value, is_key) = search.find(
                written,
                input.variable().map(|variable| &variable.constraint),
            )?;
            Some(InputPart {
                input,
                written,
                path: search.path,
                value,
                is_key,
                absent: absent_name(evaluation, origin),
            })
        };
        match origin.rank {
            Rank::Supplied => {
                let mut supplied = setup
                    .tree
                    .root()
                    .variables
                    .iter()
                    .zip(setup.inputs.supplied.iter());
                let decodings = evaluation.events.expressions.decodings.iter();
                let mut files =
                    decodings.filter(|decoding| decoding.file.whole().contains(origin.span));
                supplied
                    .find_map(|(variable, supplied)| {
                        inside(Input::Supplied(variable), supplied.value()?)
                    })
                    .or_else(|| {
                        files.find_map(|decoding| {
                            inside(Input::DataFile(&decoding.file), &decoding.value)
                        })
                    })
            }
            Rank::Default => setup.tree.nodes.with_ids().find_map(|(id, node)| {
                let mut variables = node.module.variables.iter();
                variables.find_map(|variable| {
                    inside(Input::Default(id, variable), &variable.default.as_ref()?.0)
                })
            }),
            Rank::Configuration | Rank::Nowhere => None,
        }
    }

    /// Such as "`var.a["b"].c`", or "`b.c` in `a.yaml`".
    pub fn name(&self) -> Message {
        let absent = self
            .absent
            .as_ref()
            .map(|name| plain!(".{name}"))
            .unwrap_or_default();
        match self.input {
            Input::Supplied(variable) | Input::Default(_, variable) => {
                say!(
                    "`{}{}`",
                    path_name(variable, self.written, &self.path),
                    absent
                )
            }
            Input::DataFile(file) => match (&self.path[..], &self.absent) {
                ([], None) => plain!("the content of `{}`", file.name),
                ([], Some(name)) => plain!("`{name}` in `{}`", file.name),
                _ => say!(
                    "`{}{}` in {}",
                    quote::bare_path(self.written, &self.path),
                    absent,
                    plain!("`{}`", file.name)
                ),
            },
        }
    }

    /// The name as the subject of a sentence.
    pub fn title(&self) -> Message {
        match self.input {
            Input::Default(..) => say!("the default of {}", self.name()),
            _ => self.name(),
        }
    }

    /// Whether the expression at a span is just this place's name.
    pub fn is_named_at(&self, span: Span, sources: &Sources) -> bool {
        matches!(self.input, Input::Supplied(variable)
            if sources.text(span) == print::path(&format!("var.{}", variable.name), &self.path))
    }

    pub fn root_variable(&self) -> Option<&'e Variable> {
        match self.input {
            Input::Supplied(variable) => Some(variable),
            Input::Default(node, variable) if node == Tree::ROOT => Some(variable),
            _ => None,
        }
    }
}

impl<'e> Input<'e> {
    pub fn variable(self) -> Option<&'e Variable> {
        match self {
            Input::Supplied(variable) | Input::Default(_, variable) => Some(variable),
            Input::DataFile(_) => None,
        }
    }
}

/// Looks for the value or the key that is written at a span.
struct Search {
    span: Span,
    /// Whether the text of each written value holds that of its children.
    is_nested: bool,
    path: Vec<PathStep>,
}

impl Search {
    fn may_be_in(&self, value: &Value) -> bool {
        !self.is_nested
            || value.origin.role != Role::Written
            || value.origin.span.contains(self.span)
    }

    /// Gives the value and whether it is a key, and leaves the steps to it in `path`.
    fn find(&mut self, value: &Value, constraint: Option<&Constraint>) -> Option<(Value, bool)> {
        // A table of one cell spans no more than that cell.
        if value.origin.span == self.span
            && !value
                .children()
                .any(|child| child.origin.span == self.span && child.origin.role == Role::Written)
        {
            return Some((value.clone(), false));
        }
        if !self.may_be_in(value) {
            return None;
        }
        for (index, child) in value.children().enumerate() {
            let entry = value.entries().get(index);
            let own_key = entry.filter(|entry| entry.origin.span == self.span);
            if own_key.is_none() && !self.may_be_in(child) {
                continue;
            }
            self.path.push(step(value, constraint, index));
            let key = entry.map_or("", |entry| &entry.key);
            if let Some((found, is_key)) = self.find(
                child,
                constraint.and_then(|constraint| constraint.child(index, key)),
            ) {
                return Some((found.marked(value.mark), is_key));
            }
            if let Some(entry) = own_key {
                return Some((value.key_of(entry), true));
            }
            self.path.pop();
        }
        None
    }
}

/// The name of the optional attribute whose null has this origin.
fn absent_name(evaluation: &Evaluation<'_>, origin: Origin) -> Option<Text> {
    fn search(value: &Value, origin: Origin) -> Option<Text> {
        let own = value
            .entries()
            .iter()
            .find(|entry| entry.value.origin == origin);
        own.map(|entry| entry.key.clone())
            .or_else(|| value.children().find_map(|child| search(child, origin)))
    }
    if origin.role != Role::Absent {
        return None;
    }
    let mut variables = evaluation
        .instances
        .iter()
        .flat_map(|instance| instance.variables.iter());
    variables.find_map(|variable| search(variable.get()?, origin))
}
