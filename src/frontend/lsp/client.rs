//! What the client asks for and can do, and what the server can do in return.

use super::lines::Encoding;
use super::uri;
use lsp_server::Request;
use lsp_types::notification::{DidChangeWatchedFiles, Notification as _};
use lsp_types::request::{RegisterCapability, Request as _};
use lsp_types::*;
use serde_json::{Value as Json, json};
use std::path::PathBuf;

/// What a run may read, as far as a name tells.
const WATCHED: &str = "**/*.{tf,tofu,tfvars,hcl,json,yaml,yml,csv,toml,tftpl,tpl}";

#[derive(Clone, Copy, Default)]
pub struct Client {
    pub encoding: Encoding,
    pub shows_markdown: bool,
    pub watches_files: bool,
    pub wants_providers: bool,
}

impl Client {
    /// Only these few fields are read, so that no other can make `initialize` fail.
    pub fn of(params: &Json) -> Client {
        let abilities = &params["capabilities"];
        let lists = |list: &Json, name: &str| {
            list.as_array()
                .is_some_and(|names| names.iter().any(|listed| listed == name))
        };
        let watching = &abilities["workspace"]["didChangeWatchedFiles"];
        let hover = &abilities["textDocument"]["hover"];
        Client {
            encoding: if lists(&abilities["general"]["positionEncodings"], "utf-8") {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            shows_markdown: lists(&hover["contentFormat"], "markdown"),
            watches_files: watching["dynamicRegistration"] == true,
            wants_providers: params["initializationOptions"]["providers"] == true,
        }
    }

    /// The answer to `initialize`.
    pub fn initialize_result(self) -> Json {
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        let capabilities = ServerCapabilities {
            position_encoding: Some(match self.encoding {
                Encoding::Utf8 => PositionEncodingKind::UTF8,
                Encoding::Utf16 => PositionEncodingKind::UTF16,
            }),
            text_document_sync: Some(sync.into()),
            completion_provider: Some(CompletionOptions {
                trigger_characters: Some(vec!["\"".to_owned()]),
                ..Default::default()
            }),
            hover_provider: Some(true.into()),
            definition_provider: Some(OneOf::Left(true)),
            rename_provider: Some(OneOf::Right(RenameOptions {
                prepare_provider: Some(true),
                work_done_progress_options: Default::default(),
            })),
            references_provider: Some(OneOf::Left(true)),
            code_action_provider: Some(CodeActionProviderCapability::Options(CodeActionOptions {
                code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]),
                ..Default::default()
            })),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: None,
            }),
            ..Default::default()
        };
        json!(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo {
                name: "tfguard".to_owned(),
                version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            }),
        })
    }
}

/// The folders that `initialize` names.
pub fn folders(params: &Json) -> Vec<PathBuf> {
    let listed = params["workspaceFolders"].as_array().into_iter().flatten();
    listed
        .map(|folder| &folder["uri"])
        .chain([&params["rootUri"]])
        .filter_map(|text| uri::to_path(&text.as_str()?.parse().ok()?))
        .collect()
}

/// Asks the client to report changes on disk, such as those of a checkout, so that they are noticed at once.
pub fn watch_request() -> Request {
    let watchers = vec![FileSystemWatcher {
        glob_pattern: GlobPattern::String(WATCHED.to_owned()),
        kind: None,
    }];
    let registrations = vec![Registration {
        id: "files".to_owned(),
        method: DidChangeWatchedFiles::METHOD.to_owned(),
        register_options: Some(json!(DidChangeWatchedFilesRegistrationOptions { watchers })),
    }];
    Request::new(
        "watch".to_owned().into(),
        RegisterCapability::METHOD.to_owned(),
        RegistrationParams { registrations },
    )
}
