//! Small animated models, written here.

use serde_json::{Value, json};
use subscene_runtime::prelude::*;

#[derive(Clone)]
pub struct Model {
    pub json: Value,
    bytes: Vec<u8>,
}

pub fn turned_about_z(degrees: f32) -> [f32; 4] {
    Quat::from_rotation_z(degrees.to_radians()).into()
}

pub fn turned_about_y(degrees: f32) -> [f32; 4] {
    Quat::from_rotation_y(degrees.to_radians()).into()
}

impl Model {
    pub fn new(nodes: Value) -> Self {
        let json = json!({ "asset": { "version": "2.0" }, "nodes": nodes });
        Self { json, bytes: Vec::new() }
    }

    /// Appends to one of the file's lists, and returns the position.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    /// An accessor of floats, with so many to an element.
    pub fn floats(&mut self, lanes: usize, numbers: &[f32]) -> usize {
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(lanes - 1).unwrap_or(&"MAT4");
        let offset = self.bytes.len();
        self.bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        let count = numbers.len() / lanes;
        self.push(
            "accessors",
            json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape }),
        )
    }

    /// An accessor of these bytes. `fields` has its type and its count.
    pub fn accessor(&mut self, mut fields: Value, bytes: &[u8]) -> usize {
        fields["bufferView"] = 0.into();
        fields["byteOffset"] = self.bytes.len().into();
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.push("accessors", fields)
    }

    /// An accessor of `count` vectors, all zero but one.
    pub fn sparse(&mut self, count: usize, at: u32, vector: [f32; 3]) -> usize {
        let indices = json!({ "bufferView": 0, "byteOffset": self.bytes.len(), "componentType": 5125 });
        self.bytes.extend(at.to_le_bytes());
        let values = json!({ "bufferView": 0, "byteOffset": self.bytes.len() });
        self.bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
        let sparse = json!({ "count": 1, "indices": indices, "values": values });
        self.push("accessors", json!({ "componentType": 5126, "count": count, "type": "VEC3", "sparse": sparse }))
    }

    /// A mesh of one primitive. Each attribute has its name, its lanes and its numbers.
    pub fn mesh(&mut self, attributes: &[(&str, usize, &[f32])]) -> usize {
        let mut accessors = json!({});
        for (name, lanes, numbers) in attributes {
            accessors[name] = self.floats(*lanes, numbers).into();
        }
        self.push("meshes", json!({ "primitives": [{ "attributes": accessors }] }))
    }

    /// Adds a channel to the clip of this name, which is made if need be.
    pub fn curve(&mut self, clip: &str, node: usize, path: &str, interpolation: &str, times: &[f32], values: &[f32]) {
        let lanes = match path {
            "rotation" => 4,
            "weights" => 1,
            _ => 3,
        };
        let sampler = json!({ "input": self.floats(1, times), "output": self.floats(lanes, values), "interpolation": interpolation });
        let known = self.json["animations"].as_array().and_then(|all| all.iter().position(|each| each["name"] == clip));
        let position =
            known.unwrap_or_else(|| self.push("animations", json!({ "name": clip, "samplers": [], "channels": [] })));
        let animation = &mut self.json["animations"][position];
        let channel = json!({ "sampler": animation["channels"].as_array().unwrap().len(), "target": { "node": node, "path": path } });
        animation["samplers"].as_array_mut().unwrap().push(sampler);
        animation["channels"].as_array_mut().unwrap().push(channel);
    }

    /// A curve from one value to another in a second.
    pub fn ramp(&mut self, clip: &str, node: usize, path: &str, from: &[f32], to: &[f32]) {
        self.curve(clip, node, path, "LINEAR", &[0.0, 1.0], &[from, to].concat());
    }

    pub fn to_glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.bytes.len() }]);
        json["bufferViews"] = json!([{ "buffer": 0, "byteLength": self.bytes.len() }]);
        let mut text = json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let length = |bytes: usize| (bytes as u32).to_le_bytes();
        let header = [*b"glTF", length(2), length(28 + text.len() + self.bytes.len()), length(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &length(self.bytes.len()), b"BIN\0", &self.bytes].concat()
    }
}

pub const SHOULDER: usize = 1;
pub const ELBOW: usize = 2;
pub const HAND: usize = 3;
pub const SKIN: usize = 4;
pub const ARM_AT_REST: [[f32; 3]; 3] = [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [2.0, 0.0, 0.0]];

/// An arm along X, with joints at 0, 1 and 2. Its skin is one triangle, with a corner on each joint. It has no clips.
pub fn still_arm() -> Model {
    let mut model = Model::new(json!([
        { "name": "Rig", "children": [SHOULDER, SKIN] },
        { "name": "Shoulder", "children": [ELBOW] },
        { "name": "Elbow", "translation": [1, 0, 0], "children": [HAND] },
        { "name": "Hand", "translation": [1, 0, 0] },
        { "name": "Skin", "mesh": 0, "skin": 0 },
    ]));
    let joints = [[0.0; 4], [1.0, 0.0, 0.0, 0.0], [2.0, 0.0, 0.0, 0.0]];
    let weights = [[1.0, 0.0, 0.0, 0.0]; 3];
    model.mesh(&[
        ("POSITION", 3, ARM_AT_REST.as_flattened()),
        ("JOINTS_0", 4, joints.as_flattened()),
        ("WEIGHTS_0", 4, weights.as_flattened()),
    ]);
    let binds = [0.0, -1.0, -2.0].map(|x| Mat4::from_translation(Vec3::X * x).to_cols_array());
    let binds = model.floats(16, binds.as_flattened());
    model.push("skins", json!({ "joints": [SHOULDER, ELBOW, HAND], "inverseBindMatrices": binds }));
    model
}

/// In a second, `Raise` turns the shoulder a quarter turn up, `Bend` does that to the elbow, and `Walk` carries all 2 along Z.
pub fn arm() -> Model {
    let mut model = still_arm();
    model.ramp("Raise", SHOULDER, "rotation", &turned_about_z(0.0), &turned_about_z(90.0));
    model.ramp("Bend", ELBOW, "rotation", &turned_about_z(0.0), &turned_about_z(90.0));
    model.ramp("Walk", SHOULDER, "translation", &[0.0; 3], &[0.0, 0.0, 2.0]);
    model
}

pub const TRIANGLE: [[f32; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

/// `House/Door` at x = 5 has a triangle and a `Knob`. In a second, `Open` turns it a quarter turn, and `Turn` lifts `House/Sail` by 1.
pub fn house() -> Model {
    let mut model = Model::new(json!([
        { "name": "House", "translation": [2, 0, 0], "children": [1, 3] },
        { "name": "Door", "translation": [3, 0, 0], "mesh": 0, "children": [2] },
        { "name": "Knob", "translation": [1, 0, 0] },
        { "name": "Sail" },
    ]));
    model.mesh(&[("POSITION", 3, TRIANGLE.as_flattened())]);
    model.ramp("Open", 1, "rotation", &turned_about_y(0.0), &turned_about_y(90.0));
    model.ramp("Open", 1, "translation", &[3.0, 0.0, 0.0], &[3.0, 0.0, 0.0]);
    model.ramp("Turn", 3, "translation", &[0.0; 3], &[0.0, 1.0, 0.0]);
    model
}

/// A triangle with five morph targets. `Smile`, the last, lifts its second corner by 1, and the clip `Grin` applies that in a second.
pub fn face() -> Model {
    let mut model = Model::new(json!([{ "name": "Face", "mesh": 0 }]));
    model.mesh(&[("POSITION", 3, TRIANGLE.as_flattened())]);
    let forwards = json!({ "POSITION": model.floats(3, &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]) });
    let smile = json!({ "POSITION": model.floats(3, &[0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]) });
    let mesh = &mut model.json["meshes"][0];
    mesh["primitives"][0]["targets"] = json!([forwards, {}, {}, {}, smile]);
    mesh["extras"] = json!({ "targetNames": ["Pout", "a", "b", "c", "Smile"] });
    model.ramp("Grin", 0, "weights", &[0.0; 5], &[0.0, 0.0, 0.0, 0.0, 1.0]);
    model
}
