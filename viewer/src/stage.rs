//! A loaded scene, and the renderer's nodes for what is visible of it.

use std::collections::HashMap;
use std::error::Error;
use std::f32::consts::PI;
use std::path::Path;
use std::time::Duration;

use kiss3d::prelude::{Camera3d, Color, InstanceData3d, OrbitCamera3d, SceneNode3d, Window};
use subscene_render::{
    Attribute, BaseColor, Batch, EmissiveColor, Light, LightKind, Material, Mesh, MeshView, Topology, View,
};
use subscene_runtime::glam::Mat3;
use subscene_runtime::prelude::*;

use crate::assets::{Assets, color};

const SKY: Color = Color::new(0.45, 0.66, 0.95, 1.0);

/// What the instances of one node have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Look {
    mesh: BlobRef<Mesh>,
    material: BlobRef<Material>,
    casts_shadows: bool,
    is_mirrored: bool,
    /// The bits of an `EmissiveColor`.
    glow: [u32; 3],
}

pub struct Stage {
    pub world: World,
    library: Library,
    schedule: Schedule,
    assets: Assets,
    nodes: HashMap<Look, SceneNode3d>,
    /// The parent of `nodes` and of the lights; made afresh after each edit.
    root: Option<SceneNode3d>,
}

impl Stage {
    pub fn open(folder: &Path, scene: Option<&str>) -> Result<Self, Box<dyn Error>> {
        let (library, mut world, mut schedule) = (Library::open(folder)?, World::new(), Schedule::new());
        let names: Vec<_> = library.scenes().collect();
        let only = names.first().copied().filter(|_| names.len() == 1);
        world.load(&library, scene.or(only).ok_or_else(|| format!("name a scene: {}", names.join(", ")))?)?;
        schedule.add(Group::PRESENTATION, subscene_render::update_bounds);
        Ok(Self { world, library, schedule, assets: Assets::default(), nodes: HashMap::new(), root: None })
    }

    /// Returns whether the scene has changed.
    pub fn follow_edits(&mut self) -> bool {
        let changes = self.world.live_link_in_background(&mut self.library);
        let changes = changes.inspect_err(|error| eprintln!("error: {error}"));
        let has_changed = changes.is_ok_and(|changes| !changes.scenes.is_empty());
        if has_changed {
            self.assets.retain(&self.world);
            (self.root, self.nodes) = (None, HashMap::new());
        }
        has_changed
    }

    /// Brings the nodes up to date, and returns their root.
    pub fn draw(&mut self, window: &mut Window, camera: &OrbitCamera3d) -> Result<SceneNode3d, Box<dyn Error>> {
        self.schedule.update(&mut self.world, Duration::ZERO)?;
        let mut root = self.root.take().map_or_else(|| lights(&self.world), Ok)?;
        window.set_background_color(SKY);
        window.set_ambient(0.35);
        window.set_shadow_distance(3.0 * camera.dist());
        // Not the frustum, as what is out of sight can cast a shadow into it.
        let (world, mut instances) = (&self.world, HashMap::<Look, Vec<InstanceData3d>>::new());
        for batch in subscene_render::cull(world, &View::all_around(camera.eye()))? {
            match world.blob(batch.mesh) {
                Some(mesh) if mesh.topology != Topology::Triangles => draw_wires(window, world, &batch, &mesh),
                _ => sort(world, &batch, &mut instances),
            }
        }
        self.nodes.iter_mut().for_each(|(look, node)| drop(node.set_visible(instances.contains_key(look))));
        for (look, instances) in instances {
            if !self.nodes.contains_key(&look)
                && let Some(mut node) = self.assets.node(world, look.mesh, look.material, look.is_mirrored)
            {
                let emissive = world.blob(look.material).map_or(Vec3::ZERO, |material| material.emissive)
                    + Vec3::from(look.glow.map(f32::from_bits));
                root.add_child(node.set_casts_shadows(look.casts_shadows).set_emissive(color(emissive.extend(1.0))));
                self.nodes.insert(look, node);
            }
            self.nodes.entry(look).and_modify(|node| drop(node.set_instances(&instances)));
        }
        Ok(self.root.insert(root).clone())
    }
}

fn sort(world: &World, batch: &Batch<'_>, sorted: &mut HashMap<Look, Vec<InstanceData3d>>) {
    for instance in &batch.instances {
        let (tint, glow) =
            (world.get::<BaseColor>(instance.entity).copied(), world.get::<EmissiveColor>(instance.entity).copied());
        let (glow, casts_shadows) =
            (glow.unwrap_or_default().color.to_array().map(f32::to_bits), batch.filter.casts_shadows);
        let look = Look {
            mesh: batch.mesh,
            material: batch.material,
            casts_shadows,
            is_mirrored: instance.is_mirrored(),
            glow,
        };
        let (position, deformation) = (instance.matrix.w_axis.truncate(), Mat3::from_mat4(*instance.matrix));
        sorted.entry(look).or_default().push(InstanceData3d {
            position,
            deformation,
            color: color(tint.unwrap_or_default().color),
            ..Default::default()
        });
    }
}

fn draw_wires(window: &mut Window, world: &World, batch: &Batch<'_>, mesh: &MeshView<'_>) {
    let positions: Vec<_> = mesh.attribute(Attribute::Position).map(Vec3::from_array).collect();
    let ink = color(world.blob(batch.material).map_or(Vec4::ONE, |material| material.color));
    for instance in &batch.instances {
        let points = mesh.indices.iter().filter_map(|index| positions.get(index as usize));
        let points: Vec<_> = points.map(|point| instance.matrix.transform_point3(*point)).collect();
        match mesh.topology {
            Topology::Lines => {
                points.as_chunks().0.iter().for_each(|&[from, to]| window.draw_line(from, to, ink, 2.0, false))
            }
            _ => points.into_iter().for_each(|point| window.draw_point(point, ink, 3.0)),
        }
    }
}

/// A root with the scene's lights, or with a sun if it has none.
fn lights(world: &World) -> Result<SceneNode3d, subscene_runtime::Error> {
    use kiss3d::light::Light as Lamp;
    let (mut root, lights) = (SceneNode3d::empty(), world.read::<(&Light, &LocalToWorld)>()?);
    let sun = (Light::default(), Mat4::from_quat(Quat::from_rotation_y(1.2) * Quat::from_rotation_x(-0.9)));
    for (light, matrix) in
        lights.iter().map(|(light, placed)| (*light, placed.matrix)).chain(lights.is_empty().then_some(sun))
    {
        let lamp = match light.kind {
            LightKind::Directional => Lamp::directional(Vec3::NEG_Z),
            LightKind::Point => Lamp::point(light.range),
            LightKind::Spot => Lamp::spot(light.inner_angle.to_radians(), light.outer_angle.to_radians(), light.range),
        };
        let lamp = lamp
            .with_color(color(light.color.extend(1.0)))
            .with_intensity(light.intensity * PI)
            .with_casts_shadows(light.casts_shadows);
        let LocalTransform { position, rotation, .. } = LocalTransform::decompose(matrix.as_dmat4()).0;
        root.add_light(lamp).set_position(position).set_rotation(rotation);
    }
    Ok(root)
}
