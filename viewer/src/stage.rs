//! A loaded scene, and the renderer's nodes for what is visible of it.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::f32::consts::PI;
use std::path::Path;
use std::time::Duration;

use kiss3d::prelude::{Camera3d, InstanceData3d, OrbitCamera3d, SceneNode3d, Window};
use subscene_render::{
    BaseColor, Deformable, DrawBatch, Drawable, EmissiveColor, Environment, Light, LightKind, PbrMaterial, Topology,
    View,
};
use subscene_runtime::glam::Mat3;
use subscene_runtime::prelude::*;

use crate::assets::{Assets, Surface, color};
use crate::environment::surround;
use crate::figures::{self, Figures};

/// Less than the longest frame that a schedule takes whole.
const LONGEST_STEP: Duration = Duration::from_millis(250);

/// What the instances of one node have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    pub surface: Surface,
    pub casts_shadows: bool,
    pub is_mirrored: bool,
    /// The bits of an `EmissiveColor`.
    glow: [u32; 3],
    /// The bits of a `BaseColor`, if the material is unlit. The renderer's own tint for an instance would not reach that.
    unlit_tint: Option<[u32; 3]>,
}

/// Entities that are drawn elsewhere than they were baked, as while they are dragged.
pub struct Nudge {
    pub entities: HashSet<Entity>,
    pub matrix: Mat4,
}

#[cfg(feature = "edit")]
impl Nudge {
    /// An object's entities, and its descendants'.
    pub fn of(world: &World, path: &str) -> Self {
        let is_part = |entity: &Entity| {
            let own = world.path_of(*entity).unwrap_or_default();
            let is_additional = |rest: &str| rest.strip_prefix('+').is_some_and(|number| number.parse::<u32>().is_ok());
            own.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || is_additional(rest))
        };
        Self { entities: world.entities().filter(is_part).collect(), matrix: Mat4::IDENTITY }
    }
}

pub struct Stage {
    #[cfg_attr(not(feature = "edit"), expect(dead_code))]
    pub scene: String,
    pub nudge: Option<Nudge>,
    pub world: World,
    library: Library,
    pub schedule: Schedule,
    /// Draws lines over the scene.
    pub overlay: Option<fn(&World, &mut Window)>,
    assets: Assets,
    nodes: HashMap<Variant, SceneNode3d>,
    figures: Figures,
    lamps: Vec<(Entity, SceneNode3d)>,
    /// The parent of all those nodes; made afresh after each edit.
    root: Option<SceneNode3d>,
}

impl Stage {
    pub fn open(folder: &Path, scene: Option<&str>) -> Result<Self, Box<dyn Error>> {
        let (library, mut world, mut schedule) = (Library::open(folder)?, World::new(), Schedule::new());
        let names: Vec<_> = library.scenes().collect();
        let only = names.first().copied().filter(|_| names.len() == 1);
        // So that older output is converted by the load, which can say what it could not convert.
        world.register::<Drawable>()?;
        world.register::<Environment>()?;
        world.register::<Light>()?;
        subscene_animation::install(&mut world, &mut schedule)?;
        let scene = scene.or(only).ok_or_else(|| format!("name a scene: {}", names.join(", ")))?.to_owned();
        world.load(&library, &scene)?;
        schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
        // What could fail in the first frame is tried now, as the renderer panics if it is dropped before it has drawn one.
        schedule.update(&mut world, Duration::ZERO)?;
        subscene_render::draw_list(&world, &View::all_around(Vec3::ZERO))?;
        Ok(Self {
            scene,
            nudge: None,
            world,
            library,
            schedule,
            overlay: None,
            assets: Assets::default(),
            nodes: HashMap::new(),
            figures: Figures::default(),
            lamps: Vec::new(),
            root: None,
        })
    }

    /// Plays the scene on.
    pub fn advance(&mut self, mut time: Duration) -> Result<(), Box<dyn Error>> {
        loop {
            self.schedule.update(&mut self.world, time.min(LONGEST_STEP))?;
            time = time.saturating_sub(LONGEST_STEP);
            if time.is_zero() {
                return Ok(());
            }
        }
    }

    /// Returns whether the scene has changed.
    pub fn follow_edits(&mut self) -> bool {
        let changes = self.world.live_link_in_background(&mut self.library);
        let changes = changes.inspect_err(|error| eprintln!("error: {error}"));
        let has_changed = changes.is_ok_and(|changes| !changes.scenes.is_empty());
        if has_changed {
            self.assets.retain(&self.world);
            self.root = None;
            self.nodes.clear();
            self.figures = Figures::default();
        }
        has_changed
    }

    /// Brings the nodes up to date, and returns their root.
    pub fn draw(&mut self, window: &mut Window, camera: &OrbitCamera3d) -> Result<SceneNode3d, Box<dyn Error>> {
        let world = &self.world;
        let mut root = match self.root.take() {
            Some(root) => root,
            None => surround(window, world).and_then(|()| lights(world, &mut self.lamps))?,
        };
        for (entity, lamp) in &mut self.lamps {
            if let Ok(placed) = world.get::<LocalToWorld>(*entity) {
                place_lamp(lamp, placed.matrix);
            }
        }
        self.figures.hide_all();
        window.set_shadow_distance(3.0 * camera.dist());

        let mut instances = HashMap::<Variant, Vec<InstanceData3d>>::new();
        // Not the frustum, as what is out of sight can cast a shadow into it.
        for batch in subscene_render::draw_list(world, &View::all_around(camera.eye()))? {
            if Surface::from(batch.look).topology(world) != Some(Topology::Triangles) {
                draw_wires(window, world, &batch);
                continue;
            }
            for (entity, variant, mut instance) in variants(world, &batch) {
                if let Some(nudge) = self.nudge.as_ref().filter(|nudge| nudge.entities.contains(&entity)) {
                    instance.position = nudge.matrix.transform_point3(instance.position);
                    instance.deformation = Mat3::from_mat4(nudge.matrix) * instance.deformation;
                }
                if world.has::<Deformable>(entity) {
                    self.figures.show(world, (entity, variant), instance, &mut self.assets, &mut root);
                } else {
                    instances.entry(variant).or_default().push(instance);
                }
            }
        }
        for (variant, node) in &mut self.nodes {
            node.set_visible(instances.contains_key(variant));
        }
        for (variant, instances) in instances {
            if !self.nodes.contains_key(&variant)
                && let Some(node) = variant.node(world, &mut self.assets)
            {
                root.add_child(node.clone());
                self.nodes.insert(variant, node);
            }
            if let Some(node) = self.nodes.get_mut(&variant) {
                node.set_instances(&instances);
            }
        }
        if let Some(overlay) = self.overlay {
            overlay(world, window);
        }
        Ok(self.root.insert(root).clone())
    }
}

impl Variant {
    pub fn material(self, world: &World) -> Option<PbrMaterial> {
        let mut material = self.surface.material(world)?;
        material.emissive += Vec3::from(self.glow.map(f32::from_bits));
        if let Some(tint) = self.unlit_tint {
            material.color *= Vec3::from(tint.map(f32::from_bits)).extend(1.0);
        }
        Some(material)
    }

    fn node(self, world: &World, assets: &mut Assets) -> Option<SceneNode3d> {
        let material = self.material(world)?;
        Some(assets.node(world, self.surface, material, self.is_mirrored)?.set_casts_shadows(self.casts_shadows))
    }
}

fn variants(world: &World, batch: &DrawBatch<'_>) -> Vec<(Entity, Variant, InstanceData3d)> {
    let mut all = Vec::new();
    let surface = Surface::from(batch.look);
    let is_unlit = surface.material(world).is_some_and(|material| material.unlit);
    for instance in &batch.instances {
        let tint = world.get::<BaseColor>(instance.entity).copied().unwrap_or_default().color;
        let glow = world.get::<EmissiveColor>(instance.entity).copied().unwrap_or_default().color;
        let variant = Variant {
            surface,
            casts_shadows: batch.filter.casts_shadows,
            is_mirrored: instance.is_mirrored(),
            glow: glow.to_array().map(f32::to_bits),
            unlit_tint: is_unlit.then(|| tint.truncate().to_array().map(f32::to_bits)),
        };
        let data = InstanceData3d {
            position: instance.matrix.w_axis.truncate(),
            deformation: Mat3::from_mat4(*instance.matrix),
            color: color(tint),
            ..Default::default()
        };
        all.push((instance.entity, variant, data));
    }
    all
}

fn draw_wires(window: &mut Window, world: &World, batch: &DrawBatch<'_>) {
    let surface = Surface::from(batch.look);
    let Some(mesh) = surface.mesh(world) else { return };
    let ink = color(surface.material(world).map_or(Vec4::ONE, |material| material.color));
    for instance in &batch.instances {
        let posed = figures::posed(world, instance.entity, || Some(mesh.clone()));
        let mesh = posed.as_ref().unwrap_or(&mesh);
        let points = mesh.indices.iter().map(|index| &mesh.positions[*index as usize]);
        let points: Vec<_> = points.map(|point| instance.matrix.transform_point3(*point)).collect();
        match mesh.topology {
            Topology::Lines => {
                points.as_chunks().0.iter().for_each(|&[from, to]| window.draw_line(from, to, ink, 2.0, false))
            }
            _ => points.into_iter().for_each(|point| window.draw_point(point, ink, 3.0)),
        }
    }
}

fn place_lamp(lamp: &mut SceneNode3d, matrix: Mat4) {
    let LocalTransform { position, rotation, .. } = LocalTransform::decompose(matrix.as_dmat4()).0;
    lamp.set_position(position).set_rotation(rotation);
}

/// A root with the scene's lights, or with a sun if it has none. `lamps` gets their nodes.
fn lights(world: &World, lamps: &mut Vec<(Entity, SceneNode3d)>) -> Result<SceneNode3d, subscene_runtime::Error> {
    use kiss3d::light::Light as Lamp;
    lamps.clear();
    let mut root = SceneNode3d::empty();
    let lights =
        world.read_filtered::<(Entity, &Light, &LocalToWorld), Without<subscene_render::DisableRendering>>()?;
    let sun =
        (Entity::NULL, Light::default(), Mat4::from_quat(Quat::from_rotation_y(1.2) * Quat::from_rotation_x(-0.9)));
    let own = lights.iter().map(|(entity, light, placed)| (entity, *light, placed.matrix));
    for (entity, light, matrix) in own.chain(lights.is_empty().then_some(sun)) {
        let lamp = match light.kind {
            LightKind::Directional => Lamp::directional(Vec3::NEG_Z),
            LightKind::Point => Lamp::point(light.range),
            LightKind::Spot => Lamp::spot(light.inner_angle.to_radians(), light.outer_angle.to_radians(), light.range),
        };
        let lamp = lamp
            .with_color(color(light.color.extend(1.0)))
            .with_intensity(light.intensity * PI)
            .with_casts_shadows(light.casts_shadows);
        let mut node = root.add_light(lamp);
        place_lamp(&mut node, matrix);
        lamps.push((entity, node));
    }
    Ok(root)
}
