//! Old blobs, and new code.
#![allow(dead_code, reason = "the new types are only ever read")]

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Plugin, TransformUsageFlags};
use subscene_render::{Drawable, GpuMesh, PbrMaterial};
use subscene_runtime::prelude::*;
use subscene_runtime::schema::blob::{BlobData, BlobType, SharedBytes};
use subscene_runtime::schema::{EnumType, Field, StructType, Type, Variant};

use crate::support::*;

/// The types that the output was baked with.
mod old {
    use super::*;

    #[derive(Blob)]
    pub struct Weapon {
        pub gone: String,
        pub damage: u8,
        pub name: String,
        pub effects: Vec<Effect>,
        pub prices: BTreeMap<u8, Price>,
        pub spare: Option<Box<Weapon>>,
        pub ammo: BlobRef<Ammo>,
        pub slots: [u16; 1],
    }

    #[derive(Blob)]
    pub enum Effect {
        Unused,
        Burn { seconds: f32 },
        Stun,
    }

    #[derive(Blob)]
    pub struct Price {
        pub gold: u16,
    }

    #[derive(Blob)]
    pub struct Ammo {
        pub effect: Effect,
        pub next: BlobRef<Ammo>,
    }

    components! { Armed { weapon: BlobRef<Weapon> } }

    pub fn weapon(name: &str, ammo: BlobRef<Ammo>, spare: Option<Weapon>) -> Weapon {
        Weapon {
            gone: "gone".into(),
            damage: 200,
            name: name.into(),
            effects: vec![Effect::Stun, Effect::Burn { seconds: 2.0 }],
            prices: [(7, Price { gold: 70 }), (3, Price { gold: 30 })].into(),
            spare: spare.map(Box::new),
            ammo,
            slots: [4],
        }
    }
}

#[derive(Blob)]
pub struct Weapon {
    slots: [u16; 3],
    ammo: BlobRef<Ammo>,
    tags: Vec<String>,
    #[blob(alias = "name")]
    title: String,
    spare: Option<Box<Weapon>>,
    #[blob(default = 2.5)]
    reach: f32,
    prices: BTreeMap<i32, Price>,
    effects: Vec<Effect>,
    damage: f64,
}

impl Default for Weapon {
    fn default() -> Self {
        Self {
            slots: [7, 8, 9],
            ammo: BlobRef::NULL,
            tags: vec!["plain".into(), "old".into()],
            title: String::new(),
            spare: None,
            reach: 0.0,
            prices: BTreeMap::new(),
            effects: Vec::new(),
            damage: 0.0,
        }
    }
}

#[derive(Blob)]
pub enum Effect {
    Freeze,
    #[blob(alias = "Stun")]
    Daze,
    Burn {
        #[blob(default = 300)]
        heat: u64,
        seconds: f32,
    },
    Unused,
}

/// It has no `Default`.
#[derive(Blob)]
pub struct Price {
    coin: Coin,
    gold: u32,
    pose: Box<Pose>,
}

#[derive(Blob, Default, Debug, PartialEq)]
pub enum Coin {
    Copper,
    #[default]
    Crown,
}

#[derive(Blob)]
pub struct Pose {
    turn: Quat,
    effect: Effect,
}

#[derive(Blob)]
pub struct Ammo {
    #[blob(default = 12)]
    count: u32,
    next: BlobRef<Ammo>,
    effect: Effect,
}

components! { Armed { weapon: BlobRef<Weapon> } }

#[derive(Authoring, Deserialize)]
struct Arm {
    /// How many blobs of ammunition follow one another.
    chain: u32,
}

fn bake_arm(arm: &Arm, baker: &mut Baker) -> Result<(), BakeError> {
    let mut ammo = BlobRef::NULL;
    for _ in 0..arm.chain {
        ammo = baker.blob(&old::Ammo { effect: old::Effect::Stun, next: ammo })?;
    }
    let weapon = baker.blob(&old::weapon("Axe", ammo, Some(old::weapon("Knife", BlobRef::NULL, None))))?;
    let entity = baker.entity(TransformUsageFlags::NONE);
    baker.add(entity, old::Armed { weapon })
}

fn armoury(chain: u32) -> Library {
    let objects = format!(r#"(name: "a", components: [Arm(chain: {chain})])"#);
    project(&objects, &[]).plugin(Plugin::new("arms").baker(bake_arm)).to_library().unwrap()
}

fn load_as<T: Component>(library: &Library) -> Result<Loaded, String> {
    let mut world = World::new();
    world.register::<T>().unwrap();
    match world.load(library, "main") {
        Ok(scene) => Ok(Loaded { world, scene }),
        Err(error) => {
            assert!(world.is_empty() && world.blobs().is_empty());
            Err(error.to_string())
        }
    }
}

#[track_caller]
fn check_weapon(world: &World, weapon: BlobRef<Weapon>) {
    let axe = world.blob(weapon).unwrap();
    assert_eq!((axe.title, axe.damage, axe.reach, axe.slots), ("Axe", 200.0, 2.5, [4, 8, 9]));
    assert_eq!(Vec::from_iter(axe.tags.iter()), ["plain", "old"]);
    let effects = Vec::from_iter(axe.effects.iter());
    assert!(matches!(effects[..], [EffectView::Daze, EffectView::Burn { heat: 300, seconds: 2.0 }]));

    let price = axe.prices.get(7).unwrap();
    assert_eq!((price.gold, price.coin, price.pose.get().turn), (70, Coin::Crown, Quat::IDENTITY));
    assert!(matches!(price.pose.get().effect, EffectView::Freeze));

    let knife = axe.spare.unwrap().get();
    assert_eq!((knife.title, knife.reach, knife.tags.len()), ("Knife", 2.5, 2));
    assert!(knife.spare.is_none() && knife.ammo.is_null());

    let last = world.blob(world.blob(axe.ammo).unwrap().next).unwrap();
    assert!(matches!(last, AmmoView { count: 12, effect: EffectView::Daze, .. }) && last.next.is_null());
}

#[test]
fn every_kind_of_change_converts_at_load_and_the_load_says_so() {
    let loaded = load_as::<Armed>(&armoury(2)).unwrap();
    check_weapon(&loaded.world, loaded.get::<Armed>("a").weapon);
    let [said] = loaded.world.conversions(loaded.scene) else { panic!("one component is old") };
    assert_contains(said, "`Armed` does not match its baked form: field `weapon.tags`");
}

#[test]
fn a_game_that_registers_nothing_converts_at_the_first_read() {
    let loaded = Loaded::new(&armoury(2), "main");
    check_weapon(&loaded.world, loaded.get::<Armed>("a").weapon);
}

#[test]
fn a_reference_stays_as_baked_and_reads_as_no_unrelated_type() {
    let library = armoury(2);
    let baked = Loaded::new(&library, "main").get::<old::Armed>("a").weapon;
    let loaded = load_as::<Armed>(&library).unwrap();
    let weapon = loaded.get::<Armed>("a").weapon;
    assert_eq!(weapon.to_bits(), baked.to_bits());
    assert_eq!(loaded.world.blob(baked).unwrap().gone, "gone");
    assert!(loaded.world.blob(BlobRef::<Price>::from_bits(weapon.to_bits())).is_none());
    assert!(loaded.world.blob(BlobRef::<Ammo>::from_bits(weapon.to_bits())).is_none());
}

#[test]
fn handles_and_copies_keep_the_converted_blob() {
    let library = armoury(2);
    for mut loaded in [Loaded::new(&library, "main"), load_as::<Armed>(&library).unwrap()] {
        let mut other = World::new();
        other.register::<Armed>().unwrap();
        let copy = other.copy_from(&loaded.world, &[loaded.at("a")]).unwrap()[0];
        check_weapon(&other, other.get::<Armed>(copy).unwrap().weapon);

        let handle = loaded.world.blobs().handle(loaded.get::<Armed>("a").weapon).unwrap();
        loaded.world.unload(loaded.scene).unwrap();
        assert_eq!(handle.get().reach, 2.5);
        check_weapon(&loaded.world, handle.to_ref());
        drop(handle);
        loaded.world.release_unused_blobs();
        assert!(loaded.world.blobs().is_empty());
    }
}

#[test]
fn a_long_chain_of_blobs_needs_no_deep_stack() {
    let loaded = load_as::<Armed>(&armoury(20_000)).unwrap();
    let first = loaded.world.blob(loaded.get::<Armed>("a").weapon).unwrap().ammo;
    let chain = std::iter::successors(loaded.world.blob(first), |ammo| loaded.world.blob(ammo.next));
    assert_eq!(chain.count(), 20_000);
}

#[test]
fn what_cannot_be_converted_is_named() {
    #[derive(Blob)]
    pub struct Weak {
        damage: i8,
    }
    #[derive(Blob)]
    pub enum OnlyBurn {
        Burn,
    }
    #[derive(Blob)]
    pub struct Burning {
        effects: Vec<OnlyBurn>,
    }
    #[derive(Blob)]
    pub struct BurningAmmo {
        effect: OnlyBurn,
    }
    #[derive(Blob)]
    pub struct Loader {
        ammo: BlobRef<BurningAmmo>,
    }
    #[derive(Blob)]
    pub enum Endless {
        More(Box<Endless>),
        End,
    }
    #[derive(Blob)]
    pub struct Bottomless {
        added: Endless,
    }
    components! {
        #[component(name = "Armed")] Narrowed { weapon: BlobRef<Weak> }
        #[component(name = "Armed")] Lost { weapon: BlobRef<Burning> }
        #[component(name = "Armed")] LostBehind { weapon: BlobRef<Loader> }
        #[component(name = "Armed")] TooDeep { weapon: BlobRef<Bottomless> }
    }
    let library = &armoury(1);
    for (outcome, message) in [
        (load_as::<Narrowed>(library), "field `weapon.damage`: baked as U8, but the code has I8"),
        (load_as::<Lost>(library), "field `weapon.effects`: it was baked as `Stun`, a variant that the code lacks"),
        (load_as::<LostBehind>(library), "in a blob that its blob refers to, field `effect`: it was baked as `Stun`"),
        (load_as::<TooDeep>(library), "values would nest more than 512 deep"),
    ] {
        assert_contains(outcome.err().expect(message), message);
    }

    // A lost variant does no harm where nothing uses it. Only a load can see that, so a later first use refuses it.
    let library = &armoury(0);
    assert!(load_as::<LostBehind>(library).is_ok());
    let late = Loaded::new(library, "main");
    assert_contains(late.world.get::<LostBehind>(late.at("a")).unwrap_err(), "field `weapon.ammo.effect`");
    assert_contains(late.world.get::<Narrowed>(late.at("a")).unwrap_err(), "field `weapon.damage`");
}

#[test]
fn strict_converts_no_blob_at_load_or_later() {
    let library = armoury(1).strict();
    assert_contains(load_as::<Armed>(&library).err().unwrap(), "field `weapon.tags`");
    let late = Loaded::new(&library, "main");
    assert_contains(late.world.get::<Armed>(late.at("a")).unwrap_err(), "field `weapon.tags`");
}

#[test]
fn types_that_refer_to_each_other_convert() {
    mod before {
        use super::*;
        #[derive(Blob)]
        pub struct Room {
            pub north: BlobRef<Door>,
            pub south: BlobRef<Door>,
        }
        #[derive(Blob)]
        pub struct Door {
            pub to: BlobRef<Room>,
        }
        components! { Start { room: BlobRef<Room> } }
    }
    #[derive(Blob)]
    pub struct Room {
        north: BlobRef<Door>,
        south: BlobRef<Door>,
    }
    #[derive(Blob)]
    pub struct Door {
        #[blob(default = true)]
        is_open: bool,
        to: BlobRef<Room>,
    }
    components! { Start { room: BlobRef<Room> } }

    let bake = |_: &Arm, baker: &mut Baker| {
        let end = baker.blob(&before::Room { north: BlobRef::NULL, south: BlobRef::NULL })?;
        let door = baker.blob(&before::Door { to: end })?;
        let room = baker.blob(&before::Room { north: door, south: door })?;
        let entity = baker.entity(TransformUsageFlags::NONE);
        baker.add(entity, before::Start { room })
    };
    let project = project(r#"(name: "a", components: [Arm(chain: 0)])"#, &[]).plugin(Plugin::new("maze").baker(bake));
    let loaded = load_as::<Start>(&project.to_library().unwrap()).unwrap();
    let door = loaded.world.blob(loaded.world.blob(loaded.get::<Start>("a").room).unwrap().south).unwrap();
    assert!(door.is_open && loaded.world.blob(door.to).unwrap().north.is_null());
}

/// The common declarations' `Stats`, grown.
#[derive(Blob)]
pub struct GrownStats {
    #[blob(default = 3)]
    level: u8,
    costs: Vec<f32>,
    title: String,
}

components! { #[component(name = "Tower")] GrownTower { stats: BlobRef<GrownStats> } }

fn tower(name: &str, section: u32, title: &str) -> String {
    format!(r#"(name: "{name}", section: {section}, components: [Tower(stats: (title: "{title}", costs: [1, 2]))]),"#)
}

fn stats_of<'a>(game: &'a Loaded, path: &str) -> (&'a str, u8) {
    let stats = game.world.blob(game.get::<GrownTower>(path).stats).unwrap();
    assert_eq!(stats.costs.as_slice(), [1.0, 2.0]);
    (stats.title, stats.level)
}

#[test]
fn a_streamed_blob_is_converted_once_before_the_game_reads_it() {
    for title in ["small".into(), "large".repeat(10_000)] {
        let scratch = Scratch::with_scene(&(tower("a", 1, &title) + &tower("b", 2, &title)));
        let library = scratch.build();
        let forms = [1, 2].map(|section| {
            let mut world = World::new();
            world.register::<GrownTower>().unwrap();
            let scene = world.open_scene(&library, "main", None).unwrap();
            world.request_section(scene, section, 0).unwrap();
            eventually(|| !world.stream(Duration::MAX).is_empty());
            Vec::from_iter(world.blobs().all().flat_map(|blob| blob.forms()).cloned())
        });
        assert!(forms[0].len() == 1 && std::sync::Arc::ptr_eq(&forms[0][0], &forms[1][0]));
    }
}

#[test]
fn a_current_blob_is_never_converted() {
    let library = project(&tower("a", 0, "Archer"), &[]).to_library().unwrap();
    let loaded = load_as::<Tower>(&library).unwrap();
    assert!(loaded.world.blob(loaded.get::<Tower>("a").stats).is_some());
    assert_eq!(loaded.world.blobs().all().flat_map(|blob| blob.forms()).count(), 0);
    assert!(loaded.world.conversions(loaded.scene).is_empty());
}

#[test]
fn one_blob_can_be_two_types_in_components_that_have_changed_too() {
    #[derive(Blob)]
    pub struct Sign {
        title: String,
    }
    components! { #[component(buffer)] Signs { added: u8, sign: BlobRef<Sign> } }
    let declared = r#"Components({ "Signs": (kind: Buffer, fields: { "sign": Blob(Struct({ "title": String, "costs": List(F32) })) }) })"#;
    let value = r#"(title: "Archer", costs: [1, 2])"#;
    let objects = format!(r#"(name: "a", components: [Tower(stats: {value}), Signs([(sign: {value})])])"#);
    let library = project(&objects, &[("signs.components.ron", declared)]).to_library().unwrap();

    let game = load_as::<Buffer<Signs>>(&library).unwrap();
    assert_eq!((game.world.blobs().len(), stats_of(&game, "a")), (1, ("Archer", 3)));
    assert_eq!(game.world.blob(game.get::<Buffer<Signs>>("a")[0].sign).unwrap().title, "Archer");
}

#[test]
fn live_link_follows_old_bakes_and_then_a_current_one() {
    for (is_registered, in_background) in [(false, false), (true, false), (true, true)] {
        let scratch = Scratch::with_scene(&(tower("a", 0, "Archer") + &tower("b", 0, "Baker")));
        let mut library = scratch.build();
        let mut game =
            if is_registered { load_as::<GrownTower>(&library).unwrap() } else { Loaded::new(&library, "main") };
        assert_eq!(stats_of(&game, "a"), ("Archer", 3));
        let mut follow = |game: &mut Loaded| {
            scratch.build();
            match in_background {
                true => follow_in_background(&mut game.world, &mut library).unwrap(),
                false => game.world.live_link(&mut library).unwrap(),
            }
        };

        scratch.write("main.subscene.ron", scene(&(tower("a", 0, "Axeman") + &tower("b", 0, "Baker"))));
        assert_eq!(follow(&mut game).edited.len(), 1);
        assert_eq!([stats_of(&game, "a"), stats_of(&game, "b")], [("Axeman", 3), ("Baker", 3)]);

        // The game's own entity keeps an old blob while the scene's become current.
        let own = game.world.spawn(*game.get::<GrownTower>("b")).unwrap();
        let current = r#""level": U8, "costs": List(F32), "title": String"#;
        scratch.write("game.components.ron", DECLARATIONS.replace(r#""title": String, "costs": List(F32)"#, current));
        follow(&mut game);
        assert_eq!(stats_of(&game, "a"), ("Axeman", 0));
        assert_eq!(game.world.blob(game.world.get::<GrownTower>(own).unwrap().stats).unwrap().level, 3);
        game.world.load(&library, "main").unwrap();
        game.world.check_consistency().unwrap();
    }
}

#[test]
fn a_material_that_was_baked_with_fewer_fields_gets_the_render_plugins_defaults() {
    #[derive(Blob)]
    pub struct EarlyMaterial {
        metallic: f32,
    }
    components! { #[component(name = "render::Drawable")] EarlyDrawable { mesh: BlobRef<GpuMesh>, material: BlobRef<EarlyMaterial> } }
    let bake = |_: &Arm, baker: &mut Baker| {
        let material = baker.blob(&EarlyMaterial { metallic: 0.5 })?;
        let entity = baker.entity(TransformUsageFlags::NONE);
        baker.add(entity, EarlyDrawable { mesh: BlobRef::NULL, material })
    };
    let game = Loaded::from(
        &project(r#"(name: "a", components: [Arm(chain: 0)])"#, &[]).plugin(Plugin::new("early").baker(bake)),
    );
    let mut expected = PbrMaterial::default();
    expected.metallic = 0.5;
    assert_eq!(PbrMaterial::from(game.world.blob(game.get::<Drawable>("a").material).unwrap()), expected);
}

#[test]
fn a_blob_of_format_1_converts() {
    #[derive(Blob)]
    pub enum Dish {
        Raw,
        Mixed {
            #[blob(default = 4)]
            serves: u8,
            amounts: BTreeMap<String, u32>,
            side: Option<Box<Dish>>,
        },
        Plain,
    }
    components! { Cook { dish: BlobRef<Dish> } }
    let core = Loaded::new(&Library::open(repository().join("tests/formats/1/baked")).unwrap(), "core");
    let Some(DishView::Mixed { serves, amounts, side }) = core.world.blob(core.get::<Cook>("Values+1").dish) else {
        panic!("no dish")
    };
    assert_eq!((serves, amounts.get("leek")), (4, Some(9)));
    assert!(matches!(side.unwrap().get(), DishView::Plain));
}

#[test]
fn a_converted_blob_has_the_bytes_of_one_written_afresh() {
    let blob =
        BlobData::of(&old::weapon("Axe", BlobRef::NULL, Some(old::weapon("Knife", BlobRef::NULL, None)))).unwrap();
    assert_eq!(blob.convert(blob.ty()).unwrap().bytes(), &blob.bytes()[..]);
}

#[test]
fn damage_that_passes_validation_converts_or_is_refused() {
    let intact = BlobData::of(&old::weapon("Axe", BlobRef::NULL, Some(old::weapon("K", BlobRef::NULL, None)))).unwrap();
    let target = BlobType::of::<Weapon>().unwrap();
    let mut random = fastrand::Rng::with_seed(15);
    let mut converted = 0;
    for _ in 0..5000 {
        let mut bytes = intact.bytes().to_vec();
        for _ in 0..2 {
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
        }
        let Ok(blob) = BlobData::new(intact.ty().clone(), *intact.hash(), SharedBytes::copy_of(&bytes)) else {
            continue;
        };
        blob.add_form(&blob.convert(&target).unwrap());
        assert_eq!(blob.view::<Weapon>().unwrap().title, blob.view::<old::Weapon>().unwrap().name);
        converted += 1;
    }
    assert!(converted > 500, "{converted}");
}

#[test]
fn a_blob_that_would_grow_past_the_limit_is_refused_before_it_does() {
    let list_of = |fields| Type::List(Type::from(StructType::new("", fields)).into());
    let wide = vec![Field::new("wide", Type::Array(Type::Mat4.into(), 1 << 10))];
    let mut bytes = [8u32.to_le_bytes(), (1u32 << 17).to_le_bytes()].concat();
    bytes.resize(8 + (1 << 17), 0);
    let blob = BlobData::new(BlobType::new(list_of(vec![])).unwrap(), [0; 32], SharedBytes::copy_of(&bytes)).unwrap();
    assert_contains(blob.convert(&BlobType::new(list_of(wide)).unwrap()).err().unwrap(), "limit of 4 GiB");

    let other = EnumType::new("", vec![Variant::new("One", 0, vec![], &[])]);
    assert_contains(blob.convert(&BlobType::new(other.into()).unwrap()).err().unwrap(), "baked as List");
}
