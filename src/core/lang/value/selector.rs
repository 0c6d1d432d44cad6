//! Names some parts of a value without having the value, as in "the `password` of each element".

use super::{Constraint, Mark, Shape, Value};
use crate::base::source::{Span, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    Name(Text),
    /// Every element, whatever its key or index.
    Each,
    /// The keys of a mapping, or the elements of a set.
    Keys,
}

/// The steps from a value to the parts. With none, it is the whole value.
pub type Selector = Vec<Select>;

impl Select {
    /// Whether it leads to the child with this key. A child of a sequence has none.
    pub fn leads_to(&self, key: Option<&str>) -> bool {
        match (self, key) {
            (Select::Name(name), Some(key)) => name == key,
            // `x["0"]` is an element of a list.
            (Select::Name(name), None) => name.parse::<usize>().is_ok(),
            (Select::Each | Select::Keys, _) => true,
        }
    }
}

impl Value {
    /// The value, with the parts that the selectors name marked as secret.
    pub fn with_secret_parts(self, selectors: &[Selector]) -> Value {
        selectors.iter().fold(self, |value, selector| {
            mark(&value, selector).unwrap_or(value)
        })
    }

    /// Adds where each marked part was written.
    pub fn marked_spans(&self, spans: &mut Vec<Span>) {
        if self.mark > Mark::Plain {
            spans.push(self.origin.span);
        } else if self.deep_mark() > Mark::Plain {
            self.children().for_each(|child| child.marked_spans(spans));
        }
    }
}

impl Constraint {
    /// Adds where the defaults of optional attributes are written that fill in the selected parts.
    pub fn default_spans_of(&self, selector: &[Select], spans: &mut Vec<Span>) {
        if let Some(original) = &self.original {
            original.default_spans_of(selector, spans);
        }
        let rest = selector.get(1..).unwrap_or_default();
        match &self.shape {
            Shape::Leaf => {}
            Shape::Collection(element) => element.default_spans_of(rest, spans),
            Shape::Tuple(elements) => elements
                .iter()
                .for_each(|element| element.default_spans_of(rest, spans)),
            Shape::Object(fields) => {
                for field in fields {
                    if selector
                        .first()
                        .is_some_and(|first| !first.leads_to(Some(&field.name)))
                    {
                        continue;
                    }
                    if let Some(default) = &field.default {
                        default
                            .clone()
                            .with_secret_parts(&[rest.to_vec()])
                            .marked_spans(spans);
                    }
                    field.constraint.default_spans_of(rest, spans);
                }
            }
        }
    }
}

fn mark(value: &Value, selector: &[Select]) -> Option<Value> {
    match selector {
        _ if value.mark >= Mark::Secret => None,

        [first, rest @ ..] if value.is_collection() && *first != Select::Keys => value
            .with_changed_children(|key, child| {
                let is_selected = first.leads_to(key) || is_misspelling(value, first, key);
                if is_selected { mark(child, rest) } else { None }
            }),
        // A single value where a secret's object should be may well be the secret itself.
        _ => Some(value.clone().marked(Mark::Secret)),
    }
}

/// Whether `key` is probably meant to be the selected name, which the mapping lacks.
fn is_misspelling(mapping: &Value, select: &Select, key: Option<&str>) -> bool {
    let Select::Name(name) = select else {
        return false;
    };
    mapping.get(name).is_none() && crate::base::words::nearest(name, key).is_some()
}
