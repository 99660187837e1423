//! Where an animated model's vertices end up.

use serde_json::json;
use subscene_animation::{Animator, JointPose, MorphWeight, POSE, Posed};
use subscene_baking::Target;
use subscene_render::{Deformable, Drawable};
use subscene_runtime::WorldBounds;
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated, meshes, with_model};
use crate::support::*;

const ARM_RAISED: [[f32; 3]; 3] = [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 2.0, 0.0]];

#[test]
fn a_skin_follows_its_joints_with_a_target_and_without() {
    for project in [animated(&arm(), ""), animated(&arm(), "").target(Target::Desktop)] {
        let mut stage = Stage::new(&project);
        stage.assert_corners(&ARM_AT_REST);
        stage.show("Raise", 1.0).assert_corners(&ARM_RAISED);
        // A third of the way is 30°, which a straight line between the two rotations would miss.
        stage.show("Bend", 1.0 / 3.0).assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [1.866, 0.5, 0.0]]);
    }
}

#[test]
fn the_transform_of_a_skinned_meshs_node_does_not_count_even_if_that_has_children_or_moves() {
    let mut model = arm();
    let hat = model.push("nodes", json!({ "name": "Hat" }));
    model.json["nodes"][SKIN] =
        json!({ "name": "Skin", "mesh": 0, "skin": 0, "translation": [5, 0, 0], "children": [hat] });
    model.ramp("Raise", SKIN, "translation", &[5.0, 0.0, 0.0], &[9.0, 0.0, 0.0]);
    let mut stage = Stage::new(&animated(&model, ""));
    stage.show("Raise", 1.0).assert_corners(&ARM_RAISED);
    assert_near(stage.position("M/Rig/Skin/Hat"), (9.0, 0.0, 0.0), 1e-3);
}

#[test]
fn an_armature_that_is_scaled_or_animated_moves_the_skin_once() {
    let mut model = arm();
    model.json["nodes"][0]["scale"] = json!([2, 2, 2]);
    model.ramp("Raise", 0, "translation", &[0.0; 3], &[7.0, 0.0, 0.0]);
    let objects = r#"(name: "M", position: (0, 0, 10), prefab: "m.glb", components: [Animator])"#;
    let mut stage = Stage::new(&with_model(&model, objects));
    stage.show("Raise", 1.0).assert_corners(&[[7.0, 0.0, 12.0], [7.0, 2.0, 10.0], [7.0, 4.0, 10.0]]);
}

#[test]
fn eight_joints_hold_a_vertex_and_weights_are_made_to_add_up() {
    let mut model = arm();
    let joints = model.floats(4, &[[2.0, 7.0, 0.0, 0.0]; 3].concat());
    let weights = model.floats(4, &[[3.0, 0.0, 0.0, 0.0], [0.0; 4], [0.0; 4]].concat());
    let attributes = &mut model.json["meshes"][0]["primitives"][0]["attributes"];
    attributes["JOINTS_1"] = joints.into();
    attributes["WEIGHTS_1"] = weights.into();
    model.ramp("Reach", HAND, "translation", &[1.0, 0.0, 0.0], &[5.0, 0.0, 0.0]);
    let mut stage = Stage::new(&animated(&model, "").target(Target::Desktop));
    stage.show("Reach", 1.0).assert_corners(&[[3.0, 0.0, 1.0], [1.0, 0.0, 0.0], [6.0, 0.0, 0.0]]);
}

#[test]
fn vertices_that_differ_only_in_their_joints_are_not_welded() {
    let mut model = arm();
    model.json["meshes"] = json!([]);
    let joints = [[0.0; 4], [0.0; 4], [0.0; 4], [2.0; 4], [2.0; 4], [2.0; 4]];
    model.mesh(&[
        ("POSITION", 3, [TRIANGLE; 2].as_flattened().as_flattened()),
        ("JOINTS_0", 4, joints.as_flattened()),
        ("WEIGHTS_0", 4, [[1.0, 0.0, 0.0, 0.0]; 6].as_flattened()),
    ]);
    model.ramp("Reach", HAND, "translation", &[1.0, 0.0, 0.0], &[1.0, 0.0, 4.0]);
    let mut stage = Stage::new(&animated(&model, "").target(Target::Desktop));
    let moved = TRIANGLE.map(|[x, y, _]| [x, y, 4.0]);
    stage.show("Reach", 1.0).assert_corners(&[TRIANGLE, moved].concat());
}

#[test]
fn each_level_of_detail_and_each_material_is_skinned() {
    let objects = r#"(name: "M", prefab: "m.glb", components: [Animator, LodGroup(distances: [5], simplify: [0.5])],
        overrides: { "Rig/Skin": (components: [MeshRenderer(materials: [(), (color: (1, 0, 0))])]) })"#;
    let mut stage = Stage::new(&with_model(&arm(), objects).target(Target::Desktop));
    stage.show("Raise", 1.0).assert_corners(&[ARM_RAISED; 2].concat());
    assert_eq!(stage.game.world.read::<(&Drawable, &Deformable)>().unwrap().count(), 4);
}

#[test]
fn normals_stay_at_right_angles_to_a_skin_that_is_stretched_or_mirrored() {
    let mut model = arm();
    model.json["meshes"] = json!([]);
    let slanted = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let on_shoulder = [[1.0, 0.0, 0.0, 0.0]; 3];
    model.mesh(&[
        ("POSITION", 3, slanted.as_flattened()),
        ("JOINTS_0", 4, &[0.0; 12]),
        ("WEIGHTS_0", 4, on_shoulder.as_flattened()),
    ]);
    model.ramp("Warp", SHOULDER, "scale", &[4.0, 1.0, 1.0], &[-2.0, 1.0, 1.0]);
    let mut stage = Stage::new(&animated(&model, ""));
    for time in [0.0, 1.0] {
        let mesh = meshes(&stage.show("Warp", time).game.world).remove(0);
        let [a, b, c] = [0, 1, 2].map(|corner| mesh.positions[mesh.indices[corner] as usize]);
        assert_near(mesh.normals[0], (b - a).cross(c - a).normalize(), 1e-3);
        assert!(mesh.normals[0].y > 0.0);
    }
}

#[test]
fn morph_targets_follow_a_clip_and_turn_flat_normals() {
    let mut model = face();
    model.json["nodes"][0]["weights"] = json!([1, 0, 0, 0, 0]);
    for project in [animated(&model, ""), animated(&model, "").target(Target::Desktop)] {
        let mut stage = Stage::new(&project);
        stage.assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
        assert_near(meshes(&stage.game.world)[0].normals[0], Vec3::ONE.normalize(), 0.02);
        stage.show("Grin", 0.5).assert_corners(&[[0.0; 3], [1.0, 0.5, 0.0], [0.0, 1.0, 0.0]]);
    }
}

#[test]
fn a_mesh_is_morphed_before_it_is_skinned() {
    let mut model = arm();
    let longer = model.floats(3, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    model.json["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": longer }]);
    model.ramp("Raise", SKIN, "weights", &[0.0], &[3.0]);
    Stage::new(&animated(&model, "")).show("Raise", 1.0).assert_corners(&[
        [0.0, 0.0, 1.0],
        [0.0, 1.0, 0.0],
        [0.0, 5.0, 0.0],
    ]);
}

#[test]
fn a_game_sets_a_morph_target_by_name() {
    fn smile(faces: Query<(&Animator, &mut Buffer<MorphWeight>)>, blobs: &Blobs) {
        for (animator, weights) in faces {
            for position in blobs.get(animator.rig).unwrap().morph_targets("Smile") {
                weights[position].weight += 0.25;
            }
        }
    }
    let mut stage = Stage::new(&animated(&face(), ""));
    stage.schedule.add(POSE, smile);
    stage.step(0.1).step(0.1).assert_corners(&[[0.0; 3], [1.0, 0.25, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn a_game_changes_a_pose_and_the_bounds_grow_to_hold_it() {
    fn stretch(arms: Query<(&Animator, &mut Buffer<JointPose>)>, blobs: &Blobs) {
        for (animator, pose) in arms {
            let rig = blobs.get(animator.rig).unwrap();
            let hand = rig.joint("Hand").unwrap();
            assert_near(rig.matrix_of(hand, pose).w_axis.truncate(), (0.0, 2.0, 0.0), 1e-3);
            pose[hand].position.z += 50.0;
        }
    }
    let mut stage = Stage::new(&animated(&arm(), ""));
    stage.show("Raise", 1.0).schedule.add(POSE, stretch);
    stage.step(0.1).step(0.1).assert_corners(&[[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 2.0, 50.0]]);
}

#[test]
fn baked_bounds_hold_every_moment_of_every_clip() {
    let mut model = arm();
    // Only between its keys does this reach down, and only for an instant does this reach back.
    model.ramp("Swing", SHOULDER, "rotation", &turned_about_z(-10.0), &turned_about_z(-170.0));
    let spike = [[0.0; 3], [0.0, 0.0, -9.0], [0.0; 3]];
    model.curve("Flicker", SHOULDER, "translation", "STEP", &[0.0, 0.501, 0.502], spike.as_flattened());
    let loaded = Loaded::from(&animated(&model, ""));
    let bounds = loaded.get::<WorldBounds>("M/Rig/Skin").aabb;
    assert_near(bounds.min, loaded.get::<Posed>("M").bounds.min, 1e-5);
    for point in [[0.0, -2.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0], [2.0, 0.0, -9.0]] {
        assert_eq!(bounds.distance(point.into()), 0.0, "{point:?} is outside {bounds:?}");
    }
    assert!(bounds.max.y < 4.0);
}
