//! A whole repository: what is in it, how its modules are run, and what git says of it.

pub mod git;

pub mod terragrunt;

pub mod discovery;

pub mod layouts;

pub mod repository;

pub mod fetch;
