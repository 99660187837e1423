//! The Bevy entities that stand for what a running world draws. They have no hierarchy: each is given its world matrix.

use std::hash::{BuildHasher, Hasher};

use bevy_camera::visibility::Visibility;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use foldhash::HashMap;
use subscene_animation::Deformed;
use subscene_render::{
    BaseColor, Camera, Deformable, DisableRendering, Drawable, EmissiveColor, Environment, Light, LodRange,
    MaterialMeshInfo, RenderFilter,
};
use subscene_runtime as ours;
use subscene_runtime::glam::{Affine3A, Mat4};
use subscene_runtime::transform::LocalToWorld;

use super::news::{IsDrawn, News};
use super::poses::Poses;
use super::{RunningWorld, Shows, world_of};
use crate::convert::{Convert, Converter};
use crate::mirror::{self, Pair};
use crate::pbr::{environment, lights, looks, skins};
use crate::place;

struct Shown {
    twin: Entity,
    /// A hash of all that it was converted from.
    style: Option<u64>,
    /// A bit for each of the [`CONVERSIONS`] that has given it something.
    conversions: u16,
    matrix: Option<Mat4>,
}

#[derive(Resource, Default)]
pub(super) struct Picture {
    shown: HashMap<ours::Entity, Shown>,
    cameras: Vec<Pair>,
    poses: Poses,
}

/// On a twin whose matrix has shear, which a `Transform` cannot hold.
#[derive(Component)]
pub(super) struct Sheared(Affine3A);

fn redo<C: Convert>(bevy: &mut World, pair: Pair, was_converted: bool) -> bool {
    Converter::new::<C>(bevy, pair, world_of).redo::<C>(was_converted)
}

const CONVERSIONS: [fn(&mut World, Pair, bool) -> bool; 10] = [
    redo::<looks::Layer>,
    redo::<looks::CastsNone>,
    redo::<looks::ReceivesNone>,
    redo::<looks::Detail>,
    redo::<lights::Sun>,
    redo::<lights::Lamp>,
    redo::<lights::Spot>,
    redo::<lights::LitLayers>,
    redo::<lights::Lens>,
    redo::<environment::Surroundings>,
];

fn style_of(world: &ours::World, entity: ours::Entity, is_mirrored: bool, bytes: &mut Vec<u8>) -> u64 {
    bytes.clear();
    bytes.push(is_mirrored.into());
    macro_rules! append {
        ($($ty:ty),*) => {$(
            bytes.push(world.has::<$ty>(entity).into());
            if let Ok(value) = world.get::<$ty>(entity) {
                ours::reflect::append_bytes(value, bytes);
            }
        )*};
    }
    append!(Drawable, MaterialMeshInfo, BaseColor, EmissiveColor, RenderFilter, LodRange, DisableRendering);
    append!(Deformed, Deformable, Camera, Light, Environment);
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

fn is_mirrored(matrix: Option<Mat4>) -> bool {
    matrix.is_some_and(|matrix| matrix.determinant() < 0.0)
}

impl Picture {
    pub fn twin(&self, entity: ours::Entity) -> Option<Entity> {
        self.shown.get(&entity).map(|shown| shown.twin)
    }

    pub fn clear(&mut self, bevy: &mut World) {
        for entity in self.shown.keys().copied().collect::<Vec<_>>() {
            self.remove(bevy, entity);
        }
    }

    fn remove(&mut self, bevy: &mut World, entity: ours::Entity) {
        if let Some(shown) = self.shown.remove(&entity) {
            self.poses.unbind(bevy, shown.twin);
            _ = bevy.try_despawn(shown.twin);
        }
    }

    pub fn update(&mut self, bevy: &mut World, mut news: News) {
        let Ok(drawn) = world_of(bevy).read_filtered::<ours::Entity, IsDrawn>() else { return };
        if news.is_all_new {
            news.departed.extend(self.shown.keys());
            news.restyled.extend(drawn.iter());
            news.posed.extend(self.poses.animators());
        }
        news.departed.retain(|entity| !drawn.contains(*entity));
        // In order, so that the same game makes the same entities.
        let mut restyled: Vec<_> = news.restyled.into_iter().filter(|entity| drawn.contains(*entity)).collect();
        restyled.sort_unstable();
        drop(drawn);

        for entity in news.departed {
            self.remove(bevy, entity);
        }
        let mut bytes = Vec::new();
        for entity in restyled {
            let new = || Shown { twin: bevy.spawn(Shows(entity)).id(), style: None, conversions: 0, matrix: None };
            self.shown.entry(entity).or_insert_with(new);
            self.place(bevy, entity);
            self.restyle(bevy, entity, &mut bytes);
        }
        for entity in news.moved {
            if self.place(bevy, entity) {
                self.restyle(bevy, entity, &mut bytes);
            }
        }
        self.poses.update(bevy, news.posed);
        self.choose_camera(bevy);
    }

    /// Returns whether it has been turned inside out, which takes another material.
    fn place(&mut self, bevy: &mut World, entity: ours::Entity) -> bool {
        let Some(shown) = self.shown.get_mut(&entity) else { return false };
        let Ok(&LocalToWorld { matrix }) = world_of(bevy).get(entity) else { return false };
        let before = shown.matrix.replace(matrix);
        let Some(mut twin) = bevy.get_entity_mut(shown.twin).ok().filter(|_| before != Some(matrix)) else {
            return false;
        };
        let exact = place::transform(&matrix, place::TOLERANCE);
        if let Some(mut own) = twin.get_mut::<Transform>() {
            *own = exact.or_else(|| place::transform(&matrix, f32::INFINITY)).unwrap_or_default();
        }
        if exact.is_none() {
            twin.insert(Sheared(Affine3A::from_mat4(matrix)));
        } else if twin.contains::<Sheared>() {
            twin.remove::<Sheared>();
        }
        is_mirrored(before) != is_mirrored(Some(matrix))
    }

    fn restyle(&mut self, bevy: &mut World, entity: ours::Entity, bytes: &mut Vec<u8>) {
        let Some(shown) = self.shown.get_mut(&entity) else { return };
        let style = style_of(world_of(bevy), entity, is_mirrored(shown.matrix), bytes);
        if shown.style.replace(style) == Some(style) || bevy.get_entity(shown.twin).is_err() {
            return;
        }
        let pair = (entity, shown.twin);
        let before = std::mem::take(&mut shown.conversions);
        for (bit, redo) in CONVERSIONS.into_iter().enumerate() {
            shown.conversions |= u16::from(redo(bevy, pair, before >> bit & 1 == 1)) << bit;
        }

        let world = world_of(bevy);
        let visibility = if world.has::<DisableRendering>(entity) { Visibility::Hidden } else { Visibility::Inherited };
        if world.has::<Camera>(entity) && !self.cameras.contains(&pair) {
            self.cameras.push(pair);
            set_active(bevy, pair.1, false);
        }
        mirror::insert(bevy, vec![(pair.1, visibility)]);

        skins::unbind(bevy, pair.1);
        let mut converter = Converter::new::<looks::Drawn>(bevy, pair, world_of);
        let deforming = self.poses.bind(&mut converter);
        match looks::look_of(&converter).and_then(|look| looks::drawn(&mut converter, look, deforming.as_ref())) {
            Some(drawn) => mirror::insert(bevy, vec![(pair.1, drawn)]),
            None => mirror::remove::<looks::Drawn>(bevy, pair.1),
        }
    }

    /// A new camera waits unless there is no other, and the first that waits takes over from one that has gone.
    fn choose_camera(&mut self, bevy: &mut World) {
        let world = world_of(bevy);
        self.cameras.retain(|(camera, twin)| world.has::<Camera>(*camera) && bevy.get_entity(*twin).is_ok());
        let first = self.cameras.iter().min_by_key(|(camera, _)| (world.order_of(*camera), *camera));
        let is_chosen = |(_, twin): &Pair| bevy.get::<Chosen>(*twin).is_some();
        if let Some(&(_, twin)) = first.filter(|_| !self.cameras.iter().any(is_chosen)) {
            mirror::insert(bevy, vec![(twin, Chosen)]);
            set_active(bevy, twin, true);
        }
    }
}

/// On the camera that was last made active. The game may have switched since.
#[derive(Component)]
struct Chosen;

fn set_active(bevy: &mut World, twin: Entity, is_active: bool) {
    if let Some(mut camera) = bevy.get_mut::<bevy_camera::Camera>(twin) {
        camera.is_active = is_active;
    }
}

/// Propagation has just written what the `Transform` says.
pub(super) fn restore_shear(sheared: Query<(&Sheared, &mut GlobalTransform), Changed<GlobalTransform>>) {
    for (Sheared(matrix), mut placed) in sheared {
        *placed = (*matrix).into();
    }
}

#[cfg(feature = "reflect")]
fn warn_of_ordinary_components(world: &ours::World) {
    for name in world.archetypes().flat_map(|archetype| archetype.components) {
        if let Some(type_path) = name.strip_prefix(ours::schema::exported::PREFIX) {
            crate::warnings::warn_once(format!("`{type_path}` is Bevy's, and has no effect in a running world"));
        }
    }
}

pub(super) fn draw(bevy: &mut World) {
    bevy.resource_scope(|bevy, mut picture: Mut<'_, Picture>| {
        let Some(mut running) = bevy.get_resource_mut::<RunningWorld>() else { return picture.clear(bevy) };
        let news = running.mailbox.take();
        if std::mem::take(&mut running.is_new) {
            picture.clear(bevy);
            #[cfg(feature = "reflect")]
            warn_of_ordinary_components(world_of(bevy));
        }
        picture.update(bevy, news);
    });
}
