//! The components of a file's nodes: renderers, cameras, lights, and extras.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use subscene_baking::{BakeError, Importer};

use crate::extras;
use crate::file::Gltf;
use crate::json::{self, item, shortened, subject};
use crate::shapes::Shape;

pub const EXTRAS_SKIPPED: &str = "gltf-extras-skipped";

/// The lux that make a white surface white at the exposure that Bevy starts with: π × 1.2 × 2^9.7.
const LUX_FOR_WHITE: f32 = 3135.61;

const MOST_LISTED: usize = 20;

/// One object's components as RON, by name, in the order in which they were added.
#[derive(Clone, Default)]
pub struct Components {
    pub texts: Vec<Arc<str>>,
    positions: HashMap<Arc<str>, usize>,
    /// Whether any is a mesh or a light, which a hidden node must not show.
    pub is_drawn: bool,
}

impl Components {
    fn get(&self, name: &str) -> Option<&Arc<str>> {
        self.positions.get(name.trim_start_matches("render_")).map(|position| &self.texts[*position])
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn add(&mut self, name: &str, text: Arc<str>) {
        let name = name.trim_start_matches("render_");
        self.is_drawn |= name == "MeshRenderer" || name == "Light";
        self.positions.insert(name.into(), self.texts.len());
        self.texts.push(text);
    }
}

/// An extra that fits a component.
#[derive(Clone)]
struct Extra<'g> {
    name: &'g str,
    text: Arc<str>,
    /// What a message calls the item that has it.
    owner: Arc<str>,
}

pub struct ComponentMaker<'g, 's> {
    gltf: &'g Gltf<'s>,
    importer: &'g mut Importer<'s>,
    /// Whether this `bake` has the render plugin.
    renders: bool,
    /// By the address of their JSON, as many nodes may use one mesh.
    checked: HashMap<*const Value, Arc<[Extra<'g>]>>,
    of_meshes: HashMap<usize, Arc<[Extra<'g>]>>,
    /// The extras that were left out, each with its first owner and reason.
    skipped: BTreeMap<&'g str, String>,
}

impl<'g, 's> ComponentMaker<'g, 's> {
    pub fn new(gltf: &'g Gltf<'s>, importer: &'g mut Importer<'s>) -> Self {
        let renders = importer.check_component("render_MeshRenderer").is_ok();
        Self { gltf, importer, renders, checked: HashMap::new(), of_meshes: HashMap::new(), skipped: BTreeMap::new() }
    }

    fn skip(&mut self, name: &'g str, owner: &str, why: &str) {
        self.skipped.entry(name).or_insert_with(|| format!("`{}` of {owner} ({why})", shortened(name)));
    }

    /// Those of one item's extras that fit a component.
    fn extras(&mut self, json: &'g Value, owner: impl FnOnce() -> String) -> Arc<[Extra<'g>]> {
        if json.is_null() {
            return Arc::default();
        } else if let Some(known) = self.checked.get(&std::ptr::from_ref(json)) {
            return known.clone();
        }
        let owner: Arc<str> = owner().into();
        if !json.is_object() {
            self.skip("extras", &owner, "it has no keys");
        }
        let mut fitting = Vec::new();
        // Exporters keep the names of morph targets here, which `rig` reads.
        for (name, text) in extras::components(json).filter(|(name, _)| *name != "targetNames") {
            match self.importer.check_component(&text) {
                Ok(()) => fitting.push(Extra { name, text: text.into(), owner: owner.clone() }),
                Err(why) => self.skip(name, &owner, &why),
            }
        }
        self.checked.entry(json).or_insert(fitting.into()).clone()
    }

    /// Pays for one more use of some extras. Each use is a copy, and a small file can have very many.
    fn copy_of<'e>(&self, extras: &'e [Extra<'g>]) -> Result<&'e [Extra<'g>], String> {
        self.gltf.budget.spend_bytes(size_of_val(extras))?;
        for extra in extras {
            self.gltf.budget.spend_bytes(extra.text.len())?;
        }
        Ok(extras)
    }

    /// Those of a mesh, of its primitives and of their materials.
    fn mesh_extras(&mut self, index: usize) -> Result<Arc<[Extra<'g>]>, String> {
        if let Some(known) = self.of_meshes.get(&index) {
            return Ok(known.clone());
        }
        let root = &self.gltf.root;
        let mesh = &root.meshes[index];
        let mut all = self.extras(&mesh.extras, || root.mesh_subject(index)).to_vec();
        for primitive in &mesh.primitives {
            all.extend_from_slice(&self.extras(&primitive.extras, || root.mesh_subject(index)));
            let Some(material) = primitive.material.filter(|material| *material < root.materials.len()) else {
                continue;
            };
            let extras = self.extras(&root.materials[material].extras, || root.material_subject(material));
            all.extend_from_slice(self.copy_of(&extras)?);
        }
        let mut seen = HashSet::new();
        all.retain(|extra| seen.insert(extra.text.clone()));
        Ok(self.of_meshes.entry(index).or_insert(all.into()).clone())
    }

    /// Adds an object's own extras, and then those of what it uses. Its own replace those; any other clash is reported.
    fn add_extras(&mut self, components: &mut Components, own: &[Extra<'g>], used: &[Extra<'g>]) {
        let first_own = components.texts.len();
        for extra in own {
            if components.has(extra.name) {
                self.skip(extra.name, &extra.owner, "the node has one already");
            } else {
                components.add(extra.name, extra.text.clone());
            }
        }
        let own_positions = first_own..components.texts.len();
        for extra in used {
            let position = components.positions.get(extra.name.trim_start_matches("render_"));
            match position {
                None => components.add(extra.name, extra.text.clone()),
                Some(position) if own_positions.contains(position) || components.texts[*position] == extra.text => {}
                Some(_) => self.skip(extra.name, &extra.owner, "a node that uses it has another"),
            }
        }
    }

    pub fn of_scene(&mut self, index: usize) -> Components {
        let scene = &self.gltf.root.scenes[index];
        let own = self.extras(&scene.extras, || subject("scene", &scene.name, index));
        let mut components = Components::default();
        self.add_extras(&mut components, &own, &[]);
        components
    }

    /// `index` is beyond the file's nodes for a GPU instance. `mesh` has its position among the model's meshes.
    pub fn of_node(&mut self, index: usize, mesh: Option<(usize, &Shape<'_>)>) -> Result<Components, String> {
        let root = &self.gltf.root;
        let source = root.nodes.get(index);
        let mut builtin = Vec::new();
        let mut used = Vec::new();
        if let Some((position, shape)) = mesh {
            builtin.push(("MeshRenderer", format!("mesh: Part(file: {}, mesh: {position})", self.gltf.file)));
            let extras = self.mesh_extras(shape.mesh)?;
            used.extend_from_slice(self.copy_of(&extras)?);
        }
        if let Some(index) = source.and_then(|node| node.camera) {
            let camera = item(&root.cameras, index, "camera")?;
            builtin.push(("Camera", camera_fields(camera)));
            let extras = self.extras(&camera.extras, || subject("camera", &camera.name, index));
            used.extend_from_slice(self.copy_of(&extras)?);
        }
        if let Some(index) = source.and_then(|node| node.extensions.lights.light) {
            let light = item(&root.extensions.lights.lights, index, "light")?;
            builtin.push(("Light", light_fields(light)));
            let extras = self.extras(&light.extras, || subject("light", &light.name, index));
            used.extend_from_slice(self.copy_of(&extras)?);
        }
        let mut components = Components::default();
        for (name, fields) in builtin.into_iter().filter(|_| self.renders) {
            components.add(name, format!("render_{name}({fields})").into());
        }
        let own = source.map(|node| self.extras(&node.extras, || root.node_subject(index))).unwrap_or_default();
        self.add_extras(&mut components, &own, &used);
        // All that is left to ask is whether it is hidden already.
        components.positions.retain(|name, _| &**name == "DisableRendering");
        components.positions.shrink_to_fit();
        Ok(components)
    }

    /// Warns of the extras that were skipped.
    pub fn finish(self) {
        let unlisted = self.skipped.len().saturating_sub(MOST_LISTED);
        let mut listed: Vec<_> = self.skipped.into_values().take(MOST_LISTED).collect();
        listed.extend((unlisted > 0).then(|| format!("and {unlisted} more")));
        if !listed.is_empty() {
            let message = format!("these extras were skipped: {}", listed.join(", "));
            self.importer.warn(BakeError::new(message).code(EXTRAS_SKIPPED));
        }
    }
}

fn camera_fields(camera: &json::Camera) -> String {
    let (lens, size) = match (&camera.perspective, &camera.orthographic) {
        (Some(lens), _) => (lens, format!("field_of_view: {:?}", lens.yfov.to_degrees())),
        (None, Some(lens)) => (lens, format!("orthographic_height: {:?}", 2.0 * lens.ymag.abs())),
        (None, None) => return String::new(),
    };
    format!("{size}, near: {:?}, far: {:?}", lens.znear, lens.zfar.unwrap_or(1e4))
}

/// What `LightKind` calls a light's type.
pub fn light_kind(light: &json::Light) -> Option<&'static str> {
    match light.kind.as_str() {
        "directional" => Some("Directional"),
        "point" => Some("Point"),
        "spot" => Some("Spot"),
        _ => None,
    }
}

/// glTF says nothing of shadows, and a model with many lights that all cast them is too slow to draw.
fn light_fields(light: &json::Light) -> String {
    let kind = light_kind(light).unwrap_or("Directional");
    let color = light.color.unwrap_or([1.0; 3]);
    let intensity = light.intensity.unwrap_or(1.0) / LUX_FOR_WHITE;
    let inner = light.spot.inner_cone_angle.to_degrees();
    let outer = light.spot.outer_cone_angle.map_or(45.0, f32::to_degrees);
    let range = light.range.map(|range| format!(", range: {range:?}")).unwrap_or_default();
    format!(
        "kind: {kind}, casts_shadows: false, color: {color:?}, intensity: {intensity:?}, inner_angle: {inner:?}, outer_angle: {outer:?}{range}"
    )
}
