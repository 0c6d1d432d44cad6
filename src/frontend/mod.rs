//! What users and their tools see: reports, the language server and the command line.

pub mod report;

pub mod lsp;

pub mod cli;
