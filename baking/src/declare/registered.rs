//! The Rust types and functions that plugins register, with their types erased.

use std::any::TypeId;
use std::sync::Arc;

use subscene_runtime::reflect::ComponentId;
use subscene_runtime::{Component, World};
use subscene_schema::{ComponentSpec, Layout};

use super::{Authoring, EntryId, FieldListing};
use crate::values::{Context, Layer, ProbeFn, deserialize, probe};

#[derive(Clone, Copy)]
pub struct RustComponent {
    pub id: TypeId,
    pub spec: ComponentSpec,
    pub layout: Option<&'static Layout>,
    pub register: fn(&mut World) -> Result<ComponentId, subscene_runtime::Error>,
}

impl RustComponent {
    pub fn of<T: Component>() -> Self {
        Self { id: TypeId::of::<T>(), spec: T::SPEC, layout: T::layout(), register: World::component_id::<T> }
    }
}

#[derive(Clone, Copy)]
pub struct AuthoringType {
    pub id: TypeId,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub doc: &'static str,
    pub fields: fn() -> Vec<FieldListing>,
    /// Reads a value, only to report its faults.
    pub check: for<'s> fn(&mut Context<'_, 's>, Layer<'s>),
    pub probe: ProbeFn,
}

impl AuthoringType {
    pub fn of<T: Authoring>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: T::NAME,
            aliases: T::ALIASES,
            doc: T::DOC,
            fields: T::fields,
            check: |context, layer| drop(deserialize::<T>(context, &[layer])),
            probe: probe::<T>,
        }
    }
}

/// A baker or generator, and the authoring type that it serves.
pub struct Handler<F: ?Sized> {
    pub name: &'static str,
    pub authoring: AuthoringType,
    pub run: Arc<F>,
}

impl<F: ?Sized> Clone for Handler<F> {
    fn clone(&self) -> Self {
        Self { run: self.run.clone(), ..*self }
    }
}

/// The bakers, or the generators, of each entry of a catalog, in the order of registering.
pub struct Handlers<'s, F: ?Sized>(Vec<Vec<&'s Handler<F>>>);

impl<F: ?Sized> Default for Handlers<'_, F> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'s, F: ?Sized> Handlers<'s, F> {
    pub fn add(&mut self, entry: EntryId, handler: &'s Handler<F>) {
        let entry = entry as usize;
        if self.0.len() <= entry {
            self.0.resize_with(entry + 1, Vec::new);
        }
        self.0[entry].push(handler);
    }

    #[inline]
    pub fn of(&self, entry: EntryId) -> &[&'s Handler<F>] {
        self.0.get(entry as usize).map_or(&[], Vec::as_slice)
    }
}
