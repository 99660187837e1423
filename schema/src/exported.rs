//! A game's own types, as it exports them for `bake`, and the form in which their values are baked.
//!
//! A value is baked as JSON, with only the fields that were written. The game, which has the defaults, supplies the rest.
//!
//! | Form | JSON |
//! |---|---|
//! | A struct | An object. Unnamed fields are `"0"`, `"1"` and so on. |
//! | An enum | `{"Variant": fields}`. A whole component may be `null`, for its default. |
//! | An option, a list, an array, a vector | An array |
//! | A map | An array of `[key, value]` |
//! | A rotation; a colour | A quaternion; linear red, green, blue and alpha |
//! | An entity | `{"$link": n}`, where `n` is the position of the [`Part`] that holds it |

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{BlobRef, Entity, Field, Kind, Layout, StructType, Type, TypeError};

/// The name around an export, in a `*.components.ron` file.
pub const WRAPPER: &str = "Exported";
/// A baked component's name is this, and then its type's path.
pub const PREFIX: &str = "reflected::";
/// The one key of an entity in JSON.
pub const LINK: &str = "$link";

/// Types refer to each other by their paths.
#[derive(Deserialize)]
#[serde(rename = "Exported")]
pub struct Export {
    /// What writes the file again.
    pub command: String,
    /// The folder at which asset paths start, from this file's.
    pub assets: Option<String>,
    /// Each with a hash of its form, and of those within it.
    pub components: BTreeMap<String, u64>,
    pub types: BTreeMap<String, Form>,
}

/// Each field's name and type.
pub type Fields = Vec<(String, String)>;

/// How a type's values are written.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub enum Form {
    Bool,
    /// The least and the greatest.
    Integer(i64, u64),
    F32,
    F64,
    Text,
    Char,
    Seconds,
    /// The type of a lane, and how many there are.
    Vector(String, u32),
    /// A newtype of a vector with this many lanes, whose length must be 1.
    Direction(u32),
    Rotation,
    Color,
    Entity,
    /// An asset's path.
    Handle,
    Struct {
        has_default: bool,
        fields: Fields,
    },
    Enum {
        has_default: bool,
        variants: Vec<(String, Fields)>,
    },
    Option(String),
    List(String),
    Array(String, u32),
    Map(String, String),
    /// It cannot be written.
    Opaque,
}

impl Form {
    /// Whether a field of this form may be left out even where nothing has a default, and is then empty.
    pub fn can_be_empty(&self) -> bool {
        matches!(self, Self::Option(_) | Self::List(_) | Self::Map(..))
    }
}

/// A baked value is a buffer of these, as a blob cannot hold an entity. The first has the JSON, and each may have one link.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub json: BlobRef<String>,
    /// The hash that the export gave for the type.
    pub form: u64,
    pub link: Entity,
}

impl Part {
    pub fn layout(type_path: &str) -> Result<Layout, TypeError> {
        let fields = vec![
            Field::new("json", Type::Blob(Type::String.into())),
            Field::new("form", Type::U64),
            Field::new("link", Type::Entity),
        ];
        let ty = StructType::new("Part", fields).into();
        Layout::new(format!("{PREFIX}{type_path}"), Kind::Buffer { capacity: 1 }, false, ty)
    }

    pub fn append_to(self, bytes: &mut Vec<u8>) {
        for word in [self.json.to_bits(), self.form, self.link.to_bits()] {
            bytes.extend(word.to_le_bytes());
        }
    }

    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        let mut parts = Vec::new();
        for words in bytes.as_chunks::<8>().0.as_chunks::<3>().0 {
            let [json, form, link] = words.map(u64::from_le_bytes);
            parts.push(Self { json: BlobRef::from_bits(json), form, link: Entity::from_bits(link) });
        }
        parts
    }
}

/// A path with no modules, in it or in its arguments: `Vec<Item>`.
pub fn short_path(path: &str) -> String {
    let mut short = String::new();
    for piece in path.split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':')) {
        short.push_str(piece.rsplit("::").next().unwrap_or(piece));
    }
    short
}
