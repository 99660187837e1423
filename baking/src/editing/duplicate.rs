//! Duplicating an object. The copy has a name of its own and no `was`, and its paths lead where the original's do, or to its own parts.

use std::ops::Range;

use subscene_syntax::{Edit, Tree};

use super::change::{Change, Edits, Refusal, edited, spell_path, string_of};
use super::mentions::{Mention, Part, Symbol, object_path};
use super::placing::{Placed, Scene, append_item};
use crate::forms::Form;
use crate::log::ScopeId;
use crate::project::Workspace;
use crate::values::{Layer, ObjectRef};

const POSE_FIELDS: [&str; 3] = ["position", "rotation", "scale"];

impl Workspace {
    /// It returns the copy's path too.
    pub fn duplicate(&mut self, placed: &Placed) -> Result<(Change, String), Refusal> {
        let (change, name) = self.edit_object(placed, |scene, object, edits| scene.duplicate(object, placed, edits))?;
        Ok((change, placed.path.rsplit_once('/').map_or(name.clone(), |(parent, _)| format!("{parent}/{name}"))))
    }
}

fn is_inside(value: Layer<'_>, object: Layer<'_>) -> bool {
    std::ptr::eq(value.syntax.document, object.syntax.document)
        && object.syntax.span().contains(&value.syntax.span().start)
}

impl<'s> Scene<'_, 's> {
    /// Returns the copy's name.
    fn duplicate(&self, object: ObjectRef, placed: &Placed, edits: &mut Edits<'s>) -> Result<String, Refusal> {
        let original = self.tree.object(object);
        let written = self.tree.written(object);
        self.check_overrides(object)?;
        let name = self.free_name(original.parent, if original.number().is_some() { "Copy" } else { &original.name });
        let is_from_plugin = written.syntax.document.is_from_plugin();
        let mut copy =
            Tree::parse(if is_from_plugin { self.instance_like(object)? } else { self.text_of_copy(object, &name)? });
        let name_field = format!("name: {}", string_of(&name));
        let naming = if copy.root().field("name").is_some() || copy.root().descendants() == 0 {
            copy.root().set_field("name", &string_of(&name))
        } else {
            copy.root().insert(0, &name_field)
        };
        copy.apply(&naming?)?;
        if is_from_plugin || original.overrides > 0 {
            for posing in placed.posings() {
                let (key, value) = posing.spelt();
                if key != "rotation" || copy.root().field("look_at").is_none() {
                    copy.apply(&copy.root().set_field(key, &value)?)?;
                }
            }
        }

        if written.scope == ScopeId::SCENE {
            let (list, position) = self.list_of(object)?;
            edits.push(list, list.syntax.node().insert(position + 1, copy.text())?);
        } else if let Some(parent) = original.parent {
            match self.own_layer(parent) {
                Some(layer) => append_item(layer, "children", copy.text(), edits)?,
                None => self.add_override(parent, &format!("children: [{}]", copy.text()), edits)?,
            }
        }
        Ok(name)
    }

    /// The copy is made from the object's own text and its pose, so it would lack anything else that is said of it from outside.
    fn check_overrides(&self, object: ObjectRef) -> Result<(), Refusal> {
        let written = self.tree.written(object);
        let layers = self.tree.layers(&self.tree.object(object).layers);
        let overrides = &layers[layers.len() - self.tree.object(object).overrides as usize..];
        let changes_more =
            overrides.iter().flat_map(|layer| layer.given_fields()).find(|field| !POSE_FIELDS.contains(&field.key()));
        let passes_through = self.tree.routes.iter().flatten().find(|route| {
            route.child.syntax.identity() == written.syntax.identity()
                && route.child.scope == written.scope
                && route.rest.contains('/')
        });
        let Some(outside) = changes_more.or(passes_through.map(|route| route.key)) else { return Ok(()) };
        let place = outside.spot().place(&self.tree.scopes);
        Err(Refusal::because(format!("a copy would lack the override at {place}")))
    }

    /// An instance of what a generator has placed, or of a model's node.
    fn instance_like(&self, object: ObjectRef) -> Result<String, Refusal> {
        let written = self.tree.written(object);
        let document = written.syntax.document;
        let prefab = written.given_field("prefab").and_then(|prefab| prefab.path().ok());
        let has_more = written.given_field("components").or(written.given_field("children")).is_some();
        let spelt = |path| spell_path(path, &self.document.path, "");
        if let Some(path) = prefab.as_ref().filter(|_| !has_more) {
            return Ok(format!("(prefab: {})", string_of(&spelt(path))));
        } else if !document.is_imported() {
            return Err(Refusal::because("a generator makes this object, so there is no text to copy"));
        }
        // A node that is placed alone keeps its rotation and its scale, which the copy's root is about to get.
        let name = &self.tree.object(object).name;
        let part = string_of(&format!("{}#{name}", spelt(&document.path)));
        Ok(format!("(prefab: {part}, overrides: {{ {}: (rotation: (0, 0, 0), scale: 1) }})", string_of(name)))
    }

    /// The object's text as the scene must have it, from the left margin.
    fn text_of_copy(&self, object: ObjectRef, name: &str) -> Result<String, Refusal> {
        let written = self.tree.written(object);
        let document = written.syntax.document;
        let walk = self.analysis.walk_for(&document.path);
        let mut edits = Edits::default();
        for mention in self.analysis.mentions(&walk).iter().filter(|mention| is_inside(mention.value, written)) {
            if let Symbol::File(target) = &mention.symbol
                && written.scope != ScopeId::SCENE
            {
                edits.respell(
                    mention,
                    &spell_path(target, &self.document.path, mention.value.path_text().unwrap_or_default()),
                );
            }
        }
        self.analysis.object_mentions(&walk, |_, mentions| {
            for mention in mentions.iter().filter(|mention| is_inside(mention.value, written) && !mention.is_definition) {
                if matches!(&mention.symbol, Symbol::Object(target) if target.object.syntax.identity() == written.syntax.identity()) {
                    edits.respell(mention, name);
                }
            }
        });
        // In a prefab, a path starts at the prefab's root.
        let top = self.tree.scopes.root(written.scope).map(|root| self.tree.path(ObjectRef(root)));
        for visit in walk.visits.iter().filter(|visit| is_inside(visit.value, written)) {
            let value = visit.value;
            if let Some(position) = value.items().position(|item| item.key() == "was")
                && matches!(visit.form, Form::Object | Form::Override)
            {
                edits.push(value, value.syntax.node().remove(position)?);
            }
            if let (Form::ObjectPath, Some(top), Ok(path)) = (visit.form, &top, value.text())
                && object_path(&walk, visit).is_some_and(|path| !path.is_below_owner)
                && !path.starts_with("..")
            {
                let dot = if path == "." { 1 } else { path.len() - path.trim_start_matches("./").len() };
                let start = Mention::new(Symbol::File(document.path.clone()), value, Part::Text(0..dot));
                edits.respell(&start, &if path == "." { top.clone() } else { format!("{top}/") });
            }
        }
        let edits: Vec<Edit> = edits.into_files()?.into_iter().flat_map(|file| file.edits).collect();
        let span = written.syntax.node().span();
        Ok(at_left_margin(&edited(document.text(), span.clone(), &edits), document.text(), span))
    }
}

/// Takes the indentation of the original's first line from the copy's other lines, unless that could change a string.
fn at_left_margin(copy: &str, text: &str, original: Range<usize>) -> String {
    let line = &text[text[..original.start].rfind('\n').map_or(0, |end| end + 1)..];
    let margin = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    let tree = Tree::parse(copy);
    let has_long_string =
        (0..).map_while(|index| tree.node(index)).any(|node| node.descendants() == 0 && node.source().contains('\n'));
    if has_long_string { copy.into() } else { copy.replace(&format!("\n{margin}"), "\n") }
}
