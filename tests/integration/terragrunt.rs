//! `check` on terragrunt.
