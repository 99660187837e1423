//! Lets derived code use a trait when the type happens to implement it.
//!
//! `Probe::<T>::method()` finds the inherent function where its bound holds, and [`Fallback`]'s otherwise.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::{Entity, HoldsEntities};

pub struct Probe<T>(PhantomData<T>);

type Print<T> = fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result;
type Intern<T> = (fn(&T, &T) -> bool, fn(&T, &mut dyn Hasher));

pub trait Fallback<T> {
    fn cloner() -> Option<fn(&T) -> T> {
        None
    }
    fn defaulter() -> Option<fn() -> T> {
        None
    }
    fn printer() -> Option<Print<T>> {
        None
    }
    fn visit(_: &mut T, _: &mut dyn FnMut(&mut Entity)) {}
}

impl<T> Fallback<T> for Probe<T> {}

impl<T: Clone> Probe<T> {
    pub fn cloner() -> Option<fn(&T) -> T> {
        Some(T::clone)
    }
}

impl<T: Default> Probe<T> {
    pub fn defaulter() -> Option<fn() -> T> {
        Some(T::default)
    }
}

impl<T: fmt::Debug> Probe<T> {
    pub fn printer() -> Option<Print<T>> {
        Some(T::fmt)
    }
}

impl<T: HoldsEntities> Probe<T> {
    pub fn visit(value: &mut T, visit: &mut dyn FnMut(&mut Entity)) {
        value.visit_entities(visit);
    }
}

pub fn interner<T: Eq + Hash>() -> Intern<T> {
    (T::eq, |value, mut hasher| value.hash(&mut hasher))
}
