//! The language: values and types, diagnostics, syntax, functions and expressions. Nothing here knows of modules.

pub mod value;

pub mod diagnostic;

pub mod syntax;

pub mod functions;

pub mod expr;
