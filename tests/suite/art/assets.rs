//! The asset stage: what is done again, and what its cache survives.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subscene_baking::{Authoring, BakeError, Baker, FileRef, Job, Plugin, Processor, TransformUsageFlags};

use super::meshes::{hills, with_model};
use super::*;

/// Large enough for a file of its own, and quick to make.
const SETTINGS: &str = "Settings(textures: (format: Uncompressed, mipmaps: false))";

fn walls(count: u8, roughness: f32) -> String {
    let wall = |number| {
        format!(r#"(components: [MeshRenderer(material: (texture: "{number}.png", roughness: {roughness}))]),"#)
    };
    scene(&(0..count).map(wall).collect::<String>())
}

fn gallery(count: u8) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("project.settings.ron", SETTINGS);
    scratch.write("main.subscene.ron", walls(count, 0.5));
    for number in 0..count {
        scratch.write(&format!("{number}.png"), gradient(160, number));
    }
    scratch
}

/// Bakes, checks the output against a clean bake's, and returns how many jobs ran.
#[track_caller]
fn processed(scratch: &Scratch, project: Project) -> u64 {
    let report = project.build(scratch.path("baked")).unwrap();
    assert_eq!(diagnostics_of(&report), "");
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
    report.assets_processed
}

fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn only_an_image_whose_contents_or_settings_changed_is_processed_again() {
    let scratch = gallery(3);
    let bake = || processed(&scratch, scratch.project());
    assert_eq!(bake(), 3);
    scratch.write("main.subscene.ron", walls(3, 0.6));
    scratch.write("other.subscene.ron", walls(2, 0.1));
    assert_eq!(bake(), 0);
    scratch.write("1.png", gradient(160, 99));
    assert_eq!(bake(), 1);
    // As after a rename, or a change of branch.
    scratch.write("2.png", gradient(160, 1));
    assert_eq!(bake(), 0);
    scratch
        .write("project.settings.ron", SETTINGS.replace("))", r#"), paths: { "0.png": (textures: (max_size: 8)) })"#));
    assert_eq!(bake(), 1);
    assert_eq!(processed(&scratch, scratch.project().force()), 3);
}

#[test]
fn a_session_follows_an_image_and_the_settings() {
    let scratch = gallery(2);
    let mut session = scratch.project().session(scratch.path("baked"));
    let mut bake = || {
        let report = session.build().unwrap();
        assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
        (report.assets_processed, report.scenes[0].objects_baked)
    };
    assert_eq!(bake(), (2, 2));
    scratch.write("1.png", gradient(160, 99));
    assert_eq!(bake(), (1, 1));
    delete_output(&scratch.path("baked"));
    assert_eq!(bake().0, 2);
    scratch.write("project.settings.ron", "Settings()");
    assert_eq!(bake(), (2, 2));
}

#[test]
fn checkouts_share_a_cache_even_at_once() {
    let shared = tempfile::tempdir().unwrap();
    let bake = || {
        let scratch = gallery(3);
        processed(&scratch, scratch.project().asset_cache(shared.path()))
    };
    let (one, other) = rayon::join(bake, bake);
    assert!(one + other >= 3);
    assert_eq!(bake(), 0);
}

#[test]
fn no_damage_to_the_cache_reaches_the_output() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| *bytes.last_mut().unwrap() ^= 1, |bytes| bytes.truncate(40), |bytes| bytes.fill(0)];
    let scratch = gallery(6);
    let project = || scratch.project().asset_cache(scratch.path("cache"));
    processed(&scratch, project());
    for extension in ["job", "data"] {
        for damage in damages {
            for file in files_in(scratch.path("cache")).iter().filter(|file| file.extension().unwrap() == extension) {
                let mut bytes = fs::read(file).unwrap();
                damage(&mut bytes);
                fs::write(file, bytes).unwrap();
            }
            delete_output(&scratch.path("baked"));
            assert_eq!(processed(&scratch, project()), 6);
        }
    }
}

#[test]
fn the_cache_is_trimmed_to_its_size_and_other_files_are_left_alone() {
    let scratch = gallery(5);
    fs::create_dir(scratch.path("cache")).unwrap();
    fs::write(scratch.path("cache/notes.data"), [0; 300_000]).unwrap();
    processed(&scratch, scratch.project().asset_cache(scratch.path("cache")).asset_cache_size(250_000));
    let bytes: u64 = files_in(scratch.path("cache")).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((400_000..=550_000).contains(&bytes), "{bytes}");
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let scratch = gallery(1);
    let report = scratch.project().asset_cache(scratch.path("scenes/0.png")).build(scratch.path("baked")).unwrap();
    assert_contains(diagnostics_of(&report), "[cache-not-saved]");
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
}

#[test]
fn memory_does_not_grow_with_the_number_of_images() {
    let scratch = gallery(0);
    scratch.write("main.subscene.ron", walls(40, 0.5));
    for number in 0..40 {
        scratch.write(
            &format!("{number}.png"),
            encoded(image::GrayImage::from_pixel(512, 512, [number].into()), ImageFormat::Png),
        );
    }
    // Their textures take 40 MiB.
    scratch.bake_within(16, "scenes --jobs 2", 0);
}

#[test]
fn the_command_names_each_asset_and_says_where_the_bytes_went() {
    let scratch = gallery(2);
    let (events, _) = scratch.bake("scenes --target web -v --message-format json", 0);
    assert_contains(&events, r#"{"event":"asset","name":"`1.png`"}"#);
    assert_contains(&events, r#""processed":2"#);
    assert_contains(scratch.bake("inspect baked", 0).0, "1.png");
    assert_contains(scratch.bake("scenes --target console", 2).1, "desktop");
}

#[derive(Serialize)]
struct Shout<const VERSION: u32>;

impl<const VERSION: u32> Processor for Shout<VERSION> {
    type Output = Stats;
    const NAME: &'static str = "tests::shout";
    const VERSION: Option<u32> = Some(VERSION);

    fn process(&self, job: &mut Job<'_>) -> Result<Stats, BakeError> {
        let text = str::from_utf8(job.sources()[0])?;
        assert!(!text.is_empty(), "nothing to say");
        job.warn("loud", "this is loud");
        Ok(Stats { title: text.to_uppercase(), costs: Vec::new() })
    }
}

#[derive(Authoring, Deserialize)]
struct Sign {
    file: FileRef,
}

fn bake_sign<const VERSION: u32>(sign: &Sign, baker: &mut Baker) -> Result<(), BakeError> {
    let stats = baker.process(&Shout::<VERSION>, &[sign.file.clone().into()])?.to_ref();
    let entity = baker.entity(TransformUsageFlags::NONE);
    baker.add(entity, Tower { stats })
}

#[test]
fn a_plugin_s_processor_is_cached_by_version_with_its_warnings() {
    let scratch = Scratch::with_scene(r#"(name: "A", components: [Sign(file: "a.txt")])"#);
    scratch.write("a.txt", "halt");
    let check = |plugin: Plugin| {
        scratch.project().plugin(plugin.warning("loud")).asset_cache(scratch.path("cache")).check().unwrap()
    };
    let first = || Plugin::new("signs").baker(bake_sign::<1>);
    for (plugin, jobs) in [(first(), 1), (first(), 0), (Plugin::new("signs").baker(bake_sign::<2>), 1)] {
        let report = check(plugin);
        assert_eq!(report.assets_processed, jobs);
        assert_contains(diagnostics_of(&report), "[loud]: in `a.txt`: this is loud");
    }
    let loaded = Loaded::from(&scratch.project().plugin(first()));
    assert_eq!(loaded.world.blob(loaded.get::<Tower>("A").stats).unwrap().title, "HALT");
    scratch.write("a.txt", "");
    assert_contains(diagnostics_of(&check(first())), "nothing to say");
}

/// If this fails, a processor's output has changed. Raise its `VERSION`, or caches will go on giving the old output.
#[test]
fn the_bundled_processors_make_what_their_versions_stand_for() {
    let noise = png(70, 66, |x, y| [3 * x as u8, 3 * y as u8, (x * y) as u8 | 128, (7 * x + y) as u8]);
    let objects = r#"(name: "A", components: [MeshRenderer(mesh: File("a.model"), material: (
        texture: "a.png", alpha: Mask(0.5), normal_texture: "a.png", occlusion_texture: "a.png", emissive_texture: "a.png",
    ))])"#;
    let loaded = Loaded::from(&with_model(objects, &[("a.png", &noise)], vec![hills(8, 3.0)]));
    let scene = scene(&plane(r#"texture: "a.png""#));
    let plain = Project::in_memory([("main.subscene.ron", scene.as_bytes()), ("a.png", &noise)]);
    let plain = Loaded::from(&plain.plugin(subscene_render::plugin()));
    let drawable = loaded.get::<Drawable>("A");
    let hashes = [drawable.mesh.to_bits(), drawable.material.to_bits(), plain.material("A").color_texture.to_bits()];
    assert_eq!(hashes, [9569329410735766919, 7756054015212792057, 11205790840004576796]);
}
