//! The default scene's nodes, as a tree whose names are fit for paths.

use std::collections::{HashMap, HashSet};

use subscene_runtime::glam::{Mat4, Quat, Vec3};
use subscene_runtime::transform::scale_rotation_position;

use crate::file::Gltf;
use crate::json::{self, item};

/// Deeper than this, a scene could not hold it.
const MOST_LEVELS: usize = 500;

pub struct Node<'g> {
    pub name: String,
    pub position: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
    pub mesh: Option<usize>,
    /// `None` for a GPU instance.
    pub source: Option<&'g json::Node>,
    pub children: Vec<Node<'g>>,
}

/// A name that a scene allows. One that is allowed already is kept.
fn legal(name: &str) -> String {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_reserved = matches!(name, "." | "..")
        || name.strip_prefix('#').is_some_and(is_number)
        || name.rsplit_once('+').is_some_and(|(_, end)| is_number(end));
    if name.is_empty() { "Node".into() } else { name.replace('/', "_") + if is_reserved { "_" } else { "" } }
}

/// The second `Tree` among siblings becomes `Tree (2)`, or the next such name that none of them has.
fn make_unique(nodes: &mut [Node<'_>]) {
    let (mut taken, mut seen): (HashSet<_>, HashMap<String, usize>) =
        (nodes.iter().map(|node| node.name.clone()).collect(), HashMap::new());
    for node in nodes {
        let count = seen.entry(node.name.clone()).or_default();
        *count += 1;
        while *count > 1 {
            let numbered = format!("{} ({count})", node.name);
            if taken.insert(numbered.clone()) {
                node.name = numbered;
                break;
            }
            *count += 1;
        }
    }
}

impl Gltf<'_> {
    /// The scene that the file names, or else its first.
    pub fn scene(&self) -> Result<Option<&json::Scene>, String> {
        self.root.scene.map_or(Ok(self.root.scenes.first()), |index| item(&self.root.scenes, index, "scene").map(Some))
    }

    /// With no scene at all, every node that has no parent.
    pub fn nodes(&self) -> Result<Vec<Node<'_>>, String> {
        let parentless = || {
            let children: HashSet<_> = self.root.nodes.iter().flat_map(|node| &node.children).collect();
            (0..self.root.nodes.len()).filter(|node| !children.contains(node)).collect()
        };
        let roots: Vec<_> = self.scene()?.map_or_else(parentless, |scene| scene.nodes.clone());
        self.siblings(&roots, Vec::new(), &mut HashSet::new(), 0)
    }

    fn siblings<'g>(
        &'g self,
        indices: &[usize],
        instances: Vec<Node<'g>>,
        visited: &mut HashSet<usize>,
        depth: usize,
    ) -> Result<Vec<Node<'g>>, String> {
        let mut nodes = Vec::new();
        for &index in indices {
            if !visited.insert(index) || depth > MOST_LEVELS {
                return Err(format!(
                    "the node {index} has two parents, is its own ancestor, or is more than {MOST_LEVELS} levels deep"
                ));
            }
            let source = item(&self.root.nodes, index, "node")?;
            let (scale, rotation, position) = match source.matrix {
                Some(matrix) => scale_rotation_position(&Mat4::from_cols_array(&matrix), 1e-3)
                    .ok_or("a node's matrix has shear, which glTF forbids; apply it to the mesh")?,
                None => (
                    source.scale.unwrap_or([1.0; 3]).into(),
                    source.rotation.map_or(Quat::IDENTITY, Quat::from_array),
                    source.translation.unwrap_or_default().into(),
                ),
            };
            let instancing = source.extensions.instancing.as_ref();
            let instances = instancing.map_or(Ok(Vec::new()), |instancing| self.instances(instancing, source.mesh))?;
            let children = self.siblings(&source.children, instances, visited, depth + 1)?;
            let mesh = source.mesh.filter(|_| instancing.is_none());
            nodes.push(Node {
                name: legal(&source.name),
                position,
                rotation: unit(rotation)?,
                scale,
                mesh,
                source: Some(source),
                children,
            });
        }
        nodes.extend(instances);
        make_unique(&mut nodes);
        Ok(nodes)
    }

    fn instances(&self, instancing: &json::Instancing, mesh: Option<usize>) -> Result<Vec<Node<'_>>, String> {
        let attribute = |name| instancing.attributes.get(name);
        let (positions, scales): (Vec<Vec3>, Vec<Vec3>) =
            (self.vectors::<3, _>(attribute("TRANSLATION"))?, self.vectors::<3, _>(attribute("SCALE"))?);
        let rotations: Vec<[f32; 4]> = self.vectors(attribute("ROTATION"))?;
        let instance = |index| {
            let rotation = unit(rotations.get(index).copied().map_or(Quat::IDENTITY, Quat::from_array))?;
            let (position, scale) =
                (positions.get(index).copied().unwrap_or_default(), scales.get(index).copied().unwrap_or(Vec3::ONE));
            Ok(Node {
                name: format!("Instance {index}"),
                position,
                rotation,
                scale,
                mesh,
                source: None,
                children: Vec::new(),
            })
        };
        (0..positions.len().max(scales.len()).max(rotations.len())).map(instance).collect()
    }
}

fn unit(rotation: Quat) -> Result<Quat, String> {
    Some(rotation.normalize()).filter(|rotation| rotation.is_finite()).ok_or_else(|| "a node's rotation is zero".into())
}
