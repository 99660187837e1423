//! Open documents, their URIs, and positions in them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use subscene_baking::editing::{Edit, Lines, unix_lines};

use super::Fault;

/// A drive's colon stays as it is. An editor that escapes it reads both forms, and one that does not may compare the text.
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn path_of_uri(uri: &str) -> Option<PathBuf> {
    let rest = percent_decode_str(uri.strip_prefix("file:")?).decode_utf8().ok()?;
    let path = rest
        .strip_prefix("//localhost/")
        .or(rest.strip_prefix("///"))
        .map_or(rest.to_string(), |path| format!("/{path}"));
    let has_drive = cfg!(windows) && path.get(2..3) == Some(":");
    Some(PathBuf::from(&path[usize::from(has_drive)..])).filter(|path| path.is_absolute())
}

pub fn uri_of_path(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let start = match path.as_bytes() {
        [b'/', b'/', ..] => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    format!("{start}{}", utf8_percent_encode(&path, ESCAPED_IN_URI))
}

/// Its text is exactly the editor's, as only then do the changes that follow fit it.
pub struct Document {
    text: Arc<String>,
    version: Option<i64>,
}

/// One version of a file, open or not.
#[derive(Clone)]
pub struct Snapshot {
    pub uri: String,
    pub version: Option<i64>,
    /// As the bake reads it.
    pub text: Arc<String>,
    /// How many byte order marks the editor counts before that.
    pub marks: usize,
    pub has_crlf: bool,
}

fn position_in(value: &Value) -> Result<[usize; 2], Fault> {
    let number = |name: &str| value[name].as_f64().map(|number| number as usize).ok_or_else(|| Fault::missing(name));
    Ok([number("line")?, number("character")?])
}

impl Document {
    pub fn new(text: String, version: Option<i64>) -> Self {
        Self { text: text.into(), version }
    }

    pub fn change(&mut self, changes: &[Value], version: Option<i64>) -> Result<(), Fault> {
        for change in changes {
            let new = change["text"].as_str().ok_or_else(|| Fault::missing("text"))?;
            let mut span = [0, self.text.len()];
            if !change["range"].is_null() {
                let lines = Lines::new(self.text.clone());
                span = [position_in(&change["range"]["start"])?, position_in(&change["range"]["end"])?]
                    .map(|end| lines.offset(end));
                span.sort();
            }
            self.text = [&self.text[..span[0]], new, &self.text[span[1]..]].concat().into();
        }
        self.version = version;
        Ok(())
    }

    pub fn snapshot(&self, uri: &str) -> Snapshot {
        let unmarked = self.text.trim_start_matches('\u{feff}');
        let marks = self.text[..self.text.len() - unmarked.len()].chars().count();
        let has_crlf = unmarked.contains('\r');
        let text = if marks > 0 || has_crlf { unix_lines(unmarked.into()).into() } else { self.text.clone() };
        Snapshot { uri: uri.into(), version: self.version, text, marks, has_crlf }
    }
}

/// A snapshot whose offsets can be turned into positions, and back.
pub struct Page {
    pub snapshot: Snapshot,
    pub lines: Lines,
}

impl Page {
    pub fn new(snapshot: Snapshot) -> Self {
        Self { lines: Lines::new(snapshot.text.clone()), snapshot }
    }

    fn marks_on(&self, line: usize) -> usize {
        if line == 0 { self.snapshot.marks } else { 0 }
    }

    pub fn offset(&self, position: &Value) -> Result<usize, Fault> {
        let [line, column] = position_in(position)?;
        Ok(self.lines.offset([line, column.saturating_sub(self.marks_on(line))]))
    }

    pub fn range(&self, span: &Range<usize>) -> Value {
        let [start, end] = [span.start, span.end].map(|offset| {
            let [line, column] = self.lines.position(offset);
            json!({ "line": line, "character": column + self.marks_on(line) })
        });
        json!({ "start": start, "end": end })
    }

    pub fn location(&self, span: &Range<usize>) -> Value {
        json!({ "uri": self.snapshot.uri, "range": self.range(span) })
    }

    pub fn edit(&self, edit: &Edit) -> Value {
        let text = if self.snapshot.has_crlf { edit.text.replace('\n', "\r\n") } else { edit.text.clone() };
        json!({ "range": self.range(&edit.range), "newText": text })
    }
}
