//! The typed operations, which take a [`Bundle`] apart and hand its components to the untyped ones.

use std::mem::ManuallyDrop;

use smallvec::SmallVec;
use subscene_schema::{Bundle, Component, Entity, TypeVisitor, ValueVisitor};

use super::info::{plain_values, visit_plain_entities};
use super::{ComponentId, Registry, Storage};
use crate::error::Error;

/// The ids of `B`'s components, in order.
pub(super) fn register<B: Bundle>(registry: &mut Registry) -> Result<Vec<ComponentId>, Error> {
    struct Register<'a>(&'a mut Registry, Vec<Result<ComponentId, Error>>);
    impl TypeVisitor for Register<'_> {
        fn visit<T: Component>(&mut self) {
            self.1.push(self.0.register::<T>());
        }
    }
    let mut visitor = Register(registry, Vec::new());
    B::visit_types(&mut visitor);
    visitor.1.into_iter().collect()
}

/// Calls `visit` on each entity in a bundle.
#[inline]
pub fn visit_entities(bundle: &mut impl Bundle, visit: &mut dyn FnMut(&mut Entity)) {
    struct Visit<'a>(&'a mut dyn FnMut(&mut Entity));
    impl ValueVisitor for Visit<'_> {
        #[inline]
        fn visit<T: Component>(&mut self, value: &mut T) {
            match T::layout() {
                Some(layout) if !layout.has_entities() => {}
                // SAFETY: `Component` promises that the layout describes the value.
                Some(layout) => unsafe {
                    visit_plain_entities(layout, plain_values(layout, std::ptr::from_mut(value).cast()), &mut *self.0);
                },
                None => T::abilities().visit_entities.into_iter().for_each(|each| each(value, self.0)),
            }
        }
    }
    bundle.visit_values(&mut Visit(visit));
}

/// The first managed component of a bundle in which a placeholder can still be seen, and its field.
pub fn find_placeholder(bundle: &mut impl Bundle) -> Option<(&'static str, &'static str)> {
    struct Find(Option<(&'static str, &'static str)>);
    impl ValueVisitor for Find {
        fn visit<T: Component>(&mut self, value: &mut T) {
            if self.0.is_none()
                && let Some(find) = T::abilities().find_placeholder
            {
                self.0 = find(value).map(|field| (T::SPEC.name, field));
            }
        }
    }
    let mut found = Find(None);
    bundle.visit_values(&mut found);
    found.0
}

/// # Safety
///
/// `columns` has a column for each component, in order, with room at `row`.
#[inline(always)]
pub(super) unsafe fn write_row(bundle: impl Bundle, columns: &[*mut u8], row: usize) {
    struct Write(*const *mut u8, usize);
    impl ValueVisitor for Write {
        #[inline(always)]
        fn visit<T: Component>(&mut self, value: &mut T) {
            // SAFETY: the promise of `write_row`'s caller. The value is moved, as its bundle is never dropped.
            unsafe { (*self.0).cast::<T>().add(self.1).write(std::ptr::read(value)) };
            self.0 = self.0.wrapping_add(1);
        }
    }
    ManuallyDrop::new(bundle).visit_values(&mut Write(columns.as_ptr(), row));
}

struct Addresses(SmallVec<[*mut u8; 8]>);

impl ValueVisitor for Addresses {
    #[inline(always)]
    fn visit<T: Component>(&mut self, value: &mut T) {
        self.0.push(std::ptr::from_mut(value).cast());
    }
}

impl Storage {
    #[inline]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> Result<Entity, Error> {
        let plan = self.plan_for::<B>(None, true)?;
        let entity = self.rows.entities.reserve();
        self.put(entity, None, plan, bundle);
        Ok(entity)
    }

    /// Adds to a living entity, or brings a reserved handle to life.
    #[inline]
    pub fn add<B: Bundle>(&mut self, entity: Entity, bundle: B, reserved: bool) -> Result<(), Error> {
        let from = if reserved && self.rows.entities.is_vacant(entity) { None } else { Some(self.locate(entity)?) };
        let plan = self.plan_for::<B>(from.map(|from| from.archetype()), true)?;
        if self.plans.all[plan].revives {
            return Err(Error::NotAlive(entity));
        }
        self.put(entity, from, plan, bundle);
        Ok(())
    }

    /// `plan` adds `B` to what is at `from`.
    #[inline(always)]
    fn put<B: Bundle>(&mut self, entity: Entity, from: Option<super::Location>, plan: usize, bundle: B) {
        let mut bundle = ManuallyDrop::new(bundle);
        let mut values = Addresses(SmallVec::new());
        B::visit_values(&mut bundle, &mut values);
        // SAFETY: the values are `B`'s, in the plan's order, and are never dropped here.
        unsafe { self.rows.apply(entity, from, &self.plans.all[plan], &values.0) }
    }

    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) -> Result<(), Error> {
        let from = self.locate(entity)?;
        let plan = self.plan_for::<B>(Some(from.archetype()), false)?;
        self.remove_by_plan(entity, from, plan);
        Ok(())
    }
}
