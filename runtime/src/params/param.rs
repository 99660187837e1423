//! [`SystemParam`]: how a system's parameters are borrowed from a world that other systems are using.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use super::claim::Claim;
use super::commands::{Commands, Outbox, ThisSystem};
use super::events::{Bookmark, EventReader, EventWriter, Events};
use crate::blobs::Blobs;
use crate::error::{Error, short_type_name};
use crate::gauge::{Gauges, Meaning};
use crate::query::{Query, QueryData, QueryFilter, QueryState, Terms, Ticks};
use crate::world::World;

/// What a system can ask for. See [the module](crate::system) for the list; for a struct of those, derive it.
///
/// # Safety
///
/// `get` may borrow only what `set_up` has claimed.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be a system's parameter")]
pub unsafe trait SystemParam {
    #[doc(hidden)]
    type State: Send + 'static;
    /// The same parameter, borrowed for `'w`.
    type Item<'w>;
    #[doc(hidden)]
    fn set_up(setup: &mut Setup<'_>) -> Result<Self::State, Error>;
    /// # Safety
    ///
    /// `state` was set up for the run's world, and for `'w` nothing else holds an aliasing claim.
    #[doc(hidden)]
    unsafe fn get<'w>(state: &'w mut Self::State, run: Run<'w>) -> Result<Self::Item<'w>, Error>;
    /// Hands over what the system left for the schedule.
    #[doc(hidden)]
    fn flush(_: &mut Self::State, _: &mut Outbox) {}
    /// Notes, as a run begins, what `rewind` would go back to.
    #[doc(hidden)]
    fn mark(_: &mut Self::State) {}
    /// Forgets the run since `mark`, which has failed and will be tried again.
    #[doc(hidden)]
    fn rewind(_: &mut Self::State, _: &mut World) {}
}

/// Collects a system's claims as its parameters set themselves up.
#[doc(hidden)]
pub struct Setup<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) claims: Vec<Claim>,
    /// The values for its `Local`s.
    pub(crate) presets: Vec<Box<dyn Any + Send>>,
}

impl Setup<'_> {
    fn claim(&mut self, claim: Claim) -> Result<(), Error> {
        let aliased = self.claims.iter().find_map(|earlier| earlier.aliased_with(&claim));
        self.claims.push(claim);
        aliased.map_or(Ok(()), |name| Err(Error::Aliased(name)))
    }

    fn claim_resource<T: 'static>(&mut self, write: bool) -> Result<(), Error> {
        self.claim(Claim::Resource { id: TypeId::of::<T>(), name: short_type_name::<T>(), write })
    }
}

/// One run of one system.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Run<'w> {
    world: NonNull<World>,
    pub(crate) ticks: Ticks,
    borrow: PhantomData<&'w World>,
}

// SAFETY: it stands for a reference to a `World`, which is `Send` and `Sync`.
unsafe impl Send for Run<'_> {}
// SAFETY: sharing it shares a `World`, which is `Sync`; only `unsafe` code can write through it.
unsafe impl Sync for Run<'_> {}

impl<'w> Run<'w> {
    pub(crate) fn new(world: &'w mut World) -> Self {
        Self { world: world.into(), ticks: Ticks { last_run: 0, this_run: 0 }, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// Nothing holds `&mut World`, and the caller writes through this only what it has claimed.
    unsafe fn world(self) -> &'w World {
        // SAFETY: the caller's promise.
        unsafe { self.world.as_ref() }
    }
}

/// Implements [`SystemParam`] from one expression per item.
macro_rules! param {
    ([$($generics:tt)*] $ty:ty => $item:ty, $state:ty, |$setup:pat_param| $set_up:expr,
     |$held:pat_param, $run:pat_param| $get:expr $(, $more:item)*) => {
        // SAFETY: each use below borrows what it claims, and no more.
        unsafe impl<$($generics)*> SystemParam for $ty {
            type State = $state;
            type Item<'w> = $item;

            fn set_up($setup: &mut Setup<'_>) -> Result<$state, Error> {
                $set_up
            }

            #[allow(unused_unsafe)]
            unsafe fn get<'w>($held: &'w mut $state, $run: Run<'w>) -> Result<$item, Error> {
                // SAFETY: the caller's promise covers the claim that was made in `set_up`.
                unsafe { $get }
            }

            $($more)*
        }
    };
}

macro_rules! reference {
    ($(#[$doc:meta])* $name:ident $($mutable:ident)?) => {
        $(#[$doc])*
        pub struct $name<'w, T>(&'w $($mutable)? T);

        impl<T> Deref for $name<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                self.0
            }
        }

        $(impl<T> DerefMut for $name<'_, T> {
            fn deref_mut(&mut self) -> &$mutable T {
                self.0
            }
        })?
    };
}

reference! {
    /// A resource. The system fails if there is none; `Option<Res<T>>` does not.
    Res
}
reference! {
    /// A resource, to change. The system fails if there is none; `Option<ResMut<T>>` does not.
    ResMut mut
}
reference! {
    /// State that one system keeps between runs. It starts as the default, or as given to `with_local`.
    Local mut
}

fn missing<T>() -> Error {
    Error::MissingResource(short_type_name::<T>())
}

param!([D: QueryData, F: QueryFilter] Query<'_, D, F> => Query<'w, D, F>, QueryState<(D::State, F::State)>,
    |setup| {
        let state = QueryState::new::<(D, F)>(Terms::lasting(&mut setup.world.storage))?;
        setup.claim(Claim::Query(state.access.clone().into())).map(|()| state)
    },
    |state, run| Ok(Query::lasting(&run.world().storage, state, run.ticks)));

param!([T: Send + Sync + 'static] Option<Res<'_, T>> => Option<Res<'w, T>>, (), |setup| setup.claim_resource::<T>(false),
    |_, run| Ok(run.world().resources.get().map(Res)));
param!([T: Send + Sync + 'static] Option<ResMut<'_, T>> => Option<ResMut<'w, T>>, (), |setup| setup.claim_resource::<T>(true),
    |_, run| Ok(run.world().resources.pointer::<T>().map(|value| ResMut(&mut *value))));
param!([T: Send + Sync + 'static] Res<'_, T> => Res<'w, T>, (), |setup| <Option<Res<'_, T>>>::set_up(setup),
    |state, run| <Option<Res<'_, T>>>::get(state, run)?.ok_or_else(missing::<T>));
param!([T: Send + Sync + 'static] ResMut<'_, T> => ResMut<'w, T>, (), |setup| <Option<ResMut<'_, T>>>::set_up(setup),
    |state, run| <Option<ResMut<'_, T>>>::get(state, run)?.ok_or_else(missing::<T>));

param!([E: Send + Sync + 'static] EventWriter<'_, E> => EventWriter<'w, E>, Range<u64>,
    |setup| {
        setup.world.events::<E>();
        setup.claim_resource::<Events<E>>(true).map(|()| 0..0)
    },
    |sent, run| {
        let events = run.world().resources.pointer::<Events<E>>().ok_or_else(missing::<Events<E>>)?;
        Ok(EventWriter { events: &mut *events, sent })
    },
    fn mark(sent: &mut Range<u64>) { *sent = 0..0; },
    fn rewind(sent: &mut Range<u64>, world: &mut World) { world.events::<E>().take_back(std::mem::take(sent)); });
param!([E: Send + Sync + 'static] EventReader<'_, E> => EventReader<'w, E>, Bookmark,
    |setup| {
        setup.world.events::<E>();
        let bookmark = Bookmark::default();
        setup.world.own::<Gauges>().add(&bookmark.next, Meaning::NextEvent(std::any::TypeId::of::<E>()));
        setup.claim_resource::<Events<E>>(false).map(|()| bookmark)
    },
    |bookmark, run| Ok(EventReader { events: run.world().resource()?, bookmark }),
    fn mark(bookmark: &mut Bookmark) { bookmark.before_run = bookmark.next.get(); },
    fn rewind(bookmark: &mut Bookmark, _: &mut World) { bookmark.next.set(bookmark.before_run); });

param!([T: Default + Send + 'static] Local<'_, T> => Local<'w, T>, T,
    |setup| {
        let preset = setup.presets.iter().position(|preset| preset.is::<T>()).map(|at| setup.presets.remove(at));
        Ok(preset.and_then(|preset| preset.downcast().ok()).map_or_else(T::default, |value| *value))
    },
    |value, _| Ok(Local(value)));

param!([] Commands<'_> => Commands<'w>, Outbox, |_| Ok(Outbox::default()), |outbox, _| Ok(Commands(outbox)),
    fn flush(own: &mut Outbox, outbox: &mut Outbox) { outbox.append(own); });
param!([] ThisSystem<'_> => ThisSystem<'w>, Outbox, |_| Ok(Outbox::default()), |outbox, _| Ok(ThisSystem(outbox)),
    fn flush(own: &mut Outbox, outbox: &mut Outbox) { outbox.append(own); });

param!([] &Blobs => &'w Blobs, (), |setup| setup.claim(Claim::Blobs), |_, run| Ok(&run.world().blobs));
param!([] &World => &'w World, (), |setup| setup.claim(Claim::ReadWorld), |_, run| Ok(run.world()));
param!([] &mut World => &'w mut World, (), |setup| setup.claim(Claim::WriteWorld), |_, run| Ok(&mut *run.world.as_ptr()));

/// Two parameters that would alias, such as queries that write and read one component, borrowed one at a time.
pub struct Either<'w, A: SystemParam, B: SystemParam>(&'w mut (A::State, B::State), Run<'w>);

impl<A: SystemParam, B: SystemParam> Either<'_, A, B> {
    /// Borrows `A`.
    pub fn first(&mut self) -> Result<A::Item<'_>, Error> {
        // SAFETY: the system holds the claims of both, and `&mut self` lends one at a time.
        unsafe { A::get(&mut self.0.0, self.1) }
    }

    /// Borrows `B`.
    pub fn second(&mut self) -> Result<B::Item<'_>, Error> {
        // SAFETY: the system holds the claims of both, and `&mut self` lends one at a time.
        unsafe { B::get(&mut self.0.1, self.1) }
    }
}

param!([A: SystemParam, B: SystemParam] Either<'_, A, B> => Either<'w, A, B>, (A::State, B::State),
    |setup| {
        let earlier = setup.claims.len();
        let first = A::set_up(setup)?;
        // Each half is checked against the system's other parameters, but not against the other half.
        let firsts = setup.claims.split_off(earlier);
        let second = B::set_up(setup)?;
        setup.claims.extend(firsts);
        // The world could be replaced through one half, and the other's state would then describe another.
        if setup.claims.iter().any(|claim| matches!(claim, Claim::WriteWorld)) {
            return Err(Error::Aliased("World".into()));
        }
        Ok((first, second))
    },
    |states, run| Ok(Either(states, run)),
    fn flush(state: &mut Self::State, outbox: &mut Outbox) { <(A, B)>::flush(state, outbox); },
    fn mark(state: &mut Self::State) { <(A, B)>::mark(state); },
    fn rewind(state: &mut Self::State, world: &mut World) { <(A, B)>::rewind(state, world); });

macro_rules! tuple {
    ($($name:ident)*) => {
        // SAFETY: each part makes its own claims, and `Setup` refuses those that alias.
        #[allow(non_snake_case, unused)]
        unsafe impl<$($name: SystemParam),*> SystemParam for ($($name,)*) {
            type State = ($($name::State,)*);
            type Item<'w> = ($($name::Item<'w>,)*);

            fn set_up(setup: &mut Setup<'_>) -> Result<Self::State, Error> {
                Ok(($($name::set_up(setup)?,)*))
            }

            unsafe fn get<'w>(($($name,)*): &'w mut Self::State, run: Run<'w>) -> Result<Self::Item<'w>, Error> {
                // SAFETY: what the caller promises of the tuple holds of each part.
                Ok(($(unsafe { $name::get($name, run) }?,)*))
            }

            fn flush(($($name,)*): &mut Self::State, outbox: &mut Outbox) {
                $($name::flush($name, outbox);)*
            }

            fn mark(($($name,)*): &mut Self::State) {
                $($name::mark($name);)*
            }

            fn rewind(($($name,)*): &mut Self::State, world: &mut World) {
                $($name::rewind($name, world);)*
            }
        }
    };
}
subscene_schema::for_tuples!(tuple);

/// What `#[derive(SystemParam)]` expands to: the struct does all that the tuple of its fields does.
#[doc(hidden)]
#[macro_export]
macro_rules! __system_param {
    ($param:ident, $fields:ty, |$parts:pat_param| $assemble:expr) => {
        const _: () = {
            // A safe function, so that what the caller wrote is not inside an unsafe one.
            fn __assemble<'w>($parts: <$fields as $crate::system::SystemParam>::Item<'w>) -> $param<'w> {
                $assemble
            }

            // SAFETY: every item forwards to the tuple.
            unsafe impl $crate::system::SystemParam for $param<'_> {
                type State = <$fields as $crate::system::SystemParam>::State;
                type Item<'w> = $param<'w>;

                fn set_up(setup: &mut $crate::system::Setup<'_>) -> ::core::result::Result<Self::State, $crate::Error> {
                    <$fields as $crate::system::SystemParam>::set_up(setup)
                }

                unsafe fn get<'w>(
                    state: &'w mut Self::State,
                    run: $crate::system::Run<'w>,
                ) -> ::core::result::Result<$param<'w>, $crate::Error> {
                    // SAFETY: the caller's promise.
                    unsafe { <$fields as $crate::system::SystemParam>::get(state, run) }.map(__assemble)
                }

                fn flush(state: &mut Self::State, outbox: &mut $crate::system::Outbox) {
                    <$fields as $crate::system::SystemParam>::flush(state, outbox);
                }

                fn mark(state: &mut Self::State) {
                    <$fields as $crate::system::SystemParam>::mark(state);
                }

                fn rewind(state: &mut Self::State, world: &mut $crate::World) {
                    <$fields as $crate::system::SystemParam>::rewind(state, world);
                }
            }
        };
    };
}
