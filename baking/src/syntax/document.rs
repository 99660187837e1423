//! [`Document`]: a file's text and its tree.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use subscene_syntax::{Error, ErrorKind, Node, Options, Tree, Value};

use super::{Syntax, text};
use crate::diagnostic::{Diagnostic, Place};
use crate::limits;
use crate::path::SourcePath;

/// One more than are shown, so that the report can say that there are more.
const MOST_ERRORS: usize = limits::DIAGNOSTICS + 1;

static NEXT_SERIAL: AtomicUsize = AtomicUsize::new(0);

/// Who wrote a document's text.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Designer,
    Importer,
    Generator,
}

pub struct Document {
    pub path: SourcePath,
    pub(super) tree: Tree,
    /// The text of a document that has not been parsed, whose tree is empty.
    unparsed: Option<String>,
    origin: Origin,
    /// Whether its importer read the file as a model too, and so has passed on the warnings about that model.
    pub has_told_of_model: bool,
    /// Unlike an address, it is not used again once the document is dropped.
    pub(super) serial: usize,
    line_starts: OnceLock<Vec<u32>>,
}

fn options() -> Options {
    // A large text gets threads of its own, as many as the pool has. If the pool did the work, this thread would take up
    // other jobs while it waited, and one of those might wait in turn for this very document.
    let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
    Options::default().depth_limit(limits::SYNTAX_DEPTH).error_limit(MOST_ERRORS).threads(threads)
}

impl Document {
    fn new(path: &SourcePath, tree: Tree, origin: Origin) -> Self {
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self {
            path: path.clone(),
            tree,
            unparsed: None,
            origin,
            has_told_of_model: false,
            serial,
            line_starts: OnceLock::new(),
        }
    }

    pub fn read(path: &SourcePath, bytes: Vec<u8>) -> Result<Self, Vec<Diagnostic>> {
        let text = Self::decode(path, bytes).map_err(|error| vec![*error])?;
        Self::parse(path, text, Origin::Designer)
    }

    /// A file's text, with `\n` at the end of each line.
    pub fn decode(path: &SourcePath, bytes: Vec<u8>) -> Result<String, Box<Diagnostic>> {
        text::decode(bytes).map_err(|bad| {
            let end = bad.valid.len() as u32;
            let place = Self::unparsed(path, bad.valid, Origin::Designer).place(end, end);
            Diagnostic::error(bad.message, place).help("save it as UTF-8".to_owned()).into()
        })
    }

    /// A document that has places, and no values.
    pub fn unparsed(path: &SourcePath, text: String, origin: Origin) -> Self {
        Self { unparsed: Some(text), ..Self::new(path, Tree::parse(""), origin) }
    }

    /// If it fails, there is at least one error. They are in the order of the text.
    pub fn parse(path: &SourcePath, text: String, origin: Origin) -> Result<Self, Vec<Diagnostic>> {
        let document = Self::parse_leniently(path, text, origin);
        let errors = document.syntax_errors();
        if errors.is_empty() { Ok(document) } else { Err(errors) }
    }

    /// Where the text has errors, the tree is a guess.
    pub fn parse_leniently(path: &SourcePath, text: String, origin: Origin) -> Self {
        Self::new(path, Tree::parse_with(text, options()), origin)
    }

    pub fn syntax_errors(&self) -> Vec<Diagnostic> {
        self.diagnose_all(self.tree.errors())
    }

    /// The errors that these stretches of the text have, if they are read as one.
    pub fn syntax_errors_within(&self, stretches: &[Range<usize>]) -> Vec<Diagnostic> {
        let excerpt: String = stretches.iter().map(|stretch| &self.text()[stretch.clone()]).collect();
        let in_text = |mut offset: usize| {
            for stretch in stretches {
                if offset <= stretch.len() {
                    return stretch.start + offset;
                }
                offset -= stretch.len();
            }
            self.text().len()
        };
        let mut errors = Tree::parse_with(excerpt, options()).errors().to_vec();
        for error in &mut errors {
            error.span = in_text(error.span.start)..in_text(error.span.end);
        }
        self.diagnose_all(&errors)
    }

    fn diagnose_all(&self, errors: &[Error]) -> Vec<Diagnostic> {
        let errors = errors.iter().filter(|error| !self.may_be_windows_path(error));
        errors.take(MOST_ERRORS).map(|error| self.diagnose(error)).collect()
    }

    /// Only the code that reads a string knows whether it wants a path, so that code judges a `\` that starts no escape.
    fn may_be_windows_path(&self, error: &Error) -> bool {
        if error.kind != ErrorKind::BadEscape {
            return false;
        }
        let string = &self.text()[error.span.clone()];
        string.starts_with('"') && !string.contains("\\\"")
    }

    fn diagnose(&self, error: &Error) -> Diagnostic {
        let message = match error.kind {
            ErrorKind::TooDeep => format!(
                "{error}: the limit is {} levels of children, and {} within a value",
                limits::OBJECT_DEPTH,
                limits::VALUE_DEPTH
            ),
            _ => error.to_string(),
        };
        let help = match error.kind {
            ErrorKind::Empty => {
                Some("a scene starts as `Subscene(objects: [])`, a prefab as `Prefab()`, and data as `()`")
            }
            _ => error.help(),
        };
        let place = self.place(error.span.start as u32, error.span.end as u32);
        Diagnostic::error(message, place).help(help.map(String::from))
    }

    pub fn root(&self) -> Syntax<'_> {
        Syntax::root_of(self)
    }

    pub fn text(&self) -> &str {
        self.unparsed.as_deref().unwrap_or(self.tree.text())
    }

    pub fn into_text(self) -> String {
        self.unparsed.unwrap_or_else(|| self.tree.into_text())
    }

    /// Frees the text after the line that `at` is in. Places up to there are as they were.
    pub fn cut_after_line(self, at: u32) -> Self {
        let text = self.text();
        let end = text[at as usize..].find('\n').map_or(text.len(), |len| at as usize + len + 1);
        Self::unparsed(&self.path, text[..end].into(), self.origin)
    }

    /// Whether a plugin wrote it, and not a designer.
    pub fn is_from_plugin(&self) -> bool {
        self.origin != Origin::Designer
    }

    pub fn is_imported(&self) -> bool {
        self.origin == Origin::Importer
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.text().contains(word)
    }

    pub fn is_generated(&self) -> bool {
        self.origin == Origin::Generator
    }

    /// From below the root, in text that an importer has written.
    fn path_of_object_at(&self, offset: usize) -> String {
        let mut names = Vec::new();
        let mut object = self.tree.root();
        while let Some(child) =
            object.field("children").and_then(|list| list.items().find(|it| it.span().contains(&offset)))
        {
            let Some(Value::Text(name)) = child.field("name").map(Node::value) else { break };
            names.push(name);
            object = child;
        }
        names.join("/")
    }

    pub fn place(&self, start: u32, end: u32) -> Place {
        /// How much of a long line is shown on each side.
        const CONTEXT: usize = 100;
        if self.origin != Origin::Designer {
            let node =
                self.is_imported().then(|| self.path_of_object_at(start as usize)).filter(|path| !path.is_empty());
            return Place { node, ..Place::whole_file(self.path.as_str()) };
        }
        let text = self.text();
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1)).collect()
        });
        let locate = |at: usize| {
            let line = starts.partition_point(|start| *start as usize <= at);
            let line_start = starts[line - 1] as usize;
            (line, text[line_start..at].chars().count() as u32 + 1, line_start)
        };
        let (start, end) = (text.floor_char_boundary(start as usize), text.ceil_char_boundary(end.max(start) as usize));
        let ((line, column, line_start), (end_line, end_column, _)) = (locate(start), locate(end));
        let line_end = starts.get(line).map_or(text.len(), |next| *next as usize - 1);
        let within = text.floor_char_boundary(end.min(line_end).min(start + CONTEXT));
        let before = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT)));
        let after = text.floor_char_boundary(line_end.min(within + CONTEXT));
        let excerpt = Some([before..start, start..within, within..after].map(|range| text[range].to_owned()));
        Place {
            file: self.path.to_string(),
            line: line as u32,
            column,
            end_line: end_line as u32,
            end_column,
            node: None,
            excerpt,
        }
    }
}
