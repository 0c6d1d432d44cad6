//! Hashes of text and of files.

use super::files::with_bytes;
use super::{Args, CallResult, Function, Gives, Id, Param, function};
use crate::lang::value::Value;
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

const ONE: &[Param] = &[Param::String];

pub const ALL: &[Function] = &[
    function(Id::Base64Sha256, ONE, Gives::String, |a| {
        Ok(in_base64::<Sha256>(a.str(0).as_bytes()))
    }),
    function(Id::Base64Sha512, ONE, Gives::String, |a| {
        Ok(in_base64::<Sha512>(a.str(0).as_bytes()))
    }),
    function(Id::FileBase64Sha256, ONE, Gives::String, |a| {
        with_bytes(a, in_base64::<Sha256>)
    }),
    function(Id::FileBase64Sha512, ONE, Gives::String, |a| {
        with_bytes(a, in_base64::<Sha512>)
    }),
    function(Id::FileMd5, ONE, Gives::String, |a| {
        with_bytes(a, in_hex::<Md5>)
    }),
    function(Id::FileSha1, ONE, Gives::String, |a| {
        with_bytes(a, in_hex::<Sha1>)
    }),
    function(Id::FileSha256, ONE, Gives::String, |a| {
        with_bytes(a, in_hex::<Sha256>)
    }),
    function(Id::FileSha512, ONE, Gives::String, |a| {
        with_bytes(a, in_hex::<Sha512>)
    }),
    function(Id::Md5, ONE, Gives::String, |a| {
        Ok(in_hex::<Md5>(a.str(0).as_bytes()))
    }),
    function(Id::Sha1, ONE, Gives::String, |a| {
        Ok(in_hex::<Sha1>(a.str(0).as_bytes()))
    }),
    function(Id::Sha256, ONE, Gives::String, |a| {
        Ok(in_hex::<Sha256>(a.str(0).as_bytes()))
    }),
    function(Id::Sha512, ONE, Gives::String, |a| {
        Ok(in_hex::<Sha512>(a.str(0).as_bytes()))
    }),
    function(
        Id::UuidV5,
        &[Param::String, Param::String],
        Gives::String,
        uuidv5,
    ),
];

fn in_hex<D: Digest>(bytes: &[u8]) -> Value {
    let nibbles = D::digest(bytes)
        .into_iter()
        .flat_map(|byte| [byte >> 4, byte & 15]);
    Value::string(
        nibbles
            .filter_map(|nibble| char::from_digit(nibble.into(), 16))
            .collect::<String>(),
    )
}

fn in_base64<D: Digest>(bytes: &[u8]) -> Value {
    Value::string(BASE64_STANDARD.encode(D::digest(bytes)))
}

fn uuidv5(a: &Args<'_>) -> CallResult {
    let namespace = match a.str(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => match Uuid::try_parse(other) {
            Ok(uuid) => uuid,
            // The engines do not look at the brackets or the prefix of the longer spellings.
            Err(_) if matches!(other.len(), 38 | 45) => return Ok(Value::OPAQUE),
            Err(_) => return Err(a.needs(0, "`dns`, `url`, `oid`, `x500` or a UUID")),
        },
    };
    Ok(Value::string(
        Uuid::new_v5(&namespace, a.str(1).as_bytes()).to_string(),
    ))
}
