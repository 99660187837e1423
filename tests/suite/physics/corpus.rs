//! A character in somebody else's level.

use std::collections::BTreeMap;

use subscene_baking::Project;
use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::Sim;
use crate::corpus::corpus;
use crate::support::*;

/// The long way round, from the start to the flag.
const ROUTE: [&str; 13] = [
    "platform",
    "platform-medium",
    "platform-medium2",
    "platform-falling",
    "platform-falling2",
    "platform4",
    "platform-grass-large-round2",
    "platform-medium4",
    "platform-falling3",
    "platform-grass-large-round",
    "platform2",
    "platform3",
    "platform-medium3",
];

/// The level, with a collider of its own meshes on each platform, and a controller on its player.
fn platformer(shape: &str) -> Sim {
    let folder = corpus().join("levels/platformer-models/scenes");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let path = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/");
        let mut bytes = std::fs::read(entry.path()).unwrap();
        if path.starts_with("objects/platform") {
            let solid = format!("usage: [Renderable], components: [Collider(shape: {shape})],");
            bytes = String::from_utf8(bytes).unwrap().replacen("usage: [Renderable],", &solid, 1).into();
        } else if path == "objects/player.prefab.ron" {
            let walker = "Mover, CharacterController(radius: 0.3, height: 1, gravity_factor: 2.5)]";
            bytes = String::from_utf8(bytes).unwrap().replacen("Mover]", walker, 1).into();
        }
        files.insert(path, bytes);
    }
    let project = Project::in_memory(files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice())))
        .plugins(bake_cli::bundled_plugins());
    Sim::running(Loaded::new(&project.to_library().unwrap(), "level"))
}

/// Steers to the middle of a platform, jumping at the edge of each. Returns whether it stands there.
fn go_to(sim: &mut Sim, platform: &str) -> bool {
    let goal = sim.position(platform);
    let [player, platform] = [sim.at("Player"), sim.at(platform)];
    for _ in 0..600 {
        let feet = sim.position("Player");
        let way = (goal - feet).with_y(0.0);
        let ahead = feet + way.normalize_or_zero() * 0.2 + Vec3::Y * 0.5;
        let is_at_edge = sim
            .physics()
            .cast_ray(ahead, Vec3::NEG_Y, 1.0, HitFilter::default().only(&|entity| entity != player))
            .is_none();
        let is_blocked = !sim.heard().bumps.is_empty();
        let character = sim.edit::<Character>("Player");
        let is_there = character.ground().is_some_and(|(ground, _)| ground == platform);
        if is_there && way.length() < 0.05 {
            return true;
        }
        character.walk = (way * 20.0).clamp_length_max(4.0);
        if !is_there && (is_at_edge || is_blocked) {
            character.jump(11.0);
        }
        sim.step(1);
    }
    false
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn a_character_crosses_the_platformer_on_its_models_own_meshes() {
    for shape in ["TriangleMesh()", "ConvexHull()", "ConvexParts()"] {
        let mut sim = platformer(shape);
        sim.step(50);
        for platform in ROUTE {
            assert!(
                go_to(&mut sim, &format!("World/{platform}")),
                "{shape}: to {platform}, at {}",
                sim.position("Player")
            );
        }
    }
}
