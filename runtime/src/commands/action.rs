//! One recorded command, and carrying it out.

use std::sync::{Mutex, PoisonError};

use subscene_schema::{Bundle, Entity};

use super::placeholders::Handles;
use super::queue::Queue;
use crate::error::Error;
use crate::storage::{find_placeholder, visit_entities};
use crate::world::World;

pub trait Action: Send + Sync {
    /// It is called at most once.
    fn play(&mut self, world: &mut World, handles: &mut Handles) -> Result<(), Error>;

    fn clone_into_queue(&self, queue: &mut Queue) -> Result<(), Error>;
}

impl<A: Action> Action for Box<A> {
    fn play(&mut self, world: &mut World, handles: &mut Handles) -> Result<(), Error> {
        A::play(self, world, handles)
    }

    fn clone_into_queue(&self, queue: &mut Queue) -> Result<(), Error> {
        A::clone_into_queue(self, queue)
    }
}

/// What a command is about.
pub trait Target: Copy + Send + Sync + 'static {
    /// Runs `work` on the entity, and decides what its outcome means.
    fn play(
        self,
        world: &mut World,
        handles: &mut Handles,
        work: impl FnOnce(&mut World, Entity, &Handles) -> Result<(), Error>,
    ) -> Result<(), Error>;
}

/// The entity of the buffer's next placeholder, which the command brings to life.
#[derive(Clone, Copy)]
pub struct New;

/// No entity in particular.
#[derive(Clone, Copy)]
pub struct Everything;

impl Target for New {
    #[inline]
    fn play(
        self,
        world: &mut World,
        handles: &mut Handles,
        work: impl FnOnce(&mut World, Entity, &Handles) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let entity = handles.next_new();
        work(world, entity, handles).inspect_err(|_| world.storage.cancel_reservation(entity))
    }
}

impl Target for Everything {
    fn play(
        self,
        world: &mut World,
        handles: &mut Handles,
        work: impl FnOnce(&mut World, Entity, &Handles) -> Result<(), Error>,
    ) -> Result<(), Error> {
        work(world, Entity::NULL, handles)
    }
}

impl Target for Entity {
    #[inline]
    fn play(
        self,
        world: &mut World,
        handles: &mut Handles,
        work: impl FnOnce(&mut World, Entity, &Handles) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let entity = handles.resolve(self)?;
        match work(world, entity, handles) {
            // It was sorted before the command that makes its entity.
            Err(error @ Error::NotAlive(_)) if self.is_placeholder() && world.storage.is_vacant(entity) => Err(error),
            // Its entity has died since it was recorded.
            Err(Error::NotAlive(dead) | Error::MissingComponent(dead, _))
                if !dead.is_null() && !world.is_alive(dead) =>
            {
                Ok(())
            }
            other => other,
        }
    }
}

/// A command that carries components. `apply` is given them with their placeholders replaced.
pub struct Call<T, B, F> {
    pub target: T,
    /// `None` once it has been played.
    pub bundle: Option<B>,
    pub apply: F,
}

pub trait Apply<B>: Fn(&mut World, Entity, B) -> Result<(), Error> + Copy + Send + Sync + 'static {}

impl<B, F: Fn(&mut World, Entity, B) -> Result<(), Error> + Copy + Send + Sync + 'static> Apply<B> for F {}

impl<T: Target, B: Bundle, F: Apply<B>> Action for Call<T, B, F> {
    fn play(&mut self, world: &mut World, handles: &mut Handles) -> Result<(), Error> {
        let Some(mut bundle) = self.bundle.take() else { return Ok(()) };
        self.target.play(world, handles, |world, entity, handles| {
            replace_placeholders(&mut bundle, handles)?;
            (self.apply)(world, entity, bundle)
        })
    }

    fn clone_into_queue(&self, queue: &mut Queue) -> Result<(), Error> {
        let bundle = self.bundle.as_ref().map(B::try_clone).transpose();
        queue.push(Self { bundle: bundle.map_err(|name| Error::NotCloneable(name.into()))?, ..*self });
        Ok(())
    }
}

#[inline]
fn replace_placeholders(bundle: &mut impl Bundle, handles: &Handles) -> Result<(), Error> {
    let mut is_foreign = false;
    visit_entities(bundle, &mut |entity| match handles.resolve(*entity) {
        Ok(handle) => *entity = handle,
        Err(_) => is_foreign = true,
    });
    if is_foreign {
        return Err(Error::ForeignPlaceholder);
    }
    if !handles.is_empty()
        && let Some((component, field)) = find_placeholder(bundle)
    {
        return Err(Error::UnreachablePlaceholder { component, field });
    }
    Ok(())
}

/// A game's own function. The mutex is never locked: it only spares the function from having to be `Sync`.
pub struct Closure<T, F> {
    pub target: T,
    pub function: Mutex<Option<F>>,
}

impl<T: Target, F: FnOnce(&mut World, Entity) -> Result<(), Error> + Send> Action for Closure<T, F> {
    fn play(&mut self, world: &mut World, handles: &mut Handles) -> Result<(), Error> {
        let Some(function) = self.function.get_mut().unwrap_or_else(PoisonError::into_inner).take() else {
            return Ok(());
        };
        // An error about some other dead entity is the function's own, and must not pass for a command that came too late.
        let mut outcome = Ok(());
        self.target.play(world, handles, |world, entity, _| {
            if !entity.is_null() && !world.is_alive(entity) {
                return Err(Error::NotAlive(entity));
            }
            outcome = function(world, entity);
            Ok(())
        })?;
        outcome
    }

    fn clone_into_queue(&self, _: &mut Queue) -> Result<(), Error> {
        Err(Error::NotCloneable("a closure".into()))
    }
}
