//! `check` on repositories.
