//! `bake lsp` over its pipes, with messages that no good editor sends. `.ci/editors` drives it with a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::*;

struct Client {
    server: Child,
    answers: Receiver<Value>,
    root: String,
}

/// `None` once the server has gone.
fn read_message(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|bytes| *bytes > 0)?;
    }
    let mut body = vec![0; header["Content-Length: ".len()..].trim().parse().unwrap()];
    output.read_exact(&mut body).unwrap();
    Some(serde_json::from_slice(&body).unwrap())
}

/// Reads on another thread, so that a message that never comes fails the test and does not hang it.
fn messages_of(server: &mut Child) -> Receiver<Value> {
    let mut output = BufReader::new(server.stdout.take().unwrap());
    let (sender, messages) = mpsc::channel();
    std::thread::spawn(move || {
        while let Some(message) = read_message(&mut output) {
            let _ = sender.send(message);
        }
    });
    messages
}

impl Client {
    fn start(scratch: &Scratch, options: Value) -> Self {
        let mut server = scratch.command("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let root = format!("file:///{}", scratch.path("").display().to_string().replace('\\', "/").trim_matches('/'));
        let mut client = Self { answers: messages_of(&mut server), server, root };
        assert_eq!(client.ask("textDocument/hover", json!({}))["error"]["code"], -32002);
        let capabilities =
            json!({ "workspace": { "workspaceEdit": { "documentChanges": true, "resourceOperations": ["rename"] } } });
        client.ask(
            "initialize",
            json!({ "rootUri": client.root, "capabilities": capabilities, "initializationOptions": options }),
        );
        client.tell("initialized", json!({}));
        client
    }

    fn send(&mut self, body: &[u8]) {
        let input = self.server.stdin.as_mut().unwrap();
        write!(input, "Content-Length: {}\r\n\r\n", body.len()).and_then(|()| input.write_all(body)).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().as_bytes());
    }

    fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.answers.recv_timeout(Duration::from_secs(120)).expect("the server sends it");
            if is_wanted(&message) {
                return message;
            }
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string().as_bytes());
        self.wait_for(|message| message["id"] == 1)
    }

    fn document(&self, path: &str) -> Value {
        json!({ "uri": format!("{}/scenes/{path}", self.root) })
    }

    fn open(&mut self, path: &str, text: &str) {
        let uri = &self.document(path)["uri"];
        self.tell(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "version": 1, "languageId": "ron", "text": text } }),
        );
    }

    fn diagnostics(&mut self, path: &str, count: usize) -> Value {
        let uri = self.document(path)["uri"].clone();
        let is_it =
            |it: &Value| it["params"]["uri"] == uri && it["params"]["diagnostics"].as_array().unwrap().len() == count;
        self.wait_for(is_it)["params"].take()
    }

    fn stop(mut self) {
        assert_eq!(self.ask("shutdown", Value::Null).get("result"), Some(&Value::Null));
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn range([line, start, end_line, end]: [u32; 4]) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": end_line, "character": end } })
}

#[test]
fn an_edit_is_checked_at_its_place_in_a_text_with_a_mark_crlf_and_emoji() {
    let scratch = village();
    let mut client = Client::start(&scratch, Value::Null);
    let main = client.document("main.subscene.ron");
    client.open(
        "main.subscene.ron",
        "\u{feff}Subscene(objects: [(name: \"🛡\", components: [Helth]),\r\n(name: \"é🛡\", components: [Spin])])",
    );
    assert_eq!(client.diagnostics("main.subscene.ron", 1)["diagnostics"][0]["range"], range([0, 46, 0, 51]));

    let changes =
        json!([{ "range": range([0, 48, 0, 48]), "text": "a" }, { "range": range([1, 29, 1, 28]), "text": "" }]);
    client.tell(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": main["uri"], "version": 2 }, "contentChanges": changes }),
    );
    let found = client.wait_for(|message| message["params"]["version"] == 2)["params"]["diagnostics"].take();
    let actions =
        client.ask("textDocument/codeAction", json!({ "textDocument": main, "context": { "diagnostics": found } }));
    let edits = &actions["result"][0]["edit"]["changes"][main["uri"].as_str().unwrap()];
    assert_eq!(*edits, json!([{ "range": range([1, 27, 1, 30]), "newText": "Spin" }]));
    let edits = client.ask("textDocument/formatting", json!({ "textDocument": main }));
    assert_eq!(edits["result"][0], json!({ "range": range([0, 20, 0, 20]), "newText": "\r\n    " }));

    client.tell("textDocument/didClose", json!({ "textDocument": main }));
    client.diagnostics("main.subscene.ron", 0);
    client.stop();
}

#[test]
fn a_folder_from_the_settings_is_checked_with_nothing_open_and_followed_on_the_disk() {
    let scratch = village();
    scratch.write("props/mill.prefab.ron", MILL.replace("Health", "Helth"));
    let mut client = Client::start(&scratch, json!({ "scenes": "scenes" }));
    let found = client.diagnostics("props/mill.prefab.ron", 1);
    assert_eq!(
        found["diagnostics"][0]["relatedInformation"][0]["location"]["uri"],
        client.document("main.subscene.ron")["uri"]
    );
    scratch.write("props/mill.prefab.ron", MILL);
    client.diagnostics("props/mill.prefab.ron", 0);

    let uris = ["arm.glb", "leg.glb"].map(|path| client.document(path)["uri"].take());
    let files = json!({ "files": [{ "oldUri": uris[0], "newUri": uris[1] }] });
    let by_editor = client.ask("workspace/willRenameFiles", files.clone())["result"]["documentChanges"].take();
    assert_eq!(by_editor[0]["edits"], json!([{ "range": range([8, 27, 8, 34]), "newText": "leg.glb" }]));
    let at_path = json!({ "textDocument": client.document("main.subscene.ron"), "position": { "line": 8, "character": 28 }, "newName": "leg.glb" });
    let by_server = client.ask("textDocument/rename", at_path)["result"]["documentChanges"].take();
    assert_eq!(by_server, json!([by_editor[0], { "kind": "rename", "oldUri": uris[0], "newUri": uris[1] }]));
    assert_ne!(client.ask("workspace/willRenameFiles", files.clone())["result"], Value::Null);
    client.open("main.subscene.ron", &MAIN.replace("arm.glb", "leg.glb"));
    assert_eq!(client.ask("workspace/willRenameFiles", files)["result"], Value::Null);
    client.stop();
}

#[test]
fn it_survives_any_message_and_any_text() {
    let scratch = village();
    let mut client = Client::start(&scratch, json!({ "scenes": [7, null], "assets": {} }));
    for body in [&b"{"[..], b"", b"[]", b"\xff\xfe", b"{\"id\": {}}", "[".repeat(100_000).as_bytes()] {
        client.send(body);
        assert_eq!(client.wait_for(|message| message.get("error").is_some())["error"]["code"], -32700);
    }
    client.server.stdin.as_mut().unwrap().write_all(b"Nonsense\r\n\r\nContent-Length: -1\r\n\r\n").unwrap();
    assert_eq!(client.ask("no/such", json!([]))["error"]["code"], -32601);

    let main = client.document("main.subscene.ron");
    let with_half_a_pair = json!({ "method": "textDocument/didOpen", "params": { "textDocument": { "uri": main["uri"], "text": "/*HALF*/ (a: 1)" } } });
    client.send(with_half_a_pair.to_string().replace("HALF", "\\ud83d").as_bytes());
    assert_eq!(client.diagnostics("main.subscene.ron", 1)["diagnostics"][0]["range"], range([0, 7, 0, 8]));

    let methods = "completion hover definition references documentSymbol documentColor colorPresentation formatting codeAction prepareRename rename";
    let deep = scene(&format!("{}{}", "(children: [".repeat(3000), "])".repeat(3000)));
    let nearly_too_deep = scene(&format!("{}{}", "(children: [".repeat(500), "])".repeat(500)));
    let texts = [
        "",
        "\0\u{feff}\r",
        "\"",
        "/*",
        "Subscene(objects: [(prefab: \"main.subscene.ron\", overrides: {\"\":}, é",
        &deep,
        &nearly_too_deep,
    ];
    for (text, path) in texts
        .iter()
        .flat_map(|text| ["main.subscene.ron", "game.components.ron", "data/keep.ron"].map(|path| (text, path)))
    {
        client.open(path, text);
        for (method, column) in methods.split(' ').zip([0, 1, 30, 67, u32::MAX].into_iter().cycle()) {
            let position = json!({ "line": 0, "character": column });
            let params = json!({ "textDocument": client.document(path), "position": position, "range": range([0, column, 9, 0]), "newName": "\0" });
            let answer = client.ask(&format!("textDocument/{method}"), params);
            assert_ne!(answer["error"]["code"], -32603, "{method} in {path}: {text:.80}");
        }
    }
    for params in [
        json!(null),
        json!({ "textDocument": main }),
        json!({ "textDocument": { "uri": "untitled:1" } }),
        json!({ "textDocument": { "uri": "file:///%ff" } }),
    ] {
        client.tell("textDocument/didChange", params.clone());
        let answer = client.ask("textDocument/hover", params);
        assert!(answer["error"]["code"] == -32602 || answer.get("result") == Some(&Value::Null), "{answer}");
    }
    client.stop();
}

#[test]
fn a_stray_file_further_up_does_not_take_a_project_over() {
    let scratch = village();
    let mut client = Client::start(&scratch, Value::Null);
    let stray = json!({ "uri": format!("{}/stray.prefab.ron", client.root), "version": 1, "text": "Prefab()" });
    client.tell("textDocument/didOpen", json!({ "textDocument": stray }));
    client.open("main.subscene.ron", &MAIN.replace("props/", "/props/"));
    assert_eq!(
        client.wait_for(|message| message["params"]["version"] == 1 && message["params"]["uri"] != stray["uri"])["params"]
            ["diagnostics"],
        json!([])
    );
    client.stop();
}
