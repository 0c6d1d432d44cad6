//! `tfguard fetch` and its cache. The real engines download from a registry on loopback and from local repositories.

mod cache;
mod git;
mod modules;
mod providers;
mod registry;
mod setup;
mod terragrunt;
mod uses;
