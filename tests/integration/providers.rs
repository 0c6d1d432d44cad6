//! Stand-ins for a provider, some of which misbehave. The conformance cases run the real ones.

mod arguments;
mod cache;
mod choice;
mod safety;
mod server;
pub mod stand_in;
