//! Reading the types that declarations spell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use subscene_schema::blob::BlobType;
use subscene_schema::{AssetType, EnumType, Field, StructType, Type, TypeError, Variant};

use crate::diagnostic::one_of;
use crate::log::{Log, Problem};
use crate::syntax::Shape;
use crate::values::Layer;

/// The types that take arguments, and how those are written.
pub const COMPOUND: [(&str, &str); 9] = [
    ("Enum", "[\"A\", \"B\"]"),
    ("Array", "type, count"),
    ("Struct", "{ \"field\": type }"),
    ("Named", "\"Name\""),
    ("Blob", "type"),
    ("List", "type"),
    ("Option", "type"),
    ("ShortString", "bytes"),
    ("Asset", "type"),
];

pub type AssetTarget = Arc<OnceLock<Arc<BlobType>>>;
type Names = &'static [&'static str];

pub struct Types<'l, 's> {
    /// Each name, and what follows it.
    pub written: BTreeMap<&'s str, (Layer<'s>, Layer<'s>)>,
    /// `None` for a type with errors.
    pub known: BTreeMap<&'s str, Option<Type>>,
    /// The types being read, to catch one that contains itself.
    reading: Vec<&'s str>,
    /// An asset's type is read last, as it may be the very type that refers to the asset.
    unread_assets: Vec<(AssetTarget, Layer<'s>)>,
    pub log: &'l mut Log<'s>,
}

/// Points at the type of the field at fault.
pub fn place<'s>(error: TypeError, name: Layer<'s>, body: Layer<'s>) -> Problem<'s> {
    let is_faulty = |(key, _): &(Layer<'_>, _)| key.text().ok() == error.field.split('.').next();
    let field = body.field("fields").and_then(|fields| fields.entries().find(is_faulty));
    field.map_or(name, |(_, ty)| ty).error(format!("in `{}`, {error}", name.text().unwrap_or_default()))
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !["true", "false", "inf", "NaN", "_"].contains(&text)
}

/// A name that can be written without quotes.
pub fn identifier(name: Layer<'_>) -> Result<&str, Problem<'_>> {
    let text = name.word()?;
    if is_identifier(text) {
        return Ok(text);
    }
    Err(name
        .error(format!("`{text}` cannot be written as a name in a scene"))
        .help("use letters, digits and `_`, and start with a letter"))
}

/// One name, or a list of them.
pub fn former_names(written: Layer<'_>) -> Result<Names, Problem<'_>> {
    // A type's aliases must last for ever. Each different list is made once, so `watch` does not grow with every bake.
    static LISTS: Mutex<BTreeSet<Names>> = Mutex::new(BTreeSet::new());
    let names: Vec<&str> = match written.list() {
        Ok(names) => names.map(identifier).collect::<Result<_, _>>()?,
        Err(_) => vec![identifier(written)?],
    };
    let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = lists.iter().find(|known| **known == names) {
        return Ok(known);
    }
    let lasting: Names = names.into_iter().map(|name| &*name.to_owned().leak()).collect::<Vec<_>>().leak();
    lists.insert(lasting);
    Ok(lasting)
}

/// Splits `Alias("former", x)` into the former names and `x`. Anything else has none.
fn without_alias(written: Layer<'_>) -> Result<(Names, Layer<'_>), Problem<'_>> {
    if written.name() != "Alias" || written.shape() == Shape::Name {
        return Ok((&[], written));
    }
    match written.items().collect::<Vec<_>>()[..] {
        [names, inner] => Ok((former_names(names)?, inner)),
        _ => Err(written.head().error("this is written `Alias(\"former name\", ..)`")),
    }
}

/// Checks that a field or a variant, with its former names, shares no name with an earlier one.
fn check_names<'s>(
    what: &str,
    key: Layer<'s>,
    aliases: Names,
    taken: &mut BTreeSet<&'s str>,
) -> Result<&'s str, Problem<'s>> {
    let name = identifier(key)?;
    if !taken.insert(name) {
        return Err(key.error(format!("the {what} `{name}` is declared twice")));
    }
    match aliases.iter().find(|alias| !taken.insert(alias)) {
        Some(alias) => Err(key.error(format!("its former name `{alias}` is taken by another {what}"))),
        None => Ok(name),
    }
}

impl<'l, 's> Types<'l, 's> {
    pub fn new(log: &'l mut Log<'s>) -> Self {
        Self { written: BTreeMap::new(), known: BTreeMap::new(), reading: Vec::new(), unread_assets: Vec::new(), log }
    }

    /// Reads every type. What it returns must be kept for as long as their assets are baked.
    pub fn read_all(&mut self) -> Vec<AssetTarget> {
        for name in self.written.keys().copied().collect::<Vec<_>>() {
            self.named(name);
        }
        let mut targets = Vec::new();
        while let Some((target, written)) = self.unread_assets.pop() {
            let Some(ty) = self.ty(written, "", 0) else { continue };
            let checked = BlobType::new(ty).map_err(|error| written.error(format!("this cannot be an asset: {error}")));
            if let Some(ty) = self.log.ok(checked) {
                target.get_or_init(|| ty);
            }
            targets.push(target);
        }
        targets
    }

    /// The type of a component, or a named type.
    pub fn named(&mut self, name: &'s str) -> Option<Type> {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        let (key, body) = self.written[name];
        self.reading.push(name);
        let ty = match (body.field("is"), body.field("fields"), body.field("variants")) {
            (Some(is), ..) => self.ty(is, name, 0),
            (_, Some(fields), _) => self.fields(fields, 0).map(|fields| StructType::new(name, fields).into()),
            (.., Some(variants)) => self.variants(variants, name, 0),
            _ => Some(StructType::new(name, Vec::new()).into()),
        };
        self.reading.pop();
        // Named types can double a type's size at each step, so each is bounded as it is made.
        let bounded = |ty: &Type| {
            ty.check_plain().or_else(|error| if body.field("is").is_some() { ty.check_blob() } else { Err(error) })
        };
        let ty = ty.filter(|ty| self.log.ok(bounded(ty).map_err(|error| place(error, key, body))).is_some());
        self.known.insert(name, ty.clone());
        ty
    }

    fn fields(&mut self, map: Layer<'s>, depth: usize) -> Option<Vec<Field>> {
        let mut taken = BTreeSet::new();
        let mut fields = Vec::new();
        for (key, written) in self.log.ok(map.map())? {
            fields.push(self.field(key, written, &mut taken, depth));
        }
        fields.into_iter().collect()
    }

    fn field(
        &mut self,
        key: Layer<'s>,
        written: Layer<'s>,
        taken: &mut BTreeSet<&'s str>,
        depth: usize,
    ) -> Option<Field> {
        let (aliases, written) = self.log.ok(without_alias(written))?;
        let name = self.log.ok(check_names("field", key, aliases, taken));
        let ty = self.ty(written, "", depth + 1);
        let mut field = Field::new(name?, ty?);
        field.aliases = aliases;
        Some(field)
    }

    /// A list of names, or a map from each name to its fields.
    fn variants(&mut self, written: Layer<'s>, name: &str, depth: usize) -> Option<Type> {
        let mut taken = BTreeSet::new();
        let mut variants = Vec::new();
        if written.shape() == Shape::Map {
            for (key, data) in written.entries() {
                let (aliases, data) = self.log.ok(without_alias(data))?;
                let name = self.log.ok(check_names("variant", key, aliases, &mut taken))?;
                variants.push(Variant::new(name, variants.len() as u8, self.variant_fields(data, depth)?, aliases));
            }
        } else {
            for item in self.log.ok(written.list())? {
                let (aliases, key) = self.log.ok(without_alias(item))?;
                let name = self.log.ok(check_names("variant", key, aliases, &mut taken))?;
                variants.push(Variant::new(name, variants.len() as u8, Vec::new(), aliases));
            }
        }
        Some(EnumType::new(name, variants).into())
    }

    /// A map of named fields, or a list of unnamed ones.
    fn variant_fields(&mut self, data: Layer<'s>, depth: usize) -> Option<Vec<Field>> {
        if data.shape() == Shape::Map {
            return self.fields(data, depth);
        }
        let expected = "a variant's fields, as in `()`, `[F32]` or `{ \"field\": F32 }`";
        let types = self.log.ok(data.list().map_err(|_| data.expected(expected)))?;
        types.enumerate().map(|(index, ty)| Some(Field::new(index.to_string(), self.ty(ty, "", depth + 1)?))).collect()
    }

    fn asset(&mut self, written: Layer<'s>) -> Type {
        let target = AssetTarget::default();
        let asset = AssetType::declared(written.syntax.source().into(), &target);
        self.unread_assets.push((target, written));
        Type::Asset(asset.into())
    }

    fn ty(&mut self, written: Layer<'s>, name: &str, depth: usize) -> Option<Type> {
        if depth + self.reading.len() > 64 {
            return self.log.ok(Err(written.head().error("types nest more than 64 deep")));
        }
        let arguments: Vec<_> = written.items().collect();
        let problem = match (written.name(), &arguments[..]) {
            (word, []) if written.shape() == Shape::Name && Type::from_keyword(word).is_some() => {
                return Type::from_keyword(word);
            }
            ("Blob", &[inner]) => return Some(Type::Blob(self.ty(inner, "", depth + 1)?.into())),
            ("List", &[inner]) => return Some(Type::List(self.ty(inner, "", depth + 1)?.into())),
            ("Option", &[inner]) => return Some(EnumType::option(self.ty(inner, "", depth + 1)?).into()),
            ("Asset", &[inner]) => return Some(self.asset(inner)),
            ("ShortString", &[bytes]) => {
                return Some(Type::ShortString(self.log.ok(bytes.integer((1, u16::MAX.into())))? as u32));
            }
            ("Struct", &[fields]) => return Some(StructType::new(name, self.fields(fields, depth)?).into()),
            ("Array", &[inner, count]) => {
                return Some(Type::Array(
                    self.ty(inner, "", depth + 1)?.into(),
                    self.log.ok(count.integer((0, u32::MAX.into())))? as u32,
                ));
            }
            ("Enum", &[variants]) => return self.variants(variants, name, depth),
            ("Named", &[target]) => match self.log.ok(target.word())? {
                other if self.reading.contains(&other) => {
                    target.error(format!("`{other}` contains itself: {} → {other}", self.reading.join(" → ")))
                }
                other if self.written.contains_key(other) => return self.named(other),
                other => target.error(format!("there is no type `{other}`")).help(one_of(other, self.written.keys())),
            },
            (word, _) if let Some((_, form)) = COMPOUND.iter().find(|(known, _)| *known == word) => {
                written.head().error(format!("this is written `{word}({form})`"))
            }
            ("", _) => written.expected("a type"),
            (word, _) if self.written.contains_key(word) => {
                written.error(format!("there is no type `{word}`")).help(format!("write `Named(\"{word}\")`"))
            }
            (word, _) => {
                let known = Type::KEYWORDS.iter().map(|(keyword, _)| *keyword).chain(COMPOUND.map(|(word, _)| word));
                written.head().error(format!("there is no type `{word}`")).help(one_of(word, known))
            }
        };
        self.log.ok(Err(problem))
    }
}
