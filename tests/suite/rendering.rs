//! The render plugin: what it bakes, and what it culls.

use std::collections::BTreeSet;

use subscene_render::*;
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, ChunkBounds, WorldBounds};

use crate::support::*;

/// Each triangle's corners.
pub fn triangles(mesh: &MeshView<'_>) -> Vec<[Vec3; 3]> {
    let points: Vec<_> = mesh.attribute(Attribute::Position).map(Vec3::from_array).collect();
    let indices = if mesh.topology == Topology::Triangles { mesh.indices.as_slice() } else { &[] };
    indices.as_chunks().0.iter().map(|corners| corners.map(|index| points[index as usize])).collect()
}

impl Loaded {
    pub fn mesh(&self, path: &str) -> MeshView<'_> {
        self.world.blob(self.get::<MaterialMeshInfo>(path).mesh).unwrap()
    }

    pub fn material(&self, path: &str) -> MaterialView<'_> {
        self.world.blob(self.get::<MaterialMeshInfo>(path).material).unwrap()
    }
}

fn from_origin(camera: Camera) -> View {
    View::of(&camera, &LocalToWorld::default(), 1.0)
}

#[test]
fn built_in_meshes_face_outwards_and_enclose_their_volumes() {
    use std::f32::consts::PI;
    for (name, volume, height) in [
        ("Cube", 1.0, 1.0),
        ("Sphere", PI / 6.0, 1.0),
        ("Cylinder", PI / 2.0, 2.0),
        ("Capsule", PI / 4.0 + PI / 6.0, 2.0),
        ("Plane", 0.0, 0.0),
    ] {
        let loaded = Loaded::from(&stock(&format!("(components: [MeshRenderer(mesh: {name})])"), &[]));
        let (mesh, normals) = (
            loaded.mesh("#0"),
            loaded.mesh("#0").attribute(Attribute::Normal).map(Vec3::from_array).collect::<Vec<_>>(),
        );
        let enclosed: f32 = triangles(&mesh).iter().map(|[a, b, c]| a.dot(b.cross(*c)) / 6.0).sum();
        assert!((enclosed - volume).abs() <= 0.02 * volume, "{name}: {enclosed}");
        for ([a, b, c], first) in triangles(&mesh).into_iter().zip(mesh.indices.iter().step_by(3)) {
            assert!((b - a).cross(c - a).normalize().dot(normals[first as usize]) > 0.95, "{name}");
        }
        assert_near(loaded.get::<RenderBounds>("#0").aabb.max, (0.5, height / 2.0, 0.5), 1e-6);
        assert_eq!((mesh.stride, mesh.vertices.as_bytes().len()), (32, 32 * normals.len()));
    }
}

#[test]
fn equal_materials_are_one_blob_and_further_ones_are_additional_entities() {
    let objects = r#"
        (name: "A", components: [MeshRenderer(material: (color: (1, 0, 0, 1)))]),
        (name: "B", components: [MeshRenderer(material: File("red.ron"), layer: 3, casts_shadows: false)]),
        (name: "C", usage: [Dynamic], components: [BaseColor(color: (0, 0, 1, 1)), MeshRenderer(material: File("red.ron"), materials: [(), (color: (1, 1, 1, 0.5))])])"#;
    let loaded = Loaded::from(&stock(objects, &[("red.ron", "(color: (1, 0, 0, 1))")]));
    assert_eq!(["B", "C"].map(|path| *loaded.get::<MaterialMeshInfo>(path)), [*loaded.get("A"); 2]);
    assert_eq!(loaded.world.blobs().len(), 3);
    assert_eq!(
        *loaded.get::<RenderFilter>("B"),
        RenderFilter { layer: 3, casts_shadows: false, receives_shadows: true }
    );
    assert!(
        matches!(loaded.material("C+1").alpha, AlphaView::Blend) && !loaded.world.has::<LocalTransform>(loaded.at("A"))
    );
    assert_eq!((loaded.get::<Parent>("C+1").entity, loaded.get::<BaseColor>("C+1").color.z), (loaded.at("C"), 1.0));
}

#[test]
fn a_texture_is_decoded_and_says_its_colour_space() {
    let scratch =
        Scratch::with_scene(r#"(components: [MeshRenderer(material: (texture: "t.png", normal_texture: "t.png"))])"#);
    image::RgbImage::from_fn(2, 1, |x, _| [x as u8, 20, 30].into()).save(scratch.path("scenes/t.png")).unwrap();
    let loaded = Loaded::new(&scratch.build(), "main");
    let material = loaded.material("#0");
    let [color, normal] =
        [material.color_texture, material.normal_texture].map(|texture| loaded.world.blob(texture).unwrap());
    assert_eq!((color.width, color.height, color.pixels.as_bytes()), (2, 1, &[0, 20, 30, 255, 1, 20, 30, 255][..]));
    assert_eq!([color.color_space, normal.color_space], [ColorSpace::Srgb, ColorSpace::Linear]);
}

#[test]
fn mistakes_are_errors_at_their_fields() {
    for (component, message) in [
        ("MeshRenderer(layer: 32)", "a layer runs from 0 to 31"),
        ("MeshRenderer(material: (color: (255, 0, 0, 1)))", "`color` runs from 0 to 1"),
        (r#"MeshRenderer(material: (texture: "t.png"))"#, "`t.png`: cannot read this image"),
        (r#"MeshRenderer(mesh: File("t.png"))"#, "no plugin of this `bake` reads `t.png` as a model"),
        ("LodGroup(distances: [5, 2])", "the distances must rise"),
        ("LodGroup(distances: [5])", "and there are 0"),
    ] {
        let text = diagnostics(&stock(&format!("\n(components: [{component}])"), &[("t.png", "no picture")]));
        assert_contains(&text, message);
        assert_contains(&text, "main.subscene.ron:2:");
    }
}

#[test]
fn a_view_sees_its_frustum_its_layers_and_nothing_hidden() {
    let cube = |name: &str, place: &str, more: &str| {
        format!("(name: \"{name}\", position: {place}, components: [MeshRenderer{more}]),")
    };
    let objects = [
        cube("Ahead", "(0, 0, -10)", ""),
        cube("Behind", "(0, 0, 10)", ""),
        cube("Edge", "(10.9, 0, -10)", ""),
        cube("Beside", "(11.1, 0, -10)", ""),
        cube("Far", "(0, 0, -101)", ""),
        cube("Hidden", "(0, 0, -5)", ", DisableRendering"),
        cube("Overlay", "(0, 0, -5)", "(layer: 1)"),
    ];
    let (loaded, camera) =
        (Loaded::from(&stock(&objects.concat(), &[])), Camera { field_of_view: 90.0, far: 100.0, ..Camera::default() });
    assert_eq!(loaded.seen(&from_origin(camera)), ["Ahead", "Edge", "Overlay"]);
    assert_eq!(loaded.seen(&from_origin(Camera { layers: 1, orthographic_height: 4.0, ..camera })), ["Ahead"]);
}

#[test]
fn one_level_of_detail_is_drawn_at_each_distance() {
    let loaded = Loaded::from(&stock(
        r#"(name: "T", position: (100, 0, 0), components: [LodGroup(distances: [10, 50])], children: [
            (name: "Fine", children: [(name: "Top", position: (0, 30, 0), components: [MeshRenderer])]),
            (name: "Coarse", scale: 3, components: [MeshRenderer]),
        ])"#,
        &[],
    ));
    let at = |distance: f32| loaded.seen(&View::all_around(Vec3::new(100.0, 0.0, distance))).join(" ");
    assert_eq!([9.9, 10.1, 49.9, 50.1].map(at), ["T/Fine/Top", "T/Coarse", "T/Coarse", ""]);
}

#[test]
fn culling_by_chunk_finds_what_testing_each_entity_does_and_chunks_are_tight() {
    let objects = r#"(static: true, components: [Scatter(prefabs: ["a.prefab.ron", "b.prefab.ron"], count: 8000, size: (400, 400))])"#;
    let files = [
        ("a.prefab.ron", "Prefab(components: [MeshRenderer])"),
        ("b.prefab.ron", "Prefab(scale: 3, components: [MeshRenderer(mesh: Plane)])"),
    ];
    let (library, mut world) = (stock(objects, &files).to_library().unwrap(), World::new());
    world.load(&library, "main").unwrap();
    let area = |aabb: Aabb| 4.0 * aabb.half_size().x * aabb.half_size().z;
    let covered: f32 = world.read::<&ChunkBounds>().unwrap().chunks().map(|chunk| area(chunk.data[0].aabb)).sum();
    assert!((0.8..1.5).contains(&(covered / 160_000.0)), "{covered}");
    world
        .load_at(
            &library,
            "main",
            LocalTransform { rotation: Quat::from_rotation_y(0.5), ..LocalTransform::at(Vec3::X * 90.0) },
        )
        .unwrap();
    for turn in 0..6 {
        let view = View::of(&Camera::default(), &LocalToWorld { matrix: Mat4::from_rotation_y(turn as f32) }, 1.5);
        let batches = cull(&world, &view).unwrap();
        let found: BTreeSet<_> =
            batches.iter().flat_map(|batch| &batch.instances).map(|instance| instance.entity).collect();
        let all = world.read::<(Entity, &WorldBounds)>().unwrap();
        assert_eq!(
            found,
            all.iter().filter(|(_, bounds)| view.touches(&bounds.aabb)).map(|(entity, _)| entity).collect()
        );
        assert!(batches.len() == 2 && found.len() > 500);
    }
}

#[test]
fn bounds_follow_moves_swapped_meshes_and_spawned_entities() {
    let mut loaded = Loaded::from(&stock(
        r#"(name: "Cart", usage: [Dynamic], position: (0, 0, 9), components: [MeshRenderer]), (name: "Rock", position: (0, 0, 9), components: [MeshRenderer])"#,
        &[],
    ));
    let ([cart, rock], view, mut schedule) =
        (["Cart", "Rock"].map(|path| loaded.at(path)), from_origin(Camera::default()), Schedule::new());
    let (material, world) = (loaded.get::<MaterialMeshInfo>("Cart").material, &mut loaded.world);
    schedule.add(Group::PRESENTATION, update_bounds).update(world, Default::default()).unwrap();
    let (tall, spawned) =
        (world.add_blob(&Mesh::capsule()).unwrap(), world.spawn(LocalTransform::at(Vec3::NEG_Z * 4.0)).unwrap());
    world.get_mut::<LocalTransform>(cart).unwrap().position.z = -9.0;
    world.get_mut::<MaterialMeshInfo>(cart).unwrap().mesh = tall;
    world.get_mut::<LocalToWorld>(rock).unwrap().matrix.w_axis.z = -9.0;
    [rock, spawned].into_iter().for_each(|entity| make_renderable(world, entity, tall, material).unwrap());
    schedule.update(world, Default::default()).unwrap();
    assert_near(loaded.get::<WorldBounds>("Cart").aabb.max, (0.5, 1.0, -8.5), 1e-5);
    assert_eq!(loaded.seen(&view), ["Cart", "Rock", "spawned"]);
}
