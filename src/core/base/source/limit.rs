//! The bounds on what is read and computed, and their names in messages.

use std::fmt;

/// A bound on the work of one pre-flight. What lies past it is left to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    FileSize,
    Nesting,
    /// That of hcl-rs.
    Operators,
    ValueSize,
    Exponent,
    Steps,
    Depth,
    Instances,
    ModuleDepth,
    ModuleCalls,
}

impl Limit {
    pub const fn max(self) -> usize {
        match self {
            Limit::FileSize => crate::base::world::MAX_FILE_SIZE,
            Limit::Nesting => 200,
            Limit::Operators => 64,
            Limit::ValueSize => 4_000_000,
            Limit::Exponent => 5_000,
            Limit::Steps => 20_000_000,
            Limit::Depth => 2_000,
            Limit::Instances => 250_000,
            Limit::ModuleDepth => 32,
            Limit::ModuleCalls => 10_000,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let max = Limit::max(*self);
        match self {
            Limit::FileSize => write!(f, "the file size limit of {} MiB", max >> 20),
            Limit::Nesting => write!(f, "the nesting limit of {max} levels"),
            Limit::Operators => write!(
                f,
                "the limit of {max} nested parentheses or {} chained operators",
                2 * max
            ),
            Limit::ValueSize => write!(f, "the value size limit of {max} elements"),
            Limit::Exponent => write!(f, "the limit of {max} on a number's exponent"),
            Limit::Steps => write!(f, "the limit of {max} evaluation steps"),
            Limit::Depth => write!(f, "the evaluation depth limit of {max}"),
            Limit::Instances => write!(f, "the limit of {max} instances"),
            Limit::ModuleDepth => write!(f, "the module depth limit of {max}"),
            Limit::ModuleCalls => write!(f, "the limit of {max} module calls"),
        }
    }
}
