//! The default scene's nodes, as a tree whose names are fit for paths.

use std::collections::{HashMap, HashSet};

use subscene_runtime::glam::{Mat3, Mat4, Quat, Vec3};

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

/// Exact, mirrors included, for any matrix that glTF allows.
fn decompose(matrix: Mat4) -> Result<(Vec3, Quat, Vec3), String> {
    let linear = Mat3::from_mat4(matrix);
    let mirror = Vec3::new(if linear.determinant() < 0.0 { -1.0 } else { 1.0 }, 1.0, 1.0);
    let scale = Vec3::from([0, 1, 2].map(|axis| linear.col(axis).length())) * mirror;
    let mut axes = [0, 1, 2].map(|axis| (linear.col(axis) * mirror[axis]).try_normalize());
    // An axis that is scaled to nothing may point anywhere that keeps the three at right angles.
    for axis in [0, 1, 2, 0, 1, 2] {
        let (next, last) = (axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
        axes[axis] = axes[axis]
            .or(next.zip(last).map(|(next, last)| next.cross(last)))
            .or(next.or(last).map(|other| other.any_orthonormal_vector()));
    }
    let basis = axes[0].zip(axes[1]).zip(axes[2]).map_or(Mat3::IDENTITY, |((x, y), z)| Mat3::from_cols(x, y, z));
    match (basis.transpose() * basis).abs_diff_eq(Mat3::IDENTITY, 1e-3) {
        true => Ok((matrix.w_axis.truncate(), Quat::from_mat3(&basis), scale)),
        false => Err("a node's matrix has shear, which glTF forbids; apply it to the mesh".into()),
    }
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
            let (position, rotation, scale) = match source.matrix {
                Some(matrix) => decompose(Mat4::from_cols_array(&matrix))?,
                None => (
                    source.translation.unwrap_or_default().into(),
                    source.rotation.map_or(Quat::IDENTITY, Quat::from_array),
                    source.scale.unwrap_or([1.0; 3]).into(),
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
