//! Ordinary Bevy components in scenes. The game [exports](export) their types, `bake` checks what designers write against those, and
//! here each value is [built](build).

mod build;
mod describe;
mod export;
mod kept;
mod ui;

use std::any::TypeId;
use std::sync::Arc;

use bevy_app::App;
use bevy_asset::AssetServer;
use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipHookMode;
use bevy_reflect::{Reflect, TypeRegistry};
use foldhash::HashMap;
use serde_json::Value;
use subscene_runtime as ours;
use subscene_runtime::BlobRef;
use subscene_runtime::scene::Edit;
use subscene_runtime::schema::exported::{LINK, PREFIX, Part, short_path};

use crate::StreamAround;
use crate::baked::{Baked, twin_of};
use crate::kit::Kit;
use crate::mirror::Pair;
use crate::warnings::is_news;
use build::{Builder, copy_of, take_edits};
use export::ExportCommand;
pub use export::ExportTypes;
pub(crate) use kept::Kept;

pub(crate) fn register(app: &mut App) {
    app.init_resource::<AppTypeRegistry>().init_resource::<Fingerprints>().register_type::<StreamAround>();
}

/// Of each type as the game has it.
#[derive(Resource, Default)]
struct Fingerprints(HashMap<TypeId, u64>);

/// What a twin's components were built from, by their types' paths, to tell which fields an edit has changed.
#[derive(Component, Default)]
struct Written(HashMap<String, Arc<Value>>);

/// One baked component.
struct Source {
    type_path: String,
    parts: Vec<Part>,
}

/// A component that is ready to be inserted.
struct Built {
    type_path: String,
    json: Arc<Value>,
    value: Box<dyn Reflect>,
    component: ReflectComponent,
}

/// Equal values are one blob, so a block of entities has few to parse.
type Parsed = HashMap<BlobRef<String>, Arc<Value>>;

fn sources_of(world: &ours::World, entity: ours::Entity) -> Vec<Source> {
    let mut sources = Vec::new();
    for view in world.components(entity).into_iter().flatten().filter(|view| view.is_enabled()) {
        if let Some(type_path) = view.name().strip_prefix(PREFIX) {
            sources.push(Source { type_path: type_path.into(), parts: Part::all_in(&view.to_bytes()) });
        }
    }
    sources
}

/// An entity gets all of its own in one step. So what one of them requires is the designer's value, if there is one, from the start.
pub(crate) fn spawn(bevy: &mut World, pairs: &[Pair]) {
    let world = &bevy.resource::<Baked>().world;
    let mut found = Vec::new();
    let mut barren_archetype = None;
    for pair in pairs {
        let archetype = world.archetype_number(pair.0);
        if archetype != barren_archetype {
            match sources_of(world, pair.0) {
                sources if sources.is_empty() => barren_archetype = archetype,
                sources => found.push((*pair, sources)),
            }
        }
    }
    let mut parsed = Parsed::default();
    let mut scratch = BundleScratch::default();
    let pairs: Vec<_> = found.iter().map(|(pair, _)| *pair).collect();
    for (pair, sources) in found {
        let built = sources.into_iter().filter_map(|source| build_or_tell(bevy, pair.0, source, &mut parsed)).collect();
        insert(bevy, pair.1, built, &mut scratch);
    }
    ui::arrange(bevy, &pairs);
}

fn insert(bevy: &mut World, twin: Entity, all: Vec<Built>, scratch: &mut BundleScratch) {
    if bevy.resource::<Baked>().follows_edits
        && let Ok(mut twin) = bevy.get_entity_mut(twin)
    {
        let written = all.iter().map(|built| (built.type_path.clone(), built.json.clone()));
        twin.entry::<Written>().or_default().into_mut().0.extend(written);
    }
    for built in &all {
        built.component.register_component(bevy);
    }
    #[cfg(feature = "avian")]
    {
        let types: Vec<_> = all.iter().map(|built| built.value.reflect_type_info().type_id()).collect();
        crate::avian::expect_joints(bevy, twin, &types);
    }
    let Some(mut kit) = Kit::new(scratch, bevy, twin) else { return };
    for built in all {
        kit.push_boxed(built.value.into_any());
    }
    kit.insert(RelationshipHookMode::Run);
}

/// Field by field, as for any other component. What the game has removed stays removed.
pub(crate) fn edit(bevy: &mut World, (entity, twin): Pair, edit: &Edit) {
    let Some(type_path) = edit.component().strip_prefix(PREFIX) else { return };
    let before = bevy.get::<Written>(twin).and_then(|written| written.0.get(type_path).cloned());
    let sources = sources_of(&bevy.resource::<Baked>().world, entity);
    let Some(source) = sources.into_iter().find(|source| source.type_path == type_path) else {
        return remove(bevy, (entity, twin), type_path);
    };
    let Some(mut built) = build_or_tell(bevy, entity, source, &mut Parsed::default()) else { return };
    if let Some(before) = before {
        let Some(current) = bevy.get_entity(twin).ok().and_then(|twin| built.component.reflect(twin)) else { return };
        if before == built.json {
            return;
        }
        let registry = bevy.resource::<AppTypeRegistry>().read();
        let written = [Some(&*before), Some(&*built.json)];
        let fresh = built.value.as_partial_reflect();
        let edited = copy_of(current.as_partial_reflect(), &registry)
            .and_then(|mut copy| take_edits(written, fresh, copy.as_partial_reflect_mut(), &registry).map(|()| copy));
        // What cannot be copied is replaced whole.
        built.value = edited.unwrap_or(built.value);
    }
    insert(bevy, twin, vec![built], &mut BundleScratch::default());
    ui::arrange(bevy, &[(entity, twin)]);
}

/// What it had replaced comes back: a conversion's component, or the default of one that is required.
fn remove(bevy: &mut World, pair @ (_, twin): Pair, type_path: &str) {
    let registry = bevy.resource::<AppTypeRegistry>().read();
    let component = registry.get_with_type_path(type_path).and_then(|it| it.data::<ReflectComponent>()).cloned();
    drop(registry);
    if let Some(mut written) = bevy.get_mut::<Written>(twin) {
        written.0.remove(type_path);
    }
    let Some((component, mut own)) = component.zip(bevy.get_entity_mut(twin).ok()) else { return };
    component.remove(&mut own);

    let removed = component.register_component(bevy);
    let kept = Kept::of(bevy, pair);
    for again in bevy.resource::<Baked>().mirrors.clone().iter().filter_map(|mirror| mirror.again) {
        again(bevy, pair);
    }
    kept.restore(bevy, Some(removed));
}

/// What to do about scenes that were baked against other types than the game has.
fn advice(bevy: &World) -> String {
    match bevy.get_resource::<ExportCommand>() {
        Some(ExportCommand(command)) => format!("run `{command}`, and bake again"),
        None => "export the game's types, and bake again".into(),
    }
}

fn build_or_tell(bevy: &mut World, entity: ours::Entity, source: Source, parsed: &mut Parsed) -> Option<Built> {
    let registry = bevy.resource::<AppTypeRegistry>().clone();
    let cause = match build(bevy, &registry.read(), &source, parsed) {
        Ok(built) => return Some(built),
        Err(cause) => cause,
    };
    let name = short_path(&source.type_path);
    if is_news(bevy, &format!("{name} {cause}")) {
        let object =
            bevy.resource::<Baked>().world.path_of(entity).map_or("a prefab".into(), |path| format!("{path:?}"));
        log::error!("the `{name}` of {object} is left out, as {cause}: {}", advice(bevy));
    }
    None
}

fn build(bevy: &mut World, registry: &TypeRegistry, source: &Source, parsed: &mut Parsed) -> Result<Built, String> {
    let Source { type_path, parts } = source;
    let unknown = || format!("the game has not registered `{type_path}` with `#[reflect(Component)]`");
    let registration = registry.get_with_type_path(type_path).ok_or_else(unknown)?;
    let component = registration.data::<ReflectComponent>().ok_or_else(unknown)?.clone();
    let ty = *registration.type_info().ty();
    let first = parts.first().ok_or("it has no value")?;

    let mut fingerprints = bevy.resource_mut::<Fingerprints>();
    let fingerprint = *fingerprints.0.entry(ty.id()).or_insert_with(|| describe::fingerprint(ty, registry));
    if fingerprint != first.form && is_news(bevy, &format!("{type_path} {}", first.form)) {
        log::error!(
            "`{}` has changed since the export that this scene was baked with: {}",
            ty.short_path(),
            advice(bevy)
        );
    }

    let mut json = match parsed.get(&first.json) {
        Some(json) => json.clone(),
        None => {
            let text = bevy.resource::<Baked>().blob(first.json).unwrap_or_default();
            let json = serde_json::from_str(text).map_err(|error| format!("its value is damaged ({error})"))?;
            parsed.entry(first.json).or_insert(Arc::new(json)).clone()
        }
    };
    if parts.iter().any(|part| !part.link.is_null()) {
        let twins: Vec<_> = parts.iter().map(|part| twin_of(bevy, part.link)).collect();
        resolve_links(Arc::make_mut(&mut json), &twins);
    }
    let value = Builder { registry, server: bevy.get_resource::<AssetServer>() }.make(&json, ty)?;
    let value = value.try_into_reflect().map_err(|_| "it has neither `FromReflect` nor `#[reflect(Default)]`")?;
    Ok(Built { type_path: type_path.clone(), json, value, component })
}

/// Puts each twin's bits in place of the position of its link.
fn resolve_links(json: &mut Value, twins: &[Option<Entity>]) {
    if let Some(link) = json.get_mut(LINK) {
        let twin = link.as_u64().and_then(|position| *twins.get(usize::try_from(position).ok()?)?);
        *link = twin.map(Entity::to_bits).into();
        return;
    }
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| resolve_links(item, twins)),
        Value::Object(fields) => fields.values_mut().for_each(|field| resolve_links(field, twins)),
        _ => {}
    }
}
