//! A file's scenes and nodes, with names that are fit for paths.
//!
//! A fault in a node is kept with the node, and is an error only for whoever places that node.

use std::collections::{HashMap, HashSet};

use subscene_baking::NewObject;
use subscene_runtime::glam::DAffine3;

use crate::json::{Root, item};
use crate::pose::Pose;

/// Deeper than this, a scene could not hold it.
pub const MOST_LEVELS: usize = 500;

/// A scene or a node, as the list that has it calls it.
#[derive(Clone)]
pub struct Named {
    /// A position among the scenes, or the nodes. A damaged file's may be out of range.
    pub index: usize,
    pub name: String,
    /// Whether another export, with its siblings in another order, could give its name to one of those.
    pub is_named_by_position: bool,
}

pub struct Node {
    /// What a message calls it.
    pub subject: String,
    /// Or else what is wrong with the node.
    pub pose: Result<Pose, String>,
    /// From its space to the model's. `None` if it or an ancestor has a fault.
    pub world: Option<DAffine3>,
    pub parent: Option<usize>,
    pub children: Vec<Named>,
    /// A position in the model's meshes.
    pub mesh: Option<usize>,
    /// Whether it hides itself and its descendants.
    pub is_hidden: bool,
}

pub struct Hierarchy {
    /// The file's own, in its order, and then any GPU instances.
    pub nodes: Vec<Node>,
    pub scenes: Vec<Named>,
    /// The top nodes of each scene.
    pub roots: Vec<Vec<Named>>,
    /// The scene that the file names, or else its first.
    pub default_scene: Option<usize>,
    /// The nodes that have no parent, and are in no scene.
    pub loose: Vec<Named>,
}

/// A node, as a walk from some top nodes finds it.
pub struct Visit {
    pub node: usize,
    pub world: DAffine3,
    /// By itself, or by an ancestor.
    pub is_hidden: bool,
}

impl Named {
    fn new(index: usize, name: &str, otherwise: &str) -> Self {
        let name = if name.is_empty() { otherwise.into() } else { NewObject::legal_name(name) };
        Self { index, name, is_named_by_position: false }
    }
}

/// The second `Tree` among siblings becomes `Tree (2)`, or the next such name that none of them has.
pub fn make_unique(siblings: &mut [Named]) {
    let mut taken = HashSet::new();
    let mut shared = HashSet::new();
    for sibling in siblings.iter() {
        if !taken.insert(sibling.name.clone()) {
            shared.insert(sibling.name.clone());
        }
    }
    let mut seen = HashMap::<String, usize>::new();
    for sibling in siblings {
        sibling.is_named_by_position |= shared.contains(&sibling.name);
        let count = seen.entry(sibling.name.clone()).or_default();
        *count += 1;
        while *count > 1 {
            let numbered = format!("{} ({count})", sibling.name);
            if taken.insert(numbered.clone()) {
                sibling.name = numbered;
                break;
            }
            *count += 1;
        }
    }
}

/// Gives lists of nodes their names.
struct Namer<'r> {
    root: &'r Root,
    /// A file can list one long name very many times, and each is a copy.
    spare_bytes: usize,
}

impl Namer<'_> {
    fn name(&mut self, indices: &[usize]) -> Result<Vec<Named>, String> {
        let mut siblings = Vec::new();
        for &index in indices {
            let name = self.root.nodes.get(index).map_or("", |node| &node.name);
            let spare_bytes = self.spare_bytes.checked_sub(name.len());
            self.spare_bytes = spare_bytes.ok_or_else(|| {
                let subject = self.root.node_subject(index);
                format!("{subject} is listed too many times: repeated names are limited to 64 MiB")
            })?;
            siblings.push(Named::new(index, name, "Node"));
        }
        make_unique(&mut siblings);
        Ok(siblings)
    }
}

impl Hierarchy {
    pub fn new(root: &Root) -> Result<Self, String> {
        let name_bytes: usize = root.nodes.iter().map(|node| node.name.len()).sum();
        let mut namer = Namer { root, spare_bytes: name_bytes + (64 << 20) };
        let mut nodes = Vec::new();
        for (index, source) in root.nodes.iter().enumerate() {
            let mesh = source.mesh.map(|mesh| item(&root.meshes, mesh, "mesh").map(|_| mesh)).transpose();
            nodes.push(Node {
                subject: root.node_subject(index),
                pose: mesh.clone().and_then(|_| Pose::of(source)),
                world: None,
                parent: None,
                children: namer.name(&source.children)?,
                mesh: mesh.unwrap_or_default(),
                is_hidden: source.extensions.visibility.visible == Some(false),
            });
        }
        for (index, source) in root.nodes.iter().enumerate() {
            for &child in source.children.iter().filter(|child| **child < root.nodes.len()) {
                nodes[child].parent.get_or_insert(index);
            }
        }

        let mut scenes = Vec::new();
        let mut roots = Vec::new();
        for (index, scene) in root.scenes.iter().enumerate() {
            scenes.push(Named::new(index, &scene.name, "Scene"));
            roots.push(namer.name(&scene.nodes)?);
        }
        make_unique(&mut scenes);
        if let Some(index) = root.scene {
            item(&scenes, index, "scene")?;
        }
        let default_scene = root.scene.or((!scenes.is_empty()).then_some(0));
        let listed: HashSet<_> = root.scenes.iter().flat_map(|scene| &scene.nodes).collect();
        let loose: Vec<_> =
            (0..nodes.len()).filter(|index| nodes[*index].parent.is_none() && !listed.contains(index)).collect();

        let mut hierarchy = Self { nodes, scenes, roots, default_scene, loose: namer.name(&loose)? };
        hierarchy.find_worlds();
        Ok(hierarchy)
    }

    fn find_worlds(&mut self) {
        let parentless = (0..self.nodes.len()).filter(|index| self.nodes[*index].parent.is_none());
        let mut pending: Vec<_> = parentless.map(|index| (index, DAffine3::IDENTITY)).collect();
        while let Some((index, above)) = pending.pop() {
            let node = &mut self.nodes[index];
            let (Ok(pose), None) = (&node.pose, node.world) else { continue };
            let world = *node.world.insert(above * pose.matrix());
            for child in &self.nodes[index].children {
                if self.nodes.get(child.index).is_some_and(|node| node.parent == Some(index)) {
                    pending.push((child.index, world));
                }
            }
        }
    }

    /// The top nodes of what the whole file stands for. With no scene at all, that is every node that has no parent.
    pub fn default_roots(&self) -> &[Named] {
        self.default_scene.map_or(&self.loose, |scene| &self.roots[scene])
    }

    /// These nodes and their descendants, each before its children. If it succeeds, they are a tree with no faults.
    pub fn walk(&self, roots: &[Named]) -> Result<Vec<Visit>, String> {
        let mut visits: Vec<Visit> = Vec::new();
        let mut visited = HashSet::new();
        // Each with its depth, and its parent's position in `visits`.
        let mut pending: Vec<(usize, usize, Option<usize>)> =
            roots.iter().rev().map(|root| (root.index, 0, None)).collect();
        while let Some((index, depth, parent)) = pending.pop() {
            let parent = parent.map(|position| &visits[position]);
            let node = item(&self.nodes, index, "node").map_err(|cause| {
                format!("in {}: {cause}", parent.map_or("its scene", |parent| &self.nodes[parent.node].subject))
            })?;
            if !visited.insert(index) {
                return Err(format!("{} has two parents, or is its own ancestor", node.subject));
            } else if depth > MOST_LEVELS {
                return Err(format!("{} is more than {MOST_LEVELS} levels deep", node.subject));
            }
            let local = node.pose.as_ref().map_err(|cause| format!("in {}: {cause}", node.subject))?.matrix();
            let world = parent.map_or(local, |parent| parent.world * local);
            let is_hidden = node.is_hidden || parent.is_some_and(|parent| parent.is_hidden);
            pending.extend(node.children.iter().rev().map(|child| (child.index, depth + 1, Some(visits.len()))));
            visits.push(Visit { node: index, world, is_hidden });
        }
        Ok(visits)
    }
}
