//! Mass properties.
//!
//! parry can sum them and find a hull's, but it normalises a quaternion on the way, whose squares glam adds in another order on
//! Arm. Where two moments are nearly equal, that last bit turns the axes.

use parry3d::mass_properties::MassProperties;
use parry3d::mass_properties::details::{
    tetrahedron_unit_inertia_tensor_wrt_point, trimesh_signed_volume_and_center_of_mass,
};
use parry3d::math::{MatExt, Matrix, Pose, Rotation, Vector, VectorExt};
use parry3d::shape::Tetrahedron;

use super::geometry::Built;
use crate::{ColliderPart, Geometry, PhysicsMass};

fn with_tensor(center: Vector, mass: f32, tensor: Matrix) -> MassProperties {
    let eigen = tensor.symmetric_eigen();
    let mut axes = eigen.eigenvectors;
    let mut moments = eigen.eigenvalues.max(Vector::ZERO);
    if axes.determinant() < 0.0 {
        std::mem::swap(&mut axes.y_axis, &mut axes.z_axis);
        std::mem::swap(&mut moments.y, &mut moments.z);
    }
    let lanes @ [x, y, z, w] = Rotation::from_mat3(&axes).to_array();
    let length = ((x * x + z * z) + (y * y + w * w)).sqrt();
    MassProperties::with_principal_inertia_frame(
        center,
        mass,
        moments,
        Rotation::from_array(lanes.map(|lane| lane / length)),
    )
}

fn of_hull(points: &[Vector], triangles: &[[u32; 3]]) -> MassProperties {
    let (volume, center) = trimesh_signed_volume_and_center_of_mass(points, triangles);
    if volume == 0.0 {
        return MassProperties::default();
    }
    let mut tensor = Matrix::ZERO;
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| points[corner as usize]);
        let share = Tetrahedron::new(center, a, b, c).signed_volume();
        tensor += tetrahedron_unit_inertia_tensor_wrt_point(center, center, a, b, c) * share;
    }
    with_tensor(center, volume.abs(), tensor * volume.signum())
}

fn combined(parts: &[MassProperties]) -> MassProperties {
    let mass: f32 = parts.iter().map(MassProperties::mass).sum();
    if mass <= 0.0 {
        return MassProperties::default();
    }
    let center = parts.iter().map(|part| part.local_com * part.mass()).sum::<Vector>() / mass;
    let mut tensor = Matrix::ZERO;
    for part in parts {
        // The parallel axis theorem.
        let arm = center - part.local_com;
        let of_point = Matrix::from_diagonal(Vector::splat(arm.length_squared())) - arm.kronecker(arm);
        tensor += part.reconstruct_inertia_matrix() + of_point * part.mass();
    }
    with_tensor(center, mass, tensor)
}

/// At a density of 1. A triangle mesh need not be closed, so it counts as its hull.
pub fn of_geometry(geometry: &Geometry) -> MassProperties {
    match geometry {
        Geometry::Box { half_size } => MassProperties::from_cuboid(1.0, *half_size),
        Geometry::Sphere { radius } => MassProperties::from_ball(1.0, *radius),
        Geometry::Capsule { radius, half_height } => {
            let cap = parry3d::math::Vector::Y * half_height;
            MassProperties::from_capsule(1.0, -cap, cap, *radius)
        }
        Geometry::Cylinder { radius, half_height } => MassProperties::from_cylinder(1.0, *half_height, *radius),
        Geometry::ConvexHull { points, triangles } => of_hull(points, triangles),
        Geometry::TriangleMesh { points, .. } => {
            super::hulls::hull(points).map(|hull| of_geometry(&hull)).unwrap_or_default()
        }
    }
}

/// `mass`, spread evenly through the parts that are solid, once they are made larger by `growth`.
pub fn of(parts: &[(ColliderPart, Built)], mass: f32, growth: f32) -> PhysicsMass {
    let solid = parts.iter().filter(|(part, _)| !part.is_trigger);
    let placed = solid.map(|(part, built)| built.mass.transform_by(&Pose::from_parts(part.position, part.rotation)));
    let all = combined(&Vec::from_iter(placed));
    if all.mass() > 0.0 {
        let inertia = all.principal_inertia() * (mass / all.mass()) * growth * growth;
        return PhysicsMass {
            orientation: all.principal_inertia_local_frame,
            center: all.local_com * growth,
            mass,
            inertia,
        };
    }
    PhysicsMass { mass, inertia: PhysicsMass::default().inertia * mass, ..PhysicsMass::default() }
}
