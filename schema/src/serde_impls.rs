//! serde for the handles, which are their bits, and for short strings.
//!
//! Each handle asks for a newtype with a name of its own. That lets the baker read `Prefab("file")` where a `PrefabId` is wanted.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::{Serialize, Serializer};

use crate::renumbering::RENUMBERING;
use crate::{AssetRef, BlobRef, Entity, PrefabId, SceneId, ShortString};

pub const ENTITY: &str = "SubsceneEntity";
pub const BLOB_REF: &str = "SubsceneBlobRef";
pub const ASSET_REF: &str = "SubsceneAssetRef";
pub const PREFAB_ID: &str = "SubscenePrefabId";
pub const SCENE_ID: &str = "SubsceneSceneId";

fn renumbered(kind: &str, bits: u64) -> u64 {
    RENUMBERING.with_borrow_mut(|renumbering| match (renumbering, kind) {
        (Some(renumbering), ENTITY) => {
            let entity = Entity::from_bits(bits);
            renumbering.seen_entities.push(entity);
            renumbering.entities.get(&entity).map_or(0, |other| other.to_bits())
        }
        (Some(renumbering), BLOB_REF | ASSET_REF) => {
            renumbering.seen_blobs.push(bits);
            bits
        }
        _ => bits,
    })
}

struct Bits;

impl<'de> Visitor<'de> for Bits {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the 64 bits of a handle")
    }

    fn visit_u64<E>(self, bits: u64) -> Result<u64, E> {
        Ok(bits)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<u64, D::Error> {
        u64::deserialize(inner)
    }
}

macro_rules! as_bits {
    ($($handle:ident $(<$marker:ident>)? => $name:ident),*) => {$(
        impl$(<$marker>)? Serialize for $handle$(<$marker>)? {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_newtype_struct($name, &renumbered($name, self.to_bits()))
            }
        }

        impl<'de, $($marker)?> Deserialize<'de> for $handle$(<$marker>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_newtype_struct($name, Bits).map(|bits| Self::from_bits(renumbered($name, bits)))
            }
        }
    )*};
}

as_bits!(Entity => ENTITY, BlobRef<T> => BLOB_REF, AssetRef<T> => ASSET_REF, PrefabId => PREFAB_ID, SceneId => SCENE_ID);

impl<const N: usize> Serialize for ShortString<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for ShortString<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
