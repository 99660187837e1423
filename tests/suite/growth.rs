//! Input past a limit is refused at little cost, and below it the cost grows no faster than the job.
//!
//! Cost here is memory, and files read. `benches/growth` has what only a clock can show.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use subscene_runtime::prelude::*;

use crate::support::*;

const DATA: &str = r#"Components({ "Data": (fields: { "bytes": Blob(Bytes) }) })"#;

fn each(count: usize, object: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| object(index) + ",\n").collect()
}

fn with_data(objects: &str, bytes: usize) -> Scratch {
    let scratch = Scratch::with_scene(objects);
    scratch.write("data.components.ron", DATA);
    scratch.write("data.bin", vec![7; bytes]);
    scratch.write("data.prefab.ron", r#"Prefab(components: [Data(bytes: File("data.bin"))])"#);
    scratch
}

#[test]
fn scatters_within_scatters_are_refused_before_they_are_made() {
    let scatter = |prefab: &str| {
        format!(r#"components: [Scatter(prefabs: ["{prefab}.prefab.ron"], count: 5000, size: (900, 900))]"#)
    };
    let scratch = Scratch::with_scene(&format!("({})", scatter("clump")));
    scratch.write("clump.prefab.ron", format!("Prefab({})", scatter("leaf")));
    scratch.write("leaf.prefab.ron", "Prefab(usage: [Renderable])");
    assert_contains(scratch.bake_within(64, "scenes", 1), "16777216");
}

#[test]
fn a_small_model_that_unpacks_to_too_much_is_refused_before_it_is_unpacked() {
    let primitives = vec![json!({ "attributes": { "POSITION": 0 } }); 20];
    let instanced = json!({ "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } } });
    for (meshes, node) in [(json!([{ "primitives": primitives }]), json!({ "mesh": 0 })), (json!([]), instanced)] {
        let accessors = json!([{ "componentType": 5126, "count": 16_000_000, "type": "VEC3" }]);
        let model = json!({ "asset": { "version": "2.0" }, "nodes": [node], "meshes": meshes, "accessors": accessors });
        let scratch = Scratch::with_scene(r#"(prefab: "m.gltf")"#);
        scratch.write("m.gltf", model.to_string());
        assert_contains(scratch.bake_within(64, "scenes", 1), "unpack to more than");
    }
}

#[test]
fn many_wrong_names_cost_about_as_much_as_right_ones() {
    let work = |target: &dyn Fn(usize) -> String, status| {
        let objects =
            each(2000, |at| format!(r#"(name: "Guard{at}", components: [Follow(target: Object("{}"))])"#, target(at)));
        Scratch::with_scene(&objects).work_of("check scenes", status)
    };
    let good = work(&|at| format!("Guard{at}"), 0);
    for bad in [work(&|_| "Renamed".into(), 1), work(&|at| format!("Gaurd{at}"), 1)] {
        assert!(bad < 20 * good, "{bad} against {good}");
    }
}

#[test]
fn groups_within_groups_take_room_in_proportion_to_their_number() {
    let size = |depth: usize| {
        let chain = "(linked: true, usage: [], children: [".repeat(depth) + &"]),".repeat(depth);
        project(&chain.repeat(4), &[]).to_library().unwrap().manifest().file_bytes()
    };
    assert!(size(500) < 5 * size(125));

    let mut loaded = load(&("(linked: true, usage: [], children: [".repeat(40) + &"]),".repeat(40)), &[]);
    let copy = loaded.world.instantiate(loaded.at("#0")).unwrap();
    assert_eq!(loaded.world.len(), 80);
    loaded.world.destroy(copy).unwrap();
    loaded.world.destroy(loaded.at("#0/#0")).unwrap();
    assert_eq!(loaded.world.len(), 1);
}

#[test]
fn a_large_blob_in_many_sections_is_read_once() {
    let scratch = with_data(&each(50, |at| format!(r#"(section: {at}, prefab: "data.prefab.ron")"#)), 1 << 20);
    let files = scratch.clean_bake();
    let reads = Arc::new(AtomicU32::new(0));
    let counter = reads.clone();
    let library = Library::from_storage(move |name: &str| {
        counter.fetch_add(u32::from(files[name].len() >= 1 << 20), Ordering::Relaxed);
        Ok(files[name].clone())
    });
    let library = library.unwrap();
    assert!(library.verify().is_empty());
    assert_eq!(reads.swap(0, Ordering::Relaxed), 1);
    assert_eq!(Loaded::new(&library, "main").world.len(), 50);
    assert_eq!(reads.load(Ordering::Relaxed), 1);

    scratch.bake("scenes", 0);
    assert!(scratch.work_of("merge baked --out merged", 0) < 15 << 20);
}

#[test]
fn a_file_in_a_prefab_is_made_a_blob_once() {
    let scratch = with_data(&each(400, |_| r#"(prefab: "data.prefab.ron")"#.into()), 1 << 20);
    assert!(scratch.work_of("scenes", 0) < 40 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn small_sections_take_no_mappings() {
    let scratch =
        Scratch::with_scene(&each(20, |at| format!("(section: {at}, position: ({at}, 0, 0), usage: [Renderable])")));
    let loaded = Loaded::new(&scratch.build(), "main");
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert_eq!(mappings.matches(scratch.path("baked").to_str().unwrap()).count(), 0);
    assert_eq!(loaded.world.len(), 20);
}

#[test]
fn inspect_holds_one_blob_at_a_time_and_can_leave_them_out() {
    let scratch = with_data(&each(3, |_| r#"(prefab: "data.prefab.ron")"#.into()), 1 << 20);
    scratch.bake("scenes", 0);
    scratch.bake_within(16, "inspect baked main --json", 0);
    let shallow: Value = serde_json::from_str(&scratch.bake("inspect baked main --json --shallow", 0).0).unwrap();
    assert_eq!(shallow["entities"][2]["components"]["Data"]["bytes"], json!({ "hash": shallow["blobs"][0]["hash"] }));
}

#[test]
fn output_that_is_mostly_padding_is_warned_of() {
    let objects = each(600, |at| format!("(static: true, position: ({at}, 0, 0), usage: [Renderable])"));
    let shown = |grid: u32| {
        diagnostics(&project("", &[("main.subscene.ron", &format!("Subscene(grid: {grid}, objects: [{objects}])"))]))
    };
    assert_contains(shown(1), "warning[mostly-padding]");
    assert_eq!(shown(100), "");
}
