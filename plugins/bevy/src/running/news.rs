//! The system that the game's own schedule runs last, to find what has changed of all that is drawn.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use subscene_animation::{Deformed, MorphWeight, SkinMatrix};
use subscene_render::{
    BaseColor, Camera, Deformable, DisableRendering, Drawable, EmissiveColor, Environment, Light, LodRange,
    MaterialMeshInfo, RenderFilter,
};
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

pub type IsDrawn = Or<(With<Drawable>, With<MaterialMeshInfo>, With<Camera>, With<Light>, With<Environment>)>;
type Restyled = Or<(
    Or<(Changed<Drawable>, Changed<MaterialMeshInfo>, Changed<BaseColor>, Changed<EmissiveColor>)>,
    Or<(Changed<RenderFilter>, Changed<LodRange>, Changed<DisableRendering>, Changed<Deformed>, Changed<Deformable>)>,
    Or<(Changed<Camera>, Changed<Light>, Changed<Environment>)>,
)>;
type Posing = Or<(Changed<Buffer<SkinMatrix>>, Changed<Buffer<MorphWeight>>, Changed<LocalToWorld>)>;

/// Change is told by the chunk, so many of these will turn out to be as they were. The schedule may run several times between two
/// readings.
#[derive(Default)]
pub struct News {
    pub restyled: HashSet<Entity>,
    pub moved: Vec<Entity>,
    pub posed: Vec<Entity>,
    pub departed: Vec<Entity>,
    /// The world has been rolled back or resumed, which marks nothing as changed.
    pub is_all_new: bool,
}

#[derive(Clone, Default)]
pub struct Mailbox(Arc<Mutex<News>>);

impl Mailbox {
    pub fn take(&self) -> News {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub struct Watch {
    mailbox: Mailbox,
    roster: Roster,
    next_frame: u64,
}

impl Watch {
    pub fn new(mailbox: Mailbox) -> Self {
        Self { mailbox, roster: Roster::default(), next_frame: 0 }
    }
}

#[derive(SystemParam)]
pub struct Watched<'w> {
    all: Query<'w, Entity, IsDrawn>,
    restyled: Query<'w, Entity, (IsDrawn, Restyled)>,
    moved: Query<'w, Entity, (IsDrawn, Changed<LocalToWorld>)>,
    posed: Query<'w, Entity, (With<Buffer<SkinMatrix>>, Posing)>,
    time: Res<'w, Time>,
}

impl System for Watch {
    type Params<'w> = Watched<'w>;

    fn update(&mut self, watched: Watched<'_>) -> Result<(), subscene_runtime::Error> {
        let mut news = self.mailbox.0.lock().unwrap_or_else(PoisonError::into_inner);
        let frame = watched.time.frame();
        if std::mem::replace(&mut self.next_frame, frame + 1) != frame {
            self.roster = Roster::default();
            news.is_all_new = true;
        }
        news.departed.extend(self.roster.departed(&watched.all));
        news.restyled.extend(watched.restyled.iter());
        news.moved.extend(watched.moved.iter());
        news.posed.extend(watched.posed.iter());
        Ok(())
    }
}
