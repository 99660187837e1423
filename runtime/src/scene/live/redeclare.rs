//! Following a change to the declaration of a component that the game has no Rust type for.

use std::sync::Arc;

use subscene_schema::Layout;

use crate::reflect::RawComponent;
use crate::scene::convert::Converter;
use crate::storage::{ComponentInfo, mismatch};
use crate::{Error, World};

/// Adds to `known` each of these layouts that differs from the one there, unless a Rust type holds that one in place.
pub fn note<'a>(known: &mut Vec<Arc<ComponentInfo>>, layouts: impl Iterator<Item = &'a Arc<Layout>>) {
    for layout in layouts {
        let current = known.iter().rfind(|info| info.name == layout.name());
        if current.is_some_and(|info| info.spec().is_none() && info.accepts(layout).is_err()) {
            known.push(Arc::new(ComponentInfo::of_layout(layout.clone())));
        }
    }
}

impl World {
    /// Converts every value of a component, whichever scene brought it, to a new layout.
    pub(super) fn redeclare(&mut self, info: &Arc<ComponentInfo>) -> Result<(), Error> {
        let registry = &mut self.storage.registry;
        let (Some(old), Some(layout)) = (registry.named(&info.name), &info.layout) else { return Ok(()) };
        let Some(from) = registry.info(old).layout.clone() else { return Ok(()) };
        let converter = Converter::new(&from, info, true).map_err(|difference| mismatch(&from, difference))?;
        let id = registry.supersede(old, layout);
        for entity in self.entities().collect::<Vec<_>>() {
            let Some(view) = self.components(entity)?.find(|view| view.id() == old) else { continue };
            let bytes = converter.convert(&view.to_bytes()).map_err(|difference| mismatch(&from, difference))?;
            self.edit_raw(entity, &[RawComponent { id, bytes: &bytes, enabled: Some(view.is_enabled()) }], &[old])?;
        }
        Ok(())
    }
}
