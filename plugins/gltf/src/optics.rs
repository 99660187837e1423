//! Cameras and lights, as the fields of their components.

use crate::json;

/// The lux that make a white surface white at the exposure that Bevy starts with: π × 1.2 × 2^9.7.
const LUX_FOR_WHITE: f32 = 3135.61;

pub fn camera_fields(camera: &json::Camera) -> String {
    let (lens, size) = match (&camera.perspective, &camera.orthographic) {
        (Some(lens), _) => (lens, format!("field_of_view: {:?}", lens.yfov.to_degrees())),
        (None, Some(lens)) => (lens, format!("orthographic_height: {:?}", 2.0 * lens.ymag.abs())),
        (None, None) => return String::new(),
    };
    format!("{size}, near: {:?}, far: {:?}", lens.znear, lens.zfar.unwrap_or(1e4))
}

/// What `LightKind` calls a light's type.
pub fn light_kind(light: &json::Light) -> Option<&'static str> {
    match light.kind.as_str() {
        "directional" => Some("Directional"),
        "point" => Some("Point"),
        "spot" => Some("Spot"),
        _ => None,
    }
}

/// glTF says nothing of shadows, and a model with many lights that all cast them is too slow to draw.
pub fn light_fields(light: &json::Light) -> String {
    let kind = light_kind(light).unwrap_or("Directional");
    let color = light.color.unwrap_or([1.0; 3]);
    let intensity = light.intensity.unwrap_or(1.0) / LUX_FOR_WHITE;
    let inner = light.spot.inner_cone_angle.to_degrees();
    let outer = light.spot.outer_cone_angle.map_or(45.0, f32::to_degrees);
    let range = light.range.map(|range| format!(", range: {range:?}")).unwrap_or_default();
    format!(
        "kind: {kind}, casts_shadows: false, color: {color:?}, intensity: {intensity:?}, inner_angle: {inner:?}, outer_angle: {outer:?}{range}"
    )
}
