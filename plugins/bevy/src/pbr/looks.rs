//! What is drawn, and whether it is: an entity's mesh and material, its visibility, layers and level of detail.

use bevy_camera::visibility::{RenderLayers, Visibility, VisibilityRange};
use bevy_ecs::prelude::*;
use bevy_light::{NotShadowCaster, NotShadowReceiver};
use bevy_mesh::Mesh3d;
use bevy_pbr::{MeshMaterial3d, StandardMaterial};
use subscene_render::{DisableRendering, Drawable, LodRange, Look, MaterialMeshInfo, OuterLodRange, RenderFilter};
use subscene_runtime::scene::Edit;
use subscene_runtime::transform::LocalToWorld;
use subscene_runtime::{Buffer, Component as _};

use super::deformation::Deforming;
use super::{assets, skins};
use crate::baked::Baked;
use crate::convert::{Convert, Converter};
use crate::mirror::{self, Pair};

pub(crate) type Drawn = (Mesh3d, MeshMaterial3d<StandardMaterial>);

pub(crate) fn look_of(converter: &Converter<'_>) -> Option<Look> {
    converter.get().map(Look::Gpu).or_else(|| converter.get().map(Look::Plain))
}

pub(crate) fn drawn(converter: &mut Converter<'_>, look: Look, deforming: Option<&Deforming>) -> Option<Drawn> {
    assets::look(converter, look, deforming).map(|(mesh, material)| (Mesh3d(mesh), MeshMaterial3d(material)))
}

fn baked_and_skinned(converter: &mut Converter<'_>, look: Look) -> Option<Drawn> {
    let deforming = skins::bind(converter);
    drawn(converter, look, deforming.as_ref())
}

pub(super) fn spawn(bevy: &mut World, pairs: &[Pair]) {
    let mut looks = mirror::sources(bevy, pairs, |pair, plain| (pair, Look::Plain(plain)));
    looks.extend(mirror::sources(bevy, pairs, |pair, gpu| (pair, Look::Gpu(gpu))));
    let mut all = Vec::with_capacity(looks.len());
    for (pair, look) in looks {
        let drawn = baked_and_skinned(&mut Converter::of_baked::<Drawn>(bevy, pair), look);
        all.extend(drawn.map(|drawn| (pair.1, drawn)));
    }
    mirror::insert(bevy, all);
}

/// Returns whether it has a look.
pub(super) fn redraw(bevy: &mut World, pair: Pair) -> bool {
    let mut converter = Converter::of_baked::<Drawn>(bevy, pair);
    let Some(look) = look_of(&converter) else { return false };
    skins::unbind(converter.world(), pair.1);
    let drawn = baked_and_skinned(&mut converter, look);
    drawn.map(|drawn| mirror::insert(bevy, vec![(pair.1, drawn)])).is_some()
}

/// A change of target swaps one kind of look for the other, in either order, so this goes by whichever the entity has now.
pub(super) fn edit(bevy: &mut World, pair: Pair, edit: &Edit) {
    let had_look = edit.before::<Drawable>().is_some() || edit.before::<MaterialMeshInfo>().is_some();
    if !redraw(bevy, pair) && had_look {
        mirror::remove::<Drawn>(bevy, pair.1);
        skins::unbind(bevy, pair.1);
    }
}

/// Whatever has a place has a `Visibility`, so that hiding a scene's root, or any parent, reaches all below it.
pub(super) fn show(bevy: &mut World, pairs: &[Pair]) {
    let is_hidden = |baked| bevy.resource::<Baked>().world.has::<DisableRendering>(baked);
    let all = mirror::sources(bevy, pairs, |(baked, twin), _: LocalToWorld| {
        (twin, if is_hidden(baked) { Visibility::Hidden } else { Visibility::Inherited })
    });
    mirror::insert(bevy, all);
}

/// Moving an entity leaves the game's choice alone.
pub(super) fn show_again(bevy: &mut World, pair: Pair, edit: &Edit) {
    if edit.before::<LocalToWorld>().is_none() {
        show(bevy, &[pair]);
    }
}

pub(super) fn show_if_lacking(bevy: &mut World, pair: Pair) {
    if bevy.get::<Visibility>(pair.1).is_none() {
        show(bevy, &[pair]);
    }
}

pub(crate) struct Detail;

impl Convert for Detail {
    type Source = LodRange;
    type Bundle = VisibilityRange;
    const ALSO: &[&str] = &[Buffer::<OuterLodRange>::SPEC.name];

    /// Bevy measures to the entity itself, so one range must stand for those of all its groups.
    fn convert(mut range: LodRange, converter: &mut Converter<'_>) -> Option<VisibilityRange> {
        for outer in converter.get::<Buffer<OuterLodRange>>().unwrap_or_default().iter() {
            range.from = range.from.max(outer.from);
            range.until = range.until.min(outer.until);
        }
        Some(VisibilityRange::abrupt(range.from, range.until.max(range.from)))
    }
}

conversions! {
    Layer: |filter: RenderFilter| -> RenderLayers {
        (filter.layer > 0).then(|| RenderLayers::none().with(filter.layer.into()))
    }
    CastsNone: |filter: RenderFilter| -> NotShadowCaster { (!filter.casts_shadows).then_some(NotShadowCaster) }
    ReceivesNone: |filter: RenderFilter| -> NotShadowReceiver { (!filter.receives_shadows).then_some(NotShadowReceiver) }
}
