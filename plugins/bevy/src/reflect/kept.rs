//! [`Kept`]: a twin's ordinary components, set aside while conversions run again.

use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipHookMode;
use bevy_reflect::Reflect;

use super::build::copy_of;
use super::sources_of;
use crate::baked::Baked;
use crate::kit::Kit;
use crate::mirror::Pair;

pub(crate) struct Kept {
    twin: Entity,
    /// Each with when it had last been changed.
    components: Vec<(ComponentId, Tick, Box<dyn Reflect>)>,
}

impl Kept {
    pub fn of(bevy: &mut World, (entity, twin): Pair) -> Self {
        // So that whatever is written from now on has a later tick.
        bevy.increment_change_tick();
        let registry = bevy.resource::<AppTypeRegistry>().read();
        let copy = |type_path: &str| {
            let registration = registry.get_with_type_path(type_path)?;
            let id = bevy.components().get_valid_id(registration.type_id())?;
            let twin = bevy.get_entity(twin).ok()?;
            let value = registration.data::<ReflectComponent>()?.reflect(twin)?;
            Some((id, twin.get_change_ticks_by_id(id)?.changed, copy_of(value.as_partial_reflect(), &registry)?))
        };
        let sources = sources_of(&bevy.resource::<Baked>().world, entity);
        Self { twin, components: sources.iter().filter_map(|source| copy(&source.type_path)).collect() }
    }

    /// Puts back those that have been replaced or removed, and any that requires what the twin has `lost`, which brings that back.
    pub fn restore(mut self, bevy: &mut World, lost: Option<ComponentId>) {
        let Ok(twin) = bevy.get_entity(self.twin) else { return };
        let requires_lost = |id| {
            let required = bevy.components().get_info(id).map(|info| info.required_components());
            required.is_some_and(|required| required.iter_ids().any(|id| Some(id) == lost))
        };
        self.components.retain(|(id, changed, _)| {
            requires_lost(*id) || twin.get_change_ticks_by_id(*id).is_none_or(|now| now.changed != *changed)
        });
        let mut scratch = BundleScratch::default();
        let Some(mut kit) = Kit::new(&mut scratch, bevy, self.twin) else { return };
        for (.., value) in self.components {
            kit.push_boxed(value.into_any());
        }
        kit.insert(RelationshipHookMode::Run);
    }
}
