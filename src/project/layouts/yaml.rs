//! Reads another tool's YAML settings.

use crate::base::world::World;
use crate::lang::functions::data::{Format, TextMap};
use crate::lang::value::Value;
use std::path::Path;

/// `None` if the file cannot be read or does not parse.
pub fn read(path: &Path, world: &dyn World) -> Option<Value> {
    let text = world.text(path)?;
    let map = TextMap::all_from(Value::OPAQUE.origin);
    let decoded = Format::Yaml.decode(
        text.trim_start_matches('\u{feff}'),
        &map,
        &Default::default(),
    );
    Some(decoded.ok()?.value)
}

/// What lies under a path of keys, unless that is null.
pub fn at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    let found = keys.iter().try_fold(value, |value, key| value.get(key));
    found.filter(|value| !value.is_null())
}

pub fn list<'a>(value: &'a Value, keys: &[&str]) -> &'a [Value] {
    at(value, keys).map_or(&[], Value::items)
}

/// A string that is not empty. A name such as `2024` is read as a number, so that counts too.
pub fn text(value: &Value, keys: &[&str]) -> Option<String> {
    let value = at(value, keys)?;
    let text = value
        .as_str()
        .map(str::to_owned)
        .or_else(|| Some(value.as_number()?.to_string()));
    text.filter(|text| !text.is_empty())
}
