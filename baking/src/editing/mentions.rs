//! What the names and the paths in a text stand for.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use subscene_schema::names::{self, SEPARATOR};

use super::Location;
use super::analysis::{Analysis, objects_of};
use super::walk::{Visit, Walk};
use crate::declare::EntryId;
use crate::expand::Tree;
use crate::forms::{FileUse, Form, Identity, MemberId};
use crate::log::Spot;
use crate::path::SourcePath;
use crate::values::{Layer, ObjectPath, ObjectRef};

#[derive(Clone)]
pub enum Symbol<'s> {
    File(SourcePath),
    Object(Written<'s>),
    /// A declared component or type.
    Declared(&'s str),
    /// A plugin's component, or a game's.
    Entry(EntryId),
    /// A field or a variant.
    Member(MemberId),
}

/// An object as its text has it, and so every instance of that.
#[derive(Clone, Copy)]
pub struct Written<'s> {
    pub object: Layer<'s>,
    /// Its own, or that of its prefab's root.
    pub name: Option<Layer<'s>>,
    /// Where to send a designer who asks for it.
    pub home: Spot<'s>,
    /// Which of its instances a path has led to, in the tree of the file that has the path.
    pub instance: Option<ObjectRef>,
}

impl<'s> Written<'s> {
    pub fn of(tree: &Tree<'s>, object: ObjectRef) -> Self {
        let layers = tree.layers(&tree.object(object).layers);
        let name = layers.iter().rev().find_map(|layer| layer.given_field("name"));
        Self { instance: Some(object), ..Self::new(tree, tree.written(object), name) }
    }

    fn new(tree: &Tree<'s>, object: Layer<'s>, name: Option<Layer<'s>>) -> Self {
        let own = object.given_field("name").map_or(object.head(), Layer::spot);
        // A model's node, or a generated object, has no text to show but what has brought it in.
        let mut outwards = [own].into_iter().chain(tree.scopes.entrances(own.scope));
        let home = outwards.find(|spot| !spot.document.is_from_plugin()).unwrap_or(own);
        Self { object, name, home, instance: None }
    }

    /// Whether `other` is this object, or an instance that has its name from this.
    pub fn gives_name_to(&self, other: &Self) -> bool {
        let identity = |layer: Layer<'_>| layer.syntax.identity();
        let own_name = self.object.given_field("name").map(identity);
        identity(self.object) == identity(other.object) || (own_name.is_some() && own_name == other.name.map(identity))
    }
}

impl Symbol<'_> {
    /// Whether a mention of `other` is one of this.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(this), Self::File(other)) => this == other,
            (Self::Object(this), Self::Object(other)) => this.gives_name_to(other),
            (Self::Declared(this), Self::Declared(other)) => this == other,
            (Self::Entry(this), Self::Entry(other)) => this == other,
            (Self::Member(this), Self::Member(other)) => this == other,
            _ => false,
        }
    }
}

/// Which part of a value a mention is.
#[derive(Clone)]
pub enum Part {
    Key,
    Name,
    /// These bytes of a string, with its escapes decoded.
    Text(Range<usize>),
}

#[derive(Clone)]
pub struct Mention<'s> {
    pub symbol: Symbol<'s>,
    pub value: Layer<'s>,
    pub part: Part,
    pub is_definition: bool,
    /// For a path in `Object(..)` or `Child(..)`, the object that it was followed from.
    pub owner: Option<ObjectRef>,
}

impl<'s> Mention<'s> {
    pub fn new(symbol: Symbol<'s>, value: Layer<'s>, part: Part) -> Self {
        Self { symbol, value, part, is_definition: false, owner: None }
    }

    /// All of a name that may be in quotes.
    fn of_word(symbol: Symbol<'s>, value: Layer<'s>) -> Self {
        Self::new(symbol, value, value.text().map_or(Part::Name, |text| Part::Text(0..text.len())))
    }

    pub fn location(&self) -> Location {
        let node = self.value.syntax.node();
        let span = match &self.part {
            Part::Key => node.key_span(),
            Part::Name => node.name_span(),
            Part::Text(range) if is_plain_string(self.value) => {
                node.span().start + 1 + range.start..node.span().start + 1 + range.end
            }
            Part::Text(_) => node.span(),
        };
        Location { file: self.value.syntax.document.path.clone(), span }
    }

    /// Whether a cursor is on it. At a string's end that may be on the quote.
    pub fn is_at(&self, file: &SourcePath, offset: usize) -> bool {
        let Location { file: its_file, span } = self.location();
        let quote = usize::from(matches!(&self.part, Part::Text(range) if range.start == 0));
        its_file == *file && (span.start.saturating_sub(quote)..=span.end).contains(&offset)
    }
}

/// Whether its text is all that stands between two quotes.
pub fn is_plain_string(value: Layer<'_>) -> bool {
    let between = value.syntax.source().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    between.is_some() && between == value.path_text().ok()
}

impl<'s> Analysis<'s> {
    /// Every mention in the walk's files, some more than once. Those of objects take an expansion, so they are given apart.
    pub fn mentions(&self, walk: &Walk<'s>) -> Vec<Mention<'s>> {
        let mut mentions = Vec::new();
        for (member, declared) in self.forms.declared_members() {
            mentions.push(Mention { is_definition: true, ..Mention::of_word(Symbol::Member(member), declared.name) });
        }
        for visit in &walk.visits {
            mentions.extend(visit.field.map(|field| Mention::new(Symbol::Member(field), visit.value, Part::Key)));
            mentions.extend(self.mention_by(visit));
        }
        mentions
    }

    pub fn mention_by(&self, &Visit { value, form, .. }: &Visit<'s>) -> Option<Mention<'s>> {
        let word = || if value.name().is_empty() { value.text().ok() } else { Some(value.name()) };
        match form {
            Form::Component | Form::ComponentName => {
                Some(Mention::of_word(self.symbol_of(self.catalog().named(word()?)?), value))
            }
            Form::TypeName => {
                let (name, (key, _)) = self.catalog().declarations.get_key_value(word()?)?;
                let is_definition = key.syntax.identity() == value.syntax.identity();
                Some(Mention { is_definition, ..Mention::of_word(Symbol::Declared(name), value) })
            }
            Form::Enum(variants) => {
                Some(Mention::of_word(Symbol::Member(self.forms.member_named(variants, word()?)?), value))
            }
            Form::File(_) | Form::Asset(_) if value.is_string() => {
                let text = value.path_text().ok()?;
                let file = if form == Form::File(FileUse::Prefab) { self.without_part(value, text) } else { text };
                let path = self.true_path(value.syntax.document.path.resolve(file));
                Some(Mention::new(Symbol::File(path), value, Part::Text(0..file.len())))
            }
            _ => None,
        }
    }

    /// The `kit.glb` of `kit.glb#Door`, unless a file's own name has that `#`.
    fn without_part<'t>(&self, string: Layer<'s>, text: &'t str) -> &'t str {
        if !text.contains('#') {
            return text;
        }
        let mut readings = [text].into_iter().chain(text.rmatch_indices('#').map(|(at, _)| &text[..at]));
        readings.find(|file| self.folder().locate(&string.syntax.document.path.resolve(file)).is_ok()).unwrap_or(text)
    }

    pub fn symbol_of(&self, entry: EntryId) -> Symbol<'s> {
        let declared = self.catalog().declarations.get_key_value(self.catalog().entry(entry).name.as_str());
        declared.map_or(Symbol::Entry(entry), |(name, _)| Symbol::Declared(name))
    }

    /// Calls `each` with the tree of each of the walk's scenes and prefabs, and the mentions of objects in that.
    pub fn object_mentions(&self, walk: &Walk<'s>, mut each: impl FnMut(&Tree<'s>, Vec<Mention<'s>>)) {
        let mut paths_by_owner = HashMap::<Identity, Vec<ObjectPath<'s>>>::default();
        for visit in walk.visits.iter().filter(|visit| visit.form == Form::ObjectPath) {
            if let Some((owner, path)) = walk.owner(visit).zip(object_path(walk, visit)) {
                paths_by_owner.entry(owner.value.syntax.identity()).or_default().push(path);
            }
        }
        for document in &walk.roots {
            let tree = self.expand(document);
            let mut mentions = Vec::new();
            for object in objects_of(&tree) {
                if std::ptr::eq(tree.written(object).syntax.document, *document) {
                    mentions.extend(definition(Written::of(&tree, object)));
                }
                for layer in tree.layers(&tree.object(object).layers) {
                    for path in paths_by_owner.get(&layer.syntax.identity()).into_iter().flatten() {
                        let string = Layer { scope: layer.scope, ..path.string };
                        follow(&tree, ObjectPath { string, ..*path }, object, &mut mentions);
                    }
                }
            }
            for route in tree.routes.iter().flatten() {
                let Some(path) = route.key.text().ok().filter(|_| !route.key.syntax.document.is_from_plugin()) else {
                    continue;
                };
                let start = path.len() - route.rest.len();
                let name = start..start + names::split_first(route.rest).0.len();
                let target = Written::new(&tree, route.child, route.name);
                mentions.push(Mention::new(Symbol::Object(target), route.key, Part::Text(name)));
            }
            each(&tree, mentions);
        }
    }

    /// What is under a cursor.
    pub fn mention_at(&self, walk: &Walk<'s>, file: &SourcePath, offset: usize) -> Option<Mention<'s>> {
        let mut found = self.mentions(walk).into_iter().find(|mention| mention.is_at(file, offset));
        let is_under_cursor = |visit: &Visit<'s>| {
            let span = visit.value.syntax.node().span();
            visit.value.is_string() && (span.start..=span.end).contains(&offset)
        };
        if found.is_none() && walk.within(file).any(is_under_cursor) {
            self.object_mentions(walk, |_, mentions| {
                found = found.take().or(mentions.into_iter().find(|mention| mention.is_at(file, offset)));
            });
        }
        found
    }

    /// Every mention of a symbol in the walk's files, once each.
    pub fn mentions_of(&self, walk: &Walk<'s>, symbol: &Symbol<'s>) -> Vec<Mention<'s>> {
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        let mut keep = |mentions: Vec<Mention<'s>>| {
            for mention in mentions.into_iter().filter(|mention| symbol.covers(&mention.symbol)) {
                let start = if let Part::Text(range) = &mention.part { Some(range.start) } else { None };
                if seen.insert((mention.location(), start)) {
                    found.push(mention);
                }
            }
        };
        match symbol {
            Symbol::Object(_) => self.object_mentions(walk, |_, mentions| keep(mentions)),
            _ => keep(self.mentions(walk)),
        }
        found
    }
}

/// The `Object(..)` or the `Child(..)` that a string is in.
pub fn object_path<'s>(walk: &Walk<'s>, string: &Visit<'s>) -> Option<ObjectPath<'s>> {
    walk.parent(string)?.value.object_path()
}

fn definition(written: Written<'_>) -> Option<Mention<'_>> {
    let name = written.object.given_field("name")?;
    Some(Mention { is_definition: true, ..Mention::of_word(Symbol::Object(written), name) })
}

/// Adds a mention for each name in a path, as far as it leads.
fn follow<'s>(tree: &Tree<'s>, path: ObjectPath<'s>, owner: ObjectRef, mentions: &mut Vec<Mention<'s>>) {
    let Ok(text) = path.string.text() else { return };
    let Ok(departure) = tree.departure(path, text, Some(owner)) else { return };
    let Some(names) = departure.names else { return };
    let mut start = text.len() - names.len();
    let mut parent = departure.object;
    for name in names.split(SEPARATOR) {
        let Some(child) = tree.step(parent, name) else { return };
        let symbol = Symbol::Object(Written::of(tree, child));
        mentions.push(Mention {
            owner: Some(owner),
            ..Mention::new(symbol, path.string, Part::Text(start..start + name.len()))
        });
        start += name.len() + 1;
        parent = Some(child);
    }
}
