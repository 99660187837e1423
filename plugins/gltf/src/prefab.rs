//! A glTF file as a prefab: its default scene's nodes are the root's children.

use std::collections::BTreeMap;

use subscene_baking::{BakeError, Importer, NewObject, TransformUsageFlags};

use crate::extras;
use crate::file::Gltf;
use crate::json::{self, item};
use crate::nodes::Node;

pub const EXTRAS_SKIPPED: &str = "gltf-extras-skipped";
pub const ANIMATION_SKIPPED: &str = "gltf-animation-skipped";

/// Exporters write lux and candela as this many times the strength that their user set.
const LUMENS_PER_WATT: f32 = 683.0;

struct Builder<'b, 's> {
    gltf: &'b Gltf<'s>,
    importer: &'b mut Importer<'s>,
    /// Whether this `bake` has the render plugin.
    renders: bool,
    /// The extras that were left out, each with the first reason.
    skipped: BTreeMap<String, String>,
}

pub fn import_gltf(importer: &mut Importer<'_>) -> Result<NewObject, BakeError> {
    let gltf = Gltf::open(&importer.file().clone(), importer)?;
    // Now, so that a fault in the geometry is reported once, for the file.
    importer.model(&gltf.file)?;
    let renders = importer.check_component("render_MeshRenderer").is_ok();
    let mut builder = Builder { gltf: &gltf, importer, renders, skipped: BTreeMap::new() };
    let root = builder.with_extras(NewObject::default(), Vec::new(), gltf.scene()?.map(|scene| &scene.extras));
    let root = builder.with_children(root, &gltf.nodes()?)?;

    let skipped: Vec<_> = builder.skipped.iter().map(|(name, why)| format!("`{name}` ({why})")).collect();
    if !skipped.is_empty() {
        let message = format!("these extras were skipped: {}", skipped.join(", "));
        importer.warn(BakeError::new(message).code(EXTRAS_SKIPPED));
    }
    let has_morphs =
        gltf.root.meshes.iter().flat_map(|mesh| &mesh.primitives).any(|primitive| !primitive.targets.is_empty());
    let moving = [
        (!gltf.root.skins.is_empty(), "skins"),
        (!gltf.root.animations.is_empty(), "animations"),
        (has_morphs, "morph targets"),
    ];
    let moving: Vec<_> = moving.into_iter().filter_map(|(has, what)| has.then_some(what)).collect();
    if !moving.is_empty() {
        let message = format!("its {} were skipped: only the rest pose is baked", moving.join(" and "));
        importer.warn(BakeError::new(message).code(ANIMATION_SKIPPED));
    }
    Ok(root)
}

impl Builder<'_, '_> {
    /// Every node becomes an entity with a place, so that a game can find an empty one too.
    fn with_children(&mut self, object: NewObject, nodes: &[Node<'_>]) -> Result<NewObject, String> {
        nodes.iter().try_fold(object.usage(TransformUsageFlags::RENDERABLE), |object, node| {
            Ok(object.child(self.object(node)?))
        })
    }

    fn object(&mut self, node: &Node<'_>) -> Result<NewObject, String> {
        let root = &self.gltf.root;
        let mut components = Vec::new();
        components.extend(
            node.mesh.map(|mesh| format!("render_MeshRenderer(mesh: Part(file: {}, mesh: {mesh}))", self.gltf.file)),
        );
        if let Some(source) = node.source {
            components.extend(source.camera.map(|index| item(&root.cameras, index, "camera").map(camera)).transpose()?);
            components.extend(
                source
                    .extensions
                    .lights
                    .light
                    .map(|index| item(&root.extensions.lights.lights, index, "light").map(light))
                    .transpose()?,
            );
        }
        let mut object = NewObject::named(&node.name).position(node.position).rotation(node.rotation).scale(node.scale);
        if node.is_named_by_position {
            object = object.named_by_position();
        }
        components.retain(|_| self.renders);
        let object = self.with_extras(object, components, node.source.map(|source| &source.extras));
        self.with_children(object, &node.children)
    }

    /// Adds the node's `own` components, and each extra that fits beside them.
    fn with_extras(
        &mut self,
        object: NewObject,
        mut own: Vec<String>,
        extras: Option<&serde_json::Value>,
    ) -> NewObject {
        for (name, ron) in extras.into_iter().flat_map(extras::components) {
            let is_same = |other: &String| {
                other
                    .split('(')
                    .next()
                    .is_some_and(|other| other.trim_start_matches("render_") == name.trim_start_matches("render_"))
            };
            let is_new = if own.iter().any(is_same) { Err("the node has one already".into()) } else { Ok(()) };
            match is_new.and_then(|()| self.importer.check_component(&ron)) {
                Ok(()) => own.push(ron),
                Err(why) => drop(self.skipped.entry(name.into()).or_insert(why)),
            }
        }
        own.into_iter().fold(object, NewObject::component)
    }
}

fn camera(camera: &json::Camera) -> String {
    let fields = camera.perspective.as_ref().map(|lens| (lens, format!("field_of_view: {:?}", lens.yfov.to_degrees())));
    let fields = fields
        .or(camera.orthographic.as_ref().map(|lens| (lens, format!("orthographic_height: {:?}", 2.0 * lens.ymag))));
    let fields =
        fields.map(|(lens, size)| format!("{size}, near: {:?}, far: {:?}", lens.znear, lens.zfar.unwrap_or(1e4)));
    format!("render_Camera({})", fields.unwrap_or_default())
}

fn light(light: &json::Light) -> String {
    let kind = match &*light.kind {
        "point" => "Point",
        "spot" => "Spot",
        _ => "Directional",
    };
    let color = light.color.unwrap_or([1.0; 3]);
    let intensity = light.intensity.unwrap_or(1.0) / LUMENS_PER_WATT;
    let inner = light.spot.inner_cone_angle.to_degrees();
    let outer = light.spot.outer_cone_angle.map_or(45.0, f32::to_degrees);
    let range = light.range.map(|range| format!(", range: {range:?}")).unwrap_or_default();
    format!(
        "render_Light(kind: {kind}, color: {color:?}, intensity: {intensity:?}, inner_angle: {inner:?}, outer_angle: {outer:?}{range})"
    )
}
