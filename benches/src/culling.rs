//! Culling by chunk, beside testing each entity's bounds. Both sides use the same test, and sort what they find into batches.

use subscene_render::{Camera, MaterialMeshInfo, View};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use crate::city;
use crate::measure::{Bar, Bench, Row, Sample, compared, timed};

fn each_entity<'w>(world: &'w World, view: &View) -> Vec<Vec<(Entity, &'w Mat4)>> {
    let mut batches = foldhash::HashMap::<_, Vec<_>>::default();
    world.read::<(Entity, &WorldBounds, &MaterialMeshInfo, &LocalToWorld)>().unwrap().into_iter().for_each(
        |(entity, bounds, info, placed)| {
            if view.touches(&bounds.aabb) {
                batches.entry((info.mesh, info.material)).or_default().push((entity, &placed.matrix));
            }
        },
    );
    batches.into_values().collect()
}

pub fn cull(bench: &Bench) -> Row {
    let mut random = fastrand::Rng::with_seed(1);
    let prop = |_| {
        let ([x, z], mesh, red) = (
            [(); 2].map(|()| random.f32() * 2000.0 - 1000.0),
            ["Cube", "Sphere", "Capsule", "Cylinder"][random.usize(..4)],
            random.u8(..4),
        );
        format!(
            "(static: true, position: ({x}, 0, {z}), components: [MeshRenderer(mesh: {mesh}, material: (color: (0.{red}, 1, 1, 1)))]),\n"
        )
    };
    let world = city::load_objects(bench, "props", (0..bench.entities).map(prop));
    let view = View::of(
        &Camera { far: 700.0, ..Camera::default() },
        &LocalToWorld { matrix: Mat4::from_rotation_y(0.3) },
        16.0 / 9.0,
    );
    let sample = |ms, seen: usize| Sample { ms, result: seen as f64, ..Sample::default() };
    let [us, each] = compared(
        31,
        [
            &mut || {
                let (ms, batches) = timed(|| subscene_render::cull(&world, &view).unwrap());
                sample(ms, batches.iter().map(|batch| batch.instances.len()).sum())
            },
            &mut || {
                let (ms, batches) = timed(|| each_entity(&world, &view));
                sample(ms, batches.iter().map(Vec::len).sum())
            },
        ],
    );
    Row::new(
        each.ms / us.ms,
        Bar::AtLeast(5.0),
        &[("us_ms", us.ms), ("each_entity_ms", each.ms), ("share_in_view", us.result / bench.entities as f64)],
    )
}
