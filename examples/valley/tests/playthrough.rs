//! The bot plays the game as it ships, from a pack.

use std::fs;
use std::path::{Path, PathBuf};

use subscene_baking::{Compression, Packer, Project};
use subscene_physics::Physics;
use subscene_runtime::prelude::*;
use valley::bot::Bot;
use valley::components::{Chest, Grazer, Shrine};
use valley::rules::worth;
use valley::{Outcome, Valley, hero_position};

/// A copy of the game's sources, and of the models that it shares with the town.
struct Studio(tempfile::TempDir);

impl Studio {
    fn new() -> Outcome<Self> {
        let studio = Self(tempfile::tempdir()?);
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for folder in ["examples/valley/scenes", "scenes/town"] {
            for entry in walkdir::WalkDir::new(repository.join(folder)) {
                let entry = entry?;
                let copy = studio.path("").join(entry.path().strip_prefix(&repository)?);
                match entry.file_type().is_dir() {
                    true => fs::create_dir_all(copy)?,
                    false => drop(fs::copy(entry.path(), copy)?),
                }
            }
        }
        Ok(studio)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn edit(&self, file: &str, old: &str, new: &str) -> Outcome {
        let file = self.path("examples/valley/scenes").join(file);
        let text = fs::read_to_string(&file)?;
        assert!(text.contains(old), "{old}");
        Ok(fs::write(file, text.replace(old, new))?)
    }

    fn bake(&self) -> Outcome<Packer> {
        let project = Project::new(self.path("examples/valley/scenes")).assets(self.path("scenes/town"));
        let report = project.plugins(bake_cli::bundled_plugins()).build(self.path("baked"))?;
        assert!(report.diagnostics.is_empty(), "{}", report.diagnostics[0]);
        Ok(Packer::new(self.path("baked")).compression(Compression::Lz4))
    }
}

fn find(bot: &Bot, path: &str) -> Outcome<Entity> {
    Ok(bot.world.handle_of(bot.world.resource::<Valley>()?.0, path)?.ok_or(format!("there is no `{path}`"))?)
}

fn door_angle(bot: &Bot) -> Outcome<f32> {
    Ok(bot.world.resource::<Physics>()?.joint_state(find(bot, "Hut/Door")?).ok_or("the hinge does not act")?.position)
}

/// Each deer that is loaded, by its path.
fn deer(world: &World) -> Outcome<Vec<(String, Vec3)>> {
    let mut herd = Vec::new();
    for (entity, _, transform) in world.read::<(Entity, &Grazer, &LocalTransform)>()? {
        herd.push((world.path_of(entity).ok_or("a deer has no path")?, transform.position));
    }
    herd.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(herd)
}

fn play_to_the_far_chest(bot: &mut Bot) -> Outcome {
    bot.wait(10)?;
    bot.walk_to(-444.0, -1.5)?;
    assert_eq!(bot.interact()?, "You have found: Lantern");
    assert_eq!(bot.interact()?, "The chest is empty");

    bot.walk_to(-224.0, 0.0)?;
    bot.walk_to(-224.0, -3.6)?;
    assert!(door_angle(bot)?.abs() < 0.1);
    assert_eq!(bot.interact()?, "The door opens");
    bot.wait(90)?;
    bot.walk_to(-224.0, -9.5)?;
    assert_eq!(bot.interact()?, "You have found: Silver cup");
    bot.walk_to(-224.0, 0.0)?;

    bot.walk_to(224.0, -1.5)?;
    assert_eq!(bot.interact()?, "You have found: Crown");
    assert!(!bot.world.is_alive(find(bot, "Hut chest")?), "the hut has been unloaded");
    Ok(())
}

fn play_through(studio: &Studio) -> Outcome {
    studio.bake()?.write(studio.path("game.pack"))?;
    let library = Library::open(studio.path("game.pack"))?.strict();
    let mut bot = Bot::new(&library)?;
    play_to_the_far_chest(&mut bot)?;
    assert_eq!(worth(&bot.world)?, 35);
    assert_eq!(valley::save(&mut bot.world, &studio.path("1.save"))?, [""; 0]);
    assert!(bot.world.take_losses().is_empty());
    let position = hero_position(&bot.world)?;
    let herd = deer(&bot.world)?;

    studio.edit("valley.subscene.ron", r#"name: "Hut chest""#, r#"name: "Strongbox", was: "Hut chest""#)?;
    studio.edit("items/cup.ron", "worth: 10", "worth: 25")?;
    studio.bake()?.since(studio.path("game.pack")).write(studio.path("patch.pack"))?;
    let patched = library.with(studio.path("patch.pack"))?;

    let mut bot = Bot::new(&patched)?;
    assert_eq!(valley::resume(&mut bot.world, &studio.path("1.save"), &patched)?, [""; 0]);
    assert_eq!(hero_position(&bot.world)?, position);
    assert_eq!(deer(&bot.world)?, herd);
    assert_eq!(worth(&bot.world)?, 50);

    let mut as_baked = World::new();
    as_baked.load(&patched, "valley")?;
    let starts = deer(&as_baked)?;
    let cell = |position: Vec3| (position / 64.0).floor().with_y(0.0);
    let has_crossed = |(path, now): &(String, Vec3)| starts.iter().any(|it| it.0 == *path && cell(it.1) != cell(*now));
    assert!(herd.iter().any(has_crossed), "a deer has wandered into another section");

    bot.walk_to(-224.0, 0.0)?;
    assert!(door_angle(&bot)? > 1.4, "the door is still open");
    bot.walk_to(-224.0, -9.5)?;
    assert_eq!(bot.interact()?, "The chest is empty");
    let lid = bot.world.get::<Chest>(find(&bot, "Strongbox")?)?.lid;
    assert!(!bot.world.get::<LocalTransform>(lid)?.rotation.is_near_identity());
    bot.walk_to(-224.0, 0.0)?;

    bot.walk_to(448.0, -1.5)?;
    let flame = bot.world.get::<Shrine>(find(&bot, "Shrine")?)?.flame;
    assert!(bot.world.has::<Disabled>(flame));
    assert_eq!(bot.interact()?, "The shrine is lit. You have won");
    assert!(!bot.world.has::<Disabled>(flame));
    assert!(bot.world.take_losses().is_empty());
    for (path, position) in deer(&bot.world)? {
        assert!(position.y > -0.1, "{path} has fallen through the ground");
    }
    Ok(())
}

#[test]
fn a_save_goes_on_in_a_patched_valley_with_few_trees() -> Outcome {
    let studio = Studio::new()?;
    studio.edit("valley.subscene.ron", "count: 20000", "count: 200")?;
    studio.edit("valley.subscene.ron", "count: 180000", "count: 1000")?;
    studio.edit("valley.subscene.ron", "count: 120", "count: 24")?;
    studio.edit("project.settings.ron", "Desktop", r#"Desktop, allow: ["mostly-padding"]"#)?;
    play_through(&studio)
}

#[test]
#[ignore = "slow unless it is optimised; `.ci/valley` runs it"]
fn a_save_goes_on_in_the_whole_patched_valley() -> Outcome {
    let studio = Studio::new()?;
    play_through(&studio)?;
    let mut world = World::new();
    world.load(&Library::open(studio.path("game.pack"))?, "valley")?;
    assert!(world.len() >= 250_000, "{}", world.len());
    Ok(())
}
