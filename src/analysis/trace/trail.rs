//! What a trace carries on its way back, and the causes at which it ends.

use super::{Demand, descend};
use crate::base::ids::Id;
use crate::base::source::{Span, Text};
use crate::lang::diagnostic::{Message, quote, say};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{PathStep, Value};
use crate::plan::config::{Local, Output, Resource, Variable};
use crate::plan::instances::Instance;
use std::rc::Rc;

/// One of the things that decide a value.
pub struct Cause {
    /// Such as `var.pools["a"].size`.
    pub name: Message,
    pub kind: CauseKind,
    /// What is written there. Its origin is the place of the cause, even if it is opaque.
    pub value: Value,
    pub trail: Trail,
}

impl Cause {
    pub fn span(&self) -> Span {
        self.value.origin.span
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CauseKind {
    /// A value in a variable file, a flag, a data file, a local or a module call.
    Written,
    /// The key of an entry in one of those.
    Key,
    /// The default of a variable, or of an optional attribute.
    Default,
    /// A key or an index that was looked up and is not there. The cause's value is the collection.
    Absent,
    /// An output that the module does not declare.
    NoOutput(Id<Instance>),
    /// An attribute of a resource or a data source that no argument sets, and the position of its instance in
    /// the block. There is none for `self`.
    Attribute(Option<(Id<Instance>, Id<Resource>, usize)>),
    /// A variable with no value.
    Unset,
    /// An output of a module that is not on disk, or whose instances are not known.
    Unfollowed,
    /// The result of a function such as `timestamp`.
    Call,
}

impl CauseKind {
    /// Whether only the engine knows the value.
    pub fn is_opaque(self) -> bool {
        use CauseKind::*;
        matches!(self, Attribute(_) | Unset | Unfollowed | Call)
    }
}

/// How a cause affects the traced value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Influence {
    /// It is the value, or the value is computed from it.
    Value,
    /// It picks an element, an instance or a file.
    Key,
    /// It decides a conditional, a filter or a fallback.
    Condition,
}

/// One step of a route.
pub struct Hop {
    pub kind: HopKind,
    pub span: Span,
    /// The module instance that `kind` refers to. For an argument, it is the one that is called.
    pub instance: Id<Instance>,
    /// What passes here is the traced value itself, not something that it is computed from.
    pub is_direct: bool,
    /// The next hop towards the traced value.
    next: Option<Rc<Hop>>,
}

pub enum HopKind {
    /// A variable's declaration, and the part of its value that is read.
    Variable(Id<Variable>, Demand),
    /// The argument of a module call that sets this variable.
    Argument(Id<Variable>),
    Local(Id<Local>),
    /// An output's value, and the reference in the caller that reads it.
    Output(Id<Output>, Span),
    /// The `count` or `for_each` of the block with this address.
    Instances(Text),
    /// The resource argument with this address, read back as an attribute.
    Attribute(Text),
    /// A `[...]` with this many elements, of which the value is one.
    Brackets(usize),
    /// The key of the entry in a `{...}` that holds the value.
    Entry,
    /// The call that decodes a data file.
    Decoding,
    /// A call of `sensitive()`.
    Sensitive,
    /// A call of `nonsensitive()`.
    Nonsensitive,
}

/// The nearest variable, local or output that holds the traced part unchanged. A literal has no name of its own,
/// so it is called by its path in this value.
#[derive(Clone)]
pub struct NamedValue {
    pub name: Message,
    pub value: Value,
    pub path: Vec<PathStep>,
}

impl NamedValue {
    pub fn steps(&self) -> Message {
        quote::steps(&self.value, None, &self.path)
    }

    pub fn full_name(&self) -> Message {
        say!("{}{}", &self.name, self.steps())
    }
}

/// The state of a trace at one expression: how it got there from the traced value.
#[derive(Clone)]
pub struct Trail {
    pub influence: Influence,
    /// The part being followed is the traced value itself, at most converted.
    pub is_direct: bool,
    /// The part being followed is in a key or a condition that selects the traced value itself.
    pub selects_directly: bool,
    /// The part ends up under a name such as `password`, or stands in for a secret that is not set.
    pub is_secret: bool,
    /// On its way, the part becomes a named value with nothing empty in it, as a null does in
    /// `coalesce(var.separator, "-")`. So it does not explain an empty result.
    pub is_filled_in: bool,
    pub named: Option<Rc<NamedValue>>,
    skips_literals: bool,
    route: Option<Rc<Hop>>,
}

impl Trail {
    pub const START: Trail = Trail {
        influence: Influence::Value,
        is_direct: true,
        selects_directly: false,
        is_secret: false,
        is_filled_in: false,
        named: None,
        skips_literals: false,
        route: None,
    };

    /// The hops from here to the traced value, in the order in which the value passes them.
    pub fn route(&self) -> impl Iterator<Item = &Hop> + Clone {
        std::iter::successors(self.route.as_deref(), |hop| hop.next.as_deref())
    }

    pub(super) fn through(&self, kind: HopKind, instance: &Instance, span: Span) -> Trail {
        let hop = Hop {
            kind,
            span,
            instance: instance.id,
            is_direct: self.is_direct,
            next: self.route.clone(),
        };
        Trail {
            route: Some(Rc::new(hop)),
            ..self.clone()
        }
    }

    pub fn secret_if(mut self, is_secret: bool) -> Trail {
        self.is_secret |= is_secret;
        self
    }

    pub fn under_name(self, name: &str) -> Trail {
        self.secret_if(is_secret_name(name))
    }

    /// From here on, the part being followed is known as `path` in the value with this name.
    pub fn named(&self, name: Message, value: Value, path: &[PathStep]) -> Trail {
        let mut trail = self.clone();
        for step in path {
            if let PathStep::Attribute(name) | PathStep::Key(name) = step {
                trail = trail.under_name(name);
            }
        }
        let (part, taken) = descend(&value, path);
        trail.is_filled_in |= taken == path.len() && is_filled(&part);
        let path = path.to_vec();
        trail.skips_literals = false;
        trail.named = Some(Rc::new(NamedValue { name, value, path }));
        trail
    }

    /// Leaves out the literals of the expression where the trace starts, which the user can already see.
    pub fn skipping_literals(&self) -> Trail {
        Trail {
            skips_literals: true,
            ..self.clone()
        }
    }

    /// The name for a literal found here. `None` if such a literal is not a cause, as the `2` in `x * 2` is not.
    pub(super) fn name_for_literals(&self) -> Option<&NamedValue> {
        self.named.as_deref().filter(|_| !self.skips_literals)
    }

    /// For a child of the part being followed.
    pub(super) fn inside(&self, steps: &[PathStep]) -> Trail {
        let mut trail = match &self.named {
            Some(named) => {
                let path = [&named.path, steps].concat();
                self.named(named.name.clone(), named.value.clone(), &path)
            }
            None => self.clone(),
        };
        trail.skips_literals = self.skips_literals;
        trail.is_direct &= steps.is_empty();
        trail
    }

    /// For what a new value is built from.
    pub(super) fn indirect(&self) -> Trail {
        Trail {
            is_direct: false,
            ..self.clone()
        }
    }

    /// For an operand, which is not a part of the named value.
    pub(super) fn computed(&self) -> Trail {
        Trail {
            named: None,
            ..self.indirect()
        }
    }

    /// For a key or a condition. Inside another key or condition, the outer influence is the one that is kept.
    pub(super) fn selecting(&self, influence: Influence) -> Trail {
        let is_outermost = self.influence == Influence::Value;
        Trail {
            influence: if is_outermost {
                influence
            } else {
                self.influence
            },
            selects_directly: self.is_direct || self.selects_directly,
            is_filled_in: self.is_filled_in,
            route: self.route.clone(),
            ..Trail::START.indirect()
        }
    }
}

/// Looks at the first few elements only, as this runs at every step of a trace.
fn is_filled(value: &Value) -> bool {
    const MAX_ELEMENTS: usize = 10;
    let is_filled_leaf = |leaf: &Value| {
        leaf.as_str().is_some_and(|text| !text.is_empty())
            || leaf.as_bool() == Some(true)
            || leaf.as_number().is_some()
    };
    match value.child_count() {
        0 => is_filled_leaf(value),
        _ => value.children().take(MAX_ELEMENTS).all(is_filled_leaf),
    }
}
