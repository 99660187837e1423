//! The bakers.
//!
//! ```text
//! joints ─┐
//!         body ── collider ── shape ─┬─ primitives ─┬─ geometry ── hulls
//!                                    └─ surfaces ───┘
//! ```

mod body;
mod collider;
mod geometry;
mod hulls;
mod joints;
mod mass;
mod primitives;
mod shape;
mod surfaces;

use subscene_baking::{BakeError, Plugin};

/// `Collider`, `RigidBody`, `CharacterController` and the joints.
pub fn plugin() -> Plugin {
    Plugin::new("physics")
        .baker(collider::bake_collider)
        .baker(body::bake_rigid_body)
        .baker(body::bake_character)
        .baker(joints::bake_fixed)
        .baker(joints::bake_hinge)
        .baker(joints::bake_slider)
        .baker(joints::bake_ball)
        .baker(joints::bake_spring)
        .baker(joints::bake_rope)
        .warning(collider::STRAY_BOX)
}

/// An error at `field` unless the rule holds.
fn require(holds: bool, field: &str, rule: &str) -> Result<(), BakeError> {
    if holds {
        return Ok(());
    }
    let name = field.rsplit('.').next().unwrap_or(field);
    Err(BakeError::new(format!("`{name}` {rule}")).at(field))
}
