//! Reads bytes as things that a game and a faulty bake do, in any order. The fuzz target `sequence` shares this file.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use subscene_baking::Project;
use subscene_runtime::prelude::*;
use subscene_runtime::schema::image::{CHUNK_BYTES, HEADER_BYTES, MANIFEST_FILE, Manifest, blob_file, image_file};

type Files = BTreeMap<String, Vec<u8>>;

const DECLARATIONS: &str = r#"Components({
    "Door": (fields: { "open": Bool, "to": Entity }),
    "Lit": (fields: { "on": Bool }),
    "Stop": (kind: Buffer, capacity: 1, fields: { "at": Entity }),
    "Team": (kind: Shared, fields: { "id": U8 }),
    "Sign": (fields: { "text": Blob(String) }),
    "Wall": (fields: { "bricks": Array(U8, 2000), "lit": Bool }),
})"#;

/// Section 1 is large enough to be mapped.
fn scene(version: usize) -> String {
    let walls = "(components: [Wall]),".repeat(40 + version);
    let extra =
        ["", r#"(name: "Horn", usage: [Renderable]),"#, r#"(name: "Key", section: 3, components: [Lit]),"#][version];
    let section = if version == 2 { 0 } else { 2 };
    format!(
        r#"Subscene(objects: [
            (name: "Car", linked: true, usage: [Dynamic], components: [Door(to: Object("Far"))], children: [
                (name: "Wheel", usage: [Renderable], components: [Sign(text: "v{version}")]), {extra}]),
            (name: "Town", section: 1, children: [{walls}]),
            (name: "Far", section: {section}, components: [Team(id: {version}), Stop([(at: Object("Car")), (at: Prefab("orc.prefab.ron"))])]),
        ])"#
    )
}

static VERSIONS: LazyLock<Vec<Files>> = LazyLock::new(|| (0..3).map(bake).collect());

fn bake(version: usize) -> Files {
    let orc = "Prefab(components: [Lit], children: [(usage: [Renderable])])";
    let sources = [("a.components.ron", DECLARATIONS), ("orc.prefab.ron", orc), ("main.subscene.ron", &scene(version))];
    let out = tempfile::tempdir().unwrap();
    let report = Project::in_memory(sources).build(&out).unwrap();
    assert!(!report.has_errors(), "{:?}", report.diagnostics);
    let names: Vec<_> = Library::open(&out).unwrap().manifest().scenes[0].files().map(|(name, _)| name).collect();
    let names = names.into_iter().chain([MANIFEST_FILE.into()]);
    names.map(|name| (name.clone(), fs::read(out.path().join(name)).unwrap())).collect()
}

/// Two rows with one handle would lend out one of these twice.
#[derive(Component)]
#[component(sparse)]
struct Bag(Vec<u64>);

/// How often the interesting things happened, so that a test can tell that they did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub live_edits: u32,
    pub refusals: u32,
    pub steps_with_mapped_chunks: u32,
}

struct Choices<'a>(&'a [u8]);

impl Choices<'_> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn below(&mut self, limit: usize) -> usize {
        let number = if limit > 256 { u16::from_le_bytes([self.byte(), self.byte()]) } else { self.byte().into() };
        usize::from(number) % limit.max(1)
    }

    fn among<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).copied()
    }
}

/// Changes a byte of an image's record and makes its checksum fit, or changes a byte near the start of the front or of a chunk.
fn alter_image(image: &mut [u8], choices: &mut Choices<'_>) -> [u8; 32] {
    let record = u64::from_le_bytes(image[16..24].try_into().unwrap()) as usize;
    let at = match choices.below(3) {
        0 => HEADER_BYTES + choices.below(record),
        1 => HEADER_BYTES + record + choices.below(256),
        _ => (1 + choices.below(image.len() / CHUNK_BYTES)) * CHUNK_BYTES + choices.below(128),
    };
    if let Some(byte) = image.get_mut(at) {
        *byte ^= choices.byte();
    }
    let checksum = blake3::Hasher::new().update(&image[..24]).update(&image[HEADER_BYTES..][..record]).finalize();
    image[24..HEADER_BYTES].copy_from_slice(checksum.as_bytes());
    checksum.into()
}

/// As `bake` does, this never writes into a file that may be mapped.
fn replace(folder: &Path, name: &str, bytes: &[u8]) {
    fs::write(folder.join("new"), bytes).unwrap();
    // Windows refuses if the old one is mapped, and then that stays.
    let _ = fs::rename(folder.join("new"), folder.join(name));
}

fn publish(folder: &Path, choices: &mut Choices<'_>) {
    let mut files = VERSIONS[choices.below(VERSIONS.len())].clone();
    let mut manifest = Manifest::from_bytes(&files.remove(MANIFEST_FILE).unwrap()).unwrap();
    let sections = &mut manifest.scenes[0].sections;
    let chosen = choices.below(sections.len());
    let other = sections[choices.below(sections.len())].clone();
    let section = &mut sections[chosen];
    match choices.below(16) {
        0 => (section.entities, section.index_span) = (0, 0),
        1 => section.index_span = choices.below(2000) as u32,
        2 => section.entities = choices.byte().into(),
        3 => section.number = choices.below(5) as u32,
        4 => (section.image, section.bytes) = (other.image, other.bytes),
        5 => *section = subscene_runtime::schema::image::SectionEntry { number: section.number, ..other },
        6 => _ = sections.remove(chosen),
        7..=9 => {
            let mut image = files[&image_file(&section.image)].clone();
            section.image = alter_image(&mut image, choices);
            files.insert(image_file(&section.image), image);
        }
        10 => section.links = other.links,
        11 => {
            // Other imports for the same image, with a hash that fits.
            if let Some(links) = &mut section.links {
                let mut part = files[&blob_file(&links.file)][links.start as usize..][..links.len as usize].to_vec();
                part[choices.below(links.len as usize)] ^= choices.byte();
                links.hash = blake3::hash(&part).into();
                links.file = links.hash;
                links.start = 0;
                files.insert(blob_file(&links.file), part);
            }
        }
        _ => {}
    }
    for (name, bytes) in files {
        replace(folder, &name, &bytes);
    }
    replace(folder, MANIFEST_FILE, &manifest.to_bytes());
}

fn check(world: &mut World) {
    world.check_consistency().unwrap();
    let entities: Vec<_> = world.entities().collect();
    assert_eq!(entities.iter().collect::<HashSet<_>>().len(), entities.len(), "two rows have one handle");
    for bag in world.query::<&mut Bag>().unwrap() {
        bag.0.push(1);
    }
    for &entity in entities.iter().step_by(7) {
        drop(world.describe(entity));
    }
}

/// Any call may fail. None may panic, or leave the world inconsistent.
pub fn run(bytes: &[u8], tally: &mut Tally) {
    let choices = &mut Choices(bytes);
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_owned();
    fs::create_dir(root.join("images")).unwrap();
    fs::create_dir(root.join("blobs")).unwrap();
    publish(&root, choices);
    let is_mapped = choices.below(4) > 0;
    let library = if is_mapped {
        Library::open(root)
    } else {
        Library::from_storage(move |name: &str| fs::read(root.join(name)))
    };
    let Ok(mut library) = library else { return };
    let mut world = World::new();
    let mut scenes = Vec::new();
    while !choices.0.is_empty() {
        let scene = choices.among(&scenes);
        let entity = choices.among(&world.entities().collect::<Vec<_>>()).unwrap_or_default();
        let section = choices.below(4) as u32;
        match (choices.below(16), scene) {
            (0, _) => scenes.extend(world.load(&library, "main").inspect_err(|_| tally.refusals += 1)),
            (1, _) => scenes.extend(world.load_at(&library, "main", LocalTransform::at(Vec3::X))),
            (2, _) | (_, None) => scenes.extend(world.open_scene(&library, "main", None)),
            (3 | 4, Some(scene)) => _ = world.load_section(scene, section),
            (5, Some(scene)) => _ = world.request_scene(scene, 0),
            (6, _) => _ = world.stream(Duration::MAX),
            (7, Some(scene)) => _ = world.unload_section(scene, section),
            (8, Some(scene)) => _ = world.unload(scene),
            (9, _) => publish(folder.path(), choices),
            (10 | 11, _) => {
                publish(folder.path(), choices);
                match world.live_link(&mut library) {
                    Ok(changes) => tally.live_edits += u32::from(!changes.edited.is_empty()),
                    Err(_) => tally.refusals += 1,
                }
            }
            (12, _) => _ = (world.spawn(Bag(vec![7])), world.add(entity, Bag(vec![8]))),
            (13, _) => _ = world.destroy(entity),
            (14, Some(scene)) => _ = world.instantiate_into(entity, scene),
            _ => _ = world.set_active(entity, choices.below(2) == 0),
        }
        check(&mut world);
        tally.steps_with_mapped_chunks += u32::from(world.archetypes().any(|archetype| archetype.mapped_chunks > 0));
    }
    for scene in scenes {
        let _ = world.unload(scene);
    }
    check(&mut world);
}
