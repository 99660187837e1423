//! Colliders on entities that are not bodies. They are static, unless the game has put them below a body.

use foldhash::HashMap;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

use super::fixtures::{self, Fixtures, Holder, Wanted, Workshop};
use super::places::{self, Places};
use super::{Mirror, Physics, Tracked};
use crate::notes::BakedScale;
use crate::{ColliderHeights, PhysicsBody, PhysicsCollider};

#[derive(Clone, Default)]
pub struct Statics {
    /// A table for each [`page_of`] entities, as one for all would stall a step whenever it grew.
    pages: HashMap<u32, HashMap<Entity, TrackedStatic>>,
    roster: Roster,
    /// The frame in which the next of these were placed by their `LocalTransform`s, and so ahead of their `LocalToWorld`s.
    frame: u64,
    ahead: Tracked<()>,
    /// Those that are below a body.
    carried: Tracked<()>,
}

#[derive(Clone, Default)]
struct TrackedStatic {
    fixtures: Fixtures,
    /// What the fixtures were made from. It is `None` for one that is carried, which is looked at in each step.
    made_of: Option<(PhysicsCollider, Option<ColliderHeights>, Mat4)>,
    local: Option<LocalTransform>,
    carrier: Option<Entity>,
}

fn page_of(entity: Entity) -> u32 {
    entity.index() / 256
}

impl Statics {
    pub fn fixtures_of(&self, entity: Entity) -> Option<&Fixtures> {
        Some(&self.pages.get(&page_of(entity))?.get(&entity)?.fixtures)
    }

    fn remove(&mut self, entity: Entity) -> Option<TrackedStatic> {
        let page = self.pages.get_mut(&page_of(entity))?;
        let tracked = page.remove(&entity);
        if page.is_empty() {
            self.pages.remove(&page_of(entity));
        }
        tracked
    }
}

#[derive(Aspect)]
pub struct StaticData<'a> {
    entity: Entity,
    collider: &'a PhysicsCollider,
    placed: &'a LocalToWorld,
    heights: Option<&'a ColliderHeights>,
    scale: Option<&'a BakedScale>,
    local: Option<&'a LocalTransform>,
}

type IsStatic = Or<(Without<PhysicsBody>, Without<LocalTransform>)>;
type Edited = Or<(
    Changed<PhysicsCollider>,
    Changed<LocalToWorld>,
    Changed<LocalTransform>,
    Changed<Parent>,
    Changed<ColliderHeights>,
)>;

pub fn build_statics(
    mut physics: ResMut<Physics>,
    all: Query<StaticData, IsStatic>,
    edited: Query<StaticData, (IsStatic, Edited)>,
    places: Places,
    time: Res<Time>,
    blobs: &Blobs,
) {
    let Physics { rapier, mirror, hooks, .. } = &mut *physics;
    let Mirror { statics, shapes, bodies, has_news, is_built, resumed, .. } = mirror;
    for entity in statics.roster.departed(&all) {
        if let Some(mut tracked) = statics.remove(entity) {
            fixtures::remove_all(rapier, &mut tracked.fixtures);
            statics.carried.swap_remove(&entity);
            *has_news = true;
        }
    }

    let mut work: Vec<StaticData> = if *is_built { edited.iter().collect() } else { all.iter().collect() };
    if resumed.is_some() {
        work.sort_by_cached_key(|data| places::frame(&places, data.entity).map(|frame| places::order_of(&frame)));
    }
    if std::mem::replace(&mut statics.frame, time.frame()) != time.frame() {
        work.extend(statics.ahead.drain(..).filter_map(|(entity, ())| all.get(entity).ok()));
    }
    work.extend(statics.carried.keys().filter_map(|entity| all.get(*entity).ok()));

    let mut workshop = Workshop { rapier, shapes, hooks, blobs };
    for data in work {
        let entity = data.entity;
        let tracked = statics.pages.entry(page_of(entity)).or_default().entry(entity).or_default();
        let above = data.local.and_then(|_| places::body_above(&places, entity));
        let carrier = above.and_then(|(body, to_body)| Some((body, bodies.all.get(&body)?, to_body)));
        if std::mem::replace(&mut tracked.carrier, carrier.map(|(body, ..)| body)) != tracked.carrier {
            fixtures::remove_all(workshop.rapier, &mut tracked.fixtures);
            tracked.local = None;
            match carrier {
                Some(_) => statics.carried.insert(entity, ()),
                None => statics.carried.swap_remove(&entity),
            };
        }

        let heights = data.heights.copied();
        let (holder, matrix) = if let Some((body, tracked_body, to_body)) = carrier {
            tracked.made_of = None;
            (tracked_body.holder(body), places::stretch(&places, body).unwrap_or(Mat4::IDENTITY) * to_body)
        } else {
            let mut matrix = data.placed.matrix;
            let has_moved = std::mem::replace(&mut tracked.local, data.local.copied()) != tracked.local;
            if data.local.is_some() && (has_moved || statics.ahead.contains_key(&entity)) {
                matrix = places::matrix(&places, entity).unwrap_or(matrix);
                statics.ahead.insert(entity, ());
            }
            let made_of = Some((*data.collider, heights, matrix));
            if std::mem::replace(&mut tracked.made_of, made_of) == made_of {
                continue;
            }
            (Holder { entity, body: None, reports_obstacles: false }, matrix)
        };
        if !matrix.is_finite() {
            continue;
        }
        let mut frame = places::frame_of(matrix, data.scale);
        frame.scale /= data.collider.baked_scale;
        let heights = heights.map_or(BlobRef::NULL, |field| field.heights);
        let wanted = Wanted { part: entity, shape: data.collider.shape, heights, parts: 0..u32::MAX, frame };
        workshop.refit(&mut tracked.fixtures, holder, &[wanted]);
        *has_news = true;
    }
}
