//! The one step from a drafted diagnostic to what a report shows.
//!
//! A job works out its [`Secrets`] once evaluation is over. Only they can turn a message into text, or a source
//! line into an excerpt, and only they can make a [`Finding`], which is all that the formats accept.

mod broken_values;
mod data;
mod excerpt;
mod finding;
mod outline;
mod secrets;
mod spans;
mod text;

pub use excerpt::{is_unprintable, printable};
pub use finding::{Finding, Location, Mend, Step};
pub use secrets::Secrets;
