//! Old images, and new code.

use subscene_runtime::prelude::*;

use crate::support::*;

const OLD: &str = r#"Components({
    "Unit": (enableable: true, fields: {
        "hp": U8, "gone": F32, "speed": F32, "rank": Enum(["Low", "High"]), "boss": Entity, "slots": Array(Struct({ "id": I16 }), 1),
    }),
    "Path": (kind: Buffer, capacity: 1, fields: { "x": U16 }),
})"#;

fn library() -> Library {
    let unit = r#"Unit(hp: 200, gone: 1, speed: 1.5, rank: High, boss: Object("b"), slots: [(id: -4)])"#;
    let objects = format!(
        r#"(name: "a", components: [{unit}, Path([(x: 1), (x: 2)])], disabled: ["Unit"]), (name: "b", components: [Tower(stats: ())])"#
    );
    project(&objects, &[("old.components.ron", OLD)]).to_library().unwrap()
}

/// Loads into a world that has registered `T`.
fn load_as<T: Component>(library: &Library) -> Result<Loaded, String> {
    let mut world = World::new();
    world.register::<T>().unwrap();
    let scene =
        world.load(library, "main").map_err(|error| error.to_string()).inspect_err(|_| assert!(world.is_empty()))?;
    Ok(Loaded { world, scene })
}

#[derive(Plain, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Rank {
    #[component(alias = "High")]
    Elite,
    Low,
}

#[derive(Plain, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
struct Slot {
    count: u8,
    id: f32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(alias = "Unit", enableable)]
#[repr(C)]
struct Soldier {
    boss: Entity,
    rank: Rank,
    speed: f64,
    #[component(alias = "hp")]
    life: i32,
    slots: [Slot; 2],
    morale: f32,
}

impl Default for Soldier {
    fn default() -> Self {
        Self { boss: Entity::NULL, rank: Rank::Low, speed: 0.0, life: 0, slots: Default::default(), morale: 0.5 }
    }
}

#[test]
fn added_removed_reordered_widened_and_renamed_things_convert_and_the_load_says_so() {
    let loaded = load_as::<Soldier>(&library()).unwrap();
    let slots = [Slot { count: 0, id: -4.0 }, Slot::default()];
    assert_eq!(
        *loaded.get::<Soldier>("a"),
        Soldier { boss: loaded.at("b"), rank: Rank::Elite, speed: 1.5, life: 200, slots, morale: 0.5 }
    );
    assert_eq!(loaded.world.is_enabled::<Soldier>(loaded.at("a")), Ok(false));
    assert_contains(&loaded.world.conversions(loaded.scene)[0], "it is now called `Soldier`");

    components! { #[component(buffer = 4)] Path { y: u8, x: u64 } }
    assert_eq!(
        **load_as::<Buffer<Path>>(&library()).unwrap().get::<Buffer<Path>>("a"),
        [Path { y: 0, x: 1 }, Path { y: 0, x: 2 }]
    );
}

#[test]
fn what_cannot_be_converted_is_named_and_strict_converts_nothing() {
    #[derive(Plain, Clone, Copy, Debug, Default, PartialEq)]
    #[repr(u8)]
    pub enum Lowly {
        #[default]
        Low,
    }
    components! {
        #[component(name = "Unit", enableable)] Narrow { hp: i8 }
        #[component(name = "Unit", enableable)] Demoted { rank: Lowly }
        #[component(name = "Unit")] AlwaysOn { hp: u8 }
        #[component(name = "Path")] Single { x: u16 }
        #[component(name = "Tower")] Retyped { stats: BlobRef<String> }
    }
    let library = &library();
    let refusals = [
        (
            load_as::<Narrow>(library),
            "`Unit` does not match its baked form: field `hp`: baked as U8, but the code has I8",
        ),
        (load_as::<Demoted>(library), "field `rank`: it was baked as `High`, a variant that the code lacks"),
        (load_as::<AlwaysOn>(library), "baked switched off"),
        (load_as::<Single>(library), "a buffer in one and not in the other"),
        (load_as::<Retyped>(library), "`Tower` does not match its baked form: field `stats`"),
        (load_as::<Soldier>(&library.clone().strict()), "it is now called `Soldier`"),
    ];
    refusals.into_iter().for_each(|(outcome, message)| assert_contains(outcome.err().expect(message), message));
}
