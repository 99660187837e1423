//! What designers and models can say of a surface, and of what surrounds a scene.

use std::sync::Arc;

use subscene_baking::{ModelImage, ModelMaterial, ModelPart, ModelSpecularGlossiness, ModelTexture, ModelTextureSlot};
use subscene_render::{Alpha, Environment, MaterialMeshInfo, Wrap};
use subscene_runtime::prelude::*;

use super::meshes::{WHOLE, hills, with_model};
use super::*;

fn part_with(name: &str, edit: impl FnOnce(&mut ModelMaterial)) -> ModelPart {
    let mut material = ModelMaterial::default();
    material.name = name.into();
    material.color = Vec4::ONE;
    edit(&mut material);
    let mut part = hills(1, 1.0);
    part.material = Some(Arc::new(material));
    part
}

fn car() -> Vec<ModelPart> {
    vec![part_with("Paint", |paint| paint.clearcoat = 1.0), part_with("Glass", |glass| glass.transmission = 1.0)]
}

#[test]
fn a_colour_is_numbers_or_a_picker_s_code() {
    for (written, color, alpha) in [
        ("(1, 0.5, 0)", Vec4::new(1.0, 0.5, 0.0, 1.0), Alpha::Opaque),
        ("Vec4(1, 0.5, 0, 0.5)", Vec4::new(1.0, 0.5, 0.0, 0.5), Alpha::Blend),
        (r##""#FF8000""##, Vec4::new(1.0, 0.21586, 0.0, 1.0), Alpha::Opaque),
        (r##""#ff800033""##, Vec4::new(1.0, 0.21586, 0.0, 0.2), Alpha::Blend),
    ] {
        let material = Loaded::from(&desktop(&plane(&format!("color: {written}")), &[])).pbr("A");
        assert!(material.color.abs_diff_eq(color, 1e-5) && material.alpha == alpha, "{written}: {material:?}");
    }
}

#[test]
fn what_a_material_cannot_use_is_reported() {
    for (material, message) in [
        ("color: (255, 128, 0)", "from 0 to 1"),
        (r##"color: "#ff80""##, ""),
        (r#"color: "red""#, "not a colour"),
        ("emissive: (1, 1, 1, 0.5)", "no alpha"),
        ("ior: 0.5", "from 1 up"),
        ("tiling: (2, 2)", "[unused-material-field]"),
    ] {
        let shown = diagnostics(&desktop(&plane(material), &[]));
        assert!(shown.contains(message) && shown.is_empty() == message.is_empty(), "{material}: {shown}");
    }
}

#[test]
fn tiling_and_wrapping_reach_every_texture() {
    let objects = plane(r#"texture: "a.png", normal_texture: "a.png", tiling: (4, 2), offset: (0.5, 0), wrap: Mirror"#);
    let material = Loaded::from(&desktop(&objects, &[("a.png", &gradient(2, 255))])).pbr("A");
    assert_eq!(material.textures.len(), 2);
    for texture in material.textures {
        assert_eq!(texture.uv_transform().transform_point2(Vec2::ONE), Vec2::new(4.5, 2.0));
        assert_eq!(texture.sampler.wrap, [Wrap::Mirror; 2]);
    }
}

#[test]
fn with_no_target_the_released_types_are_baked_and_what_they_lack_is_named() {
    let project = stock(&plane("color: (1, 0, 0), unlit: true, clearcoat: 1"), &[]);
    assert_contains(
        diagnostics(&project),
        "[needs-target]: with no target, this material loses being unlit, its clear coat",
    );
    let loaded = Loaded::from(&project);
    assert!(loaded.world.has::<MaterialMeshInfo>(loaded.at("A")) && !loaded.world.has::<Drawable>(loaded.at("A")));
    assert_eq!(loaded.material("A").color, Vec4::new(1.0, 0.0, 0.0, 1.0));
}

#[test]
fn materials_are_chosen_by_name_and_the_nearest_override_wins() {
    let objects = r#"
        (name: "Lot", components: [MaterialOverride(material: (roughness: 0.1, metallic: 0.1))], children: [
            (name: "Car", components: [MaterialOverride(named_materials: { "Paint": (roughness: 0.2) })], children: [
                (name: "A", components: [MeshRenderer(mesh: File("a.model"), named_materials: { "Glass": (ior: 2, metallic: 1) })]),
            ]),
        ]),
        (name: "B", components: [MeshRenderer(material: (from: (file: "a.model", name: "Glass"), ior: 3))]),
    "#;
    let project = with_model(objects, &[], car());
    assert_eq!(diagnostics(&project), "");
    let loaded = Loaded::from(&project);
    let [paint, glass, borrowed] = ["Lot/Car/A", "Lot/Car/A+1", "B"].map(|path| loaded.pbr(path));
    assert_eq!((paint.clearcoat, paint.roughness, paint.metallic, paint.ior), (1.0, 0.2, 0.1, 1.5));
    assert_eq!((glass.transmission, glass.roughness, glass.metallic, glass.ior), (1.0, 0.1, 0.1, 2.0));
    assert_eq!((borrowed.transmission, borrowed.ior), (1.0, 3.0));
}

#[test]
fn a_name_that_fits_no_material_is_an_error_that_lists_them() {
    for objects in [
        r#"(components: [MeshRenderer(mesh: File("a.model"), named_materials: { "Pant": () })])"#.to_owned(),
        format!(r#"(components: [MaterialOverride(named_materials: {{ "Pant": () }})], children: [{WHOLE}])"#),
        plane(r#"from: (file: "a.model", name: "Pant")"#),
    ] {
        assert_contains(diagnostics(&with_model(&objects, &[], car())), "`Paint`");
    }
    assert_contains(
        diagnostics(&desktop("(components: [MaterialOverride(material: ())])", &[])),
        "no mesh here or below",
    );
}

#[test]
fn a_renderer_with_no_mesh_on_a_model_gets_a_warning_that_shows_the_way() {
    let model = br#"{ "asset": { "version": "2.0" }, "nodes": [{ "name": "N" }] }"#;
    let shown = |fields| {
        diagnostics(&desktop(
            &format!(r#"(prefab: "m.gltf", components: [MeshRenderer({fields})])"#),
            &[("m.gltf", model)],
        ))
    };
    assert_contains(shown("material: (color: (1, 0, 0))"), "MaterialOverride");
    assert_eq!(shown("mesh: Cube"), "");
}

#[test]
fn specular_and_glossiness_become_metalness_and_roughness() {
    // Red paint on the left, and gold on the right.
    let diffuse = png(2, 1, |x, _| [[200, 0, 0, 255], [0, 0, 0, 255]][x as usize]);
    let specular = png(2, 1, |x, _| [[56, 56, 56, 51], [255, 226, 155, 255]][x as usize]);
    let part = part_with("Old", |material| {
        material.specular_glossiness = Some(ModelSpecularGlossiness::default());
        for (slot, image) in [(ModelTextureSlot::Diffuse, diffuse), (ModelTextureSlot::SpecularGlossiness, specular)] {
            material.textures.insert(slot, ModelTexture::new(ModelImage::Embedded(image.into())));
        }
    });
    let loaded = Loaded::from(&with_model(WHOLE, &[], vec![part]));
    let pixels = |slot| loaded.gpu_texture("A", slot).to_rgba8(0).unwrap();
    assert_eq!(pixels(TextureSlot::Color), [200, 0, 0, 255, 255, 226, 155, 255]);
    assert_eq!(pixels(TextureSlot::MetallicRoughness), [255, 204, 0, 255, 255, 0, 255, 255]);
    assert_eq!((loaded.pbr("A").metallic, loaded.pbr("A").roughness), (1.0, 1.0));
}

#[test]
fn a_scene_states_its_surroundings_outside_any_grid() {
    let scene = br##"Subscene(grid: 10, objects: [(name: "E", position: (500, 0, 0), usage: [Renderable], static: true, components: [
        Environment(ambient: (0.1, 0.2, 0.3), sky: (color: "#0000ff"), fog: (color: (1, 1, 1), start: 5, end: 90)),
    ])])"##;
    let loaded = Loaded::new(&desktop("", &[("sky.subscene.ron", scene)]).to_library().unwrap(), "sky");
    let atmosphere = loaded.world.blob(loaded.get::<Environment>("E").atmosphere).unwrap();
    assert_eq!((atmosphere.ambient, atmosphere.sky.unwrap().color), (Some(Vec3::new(0.1, 0.2, 0.3)), Vec3::Z));
    assert_eq!((atmosphere.fog.unwrap().end, loaded.world.section_of(loaded.at("E"))), (90.0, Some(0)));
    let inside_out = "(components: [Environment(fog: (color: (1, 1, 1), start: 9, end: 5))])";
    assert_contains(diagnostics(&desktop(inside_out, &[])), "ends further");
}

#[test]
fn a_game_s_own_component_of_a_new_built_in_s_name_still_bakes() {
    for name in ["Environment", "MaterialOverride"] {
        let declared = format!(r#"Components({{ "{name}": (fields: {{ "heat": F32 }}) }})"#);
        let project =
            stock(&format!(r#"(name: "A", components: [{name}(heat: 3)])"#), &[("own.components.ron", &declared)]);
        assert_eq!(Loaded::from(&project).state()["A"], [format!("{name}(heat: 3)")]);
    }
}
