//! An editor, as far as the server can tell.

use crate::support::{Project, TFGUARD};
use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Editor {
    pub project: Project,
    server: Child,
    input: ChildStdin,
    output: Receiver<Option<Message>>,
    /// The last request's id, and the last edit's version.
    counter: i32,
    texts: BTreeMap<String, String>,
    /// What was last published, by URI.
    published: BTreeMap<String, Value>,
    /// Every message from the server.
    pub heard: Vec<Value>,
}

impl Editor {
    /// A server that is started in another folder than the project's, and is not yet initialized.
    pub fn spawn(project: Project) -> Editor {
        let command = project.command(TFGUARD);
        Editor::spawn_with(project, command)
    }

    pub fn spawn_with(project: Project, mut command: Command) -> Editor {
        command.arg("lsp").current_dir("/");
        let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = pipes.spawn().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            // An answer with no id is an error to this reader, and comes as `None`.
            while let Some(message) = Message::read(&mut stdout).transpose() {
                let _ = sender.send(message.ok());
            }
        });
        Editor {
            project,
            input: server.stdin.take().unwrap(),
            server,
            output,
            counter: 0,
            texts: BTreeMap::new(),
            published: BTreeMap::new(),
            heard: Vec::new(),
        }
    }

    pub fn new(files: &[(&str, &str)]) -> Editor {
        Editor::with(Project::new(files), json!({}))
    }

    /// `params` go into `initialize`.
    pub fn with(project: Project, mut params: Value) -> Editor {
        let mut editor = Editor::spawn(project);
        if params["rootUri"].is_null() {
            params["rootUri"] = json!(editor.uri(""));
        }
        editor.request("initialize", params).unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.project.path(name).display().to_string();
        format!("file://{}", path.replace(' ', "%20").replace('é', "%C3%A9"))
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        let message = Message::from(Notification::new(method.to_owned(), params));
        message.write(&mut self.input).unwrap();
    }

    fn hear(&mut self) -> Option<Message> {
        let heard = self.output.recv_timeout(PATIENCE);
        let message = heard.unwrap_or_else(|_| panic!("silence after {:#?}", self.published));
        self.heard.push(json!(message));
        if let Some(Message::Notification(Notification { method, params })) = &message
            && method == "textDocument/publishDiagnostics"
        {
            let uri = params["uri"].as_str().unwrap().to_owned();
            self.published.insert(uri, params.clone());
        }
        message
    }

    /// The result, or the code of the error.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        self.counter += 1;
        let request = Request::new(self.counter.into(), method.to_owned(), params);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            if let Some(Message::Response(Response {
                id,
                response_result,
            })) = self.hear()
                && id == self.counter.into()
            {
                return response_result.map_err(|error| error.code);
            }
        }
    }

    /// Opens a file as it is on disk.
    pub fn open(&mut self, name: &str) {
        self.set(name, &self.project.read(name));
    }

    /// Gives a buffer this text, and opens it if need be. Nothing is saved.
    pub fn set(&mut self, name: &str, text: &str) {
        if self.texts.insert(name.into(), text.into()).is_some() {
            return self.change(name, json!([{ "text": text }]));
        }
        self.counter += 1;
        let document = json!({
            "uri": self.uri(name), "languageId": "", "version": self.counter, "text": text,
        });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, name: &str, changes: Value) {
        self.counter += 1;
        let document = json!({ "uri": self.uri(name), "version": self.counter });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        self.notify("textDocument/didChange", params);
    }

    pub fn close(&mut self, name: &str) {
        self.texts.remove(name);
        let params = json!({ "textDocument": { "uri": self.uri(name) } });
        self.notify("textDocument/didClose", params);
    }

    /// Waits until a file shows findings with just these codes, and gives them.
    pub fn sees(&mut self, name: &str, codes: &[&str]) -> Vec<Value> {
        let uri = self.uri(name);
        loop {
            let file = self.published.get(&uri);
            if let Some(found) = file.and_then(|file| file["diagnostics"].as_array())
                && found.iter().map(|each| &each["code"]).eq(codes)
            {
                return found.clone();
            }
            self.hear();
        }
    }

    /// Waits for what is published for the last edit, which was to this file.
    pub fn verdict(&mut self, name: &str) -> Vec<Value> {
        let uri = self.uri(name);
        while (self.published.get(&uri)).is_none_or(|file| file["version"] != self.counter) {
            self.hear();
        }
        let diagnostics = self.published[&uri]["diagnostics"].as_array();
        diagnostics.unwrap().clone()
    }

    /// Sets a buffer to a text, and asks about the place of the `|` in it.
    pub fn ask(&mut self, method: &str, name: &str, marked: &str) -> Value {
        self.try_ask(method, name, marked, "").unwrap()
    }

    /// The same, with the new name for a rename. The error is its code.
    pub fn try_ask(
        &mut self,
        method: &str,
        name: &str,
        marked: &str,
        new_name: &str,
    ) -> Result<Value, i32> {
        let (before, after) = marked.split_once('|').unwrap();
        self.set(name, &[before, after].concat());
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": before.matches('\n').count(), "character": column });
        let params = json!({
            "textDocument": { "uri": self.uri(name) },
            "position": position,
            "newName": new_name,
            "range": { "start": position, "end": position },
            "context": { "diagnostics": [], "includeDeclaration": false, "triggerKind": 1 },
        });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// How many bytes the server has read so far, from files and from the client.
    #[cfg(target_os = "linux")]
    pub fn bytes_read(&self) -> usize {
        let counts = std::fs::read_to_string(format!("/proc/{}/io", self.server.id())).unwrap();
        counts.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    /// Applies edits to a buffer, and gives its new text.
    pub fn apply(&mut self, name: &str, edits: &Value) -> String {
        let mut text = self.texts[name].clone();
        let mut edits: Vec<&Value> = edits.as_array().unwrap().iter().collect();
        edits.sort_by_key(|edit| bytes_of(&text, &edit["range"]).start);
        for edit in edits.into_iter().rev() {
            let bytes = bytes_of(&text, &edit["range"]);
            text.replace_range(bytes, edit["newText"].as_str().unwrap());
        }
        self.set(name, &text);
        text
    }

    /// `FILE: TEXT` for a location.
    pub fn quote(&self, location: &Value) -> String {
        let uri = location["uri"].as_str().unwrap();
        let name = uri.strip_prefix(&self.uri("")).unwrap();
        let buffer = self.texts.get(name).cloned();
        let text = buffer.unwrap_or_else(|| self.project.read(name));
        format!("{name}: {}", &text[bytes_of(&text, &location["range"])])
    }

    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Columns count UTF-16.
pub fn bytes_of(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let number = |name: &str| position[name].as_u64().unwrap() as usize;
        let lines = text.split_inclusive('\n').take(number("line"));
        let start: usize = lines.map(str::len).sum();
        let units = text[start..].encode_utf16().take(number("character"));
        let before = String::from_utf16(&units.collect::<Vec<_>>()).unwrap();
        start + before.len()
    };
    offset(&range["start"])..offset(&range["end"])
}
