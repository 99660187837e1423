//! A glTF file as a prefab. The root's children are a scene's top nodes, or the one node that was asked for.

use std::sync::OnceLock;

use subscene_baking::{BakeError, Importer, NewObject, TransformUsageFlags};
use subscene_runtime::glam::{DAffine3, DVec3};

use crate::components::{ComponentMaker, Components, EXTRA_WRONG};
use crate::directory::Directory;
use crate::file::Gltf;
use crate::hierarchy::{Hierarchy, Named};
use crate::json::{Root, shortened, subject};
use crate::losses::DAMAGE_SKIPPED;
use crate::model::arrange;
use crate::motion;
use crate::optics::light_kind;
use crate::pose::Pose;

pub const NOT_PLACED: &str = "gltf-not-placed";

/// All that it takes to make objects of any part of a file, once the file itself is closed.
struct Blueprint {
    hierarchy: Hierarchy,
    /// Each node's, or what is wrong with them.
    of_nodes: Vec<Result<Components, String>>,
    of_scenes: Vec<Components>,
    /// A component for each root, if the file has anything that moves.
    motion_mark: Option<String>,
    /// Made for the first part that is asked for.
    directory: OnceLock<Directory>,
}

pub fn import_gltf(importer: &mut Importer<'_>) -> Result<NewObject, BakeError> {
    let file = importer.file().clone();
    // Now, so that a fault in the geometry is reported once, for the file.
    importer.model(&file)?;
    let gltf = Gltf::open(&file, importer.bytes(), importer)?;
    let blueprint = Blueprint::new(&gltf, importer)?;
    let whole = blueprint.scene(blueprint.hierarchy.default_scene)?;
    if let Some(warning) = unknown_light(&gltf.root) {
        importer.warn(warning);
    }
    let left_out = left_out(&gltf.root, &blueprint.hierarchy)?;
    importer.offer_parts(move |path| blueprint.part(path));
    if let Some(warning) = left_out {
        importer.warn(warning);
    }
    Ok(whole)
}

impl Blueprint {
    fn new<'s>(gltf: &Gltf<'s>, importer: &mut Importer<'s>) -> Result<Self, String> {
        let (hierarchy, shapes) = arrange(gltf)?;
        let mut maker = ComponentMaker::new(gltf, &hierarchy, importer);
        let of_scenes = (0..hierarchy.scenes.len()).map(|scene| maker.of_scene(scene)).collect();
        let mut of_nodes = Vec::new();
        for (index, node) in hierarchy.nodes.iter().enumerate() {
            of_nodes.push(maker.of_node(index, node.mesh.map(|mesh| (mesh, &shapes[mesh]))));
        }
        maker.finish();
        let is_instance = |index: usize| of_nodes[index].as_ref().is_ok_and(Components::is_instance);
        for (index, node) in hierarchy.nodes.iter().enumerate() {
            if node.is_hidden && is_instance(index) {
                let message = format!("{} is hidden, but the prefab that it stands for is drawn", node.subject);
                importer.warn(BakeError::new(message).code(EXTRA_WRONG).help("set `active` to false instead"));
            }
        }
        Ok(Self { hierarchy, of_nodes, of_scenes, motion_mark: motion::mark(&gltf.root), directory: OnceLock::new() })
    }

    fn bare_root(&self) -> NewObject {
        self.motion_mark.iter().fold(NewObject::default(), NewObject::component)
    }

    /// Every node becomes an entity with a place, so that a game can find an empty one too. An instance has its prefab's usage.
    fn with_components(mut object: NewObject, components: &Components) -> NewObject {
        if !components.is_instance() {
            object = object.usage(TransformUsageFlags::RENDERABLE);
        }
        for (field, ron) in &components.settings {
            object = object.with(field, ron.clone());
        }
        components.texts.iter().fold(object, |object, text| object.component(&**text))
    }

    /// The node has been walked, so its descendants are a tree. `pose` replaces its own.
    fn object(&self, named: &Named, pose: Option<Pose>, is_hidden_above: bool) -> Result<NewObject, String> {
        let node = &self.hierarchy.nodes[named.index];
        let components =
            self.of_nodes[named.index].as_ref().map_err(|cause| format!("in {}: {cause}", node.subject))?;
        let Pose { position, rotation, scale } = pose.map_or_else(|| node.pose.clone(), Ok)?;
        let mut object = NewObject::named(&named.name).model_node(named.index);
        object = if components.is_instance() {
            // On top of the transform of the prefab's root, which the artist cannot see.
            object.with(
                "placement",
                format!("({:?}, {:?}, {:?})", position.to_array(), rotation.to_array(), scale.to_array()),
            )
        } else {
            object.precise_transform(position, rotation, scale)
        };
        object = Self::with_components(object, components);
        if named.is_named_by_position {
            object = object.named_by_position();
        }
        let is_hidden = is_hidden_above || node.is_hidden;
        if is_hidden && components.is_drawn && !components.is_hidden {
            object = object.component("render_DisableRendering");
        }
        for child in &node.children {
            object = object.child(self.object(child, None, is_hidden)?);
        }
        Ok(object)
    }

    /// With `None`, the nodes of a file that has no scenes.
    fn scene(&self, scene: Option<usize>) -> Result<NewObject, String> {
        let roots = scene.map_or(&self.hierarchy.loose, |scene| &self.hierarchy.roots[scene]);
        self.hierarchy.walk(roots)?;
        let none = Components::default();
        let mut object = Self::with_components(self.bare_root(), scene.map_or(&none, |scene| &self.of_scenes[scene]));
        for root in roots {
            object = object.child(self.object(root, None, false)?);
        }
        Ok(object)
    }

    /// A kit's pieces are laid out side by side, so the node goes to the origin. It stays turned and scaled as it is in the file.
    fn node(&self, named: &Named) -> Result<NewObject, BakeError> {
        self.hierarchy.walk(std::slice::from_ref(named))?;
        let node = &self.hierarchy.nodes[named.index];
        let pose = match node.parent {
            None => node.pose.clone()?,
            Some(_) => {
                let world = node.world.ok_or_else(|| format!("an ancestor of {} has a fault", node.subject))?;
                let sheared = BakeError::new(format!("{} is sheared by its ancestors' scale", node.subject));
                Pose::from_matrix(DAffine3::from_mat3(world.matrix3))
                    .ok_or_else(|| sheared.help("place its parent, or apply the scale before exporting"))?
            }
        };
        // With no siblings, its name is its own.
        let alone = Named { is_named_by_position: false, ..named.clone() };
        let object = self.object(&alone, Some(Pose { position: DVec3::ZERO, ..pose }), false)?;
        Ok(self.bare_root().usage(TransformUsageFlags::RENDERABLE).child(object))
    }

    fn part(&self, path: &str) -> Result<NewObject, BakeError> {
        let directory = self.directory.get_or_init(|| Directory::new(&self.hierarchy));
        let entry = directory.find(path)?;
        let object = if entry.is_scene { self.scene(Some(entry.named.index))? } else { self.node(&entry.named)? };
        let mut written = directory.lineage(entry).take(path.split('/').count());
        Ok(if written.any(|entry| entry.named.is_named_by_position) { object.named_by_position() } else { object })
    }
}

fn unknown_light(root: &Root) -> Option<BakeError> {
    let (index, light) =
        root.extensions.lights.lights.iter().enumerate().find(|(_, light)| light_kind(light).is_none())?;
    let message = format!("`{}` is not a type of light, so it is taken for `directional`", shortened(&light.kind));
    Some(BakeError::new(message).within(&subject("light", &light.name, index)).code(DAMAGE_SKIPPED))
}

/// A warning about the meshes, cameras and lights that placing the whole file does not place.
fn left_out(root: &Root, hierarchy: &Hierarchy) -> Result<Option<BakeError>, String> {
    let mut is_placed = vec![false; hierarchy.nodes.len()];
    for visit in hierarchy.walk(hierarchy.default_roots())? {
        is_placed[visit.node] = true;
    }
    let mut is_used = vec![false; root.meshes.len()];
    for mesh in root.nodes.iter().filter_map(|node| node.mesh).filter(|mesh| *mesh < root.meshes.len()) {
        is_used[mesh] = true;
    }
    let nodes = (0..root.nodes.len()).filter(|node| !is_placed[*node] && root.nodes[*node].has_contents());
    let meshes = (0..root.meshes.len()).filter(|mesh| !is_used[*mesh]);
    let mut all = nodes.map(|node| root.node_subject(node)).chain(meshes.map(|mesh| root.mesh_subject(mesh)));
    let Some(first) = all.next() else { return Ok(None) };
    let what = match all.count() {
        0 => first,
        others => format!("{first} and {others} more"),
    };
    let scene = hierarchy.default_scene.map(|scene| subject("scene", &hierarchy.scenes[scene].name, scene));
    let warning =
        BakeError::new(format!("this places {}, which leaves out {what}", scene.unwrap_or("its nodes".into())));
    Ok(Some(
        warning
            .code(NOT_PLACED)
            .help("to place one scene or node, put `#` and its name after the file's; `bake inspect` lists them"),
    ))
}
