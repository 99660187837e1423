//! Renaming an object, a component, a field or a variant, so that scenes follow and old saves still load.

use std::ops::Range;

use subscene_schema::names::{self, SEPARATOR};
use subscene_syntax::Edit;

use super::analysis::{Analysis, objects_of};
use super::change::{Change, Edits, Refusal, string_of};
use super::mentions::{Part, Symbol, Written};
use super::walk::{Visit, Walk};
use crate::declare::is_identifier;
use crate::diagnostic::did_you_mean;
use crate::expand::{Tree, split_levels};
use crate::forms::{Form, MemberId};
use crate::log::Scopes;
use crate::path::{FileKind, SourcePath};
use crate::project::Workspace;
use crate::report::Error;
use crate::values::{Layer, ObjectRef};

const FOLLOW_IN_RUST: &str =
    "Rust code that uses the old name must be changed too; `bake components --rust` gives the types";

/// What is to be renamed.
#[derive(Clone, Copy)]
pub enum Renamed<'a> {
    /// Whatever is at this offset. For a file, the new name is a path as that text would spell it.
    At(&'a SourcePath, usize),
    /// In a scene or a prefab, by its path from the top.
    Object(&'a SourcePath, &'a str),
    Component(&'a str),
    /// Such as `Health.max`.
    Member(&'a str),
}

enum Plan {
    /// With the old name.
    Edit(Change, String),
    Move(SourcePath, SourcePath),
}

impl Workspace {
    /// The span of the name under the cursor and its text, or why that cannot be renamed.
    pub fn name_at(&mut self, file: &SourcePath, offset: usize) -> Result<(Range<usize>, String), Refusal> {
        self.analyse(|analysis| {
            let mention = analysis.mention_at(&analysis.walk_for(file), file, offset).ok_or_else(nothing_here)?;
            analysis.check_renamable(&mention.symbol)?;
            let span = mention.location().span;
            let name = match (&mention.part, mention.value.path_text()) {
                (Part::Text(range), Ok(text)) => &text[range.clone()],
                _ => &mention.value.syntax.document.text()[span.clone()],
            };
            Ok((span, name.into()))
        })?
    }

    pub fn rename(&mut self, renamed: Renamed<'_>, new: &str) -> Result<Change, Refusal> {
        self.verified(|workspace| match workspace.analyse(|analysis| analysis.plan_rename(renamed, new))?? {
            Plan::Edit(change, old) => Ok((change, vec![old])),
            Plan::Move(from, to) => workspace.plan_moves(&[(from, to)]),
        })
    }
}

fn nothing_here() -> Refusal {
    Refusal::because("there is no object, file, component or field here to rename")
}

fn not_found<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Refusal {
    let help = did_you_mean(name, known).map(|help| format!("; {help}")).unwrap_or_default();
    Error::NotFound(format!("there is no {what} `{name}`{help}")).into()
}

/// An object's path from the top of the tree's file, which for a prefab is below its root.
pub fn path_in_file(tree: &Tree<'_>, object: ObjectRef) -> String {
    let mut names: Vec<_> =
        tree.lineage(object).filter(|it| tree.is_reachable(*it)).map(|it| &*tree.object(it).name).collect();
    names.reverse();
    names.join("/")
}

/// The object at such a path.
pub fn object_at(tree: &Tree<'_>, path: &str) -> Result<ObjectRef, Refusal> {
    let mut found = objects_of(tree).next().filter(|root| !tree.is_reachable(*root));
    for name in path.split(SEPARATOR).filter(|name| *name != ".") {
        let siblings = tree.children(found).map(|child| &*tree.object(child).name);
        found = Some(tree.step(found, name).ok_or_else(|| not_found("object", name, siblings))?);
    }
    found.ok_or_else(|| not_found("object", path, []))
}

/// Every path from the top of the file that a save may know an object by, starting with the present one.
///
/// A save that is older than two renames is followed through one of them only. So when an object is renamed, its old name must also be
/// given below each former path of its parent.
fn known_paths(tree: &Tree<'_>, object: ObjectRef) -> Vec<String> {
    let name = &tree.object(object).name;
    let parent = tree.object(object).parent.filter(|parent| tree.is_reachable(*parent));
    let Some(parent) = parent else { return vec![name.to_string()] };
    let mut of_parent = known_paths(tree, parent);
    for layer in tree.layers(&tree.object(parent).layers) {
        let top = tree.scopes.root(layer.scope).map(ObjectRef);
        // On a prefab's root, they are the file's former paths.
        let Some(was) = layer.given_field("was").filter(|_| top != Some(parent)) else { continue };
        for former in was.items().chain([was]).filter_map(|former| former.text().ok()) {
            let (levels, path) = split_levels(former);
            let start = if levels == 0 { top } else { tree.lineage(parent).nth(levels) };
            let prefix = start.filter(|start| tree.is_reachable(*start)).map(|start| path_in_file(tree, start) + "/");
            of_parent.push(prefix.unwrap_or_default() + path);
        }
    }
    let mut seen = foldhash::HashSet::default();
    of_parent.into_iter().filter(|path| seen.insert(path.clone())).map(|path| format!("{path}/{name}")).collect()
}

impl<'s> Analysis<'s> {
    fn plan_rename(&self, renamed: Renamed<'_>, new: &str) -> Result<Plan, Refusal> {
        let symbol = self.find(renamed)?;
        self.check_renamable(&symbol)?;
        if let (Symbol::File(from), Renamed::At(file, _)) = (&symbol, renamed) {
            return Ok(Plan::Move(from.clone(), file.resolve(new)));
        }
        let old = self.name_of(&symbol);
        if old == new {
            return Ok(Plan::Edit(Change::default(), old.into()));
        }
        let walk = self.walk_all();
        check_for_hidden_mentions(&walk, old)?;
        let mut edits = Edits::default();
        let mut notes = Vec::new();
        match &symbol {
            Symbol::Object(written) => notes.extend(self.keep_object_known(&walk, written, new, &mut edits)?),
            Symbol::Declared(_) => self.keep_declaration_known(old, new, &mut edits)?,
            Symbol::Member(member) => self.keep_member_known(*member, new, &mut edits)?,
            Symbol::File(_) | Symbol::Entry(_) => {}
        }
        notes.extend(self.notes_on_rename(&walk, &symbol, old));
        for mention in self.mentions_of(&walk, &symbol) {
            edits.respell(&mention, new);
        }
        Ok(Plan::Edit(Change { files: edits.into_files()?, moves: Vec::new(), notes }, old.into()))
    }

    fn notes_on_rename(&self, walk: &Walk<'s>, symbol: &Symbol<'s>, old: &str) -> Vec<String> {
        if !matches!(symbol, Symbol::Object(_)) {
            let names_an_assets_type = |visit: &Visit<'s>| {
                let is_for_assets = |above: &Visit<'s>| above.form == Form::Collected || above.value.name() == "Asset";
                visit.form == Form::TypeName
                    && visit.value.word().is_ok_and(|name| name == old)
                    && walk.lineage(visit).take(3).any(is_for_assets)
            };
            let note =
                format!("saves know the assets of the type `{old}` by that name, and will report them as changed");
            let of_assets = matches!(symbol, Symbol::Declared(_)) && walk.visits.iter().any(names_an_assets_type);
            return [FOLLOW_IN_RUST.into()].into_iter().chain(of_assets.then_some(note)).collect();
        }
        // Such as a path on an object that an override deletes.
        let mut followed = foldhash::HashSet::default();
        self.object_mentions(walk, |_, mentions| followed.extend(mentions.iter().map(|it| it.value.syntax.identity())));
        let paths = walk.visits.iter().filter(|visit| matches!(visit.form, Form::ObjectPath | Form::OverridePath));
        let mut unfollowed = paths.map(|visit| visit.value).filter(|path| !followed.contains(&path.syntax.identity()));
        let stale = unfollowed.find(|path| path.text().is_ok_and(|text| text.split(SEPARATOR).any(|name| name == old)));
        let place = stale.map(|path| path.spot().place(&Scopes::default()));
        place.map(|place| format!("no bake follows the path at {place}, so it is left as it is")).into_iter().collect()
    }

    fn find(&self, renamed: Renamed<'_>) -> Result<Symbol<'s>, Refusal> {
        let declared = || self.catalog().declarations.keys().copied();
        match renamed {
            Renamed::At(file, offset) => {
                Ok(self.mention_at(&self.walk_for(file), file, offset).ok_or_else(nothing_here)?.symbol)
            }
            Renamed::Object(file, path) => {
                let has_objects = matches!(file.kind(), Some(FileKind::Scene | FileKind::Prefab));
                let document = self.document(&self.true_path(file.clone())).filter(|_| has_objects);
                let files = self.survey.files.iter().map(SourcePath::as_str);
                let tree = self.expand(document.ok_or_else(|| not_found("scene or prefab", file.as_str(), files))?);
                Ok(Symbol::Object(Written::of(&tree, object_at(&tree, path)?)))
            }
            Renamed::Component(name) => {
                let as_declared = declared().find(|known| *known == name).map(Symbol::Declared);
                let as_written = || self.catalog().named(name).map(|entry| self.symbol_of(entry));
                as_declared.or_else(as_written).ok_or_else(|| not_found("component", name, declared()))
            }
            Renamed::Member(path) => {
                let no_such = || Error::NotFound(format!("there is no field `{path}`; write it as in `Health.max`"));
                Ok(Symbol::Member(self.forms.member_at(path).ok_or_else(no_such)?))
            }
        }
    }

    fn name_of(&self, symbol: &Symbol<'s>) -> &str {
        match symbol {
            Symbol::File(path) => self.survey.files.iter().find(|file| *file == path).map_or("", SourcePath::as_str),
            Symbol::Object(written) => written.name.and_then(|name| name.text().ok()).unwrap_or_default(),
            Symbol::Declared(name) => name,
            Symbol::Entry(entry) => self.catalog().entry(*entry).short_name(),
            Symbol::Member(member) => &self.forms.member(*member).name,
        }
    }

    fn check_renamable(&self, symbol: &Symbol<'s>) -> Result<(), Refusal> {
        let name = self.name_of(symbol);
        let reason = match symbol {
            Symbol::Object(Written { object, .. }) if object.syntax.document.is_imported() => {
                format!(
                    "`{name}` has its name from `{}`; rename it there, and export that again",
                    object.syntax.document.path
                )
            }
            Symbol::Object(Written { object, .. }) if object.syntax.document.is_generated() => {
                "a generator names this object".into()
            }
            Symbol::Object(Written { name: None, .. }) => {
                "this object is known by its place among its siblings, and a name would renumber those".into()
            }
            Symbol::Object(Written { object, .. }) if is_root(*object) && object.given_field("name").is_none() => {
                "this prefab has its name from another; rename that one's root".into()
            }
            Symbol::Entry(entry) => {
                format!(
                    "`{name}` is a Rust type, from `{}`; rename it there, and give it an alias",
                    self.catalog().entry(*entry).origin
                )
            }
            Symbol::Member(member) if self.forms.member(*member).declared.is_none() => {
                format!("`{name}` is not declared in a `*.components.ron` file, so it cannot be renamed from here")
            }
            _ => return Ok(()),
        };
        Err(Refusal::because(reason))
    }

    /// Gives a `was` to each object whose path changes. It returns a note if that will not do for one.
    fn keep_object_known(
        &self,
        walk: &Walk<'s>,
        renamed: &Written<'s>,
        new: &str,
        edits: &mut Edits<'s>,
    ) -> Result<Option<String>, Refusal> {
        if let Some(fault) =
            names::fault(new).or(new.contains(char::is_control).then_some("cannot contain control characters"))
        {
            return Err(Refusal::because(format!("a name {fault}")));
        }
        if renamed.object.given_field("name").is_none() {
            edits.set_field(renamed.object, ("name", &string_of(new)), &[])?;
        }
        let mut note = None;
        for document in &walk.roots {
            let is_concerned = is_root(renamed.object) || std::ptr::eq(*document, renamed.object.syntax.document);
            let tree = if is_concerned { self.expand(document) } else { continue };
            for object in objects_of(&tree).filter(|object| tree.is_reachable(*object)) {
                let written = Written::of(&tree, object);
                if !std::ptr::eq(written.object.syntax.document, *document) || !renamed.gives_name_to(&written) {
                    continue;
                }
                let mut paths = known_paths(&tree, object);
                paths.retain(|path| path.split(SEPARATOR).all(|name| names::ordinal(name).is_none()));
                if paths.is_empty() {
                    let path = path_in_file(&tree, object);
                    note = Some(format!(
                        "`{path}` is below an unnamed object, so it can have no `was`, and saves may lose it"
                    ));
                    continue;
                }
                if let Some(earlier) = earlier_holder(&tree, object, &paths[0]) {
                    let path = &paths[0];
                    note = Some(format!(
                        "`{earlier}` was once `{path}` too, so saves from before now cannot tell the two apart, and will report a loss"
                    ));
                }
                edits.add_to_field(written.object, ("was", &paths), &["name", "prefab"])?;
            }
        }
        Ok(note)
    }

    fn keep_declaration_known(&self, old: &str, new: &str, edits: &mut Edits<'s>) -> Result<(), Refusal> {
        check_identifier(new)?;
        // Scenes that mean a plugin's component by that name would get this one.
        let namesake = self.catalog().named(new).filter(|entry| self.catalog().entry(*entry).name != old);
        if namesake.is_some() || self.catalog().declarations.contains_key(new) {
            return Err(Refusal::because(format!("there is a component or a type `{new}` already")));
        }
        let (_, body) = self.catalog().declarations[old];
        match body.field("alias") {
            // A type can have no alias.
            _ if body.field("is").is_some() => Ok(()),
            Some(aliases) => add_alias(aliases, old, new, edits),
            None => edits.set_field(body, ("alias", &string_of(old)), &["doc"]),
        }
    }

    fn keep_member_known(&self, member: MemberId, new: &str, edits: &mut Edits<'s>) -> Result<(), Refusal> {
        check_identifier(new)?;
        if new == "Null" || (new == "None" && self.forms.may_be_optional(member)) {
            return Err(Refusal::because(format!("where this is optional, `{new}` would mean no value at all")));
        }
        let member = self.forms.member(member);
        let Some(aliased) = member.declared.map(|declared| declared.aliased) else { return Ok(()) };
        if let Some(aliases) = aliased.items().next().filter(|_| aliased.name() == "Alias") {
            return add_alias(aliases, &member.name, new, edits);
        }
        let Range { start, end } = aliased.syntax.node().span();
        edits.push(aliased, Edit::new(start..start, format!("Alias({}, ", string_of(&member.name))));
        edits.push(aliased, Edit::new(end..end, ")"));
        Ok(())
    }
}

/// The path of another object whose `was`, in the same file, gives this one's.
fn earlier_holder(tree: &Tree<'_>, object: ObjectRef, path: &str) -> Option<String> {
    let scope = tree.written(object).scope;
    let has_had_it = |other: &ObjectRef| {
        let layers = tree.layers(&tree.object(*other).layers).iter().filter(|layer| layer.scope == scope);
        let mut formers = layers.filter_map(|layer| layer.given_field("was")).flat_map(|was| was.items().chain([was]));
        *other != object && formers.any(|former| former.text().is_ok_and(|former| former == path))
    };
    tree.former_paths.keys().copied().filter(has_had_it).min().map(|other| path_in_file(tree, other))
}

fn is_root(object: Layer<'_>) -> bool {
    object.syntax.node().index() == 0
}

fn check_identifier(name: &str) -> Result<(), Refusal> {
    // A scene would take these for a value's wrapper.
    if is_identifier(name) && !["Some", "File"].contains(&name) {
        return Ok(());
    }
    Err(Refusal::because(format!("`{name}` cannot be written as a name in a scene")))
}

/// A name that comes back into use changes places with the one that goes.
fn add_alias<'s>(aliases: Layer<'s>, old: &str, new: &str, edits: &mut Edits<'s>) -> Result<(), Refusal> {
    let Some(returning) = aliases.items().chain([aliases]).find(|alias| alias.word().is_ok_and(|alias| alias == new))
    else {
        return edits.add_names(aliases, &[old.into()]);
    };
    edits.push(returning, returning.syntax.node().replace(&string_of(old))?);
    Ok(())
}

/// What no scene uses is not baked, so its syntax errors have not come up yet.
pub fn check_for_hidden_mentions(walk: &Walk<'_>, name: &str) -> Result<(), Refusal> {
    for document in walk.documents().filter(|document| document.mentions(name)) {
        let errors = document.syntax_errors();
        if !errors.is_empty() {
            return Err(Refusal::Because(
                format!("`{}` may mention `{name}`, but has syntax errors", document.path),
                errors,
            ));
        }
    }
    Ok(())
}
