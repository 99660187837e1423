//! Plays a little, saves, lets the designer patch the level, and resumes.

use std::error::Error;
use std::path::Path;

use subscene_baking::{Plugin, Project, TransformUsageFlags};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
struct Chest {
    coins: u32,
    size: u32,
}

const RELEASED: &str = r#"Subscene(objects: [
    (name: "Box", section: 1, components: [Chest(coins: 9, size: 1)]),
    (name: "Urn", section: 1, components: [Chest(coins: 5, size: 1)]),
])"#;

/// The box is larger and has a new name, the urn is gone, and there is a barrel.
const PATCHED: &str = r#"Subscene(objects: [
    (name: "Barrel", section: 1, components: [Chest(coins: 3, size: 2)]),
    (name: "Coffer", was: "Box", section: 1, components: [Chest(coins: 9, size: 4)]),
])"#;

fn bake(folder: &Path, level: &str) -> Result<Library> {
    std::fs::create_dir_all(folder.join("scenes"))?;
    std::fs::write(folder.join("scenes/cellar.subscene.ron"), level)?;
    let plugin = Plugin::new("game").component::<Chest>(TransformUsageFlags::NONE);
    let report = Project::new(folder.join("scenes")).plugin(plugin).build(folder.join("baked"))?;
    if report.has_errors() {
        return Err("the level does not bake".into());
    }
    Ok(Library::open(folder.join("baked"))?)
}

fn play_and_save(library: &Library, file: &Path) -> Result<()> {
    let mut world = World::new();
    let cellar = world.load(library, "cellar")?;
    world.keep_state(cellar)?;
    for chest in world.query::<&mut Chest>()? {
        chest.coins = 0;
    }
    // The player walks away, and the chests stay empty.
    world.unload_section(cellar, 1)?;
    Ok(world.save()?.with_header("Both chests emptied").write(file)?)
}

fn resume(library: &Library, file: &Path) -> Result<Vec<String>> {
    let mut world = World::new();
    world.register::<Chest>()?;
    let resumed = world.resume(&Save::read(file)?, library)?;
    world.load_section(resumed.scene("cellar").ok_or("the save is of another level")?, 1)?;

    let mut lines = Vec::new();
    for (entity, chest) in world.read::<(Entity, &Chest)>()? {
        lines.push(format!("{}: {chest:?}", world.path_of(entity).unwrap_or_default()));
    }
    lines.extend(resumed.losses.iter().map(|loss| format!("lost: {loss}")));
    Ok(lines)
}

fn run() -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("1.save");
    play_and_save(&bake(folder.path(), RELEASED)?, &file)?;
    println!("{}", Save::read(&file)?);
    resume(&bake(folder.path(), PATCHED)?, &file)
}

fn main() -> Result<()> {
    for line in run()? {
        println!("{line}");
    }
    Ok(())
}

#[test]
fn the_coffer_is_empty_and_larger() {
    let lines = run().unwrap();
    assert_eq!(lines[..2], ["Barrel: Chest { coins: 3, size: 2 }", "Coffer: Chest { coins: 0, size: 4 }"]);
    assert!(lines[2].starts_with("lost: cellar: Urn"), "{lines:?}");
}
