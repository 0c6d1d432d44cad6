//! The files in which tfguard remembers things between runs, and the programs that it may start.
