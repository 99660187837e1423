//! Cameras and lights matter far from where they stand, so their sections must not be chosen or bounded by that alone.
//!
//! Both components are baked as they are written. A baker needs an authoring type, so each has an empty one of the same name.

use serde::{Deserialize, Deserializer};
use subscene_baking::{Authoring, BakeError, Baker, TransformUsageFlags as Usage};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::{Camera, Light, LightKind};

const FARTHEST: f32 = 1e9;

/// Stands for the component `T`, and reads nothing of it.
pub struct Present<T>(std::marker::PhantomData<T>);

impl<T: Component> Authoring for Present<T> {
    const NAME: &'static str = T::SPEC.name;
}

impl<'de, T> Deserialize<'de> for Present<T> {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Ok(Self(std::marker::PhantomData))
    }
}

/// A game streams the cells around its camera, so it needs the camera first.
pub fn bake_camera_reach(_: &Present<Camera>, baker: &mut Baker) -> Result<(), BakeError> {
    baker.keep_out_of_grid();
    Ok(())
}

pub fn bake_light_reach(_: &Present<Light>, baker: &mut Baker) -> Result<(), BakeError> {
    let Some(light) = baker.get_component::<Light>(baker.object())? else { return Ok(()) };
    if light.kind == LightKind::Directional {
        baker.keep_out_of_grid();
        return Ok(());
    }
    let center = baker.world_matrix(baker.object()).w_axis.truncate();
    // A range without end would give the section bounds that no distance could be measured to.
    let reach = Vec3::splat(light.range.clamp(0.0, FARTHEST));
    let entity = baker.entity(Usage::NONE);
    baker.cover(entity, Aabb { min: center - reach, max: center + reach })
}
