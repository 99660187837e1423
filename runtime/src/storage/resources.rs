//! A world's resources: one value per Rust type.

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

use foldhash::HashMap;

struct Cell<T>(UnsafeCell<T>);

// SAFETY: the value is only written through `&mut Resources`, or through `pointer` by a caller with sole access.
unsafe impl<T: Send + Sync> Sync for Cell<T> {}

#[derive(Default)]
pub struct Resources(HashMap<TypeId, Box<dyn Any + Send + Sync>>);

impl Resources {
    pub fn insert<T: Send + Sync + 'static>(&mut self, value: T) -> Option<T> {
        let old = self.remove();
        self.0.insert(TypeId::of::<T>(), Box::new(Cell(UnsafeCell::new(value))));
        old
    }

    pub fn remove<T: 'static>(&mut self) -> Option<T> {
        Some(self.0.remove(&TypeId::of::<T>())?.downcast::<Cell<T>>().ok()?.0.into_inner())
    }

    /// For systems, whose schedule keeps their accesses apart.
    pub fn pointer<T: 'static>(&self) -> Option<*mut T> {
        Some(self.0.get(&TypeId::of::<T>())?.downcast_ref::<Cell<T>>()?.0.get())
    }

    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: a system that writes it never runs beside one that can call this.
        self.pointer().map(|value| unsafe { &*value })
    }

    pub fn get_or_default<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        let cell = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(Cell(UnsafeCell::new(T::default()))));
        cell.downcast_mut::<Cell<T>>().expect("a resource is kept under its own type").0.get_mut()
    }

    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        Some(self.0.get_mut(&TypeId::of::<T>())?.downcast_mut::<Cell<T>>()?.0.get_mut())
    }
}
