//! Writes `scenes/town/villager.glb`: a skinned figure with a morph target and three clips.
//!
//! ```sh
//! cargo run --example make-villager
//! ```

use std::f32::consts::TAU;

use serde_json::{Value, json};
use subscene_runtime::prelude::*;

/// Each one's name, its parent, and its place in the model. The figure faces +Z.
const JOINTS: [(&str, Option<usize>, [f32; 3]); 12] = [
    ("Hips", None, [0.0, 0.9, 0.0]),
    ("Spine", Some(0), [0.0, 1.05, 0.0]),
    ("Head", Some(1), [0.0, 1.45, 0.0]),
    ("Arm.L", Some(1), [0.27, 1.38, 0.0]),
    ("Forearm.L", Some(3), [0.27, 1.1, 0.0]),
    ("Arm.R", Some(1), [-0.27, 1.38, 0.0]),
    ("Forearm.R", Some(5), [-0.27, 1.1, 0.0]),
    ("Hand.R", Some(6), [-0.27, 0.82, 0.0]),
    ("Thigh.L", Some(0), [0.1, 0.88, 0.0]),
    ("Shin.L", Some(8), [0.1, 0.46, 0.0]),
    ("Thigh.R", Some(0), [-0.1, 0.88, 0.0]),
    ("Shin.R", Some(10), [-0.1, 0.46, 0.0]),
];

const SKIN: [f32; 3] = [0.8, 0.5, 0.35];
const TUNIC: [f32; 3] = [0.08, 0.25, 0.55];
const TROUSERS: [f32; 3] = [0.2, 0.11, 0.05];
const STRAW: [f32; 3] = [0.8, 0.6, 0.15];
const BLACK: [f32; 3] = [0.01; 3];

fn joint(name: &str) -> usize {
    JOINTS.iter().position(|joint| joint.0 == name).expect("the joint is listed")
}

/// One circle of a limb: its height, its radius, and the two joints that share it equally.
type Ring<'a> = (f32, f32, [&'a str; 2]);

#[derive(Default)]
struct Mesh {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    colors: Vec<Vec3>,
    joints: Vec<[u8; 4]>,
    weights: Vec<Vec4>,
    /// What the morph target `Blink` adds.
    blink: Vec<Vec3>,
    indices: Vec<u16>,
}

impl Mesh {
    /// A shape of revolution about an upright line through `x` and `z`. Its rings go upwards.
    fn lathe(&mut self, [x, z]: [f32; 2], color: [f32; 3], rings: &[Ring<'_>]) {
        const SIDES: u16 = 10;
        for (number, (height, radius, holders)) in rings.iter().enumerate() {
            let below = rings[number.saturating_sub(1)];
            let above = rings[(number + 1).min(rings.len() - 1)];
            let first = self.positions.len() as u16;
            for side in 0..SIDES {
                let outwards = Quat::from_rotation_y(TAU * f32::from(side) / f32::from(SIDES)) * Vec3::Z;
                self.positions.push(Vec3::new(x, *height, z) + outwards * *radius);
                self.normals.push((outwards * (above.0 - below.0) + Vec3::Y * (below.1 - above.1)).normalize());
                self.colors.push(color.into());
                // glTF allows a vertex each joint only once.
                let [one, other] = holders.map(|name| joint(name) as u8);
                self.joints.push(if one == other { [one, 0, 0, 0] } else { [one, other, 0, 0] });
                self.weights.push(if one == other { Vec4::X } else { Vec4::new(0.5, 0.5, 0.0, 0.0) });
                self.blink.push(Vec3::ZERO);
                if number > 0 {
                    let [here, next] = [first + side, first + (side + 1) % SIDES];
                    self.indices.extend([here - SIDES, next - SIDES, next, here - SIDES, next, here]);
                }
            }
        }
    }

    fn eye(&mut self, x: f32) {
        let first = self.positions.len();
        let head = ["Head"; 2];
        self.lathe([x, 0.15], BLACK, &[(1.6, 0.0, head), (1.63, 0.025, head), (1.66, 0.0, head)]);
        for (change, position) in self.blink[first..].iter_mut().zip(&self.positions[first..]) {
            change.y = 0.9 * (1.63 - position.y);
        }
    }

    fn villager() -> Self {
        let mut mesh = Self::default();
        let [hips, spine, head] = ["Hips", "Spine", "Head"].map(|name| [name; 2]);
        let waist = ["Spine", "Hips"];
        mesh.lathe(
            [0.0; 2],
            TUNIC,
            &[(0.72, 0.0, hips), (0.72, 0.24, hips), (1.05, 0.19, waist), (1.36, 0.23, spine), (1.46, 0.0, spine)],
        );
        mesh.lathe([0.0; 2], SKIN, &[(1.43, 0.0, head), (1.49, 0.13, head), (1.6, 0.17, head), (1.72, 0.15, head)]);
        mesh.lathe([0.0; 2], STRAW, &[(1.72, 0.0, head), (1.71, 0.3, head), (1.75, 0.16, head), (1.88, 0.0, head)]);
        for (sign, side) in [(1.0, "L"), (-1.0, "R")] {
            let [arm, forearm, thigh, shin] = ["Arm", "Forearm", "Thigh", "Shin"].map(|limb| format!("{limb}.{side}"));
            let [upper, elbow, lower] = [[&*arm, &arm], [&arm, &forearm], [&forearm, &forearm]];
            let at = [0.27 * sign, 0.0];
            mesh.lathe(at, TUNIC, &[(0.9, 0.055, lower), (1.1, 0.06, elbow), (1.38, 0.07, upper), (1.44, 0.0, upper)]);
            mesh.lathe(at, SKIN, &[(0.77, 0.0, lower), (0.83, 0.06, lower), (0.91, 0.04, lower)]);
            let [upper, knee, lower] = [[&*thigh, &thigh], [&thigh, &shin], [&shin, &shin]];
            let leg =
                [(0.0, 0.0, lower), (0.0, 0.09, lower), (0.12, 0.065, lower), (0.46, 0.075, knee), (0.88, 0.09, upper)];
            mesh.lathe([0.1 * sign, 0.0], TROUSERS, &leg);
            mesh.eye(0.06 * sign);
        }
        mesh
    }
}

#[derive(Default)]
struct File {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl File {
    fn accessor(&mut self, bytes: &[u8], component_type: u32, shape: &str, count: usize) -> usize {
        self.views.push(json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len() }));
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let view = self.views.len() - 1;
        self.accessors
            .push(json!({ "bufferView": view, "componentType": component_type, "type": shape, "count": count }));
        view
    }

    fn floats<const N: usize>(&mut self, elements: impl IntoIterator<Item = impl Into<[f32; N]>>) -> usize {
        let elements: Vec<[f32; N]> = elements.into_iter().map(Into::into).collect();
        let bytes: Vec<_> = elements.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect();
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(N - 1).unwrap_or(&"MAT4");
        let accessor = self.accessor(&bytes, 5126, shape, elements.len());
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let of_lane = |lane| elements.iter().map(|element| element[lane]).reduce(pick).map(f64::from);
            self.accessors[accessor][key] = json!(Vec::from_iter((0..N).map(of_lane)));
        }
        accessor
    }

    fn primitive(&mut self, mesh: Mesh) -> Value {
        let indices: Vec<_> = mesh.indices.iter().flat_map(|index| index.to_le_bytes()).collect();
        json!({
            "attributes": {
                "JOINTS_0": self.accessor(mesh.joints.as_flattened(), 5121, "VEC4", mesh.joints.len()),
                "WEIGHTS_0": self.floats::<4>(mesh.weights),
                "POSITION": self.floats::<3>(mesh.positions),
                "NORMAL": self.floats::<3>(mesh.normals),
                "COLOR_0": self.floats::<3>(mesh.colors),
            },
            "indices": self.accessor(&indices, 5123, "SCALAR", mesh.indices.len()),
            "targets": [{ "POSITION": self.floats::<3>(mesh.blink) }],
            "material": 0,
        })
    }

    /// A clip of 24 keys a second. `pose` is given how far round the clip is, in radians.
    fn clip(&mut self, name: &str, seconds: f32, pose: fn(f32) -> Pose) -> Value {
        let gaps = (24.0 * seconds) as u16;
        let fractions = || (0..=gaps).map(|key| f32::from(key) / f32::from(gaps));
        let input = self.floats(fractions().map(|fraction| [fraction * seconds]));
        let poses: Vec<_> = fractions().map(|fraction| pose(fraction * TAU)).collect();
        let mut outputs = vec![
            (joint("Hips"), "translation", self.floats::<3>(poses.iter().map(|pose| pose.hips))),
            (JOINTS.len(), "weights", self.floats(poses.iter().map(|pose| [pose.blink]))),
        ];
        for (position, (name, _)) in poses[0].turns.iter().enumerate() {
            outputs.push((joint(name), "rotation", self.floats::<4>(poses.iter().map(|pose| pose.turns[position].1))));
        }
        let mut samplers = Vec::new();
        let mut channels = Vec::new();
        for (node, path, output) in outputs {
            channels.push(json!({ "sampler": samplers.len(), "target": { "node": node, "path": path } }));
            samplers.push(json!({ "input": input, "output": output }));
        }
        json!({ "name": name, "samplers": samplers, "channels": channels })
    }
}

struct Pose {
    hips: Vec3,
    blink: f32,
    turns: Vec<(&'static str, Quat)>,
}

fn idle(phase: f32) -> Pose {
    let turns = vec![
        ("Spine", Quat::from_rotation_x(0.03 * phase.sin())),
        ("Head", Quat::from_rotation_y(0.4 * phase.sin())),
        ("Arm.L", Quat::from_rotation_z(0.12 + 0.03 * phase.cos())),
        ("Arm.R", Quat::from_rotation_z(-0.12 - 0.03 * phase.cos())),
    ];
    let blink = (1.0 - 4.0 * (phase - 5.0).abs()).max(0.0);
    Pose { hips: Vec3::Y * (0.895 + 0.005 * phase.cos()), blink, turns }
}

/// Two steps, which carry the hips 1.4 forwards.
fn walk(phase: f32) -> Pose {
    let swing = phase.cos();
    let turns = vec![
        ("Spine", Quat::from_rotation_y(0.12 * swing)),
        ("Thigh.L", Quat::from_rotation_x(-0.42 * swing)),
        ("Thigh.R", Quat::from_rotation_x(0.42 * swing)),
        ("Shin.L", Quat::from_rotation_x(0.9 * (-phase.sin()).max(0.0))),
        ("Shin.R", Quat::from_rotation_x(0.9 * phase.sin().max(0.0))),
        ("Arm.L", Quat::from_rotation_x(0.5 * swing)),
        ("Arm.R", Quat::from_rotation_x(-0.5 * swing)),
        ("Forearm.L", Quat::from_rotation_x(-0.4 + 0.2 * swing)),
        ("Forearm.R", Quat::from_rotation_x(-0.4 - 0.2 * swing)),
    ];
    Pose { hips: Vec3::new(0.0, 0.9 - 0.06 * swing * swing, 1.4 * phase / TAU), blink: 0.0, turns }
}

fn wave(phase: f32) -> Pose {
    let turns = vec![
        ("Head", Quat::from_rotation_z(-0.1)),
        ("Arm.L", Quat::from_rotation_z(2.1)),
        ("Forearm.L", Quat::from_rotation_z(0.6 + 0.45 * (2.0 * phase).sin())),
    ];
    Pose { hips: Vec3::Y * 0.9, blink: 0.0, turns }
}

fn main() -> std::io::Result<()> {
    let mut nodes = Vec::new();
    for (index, (name, parent, place)) in JOINTS.into_iter().enumerate() {
        let offset = Vec3::from(place) - parent.map_or(Vec3::ZERO, |parent| JOINTS[parent].2.into());
        nodes.push(json!({ "name": name, "translation": offset.to_array() }));
        let children: Vec<_> = (0..JOINTS.len()).filter(|child| JOINTS[*child].1 == Some(index)).collect();
        if !children.is_empty() {
            nodes[index]["children"] = json!(children);
        }
    }
    nodes.push(json!({ "name": "Body", "mesh": 0, "skin": 0 }));

    let mut file = File::default();
    let inverse_binds = JOINTS.map(|(_, _, place)| Mat4::from_translation(-Vec3::from(place)).to_cols_array());
    let mut json = json!({
        "asset": { "version": "2.0" },
        "scene": 0,
        "scenes": [{ "nodes": [0, JOINTS.len()] }],
        "nodes": nodes,
        "materials": [{ "name": "Villager", "pbrMetallicRoughness": { "metallicFactor": 0 } }],
        "meshes": [{ "name": "Body", "primitives": [file.primitive(Mesh::villager())], "extras": { "targetNames": ["Blink"] } }],
        "skins": [{ "joints": Vec::from_iter(0..JOINTS.len()), "inverseBindMatrices": file.floats(inverse_binds) }],
        "animations": [file.clip("Idle", 3.0, idle), file.clip("Walk", 1.0, walk), file.clip("Wave", 1.5, wave)],
    });
    json["accessors"] = file.accessors.into();
    json["bufferViews"] = file.views.into();
    json["buffers"] = json!([{ "byteLength": file.bytes.len() }]);

    let mut text = json.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let header = [*b"glTF", length(2), length(28 + text.len() + file.bytes.len()), length(text.len()), *b"JSON"];
    let glb = [header.as_flattened(), &text, &length(file.bytes.len()), b"BIN\0", &file.bytes].concat();
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/town/villager.glb"), glb)
}
