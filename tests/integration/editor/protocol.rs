//! The life of the server, and messages that are wrong.

use super::client::Editor;
use crate::support::{NEEDS_NUMBER, Project};
use serde_json::{Value, json};

fn framed(body: &[u8]) -> Vec<u8> {
    let header = format!("Content-Length: {}\r\n\r\n", body.len());
    [header.as_bytes(), body].concat()
}

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let mut editor = Editor::spawn(Project::new(&[]));
    assert_eq!(editor.request("textDocument/hover", json!({})), Err(-32002));
    let greeting = editor.request("initialize", json!({})).unwrap();
    assert_eq!(greeting["capabilities"]["positionEncoding"], "utf-16");
    assert_eq!(editor.request("initialize", json!({})), Err(-32600));
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(editor.request("textDocument/hover", json!({})), Err(-32600));
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::new(&[]).exit(), Some(1));
}

#[test]
fn the_server_ends_with_its_input() {
    Project::new(&[]).run("lsp --stdio").exits(1);
}

#[test]
fn no_malformed_message_ends_the_server_or_is_quoted() {
    let mut editor = Editor::new(&[NEEDS_NUMBER]);
    for bytes in [
        framed(b"{\"password\": hunter2"),
        framed(b"\xff\xfe"),
        framed(b"[]"),
        framed(b""),
        framed(br#"{"id": 900, "method": 5}"#),
        framed(br#"{"method": "textDocument/didOpen", "params": "hunter2"}"#),
        framed("[".repeat(100_000).as_bytes()),
        b"hunter2\n\r\n".to_vec(),
        b"Content-Length: many\r\n\r\n{}".to_vec(),
        b"Content-Length: 99999999999999\r\n\r\n{}".to_vec(),
        b"Content-Length: 3\r\n\r\n{\"longer\": 1}".to_vec(),
    ] {
        editor.write(&bytes);
        assert_eq!(editor.request("no/such", json!({})), Err(-32601));
    }
    let wrong = json!({ "position": "hunter2" });
    assert_eq!(editor.request("textDocument/hover", wrong), Err(-32602));
    editor.set("terraform.tfvars", "size = []");
    editor.sees("terraform.tfvars", &["wrong-type"]);

    let refusal = editor.heard.iter().find(|heard| heard["id"] == 900);
    assert_eq!(refusal.unwrap()["error"]["code"], -32600);
    assert!(!json!(editor.heard).to_string().contains("hunter2"));
}

#[test]
fn an_edit_with_half_an_emoji_is_not_lost() {
    let mut editor = Editor::new(&[NEEDS_NUMBER]);
    editor.set("terraform.tfvars", "size = 1");
    let params = json!({
        "textDocument": { "uri": editor.uri("terraform.tfvars"), "version": 99 },
        "contentChanges": [{ "text": "/* HALF \\ud800 */ size = []" }],
    });
    let message = json!({ "method": "textDocument/didChange", "params": params }).to_string();
    editor.write(&framed(message.replace("HALF", r"\ud83d").as_bytes()));
    let found = editor.sees("terraform.tfvars", &["wrong-type"]);
    assert_eq!(found[0]["range"]["start"]["character"], 22);
}

#[test]
fn edits_by_range_count_as_the_client_does() {
    for (encoding, start) in [("utf-16", 16), ("utf-8", 18)] {
        let abilities = json!({ "general": { "positionEncodings": [encoding] } });
        let project = Project::new(&[NEEDS_NUMBER]);
        let mut editor = Editor::with(project, json!({ "capabilities": abilities }));
        editor.set("terraform.tfvars", "# é\r\n/* 🚀 */ size = 1\r\n");
        let at = |character| json!({ "line": 1, "character": character });
        let changes = json!([
            { "range": { "start": at(start), "end": at(999) }, "text": "[" },
            { "range": { "start": at(start + 1), "end": at(start + 1) }, "text": "]" },
        ]);
        editor.change("terraform.tfvars", changes);
        let found = editor.verdict("terraform.tfvars");
        let expected = json!({ "start": at(start), "end": at(start + 2) });
        assert_eq!(found[0]["range"], expected, "{encoding}");
    }
}

#[test]
fn edits_that_wait_are_checked_as_one() {
    let mut editor = Editor::new(&[NEEDS_NUMBER]);
    let filler = "# filler\n".repeat(50_000);
    editor.set("terraform.tfvars", &format!("size = 1\n{filler}"));
    editor.verdict("terraform.tfvars");
    let at = |character| json!({ "line": 0, "character": character });
    for digit in 0..100 {
        let range = json!({ "start": at(7), "end": at(8) });
        let changes = json!([{ "range": range, "text": (digit % 10).to_string() }]);
        editor.change("terraform.tfvars", changes);
    }
    assert!(editor.verdict("terraform.tfvars").is_empty());
    assert!(editor.heard.len() < 100, "{}", editor.heard.len());
}
