//! What a value carries beside its content: where it was written, and how secret it is.

use crate::base::source::Span;

/// How likely the user is to edit a place. Blame goes to the highest rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Nowhere,
    Configuration,
    Default,
    Supplied,
}

/// How a value relates to the text at its origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The text is this value, at most converted.
    Written,
    /// The value was computed from the text.
    Derived,
    /// The value is the null of an optional attribute that the object in the text leaves out.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub span: Span,
    pub rank: Rank,
    pub role: Role,
    /// Tells apart the attributes that one object leaves out.
    slot: u16,
}

impl Origin {
    pub const NONE: Origin = Origin::new(Span::NONE, Rank::Nowhere);

    pub const fn new(span: Span, rank: Rank) -> Origin {
        Origin {
            span,
            rank,
            role: Role::Written,
            slot: 0,
        }
    }

    pub fn derived(self) -> Origin {
        Origin {
            role: Role::Derived,
            slot: 0,
            ..self
        }
    }

    /// Whether the text is this very value, in one of the run's inputs.
    pub fn is_supplied_as_written(self) -> bool {
        self.rank == Rank::Supplied && self.role == Role::Written
    }

    pub fn absent(self, slot: usize) -> Origin {
        Origin {
            role: Role::Absent,
            slot: slot as u16,
            ..self
        }
    }

    /// The better place to blame. Among equals it is the first, unless the other lies within it.
    pub fn or(self, other: Origin) -> Origin {
        let narrower =
            other.rank == self.rank && self.span != other.span && self.span.contains(other.span);
        if other.rank > self.rank || narrower || self.span == Span::NONE {
            other
        } else {
            self
        }
    }

    /// The origin of a value computed from values with these origins.
    pub fn combined(origins: impl IntoIterator<Item = Origin>) -> Origin {
        origins.into_iter().fold(Origin::NONE, Origin::or).derived()
    }
}

/// How secret a value is. `Secret` only hides a value, so it is set when in doubt. `Sensitive` also causes errors,
/// such as for an output that does not declare it, so it is set only when every engine would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Plain,
    /// Nothing marks it, but its name or its look is a secret's. No report quotes it; `vars` and `eval` do.
    Likely,
    /// Sensitive or ephemeral somewhere on its way. Never printed.
    Secret,
    /// Never printed, and every supported engine calls it sensitive here.
    Sensitive,
}

impl Mark {
    /// The mark for a place where some engine drops its own: still hidden, but no cause of an error.
    pub fn only_secret(self) -> Mark {
        self.min(Mark::Secret)
    }
}
