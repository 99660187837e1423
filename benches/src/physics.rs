//! What keeping entities and rapier in step costs.

use std::time::Duration;

use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder};
use subscene_physics::{Physics, PhysicsVelocity};
use subscene_runtime::prelude::*;

use crate::city;
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};

const STEP: Duration = Duration::from_nanos(16_666_666);

/// One scene, twice.
struct Twins {
    world: World,
    schedule: Schedule,
    bare: PhysicsWorld,
}

impl Twins {
    /// Cubes in stacks of five, dropped on a floor; and static cubes below that.
    fn new(bench: &Bench, bodies: usize, statics: usize) -> Self {
        let place =
            |at: usize, side: usize| Vec3::new((at % side) as f32 * 3.0 - 48.0, 0.0, (at / side) as f32 * 3.0 - 48.0);
        let bodies: Vec<_> =
            (0..bodies).map(|at| place(at / 5, 32) + Vec3::new(0.05, 1.5, 0.05) * (at % 5 + 1) as f32).collect();
        let statics: Vec<_> = (0..statics).map(|at| place(at, 316).with_y(-9.0)).collect();
        let mut bare = PhysicsWorld::default();
        bare.insert_collider(ColliderBuilder::cuboid(200.0, 0.5, 200.0), None);
        statics
            .iter()
            .for_each(|at| _ = bare.insert_collider(ColliderBuilder::cuboid(0.5, 0.5, 0.5).translation(*at), None));
        for at in &bodies {
            let body = bare.insert_body(RigidBodyBuilder::dynamic().translation(*at));
            bare.insert_collider(ColliderBuilder::cuboid(0.5, 0.5, 0.5), Some(body));
        }
        let cube =
            |at: &Vec3, body| format!("(position: ({}, {}, {}), components: [Collider, {body}]),\n", at.x, at.y, at.z);
        let objects = ["(scale: (400, 1, 400), components: [Collider]),".into()]
            .into_iter()
            .chain(statics.iter().map(|at| cube(at, "")))
            .chain(bodies.iter().map(|at| cube(at, "RigidBody")));
        let (mut world, mut schedule) = (
            city::load_objects(bench, &format!("physics{}-{}", bodies.len(), statics.len()), objects),
            Schedule::new(),
        );
        subscene_physics::install(&mut world, &mut schedule);
        Self { world, schedule, bare }
    }

    /// Our whole frame, and rapier's step: the total of each over this many, taken in turns.
    fn run(&mut self, steps: usize) -> [f64; 2] {
        (0..steps).fold([0.0; 2], |[us, bare], _| {
            [us + timed(|| self.schedule.update(&mut self.world, STEP).unwrap()).0, bare + timed(|| self.bare.step()).0]
        })
    }
}

/// A second and a half, in which the cubes fall, land and stack. Just when they then sleep is chaotic, so the sides would differ in
/// their work.
pub fn step(bench: &Bench) -> Row {
    const STEPS: usize = 90;
    let [both] = interleaved(
        5,
        [&mut || {
            let mut twins = Twins::new(bench, bench.entities / 200, 0);
            twins.run(1);
            let [ms, part_ms] = twins.run(STEPS);
            let ours: f32 =
                twins.world.read::<&LocalTransform>().unwrap().iter().map(|transform| transform.position.y).sum();
            let theirs: f32 = twins.bare.rigid_bodies().map(|(_, body)| body.translation().y).sum();
            assert!(twins.bare.rigid_bodies().all(|(_, body)| !body.is_sleeping()));
            assert!(
                twins.world.read::<&PhysicsVelocity>().unwrap().iter().all(|velocity| velocity.linear != Vec3::ZERO)
            );
            assert!((ours / theirs - 1.0).abs() < 0.01, "the sides disagree: {ours} and {theirs}");
            Sample { ms, part_ms, ..Sample::default() }
        }],
    );
    Row::new(
        both.ms / both.part_ms,
        Bar::AtMost(1.2),
        &[("us_ms", both.ms / STEPS as f64), ("rapier_ms", both.part_ms / STEPS as f64)],
    )
}

/// The ratio is of what we add to rapier's step: with many static colliders, to with one.
pub fn statics(bench: &Bench) -> Row {
    let [mut many, mut one] = [bench.entities / 10, 0].map(|statics| Twins::new(bench, 5, statics));
    let first = many.run(1);
    let added = |twins: &mut Twins| {
        let [us, bare] = twins.run(1);
        Sample { ms: us - bare, part_ms: bare, ..Sample::default() }
    };
    let [many, one] = interleaved(101, [&mut || added(&mut many), &mut || added(&mut one)]);
    let figures = [
        ("added_us", 1e3 * many.ms),
        ("added_with_one_us", 1e3 * one.ms),
        ("rapier_us", 1e3 * many.part_ms),
        ("first_step_ms", first[0]),
        ("rapier_first_step_ms", first[1]),
    ];
    Row::new(many.ms / one.ms, Bar::None, &figures)
}

/// Our longest frame while static colliders arrive a section at a time, with bodies falling on those that are there. Rapier builds them all
/// in one step.
pub fn stream(bench: &Bench) -> Row {
    const SECTIONS: usize = 100;
    let count = bench.entities / 10;
    let each = count / SECTIONS;
    // Each section is a patch of tiles, 40 by 25 at full size, and the patches are in rows of ten.
    let place = |at: usize| {
        let (section, tile) = (at / each, at % each);
        Vec3::new((section % 10 * 40 + tile % 40) as f32, 0.0, (section / 10 * 25 + tile / 40) as f32)
    };
    let mut objects = String::new();
    for at in 0..count {
        let Vec3 { x, z, .. } = place(at);
        objects += &format!("(section: {}, position: ({x}, 0, {z}), components: [Collider]),\n", 1 + at / each);
    }
    // A body that moves fast makes rapier look through its static colliders, which is part of the hitch.
    objects += "(position: (0, 900, 0), components: [Collider, RigidBody(velocity: (0, -60, 0))]),";
    objects += "(position: (0, 1.5, 0), components: [Collider, RigidBody(waits_for_ground: true)]),";
    let library = city::bake_objects(bench, "physics-stream", &objects);

    let streamed = |capacity: usize| {
        let mut world = World::new();
        world.insert_resource(Physics::with_capacity(capacity));
        let mut schedule = Schedule::new();
        subscene_physics::install(&mut world, &mut schedule);
        let scene = world.open_scene(&library, "block0", None).unwrap();
        let mut longest = 0f64;
        let mut total = 0.0;
        for section in 0..=SECTIONS as u32 {
            world.load_section(scene, section).unwrap();
            // rapier leaves some of the work for later steps.
            for _ in 0..2 {
                let ms = timed(|| schedule.update(&mut world, STEP).unwrap()).0;
                longest = longest.max(ms);
                total += ms;
            }
        }
        assert_eq!(world.resource::<Physics>().unwrap().collider_count(), count + 2);
        Sample { ms: longest, part_ms: total, ..Sample::default() }
    };
    let mut at_once = || {
        let mut bare = PhysicsWorld::default();
        let (ms, ()) = timed(|| {
            for at in 0..count {
                bare.insert_collider(ColliderBuilder::cuboid(0.5, 0.5, 0.5).translation(place(at)), None);
            }
            bare.step();
        });
        Sample { ms, ..Sample::default() }
    };
    let [us, with_room, rapier] = interleaved(7, [&mut || streamed(0), &mut || streamed(count + 2), &mut at_once]);
    let figures = [
        ("longest_step_ms", us.ms),
        ("longest_with_capacity_ms", with_room.ms),
        ("all_steps_ms", us.part_ms),
        ("rapier_ms", rapier.ms),
    ];
    Row::new(us.ms / rapier.ms, Bar::AtMost(0.1), &figures)
}
