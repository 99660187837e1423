//! Lets derived code use a trait when the type happens to implement it.
//!
//! `Probe::<T>::method()` finds the inherent function where its bound holds, and [`Fallback`]'s otherwise.

use std::cell::Cell;
use std::fmt::{self, Write};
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
    fn hides_nothing() -> bool {
        false
    }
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

/// A common type in which no entity can be that [`HoldsEntities`] would miss, so that it need not be searched.
pub trait HidesNothing {}

macro_rules! hide_nothing {
    ($($ty:ty),*) => {$(impl HidesNothing for $ty {})*};
}

hide_nothing!(bool, char, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, String, &str, Entity);
hide_nothing!(glam::Vec2, glam::Vec3, glam::Vec4, glam::Quat, glam::Mat4);
impl<T: HidesNothing> HidesNothing for Option<T> {}
impl<T: HidesNothing> HidesNothing for Vec<T> {}
impl<T: HidesNothing, const N: usize> HidesNothing for [T; N] {}

impl<T: HidesNothing> Probe<T> {
    pub fn hides_nothing() -> bool {
        true
    }
}

thread_local! {
    static HAS_PRINTED_PLACEHOLDER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn note_printed_placeholder() {
    HAS_PRINTED_PLACEHOLDER.set(true);
}

/// Takes text and keeps none. It refuses more than a limit, which ends the printing of a huge or circular value.
struct Sink {
    room: usize,
}

impl Write for Sink {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.room = self.room.checked_sub(text.len()).ok_or(fmt::Error)?;
        Ok(())
    }
}

/// Whether printing `value` comes across a placeholder. `Debug` is the only view that Rust gives into a foreign type.
pub fn prints_placeholder<T>(value: &T, print: Option<Print<T>>) -> bool {
    let Some(print) = print else { return false };
    HAS_PRINTED_PLACEHOLDER.set(false);
    // Running out of room only ends the search.
    let _ = write!(Sink { room: 16 << 10 }, "{}", fmt::from_fn(|f| print(value, f)));
    HAS_PRINTED_PLACEHOLDER.get()
}
