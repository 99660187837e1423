//! Real characters, against three.js's reading of them.

use std::collections::BTreeMap;

use subscene_animation::Animator;
use subscene_baking::Target;
use subscene_runtime::prelude::*;

use super::Stage;
use crate::corpus::{among, corpus};
use crate::gltf_poses::bounds_of;
use crate::support::*;

#[derive(serde::Deserialize)]
struct Expected {
    model: String,
    name: Option<String>,
    seconds: Option<f32>,
    min: [f32; 3],
    max: [f32; 3],
    area: f32,
    centroid: [f32; 3],
}

fn characters() -> BTreeMap<String, Vec<u8>> {
    shipped(&corpus().join("characters"))
}

fn placed(model: &str) -> String {
    format!(r#"(name: "M", prefab: {model:?}, components: [Animator])"#)
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn every_character_moves_as_in_three_js() {
    let files = characters();
    let rows: Vec<Expected> = serde_json::from_slice(&files["expected.json"]).unwrap();
    assert!(rows.len() >= 70);
    let mut worst = [0.0f32; 2];
    for rows in rows.chunk_by(|one, other| one.model == other.model) {
        let project = || among(&files, &placed(&rows[0].model));
        for project in [project(), project().target(Target::Desktop)] {
            let mut stage = Stage::of(Loaded::from(&project));
            for Expected { model, name, seconds, min, max, area, centroid } in rows {
                if let Some(clip) = name {
                    stage.show(clip, seconds.unwrap());
                }
                let corners = stage.corners();
                let triangles = corners.as_chunks::<3>().0;
                let area_of = |[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).length() / 2.0;
                let total: f32 = triangles.iter().map(area_of).sum();
                let moment: Vec3 = triangles.iter().map(|each| each.iter().sum::<Vec3>() / 3.0 * area_of(each)).sum();
                let bounds = bounds_of(&corners);
                let size = (Vec3::from(*max) - Vec3::from(*min)).max_element();
                let pairs = [(bounds.min, min), (bounds.max, max), (moment / total, centroid)];
                let astray =
                    pairs.map(|(ours, theirs)| ours.distance((*theirs).into()) / size).into_iter().fold(0.0, f32::max);
                let area_astray = (total / area - 1.0).abs();
                assert!(
                    astray <= 0.001 && area_astray <= 0.005,
                    "{model}, {name:?} at {seconds:?}: {astray} and {area_astray}"
                );
                worst = [worst[0].max(astray), worst[1].max(area_astray)];
            }
        }
    }
    println!(
        "{} rows; at worst {:.4}% of the size, and {:.4}% of the area",
        rows.len(),
        100.0 * worst[0],
        100.0 * worst[1]
    );
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_knight_is_twenty_entities_and_stays_within_its_baked_bounds() {
    let mut stage = Stage::new(&among(&characters(), &placed("kaykit/Knight.glb")));
    // Itself, six skinned meshes, nine props, and the four joints that those hang on.
    assert_eq!(stage.game.world.len(), 20);
    let rig = stage.game.world.blob(stage.game.get::<Animator>("M").rig).unwrap();
    let baked = rig.bounds();
    let clips: Vec<_> = rig.clip_names().map(|name| (name.to_owned(), rig.duration(name).unwrap())).collect();
    assert_eq!(clips.len(), 76);
    let mut reached = bounds_of(&stage.corners());
    for (clip, duration) in clips {
        for step in 0..=7 {
            reached = reached.union(bounds_of(&stage.show(&clip, duration * step as f32 / 7.0).corners()));
        }
    }
    assert_eq!(baked.union(reached), baked);
    assert!(baked.half_size().cmplt(1.5 * reached.half_size()).all(), "{baked:?} is far more than {reached:?}");
}
