//! What a trace carries on its way back, and what it finds.

use crate::base::source::Span;
use crate::lang::diagnostic::{Label, Message, quote, say};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{PathStep, Value};
use std::rc::Rc;

/// How an input bears on the value that was asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It is the value, or the value is computed from it.
    Value,
    /// It picks an element, an instance or a file.
    Key,
    /// It decides a conditional, a filter or a fallback.
    Condition,
}

struct Hop {
    label: Label,
    /// The next one towards the value that was asked about.
    next: Option<Rc<Hop>>,
}

/// The nearest named value that holds the part being traced, unchanged. A literal is known by that name.
#[derive(Clone)]
pub struct Holder {
    pub name: Message,
    pub value: Value,
    pub path: Vec<PathStep>,
}

impl Holder {
    pub fn full_name(&self) -> Message {
        say!(
            "{}{}",
            &self.name,
            quote::steps(&self.value, None, &self.path)
        )
    }
}

#[derive(Clone)]
pub struct Trail {
    pub role: Role,
    pub holder: Option<Rc<Holder>>,
    /// The value ends up under a name such as `password`, whatever it is called where it is written.
    pub is_secret: bool,
    /// The holder is what was asked about, whose own literals the asker has before their eyes.
    skips_literals: bool,
    route: Option<Rc<Hop>>,
}

impl Trail {
    pub const START: Trail = Trail {
        role: Role::Value,
        holder: None,
        is_secret: false,
        skips_literals: false,
        route: None,
    };

    pub fn through(&self, span: Span, words: Message) -> Trail {
        let hop = Hop {
            label: Label::new(span, words),
            next: self.route.clone(),
        };
        Trail {
            route: Some(Rc::new(hop)),
            ..self.clone()
        }
    }

    pub fn under_name(mut self, name: &str) -> Trail {
        self.is_secret |= is_secret_name(name);
        self
    }

    pub fn held_by(&self, name: Message, value: Value, path: &[PathStep]) -> Trail {
        let mut trail = self.clone();
        for step in path {
            if let PathStep::Attribute(name) | PathStep::Key(name) = step {
                trail = trail.under_name(name);
            }
        }
        let path = path.to_vec();
        trail.skips_literals = false;
        trail.holder = Some(Rc::new(Holder { name, value, path }));
        trail
    }

    /// For one child of the part being traced.
    pub fn inside(&self, steps: &[PathStep]) -> Trail {
        let Some(holder) = &self.holder else {
            return self.clone();
        };
        let path = [&holder.path, steps].concat();
        Trail {
            skips_literals: self.skips_literals,
            ..self.held_by(holder.name.clone(), holder.value.clone(), &path)
        }
    }

    pub fn skipping_literals(&self) -> Trail {
        Trail {
            skips_literals: true,
            ..self.clone()
        }
    }

    pub fn holder_of_literals(&self) -> Option<&Holder> {
        self.holder.as_deref().filter(|_| !self.skips_literals)
    }

    /// For an operand, which is no longer the holder's value.
    pub fn computed(&self) -> Trail {
        Trail {
            holder: None,
            ..self.clone()
        }
    }

    /// For what only chooses among values. The first such role on the way is the one that is told.
    pub fn deciding(&self, role: Role) -> Trail {
        Trail {
            role: if self.role == Role::Value {
                role
            } else {
                self.role
            },
            holder: None,
            is_secret: false,
            skips_literals: false,
            route: self.route.clone(),
        }
    }

    /// From the input to the value that was asked about.
    pub fn route(&self) -> impl Iterator<Item = &Label> {
        std::iter::successors(self.route.as_deref(), |hop| hop.next.as_deref())
            .map(|hop| &hop.label)
    }
}

/// Why a trace ends where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Written,
    /// A key of a mapping.
    Key,
    Default,
    /// The place is the collection that lacks it.
    Absent,
    /// An attribute of a resource or a data source.
    Attribute,
    /// One that was asked about by name, and so may not exist.
    Unwritten,
    Unset,
    /// An output of a module that is not on disk, or whose instances are not known.
    Unfollowed,
    /// The result of a function such as `timestamp`.
    Call,
}

impl Ending {
    pub fn is_opaque(self) -> bool {
        matches!(
            self,
            Ending::Attribute
                | Ending::Unwritten
                | Ending::Unset
                | Ending::Unfollowed
                | Ending::Call
        )
    }

    /// What follows the path in a sentence.
    pub fn words(self) -> &'static str {
        match self {
            Ending::Written => "",
            Ending::Key => "as a key",
            Ending::Default => "has its default",
            Ending::Absent => "is not set",
            Ending::Attribute => "is known only to the engine",
            Ending::Unwritten => {
                "is not set in its block; if there is such an attribute, the provider decides it"
            }
            Ending::Unset => {
                "has no value here; pass the `-var` and `-var-file` that the engine got"
            }
            Ending::Unfollowed => {
                "comes from a module that is not installed, or has unknown instances"
            }
            Ending::Call => "is computed only by the engine",
        }
    }
}

pub struct Found {
    pub name: Message,
    pub span: Span,
    pub ending: Ending,
    /// What is written there.
    pub value: Value,
    pub trail: Trail,
}
