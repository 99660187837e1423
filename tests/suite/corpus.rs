//! Other people's levels and models, which are not in this repository. `SUBSCENE_CORPUS` names the folder that holds them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use subscene_baking::{Project, Target};
use subscene_render::MaterialMeshInfo;
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::gltf_poses::{bounds_of, drawn};
use crate::physics::Sim;
use crate::rendering::triangles;
use crate::support::*;

pub fn corpus() -> PathBuf {
    std::env::var_os("SUBSCENE_CORPUS").expect("set SUBSCENE_CORPUS to the folder with `levels` and `models`").into()
}

fn level_matches(name: &str, objects: usize) {
    let (level, out) = (corpus().join("levels").join(name), tempfile::tempdir().unwrap());
    let project = Project::new(level.join("scenes")).plugins(bake_cli::bundled_plugins());
    assert!(!project.build(&out).unwrap().has_errors(), "{}", diagnostics(&project));
    let loaded = Loaded::new(&Library::open(&out).unwrap(), "level");
    let expected: BTreeMap<String, [f32; 16]> =
        serde_json::from_slice(&std::fs::read(level.join("expected.json")).unwrap()).unwrap();
    assert_eq!(expected.len(), objects);
    for (path, matrix) in expected {
        let baked = loaded.get::<LocalToWorld>(&path).matrix;
        assert!(baked.abs_diff_eq(Mat4::from_cols_array(&matrix), 1e-3), "{path}: {baked} is not {matrix:?}");
    }
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_platformer_matches_godot() {
    level_matches("platformer", 147);
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_rooms_match_godot() {
    level_matches("rooms", 1053);
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_platformer_with_its_models_matches_godot() {
    level_matches("platformer-models", 147);
}

/// A scene of these objects, beside these files.
pub fn among(files: &BTreeMap<String, Vec<u8>>, objects: &str) -> Project {
    let scene = scene(objects);
    let own = [("main.subscene.ron", scene.as_bytes())];
    let files = files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
    Project::in_memory(files.chain(own)).plugins(bake_cli::bundled_plugins())
}

fn among_models(objects: &str) -> Project {
    among(&shipped(&corpus().join("models")), objects)
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn every_model_bakes_for_the_desktop_and_loses_only_what_is_known() {
    let mut losses = Vec::new();
    for folder in ["models", "materials", "characters"] {
        let mut files = shipped(&corpus().join(folder));
        // Encoding large textures is slow in a debug build.
        files.insert("project.settings.ron".into(), "Settings(textures: (max_size: 64))".into());
        for path in files.keys().filter(|path| path.ends_with(".glb") || path.ends_with(".gltf")) {
            let project = among(&files, &format!("(prefab: {path:?})")).target(Target::Desktop);
            let report = project.check().unwrap();
            assert!(!report.has_errors(), "{}", diagnostics_of(&report));
            let name = path.rsplit('/').next().unwrap();
            let codes = report.diagnostics.iter().filter_map(|warning| warning.code.as_deref());
            let is_foreseen = |code: &&str| folder == "characters" && *code == "gltf-animation-skipped";
            losses.extend(codes.filter(|code| !is_foreseen(code)).map(|code| format!("{name} {code}")));
        }
    }
    losses.dedup();
    let known = [
        // Their blueprints are not in the corpus, and their `Collider` is another game's.
        "StartLevel.glb gltf-extra-wrong",
        "StartLevel.glb gltf-extras-skipped",
        "World.glb gltf-extra-wrong",
        "World.glb gltf-extras-skipped",
        "06_parent-inverse-anim.gltf gltf-animation-skipped",
        "23_multi_prim_vertex_attribute.gltf gltf-not-imported",
        "23_multi_prim_vertex_attribute.gltf gltf-animation-skipped",
        "18_variants.gltf gltf-not-imported",
    ];
    assert_eq!(losses, known);
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn every_character_rests_as_in_three_js() {
    #[derive(serde::Deserialize)]
    struct Expected {
        model: String,
        clip: Option<usize>,
        min: [f32; 3],
        max: [f32; 3],
        area: f32,
        centroid: [f32; 3],
    }
    let files = shipped(&corpus().join("characters"));
    let mut poses: Vec<Expected> = serde_json::from_slice(&files["expected.json"]).unwrap();
    poses.retain(|pose| pose.clip.is_none());
    assert!(poses.len() >= 10);
    for Expected { model, min, max, area, centroid, .. } in poses {
        for objects in [format!("(prefab: {model:?})"), format!("(components: [MeshRenderer(mesh: File({model:?}))])")]
        {
            let all = drawn(&Loaded::from(&among(&files, &objects)));
            let area_of = |[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).length() / 2.0;
            let total: f32 = all.iter().map(area_of).sum();
            let moment: Vec3 = all.iter().map(|corners| corners.iter().sum::<Vec3>() / 3.0 * area_of(corners)).sum();
            let bounds = bounds_of(all.as_flattened());
            let tolerance = 1e-4 * Vec3::from(max).distance(min.into());
            assert!((total / area - 1.0).abs() < 1e-3, "{objects}: {total} is not {area}");
            for (baked, expected) in [(bounds.min, min), (bounds.max, max), (moment / total, centroid)] {
                assert!(baked.abs_diff_eq(expected.into(), tolerance), "{objects}: {baked} is not {expected:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn every_model_bakes_and_matches_trimesh() {
    #[derive(serde::Deserialize)]
    struct Expected {
        triangles: usize,
        min: [f32; 3],
        max: [f32; 3],
        mesh_positions: Vec<[f32; 3]>,
    }
    let files = shipped(&corpus().join("models"));
    let mut expected: BTreeMap<String, Expected> = serde_json::from_slice(&files["expected.json"]).unwrap();
    let models: Vec<_> = files.keys().filter(|path| path.ends_with(".glb") || path.ends_with(".gltf")).collect();
    assert_eq!((models.len(), expected.len()), (47, 28));
    for path in models {
        let Loaded { world, .. } = Loaded::from(&among_models(&format!("(prefab: {path:?})")));
        let Some(Expected { triangles: count, min, max, mesh_positions }) = expected.remove(path) else { continue };
        let (mut corners, mut positions) = (Vec::new(), Vec::new());
        for (entity, info, placed) in world.read::<(Entity, &MaterialMeshInfo, &LocalToWorld)>().unwrap() {
            corners.extend(
                triangles(&world.blob(info.mesh).unwrap())
                    .concat()
                    .into_iter()
                    .map(|corner| placed.transform_point(corner)),
            );
            positions.push((world.path_of(entity).unwrap(), placed.position()));
        }
        let bounds = corners.iter().copied().map(Aabb::at).reduce(Aabb::union).unwrap();
        assert_eq!(corners.len(), 3 * count, "{path}");
        assert!(
            bounds.min.abs_diff_eq(min.into(), 1e-3) && bounds.max.abs_diff_eq(max.into(), 1e-3),
            "{path}: {bounds:?}"
        );
        for position in mesh_positions {
            let found = positions.iter().position(|(_, baked)| baked.abs_diff_eq(position.into(), 1e-3));
            positions.swap_remove(found.unwrap_or_else(|| panic!("{path} has no mesh at {position:?}")));
        }
        assert!(positions.is_empty(), "{path} has more meshes: {positions:?}");
    }
    assert!(expected.is_empty());
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn a_ball_comes_to_rest_on_a_models_triangles() {
    let model = "\"kenney-city-builder/models/pavement.glb\"";
    let mut sim = Sim::of(&among_models(&format!(
        r#"(name: "Slab", scale: 10, components: [MeshRenderer(mesh: File({model})), Collider(shape: TriangleMesh(file: {model}))]),
           (name: "Ball", position: (0.7, 4, 0.3), components: [Collider(shape: Sphere()), RigidBody])"#
    )));
    sim.step(300);
    // The slab is flat inside its kerb, and its largest triangle that faces up is part of that.
    let upwards = |[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).y;
    let top =
        10.0 * triangles(&sim.mesh("Slab")).into_iter().max_by(|a, b| upwards(a).total_cmp(&upwards(b))).unwrap()[0].y;
    assert!(top > 0.1);
    assert_near(sim.position("Ball"), (0.7, top + 0.5, 0.3), 0.02);
    assert_near(sim.velocity("Ball"), Vec3::ZERO, 1e-3);
    assert_eq!(sim.counts(), (1, 2));
    let scene = sim.scene;
    sim.world.unload(scene).unwrap();
    assert_eq!(sim.step(1).counts(), (0, 0));
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn an_emptied_chest_stays_empty() {
    let library = Project::new(corpus().join("faults/streaming-forgets-game-state/scenes")).to_library().unwrap();
    let Loaded { mut world, scene, .. } = Loaded::new(&library, "s");
    world.keep_state(scene).unwrap();
    let [chest, boss] = ["Box", "Boss"].map(|path| world.find(scene, path).unwrap());
    let id = world.components(chest).unwrap().find(|view| view.name() == "Chest").unwrap().id();
    world.edit_raw(chest, &[subscene_runtime::reflect::RawComponent::new(id, &[0; 8])], &[]).unwrap();
    world.destroy(boss).unwrap();
    world.unload_section(scene, 1).unwrap();
    world.load_section(scene, 1).unwrap();
    assert_contains(world.describe(chest).unwrap(), "Chest(coins: 0, size: 0)");
    assert!(!world.is_alive(boss));
}
