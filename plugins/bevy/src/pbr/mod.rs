//! Meshes, materials, cameras and lights as Bevy's.

mod assets;
pub(crate) mod cameras;
mod environment;
mod images;
mod mappings;
mod materials;
mod sky;

use std::collections::BTreeSet;
use std::f32::consts::PI;
use std::sync::{Mutex, PoisonError};

use bevy_app::{App, PostUpdate};
use bevy_camera::visibility::{RenderLayers, Visibility, VisibilityRange, VisibilitySystems};
use bevy_camera::{Camera3d, Exposure, OrthographicProjection, PerspectiveProjection, Projection, ScalingMode};
use bevy_color::Color;
use bevy_ecs::prelude::*;
use bevy_light::{DirectionalLight, NotShadowCaster, NotShadowReceiver, PointLight, SpotLight};
use bevy_mesh::Mesh3d;
use bevy_pbr::{MeshMaterial3d, StandardMaterial};
use bevy_transform::prelude::*;
use subscene_render::{
    BaseColor, Camera, DisableRendering, Drawable, EmissiveColor, Light, LightKind, LodRange, Look, MaterialMeshInfo,
    OuterLodRange, RenderBounds, RenderFilter,
};
use subscene_runtime as ours;
use subscene_runtime::glam::Vec3;
use subscene_runtime::scene::Edit;
use subscene_runtime::transform::LocalToWorld;
use subscene_runtime::{Buffer, Component as _};

use crate::BakedScene;
use crate::baked::Baked;
use crate::mirror::{self, Derived, Pair, add_derived};
use crate::place::Shear;

pub(crate) fn register(app: &mut App) {
    app.init_resource::<assets::Converted>();
    app.register_required_components::<BakedScene, Visibility>().register_required_components::<Shear, Visibility>();
    mirror::add::<LocalToWorld, Visibility>(app, &[DisableRendering::SPEC.name], show, show_again);
    let reads = [Drawable::SPEC.name, BaseColor::SPEC.name, EmissiveColor::SPEC.name, RenderBounds::SPEC.name];
    mirror::add::<MaterialMeshInfo, Drawn>(app, &reads, spawn_looks, edit_look);
    if let Err(error) = app.world_mut().resource_mut::<Baked>().world.register::<Drawable>() {
        log::error!("`{}` will not be loaded: {error}", Drawable::SPEC.name);
    }
    let all = [
        add_derived::<environment::Surroundings>,
        add_derived::<RenderLayers>,
        add_derived::<NotShadowCaster>,
        add_derived::<NotShadowReceiver>,
        add_derived::<VisibilityRange>,
        add_derived::<Camera3d>,
        add_derived::<DirectionalLight>,
        add_derived::<PointLight>,
        add_derived::<SpotLight>,
        add_derived::<LitLayers>,
    ];
    for add in all {
        add(app);
    }
    mirror::add::<Camera, cameras::FirstCamera>(app, &[], cameras::spawn, cameras::edit);
    app.add_systems(PostUpdate, environment::surround_cameras);
    app.add_systems(
        PostUpdate,
        unscale_cameras.after(TransformSystems::Propagate).before(VisibilitySystems::UpdateFrusta),
    );
}

/// For what is not drawn as it was baked. Many materials may share one cause.
fn warn_once(text: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        log::warn!("{text}");
    }
}

#[derive(Component)]
pub(crate) struct BakedCamera;

/// Bevy would scale a camera's whole view, and its near and far with that. Its `Transform` is left alone, for its children.
fn unscale_cameras(mut cameras: Query<&mut GlobalTransform, (With<BakedCamera>, Changed<GlobalTransform>)>) {
    for mut placed in &mut cameras {
        let axes = placed.affine().matrix3;
        let upright = Transform::from_translation(placed.translation())
            .looking_to(-Vec3::from(axes.z_axis), Vec3::from(axes.y_axis));
        *placed = upright.into();
    }
}

impl Derived for VisibilityRange {
    type Source = LodRange;
    type Bundle = Self;
    const ALSO: &[&str] = &[Buffer::<OuterLodRange>::SPEC.name];

    /// Bevy measures to the entity itself, so one range must stand for those of all its groups.
    fn derive(bevy: &mut World, baked: ours::Entity, mut range: LodRange) -> Option<Self> {
        for outer in bevy.resource::<Baked>().get::<Buffer<OuterLodRange>>(baked).unwrap_or_default().iter() {
            range.from = range.from.max(outer.from);
            range.until = range.until.min(outer.until);
        }
        Some(Self::abrupt(range.from, range.until.max(range.from)))
    }
}

/// Whatever has a place has a `Visibility`, so that hiding a scene's root, or any parent, reaches all below it.
fn show(bevy: &mut World, pairs: &[Pair]) {
    let is_hidden = |baked| bevy.resource::<Baked>().world.has::<DisableRendering>(baked);
    let all = mirror::sources(bevy, pairs, |(baked, twin), _: LocalToWorld| {
        (twin, if is_hidden(baked) { Visibility::Hidden } else { Visibility::Inherited })
    });
    mirror::insert(bevy, all);
}

/// Moving an entity leaves the game's choice alone.
fn show_again(bevy: &mut World, pair: Pair, edit: &Edit) {
    if edit.before::<LocalToWorld>().is_none() {
        show(bevy, &[pair]);
    }
}

type Drawn = (Mesh3d, MeshMaterial3d<StandardMaterial>);

fn drawn(bevy: &mut World, baked: ours::Entity, look: Look) -> Option<Drawn> {
    assets::look(bevy, baked, look).map(|(mesh, material)| (Mesh3d(mesh), MeshMaterial3d(material)))
}

fn spawn_looks(bevy: &mut World, pairs: &[Pair]) {
    let mut looks = mirror::sources(bevy, pairs, |pair, plain| (pair, Look::Plain(plain)));
    looks.extend(mirror::sources(bevy, pairs, |pair, gpu| (pair, Look::Gpu(gpu))));
    let all = looks.into_iter().filter_map(|((baked, twin), look)| Some((twin, drawn(bevy, baked, look)?))).collect();
    mirror::insert(bevy, all);
}

/// A change of target swaps one kind of look for the other, in either order, so this goes by whichever the entity has now.
fn edit_look(bevy: &mut World, (baked, twin): Pair, edit: &Edit) {
    let scenes = bevy.resource::<Baked>();
    let look = scenes.get(baked).map(Look::Gpu).or_else(|| scenes.get(baked).map(Look::Plain));
    let had_look = edit.before::<Drawable>().is_some() || edit.before::<MaterialMeshInfo>().is_some();
    match look.and_then(|look| drawn(bevy, baked, look)) {
        Some(drawn) => mirror::insert(bevy, vec![(twin, drawn)]),
        None if had_look => mirror::remove::<Drawn>(bevy, twin),
        None => {}
    }
}

/// The types that are made from one baked component alone.
macro_rules! derived {
    ($($ty:ty, $bundle:ty = |$name:ident: $source:ty| $body:expr;)*) => {$(
        impl Derived for $ty {
            type Source = $source;
            type Bundle = $bundle;

            fn derive(_: &mut World, _: ours::Entity, $name: $source) -> Option<$bundle> {
                $body
            }
        }
    )*};
}

/// A baked light shines on every layer.
struct LitLayers;

derived! {
    LitLayers, RenderLayers = |_light: Light| Some(layers(u32::MAX));
    RenderLayers, Self = |filter: RenderFilter| (filter.layer > 0).then(|| Self::none().with(filter.layer.into()));
    NotShadowCaster, Self = |filter: RenderFilter| (!filter.casts_shadows).then_some(Self);
    NotShadowReceiver, Self = |filter: RenderFilter| (!filter.receives_shadows).then_some(Self);
    Camera3d, (Self, Projection, RenderLayers, BakedCamera) =
        |camera: Camera| Some((Self::default(), projection(&camera), layers(camera.layers), BakedCamera));
    DirectionalLight, Self = |light: Light| (light.kind == LightKind::Directional).then(|| sun(&light));
    PointLight, Self = |light: Light| (light.kind == LightKind::Point).then(|| lamp(&light));
    SpotLight, Self = |light: Light| (light.kind == LightKind::Spot).then(|| spot(&light));
}

fn layers(mask: u32) -> RenderLayers {
    (0..32).filter(|layer| mask >> layer & 1 == 1).collect()
}

fn projection(&Camera { field_of_view, orthographic_height, near, far, .. }: &Camera) -> Projection {
    if orthographic_height > 0.0 {
        let scaling_mode = ScalingMode::FixedVertical { viewport_height: orthographic_height };
        return Projection::Orthographic(OrthographicProjection {
            near,
            far,
            scaling_mode,
            ..OrthographicProjection::default_3d()
        });
    }
    let near_clip_plane = ours::glam::Vec4::new(0.0, 0.0, -1.0, -near);
    Projection::Perspective(PerspectiveProjection {
        fov: field_of_view.to_radians(),
        near,
        far,
        near_clip_plane,
        ..Default::default()
    })
}

/// The lux that, at Bevy's default exposure, make a white surface as bright as the light says.
fn lux(light: &Light) -> f32 {
    light.intensity * PI / Exposure::default().exposure()
}

fn color(light: &Light) -> Color {
    Color::linear_rgb(light.color.x, light.color.y, light.color.z)
}

fn sun(light: &Light) -> DirectionalLight {
    DirectionalLight {
        color: color(light),
        illuminance: lux(light),
        shadow_maps_enabled: light.casts_shadows,
        ..Default::default()
    }
}

fn lamp(light: &Light) -> PointLight {
    PointLight {
        color: color(light),
        intensity: 4.0 * PI * lux(light),
        range: light.range,
        shadow_maps_enabled: light.casts_shadows,
        ..Default::default()
    }
}

fn spot(light: &Light) -> SpotLight {
    let PointLight { color, intensity, range, shadow_maps_enabled, .. } = lamp(light);
    let [inner_angle, outer_angle] = [light.inner_angle, light.outer_angle].map(f32::to_radians);
    SpotLight { color, intensity, range, shadow_maps_enabled, inner_angle, outer_angle, ..Default::default() }
}
