//! Reading `*.components.ron` files.

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_schema::blob::Writer;
use subscene_schema::{EnumType, Field, Kind, Layout, StructType, Type, TypeError, Variant};

use super::{Catalog, Data, usage_flags};
use crate::diagnostic::one_of;
use crate::log::{Log, Problem};
use crate::path::{FileKind, SourcePath};
use crate::read::Sources;
use crate::syntax::Shape;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{Context, Encoder, IgnoredReferents, Layer};

const KEYS: [&str; 8] = ["fields", "usage", "defaults", "kind", "enableable", "capacity", "is", "doc"];

struct Declarations<'l, 's> {
    /// Each name, and what follows it.
    written: BTreeMap<&'s str, (Layer<'s>, Layer<'s>)>,
    /// `None` for a type with errors.
    types: BTreeMap<&'s str, Option<Type>>,
    /// The types being read, to catch one that contains itself.
    reading: Vec<&'s str>,
    log: &'l mut Log<'s>,
}

pub fn declare<'s>(catalog: &mut Catalog<'s>, sources: &'s Sources<'s>, files: &[SourcePath], log: &mut Log<'s>) {
    let mut declarations = Declarations { written: BTreeMap::new(), types: BTreeMap::new(), reading: Vec::new(), log };
    for path in files {
        if declarations.read_file(sources, path).is_none() {
            catalog.incomplete = true;
            distrust_names_in(path, catalog, sources, declarations.log);
        }
    }
    // Before any other type is read, so that all which use a faulty one have errors too.
    for (name, (_, body)) in &declarations.written {
        if !check_keys(*body, declarations.log) {
            declarations.types.insert(name, None);
        }
    }
    for (name, (key, body)) in declarations.written.clone() {
        let ty = declarations.named(name);
        if body.field("is").is_none() {
            add_component(catalog, sources, (name, key, body), ty, declarations.log);
        }
    }
}

/// A file that cannot be read may declare a name that otherwise means a plugin's component. A scene that uses the name must
/// keep its last good output, and not be baked with the other meaning.
fn distrust_names_in<'s>(path: &SourcePath, catalog: &mut Catalog<'s>, sources: &Sources<'_>, log: &mut Log<'s>) {
    let bytes = sources.bytes(path, &mut log.inputs).ok();
    let mut shadowed = Vec::new();
    for entry in &catalog.entries {
        let mut names: Vec<&str> = entry.aliases().collect();
        names.push(entry.short_name());
        for name in names {
            if bytes.is_none_or(|bytes| crate::syntax::mentions(bytes, &format!("\"{name}\""))) {
                shadowed.push(name.to_owned());
            }
        }
    }
    for name in shadowed {
        let id = catalog.entry_for(&name, path.as_str(), "");
        catalog.entries[id as usize].broken = true;
    }
}

/// Whether a declaration has only keys that it may.
fn check_keys<'s>(body: Layer<'s>, log: &mut Log<'s>) -> bool {
    let errors = log.errors();
    body.named_fields("a declaration", KEYS, log);
    if let Some(is) = body.field("is")
        && let Some(other) = body.items().find(|item| !["is", "doc"].contains(&item.key()))
    {
        log.push(
            other.key_spot().error("a named type takes only `is`").note("it is one because of `is`", is.key_spot()),
        );
    }
    log.errors() == errors
}

/// `ty` is `None` if it has errors.
fn add_component<'s>(
    catalog: &mut Catalog<'s>,
    sources: &'s Sources<'s>,
    (name, key, body): (&str, Layer<'s>, Layer<'s>),
    ty: Option<Type>,
    log: &mut Log<'s>,
) {
    let errors = log.errors();
    let [_, usage, defaults, kind, enableable, capacity, _, doc] = body.named_fields("a declaration", KEYS, log);
    let usage = usage.and_then(|list| log.ok(usage_flags(list))).unwrap_or(TransformUsageFlags::NONE);
    let enableable = enableable.and_then(|flag| log.ok(flag.bool())).unwrap_or(false);
    let doc = doc.and_then(|doc| log.ok(doc.text())).unwrap_or_default();
    let kind = log.ok(read_kind(kind, capacity, ty.as_ref().map_or(0, Type::size)));
    let layout = ty.zip(kind).and_then(|(ty, kind)| {
        log.ok(Layout::new(name, kind, enableable, ty).map_err(|error| place(error, key, body)))
    });
    let id = catalog.entry_for(name, key.syntax.document.path.as_str(), doc);
    let entry = &mut catalog.entries[id as usize];
    if entry.data.is_some() {
        log.push(
            key.error(format!("the plugin `{}` already registers `{name}`", entry.origin))
                .help("remove this declaration"),
        );
    }
    entry.data = layout.map(|layout| data(layout, usage, defaults, sources, log));
    entry.broken |= entry.data.is_none() || log.errors() > errors;
}

/// Evaluates the defaults, which also checks them.
fn data<'s>(
    layout: Layout,
    usage: TransformUsageFlags,
    defaults: Option<Layer<'s>>,
    sources: &'s Sources<'s>,
    log: &mut Log<'s>,
) -> Data<'s> {
    let mut zero = vec![0; layout.size()];
    layout.ty().write_default(&mut zero);
    let mut context = Context::new(sources, log);
    let mut referents = IgnoredReferents::default();
    let mut writer = Writer::new(0);
    Encoder::new(&mut context, &mut referents).element(&layout, &zero, defaults.as_slice(), &mut writer);
    Data {
        layout: Arc::new(layout),
        rust: None,
        usage,
        default: writer.finish(),
        written_default: defaults.map(|layer| layer.syntax),
        default_has_referents: referents.were_met,
    }
}

fn read_kind<'s>(kind: Option<Layer<'s>>, capacity: Option<Layer<'s>>, element_size: u32) -> Result<Kind, Problem<'s>> {
    const KINDS: [&str; 4] = ["Plain", "Buffer", "Shared", "Chunk"];
    match (kind.map(Layer::word).transpose()?.unwrap_or("Plain"), capacity) {
        ("Buffer", None) => Ok(Kind::Buffer { capacity: Kind::default_capacity(element_size as usize) }),
        ("Buffer", Some(capacity)) => Ok(Kind::Buffer { capacity: capacity.integer((0, u16::MAX.into()))? as u32 }),
        (name, Some(capacity)) if KINDS.contains(&name) => {
            Err(capacity.key_spot().error("only a `kind: Buffer` has a capacity"))
        }
        ("Plain", _) => Ok(Kind::Plain),
        ("Shared", _) => Ok(Kind::Shared),
        ("Chunk", _) => Ok(Kind::Chunk),
        (name, _) => Err(kind
            .expect("the default is known")
            .error(format!("there is no kind `{name}`"))
            .help(one_of(name, KINDS))),
    }
}

/// Points at the type of the field at fault.
fn place<'s>(error: TypeError, name: Layer<'s>, body: Layer<'s>) -> Problem<'s> {
    let is_faulty = |(key, _): &(Layer<'_>, _)| key.text().ok() == error.field.split('.').next();
    let field = body.field("fields").and_then(|fields| fields.entries().find(is_faulty));
    field.map_or(name, |(_, ty)| ty).error(format!("in `{}`, {error}", name.text().unwrap_or_default()))
}

/// A name that can be written without quotes.
fn identifier(name: Layer<'_>) -> Result<&str, Problem<'_>> {
    let text = name.word()?;
    let is_identifier = text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier && !["true", "false", "inf", "NaN", "_"].contains(&text) {
        return Ok(text);
    }
    Err(name
        .error(format!("`{text}` cannot be written as a name in a scene"))
        .help("use letters, digits and `_`, and start with a letter"))
}

impl<'s> Declarations<'_, 's> {
    fn read_file(&mut self, sources: &'s Sources<'s>, path: &SourcePath) -> Option<()> {
        let root = Layer::root_of(self.log.open_by_itself(sources, path)?);
        self.log.ok(root.check_wrapper(FileKind::Components))?;
        let map =
            root.only_item().ok_or_else(|| root.head().error("this is written `Components({ \"Name\": (..), .. })`"));
        for (key, body) in self.log.ok(map.and_then(Layer::map))? {
            let Some(name) = self.log.ok(identifier(key)) else { continue };
            let Some((first, _)) = self.written.get(name) else {
                self.written.insert(name, (key, body));
                continue;
            };
            self.log.push(key.error(format!("`{name}` is declared twice")).note("it is first declared", first.spot()));
            // Which of the two is the stray copy is not for the order of file names to decide.
            self.types.insert(name, None);
        }
        Some(())
    }

    /// The type of a component, or a named type.
    fn named(&mut self, name: &'s str) -> Option<Type> {
        if let Some(known) = self.types.get(name) {
            return known.clone();
        }
        let (key, body) = self.written[name];
        self.reading.push(name);
        let ty = match (body.field("is"), body.field("fields")) {
            (Some(is), _) => self.ty(is, name, 0),
            (None, Some(fields)) => self.fields(fields, name, 0),
            (None, None) => Some(StructType::new(name, Vec::new()).into()),
        };
        self.reading.pop();
        // Named types can double a type's size at each step, so each is bounded as it is made.
        let bounded = |ty: &Type| {
            ty.check_plain().or_else(|error| if body.field("is").is_some() { ty.check_blob() } else { Err(error) })
        };
        let ty = ty.filter(|ty| self.log.ok(bounded(ty).map_err(|error| place(error, key, body))).is_some());
        self.types.insert(name, ty.clone());
        ty
    }

    fn fields(&mut self, map: Layer<'s>, name: &str, depth: usize) -> Option<Type> {
        let mut fields = Vec::<Field>::new();
        let mut whole = true;
        for (key, ty) in self.log.ok(map.map())? {
            let is_new = |name: &'s str| match fields.iter().any(|field| field.name == name) {
                true => Err(key.error(format!("the field `{name}` is declared twice"))),
                false => Ok(name),
            };
            match (self.log.ok(identifier(key).and_then(is_new)), self.ty(ty, "", depth + 1)) {
                (Some(name), Some(ty)) => fields.push(Field::new(name, ty)),
                _ => whole = false,
            }
        }
        whole.then(|| StructType::new(name, fields).into())
    }

    fn ty(&mut self, written: Layer<'s>, name: &str, depth: usize) -> Option<Type> {
        const COMPOUND: [&str; 6] = ["Enum", "Array", "Struct", "Named", "Blob", "List"];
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
            ("Struct", &[fields]) => return self.fields(fields, name, depth),
            ("Array", &[inner, count]) => {
                return Some(Type::Array(
                    self.ty(inner, "", depth + 1)?.into(),
                    self.log.ok(count.integer((0, u32::MAX.into())))? as u32,
                ));
            }
            ("Enum", &[names]) => {
                let variant = |(tag, name)| Ok(Variant::new(identifier(name)?, tag as u8, Vec::new(), &[]));
                let variants = names.list().and_then(|names| names.enumerate().map(variant).collect());
                return Some(EnumType::new(name, self.log.ok(variants)?).into());
            }
            ("Named", &[target]) => match self.log.ok(target.word())? {
                other if self.reading.contains(&other) => {
                    target.error(format!("`{other}` contains itself: {} → {other}", self.reading.join(" → ")))
                }
                other if self.written.contains_key(other) => return self.named(other),
                other => target.error(format!("there is no type `{other}`")).help(one_of(other, self.written.keys())),
            },
            (word, _) if COMPOUND.contains(&word) => {
                let forms = ["[\"A\", \"B\"]", "type, count", "{ \"field\": type }", "\"Name\"", "type", "type"];
                let form = COMPOUND.iter().zip(forms).find(|(known, _)| **known == word).map_or("", |(_, form)| form);
                written.head().error(format!("this is written `{word}({form})`"))
            }
            ("", _) => written.expected("a type"),
            (word, _) if self.written.contains_key(word) => {
                written.error(format!("there is no type `{word}`")).help(format!("write `Named(\"{word}\")`"))
            }
            (word, _) => {
                let known = Type::KEYWORDS.iter().map(|(keyword, _)| *keyword).chain(COMPOUND);
                written.head().error(format!("there is no type `{word}`")).help(one_of(word, known))
            }
        };
        self.log.ok(Err(problem))
    }
}
