//! Running the bakers, in parallel. They change nothing: each [`Batch`] records what its bakers asked for.

mod baker;
mod batch;
mod model;
mod reader;
mod replay;

use rayon::prelude::*;
use subscene_schema::blob::Writer;

pub use baker::Baker;
pub(crate) use batch::{Action, BakedType, Batch, Run, Target};
pub use model::{Model, ModelImage, ModelMaterial, ModelPart, ModelTopology};
pub use reader::Reader;
pub(crate) use reader::{Memos, isolated};
pub(crate) use replay::{Recording, Replay};

use crate::declare::{Catalog, Data};
use crate::diagnostic::Log;
use crate::expand::{ScopeId, Tree};
use crate::read::Sources;
use crate::values::{Context, Encoder, Layer, ObjectRef};

/// Fixed, so that nothing depends on the number of threads.
const BATCH_OBJECTS: usize = 512;

/// The expanded scene, and what bakers may look up.
#[derive(Clone, Copy)]
pub struct Stage<'a, 's> {
    pub sources: &'s Sources<'s>,
    pub catalog: &'s Catalog<'s>,
    pub tree: &'a Tree<'s>,
}

impl<'s> Stage<'_, 's> {
    /// Bakes the objects from `first` on.
    pub fn bake(self, first: usize, replay: Option<&Replay<'_>>) -> Vec<(Batch<'s>, Log<'s>)> {
        let starts: Vec<_> = (first..self.tree.objects.len()).step_by(BATCH_OBJECTS).collect();
        let bake = |start: usize| {
            let (mut batch, mut log, mut scratch) = (Batch::default(), Log::default(), Writer::new(0));
            for index in start..self.tree.objects.len().min(start + BATCH_OBJECTS) {
                self.bake_object(ObjectRef(index as u32), replay, &mut batch, &mut log, &mut scratch);
            }
            (batch, log)
        };
        starts.into_par_iter().map(bake).collect()
    }

    fn bake_object(
        self,
        object: ObjectRef,
        replay: Option<&Replay<'_>>,
        batch: &mut Batch<'s>,
        log: &mut Log<'s>,
        scratch: &mut Writer,
    ) {
        let mut runs = 0;
        for component in self.tree.object(object).components.clone() {
            let authored = &self.tree.components[component as usize];
            let (entry, layers) = (self.catalog.entry(authored.entry), self.tree.layers(&authored.layers));
            if let Some(data) = &entry.data {
                batch.begin(object, component, None);
                runs += 1;
                let (ty, start) = (batch.declared_type(data), batch.bytes.len());
                batch.push(Action::Request { target: Target::Object(object), flags: data.usage });
                let mut bytes = std::mem::take(&mut batch.bytes);
                encode(data, layers, &mut Context::new(self.sources, Some(self.tree), log), batch, scratch, &mut bytes);
                batch.bytes = bytes;
                batch.push(Action::Add {
                    target: Target::Object(object),
                    ty,
                    bytes: start..batch.bytes.len(),
                    enabled: true,
                });
            }
            for (index, handler) in entry.bakers.iter().enumerate() {
                batch.begin(object, component, Some(index as u16));
                let problems = log.problems();
                if replay.and_then(|replay| replay.repeat(object, runs, layers, batch, log)).is_none() {
                    Baker::run(self, handler, object, layers, batch, log);
                }
                if log.problems() == problems {
                    batch.end_quietly();
                }
                runs += 1;
            }
        }
    }
}

/// Appends the bytes of a component that is baked as it is written.
pub(crate) fn encode<'s>(
    data: &Data<'s>,
    layers: &[Layer<'s>],
    context: &mut Context<'_, 's>,
    batch: &mut Batch<'s>,
    scratch: &mut Writer,
    out: &mut Vec<u8>,
) {
    let default_layer = data
        .written_default
        .filter(|_| data.default_has_referents)
        .map(|syntax| Layer { syntax, scope: ScopeId::NONE });
    Encoder::new(context, batch).component(&data.layout, (&data.default, default_layer), layers, scratch, out);
}
