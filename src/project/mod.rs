//! A whole repository: which runs it implies, and what git says of it.

pub mod terragrunt;

pub mod repository;
