//! Lays an instance's arguments out by its schema, converting each as the engine would.
//!
//! What the schema refuses is noted and becomes a hole, so that the provider can still judge the rest.

use super::body::{Blocks, Body};
use super::refusal::{Place, Reason, Refusal};
use super::schema::{Attribute, BlockType, Nesting, Schema};
use super::tree::{Hole, Node, Shape, Source};
use crate::base::source::Text;
use crate::lang::value::{self, Mark, Type, Value, convert};
use crate::plan::instances::{Argument, ResourceInstance};

pub struct Built<'a> {
    pub root: Node<'a>,
    pub refusals: Vec<Refusal<'a>>,
}

pub fn build<'a>(instance: &'a ResourceInstance<'a>, schema: &Schema) -> Built<'a> {
    let mut builder = Builder {
        refusals: Vec::new(),
    };
    let body = Body::of(&instance.arguments, instance.resource.header);
    Built {
        root: builder.object(&body, schema),
        refusals: builder.refusals,
    }
}

struct Builder<'a> {
    refusals: Vec<Refusal<'a>>,
}

impl<'a> Builder<'a> {
    fn refuse(&mut self, body: &Body, name: &Text, source: Source<'a>, reason: Reason<'a>) {
        let place = Place {
            name: name.clone(),
            source,
            is_element: false,
            within: body.start,
        };
        self.refusals.push(Refusal { place, reason });
    }

    fn object(&mut self, body: &Body<'a>, schema: &Schema) -> Node<'a> {
        // In JSON, `_` holds arguments whose names the engine would take for its own. It is too rare to follow.
        if body.settings_named("_").next().is_some() {
            let hole = Shape::Hole(Hole::Opaque, outline(schema));
            return Node::new(hole, Source::Block(body.start));
        }
        let has_unsupported = self.refuse_unsupported(body, schema);
        let mut fields = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
        for attribute in &schema.attributes {
            let mut field = self.attribute(body, attribute);
            // The name that was refused may be a slip for this one, and one mistake gets one error.
            if has_unsupported && matches!(field.source, Source::Unwritten) {
                field.shape = Shape::Hole(Hole::Opaque, attribute.ty.clone());
            }
            fields.push(field.named(&attribute.name));
        }
        for block_type in &schema.blocks {
            let mut blocks = body.blocks_named(&block_type.name);
            blocks.is_opaque |= has_unsupported && matches!(blocks.source, Source::Unwritten);
            let field = self.blocks(body, blocks, block_type);
            fields.push(field.named(&block_type.name));
        }
        Node::new(Shape::Object, Source::Block(body.start)).holding(fields)
    }

    fn refuse_unsupported(&mut self, body: &Body<'a>, schema: &Schema) -> bool {
        let before = self.refusals.len();
        let settings = body.settings.iter().map(|s| (s.name, s.name_span));
        let blocks = body.blocks.iter().map(|b| (&b.kind.text, b.kind.span));
        for (name, span) in settings.chain(blocks) {
            let is_json_comment = name == "//";
            if !is_json_comment && !schema.names().any(|known| known == name) {
                let known = schema.names().cloned().collect();
                let reason = Reason::Unsupported { span, known };
                self.refuse(body, name, Source::Unwritten, reason);
            }
        }
        self.refusals.len() > before
    }

    fn attribute(&mut self, body: &Body<'a>, attribute: &Attribute) -> Node<'a> {
        let hole = |source| Node::new(Shape::Hole(Hole::Opaque, attribute.ty.clone()), source);
        if body.has_blocks(&attribute.name) {
            let blocks = body.blocks_named(&attribute.name);
            return match attribute.as_block_type() {
                // Unlike true blocks, none of these is null and not an empty list.
                Some(_) if blocks.is_opaque => hole(blocks.source),
                Some(_) if blocks.bodies.is_empty() => Node::new(Shape::Null, blocks.source),
                Some(block_type) => self.blocks(body, blocks, &block_type),
                None => hole(blocks.source),
            };
        }
        let Some(setting) = body.settings_named(&attribute.name).next() else {
            return Node::new(Shape::Null, Source::Unwritten);
        };
        // What is written or put together in the resource itself has not been searched for secrets yet.
        let mut value = setting.value.clone().with_likely_secrets("");
        if attribute.is_secret {
            value = value.marked(Mark::Secret);
        }
        match convert(&value, &attribute.ty) {
            Ok(converted) => spread(
                setting.argument,
                converted,
                &attribute.ty,
                &attribute.nested,
            ),
            Err(mismatches) => {
                // What a failed expression leaves behind has been reported already.
                for mut mismatch in mismatches.into_iter().filter(|m| m.value.is_known()) {
                    if attribute.takes_secret() {
                        mismatch.value = mismatch.value.marked(Mark::Secret);
                    }
                    let source = Source::Value(setting.argument, mismatch.value.clone());
                    let reason = Reason::Mismatch(Box::new(mismatch));
                    self.refuse(body, &attribute.name, source, reason);
                }
                hole(Source::Value(setting.argument, value))
            }
        }
    }

    fn blocks(&mut self, body: &Body<'a>, blocks: Blocks<'a>, of: &BlockType) -> Node<'a> {
        let hole = |source| {
            let ty = of.nesting.around(outline(&of.schema));
            Node::new(Shape::Hole(Hole::OpaqueBlocks, ty), source)
        };
        // The labels that would be a map's keys are not evaluated.
        if of.nesting == Nesting::Map && !matches!(blocks.source, Source::Unwritten) {
            return hole(blocks.source);
        }
        let bodies = blocks.bodies.iter();
        let mut objects: Vec<_> = bodies.map(|body| self.object(body, &of.schema)).collect();
        if blocks.is_opaque {
            return hole(blocks.source);
        }
        let found = objects.len();
        let wrong_count = match of.max {
            Some(max) if found > max => Some(Reason::TooManyBlocks { found, max }),
            _ if found < of.min => Some(Reason::TooFewBlocks { found, min: of.min }),
            _ => None,
        };
        if let Some(reason) = wrong_count {
            self.refuse(body, &of.name, blocks.source.clone(), reason);
            return hole(blocks.source);
        }
        let shape = match of.nesting {
            Nesting::Single | Nesting::Group if found == 1 => return objects.remove(0),
            Nesting::Single => Shape::Null,
            Nesting::Group => return empty_group(&of.schema),
            Nesting::List => Shape::List,
            Nesting::Set => Shape::Set,
            Nesting::Map => Shape::Map,
        };
        Node::new(shape, blocks.source).holding(objects)
    }
}

/// Spreads a converted value into nodes. `nested` describes the objects in it.
fn spread<'a>(
    argument: &'a Argument<'a>,
    value: Value,
    ty: &Type,
    nested: &[Attribute],
) -> Node<'a> {
    let shape = shape_of(&value, ty);
    let mut children = Vec::new();
    match (&shape, ty) {
        (Shape::Object, _) => {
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
        (Shape::Map, Type::Map(element)) => {
            for entry in value.entries() {
                let child = spread(argument, entry.value.clone(), element, nested);
                children.push(child.named(&entry.key));
            }
        }
        (Shape::List | Shape::Set, _) => {
            for (item, ty) in value.items().iter().zip(ty.members().cycle()) {
                children.push(spread(argument, item.clone(), ty, nested));
            }
        }
        _ => {}
    }
    Node::new(shape, Source::Value(argument, value)).holding(children)
}

fn shape_of(value: &Value, ty: &Type) -> Shape {
    let hole = |hole| Shape::Hole(hole, ty.clone());
    // A value of no fixed type travels whole, or not at all.
    let is_withheld = match ty {
        Type::Any => value.has_secret() || !value.is_wholly_known(),
        _ => value.mark > Mark::Plain || !value.is_known(),
    };
    match ty {
        _ if value.is_null() => Shape::Null,
        _ if is_withheld && value.is_wholly_known() => hole(Hole::Secret),
        _ if is_withheld => hole(Hole::Opaque),
        Type::Any => Shape::Dynamic(value.clone()),
        Type::Bool | Type::Number | Type::String => Shape::Primitive(value.clone()),
        Type::List(_) | Type::Tuple(_) => Shape::List,
        Type::Set(_) => Shape::Set,
        Type::Map(_) => Shape::Map,
        Type::Object(_) => Shape::Object,
    }
}

/// The type of a block, without the types of what is in it.
fn outline(schema: &Schema) -> Type {
    let field = |name: &Text| value::Attribute::required(name.clone(), Type::Any);
    Type::object(schema.names().map(field))
}

fn empty_group<'a>(schema: &Schema) -> Node<'a> {
    let unwritten = |shape| Node::new(shape, Source::Unwritten);
    let attributes = schema.attributes.iter();
    let attributes = attributes.map(|attribute| unwritten(Shape::Null).named(&attribute.name));
    let blocks = schema.blocks.iter().map(|block| {
        let none = match block.nesting {
            Nesting::Single => unwritten(Shape::Null),
            Nesting::Group => empty_group(&block.schema),
            Nesting::List | Nesting::Set => unwritten(Shape::List),
            Nesting::Map => unwritten(Shape::Map),
        };
        none.named(&block.name)
    });
    unwritten(Shape::Object).holding(attributes.chain(blocks).collect())
}
