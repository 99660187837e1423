//! The simulation, against what can be worked out by hand.

mod baking;
mod bodies;
mod characters;
mod corpus;
mod drawn;
mod hierarchy;
mod joints;
mod keeping;
mod motion;
mod patches;
mod seams;
mod streaming;

use std::time::Duration;

use subscene_baking::Project;
use subscene_physics::*;
use subscene_runtime::prelude::*;

use crate::support::*;

const STEP_TIME: Duration = Duration::from_millis(10);
/// Its top is at 0.
const FLOOR: &str = r#"(name: "Floor", position: (0, -0.5, 0), scale: (40, 1, 40), components: [Collider]),"#;

fn ball(name: &str, position: &str, collider: &str, body: &str) -> String {
    format!(
        "(name: {name:?}, position: {position}, components: [Collider(shape: Sphere(), {collider}), RigidBody({body})]),"
    )
}

/// A loaded scene with physics, at a hundred steps a second.
pub struct Sim {
    loaded: Loaded,
    schedule: Schedule,
}

impl std::ops::Deref for Sim {
    type Target = Loaded;
    fn deref(&self) -> &Loaded {
        &self.loaded
    }
}

impl std::ops::DerefMut for Sim {
    fn deref_mut(&mut self) -> &mut Loaded {
        &mut self.loaded
    }
}

impl Sim {
    fn new(objects: &str) -> Self {
        let project = stock(objects, &[]);
        assert_eq!(diagnostics(&project), "");
        Self::of(&project)
    }

    pub fn of(project: &Project) -> Self {
        Self::running(project.into())
    }

    fn running(mut loaded: Loaded) -> Self {
        let mut schedule = Schedule::new();
        install(&mut loaded.world, &mut schedule);
        loaded.world.insert_resource(Heard::default());
        loaded.world.never_save_resource::<Heard>();
        schedule.add(Group::SIMULATION, listen);
        loaded.world.resource_or_default::<Time>().set_fixed_delta(STEP_TIME);
        Self { loaded, schedule }
    }

    pub fn step(&mut self, steps: u32) -> &mut Self {
        (0..steps).for_each(|_| self.schedule.update(&mut self.loaded.world, STEP_TIME).unwrap());
        self
    }

    fn physics(&mut self) -> &mut Physics {
        self.world.resource_mut().unwrap()
    }

    /// The scene `main`, loaded with a placement.
    fn placed(objects: &str, placement: LocalTransform) -> Self {
        let mut sim = Self::new("");
        sim.scene = sim.world.load_at(&stock(objects, &[]).to_library().unwrap(), "main", placement).unwrap();
        sim
    }

    fn edit<T: Component>(&mut self, path: &str) -> &mut T {
        let entity = self.at(path);
        self.world.get_mut(entity).unwrap()
    }

    fn tune(&mut self, change: impl FnOnce(&mut PhysicsSettings)) -> &mut Self {
        let mut settings = self.physics().settings();
        change(&mut settings);
        self.physics().set_settings(settings).unwrap();
        self
    }

    /// What a ray from high above meets.
    fn below(&mut self, x: f32, z: f32) -> Option<Hit> {
        self.physics().cast_ray(Vec3::new(x, 50.0, z), Vec3::NEG_Y, 100.0, HitFilter::default())
    }

    #[track_caller]
    fn assert_height(&mut self, x: f32, z: f32, expected: Option<f32>) {
        match (self.below(x, z).map(|hit| hit.point.y), expected) {
            (Some(height), Some(expected)) => assert_about(height, expected, 0.01),
            (height, expected) => assert_eq!(height, expected, "at {x}, {z}"),
        }
    }

    /// The events since this was last called.
    fn heard(&mut self) -> Heard {
        std::mem::take(self.world.resource_mut::<Heard>().unwrap())
    }

    /// Of bodies, and of colliders.
    pub fn counts(&mut self) -> (usize, usize) {
        (self.physics().body_count(), self.physics().collider_count())
    }

    pub fn position(&self, path: &str) -> Vec3 {
        self.get::<LocalToWorld>(path).position()
    }

    pub fn velocity(&self, path: &str) -> Vec3 {
        self.get::<PhysicsVelocity>(path).linear
    }
}

#[derive(Default)]
struct Heard {
    collisions: Vec<Collision>,
    triggers: Vec<Trigger>,
    bumps: Vec<Bump>,
    breaks: Vec<JointBroke>,
}

fn listen(
    mut collisions: EventReader<Collision>,
    mut triggers: EventReader<Trigger>,
    mut bumps: EventReader<Bump>,
    mut breaks: EventReader<JointBroke>,
    mut heard: ResMut<Heard>,
) {
    heard.collisions.extend(collisions.read());
    heard.triggers.extend(triggers.read());
    heard.bumps.extend(bumps.read());
    heard.breaks.extend(breaks.read());
}

#[track_caller]
fn assert_about(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected} ± {tolerance}");
}

/// The objects must give one error, with this message, on the second line.
#[track_caller]
fn assert_refused(objects: &str, message: &str) {
    let text = diagnostics(&stock(objects, &[]));
    assert_contains(&text, message);
    assert_contains(&text, "main.subscene.ron:2:");
    assert_eq!(text.matches("error").count(), 1, "{text}");
}
