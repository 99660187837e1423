//! The city: 70% static props, 20% moving roots and 10% moving children.

use std::fs;
use std::path::Path;

#[cfg(feature = "bevy-ron")]
use bevy_ecs::reflect::ReflectComponent;
use subscene_baking::Project;
use subscene_runtime::prelude::*;

const DECLARATIONS: &str = r#"Components({
    "Model": (usage: [Renderable], fields: { "mesh": U32, "material": U32 }),
    "Bounds": (fields: { "center": Vec3, "extents": Vec3 }),
    "Speed": (usage: [Dynamic], fields: { "value": F32 }),
})"#;

#[derive(Component, bevy_ecs::component::Component, Clone, Copy)]
#[cfg_attr(feature = "bevy-ron", derive(bevy_reflect::Reflect), reflect(Component))]
#[repr(C)]
pub struct Model {
    pub mesh: u32,
    pub material: u32,
}

#[derive(Component, bevy_ecs::component::Component, Clone, Copy)]
#[cfg_attr(feature = "bevy-ron", derive(bevy_reflect::Reflect), reflect(Component))]
#[repr(C)]
pub struct Bounds {
    pub center: Vec3,
    pub extents: Vec3,
}

#[derive(Component, bevy_ecs::component::Component, Clone, Copy)]
#[cfg_attr(feature = "bevy-ron", derive(bevy_reflect::Reflect), reflect(Component))]
#[repr(C)]
pub struct Speed {
    pub value: f32,
}

#[derive(Clone, Copy)]
pub struct City {
    entities: usize,
    files: usize,
    all_static: bool,
    /// Whether objects have a `MeshRenderer`, in place of the declared `Model` and `Bounds`.
    has_meshes: bool,
    is_named: bool,
}

impl City {
    pub fn mixed(entities: usize, files: usize) -> Self {
        Self { entities, files, all_static: false, has_meshes: false, is_named: true }
    }

    pub fn all_static(entities: usize) -> Self {
        Self { all_static: true, ..Self::mixed(entities, 1) }
    }

    pub fn with_meshes(self) -> Self {
        Self { has_meshes: true, ..self }
    }

    pub fn named(self, is_named: bool) -> Self {
        Self { is_named, ..self }
    }

    /// What every object has. `spread` is how far from its parent it may be, and `extra` ends its list of components.
    fn fields(self, random: &mut fastrand::Rng, number: usize, spread: f32, extra: &str) -> String {
        let [x, y, z, turn, size] = [spread, 10.0, spread, 360.0, 4.0].map(|range| random.f32() * range);
        let mesh = random.u32(..64);
        let material = random.u32(..16);
        let looks = if self.has_meshes {
            let shape = ["Cube", "Sphere", "Capsule", "Cylinder"][mesh as usize % 4];
            let red = material as f32 / 16.0;
            format!("MeshRenderer(mesh: {shape}, material: (color: ({red:.2}, 0.5, 0.5, 1.0)))")
        } else {
            let bounds = format!("Bounds(center: (0.0, {size:.2}, 0.0), extents: (1.0, {size:.2}, 1.0))");
            format!("Model(mesh: {mesh}, material: {material}), {bounds}")
        };
        let name = if self.is_named { format!("name: \"o{number}\", ") } else { String::new() };
        format!(
            "{name}position: ({x:.2}, {y:.2}, {z:.2}), rotation: (0.0, {turn:.1}, 0.0), components: [{looks}{extra}]"
        )
    }

    /// The objects of the scene `block<file>`, one a line.
    pub fn objects(self, file: usize) -> String {
        let random = &mut fastrand::Rng::with_seed(file as u64);
        let speed = ", Speed(value: 1.5)";
        let mut text = String::new();
        for index in 0..self.entities / self.files {
            match if self.all_static { 0 } else { index % 10 } {
                0..7 => text += &format!("    ({}, static: true),\n", self.fields(random, index, 1000.0, "")),
                7 => text += &format!("    ({}),\n", self.fields(random, index, 1000.0, speed)),
                8 => {
                    let root = self.fields(random, index, 1000.0, speed);
                    text += &format!("    ({root}, children: [({})]),\n", self.fields(random, index + 1, 2.0, speed));
                }
                _ => {}
            }
        }
        text
    }

    pub fn scene(self, file: usize) -> String {
        format!("Subscene(objects: [\n{}])\n", self.objects(file))
    }

    pub fn write_sources(self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("city.components.ron"), DECLARATIONS).unwrap();
        for file in 0..self.files {
            fs::write(folder.join(format!("block{file}.subscene.ron")), self.scene(file)).unwrap();
        }
    }

    /// Writes `scenes` and `baked` into `folder`.
    pub fn bake(self, folder: &Path) {
        self.write_sources(&folder.join("scenes"));
        _ = bake(folder);
    }
}

/// Bakes a folder's `scenes` into its `baked`.
pub fn bake(folder: &Path) -> subscene_baking::Report {
    let report =
        Project::new(folder.join("scenes")).plugins(bake_cli::bundled_plugins()).build(folder.join("baked")).unwrap();
    assert!(report.diagnostics.is_empty(), "{}", report.diagnostics[0]);
    report
}

/// What the first frame does to each thing that moves.
#[inline]
pub fn drive((transform, speed): (&mut LocalTransform, &Speed)) {
    transform.position.x += speed.value / 60.0;
}

/// What it reads of the components that every entity has.
#[inline]
pub fn read_drawn((placed, model, bounds): (&LocalToWorld, &Model, &Bounds)) -> f64 {
    read(placed) + f64::from(model.mesh) + f64::from(bounds.extents.y)
}

/// What it reads of those that only movers have.
#[inline]
pub fn read_moving((transform, speed): (&LocalTransform, &Speed)) -> f64 {
    f64::from(transform.position.x + speed.value)
}

/// What it reads of each `LocalToWorld`.
#[inline]
pub fn read(placed: &LocalToWorld) -> f64 {
    f64::from(placed.matrix.w_axis.x + placed.matrix.x_axis.x)
}

/// Bakes a scene of these objects, and loads it.
pub fn load_objects(bench: &crate::measure::Bench, name: &str, objects: impl Iterator<Item = String>) -> World {
    crate::loading::load(&folder_of_objects(bench, name, || objects.collect()))
}

/// A library whose scene `block0` has these objects.
pub fn bake_objects(bench: &crate::measure::Bench, name: &str, objects: &str) -> Library {
    Library::open(folder_of_objects(bench, name, || objects.into()).join("baked")).unwrap()
}

fn folder_of_objects(
    bench: &crate::measure::Bench,
    name: &str,
    objects: impl FnOnce() -> String,
) -> std::path::PathBuf {
    bench.folder(name, |folder| {
        City::mixed(0, 0).write_sources(&folder.join("scenes"));
        fs::write(folder.join("scenes/block0.subscene.ron"), format!("Subscene(objects: [{}])", objects())).unwrap();
        _ = bake(folder);
    })
}
