//! Messages in and out. `lsp-server` writes them. Its reader gives up at the first bad one, and allocates whatever a header asks for,
//! so they are read here.

use std::io::{BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification};
use serde_json::{Value, json};

const LENGTH_HEADER: &str = "content-length:";

pub enum Incoming {
    Message(Message),
    Unreadable(String),
}

/// `None` once the editor has gone.
pub fn read(input: &mut impl BufRead) -> Option<Incoming> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // If the last length was too short, the rest of that message comes first on the line.
        if let Some((_, digits)) = line.rsplit_once(LENGTH_HEADER) {
            length = digits.trim().parse::<u64>().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            break length;
        }
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    let body = String::from_utf8_lossy(&body);
    let message = serde_json::from_str(&body).or_else(|_| serde_json::from_str(&without_half_characters(&body)));
    Some(message.map_or_else(|error| Incoming::Unreadable(error.to_string()), Incoming::Message))
}

/// An editor's text may have half of a UTF-16 pair, which Rust's cannot. What replaces it is as wide, so positions still agree.
fn without_half_characters(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        mended += &rest[..start];
        rest = &rest[start..];
        let length = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[6..];
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended += &rest[..length];
        rest = &rest[length..];
    }
    mended + rest
}

/// If the editor has gone, the reading thread finds that out.
pub fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut std::io::stdout().lock());
}

/// The answer has no id, which `lsp-server` cannot express.
pub fn refuse_unreadable(cause: &str) {
    let body =
        json!({ "jsonrpc": "2.0", "id": null, "error": { "code": ErrorCode::ParseError as i32, "message": cause } })
            .to_string();
    let mut out = std::io::stdout().lock();
    let _ = write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
}

pub fn notify(method: &str, params: Value) {
    send(Notification { method: method.into(), params });
}

#[derive(Clone, Copy)]
pub enum Level {
    Error = 1,
    Warning = 2,
    Info = 3,
}

pub fn log(level: Level, message: &str) {
    notify("window/logMessage", json!({ "type": level as u8, "message": message }));
}

pub fn show(level: Level, message: &str) {
    notify("window/showMessage", json!({ "type": level as u8, "message": message }));
}
