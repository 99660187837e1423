//! The less common things that glTF allows of skins, morph targets and clips.

use serde_json::json;
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated, with_model};
use crate::gltf::with_files;
use crate::support::*;

const RAISED: [[f32; 3]; 3] = [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 2.0, 0.0]];

fn stage(model: &Model) -> Stage {
    Stage::new(&animated(model, ""))
}

fn normalised(component_type: u32, shape: &str, count: usize) -> serde_json::Value {
    json!({ "componentType": component_type, "type": shape, "count": count, "normalized": true })
}

#[test]
fn rotations_and_both_kinds_of_weights_may_be_normalised_integers() {
    let mut model = arm();
    let turns = [0i16, 0, 0, -32768, 0, 0, 23170, 23170].map(i16::to_le_bytes);
    model.json["animations"][0]["samplers"][0]["output"] =
        model.accessor(normalised(5122, "VEC4", 2), turns.as_flattened()).into();
    model.json["meshes"][0]["primitives"][0]["attributes"]["WEIGHTS_0"] =
        model.accessor(normalised(5121, "VEC4", 3), [[254, 0, 0, 0]; 3].as_flattened()).into();
    stage(&model).show("Raise", 1.0).assert_corners(&RAISED);

    let mut model = face();
    model.json["animations"][0]["samplers"][0]["output"] =
        model.accessor(normalised(5121, "SCALAR", 10), &[0, 0, 0, 0, 0, 0, 0, 0, 0, 51]).into();
    stage(&model).show("Grin", 1.0).assert_corners(&[[0.0; 3], [1.0, 0.2, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn a_clips_values_may_be_sparse() {
    let mut model = house();
    model.json["animations"][1]["samplers"][0]["output"] = model.sparse(2, 1, [0.0, 4.0, 0.0]).into();
    assert_near(stage(&model).show("Turn", 0.5).position("M/House/Sail"), (2.0, 2.0, 0.0), 1e-3);
}

#[test]
fn a_large_mesh_may_have_a_thousand_sparse_morph_targets() {
    const VERTICES: usize = 40_000;
    let mut model = Model::new(json!([{ "name": "Face", "mesh": 0 }]));
    let mut positions = TRIANGLE.to_vec();
    positions.resize(VERTICES, [0.0; 3]);
    model.mesh(&[("POSITION", 3, positions.as_flattened())]);
    let indices = model.accessor(json!({ "componentType": 5121, "type": "SCALAR", "count": 3 }), &[0, 1, 2]);
    let lift = json!({ "POSITION": model.sparse(VERTICES, 1, [0.0, 1.0, 0.0]) });
    model.json["meshes"][0]["primitives"][0]["indices"] = indices.into();
    model.json["meshes"][0]["primitives"][0]["targets"] = json!(vec![lift; 1000]);
    let mut weights = [0.0; 1000];
    weights[999] = 1.0;
    model.ramp("Grin", 0, "weights", &[0.0; 1000], &weights);
    stage(&model).show("Grin", 1.0).assert_corners(&[[0.0; 3], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]);

    let mut model = face();
    model.json["meshes"][0]["primitives"][0]["targets"][1] = json!({ "POSITION": model.sparse(3, 3, [1.0; 3]) });
    assert_contains(diagnostics(&animated(&model, "")), "a sparse index is out of range");
}

#[test]
fn cubic_weights_have_all_their_slopes_before_all_their_values() {
    let mut model = face();
    let smile = |weight| [0.0, 0.0, 0.0, 0.0, weight];
    let keys = [9.0, 0.0, 1.0, 0.0, 1.0, 9.0].map(smile);
    model.curve("Ease", 0, "weights", "CUBICSPLINE", &[0.0, 2.0], keys.as_flattened());
    stage(&model).show("Ease", 1.0).assert_corners(&[[0.0; 3], [1.0, 0.75, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn two_nodes_of_one_mesh_keep_their_own_weights() {
    let mut model = face();
    model.json["meshes"][0]["weights"] = json!([1, 0, 0, 0, 0]);
    model.push("nodes", json!({ "name": "Twin", "mesh": 0, "weights": [0, 0, 0, 0, -2] }));
    let twin = [[0.0; 3], [1.0, -2.0, 0.0], [0.0, 1.0, 0.0]];
    let mut stage = stage(&model);
    stage.assert_corners(&[twin, [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]].concat());
    stage.show("Grin", 1.0).assert_corners(&[twin, [[0.0; 3], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]].concat());
}

#[test]
fn one_mesh_may_hang_on_two_skins_that_share_joints_and_on_none() {
    let mut model = arm();
    model.push("skins", json!({ "joints": [HAND, ELBOW, SHOULDER] }));
    model.push("nodes", json!({ "name": "Reversed", "mesh": 0, "skin": 1, "translation": [7, 7, 7] }));
    model.push("nodes", json!({ "name": "Statue", "mesh": 0 }));
    let reversed = [[0.0, 2.0, 1.0], [0.0, 2.0, 0.0], [0.0, 2.0, 0.0]];
    stage(&model).show("Raise", 1.0).assert_corners(&[RAISED, reversed, ARM_AT_REST].concat());
}

#[test]
fn a_joint_may_be_a_matrix_that_mirrors() {
    let mut model = arm();
    let matrix = Mat4::from_translation(Vec3::X) * Mat4::from_scale(Vec3::splat(-1.0));
    model.json["nodes"][ELBOW] = json!({ "name": "Elbow", "matrix": matrix.to_cols_array(), "children": [HAND] });
    stage(&model).show("Raise", 1.0).assert_corners(&[[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0; 3]]);
}

#[test]
fn a_clip_may_scale_a_joint_through_zero() {
    let mut model = arm();
    model.ramp("Flip", ELBOW, "scale", &[1.0; 3], &[-1.0; 3]);
    let mut stage = stage(&model);
    stage.show("Flip", 0.5).assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]]);
    stage.show("Flip", 1.0).assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0; 3]]);
}

#[test]
fn a_joint_that_is_tiny_at_rest_keeps_the_error_when_a_clip_shows_it() {
    let mut model = arm();
    model.json["nodes"][SHOULDER]["scale"] = json!([1e-7, 1e-7, 1e-7]);
    model.ramp("Raise", SHOULDER, "scale", &[1e-7; 3], &[1.0; 3]);
    stage(&model).show("Raise", 1.0).assert_corners(&RAISED);
}

#[test]
fn morph_weights_keep_the_error_on_a_mesh_that_a_clip_enlarges() {
    let mut model = face();
    model.json["nodes"][0]["scale"] = json!([0.001, 0.001, 0.001]);
    model.ramp("Grow", 0, "scale", &[0.001; 3], &[20.0; 3]);
    model.ramp("Grow", 0, "weights", &[0.0; 5], &[0.0, 0.0, 0.0, 0.0, 0.3]);
    stage(&model).show("Grow", 1.0).assert_corners(&[[0.0; 3], [20.0, 6.0, 0.0], [0.0, 20.0, 0.0]]);
}

#[test]
fn namesakes_are_numbered_and_take_no_name_that_the_file_gives() {
    for (names, expected) in [
        (["Bone", "Bone", "Bone (2)"], ["Bone", "Bone (3)", "Bone (2)"]),
        (["", "", ""], ["Node", "Node (2)", "Node (3)"]),
        (["", "Node", ""], ["Node (2)", "Node", "Node (3)"]),
    ] {
        let mut model = arm();
        for (node, name) in [SHOULDER, ELBOW, HAND].into_iter().zip(names) {
            model.json["nodes"][node]["name"] = name.into();
        }
        let mut stage = stage(&model);
        stage.show("Raise", 1.0).assert_corners(&RAISED);
        assert_eq!(expected.map(|name| stage.player().rig().joint(name)), [Some(1), Some(2), Some(3)]);
    }
}

#[test]
fn weights_from_another_file_do_not_go_to_morph_targets_in_another_order() {
    let with_names = |names: [&str; 5]| {
        let mut model = face();
        model.json["meshes"][0]["extras"]["targetNames"] = json!(names);
        let objects = r#"(name: "M", prefab: "m.glb", components: [Animator(clips: { "Other": (file: "l.glb") })])"#;
        with_files(objects, [("m.glb", model.to_glb()), ("l.glb", face().to_glb())])
    };
    let reordered = with_names(["Smile", "a", "b", "c", "Pout"]);
    assert_contains(diagnostics(&reordered), "warning[clip-joints-missing]");
    Stage::of(Loaded::from(&reordered)).show("Other", 1.0).assert_corners(&TRIANGLE);

    let renamed = with_names(["Pout", "a", "b", "c", "Grin"]);
    Stage::new(&renamed).show("Other", 1.0).assert_corners(&[[0.0; 3], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn a_channel_with_no_node_is_left_out_and_the_warning_says_why() {
    let mut model = arm();
    model.ramp("Raise", ELBOW, "scale", &[1.0; 3], &[2.0; 3]);
    model.json["animations"][0]["channels"][1]["target"] = json!({ "path": "scale" });
    let project = animated(&model, "");
    assert_contains(diagnostics(&project), "a channel is left out, as it names no node");
    Stage::of(Loaded::from(&project)).show("Raise", 1.0).assert_corners(&RAISED);
}

#[test]
fn keys_may_be_single_or_days_apart_or_cut_at_the_start() {
    let mut model = house();
    let heights = |heights: &[f32]| Vec::from_iter(heights.iter().flat_map(|height| [0.0, *height, 0.0]));
    model.curve("Single", 3, "translation", "CUBICSPLINE", &[3.0], &heights(&[9.0, 1.0, 9.0]));
    model.curve("Slow", 3, "translation", "LINEAR", &[0.0, 0.001, 1e6], &heights(&[0.0, 1.0, 3.0]));
    model.curve("Cut", 3, "translation", "LINEAR", &[0.0, 0.0, 1.0], &heights(&[0.0, 5.0, 7.0]));
    let mut stage = stage(&model);
    for (clip, time, height) in
        [("Single", 0.0, 1.0), ("Slow", 0.0005, 0.5), ("Slow", 5e5, 2.0), ("Cut", 0.0, 0.0), ("Cut", 0.5, 6.0)]
    {
        assert_near(stage.show(clip, time).position("M/House/Sail"), (2.0, height, 0.0), 1e-3);
    }
}

#[test]
fn a_clip_whose_length_is_not_a_finite_number_is_refused() {
    for times in [[-3e38, 3e38], [f32::MAX; 2]] {
        let mut model = house();
        model.curve("Endless", 3, "translation", "LINEAR", &times, TRIANGLE[..2].as_flattened());
        assert_contains(diagnostics(&animated(&model, "")), "cannot be played, as it lasts longer");
        assert!(!with_model(&model, r#"(prefab: "m.glb")"#).check().unwrap().has_errors());
    }
}

#[test]
fn each_of_a_thousand_nodes_may_have_its_own_clip() {
    let mut model = Model::new(json!([{ "name": "Field", "children": Vec::from_iter(1..=1000) }]));
    for number in 1..=1000 {
        let node = model.push("nodes", json!({ "name": format!("Stalk {number}") }));
        model.curve(&format!("Lift {number}"), node, "translation", "STEP", &[0.0], &[0.0, number as f32, 0.0]);
    }
    assert_near(stage(&model).show("Lift 700", 0.0).position("M/Field/Stalk 700"), (0.0, 700.0, 0.0), 1e-3);
}

#[test]
fn a_hidden_skinned_mesh_stays_hidden_when_another_entity_draws_it() {
    let mut model = arm();
    let child = model.push("nodes", json!({ "name": "Badge" }));
    model.json["nodes"][SKIN]["children"] = json!([child]);
    model.json["nodes"][SKIN]["extensions"] = json!({ "KHR_node_visibility": { "visible": false } });
    stage(&model).show("Raise", 1.0).assert_corners(&[]);
}

#[test]
fn a_skin_whose_armature_is_scaled_to_nothing_at_rest_grows() {
    let mut model = arm();
    model.json["nodes"][0]["scale"] = json!([0, 0, 0]);
    model.ramp("Raise", 0, "scale", &[0.0; 3], &[1.0; 3]);
    Stage::of(Loaded::from(&animated(&model, ""))).show("Raise", 1.0).assert_corners(&RAISED);
}

#[test]
fn a_vertex_may_have_all_its_weight_in_its_third_set_of_joints() {
    let mut model = arm();
    let zeroes = model.floats(4, &[0.0; 12]);
    let attributes = &mut model.json["meshes"][0]["primitives"][0]["attributes"];
    for kind in ["JOINTS", "WEIGHTS"] {
        attributes[format!("{kind}_2")] = attributes[format!("{kind}_0")].take();
        attributes[format!("{kind}_1")] = zeroes.into();
        attributes[format!("{kind}_0")] = zeroes.into();
    }
    stage(&model).show("Raise", 1.0).assert_corners(&RAISED);
}

#[test]
fn a_step_is_taken_at_its_own_time_when_a_cubic_curve_adds_frames() {
    let mut model = house();
    // The middle key is so near the middle of the clip that the keys count as evenly spaced.
    let times = [0.0, 0.49998, 1.0];
    model.curve("Both", 3, "translation", "STEP", &times, TRIANGLE.as_flattened());
    let swing = [[0.0; 3], [0.0; 3], [0.0; 3], [0.0; 3], [1.0, 0.0, 0.0], [0.0; 3]];
    model.curve("Both", 2, "translation", "CUBICSPLINE", &[0.0, 1.0], swing.as_flattened());
    let mut stage = stage(&model);
    assert_near(stage.show("Both", 0.499).position("M/House/Sail"), (2.0, 0.0, 0.0), 1e-3);
    assert_near(stage.show("Both", times[1]).position("M/House/Sail"), (3.0, 0.0, 0.0), 1e-3);
}
