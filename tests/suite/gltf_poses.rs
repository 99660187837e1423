//! Where a glTF file's vertices end up: skins, morph targets, far origins and compression.

use serde_json::{Value, json};
use subscene_baking::Project;
use subscene_physics::Geometry;
use subscene_render::{Attribute, MaterialMeshInfo};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::gltf::{using, with_files};
use crate::rendering::triangles;
use crate::support::*;

/// Every triangle that is drawn, in the world.
pub fn drawn(loaded: &Loaded) -> Vec<[Vec3; 3]> {
    let mut all = Vec::new();
    for (info, placed) in loaded.world.read::<(&MaterialMeshInfo, &LocalToWorld)>().unwrap() {
        for corners in triangles(&loaded.world.blob(info.mesh).unwrap()) {
            all.push(corners.map(|corner| placed.transform_point(corner)));
        }
    }
    all
}

pub fn bounds_of(points: &[Vec3]) -> Aabb {
    points.iter().copied().map(Aabb::at).reduce(Aabb::union).unwrap()
}

/// The corners of a collider's triangles.
pub fn collider_points(loaded: &Loaded, path: &str) -> Vec<Vec3> {
    let compound = loaded.world.blob(loaded.get::<subscene_physics::PhysicsCollider>(path).shape).unwrap();
    let geometry = compound.parts.iter().next().unwrap().geometry;
    let Geometry::TriangleMesh { points, .. } = loaded.world.blob(geometry).unwrap().into() else { panic!() };
    points
}

/// A triangle whose corners are held by joint 0, by both joints with weights that add up to 4, and by none. Each inverse bind
/// matrix scales by 100. Its morph target raises every corner by 1.
fn rigged(nodes: Value, weight: f32, objects: &str) -> Project {
    let bind = Mat4::from_scale(Vec3::splat(100.0)).to_cols_array();
    let lists: [(&str, &[f32]); 5] = [
        ("VEC3", &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0]),
        ("VEC4", &[0.0, 9.0, 9.0, 9.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
        ("VEC4", &[1.0, 0.0, 0.0, 0.0, 2.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
        ("VEC3", &[0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0]),
        ("MAT4", &[bind, bind].concat()),
    ];
    let mut bytes = Vec::new();
    let mut accessors = Vec::new();
    for (shape, numbers) in lists {
        let count = if shape == "MAT4" { 2 } else { 3 };
        accessors.push(
            json!({ "bufferView": 0, "byteOffset": bytes.len(), "componentType": 5126, "count": count, "type": shape }),
        );
        bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }
    let primitive =
        json!({ "attributes": { "POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2 }, "targets": [{ "POSITION": 3 }] });
    let model = json!({
        "asset": { "version": "2.0" }, "nodes": nodes, "accessors": accessors,
        "meshes": [{ "name": "Body", "primitives": [primitive], "weights": [weight] }],
        "skins": [{ "joints": [1, 2], "inverseBindMatrices": 4 }],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }], "buffers": [{ "uri": "m.bin" }],
    });
    with_files(objects, [("m.gltf", model.to_string().into()), ("m.bin", bytes)])
}

/// A rig in centimetres, with this node beside its joints.
fn rig(body: Value) -> Value {
    json!([
        { "name": "Rig", "scale": [0.01, 0.01, 0.01], "children": [1, 3] },
        { "name": "Hips", "children": [2] },
        { "name": "Hand", "translation": [200, 0, 0] },
        body,
        { "name": "Hat" },
    ])
}

#[track_caller]
fn assert_corners(actual: &[Vec3], expected: [(f32, f32, f32); 3]) {
    assert_eq!(actual.len(), 3);
    for (actual, expected) in actual.iter().zip(expected) {
        assert_near(*actual, expected, 1e-4);
    }
}

#[test]
fn a_skinned_mesh_is_where_its_joints_put_it_however_it_is_used() {
    let posed = [(0.0, 1.0, 0.0), (2.0, 1.0, 0.0), (0.0, 3.0, 0.0)];
    let body = json!({ "name": "Body", "mesh": 0, "skin": 0, "translation": [500, 0, 0], "scale": [0, 0, 0] });
    for objects in [
        r#"(prefab: "m.gltf")"#,
        r#"(prefab: "m.gltf#Body")"#,
        r#"(components: [MeshRenderer(mesh: File("m.gltf"))])"#,
        r#"(components: [MeshRenderer(mesh: Part(file: "m.gltf", mesh: "Body"))])"#,
    ] {
        assert_corners(drawn(&Loaded::from(&rigged(rig(body.clone()), 1.0, objects))).as_flattened(), posed);
    }
    for mesh in ["", r#"mesh: "Body""#] {
        let objects = format!(r#"(name: "C", components: [Collider(shape: TriangleMesh(file: "m.gltf", {mesh}))])"#);
        assert_corners(&collider_points(&Loaded::from(&rigged(rig(body.clone()), 1.0, &objects)), "C"), posed);
    }
}

#[test]
fn a_skinned_node_with_children_keeps_its_own_transform_for_them() {
    let body = json!({ "name": "Body", "mesh": 0, "skin": 0, "translation": [500, 0, 0], "children": [4] });
    let loaded = Loaded::from(&rigged(rig(body), 0.0, r#"(name: "M", prefab: "m.gltf")"#));
    assert_corners(drawn(&loaded).as_flattened(), [(0.0, 0.0, 0.0), (2.0, 0.0, 0.0), (0.0, 2.0, 0.0)]);
    assert_near(loaded.get::<LocalToWorld>("M/Rig/Body/Hat").position(), (5.0, 0.0, 0.0), 1e-5);
}

#[test]
fn a_mirrored_skin_still_faces_outwards() {
    let mut nodes = rig(json!({ "mesh": 0, "skin": 0 }));
    nodes[0]["scale"] = json!([-0.01, 0.01, 0.01]);
    let [a, b, c] = drawn(&Loaded::from(&rigged(nodes, 0.0, r#"(prefab: "m.gltf")"#)))[0];
    assert_near((b - a).cross(c - a), Vec3::Z * 4.0, 1e-4);
}

#[test]
fn a_nodes_morph_weights_replace_its_meshs() {
    let nodes = json!([{ "name": "Own", "mesh": 0, "weights": [3] }, { "name": "Usual", "mesh": 0 }]);
    let objects = r#"(name: "M", prefab: "m.gltf"), (name: "P", components: [MeshRenderer(mesh: Part(file: "m.gltf", mesh: 0))])"#;
    let loaded = Loaded::from(&rigged(nodes, 0.5, objects));
    assert_eq!(["M/Own", "M/Usual", "P"].map(|path| triangles(&loaded.mesh(path))[0][0].y), [3.0, 0.5, 0.5]);
}

#[test]
fn far_origins_cancel_in_double_precision() {
    // Turned by 2 × atan(1/2), whose cosine is 0.6 and whose sine is 0.8.
    let turned = [0.6, 0.0, -0.8, 0.0, 0.0, 1.0, 0.0, 0.0, 0.8, 0.0, 0.6, 0.0, -4e6, 0.0, -3e6, 1.0];
    for (origin, house, expected) in [
        (json!({ "translation": [-5e5, 0, -5.4e6] }), [500000.123, 0.0, 5400000.123], (0.123, 0.0, 0.123)),
        (json!({ "matrix": turned }), [0.0, 0.0, 5000000.1], (0.08, 0.0, 0.06)),
    ] {
        let mut nodes = json!([origin, { "name": "House", "mesh": 0, "translation": house }]);
        nodes[0]["children"] = json!([1]);
        let fields = r#"static: true, components: [MeshRenderer(mesh: File("m.gltf"))]"#;
        let loaded = Loaded::from(&using(json!({ "nodes": nodes }), fields));
        assert_near(loaded.get::<LocalToWorld>("M/Node/House").position(), expected, 1e-5);
        assert_near(triangles(&loaded.mesh("M"))[0][0], expected, 1e-5);
    }
}

/// `make.mjs` beside them says what they hold.
const COMPRESSED: [&str; 4] = ["meshopt-ext", "meshopt-khr", "draco-edgebreaker", "draco-sequential"];

fn compressed(name: &str) -> Vec<u8> {
    std::fs::read(repository().join(format!("tests/models/{name}.glb"))).unwrap()
}

fn merged(bytes: Vec<u8>) -> Project {
    with_files(r#"(name: "M", components: [MeshRenderer(mesh: File("m.glb"))])"#, [("m.glb", bytes)])
}

#[test]
fn meshopt_and_draco_give_back_every_attribute() {
    for name in COMPRESSED {
        let project = merged(compressed(name));
        assert_eq!(diagnostics(&project), "", "{name}");
        let loaded = Loaded::from(&project);
        let mesh = loaded.mesh("M");
        let area_from_above: f32 = triangles(&mesh).iter().map(|[a, b, c]| (b - a).cross(c - a).y / 2.0).sum();
        assert!(triangles(&mesh).len() == 128 && (area_from_above - 1.0).abs() < 1e-3, "{name}");
        let normals: Vec<[f32; 3]> = mesh.attribute(Attribute::Normal).collect();
        let uvs: Vec<[f32; 2]> = mesh.attribute(Attribute::Uv).collect();
        let colors: Vec<[f32; 4]> = mesh.attribute(Attribute::Color).collect();
        for (vertex, [x, y, z]) in mesh.attribute(Attribute::Position).enumerate() {
            assert!((y - x * z).abs() < 1e-3, "{name}");
            assert_near(normals[vertex], Vec3::new(-z, 1.0, -x).normalize(), 0.03);
            assert!(Vec2::from(uvs[vertex]).abs_diff_eq(Vec2::new(x, z), 2e-3), "{name}");
            assert!(Vec4::from(colors[vertex]).abs_diff_eq(Vec4::new(x, z, 0.5, 1.0), 0.02), "{name}");
        }
    }
}

#[test]
fn no_damage_to_compressed_geometry_panics() {
    let mut random = fastrand::Rng::with_seed(15);
    for name in COMPRESSED {
        let whole = compressed(name);
        let binary = whole.windows(4).position(|bytes| bytes == b"BIN\0").unwrap() + 4;
        let mut errors = 0;
        for _ in 0..60 {
            let mut damaged = whole.clone();
            damaged[random.usize(binary..whole.len())] = random.u8(..);
            let shown = diagnostics(&merged(damaged));
            assert!(shown.is_empty() || shown.contains("in `m.glb`: in the mesh"), "{name}: {shown}");
            errors += usize::from(shown.starts_with("error"));
        }
        assert!(errors > 0, "{name}");
    }
}

#[test]
fn a_compressed_view_is_checked_before_it_is_decoded() {
    for (mode, count, stride, message) in [
        ("ATTRIBUTES", 4u64, 6, "has no mode"),
        ("ATTRIBUTES", 4, 260, "has no mode"),
        ("TRIANGLES", 4, 2, "has no mode"),
        ("INDICES", 4, 0, "has no mode"),
        ("ATTRIBUTES", 1 << 31, 12, "unpack to more than"),
        ("ATTRIBUTES", 4, 12, "damaged"),
    ] {
        let view = json!({ "buffer": 0, "byteLength": 48, "mode": mode, "count": count, "byteStride": stride });
        let changes = json!({
            "bufferViews": [{ "buffer": 1, "byteLength": 48, "extensions": { "EXT_meshopt_compression": view } }],
            "buffers": [{ "uri": "the%20data.bin" }, { "uri": "gone.bin", "extensions": { "EXT_meshopt_compression": { "fallback": true } } }],
        });
        assert_contains(diagnostics(&using(changes, "")), message);
    }
}
