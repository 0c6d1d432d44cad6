//! `tfguard lsp`, driven over its standard input and output.

mod answers;
pub mod client;
mod disk;
mod findings;
mod inputs;
mod neovim;
mod protocol;
mod providers;
mod rename;
mod values;
