//! [`NewObject`]: an object that code makes. It is written out as RON and parsed like any other, so overrides,
//! references and checks treat it no differently.

use std::fmt::{self, Write};

use glam::{DQuat, DVec3, Quat, Vec3};
use subscene_runtime::transform::LocalTransform;
use subscene_schema::names;

use crate::transform_usage::TransformUsageFlags;
use crate::values::{PrefabRef, quoted};

/// An object for a generator or an importer to return. Its fields mean what they do in a scene.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NewObject {
    fields: Vec<(&'static str, String)>,
    components: Vec<String>,
    children: Vec<NewObject>,
}

impl NewObject {
    /// An object with this name. Derive it from the input, not from a running count, and it will survive edits.
    pub fn named(name: &str) -> Self {
        Self::default().with("name", quoted(name))
    }

    /// A name from another tool, changed as little as it takes for a scene to allow it: `a/b` becomes `a_b`.
    pub fn legal_name(name: &str) -> String {
        names::made_legal(name).into()
    }

    /// Says that its name depends on its place among its siblings, as `Tree (2)` does. Whatever then names it gets a warning,
    /// since an edit may give the name to another.
    pub fn named_by_position(self) -> Self {
        self.with("named_by_position", "true".into())
    }

    /// For an importer: says which of its file's [`Model::nodes`](crate::Model::nodes) this is, so that it can be animated.
    pub fn model_node(self, node: usize) -> Self {
        self.with("model_node", node.to_string())
    }

    /// Sets any field that a scene's object can have, to this RON.
    #[doc(hidden)]
    pub fn with(mut self, key: &'static str, value: String) -> Self {
        self.fields.retain(|(given, _)| *given != key);
        self.fields.push((key, value));
        self
    }

    /// Makes it an instance of a prefab.
    pub fn prefab(self, prefab: &PrefabRef) -> Self {
        self.with("prefab", quoted(&format!("/{}", prefab.0)))
    }

    /// Scales, turns and moves it as a whole, on top of the transform that its prefab's root has: a log that lies down still
    /// does. `position`, `rotation` and `scale` replace the root's instead.
    pub fn placed(self, placement: LocalTransform) -> Self {
        let LocalTransform { position, rotation, scale } = placement;
        self.with("placement", format!("({:?}, {:?}, {scale:?})", position.to_array(), rotation.to_array()))
    }

    /// Sets its position.
    pub fn position(self, position: Vec3) -> Self {
        self.with("position", format!("{:?}", position.to_array()))
    }

    /// Sets its rotation.
    pub fn rotation(self, rotation: Quat) -> Self {
        self.with("rotation", format!("{:?}", rotation.to_array()))
    }

    /// Sets its scale.
    pub fn scale(self, scale: Vec3) -> Self {
        self.with("scale", format!("{:?}", scale.to_array()))
    }

    /// Sets its position, rotation and scale in double precision, which is how a scene's own are read and multiplied.
    pub fn precise_transform(self, position: DVec3, rotation: DQuat, scale: DVec3) -> Self {
        self.with("position", format!("{:?}", position.to_array()))
            .with("rotation", format!("{:?}", rotation.to_array()))
            .with("scale", format!("{:?}", scale.to_array()))
    }

    /// Requests transform usage flags on it.
    pub fn usage(self, usage: TransformUsageFlags) -> Self {
        self.with("usage", format!("[{}]", usage.to_string().replace(" |", ",")))
    }

    /// Puts it and its descendants in a streaming section.
    pub fn section(self, section: u32) -> Self {
        self.with("section", section.to_string())
    }

    /// Adds a component, written as in a scene: `"Health(max: 80)"`. `Object` paths start below the generator's object
    /// or the imported root, and file paths at the file that holds the generator, or is imported.
    pub fn component(mut self, ron: impl Into<String>) -> Self {
        self.components.push(ron.into());
        self
    }

    /// Adds a child.
    pub fn child(mut self, child: NewObject) -> Self {
        self.children.push(child);
        self
    }

    /// Undoes [`named_by_position`](Self::named_by_position), and says whether that had been called.
    pub(super) fn take_named_by_position(&mut self) -> bool {
        self.fields.extract_if(.., |(key, _)| *key == "named_by_position").count() > 0
    }

    pub(super) fn write(&self, out: &mut String) -> fmt::Result {
        out.push('(');
        for (key, value) in &self.fields {
            write!(out, "{key}: {value}, ")?;
        }
        if !self.components.is_empty() {
            // A line each, in case one ends in a comment.
            write!(out, "components: [{}\n], ", self.components.join("\n,"))?;
        }
        if !self.children.is_empty() {
            out.push_str("children: [");
            for child in &self.children {
                child.write(out)?;
                out.push(',');
            }
            out.push(']');
        }
        out.write_char(')')
    }
}
