//! Native and JSON syntax, read into one spanned tree.
//!
//! The scanner and the reader handle structure, literals, templates and calls, which must be exact, linear and well
//! diagnosed. hcl-rs parses operators, indexes and loops. Its refusal proves nothing: `punctuation` then looks for the proof.

mod body;
mod error;
mod fold;
mod formula;
mod grammar;
mod invisible;
pub mod json;
mod names;
mod pieces;
mod punctuation;
mod reader;
mod root;
pub mod scanner;
mod template;
pub mod tokens;
mod tree;
mod unexpected;

pub use body::{PARSE_LOG, Parsed, parse_body, parse_body_uncached, parse_values};
pub use error::{Refusal, SyntaxError};
pub use invisible::name as invisible_name;
pub use reader::{parse_expression, parse_template, parse_template_file};
pub use root::Root;
pub use tree::*;
