//! [`Held`]: a managed component's value, kept outside any entity.

use std::any::TypeId;
use std::sync::Arc;

use subscene_schema::{Component, Entity};

use super::value::Value;
use super::{ComponentView, Storage};
use crate::error::Error;

/// Nothing writes the value, so clones share it.
#[derive(Clone)]
pub struct Held {
    value: Arc<Value>,
    pub enabled: bool,
}

impl Held {
    /// `None` if the component is not `Clone`.
    pub fn of(view: &ComponentView<'_>) -> Option<Self> {
        Some(Self { value: view.to_value()?, enabled: view.enabled })
    }

    pub fn name(&self) -> &str {
        &self.value.info.name
    }

    pub fn get<T: Component>(&self) -> Option<&T> {
        let is_that_type = self.value.info.rust.get().is_some_and(|rust| rust.id == TypeId::of::<T>());
        // SAFETY: by invariant 3 it is a `T`, and nothing writes it.
        is_that_type.then(|| unsafe { &*self.value.pointer().cast::<T>() })
    }
}

impl Storage {
    pub fn hold<T: Component>(&mut self, component: T) -> Result<Held, Error> {
        let id = self.register::<T>()?;
        // SAFETY: `register` gives the id that is bound to `T`.
        let value = unsafe { Value::new(self.registry.info(id), |to| to.cast::<T>().write(component)) };
        Ok(Held { value: Arc::new(value), enabled: true })
    }

    /// Gives a living entity a clone of a held value.
    pub fn put_held(&mut self, entity: Entity, held: &Held) -> Result<(), Error> {
        let info = &held.value.info;
        let id = self.registry.named(&info.name).filter(|id| Arc::ptr_eq(self.registry.info(*id), info));
        let id = id.filter(|_| info.can_clone()).ok_or_else(|| Error::NotCloneable(info.name.clone()))?;
        let from = self.locate(entity)?;
        let plan = self.plan(Some(from.archetype()), &[id], &[])?;
        let plan = &self.plans.all[plan];
        if plan.revives {
            return Err(Error::NotAlive(entity));
        }
        // SAFETY: a held value is valid.
        let mut value = unsafe { Value::clone_of(info, held.value.pointer()) };
        // SAFETY: the plan is for this location, and adds just this component, whose value we give up.
        unsafe { self.rows.apply(entity, Some(from), plan, &[value.give_up()]) };
        self.set_switch(entity, id, held.enabled)
    }
}
