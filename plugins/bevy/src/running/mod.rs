//! Drawing a Subscene world in which the game itself runs.

mod news;
mod picture;
mod poses;

use bevy_app::{App, Plugin, PostUpdate};
use bevy_camera::visibility::{Visibility, VisibilitySystems};
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_time::Time;
use bevy_transform::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::prelude::{Group, Schedule};

use crate::SubsceneSystems;
use news::{Mailbox, Watch};
use picture::Picture;

/// Updates the [`RunningWorld`], if there is one, and has Bevy draw it. Both happen in `PostUpdate`.
#[derive(Default)]
#[non_exhaustive]
pub struct RunningWorldPlugin {}

/// A Subscene world with its schedule. Bevy gets an entity for each of its meshes, lights, cameras and environments, and nothing else.
#[derive(Resource)]
pub struct RunningWorld {
    world: ours::World,
    schedule: SyncCell<Schedule>,
    mailbox: Mailbox,
    /// Whatever is shown is of another world.
    is_new: bool,
}

/// On each entity that draws one of the [`RunningWorld`]'s: which that is.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[require(Transform, Visibility)]
pub struct Shows(pub ours::Entity);

impl RunningWorld {
    /// It adds a system to the end of the frame, which notes what has changed.
    pub fn new(world: ours::World, mut schedule: Schedule) -> Self {
        let mailbox = Mailbox::default();
        schedule.add(Group::FRAME, Watch::new(mailbox.clone()));
        Self { world, schedule: SyncCell::new(schedule), mailbox, is_new: true }
    }

    /// The game's world.
    pub fn world(&self) -> &ours::World {
        &self.world
    }

    /// For input, loading, saves and snapshots. To change to another world, insert another `RunningWorld`.
    pub fn world_mut(&mut self) -> &mut ours::World {
        &mut self.world
    }

    /// Both, to run further updates after a rollback, or to add systems.
    pub fn parts_mut(&mut self) -> (&mut ours::World, &mut Schedule) {
        (&mut self.world, self.schedule.get())
    }

    /// The Bevy entity that draws one of the running world's, as of the latest frame.
    pub fn twin(bevy: &World, entity: ours::Entity) -> Option<Entity> {
        bevy.get_resource::<Picture>()?.twin(entity)
    }
}

fn world_of(bevy: &World) -> &ours::World {
    &bevy.resource::<RunningWorld>().world
}

fn run(running: Option<ResMut<RunningWorld>>, time: Res<Time>) -> Result {
    let Some(mut running) = running else { return Ok(()) };
    let (world, schedule) = running.parts_mut();
    Ok(schedule.update(world, time.delta())?)
}

impl Plugin for RunningWorldPlugin {
    fn build(&self, app: &mut App) {
        crate::pbr::register_shared(app);
        app.init_resource::<Picture>();
        let systems = (run, picture::draw).chain().in_set(SubsceneSystems).before(bevy_asset::AssetEventSystems);
        app.add_systems(
            PostUpdate,
            systems.before(TransformSystems::Propagate).before(VisibilitySystems::CalculateBounds),
        );
        let restore_shear = picture::restore_shear.after(TransformSystems::Propagate);
        app.add_systems(PostUpdate, restore_shear.before(VisibilitySystems::UpdateFrusta));
    }
}
