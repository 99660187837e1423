//! Systems, and the [`Schedule`] that runs them.
//!
//! A system is a function, or a struct that implements [`System`]. Its parameters say what it touches:
//!
//! | Parameter | Gives |
//! |---|---|
//! | [`Query<D, F>`](crate::query::Query) | Components, by iteration or by entity. |
//! | [`Res<T>`], [`ResMut<T>`], and `Option` of either | A resource, such as [`Time`]. |
//! | [`Commands`] | Structural changes, made at the end of the system's group. |
//! | [`EventWriter<E>`], [`EventReader<E>`] | Events. |
//! | [`Local<T>`] | State of its own. |
//! | [`ThisSystem`] | A way to switch itself off. |
//! | `&Blobs` | The world's blobs. |
//! | `&World`, `&mut World` | Everything. |
//! | a tuple; [`Either<A, B>`] | All its parts; two that would alias, one at a time. |
//! | a struct with `#[derive(SystemParam)]` | All its fields. |
//!
//! It returns nothing, or a `Result<(), E>`.
//!
//! ```
//! # use subscene_runtime::prelude::*;
//! fn fall(time: Res<Time>, bodies: Query<&mut LocalTransform>) {
//!     bodies.into_iter().for_each(|body| body.position.y -= time.delta_seconds());
//! }
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! let stone = world.spawn((LocalTransform::IDENTITY, LocalToWorld::default()))?;
//! schedule.add(Group::SIMULATION, fall);
//! schedule.update(&mut world, std::time::Duration::from_millis(250))?;
//! assert_eq!(world.get::<LocalToWorld>(stone)?.position().y, -0.25);
//! # Ok::<(), subscene_runtime::Error>(())
//! ```

mod body;
mod config;
mod node;
mod order;
mod runner;
mod schedule;
mod time;

pub use body::System;
pub use config::{IntoLabel, IntoSystem, Label, SystemConfig};
pub use schedule::Schedule;
pub use subscene_schema::SystemParam;
pub use time::Time;

pub use crate::params::{
    Commands, Either, EventReader, EventWriter, Events, Group, Local, Res, ResMut, SystemParam, ThisSystem,
};
#[doc(hidden)]
pub use crate::params::{Outbox, Run, Setup};
