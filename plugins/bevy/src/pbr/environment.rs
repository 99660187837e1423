//! Ambient light, sky and fog. A scene states them once, and Bevy keeps them on each camera.

use bevy_asset::Assets;
use bevy_camera::{Camera, Camera3d, ClearColorConfig, Exposure};
use bevy_color::{Color, ColorToComponents, LinearRgba};
use bevy_ecs::prelude::*;
use bevy_image::Image;
use bevy_light::{AmbientLight, Skybox};
use bevy_pbr::{DistanceFog, FogFalloff};
use subscene_render::{Atmosphere, Environment};
use subscene_runtime::BlobRef;
use subscene_runtime::glam::Vec3;

use super::{sky, warn_once};
use crate::convert::{Convert, Converter};

/// On the twin of an entity with an `Environment`.
#[derive(Component)]
pub(crate) struct Surroundings {
    atmosphere: BlobRef<Atmosphere>,
    ambient: Option<AmbientLight>,
    fog: Option<DistanceFog>,
    background: Option<Color>,
    skybox: Option<Skybox>,
}

/// On a camera: which atmosphere it was given, and which parts of that it took. It takes none that the game has set.
#[derive(Component, Clone, Copy, Default)]
pub(crate) struct Surrounded {
    atmosphere: BlobRef<Atmosphere>,
    has_ambient: bool,
    has_fog: bool,
    has_background: bool,
    has_skybox: bool,
}

fn color(linear: Vec3) -> Color {
    LinearRgba::from_vec3(linear).into()
}

impl Convert for Surroundings {
    type Source = Environment;
    type Bundle = Self;

    fn convert(Environment { atmosphere }: Environment, converter: &mut Converter<'_>) -> Option<Self> {
        // What makes a colour show as itself, at Bevy's default exposure.
        let brightness = Exposure::default().exposure().recip();
        let source = converter.blob(atmosphere)?;
        let ambient =
            source.ambient.map(|light| AmbientLight { color: color(light), brightness, ..Default::default() });
        let fog = source.fog.map(|fog| DistanceFog {
            color: color(fog.color),
            falloff: FogFalloff::Linear { start: fog.start, end: fog.end },
            ..Default::default()
        });
        let background = source.sky.as_ref().map(|sky| color(sky.color));

        let mut cube = None;
        if let Some(sky) = source.sky
            && let Some(texture) = converter.blob(sky.texture)
        {
            cube = sky::cube_map(&texture, sky.color);
            if cube.is_none() {
                warn_once(format!("a sky's `{:?}` texture cannot be unpacked, and is left out", texture.format));
            }
        }
        let image = cube.and_then(|cube| Some(converter.world().get_resource_mut::<Assets<Image>>()?.add(cube)));
        let skybox = image.map(|image| Skybox { image: Some(image), brightness, ..Default::default() });
        Some(Self { atmosphere, ambient, fog, background, skybox })
    }
}

/// Gives every 3D camera the surroundings of one loaded scene, and takes them away with that scene.
pub(crate) fn surround_cameras(
    all: Query<(Entity, &Surroundings)>,
    mut cameras: Query<(Entity, &mut Camera, Option<&Surrounded>), With<Camera3d>>,
    parts: Query<(Has<AmbientLight>, Has<DistanceFog>, Has<Skybox>)>,
    mut commands: Commands,
) {
    let chosen = all.iter().min_by_key(|(entity, _)| *entity).map(|(_, surroundings)| surroundings);
    let atmosphere = chosen.map_or(BlobRef::NULL, |chosen| chosen.atmosphere);
    for (entity, mut camera, before) in &mut cameras {
        let before = before.copied().unwrap_or_default();
        if before.atmosphere == atmosphere {
            continue;
        }
        let (has_ambient, has_fog, has_skybox) = parts.get(entity).unwrap_or_default();
        let background = chosen.and_then(|chosen| chosen.background);
        let may_clear = before.has_background || matches!(camera.clear_color, ClearColorConfig::Default);
        if may_clear {
            camera.clear_color = background.map_or(ClearColorConfig::Default, ClearColorConfig::Custom);
        }
        let mut own = commands.entity(entity);
        let now = Surrounded {
            atmosphere,
            has_ambient: replace(
                &mut own,
                chosen.and_then(|chosen| chosen.ambient.clone()),
                has_ambient,
                before.has_ambient,
            ),
            has_fog: replace(&mut own, chosen.and_then(|chosen| chosen.fog.clone()), has_fog, before.has_fog),
            has_skybox: replace(
                &mut own,
                chosen.and_then(|chosen| chosen.skybox.clone()),
                has_skybox,
                before.has_skybox,
            ),
            has_background: may_clear && background.is_some(),
        };
        own.try_insert(now);
    }
}

/// Returns whether the camera now has a baked `C`.
fn replace<C: Component>(camera: &mut EntityCommands<'_>, new: Option<C>, is_present: bool, is_baked: bool) -> bool {
    if is_present && !is_baked {
        return false;
    }
    let is_given = new.is_some();
    match new {
        Some(new) => camera.try_insert(new),
        None => camera.try_remove::<C>(),
    };
    is_given
}
