//! Completion.

use std::ops::Range;
use std::sync::Arc;

use subscene_schema::Type;
use subscene_schema::names::SEPARATOR;

use super::analysis::{Analysis, object_with_layer};
use super::cursor::{Typing, typing_at};
use super::mentions::object_path;
use super::walk::{Visit, Walk};
use crate::declare::COMPOUND_TYPES;
use crate::expand::Tree;
use crate::forms::{Contents, FileUse, Form, GroupId};
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::read::Overlaid;
use crate::reader::{Model, Reader};
use crate::report::Error;
use crate::syntax::Shape;
use crate::values::{FileRef, Layer, ObjectPath, ObjectRef};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CompletionKind {
    Component,
    Field,
    Variant,
    Keyword,
    File,
    Folder,
    Object,
    Clip,
}

#[derive(Debug)]
pub struct Completion {
    pub kind: CompletionKind,
    pub label: String,
    pub detail: String,
    pub doc: String,
    /// What follows the label, before the cursor and after it.
    pub opening: &'static str,
    pub closing: &'static str,
}

#[derive(Debug, Default)]
pub struct Completions {
    /// It is on the cursor's line.
    pub replaced: Range<usize>,
    /// Whether a label's quotes and backslashes must be escaped.
    pub is_in_string: bool,
    pub items: Vec<Completion>,
}

impl Completion {
    fn new(kind: CompletionKind, label: impl Into<String>) -> Self {
        Self { kind, label: label.into(), detail: String::new(), doc: String::new(), opening: "", closing: "" }
    }

    fn around(self, opening: &'static str, closing: &'static str) -> Self {
        Self { opening, closing, ..self }
    }
}

fn keyword(word: &str) -> Completion {
    Completion::new(CompletionKind::Keyword, word)
}

/// Such as `Object("")`.
fn reference(wrapper: &str) -> Completion {
    keyword(wrapper).around("(\"", "\")")
}

impl Workspace {
    pub fn completions(&mut self, file: &SourcePath, offset: usize) -> Result<Completions, Error> {
        let text = self.text(file)?;
        let offset = text.floor_char_boundary(offset);
        let Some((typing, mended)) = typing_at(&text, offset) else { return Ok(Completions::default()) };
        let trial = [(file.clone(), Overlaid::text(mended.into()))];
        self.trying(trial, |workspace| {
            workspace.analyse(|analysis| {
                let walk = analysis.walk_for(file);
                match typing {
                    Typing::Text(span) => analysis.in_string(&walk, file, &text[span.start..offset], (span, &text)),
                    Typing::Word { span, after_key, is_continued } => {
                        let mut items = analysis.at_word(&walk, file, span.start, after_key).unwrap_or_default();
                        for item in items.iter_mut().filter(|_| is_continued) {
                            item.opening = "";
                            item.closing = "";
                        }
                        Completions { replaced: span, is_in_string: false, items }
                    }
                }
            })
        })
    }
}

/// Whether `offset` is within a value's brackets, of which the second may be missing.
fn is_within(value: Layer<'_>, offset: usize) -> bool {
    let node = value.syntax.node();
    let closer = match value.shape() {
        Shape::Struct | Shape::Tuple => ')',
        Shape::List => ']',
        Shape::Map => '}',
        _ => return false,
    };
    let span = node.span();
    if offset < span.end {
        return offset > node.name_span().end;
    }
    let is_closed =
        node.source().ends_with(closer) && node.items().last().is_none_or(|last| last.span().end < span.end);
    let between = value.syntax.document.text().get(span.end..offset).unwrap_or_default();
    !is_closed && between.chars().all(|character| character.is_whitespace() || character == ',')
}

impl<'s> Analysis<'s> {
    fn at_word(
        &self,
        walk: &Walk<'s>,
        file: &SourcePath,
        start: usize,
        after_key: Option<String>,
    ) -> Option<Vec<Completion>> {
        let Some(around) = walk.within(file).rfind(|visit| is_within(visit.value, start)) else {
            let is_first = subscene_syntax::skim::skip_blank(self.document(file)?.text(), 0) >= start;
            let kind = file.kind().filter(|_| is_first)?;
            let (opening, closing) = [("(objects: [", "])"), ("(", ")"), ("({", "})")][kind as usize];
            return Some(vec![keyword(kind.wrapper()).around(opening, closing)]);
        };
        let container = around.value;
        let contents = self.forms.contents(around.form, container);
        let position = match contents {
            Contents::Fields(group) if after_key.is_none() => return Some(self.fields(group, container, start)),
            Contents::Entries(..) => usize::from(after_key.is_some()),
            _ => container.items().filter(|item| item.syntax.node().span().start < start).count(),
        };
        let (form, _) = self.forms.part(container, contents, position, &after_key.unwrap_or_default());
        let mut values = self.values(form, 0);
        // An object has each component once.
        let is_there = |label: &str| {
            container.items().any(|item| item.name() == label && item.syntax.node().span().start != start)
        };
        values.retain(|value| value.kind != CompletionKind::Component || !is_there(&value.label));
        Some(values)
    }

    /// Those that are not written yet, unless that is at the cursor.
    fn fields(&self, group: GroupId, container: Layer<'s>, start: usize) -> Vec<Completion> {
        let mut items = Vec::new();
        for member in &self.forms.group(group).members {
            if container.field(&member.name).is_none_or(|written| written.syntax.node().key_span().start == start) {
                let detail = self.signature(member).trim_start_matches(": ").into();
                let field = Completion::new(CompletionKind::Field, &member.name).around(": ", "");
                items.push(Completion { detail, doc: member.doc_or_comments(), ..field });
            }
        }
        items
    }

    fn has_members(&self, form: Form) -> bool {
        matches!(form, Form::Struct(group) | Form::Tuple(group) if !self.forms.group(group).members.is_empty())
    }

    /// The names that a value of this form may start with.
    fn values(&self, form: Form, depth: usize) -> Vec<Completion> {
        match form {
            // A newtype may hold an option of itself.
            _ if depth > 8 => Vec::new(),
            Form::Bool => vec![keyword("true"), keyword("false")],
            Form::Entity => vec![reference("Object"), reference("Child"), reference("Prefab"), keyword("Null")],
            Form::ObjectRef => vec![reference("Object"), reference("Child")],
            Form::Asset(_) => vec![reference("Asset")],
            Form::File(FileUse::Scene) => vec![reference("Scene")],
            Form::Component | Form::ComponentName => self.components(form == Form::Component),
            Form::Option(inner) => {
                self.values(self.forms.inner(inner), depth + 1).into_iter().chain([keyword("None")]).collect()
            }
            Form::Tuple(group) if let [only] = &self.forms.group(group).members[..] => {
                self.values(only.form, depth + 1)
            }
            Form::Type => {
                let simple = Type::KEYWORDS.iter().map(|(word, _)| keyword(word));
                let compound = COMPOUND_TYPES
                    .map(|(word, arguments)| Completion { detail: arguments.into(), ..keyword(word).around("(", ")") });
                simple.chain(compound).collect()
            }
            Form::Enum(variants) => {
                let mut items = Vec::new();
                for variant in &self.forms.group(variants).members {
                    let named = Completion::new(CompletionKind::Variant, &variant.name);
                    let named = if self.has_members(variant.form) { named.around("(", ")") } else { named };
                    items.push(Completion { detail: self.signature(variant), doc: variant.doc_or_comments(), ..named });
                }
                items
            }
            _ => Vec::new(),
        }
    }

    fn components(&self, with_brackets: bool) -> Vec<Completion> {
        let mut items = Vec::new();
        for (id, entry) in (0..).zip(&self.catalog().entries) {
            let named = Completion::new(CompletionKind::Component, self.catalog().spelling_of(id));
            let named = if with_brackets && self.has_members(self.forms.of_component(id)) {
                named.around("(", ")")
            } else {
                named
            };
            items.push(Completion { detail: entry.origin.clone(), doc: entry.doc.clone(), ..named });
        }
        items
    }

    /// `typed` is the string as far as the cursor.
    fn in_string(
        &self,
        walk: &Walk<'s>,
        file: &SourcePath,
        typed: &str,
        (span, text): (Range<usize>, &str),
    ) -> Completions {
        let is_it = |visit: &&Visit<'s>| visit.value.syntax.node().span().start + 1 == span.start;
        let Some(visit) = walk.within(file).rfind(is_it) else { return Completions::default() };
        let separators: &[char] =
            if matches!(visit.form, Form::File(_) | Form::Asset(_)) { &['/', '\\'] } else { &[SEPARATOR] };
        let (folder, _) = typed.split_at(typed.rfind(separators).map_or(0, |slash| slash + 1));
        // Of a path, only the name at the cursor is replaced.
        let cursor = span.start + typed.len();
        let name_end = text[cursor..span.end].find(SEPARATOR).map_or(span.end, |slash| cursor + slash);
        let mut replaced = span.start + folder.len()..name_end;
        let items = match visit.form {
            Form::File(FileUse::Prefab)
                if let Some((model, _)) = typed.rsplit_once('#')
                    && let Some(read) = self.model(file.resolve(model)) =>
            {
                replaced = span.start + model.len() + 1..span.end;
                let named = read.nodes.iter().filter(|node| !node.name.is_empty());
                named.map(|node| Completion::new(CompletionKind::Object, &node.name)).collect()
            }
            Form::File(wanted) => self.files(file, folder, wanted),
            Form::Asset(held) if self.forms.inner(held) != Form::Plain => self.files(file, folder, FileUse::Data),
            Form::Asset(_) => self.files(file, folder, FileUse::Any),
            Form::ObjectPath | Form::OverridePath => self.objects(walk, visit, folder).unwrap_or_default(),
            _ => {
                replaced = span.clone();
                self.words_in_quotes(walk, visit)
            }
        };
        Completions { replaced, is_in_string: true, items }
    }

    fn words_in_quotes(&self, walk: &Walk<'s>, visit: &Visit<'s>) -> Vec<Completion> {
        match visit.form {
            Form::Clip => self.clips(walk, visit).unwrap_or_default(),
            Form::ComponentName => self.components(false),
            Form::TypeName => {
                let mut names: Vec<&str> = self.catalog().declarations.keys().copied().collect();
                if walk.parent(visit).is_some_and(|parent| parent.form == Form::Collected) {
                    names = self.catalog().asset_types.keys().map(String::as_str).collect();
                }
                names.into_iter().map(|name| Completion::new(CompletionKind::Component, name)).collect()
            }
            Form::Enum(variants) => {
                let bare = self.forms.group(variants).members.iter().filter(|variant| !self.has_members(variant.form));
                bare.map(|variant| Completion::new(CompletionKind::Variant, variant.name.trim_matches('"'))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn files(&self, file: &SourcePath, typed_folder: &str, wanted: FileUse) -> Vec<Completion> {
        let folder = file.resolve(typed_folder);
        if !self.folder().may_read(&folder) {
            return Vec::new();
        }
        let prefix = if folder.as_str().is_empty() { String::new() } else { format!("{folder}/") };
        let mut items = Vec::new();
        for name in self.folder().names_in(&prefix).into_iter().filter(|name| !name.starts_with('.')) {
            let path = SourcePath::new(&format!("{prefix}{name}"));
            let is_wanted = match wanted {
                FileUse::Prefab => self.is_placeable(&path),
                FileUse::Scene => path.scene_name().is_some(),
                FileUse::Data => path.strip_suffix(".ron").is_some() && !path.has_a_role(),
                FileUse::Any => !path.has_a_role(),
                FileUse::FileOrFolder => true,
            };
            if self.folder().locate(&path).is_err() {
                items.push(Completion::new(CompletionKind::Folder, name).around("/", ""));
            } else if is_wanted && path != *file {
                items.push(Completion::new(CompletionKind::File, name));
            }
        }
        items
    }

    /// The children of where the names that have been typed lead.
    fn objects(&self, walk: &Walk<'s>, visit: &Visit<'s>, typed_names: &str) -> Option<Vec<Completion>> {
        let owner = walk.owner(visit)?.value;
        let tree = self.expand(owner.syntax.document);
        let (object, scope) = object_with_layer(&tree, owner)?;
        let string = Layer { scope, ..visit.value };
        let is_below_owner = object_path(walk, visit).is_none_or(|path| path.is_below_owner);
        let path = format!("{typed_names}-");
        let departure = tree.departure(ObjectPath { string, is_below_owner }, &path, Some(object)).ok()?;
        let mut parent = departure.object;
        for name in departure.names?.split_terminator(SEPARATOR).take(departure.names?.matches(SEPARATOR).count()) {
            parent = Some(tree.step(parent, name)?);
        }
        let mut items = Vec::new();
        for child in tree.children(parent).filter(|child| tree.is_reachable(*child)) {
            if !tree.object(child).is_named_by_position {
                let detail = self.component_names(&tree, child).join(", ");
                items.push(Completion {
                    detail,
                    ..Completion::new(CompletionKind::Object, tree.object(child).name.clone())
                });
            }
        }
        Some(items)
    }

    pub fn component_names(&self, tree: &Tree<'s>, object: ObjectRef) -> Vec<String> {
        tree.components(object).iter().map(|authored| self.catalog().spelling_of(authored.entry)).collect()
    }

    fn model(&self, path: SourcePath) -> Option<Arc<Model>> {
        Reader::new(self.pipeline.environment).model(&FileRef(path)).ok()
    }

    /// Those of the model that the object is part of, and of any that it names; and those that it makes up itself.
    fn clips(&self, walk: &Walk<'s>, visit: &Visit<'s>) -> Option<Vec<Completion>> {
        let owner = walk.owner(visit)?.value;
        let tree = self.expand(owner.syntax.document);
        let (object, _) = object_with_layer(&tree, owner)?;
        let layers = tree.layers(&tree.object(object).layers);
        let documents = layers.iter().map(|layer| layer.syntax.document);
        let mut files: Vec<_> = documents.filter(|it| it.is_imported()).map(|it| it.path.clone()).collect();
        let mut items = Vec::new();
        let is_on_owner = |other: &&Visit<'s>| {
            walk.owner(other).is_some_and(|its| its.value.syntax.identity() == owner.syntax.identity())
        };
        for other in walk.visits.iter().filter(is_on_owner).filter(|other| !std::ptr::eq(*other, visit)) {
            let is_key = walk.parent(other).is_some_and(|parent| parent.value.shape() == Shape::Map);
            match (other.form, other.value.text()) {
                (Form::File(FileUse::Any), Ok(_)) => files.extend(other.value.path().ok()),
                (Form::Clip, Ok(name)) if is_key => items.push(Completion::new(CompletionKind::Clip, name)),
                _ => {}
            }
        }
        for file in files {
            for clip in self.model(file.clone()).iter().flat_map(|model| &model.clips) {
                if items.iter().all(|item| item.label != clip.name) {
                    items.push(Completion {
                        detail: file.to_string(),
                        ..Completion::new(CompletionKind::Clip, &clip.name)
                    });
                }
            }
        }
        Some(items)
    }
}
