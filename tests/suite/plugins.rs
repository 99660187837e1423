//! What bakers, baking systems and importers can do, and how their faults are reported.

use std::sync::atomic::{AtomicU32, Ordering};

use serde::Deserialize;
use subscene_baking::{
    Authoring, BakeError, Baker, BakingOnly, Everything, FileRef, Findings, NewObject, ObjectRef, Phase, Plugin,
    PrefabRef, Reader, SceneRef, SceneStatus, TransformUsageFlags as Usage,
};
use subscene_runtime::prelude::*;
use subscene_runtime::schema::blob::FileBytes;

use crate::support::*;

#[derive(Authoring, Deserialize)]
#[authoring(alias = "OldProbe")]
struct Probe {
    #[serde(default, alias = "old_value")]
    value: f32,
    other: Option<ObjectRef>,
    prefab: Option<PrefabRef>,
    file: Option<FileRef>,
    scene: Option<SceneRef>,
}

fn with(bake: impl Fn(&Probe, &mut Baker) -> Result<(), BakeError> + Send + Sync + 'static) -> Plugin {
    Plugin::new("test").baker(bake)
}

fn spin(probe: &Probe, baker: &mut Baker) -> Result<(), BakeError> {
    let entity = baker.entity(Usage::NONE);
    baker.add(entity, Spin { speed: probe.value })
}

#[test]
fn a_baker_reads_its_surroundings_and_adds_every_kind_of_component() {
    let plugin = with(|probe, baker| {
        let (Some(other), own) = (probe.other, baker.object()) else { return Ok(()) };
        let (parent, child) = (baker.parent(own).unwrap(), baker.children(own).next().unwrap());
        assert_eq!((baker.name(parent), baker.path(child)), ("Top", "Top/It/Kid".into()));
        let current = baker.get_component::<Health>(own)?.unwrap().max + baker.get::<Probe>(other)?.unwrap().value;
        let (extra, look_at) = (baker.create_entity(Usage::RENDERABLE), baker.entity_of(other, Usage::DYNAMIC));
        let (point, target) =
            (baker.world_matrix(child).w_axis.truncate(), baker.prefab(probe.prefab.as_ref().unwrap()));
        baker.add(extra, Health { current, max: 0.0 })?;
        baker.add(extra, Buffer::from_iter([Waypoint { point, look_at }]))?;
        baker
            .add(extra, Team { id: 3 })
            .and(baker.add(extra, Region { id: 4 }))
            .and(baker.add(extra, Follow { target }))?;
        baker.add_disabled(extra, Shield {})
    });
    let objects = r#"(name: "Top", position: (1, 0, 0), children: [(name: "It", children: [(name: "Kid", position: (0, 2, 0))],
        components: [Health, Probe(other: Object("Other"), prefab: "p.prefab.ron")])]), (name: "Other", components: [OldProbe(old_value: 5)])"#;
    let loaded = Loaded::from(&project(objects, &[("p.prefab.ron", "Prefab()")]).plugin(plugin));
    let expected = [
        r#"Follow(target: "p.prefab.ron")"#,
        "Health(current: 105, max: 0)",
        "Region(id: 4)",
        "Shield() off",
        "Team(id: 3)",
        r#"Waypoint[(point: [1, 2, 0], look_at: "Other")]"#,
    ];
    assert_eq!(loaded.state()["Top/It+1"][..6], expected);
    assert!(loaded.world.has::<LocalTransform>(loaded.at("Other")));
}

#[test]
fn memoised_work_is_done_once_and_a_blob_names_a_template_a_scene_and_a_file() {
    #[derive(Blob)]
    pub struct Wave {
        enemy: PrefabId,
        next: SceneId,
        horn: FileBytes,
    }
    components! { Waves { wave: BlobRef<Wave> } }
    static READS: AtomicU32 = AtomicU32::new(0);
    fn horn(file: &FileRef, reader: &mut Reader<'_>) -> Result<Vec<u8>, BakeError> {
        READS.fetch_add(1, Ordering::Relaxed);
        Ok(reader.read(file)?.to_ascii_uppercase())
    }
    let plugin = with(|probe, baker| {
        let horn = FileBytes(baker.memo(probe.file.clone().unwrap(), horn)?.to_vec());
        let wave = Wave {
            enemy: baker.prefab_id(probe.prefab.as_ref().unwrap()),
            next: probe.scene.as_ref().unwrap().id(),
            horn,
        };
        let (entity, wave) = (baker.entity(Usage::NONE), baker.blob(&wave)?);
        baker.add(entity, Waves { wave })
    });
    let leading_to = |scene| {
        format!(r#"(components: [Probe(file: "horn", prefab: "p.prefab.ron", scene: Scene("{scene}.subscene.ron"))]),"#)
            .repeat(600)
    };
    let files = [("horn", "toot"), ("p.prefab.ron", "Prefab()"), ("next.subscene.ron", &*scene(&leading_to("main")))];
    let library = project(&leading_to("next"), &files).plugin(plugin).to_library().unwrap();
    let loaded = Loaded::new(&library, "main");
    let wave = loaded.world.blob(loaded.get::<Waves>("#599").wave).unwrap();
    assert_eq!(
        (wave.horn, library.scene_name(wave.next), READS.load(Ordering::Relaxed)),
        (&b"TOOT"[..], Some("next"), 1)
    );
    assert_eq!(loaded.world.template(wave.enemy), Some(loaded.at("p.prefab.ron")));
}

#[test]
fn faults_of_plugins_are_shown_at_the_object_and_name_who_made_them() {
    fn also_spin(probe: &Probe, baker: &mut Baker) -> Result<(), BakeError> {
        spin(probe, baker)
    }
    fn explode(_: &Probe, _: &mut Baker) -> Result<(), BakeError> {
        panic!("boom")
    }
    fn complain(_: &Probe, baker: &mut Baker) -> Result<(), BakeError> {
        baker.warn(BakeError::new("this is rather high").at("value").help("try 1"));
        Ok(())
    }
    fn meddle(_: &Probe, baker: &mut Baker) -> Result<(), BakeError> {
        let entity = baker.entity(Usage::DYNAMIC);
        baker.add(entity, LocalTransform::IDENTITY)
    }
    fn audit(spinning: Query<Entity, With<Spin>>, mut findings: ResMut<Findings>) {
        spinning.iter().for_each(|entity| findings.error(entity, "nothing may spin here"));
    }
    fn crash(spinning: Query<&Spin>) {
        assert!(spinning.is_empty(), "dizzy");
    }
    let plugins = [
        with(spin).baker(also_spin),
        with(explode),
        with(complain),
        with(meddle),
        with(spin).system(Phase::MAIN, audit),
        with(spin).system(Phase::MAIN, crash),
    ];
    let shown = plugins.map(|plugin| {
        let project = project(r#"(name: "A", components: [Probe(value: 9)])"#, &[("other.subscene.ron", &scene(""))])
            .plugin(plugin);
        assert_eq!(project.check().unwrap().scenes[1].status, SceneStatus::Baked);
        diagnostics(&project).lines().filter(|line| !line.contains("RUST_BACKTRACE")).collect::<Vec<_>>().join("\n")
    });
    insta::assert_snapshot!(shown.join("\n\n"));
    assert_contains(
        diagnostics(&project("(components: [Probe(valeu: 1)])", &[]).plugin(with(spin))),
        "did you mean `value`?",
    );
}

#[test]
fn baking_systems_run_by_phase_and_what_is_only_for_them_is_not_written() {
    #[derive(Component, Clone)]
    #[component(managed, baking_only)]
    struct Hint(String);
    fn hint(_: &Probe, baker: &mut Baker) -> Result<(), BakeError> {
        let (entity, helper) = (baker.entity(Usage::NONE), baker.create_entity(Usage::NONE));
        baker
            .add(entity, Hint("abc".into()))
            .and(baker.add(helper, Hint("de".into())))
            .and(baker.add(helper, BakingOnly))
    }
    fn sum(hints: Query<&Hint, Everything>, mut commands: Commands) {
        commands.spawn(Spin { speed: hints.iter().map(|hint| hint.0.len() as f32).sum() });
    }
    fn double(spins: Query<&mut Spin>) {
        spins.into_iter().for_each(|spin| spin.speed *= 2.0);
    }
    let plugin = with(hint).system(Phase::LATE, double).system(Phase::EARLY, sum);
    let state = Loaded::from(&project("(active: false, components: [Probe])", &[]).plugin(plugin)).state();
    assert_eq!(format!("{state:?}"), r##"{"#0": ["Disabled()"], "+1": ["Spin(speed: 10)"]}"##);
}

#[test]
fn an_imported_file_is_a_prefab_that_overrides_reach() {
    let plugin = Plugin::new("test").importer(&["txt"], |importer| {
        let names = str::from_utf8(importer.bytes())?.lines();
        Ok(names
            .fold(NewObject::default(), |root, name| root.child(NewObject::named(name).component("Health(max: 5)"))))
    });
    let objects = r#"(name: "Crew", prefab: "crew.txt", overrides: { "Cook": (components: [Health(current: 1)]) })"#;
    let loaded = Loaded::from(&project(objects, &[("crew.txt", "Mate\nCook")]).plugin(plugin));
    assert_eq!(*loaded.get::<Health>("Crew/Cook"), Health { current: 1.0, max: 5.0 });
}
