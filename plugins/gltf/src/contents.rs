//! What `bake inspect` says of a model. It takes only the file's JSON.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use subscene_baking::BakeError;

use crate::directory::Directory;
use crate::hierarchy::Hierarchy;
use crate::json::{self, Root};
use crate::losses::Losses;
use crate::parse::parse;
use crate::{clips, instances};

/// Paths repeat their ancestors' names, so a small file could have a very large listing.
const MOST_PATH_BYTES: usize = 256 << 20;

/// A model's scenes, nodes, meshes, materials and clips, by the names that RON uses.
#[derive(Serialize, Default)]
pub struct Contents {
    scenes: Vec<Scene>,
    nodes: Vec<Node>,
    meshes: Vec<Mesh>,
    materials: Vec<Item>,
    clips: Vec<Clip>,
}

#[derive(Serialize)]
struct Scene {
    name: String,
    default: bool,
}

#[derive(Serialize)]
struct Node {
    /// Below the instance of its scene, for `overrides` and `Object(..)`.
    path: String,
    /// What follows `#` to place it alone.
    part: String,
    scene: Option<String>,
    mesh: Option<usize>,
    instances: Option<usize>,
    camera: bool,
    light: bool,
    skinned: bool,
    hidden: bool,
}

#[derive(Serialize)]
struct Item {
    number: usize,
    name: Option<String>,
}

#[derive(Serialize)]
struct Mesh {
    #[serde(flatten)]
    item: Item,
    triangles: usize,
    materials: BTreeSet<usize>,
}

#[derive(Serialize)]
struct Clip {
    #[serde(flatten)]
    item: Item,
    channels: usize,
    /// The time of its last key, if the file states that.
    seconds: Option<f64>,
}

impl Item {
    fn new(number: usize, name: &str) -> Self {
        Self { number, name: (!name.is_empty()).then(|| name.into()) }
    }

    /// How another item's line refers to it.
    fn brief(&self) -> String {
        self.name.as_ref().map_or(self.number.to_string(), |name| format!("{:?}", json::shortened(name)))
    }
}

fn triangles(primitive: &json::Primitive, root: &Root) -> usize {
    let accessor = primitive.indices.as_ref().or(primitive.attributes.get("POSITION"));
    let corners = accessor.and_then(|index| root.accessors.get(*index)).map_or(0, |accessor| accessor.count);
    match primitive.mode {
        None | Some(4) => corners / 3,
        Some(5 | 6) => corners.saturating_sub(2),
        Some(_) => 0,
    }
}

impl Contents {
    /// From the bytes of a `.glb` or `.gltf` file.
    pub fn of(bytes: &[u8]) -> Result<Self, BakeError> {
        let (root, _) = parse(bytes, &Losses::default())?;
        let mut contents = Self::default();
        contents.add_scenes_and_nodes(&root)?;
        for (number, mesh) in root.meshes.iter().enumerate() {
            let materials = mesh.primitives.iter().filter_map(|primitive| primitive.material);
            contents.meshes.push(Mesh {
                item: Item::new(number, &mesh.name),
                triangles: mesh.primitives.iter().map(|each| triangles(each, &root)).fold(0, usize::saturating_add),
                materials: materials.filter(|material| *material < root.materials.len()).collect(),
            });
        }
        for (number, material) in root.materials.iter().enumerate() {
            contents.materials.push(Item::new(number, &material.name));
        }
        for (number, (clip, name)) in root.animations.iter().zip(clips::names(&root)).enumerate() {
            let inputs = clip.samplers.as_array().into_iter().flatten().filter_map(|sampler| sampler["input"].as_u64());
            let ends = inputs.filter_map(|input| root.accessors.get(input as usize)?.max[0].as_f64());
            let seconds = ends.reduce(f64::max);
            contents.clips.push(Clip { item: Item::new(number, &name), channels: clip.channels.len(), seconds });
        }
        Ok(contents)
    }

    fn add_scenes_and_nodes(&mut self, root: &Root) -> Result<(), String> {
        let hierarchy = Hierarchy::new(root)?;
        let directory = Directory::new(&hierarchy);
        let mut path_bytes = 0;
        for entry in &directory.entries {
            if entry.is_scene {
                self.scenes.push(Scene { name: entry.named.name.clone(), default: entry.is_default });
                continue;
            }
            let (scenes, nodes): (Vec<_>, Vec<_>) = directory.lineage(entry).partition(|entry| entry.is_scene);
            path_bytes += directory.lineage(entry).map(|entry| entry.named.name.len() + 1).sum::<usize>();
            if path_bytes > MOST_PATH_BYTES {
                return Err(format!("its nodes' paths take more than the limit of {MOST_PATH_BYTES} bytes"));
            }
            let source = &root.nodes[entry.named.index];
            self.nodes.push(Node {
                path: Vec::from_iter(nodes.iter().rev().map(|entry| entry.named.name.as_str())).join("/"),
                part: directory.path_of(entry),
                scene: scenes.first().map(|scene| scene.named.name.clone()),
                mesh: hierarchy.nodes[entry.named.index].mesh,
                instances: source.extensions.instancing.as_ref().map(|instancing| instances::count(instancing, root)),
                camera: source.camera.is_some(),
                light: source.extensions.lights.light.is_some(),
                skinned: source.skin.is_some(),
                hidden: nodes.iter().any(|entry| hierarchy.nodes[entry.named.index].is_hidden),
            });
        }
        Ok(())
    }

    fn describe(&self, node: &Node) -> String {
        let mut notes = Vec::new();
        notes.extend(node.mesh.map(|mesh| format!("mesh {}", self.meshes[mesh].item.brief())));
        notes.extend(node.instances.map(|count| format!("{count} instances")));
        let flags =
            [(node.skinned, "skinned"), (node.camera, "camera"), (node.light, "light"), (node.hidden, "hidden")];
        notes.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, word)| word.to_owned()));
        if notes.is_empty() { format!("{:?}", node.part) } else { format!("{:?}: {}", node.part, notes.join(", ")) }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} {name:?}", self.number),
            None => write!(f, "{}", self.number),
        }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Scenes: {}", self.scenes.len())?;
        for scene in &self.scenes {
            writeln!(f, "  {:?}{}", scene.name, if scene.default { ": default" } else { "" })?;
        }
        writeln!(f, "Nodes: {}", self.nodes.len())?;
        for node in &self.nodes {
            writeln!(f, "  {}", self.describe(node))?;
        }
        writeln!(f, "Meshes: {}", self.meshes.len())?;
        for mesh in &self.meshes {
            write!(f, "  {}: {} triangle{}", mesh.item, mesh.triangles, if mesh.triangles == 1 { "" } else { "s" })?;
            for material in &mesh.materials {
                write!(f, ", material {}", self.materials[*material].brief())?;
            }
            writeln!(f)?;
        }
        writeln!(f, "Materials: {}", self.materials.len())?;
        for material in &self.materials {
            writeln!(f, "  {material}")?;
        }
        writeln!(f, "Clips: {}", self.clips.len())?;
        for clip in &self.clips {
            let length = clip.seconds.map_or(String::new(), |seconds| format!(", {seconds:.3} s"));
            writeln!(
                f,
                "  {}: {} channel{}{length}",
                clip.item,
                clip.channels,
                if clip.channels == 1 { "" } else { "s" }
            )?;
        }
        Ok(())
    }
}
