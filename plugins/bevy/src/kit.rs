//! [`Kit`]: a set of components that is chosen at run time, and inserted in one step. Bevy has only an `unsafe` way to do that.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_ecs::bundle::{BundleScratch, BundleWriter};
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::ptr::OwningPtr;
use bevy_ecs::relationship::RelationshipHookMode;
use bevy_ecs::world::WorldId;

/// Proof that a component of this id, in this world, is a `C`.
pub(crate) struct Registered<C> {
    id: ComponentId,
    world: WorldId,
    component: PhantomData<fn(C)>,
}

impl<C: Component> Registered<C> {
    pub fn new(bevy: &mut World) -> Self {
        Self { id: bevy.register_component::<C>(), world: bevy.id(), component: PhantomData }
    }
}

/// Whether a hook or an observer has panicked during an insertion. Bevy 0.20 then loses its note of how that set of components is
/// stored, and would leave them uninitialised in the next entity.
static IS_POISONED: AtomicBool = AtomicBool::new(false);

struct PoisonUnlessForgotten;

impl Drop for PoisonUnlessForgotten {
    fn drop(&mut self) {
        IS_POISONED.store(true, Ordering::Relaxed);
    }
}

/// Components for one entity. What is never inserted is leaked.
pub(crate) struct Kit<'k> {
    writer: BundleWriter<'k>,
    entity: EntityWorldMut<'k>,
}

impl<'k> Kit<'k> {
    /// `None` if the entity has been despawned.
    #[inline]
    pub fn new(scratch: &'k mut BundleScratch, bevy: &'k mut World, entity: Entity) -> Option<Self> {
        Some(Self { writer: scratch.writer(), entity: bevy.get_entity_mut(entity).ok()? })
    }

    #[inline]
    pub fn has_parent(&self) -> bool {
        self.entity.archetype().component_count() > 0 && self.entity.contains::<ChildOf>()
    }

    #[inline]
    pub fn push<C: Component>(&mut self, registered: &Registered<C>, value: C) {
        assert_eq!(registered.world, self.entity.world().id());
        // SAFETY: `registered` was made by the entity's world for `C`, which is what the pointer owns and the layout describes.
        OwningPtr::make(value, |value| unsafe {
            self.writer.push_component_by_id(registered.id, value, Layout::new::<C>());
        });
    }

    /// A value whose type is no registered component is dropped.
    #[cfg(feature = "reflect")]
    pub fn push_boxed(&mut self, value: Box<dyn std::any::Any>) {
        use std::any::Any;
        use std::mem::ManuallyDrop;
        use std::ptr::NonNull;

        let Some(id) = self.entity.world().components().get_valid_id(Any::type_id(&*value)) else { return };
        let layout = Layout::for_value(&*value);
        let value = NonNull::from(Box::leak(value));
        // SAFETY: The entity's world has `id` for the value's own type, and `layout` is that type's. The pointer is aligned, and this
        // is its only owner. The writer moves the value out of it at once.
        unsafe { self.writer.push_component_by_id(id, OwningPtr::new(value.cast()), layout) };
        // SAFETY: It came from a box, and `ManuallyDrop` has the layout of what it holds. So this frees the memory, and drops nothing.
        drop(unsafe { Box::from_raw(value.as_ptr() as *mut ManuallyDrop<dyn Any>) });
    }

    /// Hooks and observers run once all of them are there. No type may have been pushed twice, or Bevy panics.
    #[inline]
    pub fn insert(mut self, relationships: RelationshipHookMode) {
        if self.writer.is_empty() {
            return;
        }
        assert!(
            !IS_POISONED.load(Ordering::Relaxed),
            "nothing baked can be spawned since a hook or an observer has panicked"
        );
        let guard = PoisonUnlessForgotten;
        // SAFETY: Every id that was pushed is of this entity's world, and no earlier insertion was cut short.
        unsafe { self.writer.write_with_relationship_hook_insert_mode(&mut self.entity, relationships) };
        std::mem::forget(guard);
    }
}
