//! glTF files as prefabs. The models are written here, as JSON with one buffer.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use subscene_baking::{Authoring, BakeError, Baker, FileRef, Model, Plugin, Project};
use subscene_render::{Attribute, Camera, DisableRendering, Light, LightKind, MaterialMeshInfo, Topology, View};
use subscene_runtime::prelude::*;

use crate::gltf_poses::collider_points;
use crate::rendering::triangles;
use crate::support::*;

const SQUARE: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];

/// A square's corners, and then the bytes `3, 0, 255, 0, 127, 0, 0, 255`.
pub fn buffer() -> Vec<u8> {
    SQUARE.as_flattened().iter().flat_map(|number| number.to_le_bytes()).chain([3, 0, 255, 0, 127, 0, 0, 255]).collect()
}

/// A model whose node `N` has the square as a strip, with these keys replaced.
pub fn model(changes: Value) -> Value {
    let mut model = json!({
        "asset": { "version": "2.0" },
        "nodes": [{ "name": "N", "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5 }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 48 }, { "buffer": 0, "byteOffset": 48, "byteLength": 8 }],
        "buffers": [{ "uri": "the%20data.bin" }],
    });
    model.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    model
}

/// A scene of these objects, beside the buffer and these files.
pub fn with_files<const N: usize>(objects: &str, files: [(&str, Vec<u8>); N]) -> Project {
    let own = [
        ("game.components.ron", DECLARATIONS.into()),
        ("main.subscene.ron", scene(objects).into()),
        ("the data.bin", buffer()),
    ];
    Project::in_memory(own.into_iter().chain(files)).plugins(bake_cli::bundled_plugins())
}

fn with_file(name: &str, bytes: Vec<u8>, fields: &str) -> Project {
    with_files(&format!("(name: \"M\", prefab: \"{name}\", {fields})"), [(name, bytes)])
}

/// The model as a baker gets it, and the diagnostics.
pub fn read_model(changes: Value) -> (Arc<Model>, String) {
    #[derive(Authoring, Deserialize)]
    struct Peek {}
    let seen = Arc::new(Mutex::new(None));
    let kept = seen.clone();
    let peek = move |_: &Peek, baker: &mut Baker| {
        *kept.lock().unwrap() = Some(baker.model(&FileRef::new("m.gltf"))?);
        Ok(())
    };
    let project = with_files("(components: [Peek])", [("m.gltf", model(changes).to_string().into())]);
    let shown = diagnostics(&project.plugin(Plugin::new("peek").baker(peek)));
    (seen.lock().unwrap().take().expect(&shown), shown)
}

pub fn using(changes: Value, fields: &str) -> Project {
    with_file("m.gltf", model(changes).to_string().into(), fields)
}

fn glb(binary: &[u8], changes: Value) -> Vec<u8> {
    let mut model = model(changes);
    model["buffers"] = json!([{}]);
    let chunk = |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
    [&b"glTF\x02\0\0\0\0\0\0\0"[..], &chunk(b"JSON", model.to_string().as_bytes()), &chunk(b"BIN\0", binary)].concat()
}

#[test]
fn nodes_are_children_with_stable_names_that_overrides_reach() {
    let nodes = json!([{ "name": "Tree", "children": [4] }, { "name": "Tree" }, {}, { "name": "a/b", "translation": [1, 2, 3] }, { "name": "#1", "mesh": 0 }]);
    let fields = r#"components: [Follow(target: Object("M/Tree (2)"))], overrides: { "a_b": (components: [Health]), "Tree/#1_": (components: [MeshRenderer(material: (metallic: 1))]) }"#;
    let loaded = Loaded::from(&using(json!({ "nodes": nodes }), fields));
    assert_eq!(
        loaded.state().keys().collect::<Vec<_>>(),
        ["M", "M/Node", "M/Tree", "M/Tree (2)", "M/Tree/#1_", "M/a_b"]
    );
    assert_eq!((loaded.get::<Follow>("M").target, loaded.get::<Health>("M/a_b").max), (loaded.at("M/Tree (2)"), 100.0));
    assert_eq!((loaded.material("M/Tree/#1_").metallic, triangles(&loaded.mesh("M/Tree/#1_")).len()), (1.0, 2));
}

#[test]
fn a_mirrored_matrix_is_kept_and_a_whole_model_is_turned_to_face_outwards() {
    let matrix = Mat4::from_scale_rotation_translation(Vec3::new(2.0, 3.0, -1.0), Quat::from_rotation_z(1.0), Vec3::X);
    let loaded = Loaded::from(&using(
        json!({ "nodes": [{ "name": "N", "mesh": 0, "matrix": matrix.to_cols_array() }] }),
        r#"components: [MeshRenderer(mesh: File("m.gltf"))]"#,
    ));
    assert!(loaded.get::<LocalToWorld>("M/N").matrix.abs_diff_eq(matrix, 1e-5));
    triangles(&loaded.mesh("M"))
        .into_iter()
        .for_each(|[a, b, c]| assert_near((b - a).cross(c - a), Vec3::NEG_Z * 6.0, 1e-4));
}

#[test]
fn every_primitive_mode_becomes_a_plain_list() {
    let expected: [(_, &[usize]); 7] = [
        (Topology::Points, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3, 3, 0]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3]),
        (Topology::Triangles, &[0, 1, 2]),
        (Topology::Triangles, &[0, 1, 2, 1, 3, 2]),
        (Topology::Triangles, &[1, 2, 0, 2, 3, 0]),
    ];
    for (mode, (topology, corners)) in expected.into_iter().enumerate() {
        let loaded = Loaded::from(&using(
            json!({ "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": mode }] }] }),
            "",
        ));
        let (mesh, points) =
            (loaded.mesh("M/N"), loaded.mesh("M/N").attribute(Attribute::Position).collect::<Vec<_>>());
        let baked: Vec<_> = mesh.indices.iter().map(|index| points[index as usize]).collect();
        assert_eq!((mesh.topology, baked), (topology, corners.iter().map(|corner| SQUARE[*corner]).collect()));
    }
}

#[test]
fn sparse_and_quantized_accessors_and_vertex_colours_are_read() {
    let sparse = json!({ "count": 1, "indices": { "bufferView": 1, "byteOffset": 1, "componentType": 5121 }, "values": { "bufferView": 1, "byteOffset": 2 } });
    let accessors = json!([
        { "componentType": 5120, "normalized": false, "count": 2, "type": "VEC3", "sparse": sparse },
        { "bufferView": 1, "byteOffset": 2, "componentType": 5121, "normalized": true, "count": 2, "type": "VEC3" },
    ]);
    let meshes = json!([{ "primitives": [{ "attributes": { "POSITION": 0, "COLOR_0": 1 }, "mode": 0 }] }]);
    let loaded = Loaded::from(&using(
        json!({ "accessors": accessors, "meshes": meshes, "extensionsRequired": ["KHR_mesh_quantization"] }),
        "",
    ));
    assert_eq!(loaded.mesh("M/N").attribute(Attribute::Position).collect::<Vec<_>>(), [[-1.0, 0.0, 127.0], [0.0; 3]]);
    assert_eq!(
        loaded.mesh("M/N").attribute(Attribute::Color).collect::<Vec<_>>(),
        [[1.0, 0.0, 127.0 / 255.0, 1.0], [0.0, 0.0, 1.0, 1.0]]
    );
}

#[test]
fn gpu_instances_cameras_and_lights_become_objects() {
    let nodes = json!([
        { "name": "N", "mesh": 0, "translation": [0, 0, 5], "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } } },
        { "name": "Eye", "camera": 0, "extensions": { "KHR_lights_punctual": { "light": 0 } } },
    ]);
    let (cameras, lights) = (
        json!([{ "perspective": { "yfov": 1.0, "znear": 0.5 } }]),
        json!({ "KHR_lights_punctual": { "lights": [{ "type": "spot" }] } }),
    );
    let loaded = Loaded::from(&using(json!({ "nodes": nodes, "cameras": cameras, "extensions": lights }), ""));
    assert_eq!(loaded.world.read::<&MaterialMeshInfo>().unwrap().count(), 4);
    assert_near(loaded.get::<LocalToWorld>("M/N/Instance 3").position(), (1.0, 1.0, 5.0), 0.0);
    assert_eq!(
        (loaded.get::<Camera>("M/Eye").field_of_view, loaded.get::<Light>("M/Eye").kind),
        (1f32.to_degrees(), LightKind::Spot)
    );
}

#[test]
fn buffers_and_images_may_be_embedded_or_in_a_glb() {
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(1, 1, [1, 2, 3].into()).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let textured = json!({
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }],
        "images": [{ "bufferView": 1 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 48 }, { "buffer": 0, "byteOffset": 56, "byteLength": png.get_ref().len() }],
    });
    let binary = Loaded::from(&with_file("m.GLB", glb(&[buffer(), png.into_inner()].concat(), textured), ""));
    assert_eq!(binary.world.blob(binary.material("M/N").color_texture).unwrap().pixels.as_bytes(), [1, 2, 3, 255]);
    let uri = "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAACAPwAAgD8AAAAA";
    assert_eq!(
        triangles(&Loaded::from(&using(json!({ "buffers": [{ "uri": uri }] }), "")).mesh("M/N")),
        triangles(&binary.mesh("M/N"))
    );
}

#[test]
fn extras_become_components_and_the_rest_are_reported() {
    let nodes = json!([
        { "name": "A", "extras": { "Health": "(current: 7)", "Shield": "", "Spin": { "speed": 2 }, "author": "someone" } },
        { "name": "B", "extras": { "Health": "(hp: 7)", "author": "someone" } },
    ]);
    let project = using(json!({ "nodes": nodes, "meshes": [], "skins": [{}], "animations": [{}] }), "");
    let (loaded, text) = (Loaded::from(&project), diagnostics(&project));
    assert_eq!((loaded.get::<Health>("M/A").current, loaded.get::<Spin>("M/A").speed), (7.0, 2.0));
    assert!(loaded.world.has::<Shield>(loaded.at("M/A")) && !loaded.world.has::<Health>(loaded.at("M/B")));
    assert_eq!(text.matches("warning").count(), 3, "{text}");
    ["`Health` has no field `hp`", "extras were skipped: `author`", "skins and animations were skipped"]
        .into_iter()
        .for_each(|part| assert_contains(&text, part));
}

#[test]
fn extras_of_meshes_materials_and_lights_go_to_each_node_that_uses_them() {
    let primitive = |material| json!({ "attributes": { "POSITION": 0 }, "mode": 5, "material": material });
    let changes = json!({
        "nodes": [
            { "name": "A", "mesh": 0 },
            { "name": "B", "mesh": 0, "extras": { "Health": "(max: 9)" } },
            { "name": "Lamp", "extensions": { "KHR_lights_punctual": { "light": 0 } } },
        ],
        "meshes": [{ "primitives": [primitive(0), primitive(1)], "extras": { "Health": "(max: 7)" } }],
        "materials": [{ "extras": { "Spin": "(speed: 1)" } }, { "name": "Ice", "extras": { "Spin": "(speed: 2)" } }],
        "extensions": { "KHR_lights_punctual": { "lights": [{ "type": "point", "extras": { "Spin": "(speed: 3)" } }] } },
    });
    let project = using(changes, "");
    let loaded = Loaded::from(&project);
    assert_eq!(["M/A", "M/B"].map(|path| loaded.get::<Health>(path).max), [7.0, 9.0]);
    assert_eq!(["M/A", "M/B", "M/Lamp"].map(|path| loaded.get::<Spin>(path).speed), [1.0, 1.0, 3.0]);
    assert_contains(
        diagnostics(&project),
        "were skipped: `Spin` of the material `Ice` (a node that uses it has another)\n",
    );
}

#[test]
fn a_light_is_as_bright_as_in_bevy_and_casts_no_shadows() {
    let changes = json!({
        "nodes": [{ "name": "Sun", "extensions": { "KHR_lights_punctual": { "light": 0 } } }],
        "extensions": { "KHR_lights_punctual": { "lights": [{ "type": "directional", "intensity": 683 }] } },
    });
    let light = *Loaded::from(&using(changes, "")).get::<Light>("M/Sun");
    let exposure = (-9.7f32).exp2() / 1.2;
    assert!((light.intensity * std::f32::consts::PI / exposure - 683.0).abs() < 0.01);
    assert!(!light.casts_shadows);
}

#[test]
fn a_hidden_node_hides_its_descendants_and_still_collides() {
    let visible = |visible| json!({ "KHR_node_visibility": { "visible": visible } });
    let nodes = json!([
        { "name": "Shown", "mesh": 0 },
        { "name": "Hidden", "translation": [5, 0, 0], "children": [2], "extensions": visible(false) },
        { "name": "Proxy", "mesh": 0, "extensions": visible(true) },
    ]);
    let fields = r#"components: [MeshRenderer(mesh: File("m.gltf")), Collider(shape: TriangleMesh(file: "m.gltf"))]"#;
    let loaded = Loaded::from(&using(json!({ "nodes": nodes, "extensionsRequired": ["KHR_node_visibility"] }), fields));
    assert_eq!(loaded.seen(&View::all_around(Vec3::Z)), ["M", "M/Shown"]);
    assert!(loaded.world.has::<DisableRendering>(loaded.at("M/Hidden/Proxy")));
    assert_eq!(triangles(&loaded.mesh("M")).len(), 2);
    assert_eq!(collider_points(&loaded, "M").len(), 8);
}

#[test]
fn a_broken_model_is_an_error_that_says_why() {
    for (changes, message) in [
        (json!({ "extensionsRequired": ["ACME_voxels"] }), "needs the extension `ACME_voxels`"),
        (
            json!({ "nodes": [{ "name": "Slope", "matrix": [1, 0, 0, 0, 0.3, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1] }] }),
            "in the node `Slope`: its matrix has shear",
        ),
        (json!({ "nodes": [{ "name": "Car", "children": [7] }] }), "in the node `Car`: there is no node 7"),
        (json!({ "nodes": [{ "name": "Eye", "camera": 2 }] }), "in the node `Eye`: there is no camera 2"),
        (json!({ "nodes": [{ "name": "Car", "mesh": 0.5 }] }), "`mesh` of the node `Car` is not valid glTF"),
        (
            json!({ "meshes": [{ "name": "Hull", "primitives": [{ "attributes": { "POSITION": 0, "NORMAL": 4 } }] }] }),
            "in the mesh `Hull`: in `NORMAL`: there is no accessor 4",
        ),
        (
            json!({ "materials": [{ "name": "Oak", "normalTexture": { "index": 1 } }] }),
            "in the material `Oak`: in `normalTexture`: there is no texture 1",
        ),
        (json!({ "nodes": [{ "children": [0] }], "scenes": [{ "nodes": [0] }] }), "is its own ancestor"),
        (json!({ "nodes": [{ "mesh": 9 }] }), "in the node 0: there is no mesh 9"),
        (json!({ "buffers": [{ "uri": "gone.bin" }] }), "gone.bin"),
        (json!({ "buffers": [{ "uri": "../outside.bin" }] }), "outside.bin"),
        (
            json!({ "accessors": [{ "bufferView": 0, "componentType": 5126, "count": u64::MAX, "type": "VEC3" }] }),
            "runs past the end",
        ),
        (json!({ "asset": { "version": "1.0" } }), "not glTF 2.0"),
    ] {
        let text = diagnostics(&using(changes, ""));
        [message, "error", "m.gltf"].into_iter().for_each(|part| assert_contains(&text, part));
    }
}

#[test]
fn no_damage_to_a_model_panics() {
    let whole = glb(&buffer(), json!({}));
    for at in 0..whole.len() {
        let flipped = [&whole[..at], &[whole[at] ^ (1 << (at % 4))], &whole[at + 1..]].concat();
        let [cut, flipped] = [whole[..at].to_vec(), flipped].map(|bytes| diagnostics(&with_file("m.glb", bytes, "")));
        assert!(
            cut.contains("error") && !cut.contains("panicked") && !flipped.contains("panicked"),
            "at {at}: {cut}{flipped}"
        );
    }
}

#[test]
fn a_model_used_ten_thousand_times_in_ten_scenes_is_read_once_and_stored_once() {
    static READINGS: Mutex<Vec<Arc<Model>>> = Mutex::new(Vec::new());
    #[derive(Authoring, Deserialize)]
    struct Witness {
        file: FileRef,
    }
    fn witness(witness: &Witness, baker: &mut Baker) -> Result<(), BakeError> {
        baker.model(&witness.file).map(|model| READINGS.lock().unwrap().push(model))
    }
    let (scratch, points) = (
        Scratch::new(),
        (0..9000).flat_map(|number| ((number * number % 101) as f32).to_le_bytes()).collect::<Vec<_>>(),
    );
    let large = json!({ "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3000, "type": "VEC3" }], "bufferViews": [{ "buffer": 0, "byteLength": 36000 }] });
    scratch.write("m.glb", glb(&points, large));
    for index in 0..10 {
        let instances = format!("(prefab: \"m.glb\", position: ({index}, 0, 0)),").repeat(1000);
        scratch
            .write(&format!("{index}.subscene.ron"), scene(&(instances + "(components: [Witness(file: \"m.glb\")])")));
    }
    let report = scratch.project().plugin(Plugin::new("witness").baker(witness)).build(scratch.path("baked")).unwrap();
    let (readings, blobs) = (READINGS.lock().unwrap(), shipped(&scratch.path("baked/blobs")));
    assert!(readings.len() == 10 && readings.iter().all(|model| Arc::ptr_eq(model, &readings[0])));
    assert_eq!(blobs.len(), 1);
    assert!(report.deduplicated_bytes >= 9999 * blobs.values().next().unwrap().len() as u64);
}
