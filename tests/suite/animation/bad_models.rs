//! Damage to what moves is an error where a model is animated, and otherwise a warning.

use serde_json::json;
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated, with_model};
use crate::support::*;

#[track_caller]
fn assert_refused(model: &Model, subject: &str, cause: &str) {
    let still = with_model(model, r#"(prefab: "m.glb")"#).check().unwrap();
    assert!(!still.has_errors(), "{}", diagnostics_of(&still));
    let moving = animated(model, "").check().unwrap();
    for (report, start) in [(still, "warning[gltf-damage-skipped]"), (moving, "error")] {
        let shown = diagnostics_of(&report);
        let mut lines = shown.lines().filter(|line| line.starts_with(start));
        assert!(
            lines.clone().any(|line| line.contains(subject) && line.contains(cause)),
            "{subject} and {cause} are not in:\n{shown}"
        );
        assert_eq!(lines.nth(1), None, "{shown}");
    }
}

fn with_attribute(name: &str, numbers: [[f32; 4]; 3]) -> Model {
    let mut model = still_arm();
    model.json["meshes"][0]["primitives"][0]["attributes"][name] = model.floats(4, numbers.as_flattened()).into();
    model
}

#[test]
fn a_damaged_skin_is_reported_with_its_node() {
    let node = "the node `Skin`";
    assert_refused(&with_attribute("JOINTS_0", [[0.0; 4], [9.0; 4], [0.0; 4]]), node, "there is no joint 9");
    assert_refused(
        &with_attribute("WEIGHTS_0", [[1.0; 4], [1.0; 4], [0.0; 4]]),
        node,
        "the weights of its vertex 2 add up to zero",
    );
    assert_refused(&with_attribute("WEIGHTS_0", [[f32::NAN; 4]; 3]), node, "not finite");

    let mut model = still_arm();
    model.json["skins"][0]["joints"][2] = 77.into();
    assert_refused(&model, node, "there is no node 77");

    let mut model = still_arm();
    model.json["skins"][0]["inverseBindMatrices"] = model.floats(16, &Mat4::IDENTITY.to_cols_array()).into();
    assert_refused(&model, node, "too few inverse bind matrices");

    let mut model = still_arm();
    model.json["nodes"][0]["children"] = json!([SKIN]);
    model.json["nodes"][HAND]["children"] = json!([SHOULDER]);
    assert_refused(&model, node, "the skeleton has a cycle");

    let mut model = face();
    model.json["meshes"][0]["primitives"][0]["targets"][1] = json!({ "POSITION": model.floats(3, &[0.0; 3]) });
    assert_refused(&model, "the node `Face`", "in its morph target 1, it has 1 elements for 3 vertices");
}

/// The arm, with this many joints in all.
fn many_jointed(count: usize) -> Model {
    let mut model = arm();
    let extra: Vec<_> = (3..count).map(|_| model.push("nodes", json!({ "name": "Toe" }))).collect();
    model.json["nodes"][HAND]["children"] = json!(extra);
    model.json["skins"][0] = json!({ "joints": ([vec![SHOULDER, ELBOW, HAND], extra].concat()) });
    model
}

#[test]
fn a_skeleton_may_have_thousands_of_joints_and_no_more() {
    assert_eq!(Stage::new(&animated(&many_jointed(4095), r#"clip: "Raise""#)).step(0.5).corners().len(), 3);
    assert_refused(&many_jointed(4097), "the node `Skin`", "its skin has 4097 joints, and the limit is 4096");
}

#[test]
fn a_damaged_clip_is_reported_with_its_name_and_its_node() {
    let with_curve = |path, interpolation, times: &[f32], values: &[f32]| {
        let mut model = arm();
        model.curve("Bad", ELBOW, path, interpolation, times, values);
        model
    };
    let clip = "the clip `Bad`";
    let unordered = with_curve("scale", "LINEAR", &[0.0, 2.0, 1.0], &[1.0; 9]);
    assert_refused(
        &unordered,
        clip,
        "the `scale` of the node `Elbow`, the keys are out of order: one at 1 s follows one at 2 s",
    );
    assert_refused(
        &with_curve("scale", "CUBICSPLINE", &[0.0, 1.0], &[1.0; 6]),
        clip,
        "2 keys need 6 values, and have 2",
    );
    assert_refused(&with_curve("scale", "SMOOTH", &[0.0], &[1.0; 3]), clip, "`SMOOTH` is not an interpolation");
    assert_refused(&with_curve("scale", "LINEAR", &[], &[]), clip, "there are no keys");
    assert_refused(&with_curve("scale", "LINEAR", &[f32::INFINITY], &[1.0; 3]), clip, "not finite");
    assert_refused(&with_curve("rotation", "LINEAR", &[0.0], &[0.0; 4]), clip, "the key 0 is zero");
    for (key, value, cause) in
        [("sampler", json!(5), "there is no sampler 5"), ("target", json!("Elbow"), "it is not valid glTF")]
    {
        let mut model = with_curve("scale", "LINEAR", &[0.0], &[1.0; 3]);
        model.json["animations"][3]["channels"][0][key] = value;
        assert_refused(&model, clip, cause);
    }
    assert!(!animated(&unordered, r#"only: ["Raise"]"#).check().unwrap().has_errors());
}

#[test]
fn a_channel_that_cannot_be_used_is_left_out_with_a_warning() {
    let mut model = arm();
    model.ramp("Raise", SHOULDER, "rotation", &turned_about_z(0.0), &turned_about_z(10.0));
    model.ramp("Raise", HAND, "weights", &[0.0], &[1.0]);
    model.ramp("Raise", HAND, "pointer", &[0.0; 3], &[1.0; 3]);
    model.json["animations"][0]["channels"][3]["target"] =
        json!({ "path": "pointer", "extensions": { "KHR_animation_pointer": {} } });
    let project = animated(&model, "");
    let shown = diagnostics(&project);
    assert_eq!(shown.matches("warning[").count(), 3, "{shown}");
    for part in [
        "it is the second for the `rotation` of the node `Shoulder`",
        "no morph targets for",
        "`KHR_animation_pointer` is not imported",
    ] {
        assert_contains(&shown, part);
    }
    Stage::of(Loaded::from(&project)).show("Raise", 1.0).assert_corners(&[
        [0.0, 0.0, 1.0],
        [0.0, 1.0, 0.0],
        [0.0, 2.0, 0.0],
    ]);
}

#[test]
fn a_model_with_any_number_changed_bakes_or_is_refused_and_then_plays() {
    let mut random = fastrand::Rng::with_seed(18);
    for round in 0..150 {
        let mut glb = [arm, face, house][round % 3]().to_glb();
        let digits: Vec<_> = (20..glb.len()).filter(|at| glb[*at].is_ascii_digit()).collect();
        glb[digits[random.usize(..digits.len())]] = random.u8(b'0'..=b'9');
        let word = glb.len() - 4 * random.usize(1..20);
        glb[word..word + 4].copy_from_slice(&[3e38f32, -1e-40, 0.0, 7.0][random.usize(..4)].to_le_bytes());
        let project =
            crate::gltf::with_files(r#"(name: "M", prefab: "m.glb", components: [Animator])"#, [("m.glb", glb)]);
        let report = project.check().unwrap();
        assert!(!diagnostics_of(&report).contains("panicked"), "{}", diagnostics_of(&report));
        if !report.has_errors() {
            let mut stage = Stage::of(Loaded::from(&project));
            for clip in Vec::from_iter(stage.player().rig().clip_names().map(String::from)) {
                stage.show(&clip, 0.5);
            }
        }
    }
}
