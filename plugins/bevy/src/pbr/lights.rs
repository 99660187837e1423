//! Lights, and cameras' lenses.

use std::f32::consts::PI;

use bevy_camera::visibility::RenderLayers;
use bevy_camera::{Camera3d, Exposure, OrthographicProjection, PerspectiveProjection, Projection, ScalingMode};
use bevy_color::Color;
use bevy_light::{DirectionalLight, PointLight, SpotLight};
use subscene_render::{Camera, Light, LightKind};
use subscene_runtime as ours;

use super::cameras::BakedCamera;

conversions! {
    Sun: |light: Light| -> DirectionalLight { (light.kind == LightKind::Directional).then(|| sun(&light)) }
    Lamp: |light: Light| -> PointLight { (light.kind == LightKind::Point).then(|| lamp(&light)) }
    Spot: |light: Light| -> SpotLight { (light.kind == LightKind::Spot).then(|| spot(&light)) }
    // A baked light shines on every layer.
    LitLayers: |_light: Light| -> RenderLayers { Some(layers(u32::MAX)) }
    Lens: |camera: Camera| -> (Camera3d, Projection, RenderLayers, BakedCamera) {
        Some((Camera3d::default(), projection(&camera), layers(camera.layers), BakedCamera))
    }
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
