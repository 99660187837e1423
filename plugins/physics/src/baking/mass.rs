//! Mass properties.

use parry3d::mass_properties::MassProperties;
use parry3d::math::Pose;

use super::geometry::Built;
use crate::{ColliderPart, Geometry, PhysicsMass};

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
        Geometry::ConvexHull { points, triangles } => MassProperties::from_convex_polyhedron(1.0, points, triangles),
        Geometry::TriangleMesh { points, .. } => {
            super::geometry::hull(points).map(|hull| of_geometry(&hull)).unwrap_or_default()
        }
    }
}

/// `mass`, spread evenly through the parts that are solid.
pub fn of(parts: &[(ColliderPart, Built)], mass: f32) -> PhysicsMass {
    let solid = parts.iter().filter(|(part, _)| !part.is_trigger);
    let all: MassProperties =
        solid.map(|(part, built)| built.mass.transform_by(&Pose::from_parts(part.position, part.rotation))).sum();
    if all.mass() > 0.0 {
        let inertia = all.principal_inertia() * (mass / all.mass());
        return PhysicsMass { orientation: all.principal_inertia_local_frame, center: all.local_com, mass, inertia };
    }
    PhysicsMass { mass, inertia: PhysicsMass::default().inertia * mass, ..PhysicsMass::default() }
}
