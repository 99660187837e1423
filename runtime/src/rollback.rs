//! Snapshots of a world in memory, and going back to them.

use std::any::{Any, TypeId};
use std::sync::{Arc, Weak};

use crate::blobs::Blobs;
use crate::components::Hierarchy;
use crate::error::Error;
use crate::gauge::{Gauges, Readings};
use crate::scene::ScenesCopy;
use crate::storage::{Pool, StorageCopy};
use crate::system::Time;
use crate::world::World;

type Erased = Box<dyn Any + Send + Sync>;
type Restore = Box<dyn Fn(&mut World, Option<&Erased>) + Send + Sync>;

/// A world at one moment, from [`World::snapshot`]. Clones are cheap, and it can be restored any number of times.
#[derive(Clone)]
pub struct Snapshot(Arc<Contents>);

struct Contents {
    world: u64,
    storage: StorageCopy,
    hierarchy: Arc<Hierarchy>,
    blobs: Blobs,
    scenes: ScenesCopy,
    readings: Readings,
    time: Option<Time>,
    /// One for each participant that there was.
    others: Vec<Erased>,
}

/// Something that snapshots include, besides what every world has.
struct Participant {
    capture: Box<dyn Fn(&mut World) -> Erased + Send + Sync>,
    /// It is given `None` by a snapshot from before it joined.
    restore: Restore,
}

#[derive(Default)]
struct Rollback {
    participants: Vec<Arc<Participant>>,
    /// The types that [`World::roll_back`] has been given.
    resources: Vec<TypeId>,
    /// The next snapshot shares with it what has not changed.
    latest: Weak<Contents>,
    pool: Arc<Pool>,
}

impl World {
    /// Copies the world: entities with their handles and order, blobs, scenes, events, [`Time`], and what has
    /// [joined in](Self::roll_back). Only the chunks that have changed since the last snapshot are copied, if that is still kept.
    ///
    /// It fails if a managed component is not `Clone`, or a schedule has commands that wait for a later moment.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # let mut world = World::new();
    /// let ball = world.spawn(LocalTransform::default())?;
    /// let before = world.snapshot()?;
    /// world.destroy(ball)?;
    /// world.restore(&before)?;
    /// assert!(world.is_alive(ball));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn snapshot(&mut self) -> Result<Snapshot, Error> {
        let readings = self.own::<Gauges>().read();
        if readings.has_waiting_commands() {
            let cause = "a schedule has commands that wait to be played, and those cannot be copied";
            return Err(Error::Snapshot(cause.into()));
        }
        let rollback = self.own::<Rollback>();
        let participants = rollback.participants.clone();
        let latest = rollback.latest.upgrade();
        let pool = rollback.pool.clone();
        let earlier = latest.as_ref().map(|latest| &latest.storage);
        let storage = self.storage.snapshot(earlier, readings.runs(), readings.shown(), &pool)?;
        let hierarchy = self.own::<Hierarchy>();
        let hierarchy = match latest.filter(|latest| latest.hierarchy.synced == hierarchy.synced) {
            Some(latest) => latest.hierarchy.clone(),
            None => Arc::new(hierarchy.clone()),
        };
        let contents = Arc::new(Contents {
            world: self.id,
            storage,
            hierarchy,
            blobs: self.blobs.duplicate(),
            scenes: self.copy_scenes(),
            readings,
            time: self.resources.get().copied(),
            others: participants.iter().map(|participant| (participant.capture)(self)).collect(),
        });
        self.own::<Rollback>().latest = Arc::downgrade(&contents);
        Ok(Snapshot(contents))
    }

    /// Puts the world back as it was, so that the same frames give the same bits again. Only what has changed is copied.
    ///
    /// It fails, and changes nothing, if the snapshot is of another world or from before a live edit.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let contents = &*snapshot.0;
        if contents.world != self.id {
            return Err(Error::Snapshot("it was taken of another world".into()));
        }
        self.check_scenes_copy(&contents.scenes)?;
        let shown = self.own::<Gauges>().shown_before_reruns(&contents.readings);
        let (retiming, leavings) = self.storage.restore(&contents.storage, shown)?;
        self.own::<Gauges>().set(&contents.readings, |tick| retiming.of(tick));
        let hierarchy = self.own::<Hierarchy>();
        if hierarchy.synced != contents.hierarchy.synced {
            hierarchy.clone_from(&contents.hierarchy);
        }
        self.blobs.restore(&contents.blobs);
        self.restore_scenes(&contents.scenes);
        match contents.time {
            Some(time) => *self.own() = time,
            None => drop(self.resources.remove::<Time>()),
        }
        for (index, participant) in self.own::<Rollback>().participants.clone().iter().enumerate() {
            (participant.restore)(self, contents.others.get(index));
        }
        // Last, so that a component whose `Drop` panics finds the whole world put back.
        drop(leavings);
        Ok(())
    }

    /// Makes later snapshots include the resource `R`, or that the world has none. A second call does nothing.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # let mut world = World::new();
    /// #[derive(Clone)]
    /// struct Dice(u64);
    ///
    /// world.roll_back::<Dice>();
    /// ```
    pub fn roll_back<R: Clone + Send + Sync + 'static>(&mut self) {
        let joined = &mut self.own::<Rollback>().resources;
        if joined.contains(&TypeId::of::<R>()) {
            return;
        }
        joined.push(TypeId::of::<R>());
        let restore = |world: &mut World, value: &Option<R>| match value {
            Some(value) => drop(world.insert_resource(value.clone())),
            None => drop(world.remove_resource::<R>()),
        };
        self.roll_back_with(|world| world.resources.get::<R>().cloned(), restore);
    }

    /// Makes each later snapshot keep what `capture` returns, and hand it to `restore` once the entities are back. It is for a plugin
    /// that can copy less than its whole state, or must rebuild something.
    pub fn roll_back_with<T: Send + Sync + 'static>(
        &mut self,
        capture: impl Fn(&mut World) -> T + Send + Sync + 'static,
        restore: impl Fn(&mut World, &T) + Send + Sync + 'static,
    ) {
        self.join_snapshots(capture, move |world, kept| kept.map_or((), |kept| restore(world, kept)));
    }

    pub(crate) fn join_snapshots<T: Send + Sync + 'static>(
        &mut self,
        capture: impl Fn(&mut World) -> T + Send + Sync + 'static,
        restore: impl Fn(&mut World, Option<&T>) + Send + Sync + 'static,
    ) {
        let participant = Participant {
            capture: Box::new(move |world| Box::new(capture(world))),
            restore: Box::new(move |world, kept| restore(world, kept.and_then(|kept| kept.downcast_ref()))),
        };
        self.own::<Rollback>().participants.push(Arc::new(participant));
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").field("frame", &self.0.time.map(|time| time.frame())).finish_non_exhaustive()
    }
}
