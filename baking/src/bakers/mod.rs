//! Running the bakers, in parallel. They change nothing: each [`Batch`] records what its bakers asked for.

mod baker;
mod batch;
mod collection;

use rayon::prelude::*;
use subscene_schema::blob::Writer;

pub(crate) use baker::BakeFn;
pub use baker::Baker;
pub(crate) use batch::{Action, BakedType, Batch, Run, Target};
pub(crate) use collection::collect;

use crate::declare::{Catalog, Data, Handlers};
use crate::diagnostic::BakeError;
use crate::expand::Tree;
use crate::log::{Log, Spot};
use crate::read::Inputs;
use crate::reader::Environment;
use crate::transform_usage::TransformUsageFlags;
use crate::values::{BlobCache, Context, Exported, Layer, ObjectRef, encode_exported};

/// Fixed, so that nothing depends on the number of threads.
const BATCH_OBJECTS: usize = 512;

/// The expanded scene, and what bakers may look up.
#[derive(Clone, Copy)]
pub struct Stage<'a, 's> {
    pub environment: &'s Environment<'s>,
    pub catalog: &'s Catalog<'s>,
    pub bakers: &'s Handlers<'s, BakeFn>,
    pub tree: &'a Tree<'s>,
    pub blobs: &'a BlobCache,
}

/// One batch while its bakers run.
struct Work<'s> {
    batch: Batch<'s>,
    log: Log<'s>,
    scratch: Writer,
    /// What the runs so far have read. The log has only what the current one has.
    inputs: Inputs,
}

impl Work<'_> {
    fn new(is_partial: bool) -> Self {
        Self { batch: Batch::default(), log: Log::new(is_partial), scratch: Writer::new(0), inputs: Inputs::default() }
    }

    /// Moves what the latest run has read, and has lacked, into its actions.
    #[inline]
    fn end_run(&mut self) {
        if !self.log.inputs.is_empty() {
            for (path, input) in std::mem::take(&mut self.log.inputs).iter() {
                self.batch.push(Action::File(path.clone(), input));
                self.inputs.record(path, input);
            }
        }
        for need in self.log.needs.drain(..) {
            self.batch.push(Action::Need(need));
        }
    }
}

impl<'a, 's> Stage<'a, 's> {
    /// For reading the values that are written on an object.
    pub fn context(self, owner: ObjectRef, log: &'a mut Log<'s>) -> Context<'a, 's> {
        Context {
            scene: Some(self.tree),
            owner: Some(owner),
            blobs: Some(self.blobs),
            ..Context::new(&self.environment.sources, log)
        }
    }

    /// Who a run is, for a message, and the component that caused it.
    pub fn author(self, run: &Run) -> (String, Spot<'s>) {
        let authored = &self.tree.components[run.component as usize];
        let who = match run.baker {
            Some(index) => format!("the baker `{}`", self.bakers.of(authored.entry)[usize::from(index)].name),
            None => format!("the component `{}`", self.catalog.entry(authored.entry).short_name()),
        };
        let layers = self.tree.layers(&authored.layers);
        (who, layers[layers.len() - 1].head())
    }

    /// Lends a baker's view of the scene to a step that is no plugin's. What it reads is recorded, as for one more baker of that component.
    pub fn consult(
        self,
        object: ObjectRef,
        component: u32,
        batch: &mut Batch<'s>,
        log: &mut Log<'s>,
        step: impl FnOnce(&mut Baker<'_, 's>) -> Result<(), BakeError>,
    ) {
        let authored = &self.tree.components[component as usize];
        let name = self.catalog.entry(authored.entry).short_name();
        let mut work = Work { batch: std::mem::take(batch), ..Work::new(self.tree.partial.is_some()) };
        work.batch.begin(object, component, None);
        Baker::run(self, name, object, self.tree.layers(&authored.layers), &mut work.batch, &mut work.log, step);
        work.end_run();
        work.log.inputs = work.inputs;
        log.append(work.log);
        *batch = work.batch;
    }

    /// Bakes the objects from `first` on.
    pub fn bake(self, first: usize) -> Vec<(Batch<'s>, Log<'s>)> {
        let starts: Vec<_> = (first..self.tree.objects.len()).step_by(BATCH_OBJECTS).collect();
        starts.into_par_iter().map(|start| self.bake_batch(start)).collect()
    }

    fn bake_batch(self, start: usize) -> (Batch<'s>, Log<'s>) {
        let mut work = Work::new(self.tree.partial.is_some());
        let end = self.tree.objects.len().min(start + BATCH_OBJECTS);
        let assets = self.environment.assets;
        let mut quiet_at = (assets.setup.threads > 1).then(|| assets.processed());
        for index in start..end {
            self.bake_object(ObjectRef(index as u32), &mut work);
            if quiet_at.take_if(|count| assets.processed() > *count).is_some() {
                self.start_assets(index + 1..end);
            }
        }
        work.log.inputs = work.inputs;
        (work.batch, work.log)
    }

    /// A baker waits for each asset that it asks for, so a batch would process them one by one. Where some are being processed,
    /// this runs the remaining bakers on every thread, only so that their assets are ready when their turn comes.
    fn start_assets(self, objects: std::ops::Range<usize>) {
        objects.into_par_iter().with_max_len(1).for_each(|index| {
            self.bake_object(ObjectRef(index as u32), &mut Work::new(false));
        });
    }

    fn bake_object(self, object: ObjectRef, work: &mut Work<'s>) {
        if self.tree.object(object).role.is_guest() {
            return;
        }
        for component in self.tree.object(object).components.clone() {
            let authored = &self.tree.components[component as usize];
            let layers = self.tree.layers(&authored.layers);
            if let Some(data) = &self.catalog.entry(authored.entry).data {
                work.batch.begin(object, component, None);
                self.bake_as_written(object, data, layers, work);
                work.end_run();
            }
            if let Some(exported) = &self.catalog.entry(authored.entry).exported {
                work.batch.begin(object, component, None);
                self.bake_exported(object, exported, layers, work);
                work.end_run();
            }
            for (index, handler) in self.bakers.of(authored.entry).iter().enumerate() {
                work.batch.begin(object, component, Some(index as u16));
                Baker::run(self, handler.name, object, layers, &mut work.batch, &mut work.log, &*handler.run);
                work.end_run();
            }
        }
    }

    /// Nothing tells what the game will do with such an object, so it can move, with its children, unless it is static.
    fn bake_exported(self, object: ObjectRef, exported: &Exported, layers: &[Layer<'s>], work: &mut Work<'s>) {
        let Work { batch, log, .. } = work;
        let target = Target::Object(object);
        let is_static = self.tree.object(object).is_static;
        let flags = if is_static { TransformUsageFlags::RENDERABLE } else { TransformUsageFlags::DYNAMIC };
        batch.push(Action::Request { target, flags });

        let mut bytes = std::mem::take(&mut batch.bytes);
        let start = bytes.len();
        encode_exported(exported, layers, &mut self.context(object, log), batch, &mut bytes);
        let ty = batch.layout_type(&exported.layout);
        batch.push(Action::Add { target, ty, bytes: start..bytes.len(), enabled: true });
        batch.bytes = bytes;
    }

    #[inline]
    fn bake_as_written(self, object: ObjectRef, data: &Data<'s>, layers: &[Layer<'s>], work: &mut Work<'s>) {
        let Work { batch, log, scratch, .. } = work;
        let target = Target::Object(object);
        let ty = batch.declared_type(data);
        batch.push(Action::Request { target, flags: data.usage });

        // The batch also hears of what the value refers to, so it cannot lend its bytes meanwhile.
        let mut bytes = std::mem::take(&mut batch.bytes);
        let start = bytes.len();
        data.encode(layers, &mut self.context(object, log), batch, scratch, &mut bytes);
        batch.push(Action::Add { target, ty, bytes: start..bytes.len(), enabled: true });
        batch.bytes = bytes;
    }
}
