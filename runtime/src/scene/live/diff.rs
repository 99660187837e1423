//! What the designer changed in one entity, and doing just that to the entity as the game has it.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::{Component, Entity, Layout, Type};

use crate::components::{ChunkBounds, LinkedEntityGroup};
use crate::error::Error;
use crate::scene::translate::Part;
use crate::storage::Storage;

/// The animation plugin's buffer. The game reorders it, so its elements cannot be patched by position. Once it is in use, the plugin
/// follows edits by itself.
const PLAYBACKS: &str = "animation::Playback";

pub enum Difference {
    Added(Part),
    Removed(Part),
    /// As it was baked, and as it is now.
    Changed(Part, Part),
}

impl Difference {
    pub fn layout(&self) -> &Arc<Layout> {
        let (Self::Added(part) | Self::Changed(_, part) | Self::Removed(part)) = self;
        &part.layout
    }

    /// Whether both bakes have the same value after all.
    pub fn is_void(&self) -> bool {
        matches!(self, Self::Changed(was, is) if was.bytes == is.bytes && was.enabled == is.enabled)
    }
}

/// Copies each field that differs between `was` and `is`. As in an override, only structs merge.
fn merge(ty: &Type, was: &[u8], is: &[u8], current: &mut [u8]) {
    if let Type::Struct(ty) = ty {
        for field in &ty.fields {
            let at = field.offset as usize;
            merge(&field.ty, &was[at..], &is[at..], &mut current[at..]);
        }
        return;
    }
    let size = ty.size() as usize;
    if was[..size] != is[..size] {
        current[..size].copy_from_slice(&is[..size]);
    }
}

/// Makes the designer's change to the value, or the buffer's elements, that the game has.
pub fn patch(layout: &Layout, was: &[u8], is: &[u8], bytes: &mut Vec<u8>) {
    if was.len() == is.len() && bytes.len() == is.len() {
        for at in (0..bytes.len()).step_by(layout.size().max(1)) {
            merge(layout.ty(), &was[at..], &is[at..], &mut bytes[at..]);
        }
    } else if was != is {
        // Once a buffer's length has changed, nothing says which element is which.
        *bytes = is.into();
    }
}

/// A group is a set, so the members that the game has added or removed can be told from the designer's.
fn patched_group(was: &[u8], is: &[u8], current: &[u8]) -> Vec<u8> {
    // Mostly the game has left it alone, and a level's root may list so many members that hashing them would take a frame.
    if current == was {
        return is.into();
    }
    let [was, is, current] = [was, is, current].map(|bytes| bytes.as_chunks::<8>().0);
    let [in_was, in_is, in_current] = [was, is, current].map(HashSet::from_iter);
    let baked = is.iter().filter(|member| in_current.contains(member) || !in_was.contains(member));
    let added_by_game = current.iter().filter(|member| !in_was.contains(member) && !in_is.contains(member));
    baked.chain(added_by_game).flatten().copied().collect()
}

fn patched(was: &Part, is: Part, (mut bytes, enabled): (Vec<u8>, bool)) -> Part {
    if is.layout.name() == LinkedEntityGroup::SPEC.name {
        bytes = patched_group(&was.bytes, &is.bytes, &bytes);
    } else if is.layout.name() == ChunkBounds::SPEC.name {
        // The entity's box may be older than `was`, and a corner of each would not be a box around it.
        bytes = is.bytes;
    } else if is.layout.name() == PLAYBACKS {
        if bytes == was.bytes {
            bytes = is.bytes;
        }
    } else {
        patch(&is.layout, &was.bytes, &is.bytes, &mut bytes);
    }
    Part { layout: is.layout, bytes, enabled: if was.enabled == is.enabled { enabled } else { is.enabled } }
}

/// Takes away the components that the designer removed.
pub fn apply_removals(storage: &mut Storage, entity: Entity, differences: &[Difference]) -> Result<(), Error> {
    let removals = differences.iter().filter(|difference| matches!(difference, Difference::Removed(_)));
    let removed: Vec<_> = removals.filter_map(|removal| storage.registry().named(removal.layout().name())).collect();
    if removed.is_empty() { Ok(()) } else { storage.edit_raw(entity, &[], &removed) }
}

/// Adds and patches the rest.
pub fn apply_values(storage: &mut Storage, entity: Entity, differences: Vec<Difference>) -> Result<(), Error> {
    let mut parts = Vec::new();
    for difference in differences {
        match difference {
            Difference::Added(part) => parts.push(part),
            Difference::Removed(_) => {}
            // What the game has removed stays removed.
            Difference::Changed(was, is) => {
                let id = storage.register_layout(&is.layout)?;
                let current = storage.components(entity)?.find(|view| view.id() == id);
                parts.extend(current.map(|view| patched(&was, is, (view.to_bytes(), view.is_enabled()))));
            }
        }
    }
    storage.put_parts(entity, &parts)
}
