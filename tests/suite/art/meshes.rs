//! What becomes of a mesh. The models come from a reader of the test's own, so no format is involved.

use std::sync::Arc;

use subscene_baking::{Model, ModelImage, ModelMaterial, ModelPart, ModelTexture, ModelTextureSlot, Plugin};
use subscene_render::{IndexFormat, LodRange, MeshData, Semantic, VertexFormat};
use subscene_runtime::prelude::*;

use super::*;

/// A project in which `a.model` has these parts, as one mesh named `Whole`.
pub fn with_model(objects: &str, files: &[(&str, &[u8])], parts: Vec<ModelPart>) -> Project {
    let mut model = Model::default();
    model.materials = parts.iter().filter_map(|part| part.material.clone()).collect();
    model.meshes = vec![parts];
    model.mesh_names = vec!["Whole".into()];
    model.placements = vec![(0, Mat4::IDENTITY)];
    let plugin = Plugin::new("fixed").model_reader(&["model"], move |_, _| Ok(model.clone()));
    desktop(objects, &[files, &[("a.model", b"")]].concat()).plugin(plugin)
}

pub const WHOLE: &str = r#"(name: "A", components: [MeshRenderer(mesh: File("a.model"))])"#;

/// Gentle hills of so many squares a side, facing up, with `u` along x and `v` along z. No two triangles share a vertex.
pub fn hills(squares: u32, size: f32) -> ModelPart {
    let mut part = ModelPart::default();
    for square in 0..squares * squares {
        for [x, z] in [[0, 0], [0, 1], [1, 0], [1, 0], [0, 1], [1, 1]] {
            let uv = Vec2::new((square % squares + x) as f32, (square / squares + z) as f32) / squares as f32;
            part.indices.push(part.positions.len() as u32);
            part.positions.push(size * Vec3::new(uv.x, 0.2 * uv.x * (1.0 - uv.x) * uv.y, uv.y));
            part.normals.push(Vec3::Y);
            part.uvs.push(uv);
        }
    }
    part
}

fn unpacked(loaded: &Loaded, path: &str) -> MeshData {
    loaded.gpu_mesh(path).unpack().unwrap()
}

fn format_of(mesh: &GpuMeshView<'_>, semantic: Semantic) -> Option<VertexFormat> {
    mesh.layout.iter().find(|channel| channel.semantic == semantic).map(|channel| channel.format)
}

/// How many vertices a GPU that remembers the last sixteen would shade, for each triangle.
fn misses_per_triangle(indices: &[u32]) -> f32 {
    let mut misses: Vec<u32> = Vec::new();
    for index in indices {
        if !misses.iter().rev().take(16).any(|recent| recent == index) {
            misses.push(*index);
        }
    }
    3.0 * misses.len() as f32 / indices.len() as f32
}

#[test]
fn a_mesh_is_welded_ordered_and_within_its_error() {
    for (size, position) in [(10.0, VertexFormat::Unorm16x4), (1000.0, VertexFormat::Float32x3)] {
        let part = hills(30, size);
        let loaded = Loaded::from(&with_model(WHOLE, &[], vec![part.clone()]));
        let mesh = loaded.gpu_mesh("A");
        assert_eq!((mesh.vertex_count(), mesh.index_count(), mesh.index_format), (31 * 31, 5400, IndexFormat::Uint16));
        assert_eq!((format_of(&mesh, Semantic::Position), format_of(&mesh, Semantic::Tangent)), (Some(position), None));
        let data = unpacked(&loaded, "A");
        assert!(misses_per_triangle(&data.indices) < 0.8);
        for (position, uv) in data.positions.iter().zip(&data.uv_sets[0]) {
            let original = part.uvs.iter().position(|original| original.abs_diff_eq(*uv, 1.0 / 4096.0)).unwrap();
            assert_near(*position, part.positions[original], 0.0005);
        }
        for corners in data.indices.as_chunks().0 {
            let [a, b, c] = corners.map(|index| data.positions[index as usize]);
            assert!((b - a).cross(c - a).y > 0.0);
        }
    }
}

#[test]
fn quantising_can_be_turned_off() {
    let part = hills(3, 0.7);
    let settings = ("project.settings.ron", &br#"Settings(paths: { "*.model": (meshes: (quantize: false)) })"#[..]);
    let data = unpacked(&Loaded::from(&with_model(WHOLE, &[settings], vec![part.clone()])), "A");
    assert!(data.positions.iter().all(|position| part.positions.contains(position)));
    assert!(data.uv_sets[0].iter().all(|uv| part.uvs.contains(uv)));
}

#[test]
fn the_projects_settings_reach_a_mesh_that_has_no_file() {
    let settings = ("project.settings.ron", &b"Settings(meshes: (quantize: false))"[..]);
    let loaded = Loaded::from(&desktop(r#"(name: "A", components: [MeshRenderer(mesh: Sphere)])"#, &[settings]));
    let positions = unpacked(&loaded, "A").positions;
    assert!(positions.iter().all(|position| (position.length() - 0.5).abs() < 2e-7));
}

#[test]
fn indices_widen_just_when_they_must() {
    for (count, format) in [(65_535, IndexFormat::Uint16), (65_536, IndexFormat::Uint32)] {
        let mut part = ModelPart::default();
        part.topology = subscene_baking::ModelTopology::Points;
        part.indices = (0..count).collect();
        part.positions = (0..count).map(|index| Vec3::new((index % 256) as f32, (index / 256) as f32, 0.0)).collect();
        let loaded = Loaded::from(&with_model(WHOLE, &[], vec![part]));
        assert_eq!((loaded.gpu_mesh("A").index_format, loaded.gpu_mesh("A").vertex_count()), (format, count as usize));
    }
}

#[test]
fn tangents_are_kept_or_made_so_that_green_points_up_the_image() {
    let objects =
        r#"(name: "A", components: [MeshRenderer(mesh: File("a.model"), material: (normal_texture: "n.png"))])"#;
    let tangents =
        |part| unpacked(&Loaded::from(&with_model(objects, &[("n.png", &gradient(2, 255))], vec![part])), "A").tangents;
    // Up the image is towards -z, and `normal × tangent` is just that.
    assert_eq!(tangents(hills(1, 1.0)), [Vec4::new(1.0, 0.0, 0.0, 1.0); 4]);

    let mut mirrored = hills(1, 1.0);
    mirrored.uvs.iter_mut().for_each(|uv| uv.x = 1.0 - uv.x);
    assert_eq!(tangents(mirrored), [Vec4::new(-1.0, 0.0, 0.0, -1.0); 4]);

    let mut given = hills(1, 1.0);
    given.tangents = vec![Vec4::new(0.0, 0.0, 1.0, -1.0); 6];
    assert_eq!(tangents(given), [Vec4::new(0.0, 0.0, 1.0, -1.0); 4]);

    let mut collapsed = hills(1, 1.0);
    collapsed.uvs.fill(Vec2::ZERO);
    assert!(tangents(collapsed).iter().all(|tangent| tangent.truncate().is_normalized() && tangent.y == 0.0));
}

#[test]
fn a_texture_finds_its_set_of_coordinates() {
    for (set, stored, warning) in [(1, 1, ""), (2, 1, "two are kept")] {
        let mut texture = ModelTexture::new(ModelImage::Embedded(gradient(2, 0).into()));
        texture.uv_set = set;
        let mut material = ModelMaterial::default();
        material.textures.insert(ModelTextureSlot::Occlusion, texture);
        let mut part = hills(1, 1.0);
        part.uv_sets = (0..=set).map(|set| vec![Vec2::splat(set as f32); 6]).collect();
        part.material = Some(Arc::new(material));
        let project = with_model(WHOLE, &[], vec![part]);
        let shown = diagnostics(&project);
        assert!(shown.contains(warning) && shown.is_empty() == warning.is_empty(), "{shown}");
        let loaded = Loaded::from(&project);
        assert_eq!(loaded.pbr("A").textures[0].uv_set, stored);
        assert_eq!(unpacked(&loaded, "A").uv_sets.map(|uvs| uvs[0].x), [0.0, set as f32]);
    }
}

#[test]
fn a_texture_on_a_mesh_with_no_coordinates_gets_a_warning() {
    let mut part = hills(1, 1.0);
    part.uvs.clear();
    let objects =
        r#"(components: [MeshRenderer(mesh: Part(file: "a.model", mesh: "Whole"), material: (texture: "a.png"))])"#;
    let shown = diagnostics(&with_model(objects, &[("a.png", &gradient(2, 0))], vec![part]));
    assert_contains(shown, "[texture-coordinates]: the mesh `Whole` of `a.model`");
}

#[test]
fn levels_of_detail_are_made_on_request_even_of_a_flat_shaded_mesh() {
    let objects = r#"(name: "G", components: [LodGroup(distances: [10, 50, 200], simplify: [0.3, 0.05])], children: [
        (name: "A", position: (1, 0, 0), components: [MeshRenderer(mesh: File("a.model"))]),
    ])"#;
    for is_flat in [false, true] {
        let mut part = hills(20, 10.0);
        if is_flat {
            part.normals.clear();
        }
        let project = with_model(objects, &[], vec![part]);
        assert_eq!(diagnostics(&project), "");
        let loaded = Loaded::from(&project);
        for (path, triangles, from, until) in
            [("G/A", 800, 0.0, 10.0), ("G/A+1", 240, 10.0, 50.0), ("G/A+2", 40, 50.0, 200.0)]
        {
            let data = unpacked(&loaded, path);
            assert!(
                (triangles * 3 / 4..=triangles).contains(&(data.indices.len() / 3)),
                "{path}: {}",
                data.indices.len()
            );
            assert_near(data.bounds().max.with_y(0.0), (10.0, 0.0, 10.0), 0.01);
            assert_eq!(*loaded.get::<LodRange>(path), LodRange { from, until, origin: Vec3::NEG_X });
        }
    }
}

#[test]
fn a_mistaken_request_for_levels_is_an_error() {
    for (group, message) in [
        ("distances: [10], simplify: [50]", "must fall"),
        ("distances: [10, 20], simplify: [0.2, 0.5]", "must fall"),
        ("distances: [10], simplify: [0.5, 0.2]", "there are 3"),
    ] {
        let objects = format!("(components: [LodGroup({group}), MeshRenderer(mesh: Sphere)])");
        assert_contains(diagnostics(&desktop(&objects, &[])), message);
    }
    let group = "components: [LodGroup(distances: [10], simplify: [0.5])]";
    assert_contains(diagnostics(&stock(&format!("({group})"), &[])), "--target");
    assert_contains(diagnostics(&desktop(&format!("({group}, children: [({group})])"), &[])), "already simplifies");
}
