//! From a keystroke to its diagnostics, through a real `bake lsp` and its pipes.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::city::City;
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};
use crate::studio::AS_BAKE;

const OBJECTS: usize = 10_000;
const ROUNDS: usize = 15;
/// A slow typist's pause, in which the server starts and ends its full check.
const BETWEEN_KEYS: Duration = Duration::from_millis(300);

const PROP: &str =
    r#"    (name: "Prop", position: (1.0, 0.0, 500.0), look_at: Object("Mark"), components: [MeshRenderer]),"#;
const MARK: &str = r#"    (name: "Mark", usage: [Renderable]),"#;

/// What is typed, and after which text of the prop; and how many diagnostics that gives. Each is then deleted again.
const KEYSTROKES: [(&str, &str, &str, usize); 4] = [
    ("number", "7", "(1", 0),
    ("syntax", "(", "500.0", 1),
    ("component", "x", "Mesh", 1),
    ("reference", "x", "\"Mark", 1),
];

fn bake(folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(AS_BAKE, "1").current_dir(folder).stderr(Stdio::null());
    command
}

struct Editor {
    server: Child,
    answers: BufReader<ChildStdout>,
    uri: String,
    version: u32,
}

impl Editor {
    fn open(folder: &Path, text: &str) -> Self {
        let mut server = bake(folder).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let uri = format!("file://{}", folder.join("scenes/block0.subscene.ron").display());
        let mut editor = Self { answers: BufReader::new(server.stdout.take().unwrap()), server, uri, version: 0 };
        editor.send(Request::new(0.into(), "initialize".into(), json!({})));
        let document = json!({ "uri": editor.uri, "version": 0, "text": text });
        assert_eq!(editor.tell("textDocument/didOpen", json!({ "textDocument": document })), 0);
        editor
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Returns how many diagnostics the document's new version has.
    fn tell(&mut self, method: &str, params: Value) -> usize {
        self.send(Notification::new(method.into(), params));
        loop {
            if let Message::Notification(told) = Message::read(&mut self.answers).unwrap().expect("the server has gone")
                && told.params["version"] == self.version
            {
                return told.params["diagnostics"].as_array().unwrap().len();
            }
        }
    }

    /// Replaces so many characters at a place.
    fn key(&mut self, [line, column]: [usize; 2], deleted: usize, typed: &str) -> (f64, usize) {
        std::thread::sleep(BETWEEN_KEYS);
        self.version += 1;
        let [start, end] = [column, column + deleted].map(|character| json!({ "line": line, "character": character }));
        let change = json!({ "range": { "start": start, "end": end }, "text": typed });
        let params =
            json!({ "textDocument": { "uri": self.uri, "version": self.version }, "contentChanges": [change] });
        timed(|| self.tell("textDocument/didChange", params))
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and(self.server.wait());
    }
}

pub fn lsp_edit(bench: &Bench) -> Row {
    let city = City::mixed(OBJECTS - 2, 1).with_meshes().named(true);
    let objects = city.objects(0);
    let mut lines: Vec<_> = ["Subscene(objects: [", MARK].into_iter().chain(objects.lines()).chain(["])"]).collect();
    let line = lines.len() / 10;
    lines.insert(line, PROP);
    let text = lines.join("\n");
    let folder = bench.new_folder();
    city.write_sources(&folder.join("scenes"));
    std::fs::write(folder.join("scenes/block0.subscene.ron"), &text).unwrap();

    let mut editor = Editor::open(&folder, &text);
    Row::worst(KEYSTROKES.map(|(name, typed, after, expected)| {
        let place = [line, PROP.find(after).unwrap() + after.len()];
        // The worse of the keystroke and the one that takes it back.
        let mut type_and_delete = || {
            let (typing_ms, found) = editor.key(place, 0, typed);
            let (deleting_ms, left) = editor.key(place, typed.len(), "");
            assert!(found.min(1) == expected && left == 0, "{name}: {found} and {left} diagnostics");
            Sample { ms: typing_ms.max(deleting_ms), ..Sample::default() }
        };
        let mut check = || {
            std::thread::sleep(BETWEEN_KEYS);
            let (ms, status) = timed(|| bake(&folder).args(["check", "scenes"]).status().unwrap());
            assert!(status.success());
            Sample { ms, ..Sample::default() }
        };
        let [ours, check] = interleaved(ROUNDS, [&mut type_and_delete, &mut check]);
        (name, Row::new(ours.ms / check.ms, Bar::AtMost(0.2), &[("ms", ours.ms), ("check_ms", check.ms)]))
    }))
}
