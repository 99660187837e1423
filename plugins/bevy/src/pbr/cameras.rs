//! Baked cameras. The first of each scene starts active, as does the first of each copy of a template.

use bevy_camera::Camera3d;
use bevy_ecs::prelude::*;
use bevy_pbr::ScreenSpaceTransmission;
use bevy_transform::prelude::*;
use foldhash::HashMap;
use subscene_render::Camera;
use subscene_runtime as ours;
use subscene_runtime::glam::Vec3;
use subscene_runtime::scene::Edit;

use crate::baked::Baked;
use crate::mirror::{self, Pair};

/// On the camera that its scene left active.
#[derive(Component)]
pub(crate) struct FirstCamera;

/// Runs once the twins have their `Camera3d`.
pub(crate) fn spawn(bevy: &mut World, pairs: &[Pair]) {
    let spawned = mirror::sources(bevy, pairs, |pair, _: Camera| pair);
    if spawned.is_empty() {
        return;
    }
    let baked = bevy.resource::<Baked>();
    let Ok(query) = baked.world.read::<(ours::Entity, &Camera)>() else { return };
    let mut firsts = HashMap::default();
    // Inactive objects do not count. Live link may add a camera before one that is in use, which then stays the first.
    let mut cameras: Vec<_> = query.iter().map(|(camera, _)| camera).collect();
    let is_chosen = |camera| baked.twin(camera).is_some_and(|twin| bevy.get::<FirstCamera>(twin).is_some());
    cameras.sort_by_key(|camera| (!is_chosen(*camera), baked.world.order_of(*camera)));
    for camera in cameras {
        firsts.entry(baked.world.scene_of(camera)).or_insert(camera);
    }
    drop(query);

    for (camera, twin) in spawned {
        let Some(scene) = bevy.resource::<Baked>().world.scene_of(camera) else { continue };
        if firsts.get(&Some(scene)).is_none_or(|first| *first == camera) {
            mirror::insert(bevy, vec![(twin, FirstCamera)]);
        } else {
            deactivate(bevy, twin);
        }
    }
}

/// For the members of a template's copy, which belong to no scene.
pub(crate) fn choose_in_copy(bevy: &mut World, members: &[ours::Entity]) {
    let baked = bevy.resource::<Baked>();
    let world = &baked.world;
    let is_camera = |member: &ours::Entity| world.has::<Camera>(*member) && !world.has::<ours::Disabled>(*member);
    let cameras: Vec<_> = members.iter().copied().filter(is_camera).collect();
    let others: Vec<_> = cameras.iter().skip(1).filter_map(|camera| baked.twin(*camera)).collect();
    for twin in others {
        deactivate(bevy, twin);
    }
}

/// An object that becomes a camera is treated as a new one. Any other edit leaves the game's choice alone.
pub(crate) fn edit(bevy: &mut World, pair: Pair, edit: &Edit) {
    if edit.before::<Camera>().is_none() {
        spawn(bevy, &[pair]);
    }
}

fn deactivate(bevy: &mut World, twin: Entity) {
    if let Some(mut camera) = bevy.get_mut::<bevy_camera::Camera>(twin) {
        camera.is_active = false;
    }
}

#[derive(Component)]
pub(crate) struct BakedCamera;

/// Bevy would scale a camera's whole view, and its near and far with that. Its `Transform` is left alone, for its children.
pub(super) fn unscale(mut cameras: Query<&mut GlobalTransform, (With<BakedCamera>, Changed<GlobalTransform>)>) {
    for mut placed in &mut cameras {
        let axes = placed.affine().matrix3;
        let upright = Transform::from_translation(placed.translation())
            .looking_to(-Vec3::from(axes.z_axis), Vec3::from(axes.y_axis));
        *placed = upright.into();
    }
}

/// There has been a material that lets light through.
#[derive(Resource, Default)]
pub(super) struct HasGlass;

/// On a camera that has been given the means to see through it, which the game may take away.
#[derive(Component)]
pub(super) struct SeesThroughGlass;

/// Bevy draws glass black for any other camera.
pub(super) fn see_through_glass(
    cameras: Query<Entity, (With<Camera3d>, Without<SeesThroughGlass>)>,
    mut commands: Commands,
) {
    for camera in cameras {
        commands.entity(camera).try_insert_if_new((ScreenSpaceTransmission::default(), SeesThroughGlass));
    }
}
