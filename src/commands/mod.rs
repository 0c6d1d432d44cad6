//! The work of each command beyond `check`, as data. `frontend` prints it.

pub mod schema;

pub mod vars;

pub mod snapshot;

pub mod edit;

pub mod retype;

pub mod fix;

pub mod why;

pub mod impact;
