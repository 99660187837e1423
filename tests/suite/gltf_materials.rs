//! What a glTF file's materials become, and what is said of all that is not imported.

use std::sync::Arc;

use serde_json::{Value, json};
use subscene_baking::{ModelImage, ModelTextureSlot as Slot, ModelWrap, Target};
use subscene_render::{Drawable, Filter, PbrMaterial, TextureSlot};
use subscene_runtime::prelude::*;

use crate::gltf::{model, read_model, using, with_files};
use crate::support::*;

fn png() -> Vec<u8> {
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(4, 4, [1, 2, 3].into()).write_to(&mut png, image::ImageFormat::Png).unwrap();
    png.into_inner()
}

/// The square, with two sets of coordinates, tangents, this material, and these keys replaced.
fn surfaced(material: Value, changes: Value) -> Value {
    let attributes = json!({ "POSITION": 0, "NORMAL": 0, "TEXCOORD_0": 1, "TEXCOORD_1": 2, "TANGENT": 3 });
    let mut all = json!({
        "meshes": [{ "name": "Square", "primitives": [{ "attributes": attributes, "mode": 5, "material": 0 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
            { "bufferView": 2, "componentType": 5126, "count": 4, "type": "VEC2" },
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC2" },
            { "componentType": 5126, "count": 4, "type": "VEC4" },
        ],
        "bufferViews": [
            { "byteLength": 48 }, { "byteOffset": 48, "byteLength": 8 }, { "byteLength": 48, "byteStride": 12 },
        ],
        "materials": [material],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "t.png" }],
    });
    all.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    all
}

#[test]
fn every_factor_and_texture_of_a_material_is_read() {
    let map = json!({ "index": 0 });
    let material = json!({
        "name": "All", "emissiveFactor": [1, 0.5, 0], "emissiveTexture": map,
        "pbrMetallicRoughness": { "baseColorTexture": map, "metallicRoughnessTexture": map },
        "normalTexture": { "index": 0, "scale": 2 }, "occlusionTexture": { "index": 0, "strength": 0.25 },
        "extensions": {
            "KHR_materials_unlit": {},
            "KHR_materials_ior": { "ior": 1.33 },
            "KHR_materials_emissive_strength": { "emissiveStrength": 4 },
            "KHR_materials_transmission": { "transmissionFactor": 0.1, "transmissionTexture": map },
            "KHR_materials_volume": {
                "thicknessFactor": 0.2, "thicknessTexture": map, "attenuationDistance": 3, "attenuationColor": [0, 1, 0],
            },
            "KHR_materials_specular": {
                "specularFactor": 0.3, "specularColorFactor": [0, 0, 1], "specularTexture": map, "specularColorTexture": map,
            },
            "KHR_materials_clearcoat": {
                "clearcoatFactor": 0.4, "clearcoatRoughnessFactor": 0.5, "clearcoatTexture": map,
                "clearcoatRoughnessTexture": map, "clearcoatNormalTexture": { "index": 0, "scale": 0.6 },
            },
            "KHR_materials_anisotropy": { "anisotropyStrength": 0.7, "anisotropyRotation": 0.8, "anisotropyTexture": map },
            "KHR_materials_pbrSpecularGlossiness": {
                "diffuseFactor": [1, 0, 0, 1], "specularFactor": [0, 0, 0], "glossinessFactor": 0.9,
                "diffuseTexture": map, "specularGlossinessTexture": map,
            },
        },
    });
    let (read, shown) = read_model(surfaced(material, json!({})));
    assert_eq!(shown, "");
    let it = read.find_material("All").unwrap();
    assert!(it.is_unlit);
    assert_eq!(it.textures.len(), 15);
    assert_eq!([it.normal_scale, it.occlusion_strength, it.ior, it.attenuation_distance], [2.0, 0.25, 1.33, 3.0]);
    assert_eq!([it.transmission, it.thickness, it.specular, it.clearcoat], [0.1, 0.2, 0.3, 0.4]);
    assert_eq!([it.clearcoat_roughness, it.clearcoat_normal_scale], [0.5, 0.6]);
    assert_eq!([it.anisotropy_strength, it.anisotropy_rotation], [0.7, 0.8]);
    assert_eq!([it.emissive, it.attenuation_color, it.specular_color], [Vec3::new(4.0, 2.0, 0.0), Vec3::Y, Vec3::Z]);
    let older = it.specular_glossiness.unwrap();
    assert_eq!((older.diffuse, older.specular, older.glossiness), (Vec4::X + Vec4::W, Vec3::ZERO, 0.9));
}

#[test]
fn each_texture_has_its_own_coordinates_and_sampler() {
    let moved = json!({ "KHR_texture_transform": { "offset": [3, 0], "scale": [2, 2] } });
    let turned = json!({ "KHR_texture_transform": { "rotation": std::f32::consts::FRAC_PI_2, "texCoord": 1 } });
    let material = json!({
        "pbrMetallicRoughness": { "baseColorTexture": { "index": 0, "extensions": moved } },
        "normalTexture": { "index": 1, "extensions": turned },
    });
    let changes = json!({
        "textures": [{ "source": 0, "sampler": 0 }, { "source": 0 }],
        "samplers": [{ "magFilter": 9728, "minFilter": 9728, "wrapS": 33071, "wrapT": 33648 }],
    });
    let source = surfaced(material, changes);
    let (read, _) = read_model(source.clone());
    let [color, normal] = [Slot::Color, Slot::Normal].map(|slot| &read.materials[0].textures[&slot]);
    assert_eq!((color.uv_set, normal.uv_set), (0, 1));
    assert!(normal.transform.transform_point2(Vec2::X).abs_diff_eq(Vec2::NEG_Y, 1e-6));
    assert_eq!(color.sampler.wrap, [ModelWrap::Clamp, ModelWrap::Mirror]);
    assert!(color.sampler.minifies_nearest && color.sampler.ignores_mipmaps && normal.sampler == Default::default());
    let part = &read.meshes[0][0];
    assert_eq!((part.uv_sets[0][3], part.uv_sets[1][3], part.uvs[3]), (Vec2::ONE, Vec2::Y, Vec2::new(5.0, 2.0)));
    assert_eq!(part.tangents.len(), 4);

    let files = [("m.gltf", model(source).to_string().into()), ("t.png", png())];
    let loaded = Loaded::from(&with_files(r#"(name: "M", prefab: "m.gltf")"#, files).target(Target::Desktop));
    let baked: PbrMaterial = loaded.world.blob(loaded.get::<Drawable>("M/N").material).unwrap().into();
    assert_eq!(baked.texture(TextureSlot::Color).unwrap().sampler.magnify, Filter::Nearest);
    assert_eq!(baked.texture(TextureSlot::Normal).unwrap().uv_set, 1);
}

#[test]
fn an_image_that_only_an_extension_names_is_used_and_an_embedded_one_is_copied_once() {
    let materials =
        [0, 1, 2].map(|index| json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": index } } }));
    let changes = json!({
        "materials": materials,
        "extensionsRequired": ["EXT_texture_webp", "KHR_texture_basisu"],
        "textures": [
            { "source": 0, "extensions": { "EXT_texture_webp": { "source": 2 } } },
            { "extensions": { "EXT_texture_webp": { "source": 0 } } },
            { "extensions": { "KHR_texture_basisu": { "source": 1 } } },
        ],
        "images": [{ "name": "Bark", "bufferView": 1 }, { "bufferView": 1 }, { "uri": "t.webp" }],
    });
    let (read, shown) = read_model(surfaced(json!({}), changes));
    assert_eq!(shown, "");
    let Some(ModelImage::Embedded(first)) = &read.materials[0].color_texture else { panic!() };
    for (material, name) in read.materials.iter().zip(["Bark", "Bark", "1"]) {
        let texture = &material.textures[&Slot::Color];
        assert!(matches!(&texture.image, ModelImage::Embedded(bytes) if Arc::ptr_eq(bytes, first)));
        assert_eq!(texture.image_name, name);
    }
}

#[test]
fn whatever_is_not_imported_is_reported_once_with_its_place() {
    let sheen = json!({ "name": "Velvet", "extensions": { "KHR_materials_sheen": { "sheenRoughnessFactor": 1 } } });
    let attributes = json!({ "POSITION": 0, "COLOR_1": 0, "_HEAT": 0, "TEXCOORD_4000000000": 0 });
    let variants = json!({ "KHR_materials_variants": { "mappings": [] } });
    let changes = json!({
        "extensionsRequired": ["KHR_materials_sheen"],
        "nodes": [{ "name": "N", "mesh": 0, "wobble": 1 }, { "name": "O", "mesh": 0 }],
        "meshes": [{ "name": "Sofa", "primitives": [{ "attributes": attributes, "mode": 5, "extensions": variants }] }],
        "materials": [sheen, sheen, { "extensions": { "KHR_materials_ior": { "iot": 1 } } }],
        "samplers": [{ "extensions": { "ACME_blur": {} } }],
        "extras": { "author": "someone" },
    });
    let expected = [
        "in the material `Velvet` and 1 more: `KHR_materials_sheen` is not imported",
        "in the material 2: `KHR_materials_ior.iot`",
        "in the mesh `Sofa`: `KHR_materials_variants`",
        "`COLOR_1`",
        "`_HEAT`",
        "`TEXCOORD_4000000000`",
        "in the node `N`: `wobble`",
        "in the sampler 0: `ACME_blur`",
        "in the file: `extras`",
    ];
    for objects in [
        r#"(prefab: "m.gltf", overrides: { "N": (components: [MeshRenderer(layer: 1)]) }), (prefab: "m.gltf")"#,
        r#"(prefab: "m.gltf#N"), (prefab: "m.gltf#O")"#,
        r#"(components: [MeshRenderer(mesh: File("m.gltf"))])"#,
    ] {
        let shown = diagnostics(&with_files(objects, [("m.gltf", model(changes.clone()).to_string().into())]));
        assert_eq!(shown.matches("warning[gltf-not-imported]: in `m.gltf`").count(), expected.len(), "{shown}");
        for part in expected {
            assert_contains(&shown, part);
        }
    }
}

#[test]
fn what_holds_nothing_to_lose_is_not_reported() {
    let changes = json!({
        "asset": { "version": "2.0", "generator": "a test", "copyright": "none", "extras": { "title": "Square" } },
        "extensionsUsed": ["KHR_xmp_json_ld"], "extensions": { "KHR_xmp_json_ld": { "packets": [] } },
        "materials": [{ "name": 7 }],
        "nodes": [{ "name": "N", "mesh": 0.0, "camera": null, "extras": {}, "extensions": {} }],
        "accessors": [{
            "name": "Corners", "bufferView": 0, "componentType": 5126.0, "count": 4e0, "type": "VEC3",
            "min": [0, 0, 0], "max": [1, 1, 0], "extras": {}, "extensions": {},
        }],
        "bufferViews": [{ "name": null, "buffer": 0, "byteLength": 48.0, "target": 34962 }],
    });
    assert_eq!(diagnostics(&using(changes, "")), "");
}

#[test]
fn damage_to_what_a_model_can_do_without_is_a_warning() {
    let textured = json!({ "name": "Oak", "occlusionTexture": { "index": 0 } });
    for (material, changes, message) in [
        (
            textured.clone(),
            json!({ "textures": [] }),
            "`Oak`: `occlusionTexture` is left out, as there is no texture 0",
        ),
        (textured.clone(), json!({ "textures": [{}] }), "it has no image in a format that can be read"),
        (
            textured,
            json!({ "textures": [{ "source": 0, "sampler": 0 }], "samplers": [{ "wrapS": 7 }] }),
            "7 is not a way",
        ),
        (json!({ "alphaMode": "DITHER" }), json!({}), "`DITHER` is not one"),
        (
            json!({}),
            json!({ "nodes": [{ "mesh": 0, "skin": 3 }] }),
            "the node 0: its skin is left out, as there is no skin 3",
        ),
    ] {
        let (_, shown) = read_model(surfaced(material, changes));
        assert!(shown.starts_with("warning[gltf-damage-skipped]"), "{shown}");
        assert_contains(shown, message);
    }
}

#[test]
fn settings_for_a_model_reach_the_image_files_that_it_uses() {
    let source = model(surfaced(json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }), json!({})));
    let settings = r#"Settings(paths: { "m.gltf": (textures: (max_size: 2)) })"#;
    let files = [("m.gltf", source.to_string().into()), ("t.png", png()), ("project.settings.ron", settings.into())];
    let loaded = Loaded::from(&with_files(r#"(name: "M", prefab: "m.gltf")"#, files));
    assert_eq!(loaded.gpu_texture("M/N", TextureSlot::Color).width, 2);
}
