//! What colliders and bodies bake to.

use subscene_physics::*;
use subscene_runtime::prelude::*;

use crate::support::*;

fn parts(loaded: &Loaded, path: &str) -> Vec<(Vec3, Geometry)> {
    let compound = loaded.world.blob(loaded.get::<PhysicsCollider>(path).shape).unwrap();
    compound.parts.iter().map(|part| (part.position, loaded.world.blob(part.geometry).unwrap().into())).collect()
}

#[test]
fn a_bodys_colliders_merge_with_their_scale_and_give_it_its_inertia() {
    let loaded = Loaded::from(&stock(
        r#"(name: "Ship", usage: [Dynamic], position: (0, 9, 0), children: [(name: "B", scale: 2, components: [RigidBody(mass: 12)], children: [
            (position: (-1, 0, 0), components: [Collider]),
            (children: [(position: (2, 0, 0), components: [Collider])]),
            (name: "Own", components: [Collider, RigidBody]),
        ])])"#,
        &[],
    ));
    let cube = Geometry::Box { half_size: Vec3::ONE };
    assert_eq!(parts(&loaded, "Ship/B"), [(Vec3::X * -2.0, cube.clone()), (Vec3::X * 4.0, cube)]);
    assert!(
        !loaded.world.has::<Parent>(loaded.at("Ship/B")) && loaded.get::<LocalTransform>("Ship/B").position.y == 9.0
    );
    // Two cubes of side 2 and mass 6, each 3 from the centre.
    let PhysicsMass { orientation, center, inertia, .. } = *loaded.get("Ship/B");
    assert_near(center, Vec3::X, 1e-5);
    assert_near((orientation * inertia).abs(), (8.0, 116.0, 116.0), 1e-2);
}

#[test]
fn equal_shapes_share_a_blob_however_they_are_turned_and_stay_static() {
    let wall = |turn| {
        format!(
            "(rotation: ({turn}, {turn}, 7), position: ({turn}, 0, 0), scale: (4, 2, 0.3), components: [Collider]),"
        )
    };
    let loaded = Loaded::from(&stock(&(0..50).map(wall).collect::<String>(), &[]));
    assert_eq!((loaded.world.blobs().len(), loaded.world.read::<&LocalTransform>().unwrap().count()), (2, 0));
    assert_eq!(parts(&loaded, "#9"), [(Vec3::ZERO, Geometry::Box { half_size: Vec3::new(2.0, 1.0, 0.15) })]);
}

#[test]
fn a_hull_keeps_only_its_corners() {
    let loaded = Loaded::from(&stock(
        "(components: [Collider(shape: ConvexHull(points: [(0, 0, 0), (4, 0, 0), (0, 4, 0), (0, 0, 4), (1, 1, 1)]))])",
        &[],
    ));
    assert!(
        matches!(&parts(&loaded, "#0")[0].1, Geometry::ConvexHull { points, triangles } if (points.len(), triangles.len()) == (4, 4))
    );
}

#[test]
fn a_degenerate_shape_is_one_error_at_its_line() {
    for (fields, message) in [
        ("components: [Collider(shape: Sphere(radius: 0))]", "`radius` must be more than 0"),
        ("components: [Collider(shape: Box(size: (1, -1, 1)))]", "`size` must be more than 0"),
        ("components: [Collider(shape: Capsule(height: 0.5))]", "at least twice the radius"),
        ("scale: (1, 0, 1), components: [Collider]", "the object's scale is zero"),
        (
            "components: [Collider(shape: ConvexHull(points: [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]))]",
            "enclose no volume",
        ),
        (
            "components: [Collider(shape: ConvexHull(points: [(1, 1, 1), (1, 1, 1), (1, 1, 1), (1, 1, 1)]))]",
            "enclose no volume",
        ),
        (
            "components: [Collider(shape: ConvexHull(points: [(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0)]))]",
            "enclose no volume",
        ),
        (
            "components: [Collider(shape: TriangleMesh(points: [(0, 0, 0)], triangles: [(0, 0, 3)]))]",
            "uses the point 3",
        ),
        (
            "components: [Collider(shape: TriangleMesh(points: [(0, 0, 0)], triangles: [(0, 0, 0)]))]",
            "no triangle with an area",
        ),
        ("components: [Collider(shape: TriangleMesh())]", "either a `file` or `points`"),
        ("components: [Collider(layers: [32])]", "from 0 to 31"),
        ("components: [RigidBody(mass: 0)]", "`mass` must be more than 0"),
    ] {
        for above in ["", "RigidBody"] {
            let text = diagnostics(&stock(&format!("(components: [{above}], children: [\n({fields})])"), &[]));
            [message, "main.subscene.ron:2:"].into_iter().for_each(|part| assert_contains(&text, part));
            assert_eq!(text.matches("error").count(), 1, "{text}");
        }
    }
}

#[test]
fn a_sections_bounds_cover_its_colliders() {
    let project = stock(
        "(section: 1, position: (5, 0, 0), rotation: (0, 90, 0), scale: (200, 2, 20), components: [Collider(center: (0, 1, 0))])",
        &[],
    );
    let bounds = project.to_library().unwrap().sections("main").unwrap().last().unwrap().bounds.unwrap();
    assert_near(bounds.min, (-5.0, 0.0, -100.0), 1e-3);
    assert_near(bounds.max, (15.0, 3.0, 100.0), 1e-3);
}
