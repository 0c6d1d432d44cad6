//! The entry point for the fuzz target of the cache.

use super::build::build;
use super::cache::without_checksum;
use super::encode::{Filling, encode};
use super::schema::Schemas;
use super::sensitive::sensitive_in;
use super::{Submission, SubmittedBlock};
use crate::base::source::Sources;
use crate::plan::instances::ResourceInstance;
use prost::Message;

/// Reads bytes as a file of schemas, and lays the instance out by each schema in it. Hardly any input has the
/// right checksum, so one that lacks it is read as well.
pub fn use_cached_schemas(bytes: &[u8], instance: &ResourceInstance<'_>, sources: &Sources) {
    let content = without_checksum(bytes.to_vec()).unwrap_or_else(|| bytes.to_vec());
    let Ok(schemas) = Schemas::decode(&content[..]) else {
        return;
    };
    let mode = instance.resource.mode;
    for type_name in schemas.types(mode).keys() {
        let Some(schema) = schemas.decode_type(mode, type_name) else {
            continue;
        };
        sensitive_in(&instance.resource.body, &schema, &mut Vec::new());
        let block = SubmittedBlock::Instance {
            evaluated: instance,
            may_wait: false,
        };
        let root = build(Submission { block, sources }, &schema)
            .expect("it has arguments")
            .root;
        for filling in [Filling::UNKNOWN, Filling::ABSENT, Filling::PRESENT] {
            assert!(!encode(&root, filling, &[]).is_empty());
        }
    }
}
