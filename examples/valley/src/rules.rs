//! The game's systems.

use subscene_animation::{Animator, Playback, Player};
use subscene_physics::{Character, Motor, PhysicsJoint};
use subscene_runtime::prelude::*;

use crate::components::{Carried, Chest, Door, Grazer, Hero, Shrine};
use crate::{Outcome, hero_position};

const RUNNING_SPEED: f32 = 6.0;
/// How fast the feet go in the clip `Walk`.
const SPEED_OF_CLIP: f32 = 1.4;
const REACH: f32 = 2.2;
const OPEN_DOOR_RADIANS: f32 = 1.6;
const OPEN_LID_RADIANS: f32 = -1.9;
/// Beyond these, along X and Z, a grazer turns back.
const PASTURE: Vec3 = Vec3::new(490.0, f32::INFINITY, 60.0);

/// What the player or the bot asks for.
#[derive(Default)]
pub struct Controls {
    /// Along the ground, at most 1 long.
    pub direction: Vec3,
    /// The game clears it.
    pub interacts: bool,
}

/// The latest thing to tell the player.
pub struct Message(pub String);

pub fn steer(
    controls: Res<Controls>,
    heroes: Query<(&Hero, &mut Character)>,
    mut figures: Query<(&Animator, &mut Buffer<Playback>, &mut LocalTransform)>,
    blobs: &Blobs,
) -> Outcome {
    let (hero, character) = heroes.single()?;
    character.walk = controls.direction * RUNNING_SPEED;

    let (animator, playbacks, transform) = figures.get_mut(hero.figure)?;
    let mut player = Player::new(animator, playbacks, blobs)?;
    if character.walk == Vec3::ZERO {
        player.cross_fade("Idle", 0.2)?;
    } else {
        player.cross_fade("Walk", 0.2)?.speed = character.walk.length() / SPEED_OF_CLIP;
        transform.rotation = facing(character.walk);
    }
    Ok(())
}

/// Models face +Z.
fn facing(direction: Vec3) -> Quat {
    Quat::from_rotation_y(direction.x.atan2(direction.z))
}

pub fn wander(time: Res<Time>, grazers: Query<(&mut Grazer, &mut Character, &mut LocalTransform)>) {
    for (grazer, character, transform) in grazers {
        grazer.seconds_to_turn -= time.delta_seconds();
        if grazer.seconds_to_turn > 0.0 {
            continue;
        }
        // From -1 to 1. Its place is as good as dice, and needs no saving.
        let chance = (transform.position.x * 12.9898 + transform.position.z * 78.233).sin();
        grazer.seconds_to_turn = 6.0 + 3.0 * chance;
        if transform.position.abs().cmpgt(PASTURE).any() {
            transform.rotation = facing(-transform.position);
        } else {
            transform.rotate_y(chance);
        }
        character.walk = transform.rotation * Vec3::Z * grazer.speed;
    }
}

fn within_reach<T: Component>(world: &World) -> Outcome<Option<Entity>> {
    let hero = hero_position(world)?;
    for (entity, _, placed) in world.read::<(Entity, &T, &LocalToWorld)>()? {
        if placed.position().distance(hero) < REACH {
            return Ok(Some(entity));
        }
    }
    Ok(None)
}

pub fn interact(world: &mut World) -> Outcome {
    if !std::mem::take(&mut world.resource_mut::<Controls>()?.interacts) {
        return Ok(());
    }
    let message = if let Some(chest) = within_reach::<Chest>(world)? {
        loot(world, chest)?
    } else if let Some(door) = within_reach::<Door>(world)? {
        swing(world, door)?
    } else if let Some(shrine) = within_reach::<Shrine>(world)? {
        offer(world, shrine)?
    } else {
        "There is nothing within reach".into()
    };
    world.insert_resource(Message(message));
    Ok(())
}

fn loot(world: &mut World, chest: Entity) -> Outcome<String> {
    let Chest { item, lid } = *world.get::<Chest>(chest)?;
    if item.is_null() {
        return Ok("The chest is empty".into());
    }
    world.query::<&mut Buffer<Carried>>()?.single()?.push(Carried { item });
    world.get_mut::<Chest>(chest)?.item = AssetRef::NULL;
    world.get_mut::<LocalTransform>(lid)?.rotation = Quat::from_rotation_x(OPEN_LID_RADIANS);
    Ok(format!("You have found: {}", world.asset(item)?.title))
}

fn swing(world: &mut World, door: Entity) -> Outcome<String> {
    let opens = !world.get::<Door>(door)?.is_open;
    world.get_mut::<Door>(door)?.is_open = opens;
    let angle = if opens { OPEN_DOOR_RADIANS } else { 0.0 };
    world.get_mut::<PhysicsJoint>(door)?.motor = Some(Motor::towards(angle)).into();
    Ok(if opens { "The door opens" } else { "The door shuts" }.into())
}

/// Of all that the hero carries, as the items are now.
pub fn worth(world: &World) -> Outcome<u32> {
    let mut total = 0;
    for carried in world.read::<&Buffer<Carried>>()?.single()?.iter() {
        total += world.asset(carried.item)?.worth;
    }
    Ok(total)
}

fn offer(world: &mut World, shrine: Entity) -> Outcome<String> {
    let Shrine { wants, flame } = *world.get::<Shrine>(shrine)?;
    let offered = worth(world)?;
    if offered < wants {
        return Ok(format!("The shrine wants offerings worth {wants}, and yours are worth {offered}"));
    }
    world.set_active(flame, true)?;
    Ok("The shrine is lit. You have won".into())
}
