//! Syntax errors, compared with the engines.
