//! Seeing what baking systems do to places and sections, so that nothing is left behind in silence.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use subscene_runtime::reflect::append_bytes;
use subscene_runtime::transform::{LocalToWorld, LocalTransform};
use subscene_runtime::{Component, Entity, World, WorldBounds};

use crate::assemble::{Assembled, Extent, Section};
use crate::diagnostic::code;
use crate::log::{Log, Need};

/// A hash of each component that says where an entity is; `None` for one that it lacks.
#[derive(Clone, Copy)]
struct Whereabouts {
    matrix: Option<u64>,
    local: Option<u64>,
    bounds: Option<u64>,
    extent: Option<u64>,
}

fn hash_of<T: Component>(world: &World, entity: Entity, scratch: &mut Vec<u8>) -> Option<u64> {
    scratch.clear();
    append_bytes(world.get::<T>(entity).ok()?, scratch);
    Some(FixedState::default().hash_one(&scratch[..]))
}

fn has_changed(before: Option<u64>, after: Option<u64>) -> bool {
    before.zip(after).is_some_and(|(before, after)| before != after)
}

fn has_stayed(before: Option<u64>, after: Option<u64>) -> bool {
    before.is_some() && before == after
}

/// `None` for an entity that is gone.
fn section_of(scene: &Assembled<'_, '_>, slot: usize) -> Option<u32> {
    let world = &scene.assembly.world;
    let entity = scene.assembly.entities[slot];
    world.is_alive(entity).then(|| world.get::<Section>(entity).map_or(0, |section| section.number))
}

/// Everything here is by slot.
pub struct Watch {
    /// As the bakers, or the latest `Moves`, left each entity.
    settled: Vec<Whereabouts>,
    /// As the latest system left them.
    sections: Vec<Option<u32>>,
    /// The root of the innermost group that each is a member of.
    group_roots: Vec<Option<usize>>,
    /// The first system that wrote an entity's transform, and the last that changed its section.
    moved_by: BTreeMap<usize, &'static str>,
    resectioned_by: BTreeMap<usize, &'static str>,
    scratch: Vec<u8>,
}

impl Watch {
    pub fn new(scene: &Assembled<'_, '_>) -> Self {
        let tree = scene.stage.tree;
        let slots = &scene.assembly.slots;
        let mut watch = Self {
            settled: Vec::new(),
            sections: (0..slots.len()).map(|slot| section_of(scene, slot)).collect(),
            group_roots: Vec::new(),
            moved_by: BTreeMap::new(),
            resectioned_by: BTreeMap::new(),
            scratch: Vec::new(),
        };
        for slot in 0..slots.len() {
            let whereabouts = watch.whereabouts(slot, scene);
            watch.settled.push(whereabouts);
            let root = slots.parent(tree, slot).and_then(|parent| {
                let is_additional = slot >= slots.objects && watch.sections[parent].is_some();
                if is_additional || tree.objects[parent].is_linked { Some(parent) } else { watch.group_roots[parent] }
            });
            watch.group_roots.push(root);
        }
        watch
    }

    fn whereabouts(&mut self, slot: usize, scene: &Assembled<'_, '_>) -> Whereabouts {
        let world = &scene.assembly.world;
        let entity = scene.assembly.entities[slot];
        Whereabouts {
            matrix: hash_of::<LocalToWorld>(world, entity, &mut self.scratch),
            local: hash_of::<LocalTransform>(world, entity, &mut self.scratch),
            bounds: hash_of::<WorldBounds>(world, entity, &mut self.scratch),
            extent: hash_of::<Extent>(world, entity, &mut self.scratch),
        }
    }

    /// Notes the entities whose transforms a system has just written.
    pub fn note_direct_moves(&mut self, system: &'static str, scene: &Assembled<'_, '_>) {
        for slot in 0..self.settled.len() {
            let now = self.whereabouts(slot, scene);
            if has_changed(self.settled[slot].matrix, now.matrix) || has_changed(self.settled[slot].local, now.local) {
                self.moved_by.entry(slot).or_insert(system);
            }
        }
    }

    /// Notes that `Moves` has moved an entity, and so has left nothing behind.
    pub fn accept_move(&mut self, slot: usize, scene: &Assembled<'_, '_>) {
        self.settled[slot] = self.whereabouts(slot, scene);
    }

    /// Where a system has just changed the section of a group's root, moves the members that were with it.
    pub fn bring_groups_along(&mut self, system: &'static str, scene: &mut Assembled<'_, '_>) {
        let before = std::mem::take(&mut self.sections);
        for (slot, &old) in before.iter().enumerate() {
            let mut new = section_of(scene, slot);
            if new != old {
                self.resectioned_by.insert(slot, system);
            } else if let Some(root) = self.group_roots[slot].filter(|root| before[*root] == old)
                && let Some(number) = self.sections[root].filter(|number| Some(*number) != old)
                && scene.assembly.world.add(scene.assembly.entities[slot], Section { number }).is_ok()
            {
                new = Some(number);
            }
            self.sections.push(new);
        }
    }

    /// Once every system has run, since one may finish what another began.
    pub fn warn<'s>(&mut self, scene: &Assembled<'_, 's>, log: &mut Log<'s>) {
        for (&slot, system) in &self.resectioned_by {
            let Some(root) = self.group_roots[slot] else { continue };
            if self.sections[slot].zip(self.sections[root]).is_some_and(|(own, roots)| own != roots) {
                let message =
                    format!("the baking system `{system}` puts this in another section than the rest of its group");
                let warning =
                    scene.spot(slot).warning(code::SPLIT_GROUP, message).note("the group's root is", scene.spot(root));
                log.push(warning.help("change the `Section` of the root, and its group follows"));
            }
        }
        if self.moved_by.is_empty() {
            return;
        }
        let objects = &scene.stage.tree.objects;
        if self.moved_by.keys().any(|slot| objects.get(*slot).is_some_and(|object| object.role.is_branch())) {
            log.needs.push(Need::Everything("a baking system moves an object that has many children"));
        }
        let abandoning = self.with_children_left_behind(scene);
        for (slot, system) in std::mem::take(&mut self.moved_by) {
            let mut left = self.own_parts_left_behind(slot, scene);
            if abandoning[slot] {
                left.push("children");
            }
            if !left.is_empty() {
                let message = format!("the baking system `{system}` moves this, but not its {}", left.join(" or its "));
                let help = "move it with `ResMut<Moves>`, which brings all that along";
                log.push(scene.spot(slot).warning(code::PARTLY_MOVED, message).help(help));
            }
        }
    }

    /// By slot: whether a system has moved it, and not a descendant.
    fn with_children_left_behind(&mut self, scene: &Assembled<'_, '_>) -> Vec<bool> {
        let mut abandoning = vec![false; self.settled.len()];
        // For each slot, the nearest that has moved among itself and its ancestors.
        let mut nearest_moved: Vec<Option<usize>> = Vec::new();
        for slot in 0..self.settled.len() {
            let now = self.whereabouts(slot, scene).matrix;
            let above = scene.assembly.slots.parent(scene.stage.tree, slot).and_then(|parent| nearest_moved[parent]);
            if let Some(above) = above.filter(|_| has_stayed(self.settled[slot].matrix, now)) {
                abandoning[above] = true;
            }
            nearest_moved.push(if has_changed(self.settled[slot].matrix, now) { Some(slot) } else { above });
        }
        abandoning
    }

    fn own_parts_left_behind(&mut self, slot: usize, scene: &Assembled<'_, '_>) -> Vec<&'static str> {
        let before = self.settled[slot];
        let now = self.whereabouts(slot, scene);
        if !has_changed(before.matrix, now.matrix) {
            return Vec::from_iter(has_changed(before.local, now.local).then_some("`LocalToWorld`"));
        }
        let mut left = Vec::new();
        let world = &scene.assembly.world;
        let entity = scene.assembly.entities[slot];
        // A child that has moved with its parent keeps its `LocalTransform`.
        let follows_parent = scene
            .assembly
            .slots
            .parent(scene.stage.tree, slot)
            .is_some_and(|parent| has_changed(self.settled[parent].matrix, self.whereabouts(parent, scene).matrix));
        if has_stayed(before.local, now.local) && !follows_parent {
            left.push("`LocalTransform`");
        }
        if has_stayed(before.bounds, now.bounds) || has_stayed(before.extent, now.extent) {
            left.push("bounds");
        }
        let tree = scene.stage.tree;
        if let Some(object) = tree.objects.get(slot).filter(|object| object.is_placed_by_grid)
            && let (Some(grid), Ok(placed)) = (tree.grid, world.get::<LocalToWorld>(entity))
            && self.sections[slot] == Some(object.section)
            && grid.section(placed.position().as_dvec3()) != object.section
        {
            left.push("section");
        }
        left
    }
}
