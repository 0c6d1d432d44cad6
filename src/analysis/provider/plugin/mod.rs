//! A running provider: starting it, the calls that tfguard makes, and ending it.
//!
//! Only calls for schemas and for validation exist here, so no provider can be configured.

#[cfg(unix)]
mod client;
mod environment;
#[cfg(unix)]
mod grpc;
#[cfg(unix)]
mod process;
pub mod wire;

#[cfg(unix)]
pub use client::Plugin;
pub use environment::ProviderEnvironment;

use super::schema::SchemaKind;
use crate::lang::value::PathStep;

/// The arguments of one instance or of a `provider` block, in MessagePack.
#[derive(Clone)]
pub struct ValidationRequest<'a> {
    pub kind: SchemaKind,
    pub type_name: &'a str,
    pub arguments: Vec<u8>,
}

/// One error in a provider's answer.
#[derive(Clone, Debug)]
pub struct Complaint {
    pub summary: String,
    pub detail: String,
    pub path: Vec<PathStep>,
}

impl Complaint {
    pub fn text(&self) -> String {
        format!("{}\n{}", self.summary, self.detail)
    }
}

/// On Windows a provider listens on a TCP port, where any user of the machine could call it, so none is started.
#[cfg(not(unix))]
pub enum Plugin {}

#[cfg(not(unix))]
mod unsupported {
    use super::super::{ProviderFailure, installed::VerifiedPackage};
    use super::{Complaint, Plugin, ProviderEnvironment, ValidationRequest, wire};
    use std::time::Instant;

    impl Plugin {
        pub fn start(
            _: &VerifiedPackage,
            _: &ProviderEnvironment,
            _: Instant,
        ) -> Result<Plugin, ProviderFailure> {
            Err(ProviderFailure::Unsupported)
        }

        pub fn protocol(&self) -> u32 {
            match *self {}
        }

        pub fn schemas(&self, _: Instant) -> Result<wire::SchemaResponse, ProviderFailure> {
            match *self {}
        }

        pub fn validate(
            &self,
            _: &[ValidationRequest],
            _: Instant,
        ) -> Result<Vec<Vec<Complaint>>, ProviderFailure> {
            match *self {}
        }
    }
}
