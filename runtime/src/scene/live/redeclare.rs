//! Following a change to the declaration of a component that the game has no Rust type for.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::{Entity, Layout};

use crate::error::Error;
use crate::scene::convert::Converter;
use crate::scene::translate::known_as;
use crate::storage::{ComponentId, ComponentInfo, RawComponent, Registry, mismatch};
use crate::world::World;

/// Adds to `known` each of these layouts that differs from the one there, unless a Rust type holds that one in place. One that is
/// new to the world is added too, so that every section of a plan agrees on it.
pub fn note<'a>(known: &mut Vec<Arc<ComponentInfo>>, layouts: impl Iterator<Item = &'a Arc<Layout>>) {
    for layout in layouts {
        if known_as(known, layout.name()).is_none_or(|info| info.spec().is_none() && info.accepts(layout).is_err()) {
            known.push(Arc::new(ComponentInfo::of_layout(layout.clone())));
        }
    }
}

struct Redeclaration {
    from: Arc<Layout>,
    to: Arc<Layout>,
    converter: Converter,
}

/// The components of a world whose layouts are about to change, by the id that they have until then.
pub struct Redeclarations(HashMap<ComponentId, Redeclaration>);

impl Redeclarations {
    /// `noted` is what [`note`] has added.
    pub fn new(registry: &Registry, noted: &[Arc<ComponentInfo>]) -> Result<Self, Error> {
        let mut all = HashMap::default();
        for info in noted {
            let Some(old) = registry.named(&info.name) else { continue };
            let (Some(from), Some(to)) = (registry.info(old).layout().cloned(), info.layout().cloned()) else {
                continue;
            };
            let converter = Converter::new(&from, info, true).map_err(|difference| mismatch(&from, difference))?;
            all.insert(old, Redeclaration { from, to, converter });
        }
        Ok(Self(all))
    }

    /// The layout that a component will have, if that is another.
    pub fn new_layout(&self, id: ComponentId) -> Option<&Layout> {
        self.0.get(&id).map(|change| &*change.to)
    }

    /// The entities that have any of them, whichever scene brought those.
    pub fn holders(&self, world: &World) -> Vec<Entity> {
        let mut holders = Vec::new();
        for archetype in world.storage.archetypes() {
            if self.0.keys().any(|id| archetype.has(*id)) {
                for chunk in &archetype.chunks {
                    holders.extend((0..chunk.len()).map(|row| chunk.entity(row)));
                }
            }
        }
        holders
    }

    /// Converts every value. All of an entity's change in one step, as it may fit a chunk only before and after.
    pub fn apply(&self, world: &mut World) -> Result<(), Error> {
        let mut olds: Vec<_> = self.0.keys().copied().collect();
        olds.sort_unstable();
        let mut successors = HashMap::default();
        for old in olds {
            world.blobs.lineage.note(self.0[&old].converter.successions());
            successors.insert(old, world.storage.supersede(old, &self.0[&old].to));
        }
        for entity in self.holders(world) {
            let mut removed = Vec::new();
            let mut values = Vec::new();
            for view in world.components(entity)? {
                let Some(Redeclaration { from, converter, .. }) = self.0.get(&view.id()) else { continue };
                let bytes = converter.convert(&view.to_bytes()).map_err(|difference| mismatch(from, difference))?;
                removed.push(view.id());
                values.push((successors[&view.id()], bytes, Some(view.is_enabled())));
            }
            let added: Vec<_> =
                values.iter().map(|(id, bytes, enabled)| RawComponent { id: *id, bytes, enabled: *enabled }).collect();
            world.edit_raw(entity, &added, &removed)?;
        }
        Ok(())
    }
}
