//! Hundreds of random edits. After each, a session's output is that of a clean bake of the whole scene, and a patched world is a
//! fresh one. `SUBSCENE_SEEDS=100` tries that many more designers.

mod designer;
mod plugin;

use fastrand::Rng;
use subscene_baking::Plugin;
use subscene_runtime::prelude::*;
use subscene_runtime::{ChunkBounds, WorldBounds};

use crate::support::*;
use designer::{Designer, Habits, Object};

const SHAPES: [&str; 6] = [
    r#"(fields: { "a": U8, "b": F32 }, defaults: (a: 1))"#,
    r#"(fields: { "b": F64, "a": U32, "c": Enum(["X", "Y"]) }, defaults: (a: 1, c: Y))"#,
    r#"(fields: { "a": Vec3, "c": Enum(["Z", "X"]) }, usage: [Dynamic])"#,
    r#"(kind: Shared, fields: { "a": Blob(String) }, defaults: (a: "text"))"#,
    r#"(kind: Buffer, enableable: true, fields: { "a": U8 })"#,
    "()",
];

const STEPS: u32 = 200;
/// The position of the scene among the files; the others are prefabs.
const SCENE: usize = 2;

type Files = [Vec<Object>; 3];

fn save(scratch: &Scratch, files: &Files, file: usize) {
    let objects = designer::text(&files[file]);
    if file == SCENE {
        scratch.write("main.subscene.ron", format!("Subscene(objects: [{objects}], grid: 2)"));
    } else {
        scratch.write(&format!("p{file}.prefab.ron"), format!("Prefab(usage: [Renderable], children: [{objects}])"));
    }
}

fn declare(scratch: &Scratch, shape: &str) {
    scratch.write("shifting.components.ron", format!("Components({{ \"Shifting\": {shape} }})"));
}

fn save_assets(scratch: &Scratch, step: u32) {
    for file in ["stats.ron", "label.txt"] {
        scratch.write(file, format!("(title: \"{step}\")"));
    }
}

fn open(world: &mut World, library: &Library) -> [SceneInstance; 2] {
    let placement = LocalTransform { scale: 2.0, ..LocalTransform::at(Vec3::Y) };
    [world.load(library, "main").unwrap(), world.load_at(library, "main", placement).unwrap()]
}

/// Live link leaves an entity that is not edited in its chunk, so `ChunkBounds` need only hold the entity's own.
fn state_but_chunk_bounds(world: &World, scene: SceneInstance) -> State {
    for entity in world.entities() {
        if let (Ok(chunk), Ok(own)) = (world.get::<ChunkBounds>(entity), world.get::<WorldBounds>(entity)) {
            // Placing an instance rounds each box by itself.
            let both = chunk.aabb.union(own.aabb);
            assert_near(both.min, chunk.aabb.min, 1e-5);
            assert_near(both.max, chunk.aabb.max, 1e-5);
        }
    }
    let mut state = state(world, scene);
    for component in state.values_mut().flatten().filter(|component| component.starts_with("ChunkBounds")) {
        component.truncate("ChunkBounds".len());
    }
    state
}

/// Returns how many of the edits were baked in pieces.
fn follow_edits(seed: u64, habits: Habits, plugin: Plugin) -> usize {
    let mut designer = Designer { random: Rng::with_seed(seed), habits, last_name: 1 };
    let scratch = Scratch::new();
    let mut files = Files::default();
    for name in [Some(0), Some(1), None] {
        files[SCENE].push(Object { name, is_large: habits.has_large_objects && name != Some(1), ..Object::default() });
    }
    for file in 0..files.len() {
        save(&scratch, &files, file);
    }
    declare(&scratch, SHAPES[0]);
    save_assets(&scratch, 0);
    let whole = scratch.project().plugin(plugin::with_scene_system());
    let mut session = scratch.project().plugin(plugin).session(scratch.path("baked"));
    assert!(!session.build().unwrap().has_errors());
    let mut library = Library::open(scratch.path("baked")).unwrap();
    let mut world = World::new();
    let instances = open(&mut world, &library);

    let mut applied = 0;
    let mut in_pieces = 0;
    for step in 1..STEPS {
        let before = files.clone();
        let file = designer.random.usize(..12).min(SCENE);
        match designer.random.u8(..16) {
            0 => declare(&scratch, designer.random.choice(SHAPES).unwrap()),
            1 => save_assets(&scratch, step),
            _ => {
                for _ in 0..designer.random.u8(1..3) {
                    designer.edit(&mut files[file], file == SCENE);
                }
            }
        }
        save(&scratch, &files, file);
        let report = session.build().unwrap();
        let clean = tempfile::tempdir().unwrap();
        let expected = whole.build(&clean).unwrap();
        assert_eq!(diagnostics_of(&report), diagnostics_of(&expected), "seed {seed}, step {step}");
        if report.has_errors() {
            // A reference has lost its target, say. The designer undoes the edit.
            files = before;
            save(&scratch, &files, file);
            continue;
        }
        assert!(shipped(&scratch.path("baked")) == shipped(clean.path()), "seed {seed}, step {step}");
        let scene = &report.scenes[0];
        in_pieces += usize::from(scene.reason.is_some() && scene.baked_whole_because.is_none());

        applied += usize::from(!world.live_link(&mut library).unwrap().scenes.is_empty());
        world.check_consistency().unwrap();
        let mut fresh = World::new();
        for (patched, loaded) in instances.into_iter().zip(open(&mut fresh, &library)) {
            let mut patched = state_but_chunk_bounds(&world, patched);
            let mut loaded = state_but_chunk_bounds(&fresh, loaded);
            patched.retain(|path, components| loaded.get(path) != Some(components) || loaded.remove(path).is_none());
            assert_eq!(patched, loaded, "seed {seed}, step {step}");
        }
        assert_eq!(world.len(), fresh.len());
        assert_eq!(world.blobs().len(), fresh.blobs().len());
    }
    assert!(applied > 80, "seed {seed}: only {applied} edits reached the world");
    in_pieces
}

/// Each test has one seed of its own.
fn seeds(own: u64) -> impl Iterator<Item = u64> {
    let more = std::env::var("SUBSCENE_SEEDS").map_or(0, |count| count.parse().unwrap());
    (0..=more).map(move |round| own + 10 * round)
}

#[test]
fn with_a_system_that_sees_the_whole_scene() {
    for seed in seeds(1) {
        let habits = Habits { uses_numbers: true, ..Habits::default() };
        assert_eq!(follow_edits(seed, habits, plugin::with_scene_system()), 0);
    }
}

#[test]
fn among_small_objects() {
    for seed in seeds(2) {
        let in_pieces = follow_edits(seed, Habits::default(), plugin::with_entity_system());
        assert!(in_pieces > 80, "seed {seed}: only {in_pieces} edits were baked in pieces");
    }
}

#[test]
fn below_large_objects() {
    for seed in seeds(3) {
        let habits = Habits { has_large_objects: true, ..Habits::default() };
        let in_pieces = follow_edits(seed, habits, plugin::with_entity_system());
        assert!(in_pieces > 80, "seed {seed}: only {in_pieces} edits were baked in pieces");
    }
}

#[test]
fn with_references_by_number() {
    for seed in seeds(4) {
        follow_edits(seed, Habits { has_large_objects: true, uses_numbers: true }, plugin::with_entity_system());
    }
}
