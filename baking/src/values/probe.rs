//! Learning what a serde type accepts, by starting to read one and seeing what it asks for.
//!
//! A probe goes down one path of fields, variants and elements, and stops there with an "error" that is the answer. So no value is ever
//! made, and a type's `Deserialize` stays the only description of it.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};
use subscene_schema::serde_impls::{PREFAB_ID, SCENE_ID};

use super::Color;
use super::references::{CLIP, FILE, LATE_OBJECT, OBJECT, PREFAB, SCENE, SHORTENED};

/// What the type at the end of a path asks for. The next step of a longer path is a position among its parts.
#[derive(Debug)]
pub struct Asked {
    pub request: Request,
    pub rust_type: &'static str,
}

#[derive(Debug)]
pub enum Request {
    /// It decides by what is written, or could not be reached.
    Anything,
    Bool,
    /// The least and the greatest.
    Integer(i128, i128),
    Float,
    Text,
    Vector {
        lanes: u8,
        is_whole: bool,
    },
    Rotation,
    Color,
    Object,
    Prefab,
    File,
    Scene,
    Clip,
    Option,
    List,
    /// Its parts are the key and the value.
    Map,
    Tuple(usize),
    Struct {
        fields: &'static [&'static str],
        is_shortened: bool,
    },
    Enum(&'static [&'static str]),
}

pub type ProbeFn = fn(&[usize]) -> Asked;

pub fn probe<T: DeserializeOwned>(path: &[usize]) -> Asked {
    T::deserialize(Probe(path)).err().unwrap_or(Asked::UNKNOWN)
}

impl Asked {
    const UNKNOWN: Self = Self { request: Request::Anything, rust_type: "" };
}

impl fmt::Display for Asked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for Asked {}

impl de::Error for Asked {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::UNKNOWN
    }
}

fn answer<T>(request: Request) -> Result<T, Asked> {
    Err(Asked { request, rust_type: std::any::type_name::<T>() })
}

/// The steps that are still to be taken.
#[derive(Clone, Copy)]
struct Probe<'p>(&'p [usize]);

impl<'p> Probe<'p> {
    /// The next step, or at the end of the path, the answer.
    fn step<T>(self, request: Request) -> Result<Step<'p>, Asked> {
        let Some((position, rest)) = self.0.split_first() else {
            return Err(Asked { request, rust_type: std::any::type_name::<T>() });
        };
        Ok(Step { position: *position, name: None, rest: Probe(rest) })
    }
}

macro_rules! plain {
    ($($method:ident => $request:expr),*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Asked> {
            answer($request)
        }
    )*};
}

macro_rules! integers {
    ($($method:ident $ty:ty),*) => {
        plain!($($method => Request::Integer(<$ty>::MIN.into(), <$ty>::MAX.into())),*);
    };
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Asked;

    integers!(deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64);
    integers!(deserialize_i8 i8, deserialize_i16 i16, deserialize_i32 i32, deserialize_i64 i64);
    plain!(deserialize_f32 => Request::Float, deserialize_f64 => Request::Float);
    plain!(deserialize_char => Request::Text, deserialize_str => Request::Text, deserialize_string => Request::Text);
    plain!(deserialize_bytes => Request::Anything, deserialize_byte_buf => Request::Anything);
    serde::forward_to_deserialize_any!(identifier ignored_any unit unit_struct);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Asked> {
        let is_color = std::any::type_name::<V::Value>() == std::any::type_name::<Color>();
        answer(if is_color { Request::Color } else { Request::Anything })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Asked> {
        answer(Request::Bool)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_some(self.step::<V::Value>(Request::Option)?.rest)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Asked> {
        match name {
            OBJECT | LATE_OBJECT => answer(Request::Object),
            PREFAB | PREFAB_ID => answer(Request::Prefab),
            SCENE | SCENE_ID => answer(Request::Scene),
            FILE => answer(Request::File),
            CLIP => answer(Request::Clip),
            _ => visitor.visit_newtype_struct(self.step::<V::Value>(Request::Tuple(1))?.rest),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_seq(self.step::<V::Value>(Request::List)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_seq(self.step::<V::Value>(Request::Tuple(len))?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, name: &str, len: usize, visitor: V) -> Result<V::Value, Asked> {
        match std::any::type_name::<V::Value>().starts_with("glam::") {
            true if name == "Quat" => answer(Request::Rotation),
            true => answer(Request::Vector { lanes: len as u8, is_whole: name.starts_with(['I', 'U']) }),
            false => self.deserialize_tuple(len, visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_map(self.step::<V::Value>(Request::Map)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        let step = self.step::<V::Value>(Request::Struct { fields, is_shortened: name == SHORTENED })?;
        visitor.visit_map(Step { name: fields.get(step.position).copied(), ..step })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        let step = self.step::<V::Value>(Request::Enum(variants))?;
        visitor.visit_enum(Step { name: variants.get(step.position).copied(), ..step })
    }
}

/// One step into a value's parts.
struct Step<'p> {
    position: usize,
    /// That of the field or the variant.
    name: Option<&'static str>,
    rest: Probe<'p>,
}

impl<'de> de::SeqAccess<'de> for Step<'_> {
    type Error = Asked;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Asked> {
        if self.position == 0 {
            return seed.deserialize(self.rest).map(Some);
        }
        self.position -= 1;
        seed.deserialize(Filler).map_err(|_| Asked::UNKNOWN).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Step<'_> {
    type Error = Asked;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Asked> {
        match self.name {
            Some(name) => seed.deserialize(StrDeserializer::new(name)).map(Some),
            None => de::SeqAccess::next_element_seed(self, seed),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Asked> {
        // A type that ignores its value would ask for the same key for ever.
        seed.deserialize(self.rest).and(Err(Asked::UNKNOWN))
    }
}

impl<'de, 'p> de::EnumAccess<'de> for Step<'p> {
    type Error = Asked;
    type Variant = Probe<'p>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'p>), Asked> {
        Ok((seed.deserialize(StrDeserializer::<Asked>::new(self.name.unwrap_or_default()))?, self.rest))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Asked;

    fn unit_variant(self) -> Result<(), Asked> {
        answer(Request::Tuple(0))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Asked> {
        seed.deserialize(self.step::<()>(Request::Tuple(1))?.rest)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Asked> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Asked> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}

/// Any simple value: a map's key, or an element, that must come before the one that is wanted.
struct Filler;

impl<'de> de::Deserializer<'de> for Filler {
    type Error = Asked;

    serde::forward_to_deserialize_any! {
        u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_u8(1)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_bool(true)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        // It also passes for a character, a path, or an object's number.
        visitor.visit_str("1")
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Asked> {
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Asked> {
        let is_reference = [OBJECT, PREFAB, FILE, SCENE].contains(&name);
        if is_reference { self.deserialize_str(visitor) } else { visitor.visit_newtype_struct(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Asked> {
        visitor.visit_enum(StrDeserializer::new(variants.first().copied().unwrap_or_default()))
    }
}
