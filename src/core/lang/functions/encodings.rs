//! Functions that encode and decode text: base64, character sets, URLs and data formats.

use super::data::Format;
use super::{
    Args, BadArgument, CallResult, Cost, Flavor, Flow, Function, Gives, Id, Param, function,
    yaml_encode,
};
use crate::base::source::Limit;
use crate::lang::value::{self, Value};
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use std::io::Read;

const ONE: &[Param] = &[Param::String];
const TWO: &[Param] = &[Param::String, Param::String];

pub const ALL: &[Function] = &[
    function(Id::Base64Decode, ONE, Gives::String, |a| {
        utf8(a, from_base64(a)?, "base64 that decodes to UTF-8 text")
    }),
    function(Id::Base64Encode, ONE, Gives::String, |a| {
        Ok(Value::string(BASE64.encode(a.str(0))))
    }),
    function(Id::Base64Gunzip, ONE, Gives::String, base64gunzip).only(Flavor::OpenTofu),
    function(Id::CsvDecode, ONE, Gives::Any, |a| Format::Csv.call(a))
        .flow(Flow::Decoded(Format::Csv))
        .costs(Cost::Decoding),
    function(Id::JsonDecode, ONE, Gives::Any, |a| Format::Json.call(a))
        .flow(Flow::Decoded(Format::Json))
        .costs(Cost::Decoding),
    function(
        Id::JsonEncode,
        &[Param::Nullable],
        Gives::String,
        jsonencode,
    ),
    function(Id::TextDecodeBase64, TWO, Gives::String, textdecodebase64),
    function(Id::TextEncodeBase64, TWO, Gives::String, textencodebase64),
    function(Id::UrlDecode, ONE, Gives::String, urldecode).only(Flavor::OpenTofu),
    function(Id::UrlEncode, ONE, Gives::String, urlencode),
    function(Id::YamlDecode, ONE, Gives::Any, |a| Format::Yaml.call(a))
        .flow(Flow::Decoded(Format::Yaml))
        .costs(Cost::Decoding),
    function(Id::YamlEncode, &[Param::Nullable], Gives::String, |a| {
        Ok(yaml_encode::yamlencode(&a[0]))
    }),
];

pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

fn from_base64(a: &Args<'_>) -> Result<Vec<u8>, BadArgument> {
    BASE64
        .decode(a.str(0).replace(['\r', '\n'], ""))
        .map_err(|_| a.needs(0, "base64 text"))
}

fn utf8(a: &Args<'_>, bytes: Vec<u8>, what: &'static str) -> CallResult {
    String::from_utf8(bytes)
        .map(Value::string)
        .map_err(|_| a.needs(0, what))
}

/// The engines keep bytes that are not UTF-8 in some results, and a Rust string cannot.
fn text_or_opaque(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or(Value::OPAQUE, Value::string)
}

fn base64gunzip(a: &Args<'_>) -> CallResult {
    let (packed, mut bytes) = (from_base64(a)?, Vec::new());
    let mut reader = flate2::read::MultiGzDecoder::new(&packed[..])
        .take(16 * Limit::ValueSize.max() as u64 + 16);
    reader
        .read_to_end(&mut bytes)
        .map_err(|_| a.needs(0, "base64 that decodes to gzip data"))?;
    BadArgument::unless_fits(bytes.len() / 16)?;
    Ok(text_or_opaque(bytes))
}

enum Charset {
    Utf16 { big_endian: bool, marked: bool },
    Latin1,
    Other(&'static encoding_rs::Encoding),
}

/// `None` for a name whose meaning on the web may differ from its meaning to the engines.
fn charset(name: &str) -> Option<Charset> {
    Some(match name.to_ascii_uppercase().as_str() {
        "UTF-16LE" => Charset::Utf16 {
            big_endian: false,
            marked: false,
        },
        "UTF-16BE" => Charset::Utf16 {
            big_endian: true,
            marked: false,
        },
        "UTF-16" => Charset::Utf16 {
            big_endian: true,
            marked: true,
        },
        "ISO-8859-1" | "LATIN1" => Charset::Latin1,
        _ => Charset::Other(
            encoding_rs::Encoding::for_label(name.as_bytes())
                .filter(|e| e.name().eq_ignore_ascii_case(name))?,
        ),
    })
}

fn textencodebase64(a: &Args<'_>) -> CallResult {
    let text = a.str(0);
    let bytes = match charset(a.str(1)) {
        None => return Ok(Value::OPAQUE),
        Some(Charset::Utf16 { big_endian, marked }) => {
            let units = (marked && !text.is_empty())
                .then_some(0xfeff)
                .into_iter()
                .chain(text.encode_utf16());
            Some(
                units
                    .flat_map(if big_endian {
                        u16::to_be_bytes
                    } else {
                        u16::to_le_bytes
                    })
                    .collect(),
            )
        }
        Some(Charset::Latin1) => text.chars().map(|c| u8::try_from(c).ok()).collect(),
        Some(Charset::Other(encoding)) => {
            let (bytes, _, lossy) = encoding.encode(text);
            (!lossy).then(|| bytes.into_owned())
        }
    };
    let bytes: Vec<u8> =
        bytes.ok_or_else(|| a.needs(0, "text that {} can hold").with(a[1].clone()))?;
    Ok(Value::string(BASE64.encode(bytes)))
}

fn textdecodebase64(a: &Args<'_>) -> CallResult {
    let bytes = from_base64(a)?;
    let text = match charset(a.str(1)) {
        None => return Ok(Value::OPAQUE),
        Some(Charset::Utf16 { marked: true, .. }) => encoding_rs::UTF_16BE.decode(&bytes).0,
        Some(Charset::Utf16 {
            big_endian: true, ..
        }) => encoding_rs::UTF_16BE.decode_without_bom_handling(&bytes).0,
        Some(Charset::Utf16 { .. }) => encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes).0,
        Some(Charset::Latin1) => encoding_rs::mem::decode_latin1(&bytes),
        Some(Charset::Other(encoding)) => encoding.decode_without_bom_handling(&bytes).0,
    };
    if text.contains('\u{fffd}') {
        return Err(a
            .needs(0, "base64 that decodes to {} text")
            .with(a[1].clone()));
    }
    Ok(Value::string(&*text))
}

fn urlencode(a: &Args<'_>) -> CallResult {
    let escaped = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    Ok(Value::string(
        a.str(0).bytes().map(escaped).collect::<String>(),
    ))
}

fn urldecode(a: &Args<'_>) -> CallResult {
    let (mut input, mut bytes) = (a.str(0).bytes(), Vec::new());
    while let Some(byte) = input.next() {
        let mut digit = || {
            input
                .next()
                .and_then(|digit| char::from(digit).to_digit(16))
        };
        bytes.push(match byte {
            b'+' => b' ',
            b'%' => digit()
                .zip(digit())
                .map(|(high, low)| (high << 4 | low) as u8)
                .ok_or_else(|| a.needs(0, "two hexadecimal digits after each `%`"))?,
            _ => byte,
        });
    }
    Ok(text_or_opaque(bytes))
}

fn jsonencode(a: &Args<'_>) -> CallResult {
    value::json::encode(&a[0])
        .map(Value::string)
        .ok_or_else(|| a.needs(0, "finite numbers"))
}
