//! The default scene's nodes, as a tree whose names are fit for paths.

use std::collections::{HashMap, HashSet};

use subscene_baking::NewObject;
use subscene_runtime::glam::{Mat4, Quat, Vec3};
use subscene_runtime::transform::scale_rotation_position;

use crate::file::Gltf;
use crate::json::{self, item};

/// Deeper than this, a scene could not hold it.
const MOST_LEVELS: usize = 500;
/// An instance becomes an object, which takes as much memory as this many of an accessor's elements.
const ELEMENTS_PER_INSTANCE: usize = 32;

pub struct Node<'g> {
    pub name: String,
    /// Whether another export, with its siblings in another order, could give its name to one of those.
    pub is_named_by_position: bool,
    pub position: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
    pub mesh: Option<usize>,
    /// `None` for a GPU instance.
    pub source: Option<&'g json::Node>,
    pub children: Vec<Node<'g>>,
}

/// The second `Tree` among siblings becomes `Tree (2)`, or the next such name that none of them has.
fn make_unique(nodes: &mut [Node<'_>]) {
    let mut taken = HashSet::new();
    let mut shared = HashSet::new();
    for node in nodes.iter() {
        if !taken.insert(node.name.clone()) {
            shared.insert(node.name.clone());
        }
    }
    let mut seen = HashMap::<String, usize>::new();
    for node in nodes {
        node.is_named_by_position |= shared.contains(&node.name);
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
                name: if source.name.is_empty() { "Node".into() } else { NewObject::legal_name(&source.name) },
                is_named_by_position: false,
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
        let accessors = instancing.attributes.values().filter_map(|index| self.root.accessors.get(*index));
        let count = accessors.map(|accessor| accessor.count).max().unwrap_or(0);
        self.budget.spend(count.saturating_mul(ELEMENTS_PER_INSTANCE))?;
        let (positions, scales): (Vec<Vec3>, Vec<Vec3>) =
            (self.vectors::<3, _>(attribute("TRANSLATION"))?, self.vectors::<3, _>(attribute("SCALE"))?);
        let rotations: Vec<[f32; 4]> = self.vectors(attribute("ROTATION"))?;
        let instance = |index| {
            let rotation = unit(rotations.get(index).copied().map_or(Quat::IDENTITY, Quat::from_array))?;
            let position = positions.get(index).copied().unwrap_or_default();
            let scale = scales.get(index).copied().unwrap_or(Vec3::ONE);
            Ok(Node {
                name: format!("Instance {index}"),
                is_named_by_position: true,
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
    // glam adds the squares in another order on Arm.
    let [x, y, z, w] = rotation.to_array();
    Some(rotation / ((x * x + z * z) + (y * y + w * w)).sqrt())
        .filter(|rotation| rotation.is_finite())
        .ok_or_else(|| "a node's rotation is zero".into())
}
