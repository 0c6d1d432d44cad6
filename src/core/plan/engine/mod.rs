//! The real engine: finding it, reading the arguments and variables that it will read, and replacing this
//! process with it.

mod arguments;
mod environment;
mod exec;
mod find;
mod program;
mod shell_words;
mod shim;

pub use arguments::{Invocation, Options, PartialReach, take_variable_flags};
pub use environment::{data_folder, is_input_possible, workspace};
pub use exec::become_engine;
pub use find::{EngineChoice, search};
pub use program::{Program, program_name};
pub use shell_words::{quote, split as split_words};
pub use shim::{ShimEnvironment, VisitedShims};
