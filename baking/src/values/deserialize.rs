//! A serde deserializer over a value's layers, for plugins' authoring types.
//!
//! It holds them to the same rules as declared components: structs merge, unknown fields are errors whatever the type
//! says, numbers must be finite and in range, and every error has a place.

use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};
use subscene_schema::serde_impls::{ASSET_REF, BLOB_REF, ENTITY, PREFAB_ID, SCENE_ID};
use subscene_schema::{PrefabId, SceneId};

use super::references::{FILE, LATE_OBJECT, OBJECT, PREFAB, SCENE, SHORTENED};
use super::{Context, Layer, Layers, merge};
use crate::diagnostic::one_of;
use crate::limits;
use crate::log::Problem;
use crate::syntax::Shape;

/// Reads a `T`, or reports why not. There is at least one layer.
pub fn deserialize<'s, T: DeserializeOwned>(context: &mut Context<'_, 's>, layers: &[Layer<'s>]) -> Option<T> {
    let errors = context.log.errors();
    let value = Value { context, layers: layers.into(), depth: 0 }.read(std::marker::PhantomData);
    if let Err(Fault::Placed(problem)) = value {
        context.log.push(problem);
        return None;
    }
    value.ok().filter(|_| context.log.errors() == errors)
}

enum Fault<'s> {
    /// From serde, which knows no places.
    Unplaced(String),
    MissingField(&'static str),
    Placed(Problem<'s>),
    Reported,
}

impl<'s> From<Problem<'s>> for Fault<'s> {
    fn from(problem: Problem<'s>) -> Self {
        Self::Placed(problem)
    }
}

impl fmt::Debug for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unplaced(message) => f.write_str(message),
            Self::MissingField(field) => write!(f, "the field `{field}` is missing, and has no default"),
            Self::Placed(_) | Self::Reported => f.write_str("this value is not valid"),
        }
    }
}

impl std::error::Error for Fault<'_> {}

impl de::Error for Fault<'_> {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Unplaced(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::MissingField(field)
    }
}

struct Value<'c, 'a, 's> {
    context: &'c mut Context<'a, 's>,
    layers: Layers<'s>,
    depth: usize,
}

type Outcome<'s, T> = Result<T, Fault<'s>>;

impl<'c, 'a, 's> Value<'c, 'a, 's> {
    fn last(&self) -> Layer<'s> {
        merge::whole(&self.layers)
    }

    fn part(&mut self, layers: impl IntoIterator<Item = Layer<'s>>) -> Value<'_, 'a, 's> {
        Value { context: self.context, layers: layers.into_iter().collect(), depth: self.depth + 1 }
    }

    /// Runs `seed`, and gives its errors this value's place.
    fn read<S: DeserializeSeed<'s>>(self, seed: S) -> Outcome<'s, S::Value> {
        let last = self.last();
        if self.depth > limits::VALUE_DEPTH {
            return Err(last
                .head()
                .error(format!("this value is nested more than {} deep", limits::VALUE_DEPTH))
                .into());
        }
        seed.deserialize(self).map_err(|fault| match fault {
            Fault::Unplaced(message) => last.error(message).into(),
            Fault::MissingField(_) => last.head().error(fault.to_string()).into(),
            placed => placed,
        })
    }

    fn open_files(mut self) -> Outcome<'s, Self> {
        self.layers = self.context.open_files(&self.layers).ok_or(Fault::Reported)?;
        Ok(self)
    }

    fn items<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_seq(Parts { parts: self.last().items().map(|item| Layers::from_elem(item, 1)), owner: self })
    }

    /// Visits fields by name, each with the layers that mention it.
    fn entries<V: Visitor<'s>>(self, fields: Vec<(&'s str, Layers<'s>)>, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_map(Fields { fields: fields.into_iter(), next: Layers::new(), owner: self })
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $ty:ty),*) => {$(
        fn $method<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
            visitor.$visit(self.last().integer((<$ty>::MIN.into(), <$ty>::MAX.into()))? as $ty)
        }
    )*};
}

macro_rules! same_as {
    ($($method:ident => $other:ident),*) => {$(
        fn $method<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'s> de::Deserializer<'s> for Value<'_, '_, 's> {
    type Error = Fault<'s>;

    integers!(deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32);
    integers!(deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32);
    integers!(deserialize_u64 visit_u64 u64, deserialize_i64 visit_i64 i64);
    same_as!(deserialize_char => deserialize_str, deserialize_string => deserialize_str);
    same_as!(deserialize_bytes => deserialize_seq, deserialize_byte_buf => deserialize_seq);

    fn deserialize_any<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        let last = self.last();
        match (last.shape(), last.name()) {
            (Shape::Bool(value), _) => visitor.visit_bool(value),
            (Shape::Integer(..0), _) => self.deserialize_i64(visitor),
            (Shape::Integer(_), _) => self.deserialize_u64(visitor),
            (Shape::Float(_), _) => self.deserialize_f64(visitor),
            (Shape::Other, _) => Err(last.expected("a number, text, a name or values in brackets").into()),
            (Shape::BadEscape, _) => self.deserialize_str(visitor),
            (Shape::Name | Shape::Tuple, "None" | "Some") => self.deserialize_option(visitor),
            (Shape::Text(text), _) | (Shape::Name, text) => visitor.visit_borrowed_str(text),
            (Shape::List, _) | (Shape::Tuple, "") => self.items(visitor),
            (Shape::Map, _) | (Shape::Struct, "") => self.deserialize_map(visitor),
            // serde buffers an enum as a map of one entry.
            (_, name) => visitor.visit_map(Named { name: Some(name), owner: Some(self) }),
        }
    }

    fn deserialize_bool<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_bool(self.last().bool()?)
    }

    fn deserialize_f32<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_f32(self.last().float()? as f32)
    }

    fn deserialize_f64<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_f64(self.last().f64()?)
    }

    fn deserialize_str<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_borrowed_str(self.last().text()?)
    }

    fn deserialize_identifier<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_borrowed_str(self.last().word()?)
    }

    fn deserialize_ignored_any<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'s>>(mut self, visitor: V) -> Outcome<'s, V::Value> {
        self.layers = merge::option(&self.layers);
        if self.layers.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        self.deserialize_unit_struct("", visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'s>>(self, _: &'static str, visitor: V) -> Outcome<'s, V::Value> {
        match self.layers.iter().find(|layer| !layer.is_bare()) {
            Some(layer) => Err(layer.error("this takes no fields").into()),
            None => visitor.visit_unit(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'s>>(mut self, name: &'static str, visitor: V) -> Outcome<'s, V::Value> {
        let last = self.last();
        match name {
            OBJECT | LATE_OBJECT => {
                let path = last.object_path().ok_or_else(|| last.expected("`Object(\"path\")`"))?;
                if name == LATE_OBJECT && self.context.scene.is_none() {
                    return visitor.visit_str("");
                }
                // It goes on, to find every object that is missing. With an error, the value is thrown away.
                let object = self.context.object(path);
                visitor.visit_str(&self.context.log.ok(object).map_or(0, |object| object.0).to_string())
            }
            PREFAB => visitor.visit_str(self.context.file("Prefab", last)?.as_str()),
            FILE => visitor.visit_str(self.context.file("File", last)?.as_str()),
            SCENE => visitor.visit_str(&self.context.scene(last)?),
            PREFAB_ID | SCENE_ID if last.is_null() => visitor.visit_u64(0),
            PREFAB_ID => {
                let path = self.context.file("Prefab", last)?;
                let id = PrefabId::of(path.as_str());
                self.context.templates.push((path, last.spot()));
                visitor.visit_u64(id.to_bits())
            }
            SCENE_ID => visitor.visit_u64(SceneId::of(&self.context.scene(last)?).to_bits()),
            ENTITY | BLOB_REF | ASSET_REF => {
                let help = match name {
                    ENTITY => "its plugin must read an `ObjectRef`, and call `Baker::entity_of`",
                    BLOB_REF => "its plugin must read the value itself, and call `Reader::blob`",
                    _ => "its plugin must read a `FileRef`, and call `Baker::asset`",
                };
                Err(last.error("this field's type is a handle, which only a baker can make").help(help).into())
            }
            _ => {
                let is_wrapper = |layer: &Layer<'_>| self.depth == 0 || layer.name() == name;
                let inner: Layers<'s> = self
                    .layers
                    .iter()
                    .map(|layer| layer.only_item().filter(|_| is_wrapper(layer)).unwrap_or(*layer))
                    .collect();
                self.part(inner).read(Newtype(visitor))
            }
        }
    }

    fn deserialize_seq<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        let opened = self.open_files()?;
        opened.last().list().map(drop)?;
        opened.items(visitor)
    }

    fn deserialize_tuple<V: Visitor<'s>>(self, len: usize, visitor: V) -> Outcome<'s, V::Value> {
        match (self.last().shape(), self.last().items().count()) {
            (Shape::Tuple | Shape::List, count) if count == len => self.items(visitor),
            (Shape::Tuple | Shape::List, _) => Err(self.last().wrong_count(&format!("{len} values")).into()),
            _ => Err(self.last().expected(&format!("{len} values in `( )`")).into()),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'s>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Outcome<'s, V::Value> {
        if (name, len) == ("Quat", 4) {
            return visitor.visit_seq(SeqDeserializer::new(self.last().rotation()?.as_quat().to_array().into_iter()));
        }
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'s>>(self, visitor: V) -> Outcome<'s, V::Value> {
        let opened = self.open_files()?;
        // A struct with a flattened field asks for a map.
        if opened.last().shape() == Shape::Struct || opened.last().is_bare() {
            let fields = merge::fields_by_name(&opened.layers);
            return opened.entries(fields, visitor);
        }
        let mut keys = foldhash::HashSet::default();
        if let Some((key, _)) =
            opened.last().map()?.find(|(key, _)| !keys.insert(key.text().unwrap_or(key.syntax.source())))
        {
            return Err(key.error("this key is given twice").into());
        }
        visitor.visit_map(Parts { parts: opened.last().items().map(|item| Layers::from_elem(item, 1)), owner: opened })
    }

    fn deserialize_struct<V: Visitor<'s>>(
        mut self,
        name: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Outcome<'s, V::Value> {
        if self.depth == 0 {
            self.layers = merge::component(&self.layers);
        }
        if name == SHORTENED && self.last().shape() != Shape::Struct {
            let first_field = (known[0], self.layers.clone());
            return self.entries(vec![first_field], visitor);
        }
        let name = if name == SHORTENED { "(..)" } else { name };
        let written_name =
            [self.last().key(), self.last().name(), name].into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        let opened = self.open_files()?;
        let errors = opened.context.log.errors();
        let mut written = merge::Fields::default();
        for layer in &opened.layers {
            written.add_named(
                *layer,
                &|| format!("`{written_name}`"),
                known.iter().copied().enumerate(),
                opened.context.log,
            );
        }
        let fields = known.iter().enumerate().map(|(position, name)| (*name, written.of(position)));
        let fields = fields.filter(|(_, layers)| !layers.is_empty()).collect();
        // A field that is missing because it is misspelt has been reported.
        let misspelt = opened.context.log.errors() > errors;
        opened
            .entries(fields, visitor)
            .map_err(|fault| if misspelt && matches!(fault, Fault::MissingField(_)) { Fault::Reported } else { fault })
    }

    fn deserialize_enum<V: Visitor<'s>>(
        self,
        owner: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Outcome<'s, V::Value> {
        let opened = if known.contains(&"File") { self } else { self.open_files()? };
        let (name, last) = merge::variant(&opened.layers)?;
        if !known.contains(&name) {
            let owner = if last.key().is_empty() { owner } else { last.key() };
            return Err(last
                .head()
                .error(format!("`{owner}` has no variant `{name}`"))
                .help(one_of(name, known))
                .into());
        }
        visitor
            .visit_enum(Named { name: Some(name), owner: Some(Value { layers: Layers::from_elem(last, 1), ..opened }) })
    }
}

struct Newtype<V>(V);

impl<'s, V: Visitor<'s>> DeserializeSeed<'s> for Newtype<V> {
    type Value = V::Value;

    fn deserialize<D: de::Deserializer<'s>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(inner)
    }
}

/// A list's elements, or a map's keys and values in turn.
struct Parts<'c, 'a, 's, I> {
    parts: I,
    owner: Value<'c, 'a, 's>,
}

impl<'s, I: Iterator<Item = Layers<'s>>> de::SeqAccess<'s> for Parts<'_, '_, 's, I> {
    type Error = Fault<'s>;

    fn next_element_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, Option<S::Value>> {
        self.parts.next().map(|layers| self.owner.part(layers).read(seed)).transpose()
    }
}

impl<'s, I: Iterator<Item = Layers<'s>>> de::MapAccess<'s> for Parts<'_, '_, 's, I> {
    type Error = Fault<'s>;

    fn next_key_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, S::Value> {
        self.next_key_seed(seed)?.ok_or_else(|| de::Error::custom("a key has no value"))
    }
}

struct Fields<'c, 'a, 's> {
    fields: std::vec::IntoIter<(&'s str, Layers<'s>)>,
    next: Layers<'s>,
    owner: Value<'c, 'a, 's>,
}

impl<'s> de::MapAccess<'s> for Fields<'_, '_, 's> {
    type Error = Fault<'s>;

    fn next_key_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, Option<S::Value>> {
        let Some((name, layers)) = self.fields.next() else { return Ok(None) };
        self.next = layers;
        seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, S::Value> {
        self.owner.part(std::mem::take(&mut self.next)).read(seed)
    }
}

/// A variant, with its data.
struct Named<'c, 'a, 's> {
    name: Option<&'s str>,
    owner: Option<Value<'c, 'a, 's>>,
}

impl<'c, 'a, 's> de::EnumAccess<'s> for Named<'c, 'a, 's> {
    type Error = Fault<'s>;
    type Variant = Value<'c, 'a, 's>;

    fn variant_seed<S: DeserializeSeed<'s>>(mut self, seed: S) -> Outcome<'s, (S::Value, Self::Variant)> {
        de::MapAccess::next_key_seed(&mut self, seed)?
            .zip(self.owner)
            .ok_or_else(|| de::Error::custom("expected a variant"))
    }
}

impl<'s> de::MapAccess<'s> for Named<'_, '_, 's> {
    type Error = Fault<'s>;

    fn next_key_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, Option<S::Value>> {
        self.name.take().map(|name| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'s>>(&mut self, seed: S) -> Outcome<'s, S::Value> {
        let mut owner = self.owner.take().ok_or(Fault::Unplaced("a variant has one value".into()))?;
        match (owner.last().only_item(), owner.last().shape()) {
            (Some(item), _) => owner.part([item]).read(seed),
            (_, Shape::Struct) => {
                let fields = merge::fields_by_name(&owner.layers).into_iter();
                seed.deserialize(de::value::MapAccessDeserializer::new(Fields { fields, next: Layers::new(), owner }))
            }
            _ => {
                let parts = owner.last().items().map(|item| Layers::from_elem(item, 1));
                seed.deserialize(de::value::SeqAccessDeserializer::new(Parts { parts, owner }))
            }
        }
    }
}

impl<'s> de::VariantAccess<'s> for Value<'_, '_, 's> {
    type Error = Fault<'s>;

    fn unit_variant(self) -> Outcome<'s, ()> {
        if self.last().items().next().is_none() {
            Ok(())
        } else {
            Err(self.last().error("this variant takes no fields").into())
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'s>>(mut self, seed: S) -> Outcome<'s, S::Value> {
        self.part([self.last().only_item().unwrap_or(self.last())]).read(seed)
    }

    fn tuple_variant<V: Visitor<'s>>(self, len: usize, visitor: V) -> Outcome<'s, V::Value> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'s>>(self, fields: &'static [&'static str], visitor: V) -> Outcome<'s, V::Value> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}
