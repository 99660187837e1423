//! `bake lsp`: the Language Server Protocol, over standard input and output.
//!
//! This thread keeps the open documents and answers questions. Each scenes folder has a second, which checks it after each edit,
//! so that a slow bake holds up no completion.

mod checker;
mod documents;
mod folders;
mod requests;
mod transport;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use clap::Args;
use lsp_server::{ErrorCode, Message, Request, RequestId, Response};
use serde_json::{Value, json};
use subscene_baking::Plugin;
use subscene_baking::editing::{Change, Refusal, SourcePath};

use crate::failure::Failure;
use documents::{Document, path_of_uri};
use folders::{Folder, Locations};
use transport::{Incoming, Level};

#[derive(Args)]
pub struct Lsp {
    /// The scenes folder [default: as the editor's settings say, or else found from each file that is opened]
    dir: Option<PathBuf>,
    /// Let paths and links lead out of the scenes folder, into this one (repeatable)
    #[arg(long, value_name = "DIR")]
    assets: Vec<PathBuf>,
    /// Some editors add this.
    #[arg(long, hide = true)]
    stdio: bool,
}

/// Why a request has no answer.
struct Fault(ErrorCode, String);

impl Fault {
    fn missing(what: &str) -> Self {
        Self(ErrorCode::InvalidParams, format!("the message has no valid `{what}`"))
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self(ErrorCode::RequestFailed, refusal.to_string())
    }
}

impl From<subscene_baking::Error> for Fault {
    fn from(error: subscene_baking::Error) -> Self {
        Refusal::from(error).into()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    Running,
    ShutDown,
}

struct Server {
    plugins: Vec<Plugin>,
    stage: Stage,
    /// The editor's.
    capabilities: Value,
    locations: Locations,
    folders: Vec<Folder>,
    /// By URI.
    documents: HashMap<String, Document>,
    /// An editor asks about a move even when it makes it for our own rename, whose edits it has already.
    last_rename: Change,
    /// By URI, what [`Server::locate`] found for each open document, which must not change while it is open.
    homes: HashMap<String, (usize, SourcePath)>,
}

impl Lsp {
    pub fn run(self, plugins: &[Plugin]) -> Result<(), Failure> {
        let mut server = Server {
            plugins: plugins.into(),
            stage: Stage::Starting,
            capabilities: Value::Null,
            locations: Locations::new(self.dir, self.assets),
            folders: Vec::new(),
            documents: HashMap::new(),
            last_rename: Change::default(),
            homes: HashMap::new(),
        };
        let mut input = std::io::stdin().lock();
        while let Some(incoming) = transport::read(&mut input) {
            match incoming {
                Incoming::Message(Message::Notification(notification)) if notification.method == "exit" => break,
                Incoming::Message(Message::Notification(notification)) => {
                    let outcome = server.guarded(|server| server.notice(&notification.method, &notification.params));
                    if let Err(Fault(_, cause)) = outcome {
                        transport::log(Level::Warning, &format!("{}: {cause}", notification.method));
                    }
                }
                Incoming::Message(Message::Request(Request { id, method, params })) => {
                    respond(id, server.guarded(|server| server.answer(&method, &params)));
                }
                Incoming::Message(Message::Response(_)) => {}
                Incoming::Unreadable(cause) => transport::refuse_unreadable(&cause),
            }
        }
        // The protocol asks for this status.
        if server.stage == Stage::ShutDown { Ok(()) } else { Err(Failure::Reported) }
    }
}

fn respond(id: RequestId, outcome: Result<Value, Fault>) {
    transport::send(match outcome {
        Ok(result) => Response::new_ok(id, result),
        Err(Fault(code, message)) => Response::new_err(id, code as i32, message),
    });
}

fn text_at<'v>(params: &'v Value, pointer: &str) -> Result<&'v str, Fault> {
    params.pointer(pointer).and_then(Value::as_str).ok_or_else(|| Fault::missing(pointer))
}

impl Server {
    /// A panic costs one answer, and what had been worked out so far.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|_| {
            for folder in &mut self.folders {
                folder.view.start_afresh();
            }
            Err(Fault(ErrorCode::InternalError, "`bake` has a fault; its standard error says where".into()))
        })
    }

    fn answer(&mut self, method: &str, params: &Value) -> Result<Value, Fault> {
        match (self.stage, method) {
            (Stage::Starting, "initialize") => Ok(self.initialize(params)),
            (Stage::Starting, _) => Err(Fault(ErrorCode::ServerNotInitialized, "`initialize` must come first".into())),
            (Stage::ShutDown, _) | (_, "initialize") => {
                Err(Fault(ErrorCode::InvalidRequest, format!("it is too late for `{method}`")))
            }
            (_, "shutdown") => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, "workspace/willRenameFiles") => self.will_rename_files(params),
            _ => self.answer_about_document(method, params),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.stage = Stage::Running;
        self.capabilities = params["capabilities"].clone();
        self.locations.configure(params);
        let any_file = json!({ "filters": [{ "scheme": "file", "pattern": { "glob": "**/*" } }] });
        let can_prepare = self.editor_can("/textDocument/rename/prepareSupport");
        json!({
            "serverInfo": { "name": "bake", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "textDocumentSync": { "openClose": true, "change": 2, "save": true },
                "completionProvider": { "triggerCharacters": ["\"", "/", "#", "(", "["] },
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "documentSymbolProvider": true,
                "colorProvider": true,
                "documentFormattingProvider": true,
                "codeActionProvider": true,
                "renameProvider": if can_prepare { json!({ "prepareProvider": true }) } else { json!(true) },
                "workspace": {
                    "workspaceFolders": { "supported": true, "changeNotifications": true },
                    "fileOperations": { "willRename": any_file, "didRename": any_file },
                },
            },
        })
    }

    fn editor_can(&self, capability: &str) -> bool {
        self.capabilities.pointer(capability) == Some(&Value::Bool(true))
    }

    fn editor_lists(&self, capability: &str, wanted: &str) -> bool {
        self.capabilities.pointer(capability).and_then(Value::as_array).is_some_and(|all| all.contains(&wanted.into()))
    }

    fn notice(&mut self, method: &str, params: &Value) -> Result<(), Fault> {
        let uri = || text_at(params, "/textDocument/uri");
        let version = params["textDocument"]["version"].as_i64();
        match method {
            _ if self.stage != Stage::Running => {}
            "initialized" => {
                for root in self.locations.configured().to_vec() {
                    self.folder_at(root);
                }
            }
            "textDocument/didOpen" => {
                let document = Document::new(text_at(params, "/textDocument/text")?.into(), version);
                self.documents.insert(uri()?.into(), document);
                self.pass_on(uri()?);
            }
            "textDocument/didChange" => {
                let document = self.documents.get_mut(uri()?).ok_or_else(|| Fault::missing("open document"))?;
                document.change(
                    params["contentChanges"].as_array().ok_or_else(|| Fault::missing("contentChanges"))?,
                    version,
                )?;
                self.pass_on(uri()?);
            }
            "textDocument/didClose" => {
                self.documents.remove(uri()?);
                self.pass_on(uri()?);
            }
            "workspace/didChangeWorkspaceFolders" => self.locations.add_roots(&params["event"]["added"]),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" | "workspace/didRenameFiles" => {
                for folder in &self.folders {
                    folder.checker.look_again();
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Tells a document's folder what has become of it.
    fn pass_on(&mut self, uri: &str) {
        let Some((folder, file)) = self.locate(uri) else { return };
        let snapshot = self.documents.get(uri).map(|document| document.snapshot(uri));
        match snapshot {
            Some(_) => self.homes.insert(uri.into(), (folder, file.clone())),
            None => self.homes.remove(uri),
        };
        let folder = &mut self.folders[folder];
        folder.checker.set_open(file.clone(), snapshot.clone());
        folder.view.set_open(file, snapshot);
    }

    /// The position of the scenes folder that a file belongs to, and its path there.
    fn locate(&mut self, uri: &str) -> Option<(usize, SourcePath)> {
        if let Some(home) = self.homes.get(uri) {
            return Some(home.clone());
        }
        let path = path_of_uri(uri)?;
        let mut known: Vec<_> =
            self.folders.iter().enumerate().filter_map(|(at, it)| Some((at, it.view.source_path(&path)?))).collect();
        // The deepest folder, if one is within another.
        known.sort_by_key(|(_, file)| file.as_str().len());
        let is_settled = |(position, file): &(usize, SourcePath)| {
            file.as_str().starts_with("../") || self.locations.configured().contains(&self.folders[*position].view.root)
        };
        if let Some(settled) = known.iter().find(|home| is_settled(home)) {
            return Some(settled.clone());
        }
        let Some(root) = self.locations.scenes_folder_of(&path) else { return known.into_iter().next() };
        let position = self.folder_at(root);
        Some((position, self.folders[position].view.source_path(&path)?))
    }

    fn folder_at(&mut self, root: PathBuf) -> usize {
        self.folders.iter().position(|folder| folder.view.root == root).unwrap_or_else(|| {
            transport::log(Level::Info, &format!("The scenes folder is {}", root.display()));
            self.folders.push(Folder::open(root, self.locations.assets(), &self.plugins));
            self.folders.len() - 1
        })
    }
}
