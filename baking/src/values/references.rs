//! Fields that name an object, a prefab, a file or a scene.
//!
//! What they mean depends on where they were written, which serde has no way to pass. So each asks for a newtype
//! with a reserved name, and Subscene's deserializer answers with the resolved value.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use subscene_schema::SceneId;

use super::{Context, Layer};
use crate::log::Problem;
use crate::path::SourcePath;

/// An object of the scene being baked. As a field, it is written `Object("path")` or `Child("path")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef(pub(crate) u32);

/// A prefab or model file. As a field, it is written `Prefab("file")`, or just `"file"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrefabRef(pub(crate) SourcePath);

/// Any file. As a field, it is written `File("file")`, or just `"file"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileRef(pub(crate) SourcePath);

/// Another scene, which is known to exist. As a field, it is written `Scene("file")`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SceneRef(String);

/// An object that a generator's value names. It is `None` while the generator runs, as the scene is not yet known.
#[derive(Clone, Copy)]
pub struct LateObjectRef(pub Option<ObjectRef>);

/// An `Object("path")` or a `Child("path")`, as it is written.
#[derive(Clone, Copy)]
pub struct ObjectPath<'s> {
    pub string: Layer<'s>,
    /// Whether it is a `Child(..)`.
    pub is_below_owner: bool,
}

impl<'s> Layer<'s> {
    #[inline]
    pub fn object_path(self) -> Option<ObjectPath<'s>> {
        let string = self.call("Object").or_else(|| self.call("Child"))?;
        Some(ObjectPath { string, is_below_owner: self.name() == "Child" })
    }
}

impl ObjectRef {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl FileRef {
    /// The file at this path under the scenes folder.
    pub fn new(path: &str) -> Self {
        Self(SourcePath::new(path))
    }

    /// Its path under the scenes folder.
    pub fn path(&self) -> &str {
        self.0.as_str()
    }

    /// The file that `path` would name if it were written in this one.
    pub fn sibling(&self, path: &str) -> Self {
        Self(self.0.resolve(path))
    }
}

impl From<FileRef> for PrefabRef {
    fn from(file: FileRef) -> Self {
        Self(file.0)
    }
}

impl SceneRef {
    /// What a component stores.
    pub fn id(&self) -> SceneId {
        SceneId::of(&self.0)
    }
}

pub(super) const OBJECT: &str = "$subscene::Object";
pub(super) const LATE_OBJECT: &str = "$subscene::LateObject";
/// The name of a struct that may also be written as the value of its first field alone.
pub(super) const SHORTENED: &str = "$subscene::Shortened";
/// The name of a newtype around a clip's name, which an editor can then complete.
pub(super) const CLIP: &str = "$subscene::Clip";
pub(super) const PREFAB: &str = "$subscene::Prefab";
pub(super) const FILE: &str = "$subscene::File";
pub(super) const SCENE: &str = "$subscene::Scene";

struct Resolved;

impl Visitor<'_> for Resolved {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a reference, which cannot be read inside an untagged enum or a flattened struct")
    }

    fn visit_str<E>(self, resolved: &str) -> Result<String, E> {
        Ok(resolved.into())
    }
}

macro_rules! resolved {
    ($($ty:ident, $token:ident, $parse:expr;)*) => {$(
        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let resolved = deserializer.deserialize_newtype_struct($token, Resolved)?;
                $parse(resolved).map(Self).ok_or_else(|| de::Error::custom("this is not a resolved reference"))
            }
        }
    )*};
}

resolved! {
    ObjectRef, OBJECT, |index: String| index.parse().ok();
    LateObjectRef, LATE_OBJECT, |index: String| Some(index.parse().ok().map(ObjectRef));
    PrefabRef, PREFAB, |path: String| Some(SourcePath::new(&path));
    FileRef, FILE, |path: String| Some(SourcePath::new(&path));
    SceneRef, SCENE, Some;
}

impl<'s> Context<'_, 's> {
    pub(super) fn object(&mut self, path: ObjectPath<'s>) -> Result<ObjectRef, Problem<'s>> {
        let scene = self.scene.ok_or_else(|| path.string.error("an object cannot be referred to from here"))?;
        let object = scene.resolve(path, self.owner, self.log)?;
        self.objects.push(object);
        Ok(object)
    }

    /// The file that `wrapper("file")` or a bare string names.
    pub(super) fn file(&mut self, wrapper: &str, layer: Layer<'s>) -> Result<SourcePath, Problem<'s>> {
        let name = layer.call(wrapper).or(layer.is_string().then_some(layer));
        let name = name.ok_or_else(|| layer.expected(&format!("`{wrapper}(\"file\")`")))?;
        self.files.push((name.path()?, name.spot()));
        name.path()
    }

    pub(super) fn scene(&mut self, layer: Layer<'s>) -> Result<String, Problem<'s>> {
        let path = self.file("Scene", layer)?;
        if path.scene_name().is_none() {
            return Err(layer
                .error(format!("`{path}` is not a scene"))
                .help("name a `*.subscene.ron` file in the scenes folder"));
        }
        // A scene is named as its file is, however its accents are written here.
        let real = self
            .sources
            .check_exists(&path, &mut self.log.inputs)
            .and_then(|()| self.sources.folder.true_spelling(&path));
        let real = real.map_err(|cause| layer.error(cause.message).help(cause.help))?;
        Ok(real.scene_name().unwrap_or_default().into())
    }
}

/// As a scene would name it from any folder, quotes included: for [`NewObject::component`](crate::NewObject::component).
impl fmt::Display for FileRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&format!("/{}", self.0)))
    }
}

/// A string as RON.
pub fn quoted(text: &str) -> String {
    ron::to_string(text).expect("any string can be written")
}
