//! Builds the tree of an instance's arguments from its schema, converting each value as the engine would.
//!
//! ```hcl
//! resource "toy_box" "b" {
//!   size  = "3"          # the schema says number, so this becomes 3
//!   shade = data.x.y.id  # opaque, so this becomes a hole
//! }                      # every other attribute of the schema becomes null
//! ```
//!
//! A value that the schema refuses is reported and becomes a hole too, so that the provider can still judge the rest.

use super::body::{Assignment, BlockContent, Blocks};
use super::refusal::{ArgumentPlace, Refusal, RefusalReason};
use super::schema::{Attribute, BlockType, Nesting, Schema, SchemaKind};
use super::submission::Submission;
use super::tree::{ArgumentNode, Hole, NodeShape, WrittenAs};
use crate::base::source::{Sources, Span, Text};
use crate::lang::syntax::Name;
use crate::lang::value::{self, Mark, Type, Value, convert};
use crate::plan::instances::Argument;

/// The engine keeps these of a `provider` block for itself.
const PROVIDER_META_ARGUMENTS: [&str; 3] = ["alias", "version", "for_each"];

pub struct Built<'a> {
    pub root: ArgumentNode<'a>,
    pub refusals: Vec<Refusal<'a>>,
}

/// `None` if only the type is checked.
pub fn build<'a>(submission: Submission<'a>, schema: &Schema) -> Option<Built<'a>> {
    let (header, arguments) = submission.block.content()?;
    let mut builder = Builder {
        sources: submission.sources,
        is_provider: submission.block.kind() == SchemaKind::Provider,
        refusals: Vec::new(),
    };
    let mut body = BlockContent::of(arguments, header);
    if builder.is_provider {
        body.assignments
            .retain(|it| !PROVIDER_META_ARGUMENTS.contains(&it.name.as_str()));
    }
    let mut root = builder.object(&body, schema);
    // The engine asks the user for a required argument that a `provider` block leaves out.
    for (field, attribute) in root.children.iter_mut().zip(&schema.attributes) {
        if builder.is_provider
            && attribute.is_required
            && matches!(field.source, WrittenAs::Unwritten)
        {
            field.shape = NodeShape::Hole(Hole::Opaque, attribute.ty.clone());
        }
    }
    Some(Built {
        root,
        refusals: builder.refusals,
    })
}

struct Builder<'a> {
    sources: &'a Sources,
    is_provider: bool,
    refusals: Vec<Refusal<'a>>,
}

impl<'a> Builder<'a> {
    fn refuse(
        &mut self,
        body: &BlockContent,
        name: &Text,
        source: WrittenAs<'a>,
        reason: RefusalReason<'a>,
    ) {
        let place = ArgumentPlace {
            name: name.clone(),
            source,
            is_element: false,
            within: body.start,
        };
        self.refusals.push(Refusal::new(place, reason));
    }

    fn object(&mut self, body: &BlockContent<'a>, schema: &Schema) -> ArgumentNode<'a> {
        // `_` holds arguments whose names the engine would take for its own. It is too rare to follow.
        if body.assignments_named("_").next().is_some() || body.has_blocks("_") {
            let hole = NodeShape::Hole(Hole::Opaque, outline(schema));
            return ArgumentNode::new(hole, WrittenAs::Block(body.start));
        }
        let has_unsupported = self.refuse_unsupported(body, schema);
        let mut fields = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
        for attribute in &schema.attributes {
            let mut field = self.attribute(body, attribute);
            // The name that was refused may be a typo for this one, which must not also be reported as missing.
            if has_unsupported && matches!(field.source, WrittenAs::Unwritten) {
                field.shape = NodeShape::Hole(Hole::Opaque, attribute.ty.clone());
            }
            fields.push(field.named(&attribute.name));
        }
        for block_type in &schema.blocks {
            let mut blocks = body.blocks_named(&block_type.name);
            let is_written_as_block = body.has_blocks(&block_type.name);
            if has_unsupported && !is_written_as_block {
                (blocks.is_opaque, blocks.bodies) = (true, Vec::new());
            }
            let field = self.blocks(body, blocks, block_type);
            fields.push(field.named(&block_type.name));
        }
        ArgumentNode::new(NodeShape::Object, WrittenAs::Block(body.start)).holding(fields)
    }

    fn refuse_unsupported(&mut self, body: &BlockContent<'a>, schema: &Schema) -> bool {
        let before = self.refusals.len();
        // JSON has one syntax for arguments and blocks.
        let is_native = |span: Span| {
            self.sources
                .file(span)
                .is_some_and(|file| !file.name.ends_with(".json"))
        };
        let unknown = |span| RefusalReason::Unsupported {
            span,
            known: schema.names().cloned().collect(),
        };
        let mut found = Vec::new();
        for Assignment {
            name, name_span, ..
        } in &body.assignments
        {
            let is_json_comment = *name == "//";
            match (schema.attribute(name), schema.block_type(name)) {
                (None, None) if !is_json_comment => found.push((*name, unknown(*name_span))),
                (None, Some(_)) if is_native(*name_span) => {
                    found.push((name, RefusalReason::NotAnArgument(*name_span)))
                }
                _ => {}
            }
        }
        for Name { text: name, span } in body.blocks.iter().map(|block| block.kind) {
            match (schema.attribute(name), schema.block_type(name)) {
                (None, None) => found.push((name, unknown(*span))),
                (Some(attribute), None)
                    if attribute.as_block_type().is_none() && is_native(*span) =>
                {
                    found.push((name, RefusalReason::NotABlock(*span)));
                }
                _ => {}
            }
        }
        for (name, reason) in found {
            self.refuse(body, name, WrittenAs::Unwritten, reason);
        }
        self.refusals.len() > before
    }

    fn attribute(&mut self, body: &BlockContent<'a>, attribute: &Attribute) -> ArgumentNode<'a> {
        let hole =
            |source| ArgumentNode::new(NodeShape::Hole(Hole::Opaque, attribute.ty.clone()), source);
        if body.has_blocks(&attribute.name) {
            let blocks = body.blocks_named(&attribute.name);
            return match attribute.as_block_type() {
                // Unlike true blocks, none of these is null and not an empty list.
                Some(_) if blocks.is_opaque => hole(blocks.source),
                Some(_) if blocks.bodies.is_empty() => {
                    ArgumentNode::new(NodeShape::Null, blocks.source)
                }
                Some(block_type) => self.blocks(body, blocks, &block_type),
                None => hole(blocks.source),
            };
        }
        let Some(assignment) = body.assignments_named(&attribute.name).next() else {
            return ArgumentNode::new(NodeShape::Null, WrittenAs::Unwritten);
        };
        // What is written or put together in the resource itself has not been searched for secrets yet.
        // A `provider` block holds credentials, and schemas often do not call them sensitive.
        let name = if self.is_provider {
            attribute.name.as_str()
        } else {
            ""
        };
        let mut value = assignment.value.clone().with_likely_secrets(name);
        if attribute.is_secret {
            value = value.marked(Mark::Secret);
        }
        match convert(&value, &attribute.ty) {
            Ok(converted) => spread(
                assignment.argument,
                converted,
                &attribute.ty,
                &attribute.nested,
            ),
            Err(mismatches) => {
                // What a failed expression leaves behind has been reported already.
                for mut mismatch in mismatches
                    .into_iter()
                    .filter(|m| m.value.is_known() || m.value.is_opaque())
                {
                    if attribute.takes_secret() {
                        mismatch.value = mismatch.value.marked(Mark::Secret);
                    }
                    let source = WrittenAs::Value(assignment.argument, mismatch.value.clone());
                    let reason = RefusalReason::Mismatch(Box::new(mismatch));
                    self.refuse(body, &attribute.name, source, reason);
                }
                hole(WrittenAs::Value(assignment.argument, value))
            }
        }
    }

    fn blocks(
        &mut self,
        body: &BlockContent<'a>,
        blocks: Blocks<'a>,
        of: &BlockType,
    ) -> ArgumentNode<'a> {
        let hole = |source| {
            let ty = of.nesting.around(outline(&of.schema));
            ArgumentNode::new(NodeShape::Hole(Hole::OpaqueBlocks, ty), source)
        };
        // The labels that would be a map's keys are not evaluated.
        if of.nesting == Nesting::Map && !matches!(blocks.source, WrittenAs::Unwritten) {
            return hole(blocks.source);
        }
        let bodies = blocks.bodies.iter();
        let mut objects: Vec<_> = bodies.map(|body| self.object(body, &of.schema)).collect();
        if blocks.is_opaque {
            return hole(blocks.source);
        }
        let found = objects.len();
        let wrong_count = match of.max {
            Some(max) if found > max => Some(RefusalReason::TooManyBlocks { found, max }),
            _ if found < of.min => Some(RefusalReason::TooFewBlocks { found, min: of.min }),
            _ => None,
        };
        if let Some(reason) = wrong_count {
            self.refuse(body, &of.name, blocks.source.clone(), reason);
            return hole(blocks.source);
        }
        let shape = match of.nesting {
            Nesting::Single | Nesting::Group if found == 1 => return objects.remove(0),
            Nesting::Single => NodeShape::Null,
            Nesting::Group => return empty_group(&of.schema),
            Nesting::List => NodeShape::List,
            Nesting::Set => NodeShape::Set,
            Nesting::Map => NodeShape::Map,
        };
        ArgumentNode::new(shape, blocks.source).holding(objects)
    }
}

/// Turns a converted value into nodes. `nested` describes the objects in it.
fn spread<'a>(
    argument: &'a Argument<'a>,
    value: Value,
    ty: &Type,
    nested: &[Attribute],
) -> ArgumentNode<'a> {
    let shape = shape_of(&value, ty);
    let mut children = Vec::new();
    match (&shape, ty) {
        (NodeShape::Object, _) => {
            for (entry, field) in value.entries().iter().zip(ty.attributes()) {
                let described = nested.iter().find(|found| found.name == field.name);
                let mut inner = entry.value.clone();
                if described.is_some_and(|attribute| attribute.is_secret) {
                    inner = inner.marked(Mark::Secret);
                }
                let nested = described.map_or(&[][..], |attribute| &attribute.nested);
                children.push(spread(argument, inner, &field.ty, nested).named(&entry.key));
            }
        }
        (NodeShape::Map, Type::Map(element)) => {
            for entry in value.entries() {
                let child = spread(argument, entry.value.clone(), element, nested);
                children.push(child.named(&entry.key));
            }
        }
        (NodeShape::List | NodeShape::Set, _) => {
            for (item, ty) in value.items().iter().zip(ty.members().cycle()) {
                children.push(spread(argument, item.clone(), ty, nested));
            }
        }
        _ => {}
    }
    ArgumentNode::new(shape, WrittenAs::Value(argument, value)).holding(children)
}

fn shape_of(value: &Value, ty: &Type) -> NodeShape {
    let hole = |hole| NodeShape::Hole(hole, ty.clone());
    // A value for an attribute of type `any` cannot have holes inside it, so all of it is sent or none.
    let is_withheld = match ty {
        Type::Any => value.has_secret() || !value.is_wholly_known(),
        _ => value.mark > Mark::Plain || !value.is_known(),
    };
    match ty {
        _ if value.is_null() => NodeShape::Null,
        _ if is_withheld && value.is_wholly_known() => hole(Hole::Secret),
        _ if is_withheld => hole(Hole::Opaque),
        Type::Any => NodeShape::Dynamic(value.clone()),
        Type::Bool | Type::Number | Type::String => NodeShape::Primitive(value.clone()),
        Type::List(_) | Type::Tuple(_) => NodeShape::List,
        Type::Set(_) => NodeShape::Set,
        Type::Map(_) => NodeShape::Map,
        Type::Object(_) => NodeShape::Object,
    }
}

/// The type of a block, without the types of what is in it.
fn outline(schema: &Schema) -> Type {
    let field = |name: &Text| value::Attribute::required(name.clone(), Type::Any);
    Type::object(schema.names().map(field))
}

fn empty_group<'a>(schema: &Schema) -> ArgumentNode<'a> {
    let unwritten = |shape| ArgumentNode::new(shape, WrittenAs::Unwritten);
    let attributes = schema.attributes.iter();
    let attributes = attributes.map(|attribute| unwritten(NodeShape::Null).named(&attribute.name));
    let blocks = schema.blocks.iter().map(|block| {
        let none = match block.nesting {
            Nesting::Single => unwritten(NodeShape::Null),
            Nesting::Group => empty_group(&block.schema),
            Nesting::List | Nesting::Set => unwritten(NodeShape::List),
            Nesting::Map => unwritten(NodeShape::Map),
        };
        none.named(&block.name)
    });
    unwritten(NodeShape::Object).holding(attributes.chain(blocks).collect())
}
