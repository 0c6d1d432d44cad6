//! The loop: takes in every message that waits, and only then checks, so that no work goes to a stale buffer.

use super::background::Background;
use super::client::{self, Client};
use super::diagnostics::Published;
use super::disk_cache::Change;
use super::project::{Needs, Project, Projects};
use super::question::Question;
use super::transport::{self, Malformed};
use super::workspace::{Document, Workspace};
use super::{actions, completion, definition, hover, references, rename, uri};
use crate::base::parallel;
use crate::base::world::World;
use crate::preflight::contained;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{self as notice, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::{self as protocol, Uri};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use std::collections::{BTreeSet, VecDeque};
use std::io::{self, BufRead, Write};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub const OWN_FAULT: &str = "tfguard itself failed; this is a bug in tfguard, not in your files";

/// How often the disk is compared with what has been read. A large repository is compared less often, so that this
/// takes no more than about a hundredth of the time.
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(3);

/// With no more paths than this, comparing is so quick that it is also done before each check and each answer.
const MAX_PATHS_OF_QUICK_POLL: usize = 300;

const RUNS_PER_THREAD: usize = 4;

enum Event {
    Received(Result<Message, Malformed>),
    BackgroundEnded,
    InputEnded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Serving,
    ShutDown,
}

type Answer = Result<Json, (ErrorCode, String)>;

struct Server {
    phase: Phase,
    workspace: Workspace,
    /// A root with open files and no project has yet to be surveyed.
    projects: Projects,
    background: Background,
    next_poll: Instant,
    published: Published,
    /// Something has changed since the findings were last published.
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
            Some(Event::BackgroundEnded) => {
                server.background.finish(&mut server.projects);
                server.is_behind = server.phase == Phase::Serving;
            }
            None if server.is_behind => server.catch_up(),
            None => {
                let now = Instant::now();
                let start = server.background.due();
                if start.is_some_and(|start| start <= now) {
                    let sender = sender.clone();
                    let on_end = move || drop(sender.send(Event::BackgroundEnded));
                    server
                        .background
                        .start(&server.workspace, &server.projects, on_end);
                } else if server.next_poll <= now {
                    server.guarded(Server::poll_disk);
                } else {
                    let next = start.map_or(server.next_poll, |start| start.min(server.next_poll));
                    waiting.extend(events.recv_timeout(next - now));
                }
            }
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
fn read<P: DeserializeOwned>(params: Json) -> Result<P, (ErrorCode, String)> {
    let refusal = (
        ErrorCode::InvalidParams,
        "the parameters do not fit".to_owned(),
    );
    serde_json::from_value(params).map_err(|_| refusal)
}

fn refusal(code: ErrorCode, reason: &str) -> Answer {
    Err((code, reason.to_owned()))
}

impl Server {
    fn new(disk: Arc<dyn World>) -> Server {
        Server {
            phase: Phase::Uninitialized,
            workspace: Workspace::new(disk),
            projects: Projects::new(),
            background: Background::default(),
            next_poll: Instant::now() + MIN_POLL_INTERVAL,
            published: Published::default(),
            is_behind: false,
            outbox: Vec::new(),
        }
    }

    /// Survives a panic. The projects may be left half updated, so they are surveyed again at the next change.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let result = contained(|| work(self)).ok();
        if result.is_none() {
            self.background.interrupt(&mut self.projects);
            self.projects.clear();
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
                    refusal(ErrorCode::RequestCanceled, "the client cancelled this")
                } else {
                    self.guarded(|server| server.answer(&method, params))
                        .unwrap_or_else(|| refusal(ErrorCode::InternalError, OWN_FAULT))
                };
                self.outbox.push(Message::Response(match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, reason)) => Response::new_err(id, code as i32, reason),
                }));
            }
            Message::Notification(Notification { method, params })
                if self.phase == Phase::Serving =>
            {
                self.guarded(|server| server.handle_notification(&method, params));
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
                Ok(self.workspace.client.initialize_result())
            }
            (Phase::Uninitialized, _) => {
                refusal(ErrorCode::ServerNotInitialized, "`initialize` comes first")
            }
            (Phase::ShutDown, _) | (_, ask::Initialize::METHOD) => {
                refusal(ErrorCode::InvalidRequest, "it is too late for this")
            }
            (_, ask::Shutdown::METHOD) => {
                self.phase = Phase::ShutDown;
                self.background = Background::default();
                self.projects.clear();
                self.is_behind = false;
                Ok(Json::Null)
            }
            (_, ask::CodeActionRequest::METHOD) => {
                let params = read(params)?;
                self.poll_disk_if_quick();
                while self.check_some() {}
                Ok(json!(actions::at(&self.workspace, &self.projects, &params)))
            }
            (_, ask::Completion::METHOD) => self.ask(params, Needs::Declarations, |at| {
                Ok(json!(completion::at(at)))
            }),
            (_, ask::GotoDefinition::METHOD) => self.ask(params, Needs::Declarations, |at| {
                Ok(json!(definition::at(at)))
            }),
            (_, ask::HoverRequest::METHOD) => {
                self.ask(params, Needs::AllRuns, |at| Ok(json!(hover::at(at))))
            }
            (_, ask::References::METHOD) => {
                let with_declaration = params["context"]["includeDeclaration"] == true;
                self.ask(params, Needs::AllRuns, |at| {
                    Ok(json!(references::at(at, with_declaration)))
                })
            }
            (_, ask::PrepareRenameRequest::METHOD) => self.ask(params, Needs::Declarations, |at| {
                Ok(json!(rename::prepare(at)))
            }),
            (_, ask::Rename::METHOD) => {
                let new_name: String = read(params["newName"].clone())?;
                self.ask(params, Needs::CurrentRuns, |at| {
                    match rename::at(at, &new_name) {
                        Ok(edit) => Ok(json!(edit)),
                        Err(reason) => refusal(ErrorCode::RequestFailed, &reason),
                    }
                })
            }
            _ => refusal(ErrorCode::MethodNotFound, "tfguard does not support this"),
        }
    }

    /// Answers a request about a position.
    fn ask(
        &mut self,
        params: Json,
        needs: Needs,
        answer: impl FnOnce(&Question<'_>) -> Answer,
    ) -> Answer {
        let position: protocol::TextDocumentPositionParams = read(params)?;
        if needs == Needs::CurrentRuns {
            self.poll_disk();
        } else {
            self.poll_disk_if_quick();
        }
        while self.survey_some() {}
        let Some(document) = self.workspace.document(&position.text_document.uri) else {
            return Ok(Json::Null);
        };
        self.background.interrupt(&mut self.projects);
        let Some(project) = self.projects.get_mut(&document.root) else {
            return Ok(Json::Null);
        };
        if project.prepare_for(needs, document, &self.workspace) {
            self.is_behind = true;
        }
        answer(&Question::new(
            &self.workspace,
            project,
            document,
            position.position,
        ))
    }

    /// A notification has no answer, so one that makes no sense is ignored.
    fn handle_notification(&mut self, method: &str, params: Json) -> Option<()> {
        match method {
            notice::Initialized::METHOD if self.workspace.client.watches_files => {
                self.outbox.push(client::watch_request().into());
            }
            notice::DidOpenTextDocument::METHOD => {
                let opened: protocol::DidOpenTextDocumentParams = read(params).ok()?;
                self.poll_disk_if_quick();
                self.begin_change();
                let document = self.workspace.open(opened.text_document)?.clone();
                self.compare_with_disk(&document, true);
            }
            notice::DidCloseTextDocument::METHOD => {
                let closed: protocol::DidCloseTextDocumentParams = read(params).ok()?;
                self.poll_disk_if_quick();
                self.begin_change();
                let document = self.workspace.close(&closed.text_document.uri)?;
                self.compare_with_disk(&document, false);
            }
            notice::DidChangeTextDocument::METHOD => {
                let edit: protocol::DidChangeTextDocumentParams = read(params).ok()?;
                let protocol::VersionedTextDocumentIdentifier { uri, version } = edit.text_document;
                self.edit(&uri, version, edit.content_changes)?;
            }
            notice::DidSaveTextDocument::METHOD => {
                self.poll_disk();
                self.begin_change();
                self.projects.values_mut().for_each(Project::note_save);
            }
            notice::DidChangeWatchedFiles::METHOD => self.next_poll = Instant::now(),
            notice::DidChangeWorkspaceFolders::METHOD => {
                let change: protocol::DidChangeWorkspaceFoldersParams = read(params).ok()?;
                self.begin_change();
                let path = |folder: &protocol::WorkspaceFolder| uri::to_path(&folder.uri);
                for folder in change.event.removed.iter().filter_map(path) {
                    self.workspace.remove_folder(&folder);
                }
                for folder in change.event.added.iter().filter_map(path) {
                    self.workspace.add_folder(folder);
                }
                let workspace = &self.workspace;
                self.projects
                    .retain(|root, _| workspace.documents_in(root).next().is_some());
            }
            _ => {}
        }
        Some(())
    }

    fn begin_change(&mut self) {
        self.background.interrupt(&mut self.projects);
        self.is_behind = self.phase == Phase::Serving;
    }

    fn edit(
        &mut self,
        uri: &Uri,
        version: i32,
        changes: Vec<protocol::TextDocumentContentChangeEvent>,
    ) -> Option<()> {
        self.begin_change();
        let before = self.workspace.document(uri)?.text.clone();
        let document = self.workspace.change(uri, version, changes)?;
        for project in self
            .projects
            .values_mut()
            .filter(|_| before != document.text)
        {
            project.note_edit(
                document,
                before.clone().into(),
                document.text.clone().into(),
            );
        }
        Some(())
    }

    /// For a buffer that has just been opened or closed. Mostly it holds what its file does, and then nothing changes.
    fn compare_with_disk(&mut self, document: &Document, is_opened: bool) {
        let disk = &*self.workspace.disk;
        let saved = disk.read(&document.path).map(Arc::<[u8]>::from);
        let text = Arc::<[u8]>::from(document.text.clone());
        for project in self.projects.values_mut() {
            match &saved {
                Ok(saved) if *saved == text => {}
                Ok(saved) if is_opened => project.note_edit(document, saved.clone(), text.clone()),
                Ok(saved) => project.note_edit(document, text.clone(), saved.clone()),
                Err(_) => project.note_unsaved_file(document),
            }
        }
    }

    fn poll_disk_if_quick(&mut self) {
        if self.workspace.disk.path_count() <= MAX_PATHS_OF_QUICK_POLL {
            self.poll_disk();
        }
    }

    fn poll_disk(&mut self) {
        let started = Instant::now();
        self.next_poll = started + MAX_POLL_INTERVAL;
        let mut changes = self.workspace.disk.refresh();
        self.next_poll =
            started + (100 * started.elapsed()).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        // A buffer hides its file.
        changes.retain(|(Change::Content(path) | Change::CreatedOrDeleted(path))| {
            !self
                .workspace
                .documents()
                .any(|open| open.real_path == *path)
        });
        if !changes.is_empty() {
            self.begin_change();
        }
        for change in &changes {
            for project in self.projects.values_mut() {
                project.note_change(change, &*self.workspace.disk);
            }
        }
    }

    /// Surveys one root that has an open file which is not known yet, and tells whether there was any.
    fn survey_some(&mut self) -> bool {
        let workspace = &self.workspace;
        let is_unknown = |root: &&std::path::PathBuf| {
            let project = self.projects.get(*root);
            project.is_none_or(|project| project.lacks_open_file(workspace))
        };
        let roots: BTreeSet<_> = workspace.documents().map(|open| &open.root).collect();
        let Some(root) = roots.into_iter().find(is_unknown) else {
            return false;
        };
        self.background.interrupt(&mut self.projects);
        match self.projects.get_mut(root) {
            Some(project) => project.survey_again(workspace),
            None => drop(
                self.projects
                    .insert(root.clone(), Project::new(workspace, root)),
            ),
        }
        true
    }

    /// Does one piece of the checking that is urgent, and tells whether there was any.
    fn check_some(&mut self) -> bool {
        if self.survey_some() {
            return true;
        }
        let urgent = |project: &Project| project.urgent_runs(&self.workspace);
        let mut due = self
            .projects
            .values_mut()
            .map(|project| (urgent(project), project));
        let Some((mut runs, project)) = due.find(|(runs, _)| !runs.is_empty()) else {
            return false;
        };
        // Only a few at a time, so that the loop soon looks for newer edits.
        runs.truncate(RUNS_PER_THREAD * parallel::threads_for(runs.len()));
        project.perform(&self.workspace, &runs);
        true
    }

    /// One step towards publishing the findings for what the buffers hold now.
    fn catch_up(&mut self) {
        self.guarded(|server| {
            server.poll_disk_if_quick();
            if server.check_some() {
                return;
            }
            server.is_behind = false;
            server.workspace.remember_tasks(&server.projects);
            let current = Published::of(&server.workspace, &server.projects);
            for file in server.published.update(current) {
                server.notify::<notice::PublishDiagnostics>(file);
            }
            server.projects.values().for_each(Project::forget_unused);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::world::Overlay;
    use std::path::Path;

    #[test]
    fn a_panic_is_reported_without_its_message_and_the_server_goes_on() {
        let mut disk = Overlay::empty();
        disk.write(Path::new("main.tf"), *b"variable \"n\" { type = number }");
        let mut server = Server::new(Arc::new(disk));
        server.answer("initialize", json!({})).unwrap();
        let uri = "file:///memory/terraform.tfvars";
        let document = json!({ "uri": uri, "languageId": "", "version": 1, "text": "n = []" });
        server.handle_notification("textDocument/didOpen", json!({ "textDocument": document }));

        server.guarded(|_| panic!("hunter2"));
        server.is_behind = true;
        while server.is_behind {
            server.catch_up();
        }
        let said = json!(server.outbox).to_string();
        assert!(said.contains(OWN_FAULT) && !said.contains("hunter2"));
        assert!(said.contains("wrong-type"), "{said}");
    }
}
