//! `tfguard lsp`, driven over its standard input and output.

mod answers;
mod client;
mod findings;
mod neovim;
mod protocol;
mod providers;
