//! What everything else builds on: ids, threads, English, the outside world, and the text that was read.

pub mod builtin;
pub mod flavor;

pub mod ids;

pub mod parallel;

pub mod words;

pub mod world;

pub mod source;
