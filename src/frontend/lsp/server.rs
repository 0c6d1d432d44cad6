//! The loop: takes in every message that waits, and only then checks, so that no work goes to a stale buffer.

use super::client::{self, Client};
use super::diagnostics::Marks;
use super::plan::{Effect, Plan, Plans};
use super::question::Question;
use super::refresh::Refresh;
use super::transport::{self, Malformed};
use super::workspace::Workspace;
use super::{actions, completion, declarations, hover, references, uri};
use crate::base::world::World;
use crate::preflight::contained;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{self as notice, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{self as protocol, Uri};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use std::collections::VecDeque;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

pub const OWN_FAULT: &str = "tfguard itself failed; this is a bug in tfguard, not in your files";

enum Event {
    Received(Result<Message, Malformed>),
    RefreshEnded,
    InputEnded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Serving,
    ShutDown,
}

type Answer = Result<Json, (ErrorCode, &'static str)>;

struct Server {
    phase: Phase,
    workspace: Workspace,
    /// A root with open files and no plan has yet to be planned.
    plans: Plans,
    refresh: Refresh,
    /// What the client has been told.
    marks: Marks,
    /// Something has changed since it was told.
    is_behind: bool,
    outbox: Vec<Message>,
}

/// Serves until `exit`, or the end of the input.
pub fn serve(
    disk: Arc<dyn World>,
    mut input: impl BufRead + Send + 'static,
    output: &mut impl Write,
) -> io::Result<ExitCode> {
    let (sender, events) = mpsc::channel();
    let reader = sender.clone();
    std::thread::Builder::new().spawn(move || {
        while let Some(message) = transport::read(&mut input) {
            let _ = reader.send(Event::Received(message));
        }
        let _ = reader.send(Event::InputEnded);
    })?;

    let mut server = Server::new(disk);
    let mut waiting = VecDeque::new();
    loop {
        waiting.extend(events.try_iter());
        match waiting.pop_front() {
            Some(Event::Received(Ok(Message::Notification(notification))))
                if notification.method == notice::Exit::METHOD =>
            {
                break;
            }
            Some(Event::InputEnded) => break,
            Some(Event::Received(Ok(message))) => server.receive(message, &waiting),
            Some(Event::Received(Err(malformed))) => malformed.answer(output)?,
            Some(Event::RefreshEnded) => server.take_refreshed_plans(),
            None if server.is_behind => server.catch_up(),
            None => match server.refresh.time_left() {
                None => waiting.extend(events.recv()),
                Some(time) if !time.is_zero() => waiting.extend(events.recv_timeout(time)),
                Some(_) => {
                    let sender = sender.clone();
                    let on_end = move || drop(sender.send(Event::RefreshEnded));
                    server.refresh.start(&server.workspace, on_end);
                }
            },
        }
        for message in server.outbox.drain(..) {
            message.write(output)?;
        }
    }
    // The protocol asks for this status.
    Ok(ExitCode::from(u8::from(server.phase != Phase::ShutDown)))
}

fn is_cancelled(id: &RequestId, waiting: &VecDeque<Event>) -> bool {
    waiting.iter().any(|event| {
        matches!(event, Event::Received(Ok(Message::Notification(later)))
            if later.method == notice::Cancel::METHOD && later.params["id"] == json!(id))
    })
}

/// The error does not say what was wrong, since serde would quote the text.
fn read<P: DeserializeOwned>(params: Json) -> Result<P, (ErrorCode, &'static str)> {
    let refusal = (ErrorCode::InvalidParams, "the parameters do not fit");
    serde_json::from_value(params).map_err(|_| refusal)
}

impl Server {
    fn new(disk: Arc<dyn World>) -> Server {
        Server {
            phase: Phase::Uninitialized,
            workspace: Workspace::new(disk),
            plans: Plans::new(),
            refresh: Refresh::default(),
            marks: Marks::default(),
            is_behind: false,
            outbox: Vec::new(),
        }
    }

    /// Outlives a panic. What it may have left half done is planned anew at the next change.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let result = contained(|| work(self)).ok();
        if result.is_none() {
            self.plans.clear();
            self.is_behind = false;
            let warning = protocol::ShowMessageParams {
                typ: protocol::MessageType::WARNING,
                message: OWN_FAULT.to_owned(),
            };
            self.notify::<notice::ShowMessage>(warning);
        }
        result
    }

    fn notify<N: notice::Notification>(&mut self, params: N::Params) {
        let notification = Notification::new(N::METHOD.to_owned(), params);
        self.outbox.push(notification.into());
    }

    fn receive(&mut self, message: Message, waiting: &VecDeque<Event>) {
        match message {
            Message::Request(Request { id, method, params }) => {
                let answer = if is_cancelled(&id, waiting) {
                    Err((ErrorCode::RequestCanceled, "the client cancelled this"))
                } else {
                    self.guarded(|server| server.answer(&method, params))
                        .unwrap_or(Err((ErrorCode::InternalError, OWN_FAULT)))
                };
                self.outbox.push(Message::Response(match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, reason)) => Response::new_err(id, code as i32, reason.to_owned()),
                }));
            }
            Message::Notification(Notification { method, params })
                if self.phase == Phase::Serving =>
            {
                self.guarded(|server| server.take_note(&method, params));
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }

    fn answer(&mut self, method: &str, params: Json) -> Answer {
        match (self.phase, method) {
            (Phase::Uninitialized, ask::Initialize::METHOD) => {
                self.phase = Phase::Serving;
                self.workspace.client = Client::of(&params);
                for folder in client::folders(&params) {
                    self.workspace.add_folder(folder);
                }
                Ok(self.workspace.client.greeting())
            }
            (Phase::Uninitialized, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` comes first"))
            }
            (Phase::ShutDown, _) | (_, ask::Initialize::METHOD) => {
                Err((ErrorCode::InvalidRequest, "it is too late for this"))
            }
            (_, ask::Shutdown::METHOD) => {
                self.phase = Phase::ShutDown;
                self.refresh = Refresh::default();
                self.is_behind = false;
                Ok(Json::Null)
            }
            (_, ask::CodeActionRequest::METHOD) => {
                let params = read(params)?;
                self.check_everything();
                Ok(json!(actions::at(&self.workspace, &self.plans, &params)))
            }
            (_, ask::Completion::METHOD) => self.ask(params, |at| json!(completion::at(at))),
            (_, ask::HoverRequest::METHOD) => self.ask(params, |at| json!(hover::at(at))),
            (_, ask::GotoDefinition::METHOD) => self.ask(params, |at| json!(declarations::at(at))),
            (_, ask::References::METHOD) => {
                let with_declaration = params["context"]["includeDeclaration"] == true;
                self.ask(params, |at| json!(references::at(at, with_declaration)))
            }
            _ => Err((ErrorCode::MethodNotFound, "tfguard does not offer this")),
        }
    }

    /// Answers a request about a position.
    fn ask(&mut self, params: Json, answer: impl FnOnce(&Question<'_>) -> Json) -> Answer {
        let position = read(params)?;
        self.check_everything();
        let question = Question::new(&self.workspace, &self.plans, &position);
        Ok(question.map_or(Json::Null, |question| answer(&question)))
    }

    /// A notification has no answer, so one that makes no sense is passed over.
    fn take_note(&mut self, method: &str, params: Json) -> Option<()> {
        match method {
            notice::Initialized::METHOD if self.workspace.client.watches_files => {
                self.outbox.push(client::watch_request().into());
            }
            notice::DidOpenTextDocument::METHOD => {
                let opened: protocol::DidOpenTextDocumentParams = read(params).ok()?;
                self.workspace.open(opened.text_document)?;
                self.plan_anew();
            }
            notice::DidCloseTextDocument::METHOD => {
                let closed: protocol::DidCloseTextDocumentParams = read(params).ok()?;
                self.workspace.close(&closed.text_document.uri)?;
                self.plan_anew();
            }
            notice::DidChangeTextDocument::METHOD => {
                let edit: protocol::DidChangeTextDocumentParams = read(params).ok()?;
                let protocol::VersionedTextDocumentIdentifier { uri, version } = edit.text_document;
                let document = self.workspace.change(&uri, version, edit.content_changes)?;
                let file = document.real_path.clone();
                self.touch(&file);
            }
            notice::DidSaveTextDocument::METHOD => self.refresh.start_over(),
            notice::DidChangeWatchedFiles::METHOD => {
                let events: protocol::DidChangeWatchedFilesParams = read(params).ok()?;
                for event in &events.changes {
                    self.changed_on_disk(&event.uri);
                }
            }
            notice::DidChangeWorkspaceFolders::METHOD => {
                let change: protocol::DidChangeWorkspaceFoldersParams = read(params).ok()?;
                let path = |folder: &protocol::WorkspaceFolder| uri::to_path(&folder.uri);
                for folder in change.event.removed.iter().filter_map(path) {
                    self.workspace.remove_folder(&folder);
                }
                for folder in change.event.added.iter().filter_map(path) {
                    self.workspace.add_folder(folder);
                }
                self.plan_anew();
            }
            _ => {}
        }
        Some(())
    }

    fn plan_anew(&mut self) {
        self.plans.clear();
        self.refresh.cancel();
        self.is_behind = true;
    }

    fn changed_on_disk(&mut self, uri: &Uri) {
        if let Some(path) = uri::to_path(uri) {
            self.touch(&self.workspace.real(&path));
            // Nothing has read a file that is new.
            self.refresh.start_over();
        }
    }

    fn touch(&mut self, file: &Path) {
        // A refresh that is under way may have read the file, though no plan has.
        let mut matters = self.refresh.is_pending();
        self.plans.retain(|_, plan| {
            let effect = plan.touch(file);
            matters |= effect != Effect::None;
            effect != Effect::Plan
        });
        if matters {
            self.refresh.start_over();
        }
        self.is_behind = true;
    }

    fn take_refreshed_plans(&mut self) {
        if let Some(plans) = self.refresh.finish() {
            self.plans = plans;
            self.is_behind = true;
        }
    }

    /// Does one piece of the checking that is due, and tells whether there was any.
    fn check_some(&mut self) -> bool {
        if let Some(plan) = self.plans.values_mut().find(|plan| !plan.is_done()) {
            plan.advance(&self.workspace.snapshot());
            return true;
        }
        let mut roots = self.workspace.open_files().into_iter();
        let Some((root, open)) = roots.find(|(root, _)| !self.plans.contains_key(root)) else {
            return false;
        };
        let providers = self.workspace.client.wants_providers;
        let plan = Plan::new(&self.workspace.snapshot(), &root, &open, providers);
        self.plans.insert(root, plan);
        true
    }

    fn check_everything(&mut self) {
        while self.check_some() {}
    }

    /// One step towards telling the client what the buffers hold now.
    fn catch_up(&mut self) {
        self.guarded(|server| {
            if server.check_some() {
                return;
            }
            server.is_behind = false;
            server.workspace.remember_tasks(&server.plans);
            let marks = Marks::of(&server.workspace, &server.plans);
            for file in server.marks.update(marks) {
                server.notify::<notice::PublishDiagnostics>(file);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::world::Overlay;

    #[test]
    fn a_panic_is_told_without_its_words_and_the_server_goes_on() {
        let mut disk = Overlay::empty();
        disk.write(Path::new("main.tf"), *b"variable \"n\" { type = number }");
        let mut server = Server::new(Arc::new(disk));
        server.answer("initialize", json!({})).unwrap();
        let uri = "file:///memory/terraform.tfvars";
        let document = json!({ "uri": uri, "languageId": "", "version": 1, "text": "n = []" });
        server.take_note("textDocument/didOpen", json!({ "textDocument": document }));

        server.guarded(|_| panic!("hunter2"));
        server.touch(Path::new("/memory/terraform.tfvars"));
        while server.is_behind {
            server.catch_up();
        }
        let said = json!(server.outbox).to_string();
        assert!(said.contains(OWN_FAULT) && !said.contains("hunter2"));
        assert!(said.contains("wrong-type"), "{said}");
    }
}
