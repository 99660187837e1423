//! Saved games, against hecs's column serialisation, and snapshots, against copying.

use std::any::TypeId;
use std::hint::black_box;

use hecs::serialize::column::{SerializeContext, serialize, try_serialize, try_serialize_id};
use serde::ser::SerializeTuple;
use serde::{Serialize, Serializer};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;
use subscene_runtime::schema::image::CHUNK_BYTES;

use crate::city::{Bounds, City, Model, Speed, drive};
use crate::loading;
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};

/// A component of the peer's, as its numbers. The first parameter only tells the types apart.
#[derive(Clone, Copy, Serialize)]
struct Numbers<const ID: u8, T>(T);

type Matrix = Numbers<0, [f32; 16]>;
type Mesh = Numbers<1, [u32; size_of::<Model>() / 4]>;
type Extent = Numbers<2, [f32; size_of::<Bounds>() / 4]>;
type Transform = Numbers<3, [f32; 8]>;
type Pace = Numbers<4, f32>;
type Owner = Numbers<5, u64>;

/// With `is_raw`, each column is one block of bytes, and not a value at a time as hecs's own helper has it.
struct Columns {
    is_raw: bool,
}

struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

impl Columns {
    #[allow(unsafe_code)]
    fn one<T: hecs::Component + Serialize, S: SerializeTuple>(
        &self,
        archetype: &hecs::Archetype,
        out: &mut S,
    ) -> Result<(), S::Error> {
        let Some(column) = archetype.get::<&T>().filter(|_| self.is_raw) else {
            return try_serialize::<T, S>(archetype, out);
        };
        // SAFETY: every `T` used here is numbers with no padding.
        out.serialize_element(&Bytes(unsafe {
            std::slice::from_raw_parts(column.as_ptr().cast(), size_of_val(&*column))
        }))
    }
}

macro_rules! columns {
    ($($component:ident $id:literal),*) => {
        impl SerializeContext for Columns {
            fn component_count(&self, archetype: &hecs::Archetype) -> usize {
                archetype.component_types().filter(|id| [$(TypeId::of::<$component>()),*].contains(id)).count()
            }

            fn serialize_component_ids<S: SerializeTuple>(&mut self, archetype: &hecs::Archetype, mut out: S) -> Result<S::Ok, S::Error> {
                $(try_serialize_id::<$component, u8, S>(archetype, &$id, &mut out)?;)*
                out.end()
            }

            fn serialize_components<S: SerializeTuple>(&mut self, archetype: &hecs::Archetype, mut out: S) -> Result<S::Ok, S::Error> {
                $(self.one::<$component, S>(archetype, &mut out)?;)*
                out.end()
            }
        }
    };
}

columns!(Matrix 0, Mesh 1, Extent 2, Transform 3, Pace 4, Owner 5);

struct Whole<'a>(&'a hecs::World, bool);

impl Serialize for Whole<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(self.0, &mut Columns { is_raw: self.1 }, serializer)
    }
}

fn peer_of(world: &World) -> hecs::World {
    fn numbers<const ID: u8, T: bytemuck::Pod>(component: &impl Component) -> Numbers<ID, T> {
        let mut bytes = Vec::new();
        subscene_runtime::reflect::append_bytes(component, &mut bytes);
        Numbers(bytemuck::pod_read_unaligned(&bytes))
    }
    let mut peer = hecs::World::new();
    let mut builder = hecs::EntityBuilder::new();
    for (entity, placed, model, bounds) in world.read::<(Entity, &LocalToWorld, &Model, &Bounds)>().unwrap() {
        builder.add::<Matrix>(numbers(placed)).add::<Mesh>(numbers(model)).add::<Extent>(numbers(bounds));
        if let (Ok(local), Ok(speed)) = (world.get::<LocalTransform>(entity), world.get::<Speed>(entity)) {
            builder.add::<Transform>(numbers(local)).add::<Pace>(numbers(speed));
        }
        if let Ok(parent) = world.get::<Parent>(entity) {
            builder.add::<Owner>(numbers(parent));
        }
        peer.spawn(builder.build());
    }
    assert_eq!(peer.len() as usize, world.len());
    peer
}

/// The city after a frame in which a scattered hundredth of its entities have moved, and how many those are.
fn played(bench: &Bench, is_named: bool) -> (World, usize) {
    let name = if is_named { "save-named" } else { "save-unnamed" };
    let folder = bench.folder(name, |folder| City::mixed(bench.entities, 1).named(is_named).bake(folder));
    let mut world = loading::load(&folder);
    let mut movers: Vec<_> = world.read_filtered::<Entity, With<Speed>>().unwrap().into_iter().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut movers);
    movers.truncate(world.len() / 100);
    for &mover in &movers {
        world.get_mut::<LocalTransform>(mover).unwrap().position += Vec3::ONE;
    }
    Schedule::new().update(&mut world, Default::default()).unwrap();
    (world, movers.len())
}

fn sample(work: impl FnOnce()) -> Sample {
    Sample { ms: timed(work).0, ..Sample::default() }
}

pub fn save(bench: &Bench) -> Row {
    let case = |is_named| {
        let (world, moved) = played(bench, is_named);
        let peer = peer_of(&world);
        let mut ours = || {
            let (part_ms, capture) = timed(|| world.save().unwrap());
            Sample { ms: part_ms + timed(|| black_box(capture.to_bytes().unwrap())).0, part_ms, ..Sample::default() }
        };
        let first = ours();
        let text = Save::from_bytes(&world.save().unwrap().to_bytes().unwrap()).unwrap().to_string();
        assert_eq!(text.matches("LocalTransform.position").count(), moved);
        // The peer keeps its buffer, and has integers of fixed size, which are the quickest.
        let theirs = |is_raw| {
            let (peer, mut buffer) = (&peer, vec![0; 200 * bench.entities]);
            move || {
                sample(|| {
                    _ = black_box(
                        bincode::serde::encode_into_slice(Whole(peer, is_raw), &mut buffer, bincode::config::legacy())
                            .unwrap(),
                    )
                })
            }
        };
        let [us, hecs, raw] = interleaved(15, [&mut ours, &mut theirs(false), &mut theirs(true)]);
        let figures = [
            ("us_ms", us.ms),
            ("us_main_thread_ms", us.part_ms),
            ("us_first_ms", first.ms),
            ("hecs_ms", hecs.ms),
            ("hecs_raw_ms", raw.ms),
        ];
        Row::new(hecs.ms / us.ms, Bar::AtLeast(5.0), &figures)
    };
    Row::worst([("named", case(true)), ("unnamed", case(false))])
}

pub fn save_size(bench: &Bench) -> Row {
    let case = |is_named| {
        let (world, moved) = played(bench, is_named);
        let bytes = world.save().unwrap().to_bytes().unwrap().len() as f64;
        Row::new(bytes / moved as f64, Bar::AtMost(64.0), &[("bytes", bytes), ("moved", moved as f64)])
    };
    Row::worst([("named", case(true)), ("unnamed", case(false))])
}

pub fn snapshot(bench: &Bench) -> Row {
    let (mut world, _) = played(bench, false);
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, |movers: Query<(&mut LocalTransform, &Speed)>| movers.into_iter().for_each(drive));
    let chunks = world.read::<&Speed>().unwrap().chunks().count();
    let mut previous = world.snapshot().unwrap();
    let mut ours = || {
        schedule.update(&mut world, Default::default()).unwrap();
        let (part_ms, ()) = timed(|| previous = world.snapshot().unwrap());
        let position = |world: &World| world.read::<&LocalTransform>().unwrap().into_iter().last().unwrap().position;
        let before = position(&world);
        schedule.update(&mut world, Default::default()).unwrap();
        assert_ne!(position(&world), before);
        let (ms, ()) = timed(|| world.restore(&previous).unwrap());
        assert_eq!(position(&world), before);
        Sample { ms: part_ms + ms, part_ms, ..Sample::default() }
    };
    let [mut live, mut copy] = [1u8, 2].map(|byte| vec![byte; chunks * CHUNK_BYTES]);
    let mut floor = || {
        // As a frame would, so that both sides start with the same in their caches.
        live.iter_mut().step_by(64).for_each(|byte| *byte = byte.wrapping_add(1));
        sample(|| {
            black_box(&mut copy).copy_from_slice(&live);
            black_box(&mut live).copy_from_slice(&copy);
        })
    };
    let [us, floor] = interleaved(31, [&mut ours, &mut floor]);
    let figures =
        [("us_ms", us.ms), ("us_snapshot_ms", us.part_ms), ("copying_ms", floor.ms), ("chunks", chunks as f64)];
    Row::new(us.ms / floor.ms, Bar::AtMost(1.5), &figures)
}
