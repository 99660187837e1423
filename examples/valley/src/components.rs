//! The types that `scenes/game.components.ron` declares.

use subscene_runtime::prelude::*;

#[derive(Blob)]
pub struct Item {
    pub title: String,
    pub worth: u32,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Hero {
    pub figure: Entity,
}

#[derive(Component, Clone, Copy)]
#[component(buffer)]
#[repr(C)]
pub struct Carried {
    pub item: AssetRef<Item>,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Chest {
    pub item: AssetRef<Item>,
    pub lid: Entity,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Door {
    pub is_open: bool,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Shrine {
    pub wants: u32,
    pub flame: Entity,
}

#[derive(Component, Clone, Copy)]
#[repr(C)]
pub struct Grazer {
    pub speed: f32,
    pub seconds_to_turn: f32,
}

/// Before a load, so that what an older bake or save has is converted.
pub fn register(world: &mut World) -> Result<(), subscene_runtime::Error> {
    world.register::<Hero>()?;
    world.register::<Buffer<Carried>>()?;
    world.register::<Chest>()?;
    world.register::<Door>()?;
    world.register::<Shrine>()?;
    world.register::<Grazer>()?;
    Ok(())
}
