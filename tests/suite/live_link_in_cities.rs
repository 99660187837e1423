//! Random edits among enough meshes to fill many chunks, where one edit shifts the rows and `ChunkBounds` of many others.
//! The game is told of nothing but the edited object, keeps its own state, and otherwise has what a fresh load has.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Changes;
use subscene_runtime::{ChunkBounds, WorldBounds};

use crate::support::*;

const OBJECTS: u32 = 500;
const EDITS: u32 = 16;

#[derive(Clone, Copy, Debug)]
enum Shape {
    Flat,
    UnderOneRoot,
    Grid,
}

struct Object {
    /// It is baked as `Health::max`, so that the test can tell the object's entity whatever its path is.
    id: u32,
    name: Option<String>,
    position: [u32; 2],
    is_static: bool,
}

impl Object {
    fn new(id: u32, is_named: bool, random: &mut Rng) -> Self {
        let name = is_named.then(|| format!("o{id}"));
        Self { id, name, position: [random.u32(..200), random.u32(..200)], is_static: random.u8(..5) > 0 }
    }

    fn text(&self) -> String {
        let Self { id, name, position: [x, z], is_static } = self;
        let name = name.as_ref().map(|name| format!("name: {name:?}, ")).unwrap_or_default();
        let motion = if *is_static { "static: true" } else { "usage: [Dynamic]" };
        format!("({name}position: ({x}, 0, {z}), {motion}, components: [MeshRenderer, Health(max: {id})]),\n")
    }
}

fn text(shape: Shape, objects: &[Object]) -> String {
    let objects: String = objects.iter().map(Object::text).collect();
    match shape {
        Shape::Flat => scene(&objects),
        Shape::UnderOneRoot => scene(&format!(r#"(name: "Level", usage: [Dynamic], children: [{objects}])"#)),
        Shape::Grid => format!("Subscene(grid: 100, objects: [{objects}])"),
    }
}

fn entities_by_id(world: &World) -> BTreeMap<u32, Entity> {
    let all = world.read::<(Entity, &Health)>().unwrap();
    all.into_iter().map(|(entity, health)| (health.max as u32, entity)).collect()
}

/// Gives each object a `Health::current` that no bake has.
fn play(world: &mut World) {
    for health in world.query::<&mut Health>().unwrap() {
        health.current = -health.max;
    }
}

/// A component's bytes with its references blanked, and the paths that those lead to.
type Value = (Vec<u8>, Vec<Option<String>>);

/// By path, the value of each component but `ChunkBounds`. `state` would spell out every mesh.
fn values(world: &World) -> BTreeMap<String, Vec<Value>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for entity in world.entities() {
        let of_entity = values.entry(world.path_of(entity).unwrap()).or_default();
        for view in world.components(entity).unwrap() {
            let layout = view.layout().unwrap();
            let mut bytes = if view.name() == ChunkBounds::SPEC.name { Vec::new() } else { view.to_bytes() };
            let mut references = Vec::new();
            for value in bytes.chunks_exact_mut(layout.size().max(1)) {
                layout.map_entities(value, |target| {
                    references.push(world.path_of(target));
                    Entity::NULL
                });
            }
            bytes.extend(view.name().bytes());
            of_entity.push((bytes, references));
        }
    }
    values
}

fn chunks_hold_their_entities(world: &World) -> bool {
    let all = world.read::<(&ChunkBounds, &WorldBounds)>().unwrap();
    all.into_iter().all(|(around, own)| around.aabb.union(own.aabb) == around.aabb)
}

fn touched(changes: &Changes) -> BTreeSet<Entity> {
    let edited = changes.edited.iter().map(|edit| edit.entity());
    edited.chain(changes.added.iter().copied()).chain(changes.removed.iter().copied()).collect()
}

/// Moves, adds, deletes or renames one object. Returns its id, and whether it keeps its entity.
fn edit(step: u32, objects: &mut Vec<Object>, are_named: bool, random: &mut Rng) -> (u32, bool) {
    let at = random.usize(..objects.len());
    match step % 4 {
        0 => {
            objects[at].position = [200 - objects[at].position[0], objects[at].position[1] + 1];
            (objects[at].id, true)
        }
        1 => {
            objects.insert(at, Object::new(OBJECTS + step, are_named, random));
            (objects[at].id, false)
        }
        2 => (objects.remove(at).id, false),
        _ => {
            objects[at].name = Some(format!("renamed{step}"));
            (objects[at].id, false)
        }
    }
}

fn follow_edits(shape: Shape, are_named: bool) {
    let mut random = Rng::with_seed(shape as u64);
    let mut objects: Vec<_> = (0..OBJECTS).map(|id| Object::new(id, are_named, &mut random)).collect();
    let scratch = Scratch::new();
    scratch.write("main.subscene.ron", text(shape, &objects));
    let Running { scratch, mut library, game: Loaded { mut world, .. } } = Running::of(scratch);
    play(&mut world);

    let mut kept_boxes = 0;
    for step in 0..EDITS {
        let case = format!("{shape:?}, named: {are_named}, step {step}");
        let mut before = entities_by_id(&world);
        let (id, keeps_entity) = edit(step, &mut objects, are_named, &mut random);
        scratch.write("main.subscene.ron", text(shape, &objects));
        let mut fresh = Loaded::new(&scratch.build(), "main").world;
        let changes = follow_in_background(&mut world, &mut library).unwrap();

        let mut after = entities_by_id(&world);
        let was = before.remove(&id);
        let is = after.remove(&id);
        assert_eq!(touched(&changes), was.into_iter().chain(is).collect(), "{case}");
        assert_eq!(was == is, keeps_entity, "{case}");
        assert!(before == after, "{case}: another object has a new handle");

        if let Some(newcomer) = is.filter(|_| !keeps_entity) {
            world.get_mut::<Health>(newcomer).unwrap().current = -(id as f32);
        }
        play(&mut fresh);
        assert!(values(&world) == values(&fresh), "{case}");
        assert!(chunks_hold_their_entities(&world), "{case}");
        for (id, loaded) in entities_by_id(&fresh) {
            let kept = after.get(&id).and_then(|patched| world.get::<ChunkBounds>(*patched).ok());
            kept_boxes += usize::from(kept.is_some_and(|kept| Ok(kept) != fresh.get(loaded)));
        }
    }
    assert!(kept_boxes > 0, "no edit changed another object's `ChunkBounds`");
}

#[test]
fn a_flat_city_is_patched_only_where_it_was_edited() {
    follow_edits(Shape::Flat, true);
    follow_edits(Shape::Flat, false);
}

#[test]
fn a_city_under_one_root_is_patched_only_where_it_was_edited() {
    follow_edits(Shape::UnderOneRoot, true);
    follow_edits(Shape::UnderOneRoot, false);
}

#[test]
fn a_city_on_a_grid_is_patched_only_where_it_was_edited() {
    follow_edits(Shape::Grid, true);
    follow_edits(Shape::Grid, false);
}
