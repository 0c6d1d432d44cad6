//! What follows from an evaluation: secrets, types, the place to edit, providers' verdicts and warnings.

pub mod redact;

pub mod infer;

pub mod trace;

pub mod blame;

pub mod provider;

pub mod lints;
