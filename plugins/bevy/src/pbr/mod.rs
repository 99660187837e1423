//! Meshes, skins, materials, cameras and lights as Bevy's.

/// The conversions that read nothing but their source.
macro_rules! conversions {
    ($($name:ident: |$value:ident: $source:ty| -> $bundle:ty $body:block)*) => {$(
        pub(crate) struct $name;

        impl crate::Convert for $name {
            type Source = $source;
            type Bundle = $bundle;

            fn convert($value: $source, _: &mut crate::Converter<'_>) -> Option<$bundle> $body
        }
    )*};
}

pub(crate) mod assets;
pub(crate) mod cameras;
pub(crate) mod deformation;
pub(crate) mod environment;
mod images;
pub(crate) mod lights;
pub(crate) mod looks;
mod mappings;
mod materials;
pub(crate) mod skeleton;
pub(crate) mod skins;
mod sky;

use bevy_app::{App, PostUpdate};
use bevy_camera::visibility::{Visibility, VisibilitySystems};
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_animation::Deformed;
use subscene_render::{
    BaseColor, Camera, Deformable, DisableRendering, Drawable, EmissiveColor, MaterialMeshInfo, RenderBounds,
};
use subscene_runtime::Component as _;
use subscene_runtime::transform::LocalToWorld;

use crate::baked::Baked;
use crate::place::Shear;
use crate::streaming::Holder;
use crate::warnings::warn_once;
use crate::{BakedScene, ConvertBaked, mirror};

pub(crate) fn register(app: &mut App) {
    register_shared(app);
    app.register_required_components::<BakedScene, Visibility>();
    app.register_required_components::<Shear, Visibility>().register_required_components::<Holder, Visibility>();
    mirror::add::<LocalToWorld, Visibility>(app, &[DisableRendering::SPEC.name], looks::show, looks::show_again);
    mirror::set_again::<Visibility>(app, looks::show_if_lacking);

    skeleton::register(app);
    #[cfg(feature = "animation")]
    crate::animation::register(app);
    let reads = [
        Drawable::SPEC.name,
        BaseColor::SPEC.name,
        EmissiveColor::SPEC.name,
        RenderBounds::SPEC.name,
        Deformable::SPEC.name,
        Deformed::SPEC.name,
    ];
    mirror::add::<MaterialMeshInfo, looks::Drawn>(app, &reads, looks::spawn, looks::edit);
    mirror::set_again::<looks::Drawn>(app, |bevy, pair| _ = looks::redraw(bevy, pair));
    if let Err(error) = app.world_mut().resource_mut::<Baked>().world.register::<Drawable>() {
        log::error!("`{}` will not be loaded: {error}", Drawable::SPEC.name);
    }

    app.convert_baked::<environment::Surroundings>().convert_baked::<looks::Layer>().convert_baked::<looks::Detail>();
    app.convert_baked::<looks::CastsNone>().convert_baked::<looks::ReceivesNone>().convert_baked::<lights::Lens>();
    app.convert_baked::<lights::Sun>().convert_baked::<lights::Lamp>().convert_baked::<lights::Spot>();
    app.convert_baked::<lights::LitLayers>();
    mirror::add::<Camera, cameras::FirstCamera>(app, &[], cameras::spawn, cameras::edit);
}

/// What baked scenes and a running world both need. An app may have either, or both.
pub(crate) fn register_shared(app: &mut App) {
    if app.world().contains_resource::<assets::Converted>() {
        return;
    }
    app.init_resource::<assets::Converted>();
    app.add_systems(PostUpdate, environment::surround_cameras);
    app.add_systems(PostUpdate, cameras::see_through_glass.run_if(resource_exists::<cameras::HasGlass>));
    app.add_systems(bevy_app::Last, skins::touch_morphed);
    let unscale = cameras::unscale.after(TransformSystems::Propagate).before(VisibilitySystems::UpdateFrusta);
    app.add_systems(PostUpdate, unscale);
}
