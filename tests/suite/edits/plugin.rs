//! Bakers and systems that use all that they can, so that every kind of dependency between objects is tested.

use serde::Deserialize;
use subscene_baking::{
    Authoring, BakeError, BakedEntity, Baker, Everything, FileRef, ObjectRef, Phase, Plugin, PrefabRef,
    TransformUsageFlags as Usage,
};
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, WorldBounds};

use crate::support::*;

#[derive(Authoring, Deserialize)]
struct Beacon {
    toward: Option<ObjectRef>,
    spawns: Option<PrefabRef>,
    label: FileRef,
    #[serde(default)]
    shows_path: bool,
}

#[derive(Component, Clone)]
#[component(managed, baking_only)]
struct Wish(Entity);

fn bake_beacon(beacon: &Beacon, baker: &mut Baker) -> Result<(), BakeError> {
    let other = beacon.toward.unwrap_or(baker.object());
    let extra = baker.create_entity(Usage::RENDERABLE);
    let point = baker.world_matrix(other).w_axis.truncate();
    let look_at = baker.entity_of(other, Usage::NONE);
    let mut title = String::from_utf8_lossy(baker.read(&beacon.label)?).into_owned();
    if beacon.shows_path {
        title += &baker.path(other);
    }
    let stats = baker.blob(&Stats { title, costs: vec![] })?;
    let wish = beacon.spawns.as_ref().map_or(look_at, |prefab| baker.prefab(prefab));
    baker.add(extra, Buffer::from_iter([Waypoint { point, look_at }]))?;
    baker.add(extra, Tower { stats })?;
    baker.add(extra, WorldBounds { aabb: Aabb::at(point) })?;
    baker.add(extra, Wish(wish))
}

#[derive(Authoring, Deserialize)]
struct Relative {
    habit: Habit,
}

/// Each has to do with the object's relatives in its own way.
#[derive(Deserialize)]
enum Habit {
    CopiesParentsHealth,
    MovesParent,
    CountsChildren,
    StaysOutOfGrid,
    Warns,
}

fn bake_relative(relative: &Relative, baker: &mut Baker) -> Result<(), BakeError> {
    let object = baker.object();
    let parent = baker.parent(object).unwrap_or(object);
    let mut speed = 0.0;
    match relative.habit {
        Habit::CopiesParentsHealth => {
            speed = baker.get_component::<Health>(parent)?.map_or(-1.0, |health| health.current);
        }
        Habit::MovesParent => _ = baker.entity_of(parent, Usage::DYNAMIC),
        Habit::CountsChildren => speed = baker.children(object).count() as f32,
        Habit::StaysOutOfGrid => baker.keep_out_of_grid(),
        Habit::Warns => baker.warn("this is only a test"),
    }
    let extra = baker.create_entity(Usage::NONE);
    baker.add(extra, Spin { speed })
}

fn grant_all(wishes: Query<(Entity, &Wish), Everything>, mut commands: Commands) {
    for (entity, wish) in wishes.iter() {
        commands.add(entity, Follow { target: wish.0 });
    }
}

fn grant_one(entity: &mut BakedEntity) -> Result<(), BakeError> {
    match entity.get::<Wish>() {
        Some(&Wish(target)) => entity.add(Follow { target }),
        None => Ok(()),
    }
}

fn bakers() -> Plugin {
    Plugin::new("test").baker(bake_beacon).baker(bake_relative)
}

/// With this, each scene is baked whole.
pub fn with_scene_system() -> Plugin {
    bakers().system(Phase::MAIN, grant_all)
}

/// This bakes the same, and lets a scene be baked in pieces.
pub fn with_entity_system() -> Plugin {
    bakers().entity_system(Phase::MAIN, grant_one)
}
