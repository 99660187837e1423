//! Colliders that are made of what is drawn, and height fields.

use subscene_baking::Project;
use subscene_physics::*;
use subscene_render::MaterialMeshInfo;
use subscene_runtime::prelude::*;

use super::{Sim, assert_about, assert_refused};
use crate::animation::models;
use crate::gltf::with_files;
use crate::rendering::triangles;
use crate::support::*;

/// Two posts, 3 high, on a sill that is 1 high and 5 wide.
const CUP: &str = "children: [(position: (0, 0.5, 0), scale: (5, 1, 2), components: [MeshRenderer]),
    (position: (-2, 2, 0), scale: (1, 2, 2), components: [MeshRenderer]), (position: (2, 2, 0), scale: (1, 2, 2), components: [MeshRenderer])]";

#[test]
fn each_kind_of_shape_can_be_made_of_all_that_is_drawn_below() {
    for (shape, hollow, most_parts) in [
        ("TriangleMesh()", 2.0, 1),
        ("ConvexParts()", 2.0, 16),
        ("ConvexParts(max_parts: 4)", 2.0, 4),
        ("ConvexHull()", 6.0, 1),
        ("FittedBox()", 6.0, 1),
    ] {
        let mut sim =
            Sim::new(&format!("(position: (9, 0, 0), scale: 2, components: [Collider(shape: {shape})], {CUP})"));
        sim.step(1).assert_height(13.5, 0.0, Some(6.0));
        sim.assert_height(14.2, 0.0, None);
        assert_about(sim.below(9.1, 0.1).unwrap().point.y, hollow, 0.2);
        assert!(sim.counts().1 <= most_parts, "{shape}: {:?}", sim.counts());
    }
}

#[test]
fn an_objects_own_mesh_counts_alone_unless_the_whole_is_asked_for() {
    let below = "children: [(position: (3, 0, 0), components: [MeshRenderer]),
        (position: (6, 0, 0), components: [MeshRenderer, Collider(trigger: true)]),
        (position: (9, 0, 0), components: [LodGroup(distances: [5])], children: [(components: [MeshRenderer]), (scale: 2, components: [MeshRenderer])])]";
    for (whole, other) in [(false, None), (true, Some(0.5))] {
        let mut sim =
            Sim::new(&format!("(components: [MeshRenderer, Collider(shape: TriangleMesh(whole: {whole}))], {below})"));
        sim.step(1);
        for (x, height) in [(0.1, Some(0.5)), (3.1, other), (6.1, None), (9.1, other)] {
            sim.assert_height(x, 0.0, height);
        }
    }
}

#[test]
fn a_fitted_box_turns_to_lie_along_a_slanted_mesh() {
    let plank = "(rotation: (0, 45, 0), scale: (8, 1, 0.5), components: [MeshRenderer])";
    let mut sim = Sim::new(&format!("(components: [Collider(shape: FittedBox())], children: [{plank}])"));
    sim.step(1).assert_height(2.0, -2.0, Some(0.5));
    sim.assert_height(2.0, 2.0, None);
}

#[test]
fn a_body_of_a_drawn_hull_has_the_mass_of_its_size() {
    let mut sim = Sim::new(
        r#"(name: "B", scale: 3, components: [MeshRenderer, Collider(shape: ConvexHull(), center: (1, 0, 0)), RigidBody(mass: 6, gravity_factor: 0)])"#,
    );
    assert_near(sim.get::<PhysicsMass>("B").center, (3.0, 0.0, 0.0), 1e-3);
    assert_near(sim.get::<PhysicsMass>("B").inertia, Vec3::splat(9.0), 1e-2);
    let body = sim.at("B");
    let physics = sim.step(1).physics();
    assert_near(physics.rapier().bodies[physics.rapier_body(body).unwrap()].center_of_mass(), (3.0, 0.0, 0.0), 1e-3);
    sim.assert_height(4.4, 0.0, Some(1.5));
}

#[test]
fn scattered_rocks_of_every_size_share_one_blob() {
    for body in ["", "RigidBody(kinematic: true)"] {
        let rock = format!("Prefab(components: [MeshRenderer(mesh: Sphere), Collider(shape: TriangleMesh()), {body}])");
        let objects = r#"(components: [Scatter(prefabs: ["rock.prefab.ron"], spacing: 4, count: 200, size: (900, 900), scale: (0.5, 3))])"#;
        let mut sim = Sim::of(&stock(objects, &[("rock.prefab.ron", &rock)]));
        let rocks = sim.world.read::<(&PhysicsCollider, &LocalToWorld)>().unwrap();
        let rocks: Vec<_> = rocks.iter().map(|(collider, placed)| (collider.shape, placed.matrix)).collect();
        assert!(rocks.len() == 200 && rocks.iter().all(|(shape, _)| *shape == rocks[0].0));
        sim.step(1);
        for (_, matrix) in &rocks[..20] {
            let top = matrix.transform_point3(Vec3::Y * 0.5);
            sim.assert_height(top.x + 0.001, top.z + 0.002, Some(top.y));
        }
    }
}

#[test]
fn a_bare_collider_on_a_model_is_still_a_box_and_says_so() {
    let on_model = |collider: &str| {
        diagnostics(&with_files(
            &format!(r#"(prefab: "m.glb", components: [{collider}])"#),
            [("m.glb", models::arm().to_glb())],
        ))
    };
    assert_contains(on_model("Collider"), "warning[stray-box]");
    for collider in ["Collider(shape: Box())", "Collider(shape: TriangleMesh())"] {
        assert_eq!(on_model(collider), on_model(""));
    }
}

fn hills(source: &str, fields: &str, body: &str) -> Project {
    let mut png = std::io::Cursor::new(Vec::new());
    let shades = vec![0u16, 65535, 13107, 32768, 0, 257];
    image::ImageBuffer::<image::Luma<u16>, _>::from_raw(3, 2, shades)
        .unwrap()
        .write_to(&mut png, image::ImageFormat::Png)
        .unwrap();
    let objects = format!(
        "({fields} components: [MeshRenderer(mesh: HeightField({source}, size: (8, 10, 6))), Collider(shape: HeightField()), {body}])"
    );
    with_files(&objects, [("hills.png", png.into_inner())])
}

#[test]
fn a_height_field_collides_just_where_it_is_drawn() {
    for source in [r#"image: "hills.png""#, "heights: [[0, 1, 0.2], [0.5, 0, 0.0039]]"] {
        let mut sim = Sim::of(&hills(source, "", ""));
        sim.step(1);
        for (x, z, height) in
            [(-4.0, -3.0, 0.0), (0.0, -3.0, 10.0), (4.0, -3.0, 2.0), (-4.0, 3.0, 5.0), (4.0, 3.0, 0.039)]
        {
            sim.assert_height(x * 0.9999, z * 0.9999, Some(height));
        }
        for (fields, body) in [
            ("", ""),
            ("scale: (2, 0.5, 3), rotation: (0, 30, 0),", ""),
            ("scale: (-1, 1, 1),", ""),
            ("", "RigidBody(kinematic: true)"),
        ] {
            let mut sim = Sim::of(&hills(source, fields, body));
            let (look, placed) = (*sim.step(1).get::<MaterialMeshInfo>("#0"), *sim.get::<LocalToWorld>("#0"));
            let drawn = triangles(&sim.world.blob(look.mesh).unwrap());
            assert_eq!(drawn.len(), 4);
            for corners in drawn {
                let middle = placed.transform_point((corners[0] + corners[1] + corners[2]) / 3.0);
                sim.assert_height(middle.x, middle.z, Some(middle.y));
            }
        }
    }
}

#[test]
fn costly_shapes_come_from_the_asset_cache() {
    let scratch = Scratch::with_scene(&format!("(components: [Collider(shape: ConvexParts())], {CUP})"));
    let cache = scratch.path("shelf");
    let entries =
        || walkdir::WalkDir::new(&cache).into_iter().flatten().filter(|entry| entry.file_type().is_file()).count();
    let bake = || assert!(!scratch.project().asset_cache(&cache).build(scratch.path("baked")).unwrap().has_errors());
    bake();
    let first = entries();
    scratch.write(
        "main.subscene.ron",
        scene(&format!("(scale: (1, 2, 3), components: [Collider(shape: ConvexParts())], {CUP})")),
    );
    bake();
    assert!(first > 0 && entries() == first);
}

#[test]
fn a_shape_that_cannot_be_made_is_an_error_at_its_line() {
    for (components, message) in [
        ("Collider(shape: ConvexParts())", "nothing is drawn"),
        ("MeshRenderer(mesh: Plane), Collider(shape: ConvexHull())", "enclose no volume"),
        ("MeshRenderer(mesh: Plane), Collider(shape: ConvexParts())", "enclose no volume"),
        ("MeshRenderer, Collider(shape: ConvexParts(max_parts: 0))", "from 1 to 256"),
        ("MeshRenderer, Collider(shape: ConvexHull(max_parts: 3))", "only for `ConvexParts`"),
        ("MeshRenderer, Collider(shape: TriangleMesh(mesh: 0))", "needs a `file`"),
        ("MeshRenderer, Collider(shape: HeightField())", "draws no `HeightField`"),
        ("Collider(shape: HeightField(heights: [[0, 1]]))", "2 × 1 heights"),
        ("Collider(shape: HeightField(heights: [[0, 1], [2]]))", "row 2 has 1 heights"),
        ("Collider(shape: HeightField(heights: [[0, 1], [2, 3]], size: (1, 0, 1)))", "more than 0"),
    ] {
        assert_refused(&format!("\n(components: [{components}])"), message);
    }
}
