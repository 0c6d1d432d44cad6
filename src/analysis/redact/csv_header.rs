//! Hides the first line of a CSV file if it is a row of data, and not a header.
//!
//! ```hcl
//! passwords = [for row in csvdecode(file("users.csv")) : row.password]
//! ```
//!
//! `csvdecode` makes keys of the first line, and reports show keys. If `users.csv` has lost its header, those keys
//! are `ann` and `hunter2`. So the line counts as a header only if the evaluation has read one of its fields by name.
//! Otherwise a field is shown only if the code has that name too, or one that differs from it by a typo.

use crate::base::source::Span;
use crate::base::words;
use crate::lang::expr::Events;
use crate::lang::functions::data::Format;
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{Entry, Select};
use crate::plan::config::{SecretFlows, Tree};
use regex::bytes::Regex;
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// The fields of first lines that may be data.
pub fn fields_to_hide(events: &Events, tree: &Tree, flows: &SecretFlows) -> Vec<Span> {
    let attributes = LazyCell::new(|| attribute_names(tree));
    let mut spans = Vec::new();
    for decoding in events
        .decodings
        .iter()
        .filter(|it| it.format == Format::Csv)
    {
        let Some(row) = decoding.value.items().first() else {
            continue;
        };
        let fields = row.entries();
        let is_attribute = |field: &Entry| {
            // A file that was saved with other separators has all its names in one field.
            let mut names = field.key.split([';', '\t']).map(simplified);
            names.any(|name| attributes.contains(&name))
        };
        // A field such as `admin` may have been read by chance. That is not risked beside a marked column.
        let lacks_marked_column = flows.of_call(decoding.call).iter().any(|selector| {
            matches!(&selector[..], [_, Select::Name(column), ..] if row.get(column).is_none())
        });
        let is_read = |field: &Entry| events.reads.contains(&field.origin.span);
        if lacks_marked_column || !fields.iter().any(is_read) {
            let unknown = fields
                .iter()
                .filter(|it| !is_attribute(it) && !is_typo(it, &attributes));
            spans.extend(unknown.map(|field| field.origin.span));
        }
    }
    spans
}

/// A password such as `passw0rd` is near to the name of its own column, so those names are left out.
fn is_typo(field: &Entry, attributes: &BTreeSet<String>) -> bool {
    let candidates = attributes.iter().map(String::as_str);
    let name = simplified(&field.key);
    name.bytes().all(|byte| byte.is_ascii_alphabetic())
        && words::nearest(&name, candidates).is_some_and(|near| {
            strsim::osa_distance(&name, near) == 1 && near.len() > 3 && !is_secret_name(near)
        })
}

/// Without case, spaces, punctuation or a byte order mark.
fn simplified(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// Each `name` that the code has in `x.name`, `x["name"]`, `lookup(x, "name"` or `name =`.
fn attribute_names(tree: &Tree) -> BTreeSet<String> {
    let word = r"([a-zA-Z0-9_\x80-\xff-]+)";
    let quoted = r#""([^"\n]+)""#;
    let pattern =
        format!(r"(?-u)[\w\])]\.{word}|[\w\])]\[{quoted}|lookup\([^,\n]+, *{quoted}|{word} *= ");
    let pattern = Regex::new(&pattern).expect("the pattern is valid");
    let mut names = BTreeSet::new();
    for file in tree.modules().flat_map(|module| &module.files) {
        let mut at = 0;
        while let Some(found) = pattern.captures_at(&file.bytes, at) {
            let Some(name) = found.iter().skip(1).flatten().next() else {
                break;
            };
            names.insert(simplified(&String::from_utf8_lossy(name.as_bytes())));
            // The end of this name may start the next match, as in `each.value.name`.
            at = name.end() - 1;
            at += usize::from(at <= found.get_match().start() || found.get(4).is_some());
        }
    }
    names
}
