//! The fastest way to load the city into hecs: a `ColumnBatch` per archetype, filled from mapped columns.
//!
//! The file holds the very bytes that we bake. As with us, a reference is an index that must become a handle.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use hecs::{ColumnBatch, ColumnBatchBuilder, ColumnBatchType};
use rayon::Scope;
use subscene_runtime::prelude::*;
use subscene_runtime::query::QueryFilter;
use subscene_runtime::reflect::append_bytes;

use crate::city::{self, Bounds, Model, Speed};
use crate::measure::{Sample, map, timed};

const COLUMN_ALIGN: usize = 64;

struct PeerParent(hecs::Entity);

type Props = Without<LocalTransform>;
type Roots = (With<LocalTransform>, Without<Parent>);
type Children = With<Parent>;

pub fn write_columns(world: &World, folder: &Path) {
    fn column<T: Component, F: QueryFilter>(world: &World, out: &mut Vec<u8>) {
        out.resize(out.len().next_multiple_of(COLUMN_ALIGN), 0);
        world.read_filtered::<&T, F>().unwrap().iter().for_each(|value| append_bytes(value, out));
    }
    fn archetype<F: QueryFilter>(world: &World, out: &mut Vec<u8>) -> u64 {
        let columns = [
            column::<LocalToWorld, F>,
            column::<Model, F>,
            column::<Bounds, F>,
            column::<LocalTransform, F>,
            column::<Speed, F>,
        ];
        columns.iter().for_each(|column| column(world, out));
        world.read_filtered::<(), F>().unwrap().count() as u64
    }
    let mut out = vec![0; COLUMN_ALIGN];
    let counts = [archetype::<Props>, archetype::<Roots>, archetype::<Children>].map(|write| write(world, &mut out));
    out[..24].copy_from_slice(bytemuck::cast_slice(&counts));
    out.resize(out.len().next_multiple_of(COLUMN_ALIGN), 0);
    let roots: HashMap<_, _> = world.read_filtered::<(), Roots>().unwrap().entities().zip(0u32..).collect();
    out.extend(world.read::<&Parent>().unwrap().iter().flat_map(|parent| roots[&parent.entity].to_le_bytes()));
    fs::write(folder.join("columns"), out).unwrap();
}

struct Columns<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Columns<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    fn next<T: Copy>(&mut self, len: usize) -> &'a [T] {
        let column = &self.bytes[self.position..][..len * size_of::<T>()];
        self.position += column.len().next_multiple_of(COLUMN_ALIGN);
        assert!(column.as_ptr().cast::<T>().is_aligned());
        // SAFETY: the bytes are aligned and in bounds, and every `T` used here is numbers with no padding.
        unsafe { std::slice::from_raw_parts(column.as_ptr().cast(), len) }
    }

    /// Copies the next column into the batch, on whichever thread is free.
    fn fill<'s, T: Copy + hecs::Component>(&mut self, scope: &Scope<'s>, batch: &'s ColumnBatchBuilder, len: usize)
    where
        'a: 's,
    {
        let values = self.next::<T>(len);
        scope.spawn(move |_| {
            let mut writer = batch.writer::<T>().unwrap();
            values.iter().for_each(|value| assert!(writer.push(*value).is_ok()));
        });
    }
}

/// The city's columns, filled and ready for a world. Only the children's parents are missing, as those need handles.
pub struct Filled {
    /// Props, roots and children.
    batches: [ColumnBatchBuilder; 3],
    lens: [usize; 3],
    /// Each child's, as a position among the roots.
    parents: Vec<u32>,
}

impl Filled {
    pub fn new(bytes: &[u8]) -> Self {
        let mut columns = Columns::new(bytes);
        let counts = columns.next::<u64>(3);
        let lens = [0, 1, 2].map(|kind| counts[kind] as usize);
        let mut props = ColumnBatchType::new();
        props.add::<LocalToWorld>().add::<Model>().add::<Bounds>();
        let mut roots = props.clone();
        roots.add::<LocalTransform>().add::<Speed>();
        let mut children = roots.clone();
        children.add::<PeerParent>();
        let batches = [(props, lens[0]), (roots, lens[1]), (children, lens[2])];
        let batches = batches.map(|(types, len)| types.into_batch(len as u32));
        rayon::scope(|scope| {
            for (kind, (batch, len)) in batches.iter().zip(lens).enumerate() {
                columns.fill::<LocalToWorld>(scope, batch, len);
                columns.fill::<Model>(scope, batch, len);
                columns.fill::<Bounds>(scope, batch, len);
                if kind > 0 {
                    columns.fill::<LocalTransform>(scope, batch, len);
                    columns.fill::<Speed>(scope, batch, len);
                }
            }
        });
        Self { batches, lens, parents: columns.next::<u32>(lens[2]).into() }
    }

    pub fn from_mapped_file(folder: &Path) -> Self {
        Self::new(&map(&File::open(folder.join("columns")).unwrap()))
    }

    pub fn spawn(self, world: &mut hecs::World) {
        let [props, roots, children] = self.batches;
        let build = |batch: ColumnBatchBuilder| -> ColumnBatch { batch.build().unwrap() };
        world.spawn_column_batch(build(props));
        if self.lens[1] == 0 {
            return;
        }
        let roots: Vec<_> = world.spawn_column_batch(build(roots)).collect();
        let mut writer = children.writer::<PeerParent>().unwrap();
        for parent in self.parents {
            assert!(writer.push(PeerParent(roots[parent as usize])).is_ok());
        }
        drop(writer);
        world.spawn_column_batch(build(children));
    }
}

/// Reads every component of every entity.
pub fn read_all(world: &mut hecs::World) -> f64 {
    let drawn: f64 = world.query_mut::<(&LocalToWorld, &Model, &Bounds)>().into_iter().map(city::read_drawn).sum();
    let moving: f64 = world.query_mut::<(&LocalTransform, &Speed)>().into_iter().map(city::read_moving).sum();
    let children = world.query_mut::<&PeerParent>().into_iter();
    drawn + moving + children.map(|parent| f64::from(parent.0 != hecs::Entity::DANGLING)).sum::<f64>()
}

/// hecs has no transform system. This one is written for the city, and relies on its having no grandchildren.
fn propagate(world: &mut hecs::World) {
    let roots = world.query_mut::<(&LocalTransform, &mut LocalToWorld)>().without::<&PeerParent>();
    roots.into_iter().for_each(|(local, placed)| placed.matrix = local.to_matrix());
    let mut roots = world.query::<&LocalToWorld>().without::<&PeerParent>();
    let roots = roots.view();
    world.query::<(&PeerParent, &LocalTransform, &mut LocalToWorld)>().iter().for_each(|(parent, local, placed)| {
        placed.matrix = roots.get(parent.0).unwrap().matrix * local.to_matrix();
    });
}

fn measure(fill: impl FnOnce() -> Filled) -> Sample {
    let mut world = hecs::World::new();
    let (part_ms, ()) = timed(|| fill().spawn(&mut world));
    let (frame_ms, result) = timed(|| {
        world.query_mut::<(&mut LocalTransform, &Speed)>().into_iter().for_each(city::drive);
        propagate(&mut world);
        read_all(&mut world)
    });
    Sample { ms: part_ms + frame_ms, part_ms, result, ..Sample::default() }
}

pub fn frame_child(folder: &Path) -> Sample {
    measure(|| Filled::from_mapped_file(folder))
}

pub fn bytes_child(folder: &Path) -> Sample {
    // Freeing the bytes is left off the clock, as we keep ours.
    let mut bytes = Vec::new();
    measure(|| {
        bytes = fs::read(folder.join("columns")).unwrap();
        Filled::new(&bytes)
    })
}
