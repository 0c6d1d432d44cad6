//! Messages on a stream of bytes. Unlike the reader of `lsp-server`, this one recovers after a malformed message.

use lsp_server::{ErrorCode, Message, RequestId};
use regex::bytes::{Captures, Regex};
use serde_json::{Value as Json, json};
use std::io::{self, BufRead, Read, Write};

/// Room for the largest file that is checked, with every character escaped.
const MAX_MESSAGE_SIZE: u64 = 256 << 20;
const MAX_HEADER_LENGTH: u64 = 64 << 10;

/// What could not be read as a message. It keeps none of the text, which may be secret.
pub struct Malformed {
    id: Option<RequestId>,
    code: ErrorCode,
}

/// `None` at the end of the stream.
pub fn read(input: &mut impl BufRead) -> Option<Result<Message, Malformed>> {
    let length = read_headers(input)?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    Some(parse(&body))
}

/// Skips everything up to the end of the next headers that give a length.
fn read_headers(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        let count = input.take(MAX_HEADER_LENGTH).read_until(b'\n', &mut line);
        count.ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // What is left of a message whose length was wrong stands before the next header, on its line.
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            let number = number.trim().parse().ok();
            length = number.filter(|&number| number <= MAX_MESSAGE_SIZE);
        } else if line.trim().is_empty() && length.is_some() {
            return length;
        }
    }
}

fn parse(body: &[u8]) -> Result<Message, Malformed> {
    let json: Json = serde_json::from_slice(body)
        .or_else(|_| serde_json::from_slice(&without_lone_surrogates(body)))
        .map_err(|_| Malformed {
            id: None,
            code: ErrorCode::ParseError,
        })?;
    let id = json.get("id").cloned();
    let message = match (json.get("method"), &id) {
        (Some(_), Some(_)) => serde_json::from_value(json).map(Message::Request),
        (Some(_), None) => serde_json::from_value(json).map(Message::Notification),
        (None, _) => serde_json::from_value(json).map(Message::Response),
    };
    message.map_err(|_| Malformed {
        id: id.and_then(|id| serde_json::from_value(id).ok()),
        code: ErrorCode::InvalidRequest,
    })
}

/// An editor can hold half an emoji. To lose that edit would put every later position wrong.
fn without_lone_surrogates(body: &[u8]) -> Vec<u8> {
    let pair = r"\\ud[89ab]..\\ud[c-f]..";
    let escapes = Regex::new(&format!(r"(?i-u){pair}|(\\ud[89a-f]..)|\\."));
    let replacement = |escape: &Captures<'_>| match escape.get(1) {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    };
    let escapes = escapes.expect("the pattern is valid");
    escapes.replace_all(body, replacement).into_owned()
}

impl Malformed {
    /// `lsp-server` has no response whose id is null.
    pub fn answer(&self, output: &mut impl Write) -> io::Result<()> {
        let error = json!({ "code": self.code as i32, "message": "this is no JSON-RPC message" });
        let body = json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        output.flush()
    }
}
