//! `csvdecode`. The `csv` crate reads the fields, and this adds what Go refuses and where each field stands.

use super::text_map::entry;
use super::{DecodeError, Decoded, TextMap};
use crate::lang::value::{Attribute, Type, Value};
use std::ops::Range;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const WITHOUT_MARK: &str = "save the file as plain \"CSV\", or as UTF-8 without a byte order mark";
const WITH_COMMAS: &str = "save the file with commas between its fields";

pub fn decode(text: &str, map: &TextMap) -> Result<Decoded, DecodeError> {
    let places = field_places(text)?;
    // Go keeps a byte order mark as part of the first name, and the reader here would drop it.
    let unmarked = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let unix = unmarked
        .strip_suffix('\r')
        .unwrap_or(unmarked)
        .replace("\r\n", "\n");
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .terminator(csv::Terminator::Any(b'\n'));
    let records: Result<Vec<_>, _> = builder
        .from_reader(unix.as_bytes())
        .into_records()
        .collect();
    let records = records.map_err(|_| DecodeError::Unsure)?;
    if !records
        .iter()
        .map(csv::StringRecord::len)
        .eq(places.iter().map(Vec::len))
    {
        return Err(DecodeError::Unsure);
    }
    let mut rows = records.iter().zip(&places);
    let Some((header, header_places)) = rows.next() else {
        return Err(DecodeError::empty(
            "give it a first line with the names of its columns",
        ));
    };

    let mark = &text[..text.len() - unmarked.len()];
    let mut names = Vec::new();
    let mut seen = foldhash::HashSet::default();
    for (name, place) in header.iter().zip(header_places) {
        let name = Value::string(if names.is_empty() {
            format!("{mark}{name}")
        } else {
            name.to_owned()
        });
        if !seen.insert(name.as_text().cloned()) {
            let help = "give each column a name of its own, and delete the empty ones";
            return Err(DecodeError::at(
                place.start,
                "two columns have the same name",
                help,
            ));
        }
        names.push(map.leaf(place.clone(), name));
    }

    let mut objects = Vec::new();
    for (record, places) in rows {
        if record.len() != names.len() {
            return Err(uneven(places[0].start, record.len(), header));
        }
        let cells = record
            .iter()
            .zip(places)
            .map(|(cell, place)| map.leaf(place.clone(), Value::string(cell)));
        let entries = names
            .iter()
            .zip(cells)
            .map(|(name, cell)| entry(name, cell));
        objects.push(
            Value::object(entries.collect())
                .at(map.place(places[0].start..places[places.len() - 1].end)),
        );
    }
    let columns = names
        .iter()
        .filter_map(Value::as_text)
        .map(|name| Attribute::required(name.clone(), Type::String));
    let value = Value::list(Type::object(columns), objects).at(map.place(0..text.trim_end().len()));
    Ok(Decoded {
        value,
        repeats: Vec::new(),
    })
}

fn uneven(at: usize, fields: usize, header: &csv::StringRecord) -> DecodeError {
    if header.len() == 1 && header[0].contains(';') {
        return DecodeError::at(
            0,
            "its fields are separated by semicolons, and the engine reads only commas",
            WITH_COMMAS,
        );
    }
    let problem = format!(
        "this line has {}, and the first has {}",
        crate::base::words::count(fields, "field"),
        header.len()
    );
    let help = if header.iter().filter(|name| !name.is_empty()).count() == 1 {
        "the names of the columns must be on the first line, with no title above them"
    } else {
        "give each line as many fields as the first; a field with a comma in it needs double quotes"
    };
    DecodeError::at(at, problem, help)
}

/// The bytes of each field of each line that is not empty. Go refuses a double quote anywhere but around a whole
/// field, or doubled inside such a one.
fn field_places(text: &str) -> Result<Vec<Vec<Range<usize>>>, DecodeError> {
    let bytes = text.strip_suffix('\r').unwrap_or(text).as_bytes();
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut start = 0;
    while start < bytes.len() || !line.is_empty() {
        let end = end_of_field(bytes, start).map_err(|at| stray_quote(text, at))?;
        line.push(start..end);
        let separator = if bytes[end..].starts_with(b"\r\n") {
            2
        } else {
            1
        };
        if bytes.get(end) != Some(&b',') {
            let is_empty = line.len() == 1 && start == end;
            let line = std::mem::take(&mut line);
            lines.extend((!is_empty).then_some(line));
        }
        start = end + separator;
    }
    Ok(lines)
}

/// The end of the field at `start`, or else the place of a stray quote.
fn end_of_field(bytes: &[u8], start: usize) -> Result<usize, usize> {
    let ends_field =
        |at: usize| matches!(bytes[at..], [] | [b',' | b'\n', ..] | [b'\r', b'\n', ..]);
    if bytes.get(start) != Some(&b'"') {
        let end = (start..=bytes.len())
            .find(|&at| ends_field(at) || bytes[at] == b'"')
            .unwrap_or(bytes.len());
        return if ends_field(end) { Ok(end) } else { Err(end) };
    }
    let mut at = start + 1;
    loop {
        at += memchr::memchr(b'"', &bytes[at..]).ok_or(start)? + 1;
        match bytes.get(at) {
            Some(b'"') => at += 1,
            _ if ends_field(at) => return Ok(at),
            _ => return Err(at - 1),
        }
    }
}

fn stray_quote(text: &str, at: usize) -> DecodeError {
    if text[..at] == *BYTE_ORDER_MARK {
        return DecodeError::at(
            at,
            "a byte order mark stands before its first quote",
            WITHOUT_MARK,
        );
    }
    if text[..at].ends_with(';') || text[at..].starts_with("\";") {
        return DecodeError::at(
            at,
            "its fields are separated by semicolons, and the engine reads only commas",
            WITH_COMMAS,
        );
    }
    DecodeError::at(
        at,
        "a double quote is out of place",
        "put double quotes around the whole field, and double each one inside it",
    )
}
