//! Redaction: the one step from a drafted diagnostic to the text that a report shows.
//!
//! ```hcl
//! variable "db" { type = object({ password = string, port = number }) }
//! db = { password = "hunter2", port = "x" }   # in terraform.tfvars
//! ```
//!
//! The error about `port` quotes that line as `db = { password = (sensitive), port = "x" }`.
//!
//! A job works out its [`Secrets`] once evaluation is over. Only they can turn a message into text, or a source
//! line into an excerpt, and only they can make a [`Finding`], which is all that the formats accept.

// Which text is secret.
mod broken_values;
mod csv_header;
mod elsewhere;
mod marked;
mod outline;
mod secrets;
mod shared;
mod suspected;

// Rendering without it.
mod data;
mod excerpt;
mod finding;
mod text;

pub use elsewhere::MarkedElsewhere;
pub use excerpt::{is_unprintable, printable};
pub use finding::{Finding, Location, RenderedFix, Step};
pub use secrets::Secrets;
pub use shared::{Exposure, SharedSecrets};

#[cfg(test)]
mod tests;
