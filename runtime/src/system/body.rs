//! The two ways to write a system, as one trait.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Error;
use crate::params::SystemParam;
use crate::world::World;

/// A system with fields and hooks. A plain function is enough for most.
///
/// ```
/// # use subscene_runtime::prelude::*;
/// struct Rise(f32);
///
/// impl System for Rise {
///     // References inside a query are spelled `'static` here.
///     type Params<'w> = (Res<'w, Time>, Query<'w, &'static mut LocalTransform>);
///
///     fn update(&mut self, (time, risers): Self::Params<'_>) -> Result<(), subscene_runtime::Error> {
///         risers.into_iter().for_each(|riser| riser.position.y += self.0 * time.delta_seconds());
///         Ok(())
///     }
/// }
///
/// Schedule::new().add(Group::SIMULATION, Rise(2.0).requires::<With<LocalTransform>>());
/// ```
#[allow(unused_variables)]
pub trait System: Send + 'static {
    /// What `update` takes.
    type Params<'w>;

    /// Runs once, before the schedule's next update.
    fn create(&mut self, world: &mut World) -> Result<(), Error> {
        Ok(())
    }

    /// Runs before the first `update`, and whenever updates resume: before any system that could run beside this one.
    fn start(&mut self, world: &mut World) -> Result<(), Error> {
        Ok(())
    }

    /// Runs each time that its group does, while it is on and its requirements hold.
    fn update(&mut self, params: Self::Params<'_>) -> Result<(), Error>;

    /// Runs when updates cease: it or its group is switched off, a requirement fails, or the schedule finishes.
    fn stop(&mut self, world: &mut World) -> Result<(), Error> {
        Ok(())
    }

    /// Runs once, in [`Schedule::finish`](super::Schedule::finish).
    fn destroy(&mut self, world: &mut World) -> Result<(), Error> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum Hook {
    Create,
    Start,
    Stop,
    Destroy,
}

/// A function or a [`System`]. `Marker` only keeps the implementations apart.
pub trait Body<Marker>: Send + 'static {
    type Param: SystemParam;
    type Output: Outcome;

    fn call(&mut self, param: <Self::Param as SystemParam>::Item<'_>) -> Self::Output;

    fn hook(&mut self, _: Hook, _: &mut World) -> Result<(), Error> {
        Ok(())
    }
}

/// What a system returns. Only a condition gives `false`.
pub trait Outcome {
    fn into_result(self) -> Result<bool, Error>;
}

impl Outcome for () {
    fn into_result(self) -> Result<bool, Error> {
        Ok(true)
    }
}

impl Outcome for bool {
    fn into_result(self) -> Result<bool, Error> {
        Ok(self)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> Outcome for Result<(), E> {
    fn into_result(self) -> Result<bool, Error> {
        let convert =
            |error: E| error.into().downcast().map_or_else(|other| Error::Failed(other.to_string()), |ours| *ours);
        self.map(|()| true).map_err(convert)
    }
}

pub struct IsStruct;

impl<S: System> Body<IsStruct> for S
where
    for<'w> S::Params<'static>: SystemParam<Item<'w> = S::Params<'w>>,
{
    type Param = S::Params<'static>;
    type Output = Result<(), Error>;

    fn call(&mut self, params: <Self::Param as SystemParam>::Item<'_>) -> Self::Output {
        self.update(params)
    }

    fn hook(&mut self, hook: Hook, world: &mut World) -> Result<(), Error> {
        match hook {
            Hook::Create => self.create(world),
            Hook::Start => self.start(world),
            Hook::Stop => self.stop(world),
            Hook::Destroy => self.destroy(world),
        }
    }
}

/// One condition that several systems have. Each has its own state for the parameters.
pub struct Shared<B>(pub Arc<Mutex<B>>);

pub struct IsShared<M>(PhantomData<M>);

impl<B: Body<M>, M> Body<IsShared<M>> for Shared<B> {
    type Param = B::Param;
    type Output = B::Output;

    fn call(&mut self, param: <Self::Param as SystemParam>::Item<'_>) -> Self::Output {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).call(param)
    }
}

pub struct IsFunction<Signature>(PhantomData<Signature>);

/// It is no [`Outcome`], as the standard library does not convert this box into the plain one.
type Sendable = Result<(), Box<dyn std::error::Error + Send + Sync>>;
type Plain = Result<(), Box<dyn std::error::Error>>;

fn to_plain(result: Sendable) -> Plain {
    result.map_err(|error| error as _)
}

pub struct IsSendable<Signature>(PhantomData<Signature>);

macro_rules! function {
    ($($name:ident)*) => {
        function!(IsFunction, [Out: Outcome,] Out => Out, std::convert::identity, $($name)*);
        function!(IsSendable, [] Sendable => Plain, to_plain, $($name)*);
    };
    ($marker:ident, [$($generics:tt)*] $returned:ty => $output:ty, $convert:expr, $($name:ident)*) => {
        // The first bound lets the compiler infer the parameters; the second, that any lifetime will do.
        #[allow(non_snake_case)]
        impl<Function, $($generics)* $($name: SystemParam),*> Body<$marker<fn($($name),*) -> $returned>> for Function
        where
            Function: FnMut($($name),*) -> $returned + for<'w> FnMut($($name::Item<'w>),*) -> $returned + Send + 'static,
        {
            type Param = ($($name,)*);
            type Output = $output;

            fn call<'w>(&mut self, ($($name,)*): <Self::Param as SystemParam>::Item<'w>) -> $output {
                #[allow(clippy::too_many_arguments)]
                fn call<Out, $($name),*>(mut function: impl FnMut($($name),*) -> Out, $($name: $name),*) -> Out {
                    function($($name),*)
                }
                $convert(call::<$returned, $($name::Item<'w>),*>(self, $($name),*))
            }
        }
    };
}
subscene_schema::for_tuples!(function);
