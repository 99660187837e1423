//! Compressed clips, against a plain reading of glTF's rules.

use serde_json::json;
use subscene_animation::Animator;
use subscene_runtime::glam::{DAffine3, DQuat, DVec3, DVec4};
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated};
use crate::gltf::with_files;
use crate::support::*;

struct Keys {
    interpolation: &'static str,
    times: Vec<f32>,
    /// Each key's slope before it, value, and slope after it.
    values: Vec<[Vec4; 3]>,
}

impl Keys {
    fn random(random: &mut fastrand::Rng, path: &str, is_even: bool) -> Self {
        let interpolation = ["STEP", "LINEAR", "CUBICSPLINE"][random.usize(..3)];
        let mut keys = Self { interpolation, times: Vec::new(), values: Vec::new() };
        let size = [0.01, 0.2, 1.0][random.usize(..3)];
        let mut time = if is_even { 0.0 } else { 0.1 * random.f32() };
        for key in 0..random.usize(1..24) {
            let mut vector = || Vec4::from_array([(); 4].map(|()| size * (2.0 * random.f32() - 1.0)));
            let value = match path {
                "rotation" => (vector() + 0.5 * Vec4::W).normalize(),
                "scale" => 1.0 + 0.3 * vector(),
                _ => vector() + Vec4::X,
            };
            keys.values.push([vector(), value, vector()]);
            keys.times.push(if is_even { key as f32 / 30.0 } else { time });
            time += 0.01 + 0.2 * random.f32();
        }
        keys
    }

    fn at(&self, time: f32, is_rotation: bool) -> DVec4 {
        let next = self.times.iter().position(|key| *key > time);
        let key = |key: usize| self.values[key].map(|vector| vector.as_dvec4());
        let (before, after) = match next {
            None => return key(self.times.len() - 1)[1],
            Some(0) => return key(0)[1],
            Some(next) => (next - 1, next),
        };
        let gap = f64::from(self.times[after] - self.times[before]);
        let t = f64::from(time - self.times[before]) / gap;
        let [_, from, leaving] = key(before);
        let [arriving, to, _] = key(after);
        match self.interpolation {
            "STEP" => from,
            "LINEAR" if is_rotation => {
                DQuat::from_vec4(from).normalize().slerp(DQuat::from_vec4(to).normalize(), t).into()
            }
            "LINEAR" => from.lerp(to, t),
            _ => {
                let (square, cube) = (t * t, t * t * t);
                from * (2.0 * cube - 3.0 * square + 1.0)
                    + leaving * gap * (cube - 2.0 * square + t)
                    + to * (3.0 * square - 2.0 * cube)
                    + arriving * gap * (cube - square)
            }
        }
    }

    fn add_to(&self, model: &mut Model, node: usize, path: &str) {
        let runs = if self.interpolation == "CUBICSPLINE" { 0..3 } else { 1..2 };
        let lanes = if path == "rotation" { 4 } else { 3 };
        let vectors = self.values.iter().flat_map(|key| &key[runs.clone()]);
        let numbers: Vec<_> = vectors.flat_map(|vector| vector.to_array().into_iter().take(lanes)).collect();
        model.curve("Random", node, path, self.interpolation, &self.times, &numbers);
    }
}

/// Returns the clip's bytes.
fn check_random_clip(seed: u64, error: f32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let is_even = random.bool();
    let mut model = still_arm();
    let mut joints = Vec::new();
    for node in [SHOULDER, ELBOW, HAND] {
        joints.push(["rotation", "translation", "scale"].map(|path| {
            let keys = Keys::random(&mut random, path, is_even);
            keys.add_to(&mut model, node, path);
            keys
        }));
    }
    let settings = format!("Settings(clips: (error: {error}), meshes: (quantize: false))");
    let objects = r#"(name: "M", prefab: "m.glb", components: [Animator])"#;
    let mut stage =
        Stage::new(&with_files(objects, [("m.glb", model.to_glb()), ("project.settings.ron", settings.into())]));

    let key_times: Vec<_> = joints.iter().flatten().flat_map(|keys| keys.times.clone()).collect();
    let duration = key_times.iter().copied().fold(0.0, f32::max);
    for time in (0..60).map(|_| duration * random.f32()).chain(key_times) {
        let mut matrix = DAffine3::IDENTITY;
        let corners = stage.show("Random", time).corners();
        for (joint, [rotation, position, scale]) in joints.iter().enumerate() {
            let rotation = DQuat::from_vec4(rotation.at(time, true).normalize());
            let [position, scale] = [position, scale].map(|keys| keys.at(time, false).truncate());
            matrix *= DAffine3::from_scale_rotation_translation(scale, rotation, position);
            let expected =
                matrix.transform_point3(Vec3::from(ARM_AT_REST[joint]).as_dvec3() - DVec3::X * joint as f64).as_vec3();
            let astray = corners.iter().map(|corner| corner.distance(expected)).fold(f32::MAX, f32::min);
            assert!(astray <= error, "with the seed {seed}, joint {joint} is {astray} astray at {time}");
        }
    }
    let world = &stage.game.world;
    let clip = world.blob(stage.game.get::<Animator>("M").rig).unwrap().clip("Random").unwrap();
    world.blobs().data(clip.to_bits()).unwrap().bytes().len()
}

#[test]
fn any_mix_of_step_linear_and_cubic_keys_stays_within_the_error() {
    let seeds = std::env::var("SUBSCENE_CLIP_SEEDS").map_or(24, |count| count.parse().unwrap());
    for seed in 0..seeds {
        check_random_clip(seed, 0.0005);
    }
}

#[test]
fn a_greater_error_takes_less_room() {
    let [fine, usual, rough] = [0.00005, 0.0005, 0.02].map(|error| check_random_clip(3, error));
    assert!(fine > usual && usual > rough, "{fine}, {usual} and {rough}");
}

#[test]
fn a_sail_goes_all_the_way_round_and_a_cut_is_sharp() {
    let mut model = house();
    let turns = [0.0, 120.0, 240.0, 360.0, 480.0].map(turned_about_y);
    model.curve("Spin", 1, "rotation", "LINEAR", &[0.0, 1.0, 2.0, 3.0, 4.0], turns.as_flattened());
    let places = [[0.0; 3], [1.0, 0.0, 0.0], [50.0, 0.0, 0.0], [51.0, 0.0, 0.0]];
    model.curve("Cut", 3, "translation", "LINEAR", &[0.0, 1.0, 1.0, 2.0], places.as_flattened());
    model.curve("Early", 3, "translation", "LINEAR", &[-1.0, 1.0], places[..2].as_flattened());
    let mut stage = Stage::new(&animated(&model, ""));
    for step in 0..=40 {
        let expected = Quat::from_rotation_y((12.0 * step as f32).to_radians()) * Vec3::X + Vec3::X * 5.0;
        assert_near(stage.show("Spin", step as f32 / 10.0).position("M/House/Door/Knob"), expected, 1e-3);
    }
    assert_near(stage.show("Cut", 0.999).position("M/House/Sail"), (2.999, 0.0, 0.0), 1e-3);
    assert_near(stage.show("Cut", 1.001).position("M/House/Sail"), (52.001, 0.0, 0.0), 1e-3);
    assert_near(stage.show("Early", 1.0).position("M/House/Sail"), (2.5, 0.0, 0.0), 1e-3);
}

#[test]
fn a_mesh_that_grows_from_nothing_and_a_rig_in_centimetres_keep_the_error() {
    let mut model = arm();
    model.json["nodes"][0]["scale"] = json!([100, 100, 100]);
    model.json["nodes"][SHOULDER]["scale"] = json!([0, 0, 0]);
    model.ramp("Raise", SHOULDER, "scale", &[0.0; 3], &[0.01; 3]);
    let half = 0.5 * 0.5f32.sqrt();
    Stage::new(&animated(&model, "")).show("Raise", 0.5).assert_corners(&[
        [0.0, 0.0, 0.5],
        [half, half, 0.0],
        [2.0 * half, 2.0 * half, 0.0],
    ]);
}

#[test]
fn an_error_that_cannot_be_kept_is_reported() {
    let mut model = arm();
    model.ramp("Raise", SHOULDER, "translation", &[0.123; 3], &[3e9, 0.0, 0.0]);
    assert_contains(
        diagnostics(&animated(&model, "")),
        "warning[clip-error]: the clip `Raise` of `m.glb` moves the skin up to",
    );
}

/// If this fails, raise the processor's `VERSION`.
#[test]
fn the_same_clip_has_the_same_bytes_everywhere() {
    let mut model = still_arm();
    let keys: Vec<_> = (0..36).map(|number| (number * number % 17) as f32 / 16.0).collect();
    model.curve("Known", SHOULDER, "rotation", "CUBICSPLINE", &[0.0, 0.5, 1.0], &keys);
    model.curve("Known", ELBOW, "translation", "LINEAR", &[0.0, 0.25, 1.0], &keys[..9]);
    let loaded = Loaded::from(&animated(&model, ""));
    let clip = loaded.world.blob(loaded.get::<Animator>("M").rig).unwrap().clip("Known").unwrap();
    assert_eq!(format!("{:016x}", clip.to_bits()), "819a0e57c2969fff");
}
