//! A world's resources: one value per Rust type.

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

use foldhash::HashMap;

use crate::error::short_type_name;

struct Cell<T>(UnsafeCell<T>);

// SAFETY: the value is only written through `&mut Resources`, or through `pointer` by a caller with sole access.
unsafe impl<T: Send + Sync> Sync for Cell<T> {}

#[derive(Default)]
pub struct Resources(HashMap<TypeId, Entry>);

struct Entry {
    cell: Box<dyn Any + Send + Sync>,
    /// `None` for one that Subscene keeps for itself.
    name: Option<fn() -> String>,
}

impl Entry {
    fn new<T: Send + Sync + 'static>(value: T, name: Option<fn() -> String>) -> Self {
        Self { cell: Box::new(Cell(UnsafeCell::new(value))), name }
    }
}

impl Resources {
    pub fn insert<T: Send + Sync + 'static>(&mut self, value: T) -> Option<T> {
        let old = self.remove();
        self.0.insert(TypeId::of::<T>(), Entry::new(value, Some(short_type_name::<T>)));
        old
    }

    pub fn remove<T: 'static>(&mut self) -> Option<T> {
        Some(self.0.remove(&TypeId::of::<T>())?.cell.downcast::<Cell<T>>().ok()?.0.into_inner())
    }

    /// For systems, whose schedule keeps their accesses apart.
    pub fn pointer<T: 'static>(&self) -> Option<*mut T> {
        Some(self.0.get(&TypeId::of::<T>())?.cell.downcast_ref::<Cell<T>>()?.0.get())
    }

    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: a system that writes it never runs beside one that can call this.
        self.pointer().map(|value| unsafe { &*value })
    }

    pub fn get_or_default<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.get_or_insert(T::default, Some(short_type_name::<T>))
    }

    /// The same for one of Subscene's own, which a save does not list as left out.
    pub fn own<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.get_or_insert(T::default, None)
    }

    /// The type and the name of each of the game's.
    pub fn names(&self) -> impl Iterator<Item = (TypeId, String)> {
        self.0.iter().filter_map(|(id, entry)| Some((*id, entry.name?())))
    }

    pub fn get_or_insert<T: Send + Sync + 'static>(&mut self, make: fn() -> T, name: Option<fn() -> String>) -> &mut T {
        let entry = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Entry::new(make(), name));
        entry.cell.downcast_mut::<Cell<T>>().expect("a resource is kept under its own type").0.get_mut()
    }

    pub fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        Some(self.0.get_mut(&TypeId::of::<T>())?.cell.downcast_mut::<Cell<T>>()?.0.get_mut())
    }
}
