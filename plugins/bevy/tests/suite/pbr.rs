//! Meshes, materials, cameras and surroundings, in a Bevy app with no renderer.

use std::time::Instant;

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::{AssetApp, AssetPlugin, Assets, Handle};
use bevy_camera::{Camera, Camera3d, ClearColorConfig};
use bevy_ecs::prelude::*;
use bevy_image::{CompressedImageFormatSupport, CompressedImageFormats, Image, ImageAddressMode, ImageSampler};
use bevy_light::{AmbientLight, Skybox};
use bevy_mesh::{Indices, Mesh, Mesh3d, UvChannel, VertexAttributeValues};
use bevy_pbr::{DistanceFog, FogFalloff, MeshMaterial3d, ScreenSpaceTransmission, StandardMaterial};
use bevy_transform::prelude::*;
use subscene_baking::{Authoring, BakeError, Baker, Plugin, Project, TransformUsageFlags};
use subscene_bevy::*;
use subscene_render::{
    self as render, Atmosphere, ColorSpace, Drawable, Environment, GpuMesh, GpuTexture, MaterialMeshInfo,
    MaterialTexture, MeshData, PbrMaterial, TextureFormat, TextureSlot, Topology, Wrap,
};
use subscene_runtime::PrefabId;
use subscene_runtime::glam::{Vec2, Vec3};
use wgpu_types::TextureFormat as Format;

/// Stands in for the render plugin's bakers, which take long to build.
#[derive(Authoring, serde::Deserialize)]
struct Put {
    a: String,
}

fn triangle() -> MeshData {
    let mut data = MeshData::new(Topology::Triangles, vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![0, 1, 2]);
    data.normals = vec![Vec3::Z; 3];
    data.uv_sets = [vec![Vec2::ZERO, Vec2::X, Vec2::Y], vec![Vec2::ONE, Vec2::Y, Vec2::X]];
    data
}

fn glass(baker: &mut Baker) -> Result<PbrMaterial, BakeError> {
    let mut material = PbrMaterial::default();
    material.transmission = 0.5;
    material.clearcoat = 0.25;
    material.anisotropy_strength = 1.0;
    for (slot, format, space) in [
        (TextureSlot::Color, TextureFormat::Bc7, ColorSpace::Srgb),
        (TextureSlot::Normal, TextureFormat::Bc5, ColorSpace::Linear),
        (TextureSlot::Occlusion, TextureFormat::Bc4, ColorSpace::Linear),
    ] {
        // Four blocks, and then one for each smaller level.
        let mut texture = GpuTexture::new(8, 8, format, space, vec![0x40; 7 * format.block_bytes() as usize]);
        texture.level_count = 4;
        let mut map = MaterialTexture::new(slot, baker.blob(&texture)?);
        if slot == TextureSlot::Occlusion {
            map.uv_set = 1;
        } else {
            map.transform[0] *= 3.0;
            map.sampler.wrap[1] = Wrap::Clamp;
        }
        material.textures.push(map);
    }
    Ok(material)
}

/// Its sky is red above the horizon, green along +X and blue along +Z.
fn atmosphere(baker: &mut Baker) -> Result<Atmosphere, BakeError> {
    let mut pixels = Vec::new();
    for y in 0..8 {
        for x in 0..16 {
            pixels.extend([y < 4, x == 7 || x == 8, x == 11 || x == 12, true].map(|is_lit| 255 * u8::from(is_lit)));
        }
    }
    let mut atmosphere = Atmosphere::default();
    atmosphere.ambient = Some(Vec3::ONE);
    atmosphere.fog.get_or_insert_default().end = 40.0;
    let sky = atmosphere.sky.get_or_insert_default();
    sky.color = Vec3::ONE;
    sky.texture = baker.blob(&GpuTexture::new(16, 8, TextureFormat::Rgba8, ColorSpace::Srgb, pixels))?;
    Ok(atmosphere)
}

fn put(put: &Put, baker: &mut Baker) -> Result<(), BakeError> {
    let entity = baker.entity(TransformUsageFlags::RENDERABLE);
    match put.a.as_str() {
        "camera" => baker.add(entity, render::Camera::default()),
        "plain" => {
            let mesh = baker.blob(&triangle().to_plain())?;
            let color_texture = baker.blob(&render::Texture {
                width: 1,
                height: 1,
                encoding: render::TextureEncoding::Rgba8,
                color_space: ColorSpace::Srgb,
                pixels: vec![1, 2, 3, 4],
            })?;
            let material = baker.blob(&render::Material { metallic: 0.75, color_texture, ..Default::default() })?;
            baker.add(entity, MaterialMeshInfo { mesh, material })
        }
        "glass" => {
            let mesh = baker.blob(&GpuMesh::new(&triangle(), Default::default()))?;
            let material = glass(baker)?;
            let material = baker.blob(&material)?;
            baker.add(entity, Drawable { mesh, material })
        }
        _ => {
            let atmosphere = atmosphere(baker)?;
            let atmosphere = baker.blob(&atmosphere)?;
            baker.add(entity, Environment { atmosphere })
        }
    }
}

fn object(name: &str, kind: &str, more: &str) -> String {
    format!(r#"(name: "{name}", components: [Put(a: "{kind}")], {more}),"#)
}

struct Game {
    app: App,
    root: Entity,
    folder: tempfile::TempDir,
}

impl Game {
    fn new(objects: &str, formats: CompressedImageFormats) -> Self {
        let mut game = Self { app: App::new(), root: Entity::PLACEHOLDER, folder: tempfile::tempdir().unwrap() };
        let rig =
            format!("Prefab(children: [{}{}])", object("z", "camera", "usage: [Dynamic]"), object("a", "camera", ""));
        std::fs::write(game.folder.path().join("rig.prefab.ron"), rig).unwrap();
        let declarations = r#"Components({ "Rig": (fields: { "of": Entity }) })"#;
        std::fs::write(game.folder.path().join("game.components.ron"), declarations).unwrap();
        game.save(objects);
        let plugin = SubscenePlugin::new(game.folder.path().join("baked")).live_link();
        game.app.add_plugins((TaskPoolPlugin::default(), AssetPlugin::default(), TransformPlugin, plugin));
        game.app.init_asset::<Mesh>().init_asset::<Image>().init_asset::<StandardMaterial>();
        game.app.insert_resource(CompressedImageFormatSupport(formats));
        game.root = game.app.world_mut().spawn(BakedScene::new("main")).id();
        let started = Instant::now();
        while !matches!(game.app.world().get(game.root), Some(BakedSceneState::Ready)) {
            assert!(started.elapsed().as_secs() < 120);
            game.app.update();
        }
        game
    }

    fn save(&mut self, objects: &str) {
        let folder = self.folder.path();
        std::fs::write(folder.join("main.subscene.ron"), format!("Subscene(objects: [{objects}])")).unwrap();
        let report = Project::new(folder).plugin(Plugin::new("put").baker(put)).build(folder.join("baked")).unwrap();
        assert!(!report.has_errors(), "{:?}", report.diagnostics);
        self.app.update();
    }

    fn get<T: Component>(&self, path: &str) -> Option<&T> {
        self.app.world().get(self.app.world().resource::<Baked>().find(self.root, path).unwrap())
    }

    fn asset<A: bevy_asset::Asset>(&self, handle: &Handle<A>) -> &A {
        self.app.world().resource::<Assets<A>>().get(handle).unwrap()
    }

    fn material(&self, path: &str) -> &StandardMaterial {
        self.asset(&self.get::<MeshMaterial3d<StandardMaterial>>(path).unwrap().0)
    }

    fn mesh(&self, path: &str) -> &Mesh {
        self.asset(&self.get::<Mesh3d>(path).unwrap().0)
    }

    /// Its format, its levels and its bytes.
    fn stored(&self, texture: &Option<Handle<Image>>) -> (Format, u32, usize) {
        let image = self.asset(texture.as_ref().unwrap());
        (image.texture_descriptor.format, image.texture_descriptor.mip_level_count, image.data.as_ref().unwrap().len())
    }
}

#[test]
fn blocks_stay_as_they_are_if_the_gpu_takes_them_and_are_unpacked_otherwise() {
    for (formats, color, normal) in [
        (CompressedImageFormats::BC, (Format::Bc7RgbaUnormSrgb, 4, 112), (Format::Bc5RgUnorm, 4, 112)),
        (CompressedImageFormats::NONE, (Format::Rgba8UnormSrgb, 4, 4 * 85), (Format::Rg8Unorm, 4, 2 * 85)),
    ] {
        let game = Game::new(&object("a", "glass", ""), formats);
        let material = game.material("a");
        assert_eq!(
            [game.stored(&material.base_color_texture), game.stored(&material.normal_map_texture)],
            [color, normal]
        );
    }
}

#[test]
fn a_material_keeps_its_factors_samplers_and_each_textures_transform() {
    let game = Game::new(&object("a", "glass", ""), CompressedImageFormats::BC);
    let material = game.material("a");
    assert_eq!((material.specular_transmission, material.clearcoat, material.reflectance), (0.5, 0.25, 0.5));
    assert_eq!(material.anisotropy_strength > 0.0, cfg!(feature = "pbr_anisotropy_texture"));
    let ImageSampler::Descriptor(sampler) = &game.asset(material.base_color_texture.as_ref().unwrap()).sampler else {
        panic!("it has no sampler of its own")
    };
    assert_eq!(
        [sampler.address_mode_u, sampler.address_mode_v],
        [ImageAddressMode::Repeat, ImageAddressMode::ClampToEdge]
    );

    assert_eq!([&material.normal_map_channel, &material.occlusion_channel], [&UvChannel::Uv0, &UvChannel::Uv1]);
    let mesh = game.mesh("a");
    for (attribute, expected) in [(Mesh::ATTRIBUTE_UV_0, Vec2::new(3.0, 0.0)), (Mesh::ATTRIBUTE_UV_1, Vec2::Y)] {
        let Some(VertexAttributeValues::Float32x2(uvs)) = mesh.attribute(attribute) else { panic!("no coordinates") };
        assert!(material.uv_transform.transform_point2(uvs[1].into()).abs_diff_eq(expected, 1e-3));
    }
    assert!(mesh.contains_attribute(Mesh::ATTRIBUTE_TANGENT) && matches!(mesh.indices(), Some(Indices::U16(_))));
}

#[test]
fn a_live_edit_swaps_one_kind_of_look_for_the_other() {
    let mut game = Game::new(&object("a", "plain", ""), CompressedImageFormats::BC);
    for _ in 0..2 {
        assert_eq!(game.material("a").metallic, 0.75);
        assert_eq!(game.stored(&game.material("a").base_color_texture), (Format::Rgba8UnormSrgb, 1, 4));
        assert!(matches!(game.mesh("a").indices(), Some(Indices::U32(_))));
        game.save(&object("a", "glass", ""));
        assert_eq!(game.material("a").specular_transmission, 0.5);
        game.save(&object("a", "plain", ""));
    }
    game.save(r#"(name: "a", usage: [Renderable])"#);
    assert!(game.get::<Mesh3d>("a").is_none());
}

#[test]
fn only_the_first_camera_of_a_scene_or_a_copy_starts_active() {
    let cameras = [("off", "active: false"), ("z", "usage: [Dynamic]"), ("y", ""), ("x", "usage: [Dynamic]")];
    let objects: String = cameras.map(|(name, more)| object(name, "camera", more)).concat();
    let objects = objects + r#"(components: [Rig(of: Prefab("rig.prefab.ron"))]),"#;
    let mut game = Game::new(&objects, CompressedImageFormats::NONE);
    game.save(&(object("newest", "camera", "") + &objects));
    let is_active = |name| game.get::<Camera>(name).unwrap().is_active;
    assert_eq!(["z", "y", "x", "newest"].map(is_active), [true, false, false, false]);

    let world = game.app.world_mut();
    world.commands().spawn_template(PrefabId::of("rig.prefab.ron"));
    world.flush();
    let states: Vec<_> = world.query::<&Camera>().iter(world).map(|camera| camera.is_active).collect();
    assert_eq!((states.len(), states.iter().filter(|is_active| **is_active).count()), (6, 2));
}

#[test]
fn surroundings_come_and_go_and_leave_the_games_own_alone() {
    let eye = object("eye", "camera", "");
    let mut game = Game::new(&(object("air", "air", "") + &eye), CompressedImageFormats::NONE);
    let own_fog = DistanceFog { falloff: FogFalloff::Linear { start: 0.0, end: 7.0 }, ..Default::default() };
    let own = game.app.world_mut().spawn((Camera3d::default(), own_fog)).id();
    game.app.update();
    assert!(matches!(game.get::<DistanceFog>("eye").unwrap().falloff, FogFalloff::Linear { end: 40.0, .. }));
    assert!(game.app.world().get::<AmbientLight>(own).is_some());

    // Bevy looks along +Z into the face for -Z, which is the last.
    let cube = game.asset(game.get::<Skybox>("eye").unwrap().image.as_ref().unwrap());
    let is_lit = |face: usize, y: usize| {
        let pixel = &cube.data.as_ref().unwrap()[8 * (16 * face + 4 * y + 1)..];
        [0, 2, 4].map(|at| half::f16::from_le_bytes([pixel[at], pixel[at + 1]]).to_f32() > 0.5)
    };
    assert_eq!([is_lit(0, 0), is_lit(0, 3)], [[true, true, false], [false, true, false]]);
    assert_eq!([is_lit(5, 3), is_lit(4, 3)], [[false, false, true], [false; 3]]);

    game.save(&eye);
    assert!(game.get::<DistanceFog>("eye").is_none() && game.get::<Skybox>("eye").is_none());
    assert!(matches!(game.get::<Camera>("eye").unwrap().clear_color, ClearColorConfig::Default));
    assert!(matches!(game.app.world().get::<DistanceFog>(own).unwrap().falloff, FogFalloff::Linear { end: 7.0, .. }));
}

#[test]
fn a_camera_pays_for_transmission_only_once_there_is_glass() {
    let mut game = Game::new(&object("a", "camera", ""), CompressedImageFormats::BC);
    let count =
        |game: &mut Game| game.app.world_mut().query::<&ScreenSpaceTransmission>().iter(game.app.world()).count();
    assert_eq!(count(&mut game), 0);
    game.save(&(object("a", "camera", "") + &object("b", "glass", "")));
    assert_eq!(count(&mut game), 1);
}
