//! The real engine: finding it, reading the arguments and variables that it will read, and becoming it.

mod arguments;
mod environment;
mod exec;
mod find;
mod shell_words;

pub use arguments::{Invocation, Options, take_variable_flags};
pub use environment::{data_folder, is_input_possible, workspace};
pub use exec::become_engine;
pub use find::{Choice, program_name, search};
