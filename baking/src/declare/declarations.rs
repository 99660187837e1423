//! Reading `*.components.ron` files.

use std::sync::Arc;

use subscene_schema::blob::{BlobType, Writer};
use subscene_schema::{Kind, Layout, Type, exported};

use super::types::{Types, former_names, identifier, place};
use super::{Catalog, Data, usage_flags};
use crate::diagnostic::one_of;
use crate::log::{Log, Problem};
use crate::path::{FileKind, SourcePath};
use crate::read::Sources;
use crate::reader::Target;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{Context, Encoder, IgnoredReferents, Layer};

pub const KINDS: [&str; 4] = ["Plain", "Buffer", "Shared", "Chunk"];
pub const KEYS: [&str; 12] = [
    "fields",
    "usage",
    "defaults",
    "kind",
    "enableable",
    "capacity",
    "is",
    "doc",
    "variants",
    "alias",
    "transient",
    "targets",
];

pub fn declare<'s>(catalog: &mut Catalog<'s>, sources: &'s Sources<'s>, files: &[SourcePath], log: &mut Log<'s>) {
    let mut declarations = Types::new(log);
    let mut exports = Vec::new();
    for path in files {
        let root = declarations.log.open_by_itself(sources, path).map(Layer::root_of);
        if let Some(root) = root.filter(|root| root.name() == exported::WRAPPER) {
            exports.push(root);
        } else if root.and_then(|root| read_file(&mut declarations, root)).is_none() {
            catalog.incomplete = true;
            distrust_names_in(path, catalog, sources, declarations.log);
        }
    }
    // Before any other type is read, so that all which use a faulty one have errors too.
    for (name, (_, body)) in &declarations.written {
        if !check_keys(*body, declarations.log) {
            declarations.known.insert(name, None);
        }
    }
    // Before any default is read, as that may name an asset.
    catalog.asset_targets = declarations.read_all();
    catalog.asset_types.extend(BlobType::new(Type::Bytes).map(|ty| ("Bytes".into(), ty)));
    for (name, (key, body)) in declarations.written.clone() {
        let ty = declarations.named(name);
        if body.field("is").is_none() {
            add_component(catalog, sources, (name, key, body), ty, declarations.log);
        } else if let Some(Ok(ty)) = ty.map(BlobType::new) {
            catalog.asset_types.insert(name.into(), ty);
            catalog.declared_types.push(name.into());
        }
    }
    check_aliases(catalog, &mut declarations);
    catalog.declarations = std::mem::take(&mut declarations.written);
    match exports[..] {
        [] => {}
        [export] => catalog.add_export(export, sources, log),
        [first, second, ..] => {
            let error = second.head().error("the game's types are exported twice").note("the other is", first.head());
            log.push(error.help("delete the file that the game no longer writes"));
            catalog.incomplete = true;
        }
    }
}

/// A former name that something else has now, or had too, would mean that other thing without a word.
fn check_aliases(catalog: &mut Catalog<'_>, declarations: &mut Types<'_, '_>) {
    for (name, (_, body)) in &declarations.written {
        let Some((id, written)) = catalog.named(name).zip(body.field("alias")) else { continue };
        for alias in catalog.entry(id).aliases().collect::<Vec<_>>() {
            if let Some(other) = catalog.entries.iter().find(|other| other.name != *name && other.answers_to(alias)) {
                let message = format!("`{name}` cannot have the alias `{alias}`, which means `{}`", other.short_name());
                declarations.log.push(written.error(message));
                catalog.entries[id as usize].broken = true;
            }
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
    if let Some((fields, variants)) = body.field("fields").zip(body.field("variants")) {
        let error = variants.key_spot().error("a component has either `fields` or `variants`");
        log.push(error.note("its fields are", fields.key_spot()));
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
    let [_, usage, defaults, kind, enableable, capacity, _, doc, _, alias, transient, targets] =
        body.named_fields("a declaration", KEYS, log);
    let usage = usage.and_then(|list| log.ok(usage_flags(list))).unwrap_or(TransformUsageFlags::NONE);
    let enableable = enableable.and_then(|flag| log.ok(flag.bool())).unwrap_or(false);
    let is_transient = transient.and_then(|flag| log.ok(flag.bool())).unwrap_or(false);
    let doc = doc.and_then(|doc| log.ok(doc.text())).unwrap_or_default();
    let aliases = alias.and_then(|names| log.ok(former_names(names))).unwrap_or_default();
    if let Some(targets) = targets.and_then(|list| log.ok(read_targets(list))) {
        catalog.keep_only_for(name, &targets);
    }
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
    entry.data = layout.map(|layout| Data {
        aliases,
        is_transient,
        ..data(layout.with_aliases(aliases), usage, defaults, sources, log)
    });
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
    let mut encoder = Encoder::new(&mut context, &mut referents);
    encoder.element(&layout, &zero, defaults.as_slice(), &mut writer);
    encoder.build_assets();
    Data {
        layout: Arc::new(layout),
        rust: None,
        aliases: &[],
        is_transient: false,
        usage,
        default: writer.finish(),
        written_default: defaults.map(|layer| layer.syntax),
        default_has_referents: referents.were_met,
    }
}

fn read_targets(list: Layer<'_>) -> Result<Vec<Target>, Problem<'_>> {
    let targets: Vec<_> = list.list()?.map(Target::read).collect::<Result<_, _>>()?;
    if targets.is_empty() {
        return Err(list.error("it would be for no target").help("name one, or leave `targets` out for all"));
    }
    Ok(targets)
}

fn read_kind<'s>(kind: Option<Layer<'s>>, capacity: Option<Layer<'s>>, element_size: u32) -> Result<Kind, Problem<'s>> {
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

fn read_file<'s>(declarations: &mut Types<'_, 's>, root: Layer<'s>) -> Option<()> {
    let Types { written, known, log, .. } = declarations;
    log.ok(root.check_wrapper(FileKind::Components))?;
    let map = root.only_item().ok_or_else(|| root.head().error("this is written `Components({ \"Name\": (..), .. })`"));
    for (key, body) in log.ok(map.and_then(Layer::map))? {
        let Some(name) = log.ok(identifier(key)) else { continue };
        let Some((first, _)) = written.get(name) else {
            written.insert(name, (key, body));
            continue;
        };
        log.push(key.error(format!("`{name}` is declared twice")).note("it is first declared", first.spot()));
        // Which of the two is the stray copy is not for the order of file names to decide.
        known.insert(name, None);
    }
    Some(())
}
