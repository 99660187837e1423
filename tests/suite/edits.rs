//! Hundreds of random edits. After each, the incremental output is that of a clean bake, and a patched world is a fresh one.

use fastrand::Rng;
use serde::Deserialize;
use subscene_baking::{
    Authoring, BakeError, Baker, FileRef, ObjectRef, Phase, Plugin, PrefabRef, TransformUsageFlags as Usage,
};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use crate::support::*;

/// Uses all that a baker can, so that repeating its actions is tested too.
#[derive(Authoring, Deserialize)]
struct Beacon {
    toward: Option<ObjectRef>,
    spawns: Option<PrefabRef>,
    label: FileRef,
}

#[derive(Component, Clone)]
#[component(managed, baking_only)]
struct Wish(Entity);

fn bake_beacon(beacon: &Beacon, baker: &mut Baker) -> Result<(), BakeError> {
    let (other, extra) = (beacon.toward.unwrap_or(baker.object()), baker.create_entity(Usage::RENDERABLE));
    let (point, look_at) = (baker.world_matrix(other).w_axis.truncate(), baker.entity_of(other, Usage::NONE));
    let title = String::from_utf8_lossy(baker.read(&beacon.label)?).into_owned() + &baker.path(other);
    let stats = baker.blob(&Stats { title, costs: vec![] })?;
    let wish = beacon.spawns.as_ref().map_or(look_at, |prefab| baker.prefab(prefab));
    baker.add(extra, Buffer::from_iter([Waypoint { point, look_at }])).and(baker.add(extra, Tower { stats }))?;
    baker.add(extra, WorldBounds { aabb: subscene_runtime::Aabb::at(point) }).and(baker.add(extra, Wish(wish)))
}

fn grant(wishes: Query<(Entity, &Wish), subscene_baking::Everything>, mut commands: Commands) {
    wishes.iter().for_each(|(entity, wish)| commands.add(entity, Follow { target: wish.0 }));
}

#[derive(Clone, Default)]
struct Object {
    name: Option<u32>,
    fields: String,
    children: Vec<Object>,
}

impl Object {
    fn text(&self) -> String {
        let name = self.name.map(|name| format!("name: \"n{name}\", ")).unwrap_or_default();
        format!("({name}{}children: [{}]),\n", self.fields, self.children.iter().map(Self::text).collect::<String>())
    }
}

fn fields(random: &mut Rng, in_scene: bool) -> String {
    let [n, m] = [(); 2].map(|()| random.u8(..4));
    let target = match random.u8(..3) {
        _ if !in_scene => ".".into(),
        0 => "#0".into(),
        _ => format!("n{}", random.u8(..2)),
    };
    let spawns = if m == 0 { r#", spawns: "p1.prefab.ron""# } else { "" };
    let components = [
        format!("Health(current: {n})"),
        format!("Spin(speed: {m})"),
        format!("Follow(target: Object(\"{target}\"))"),
        format!("Follow(target: Prefab(\"p{}.prefab.ron\"))", n % 2),
        format!("Waypoint([{}])", format!("(point: ({m}, 0, 0), look_at: Object(\"{target}\")),").repeat(n.into())),
        format!("Team(id: {n})"),
        format!("Region(id: {m})"),
        "Tower(stats: File(\"stats.ron\"))".into(),
        "Shifting".into(),
        format!("Beacon(label: \"stats.ron\", toward: Object(\"{target}\"){spawns})"),
        format!("Beacon(label: \"label\\u{{2e}}txt\"{spawns})"),
    ];
    let mut chosen: Vec<_> = components.into_iter().filter(|_| random.u8(..5) == 0).collect();
    chosen.dedup_by(|a, b| a[..5] == b[..5]);
    let options = [
        format!("position: ({n}, 0, {m})"),
        format!("scale: (1, {}, 1)", m + 1),
        format!("section: {n}"),
        "static: true".into(),
        "active: false".into(),
        "linked: true".into(),
        format!("disabled: [{}]", if n < 2 { "\"Shield\"" } else { "" }),
        format!("prefab: \"p{}.prefab.ron\"", m % 2),
    ];
    let options: String = options[..7 + usize::from(in_scene)]
        .iter()
        .filter(|_| random.u8(..5) == 0)
        .map(|option| format!("{option}, "))
        .collect();
    chosen.extend(options.contains("Shield").then(|| "Shield".into()));
    format!("{options}components: [{}], ", chosen.join(", "))
}

/// Some list of siblings, at any depth.
fn siblings<'o>(random: &mut Rng, objects: &'o mut Vec<Object>) -> &'o mut Vec<Object> {
    match random.usize(..=2 * objects.len()) {
        index if index < objects.len() => siblings(random, &mut objects[index].children),
        _ => objects,
    }
}

fn edit(random: &mut Rng, objects: &mut Vec<Object>, name: u32, in_scene: bool) {
    let (kind, list) = (random.u8(..8), siblings(random, objects));
    let (at, other) = (random.usize(..list.len().max(1)), random.usize(..list.len().max(1)));
    match kind {
        _ if list.is_empty() || kind < 2 => list.insert(
            at,
            Object { name: random.bool().then_some(name), fields: fields(random, in_scene), children: vec![] },
        ),
        2 => drop(list.remove(at)),
        3 => list.swap(at, other),
        4 => {
            let moved = list.remove(at);
            siblings(random, objects).push(moved);
        }
        _ => list[at].fields = fields(random, in_scene),
    }
}

const SHAPES: [&str; 6] = [
    r#"(fields: { "a": U8, "b": F32 }, defaults: (a: 1))"#,
    r#"(fields: { "b": F64, "a": U32, "c": Enum(["X", "Y"]) }, defaults: (a: 1, c: Y))"#,
    r#"(fields: { "a": Vec3, "c": Enum(["Z", "X"]) }, usage: [Dynamic])"#,
    r#"(kind: Shared, fields: { "a": Blob(String) }, defaults: (a: "text"))"#,
    r#"(kind: Buffer, enableable: true, fields: { "a": U8 })"#,
    "()",
];

fn follow_edits(seed: u64) {
    let (mut random, scratch, mut files) = (Rng::with_seed(seed), Scratch::new(), <[Vec<Object>; 3]>::default());
    let save = |files: &[Vec<Object>; 3], file: usize| match (
        file,
        files[file].iter().map(Object::text).collect::<String>(),
    ) {
        (2, objects) => scratch.write("main.subscene.ron", format!("Subscene(objects: [{objects}], grid: 2)")),
        (_, children) => scratch
            .write(&format!("p{file}.prefab.ron"), format!("Prefab(usage: [Renderable], children: [{children}])")),
    };
    let shift =
        |shape: &str| scratch.write("shifting.components.ron", format!("Components({{ \"Shifting\": {shape} }})"));
    let restat = |step: u32| ["stats.ron", "label.txt"].map(|file| scratch.write(file, format!("(title: \"{step}\")")));
    files[2] = [Some(0), Some(1), None].map(|name| Object { name, ..Object::default() }).into();
    (0..3).for_each(|file| save(&files, file));
    shift(SHAPES[0]);
    restat(0);
    let project = scratch.project().plugin(Plugin::new("test").baker(bake_beacon).system(Phase::MAIN, grant));
    let mut session = project.clone().session(scratch.path("baked"));
    assert!(!session.build().unwrap().has_errors());
    let (mut library, mut world) = (Library::open(scratch.path("baked")).unwrap(), World::new());
    let placement = LocalTransform { scale: 2.0, ..LocalTransform::at(Vec3::Y) };
    let open = |world: &mut World, library: &Library| {
        [world.load(library, "main").unwrap(), world.load_at(library, "main", placement).unwrap()]
    };
    let (instances, mut applied) = (open(&mut world, &library), 0);
    for step in 2..200 {
        let (before, file) = (files.clone(), random.usize(..12).min(2));
        match random.u8(..16) {
            0 => shift(random.choice(SHAPES).unwrap()),
            1 => drop(restat(step)),
            _ => (0..random.u8(1..3))
                .for_each(|edits| edit(&mut random, &mut files[file], 2 * step + u32::from(edits), file == 2)),
        }
        save(&files, file);
        let report = session.build().unwrap();
        assert_eq!(diagnostics_of(&report), diagnostics(&project), "seed {seed}, step {step}");
        if report.has_errors() {
            // A reference has lost its target, or two siblings have one name. The designer undoes it.
            files = before;
            save(&files, file);
            continue;
        }
        assert!(shipped(&scratch.path("baked")) == clean_bake(&project), "seed {seed}, step {step}");
        applied += usize::from(!world.live_link(&mut library).unwrap().scenes.is_empty());
        world.check_consistency().unwrap();
        let mut fresh = World::new();
        for (patched, loaded) in instances.into_iter().zip(open(&mut fresh, &library)) {
            assert_eq!(state(&world, patched), state(&fresh, loaded), "seed {seed}, step {step}");
        }
        assert_eq!((world.len(), world.blobs().len()), (fresh.len(), fresh.blobs().len()));
    }
    assert!(applied > 100, "only {applied} edits reached the world");
}

#[test]
fn the_first_designer() {
    follow_edits(1);
}

#[test]
fn the_second_designer() {
    follow_edits(2);
}

#[test]
fn the_third_designer() {
    follow_edits(3);
}
