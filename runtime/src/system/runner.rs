//! Running systems whose types are erased, alone or side by side.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::time::Duration;

use rayon::prelude::*;

use super::body::{Body, Hook, Outcome};
use crate::error::{Error, short_type_name};
use crate::gauge::Gauge;
use crate::params::{Claim, Outbox, Run, Setup, SystemParam};
use crate::query::Ticks;
use crate::world::World;

/// Waking another thread costs about this much, so quicker systems run one after another.
const WORTH_A_THREAD: Duration = Duration::from_micros(30);

trait Erased: Send {
    fn set_up(&mut self, setup: &mut Setup<'_>) -> Result<(), Error>;
    fn hook(&mut self, hook: Hook, world: &mut World) -> Result<(), Error>;
    /// # Safety
    ///
    /// As for [`SystemParam::get`].
    unsafe fn run(&mut self, run: Run<'_>, outbox: &mut Outbox) -> Result<bool, Error>;
    fn rewind(&mut self, world: &mut World);
}

struct Typed<B: Body<M>, M> {
    body: B,
    state: Option<<B::Param as SystemParam>::State>,
    marker: PhantomData<fn(M)>,
}

impl<B: Body<M>, M> Erased for Typed<B, M> {
    fn set_up(&mut self, setup: &mut Setup<'_>) -> Result<(), Error> {
        B::Param::set_up(setup).map(|state| self.state = Some(state))
    }

    fn hook(&mut self, hook: Hook, world: &mut World) -> Result<(), Error> {
        self.body.hook(hook, world)
    }

    unsafe fn run(&mut self, run: Run<'_>, outbox: &mut Outbox) -> Result<bool, Error> {
        let state = self.state.as_mut().expect("a system is set up before it runs");
        B::Param::mark(state);
        // SAFETY: the caller's promise.
        let outcome = self.body.call(unsafe { B::Param::get(state, run) }?).into_result();
        B::Param::flush(state, outbox);
        outcome
    }

    fn rewind(&mut self, world: &mut World) {
        if let Some(state) = &mut self.state {
            B::Param::rewind(state, world);
        }
    }
}

pub fn another_world() -> Error {
    Error::Schedule("this schedule belongs to another world; give each world its own".into())
}

/// A system or a condition, with its state.
pub struct Runner {
    erased: Box<dyn Erased>,
    pub parameters: fn() -> String,
    pub presets: Vec<Box<dyn Any + Send>>,
    /// The world that it was set up for, and what it claims there.
    world: Option<u64>,
    claims: Vec<Claim>,
    is_created: bool,
    ticks: Ticks,
    /// The tick up to which it has seen changes.
    pub seen: Gauge,
    pub outbox: Outbox,
    /// How long its last run took.
    pub took: Option<Duration>,
}

impl Runner {
    pub fn new<B: Body<M>, M: 'static>(body: B) -> Self {
        Self {
            erased: Box::new(Typed { body, state: None, marker: PhantomData }),
            parameters: short_type_name::<B::Param>,
            presets: Vec::new(),
            world: None,
            claims: Vec::new(),
            is_created: false,
            ticks: Ticks { last_run: 0, this_run: 0 },
            seen: Gauge::default(),
            outbox: Outbox::default(),
            took: None,
        }
    }

    /// Ties it to a world and creates it, unless that has been done.
    pub fn set_up(&mut self, world: &mut World) -> Result<(), Error> {
        if self.world.is_none() {
            self.claim(world)?;
        }
        if !self.is_created {
            self.erased.hook(Hook::Create, world)?;
            self.is_created = true;
        }
        Ok(())
    }

    fn claim(&mut self, world: &mut World) -> Result<(), Error> {
        let mut setup = Setup { world, claims: Vec::new(), presets: std::mem::take(&mut self.presets) };
        self.erased.set_up(&mut setup)?;
        if !setup.presets.is_empty() {
            self.presets = setup.presets;
            return Err(Error::Schedule("`with_local` gives a value of a type that none of its `Local`s has".into()));
        }
        self.claims = setup.claims;
        self.world = Some(world.id);
        Ok(())
    }

    pub fn hook(&mut self, hook: Hook, world: &mut World) -> Result<(), Error> {
        if self.is_created { self.erased.hook(hook, world) } else { Ok(()) }
    }

    pub fn races_with(&self, other: &Self) -> bool {
        // One that has the whole world moves it, and with that, even the parts that another does not claim.
        let is_exclusive = |runner: &Self| runner.claims.iter().any(|claim| matches!(claim, Claim::WriteWorld));
        is_exclusive(self)
            || is_exclusive(other)
            || self.claims.iter().any(|a| other.claims.iter().any(|b| a.races_with(b)))
    }

    fn begin(&mut self, world: &World) -> Result<(), Error> {
        if self.world != Some(world.id) {
            return Err(another_world());
        }
        self.ticks = Ticks { last_run: self.seen.get(), this_run: world.storage.rows().advance_tick() };
        self.seen.set(self.ticks.this_run);
        Ok(())
    }

    /// # Safety
    ///
    /// `begin` has accepted the run's world, and nothing that races with this system runs beside it.
    unsafe fn finish(&mut self, mut run: Run<'_>) -> Result<bool, Error> {
        let started = crate::clock::now();
        run.ticks = self.ticks;
        // SAFETY: the caller's promise, and `Setup` refused claims that alias within the system.
        let outcome = unsafe { self.erased.run(run, &mut self.outbox) };
        self.took = started.map(|started| started.elapsed());
        outcome
    }

    /// Makes the next run start where the last did: it sees the same changes and events, and sends its own again.
    pub fn rewind(&mut self, world: &mut World) {
        self.outbox = Outbox::default();
        // A restore has undone that run already.
        if self.seen.get() != self.ticks.this_run {
            return;
        }
        self.seen.set(self.ticks.last_run);
        if self.world == Some(world.id) {
            self.erased.rewind(world);
        }
    }

    pub fn run(&mut self, world: &mut World) -> Result<bool, Error> {
        self.begin(world)?;
        // SAFETY: the world is borrowed exclusively.
        let outcome = unsafe { self.finish(Run::new(world)) };
        outcome.inspect_err(|_| self.rewind(world))
    }

    /// Plays its commands at once, whenever they were meant for.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        self.outbox.take_buffers().try_for_each(|(_, mut buffer)| buffer.play(world))
    }

    /// Runs systems side by side if that is safe and worth it, and otherwise in order. Returns each one's outcome.
    pub fn run_all(runners: &mut [&mut Self], world: &mut World) -> Vec<Result<bool, Error>> {
        let is_slow = |runner: &&&mut Self| runner.took.is_none_or(|took| took > WORTH_A_THREAD);
        let is_apart =
            |(index, runner): (usize, &&mut Self)| runners[..index].iter().all(|other| !runner.races_with(other));
        if runners.iter().filter(is_slow).count() < 2 || !runners.iter().enumerate().all(is_apart) {
            return runners.iter_mut().map(|runner| runner.run(world)).collect();
        }
        let begun: Vec<_> = runners.iter_mut().map(|runner| runner.begin(world)).collect();
        let run = Run::new(world);
        let all = runners.par_iter_mut().zip(begun).with_max_len(1);
        // SAFETY: each has begun, the world is borrowed exclusively, and no two race, as was just checked.
        let outcomes: Vec<_> = all.map(|(runner, begun)| begun.and_then(|()| unsafe { runner.finish(run) })).collect();
        for (runner, outcome) in runners.iter_mut().zip(&outcomes) {
            if outcome.is_err() {
                runner.rewind(world);
            }
        }
        outcomes
    }
}
