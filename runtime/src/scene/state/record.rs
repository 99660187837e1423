//! [`Record`]: how one entity differs from what it was made from.

use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::blob::BlobData;

use super::Fields;
use crate::blobs::Blobs;
use crate::storage::Held;

#[derive(Clone)]
pub struct Record {
    pub entity: Entity,
    pub base: Base,
    pub changes: Vec<Change>,
    /// Those that its changes refer to, which would otherwise be released while it is parked.
    pub blobs: Vec<Arc<BlobData>>,
    /// Whether the game has been told already of what cannot be applied.
    pub is_reported: bool,
}

#[derive(Clone)]
pub enum Base {
    /// The entity as it was baked. The record goes with its origin.
    Baked,
    /// The same, for one that lives somewhere else.
    Visitor,
    /// It was baked, with these in its group. A member that a patch adds is destroyed too.
    Destroyed(Vec<Entity>),
    /// It lived elsewhere when its origin unloaded. If it is neither alive nor parked, it has been destroyed since.
    Away,
    /// The root of a template. `twins` pairs each of the template's entities with the copy's, which is null if it is destroyed.
    Copy {
        template: Entity,
        twins: Vec<(Entity, Entity)>,
    },
    /// This entity of the template of the last `Copy`.
    Member(Entity),
    Nothing,
}

#[derive(Clone)]
pub enum Change {
    Removed(String),
    /// `enabled` is `None` if the game has left the switch alone.
    Set {
        fields: Fields,
        enabled: Option<bool>,
        is_added: bool,
    },
    /// A linked group is a set, so the designer's changes to it merge with the game's.
    Regrouped {
        joined: Vec<Entity>,
        left: Vec<Entity>,
    },
    Managed(Held),
}

impl Record {
    pub fn new(entity: Entity, base: Base) -> Self {
        Self { entity, base, changes: Vec::new(), blobs: Vec::new(), is_reported: false }
    }

    pub fn hold_blobs(&mut self, blobs: &Blobs) {
        for change in &self.changes {
            if let Change::Set { fields, .. } = change {
                self.blobs.extend(fields.blobs().into_iter().filter_map(|id| blobs.data(id).cloned()));
            }
        }
    }

    /// Whether it belongs with its entity's origin, wherever a patch puts that.
    pub fn is_at_home(&self) -> bool {
        matches!(self.base, Base::Baked | Base::Destroyed(_) | Base::Away)
    }
}

/// Each record alone, except that a copy's root comes with its members.
pub fn copies_together(records: Vec<Record>) -> impl Iterator<Item = Vec<Record>> {
    let mut records = records.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut together = vec![records.next()?];
        while let Some(member) = records.next_if(|next| matches!(next.base, Base::Member(_))) {
            together.push(member);
        }
        Some(together)
    })
}
