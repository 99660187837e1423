//! `Collider`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Extent, ObjectRef, TransformUsageFlags as Usage};
use subscene_render::DrawnMesh;
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::body::nearest_body;
use super::geometry::Built;
use super::require;
use super::shape::Shape;
use crate::notes::{BakedScale, mean_scale};
use crate::{ColliderHeights, ColliderPart, Compound, PhysicsCollider};

pub const STRAY_BOX: &str = "stray-box";

/// Gives an object a shape. It is part of the nearest `RigidBody` or `CharacterController` on or above the object; with none, it is
/// static.
#[derive(Authoring, Deserialize)]
#[authoring(name = "physics::Collider")]
#[serde(default)]
pub struct Collider {
    /// `Box(size:)`, which is the default, `Sphere(radius:)`, `Capsule(radius:, height:)` or `Cylinder(radius:, height:)`, which by
    /// default match the built-in meshes. Or `TriangleMesh()`, `ConvexHull()`, `ConvexParts(max_parts:)` or `FittedBox()`: of what
    /// the object draws, or of `(file: "model.glb")`, `(file: "model.glb", mesh: "Door")` or `(points:, triangles:)`. Or
    /// `HeightField()`: that which the object draws, or of `(image:, size:)` or `(heights:, size:)`.
    shape: Option<Shape>,
    /// The shape's origin.
    center: Vec3,
    friction: f32,
    /// From 0, for no bounce, to 1.
    restitution: f32,
    /// The layers that it is in, from 0 to 31.
    layers: Vec<u8>,
    /// The layers that it collides with; without this, all.
    collides_with: Option<Vec<u8>>,
    /// Whether things pass through it, and are reported.
    trigger: bool,
}

impl Default for Collider {
    fn default() -> Self {
        let ColliderPart { friction, restitution, .. } = ColliderPart::new(BlobRef::NULL);
        Self {
            shape: None,
            center: Vec3::ZERO,
            friction,
            restitution,
            layers: vec![0],
            collides_with: None,
            trigger: false,
        }
    }
}

pub type Part = (ColliderPart, Built);

fn mask(layers: &[u8], field: &str) -> Result<u32, BakeError> {
    require(layers.iter().all(|layer| *layer < 32), field, "holds layers from 0 to 31")?;
    Ok(layers.iter().fold(0, |mask, layer| mask | 1 << layer))
}

impl Collider {
    pub fn of_character(radius: f32, height: f32, layers: &[u8], collides_with: Option<&[u8]>) -> Self {
        Self {
            shape: Some(Shape::Capsule { radius, height }),
            center: Vec3::Y * height / 2.0,
            layers: layers.to_vec(),
            collides_with: collides_with.map(<[u8]>::to_vec),
            ..Self::default()
        }
    }

    pub fn is_of_model(&self) -> bool {
        self.shape.as_ref().is_some_and(Shape::is_of_model)
    }

    /// `matrix` leads from the collider's object to the frame of the entity that will have the parts.
    pub fn parts(
        &self,
        object: ObjectRef,
        matrix: Mat4,
        is_static: bool,
        baker: &mut Baker,
    ) -> Result<Vec<Part>, BakeError> {
        require(self.friction >= 0.0, "friction", "cannot be negative")?;
        require((0.0..=1.0).contains(&self.restitution), "restitution", "runs from 0 to 1")?;
        let layers = mask(&self.layers, "layers")?;
        let collides_with = self.collides_with.as_ref().map_or(Ok(u32::MAX), |layers| mask(layers, "collides_with"))?;
        let shape = self.shape.as_ref().unwrap_or(&Shape::Box { size: Vec3::ONE });
        let mut parts = Vec::new();
        for piece in shape.build(object, matrix * Mat4::from_translation(self.center), is_static, baker)? {
            let part = ColliderPart {
                geometry: piece.built.geometry,
                position: piece.position,
                rotation: piece.rotation,
                friction: self.friction,
                restitution: self.restitution,
                layers,
                collides_with,
                is_trigger: self.trigger,
            };
            parts.push((part, piece.built));
        }
        Ok(parts)
    }
}

/// The space in which an entity's shape is made.
pub struct ShapeSpace {
    /// The rigid frame that the simulation moves, with the entity's scale if that is uniform.
    pub frame: LocalTransform,
    /// From the object's space to the shape's: only scale and shear.
    pub stretch: Mat4,
    pub scale: BakedScale,
}

impl ShapeSpace {
    /// With `is_unscaled`, the shape is made at a mean scale of 1, and the simulation scales it. So all sizes share one blob.
    pub fn of(object: ObjectRef, is_unscaled: bool, baker: &mut Baker) -> Self {
        let world = baker.world_matrix(object);
        let (frame, uneven) = LocalTransform::decompose(world.as_dmat4());
        let linear = Mat4::from_quat(frame.rotation.inverse()) * Mat4 { w_axis: Vec4::W, ..world };
        let size = uneven.map_or(frame.scale, |uneven| mean_scale(uneven.matrix));
        let growth = if is_unscaled && size.is_normal() { size } else { 1.0 };
        let scale = BakedScale { stretch: if uneven.is_some() { size } else { 1.0 }, growth };
        Self { frame, stretch: rounded(linear * growth.recip()), scale }
    }

    /// Lets the simulation tell how much the entity has grown, where its `PhysicsCollider` cannot.
    pub fn note_scale(&self, entity: Entity, baker: &mut Baker) -> Result<(), BakeError> {
        // An uneven scale may keep the volume, and so have a mean of 1.
        let is_even = self.stretch == Mat4::from_scale(Vec3::splat(self.stretch.x_axis.x.abs()));
        if is_even && self.scale.growth == 1.0 { Ok(()) } else { baker.add(entity, self.scale) }
    }

    pub fn add_shape(&self, entity: Entity, parts: &[Part], baker: &mut Baker) -> Result<BlobRef<Compound>, BakeError> {
        let to_world = LocalTransform { scale: self.scale.growth, ..self.frame }.to_matrix();
        let placed = |(part, built): &Part| {
            built.bounds.transformed(&(to_world * Mat4::from_rotation_translation(part.rotation, part.position)))
        };
        let Some(aabb) = parts.iter().map(placed).reduce(Aabb::union) else { return Ok(BlobRef::NULL) };
        let shape = compound(parts, baker)?;
        baker.add(entity, Extent { aabb })?;
        baker.add(entity, PhysicsCollider { shape, baked_scale: self.frame.scale / self.scale.growth })?;
        Ok(shape)
    }
}

pub fn compound(parts: &[Part], baker: &mut Baker) -> Result<BlobRef<Compound>, BakeError> {
    baker.blob(&Compound { parts: parts.iter().map(|(part, _)| *part).collect() })
}

/// To five figures, so that equal objects get equal blobs however they are turned.
fn rounded(linear: Mat4) -> Mat4 {
    let lanes = linear.to_cols_array();
    let size = lanes[..12].iter().fold(0f32, |size, lane| size.max(lane.abs()));
    let round = |lane: f32| if lane.abs() < size * 1e-6 { 0.0 } else { format!("{lane:.4e}").parse().unwrap_or(lane) };
    Mat4 { w_axis: Vec4::W, ..Mat4::from_cols_array(&lanes.map(round)) }
}

fn warn_of_stray_box(baker: &mut Baker) {
    let object = baker.object();
    let draws_a_file = matches!(DrawnMesh::of(object, baker), Ok(Some(mesh)) if mesh.file().is_some());
    if draws_a_file || baker.is_imported(object) && baker.children(object).next().is_some() {
        let warning = BakeError::new("this is a box of size 1, and not the shape of the model").code(STRAY_BOX);
        baker.warn(
            warning
                .help("write `shape: ConvexHull()`, `TriangleMesh()` or `FittedBox()`; for that box, `shape: Box()`"),
        );
    }
}

pub fn bake_collider(collider: &Collider, baker: &mut Baker) -> Result<(), BakeError> {
    let object = baker.object();
    if collider.shape.is_none() {
        warn_of_stray_box(baker);
    }
    if let Some((body, to_body)) = nearest_body(object, baker) {
        // The body's baker adds the parts. Making them here puts any error at its own line.
        let matrix = ShapeSpace::of(body, collider.is_of_model(), baker).stretch * to_body;
        return collider.parts(object, matrix, false, baker).map(drop);
    }
    let mut space = ShapeSpace::of(object, collider.is_of_model(), baker);
    let parts = collider.parts(object, space.stretch, true, baker)?;
    let entity = baker.entity(Usage::RENDERABLE);
    space.add_shape(entity, &parts, baker)?;
    if let Some((_, built)) = parts.first().filter(|(_, built)| !built.heights.is_null()) {
        baker.add(entity, ColliderHeights { heights: built.heights })?;
    }
    // It has no mass.
    space.scale.growth = 1.0;
    space.note_scale(entity, baker)
}
