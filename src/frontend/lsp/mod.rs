//! The language server: the findings of `check` as one types, and answers about the value under the cursor.
//!
//! Nothing that was parsed outlives a keystroke. The server keeps the open buffers, which tasks they lead to, and
//! each task's findings with the files that it read. An edit performs again the tasks that read its file.

// The protocol.
mod client;
mod lines;
mod server;
mod transport;
mod uri;

// What the editor holds, and what `check` finds in it.
mod actions;
mod checks;
mod diagnostics;
mod places;
mod plan;
mod refresh;
mod workspace;
mod worlds;

// The value under the cursor.
mod choices;
mod completion;
mod cursor;
mod declarations;
mod half_written;
mod hover;
mod question;
mod references;

pub use server::serve;
