//! A running game for the add-on's tests. For each line of its input, it follows live link, and prints its world as JSON.

use serde_json::{Map, json};
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;

/// With references as paths.
fn readable(world: &World, value: Value) -> Value {
    match value {
        Value::Entity(entity) => world.path_of(entity).map_or(value, Value::String),
        Value::List(values) => Value::List(values.into_iter().map(|value| readable(world, value)).collect()),
        Value::Struct(fields) => {
            Value::Struct(fields.into_iter().map(|(name, value)| (name, readable(world, value))).collect())
        }
        other => other,
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, scene] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("give OUT and SCENE".into()) };
    let mut library = Library::open(folder)?;
    let mut world = World::new();
    world.load(&library, scene)?;
    for _ in std::io::stdin().lines() {
        world.live_link(&mut library)?;
        let mut by_path = Map::new();
        for entity in world.entities() {
            let position = world.get::<LocalToWorld>(entity).ok().map(|placed| placed.position().to_array());
            let mut described = json!({ "entity": entity.to_bits(), "position": position });
            for view in world.components(entity)? {
                if let Some(layout) = view.layout() {
                    let value = readable(&world, Value::of_component(layout, &view.to_bytes()));
                    described[layout.short_name()] = value.to_string().into();
                }
            }
            by_path.insert(world.path_of(entity).unwrap_or_default(), described);
        }
        println!("{}", json!(by_path));
    }
    Ok(())
}
