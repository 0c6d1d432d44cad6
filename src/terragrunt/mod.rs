//! Terragrunt units as sources of values. Nothing is ever run, fetched or decrypted.
