//! The language server: the findings of `check` as one types, and answers about the value under the cursor.
//!
//! The server surveys a repository once, and remembers which files each run read. An edit, or a change on disk,
//! performs again just the runs that read that file. Files and their parses stay in memory.

// The protocol.
mod client;
mod lines;
mod server;
mod transport;
mod uri;

// What the editor and the disk hold, and what `check` finds in it.
mod actions;
mod background;
mod diagnostics;
mod disk_cache;
mod pairing_text;
mod places;
mod project;
mod runs;
mod workspace;
mod worlds;

// What is under the cursor.
mod choices;
mod cursor;
mod declarations;
mod half_written;
mod occurrences;
mod probe;
mod question;
mod subject;
mod values;
mod yaml_cursor;

// A file for each request.
mod completion;
mod definition;
mod hover;
mod references;
mod rename;

pub use server::serve;
