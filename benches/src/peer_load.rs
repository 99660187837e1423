//! The fastest way to load the city into hecs: a `ColumnBatch` per archetype, filled from mapped columns.
//!
//! The file holds the very bytes that we bake. As with us, a reference is an index that must become a handle.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use hecs::{ColumnBatchBuilder, ColumnBatchType};
use subscene_runtime::prelude::*;
use subscene_runtime::query::QueryFilter;
use subscene_runtime::reflect::append_bytes;

use crate::city::{self, Bounds, Model, Speed};
use crate::measure::{Sample, timed};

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

struct Columns<'a>(&'a [u8]);

impl<'a> Columns<'a> {
    fn next<T: Copy>(&mut self, len: usize) -> &'a [T] {
        let (column, rest) = self.0[self.0.as_ptr().align_offset(COLUMN_ALIGN)..].split_at(len * size_of::<T>());
        self.0 = rest;
        // SAFETY: the bytes are aligned and in bounds, and every `T` used here is numbers with no padding.
        unsafe { std::slice::from_raw_parts(column.as_ptr().cast(), len) }
    }

    fn fill<T: Copy + hecs::Component>(&mut self, batch: &ColumnBatchBuilder, len: usize) {
        let mut writer = batch.writer::<T>().unwrap();
        self.next::<T>(len).iter().for_each(|value| assert!(writer.push(*value).is_ok()));
    }
}

pub fn load(folder: &Path) -> hecs::World {
    // SAFETY: nothing changes the file while the benchmark runs.
    let map = unsafe { memmap2::Mmap::map(&File::open(folder.join("columns")).unwrap()) }.unwrap();
    let (mut world, mut columns, mut roots) = (hecs::World::new(), Columns(&map), Vec::new());
    for (kind, &len) in columns.next::<u64>(3).iter().enumerate().filter(|(_, len)| **len > 0) {
        let (mut types, len) = (ColumnBatchType::new(), len as usize);
        types.add::<LocalToWorld>().add::<Model>().add::<Bounds>();
        if kind > 0 {
            types.add::<LocalTransform>().add::<Speed>();
        }
        if kind == 2 {
            types.add::<PeerParent>();
        }
        let batch = types.into_batch(len as u32);
        columns.fill::<LocalToWorld>(&batch, len);
        columns.fill::<Model>(&batch, len);
        columns.fill::<Bounds>(&batch, len);
        if kind > 0 {
            columns.fill::<LocalTransform>(&batch, len);
            columns.fill::<Speed>(&batch, len);
        }
        if let Some(mut writer) = batch.writer::<PeerParent>() {
            columns
                .next::<u32>(len)
                .iter()
                .for_each(|root| assert!(writer.push(PeerParent(roots[*root as usize])).is_ok()));
        }
        let spawned = world.spawn_column_batch(batch.build().unwrap());
        if kind == 1 {
            roots = spawned.collect();
        }
    }
    world
}

pub fn child(folder: &Path) -> Sample {
    let (part_ms, mut world) = timed(|| load(folder));
    let (frame_ms, sum) = timed(|| {
        let sum: f64 = world.query_mut::<&LocalToWorld>().into_iter().map(city::read).sum();
        let moving = world.query_mut::<(&mut LocalTransform, &Speed, &mut LocalToWorld)>();
        moving.into_iter().for_each(|(transform, speed, placed)| city::step(transform, speed, placed));
        sum
    });
    assert!(world.query::<&PeerParent>().iter().all(|parent| world.contains(parent.0)));
    let moved: f64 =
        world.query_mut::<&LocalTransform>().into_iter().map(|transform| f64::from(transform.position.x)).sum();
    Sample { ms: part_ms + frame_ms, part_ms, result: sum + moved, ..Sample::default() }
}
