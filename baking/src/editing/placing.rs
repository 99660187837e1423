//! The viewer's actions, each as the least edit of a scene's own file. What is part of an instance gets an override.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use subscene_schema::names;

use super::analysis::Analysis;
use super::change::{Change, Edits, Refusal, spell_path, string_of};
use super::mentions::{Part, Symbol, Written};
use super::rename::object_at;
use crate::diagnostic::Place;
use crate::expand::Tree;
use crate::log::ScopeId;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::syntax::Document;
use crate::values::{Layer, ObjectRef};

/// The order in which an object's first fields are written.
const FIRST_FIELDS: [&str; 7] = ["name", "prefab", "was", "position", "rotation", "look_at", "scale"];

/// An object of a scene, as the sources have it.
#[derive(Clone, Debug)]
pub struct Placed {
    pub scene: SourcePath,
    pub path: String,
    /// The outermost text that describes it.
    pub source: Place,
    pub components: Vec<String>,
    /// From its parent.
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    pub parent_to_world: DAffine3,
    /// The paths that repeated clicks go through: the outermost instance that it is part of, and so on down to itself.
    pub stops: Vec<String>,
    /// The scene's, which an unnamed object's path holds only for.
    text: Arc<String>,
}

impl Placed {
    pub fn posings(&self) -> [Posing; 3] {
        [Posing::Position(self.position), Posing::Rotation(self.rotation), Posing::Scale(self.scale)]
    }
}

/// A new part of an object's pose, from its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Posing {
    Position(DVec3),
    Rotation(DQuat),
    Scale(DVec3),
}

/// To a tenth of a millimetre, and with no needless digit.
pub fn spell_number(number: f64) -> String {
    // Adding zero turns -0 into 0.
    ((number * 1e4).round() / 1e4 + 0.0).to_string()
}

pub fn spell_vector(lanes: &[f64]) -> String {
    format!("({})", lanes.iter().copied().map(spell_number).collect::<Vec<_>>().join(", "))
}

impl Posing {
    /// Its field's name, and its value. `lanes` is how many numbers that field has now, if it is written.
    pub(super) fn as_field(self, lanes: usize) -> (&'static str, Vec<f64>) {
        match self {
            Self::Position(position) => ("position", position.to_array().into()),
            Self::Rotation(rotation) if lanes == 4 => ("rotation", rotation.to_array().into()),
            Self::Rotation(rotation) => {
                let (y, x, z) = rotation.to_euler(EulerRot::YXZ);
                // To a hundredth of a degree, which hides the rounding of a turn by mouse.
                ("rotation", [x, y, z].map(|angle| (angle.to_degrees() * 100.0).round() / 100.0).into())
            }
            Self::Scale(scale) if lanes < 3 && scale == DVec3::splat(scale.x) => ("scale", vec![scale.x]),
            Self::Scale(scale) => ("scale", scale.to_array().into()),
        }
    }

    /// Its field's name, and its value as that would be written.
    pub fn spelt(self) -> (&'static str, String) {
        match self.as_field(0) {
            (key, lanes) if lanes.len() == 1 => (key, spell_number(lanes[0])),
            (key, lanes) => (key, spell_vector(&lanes)),
        }
    }
}

/// A scene while one action is planned.
pub struct Scene<'a, 's> {
    pub analysis: &'a Analysis<'s>,
    pub document: &'s Document,
    pub tree: Tree<'s>,
}

impl Workspace {
    pub(super) fn with_scene<T: Send>(
        &mut self,
        file: &SourcePath,
        work: impl for<'s> FnOnce(&Scene<'_, 's>) -> Result<T, Refusal> + Send,
    ) -> Result<T, Refusal> {
        self.text(file)?;
        self.analyse(|analysis| {
            let document =
                analysis.document(file).ok_or_else(|| Refusal::because(format!("`{file}` cannot be read")))?;
            let errors = document.syntax_errors();
            if !errors.is_empty() {
                return Err(Refusal::Because("the scene has syntax errors".into(), errors));
            }
            work(&Scene { analysis, document, tree: analysis.expand_and_settle(document) })
        })?
    }

    /// Plans edits to the scene of an object, unless that has changed since the object was looked at.
    pub(super) fn edit_object<T: Send>(
        &mut self,
        placed: &Placed,
        plan: impl for<'s> FnOnce(&Scene<'_, 's>, ObjectRef, &mut Edits<'s>) -> Result<T, Refusal> + Send,
    ) -> Result<(Change, T), Refusal> {
        self.with_scene(&placed.scene, |scene| {
            if scene.document.text() != *placed.text {
                return Err(Refusal::because(format!("`{}` has changed meanwhile", placed.scene)));
            }
            let mut edits = Edits::default();
            let outcome = plan(scene, object_at(&scene.tree, &placed.path)?, &mut edits)?;
            Ok((Change { files: edits.into_files()?, ..Change::default() }, outcome))
        })
    }

    /// The file of the scene that is loaded by this name.
    pub fn scene_file(&mut self, name: &str) -> Result<SourcePath, Refusal> {
        Ok(self.open(|_, survey| survey.scene(name).cloned())?)
    }

    /// The prefabs and the models that a scene could place.
    pub fn placeable_files(&mut self) -> Result<Vec<SourcePath>, Refusal> {
        Ok(self.analyse(|analysis| {
            analysis.survey.files.iter().filter(|file| analysis.is_placeable(file)).cloned().collect()
        })?)
    }

    /// The object that has this path, or whose additional entity has.
    pub fn placed(&mut self, file: &SourcePath, path: &str) -> Result<Placed, Refusal> {
        let path = names::split_additional(path).map_or(path, |(owner, _)| owner);
        let mut placed = self.with_scene(file, |scene| Ok(scene.placed(object_at(&scene.tree, path)?)))?;
        placed.source.file = self.path_of(&SourcePath::new(&placed.source.file)).display().to_string();
        Ok(placed)
    }

    pub fn pose(&mut self, placed: &Placed, posing: Posing) -> Result<Change, Refusal> {
        let (change, ()) = self.edit_object(placed, |scene, object, edits| scene.pose(object, posing, edits))?;
        Ok(change)
    }

    pub fn delete(&mut self, placed: &Placed) -> Result<Change, Refusal> {
        let (change, ()) = self.edit_object(placed, |scene, object, edits| scene.delete(object, edits))?;
        Ok(change)
    }

    /// Adds an instance at the top of a scene. It returns that one's path too.
    pub fn place(
        &mut self,
        file: &SourcePath,
        prefab: &SourcePath,
        position: DVec3,
    ) -> Result<(Change, String), Refusal> {
        self.with_scene(file, |scene| {
            let stem = prefab.file_name().split('.').next().unwrap_or_default();
            let capital = stem.chars().take(1).flat_map(char::to_uppercase).chain(stem.chars().skip(1));
            let name = scene.free_name(None, &names::made_legal(&capital.collect::<String>()));
            let object = format!(
                "(name: {}, prefab: {}, position: {})",
                string_of(&name),
                string_of(&spell_path(prefab, file, "")),
                spell_vector(&position.to_array()),
            );
            let mut edits = Edits::default();
            append_item(Layer::root_of(scene.document), "objects", &object, &mut edits)?;
            Ok((Change { files: edits.into_files()?, ..Change::default() }, name))
        })
    }
}

/// Adds to the list, or to the map of overrides, that a field has or is given.
pub fn append_item<'s>(owner: Layer<'s>, key: &str, item: &str, edits: &mut Edits<'s>) -> Result<(), Refusal> {
    let is_map = key == "overrides";
    let Some(written) = owner.given_field(key) else {
        let value = if is_map { format!("{{ {item} }}") } else { format!("[{item}]") };
        edits.push(owner, owner.syntax.node().set_field(key, &value)?);
        return Ok(());
    };
    let count = written.items().count() / if is_map { 2 } else { 1 };
    edits.push(owner, written.syntax.node().insert(count, item)?);
    Ok(())
}

impl<'s> Analysis<'s> {
    pub fn is_placeable(&self, file: &SourcePath) -> bool {
        self.pipeline.registry.extensions.can_place(file)
    }
}

impl<'s> Scene<'_, 's> {
    fn placed(&self, id: ObjectRef) -> Placed {
        let tree = &self.tree;
        let object = tree.object(id);
        let spot = self.own_layer(id).map_or(Written::of(tree, id).home, Layer::head);
        // The scene writes an instance out, and not what is within it.
        let outermost = tree.lineage(id).position(|above| tree.written(above).scope == ScopeId::SCENE).unwrap_or(0);
        let mut stops: Vec<_> = tree.lineage(id).take(outermost + 1).map(|stop| tree.path(stop)).collect();
        stops.reverse();
        Placed {
            scene: self.document.path.clone(),
            path: tree.path(id),
            source: spot.place(&tree.scopes),
            components: self.analysis.component_names(tree, id),
            position: object.pose.position,
            rotation: object.pose.rotation,
            scale: object.pose.scale,
            parent_to_world: object.parent.map_or(DAffine3::IDENTITY, |parent| tree.object(parent).world),
            stops,
            text: self.document.text().to_owned().into(),
        }
    }

    /// The object's outermost layer, if the scene's own file has that.
    pub fn own_layer(&self, object: ObjectRef) -> Option<Layer<'s>> {
        self.tree.layers(&self.tree.object(object).layers).last().copied().filter(|layer| layer.scope == ScopeId::SCENE)
    }

    /// Writes an override for an object that has no layer in the scene, on its nearest ancestor that has.
    pub fn add_override(&self, object: ObjectRef, fields: &str, edits: &mut Edits<'s>) -> Result<(), Refusal> {
        let holder = self.tree.lineage(object).find_map(|above| Some((above, self.own_layer(above)?)));
        let (holder, layer) = holder.ok_or_else(|| Refusal::because("this object is not written in the scene"))?;
        let path = self.tree.path(object);
        let below = &path[self.tree.path(holder).len() + 1..];
        append_item(layer, "overrides", &format!("{}: ({fields})", string_of(below)), edits)
    }

    /// `name`, or that with the first number that no child of `parent` has.
    pub fn free_name(&self, parent: Option<ObjectRef>, name: &str) -> String {
        let stem =
            name.rsplit_once(' ').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem);
        let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|number: u64| format!("{stem} {number}")));
        candidates.find(|name| self.tree.child(parent, name).is_none()).unwrap_or_default()
    }

    fn pose(&self, object: ObjectRef, posing: Posing, edits: &mut Edits<'s>) -> Result<(), Refusal> {
        let (key, spelling) = posing.spelt();
        if posing.as_field(0).1.iter().any(|lane| !(*lane as f32).is_finite()) {
            return Err(Refusal::because("that is too far"));
        }
        match self.own_layer(object) {
            Some(layer) => set_pose(layer, posing, edits),
            None => self.add_override(object, &format!("{key}: {spelling}"), edits),
        }
    }

    fn delete(&self, object: ObjectRef, edits: &mut Edits<'s>) -> Result<(), Refusal> {
        self.check_nothing_needs(object)?;
        if self.tree.written(object).scope != ScopeId::SCENE {
            let Some(layer) = self.own_layer(object) else { return self.add_override(object, "delete: true", edits) };
            edits.push(layer, layer.syntax.node().replace("(delete: true)")?);
            return Ok(());
        }
        let (list, position) = self.list_of(object)?;
        edits.push(list, list.syntax.node().remove(position)?);
        Ok(())
    }

    /// The `children` or the `objects` that has an object's text, and the position of that.
    pub fn list_of(&self, object: ObjectRef) -> Result<(Layer<'s>, usize), Refusal> {
        let root = [Layer::root_of(self.document)];
        let parent = self.tree.object(object).parent;
        let holders = parent.map_or(&root[..], |parent| self.tree.layers(&self.tree.object(parent).layers));
        let identity = self.tree.written(object).syntax.identity();
        let mut lists = holders
            .iter()
            .filter_map(|holder| holder.given_field(if parent.is_some() { "children" } else { "objects" }));
        let found =
            lists.find_map(|list| Some((list, list.items().position(|item| item.syntax.identity() == identity)?)));
        found.ok_or_else(|| Refusal::because("this object is not written in the scene"))
    }

    /// Refuses if a path would be left leading nowhere. Without an unnamed object's text, the unnamed ones after it have other numbers,
    /// so a path to any of those would lead to the next.
    fn check_nothing_needs(&self, object: ObjectRef) -> Result<(), Refusal> {
        let tree = &self.tree;
        let is_written_here = tree.written(object).scope == ScopeId::SCENE;
        let slides = |other: &ObjectRef| {
            is_written_here && *other > object && [object, *other].iter().all(|it| tree.object(*it).number().is_some())
        };
        let affected = tree.children(tree.object(object).parent).filter(slides).chain([object]);
        let affected: foldhash::HashMap<_, _> =
            affected.map(|it| (tree.written(it).syntax.identity(), tree.written(it).scope)).collect();
        let going = object.0..tree.object(object).end;

        let mut walk = self.analysis.walk_all();
        walk.roots = vec![self.document];
        let mut needing = None;
        self.analysis.object_mentions(&walk, |_, mentions| {
            needing = mentions.into_iter().find(|mention| {
                let Symbol::Object(target) = &mention.symbol else { return false };
                let is_in_the_way = match (mention.owner, &mention.part) {
                    (Some(owner), _) => !going.contains(&owner.0),
                    // An override of the object itself becomes the deletion, and a prefab's own apply before that.
                    (None, Part::Text(name)) => {
                        let goes_deeper = mention.value.text().is_ok_and(|path| name.end < path.len());
                        mention.value.scope == ScopeId::SCENE && (is_written_here || goes_deeper)
                    }
                    _ => false,
                };
                let is_affected = affected.get(&target.object.syntax.identity()) == Some(&target.object.scope);
                is_affected && is_in_the_way && !mention.is_definition
            });
        });
        let Some(mention) = needing else { return Ok(()) };
        Err(Refusal::because(format!("the path at {} needs this object", mention.value.spot().place(&tree.scopes))))
    }
}

/// Changes only the numbers that differ.
pub fn set_pose<'s>(layer: Layer<'s>, posing: Posing, edits: &mut Edits<'s>) -> Result<(), Refusal> {
    let (key, spelling) = posing.spelt();
    if key == "rotation" && layer.given_field("look_at").is_some() {
        return Err(Refusal::because("its `look_at` turns this object"));
    }
    let written: Vec<_> = layer.given_field(key).into_iter().flat_map(Layer::items).collect();
    let (_, lanes) = posing.as_field(written.len());
    if written.len() != lanes.len() {
        let earlier = FIRST_FIELDS.split(|field| *field == key).next().unwrap_or_default();
        return edits.set_field(layer, (key, &spelling), earlier);
    }
    for (number, lane) in written.into_iter().zip(&lanes) {
        let difference = number.f64().map_or(f64::INFINITY, |old| (old - lane).abs());
        // An angle is the same after a whole turn, and has been rounded further.
        let is_angle = key == "rotation" && lanes.len() == 3;
        let is_same = if is_angle { (difference + 0.006) % 360.0 < 0.012 } else { difference < 0.00005 };
        if !is_same {
            edits.push(layer, number.syntax.node().replace(&spell_number(*lane))?);
        }
    }
    Ok(())
}
