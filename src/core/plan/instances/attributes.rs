//! The value of one instance of a resource: opaque, but likely to give back the arguments that it was given.
//!
//! ```hcl
//! resource "aws_vpc" "main" { cidr_block = var.range }
//! resource "aws_subnet" "a" { cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 8, 0) }
//! ```
//!
//! If `var.range` is too small, the failure in `cidrsubnet` is blamed on it. That is no proof, since a provider may
//! rewrite an argument, so these attributes are given only to an evaluation that uses likely values.

use super::schemas::SchemaAttribute;
use super::state::InstanceContext;
use crate::base::builtin::Builtin;
use crate::lang::functions;
use crate::lang::value::{Entry, Mark, Type, Value};
use crate::plan::config::{Resource, ResourceMode, Writes};

/// `arguments` are the values of the block's own arguments, in order, or none if they are not to be given back.
pub fn instance_value(
    here: InstanceContext<'_, '_>,
    resource: &Resource,
    arguments: &[Value],
) -> Value {
    let schema = here.state.setup.schemas.of(resource);
    let names = resource
        .body
        .attributes
        .iter()
        .map(|argument| &argument.name.text);
    let given = names
        .zip(arguments)
        .filter(|(name, _)| !resource.ignores_changes_to(name));
    // The engines differ on which of an argument's marks come back. What was hidden stays hidden.
    let given = given
        .map(|(name, value)| Entry::new(name.clone(), value.clone().stripped().under_name(name)));
    if resource.is_terraform_data() {
        return terraform_data(given.collect());
    }
    let mut attributes: Vec<Entry> = given
        .filter_map(|entry| {
            let described = schema.and_then(|schema| schema.attribute(&entry.key));
            let is_secret = described.is_some_and(|attribute| attribute.is_secret);
            let value = as_given_back(&entry.value, described)?;
            Some(entry.with_value(value.marked(if is_secret { Mark::Secret } else { Mark::Plain })))
        })
        .collect();
    attributes.extend(local_file_content(here, resource, &attributes));
    Value::opaque_with(
        schema.map_or(Type::Any, |schema| schema.ty.clone()),
        attributes,
    )
}

/// It is built into the engines, and keeps any value as it is. After the apply, `output` is the `input`.
fn terraform_data(mut attributes: Vec<Entry>) -> Value {
    let input = attributes.iter().find(|entry| entry.key == "input");
    attributes.extend(input.map(|input| Entry::new("output", input.value.clone())));
    attributes.push(Entry::new("id", Value::opaque(Type::String)));
    Value::opaque_with(Type::Any, attributes)
}

/// What a provider likely gives back for an argument, as far as that is known.
fn as_given_back(value: &Value, described: Option<&SchemaAttribute>) -> Option<Value> {
    // A provider takes a null or an empty value for "not set", and may fill in its own.
    let is_set = |value: &Value| !value.is_null() && value.as_str() != Some("");
    if !value.is_collection() {
        return (value.is_known() && is_set(value)).then(|| value.clone());
    }
    let keeps_elements = described.is_some_and(|attribute| {
        !attribute.is_computed && attribute.ty.element().is_some_and(Type::is_primitive)
    });
    if keeps_elements && value.child_count() > 0 && value.children().all(is_set) {
        return Some(value.clone());
    }
    // A list may come back as a set, and an object with more attributes.
    let entries = value.as_mapping()?.entries.iter();
    let entries =
        entries.filter_map(|entry| Some(entry.with_value(as_given_back(&entry.value, None)?)));
    Some(Value::opaque_with(Type::Any, entries.collect()).marked(value.mark))
}

/// The data sources `local_file` and `local_sensitive_file` only read a file, as `file()` does.
fn local_file_content(
    here: InstanceContext<'_, '_>,
    resource: &Resource,
    attributes: &[Entry],
) -> Option<Entry> {
    let mark = match (resource.mode, resource.type_name.as_str()) {
        (ResourceMode::Data, "local_file") => Mark::Plain,
        (ResourceMode::Data, "local_sensitive_file") => Mark::Secret,
        _ => return None,
    };
    let path = &attributes
        .iter()
        .find(|entry| entry.key == "filename")?
        .value;
    let tree = here.state.setup.tree;
    // The file may be written before it is read. Unlike `file()`, the provider expands no `~`.
    if tree.may_wait(here.instance.node, resource)
        || tree.writes() > Writes::Nothing
        || path.as_str()?.starts_with('~')
    {
        return None;
    }
    let context = &here.state.context;
    let content = functions::signature(Builtin::File).call(&mut [path.clone()], &context.host);
    context.spend(context.host.extra_steps.take(), resource.header);
    Some(Entry::new("content", content.ok()?.marked(mark)))
}
