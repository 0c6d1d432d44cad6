//! The lowest three layers of tfguard: the outside world, the language, and what a plan would compute.
//!
//! Most of a run's time is spent here. As a crate of its own, it is optimised as one unit while the rest is being
//! compiled. It exists for the program alone, so its interface may change in any release.

#![allow(
    clippy::len_without_is_empty,
    reason = "only the program uses these types"
)]

pub mod base;

pub mod lang;

pub mod plan;
