//! The engine, the disk and the configuration that functions run in.

use super::{Files, patterns};
use crate::source::Span;
use crate::value::{Origin, Rank, Value};
use std::cell::Cell;

/// Which engine's rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavor {
    OpenTofu,
    Terraform,
}

impl Flavor {
    pub const ALL: [Flavor; 2] = [Flavor::OpenTofu, Flavor::Terraform];

    /// The name of the engine's program.
    pub fn program(self) -> &'static str {
        match self {
            Flavor::OpenTofu => "tofu",
            Flavor::Terraform => "terraform",
        }
    }

    pub fn named(program: &str) -> Option<Flavor> {
        Flavor::ALL
            .into_iter()
            .find(|flavor| flavor.program() == program)
    }
}

/// What functions may see beyond their arguments.
pub struct Host {
    /// The root module's own files.
    root_files: Vec<Span>,
    pub flavor: Flavor,
    pub files: Files,
    /// Work, in evaluation steps, that the size of a call's arguments does not show.
    pub unbilled: Cell<usize>,
    pub(super) patterns: patterns::Cache,
}

impl Host {
    /// Whether a missing key is the key's fault: it is, unless the user would sooner edit the collection.
    pub fn blames_key(&self, key: &Value, collection: &Value) -> bool {
        let readiness = |Origin { span, rank, .. }: Origin| {
            (
                rank == Rank::Supplied,
                self.root_files.iter().any(|file| file.contains(span)),
                rank,
            )
        };
        readiness(key.origin) >= readiness(collection.origin)
    }

    pub fn new(flavor: Flavor, files: Files, root_files: Vec<Span>) -> Host {
        Host {
            root_files,
            flavor,
            files,
            unbilled: Cell::new(0),
            patterns: patterns::Cache::default(),
        }
    }
}
