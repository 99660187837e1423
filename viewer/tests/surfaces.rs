//! Materials and surroundings, judged by their pixels.

use std::process::Command;

use image::{RgbImage, RgbaImage};
use subscene_baking::{Project, Target};
use tempfile::TempDir;

const SIDE: u32 = 240;
const BLUE_SKY: &str = "Environment(ambient: (0, 0, 0), sky: (color: (0, 0, 1)))";

/// A camera at the origin, before a wall of 5 by 5 tiles. Each is a metre wide, and 48 pixels.
struct Wall {
    folder: TempDir,
    objects: String,
    tiles: u32,
}

struct Shot {
    picture: RgbImage,
    notes: String,
}

impl Wall {
    fn new(environment: &str) -> Self {
        let field_of_view = 2.0 * (2.5f32 / 10.0).atan().to_degrees();
        let objects = format!("(components: [Camera(field_of_view: {field_of_view}), {environment}]),");
        Self { folder: tempfile::tempdir().unwrap(), objects, tiles: 0 }
    }

    fn image(&self, name: &str, side: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) {
        RgbaImage::from_fn(side, side, |x, y| pixel(x, y).into()).save(self.folder.path().join(name)).unwrap();
    }

    /// Puts an object in the next tile, and returns that tile's number.
    fn put(&mut self, fields: &str) -> u32 {
        let x = (self.tiles % 5) as f32 - 2.0;
        let y = 2.0 - (self.tiles / 5) as f32;
        self.objects += &format!("(position: ({x}, {y}, -10), {fields}),");
        self.tiles += 1;
        self.tiles - 1
    }

    fn tile(&mut self, material: &str) -> u32 {
        self.put(&format!("rotation: (90, 0, 0), components: [MeshRenderer(mesh: Plane, material: ({material}))]"))
    }

    fn sun(&mut self, rotation: &str, color: &str) {
        self.objects += &format!("(rotation: {rotation}, components: [Light(color: {color}, casts_shadows: false)]),");
    }

    fn shoot(&self, target: Option<Target>) -> Shot {
        let folder = self.folder.path();
        std::fs::write(folder.join("main.subscene.ron"), format!("Subscene(objects: [{}])", self.objects)).unwrap();
        let mut project = Project::new(folder).plugin(subscene_render::plugin()).plugin(triangle::plugin());
        if let Some(target) = target {
            project = project.target(target);
        }
        let report = project.build(folder.join("baked")).unwrap();
        assert!(!report.has_errors(), "{:?}", Vec::from_iter(report.diagnostics.iter().map(ToString::to_string)));

        let arguments = format!("baked --screenshot baked/.shot.png --width {SIDE} --height {SIDE}");
        let mut viewer = Command::new(env!("CARGO_BIN_EXE_subscene-viewer"));
        let output = viewer.args(arguments.split(' ')).current_dir(folder).output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{notes}");
        Shot { picture: image::open(folder.join("baked/.shot.png")).unwrap().into_rgb8(), notes }
    }
}

impl Shot {
    /// `x` and `y` run from 0 to 1 across the tile and down it.
    fn at(&self, tile: u32, x: f32, y: f32) -> [u8; 3] {
        let pixel = |whole: u32, part: f32| ((whole as f32 + part) * SIDE as f32 / 5.0) as u32;
        self.picture.get_pixel(pixel(tile % 5, x), pixel(tile / 5, y)).0
    }

    fn middle(&self, tile: u32) -> [u8; 3] {
        self.at(tile, 0.5, 0.5)
    }

    /// The hue of each quarter of a tile, from left to right.
    fn across(&self, tile: u32) -> [String; 4] {
        [0.125, 0.375, 0.625, 0.875].map(|x| hue(self.at(tile, x, 0.5)))
    }
}

/// The letters of the channels that are lit.
fn hue(pixel: [u8; 3]) -> String {
    "rgb".chars().zip(pixel).filter(|(_, level)| *level > 110).map(|(letter, _)| letter).collect()
}

#[track_caller]
fn assert_alike(first: [u8; 3], second: [u8; 3]) {
    assert!(first.iter().zip(second).all(|(a, b)| a.abs_diff(b) <= 8), "{first:?} is not {second:?}");
}

/// No built-in mesh has vertex colours.
mod triangle {
    use subscene_baking::{Authoring, BakeError, Baker, Plugin, TransformUsageFlags};
    use subscene_render::{Drawable, GpuMesh, MeshData, PbrMaterial, Precision, RenderBounds, RenderFilter, Topology};
    use subscene_runtime::prelude::*;

    #[derive(Authoring, serde::Deserialize)]
    struct Triangle;

    fn bake(_: &Triangle, baker: &mut Baker) -> Result<(), BakeError> {
        let corners = vec![Vec3::new(-0.5, 0.5, 0.0), Vec3::new(-0.5, -0.5, 0.0), Vec3::new(0.5, -0.5, 0.0)];
        let mut data = MeshData::new(Topology::Triangles, corners, vec![0, 1, 2]);
        data.colors = [Vec3::X, Vec3::Y, Vec3::Z].map(|color| color.extend(1.0)).into();
        let mut material = PbrMaterial::default();
        material.unlit = true;
        let mesh = baker.blob(&GpuMesh::new(&data, Precision::default()))?;
        let material = baker.blob(&material)?;
        let entity = baker.entity(TransformUsageFlags::RENDERABLE);
        baker.add(entity, RenderBounds { aabb: data.bounds() })?;
        baker.add(entity, subscene_runtime::WorldBounds { aabb: data.bounds() })?;
        baker.add(entity, RenderFilter::default())?;
        baker.add(entity, Drawable { mesh, material })
    }

    pub fn plugin() -> Plugin {
        Plugin::new("triangle").baker(bake)
    }
}

#[test]
fn samplers_transforms_alpha_mipmaps_and_vertex_colours() {
    let mut wall = Wall::new(BLUE_SKY);
    wall.image("halves.png", 16, |x, _| if x < 8 { [255, 0, 0, 255] } else { [0, 255, 0, 255] });
    wall.image("holed.png", 16, |x, _| [255, 0, 0, [0, 0, 140, 255][x as usize / 4]]);
    wall.image("tiny.png", 4, |x, _| if x < 2 { [255, 0, 0, 255] } else { [0, 255, 0, 255] });
    wall.image("fine.png", 64, |x, _| if x % 2 == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 255] });
    let mut unlit = |texture: &str, more: &str| wall.tile(&format!(r#"unlit: true, texture: "{texture}.png", {more}"#));
    let hues = [
        (unlit("halves", ""), ["r", "r", "g", "g"]),
        (unlit("halves", "tiling: (2, 1)"), ["r", "g", "r", "g"]),
        (unlit("halves", "tiling: (2, 1), wrap: Mirror"), ["r", "g", "g", "r"]),
        (unlit("halves", "tiling: (2, 1), wrap: Clamp"), ["r", "g", "g", "g"]),
        (unlit("halves", "offset: (0.25, 0)"), ["r", "g", "g", "r"]),
        (unlit("holed", "alpha: Mask(0.7)"), ["b", "b", "b", "r"]),
        (unlit("holed", "alpha: Blend"), ["b", "b", "rb", "r"]),
    ];
    let smooth = unlit("tiny", "");
    let sharp = unlit("tiny", "filter: Nearest");
    let distant = unlit("fine", "tiling: (7, 7)");
    let triangle = wall.put("components: [Triangle]");
    let tinted = wall.put(
        "rotation: (90, 0, 0), components: [MeshRenderer(mesh: Plane, material: (unlit: true)), BaseColor(color: (0, 1, 0, 1))]",
    );

    for target in [Target::Desktop, Target::Web] {
        let shot = wall.shoot(Some(target));
        for (tile, expected) in hues {
            assert_eq!(shot.across(tile), expected, "tile {tile}");
        }
        assert_eq!([smooth, sharp].map(|tile| hue(shot.at(tile, 0.47, 0.5))), ["rg", "r"]);
        for step in 1..20 {
            assert_alike(shot.at(distant, step as f32 / 20.0, 0.5), shot.middle(distant));
        }
        let places = [(0.03, 0.1), (0.04, 0.96), (0.9, 0.97), (0.33, 0.67)];
        assert_eq!(places.map(|(x, y)| hue(shot.at(triangle, x, y))), ["r", "g", "b", "rgb"]);
        assert_eq!(hue(shot.middle(tinted)), "g");
        assert!(!shot.notes.contains("note:"), "{}", shot.notes);
    }
}

#[test]
fn normal_maps_lean_towards_the_right_light_and_factors_multiply_their_maps() {
    let mut wall = Wall::new(BLUE_SKY);
    // Red comes from the right, and green from above.
    wall.sun("(0, 70, 0)", "(1, 0, 0)");
    wall.sun("(-70, 0, 0)", "(0, 1, 0)");
    wall.image("right.png", 4, |_, _| [230, 128, 204, 255]);
    wall.image("up.png", 4, |_, _| [128, 230, 204, 255]);
    wall.image("white.png", 4, |_, _| [255; 4]);
    wall.image("halves.png", 16, |x, _| if x < 8 { [0, 0, 255, 255] } else { [0, 0, 0, 255] });
    let flat = wall.tile("");
    let brushed = wall.tile("anisotropy_strength: 0.1");
    let right = wall.tile(r#"normal_texture: "right.png""#);
    let up = wall.tile(r#"normal_texture: "up.png""#);
    let mapped = wall.tile(r#"metallic_roughness_texture: "white.png", metallic: 0, roughness: 0.8"#);
    let glowing = wall.tile(r#"color: (0, 0, 0, 1), emissive: (1, 1, 1), emissive_texture: "halves.png""#);
    let back =
        wall.put("rotation: (-90, 0, 0), components: [MeshRenderer(mesh: Plane, material: (double_sided: true))]");

    for target in [None, Some(Target::Desktop), Some(Target::Web)] {
        let flattened = target.map(|_| wall.tile(r#"normal_texture: "right.png", normal_scale: 0"#));
        let shot = wall.shoot(target);
        let [red, green, _] = shot.middle(flat).map(i32::from);
        let change = |tile| [i32::from(shot.middle(tile)[0]) - red, i32::from(shot.middle(tile)[1]) - green];
        assert!(change(right)[0] > 50 && change(right)[1] < 0, "{target:?}: {:?}", change(right));
        assert!(change(up)[1] > 50 && change(up)[0] < 0, "{target:?}: {:?}", change(up));
        for tile in [mapped, back, brushed].into_iter().chain(flattened) {
            assert_alike(shot.middle(tile), shot.middle(flat));
        }
        assert_eq!(shot.across(glowing), ["b", "b", "", ""]);
    }
}

#[test]
fn ambient_light_occlusion_and_fog() {
    let mut wall = Wall::new("Environment(ambient: (0, 1, 0), fog: (color: (1, 0, 0), start: 20, end: 30))");
    wall.sun("(0, 0, 0)", "(0, 0, 0)");
    wall.image("halves.png", 16, |x, _| if x < 8 { [0, 0, 0, 255] } else { [255; 4] });
    let occluded = wall.tile(r#"occlusion_texture: "halves.png""#);
    let faint = wall.tile(r#"occlusion_texture: "halves.png", occlusion_strength: 0.2"#);
    wall.objects += "(position: (0, 0, -40), components: [MeshRenderer]),";
    let shot = wall.shoot(Some(Target::Desktop));
    assert_eq!([shot.across(occluded), shot.across(faint)], [["", "", "g", "g"], ["g"; 4]]);
    assert_eq!(hue(shot.middle(12)), "r");
}

#[test]
fn a_panorama_is_upright_and_tinted() {
    let mut wall = Wall::new(r#"Environment(sky: (color: (1, 1, 0), texture: "sky.png"))"#);
    wall.image("sky.png", 64, |_, y| if y < 32 { [255, 0, 255, 255] } else { [0, 255, 255, 255] });
    wall.sun("(0, 0, 0)", "(0, 0, 0)");
    let shot = wall.shoot(Some(Target::Desktop));
    assert_eq!([2, 22].map(|tile| hue(shot.middle(tile))), ["r", "g"]);
}

#[test]
fn a_panorama_of_floats_is_drawn() {
    let mut wall = Wall::new(r#"Environment(sky: (texture: "sky.hdr"))"#);
    let header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 32 +X 64\n".to_vec();
    let halves = [[128, 0, 0, 129], [0, 0, 128, 129]].map(|pixel: [u8; 4]| pixel.repeat(64 * 16));
    std::fs::write(wall.folder.path().join("sky.hdr"), [header, halves.concat()].concat()).unwrap();
    wall.sun("(0, 0, 0)", "(0, 0, 0)");
    for target in [Target::Desktop, Target::Web] {
        let shot = wall.shoot(Some(target));
        assert_eq!([2, 22].map(|tile| hue(shot.middle(tile))), ["r", "b"]);
    }
}
