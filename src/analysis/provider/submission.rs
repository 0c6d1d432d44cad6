//! The blocks that a provider is asked about.

use super::Mode;
use super::schema::SchemaKind;
use crate::base::source::{Sources, Span};
use crate::plan::config::Resource;
use crate::plan::instances::{Arguments, ProviderInstance, ResourceInstance};

#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub block: SubmittedBlock<'a>,
    pub sources: &'a Sources,
}

#[derive(Clone, Copy)]
pub enum SubmittedBlock<'a> {
    Instance {
        evaluated: &'a ResourceInstance<'a>,
        /// Whether the plan may defer reading it until `apply`, in which case the plan does not validate it.
        may_wait: bool,
    },
    Provider(&'a ProviderInstance<'a>),
    /// A resource of which only the type is checked. The engine needs that even if there are no instances.
    Type(&'a Resource),
}

impl<'a> SubmittedBlock<'a> {
    pub(super) fn resource(self) -> Option<&'a Resource> {
        match self {
            SubmittedBlock::Instance { evaluated, .. } => Some(evaluated.resource),
            SubmittedBlock::Type(resource) => Some(resource),
            SubmittedBlock::Provider(_) => None,
        }
    }

    pub(super) fn kind(self) -> SchemaKind {
        self.resource()
            .map_or(SchemaKind::Provider, |resource| resource.mode.into())
    }

    /// Empty for a `provider` block.
    pub(super) fn type_name(self) -> &'a str {
        self.resource().map_or("", |resource| &resource.type_name)
    }

    /// The block's header and its evaluated body.
    pub(super) fn content(self) -> Option<(Span, &'a Arguments<'a>)> {
        match self {
            SubmittedBlock::Instance { evaluated, .. } => {
                Some((evaluated.resource.header, &evaluated.arguments))
            }
            SubmittedBlock::Provider(evaluated) => {
                Some((evaluated.block.header(), &evaluated.arguments))
            }
            SubmittedBlock::Type(_) => None,
        }
    }

    /// A plan validates every managed resource, but a data source or an ephemeral resource only if it reads it.
    pub(super) fn may_be_validated_later(self, has_opaque_argument: bool) -> bool {
        matches!(self, SubmittedBlock::Instance { evaluated, may_wait }
            if evaluated.resource.mode != Mode::Managed && (may_wait || has_opaque_argument))
    }
}
