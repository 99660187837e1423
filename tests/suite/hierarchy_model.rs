//! The incremental transform system, beside working everything out from the roots.

use std::time::Duration;

use subscene_runtime::prelude::*;
use subscene_runtime::transform::Hierarchy;

use crate::support::*;

/// `None` below a dead parent or in a cycle, where an entity stays as it was.
fn expected(world: &World, mut entity: Entity) -> Option<Mat4> {
    let mut matrix = Mat4::IDENTITY;
    for _ in 0..=world.len() {
        matrix = world.get::<LocalTransform>(entity).ok()?.to_matrix() * matrix;
        let Ok(parent) = world.get::<Parent>(entity) else { return Some(matrix) };
        entity = parent.entity;
    }
    None
}

#[test]
fn random_changes_leave_every_entity_in_its_place() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        let placed = (LocalTransform::at(Vec3::Y), LocalToWorld::default());
        let mut all: Vec<_> = world.spawn_batch(vec![placed; 20]).unwrap().iter().collect();
        for frame in 0..120 {
            for _ in 0..random.usize(..5) {
                let [entity, other] = [(); 2].map(|()| all[random.usize(..all.len())]);
                match random.u8(..9) {
                    0 | 1 => all.push(world.spawn((placed, Parent { entity })).unwrap()),
                    2 => all.extend(world.instantiate(entity)),
                    3 => _ = world.set(entity, LocalTransform::at(Vec3::X * f32::from(random.u8(..9)))),
                    4 => _ = world.add(entity, Parent { entity: other }),
                    5 => _ = world.remove::<Parent>(entity),
                    // Many small chunks, so that one change does not bring everything along.
                    6 | 7 => _ = world.add(entity, Team { id: random.u8(..40) }),
                    _ => _ = world.destroy(entity),
                }
            }
            schedule.update(&mut world, Duration::ZERO).unwrap();
            let links: Vec<_> = world.read::<(Entity, &Parent)>().unwrap().into_iter().collect();
            for entity in world.entities() {
                if let Some(matrix) = expected(&world, entity) {
                    assert_eq!(world.get::<LocalToWorld>(entity).unwrap().matrix, matrix, "seed {seed}, frame {frame}");
                }
                let below = links.iter().filter(|(_, parent)| parent.entity == entity);
                let mut children: Vec<_> = below.map(|(child, _)| *child).collect();
                children.sort_unstable();
                assert_eq!(world.resource::<Hierarchy>().unwrap().children(entity).collect::<Vec<_>>(), children);
            }
        }
    }
}
