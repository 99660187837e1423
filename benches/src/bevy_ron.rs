//! The city into a Bevy world: through the plugin, and through Bevy's own RON scenes.

use std::any::TypeId;
use std::fs;
use std::path::Path;

use bevy_app::App;
use bevy_asset::{AssetPath, LoadFromPath, UntypedHandle};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::{ChildOf, Children};
use bevy_reflect::TypeRegistry;
use bevy_transform::prelude::{Transform, TransformPlugin};
use bevy_world_serialization::DynamicWorld;
use bevy_world_serialization::serde::{DynamicWorldSerializer, WorldDeserializer};
use serde::de::DeserializeSeed;

use crate::city::{Bounds, City, Model, Speed};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, timed};
use crate::{bevy_load, loading};

const FILE: &str = "city.scn.ron";

/// `GlobalTransform` is left out of the file, and working it out is left out of the time.
fn registry() -> TypeRegistry {
    let mut types = TypeRegistry::new();
    types.register::<(Transform, ChildOf, Children, Model, Bounds, Speed)>();
    types
}

struct NoAssets;

impl LoadFromPath for NoAssets {
    fn load_from_path_erased(&mut self, _: TypeId, path: AssetPath<'static>) -> UntypedHandle {
        unreachable!("the city has no asset `{path}`")
    }
}

/// What Bevy's asset loader and spawner do, with no asset server around them.
pub fn child(folder: &Path) -> Sample {
    let (types, mut app) = (registry(), App::new());
    app.add_plugins(TransformPlugin);
    let (ms, _scene) = timed(|| {
        let bytes = fs::read(folder.join(FILE)).unwrap();
        let seed = WorldDeserializer { type_registry: &types, load_from_path: &mut NoAssets };
        let scene = seed.deserialize(&mut ron::Deserializer::from_bytes(&bytes).unwrap()).unwrap();
        scene.write_to_world_with(app.world_mut(), &mut EntityHashMap::default(), &types).unwrap();
        scene
    });
    app.update();
    bevy_load::sample(ms, app.world_mut())
}

pub fn bevy_ron(bench: &Bench) -> Row {
    let (folder, types) = (loading::prepare(bench, "city", City::mixed(bench.entities, 1)), registry());
    let scene = DynamicWorld::from_world_with(&bevy_load::spawn_by_hand(&folder).1, &types);
    // With no white space, which is less to read than what Bevy writes.
    fs::write(folder.join(FILE), ron::to_string(&DynamicWorldSerializer::new(&scene, &types)).unwrap()).unwrap();
    drop(scene);
    let [us, ron] =
        compared(3, [&mut || in_child("bevy-plugin", &folder, &[]), &mut || in_child("bevy-ron", &folder, &[])]);
    Row::new(ron.ms / us.ms, Bar::None, &[("us_ms", us.ms), ("bevy_ron_ms", ron.ms)])
}
