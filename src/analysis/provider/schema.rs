//! What a provider says each type of resource takes.

use super::Mode;
use super::cache::Fingerprint;
use super::plugin::wire;
use crate::base::source::Text;
use crate::lang::value::{self, Type};
use prost::Message;
use prost::bytes::Bytes;
use serde_json::Value as Json;
use std::collections::BTreeMap;

/// Deeper nested attributes are nonsense, and would exhaust the stack.
const MAX_NESTING: usize = 64;

/// All of a provider's schemas by type, still encoded. This is also the form in which they are cached.
#[derive(Message)]
pub struct Schemas {
    #[prost(uint32, tag = "1")]
    protocol: u32,
    /// Whether the provider validates without having been asked for its schemas first.
    #[prost(bool, tag = "2")]
    pub can_be_skipped: bool,
    /// The fingerprint of the environment in which the provider gave them.
    #[prost(bytes = "vec", tag = "3")]
    pub environment: Vec<u8>,
    #[prost(btree_map = "string, bytes", tag = "4")]
    resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "5")]
    data_sources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "6")]
    ephemeral_resources: BTreeMap<String, Bytes>,
    /// The schema of the `provider` block. `None` in a cache file from before that was kept.
    #[prost(bytes = "bytes", optional, tag = "7")]
    provider: Option<Bytes>,
}

/// What a schema describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaKind {
    Resource(Mode),
    /// The `provider` block.
    Provider,
}

impl From<Mode> for SchemaKind {
    fn from(mode: Mode) -> SchemaKind {
        SchemaKind::Resource(mode)
    }
}

/// The content of a resource or of a nested block.
#[derive(Debug, Default)]
pub struct Schema {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<BlockType>,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: Text,
    pub ty: Type,
    pub is_required: bool,
    /// False if only the provider sets it.
    pub is_argument: bool,
    /// The provider may choose the value.
    pub is_computed: bool,
    /// Sensitive or write-only.
    pub is_secret: bool,
    /// It is never stored, and so may take an ephemeral value.
    pub is_write_only: bool,
    /// The attributes of the objects in it, where the provider describes them.
    pub nested: Vec<Attribute>,
}

#[derive(Debug)]
pub struct BlockType {
    pub name: Text,
    pub nesting: Nesting,
    pub min: usize,
    pub max: Option<usize>,
    pub schema: Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    List,
    Set,
    Map,
    /// One block, which is taken as empty if it is left out.
    Group,
}

impl Schemas {
    pub fn new(response: wire::SchemaResponse, protocol: u32, environment: Fingerprint) -> Schemas {
        let capabilities = response.capabilities.unwrap_or_default();
        Schemas {
            protocol,
            can_be_skipped: capabilities.schema_call_is_optional,
            environment: environment.into(),
            resources: response.resources,
            data_sources: response.data_sources,
            ephemeral_resources: response.ephemeral_resources,
            provider: Some(response.provider),
        }
    }

    /// `false` for what an older tfguard cached.
    pub fn is_complete(&self) -> bool {
        self.provider.is_some()
    }

    pub fn types(&self, mode: Mode) -> &BTreeMap<String, Bytes> {
        match mode {
            Mode::Managed => &self.resources,
            Mode::Data => &self.data_sources,
            Mode::Ephemeral => &self.ephemeral_resources,
        }
    }

    /// `None` if there is no such type, or its schema uses something that is not known here.
    pub fn decode_type(&self, kind: impl Into<SchemaKind>, type_name: &str) -> Option<Schema> {
        let encoded = match kind.into() {
            SchemaKind::Resource(mode) => self.types(mode).get(type_name),
            SchemaKind::Provider => self.provider.as_ref(),
        };
        let schema = wire::Schema::decode(encoded?.clone()).ok()?;
        self.block(schema.block?)
    }

    fn block(&self, block: wire::Block) -> Option<Schema> {
        let blocks = block
            .blocks
            .into_iter()
            .map(|nested| self.block_type(nested));
        Some(Schema {
            attributes: self.attributes(block.attributes, 0)?,
            blocks: blocks.collect::<Option<_>>()?,
        })
    }

    fn block_type(&self, nested: wire::NestedBlock) -> Option<BlockType> {
        let nesting = nesting(nested.nesting)?;
        let min = usize::try_from(nested.min_items).ok()?;
        let max = usize::try_from(nested.max_items).ok()?;
        let (min, max) = match nesting {
            Nesting::Single | Nesting::Group => (usize::from(min == 1), Some(1)),
            Nesting::List | Nesting::Set => (min, Some(max).filter(|max| *max > 0)),
            Nesting::Map => (0, None),
        };
        Some(BlockType {
            name: nested.name.into(),
            nesting,
            min,
            max,
            schema: self.block(nested.block.unwrap_or_default())?,
        })
    }

    fn attributes(&self, encoded: Vec<Bytes>, depth: usize) -> Option<Vec<Attribute>> {
        let each = encoded.into_iter();
        each.map(|bytes| self.attribute(bytes, depth)).collect()
    }

    fn attribute(&self, bytes: Bytes, depth: usize) -> Option<Attribute> {
        let common = wire::Attribute::decode(bytes.clone()).ok()?;
        let (is_write_only, object) = if self.protocol == 5 {
            (wire::Attribute5::decode(bytes).ok()?.write_only, None)
        } else {
            let rest = wire::Attribute6::decode(bytes).ok()?;
            (rest.write_only, rest.nested)
        };
        let (ty, nested) = match object {
            Some(_) if depth == MAX_NESTING => return None,
            Some(object) => {
                let nested = self.attributes(object.attributes, depth + 1)?;
                (nested_type(&nested, nesting(object.nesting)?), nested)
            }
            None => (
                json_type(&serde_json::from_slice(&common.ty).ok()?)?,
                Vec::new(),
            ),
        };
        Some(Attribute {
            name: common.name.into(),
            ty,
            is_required: common.required,
            is_argument: common.required || common.optional,
            is_computed: common.computed,
            is_secret: common.sensitive || is_write_only,
            is_write_only,
            nested,
        })
    }
}

impl Schema {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|found| found.name == name)
    }

    pub fn block_type(&self, name: &str) -> Option<&BlockType> {
        self.blocks.iter().find(|found| found.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        let attributes = self.attributes.iter().map(|attribute| &attribute.name);
        attributes.chain(self.blocks.iter().map(|block| &block.name))
    }
}

impl Attribute {
    /// Whether the user can put a secret anywhere in it.
    pub fn takes_secret(&self) -> bool {
        self.is_argument && (self.is_secret || self.nested.iter().any(Attribute::takes_secret))
    }

    pub fn has_write_only_part(&self) -> bool {
        self.is_write_only || self.nested.iter().any(Attribute::has_write_only_part)
    }

    /// A list or a set of objects may be written as blocks, in which every attribute is optional. That is not so if
    /// the provider describes the attributes of the objects.
    pub fn as_block_type(&self) -> Option<BlockType> {
        let (nesting, element) = match &self.ty {
            _ if !self.nested.is_empty() => return None,
            Type::List(element) => (Nesting::List, element),
            Type::Set(element) => (Nesting::Set, element),
            _ => return None,
        };
        let Type::Object(fields) = &**element else {
            return None;
        };
        let attribute = |field: &value::Attribute| Attribute {
            name: field.name.clone(),
            ty: field.ty.clone(),
            is_required: false,
            is_argument: true,
            is_computed: false,
            is_secret: self.takes_secret(),
            is_write_only: false,
            nested: Vec::new(),
        };
        Some(BlockType {
            name: self.name.clone(),
            nesting,
            min: 0,
            max: None,
            schema: Schema {
                attributes: fields.iter().map(attribute).collect(),
                blocks: Vec::new(),
            },
        })
    }
}

impl Nesting {
    /// The type of what holds objects of the type `element` in this way.
    pub fn around(self, element: Type) -> Type {
        match self {
            Nesting::Single | Nesting::Group => element,
            Nesting::List => Type::list(element),
            Nesting::Set => Type::set(element),
            Nesting::Map => Type::map(element),
        }
    }
}

fn nesting(number: i32) -> Option<Nesting> {
    Some(match number {
        1 => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        5 => Nesting::Group,
        _ => return None,
    })
}

fn nested_type(attributes: &[Attribute], nesting: Nesting) -> Type {
    let field = |attribute: &Attribute| value::Attribute {
        name: attribute.name.clone(),
        ty: attribute.ty.clone(),
        optional: !attribute.is_required,
    };
    nesting.around(Type::object(attributes.iter().map(field)))
}

/// Reads a type as the protocol writes it: `"string"`, or `["list", "string"]`.
fn json_type(json: &Json) -> Option<Type> {
    if let Some(name) = json.as_str() {
        return match name {
            "string" => Some(Type::String),
            "number" => Some(Type::Number),
            "bool" => Some(Type::Bool),
            "dynamic" => Some(Type::Any),
            _ => None,
        };
    }
    let inner = json.get(1)?;
    match json.get(0)?.as_str()? {
        "list" => json_type(inner).map(Type::list),
        "set" => json_type(inner).map(Type::set),
        "map" => json_type(inner).map(Type::map),
        "tuple" => {
            let elements: Option<Vec<_>> = inner.as_array()?.iter().map(json_type).collect();
            elements.map(Type::tuple)
        }
        "object" => {
            let optional = json.get(2).and_then(Json::as_array);
            let field = |(name, ty): (&String, &Json)| {
                Some(value::Attribute {
                    name: name.into(),
                    ty: json_type(ty)?,
                    optional: optional.is_some_and(|names| names.iter().any(|n| n == name)),
                })
            };
            let fields: Option<Vec<_>> = inner.as_object()?.iter().map(field).collect();
            fields.map(Type::object)
        }
        _ => None,
    }
}
